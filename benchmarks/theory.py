"""The exact theory against its naive twins."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import gpexp
from benchmarks.census import full_trees
from benchmarks.measure import Row, at_least, at_most, command, seconds
from gpexp.analysis.infinite.length_equations import states
from gpexp.analysis.predictions import expectations
from gpexp.analysis.predictions.expectations import pool_of
from gpexp.evolution.loop import evolve
from gpexp.evolution.scheme import scheme_of
from gpexp.experiments.study.files import load_study
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.programs.notation.printing import texts
from gpexp.programs.space import space_of
from gpexp.schemata.automaton import counting
from gpexp.schemata.census.listing import list_schemata
from gpexp.schemata.notation import parse_schema
from gpexp.settings import Settings
from gpexp.theory.child import MatingPool
from gpexp.theory.next_generation import NextGeneration
from gpexp.variation import CROSSOVERS, MUTATIONS
from tests.reference import size as printed
from tests.reference import trees as naive
from tests.reference.breeding import crossed
from tests.reference.theory import Generation
from tests.support import XOR, from_trees


def predictions(scratch: Path) -> Iterator[Row]:
    for crossover in ("standard", "one-point"):
        yield _predictions({"crossover": crossover, "max_depth": 2})


def _predictions(keys: dict[str, object]) -> Row:
    settings, problem = resolve_runnable({"problem": "xor", "population": 50} | keys)
    first, scheme = next(evolve(settings, problem, 0)), scheme_of(settings)
    schemata = list_schemata(pool_of(first, scheme).merged().programs, "fixed", [np.ones(50)])[0]
    population, listed = from_trees(first.population), from_trees(schemata.trees)

    def fast() -> object:
        return NextGeneration(pool_of(first, scheme).merged(), scheme.breeding.mix).alpha(schemata)

    def naive() -> object:
        return list(map(Generation(population, first.scores.astype(int).tolist(), XOR, keys).exact, listed))

    ours, theirs = seconds(fast), seconds(naive, 1)
    what = f"all {len(schemata):,} schemata of an XOR generation, {keys['crossover']}"
    return at_least(what, theirs / ours, 100, f"{1e3 * ours:.1f} ms against {theirs:.1f} s")


def infinite(scratch: Path) -> Iterator[Row]:
    variant = load_study("one-then-zeros").variants[0]
    ours = seconds(lambda: list(states(variant, 75)))
    # The printed sums would take many minutes for all 75, so they get only the first 45, which are the cheapest.
    theirs = seconds(lambda: list(printed.one_then_zeros(45, threshold=1e-10)), 1)
    detail = f"{1e3 * ours:.1f} ms against {theirs:.0f} s for 45 generations of the printed sums"
    yield at_least("Theorems 4 and 5, 75 generations", theirs / ours, 1000, detail)

    for name, glitches in (("one-then-zeros", {}), ("flat", {}), ("flat", {"glitches": {2: 0.0}})):
        costs = {}
        for mean in (500, 5000, 50_000):
            start = {"initial_programs": [f"1(0)^{mean}"]}
            model = states(load_study({"problem": name, "crossover_rate": 1.0} | start | glitches).variants[0], 100)
            length = len([next(model) for _ in range(30)][-1].lengths)
            costs[length] = seconds(lambda model=model: next(model))
        steps = ", ".join(f"{1e3 * cost:.2g} ms at L = {length:,}" for length, cost in costs.items())
        slope = np.polyfit(np.log(list(costs)), np.log(list(costs.values())), 1)[0]
        yield Row(f"a generation of {name}{' with a hole' if glitches else ''}", f"grows as L^{slope:.2f} ({steps})")

    cost = command("theory", "long-growth")
    yield at_most("one-then-zeros to generation 10,000", cost.gigabytes, 1, " GB", f"{cost.seconds:.0f} s")


def instances(scratch: Path) -> Iterator[Row]:
    costs = {}
    for count in (80, 800, 8000):
        programs = full_trees(count, 6)
        schema = parse_schema("{(OR # x2)}", programs.symbols)
        costs[len(programs.codes)] = seconds(partial(schema.instances, programs), 20) / len(programs.codes)
    yield Row(
        "counting a fragment", ", ".join(f"{1e9 * cost:.0f} ns a node at {nodes:,}" for nodes, cost in costs.items())
    )

    text, programs = "{(OR # x2), x1, x1}", full_trees(500, 6)
    mix = scheme_of(Settings(goal="max", max_depth=8)).breeding.mix
    pool = MatingPool(programs, np.ones(500, np.int64), np.full(500, 1 / 500), np.zeros(500, np.int64))
    ours = seconds(lambda: NextGeneration(pool, mix).expectation(counting(parse_schema(text, programs.symbols))))
    parent, mate = from_trees(programs.take(np.arange(2)))
    fragments = [naive.read("(OR # x2)"), ("x1",)]
    one_pair = seconds(
        lambda: [len(naive.anchors(f, child)) for child, _ in crossed(parent, mate, {}) for f in fragments], 1
    )
    what = f"expected instances of {text} for 500 programs of depth 6"
    yield at_least(
        what, one_pair / ours, 100, f"{ours:.2f} s against {one_pair:.0f} s to enumerate just one of the 250,000 pairs"
    )
    (scratch / "deep.txt").write_text("\n".join(texts(programs)))
    cost = command("predict", scratch / "deep.txt", "--schema", text, problem="xor", max_depth=8)
    yield at_most(
        "the same through gpexp predict, with the variance", cost.gigabytes, 1, " GB", f"{cost.seconds:.0f} s"
    )


def operators(scratch: Path) -> Iterator[Row]:
    """Every operator breeds from one evolved population, so all are judged on the same 500 programs."""
    common = {"population": 500, "runs": 1, "engine": "compiled", "selection": "tournament", "crossover_rate": 0.9}
    for problem, limits in (("even-parity", {}), ("regression", {"max_depth": 17}), ("even-parity", {"max_size": 200})):
        keys = common | {"problem": problem} | limits
        evolving = evolve(*resolve_runnable(keys | {"generations": 500, "tournament_size": 4}), 0)
        programs = next(each.population for each in evolving if each.number > 5 and each.population.sizes.mean() >= 100)
        costs = {}
        for name in [*CROSSOVERS, *MUTATIONS]:
            own = (
                {"crossover": name}
                if name in CROSSOVERS
                else {"crossover": "none", "mutation": name, "mutation_rate": 0.9}
            )
            start = {"initial_programs": list(texts(programs)), "generations": 1}
            folder = scratch / f"{problem}-{len(limits)}-{name}"
            run = gpexp.run(keys | own | start, folder, jobs=1, report=False, progress=False).stored[0]
            costs[name] = seconds(
                lambda run=run: (expectations.predictions(run, None, False), expectations.sizes(run, None))
            )
        what = f"a generation's verdict, 500 {problem} programs of {programs.sizes.mean():.0f} nodes, limits {limits}"
        each = ", ".join(f"{name} {cost / costs['standard']:.1f}×" for name, cost in costs.items())
        yield at_most(
            what, max(costs.values()) / costs["standard"], 10, "×", f"{1e3 * costs['standard']:.0f} ms; {each}"
        )


def trees(scratch: Path) -> Iterator[Row]:
    """The infinite XOR population, with its space listed afresh each time, against the ten runs and their verdicts."""
    folders = (scratch / str(number) for number in itertools.count())
    for crossover in ("none", "standard", "one-point"):
        keys = {"crossover": crossover}

        def iterated(keys: dict[str, str] = keys) -> None:
            space_of.cache_clear()
            gpexp.infinite_population("xor", settings=keys)

        def bred(keys: dict[str, str] = keys) -> None:
            gpexp.run("xor", next(folders), settings=keys, jobs=1, report=False, progress=False).verdicts()

        ours, runs = seconds(iterated, 2), seconds(bred, 2)
        yield at_most(f"50 generations, {crossover}", ours / runs, 1, "×", f"{ours:.2f} s against {runs:.1f} s")


ALL = [predictions, infinite, trees, instances, operators]

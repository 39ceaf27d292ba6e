"""The engines against stock DEAP, and against bare splicing."""

import operator
import random
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from deap import algorithms, base, creator, gp, tools

import gpexp
from benchmarks.measure import Row, at_most, command, megabytes, seconds
from gpexp.analysis.tables.base import Wanted
from gpexp.analysis.tables.descent import births_table
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problem import Score

PARITY = {
    "problem": "even-parity",
    "population": 1000,
    "generations": 50,
    "runs": 1,
    "selection": "tournament",
    "crossover_rate": 0.9,
    "max_depth": 17,
}


def stock_deap(score: Score) -> int:
    """A run of eaSimple on even-6 parity. It gives its nodes, counting every program of every generation as ours do."""
    pset = resolve_runnable(PARITY)[1].pset
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: (score(tree),))
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 17))
    statistics = tools.Statistics(len)
    statistics.register("nodes", sum)
    random.seed(1)
    first = [creator.Parity(gp.genHalfAndHalf(pset, 2, 6)) for _ in range(PARITY["population"])]
    _, logbook = algorithms.eaSimple(first, toolbox, 0.9, 0, PARITY["generations"], statistics, verbose=False)
    return sum(logbook.select("nodes"))


def _ours(engine: str) -> int:
    return sum(len(each.population.codes) for each in evolve(*resolve_runnable(PARITY | {"engine": engine}), 0))


def _rate(run: Callable[[], int]) -> float:
    """Nodes a second, from the least of three timings."""
    nodes: list[int] = []
    cost = seconds(lambda: nodes.append(run()), 3)
    return nodes[0] / cost


def parity(scratch: Path) -> Iterator[Row]:
    """Every scorer takes all 64 cases at once, as the bits of one number."""
    problem = resolve_runnable(PARITY)[1]
    columns = [sum((case >> bit & 1) << case for case in range(64)) for bit in range(6)]
    wanted = sum((case.bit_count() + 1 & 1) << case for case in range(64))
    creator.create("Hits", base.Fitness, weights=(1.0,))
    creator.create("Parity", gp.PrimitiveTree, fitness=creator.Hits)

    def compiled(tree: gp.PrimitiveTree) -> int:
        return (~(gp.compile(tree, problem.pset)(*columns) ^ wanted) % 2**64).bit_count()

    usual, same = (_rate(partial(stock_deap, score)) for score in (compiled, problem.score))
    yield Row("stock DEAP", f"{usual / 1e6:.2f} million nodes/s with gp.compile, and {same / 1e6:.2f} with our scorer")

    def against_both(what: str, rate: float) -> Row:
        return Row(what, f"{rate / 1e6:.1f} million nodes/s: {rate / usual:.3g}× and {rate / same:.3g}× those")

    for engine in ("compiled", "deap"):
        yield against_both(f"engine = {engine}, breeding and scoring", _rate(partial(_ours, engine)))
    (scratch / "parity.toml").write_text('engine = "compiled"\nlog = "summary"')
    folder = scratch / "command"
    cost = command(
        "run", scratch / "parity.toml", "--out", folder, "--jobs", 1, "--no-report", **PARITY | {"runs": 100}
    )
    rate = gpexp.load(folder).table("runs").nodes_evaluated.sum() / cost.seconds
    yield against_both("gpexp run, 100 compiled runs, start-up included", rate)


def million(scratch: Path) -> Iterator[Row]:
    keys = {"crossover": "standard", "runs": 1, "engine": "compiled", "log": "summary"}
    costs = {}
    for population in (10**4, 10**5, 10**6):
        folders = (scratch / f"{population}-{repeat}" for repeat in range(2))

        def run(population: int = population, folders: Iterator[Path] = folders) -> object:
            return gpexp.run(
                "xor", next(folders), settings=keys | {"population": population}, report=False, progress=False
            )

        costs[population] = seconds(run, 2) / population
    each = ", ".join(f"{1e6 * cost:.1f} µs at {population:,}" for population, cost in costs.items())
    yield at_most("time a program, 10^6 against 10^4", costs[10**6] / costs[10**4], 1.5, "×", each)
    cost = command("run", "xor", "--out", scratch / "million", "--no-report", **keys, population=10**6)
    yield at_most("a million XOR programs", cost.gigabytes, 2, " GB", f"{cost.seconds:.0f} s")


def inc_ignore(scratch: Path) -> Iterator[Row]:
    cost = command(
        "run", "inc-ignore", "--out", scratch, "--jobs", 1, "--no-report", generations=2000, engine="compiled"
    )
    bare = 0.0
    for run in gpexp.load(scratch).stored:
        programs = [codes.tobytes() for codes in next(run.generations([0])).population]
        for segment in births_table.rows(run, Wanted()):
            born = segment[["parent", "mate", "cut", "removed", "graft"]].fillna(0).astype("int64")
            births = born.to_numpy().reshape(-1, len(programs), 5).tolist()
            start = time.perf_counter()
            for rows in births:
                programs = [
                    programs[parent][:cut] + programs[mate][graft:] if removed else programs[parent]
                    for parent, mate, cut, removed, graft in rows
                ]
            bare += time.perf_counter() - start
    what = "20 runs of 2,000 generations"
    yield at_most(what, cost.seconds / bare, 5, "×", f"{cost.seconds:.0f} s against {bare:.0f} s for the same splices")
    yield at_most(what, cost.gigabytes, 2, " GB")
    yield at_most(what, megabytes(scratch), 300, " MB on disk")


ALL = [parity, million, inc_ignore]

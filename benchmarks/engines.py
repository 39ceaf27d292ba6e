"""The engines against stock DEAP, and against bare splicing."""

import operator
import random
import time
from collections.abc import Iterator
from pathlib import Path

from deap import algorithms, base, creator, gp, tools

import gpexp
from benchmarks.measure import Row, at_least, at_most, command, megabytes, seconds
from gpexp.analysis.tables import births as births_table
from gpexp.analysis.tables.base import Wanted
from gpexp.evolution.loop import evolve
from gpexp.experiments.resolve import resolve_runnable

PARITY = {
    "problem": "even-parity",
    "population": 1000,
    "generations": 50,
    "runs": 1,
    "selection": "tournament",
    "crossover_rate": 0.9,
    "max_depth": 17,
}


def stock_deap(population: int, generations: int) -> float:
    """Nodes a second of eaSimple on even-6 parity, counting every program of every generation as ours do."""
    pset = resolve_runnable(PARITY)[1].pset
    columns = [sum((case >> bit & 1) << case for case in range(64)) for bit in range(6)]
    wanted = sum((case.bit_count() + 1 & 1) << case for case in range(64))
    creator.create("Hits", base.Fitness, weights=(1.0,))
    creator.create("Parity", gp.PrimitiveTree, fitness=creator.Hits)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda tree: ((~(gp.compile(tree, pset)(*columns) ^ wanted) % 2**64).bit_count(),))
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 17))
    statistics = tools.Statistics(len)
    statistics.register("nodes", sum)
    random.seed(1)
    start = time.perf_counter()
    first = [creator.Parity(gp.genHalfAndHalf(pset, 2, 6)) for _ in range(population)]
    _, logbook = algorithms.eaSimple(first, toolbox, 0.9, 0, generations, statistics, verbose=False)
    return sum(logbook.select("nodes")) / (time.perf_counter() - start)


def _rate(keys: dict[str, object]) -> float:
    def nodes() -> int:
        return sum(len(generation.population.codes) for generation in evolve(*resolve_runnable(keys), 0))

    return nodes() / seconds(nodes)


def parity(scratch: Path) -> Iterator[Row]:
    baseline = stock_deap(1000, 50)
    yield Row("stock DEAP", f"{baseline / 1e6:.2f} million nodes/s")
    for engine, target in (("compiled", 250), ("deap", 4)):
        rate = _rate(PARITY | {"engine": engine})
        yield at_least(f"{engine}, breeding and scoring", rate / baseline, target, f"{rate / 1e6:.1f} million nodes/s")
    for population, runs in ((1000, 100), (20_000, 5)):
        keys, folder = PARITY | {"population": population, "runs": runs}, scratch / str(population)
        (scratch / "parity.toml").write_text('engine = "compiled"\nlog = "summary"')
        cost = command("run", scratch / "parity.toml", "--out", folder, "--jobs", 1, "--no-report", **keys)
        rate = gpexp.load(folder).table("runs").nodes_evaluated.sum() / cost.seconds
        what = f"gpexp run, {runs} runs of {population:,}, start-up included"
        yield at_least(what, rate / baseline, 100, f"{rate / 1e6:.1f} million nodes/s")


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

"""The exact outlook against scoring every child."""

import sys
from collections.abc import Iterator
from pathlib import Path

import gpexp
from benchmarks.measure import Row, at_least, at_most, process, seconds
from gpexp.analysis.predictions.outlook import Outlook
from gpexp.analysis.stored_problem import problem_of
from gpexp.theory.behaviour.budget import FULL

STUDY = {"problem": "even-parity", "population": 1000, "generations": 200, "runs": 1, "engine": "compiled"}
STUDY |= {"selection": "tournament", "tournament_size": 7, "crossover_rate": 1, "max_depth": 17}


def outlook(scratch: Path) -> Iterator[Row]:
    results = gpexp.run(STUDY, scratch, jobs=1, report=False, progress=False)
    (run,) = results.stored
    number = int((run.nodes / 1000 - 500).abs().to_numpy().argmin())
    generation = next(run.generations([number]))
    found = Outlook.of(run, generation, FULL)
    assert not found.figures(found.parts)["estimated"]
    fast = seconds(lambda: Outlook.of(run, generation, FULL), 3)
    # Only the distinct programs that can be selected count as parents.
    pool, score = found.step.pool, problem_of(run).score_flat
    children = float(pool.programs.sizes[pool.p > 0].sum()) ** 2
    _, sample = found.step.sample(found.parts[-1].operator, 10_000)
    slow = seconds(lambda: score(sample), 3) / len(sample) * children
    what = f"1,000 even-6 parity programs of {generation.population.sizes.mean():.0f} nodes"
    yield at_least(
        what, slow / fast, 1000, f"{fast:.2f} s for {children:.1e} children, at {slow / children:.1e} s each"
    )
    cost = process(sys.executable, "-m", "gpexp", "table", str(scratch), "outlook", "--generation", str(number))
    yield at_most("memory of gpexp table outlook", cost.gigabytes, 1, " GB", f"{cost.seconds:.1f} s")


ALL = [outlook]

"""The field's usual regression problems, made from their formulas (McDermott et al. 2012; Friedman 1991).

Each has one training set and one test set, whatever the study's seed.
"""

import functools
from collections.abc import Callable
from itertools import product
from math import cos, fsum, log, pi, sin
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.problems.regression.data import Cases

Points = Callable[[np.random.Generator, int], Floats]
"""Gives a row for each case, with so many inputs."""


class Benchmark(NamedTuple):
    inputs: str
    formula: Callable[..., float]
    training: Points
    test: Points
    noise: float = 0.0
    """The standard deviation of the normal noise in each response."""


def _uniform(cases: int, low: float, high: float) -> Points:
    return lambda rng, inputs: low + (high - low) * rng.random((cases, inputs))


def _grid(values: np.ndarray) -> Points:
    return lambda rng, inputs: np.array(list(product(values, repeat=inputs)), float)


_FIVE = "x1 x2 x3 x4 x5"
BENCHMARKS = {
    "keijzer-6": Benchmark(
        "x", lambda x: fsum(1 / k for k in range(1, int(x) + 1)), _grid(np.arange(1, 51)), _grid(np.arange(1, 121))
    ),
    "nguyen-7": Benchmark("x", lambda x: log(x + 1) + log(x * x + 1), _uniform(20, 0, 2), _uniform(1000, 0, 2)),
    "pagie-1": Benchmark(
        "x y", lambda x, y: 1 / (1 + x**-4) + 1 / (1 + y**-4), _grid(np.arange(-50, 51, 4) / 10), _uniform(1000, -5, 5)
    ),
    "korns-12": Benchmark(
        _FIVE,
        lambda *x: 2 - 2.1 * cos(9.8 * x[0]) * sin(1.3 * x[4]),
        _uniform(10_000, -50, 50),
        _uniform(10_000, -50, 50),
    ),
    "vladislavleva-4": Benchmark(
        _FIVE,
        lambda *x: 10 / (5 + fsum((each - 3) * (each - 3) for each in x)),
        _uniform(1024, 0.05, 6.05),
        _uniform(5000, -0.25, 6.35),
    ),
    "friedman-1": Benchmark(
        f"{_FIVE} x6 x7 x8 x9 x10",
        lambda *x: 10 * sin(pi * x[0] * x[1]) + 20 * (x[2] - 0.5) * (x[2] - 0.5) + 10 * x[3] + 5 * x[4],
        _uniform(1000, 0, 1),
        _uniform(1000, 0, 1),
        noise=1.0,
    ),
}


@functools.cache
def training_and_test(name: str) -> tuple[Cases, Cases]:
    benchmark, rng = BENCHMARKS[name], np.random.default_rng(list(name.encode()))
    names = tuple(benchmark.inputs.split())

    def cases(points: Points) -> Cases:
        rows = points(rng, len(names))
        response = np.array([benchmark.formula(*row) for row in rows.tolist()])
        return Cases(names, np.ascontiguousarray(rows.T), response + benchmark.noise * rng.standard_normal(len(rows)))

    return cases(benchmark.training), cases(benchmark.test)

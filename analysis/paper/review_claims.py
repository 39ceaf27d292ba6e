"""The claims that Poli and Langdon (1998) make about their XOR runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from gpexp.analysis.paper.claims import (
    UNDECIDED,
    Claim,
    Outcome,
    by_run,
    claim,
    if_larger,
    if_true,
    if_within,
    mean_interval,
)
from gpexp.analysis.results import Results
from gpexp.analysis.steps import pool_of
from gpexp.schemata import matching
from gpexp.schemata.patterns import Patterns
from gpexp.schemata.sampling import sample_schema
from gpexp.store.reader import StoredRun
from gpexp.streams import Purpose
from gpexp.theory.bounds import Terms, holland, poli_langdon

SAMPLES = 100
"""Schemata drawn from a generation, where a claim is about schemata in general."""


@dataclass(frozen=True, eq=False)
class XorRuns:
    """One set of assumptions, run with each of the three crossovers."""

    results: Results
    block: str

    def runs(self, crossover: str) -> list[StoredRun]:
        wanted = (self.block, crossover)
        return [run for run in self.results.stored if (run.variant.block, run.settings.crossover) == wanted]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        names = {v.settings.crossover: v.name for v in self.results.variants if v.block == self.block}
        table = self.results.table("generations")
        return {crossover: table[table.variant == name] for crossover, name in names.items()}

    def course(self, crossover: str, column: str) -> pd.DataFrame:
        return by_run(self.tables[crossover], column)


ON_XOR: list[Claim[XorRuns]] = []


@claim(ON_XOR, "4", "Under selection alone, hyperspaces vanish more slowly than programs.")
def hyperspaces_last(xor: XorRuns) -> Outcome:
    """A larger share of the first hyperspaces than of the first programs is left at generation 10."""
    hyperspaces, programs = (xor.course("none", column) for column in ("hyperspaces", "programs"))
    left = hyperspaces.loc[10] / hyperspaces.loc[0], programs.loc[10] / programs.loc[0]
    status, test = if_larger(*left)
    return (
        status,
        f"{left[0].mean():.0%} of the hyperspaces are left, and {left[1].mean():.0%} of the programs ({test}).",
    )


def _sampled(run: StoredRun, generation: int) -> tuple[Patterns, Terms]:
    stored = next(run.generations([generation]))
    rng = run.stream(generation, Purpose.SAMPLED_SCHEMATA)
    schemata = Patterns.join([sample_schema(stored.population, "fixed", rng) for _ in range(SAMPLES)])
    return schemata, Terms(schemata, pool_of(stored, run.scheme).merged(), run.scheme.breeding.mix)


@claim(ON_XOR, "4", "Under selection alone, no schema grows exponentially.")
def no_exponential_growth(xor: XorRuns) -> Outcome:
    """Of 100 schemata drawn from each first generation, none rises for 8 generations on end by factors within 25%
    of each other."""
    courses = []
    for run in xor.runs("none"):
        schemata = _sampled(run, 0)[0]
        ones = np.ones(run.settings.population, np.int64)
        courses.append(np.transpose([matching.counts(schemata, each.population, ones) for each in run.generations()]))
    counts = np.concatenate(courses)
    factors = sliding_window_view(counts[:, 1:] / np.maximum(counts[:, :-1], 1), 8, axis=1)
    steady = ((factors.min(axis=2) > 1) & (factors.max(axis=2) <= 1.25 * factors.min(axis=2))).any(axis=1)
    grown = counts[counts[:, -1] > counts[:, 0]]
    runs = steady.reshape(-1, SAMPLES).any(axis=1)
    return if_true(not steady.any()), (
        f"{steady.sum()} of {len(counts):,} do, in {runs.sum()} of {len(runs)} runs. "
        f"Of the {len(grown)} that end commoner than they began, "
        f"{(np.diff(grown) < 0).any(axis=1).sum()} fall on the way."
    )


@claim(ON_XOR, "4", "With standard crossover the population never converges.")
def never_converges(xor: XorRuns) -> Outcome:
    """No run is ever down to one program."""
    programs = xor.course("standard", "programs")
    return if_true(programs.min(axis=None) > 1), (
        f"Runs end with {programs.iloc[-1].mean():.1f} programs on average; the fewest at any time is "
        f"{programs.min(axis=None):.0f}."
    )


@claim(ON_XOR, "4", "It ends with several times more schemata than selection alone.")
def more_schemata(xor: XorRuns) -> Outcome:
    """The ratio in the last generation, as a geometric mean over the runs, has its 95% interval above 2."""
    gaps = xor.course("standard", "schemata_log2").iloc[-1] - xor.course("none", "schemata_log2").iloc[-1]
    ratio, low, high = np.exp2(mean_interval(gaps))
    return if_within(low, high, 2, np.inf), f"The ratio is {ratio:.3g} ({low:.3g} to {high:.3g})."


@claim(ON_XOR, "4", "At first, one-point crossover is as disruptive as standard crossover.")
def as_disruptive(xor: XorRuns) -> Outcome:
    """As in the paper, by the number of schemata: over generations 1 to 3, the ratio of one-point's to standard's
    has its 95% interval between 0.8 and 1.25."""
    gaps = (xor.course("one-point", "schemata_log2") - xor.course("standard", "schemata_log2")).loc[1:3].mean()
    ratio, low, high = np.exp2(mean_interval(gaps))
    return if_within(low, high, 0.8, 1.25), f"The ratio is {ratio:.3g} ({low:.3g} to {high:.3g})."


@claim(ON_XOR, "4", "With one-point crossover the population always converges.")
def always_converges(xor: XorRuns) -> Outcome:
    """Every run ends with one program."""
    programs = xor.course("one-point", "programs")
    last = programs.iloc[-1]
    return if_true((last == 1).all()), (
        f"{(last == 1).sum()} of {len(last)} runs have one program at generation {programs.index[-1]}; "
        f"the mean is {last.mean():.1f}."
    )


@claim(ON_XOR, "4", "With one-point crossover, one hyperspace is left by generation 19.")
def one_hyperspace(xor: XorRuns) -> Outcome:
    """Every run has one hyperspace at generation 19."""
    left = xor.course("one-point", "hyperspaces").loc[19]
    return if_true(
        (left == 1).all()
    ), f"{(left == 1).sum()} of {len(left)} runs have one; the mean is {left.mean():.1f}."


@claim(ON_XOR, "3.2", "Under one-point crossover, p_diff starts near 1.")
def p_diff_near_1(xor: XorRuns) -> Outcome:
    """Its mean over schemata drawn from the first generation has its 95% interval above 0.9."""
    terms = [_sampled(run, 0)[1] for run in xor.runs("one-point")]
    defined = [each.p_diff[(each.p > 0) & (each.p_hyperspace < 1 - 1e-9)] for each in terms]
    means = pd.Series([values.mean() for values in defined if len(values)], dtype=float)
    if len(means) < 2:
        return UNDECIDED, "The runs start in one hyperspace, where p_diff has no meaning."
    mean, low, high = mean_interval(means)
    return if_within(low, high, 0.9, np.inf), f"Its mean is {mean:.2f} ({low:.2f} to {high:.2f})."


@claim(ON_XOR, "3.2", "As a run goes on, the Poli-Langdon bound closes on Holland's.")
def closes_on_holland(xor: XorRuns) -> Outcome:
    """The ratio of the two, summed over sampled schemata, is higher in the last generation than in the first."""

    def ratio(run: StoredRun, generation: int) -> float:
        terms = _sampled(run, generation)[1]
        return round(poli_langdon(terms).sum() / holland(terms).sum(), 9)

    runs = xor.runs("one-point")
    first, last = pd.Series([ratio(run, 0) for run in runs]), pd.Series([ratio(run, run.log.last) for run in runs])
    status, test = if_larger(last, first)
    return status, f"The ratio goes from {first.mean():.2f} to {last.mean():.2f} ({test})."

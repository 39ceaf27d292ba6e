"""What Poli and Langdon (1998) saw in their runs, and conjectured. Each check gives the value of one run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpexp.analysis.paper.claims import Claim, MeanOfTen, claim, in_every_run
from gpexp.analysis.paper.search import Trial
from gpexp.analysis.predictions.expectations import pool_of
from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.streams import Purpose, stream
from gpexp.evolution.loop import Generation
from gpexp.programs.distinct import distinct_shapes, distinct_trees
from gpexp.schemata import matching
from gpexp.schemata.census.counts import count_schemata
from gpexp.schemata.patterns import Patterns
from gpexp.schemata.sampling import sample_schema
from gpexp.theory.bounds import Terms, holland, poli_langdon

SAMPLES = 100
"""Schemata drawn from a generation, where a claim is about schemata in general."""

STANDARD: dict[str, Any] = {"crossover": "standard"}
ONE_POINT: dict[str, Any] = {"crossover": "one-point"}
SELECTION_ALONE: dict[str, Any] = {"crossover": "none", "crossover_rate": None, "crossover_points": None}
NO_SELECTION = SELECTION_ALONE | {"selection": "tournament", "tournament_size": 1}

ON_XOR: list[Claim[Trial]] = []
ON_PARITY: list[Claim[Trial]] = []


def _programs(generations: Sequence[Generation]) -> Ints:
    return np.array([len(distinct_trees(each.population).first) for each in generations])


def _hyperspaces(generations: Sequence[Generation]) -> Ints:
    return np.array([len(distinct_shapes(each.population).first) for each in generations])


def _log_programs_per_hyperspace(generations: Sequence[Generation]) -> Floats:
    return np.log2(_programs(generations) / _hyperspaces(generations))


def _log_schemata(trial: Trial, generations: Sequence[Generation]) -> float:
    """The mean, over some generations, of log2 of the number of fixed schemata."""
    rng = stream(trial.keys["seed"], trial.run, 0, Purpose.CENSUS)
    return float(np.mean([count_schemata(each.population, "fixed", rng).schemata_log2 for each in generations]))


def _sampled(trial: Trial, generation: Generation) -> Patterns:
    rng = stream(trial.keys["seed"], trial.run, generation.number, Purpose.SAMPLED_SCHEMATA)
    return Patterns.join([sample_schema(generation.population, "fixed", rng) for _ in range(SAMPLES)])


def _terms(trial: Trial, number: int) -> Terms:
    generation, scheme = trial.generations(**ONE_POINT)[number], trial.scheme(**ONE_POINT)
    return Terms(_sampled(trial, generation), pool_of(generation, scheme).merged(), scheme.breeding.mix)


@claim(
    ON_XOR,
    "observation",
    "4",
    "Selection is less effective on hyperspaces than on programs.",
    MeanOfTen("The ratio is {}.", least=1.1, form="log2"),
)
def hyperspaces_last(trial: Trial) -> float:
    """Hyperspaces are fewer, and so outlast programs by drift alone. So over generations 1 to 5, take the share of each
    that selection leaves, of what is left with no selection. That of hyperspaces is at least 1.1 times the other."""
    selected, drifting = (trial.generations(**arm)[1:6] for arm in (SELECTION_ALONE, NO_SELECTION))
    return float((_log_programs_per_hyperspace(drifting) - _log_programs_per_hyperspace(selected)).mean())


def grows_exponentially(counts: Ints) -> Bools:
    """For each row of counts by generation, by the criterion of `no_exponential_growth`."""
    spells = sliding_window_view(np.log(np.where(counts > 0, counts, np.nan)), 7, axis=1)
    early, late = spells[..., 3] - spells[..., 0], spells[..., 6] - spells[..., 3]
    return ((np.diff(spells) > 0).all(axis=2) & (early + late >= np.log(4)) & (late >= 0.8 * early)).any(axis=1)


@claim(
    ON_XOR,
    "observation",
    "4",
    "Under selection alone, no schema grows exponentially.",
    in_every_run("{} runs have none."),
)
def no_exponential_growth(trial: Trial) -> bool:
    """In no run does any of 100 schemata from the first generation rise for six generations on end, at least fourfold,
    with a rate in the last three that is at least 0.8 of that in the first three."""
    generations = trial.generations(**SELECTION_ALONE)
    schemata, ones = _sampled(trial, generations[0]), np.ones(len(generations[0].scores), np.int64)
    counts = np.transpose([matching.counts(schemata, each.population, ones) for each in generations])
    return not grows_exponentially(counts).any()


@claim(
    ON_XOR, "observation", "4", "Under selection alone the population always converges.", in_every_run("{} runs do.")
)
def selection_converges(trial: Trial) -> bool:
    """Every run has one program at generation 50."""
    return _programs(trial.generations(**SELECTION_ALONE)[-1:])[0] == 1


@claim(
    ON_XOR,
    "observation",
    "4",
    "With standard crossover the population never converges.",
    in_every_run("{} runs never do."),
)
def standard_never_converges(trial: Trial) -> bool:
    """No run is ever down to one program."""
    return _programs(trial.generations(**STANDARD)).min() > 1


@claim(
    ON_XOR,
    "observation",
    "4",
    "With standard crossover, runs end with several times more schemata than under selection alone.",
    MeanOfTen("The ratio is {}.", least=3, form="log2"),
)
def more_schemata(trial: Trial) -> float:
    """The ratio in the last generation, as a geometric mean over the runs, is at least 3."""
    crossed, alone = (_log_schemata(trial, trial.generations(**arm)[-1:]) for arm in (STANDARD, SELECTION_ALONE))
    return crossed - alone


@claim(
    ON_XOR,
    "observation",
    "4",
    "At first, one-point crossover is as disruptive as standard crossover.",
    MeanOfTen("The ratio is {}.", 0.8, 1.25, "log2"),
)
def as_disruptive(trial: Trial) -> float:
    """As in the paper, by the number of schemata: over generations 1 to 3, the ratio of one-point's to standard's is
    between 0.8 and 1.25."""
    one_point, standard = (_log_schemata(trial, trial.generations(**arm)[1:4]) for arm in (ONE_POINT, STANDARD))
    return one_point - standard


@claim(
    ON_XOR,
    "observation",
    "4",
    "With one-point crossover, the programs per hyperspace vary very slowly.",
    MeanOfTen("Each generation multiplies them by {}.", 0.95, 1.05, "log2"),
)
def programs_per_hyperspace(trial: Trial) -> float:
    """Over the first ten generations, when programs vanish fastest, they change by under 5% a generation."""
    first, tenth = _log_programs_per_hyperspace(trial.generations(**ONE_POINT)[0:11:10])
    return (tenth - first) / 10


@claim(
    ON_XOR,
    "observation",
    "4",
    "With one-point crossover, competition ends sooner among low-order schemata.",
    MeanOfTen("The ratio of the two times is {}.", most=0.75),
)
def low_orders_end_first(trial: Trial) -> float:
    """A competition is over once all programs match one schema. It can never end later for a schema of order 1 than
    for the whole program, so the criterion is that on average it takes at most three quarters as long."""
    generations = trial.generations(**ONE_POINT)
    last = generations[-1].population
    classes = distinct_trees(last)
    winner = last[classes.first[np.bincount(classes.label).argmax()]]
    signature = last.symbols.signature

    def won(generation: Generation) -> Bools:
        """For each of the winner's nodes, whether all programs have its shape and that symbol."""
        programs = generation.population
        if (programs.sizes != len(winner)).any():
            return np.zeros(len(winner), bool)
        codes = programs.codes.reshape(-1, len(winner))
        return (codes == winner).all(axis=0) & (signature[codes] == signature[winner]).all()

    # With no mutation, a competition that is over stays so.
    lasted = (~np.array(list(map(won, generations)))).sum(axis=0)
    return lasted.mean() / lasted.max() if lasted.any() else np.nan


@claim(
    ON_XOR,
    "observation",
    "4",
    "With one-point crossover, one hyperspace is left by generation 19.",
    in_every_run("{} runs have one."),
)
def one_hyperspace_by_19(trial: Trial) -> bool:
    """Every run has one hyperspace at generation 19."""
    return _hyperspaces(trial.generations(**ONE_POINT)[19:20])[0] == 1


@claim(
    ON_XOR, "observation", "4", "With one-point crossover the population always converges.", in_every_run("{} runs do.")
)
def one_point_converges(trial: Trial) -> bool:
    """Every run has one program at generation 50."""
    return _programs(trial.generations(**ONE_POINT)[-1:])[0] == 1


@claim(
    ON_XOR, "conjecture", "3.2", "Under one-point crossover, p_diff starts near 1.", MeanOfTen("It is {}.", least=0.9)
)
def p_diff_near_1(trial: Trial) -> float:
    """Its mean over schemata drawn from the first generation is at least 0.9. With cuts on links it is far lower, since
    a lone terminal has no link, and so disrupts nothing."""
    terms = _terms(trial, 0)
    defined = terms.p_diff[(terms.p > 0) & (terms.p_hyperspace < 1 - 1e-9)]
    return defined.mean() if len(defined) else np.nan


@claim(
    ON_XOR,
    "conjecture",
    "3.2",
    "As a run goes on, the Poli-Langdon bound closes on Holland's.",
    MeanOfTen("Its ratio to Holland's ends at {}.", least=0.95),
)
def closes_on_holland(trial: Trial) -> float:
    """Summed over schemata drawn from the last generation, it is at least 0.95 of Holland's. The two are equal within
    one hyperspace, so this tests that the shapes converge."""
    terms = _terms(trial, -1)
    return poli_langdon(terms).sum() / holland(terms).sum()


@claim(
    ON_PARITY,
    "observation",
    "4",
    "One-point crossover needs point mutation to solve Boolean problems efficiently.",
    MeanOfTen("The share that is solved rises by {}.", least=0.3),
)
def needs_mutation(trial: Trial) -> float:
    """On even-3 parity, at least three more runs in ten are solved with point mutation at 0.02 than with none."""
    with_it, without = (trial.generations(**ONE_POINT, point_mutation_rate=rate) for rate in (0.02, 0))
    solved_with, solved_without = (any(each.scores.max() == 8 for each in run) for run in (with_it, without))
    return float(solved_with - solved_without)

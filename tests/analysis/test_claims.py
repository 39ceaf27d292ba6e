"""Each criterion of the papers' claims has a control: a set-up in which the claim is false, and must be found so."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from gpexp.analysis.paper import bound_claims, review_claims, size_claims
from gpexp.analysis.paper.claims import Claim, MeanOfTen, in_every_run
from gpexp.analysis.paper.review_claims import ONE_POINT, SELECTION_ALONE, STANDARD
from gpexp.analysis.paper.search import Search, Trial, grid_of
from gpexp.experiments.run.reproduce import trial_of

CLAIMS = {
    claim.check.__name__: claim
    for module in (bound_claims, review_claims, size_claims)
    for name, claims in vars(module).items()
    if name.startswith("ON_")
    for claim in claims
}
STRONG = {"selection": "tournament", "tournament_size": 4, "initial_depth": [2, 2], "crossover_points": "nodes"}


@dataclass(frozen=True, eq=False)
class Swapped(Trial):
    """What is asked for as one arm is bred as another."""

    asked: dict = None
    given: dict = None

    def _keys(self, changes):
        is_asked = self.asked.items() <= changes.items() and "selection" not in changes
        return super()._keys(changes | self.given if is_asked else changes)


def swapped(asked, given, study="xor", **keys):
    first = trial_of(study, **keys)
    return Swapped(first.resolve, first.keys, 0, {}, asked, given)


@dataclass(frozen=True, eq=False)
class SolvedEarlier(Trial):
    def generations(self):
        bred = super().generations()
        return [replace(each, scores=bred[min(each.number + 30, len(bred) - 1)].scores) for each in bred]


def chance(name, first, runs=12):
    claim = CLAIMS[name]
    return claim.rule.chance(np.array([claim.check(replace(first, run=run, bred={})) for run in range(runs)], float))


INC_IGNORE = trial_of("inc-ignore")
ONE_IN_25 = ["(OR x1 x2)", *["x1"] * 24]
BY_RUNS = {
    "hyperspaces_last": swapped(SELECTION_ALONE, {"selection": "tournament", "tournament_size": 1, "seed": 5}),
    "no_exponential_growth": trial_of("xor", population=1000, generations=8, initial_programs=ONE_IN_25),
    "selection_converges": swapped(SELECTION_ALONE, STANDARD, **STRONG),
    "standard_never_converges": swapped(STANDARD, ONE_POINT, **STRONG),
    "more_schemata": swapped(STANDARD, ONE_POINT),
    "as_disruptive": swapped(ONE_POINT, SELECTION_ALONE, **STRONG, generations=3),
    "programs_per_hyperspace": swapped(ONE_POINT, SELECTION_ALONE, **STRONG, generations=10),
    "low_orders_end_first": swapped(ONE_POINT, STANDARD, **STRONG),
    "one_hyperspace_by_19": swapped(ONE_POINT, STANDARD, **STRONG, generations=19),
    "one_point_converges": swapped(ONE_POINT, STANDARD, **STRONG),
    "p_diff_near_1": trial_of("xor", generations=1, crossover_points="links"),
    "closes_on_holland": swapped(ONE_POINT, STANDARD),
    "needs_mutation": swapped(ONE_POINT, STANDARD, "point-mutation", generations=40, population=500, runs=1),
    "starts_when_solved": SolvedEarlier(INC_IGNORE.resolve, INC_IGNORE.keys, 0),
}


@pytest.mark.parametrize("name", BY_RUNS)
def test_ten_runs_of_a_control_do_not_show_the_claim(name):
    assert chance(name, BY_RUNS[name]) < 0.25


def test_the_same_criteria_pass_without_their_controls():
    assert chance("starts_when_solved", INC_IGNORE) > 0.5
    assert chance("hyperspaces_last", trial_of("xor", **STRONG, generations=5)) > 0.5


def test_growth_is_exponential_only_at_a_steady_rate():
    concave, straight = [19, 24, 26, 29, 35, 37, 38, 39, 40], [0, 1, 3, 5, 7, 9, 11, 13, 15]
    steady, broken = [2, 2, 3, 4, 6, 9, 13, 20, 20], [2, 2, 3, 4, 4, 9, 13, 20, 30]
    found = review_claims.grows_exponentially(np.array([concave, straight, steady, broken]))
    assert found.tolist() == [False, False, True, False]


@pytest.mark.parametrize(("steady_until", "value"), [(0, 0), (400, 0.5), (2000, 0)])
def test_growth_turns_erratic_only_if_it_was_steady_before(steady_until, value):
    time = np.arange(2001)
    sizes = pd.Series(time + 100 * (time % 50 == 25) * (time > steady_until))
    assert size_claims.turns_erratic(sizes) == pytest.approx(value, abs=0.01)


SHORT = {"runs": 1, "generations": 4, "sweep": {}}
OUTSIDE = {
    "holland_holds": {"crossover": "standard"},
    "poli_langdon_holds": {"crossover": "standard"},
    "rosca_holds": {"crossover_points": "koza", "point_mutation_rate": 0.2},
    "oreilly_holds": {"watch": ["{x1}"], "crossover_rate": 0, "headless_chicken_rate": 1, "initial_programs": ["x1"]},
    "whigham_holds": {
        "watch": ["{(E x1)}"],
        "grammar": "xor-plain",
        "crossover_rate": 0,
        "point_mutation_rate": 0.5,
        "initial_programs": ["(E x1)"],
    },
}


@pytest.mark.parametrize("name", OUTSIDE)
def test_a_theorem_fails_if_its_conditions_are_ignored(study, name):
    table = bound_claims.comparisons(study(problem="xor", population=20, max_depth=2, **SHORT, **OUTSIDE[name]).stored)
    assert [CLAIMS[name].check(each)[0] for each in (table, table.assign(applies=True))] == [None, False]


def test_o_reilly_s_bound_is_tight_with_no_crossover(study):
    (run,) = study(problem="xor", population=50, crossover="none", watch=["{(OR x1 x2), x1}"], **SHORT).stored
    assert bound_claims.oreilly_is_loose(run) == pytest.approx(1)


EXACT = {
    "no_bloat": {"glitches": {"2": 0.0}},
    "oversampling": {"crossover_rate": 1e-4},
    "one_glitch": {"initial_programs": ["100"]},
    **{
        name: {"problem": "one-then-zeros", "initial_programs": ["1" + "0" * 39], "crossover_rate": 0.01}
        for name in ("flat_start", "dip", "course_of_00", "course_of_10")
    },
}


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_claim_is_false_of_its_control(study, name):
    keys = {"problem": "flat", "population": 2, "runs": 1, "generations": 0, "theory_generations": 75} | EXACT[name]
    (variant,) = study(**keys).variants
    evidence = variant if keys["problem"] == "flat" else size_claims.one_then_zeros_course(variant)
    assert not CLAIMS[name].check(evidence)[0]


def test_every_claim_has_a_control():
    assert set(CLAIMS) == {*BY_RUNS, *OUTSIDE, *EXACT, "turns_erratic", "oreilly_is_loose"}


def test_the_chance_of_ten_runs():
    assert in_every_run("").chance(np.arange(200) < 191.0) == pytest.approx(0.955**10, abs=0.015)
    assert MeanOfTen("", least=3, form="log2").chance(np.log2([2.9, 2.9, np.nan])) == 0
    assert np.isnan(MeanOfTen("").chance(np.array([1, np.nan])))


def is_a(trial):
    return trial.keys["letter"] == "a"


def is_a_by_luck(trial):
    return is_a(trial) and trial.keys["seed"] == 1


def is_b(trial):
    return not is_a(trial)


def test_a_search_names_the_settings_and_believes_only_fresh_seeds():
    claims = [Claim("observation", "", "", check, in_every_run("{}")) for check in (is_a, is_a_by_luck, is_b)]
    grid = grid_of({each: {"letter": each} for each in "ba"}, {"x": {}})
    found = Search(claims, Trial(None, {}, 0), 1, None).findings(grid, 3, 5)
    assert found.best == "a, x"
    assert [(row["status"], row["settings"], row["measured"]) for row in found.claims] == [
        ("reproduced", "a, x", "5 of 5"),
        ("not reproduced", "a, x", "0 of 5"),
        ("reproduced", "b, x", "5 of 5"),
    ]

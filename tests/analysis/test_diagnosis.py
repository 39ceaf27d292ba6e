"""Each diagnosis on runs where it is true and where it is not, and the advice against enumeration."""

import re

import numpy as np
import pytest
from deap import algorithms, tools

import gpexp
from gpexp.analysis import derived
from gpexp.analysis.diagnosis.rules import Progress
from tests.recording import styles
from tests.reference.theory import Generation
from tests.support import XOR, answers, from_trees

FAST = {"runs": 1, "engine": "compiled"}
TIME = np.arange(31.0)


@pytest.mark.parametrize(
    ("best", "sizes", "goal", "spell"),
    [
        (TIME.clip(0, 10), 10 + TIME**2, "max", (10, 30)),
        (TIME, 10 + 5 * TIME, "max", None),
        (0 * TIME, 10 + TIME, "max", (0, 30)),
        (0 * TIME, 100 + TIME, "max", None),
        (0 * TIME, 10 + TIME * (30 - TIME), "max", None),
        (0.5**TIME, 10 + 5 * TIME, "min", None),
        (np.where(TIME < 10, 1 - TIME / 10, 1e-33 * 0.5**TIME), 10 + TIME**2, "min", (10, 30)),
        (np.nan * TIME, 10 + TIME, "max", None),
    ],
    ids=["after the gain", "with the gain", "no gain", "slight", "passing", "falling error", "rounding", "no score"],
)
def test_bloat_is_lasting_growth_with_no_gain(best, sizes, goal, spell):
    progress = Progress.of(TIME.astype(int), best, goal, 1e-14)
    assert (progress and progress.bloat(sizes)) == spell


@pytest.mark.parametrize(
    ("best", "goal", "last_gain"),
    [
        (np.interp(TIME, [0, 10, 30], [0.9, 0.542996, 0.542913]).round(6), "min", 10),
        (np.interp(TIME, [0, 30], [0.542996, 0.542913]), "min", 0),
        (0.5**TIME, "min", 30),
        (TIME, "max", 29),
        (100 * TIME.clip(0, 5) + (TIME > 28), "max", 5),
    ],
    ids=["slight at the end", "slight throughout", "halving", "steady", "one more of 500"],
)
def test_the_last_gain_that_matters(best, goal, last_gain):
    assert Progress.of(TIME.astype(int), best, goal, 1e-14).last_gain == last_gain


FLAT = {"problem": "flat", "population": 60, "generations": 40}
CASES = {
    "selection": {"problem": "one-then-zeros", "population": 300, "generations": 40, "crossover_rate": 1.0},
    "mutation": FLAT | {"crossover": "none", "mutation": "insert", "mutation_rate": 0.8},
    "": FLAT | {"crossover": "one-point"},
}


@pytest.mark.parametrize("driver", CASES)
def test_the_stage_that_drives_bloat(study, driver):
    results = study(**CASES[driver] | FAST)
    assert results.table("diagnosis")[["bloats", "driver"]].values.tolist() == [[bool(driver), driver]]
    assert (
        f"{driver.capitalize()} drove it" in answers(results)["bloat"]
        if driver
        else answers(results)["bloat"][:3] == "No."
    )
    assert results.table("advice").empty == (not driver)


def test_growth_by_drift_is_put_down_to_chance(study):
    table = study(**FLAT | FAST | {"population": 6, "generations": 60, "runs": 30}).table("diagnosis")
    assert set(table.driver[table.bloats]) == {"chance"}


def test_a_study_s_stages_are_the_ledger_s(study):
    keys = {"elitism": 2, "subtree_mutation_rate": 0.2, "point_mutation_rate": 0.05, "max_depth": 3}
    results = study(problem="xor", population=20, generations=4, **keys | FAST)
    assert derived.OBSERVED_GROWTH.of(results.stored[0]).set_index("generation").to_numpy().ravel() == pytest.approx(
        results.table("ledger").observed.to_numpy()
    )


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        (
            {"target": 3, "crossover": "none"},
            {
                "work": "The first generation already held a solution",
                "converge": "Yes. .*[Aa]ll programs have had their root from one ancestor since.*[Aa]t most a tenth",
            },
        ),
        (
            {"target": 5, "generations": 3},
            {
                "work": "No. The run never reached the target of 5.",
                "converge": "No. The roots still come from several.*still distinct",
            },
        ),
        (
            {"target": 5, "population": 60, "generations": 200},
            {"stall": "Yes: the best last improved", "converge": "Partly. .*[Aa]ll programs have had.*still distinct"},
        ),
        ({"problem": "inc-ignore", "generations": 15, "population": 200}, {"stall": "No. The best still improved"}),
        ({"log": "summary", "generations": 2}, {"converge": "No. .* Descent was not followed."}),
    ],
)
def test_the_answers(study, keys, wanted):
    found = answers(
        study(**{"problem": "xor", "population": 30, "generations": 100, "selection": "tournament"} | keys | FAST)
    )
    assert [found[question] for question, pattern in wanted.items() if not re.match(pattern, found[question])] == []


def mean_rank(merits, chances):
    """The share of the population that a parent beats, with half of its ties."""
    return sum(float(p) * np.mean((merits < own) + (merits == own) / 2) for own, p in zip(merits, chances, strict=True))


def test_advice_equals_enumeration_on_the_run_s_own_populations(study):
    keys = {
        "selection": "tournament",
        "tournament_size": 4,
        "max_size": 21,
        "crossover_rate": 0.25,
        "mutation": "insert",
    }
    keys |= {"mutation_rate": 0.75, "goal": "max"}
    results = study(
        problem="xor", population=4, generations=7, initial_programs=["(AND (OR x1 x2) (NAND x1 x2))"], **keys | FAST
    )
    row, advice = results.table("diagnosis").iloc[0], results.table("advice").set_index("setting")
    changes = {
        "": {},
        "tournament_size = 2": {"tournament_size": 2},
        'selection = "double-tournament"': {"selection": "double-tournament"},
        "mutation_rate = 0.375": {"mutation_rate": 0.375},
    }
    tried = list(results.stored[0].generations(range(row.bloat_from, row.bloat_until)))
    for setting, change in changes.items():
        theories = [
            Generation(from_trees(each.population), each.scores.astype(int).tolist(), XOR, keys | change)
            for each in tried
        ]
        growths = [
            float(theory.mean_size()[0]) - each.population.sizes.mean()
            for theory, each in zip(theories, tried, strict=True)
        ]
        assert advice.growth[setting] == pytest.approx(np.mean(growths))
        ranks = [mean_rank(each.scores, theory.p) for theory, each in zip(theories, tried, strict=True)]
        assert advice.parents_rank[setting] == pytest.approx(np.mean(ranks))
    assert set(advice.index) == {*changes, "max_mean_size = 7"}


def bloating_script(folder, line=""):
    toolbox = styles.toolbox_with(limit=12)
    toolbox.register("select", tools.selTournament, tournsize=4)
    toolbox.register("evaluate", lambda tree: (float(len(tree) < 4 or tree[1].arity == 0 or tree[2].arity == 0),))
    exec(line, {"toolbox": toolbox, "tools": tools, "gpexp": gpexp})
    people = styles.population(60)
    for each in people:
        del each.fitness.values
    with gpexp.Recorder(folder, toolbox=toolbox):
        algorithms.eaSimple(people, toolbox, 0.9, 0.1, 25, verbose=False)
    return gpexp.load(folder, jobs=1)


def test_a_script_s_advice_is_code_that_does_what_it_says(tmp_path):
    results = bloating_script(tmp_path / "plain")
    row, advice = results.table("diagnosis").iloc[0], results.table("advice").set_index("change")
    for change in ("a double tournament", "a ceiling at the size of the moment"):
        assert advice.growth[change] < advice.growth["as it was"]
        assert (
            bloating_script(tmp_path / change, advice.setting[change]).table("diagnosis").last_size[0] < row.last_size
        )


def test_a_script_s_advice_and_driver_by_value(tmp_path):
    results = bloating_script(tmp_path)
    row, advice = results.table("diagnosis").iloc[0], results.table("advice").set_index("change")
    ledger, spell = results.table("ledger"), range(row.bloat_from, row.bloat_until)
    added = ledger[ledger.generation.isin(spell)].groupby("stage")["observed"].sum()
    assert (row.driver, row.driver_nodes) == (added.idxmax(), pytest.approx(added.max()))

    tried = list(results.stored[0].generations(spell[:: len(spell) // 8 + 1]))
    expected = ledger[ledger.generation.isin([each.number for each in tried])].groupby("stage").expected.mean()
    selections = {
        "as it was": {"selection": "tournament", "tournament_size": 4},
        "a smaller tournament": {"selection": "tournament", "tournament_size": 2},
        "a double tournament": {"selection": "double-tournament", "tournament_size": 4},
    }
    for change, keys in selections.items():
        growths, ranks = [], []
        for each in tried:
            sizes = each.population.sizes
            p = np.array(naive_chances(-each.scores, sizes, keys), float)
            growths.append(p @ sizes - sizes.mean() + expected.drop("selection").sum())
            ranks.append(mean_rank(-each.scores, p))
        assert advice.loc[change, ["growth", "parents_rank"]].tolist() == pytest.approx(
            [np.mean(growths), np.mean(ranks)]
        )
    halved = [expected.sum() - expected.mutation / 2] * int(expected.mutation > 0)
    assert advice.growth.filter(like="half the mutation").tolist() == pytest.approx(halved)
    assert advice.growth["a ceiling at the size of the moment"] <= expected.drop("selection").sum() + 1e-6
    assert not advice.index.str.contains("crossover").any()


def naive_chances(merits, sizes, keys):
    """A tournament by its definition, and a double one from every pair of its winners."""
    k = keys["tournament_size"]
    p = [(np.mean(merits <= own) ** k - np.mean(merits < own) ** k) / np.sum(merits == own) for own in merits]
    if keys["selection"] == "tournament":
        return p
    return [
        2 * mine * sum(p * np.select([size < sizes, size > sizes], [0.7, 0.3], 0.5))
        for mine, size in zip(p, sizes, strict=True)
    ]


def test_no_advice_swaps_a_script_s_selection_without_saying_so(tmp_path):
    advice = bloating_script(tmp_path, 'toolbox.register("select", tools.selLexicase)').table("advice")
    assert [name for name, line in zip(advice.change, advice.setting, strict=True) if '"select"' in line] == [
        "a double tournament in place of selLexicase"
    ]


@pytest.mark.parametrize("perfect", [0, 1])
def test_a_maximised_score_that_nears_its_limit_gains_as_its_error_does(perfect):
    errors = 10.0 ** (-3 - np.arange(21) / 5)
    assert Progress.of(np.arange(21), perfect - errors, "max", 0).last_gain == 20

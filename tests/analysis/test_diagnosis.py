"""Each diagnosis on runs where it is true and where it is not, and the advice against enumeration."""

import re

import numpy as np
import pytest
from deap import algorithms, tools

import gpexp
from gpexp.analysis.diagnosis import growth_without_gain, stage_growth
from gpexp.analysis.report.answers import Answers
from tests.recording import styles
from tests.reference.theory import Generation
from tests.support import XOR, from_trees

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
    assert growth_without_gain(best, sizes, goal, 1e-14) == spell


def answers(results):
    return {question.split()[-1][:-1]: answer for question, answer in Answers(results).questions()}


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
    assert stage_growth(results.stored[0]).to_numpy().ravel() == pytest.approx(
        results.table("ledger").observed.to_numpy()
    )


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        (
            {"target": 3, "crossover": "none"},
            {"work": "Yes. It was solved, at generation 0.", "converge": "By descent, yes.*By text, yes"},
        ),
        (
            {"target": 5, "generations": 3},
            {"work": "No. The run never reached the target of 5.", "converge": "By descent, no.*By text, no"},
        ),
        (
            {"target": 5, "population": 60, "generations": 200},
            {"stall": "Yes: the best last improved", "converge": "By descent, yes.*By text, no"},
        ),
        ({"problem": "inc-ignore", "generations": 15, "population": 200}, {"stall": "No. The best still improved"}),
        ({"log": "summary", "generations": 2}, {"converge": "Descent was not followed."}),
    ],
)
def test_the_answers(study, keys, wanted):
    found = answers(
        study(**{"problem": "xor", "population": 30, "generations": 100, "selection": "tournament"} | keys | FAST)
    )
    assert [found[question] for question, pattern in wanted.items() if not re.match(pattern, found[question])] == []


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
        'crossover = "size-fair"': {"crossover": "size-fair"},
        'crossover = "one-point"': {"crossover": "one-point"},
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


def test_a_script_s_advice_is_code_that_does_what_it_says(tmp_path):
    def script(folder, line=""):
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

    results = script(tmp_path / "plain")
    row, advice = results.table("diagnosis").iloc[0], results.table("advice").set_index("change")
    spell = range(row.bloat_from, row.bloat_until)
    ledger = results.table("ledger").groupby("generation").expected.sum()
    assert advice.growth["as it was"] == pytest.approx(ledger[spell[:: len(spell) // 8 + 1]].mean())
    for change in ("a double tournament", "a ceiling at the size of the moment"):
        assert advice.growth[change] < advice.growth["as it was"]
        assert script(tmp_path / change, advice.setting[change]).table("diagnosis").last_size[0] < row.last_size

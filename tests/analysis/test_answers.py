"""Every number of a report's opening answers, against runs whose course is known or against the tables."""

import numpy as np
import pandas as pd
import pytest

import gpexp
from gpexp.analysis.diagnosis.answers import Answers
from gpexp.analysis.report import first_screen
from tests.support import answers


def chain(size):
    return "(f " * (size - 1) + "x" + ")" * (size - 1)


@pytest.fixture
def imported(tmp_path):
    """Imports runs of two programs. Each run is a list of generations: a number, the best error, and their size."""

    def run(*runs, **settings):
        rows = [
            (index, generation, chain(size).replace("x", name), error + worse)
            for index, course in enumerate(runs)
            for generation, error, size in course
            for name, worse in (("x", 0), ("y", 1))
        ]
        table = pd.DataFrame(rows, columns=["run", "generation", "program", "fitness"])
        return gpexp.import_runs(table, tmp_path / "runs", settings={"goal": "min"} | settings)

    return run


def course(gains_until, growth, last=40, least=0.5):
    """The error halves in each generation up to one, and from then on the programs grow."""
    return [(n, least * 2.0 ** max(gains_until - n, 0), 3 + growth * max(n - gains_until, 0)) for n in range(last + 1)]


def test_an_import_that_stalls_and_bloats(imported):
    results = imported([(n, error - 1e-6 * n, size) for n, error, size in course(3, 2)], target=0.1)
    assert answers(results) == {
        "work": "No. The run never reached the target of 0.1.",
        "stall": "Yes: the best last improved at generation 3, but for a gain too slight to matter, from 0.499997 to "
        "0.49996.",
        "bloat": "Yes. From generation 3 to 40, mean size grew by 74 nodes with next to no gain in fitness.",
        "converge": "No. 100% of the programs are still distinct. Descent was not followed.",
    }
    assert results.table("diagnosis").loc[0, ["driver", "last_gain", "last_improved", "stalled"]].tolist() == [
        "",
        3,
        40,
        True,
    ]
    assert "No figure can be given" in results.report().read_text()


def test_the_answers_for_several_runs_are_counts_and_medians(imported):
    results = imported(course(2, 1), course(4, 2), course(10, 4), course(38, 0), course(6, 0, least=0.25), target=0.25)
    found = answers(results)
    assert found["work"] == "Partly. It was solved in 1 of 5 runs, at generation 6."
    assert found["stall"].startswith("Yes in 3 of 5 runs: the best last improved at generation 4 (median; 2 to 10).")
    assert found["bloat"].startswith(
        "Yes in 3 of 5 runs. From generation 4 to 40, mean size grew by 72 nodes (medians)"
    )
    found = Answers(results.stored, results.problems)
    assert [each.verdict for each in found] == ["partly", "yes", "yes", "no"]
    assert first_screen.by_variant(found).iloc[0, 1:].tolist() == ["1 of 5, at 6", "0.5", "3 → 41", "3 of 5", "0 of 5"]
    assert [best[2:4] for best in first_screen.bests(results)] == [("0.25", "(f (f x))")]


def test_a_run_that_still_gains_is_not_told_what_more_generations_would_do(imported):
    found = answers(imported([(n, 0.5**n, 2 + n) for n in range(13)]))
    assert found["stall"] == "No. The best still improved at generation 12."
    assert found["bloat"] == "No. Mean size went from 2 to 14 nodes, but never grew much without a gain in fitness."


def test_a_file_with_few_of_its_generations_goes_by_their_numbers(imported):
    found = answers(imported([(100, 1, 3), (150, 1, 30), (200, 0, 60)]))
    assert found["work"] == "No target is set, but the error fell to 0, at generation 200."
    assert found["bloat"].startswith("Yes. From generation 100 to 150, mean size grew by 27 nodes")


@pytest.mark.parametrize(
    "runs", [[(50, 1, 3)], [(n, np.nan, 3 + n) for n in range(20)]], ids=["one generation", "no score"]
)
def test_what_cannot_be_told_is_not_known(imported, runs):
    results = imported(runs)
    assert {answers(results)[question][:10] for question in ("stall", "bloat")} == {"Not known."}
    assert results.table("diagnosis")[["stalled", "bloats"]].isna().all(axis=None)


def test_a_study_s_answers_hold_the_numbers_of_its_tables(study):
    keys = {"selection": "tournament", "tournament_size": 4, "population": 40, "generations": 60, "runs": 1}
    results = study(problem="even-parity", inputs=4, initial_depth=[1, 3], engine="compiled", **keys)
    row, found = results.table("diagnosis").iloc[0], answers(results)
    sizes, ledger = results.table("generations").mean_size, results.table("ledger")
    added = ledger.query(f"{row.bloat_from} <= generation < {row.bloat_until}").groupby("stage")["observed"].sum()
    assert (row.driver, row.driver_nodes) == ("selection", pytest.approx(added.selection))
    assert row.bloat_nodes == sizes[row.bloat_until] - sizes[row.bloat_from]
    assert f"grew by {row.bloat_nodes:.3g} nodes" in found["bloat"]
    assert f"Selection drove it: it added {added.selection:.3g}" in found["bloat"]
    assert f"By the end, {results.table('inviable').inviable_share.iloc[-1]:.0%} of the nodes" in found["bloat"]

    best = results.table("generations").best_fitness.cummax()
    assert row.last_improved == best.idxmax()
    later = results.table("children").query(f"generation >= {row.last_improved}").sum(numeric_only=True)
    assert (
        found["stall"]
        .split(" worse.")[0]
        .endswith(
            f"{later.equal / later.children:.0%} of the edited children were as fit as their parent, "
            f"and {later.worse / later.children:.0%}"
        )
    )
    met = results.table("lineage").common_ancestor.first_valid_index()
    assert f"their root from one ancestor since generation {met}." in found["converge"]


def test_convergence_by_text_and_chance_by_value(study):
    results = study(problem="xor", crossover="none", population=30, generations=60, runs=1)
    first = results.table("generations").query("programs <= 3").generation.min()
    assert answers(results)["converge"].endswith(
        f"a tenth of the programs have been distinct since generation {first}."
    )

    results = study(problem="flat", population=6, generations=60, runs=10, engine="compiled")
    growth, drifting = results.table("growth"), results.table("diagnosis").query("driver == 'chance'")
    for row in drifting.itertuples():
        spell = growth.query(f"run == {row.run} and {row.bloat_from} <= generation < {row.bloat_until}")
        assert row.driver_nodes == pytest.approx(spell.drift.sum())
    assert len(drifting)


def test_each_problem_has_its_own_answer_to_whether_it_worked(study):
    blocks = [{"name": "a", "problem": "xor", "target": 2}, {"name": "b", "problem": "ant"}]
    assert answers(study(runs=2, generations=0, variant=blocks))["work"] == (
        "xor: The first generation already held a solution, so there was nothing to find. "
        "ant: No. No run reached the target of 89."
    )

"""A report opens with its study's own question, and draws what bears on it."""

import re
import tomllib

import pytest
from deap import algorithms, tools

import gpexp
from gpexp.analysis.report.choice import MOST_FIGURES
from gpexp.errors import InputError
from gpexp.experiments.study.files import shipped_studies
from tests.recording import styles
from tests.recording.support import recorded
from tests.support import answers


def figures_in(page):
    return re.findall(r'<figure id="(\w+)"', page)


def test_every_shipped_study_has_its_question():
    assert [name for name, text in shipped_studies().items() if "?" not in tomllib.loads(text)["question"]] == []


@pytest.mark.parametrize(
    ("name", "figure", "paper"),
    [
        ("xor", "xor_diversity", "Poli and Langdon"),
        ("one-then-zeros", "one_then_zeros_growth", "McPhee and Poli"),
        ("inc-ignore", "inc_ignore_onset", "McPhee and Poli"),
    ],
)
def test_a_core_report_opens_with_its_paper_its_answer_and_the_theory(command, name, figure, paper):
    finished = command("run", name, "--set", "runs=2", "--set", "generations=12", "--jobs", 1, "--out", "out")
    results = gpexp.load("out")
    page, (question, answer) = (results.folder / "report.html").read_text(), results.answers().iloc[0]
    assert figures_in(page)[:2] == [figure, "against_theory"]
    assert len(figures_in(page)) <= MOST_FIGURES
    assert page.index(paper) < page.index('class="finding"') < page.index("<img") < page.index("Did it work?")
    assert f"{question} {answer}\n" in finished.err
    assert set(finished.table.theorem) > {"exact", "size"}
    assert "<code>hyperspaces</code>" in page or "hyperspaces" in figures_in(page)


def test_a_question_changes_no_run_and_a_schema_can_be_added_afterwards(study):
    keys = {"problem": "xor", "runs": 2, "generations": 6, "max_depth": 3}
    plain = study(**keys)
    asked = study(out=plain.folder, **keys | {"runs": 3}, question="<b>Why?</b>", show=["diversity"])
    assert [run.content_key for run in asked.stored[:2]] == [run.content_key for run in plain.stored]
    page = asked.report(schemata="(OR # #)").read_text()
    assert figures_in(page)[:2] == ["diversity", "watched"]
    assert "&lt;b&gt;Why?" in page
    assert "(OR # #)" in (asked.folder / "figures/watched.csv").read_text()
    with pytest.raises(InputError, match='did you mean "diversity"'):
        study(**keys, show=["diversty"])


def test_variants_that_differ_have_their_own_answers_and_few_scores_have_means(study):
    keys = {"problem": "xor", "runs": 6, "generations": 30, "population": 40, "engine": "compiled"}
    results = study(**keys, initial_depth=[2, 2], sweep={"crossover": ["standard", "none"]})
    assert re.match(
        "crossover=standard: .* crossover=none: .*In all 6 runs, at most a tenth", answers(results)["converge"]
    )
    best = results.figure_data("fitness").query("measure == 'best_fitness' and variant == 'crossover=standard'")
    table = results.table("generations", variant="crossover=standard")
    assert best["mean"].tolist() == pytest.approx(table.groupby("generation").best_fitness.mean().tolist())


@pytest.mark.parametrize(
    ("name", "named", "wanted"),
    [
        ("val_mse", None, "Yes. It overfits after generation 3: from there, the statistic “val_mse” went from 1 to 6."),
        ("other", "other:min", "Yes. It overfits after generation 3"),
        ("other", "other:max", "No."),
        ("max_val", None, None),
    ],
)
def test_a_script_that_overfits_is_told_so(tmp_path, name, named, wanted):
    def script(toolbox):
        errors, statistics = iter([4, 3, 2, 1, 2, 3, 4, 5, 6]), tools.Statistics()
        statistics.register(name, lambda _: next(errors))
        algorithms.eaSimple(styles.population(), toolbox, 0.5, 0.2, 8, statistics, verbose=False)

    found = answers(recorded(tmp_path, script, validation=named)[1])
    assert found["overfit"].startswith(wanted) if wanted else "overfit" not in found

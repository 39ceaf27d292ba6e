import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import gpexp
from gpexp.analysis import figures
from gpexp.analysis.statistics import bands

AWKWARD = r"_<script>$\frac$"
FIGURE_NAMES = [name for name in figures.FIGURE_NAMES if name != "ledger"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A study that has every figure that a study can have."""
    study = {
        "runs": 2,
        "population": 20,
        "generations": 6,
        "variant": [
            {"name": AWKWARD, "problem": "flat", "glitches": {2: 0.0}, "theory_generations": 20},
            {"name": "trees", "problem": "xor", "max_depth": 2},
        ],
    }
    return gpexp.run(study, tmp_path_factory.mktemp("report"), jobs=1, progress=False)


def test_the_page_is_self_contained_and_keeps_text_as_text(results):
    page = (results.folder / "report.html").read_text()
    assert "<script" not in page
    assert "_&lt;script&gt;" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]{0,20})', page))
    assert page.count("<img") == page.count("<figcaption") == len(FIGURE_NAMES)
    assert page.index("Verdicts") < page.index("<img") < page.index("<mark>assumed") < page.index("gpexp run")


def test_each_figure_is_saved_and_can_be_drawn_again_from_its_csv(results):
    for name in FIGURE_NAMES:
        stem = results.folder / "figures" / name
        assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
        assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert isinstance(getattr(gpexp.figures, name)(pd.read_csv(stem.with_suffix(".csv"))), Figure)


def test_a_figure_plots_the_mean_of_the_runs(results):
    figure = results.figure("size")
    means = results.table("generations", variant=AWKWARD).groupby("generation").mean_size.mean()
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(means.to_numpy())
    assert figure.legends[0].get_texts()[0].get_text().strip() == AWKWARD.replace("$", r"\$")
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "keys",
    [
        {"problem": "xor", "generations": 0},
        {"problem": "flat", "generations": 1, "population": 1, "initial_programs": ["0"], "elitism": 1},
        {"problem": "one-then-zeros", "generations": 2, "log": "summary"},
    ],
)
def test_the_smallest_studies_have_a_report(study, keys):
    assert "Diversity" in (study(runs=1, report=True, **keys).folder / "report.html").read_text()


def test_bands_are_student_intervals_for_the_mean():
    values = [1.0, 2.0, 6.0]
    row = bands(pd.DataFrame({"variant": "a", "generation": 0, "x": [*values, np.nan]}), ["x"]).iloc[0]
    assert (row.low, row.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))

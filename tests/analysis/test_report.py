import re
import warnings
from itertools import groupby, pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import gpexp
from gpexp.analysis import figures
from gpexp.analysis.derived import predictions_of
from gpexp.analysis.drawing.layout import laid_out, names_and_depths
from gpexp.analysis.statistics import bands, quartiles
from tests.recording import styles

AWKWARD = r"_<script>$\frac$ 木"
OF_OTHER_STUDIES = ("statistics", "ranks", "trial", "knock_outs", *figures.SECTIONS["The papers' figures"])
FIGURE_NAMES = [name for name in figures.FIGURE_NAMES if name not in OF_OTHER_STUDIES]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """A study that has every figure that a study can have with one method on each problem."""
    study = {
        "runs": 3,
        "population": 30,
        "generations": 8,
        "engine": "compiled",
        "variant": [
            {"name": AWKWARD, "problem": "flat", "glitches": {2: 0.0}, "theory_generations": 20},
            {
                "name": "trees",
                "problem": "xor",
                "max_depth": 3,
                "selection": "tournament",
                "subtree_mutation_rate": 0.3,
                "initial_depth": [1, 1],
                "tournament_size": 4,
                "target": 3,
            },
        ],
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        found = gpexp.run(study, tmp_path_factory.mktemp("report"), jobs=1, progress=False, report=False)
        found.report(all_figures=True)
        return found


def test_the_page_is_self_contained_and_keeps_text_as_text(results):
    page = (results.folder / "report.html").read_text()
    assert "<script" not in page
    assert "_&lt;script&gt;" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]{0,20})', page))
    assert page.count("<img") == page.count("<figcaption") == len(FIGURE_NAMES)
    assert page.index("Did it work?") < page.index("<svg") < page.index("<nav") < page.index("<img")
    assert page.index("<details><summary>The evidence") < page.index("<mark>assumed") < page.index("gpexp run")
    assert set(re.findall(r'href="#([^"]+)', page)) <= set(re.findall(r' id="([^"]+)', page))
    assert "own statistics</b> needs" in page


REFERENCE_LINES = {"expected_counts", "glitch_sampling", "descent"}
"""These draw lines that they work out from their data."""


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_a_figure_is_saved_and_plots_the_values_in_its_csv(results, name):
    stem = results.folder / "figures" / name
    assert stem.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    assert stem.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
    data = pd.read_csv(stem.with_suffix(".csv"))
    figure, values = getattr(gpexp.figures, name)(data), data.select_dtypes("number").to_numpy(float).ravel()
    assert isinstance(figure, Figure)
    for line in (each for ax in figure.axes for each in ax.lines if name not in REFERENCE_LINES):
        plotted = (
            pd.Series(line.get_xdata() if name in ("bloat", "operators") else line.get_ydata(), dtype=float)
            .dropna()
            .to_numpy()
        )
        assert len(plotted) < 3 or np.isclose(plotted[:, None], values).any(axis=1).all()


def one(data, **wanted):
    (row,) = data.loc[(data[list(wanted)] == pd.Series(wanted)).all(axis=1)].itertuples()
    return row


def test_the_figures_of_the_runs_by_value(results):
    data, table = results.figure_data, results.table("generations", variant="trees")
    at = table[table.generation == 5]
    for name, measure in (("fitness", "mean_fitness"), ("size", "mean_depth"), ("diversity", "schemata_log2")):
        row = one(data(name), variant="trees", generation=5, measure=measure)
        assert [row.low, row.median, row.high] == pytest.approx(at[measure].quantile([0.25, 0.5, 0.75]).tolist())
    assert (
        one(data("bloat"), variant="trees", measure="mean_size").median
        == table.query("generation == 8").mean_size.median()
    )

    solved = (results.table("runs", variant="trees").solved_generation <= 8).sum() / 3
    tries = next(n for n in range(1, 99) if 1 - (1 - solved) ** n >= 0.99)
    row = one(data("solved"), variant="trees", generation=8)
    assert (row.solved, row.effort) == (solved, 30 * 9 * tries)
    assert (row.low, row.high) == pytest.approx(
        tuple(stats.binomtest(round(3 * solved), 3).proportion_ci(method="wilson"))
    )

    shapes = results.table("hyperspaces", run=0).merge(data("hyperspaces"), on=["variant", "generation", "hyperspace"])
    assert (shapes["count"] / 30).tolist() == pytest.approx(shapes.share.tolist())
    assert len(shapes) == (data("hyperspaces").share > 0).sum()
    assert (data("hyperspaces").groupby("rank").hyperspace.nunique() == 1).all()

    later = one(data("founders"), variant="trees", generation=8, founder=-1).nodes
    assert 1 - later == pytest.approx(results.table("lineage", variant="trees", run=0, generation=8).founders_share[0])
    first = data("founders").query("variant == 'trees' and generation == 0 and founder >= 0")
    sizes = results.table("individuals", variant="trees", run=0, generation=0)["size"]
    assert first.nodes.tolist() == pytest.approx((sizes[first.founder] / sizes.sum()).tolist())


def test_the_figures_of_the_best_program_by_value(results):
    nodes = results.figure_data("best_program").query("variant == 'trees'").reset_index()
    chosen, runs = {"variant": "trees", "run": nodes.run[0]}, results.table("runs", variant="trees")
    assert runs.best_fitness[chosen["run"]] == runs.best_fitness.max()
    columns = ["symbol", "born", "assembled"]
    assert nodes[columns].values.tolist() == results.table("origins", **chosen)[columns].values.tolist()
    ancestry, descent = results.table("ancestry", **chosen), results.figure_data("descent").query("variant == 'trees'")
    assert descent.query("nodes > 0").fitness.tolist() == ancestry.query("nodes > 0").fitness.tolist()
    assert (
        results.figure("descent").axes[-1].lines[0].get_ydata().tolist()
        == ancestry.groupby("generation").size().tolist()
    )
    blocks = results.figure_data("blocks").query("variant == 'trees'").dropna(subset="share")
    assert len(blocks.merge(results.table("blocks", **chosen), on=["generation", "node", "share"])) == len(blocks) > 0
    leaders = results.figure_data("top").query("variant == 'trees' and kind == 'rooted'")
    assert leaders.schema.tolist() == results.top(variant="trees", kind="rooted", limit=1).schema.tolist()
    assert sum(bool(ax.texts) for ax in results.figure("top").axes) == len(
        results.figure_data("top").groupby(["variant", "schema"])
    )


def test_the_figures_of_size_by_value(results):
    data, growth = results.figure_data, results.table("growth", variant="trees")
    for cause in ("growth", "selection_effect", "operator_bias", "rejection", "drift"):
        assert one(data("growth"), variant="trees", generation=8, measure=cause).mean == pytest.approx(
            growth[cause].sum() / 3
        )
    assert one(data("bloat"), variant="trees", measure="rejection").mean == pytest.approx(growth.rejection.sum() / 3)
    table = results.table("inviable", variant="trees")
    for measure in ("inviable_share", "protected_share", "neutral_share"):
        assert (
            one(data("inviable"), variant="trees", generation=4, measure=measure).median
            == table[measure][table.generation == 4].median()
        )
    wanted = table.query("generation < 7").by_protection.sum() / 3
    assert one(data("protection"), measure="by_protection", x=8).value == pytest.approx(wanted)
    sevens = results.table("children", variant="trees").query("parent_size == 7").sum(numeric_only=True)
    assert one(data("children"), variant="trees", parent_size=7).worse == pytest.approx(sevens.worse / sevens.children)
    threes = results.table("children", variant="trees").query("parent_size == 3").sum(numeric_only=True)
    assert one(data("protection"), measure="worse", x=3).value == pytest.approx(threes.worse / threes.children)

    lengths = results.table("hyperspaces", variant=AWKWARD, generation=0)
    assert one(data("lengths"), variant=AWKWARD, generation=0, source="runs", size=lengths.length[0]).share == 1
    assert one(data("redistribution"), generation=0).distance == pytest.approx(1 - 10 * (9 / 11) ** 9 * (2 / 11) ** 2)
    exact = gpexp.infinite_population({"problem": "flat", "glitches": {2: 0.0}, "generations": 20}).mean_size
    assert one(data("infinite_curves"), generation=8, measure="mean_size").infinite == pytest.approx(exact[8])
    assert one(data("long_growth"), generation=20).growth == pytest.approx(exact[20] - exact[19])
    holes = results.table("individuals", variant=AWKWARD, run=1).query("size == 2").groupby("generation").size()
    assert (
        data("glitch_sampling").query("run == 1 and in_glitch > 0").set_index("generation").in_glitch.to_dict()
        == holes.to_dict()
    )


def test_the_figures_of_schemata_by_value(results):
    data, table = results.figure_data, results.table("predictions", variant="trees")
    exact = table.query("theorem == 'exact' and source != 'sampled fragment'")
    cells = data("expected_counts").query("variant == 'trees'")
    assert cells.observed @ cells.forecasts == exact.next_count.sum()
    assert cells.expected @ cells.forecasts == pytest.approx(exact.expected.sum(), abs=0.15 * len(exact))
    pairs = table.query("theorem == 'rosca'").merge(exact, on=["run", "generation", "schema"], suffixes=("", "_exact"))
    sums = data("bound_looseness").query("variant == 'trees' and theorem == 'rosca' and by == 'order'")
    assert (sums.ratio @ sums.exact, sums.exact.sum()) == pytest.approx(
        (pairs.expected.sum(), pairs.expected_exact.sum())
    )
    pairs = table.query("theorem == 'holland'").merge(
        exact, on=["run", "generation", "schema"], suffixes=("", "_exact")
    )
    shares = (pairs.expected > pairs.expected_exact + 1e-9).groupby(pairs.generation).mean()
    assert data("bound_failures").query("variant == 'trees' and theorem == 'holland'").share.tolist() == pytest.approx(
        shares.tolist()
    )

    row = data("watched").query("variant == 'trees' and generation == 3").iloc[0]
    chosen = results.table("predictions", variant="trees", run=0, generation=2, schemata=row.schema).iloc[0]
    assert (row["count"], row.exact) == pytest.approx((chosen.next_count, chosen.expected))
    moves = results.table("transmission", variant="trees", kind="rooted")
    moves = moves[moves.schema.str.count("[A-Z]+|x[12]") == 1].sum(numeric_only=True)
    row = one(data("transmission"), variant="trees", kind="rooted", order=1, event="disruption")
    assert (row.expected, row.observed) == pytest.approx(
        (moves.disruption / moves["count"], moves.disrupted / moves["count"])
    )

    # A count's quantile lies between the binomial's chances of fewer and of as many.
    every = pd.concat(predictions_of(run).schemata for run in results.stored[3:])
    drawn = every.query("sampled == 'rooted' and variance > 0")
    below, at = (stats.binom.cdf(drawn.next_count - step, 30, drawn.alpha) for step in (1, 0))
    for row in data("calibration").query("variant == 'trees' and kind == 'rooted'").itertuples():
        assert (at <= row.quantile).mean() <= row.share <= (below <= row.quantile).mean()


def test_a_script_s_ledger_figure_by_value(tmp_path):
    with gpexp.Recorder(tmp_path, toolbox=(toolbox := styles.toolbox_with())):
        styles.run_loop(styles.plus, toolbox, styles.population(), 4)
    results = gpexp.load(tmp_path, jobs=1)
    sums = results.table("ledger").groupby("stage")[["observed", "expected"]].sum()
    ends = [line.get_ydata()[-1] for line in results.figure("ledger").axes[0].lines]
    assert ends == pytest.approx(sums[["expected", "observed"]].to_numpy().ravel())


def test_a_caption_describes_only_what_is_drawn(results):
    growth, data = figures.figure_named("growth"), results.figure_data("growth")
    assert "Rejection" in growth.caption_of(data)
    assert "Rejection" not in growth.caption_of(data[data.measure != "rejection"])
    assert "Replacement" not in growth.caption_of(data)


@pytest.mark.parametrize(("variants", "bands"), [(6, 6), (7, 0)])
def test_bands_are_left_out_where_they_would_hide_the_lines(variants, bands):
    rows = [
        (f"v{variant}", generation, variant + run)
        for variant in range(variants)
        for generation in (0, 1)
        for run in (1, 2)
    ]
    data = quartiles(pd.DataFrame(rows, columns=["variant", "generation", "mean_size"]), ["mean_size"])
    size = figures.figure_named("size")
    (ax,) = size.draw(data).axes
    assert [line.get_ydata()[0] for line in ax.lines] == [variant + 1.5 for variant in range(variants)]
    assert (len(ax.collections), "band" in size.caption_of(data)) == (bands, bool(bands))


def test_errors_get_a_log_axis_and_names_keep_their_letters(study, results):
    assert (
        study(
            problem="regression",
            runs=1,
            generations=30,
            population=300,
            selection="tournament",
            tournament_size=5,
            engine="compiled",
        )
        .figure("fitness")
        .axes[1]
        .get_yscale()
        != "linear"
    )
    figure = results.figure("size")
    assert figure.legends[0].get_texts()[0].get_text().strip().replace("[U+6728]", "木") == AWKWARD.replace("$", r"\$")
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_a_tree_that_does_not_fit_is_folded_and_nothing_overlaps():
    text = "x"
    for _ in range(7):
        text = f"(plus {text} (neg (neg (neg {text}))))"
    names, depths = names_and_depths(text)
    layout = laid_out(names, depths, 60, 6)
    assert sum(box.folded + (3 if "×3" in box.label else 1) for box in layout.boxes) == len(names)
    assert layout.width <= 60
    for _, boxes in groupby(sorted(layout.boxes, key=lambda box: (box.level, box.x)), lambda box: box.level):
        assert all(b.x - a.x > (len(a.label) + len(b.label)) / 2 for a, b in pairwise(boxes))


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


def test_bands_are_student_intervals_that_stay_among_the_runs():
    values = [1.0, 2.0, 6.0, 3.0, 4.0, 2.5]
    table = pd.DataFrame({"variant": "a", "generation": 0, "x": [*values, np.nan], "y": [64, 64, 20, *[np.nan] * 4]})
    wide, cut = bands(table, ["x", "y"]).itertuples()
    assert (wide.low, wide.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    assert (cut.low, cut.high) == (20, 64)
    assert quartiles(table, ["y"])[["low", "median", "high"]].values.tolist() == [[42, 64, 64]]

"""The explorer in Chromium, with what is on the screen checked against the tables."""

import re
import shutil
from contextlib import ExitStack
from urllib.parse import parse_qsl, urlencode, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import gpexp
from tests.explorer.support import QUIETLY, ROOT, nodes_in, number_in
from tests.processes import gpexp_process, wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
AWKWARD = "<img src=x onerror=alert(1)> & 木"
XOR = {"problem": "xor", "max_depth": 3, "generations": 12, "runs": 2, "initial_depth": [1, 2]}
VARIANTS = [{"name": "plain", "crossover": "one-point"}, {"name": AWKWARD, "subtree_mutation_rate": 0.2}]
FIRST = {"variant": "plain", "run": 0}
PATIENCE = 300_000
"""In milliseconds. A first use compiles kernels."""
expect.set_options(PATIENCE)


class Screen:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def open(self, **choice):
        self.page.goto(f"{self.address}#{urlencode(choice)}")

    @property
    def choice(self):
        return dict(parse_qsl(urlsplit(self.page.url).fragment))

    def panel(self, name):
        """Once it shows the present choice."""
        panel = self.page.locator(f".view:visible [data-panel={name}]:not(.is-stale)")
        expect(panel).to_have_attribute("aria-busy", "false")
        return panel

    def facts(self, name):
        panel = self.panel(name)
        return dict(zip(*(panel.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))

    def rows(self, name):
        return [row.split("\t") for row in self.panel(name).locator("tbody tr").all_inner_texts()]

    def traces(self, name):
        chart = self.panel(name).locator(".chart")
        return chart.evaluate("chart => Object.fromEntries(chart.data.map(trace => [trace.name, trace.y]))")

    def saved(self, name, label):
        with self.page.expect_download() as download:
            self.panel(name).get_by_role("button", name=label).first.click()
        return download.value.path()


@pytest.fixture
def screen_on():
    """Opens a folder. Nothing may go wrong in the page, or be fetched from elsewhere."""
    with ExitStack() as stack:
        playwright, faults, hosts = stack.enter_context(sync_playwright()), [], set()
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, faults.append)
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield lambda folder: Screen(page, stack.enter_context(gpexp.explore(folder, port=0, browser=False)).address)
        assert faults == []
        assert hosts - {None} == {"127.0.0.1"}
        browser.close()


@pytest.fixture(scope="module")
def xor(tmp_path_factory):
    return gpexp.run(XOR | {"variant": VARIANTS}, tmp_path_factory.mktemp("xor"), **QUIETLY)


def test_stepping_through_a_run_and_its_generations(screen_on, xor):
    screen, table = screen_on(xor.folder), xor.table("generations", **FIRST)
    page = screen.page
    screen.open()
    assert screen.traces("size")["mean"] == table.mean_size.tolist()
    for key, generation in (("ArrowLeft", 11), ("Shift+ArrowLeft", 1), ("ArrowRight", 2)):
        page.keyboard.press(key)
        facts = screen.facts("summary")
        assert (facts["Generation"], number_in(facts["Mean size"])) == (str(generation), table.mean_size[generation])
        assert screen.panel("size").locator(".chart").evaluate("chart => chart.layout.shapes[0].x0") == generation
    page.go_back()
    assert screen.facts("summary")["Generation"] == "1"
    page.keyboard.press("Space")
    expect(page.locator("#generation")).to_have_value("12")
    expect(page.locator("#play")).to_have_text("Play")

    page.select_option("#beside_variant", AWKWARD)
    expect(page.locator(".answers h3").last).to_have_text(f"{AWKWARD}, run 0")
    saved = pd.read_csv(screen.saved("fitness", "CSV"), float_precision="round_trip")
    assert saved.mean_fitness.tolist() == table.mean_fitness.tolist()
    assert saved.beside_best_fitness.tolist() == xor.table("generations", variant=AWKWARD, run=0).best_fitness.tolist()
    screen.panel("fitness").get_by_role("button", name="Command").click()
    expect(page.locator(".command:visible")).to_contain_text("generations --variant plain --run 0")
    screen.panel("diversity").locator(".nsewdrag").click(force=True)
    expect(page.locator("#generation")).to_have_value("6")

    page.keyboard.press("2")
    page.reload()
    individuals = xor.table("individuals", **FIRST, generation=6)
    page.get_by_role("searchbox").fill("nor")
    screen.panel("programs").get_by_role("button", name="size").click()
    found = individuals[individuals.program.str.contains("NOR")].sort_values(["size", "fitness"], ascending=[1, 0])
    assert [row[3] for row in screen.rows("programs")] == found.program[:12].tolist() != []
    screen.panel("programs").locator("tbody tr").first.click()
    assert screen.panel("program_text").locator(".body").inner_text() == found.program.iloc[0]
    page.go_back()
    screen.panel("scatter").locator(".point").first.click(force=True)
    assert int(screen.facts("about_program")["Size"]) == individuals["size"].min()


def test_walking_through_births(screen_on, xor):
    screen, run = screen_on(xor.folder), {"variant": AWKWARD, "run": 1}
    birth = xor.table("births", **run, generation=9).query("operator == 'crossover' and added > 1").iloc[0]
    screen.open(**run, generation=9, individual=birth.child, view="birth")
    trees = screen.panel("stages").locator(".canvas")
    marked = [[node for node, (_, mark) in nodes_in(tree.inner_html()).items() if mark] for tree in trees.all()]
    starts, lengths = (birth.cut, birth.graft, birth.cut), (birth.removed, birth.added, birth.added)
    assert marked == [list(range(start, start + length)) for start, length in zip(starts, lengths, strict=True)]
    assert len(nodes_in(screen.saved("stages", "SVG").read_text())) == trees.first.locator("[data-node]").count()

    screen.page.get_by_role("button", name=f"mate {birth.mate}:").click()
    assert (screen.choice["generation"], screen.choice["individual"]) == ("8", str(birth.mate))
    screen.panel("children").locator(
        "tbody tr", has=screen.page.locator(f"td:first-child:text-is('{birth.child}')")
    ).click()
    screen.page.keyboard.press("3")
    origins = xor.table("origins", **run, generation=9, individual=birth.child)
    drawn = nodes_in(screen.panel("tree").locator(".canvas").inner_html())
    assert [int(re.search(r"\d+", meaning)[0]) for _, meaning in drawn.values()] == origins.born.tolist()
    newest = origins.loc[origins.born.idxmax()]
    screen.panel("tree").locator(f"[data-node='{newest.node}']").click()
    expect(screen.page.locator("#view-birth")).to_be_visible()
    assert (screen.choice["generation"], screen.choice["individual"]) == (str(newest.born), str(newest.individual))


def test_clicking_and_typing_a_schema(screen_on, xor):
    screen, individuals = screen_on(xor.folder), xor.table("individuals", **FIRST, generation=4)
    page, program = screen.page, individuals[individuals["size"] == 3].iloc[0]
    screen.open(generation=4, individual=program.individual, view="schema")
    page.get_by_label("= any node").check()
    screen.panel("editor").locator("[data-node='1']").click()
    schema = re.sub(r" x\d ", " = ", program.program)
    expect(page.locator("#schema")).to_have_value(schema)
    counts, predictions = (xor.table(name, **FIRST, schemata=schema) for name in ("schemata", "predictions"))
    traces, expected = screen.traces("course"), predictions.groupby("theorem").expected.agg(list)
    assert traces["count"] == counts["count"].tolist()
    assert traces["exact expectation"] == [None, *expected["exact"]]
    assert traces["bound: Poli-Langdon"] == [None, *expected["poli-langdon"]]
    assert screen.facts("about_schema")["Matching programs"] == str(counts["count"][4])
    expect(screen.panel("working")).to_contain_text(f"= {expected['exact'][3]:.6g}")

    page.fill("#schema", "(ADN # <b>)")
    page.keyboard.press("Enter")
    expect(page.locator("#schema-message")).to_contain_text('did you mean "AND"')
    assert screen.choice["schema"] == schema
    page.fill("#schema", "like OR(x1, x2)")
    page.keyboard.press("Enter")
    expect(page.locator("#schema")).to_have_value("like (OR x1 x2)")
    expect(page.locator("#schema-message")).to_be_hidden()
    assert screen.traces("course")["count"] == xor.table("schemata", **FIRST, schemata="like 0111")["count"].tolist()


def test_a_large_tree_folds_and_zooms_and_an_import_says_what_it_lacks(screen_on, tmp_path):
    text = '"<b>x</b>"'
    for _ in range(11):
        text = f"(f {text} {text})"
    table = pd.DataFrame({"generation": [0, 1], "program": text, "fitness": 1})
    screen = screen_on(gpexp.import_runs(table, tmp_path, settings={"goal": "max"}).folder)
    screen.open(view="program")
    panel = screen.panel("tree")
    nodes, width = panel.locator("[data-node]"), lambda: panel.locator(".canvas svg").bounding_box()["width"]
    expect(panel).to_contain_text("without the births")
    shown, fitted = nodes.count(), width()
    assert shown < 200
    panel.get_by_label("Zoom in").click()
    assert width() == pytest.approx(1.3 * fitted, rel=0.01)
    panel.locator("[data-open]").first.click()
    expect(nodes).not_to_have_count(shown)
    panel.get_by_role("button", name="Unfold all").click()
    expect(nodes).to_have_count(2**12 - 1)
    expect(nodes.last).to_contain_text("<b>x</b>")
    panel.locator("[data-close='0']").dispatch_event("click")
    expect(nodes).to_have_count(1)


def test_a_study_that_grows_is_followed_with_no_reload(screen_on, tmp_path):
    gpexp.run(XOR | {"generations": 3}, tmp_path, **QUIETLY)
    screen = screen_on(tmp_path)
    screen.open()
    assert screen.facts("summary")["Generation"] == "3"
    sizes = gpexp.run(XOR, tmp_path, **QUIETLY).table("generations", run=0).mean_size.tolist()
    expect(screen.page.locator("#generation")).to_have_value("12")
    assert screen.traces("size")["mean"] == sizes


@pytest.mark.long
def test_a_script_that_is_still_going_is_followed(screen_on, tmp_path):
    script, folder = tmp_path / "slow.py", tmp_path / "out"
    script.write_text(
        (ROOT / "tests/store/format-2/rerun.py").read_text().partition("algorithms.eaSimple(")[0]
        + f"""
import os, time
def wait(population):
    time.sleep(0.2)
    if os.path.exists({str(tmp_path / "stop")!r}):
        sys.exit()
statistics = tools.Statistics()
statistics.register("wait", wait)
algorithms.eaSimple(population, toolbox, 0.8, 0, 3000, stats=statistics, verbose=False)
"""
    )
    with gpexp_process("record", script, "--out", folder, "--no-report") as process:
        try:
            wait_for((folder / "manifest.json").exists)
            screen = screen_on(folder)
            screen.open(view="birth")
            expect(screen.page.locator("#state")).to_contain_text("unfinished")
            expect(screen.page.locator("#last")).not_to_have_text(screen.page.inner_text("#last"))
        finally:
            (tmp_path / "stop").touch()
        process.communicate()
    expect(screen.page.locator("#state")).to_be_hidden()
    births = gpexp.load(folder, jobs=1).table("births")
    expect(screen.page.locator("#last")).to_have_text(str(births.generation.max()))
    child, parent = (
        int(re.search(rf"{role} (\d+)", screen.panel("stages").inner_text())[1]) for role in ("child", "parent")
    )
    assert births.query(f"child == {child}").parent.iloc[-1] == parent

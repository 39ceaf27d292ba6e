"""The wheel in a clean environment, and its report and explorer in a browser. `make test-release` runs these."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The wheel's command, and how to start it in a folder that has its own analysis.py and problems/."""
    scratch, work = tmp_path_factory.mktemp("wheel"), tmp_path_factory.mktemp("work")
    unwanted = shutil.ignore_patterns(".*", "build", "results", "*.egg-info", "__pycache__")
    source = shutil.copytree(Path(__file__).parents[1], scratch / "source", ignore=unwanted)
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", scratch, source], check=True)
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    subprocess.run([scratch / "venv/bin/pip", "install", "-q", "--no-compile", *scratch.glob("*.whl")], check=True)
    (work / "problems").mkdir()
    for own in ("analysis.py", "experiments.py", "problems/__init__.py"):
        (work / own).write_text("raise SystemExit('the user\\'s own module was imported')")
    return scratch / "venv/bin/gpexp", {"cwd": work, "env": os.environ | {"PYTHONPATH": str(work)}}


@pytest.fixture(scope="module")
def report(installed):
    gpexp, options = installed
    small = ["--set", "runs=2", "--set", "generations=10", "--set", "grammar=xor-plain"]
    subprocess.run([gpexp, "run", "xor", *small], check=True, **options)
    return options["cwd"] / "results/xor/report.html"


@pytest.fixture
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "install Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


def test_the_explorer_works_from_the_wheel(installed, report, browser):
    (gpexp, options), page, complaints = installed, browser.new_page(), []
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    words = [gpexp, "explore", report.parent, "--no-browser", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            page.goto(process.stdout.readline().strip())
            expect(page.locator(".answers")).to_contain_text("Did it work?", timeout=120_000)
            expect(page.locator(".chart .trace")).to_have_count(6)
            page.close()
        finally:
            process.terminate()
    assert complaints == []


@pytest.mark.parametrize("width", [360, 1200])
def test_the_report_stands_alone_in_a_browser(report, browser, width):
    page, complaints, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url[:200]))
    page.goto(report.as_uri())
    shown = page.evaluate("[...document.images].filter(image => image.naturalWidth && image.width >= 600).length")
    overflow = page.evaluate("document.documentElement.scrollWidth - innerWidth")
    verdicts = page.evaluate("document.querySelector('.verdicts').getBoundingClientRect().right")
    assert complaints == []
    assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
    assert shown == len(list(report.parent.glob("figures/*.png"))) >= 6
    assert overflow <= 0
    assert verdicts <= width

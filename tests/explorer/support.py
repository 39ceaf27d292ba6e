"""Folders to explore, and ways to ask the explorer for a panel."""

import json
import pickle
import shutil
from pathlib import Path
from xml.etree import ElementTree

import gpexp
from gpexp.analysis.explorer.server import answer
from tests.pinned.test_pinned import PARITY, RUNS

ROOT = Path(__file__).parents[2]
QUIETLY = {"jobs": 1, "report": False, "progress": False}
SVG = "{http://www.w3.org/2000/svg}"
STUDIES = RUNS | {
    "uniform": PARITY | {"crossover": "uniform", "mutation": "hoist", "mutation_rate": 0.25},
    "permuted": PARITY | {"mutation": "permutation", "mutation_rate": 0.3, "point_mutation_rate": 0.1, "max_size": 15},
    "own function": {"problem": "xor", "crossover": f"{ROOT}/examples/my_operator.py:leaf_biased"},
}
STORED = [
    *(f"format-1/{name}" for name in ("study", "imported")),
    *(f"format-{number}/{name}" for number in (2, 3) for name in ("study", "imported", "script")),
]


def made(name, folder):
    """One of STUDIES or STORED."""
    if name in STORED:
        return gpexp.load(shutil.copytree(ROOT / "tests/store" / name, folder / "copy"), jobs=1)
    return gpexp.run(STUDIES[name] | {"population": 24, "generations": 4, "runs": 1}, folder / "study", **QUIETLY)


class AtOnce:
    """A `Background` with no other process. The work must still be fit to send to one."""

    def result(self, key, doing, work, version=None):
        return pickle.loads(pickle.dumps(work))()


def asked(folder, panel, **choice):
    """As the page gets it."""
    return json.loads(json.dumps(answer(folder, panel, choice), allow_nan=False))


def rows_of(folder, panel, **choice):
    """All pages of a panel's table, as a dictionary for each row."""
    pages = range(asked(folder, panel, **choice)["table"]["pages"])
    tables = [asked(folder, panel, **choice, page=page)["table"] for page in pages]
    names = [column["name"] for column in tables[0]["columns"]]
    return [dict(zip(names, row["cells"], strict=True)) | {"go": row["go"]} for each in tables for row in each["rows"]]


def number_in(cell):
    return float(cell.replace(",", ""))


def nodes_in(svg):
    """Each drawn node's number, with its label and what its tooltip says after the symbol."""
    groups = [each for each in ElementTree.fromstring(svg).iter(f"{SVG}g") if "data-node" in each.attrib]
    return {
        int(each.get("data-node")): (each.findtext(f"{SVG}text"), each.findtext(f"{SVG}title").partition(", ")[2])
        for each in groups
    }

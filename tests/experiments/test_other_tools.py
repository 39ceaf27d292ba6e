"""Other tools' programs, users' data, and spreadsheets."""

import gzip
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest

import gpexp
from gpexp import InputError

DATA = "a,b,y\n1,2.5,3.5\n2,-1,1\n0,0.25,1e3\n"


def test_other_tools_notations_are_one_population(tmp_path):
    (tmp_path / "programs.txt").write_text("(% (+ x -0.50)\n   (1+ 1e-3))\n\n%(+(x, -.5),\n 1+(0.001))\n")
    assert gpexp.census(tmp_path / "programs.txt", "(% (+ # -0.5) (1+ #))")[["count", "order"]].iloc[0].tolist() == [
        2,
        4,
    ]
    assert gpexp.census(tmp_path / "programs.txt").programs[0] == 1


def test_nothing_in_a_file_is_evaluated(tmp_path):
    (tmp_path / "programs.txt").write_text(f"__import__(os.mkdir({tmp_path}/made))\n")
    assert gpexp.census(tmp_path / "programs.txt").schemata[0] == 8
    assert not (tmp_path / "made").exists()


def test_a_file_with_generations_imports_as_runs(command, tmp_path):
    rows = ["Run;Generation;Program;Fitness;Count", "a;20;x;1,5;3", "a;1;(f x y);2;1", "a;1;x;4;2", "b;1;y;0;1"]
    (tmp_path / "theirs.csv").write_text("\n".join(rows))
    assert "no goal" in command("import", "theirs.csv").err
    assert command("import", "theirs.csv", "--set", "goal=min").status == 0
    table = command("table", "results/theirs", "generations", "--jobs", "1").table
    assert table[["run", "generation", "population", "best_fitness", "schemata"]].to_numpy().tolist() == [
        [0, 1, 3, 2, 10],
        [0, 20, 3, 1.5, 2],
        [1, 1, 1, 0, 2],
    ]
    assert command("report", "results/theirs", "--jobs", "1").status == command("verify", "results/theirs").status == 0
    assert command("import", "theirs.csv", "--set", "goal=min").status == 2


def test_imported_runs_are_paired_by_their_names(tmp_path):
    rows = [f"a,{name},0,x,{10 * name}" for name in range(1, 10)] + [
        f"b,{name},0,x,{10 * name - 1}" for name in range(9, 1, -1)
    ]
    (tmp_path / "runs.csv").write_text("\n".join(["variant,run,generation,program,fitness", *rows]))
    results = gpexp.import_runs(tmp_path / "runs.csv", tmp_path / "out", settings={"goal": "min"})
    assert gpexp.compare(results, "variant").effect[1] == -1
    assert gpexp.compare(results, "variant", metric="solved").p_value.isna().all()
    assert gpexp.verify(results.folder).empty
    with pytest.raises(InputError, match="nothing stored"):
        results.table("programs", variant="b", run=1)


def test_the_largest_float_is_a_score_like_any_other(tmp_path):
    huge = np.finfo(float).max
    (tmp_path / "runs.csv").write_text(
        f"generation,program,fitness,count\n0,(f x y),{huge},3\n0,(f x x),0,1\n1,(f x y),{huge},4"
    )
    results = gpexp.import_runs(tmp_path / "runs.csv", tmp_path / "out", settings={"goal": "min"})
    for table in (
        results.table("generations"),
        results.table("hyperspaces"),
        results.table("schemata", schemata="(f # #)"),
    ):
        assert table.mean_fitness.tolist() == pytest.approx([0.75 * huge, huge])
    assert np.isfinite([*results.top(generation=0).mean_fitness, *results.table("schemata").mean_fitness]).all()
    assert gpexp.load(results.folder, jobs=1).report().exists()


def regression(study, tmp_path, content, **keys):
    (tmp_path / "data.csv").write_text(content)
    keys = {"response": "Y", "initial_programs": ["add(a, b)", "(div -2.5e0 (sub a a))"], "population": 2} | keys
    return study(problem="regression", data=tmp_path / "data.csv", runs=1, generations=0, **keys)


@pytest.mark.parametrize(
    "content",
    [
        DATA,
        "\ufeffMy data\r\n\r\nY;Note;B;A\r\n3,5;first;2,5;1\r\n;;;\r\n1;;-1;2\r\n1000;x;0,25;0\r\n",
        DATA.replace(",", "\t"),
        "# " + DATA.replace(",", " "),
        "The y of a and b\n" + DATA.replace(",", "   "),
        "# " + DATA,
    ],
)
def test_regression_data_as_people_save_it(study, tmp_path, content):
    scores = regression(study, tmp_path, content).table("programs").fitness
    assert scores.tolist() == pytest.approx([999.75**2 / 3, (2.5**2 + 999**2) / 3])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (DATA.replace("2.5", ""), "line 2: the b is empty"),
        (DATA.replace("-1", "n/a"), 'line 3: b "n/a" is not a plain number'),
        (DATA.replace("1e3", "nan"), "line 4: y is not finite"),
        (DATA.replace("y", "z"), 'no line has the heading "y"'),
        (DATA.partition("\n")[2], "The file needs a header"),
    ],
)
def test_bad_regression_data(study, tmp_path, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        regression(study, tmp_path, content)


def test_test_data_is_logged_and_never_selected_on(study, tmp_path):
    for name, content in (("data", DATA), ("test", "b,y,a\n1,5,1\n")):
        (tmp_path / f"{name}.csv").write_text(content)
    keys = {"problem": "regression", "data": tmp_path / "data.csv", "response": "y", "runs": 1, "generations": 4}
    tested, plain = study(**keys, test_data=tmp_path / "test.csv"), study(**keys)
    pd.testing.assert_frame_equal(tested.table("programs"), plain.table("programs"))
    best = tested.table("runs").iloc[0]
    again = study(**keys | {"data": tmp_path / "test.csv", "generations": 0}, initial_programs=[best.best_program])
    assert best.test_fitness == again.table("runs").best_fitness[0]
    assert tested.table("generations").test_fitness.notna().all()
    assert "test_fitness" not in plain.table("runs")


def test_a_workbook_keeps_text_as_text(command, tmp_path):
    (tmp_path / "programs.txt").write_text("x\n007\n-1\n")
    assert command("census", "programs.txt", "--list", "--xlsx", "out.xlsx").status == 0
    cells = next(openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns)
    assert {(cell.value, cell.data_type) for cell in cells} == {
        (text, "s") for text in ("schema", "=", "x", "007", "-1")
    }

    gpexp.to_xlsx(pd.DataFrame({"=1+1": [2**62, 3], "b": [np.inf, np.nan], "c": [True, False]}), tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert rows == [("=1+1", "b", "c"), (str(2**62), "inf", True), (3, None, False)]


def test_packed_data_is_read_and_its_stored_copy_runs_again(study, tmp_path):
    (tmp_path / "data.tsv.gz").write_bytes(gzip.compress(DATA.replace(",", "\t").encode()))
    keys = {"problem": "regression", "response": "y", "initial_programs": ["add(a, b)"], "runs": 1, "generations": 0}
    folder = study(**keys, data=tmp_path / "data.tsv.gz").folder
    assert study(folder / "study.toml", folder, runs=2).table("runs").best_fitness.tolist() == [999.75**2 / 3] * 2
    assert gpexp.verify(folder, replay=True, jobs=1).empty
    (tmp_path / "data.tsv.gz").write_text(DATA)
    with pytest.raises(InputError, match="not a whole gzip file"):
        study(**keys, data=tmp_path / "data.tsv.gz")


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_a_file_of_any_length_imports(tmp_path, rows):
    table = pd.DataFrame({"generation": range(rows), "program": "x", "fitness": 1.0})
    table.to_csv(tmp_path / "runs.csv", index=False)
    for index, source in enumerate((table, tmp_path / "runs.csv")):
        assert len(gpexp.import_runs(source, tmp_path / str(index), settings={"goal": "min"}).table("programs")) == rows


@pytest.mark.parametrize("content", ["Round: 0\nScore: 2.5\nTree:\n (+ x x)\n", "0,(+ x x),1\n", "program\nx\n"])
def test_what_is_no_table_of_runs_is_told_what_is_needed(tmp_path, content):
    (tmp_path / "log.txt").write_text(content)
    with pytest.raises(InputError, match="with the header generation,program,fitness"):
        gpexp.import_runs(tmp_path / "log.txt", tmp_path / "out", settings={"goal": "min"})

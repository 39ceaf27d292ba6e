import re

import pandas as pd
import pytest

import gpexp
from gpexp import InputError
from gpexp.experiments.population_files import read_population
from gpexp.programs.notation.printing import texts


def read(tmp_path, content):
    path = tmp_path / "population.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_population(path)


@pytest.mark.parametrize(
    "content",
    [
        "program,fitness,count\n(+ x 1),0.5,2\nx,-3e2,1\n",
        "\ufeffprogram,fitness,count\r\n(+ x 1),0.5,2\r\nx,-3e2,1",
        "Program;FITNESS;Count\n(+ x 1);0,5;2\nx;-300;1\n",
        "count\tnote\tfitness\tprogram\n2\ta\t0,5\t(+ x 1)\n1\t\t−300\tx\n",
        'My programs, run 3\n\n"program", "fitness", count,,\n\n"+(x, 1)", "0,5", 2.0,,\n,,,,\nx, -300, 1\n\n',
        'program,fitness,count\n"(+ x\n 1)",.5,2\nx,-300.0,1\n',
        "My program list\n# count  program  fitness\n2  (+ x 1)  0.5\n\n1  x  -3e2\n",
        'program fitness count\n"x + 1" 0.5 2\nx -300 1\n',
        '"program" "fitness" "count"\n"1" "x + 1" 0.5 2\n"2" "x" -300 1\n',
        '"program","fitness","count"\n"a","x + 1",0.5,2\n"b","x",-300,1\n',
        "program\tfitness\tcount\n1\tx + 1\t0.5\t2\n2\tx\t-300\t1\n",
        "# program,fitness,count\nx+1,0.5,2\nx,-3e2,1\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    file = read(tmp_path, content)
    assert list(texts(file.programs)) == ["(+ x 1)", "x"]
    assert (file.fitness.tolist(), file.counts.tolist()) == ([0.5, -300], [2, 1])


@pytest.mark.parametrize(
    "content", ["+(x, 1)\n\n x \n", "program\n+(x, 1)\nx\n", 'Equation\n"+(x, 1)"\nx\n', "None\n+(x, 1)\nNone\nx\n"]
)
def test_one_program_a_line(tmp_path, content):
    file = read(tmp_path, content)
    assert list(texts(file.programs)) == ["(+ x 1)", "x"]
    assert file.fitness is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no program"),
        ("program,fitness\nx,1\nTotal,1\n", 'line 3: "Total" looks like a row of totals'),
        ("program,fitness\nx,\n", "line 2: the fitness is empty"),
        ("program,fitness\nx,good\n", 'line 2: fitness "good"'),
        ('program,fitness\nx,"1,234"\n', "may mark thousands or decimals"),
        ("program;fitness\nx;1.234\ny;0,5\n", "may mark thousands or decimals"),
        ("program,fitness\n+(x, y),1\n", "put quotes around"),
        ("program,count\nx,1.5\n", 'line 2: count "1.5"'),
        ("program,fitness,fitness\nx,1,2\n", "two columns"),
        ("(f x)\n(x y)\n", '"x" is a terminal on line 1, but a function on line 2'),
        ("0,(+ x x),1\n1,x,2\n", "under a header such as program,fitness"),
        ("(+ x x) 1.5\n", "under a header such as program,fitness"),
        ("Round: 0\nScore: 2.5\n(+ x x)\n", "another tool's own log"),
        ("program fitness\nx 1\ny\n", "line 3: 1 cells under the 2 headings"),
        ("Winners\n(+ x y)\n", '"Winners" may be a heading or a program'),
        ('"add(x, y)"\nx\n', "the quotes make this one name"),
        ("program,fitness\n1,x,5\n2,y,5\n", "3 cells under 2 headings"),
        ("100\n1(0)^3\n", "name the problem"),
        ("(+ x y)\nprogram\nx\n", "above the header"),
        ("run,program\n0,x\n1,y\n", "more than one run"),
        ("(+ x é)".encode("latin-1"), "not UTF-8"),
        ("(+ x y)".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(tmp_path, content)


def test_digits_may_be_grouped_where_a_decimal_mark_removes_the_doubt(tmp_path):
    file = read(tmp_path, "program\tfitness\nx\t1,200.5\nx\t1.200,5\nx\t1 200,5\n")
    assert file.fitness.tolist() == [1200.5] * 3


def test_none_is_left_out_with_a_warning_unless_it_is_a_terminal(tmp_path, caplog):
    assert len(read(tmp_path, "None\nf(None, x)\n").programs) == 2
    assert not caplog.text
    assert len(read(tmp_path, "program,fitness\nNone,\nx,1\n").programs) == 1
    assert "1 of 2 rows hold None" in caplog.text
    with pytest.raises(InputError, match="runs need whole generations"):
        gpexp.import_runs(pd.DataFrame({"generation": 0, "program": ["None", "x"], "fitness": 1}), tmp_path / "out")


def test_columns_that_differ_only_in_case_are_different_inputs(study, tmp_path):
    (tmp_path / "train.csv").write_text("m,M,R,f,F\n1,10,3,0,8\n")
    (tmp_path / "test.csv").write_text("F,r,M,m,f\n0,0,7,2,0\n")
    keys = {"problem": "regression", "data": f"{tmp_path}/train.csv", "test_data": f"{tmp_path}/test.csv"}
    keys |= {"response": "F", "initial_programs": ["(sub M m)"], "runs": 1, "generations": 0}
    results = study(**keys)
    assert results.table("runs")[["best_fitness", "test_fitness"]].to_numpy().tolist() == [[1, 25]]
    assert [each.name for each in results.variants[0].symbols[4:8]] == ["M", "f", "m", "r"]
    (tmp_path / "test.csv").write_text("F,r,m,f\n0,0,2,0\n")
    with pytest.raises(InputError, match="a column of their own"):
        study(**keys)

import re

import pytest

from gpexp import InputError
from gpexp.population_files import read_population
from gpexp.programs.printing import texts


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
        "# program,fitness,count\nx+1,0.5,2\nx,-3e2,1\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    file = read(tmp_path, content)
    assert list(texts(file.programs)) == ["(+ x 1)", "x"]
    assert (file.fitness.tolist(), file.counts.tolist()) == ([0.5, -300], [2, 1])


@pytest.mark.parametrize("content", ["+(x, 1)\n\n x \n", "program\n+(x, 1)\nx\n"])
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

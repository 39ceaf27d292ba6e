"""Text that other tools print is read as the tree that it means, or refused with the way to write it."""

import ast
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from deap import gp
from hypothesis import given

import gpexp
from gpexp import InputError
from gpexp.experiments.population_files import read_population
from gpexp.problems import xor
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.notation.printing import texts
from gpexp.programs.symbols import Symbol, Symbols, token
from gpexp.programs.trees import Trees
from tests.support import randoms


def reprinted(*programs):
    return texts(read_population(list(programs)).programs).tolist()


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("(a * b)", "(* a b)"),
        ("a*b+c", "(+ (* a b) c)"),
        ("(exp(u) - log(v))", "(- (exp u) (log v))"),
        ("sin(x)*2", "(* (sin x) 2)"),
        ("(sin(x)+0.5)", "(+ (sin x) 0.5)"),
        ("cos(x)-1", "(- (cos x) 1)"),
        ("x[0]*x[1]+2.5", "(+ (* x[0] x[1]) 2.5)"),
        ("sin(x[0]*2) + x[0]", "(+ (sin (* x[0] 2)) x[0])"),
        ("(f (g x) -1)", "(f (g x) -1)"),
        ("(f x ?)", '(f x "?")'),
        ("a-(b/c)", "(- a (/ b c))"),
        ("-sin(x)", "(- (sin x))"),
        ("2*1e-5 + -3", "(+ (* 2 1e-05) -3)"),
        ("-2^x^2 + y", "(+ (- (^ 2 (^ x 2))) y)"),
        ("max(a + b, rand())", "(max (+ a b) rand)"),
        ("add(x, np.float64(1.5))", "(add x 1.5)"),
        ("f(np.int64(-3), np.True_)", "(f -3 True)"),
        ("dot([1, 2], [[1,2], [3,4]])", '(dot "[1, 2]" "[[1, 2], [3, 4]]")'),
        ("f(x[0], 'a, b', (1+2j))", '(f x[0] "a, b" "(1+2j)")'),
        ("add(x^2, x)", '(add "x^2" x)'),
        ("x^2(a)", '("x^2" a)'),
        ("(INC^20 0)", "(INC^20 0)"),
        ("(if-food-ahead move-left (1+ (f -1)))", "(if-food-ahead move-left (1+ (f -1)))"),
        ("(f* (g x) y)", "(f* (g x) y)"),
        ("-(-(x), y)", "(- (- x) y)"),
        ("((0.5*'a') + 'a')", "(+ (* 0.5 a) a)"),
        ("0.5*'feed-rate'", "(* 0.5 feed-rate)"),
        ('"feed rate"^2', '(^ "feed rate" 2)'),
        ("x[t-1]*X[:,0] + df['a-b']", """(+ (* x[t-1] "X[:, 0]") df['a-b'])"""),
        ("np.sin(x₁) * Sepal.Length", "(* (np.sin x₁) Sepal.Length)"),
        ("mass*speed+offset", "(+ (* mass speed) offset)"),
        ("007 * -0", "(* 7 0)"),
        ("(f' x g')", "(f' x g')"),
    ],
)
def test_the_tree_that_is_meant(text, tree):
    assert reprinted(text) == [tree] == reprinted(tree)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("(a < b)", "write it as (+ a (* b c))"),
        ("(x1 AND x2)", "write it as (+ a (* b c))"),
        ("a&b", "double quotes"),
        ("f(a×b)", "double quotes"),
        ("f(x[0]-x[1])", "double quotes"),
        *((f"(a {sign} b)", "stands between its arguments") for sign in ("×", ".*", "<<", "≤", "@")),
        ("(add a*b c)", "out of place"),
        *((text, 'write "Na+K" in double quotes') for text in ("add(Na+K, age)", "max(Na+K, age)", "(Na+K * 0.5)")),
        ("mul(a*b, c)", 'write "a*b" in double quotes'),
        ("feed-rate * 2", 'write "feed-rate" in double quotes'),
        *(
            (f"{piece} + x", "neither a number nor a name")
            for piece in ("1.0d-3", "1.5f0", "0x1p-3", "2x", "x²", "y.*2")
        ),
        *((text, "double quotes") for text in ("a./b", "1.5*^-3", "a--b")),
        ("2(x + 1)", "write a product as 2*(…)"),
        ("Sin[x] + 1", "write a call with round brackets"),
        ("sin(x-1)", 'write "x-1" in double quotes, or (x - 1)'),
        ("(add (x^2 a) b)", 'write "x^2" in double quotes, or write each call out'),
        ("a * ", "lacks what should follow"),
    ],
)
def test_what_is_in_doubt_is_refused(text, advice):
    with pytest.raises(InputError, match=re.escape(advice)):
        reprinted(text)


def test_other_programs_or_a_problem_settle_the_doubt(study):
    assert reprinted("a-b", "x^2", "a + b") == ["(- a b)", "(^ x 2)", "(+ a b)"]
    programs = ["x*x + x/0.5", "x-1"]
    table = study(problem="regression", initial_programs=programs, population=2, runs=1, generations=0).table(
        "programs"
    )
    assert table.program.tolist() == ["(add (mul x x) (div x 0.5))", "(sub x 1)"]


def test_one_program_does_not_change_how_another_s_names_are_read():
    assert reprinted("(add net-gain x)", "a + b") == ["(add net-gain x)", "(+ a b)"]
    assert reprinted("sqrt(dist/time)", "dist + time") == ["(sqrt (/ dist time))", "(+ dist time)"]
    for odd in ("a + b", "max(a*b, x)"):
        with pytest.raises(InputError, match='write "net-gain" in double quotes'):
            reprinted("max(net-gain, x)", odd)


@pytest.mark.parametrize(("rule", "constants"), [("<d><d>", {"0", "7", "70", "77"}), ("-<d>", {"0", "-7"})])
def test_a_grammar_s_integers_go_by_value(study, tmp_path, rule, constants):
    (tmp_path / "g.bnf").write_text(f"<e> ::= {rule}\n<d> ::= 0 | 7\n")
    table = study(problem="regression", grammar=f"{tmp_path}/g.bnf", runs=1, generations=0).table("programs")
    x = np.arange(-10, 10) / 10
    errors = {np.mean((float(each) - x**4 - x**3 - x**2 - x) ** 2) for each in constants}
    assert sorted(table.fitness) == pytest.approx(sorted(errors))


@given(randoms())
def test_arithmetic_is_read_as_python_reads_it(random):
    def expression(depth):
        if not depth:
            return random.choice(["a", "b2", "3", "0.5"])
        left, right, gap = expression(depth - 1), expression(random.randrange(depth)), random.choice(["", " "])
        joined = f"{left}{gap}{random.choice(['+', '-', '*', '/', '**'])}{gap}{right}"
        return random.choice([joined, joined, f"({joined})", f"f({left}, {right})", f"-g({left})"])

    def prefix(node):
        if isinstance(node, ast.BinOp):
            sign = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}[type(node.op)]
            return f"({sign} {prefix(node.left)} {prefix(node.right)})"
        if isinstance(node, ast.Call):
            return f"({node.func.id} {' '.join(map(prefix, node.args))})"
        return f"(- {prefix(node.operand)})" if isinstance(node, ast.UnaryOp) else ast.unparse(node)

    text = f"a + {expression(3)}"
    assert reprinted(text) == [prefix(ast.parse(text, mode="eval").body)]


@pytest.mark.parametrize(
    "name", ["a*b", "x-1", "+", "and", "x^2", "0.50", "[", "[1, 2]", "'a", "np.True_", "x<0", "-x"]
)
def test_any_name_reads_back_with_and_without_its_symbols(name):
    symbols = Symbols([Symbol("f", 3), Symbol(token(name), 0), Symbol(token(f"{name}!"), 1), Symbol(token(name), 1)])
    trees = Trees.of(symbols, [[0, 1, 2, 1, 1], [1], [*[3] * 20, 1]])
    printed = texts(trees).tolist()
    assert parse_all(printed, symbols).codes.tolist() == trees.codes.tolist()
    assert read_population(printed[:2]).programs.sizes.tolist() == [5, 1]


def test_a_population_can_be_a_data_frame_a_list_or_a_gzip_file(worked_example, tmp_path):
    table, schema, keys = pd.read_csv(worked_example), "(AND (OR = =) (= = x2))", {"problem": "xor"}
    pset = xor.build(None).pset
    calls = ["AND(OR(x1, x2), NAND(x1, x2))", "OR(AND(x1, x2), NOR(x1, x1))", "OR(x1, x2)", "AND(OR(x1, x1), x2)"]
    (tmp_path / "four.csv.gz").write_bytes(gzip.compress(worked_example.read_bytes()))
    trees = [gp.PrimitiveTree.from_string(call, pset) for call in calls]
    for population in (table, table.program.tolist(), trees, tmp_path / "four.csv.gz"):
        assert gpexp.census(population).schemata[0] == 288
        assert gpexp.predict(population, schema, settings=keys).expected[0] == pytest.approx(4912 / 4725)
    with pytest.raises(InputError, match='no column "program"'):
        gpexp.census(table.rename(columns={"program": "tree"}))


@pytest.mark.parametrize("row", ["sin(2x)", "2x", "cos(1.5f0)", "1.0d0", "x²", "√x"])
def test_among_infix_a_row_with_no_operator_is_read_as_strictly(row):
    with pytest.raises(InputError, match="neither a number nor a name"):
        reprinted("x*y + 1", row)


def test_among_infix_brackets_may_be_doubled():
    assert reprinted("x + 1", "exp((-0.5))", "sin((x0))") == ["(+ x 1)", "(exp -0.5)", "(sin x0)"]


@pytest.mark.parametrize("text", ['"x"\n"x + y"\n"x * y"', "V1\nx + y\nx * y", "0\nx + y\nx * y"])
def test_the_default_headings_of_r_and_pandas_are_not_programs(tmp_path, text):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match='heading "program"'):
        read_population(tmp_path / "p.csv")


def test_missing_values_are_not_programs():
    assert reprinted("x + 1", "NA", "null") == ["(+ x 1)"]


@pytest.mark.parametrize("column", ["problem_name", "Dataset name", "task", "seed", "run_id", "method"])
def test_an_import_never_pools_what_a_column_tells_apart(tmp_path, column):
    table = pd.DataFrame({column: ["p", "q"], "generation": 50, "program": "x", "fitness": [1, 1000]})
    with pytest.raises(InputError, match=column.lower()):
        gpexp.import_runs(table, tmp_path / "out", settings={"goal": "min"})

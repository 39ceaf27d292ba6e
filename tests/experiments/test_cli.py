import subprocess
import sys

import pytest

import gpexp

H = "(AND (OR = =) (= = x2))"
TINY = ["--set", "runs=2", "--set", "generations=3", "--jobs", "1"]


def test_run_table_compare_and_report(command, tmp_path):
    assert command("run", "xor", *TINY, "--no-report").status == 0
    assert not (tmp_path / "results/xor/report.html").exists()
    table = command("table", "results/xor", "generations", "--run", "1", "--generation", "2").table
    assert table.crossover.tolist() == ["none", "standard", "one-point"]
    assert ",true," in command("table", "results/xor", "predictions", "--generation", "0").out
    assert len(command("compare", "results/xor", "--by", "crossover").table) == 3
    assert r"\toprule" in command("compare", "results/xor", "--by", "crossover", "--latex").out

    finished = command("run", "xor", *TINY)
    assert set(finished.table.theorem) >= {"exact", "size", "holland", "rosca"}
    assert "results/xor/report.html" in finished.err
    page = tmp_path / "results/xor/report.html"
    first = page.read_bytes()
    page.unlink()
    assert command("report", "results/xor", "--jobs", "1").status == 0
    assert page.read_bytes() == first


def test_census_predict_theory_and_list(command, worked_example):
    assert command("census", worked_example).out.startswith("programs,hyperspaces,schemata,schemata_log2,")
    assert len(command("census", worked_example, "--list", "--kind", "rooted").table) == 61
    predicted = command("predict", worked_example, "--schema", H, "--set", "goal=max").table
    assert list(predicted) == ["schema", "theorem", "count", "expected", "applies", "reason"]
    assert predicted.expected[0] == pytest.approx(4912 / 4725, rel=1e-14)
    assert list(command("theory", "one-then-zeros").table) == [
        "variant",
        "generation",
        "mean_size",
        "mean_fitness",
        "lost_mass",
        "solved_share",
        "programs",
    ]
    lengths = command("theory", "one-then-zeros", "--lengths", "--generation", "1").table
    assert (9 * lengths.share).tolist() == pytest.approx([1, 2, 3, 2, 1])
    assert {"xor", "inc-ignore", "max_depth", "glitches"} <= set(command("list").table.name)


def test_a_terminal_gets_a_readable_table(command, worked_example, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = command("predict", worked_example, "--schema", H, "--set", "goal=max").out
    assert "1.039577" in shown
    assert "schema,theorem" not in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run xor --set populaton=5", 'xor: unknown setting "populaton"; did you mean "population"?'),
        ("run xor --set crossover_rate=1.5", "crossover_rate = 1.5: should be less than or equal to 1"),
        ("run xor --set population=true", "population = true"),
        ("run xor --set tournament_size=7", 'add selection = "tournament"'),
        ("run xor --set runs=0", "runs = 0"),
        ("run xor --set population", "KEY=VALUE"),
        ("run xor --set glitches={2=0.0}", 'belongs to problem = "flat"'),
        ("run xor --set crossover_points=koza", 'variant "crossover=one-point"'),
        ("run xor --set subtree_mutation_rate=0.5", "sum to 1.2"),
        ("run xor --set max_depth=1", "over the limit max_depth = 1"),
        ("run xor --set max_size=5", "over the limit max_size = 5"),
        ("run xor --set max_mean_size=0.5", "max_mean_size = 0.5"),
        ("run xor --set population=1e9", "lower population"),
        ("run xor --set watch=(XOR)", 'watch: "(XOR)": unknown symbol'),
        ("run xor --jobs 0", "jobs = 0"),
        ("run xr", 'did you mean "xor"'),
        ("run missing.toml", "missing.toml: No such file"),
        ("run population.csv", "not valid TOML"),
        ("run one-then-zeros --set max_size=2", "has size 3, over the limit max_size = 2"),
        ('run one-then-zeros --set initial_programs=["00"]', "zero fitness, so proportionate selection has none"),
        ("run flat --set glitches={10=0.0}", "tournament"),
        ("run flat --set glitches={10=-1.0}", "negative"),
        ("run xor --set initial_programs=absent.csv", "absent.csv: no such file"),
        ("census missing.csv", "missing.csv: No such file"),
        ("census population.csv --kind roted", 'did you mean "rooted"'),
        ("census population.csv --set problem=flat", "population.csv: line 2"),
        ("predict population.csv --schema x1", "no goal"),
        ("predict population.csv --schema (AND --set goal=max", "unbalanced brackets"),
        ("predict population.csv --schema AND(x1) --set goal=max", "wrong arity"),
        ("predict population.csv --schema x1 --set goal=max --set point_mutation_rate=0.1", "name the problem"),
        ("predict population.csv --schema x1 --set goal=max --set max_depth=1", "over the limit"),
        ("theory ant", "no exact infinite-population model"),
        ("table . runs", "not a gpexp results folder"),
        ("report nowhere", "no such folder"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(command, worked_example, arguments, cause):
    finished = command(*arguments.split())
    assert (finished.status, finished.out, len(finished.err.splitlines())) == (2, "", 1)
    assert cause in finished.err
    assert list(worked_example.parent.iterdir()) == [worked_example]


def test_ctrl_c_exits_130_and_says_nothing(command, monkeypatch):
    def interrupted():
        raise KeyboardInterrupt

    monkeypatch.setattr(gpexp, "catalogue", interrupted, raising=False)
    assert vars(command("list")) == {"status": 130, "out": "", "err": ""}


def test_a_command_loads_nothing_heavy_before_its_work():
    code = """
import sys, gpexp, gpexp.experiments.cli
gpexp.record = lambda *_, **__: sys.exit(str({"numpy", "pandas", "numba", "pydantic"} & set(sys.modules)))
gpexp.experiments.cli.main()
"""
    words = [sys.executable, "-c", code, "record", "script.py", "--runs", "2"]
    assert subprocess.run(words, capture_output=True, text=True).stderr == "set()\n"

"""`gpexp try`, from the changes that it suggests to the runs that it makes."""

import numpy as np
import pytest
from markupsafe import escape

import gpexp
from gpexp.errors import InputError, RunsFailed
from gpexp.store.trial import AS_IT_IS, Trial

SCRIPT = """
import operator, random, sys
from functools import partial
from deap import algorithms, base, creator, gp, tools

primitives = gp.PrimitiveSet("main", 1)
for function in (operator.add, operator.sub, operator.mul):
    primitives.addPrimitive(function, 2)
primitives.addTerminal(1)
creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Individual", gp.PrimitiveTree, fitness=creator.Error)

def error(tree):
    f = gp.compile(tree, primitives)
    return (float(min(sum(abs(f(x / 2) - x**3 - 0.3) for x in range(-3, 4)), 1e9)),)

box = base.Toolbox()
box.register("evaluate", error)
box.register("select", tools.selTournament, tournsize=3)
box.register("mate", gp.cxOnePoint)
box.register("mutate", gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=2), pset=primitives)
for alias in ("mate", "mutate"):
    box.decorate(alias, gp.staticLimit(operator.attrgetter("height"), 4))
# set up
random.seed(7)
population = [creator.Individual(gp.genHalfAndHalf(primitives, 1, 2)) for _ in range(30)]
algorithms.eaSimple(population, box, 0.8, 0.2, 8, verbose=False)
"""
BLOATING = {"problem": "inc-ignore", "selection": "tournament", "generations": 80, "crossover_rate": 1.0}
BLOATING |= {
    "engine": "compiled",
    "log": "summary",
    "population": 60,
    "initial_programs": ["(INC " * 100 + "(IGNORE 0)" + ")" * 100],
}
QUIET = {"report": False, "progress": False}


@pytest.fixture
def script(tmp_path):
    (path := tmp_path / "mine.py").write_text(SCRIPT)
    return path


def runs_of(results, variant):
    return [run.record.script.digests for run in results.stored if run.variant.name == variant]


@pytest.mark.parametrize(
    ("keys", "line", "number"),
    [
        ({"tournament_size": 7}, 'box.register("select", tools.selTournament, tournsize=7)', 19),
        (
            {"max_size": 9},
            'box.decorate("mate", gp.staticLimit(len, 9)); box.decorate("mutate", gp.staticLimit(len, 9))',
            None,
        ),
        (
            {"point_mutation_rate": 0.2},
            'import gpexp; box.register("mutate", gpexp.operators.point_mutation, pset=primitives, rate=0.2)',
            21,
        ),
        (
            {"mutation_depth": 3, "mutation_method": "full"},
            'import gpexp; box.register("mutate", gpexp.operators.subtree_mutation, '
            'pset=primitives, depth=3, method="full")',
            21,
        ),
    ],
)
def test_the_runs_are_those_of_the_script_edited_with_the_line(script, tmp_path, keys, line, number):
    tried = gpexp.try_changes(script, tmp_path / "tried", runs=2, settings=keys, **QUIET)
    (change,) = Trial.read(tried.folder).changes
    place = f"in place of mine.py:{number}" if number else "after the toolbox is set up"
    assert (change.line, change.place, script.read_text()) == (line, place, SCRIPT)
    rows = SCRIPT.split("\n")
    rows[number - 1 if number else rows.index("# set up")] = line
    (edited := tmp_path / "edited.py").write_text("\n".join(rows))
    by_hand = gpexp.load(gpexp.record(edited, tmp_path / "by hand", runs=2, report=False).folder)
    assert runs_of(tried, change.name) == runs_of(by_hand, "default") != runs_of(tried, AS_IT_IS)
    assert [ours[0] for ours in runs_of(tried, change.name)] == [each[0] for each in runs_of(tried, AS_IT_IS)]


def test_what_cannot_be_put_in_is_left_out_with_its_reason(script, tmp_path):
    own = """
for generation in range(3):
    for each in population:
        each.fitness.values = error(each)
    population = tools.selTournament(population, 30, 2)
    population = [box.mutate(box.clone(each), pset=primitives)[0] for each in population]
"""
    script.write_text(SCRIPT.split("algorithms.eaSimple")[0].replace("random.seed(7)", "") + own)
    reasons = {
        "tournament_size": (5, "was not seen to use that entry"),
        "mutation": ("shrink", "fails with it: TypeError: .*'pset'"),
        "max_depth": (6, "own limit of 4 would stay"),
    }
    for key, (value, reason) in reasons.items():
        results = gpexp.try_changes(script, tmp_path / "out", runs=1, settings={key: value}, **QUIET)
        assert results.trial().note.tail(1).str.contains(f"Left out: .*{reason}").all()
    assert [each.name for each in results.variants] == [AS_IT_IS]
    assert gpexp.verify(results.folder).empty
    assert "No change could be put in" in results.answers().answer[0]

    script.write_text(script.read_text() + "# edited")
    with pytest.raises(InputError, match=r"mine\.py has changed"):
        gpexp.try_changes(script, tmp_path / "out", **QUIET)


def test_a_script_resumes_and_keeps_its_seeds_in_pairs(script, tmp_path):
    script.write_text(SCRIPT.replace("random.seed(7)", f"open({str(tmp_path / 'count')!r}, 'a').write('.')"))
    for runs in (2, 3, None):
        results = gpexp.try_changes(script, tmp_path / "out", runs=runs, settings={"tournament_size": 3}, **QUIET)
    assert (tmp_path / "count").read_text() == "." * 6
    assert runs_of(results, AS_IT_IS) == runs_of(results, "tournament_size=3")
    assert len({each[0] for each in runs_of(results, AS_IT_IS)}) == 3
    assert set(results.trial().query("variant != @AS_IT_IS").note) == {"It made no difference to any run."}


def test_a_study_that_bloats_is_given_a_cure_that_its_own_runs_bear_out(command, study):
    results = gpexp.try_changes(BLOATING, "out", runs=12, jobs=1, **QUIET)
    table, trial = results.trial(), Trial.read(results.folder)
    assert {"a ceiling on mean size", "size-fair crossover", "Pareto survival"} < set(table.variant)
    (chosen,) = [each for each in trial.tried if each.name in set(table.variant[table.recommended])]
    assert results.answers().answer[0].endswith(f"Write this in the study:\n{chosen.line}")
    sizes = [
        study(**BLOATING | keys, runs=12).table("generations", generation=80).mean_size for keys in (chosen.keys, {})
    ]
    halves = np.log(sizes[0] / sizes[1]).to_numpy() / 2
    row = table.set_index(["variant", "measure"]).loc[chosen.name, "size"]
    assert row["median"] == sizes[0].median()
    assert row["shift"] == pytest.approx(np.exp(np.median(np.add.outer(halves, halves)[np.triu_indices(12)])))
    assert row.low < row["shift"] < row.high < 1
    assert row.p_value == 1 / 64

    page = results.report().read_text()
    assert (
        page.index("What to change") < page.index(escape(chosen.line)) < page.index('id="trial"') < page.index("Did it")
    )
    assert "gpexp try DIR" not in page
    assert len(command("compare", "out", "--by", "variant").table) == 1 + len(trial.tried)


def test_the_command_says_how_long_it_will_take_and_prints_the_ranking(command, caplog):
    words = "try", "xor", "--variant", "crossover=one-point", "--set", "population=20", "--runs", 2, "--jobs", 1
    finished = command(*words, "--no-report")
    assert "That is 3 more runs: about" in caplog.text
    assert finished.table.measure.tolist() == ["fitness", "size", "time"] * 2
    assert set(finished.table.variant) == {AS_IT_IS, "population=20"}
    assert "To confirm a change takes 11 runs" in finished.err
    stored = gpexp.load("results/xor-try").variants
    assert [(each.settings.crossover, each.settings.population) for each in stored] == [
        ("one-point", n) for n in (50, 20)
    ]


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        ("xor", {"settings": {"populaton": 5}}, 'did you mean "population"'),
        ("xor", {"settings": {"problem": "even-parity", "initial_depth": [1, 2]}}, "changes the problem"),
        ("xor", {"settings": {"runs": 3}}, "give --runs"),
        ("xor", {"validation": "val"}, "for a script"),
        ("xor", {"out": "."}, "did not make it"),
        ("mine.py", {"settings": {"crossover_rate": 0.5}}, "up to the script's own loop"),
        ("mine.py", {"settings": {"tournament_size": 0}}, "tournament_size"),
        ("absent.py", {}, "no such file"),
    ],
)
def test_a_bad_request_is_refused_before_any_run(script, monkeypatch, subject, options, message):
    monkeypatch.chdir(script.parent)
    with pytest.raises(InputError, match=message):
        gpexp.try_changes(subject, **options)
    assert list(script.parent.iterdir()) == [script]


def test_a_script_that_fails_is_run_once(script, tmp_path):
    script.write_text(SCRIPT + "1 / 0")
    with pytest.raises(RunsFailed, match="does not run as it is: ZeroDivisionError"):
        gpexp.try_changes(script, tmp_path / "out", **QUIET)
    script.write_text(SCRIPT)
    assert gpexp.try_changes(script, tmp_path / "out", runs=1, settings={"max_size": 9}, **QUIET).unfinished == []


@pytest.mark.long
def test_changes_of_seed_alone_are_not_recommended(tmp_path):
    study = BLOATING | {"generations": 30, "population": 30}
    recommended = 0
    for number in range(40):
        for other in (1, 2, 3):
            keys = {"seed": 4 * number + other}
            results = gpexp.try_changes(study | {"seed": 4 * number}, tmp_path / str(number), settings=keys, **QUIET)
        recommended += results.trial().recommended.any()
    print(f"{recommended} of 40 trials recommend something")
    assert recommended <= 2

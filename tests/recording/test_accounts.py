"""What a recording says of a script's loop, and of what did not close."""

import inspect
import itertools
import operator
import pickle
import random

import numpy as np
import pytest
from deap import algorithms, base, gp, tools
from hypothesis import given

import gpexp
from gpexp.recording import list_differences, spool
from tests.recording import styles
from tests.recording.styles import generational, population, run_loop, scored, stored_texts, texts, toolbox_with
from tests.recording.support import held_back, lengths, recorded
from tests.support import randoms


def watched(results):
    return results.stored[0].log.script


@given(randoms())
def test_a_list_is_its_difference_from_any_other(draw):
    old = np.array(draw.choices(range(40), k=draw.randrange(30)), int)
    new = np.array([*old[draw.randrange(5) :], *draw.choices(range(60), k=draw.randrange(1, 20))])
    assert list_differences.patched(old, list_differences.difference(old, new)).tolist() == new.tolist()
    assert len(list_differences.difference(np.arange(1000), np.arange(1, 1001))) == 2


def test_events_cannot_run_code(tmp_path):
    data = pickle.dumps(print)
    (tmp_path / "a.pages").write_bytes(len(data).to_bytes(8) + bytes(8) + data)
    with pytest.raises(pickle.UnpicklingError):
        list(spool.Reader(tmp_path).unread(is_over=True))


def test_a_limit_whose_result_is_ignored_books_no_rejection_and_is_named(tmp_path, caplog):
    def step(toolbox, people):
        children = list(map(toolbox.clone, toolbox.select(people, len(people))))
        for one, other in zip(children[::2], children[1::2], strict=True):
            toolbox.mate(one, other)
            del one.fitness.values, other.fitness.values
        return scored(children)

    _, results = recorded(tmp_path, lambda box: run_loop(step, box, population()), toolbox_with(limit=3))
    ledger = results.table("ledger").query("stage in ('crossover', 'replacement')")
    assert ledger[["observed", "expected"]].abs().max().max() < 1e-12
    assert not results.table("births").rejected.any()
    assert "Write a, b = toolbox.mate(a, b)" in caplog.text
    assert "The staticLimit on cxOnePoint has no effect at test_accounts.py" in results.report().read_text()


def test_a_population_that_is_never_replaced_is_named(tmp_path, caplog):
    def step(toolbox, people):
        generational(toolbox, people)
        return people

    _, results = recorded(tmp_path, lambda box: run_loop(step, box, population(), stats=tools.Statistics()))
    assert (lengths(results), results.table("ledger").observed.abs().max()) == ([6], pytest.approx(0))
    assert "The population is never replaced" in caplog.text


def test_in_a_steady_state_a_stage_s_share_is_on_the_population_s_scale(tmp_path):
    added = []

    def step(toolbox, people):
        (child,) = toolbox.mutate(toolbox.clone(parent := toolbox.select(people, 1)[0]))
        added.append((len(child) - len(parent)) / len(people))
        return [*people[1:], child]

    _, results = recorded(tmp_path, lambda box: run_loop(step, box, population(), 30))
    assert results.table("ledger").query("stage == 'mutation'").observed.tolist() == pytest.approx(added)


@pytest.mark.parametrize("measure", [len, operator.attrgetter("height"), lambda tree: len(tree) / 50])
def test_an_objective_that_is_the_size_is_not_shown_as_fitness(tmp_path, measure):
    people = population(kind=styles.Twofold)
    for each in people:
        each.fitness.values = measure(each), random.random()
    _, results = recorded(tmp_path, lambda _: tools.Statistics().compile(people))
    assert results.table("runs").best_fitness.tolist() == [min(each.fitness.values[1] for each in people)]


def test_weights_may_be_endless(tmp_path):
    class Errors(base.Fitness):
        weights = itertools.repeat(-1)
        values = property(lambda self: tuple(-each for each in self.wvalues))

    for place, each in enumerate(people := population()):
        each.fitness = object.__new__(Errors)
        each.fitness.wvalues = (-place,)
    _, results = recorded(tmp_path, lambda _: tools.Statistics().compile(people))
    assert (results.variants[0].settings.goal, results.table("generations").mean_fitness[0]) == ("min", 19.5)


@pytest.mark.parametrize("reports", [False, True])
def test_the_script_s_statistics_go_with_their_generations(tmp_path, reports):
    stats, log = tools.MultiStatistics(size=tools.Statistics(len)), tools.Logbook()
    stats.register("largest", max)

    def script(toolbox):
        people = population()
        for generation in range(5):
            people = generational(toolbox, people) if generation else people
            own = stats.compile(people) if reports else {"size": {"largest": max(map(len, people))}}
            log.record(gen=generation, validation=generation / 4, best=people[0], errors=np.arange(2), **own)
        tools.selBest(people, 1)

    _, results = recorded(tmp_path, script)
    table = results.table("statistics").pivot(index="generation", columns="name", values="value")
    assert list(table) == ["errors[0]", "errors[1]", "size.largest", "validation"]
    assert table["size.largest"].tolist() == results.table("generations").largest_size.tolist()
    assert table.validation.tolist() == log.select("validation")
    assert set(results.figure_data("statistics").measure) == set(table)


def test_a_logbook_that_counts_otherwise_is_named_and_no_answer_rests_on_the_run(tmp_path):
    def script(toolbox):
        people, log = population(), tools.Logbook()
        for generation in range(21):
            people = styles.varied_by_hand(toolbox, random.choices(people, k=len(people))) if generation else people
            if generation % 3 == 0:
                log.record(gen=generation, **tools.Statistics().compile(people))

    _, results = recorded(tmp_path, script)
    assert results.table("diagnosis")[["bloats", "stalled", "one_ancestor"]].isna().all(axis=None)
    assert not results.verdicts().applies.any()
    page = results.report().read_text()
    assert page.index("logbook counts 18 generations where 6 were found") < page.index("Not known, since")


def test_another_line_can_be_named(tmp_path, caplog):
    def script(toolbox):
        people = population()
        for _ in range(4):
            tools.Statistics().compile(people)
            people = scored(algorithms.varAnd(toolbox.select(people, 40), toolbox, 0.6, 0.2))

    line = inspect.getsourcelines(script)[1] + 4
    assert (
        watched(recorded(tmp_path / "own", script)[1]).line
        == f"test_accounts.py:{line - 1}, where the script reports them"
    )
    _, results = recorded(tmp_path / "named", script, population=f"test_accounts.py:{line}")
    assert watched(results).line.startswith(f"test_accounts.py:{line},")
    with gpexp.Recorder(tmp_path / "wrong", population="other.py:3"):
        script(toolbox_with())
    assert f"the lines that have one are test_accounts.py:{line - 1}" in caplog.text


def test_programs_that_are_all_rewritten_are_one_run_whose_births_are_not_known(tmp_path):
    def step(toolbox, people):
        return scored([styles.Individual([styles.PSET.mapping["neg"], *each]) for each in toolbox.select(people, 40)])

    seen, results = recorded(tmp_path, lambda box: run_loop(step, box, population(), stats=tools.Statistics()))
    assert [stored_texts(run) for run in results.stored] == [seen]
    assert watched(results).doubts == ["births"]
    assert results.table("diagnosis").one_ancestor.isna().all()


def test_a_first_population_that_is_bred_before_it_is_scored_is_generation_0(tmp_path):
    def script(toolbox):
        people = [styles.Individual(gp.genFull(styles.PSET, 1, 2)) for _ in range(30)]
        seen = [texts(people)]
        for _ in range(3):
            people = scored(algorithms.varAnd(people, toolbox, 0.6, 0.2))
            tools.Statistics().compile(people)
            seen.append(texts(people))
            people = toolbox.select(people, 30)
        return seen

    seen, results = recorded(tmp_path, script)
    assert [stored_texts(run) for run in results.stored] == [seen]
    assert results.table("generations").nonfinite.tolist() == [30, 0, 0, 0]


def test_a_report_holds_no_path_and_no_text_of_an_error(tmp_path, study):
    (tmp_path / "own.py").write_text("def mutate(tree):\n    return (tree,)\n")
    settings = {"mutation": f"{tmp_path}/own.py:mutate", "mutation_rate": 0.1, "generations": 2, "runs": 1}
    assert str(tmp_path) not in study("xor", **settings).report().read_text()

    def failing(toolbox, people):
        return generational(toolbox, people) if random.random() < 0.7 else (tmp_path / "secret").read_text()

    with pytest.raises(OSError, match="secret"), gpexp.Recorder(tmp_path / "out"):
        run_loop(failing, toolbox_with(), population(), 50)
    page = gpexp.load(tmp_path / "out", jobs=1).report().read_text()
    assert ("stopped early" in page, "secret" in page, __file__ in page) == (True, False, False)


def test_a_new_logbook_at_an_old_address_is_another_logbook():
    log, numbers = tools.Logbook(), []
    with held_back() as (scribe, _):
        for generation in (0, 1, 0):
            if not generation:
                log.clear()
            log.record(gen=generation)
            numbers.append(scribe.logbooks[id(log)])
    assert numbers[0] == numbers[1] != numbers[2]

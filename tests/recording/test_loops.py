"""The generations that are seen of scripts in every style."""

import random

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, gp, tools

import gpexp
from tests.recording import styles
from tests.recording.styles import (
    Twofold,
    assert_births_rebuild,
    generational,
    population,
    run_loop,
    scored,
    stored_texts,
    texts,
    toolbox_with,
    varied_by_hand,
)
from tests.recording.support import assert_stages_sum, lengths, recorded

STYLES = "generational mutating_first with_elites with_hall_of_fame pair_by_pair truncating plus nsga2 steady_state"
STYLES = [*STYLES.split(), "own_tournament", "with_immigrants"]


@pytest.mark.parametrize("with_stats", [False, True])
@pytest.mark.parametrize("style", STYLES)
def test_a_loop_s_generations_and_births_are_seen(tmp_path, style, with_stats):
    def script(toolbox):
        people = population(kind=Twofold) if style == "nsga2" else population()
        return run_loop(getattr(styles, style), toolbox, people, stats=tools.Statistics() if with_stats else None)

    plain, state = script(toolbox_with()), random.getstate()
    seen, results = recorded(tmp_path, script)
    assert (seen, random.getstate()) == (plain, state)
    (run,) = results.stored
    assert stored_texts(run) == seen
    assert_births_rebuild(run)
    assert_stages_sum(results)
    assert_stages_sum(results, schemata="(mul # #)")
    known = results.table("ledger").groupby("stage").expected.apply(lambda each: each.notna().all())
    assert known[["crossover", "mutation"]].all()
    assert known.selection == (style not in ("nsga2", "own_tournament"))
    assert (results.table("births").operator == "newcomer").sum() == 20 * (style == "with_immigrants")


ALGORITHMS = {
    "eaSimple": lambda people, toolbox, **rest: algorithms.eaSimple(people, toolbox, 0.5, 0.2, 4, **rest),
    "plus": lambda people, toolbox, **rest: algorithms.eaMuPlusLambda(people, toolbox, 20, 30, 0.5, 0.2, 4, **rest),
    "comma": lambda people, toolbox, **rest: algorithms.eaMuCommaLambda(people, toolbox, 40, 60, 0.5, 0, 4, **rest),
    "harm": lambda people, toolbox, **rest: gp.harm(people, toolbox, 0.5, 0.2, 4, 0.05, 10, 0.25, 0.9, 100, **rest),
}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_deap_s_algorithms_need_no_statistics(tmp_path, name):
    stats = tools.Statistics()
    stats.register("texts", texts)
    _, logbook = ALGORITHMS[name](population(), toolbox_with(), stats=stats, verbose=False)
    hall = tools.HallOfFame(2)
    _, results = recorded(tmp_path, lambda box: ALGORITHMS[name](population(), box, halloffame=hall, verbose=False))
    (run,) = results.stored
    assert stored_texts(run) == logbook.select("texts")
    assert_births_rebuild(run)
    assert_stages_sum(results)
    ledger = results.table("ledger")
    assert ledger.expected.isna().tolist() == ((ledger.stage == "replacement") & (name == "harm")).tolist()


def test_a_generation_that_deap_is_never_handed_is_not_guessed(tmp_path):
    def script(toolbox):
        people = population()
        for _ in range(4):
            people = generational(toolbox, people)

    assert lengths(recorded(tmp_path, script)[1]) == [4]


@pytest.mark.parametrize(
    ("weights", "objective", "shown", "fitness"),
    [((-1, -1), None, "sum", [5, 9]), ((1, -2), None, "0", [1, 2]), ((1, -2), 1, "1", [4, 7])],
)
def test_all_objectives_are_stored_and_the_tables_say_which_they_show(tmp_path, weights, objective, shown, fitness):
    people = population(2)
    for each, values in zip(people, np.array([[1, 4], [2, 7]]), strict=True):
        each.fitness = type("Fitness", (styles.Error,), {"weights": weights})(values)
    with gpexp.Recorder(tmp_path, objective=objective):
        tools.MultiStatistics(size=tools.Statistics(len)).compile(scored(people))
    results = gpexp.load(tmp_path)
    assert results.table("programs").fitness.tolist() == fitness
    assert results.table("generations").objective.tolist() == results.table("runs").objective.tolist() == [shown]
    assert results.table("objectives").value.tolist() == [1, 4, 2, 7]


PARENTS = {
    "best": lambda toolbox, people: toolbox.select(tools.selBest(people, 10), 40),
    "viable": lambda toolbox, people: toolbox.select([each for each in people if each[0].name != "neg"], 40),
    "fewer": lambda toolbox, people: toolbox.select(people, len(people) - 4),
    "by a number": lambda _, people: tools.selTournament(people, 40, 2, fit_attr="height"),
}


@pytest.mark.parametrize("name", PARENTS)
def test_what_a_hall_of_fame_is_shown_is_the_generation_and_its_validation_is_none(tmp_path, name):
    def script(toolbox):
        people, hall, seen = population(), tools.HallOfFame(1), []
        for generation in range(4):
            people = varied_by_hand(toolbox, PARENTS[name](toolbox, people)) if generation else people
            hall.update(people)
            seen.append(texts(people))
        for each in (validated := list(map(toolbox.clone, people))):
            each.fitness.values = (-1,)
        tools.selBest(validated, 1)
        tools.Statistics().compile(validated)
        return seen, hall[0].fitness.values[0]

    (seen, best), results = recorded(tmp_path, script)
    assert stored_texts(*results.stored) == seen
    assert results.table("runs").best_fitness.tolist() == [best]
    ledger = results.table("ledger").set_index("stage")
    assert ledger.observed["replacement"].tolist() == pytest.approx([0] * 3)
    assert ledger.expected["selection"].isna().all() == (name == "by a number")


def test_a_selection_that_is_not_seen_makes_generations_even_with_no_operator(tmp_path):
    def drift(toolbox, people):
        return list(map(toolbox.clone, random.choices(people, k=len(people))))

    seen, results = recorded(tmp_path, lambda box: run_loop(drift, box, population(), stats=tools.Statistics()))
    assert stored_texts(*results.stored) == seen


def test_two_recorders_at_once_see_the_same(tmp_path):
    toolbox = toolbox_with()
    with gpexp.Recorder(tmp_path / "outer"):
        _, inner = recorded(tmp_path / "inner", lambda box: run_loop(generational, box, population()), toolbox)
    pd.testing.assert_frame_equal(gpexp.load(tmp_path / "outer").table("ledger"), inner.table("ledger"))

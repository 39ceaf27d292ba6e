"""What is seen of scripts in every style: their generations, their runs, and their births."""

import copy
import gc
import pickle
import random
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, base, creator, gp, tools

import gpexp
from tests.recording import styles
from tests.recording.styles import (
    PSET,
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

STYLES = "generational mutating_first with_elites with_hall_of_fame pair_by_pair truncating plus nsga2 steady_state"
STYLES = [*STYLES.split(), "own_tournament", "with_immigrants"]


def recorded(folder, script, toolbox=None):
    toolbox = toolbox or toolbox_with()
    with gpexp.Recorder(folder, toolbox=toolbox):
        seen = script(toolbox)
    return seen, gpexp.load(folder, jobs=1)


def assert_stages_sum(results, **chosen):
    ledger, table = results.table("ledger", **chosen), results.table("schemata" if chosen else "generations", **chosen)
    means = table["count"] / results.table("generations").population if chosen else table.mean_size
    assert ledger.groupby("generation")["observed"].sum().tolist() == pytest.approx(means.diff()[1:].tolist())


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


def test_births_have_their_true_parents_and_cuts(tmp_path, monkeypatch):
    """The truth is taken from marks on the individuals, and from DEAP's own random choices."""
    people, toolbox = population(60), toolbox_with(limit=None)
    search = gp.PrimitiveTree.searchSubtree
    for place, each in enumerate(people):
        each.parent, each.cuts = place, []

    def first_generation(toolbox):
        return generational(toolbox, people)

    state = random.getstate()
    monkeypatch.setattr(gp.PrimitiveTree, "searchSubtree", lambda tree, at: tree.cuts.append(at) or search(tree, at))
    cuts = [each.cuts for each in first_generation(toolbox)]
    monkeypatch.undo()
    random.setstate(state)
    children, results = recorded(
        tmp_path, lambda box: tools.selBest(made := first_generation(box), 1) and made, toolbox
    )
    births, edits = results.table("births"), results.table("edits")
    assert births.parent.tolist() == [each.parent for each in children]
    crossed = births[births.operator == "crossover"]
    assert crossed.mate.tolist() == births.parent[crossed.index ^ 1].tolist()
    assert [edits.cut[edits.child == child].tolist() for child in births.child] == cuts
    assert not births.inferred.any()
    assert sum(map(len, cuts)) > 40


def test_a_graft_from_a_mutant_is_traced_to_its_mate(tmp_path):
    _, results = recorded(tmp_path, lambda box: run_loop(styles.mutating_first, box, population(100), 1))
    origins = results.table("edits").query("stage == 'crossover'").groupby("child").origin.agg(frozenset)
    assert {frozenset(["mate"]), frozenset(["mate", "material"])} <= set(origins)


def swap_first_arguments(one, other):
    if len(one) > 1 and len(other) > 1:
        mine, theirs = one.searchSubtree(1), other.searchSubtree(1)
        one[mine], other[theirs] = other[theirs], one[mine]
    return one, other


def negated(tree):
    return (type(tree)([PSET.mapping["neg"], *tree]),)


def test_a_function_of_one_s_own_gets_the_smallest_edit_and_costs_no_other_stage(tmp_path):
    toolbox = toolbox_with(limit=None, mate=swap_first_arguments, mutate=negated)
    _, results = recorded(tmp_path, lambda box: run_loop(generational, box, population(200), 8), toolbox)
    assert_births_rebuild(results.stored[0])
    edits, ledger = results.table("edits"), results.table("ledger")
    assert edits.inferred.all()
    assert set(edits.query("stage == 'user-crossover'").origin) == {"mate"}
    assert set(edits.query("stage == 'user-mutation'")[["removed", "added"]].itertuples(index=False)) == {(0, 1)}
    assert ledger.groupby("stage").expected.count()[["selection", "crossover", "mutation"]].tolist() == [8, 0, 0]
    assert (ledger.observed[ledger.stage == "mutation"] > 0.1).all()
    exact, size = results.verdicts()[:2].itertuples()
    assert (size.verdict, exact.p_value > 0.01, exact.detail[:16]) == ("agrees", True, "Covers selection")
    assert "Does not cover crossover: swap_first_arguments has no model" in exact.detail


def test_a_function_that_only_picks_among_deap_s_stands_for_those(tmp_path):
    def mutate(tree):
        return random.choice([gp.mutShrink, partial(gp.mutInsert, pset=PSET), partial(gp.mutEphemeral, mode="all")])(
            tree
        )

    toolbox = toolbox_with(mutate=mutate, select=lambda people, k: tools.selTournament(people, k, 7))
    _, results = recorded(tmp_path, lambda box: run_loop(generational, box, population()), toolbox)
    names = [each.partition(",")[0] for each in results.table("scheme").function]
    assert names == ["selTournament(tournsize=7)", "cxOnePoint", "mutEphemeral(mode=all)", "mutInsert", "mutShrink"]
    assert results.table("ledger", schemata="(add 1 #)").expected.notna().all()


def test_a_constant_that_is_tuned_in_place_is_an_inferred_edit(tmp_path):
    def tuning(toolbox, people):
        children = generational(toolbox, people)
        next(node for each in children for node in each if node.name == "digit").value += 10
        return children

    seen, results = recorded(tmp_path, lambda box: run_loop(tuning, box, population()))
    assert stored_texts(results.stored[0]) == seen
    assert_births_rebuild(results.stored[0])
    assert set(results.table("edits").query("inferred").stage) == {"unseen"}
    for schema, is_known in (("(add 1 #)", False), ("(add x #)", True)):
        assert set(results.table("ledger", schemata=schema).query("stage == 'crossover'").expected.notna()) == {
            is_known
        }


def lengths(results):
    return [run.log.last + 1 for run in results.stored]


def test_a_generation_that_deap_is_never_handed_is_not_guessed(tmp_path):
    def script(toolbox):
        people = population()
        for _ in range(4):
            people = generational(toolbox, people)

    assert lengths(recorded(tmp_path, script)[1]) == [4]


def test_runs_in_turn_are_apart_even_from_one_first_population(tmp_path):
    def script(toolbox):
        first = population()
        for people in (list(first), list(first), copy.deepcopy(first), population(seed=2)):
            run_loop(generational, toolbox, people, 3, tools.Statistics())

    assert lengths(recorded(tmp_path, script)[1]) == [4, 4, 4, 4]


def test_islands_with_migration_are_runs_of_their_own(tmp_path):
    def script(toolbox):
        islands, hall = [population(30, seed) for seed in range(3)], tools.HallOfFame(1)
        for generation in range(6):
            for island in islands:
                island[:] = generational(toolbox, island)
                hall.update(island)
            if generation == 2:
                tools.migRing(islands, 3, tools.selBest, random.sample)
        tools.Statistics().compile([each for island in islands for each in island])

    _, results = recorded(tmp_path, script)
    assert lengths(results) == [7, 7, 7]
    assert set(results.table("generations").population) == {30}
    for run in results.stored:
        assert_births_rebuild(run)


def test_a_population_that_goes_through_pickles_stays_one_run(tmp_path):
    def scored_elsewhere(toolbox, people):
        return pickle.loads(pickle.dumps(generational(toolbox, people)))

    seen, results = recorded(tmp_path, lambda box: run_loop(scored_elsewhere, box, population()))
    assert [stored_texts(run) for run in results.stored] == [seen]
    assert "newcomer" not in set(results.table("births").operator)


def test_the_same_run_is_stored_once_and_a_longer_one_extends_it(tmp_path):
    def script(generations, toolbox):
        return run_loop(generational, toolbox, population(), generations)

    whole = recorded(tmp_path / "whole", partial(script, 6))[1]
    for generations, wanted in ((3, [4]), (3, [4]), (2, [4]), (6, [7])):
        _, results = recorded(tmp_path / "parts", partial(script, generations))
        assert lengths(results) == wanted
    for name in ("generations", "births", "ledger", "runs"):
        assert results.table(name).equals(whole.table(name))
    other = toolbox_with(select=partial(tools.selTournament, tournsize=5))
    assert lengths(recorded(tmp_path / "parts", partial(script, 2), other)[1]) == [7, 3]


@pytest.mark.parametrize("lost", [0, 2])
@pytest.mark.parametrize("holds", ["a generation", "the selected"])
def test_a_pickled_checkpoint_goes_on_with_its_run(tmp_path, holds, lost):
    """The first script may have gone on for some generations after its checkpoint."""
    stats, saved = tools.Statistics(), {}

    def script(start, stop, toolbox):
        people = population()
        if start:
            people, state = pickle.loads(saved[start])
            random.setstate(state)
        elif holds == "the selected":
            stats.compile(people)
            people = toolbox.select(people, len(people))
        for generation in range(start + 1, stop + 1):
            people = (
                generational(toolbox, people) if holds == "a generation" else styles.varied_by_hand(toolbox, people)
            )
            stats.compile(people)
            if holds == "the selected":
                people = toolbox.select(people, len(people))
            saved[generation] = pickle.dumps((people, random.getstate()))

    whole = recorded(tmp_path / "whole", partial(script, 0, 7))[1]
    recorded(tmp_path / "parts", partial(script, 0, 3 + lost))
    results = recorded(tmp_path / "parts", partial(script, 3, 7))[1]
    assert [stored_texts(run) for run in results.stored] == [stored_texts(whole.stored[0])]
    assert_births_rebuild(results.stored[0])
    assert Counter(results.table("births").operator) == Counter(whole.table("births").operator)
    assert_stages_sum(results)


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


def rebuilt(nodes, like):
    clone = styles.Individual(nodes)
    clone.fitness.wvalues = like.fitness.wvalues
    return clone


def shallow(individual):
    clone = copy.copy(individual)
    clone.fitness = copy.deepcopy(individual.fitness)
    return clone


CLONES = {
    "pickle": lambda each: pickle.loads(pickle.dumps(each)),
    "shallow": shallow,
    "nodes": lambda each: rebuilt(each[:], each),
    "text": lambda each: rebuilt(gp.PrimitiveTree.from_string(str(each), PSET), each),
}


@pytest.mark.parametrize("name", [*CLONES, "pickle inline", "shallow inline", "nodes inline"])
def test_any_way_of_cloning_gives_the_same_births(tmp_path, name):
    def births(folder, clone, inline):
        def step(toolbox, people):
            return varied_by_hand(toolbox, toolbox.select(people, len(people)), clone if inline else None)

        toolbox = toolbox_with() if inline else toolbox_with(clone=clone)
        _, results = recorded(folder, lambda box: run_loop(step, box, population()), toolbox)
        return results.table("births"), results.table("ledger")

    kind, *inline = name.split()
    for own, usual in zip(
        births(tmp_path / "own", CLONES[kind], inline), births(tmp_path / "usual", copy.deepcopy, False), strict=True
    ):
        pd.testing.assert_frame_equal(own, usual)


def test_scored_copies_from_workers_stand_for_the_children(tmp_path):
    def step(toolbox, people):
        sent = [pickle.dumps(each) for each in generational(toolbox, people)]
        return list(map(pickle.loads, sent))

    own, usual = (
        recorded(tmp_path / each.__name__, lambda box, each=each: run_loop(each, box, population()))[1].table("births")
        for each in (step, generational)
    )
    pd.testing.assert_frame_equal(own, usual)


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


@pytest.mark.parametrize("emigrants", [tools.selBest, tools.selRandom])
@pytest.mark.parametrize("by_hand", [False, True])
def test_migration_is_no_generation_and_a_migrant_breeds_on_its_new_island(tmp_path, by_hand, emigrants):
    def script(toolbox):
        islands, hall = [population(30, seed) for seed in range(3)], tools.HallOfFame(1)
        for _ in range(3):
            for island in islands:
                if by_hand:
                    island[:] = generational(toolbox, island)
                else:
                    algorithms.eaSimple(island, toolbox, 0.6, 0.3, 2, verbose=False)
            tools.migRing(islands, 8, emigrants, random.sample if emigrants is tools.selRandom else None)
            list(map(hall.update, islands))

    _, results = recorded(tmp_path, script)
    assert [run.log.last for run in results.stored] == [3 if by_hand else 6] * 3
    ledger = results.table("ledger").set_index("stage")
    assert ledger.expected[["selection", "crossover", "mutation"]].notna().all()
    if not by_hand:
        replacement = ledger.loc["replacement"]
        assert replacement.observed[replacement.generation.isin([0, 1, 3, 5])].tolist() == pytest.approx([0] * 12)


def test_a_selection_that_is_not_seen_makes_generations_even_with_no_operator(tmp_path):
    def drift(toolbox, people):
        return list(map(toolbox.clone, random.choices(people, k=len(people))))

    seen, results = recorded(tmp_path, lambda box: run_loop(drift, box, population(), stats=tools.Statistics()))
    assert stored_texts(*results.stored) == seen


def asynchronous(toolbox, seed, size=40):
    """A few scores come back at a time, and each program that is done vies for a place. The first are bred unscored."""
    random.seed(seed)
    people, hall = [styles.Individual(gp.genHalfAndHalf(PSET, 1, 3)) for _ in range(size)], tools.HallOfFame(1)
    waiting, wanted = list(people), size
    for _ in range(3 * size):
        if wanted > 1:
            waiting += algorithms.varAnd(toolbox.select(people, wanted), toolbox, 0.9, 0.1)
            wanted = 0
        done = [waiting.pop(random.randrange(4)) for _ in range(random.choice([1, 1, 1, 2, 2, 3, 4, 6]))]
        for each in done:
            each.fitness.values = styles.error(each)
        hall.update(done)
        people, wanted = tools.selBest(people + done, size), wanted + len(done)


@pytest.mark.parametrize("seed", range(0, 42, 7))
def test_an_asynchronous_steady_state_is_one_run(tmp_path, seed):
    _, results = recorded(tmp_path, partial(asynchronous, seed=seed))
    assert len(results.stored) == 1
    assert set(results.table("generations").population) == {40}
    assert "disagrees" not in set(results.verdicts().verdict)


@pytest.mark.parametrize("held", [{}, {"age": int}, {"pset": PSET}, {"__hash__": lambda tree: 0}])
def test_a_clone_is_what_deap_would_make(tmp_path, held):
    fitness = creator.MetaCreator("Fitness", base.Fitness, {"weights": (-1.0,)})
    first, second = population(2, kind=creator.MetaCreator("Individual", gp.PrimitiveTree, {"fitness": fitness} | held))
    second.notes = [1]
    unscored = type(first)(first)

    def clones():
        made = [*map(copy.deepcopy, (first, second, unscored)), *copy.deepcopy([first])]
        tree, its_fitness = copy.deepcopy((first, first.fitness))
        assert tree.fitness is its_fitness is not first.fitness
        assert made[1].notes is not second.notes
        return [(type(c), list(map(id, c)), vars(c), type(c.fitness), vars(c.fitness)) for c in made]

    with gpexp.Recorder(tmp_path):
        watched = clones()
    assert watched == clones()
    assert gc.get_threshold()[2] <= 10


def test_two_recorders_at_once_see_the_same(tmp_path):
    toolbox = toolbox_with()
    with gpexp.Recorder(tmp_path / "outer"):
        _, inner = recorded(tmp_path / "inner", lambda box: run_loop(generational, box, population()), toolbox)
    pd.testing.assert_frame_equal(gpexp.load(tmp_path / "outer").table("ledger"), inner.table("ledger"))

"""The births that are seen of a script, however it varies and clones."""

import contextlib
import copy
import gc
import itertools
import pickle
import random
import signal
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, base, creator, gp, tools

import gpexp
from gpexp.adapters.deap.watching import observer
from gpexp.adapters.deap.watching.individuals import Individuals
from gpexp.evolution import models
from gpexp.function_specs import KnownFunction
from gpexp.recording.notebook import Notebook
from gpexp.recording.spool import Writer
from gpexp.variation.base import Variation
from tests.recording import styles
from tests.recording.styles import (
    PSET,
    assert_births_rebuild,
    generational,
    population,
    run_loop,
    stored_texts,
    toolbox_with,
    varied_by_hand,
)
from tests.recording.support import held_back, recorded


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


def test_nothing_is_kept_of_a_clone_that_the_script_has_dropped_and_its_finaliser_runs():
    freed = []
    kind = type("Mixed", (styles.Individual, type("Counted", (), {"__del__": lambda _: freed.append(1)})), {})
    with held_back() as (scribe, _):
        (tree,) = population(1, kind=kind)
        clones = [copy.deepcopy(tree) for _ in range(100)]
        assert len(scribe.individuals.entries) > len(clones)
        del clones
        scribe.individuals.sweep()
        assert (set(scribe.individuals.entries), len(freed)) == ({id(tree)}, 100)


@pytest.mark.parametrize("kind", [KeyboardInterrupt, TimeoutError])
@pytest.mark.parametrize(
    ("owner", "method"), [(Writer, "write"), (Notebook, "_page"), (Notebook, "version"), (Individuals, "member")]
)
def test_a_script_that_catches_its_own_alarm_gets_it_and_is_still_recorded(tmp_path, monkeypatch, kind, owner, method):
    def ring(*_):
        raise kind

    def ringing(*arguments):
        result = usual(*arguments)
        if next(calls) == 2:
            signal.raise_signal(signal.SIGALRM)
        return result

    def script(toolbox):
        with pytest.raises(kind):
            run_loop(generational, toolbox, population())
        return run_loop(generational, toolbox, population())

    usual, calls, before = getattr(owner, method), itertools.count(), signal.signal(signal.SIGALRM, ring)
    monkeypatch.setattr(owner, method, ringing)
    try:
        seen, results = recorded(tmp_path, script)
    finally:
        assert signal.signal(signal.SIGALRM, before) is ring
    assert stored_texts(results.stored[-1]) == seen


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
    own, usual = births(tmp_path / "own", CLONES[kind], inline), births(tmp_path / "usual", copy.deepcopy, False)
    # Which of two equal programs an unseen copy is of cannot be told.
    unknown = ["parent", "mate"] if inline else []
    pd.testing.assert_frame_equal(own[0].drop(columns=unknown), usual[0].drop(columns=unknown))
    pd.testing.assert_frame_equal(own[1], usual[1])
    assert (own[0].parent == usual[0].parent).mean() > 0.9


def test_scored_copies_from_workers_stand_for_the_children(tmp_path):
    def step(toolbox, people):
        sent = [pickle.dumps(each) for each in generational(toolbox, people)]
        return list(map(pickle.loads, sent))

    own, usual = (
        recorded(tmp_path / each.__name__, lambda box, each=each: run_loop(each, box, population()))[1].table("births")
        for each in (step, generational)
    )
    # Which of two equal programs a copy is of cannot be told.
    assert (
        own.value_counts(["generation", "operator"]).to_dict()
        == usual.value_counts(["generation", "operator"]).to_dict()
    )
    assert (own.parent == usual.parent).mean() > 0.8


@pytest.mark.parametrize("held", [{}, {"age": int}, {"pset": PSET}, {"__hash__": lambda tree: 0}])
def test_a_clone_is_what_deap_would_make(tmp_path, held):
    fitness = creator.MetaCreator("Fitness", base.Fitness, {"weights": (-1.0,)})
    first, second = population(2, kind=creator.MetaCreator("Individual", gp.PrimitiveTree, {"fitness": fitness} | held))
    second.notes = [1]
    unscored = type(first)(first)

    def clones():
        made = [*map(copy.deepcopy, (first, second, unscored)), *copy.deepcopy([first])]
        made += [*map(base.Toolbox().clone, (first, second, unscored)), *base.Toolbox().clone([first])]
        tree, its_fitness = copy.deepcopy((first, first.fitness))
        assert tree.fitness is its_fitness is not first.fitness
        assert made[1].notes is not second.notes
        return [(type(c), list(map(id, c)), vars(c), type(c.fitness), vars(c.fitness)) for c in made]

    thresholds = gc.get_threshold()
    with gpexp.Recorder(tmp_path):
        watched = clones()
    assert watched == clones()
    assert gc.get_threshold() == thresholds


def test_a_toolbox_pickles_with_its_own_clone_and_gets_it_back(tmp_path):
    toolbox = base.Toolbox()
    with gpexp.Recorder(tmp_path, toolbox=toolbox):
        assert b"gpexp" not in pickle.dumps(toolbox)
    assert toolbox.clone.func is copy.deepcopy


@pytest.mark.parametrize("recorders", [1, 2])
def test_limits_act_as_they_do_unwatched(tmp_path, recorders):
    """The limits are so tight that both children often become one spare, and one limit rejects the other's spare."""
    fitness = creator.MetaCreator("Fitness", base.Fitness, {"weights": (-1.0,)})
    kind = creator.MetaCreator("Individual", gp.PrimitiveTree, {"fitness": fitness})

    def script(*folders):
        toolbox, seen = toolbox_with(limit=2), []
        for alias in ("mate", "mutate"):
            toolbox.decorate(alias, gp.staticLimit(len, 5))

        def mate(*parents):
            children = usual(*parents)
            seen.append(
                (styles.texts(children), [each.fitness.wvalues for each in children], children[0] is children[1])
            )
            return children

        usual, toolbox.mate = toolbox.mate, mate
        with contextlib.ExitStack() as stack:
            for folder in folders:
                stack.enter_context(gpexp.Recorder(tmp_path / folder, toolbox=toolbox))
            return run_loop(generational, toolbox, population(kind=kind)), seen, random.random()

    plain, folders = script(), ["one", "other"][:recorders]
    assert script(*folders) == plain
    assert any(is_one for *_, is_one in plain[1])
    for results in (gpexp.load(tmp_path / each, jobs=1) for each in folders):
        assert stored_texts(*results.stored) == plain[0]
        assert_births_rebuild(*results.stored)
        assert results.table("births").rejected.any()
        assert not results.stored[0].log.script.faults


class LeafForLeaf(Variation):
    """The first parent's last leaf becomes the mate's. It has nothing but what every operator needs."""

    label = "leaf-for-leaf"
    parents = 2

    def outcomes(self, parents):
        yield np.append(parents[0][:-1], parents[1][-1]), 1.0


def test_the_drop_in_of_an_operator_that_only_lists_its_children_is_recorded_with_inferred_edits(tmp_path, monkeypatch):
    known = KnownFunction("crossover", "leaf_for_leaf:LeafForLeaf")
    monkeypatch.setitem(sys.modules, "leaf_for_leaf", SimpleNamespace(LeafForLeaf=LeafForLeaf))
    monkeypatch.setitem(models.KNOWN, "leaf_for_leaf", known)
    monkeypatch.setattr(observer, "drop_ins", dict(observer.drop_ins))
    toolbox = styles.toolbox_with()
    toolbox.register("mate", gpexp.operators._drop_in("leaf_for_leaf", known))
    _, results = recorded(
        tmp_path,
        lambda box: algorithms.eaSimple(population(), box, 1, 0, 3, tools.Statistics(), verbose=False),
        toolbox,
    )
    assert_births_rebuild(results.stored[0])
    edits, crossover = results.table("edits"), results.table("ledger").query("stage == 'crossover'")
    assert edits.inferred.all()
    assert set(edits.added) == {1}
    assert crossover.expected.tolist() == [0] * 3


def test_a_selection_is_seen_however_many_calls_of_deap_s_it_makes(tmp_path):
    def select(individuals, k):
        pool = [tools.selRandom(individuals, 1)[0] for _ in range(10_001)]
        return [individuals[0]] * (k - 1) + pool[:1]

    toolbox = styles.toolbox_with()
    toolbox.register("select", select)
    _, results = recorded(
        tmp_path,
        lambda box: algorithms.eaSimple(population(), box, 1, 0, 1, tools.Statistics(), verbose=False),
        toolbox,
    )
    assert results.table("scheme").query("stage == 'selection'").function.tolist() == ["select"]

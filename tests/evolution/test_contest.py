"""Generations in which not every child goes on: `survivors` and `accept`."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpexp
from gpexp.births import Stage, splice
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.programs.notation.printing import texts
from gpexp.survival.survivors import by_pareto_rank
from tests.reference.survival import pareto_order

BASE = {"problem": "even-parity", "inputs": 4, "population": 60, "generations": 8, "runs": 2, "engine": "compiled"}
BASE |= {"selection": "tournament", "tournament_size": 3, "initial_depth": [1, 3], "subtree_mutation_rate": 0.1}
BASE |= {"point_mutation_rate": 0.01, "max_size": 200}
HOOKS = """
import random
import numpy as np

def never(child, parent, state):
    return False

def always(child, parent, state):
    return np.True_

def dynamic_depth(child, parent, state):
    if not state:
        state["limit"] = max(each.height for each in state.parents)
        state["best"] = max(each.fitness.values[0] for each in state.parents)
    if child.fitness.values[0] > state["best"]:
        state["best"] = child.fitness.values[0]
        state["limit"] = max(state["limit"], child.height)
    return child.height <= state["limit"]

def annealed(child, parent, state):
    state["seen"] = state.get("seen", np.int64(0)) + 1
    state.setdefault("log", {"worst": float("inf")})[str(state.generation)] = len(child)
    return child.fitness >= parent.fitness or random.random() < 100 / state["seen"]

def raises(child, parent, state):
    return 1 / (3 - state.generation) > 0

def silent(child, parent, state):
    pass

def keeps_a_set(child, parent, state):
    state["sizes"] = [{len(child)}]
    return True

def counts_by_size(child, parent, state):
    state[len(child)] = 1
    return True

def short(child, parent):
    return True
"""
CONTESTS = [
    {"survivors": "best"},
    {"survivors": "pareto", "elitism": 2},
    {"accept": "dynamic-depth"},
    {"accept": "operator-equalisation", "bin_width": 3, "elitism": 1},
    {"accept": "hooks.py:annealed", "accept_tries": 3, "survivors": "best"},
]


@pytest.fixture(autouse=True)
def hooks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hooks.py").write_text(HOOKS)


def bred(**keys):
    return list(evolve(*resolve_runnable(BASE | keys), 0))


def members(generation):
    return Counter(texts(generation.population))


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(1, 8)), min_size=1, max_size=30))
def test_pareto_ranking_is_the_naive_one(points):
    merits, sizes = np.array(points).T
    assert by_pareto_rank(merits.astype(float), sizes).tolist() == pareto_order(points)


def test_the_best_of_parents_and_children_go_on():
    for now, after in pairwise(bred(survivors="best")):
        assert sorted(after.scores) == sorted([*now.scores, *after.litter.scores])[60:]
        kept = after.births.parent[after.births.operator == Stage.SURVIVOR]
        assert len(set(kept)) == len(kept)


def test_no_one_who_is_left_out_dominates_a_survivor():
    for now, after in pairwise(bred(survivors="pareto")):
        everyone = Counter(
            zip([*now.scores, *after.litter.scores], [*now.population.sizes, *after.litter.sizes], strict=True)
        )
        survivors = Counter(zip(after.scores, after.population.sizes, strict=True))
        assert not survivors - everyone
        for score, size in set(everyone) - set(survivors):
            assert not any(score >= own and size <= own_size for own, own_size in survivors)


@pytest.mark.parametrize("keys", CONTESTS)
def test_both_engines_agree_and_every_child_is_stored(keys, study):
    stored = study(**BASE | keys).stored[0]
    _, problem = resolve_runnable(BASE)
    for (now, after), again in zip(pairwise(stored.generations()), bred(**keys, engine="deap")[1:], strict=True):
        assert texts(after.population).equals(texts(again.population)) and after.state == again.state
        assert after.scores.tolist() == problem.score_flat(after.population).tolist()
        children = splice(now.population, after.litter.births)
        assert after.litter.scores.tolist() == problem.score_flat(children).tolist()
        kept = now.population.take(after.births.parent[after.births.operator == Stage.SURVIVOR])
        assert Counter([*texts(children)[after.litter.went_on], *texts(kept)]) == members(after)


@pytest.mark.parametrize("log", ["full", "summary"])
@pytest.mark.parametrize("keys", CONTESTS[2:])
def test_a_run_that_is_resumed_equals_an_unbroken_one(keys, log, study):
    keys = BASE | keys | {"log": log}
    parted, whole = study(None, study(**keys | {"generations": 3}).folder, **keys), study(**keys)
    for name in ("runs", "generations"):
        pd.testing.assert_frame_equal(parted.table(name), whole.table(name))
    assert not parted.stored[0].log.keeps_state
    assert gpexp.verify(parted.folder, replay=True, jobs=1).empty


def test_a_hook_that_takes_every_child_changes_nothing():
    assert list(map(members, bred(accept="hooks.py:always"))) == list(map(members, bred()))


def test_a_refused_child_s_parent_takes_its_place():
    for now, after in pairwise(bred(accept="hooks.py:never", accept_tries=2, elitism=1)):
        assert after.births.operator.tolist() == [Stage.ELITE] + [Stage.SURVIVOR] * 59
        assert after.births.parent[1:].tolist() == after.litter.births.parent[60:].tolist()
        assert after.litter.refused.tolist() == [False] + [True] * 118
        assert after.effort[0] == 119 and set(members(after)) <= set(members(now))


def test_the_dynamic_depth_limit_is_what_a_user_would_write():
    keys = {"population": 300, "generations": 25}
    ours, theirs = (bred(accept=name, **keys) for name in ("dynamic-depth", "hooks.py:dynamic_depth"))
    assert list(map(members, ours)) == list(map(members, theirs))
    assert 3 < ours[-1].population.depths.max() < bred(**keys)[-1].population.depths.max()


def test_equalisation_fills_each_bin_by_its_parents_mean_score():
    best, generations = 0, bred(accept="operator-equalisation", population=300, accept_tries=200)
    for now, after in pairwise(generations):
        means = pd.Series(now.scores).groupby((now.population.sizes - 1) // 5).mean()
        room, bests, best = (300 * means / means.sum()).round().to_dict(), {}, max(best, now.scores.max())
        last = means.index.max()
        for own, score, went_on in zip((after.litter.sizes - 1) // 5, *after.litter[2:4], strict=True):
            if score > best:
                room |= dict.fromkeys(range(last + 1, own + 1), 1)
                best, last = score, max(last, own)
            assert went_on == (own <= last and (room.get(own, 0) > 0 or score > bests.get(own, -1)))
            if went_on:
                room[own], bests[own] = room.get(own, 0) - 1, max(score, bests.get(own, -1))
    assert np.mean([each.births.operator == Stage.SURVIVOR for each in generations[1:]]) < 0.02


@pytest.mark.parametrize("keys", CONTESTS)
def test_the_ledger_books_the_contest_as_replacement_and_tests_the_rest(keys, study):
    results = study(**BASE | keys | {"runs": 5, "elitism": 0})
    ledger = results.table("ledger").pivot(index=["run", "generation"], columns="stage", values="observed")
    sizes = results.table("generations").set_index(["run", "generation"]).mean_size
    children = results.table("offspring").groupby(["run", "generation"])["size"].mean()
    assert ledger.replacement.to_numpy() == pytest.approx((sizes - children).dropna().to_numpy())
    growth = results.table("growth")
    assert growth.growth.to_numpy() == pytest.approx(ledger.sum(axis=1).to_numpy())
    assert growth.replacement.to_numpy() == pytest.approx(ledger.replacement.to_numpy())
    verdicts = results.verdicts().set_index("theorem").query("applies").verdict
    assert verdicts.to_dict() == dict.fromkeys(["exact", "size", "outlook"], "agrees")
    assert results.table("predictions", schemata="(AND # #)").query("theorem == 'exact'").expected.isna().all()
    assert results.table("runs").evaluations.sum() == 5 * 60 + len(results.table("offspring"))


def test_operators_are_judged_by_all_their_children_and_not_only_the_survivors(study):
    keys = BASE | {"generations": 1}
    plain, contested = study(**keys), study(**keys, survivors="best")
    table = contested.table("operators")
    pd.testing.assert_frame_equal(table.drop(columns=["refused", "went_on"]), plain.table("operators"))
    pd.testing.assert_frame_equal(contested.table("children"), plain.table("children"))
    assert 0 < np.average(table.went_on, weights=table.children) < 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"accept": "hooks.py:raises"}, r'(?s)generation 3: accept = "hooks.py:raises" failed on the child .*ZeroDiv'),
        ({"accept": "hooks.py:silent"}, "should return True or False, but it gave None"),
        ({"accept": "hooks.py:keeps_a_set"}, r"state\['sizes'\]\[0\] is a set. The state is stored as JSON"),
        ({"accept": "hooks.py:counts_by_size"}, "state has a key that is not text"),
        ({"accept": "hooks.py:short"}, r"should be a function of \(child, parent, state\)"),
        ({"accept": "dynamic"}, 'unknown rule "dynamic"'),
        ({"accept_tries": 3}, "accept_tries does nothing without accept"),
        ({"survivors": "best", "max_mean_size": 20}, "max_mean_size needs the expected mean size, but not every child"),
    ],
)
def test_bad_rules_name_their_cause(keys, message):
    with pytest.raises(gpexp.InputError, match=message):
        bred(**keys)


def test_a_forecast_breeds_where_not_every_child_goes_on(study):
    folder = study(**BASE, accept="dynamic-depth").folder
    assert not gpexp.forecast(folder, settings={"generations": 10}, samples=3, jobs=1).exact.any()
    with pytest.raises(gpexp.InputError, match='"accept" cannot be changed'):
        gpexp.forecast(folder, settings={"accept": "operator-equalisation"})

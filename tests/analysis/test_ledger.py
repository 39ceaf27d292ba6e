"""A study's ledger, and the theory of DEAP's functions where a study names them."""

from functools import partial

import numpy as np
import pytest
from deap import gp

from gpexp import InputError
from tests.reference import breeding, replay
from tests.reference import trees as naive
from tests.support import OPERATORS, XOR, from_deap, from_trees, only, pset_of, to_deap

SCHEMA = "(AND # (= # #))"
SMALL = {"problem": "xor", "population": 30, "generations": 1, "runs": 1, "max_depth": 2, "selection": "tournament"}


def value_of(schema):
    return naive.size if not schema else partial(naive.matches, naive.read(schema))


def moments(calls, value):
    """Of the change in a total, where each call is a first parent and its possible children."""
    means = [sum(chance * value(child) for child, chance in children) for _, children in calls]
    squares = [sum(chance * value(child) ** 2 for child, chance in children) for _, children in calls]
    return float(sum(means) - sum(value(parent) for parent, _ in calls)), float(
        sum(squares) - sum(m * m for m in means)
    )


def assert_ledger(results, stage, children_of):
    """`children_of` takes a birth's parent and mate."""
    first, second = results.stored[0].generations()
    parents, births = from_trees(first.population), second.births
    bred = np.flatnonzero(births.operator != 4)
    calls = [(parents[births.parent[n]], children_of(parents[births.parent[n]], parents[births.mate[n]])) for n in bred]
    for schema in ((), SCHEMA):
        value, rows = value_of(schema), results.table("ledger", schemata=schema).set_index("stage")
        before, after = (np.array(list(map(value, from_trees(each.population))), float) for each in (first, second))
        mean, variance = moments(calls, value)
        assert rows.loc[stage, ["expected", "variance"]].tolist() == pytest.approx(
            [mean / len(bred), variance / len(bred) ** 2]
        )
        drawn = [before[births.parent[bred]].mean(), first.p @ before] - before.mean()
        assert rows.loc["selection", ["observed", "expected"]].tolist() == pytest.approx(drawn.tolist())
        assert rows["variance"]["selection"] == pytest.approx(first.p @ (before - first.p @ before) ** 2 / len(bred))
        assert rows["observed"][stage] == pytest.approx(after[bred].mean() - before[births.parent[bred]].mean())
        assert rows["observed"].sum() == pytest.approx(after.mean() - before.mean())


@pytest.mark.parametrize("name", OPERATORS)
def test_each_operator_s_stage_equals_its_twin_given_the_parents(study, name):
    keys = only(name) | {"max_depth": 2, "max_size": 7, "elitism": 3}
    if "crossover" in keys:
        assert_ledger(study(**SMALL | keys), "crossover", lambda *pair: breeding.crossed(*pair, keys))
    else:
        assert_ledger(study(**SMALL | keys), "mutation", lambda parent, _: breeding.mutated(parent, XOR, keys))


@pytest.mark.parametrize("key", ["subtree_mutation_rate", "headless_chicken_rate", "point_mutation_rate"])
def test_so_do_the_mutations_that_have_a_rate_of_their_own(study, key):
    keys = {"crossover": "none", key: 1.0, "mutation_depth": 1, "max_depth": 2}
    results = study(**SMALL | keys | {"population": 8, "initial_depth": [1, 1]})
    assert_ledger(results, "mutation", lambda parent, _: list(breeding.children([parent], [1], XOR, keys).items()))


def test_instances_have_no_share(study):
    with pytest.raises(InputError, match="counted by instances"):
        study(**SMALL).table("ledger", schemata="{x1}")


FILE = """
from functools import partial
from deap import gp, tools

leaf_biased = partial(gp.cxOnePointLeafBiased, termpb=0.25)
limited = gp.staticLimit(len, 5)(gp.cxOnePoint)
uniform = gp.staticLimit(len, 5)(partial(gp.mutUniform, expr=partial(gp.genHalfAndHalf, min_=0, max_=1)))
tournament = partial(tools.selTournament, tournsize=3)
"""


@pytest.mark.parametrize("name", ["cxOnePoint", "leaf_biased", "limited", "uniform", "mutInsert", "mutShrink"])
def test_deap_s_functions_get_their_theory_in_a_study(study, tmp_path, name):
    (path := tmp_path / "mine.py").write_text(FILE)
    exec(FILE, names := {})
    function, pset = names.get(name) or getattr(gp, name), pset_of(XOR)
    stage = "mutation" if name in ("uniform", "mutInsert", "mutShrink") else "crossover"
    keys = {"crossover": "none", stage: f"{path}:{name}" if name in names else f"deap.gp:{name}", f"{stage}_rate": 1.0}
    results = study(**SMALL | keys | {"population": 8, "seed": 3})

    def children_of(*parents):
        given = parents[: 1 + (stage == "crossover")]
        call = partial(function, pset=pset) if name in ("uniform", "mutInsert") else function
        found = replay.distribution(lambda: from_deap(call(*(to_deap(each, pset) for each in given))[0]))
        return [(breeding.limited(child, parents[0], SMALL), chance) for child, chance in found.items()]

    assert_ledger(results, stage, children_of)
    first = next(results.stored[0].generations())
    pool = list(zip(from_trees(first.population), first.p, strict=True))
    pairs = [(one, other, p * q) for one, p in pool for other, q in (pool if stage == "crossover" else [(one, 1)])]
    for schema in ("", SCHEMA):
        table = results.table("predictions", schemata=schema or ()).query(
            f"theorem == '{'exact' if schema else 'size'}'"
        )
        wanted = sum(p * float(c) * value_of(schema)(child) for *pair, p in pairs for child, c in children_of(*pair))
        assert table.expected.item() == pytest.approx(
            np.nan if name == "limited" else wanted * (8 if schema else 1), nan_ok=True
        )


def test_deap_s_selections_are_exact_in_a_study(study, tmp_path):
    (path := tmp_path / "mine.py").write_text(FILE)
    for theirs, ours in (
        (f"{path}:tournament", {"tournament_size": 3}),
        ("deap.tools:selLexicase", {"selection": "lexicase"}),
    ):
        first, second = (
            study(**SMALL | keys).table("ledger").query("stage == 'selection'")
            for keys in ({"selection": theirs}, ours)
        )
        assert first.equals(second)


def test_an_operator_with_no_model_costs_a_study_s_other_stages_nothing(study, tmp_path):
    (path := tmp_path / "mine.py").write_text("def same(tree):\n    return (tree,)\n")
    keys = {"mutation": f"{path}:same", "mutation_rate": 0.2, "population": 300, "generations": 8}
    size = study(**SMALL | keys).verdicts().iloc[1]
    assert (size.theorem, size.verdict) == ("size", "agrees")
    assert "and crossover (" in size.detail
    assert "Does not cover mutation" in size.detail


def test_a_study_with_a_user_s_own_operator_gets_the_ledger_s_figure(study, tmp_path):
    (tmp_path / "own.py").write_text("from deap import gp\ndef mate(a, b): return gp.cxOnePoint(a, b)")
    results = study(problem="xor", crossover=f"{tmp_path}/own.py:mate", runs=1, generations=5)
    last, sizes = results.figure_data("ledger").query("generation == 5"), results.table("generations").mean_size
    assert last.observed.sum() == pytest.approx(sizes[5] - sizes[0])
    assert last.stage[last.expected.isna()].tolist() == ["crossover"]

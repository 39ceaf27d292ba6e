"""Users' scores and operators meet the trees, types and names that plain DEAP would give them."""

import copy
import operator
import random
import re
from functools import partial

import pytest
from deap import gp

import gpexp
from gpexp import InputError, operators
from tests.processes import same_tables

HEADER = """
import math, operator, random
from functools import partial
from deap import gp
import gpexp
"""
CONSTANTS = """
pset = gp.PrimitiveSet("main", 1)
pset.addPrimitive(operator.add, 2)
pset.addTerminal(1)
pset.addEphemeralConstant("small", partial(random.randint, 1, 3))
pset.addEphemeralConstant("large", partial(random.randint, 3, 5))
problem = gpexp.Problem(pset=pset, score=len, goal="max", initial_depth=(2, 2), initial_method="full")

def told(tree):
    '''Each ephemeral becomes 10 or 20, by where it came from.'''
    for node in tree:
        if isinstance(type(node), gp.MetaEphemeral):
            assert type(node) is pset.mapping[node.name]
            node.value = {"small": 10, "large": 20}[node.name]
    return tree,

redraw = partial(gp.mutEphemeral, mode="all")

def tune(tree):
    for node in tree:
        if isinstance(node, gp.Terminal) and not isinstance(node.value, str):
            node.value += 1
    return gp.compile(tree, pset)(0)

def prune(tree):
    tree[0:len(tree)] = tree[tree.searchSubtree(min(1, len(tree) - 1))]
    return len(tree)

def rename(tree):
    pset.mapping["ARG0"].value = "z"
    return 1

tuned = gpexp.Problem(pset=pset, score=tune, goal="min", initial_programs=["(add 2.0 (add 2.0 1))"])
pruned = gpexp.Problem(pset=pset, score=prune, goal="min", initial_programs=["(add (add (add 7 1) 1) 1)"])
renamed = gpexp.Problem(pset=pset, score=rename, goal="min")
"""
ALONE = {"runs": 1, "crossover": "none", "selection": "tournament"}


@pytest.fixture
def written(tmp_path):
    def write(code):
        (tmp_path / "mine.py").write_text(HEADER + code)
        return tmp_path / "mine.py"

    return write


def leaves(results, generation):
    programs = results.table("programs", generation=generation)
    return [word for text in programs.program.repeat(programs["count"]) for word in re.findall(r"\b\d+", text)]


def test_each_constant_is_of_the_ephemeral_that_drew_it_also_after_a_resume(study, written):
    mine = written(CONSTANTS)
    keys = ALONE | {"problem": f"{mine}:problem", "mutation": f"{mine}:told", "mutation_rate": 1.0, "population": 1500}
    whole = study(**keys, generations=1, tournament_size=1)
    resumed = study(
        None, study(**keys, generations=0, tournament_size=1).folder, **keys, generations=1, tournament_size=1
    )
    same_tables(whole, resumed, "programs")
    # The three kinds of constant are drawn equally often, though their values overlap.
    after = leaves(whole, 1)
    assert [after.count(value) / len(after) for value in ("1", "10", "20")] == pytest.approx([1 / 3] * 3, abs=0.04)
    first = whole.table("programs", generation=0)
    assert first.program.is_unique
    assert whole.table("schemata", generation=0, schemata=first.program[:50].tolist())["count"].equals(
        first["count"][:50]
    )


def test_mut_ephemeral_draws_new_constants(study, written):
    mine = written(CONSTANTS)
    keys = {"problem": f"{mine}:problem", "mutation": f"{mine}:redraw", "mutation_rate": 1.0}
    results = study(**ALONE, **keys, generations=1, initial_programs=["(add 7 1)"])
    assert set(results.table("programs", generation=1).program) == {f"(add {value} 1)" for value in (1, 2, 3)}
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty


def test_what_a_score_leaves_is_stored_and_no_edit_leaks(study, written):
    mine = written(CONSTANTS)
    keys = ALONE | {"problem": f"{mine}:tuned", "population": 3}
    results = study(None, study(**keys, generations=1).folder, **keys, generations=2)
    assert results.table("programs")[["program", "count", "fitness"]].to_numpy().tolist() == [
        [f"(add {2.0 + step} (add {2.0 + step} {1 + step}))", 3, 5 + 3 * step] for step in (1, 2, 3)
    ]
    assert "the score edits the programs" in results.table("predictions").reason[0]
    assert results.table("ledger").query("stage == 'replacement'").expected.isna().all()
    assert gpexp.verify(results.folder, replay=True, jobs=1).empty
    pruned = study(**ALONE, problem=f"{mine}:pruned", generations=2).table("programs")
    assert pruned.program.tolist() == ["(add (add 7 1) 1)", "(add 7 1)", "7"]
    with pytest.raises(InputError, match='own terminal "ARG0" was edited'):
        study(**ALONE, problem=f"{mine}:renamed")


def test_a_pset_with_a_default_is_filled_in_and_new_constants_need_no_ephemeral(study, written):
    mine = written("""
pset = gp.PrimitiveSet("main", 1)
for each in (operator.add, operator.sub, operator.mul):
    pset.addPrimitive(each, 2)
pset.addPrimitive(math.tanh, 1, name="lf")
problem = gpexp.Problem(pset=pset, score=lambda tree: abs(gp.compile(tree, pset)(2) - 7), goal="min")
""")
    keys = {"problem": f"{mine}:problem", "mutation": "deap.gp:mutSemantic", "mutation_rate": 1.0, "population": 300}
    results = study(**ALONE, **keys, generations=1)
    steps = results.table("programs", generation=1).program.str.extract(r"\(mul (\d[-\d.e]+) \(sub \(lf")[0]
    assert steps.nunique() == 300  # More than one byte can number.


@pytest.mark.parametrize(
    "operate",
    [
        lambda tree, pset: operators.point_mutation(tree, pset, 0.3),
        operators.subtree_mutation,
        operators.headless_chicken,
        lambda tree, pset: operators.standard_crossover(tree, copy.deepcopy(tree)),
        lambda tree, pset: operators.one_point_crossover(tree, copy.deepcopy(tree)),
    ],
)
def test_drop_ins_return_real_ephemerals_that_nothing_shares(operate):
    pset = gp.PrimitiveSet("main", 1)
    pset.addPrimitive(operator.add, 2)
    pset.addEphemeralConstant("low", partial(random.randint, 0, 1))
    pset.addEphemeralConstant("high", partial(random.randint, 1, 2))
    random.seed(1)
    parent = gp.PrimitiveTree(gp.genFull(pset, 3, 3))
    children = [child for _ in range(20) for child in operate(copy.deepcopy(parent), pset)]
    nodes = [node for tree in (parent, *children) for node in tree]
    constants = [node for node in nodes if node.name in ("low", "high")]
    assert len(set(map(id, constants))) == len(constants) > 40
    assert all(node is pset.mapping[node.name] or type(node) is pset.mapping[node.name] for node in nodes)
    assert {(node.name, node.value) for node in constants} <= {("low", 0), ("low", 1), ("high", 1), ("high", 2)}


OVERLOADED = """
import numbers
pset = gp.PrimitiveSetTyped("main", [int, float], ROOT)
for kind in (int, float):
    pset.addPrimitive(operator.add, [kind, kind], kind)
    pset.addPrimitive(operator.lt, [kind, kind], bool)
    pset.addTerminal(1, kind)
    pset.addEphemeralConstant(kind.__name__, partial(random.randint, 0, 2), kind)
pset.addPrimitive(operator.add, [bool, int], int)
pset.addPrimitive(lambda: 4, [], int, name="four")
pset.addPrimitive(float, [object], float)
pset.addTerminal(True, bool)

def score(tree):
    gp.PrimitiveTree(tree).searchSubtree(0)
    wanted = [ROOT]
    for node in tree:
        assert issubclass(node.ret, wanted.pop())
        wanted += reversed(getattr(node, "args", []))
    value = gpexp.evaluate(tree, pset.context | {"ARG0": 2, "ARG1": 0.5})
    assert value == gp.compile(tree, pset)(2, 0.5)
    return abs(value)

problem = gpexp.Problem(pset=pset, score=score, goal="max")
"""


@pytest.mark.parametrize("root", ["int", "numbers.Real", "object"])
def test_subclasses_fill_slots_and_whatever_is_printed_reads_back(study, written, root):
    mine = written(OVERLOADED.replace("ROOT", root))
    keys = {"problem": f"{mine}:problem", "runs": 1, "selection": "tournament", "population": 150, "max_depth": 4}
    results = study(**keys, generations=3, subtree_mutation_rate=0.2, point_mutation_rate=0.05)
    programs, shapes = (results.table(name, generation=3) for name in ("programs", "hyperspaces"))
    assert all(programs.program.str.contains(name).any() for name in (r"\(add\S* \(lt", "True", "four", "add:"))
    for table, column in ((programs, "program"), (shapes, "hyperspace")):
        again = results.table("schemata", generation=3, schemata=table[column].tolist())
        assert (again.schema.tolist(), again["count"].tolist()) == (table[column].tolist(), table["count"].tolist())
    restarted = study(**keys, generations=0, initial_programs=programs.program.tolist()).table("programs")
    assert restarted.program.tolist() == programs.program.tolist()
    sampled = results.table("transmission").schema.tolist()
    assert results.table("schemata", generation=0, schemata=sampled).schema.tolist() == sampled
    assert gpexp.census(programs).programs[0] <= len(programs)


def test_evaluate_takes_either_name_and_refuses_a_missing_one():
    pset = gp.PrimitiveSet("main", 2)
    pset.renameArguments(ARG0="a", ARG1="b")
    pset.addPrimitive(operator.sub, 2)
    pset.addTerminal(1)
    tree = gp.PrimitiveTree.from_string("sub(a, sub(b, 1))", pset)
    assert gpexp.evaluate(tree, pset.context | {"a": 7, "ARG1": 3}) == 5
    tree[4].value = 2
    assert gpexp.evaluate(tree, pset.context | {"ARG0": 7, "b": 3}) == 6
    with pytest.raises(InputError, match='no value is given for "b"'):
        gpexp.evaluate(tree, pset.context | {"a": 7})

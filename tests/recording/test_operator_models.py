"""The theory of one call against DEAP's own code, run on every sequence of random choices."""

import contextlib
import copy
import itertools
import operator
import random as global_random
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from deap import gp
from hypothesis import given

from gpexp import operators
from gpexp.adapters.deap.inspection import spec_in_study
from gpexp.analysis.ledger.symbol_counts import Alphabet
from gpexp.errors import NoTheory
from gpexp.evolution.models import KNOWN, model_of
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.theory.calls import CallInputs
from tests.effort import examples
from tests.recording.support import held_back
from tests.reference import breeding, replay
from tests.reference import trees as naive
from tests.support import (
    MIXED,
    SMALL,
    SUBTYPED,
    TYPED,
    XOR,
    from_deap,
    only,
    pset_of,
    random_tree,
    randoms,
    to_deap,
    to_trees,
)

WHOLE = {"x_f_": 0, "y_f_": 0, "add_f_ff": 2, "when_f_bf": 2, "no_b_": 0, "pos_b_f": 1, "not_b_b": 1}
"""Both types have terminals and functions, so DEAP's generators never fail."""
HEIGHT = operator.attrgetter("height")


def watched(function, parents):
    """The call as a recorder sees it, and what gives programs as a stored run would have them."""
    with held_back() as (scribe, frame):
        function(*map(copy.deepcopy, parents))
    (call,) = frame.calls

    def stored(trees):
        own, pset = [list(map(scribe.individuals.symbol_of, tree)) for tree in trees], call.spec.pset
        drawn = [*pset.symbols, *(each.symbol for each in pset.ephemerals)] if pset else []
        symbols = Symbols().extended([*itertools.chain(*own), *drawn])
        return Trees.of(symbols, [np.array([symbols.codes[each] for each in tree], symbols.dtype) for tree in own])

    return call, stored


def flat(tree):
    return tuple((str(getattr(node, "value", node.name)), node.ret, *getattr(node, "args", ())) for node in tree)


def matches(schema, tree):
    """A schema is a list of nodes as `flat` gives them, with "=" for a name or "#" for a whole node."""
    place = 0
    for wanted in schema:
        if wanted == "#":
            unfilled = 1
            while unfilled:
                unfilled, place = unfilled + len(tree[place]) - 3, place + 1
        elif wanted[1:] == tree[place][1:] and wanted[0] in ("=", tree[place][0]):
            place += 1
        else:
            return False
    return True


def random_schema(random, tree, codes, symbols):
    """One that the tree matches, for `matches` and as a pattern."""
    schema, pattern, place, wild = [], [], 0, random.choice(["=", "#", "=#"])
    while place < len(tree):
        choice = random.choice(["", "", *wild])
        schema.append("#" if choice == "#" else (choice or flat(tree)[place][0], *flat(tree)[place][1:]))
        pattern.append(len(symbols) if choice == "#" else symbols.blank[codes[place]] if choice else codes[place])
        place = tree.searchSubtree(place).stop if choice == "#" else place + 1
    return schema, Patterns.of(symbols, np.array(pattern), np.array([0, len(pattern)]))


def moments(outcomes, value, before):
    changes = [(sum(value(*child) for child in children) - before, chance) for children, chance in outcomes.items()]
    mean = sum(change * chance for change, chance in changes)
    return float(mean), float(sum((change - mean) ** 2 * chance for change, chance in changes))


def check(random, function, parents, twin=None, children=2):
    """The model of what a recorder sees of `function` must give the moments of `twin`, which by default is itself."""
    call, stored = watched(function, parents)
    for parent in parents:
        parent.marked = random.random() < 0.5
    examples = list(parents)

    def outcome():
        results = (twin or function)(*map(copy.deepcopy, parents))[:children]
        examples.extend(results)
        return tuple((flat(each), each.marked) for each in results)

    outcomes = replay.distribution(outcome)
    chosen = [*parents, *random.choices(examples, k=6)]
    trees = stored(chosen)
    symbols = trees.symbols
    ephemerals = np.full(len(parents[0]), -1)
    for place, number in call.marks:
        ephemerals[place] = number
    model, marks = model_of(call.spec), np.array([parent.marked for parent in parents])
    theory = model.theory_of_calls(
        CallInputs(trees.take(np.arange(len(parents))), call.spec.limits, min(children, len(parents)), ephemerals)
    )

    replaced = parents[:children]
    size = moments(outcomes, lambda tree, _: len(tree), sum(map(len, replaced)))
    assert np.ravel(theory.change(None, marks & False))[:2] == pytest.approx(size)
    alphabet = Alphabet(symbols)
    with contextlib.suppress(*[NoTheory] * (call.spec.name == "uniform_crossover")):
        for code, gain in zip(alphabet.codes, theory.symbol_gains(alphabet.codes), strict=True):
            if len(found := np.flatnonzero(trees.codes == code)):
                node = [node for each in chosen for node in flat(each)][found[0]]
                before = sum(flat(each).count(node) for each in replaced)
                assert gain == pytest.approx(
                    moments(outcomes, lambda tree, _, n=node: tree.count(n), before)[0], abs=1e-9
                )
    for index, tree in enumerate(chosen):
        schema, pattern = random_schema(random, tree, trees[index], symbols)
        if not model.needs_unknown_constants(pattern):
            before = [matches(schema, flat(each)) for each in replaced]
            every = moments(outcomes, lambda tree, _, schema=schema: matches(schema, tree), sum(before))
            marked = moments(
                outcomes,
                lambda tree, mark, schema=schema: mark and matches(schema, tree),
                marks[:children] @ np.array(before, int),
            )
            assert np.ravel(theory.change(pattern, marks)) == pytest.approx([*every, marked[0]])


def limited(random, parents):
    """A decorator of none, one or two limits, which the parents may themselves be over."""
    limits = [
        (random.choice([HEIGHT, lambda each: each.height]), max(map(HEIGHT, parents)) + random.randint(-1, 1)),
        (random.choice([len, lambda each: len(each)]), max(map(len, parents)) + random.randint(-2, 3)),
    ]
    chosen = random.sample(limits, random.choice([0, 1, 1, 2]))

    def decorate(function):
        for key, most in chosen:
            function = gp.staticLimit(key, most)(function)
        return function

    return decorate


def parents_of(random, alphabet, pset, count, depth=2):
    return [to_deap(random_tree(random, alphabet, random.choice([depth, depth, 1])), pset) for _ in range(count)]


def with_constants(random, pset, parents):
    """A terminal that was added twice, and two ephemerals, some of whose constants go into the parents."""
    pset.addTerminal(1, pset.ret)
    pset.addTerminal(1.5, pset.ret)
    pset.addTerminal(1.5, pset.ret)
    for name in ("bit", "some"):  # DEAP 1.3 keeps each in its module, and would refuse another of that name.
        vars(gp).pop(name, None)
    pset.addEphemeralConstant("bit", partial(global_random.randint, 0, 1), pset.ret)
    pset.addEphemeralConstant("some", partial(global_random.choice, [1, 7, 7]), pset.ret)
    for tree in parents:
        leaves = [place for place, node in enumerate(tree) if not node.arity and node.ret is pset.ret]
        for place in random.sample(leaves, min(len(leaves), random.randint(0, 3))):
            tree[place] = random.choice([each for each in pset.terminals[pset.ret] if isinstance(each, type)][-2:])()


@pytest.mark.parametrize(
    "crossover",
    [
        gp.cxOnePoint,
        partial(gp.cxOnePointLeafBiased, termpb=0.1),
        partial(operators.one_point_crossover, points="nodes"),
        operators.strict_one_point_crossover,
        operators.standard_crossover,
        partial(operators.standard_crossover, points="koza"),
    ],
    ids=lambda each: f"{getattr(each, 'func', each).__name__}{getattr(each, 'keywords', '')}",
)
@examples(40)
@given(random=randoms())
def test_a_crossover_s_model_equals_its_code(crossover, random):
    alphabet = random.choice([SMALL, MIXED, TYPED, SUBTYPED])
    parents = parents_of(random, alphabet, pset_of(alphabet), 2)
    check(random, limited(random, parents)(crossover), parents, children=random.choice([1, 2, 2]))


@pytest.mark.parametrize("name", ["mutNodeReplacement", "mutInsert", "mutShrink", "one", "all"])
@examples(30)
@given(random=randoms())
def test_a_mutation_s_model_equals_deap_s_code(name, random):
    global_random.seed(random.random())
    alphabet = random.choice([SMALL, WHOLE, SUBTYPED] if name != "mutInsert" else [SMALL, WHOLE])
    parents = parents_of(random, alphabet, pset := pset_of(alphabet), 1, 3 if name == "mutShrink" else 2)
    with_constants(random, pset, parents)
    options = {"mode": name} if name in ("one", "all") else {} if name == "mutShrink" else {"pset": pset}
    check(random, limited(random, parents)(partial(getattr(gp, name, gp.mutEphemeral), **options)), parents)


@pytest.mark.parametrize("generator", [gp.genFull, gp.genGrow, gp.genHalfAndHalf])
@examples(15)
@given(random=randoms())
def test_mut_uniform_s_model_equals_deap_s_code(generator, random):
    global_random.seed(random.random())
    thin, deep = {"x": 0, "y": 0, "NOT": 1, "ID": 1}, {"x": 0, "NOT": 1, "AND": 2}
    subtyped = {"x_n_": 0, "one_i_": 0, "abs_n_i": 1, "mod_i_in": 2}
    alphabet, most = random.choice([(SMALL, 1), (WHOLE, 1), (subtyped, 1), (thin, 3), (deep, 2)])
    parents = parents_of(random, alphabet, pset := pset_of(alphabet), 1)
    if alphabet == thin:
        with_constants(random, pset, parents)
    expr = partial(generator, min_=random.randint(0, most), max_=most)
    check(random, limited(random, parents)(partial(gp.mutUniform, expr=expr, pset=pset)), parents)


def both_of_uniform(one, other):
    if not naive.alike(one, other):
        return naive.uniform([(one, other), (other, one)])
    pairs = naive.uniform([((one[0],), (other[0],)), ((other[0],), (one[0],))])
    for below in zip(one[1:], other[1:], strict=True):
        pairs = [(((*a, c), (*b, d)), x * y) for (a, b), x in pairs for (c, d), y in both_of_uniform(*below)]
    return pairs


def twin_of(name, alphabet, pset):
    """A drop-in that draws through NumPy, as a DEAP function that draws from its naive twin."""

    def draw(*trees):
        parents, weighted = list(map(from_deap, trees)), gp.random.weighted
        if name == "uniform_crossover":
            children = weighted(both_of_uniform(*parents))
        elif name == "size_fair_crossover":
            children = [weighted(breeding.crossed(*order, only("size-fair"))) for order in (parents, parents[::-1])]
        else:
            rates = {
                "hoist": only("hoist"),
                "permutation": only("permutation"),
                "gaussian": only("gaussian"),
                "point_mutation": {"point_mutation_rate": 0.25},
            }
            keys = {"crossover": "none", "mutation_depth": 1} | rates.get(name, {f"{name}_rate": 1})
            children = [weighted(list(breeding.children(parents, [Fraction(1)], alphabet, keys).items()))]
        for tree, child in zip(trees, children, strict=True):
            list.__setitem__(tree, slice(None), to_deap(child, pset))
        return trees

    return draw


DRAWN_THROUGH_NUMPY = {
    "uniform_crossover": {},
    "size_fair_crossover": {},
    "hoist": {},
    "permutation": {},
    "gaussian": {"sd": 1.0},
    "point_mutation": {"rate": 0.25},
    "subtree_mutation": {"depth": 1},
    "headless_chicken": {"depth": 1},
}


@pytest.mark.parametrize("name", DRAWN_THROUGH_NUMPY)
@examples(20)
@given(random=randoms())
def test_a_drop_in_s_model_equals_its_twin(name, random):
    alphabet, options = random.choice([SMALL, TYPED]), DRAWN_THROUGH_NUMPY[name]
    parents = parents_of(random, alphabet, pset := pset_of(alphabet), 1 + name.endswith("crossover"))
    decorate, function = (
        limited(random, parents),
        partial(getattr(operators, name), **options, **({"pset": pset} if options else {})),
    )
    check(random, decorate(function), parents, decorate(twin_of(name, alphabet, pset)))


def test_every_model_is_tested_above():
    models = {name for name, known in KNOWN.items() if known.model and known.is_operator}
    by_code = {name for name in models if hasattr(gp, name) or "one_point" in name or name == "standard_crossover"}
    assert len(by_code) == 10
    assert {name for name in models if "gplearn" not in name} == by_code | DRAWN_THROUGH_NUMPY.keys()


def theory_of(function, texts, pset, *schemata):
    parents = [to_deap(naive.read(text), pset) for text in texts]
    call, stored = watched(function, parents)
    trees = stored(parents)
    symbols = trees.symbols
    theory = model_of(call.spec).theory_of_calls(CallInputs(trees, call.spec.limits, len(trees)))
    measures = [*(Patterns.parse([each], symbols) for each in schemata), None]
    return [value.item() for each in measures for value in theory.change(each, np.zeros(len(texts), bool))[:2]]


def test_reference_values():
    pset, limit, schema = pset_of(XOR), gp.staticLimit(HEIGHT, 2), "(AND (OR = =) (= = x2))"
    pair = ["(AND (OR x1 x2) (NAND x1 x2))", "(AND (OR x1 x1) x2)"]
    mutate = partial(gp.mutUniform, expr=partial(gp.genFull, min_=0, max_=1), pset=pset)
    for function, texts, wanted in (
        (gp.cxOnePoint, pair, [13 / 24 - 1, 143 / 576, 0, 0]),
        (limit(gp.cxOnePoint), pair, [17 / 24 - 1, 119 / 576, 34 / 3 - 12, 14 / 9]),
        (mutate, pair[:1], [17 / 56 - 1, 663 / 3136, 46 / 7 - 7, 257 / 49]),
        (limit(mutate), pair[:1], [33 / 56 - 1, 759 / 3136, 6 - 7, 23 / 7]),
    ):
        assert theory_of(function, texts, pset, schema) == pytest.approx(wanted)


def test_a_mutation_that_can_raise_has_no_model():
    pset = pset_of(TYPED)
    parent, mutate = to_trees([("x_f_",)], TYPED), partial(gp.mutUniform, expr=partial(gp.genFull, min_=1, max_=1))
    for function in (gp.mutInsert, mutate):
        with pytest.raises(IndexError):
            replay.distribution(lambda function=function: str(function(to_deap(("x_f_",), pset), pset=pset)))
        theory = model_of(spec_in_study(function)).theory_of_calls(CallInputs(parent, ()))
        with pytest.raises(NoTheory, match="some type has no terminal"):
            theory.change(None, np.zeros(1, bool))

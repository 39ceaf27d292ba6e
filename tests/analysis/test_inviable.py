"""Inviable code against trying every replacement, and the tables that rest on counting symbols."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

import gpexp
from gpexp.adapters.deap.nodes import nodes_of
from gpexp.analysis.ledger.inviable import edited_and_protected
from gpexp.evolution.loop import evolve
from gpexp.evolution.scheme import scheme_of
from gpexp.experiments.study.resolve import resolve_runnable
from gpexp.problems import ant
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.theory.child import Source
from tests.recording import styles
from tests.reference import trees as naive
from tests.reference.theory import Generation
from tests.support import LEVEL, OPERATORS, XOR, from_trees, only, to_trees


def first_generation(**keys):
    settings, problem = resolve_runnable({"engine": "compiled", "population": 25} | keys)
    return problem, next(evolve(settings, problem, 0)).population


def marks(problem, programs):
    return [each.tolist() for each in np.split(problem.inviable_flat(programs), programs.offsets[1:-1])]


@pytest.mark.parametrize(
    "keys",
    [
        {"problem": "xor", "initial_depth": [2, 3]},
        {"problem": "multiplexer", "address_bits": 1, "initial_depth": [2, 3]},
    ],
)
def test_boolean_code_is_inviable_if_no_replacement_changes_a_case(keys):
    problem, programs = first_generation(**keys)
    alphabet = {symbol.name: symbol.arity for symbol in programs.symbols}
    leaves = [(name,) for name, arity in alphabet.items() if not arity]
    grafts = [(name, *below) for name, arity in alphabet.items() for below in product(leaves, repeat=arity)]
    for tree, ours in zip(from_trees(programs), marks(problem, programs), strict=True):
        errors = problem.errors_flat(to_trees([tree], alphabet))
        changed = (
            to_trees([naive.replaced(tree, path, each) for each in grafts], alphabet) for path in naive.paths(tree)
        )
        assert ours == [bool((problem.errors_flat(each) == errors).all()) for each in changed]
    assert 0.03 < problem.inviable_flat(programs).mean() < 0.6


def test_the_last_of_many_cases_counts():
    problem, programs = first_generation(problem="even-parity", inputs=12)
    names = [node.value for node in nodes_of(problem.pset) if not node.arity]
    every = "".join(f"(AND {name} " for name in names[1:]) + names[0] + ")" * 11
    (ours,) = marks(
        problem,
        parse_all([f"(OR {every} (AND {names[0]} (NOR {names[1]} (NAND {names[1]} {names[1]}))))"], programs.symbols),
    )
    assert not any(ours[:24])
    assert ours[24:26] == [False, True]


def test_inc_ignore_s_is_all_after_the_first_ignore():
    problem, programs = first_generation(problem="inc-ignore")
    chains = parse_all(["(INC (IGNORE (INC 0)))", "(INC 0)", "(IGNORE 0)"], programs.symbols)
    assert marks(problem, chains) == [[False, False, True, True], [False, False], [False, True]]


def test_the_ant_s_is_what_it_never_reaches():
    problem, programs = first_generation(problem="ant", initial_depth=[2, 4])
    for tree, ours in zip(from_trees(programs), marks(problem, programs), strict=True):
        food = {(r, c) for r, row in enumerate(ant.TRAIL.split()) for c, cell in enumerate(row) if cell == "#"}
        place, heading, steps, reached, waiting = (0, 0), (0, 1), 0, set(), []
        while steps < 600 and food:
            reached.add(path := waiting.pop() if waiting else ())
            name, *below = naive.at(tree, path)
            ahead, paths = ((place[0] + heading[0]) % 32, (place[1] + heading[1]) % 32), naive.paths(tree)
            children = [each for each in paths if each[:-1] == path and each]
            waiting += [children[ahead not in food]] if name == "if_food_ahead" else children[::-1]
            steps += not below
            place = ahead if name == "move" else place
            heading = {"left": (-heading[1], heading[0]), "right": (heading[1], -heading[0])}.get(name, heading)
            food.discard(place)
        assert ours == [path not in reached for path in naive.paths(tree)]


def test_regression_s_is_an_estimate(study):
    problem, programs = first_generation(problem="regression")
    texts = ["(mul (sub x x) (add x 0.5))", "(div (add x x) (sub x x))", "(div (sub x x) (add x 3))"]
    found = marks(problem, parse_all(texts, with_constants(programs.symbols, texts)))
    assert found == [[False] * 4 + [True] * 3, [False, *[True] * 3, *[False] * 3], [False] * 7]
    assert study(problem="regression", runs=1, generations=1).table("inviable").estimated.all()


@pytest.mark.parametrize("name", [*OPERATORS, "subtree"])
def test_the_chance_of_cutting_only_inviable_code_matches_the_operator_s_draws(name):
    keys = only(name) if name in OPERATORS else {"crossover_rate": 0, "subtree_mutation_rate": 1}
    keys |= {"problem": "multiplexer", "address_bits": 1, "initial_depth": [2, 3], "population": 25}
    if name == "gaussian":
        programs = ["(add 0.5 (mul (sub x x) (add 0.1 0.2)))", "(mul 0.3 x)", "(sub x (mul 0.0 (div 0.7 x)))"]
        keys = only(name) | {"problem": "regression", "population": 25, "initial_programs": programs}
    settings, problem = resolve_runnable(keys | {"initial_method": "full", "engine": "compiled"})
    breeding, first = scheme_of(settings).breeding, next(evolve(settings, problem, 0))
    inviable = problem.inviable_flat(first.population)
    chance = breeding.operators[0].theory(Source(first.population, first.p, first.p)).chance_within(inviable)
    many, rng = first.population.take(np.tile(np.arange(25), 1600)), np.random.default_rng(1)
    births = breeding.draw(many, first.scores, np.arange(0), lambda n, rng: rng.choice(25, n, p=first.p), problem, rng)
    protected = edited_and_protected(many, problem.inviable_flat(many), births, breeding.mix)[1].sum()
    assert stats.binomtest(protected, len(many), chance).pvalue > LEVEL
    assert name == "hoist" or stats.binomtest(protected, len(many), 1.5 * chance).pvalue < LEVEL


def test_the_table_s_shares_and_its_account_of_growth(study):
    results = study("inc-ignore", runs=1, population=40, generations=12, point_mutation_rate=0.02, engine="compiled")
    table, growth = results.table("inviable"), results.table("growth")
    row, births = table.iloc[5], results.table("births", generation=6)
    now, after = results.stored[0].generations([5, 6])
    read = np.array([[*codes, 1].index(1) + 1 for codes in map(list, now.population)]).clip(None, now.population.sizes)
    sizes, edits = now.population.sizes, results.table("edits", generation=6)
    assert row.inviable_share == pytest.approx(1 - read.sum() / sizes.sum())
    assert row.crossover_chance == pytest.approx(now.p @ (1 - read / sizes))
    assert row.point_mutation_chance == pytest.approx(
        now.p @ (0.98 ** read.clip(None, sizes - 1) - 0.98 ** (sizes - 1))
    )
    protected = edits.groupby("child").cut.min() >= read[births.parent[edits.child.unique()]]
    assert row.protected_share == pytest.approx(protected.mean())
    assert (births.fitness == now.scores[births.parent])[protected.index[protected]].all()
    assert table.neutral_share[:-1].tolist() == growth.equal.tolist()
    assert table.by_selection[:-2].tolist() == pytest.approx(growth.selection_effect[1:].tolist())
    # Selection that sees only who is protected gives each edited child the mean chance of its group.
    p = protected.to_frame().assign(p=after.p[protected.index]).groupby("cut").p.transform("mean")
    assert row.by_protection + row.by_removal_bias == pytest.approx((p - p.mean()) @ births["size"][protected.index])
    assert row.by_protection == pytest.approx((p - p.mean()) @ sizes[births.parent[protected.index]])


def recorded(folder, style="generational"):
    with gpexp.Recorder(folder, toolbox=(toolbox := styles.toolbox_with(limit=4))):
        styles.run_loop(getattr(styles, style), toolbox, styles.population(), 3)
    return gpexp.load(folder, jobs=1)


def test_a_script_s_inviable_code_is_said_to_be_unknown(tmp_path):
    table = recorded(tmp_path).table("inviable")
    assert table.inviable_share.isna().all()
    assert table.neutral_share[:-1].notna().all()
    assert set(table.reason) == {"gpexp does not know what the symbols mean"}


@pytest.mark.parametrize("keys", [{"max_depth": 2, "elitism": 1, "point_mutation_rate": 0.125}, {}])
def test_symbols_beside_price_s_prediction_and_the_exact_one(study, keys):
    results = study(problem="xor", population=8, generations=2, runs=1, **keys)
    now, after = results.stored[0].generations([1, 2])
    trees, scores = from_trees(now.population), now.scores.astype(int).tolist()
    theory = Generation(trees, scores, XOR, keys)
    for row in results.table("symbols", generation=1).itertuples():
        fragment = [(row.symbol, *[("#",)] * XOR[row.symbol])]
        counts, later = (
            [len(naive.instances(fragment, each)) for each in own] for own in (trees, from_trees(after.population))
        )
        assert (row.count, row.next_count) == (sum(counts), sum(later))
        assert row.expected == pytest.approx(float(theory.instances(fragment)[0]))
        if not keys:  # Price's own form; and with no limit, crossover favours no symbol.
            change = np.cov(now.scores, counts, bias=True)[0, 1] / now.scores.mean()
            assert [row.price, row.expected] == pytest.approx([sum(counts) + 8 * change] * 2)


def test_a_script_s_symbols_add_up_to_its_ledger(tmp_path):
    results = recorded(tmp_path)
    table, ledger = results.table("symbols").dropna(subset="next_count"), results.table("ledger")
    assert set(table.symbol) == {"add", "mul", "neg", "x", "constants"}
    sums = table.groupby("generation")[["count", "price", "expected"]].sum()
    assert ((sums.expected - sums["count"]) / 40).tolist() == pytest.approx(
        ledger.groupby("generation").expected.sum().tolist()
    )
    assert ((sums.price - sums["count"]) / 40).tolist() == pytest.approx(
        ledger.query("stage == 'selection'").expected.tolist()
    )

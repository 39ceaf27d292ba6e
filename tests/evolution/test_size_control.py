from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy import stats

import gpexp
from gpexp.analysis.notices import control_notices
from gpexp.programs.notation.parsing import parse_all
from gpexp.selection import SELECTIONS
from gpexp.selection.base import NO_DRAWS, Candidates
from gpexp.theory.size.mean import next_size
from tests.support import LEVEL, LINEAR, random_case, randoms, scheme_for, symbols_of


def controlled(lengths, scores, **keys):
    programs = parse_all([f"(0)^{length}" for length in lengths], symbols_of(LINEAR))
    candidates = Candidates.of(programs, np.array(scores, float), "max")
    return scheme_for({"goal": "max"} | keys).chances(candidates, None, np.random.default_rng(1))


def outcome(chances):
    return chances.p.tolist(), chances.control_failed


@given(randoms())
def test_the_ceiling_is_met_by_the_least_tilt(random):
    exact = [name for name, scheme in SELECTIONS.items() if not scheme.may_estimate]
    case = random_case(random, elitism=0, selection=random.choice(exact))
    candidates, programs = case.candidates, case.candidates.programs
    pool = case.scheme.pool(candidates, case.scheme.chances(candidates, None, NO_DRAWS).p)
    free = next_size(pool, case.mix).mean
    ceiling = max(free * random.uniform(0.6, 1.1), 1)
    p, _, _, failed = scheme_for(case.keys | {"max_mean_size": ceiling}).chances(candidates, None, NO_DRAWS)
    reached, selectable = next_size(replace(pool, p=p), case.mix).mean, pool.p > 0

    if free <= ceiling * (1 + 1e-12):
        assert (p.tolist(), failed) == (pool.p.tolist(), False)
    elif failed:
        assert reached > ceiling
        assert set(programs.sizes[p > 0]) == {programs.sizes[selectable].min()}
    else:
        assert reached == pytest.approx(ceiling, rel=1e-9)
        sizes, log_ratio = programs.sizes[selectable], np.log(p[selectable] / pool.p[selectable])
        assert np.polyval(np.polyfit(sizes, log_ratio, 1), sizes) == pytest.approx(log_ratio, abs=1e-9)


def test_a_hole_is_never_selected_unless_nothing_else_is_left():
    assert controlled([2, 5, 6, 9], [1, 1, 1, 3], hole_sizes=[5, 6]).p.tolist() == [0.25, 0, 0, 0.75]
    assert outcome(controlled([5, 6], [1, 3], hole_sizes=[5, 6])) == ([0.25, 0.75], True)


def test_tarpeian_strikes_its_share_of_the_large():
    p = controlled([2, 8] * 5000, [1] * 10_000, tarpeian_rate=0.3).p
    assert (p[::2] > 0).all()
    assert stats.binomtest(int((p[1::2] == 0).sum()), 5000, 0.3).pvalue > LEVEL


def test_covariant_parsimony_stops_growth_above_its_size():
    lengths, scores = np.array([3, 5, 8, 12]), [10, 12, 11, 15]
    assert controlled(lengths, scores, parsimony_size=6).p @ lengths == pytest.approx(7)
    assert controlled(lengths, scores, parsimony_size=7).p == pytest.approx(np.array(scores) / 48)
    assert controlled(lengths, [0.1] * 4, parsimony_size=1, selection="tournament").p == pytest.approx([0.25] * 4)


def test_the_ceiling_holds_inc_ignore(study):
    results = study("inc-ignore", runs=1, generations=150, max_mean_size=500, engine="compiled")
    expected = results.table("predictions").query("theorem == 'size'").expected
    assert expected.max() == pytest.approx(500)
    assert not list(control_notices(results))


def test_a_ceiling_out_of_reach_is_reported(study, caplog):
    study(problem="one-then-zeros", runs=1, generations=1, max_mean_size=2)
    assert "even the smallest selectable programs were too large" in caplog.text


def test_covariant_parsimony_stops_growth_where_fitness_would_turn_negative():
    lengths = np.array([1, 2, 3, 3, 9, 12])
    p, _, _, failed = controlled(lengths, [0, 0, 1, 0, 1, 1], parsimony_size=2)
    assert (p @ lengths, failed) == (pytest.approx(5), False)
    assert controlled(lengths, [0, 0, 0, 0, 1, 1], parsimony_size=2).control_failed


@pytest.mark.parametrize("penalty", [-1e308, -1e200])
def test_covariant_parsimony_treats_a_huge_penalty_as_infinite(penalty):
    keys = {"parsimony_size": 2, "selection": "tournament"}
    lengths, scores = [3, 5, 8, 12, 20], [10, 12, 11, 15]
    expected = controlled(lengths, [*scores, -np.inf], **keys).p
    assert len(set(expected)) == 5
    assert controlled(lengths, [*scores, penalty], **keys).p.tolist() == expected.tolist()
    huge = controlled(lengths[:4], np.array(scores) * 1e307, parsimony_size=2).p
    assert huge == pytest.approx(controlled(lengths[:4], scores, parsimony_size=2).p)


@pytest.mark.parametrize("copies", [(1, 2), (4, 3), (5, 2), (3, 7)])
def test_covariant_parsimony_leaves_two_kinds_of_program_tied(copies):
    """A straight line goes through any two points, so it takes away the whole difference."""
    programs = ["x1"] * copies[0] + ["(AND (OR x1 x2) (NAND x1 x2))"] * copies[1]
    keys = {"problem": "xor", "crossover": "none", "selection": "tournament", "parsimony_size": 1.5}
    assert gpexp.predict(programs, "x1", settings=keys).expected[0] == pytest.approx(copies[0])
    infinite = gpexp.infinite_population(keys | {"initial_programs": programs, "generations": 1})
    assert infinite.mean_size[1] == pytest.approx(infinite.mean_size[0])

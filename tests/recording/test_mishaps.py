"""Scripts that end badly, or have a bug of their own."""

import itertools
import random

import numpy as np
import pytest
from deap import algorithms

import gpexp
from gpexp.analysis.report.script import notices
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees
from gpexp.recording.accounts import NOT_WHOLE
from tests.recording.styles import generational, population, run_loop, scored, toolbox_with
from tests.recording.support import lengths, recorded


def evolve(toolbox, people, generations=3):
    algorithms.eaSimple(people, toolbox, 0.5, 0.2, generations, verbose=False)


def failing(toolbox, people):
    children = generational(toolbox, people)
    return children if random.random() < 0.8 else 1 / 0


def in_epochs(toolbox):
    people = population()
    for left in (2, 1, 0):
        evolve(toolbox, people)
        1 / left


@pytest.mark.parametrize(
    ("script", "error", "finished"),
    [
        (lambda toolbox: evolve(toolbox, population()), OSError("no plot"), True),
        (lambda toolbox: run_loop(generational, toolbox, population()), OSError(), True),
        (lambda toolbox: run_loop(generational, toolbox, population()), SystemExit(2), True),
        (lambda toolbox: run_loop(failing, toolbox, population(), 50), ZeroDivisionError(), False),
        (in_epochs, ZeroDivisionError(), False),
        (lambda toolbox: run_loop(generational, toolbox, population()), SystemExit(0), True),
    ],
)
def test_a_run_is_finished_unless_an_error_broke_off_its_loop(tmp_path, script, error, finished):
    for _ in range(2):  # The second time, it is only recognised.
        with pytest.raises(type(error)), gpexp.Recorder(tmp_path):
            script(toolbox_with())
            raise error
        assert [run.finished for run in gpexp.load(tmp_path, jobs=1).stored] == [finished]


def broken(toolbox, people):
    """A clone that has lost its last node in an operator."""
    toolbox.register("mutate", lambda tree: (tree.pop(), tree)[1:])
    return toolbox.mutate(toolbox.clone(max(people, key=len)))[0]


@pytest.mark.parametrize(("when", "known"), [({2}, [1, 2, 4, 5]), ({0}, [2, 3, 4, 5])])
def test_broken_trees_that_are_thrown_away_cost_the_verdict_but_not_the_run(tmp_path, when, known):
    clock = itertools.count()

    def step(toolbox, people):
        children = generational(toolbox_with(), people)
        if next(clock) in when:
            broken(toolbox, people)
        return children

    _, results = recorded(tmp_path, lambda toolbox: run_loop(step, toolbox, population()))
    assert lengths(results) == [6]
    assert sorted(set(results.table("births").generation)) == known
    assert not results.verdicts().applies.any()
    assert NOT_WHOLE in results.verdicts().detail[0]
    assert gpexp.verify(tmp_path).empty
    assert results.report(all_figures=True).exists()
    assert (tmp_path / "figures/ledger.png").exists() == (1 in known)  # Its sums start from generation 0.
    if 1 in known:
        assert results.figure_data("ledger").generation.max() == 2


def test_a_broken_tree_in_a_generation_stops_the_recording_in_plain_words(tmp_path, caplog):
    def step(toolbox, people):
        return [broken(toolbox, people), *generational(toolbox_with(), people)[1:]]

    assert lengths(recorded(tmp_path, lambda toolbox: run_loop(step, toolbox, population(), 1))[1]) == [1]
    assert f"{NOT_WHOLE}, and has one in a generation" in caplog.text
    assert "Traceback" not in caplog.text
    assert gpexp.verify(tmp_path).empty


def test_whole_trees_are_those_that_can_be_read_to_their_very_end():
    def rest(codes):
        """What is left after one tree, or None if there is too little."""
        if not codes:
            return None
        left = codes[1:]
        for _ in range(codes[0]):
            left = None if left is None else rest(left)
        return left

    symbols = Symbols(Symbol(f"f{arity}", arity) for arity in range(3))
    lists = [each for size in range(4) for each in itertools.product(range(3), repeat=size)]
    for pair in itertools.product(lists, repeat=2):
        programs = Trees.of(symbols, [np.array(each, np.uint8) for each in pair])
        assert programs.are_whole() == all(rest(each) == () for each in pair), pair


def test_the_report_says_if_the_children_are_thrown_away(tmp_path):
    def step(toolbox, people):
        parents = list(map(toolbox.clone, toolbox.select(people, len(people))))
        toolbox.mate(*map(toolbox.clone, parents[:2]))
        return scored(algorithms.varAnd(parents, toolbox, 0, 0.3))

    _, results = recorded(tmp_path, lambda toolbox: run_loop(step, toolbox, population()))
    assert list(notices(results)) == [
        "The script calls cxOnePoint, but nothing that it changed is in any generation. Is what it returns kept?"
    ]


def test_a_variant_may_be_named_by_a_number_but_settings_must_be_a_dict(tmp_path):
    for variant in (3, "3", "big"):
        with gpexp.Recorder(tmp_path, variant=variant):
            evolve(toolbox_with(), population())
    assert [each.name for each in gpexp.load(tmp_path).variants] == ["3", "big"]
    with pytest.raises(gpexp.InputError, match="should be a dict"):
        gpexp.Recorder(tmp_path, settings="target=0")

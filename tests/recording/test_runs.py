"""Where a script's runs begin and end."""

import contextlib
import copy
import pickle
import random
from collections import Counter
from functools import partial

import pytest
from deap import algorithms, gp, tools

import gpexp
from gpexp.adapters.watch import Watch
from gpexp.recording.accounts import Accounts
from gpexp.recording.destination import Destination
from gpexp.recording.history.genealogy import Genealogy
from gpexp.recording.history.tables import History
from gpexp.recording.spool import Reader
from gpexp.store.script import extracts
from gpexp.store.script.publishing import Publisher
from tests.processes import same_tables
from tests.recording import styles
from tests.recording.styles import (
    PSET,
    assert_births_rebuild,
    generational,
    population,
    run_loop,
    stored_texts,
    toolbox_with,
)
from tests.recording.support import assert_stages_sum, lengths, recorded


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


def test_a_script_that_sets_one_seed_again_has_one_run(tmp_path):
    def script(toolbox):
        for seed in (1, 1, 2, 1, 2):
            run_loop(generational, toolbox, population(seed=seed), 3, tools.Statistics())

    assert lengths(recorded(tmp_path, script)[1]) == [4, 4]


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
        assert replacement.observed[replacement.generation.isin([0, 2, 4])].tolist() == pytest.approx([0] * 9)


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


def test_a_run_in_many_segments_reads_as_one(tmp_path, monkeypatch):
    def stored(name):
        watch = Watch(spool := tmp_path / f"{name}-events")
        spool.mkdir()
        run_loop(styles.with_hall_of_fame, toolbox_with(), population(), 12, tools.Statistics())
        watch.stop()
        (folder := tmp_path / name).mkdir()
        with contextlib.closing(History(spool)) as history:
            for page in Reader(spool).unread(is_over=True):
                history.add(*page)
            Publisher(
                Accounts(Genealogy(history), None, None), Destination(folder, "v", {}), "", 0, is_final=True
            ).publish()
        return gpexp.load(folder, jobs=1)

    whole = stored("whole")
    monkeypatch.setattr(extracts, "SEGMENT_NODES", 0)
    monkeypatch.setattr(extracts, "SEGMENT_POPULATIONS", 0)
    cut = stored("cut")
    assert [len(each.stored[0].record.segments) for each in (whole, cut)] == [1, 13]
    same_tables(cut, whole, "individuals", "births", "edits", "ledger")


def test_populations_at_lines_of_their_own_are_each_a_run(tmp_path):
    def script(toolbox):
        one, other = population(30), population(30, None)
        for _ in range(4):
            one = generational(toolbox, one)
            other = generational(toolbox, other)
        tools.selBest(one, 1)
        tools.selBest(other, 1)

    assert lengths(recorded(tmp_path, script)[1]) == [5, 5]


def test_a_migration_s_line_is_not_taken_where_founders_were_mended(tmp_path):
    def script(toolbox):
        islands = [tools.selBest(population(33, seed)[:30], 30) for seed in range(3)]
        for generation in range(1, 11):
            islands = [styles.plus(toolbox, island) for island in islands]
            if generation % 5 == 0:
                tools.migRing(islands, 3, tools.selBest, tools.selWorst)

    assert lengths(recorded(tmp_path, script)[1]) == [11] * 3

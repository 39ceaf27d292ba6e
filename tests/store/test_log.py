import json

import numpy as np
import pandas as pd
import pytest

import gpexp
from gpexp import InputError, problems
from gpexp.evolution.loop import evolve
from gpexp.store import writer

EVERY_OPERATOR = {
    "problem": "xor",
    "population": 12,
    "runs": 1,
    "generations": 230,
    "selection": "tournament",
    "elitism": 1,
    "crossover_rate": 0.5,
    "subtree_mutation_rate": 0.2,
    "headless_chicken_rate": 0.2,
    "point_mutation_rate": 0.01,
    "max_size": 25,
    "tarpeian_rate": 0.2,
}


def test_the_log_is_lossless(study):
    run = study(**EVERY_OPERATOR).stored[0]
    live = list(evolve(run.settings, problems.build(run.settings), 0))
    assert [number for segment in run.log.segments for number in segment.snapshots] == [0, 100, 200]
    for numbers in (range(231), [7, 150, 151, 230]):
        for number, stored in zip(numbers, run.generations(numbers), strict=True):
            assert np.array_equal(stored.population.codes, live[number].population.codes)
            assert np.array_equal(stored.population.offsets, live[number].population.offsets)
            assert np.array_equal(stored.scores, live[number].scores)
            assert np.array_equal(stored.p, live[number].p)


def test_long_programs_are_stored_as_births(study):
    results = study(
        problem="flat", initial_programs=["(0)^500000"], population=20, generations=120, runs=1, engine="compiled"
    )
    assert [segment.snapshots for segment in results.stored[0].log.segments] == [[0], []]
    assert sum(path.stat().st_size for path in results.folder.rglob("*.parquet")) < 150_000
    programs = results.table("programs", generation=120)
    assert programs["count"].sum() == 20


def test_a_summary_keeps_the_same_counts_and_names_what_it_lacks(study, monkeypatch):
    monkeypatch.setattr(writer, "SEGMENT_BYTES", 2000)
    full, summary = (study(**EVERY_OPERATOR | {"generations": 30, "log": log}) for log in ("full", "summary"))
    census = ["behaviours", "schemata", "schemata_log2", "schemata_log2_error"]
    for name in ("runs", "hyperspaces"):
        pd.testing.assert_frame_equal(summary.table(name), full.table(name))
    pd.testing.assert_frame_equal(*(each.table("generations").drop(columns=census) for each in (summary, full)))
    assert summary.table("generations")[census].isna().all(axis=None)
    assert len(list(summary.folder.rglob("*-programs.parquet"))) == 1
    for name in ("programs", "schemata", "predictions", "verdicts", "growth"):
        with pytest.raises(InputError, match=f'log = "summary" does not keep the {name} table'):
            summary.table(name)


def test_a_newer_format_is_refused(study):
    manifest = study("xor", runs=1, generations=0).folder / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="format version 99, which is newer"):
        gpexp.load(manifest.parent)

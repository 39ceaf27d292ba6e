"""Results come from the runs that are there."""

import shutil

import pytest

import gpexp
from gpexp import InputError
from gpexp.analysis.tables import TABLE_NAMES
from gpexp.store import cache, manifest, writer
from tests.processes import same_tables

SMALL = {"crossover": ["standard"], "runs": 2, "generations": 3, "population": 12}


def test_derived_tables_follow_the_content_and_the_code(study, monkeypatch):
    small, large = (study("xor", **SMALL | {"population": size}) for size in (12, 40))
    small.table("generations")
    shutil.copytree(large.folder, small.folder, dirs_exist_ok=True)
    copied = gpexp.load(small.folder, jobs=1)
    same_tables(copied, large, "generations")
    assert cache.has(copied.stored[0], "census-fixed")
    monkeypatch.setattr(cache, "source_digest", lambda: "another gpexp")
    assert not cache.has(copied.stored[0], "census-fixed")


def test_an_old_report_never_passes_for_current(study, monkeypatch, caplog):
    keys = {"problem": "xor", "log": "summary", "runs": 1, "generations": 1}
    results = study(**keys, report=True)
    page = results.folder / "report.html"
    assert gpexp.verify(results.folder).empty
    assert "<iframe" in study(None, results.folder, **keys)._repr_html_()
    with monkeypatch.context() as patch:
        patch.setattr(cache, "source_digest", lambda: "another gpexp")
        assert gpexp.verify(results.folder).file.tolist() == ["report.html"]

    extended = study(None, results.folder, **keys | {"runs": 2})
    for text in (caplog.text, page.read_text(), extended._repr_html_(), gpexp.verify(results.folder).problem[0]):
        assert "out of date" in text
    assert "out of date" not in extended.report().read_text()
    assert gpexp.verify(results.folder).empty


@pytest.mark.parametrize("source", ["another study", "another run"])
def test_a_run_that_belongs_elsewhere_is_named_left_out_and_never_extended(study, source):
    results = study("xor", **SMALL)
    stranger = (study("xor", **SMALL, seed=2).stored[1] if source == "another study" else results.stored[0]).folder
    place = shutil.copytree(stranger, results.stored[1].folder, dirs_exist_ok=True)
    before = {path: path.read_bytes() for path in place.iterdir()}
    assert gpexp.verify(results.folder).to_numpy().tolist() == [
        ["runs/000/0001/run.json", "belongs to another study, or to another run of this one"]
    ]
    with pytest.raises(InputError, match="belongs to another study"):
        study("xor", results.folder, **SMALL | {"generations": 5})
    assert gpexp.load(results.folder).table("runs").run.tolist() == [0]
    assert {path: path.read_bytes() for path in place.iterdir()} == before


@pytest.mark.parametrize("name", ["run.json", "000000-individuals.parquet"])
def test_one_damaged_run_does_not_hide_the_others(study, caplog, name):
    results = study("xor", **SMALL)
    (results.stored[0].folder / name).write_bytes(b"{")
    damaged = gpexp.load(results.folder, jobs=1)
    assert "1 of 2 runs are left out of every table" in caplog.text
    for table in set(TABLE_NAMES) - {
        "verdicts",
        "scheme",
        "objectives",
        "advice",
        "statistics",
        "offspring",
        "test_rows",
    }:
        assert set(damaged.table(table).run) == {1}
    with pytest.raises(InputError, match="is damaged"):
        damaged.table("programs", run=0)


def test_a_replay_names_changed_versions(study, monkeypatch, caplog):
    folder = study("xor", **SMALL).folder
    monkeypatch.setattr(manifest, "version", lambda name: "99")
    assert gpexp.verify(folder, replay=True, jobs=1).empty
    assert "numpy" in caplog.text
    assert "(now 99)" in caplog.text


@pytest.fixture
def interrupted(study, monkeypatch):
    """Runs a study that is stopped as soon as it has stored some generations past the tenth."""

    def run(*arguments, **keys):
        def add(self, generation, add=writer.RunWriter.add):
            add(self, generation)
            if generation.number == 12:
                self.flush()
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(writer.RunWriter, "add", add)
            study(*arguments, **keys)

    return run


@pytest.mark.parametrize("log", ["full", "summary"])
def test_an_extension_can_be_taken_back_and_made_again(study, interrupted, log):
    keys, tables = SMALL | {"log": log}, TABLE_NAMES if log == "full" else ["generations", "hyperspaces"]
    original, folder = study("xor", **keys), study("xor", **keys).folder
    interrupted("xor", folder, **keys | {"generations": 10**6})
    same_tables(study("xor", folder, **keys), original, *tables)
    for more in ({"runs": 3}, {"crossover": ["none", "standard"]}, {"crossover": ["standard", "one-point"]}):
        study("xor", folder, **keys | more)
        stored = set(folder.rglob("[0-9]*.parquet"))
        same_tables(study("xor", folder, **keys), original, "generations")
        assert set(folder.rglob("[0-9]*.parquet")) == stored
        assert gpexp.verify(folder, replay=True, jobs=1).empty
    grown = keys | {"generations": 14, "runs": 3, "crossover": ["one-point", "none", "standard"]}
    same_tables(study("xor", folder, **grown), study("xor", **grown), "generations")


def test_a_first_command_that_asked_for_too_much_can_be_cut_down(study, interrupted, tmp_path):
    interrupted("xor", tmp_path, **SMALL | {"generations": 10**6})
    same_tables(
        study("xor", tmp_path, **SMALL | {"generations": 7}), study("xor", **SMALL | {"generations": 7}), *TABLE_NAMES
    )


def test_a_folder_s_own_study_file_keeps_its_swept_columns(study):
    keys = SMALL | {"crossover": ["none", "standard"]}
    original, folder = study("xor", **keys), study("xor", **keys).folder
    same_tables(study(folder / "study.toml", folder), original, "generations")
    same_tables(study(folder / "study.toml"), original, "generations")
    with pytest.raises(InputError, match='"crossover" was swept'):
        study(folder / "study.toml", crossover="one-point")

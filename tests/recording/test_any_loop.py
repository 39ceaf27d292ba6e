"""A recording of any loop equals that loop's own truth, or names what did not close."""

import os

import pytest

from tests.recording.loops import written
from tests.recording.styles import assert_births_rebuild, stored_texts
from tests.recording.support import recorded


def outcome(folder, seed):
    """Whether it is right, and whether it says that something did not close."""
    text, _ = written(seed)

    def script(toolbox):
        exec(compile(text, "loop.py", "exec"), names := {"toolbox": toolbox, "__name__": "loop"})
        return names["truth"]

    truth, results = recorded(folder, script)
    found = [stored_texts(run) for run in results.stored]
    is_right = [len(run) for run in found] == [len(run) for run in truth] and all(
        generation in own for pair in zip(found, truth, strict=True) for generation, own in zip(*pair, strict=True)
    )
    for run in results.stored:
        assert_births_rebuild(run)
    return is_right, any(run.log.script.unclosed for run in results.stored)


@pytest.mark.parametrize(
    "seeds", [range(60), pytest.param(range(1000, 1000 + int(os.environ.get("LOOPS", 1000))), marks=pytest.mark.long)]
)
def test_written_loops_equal_their_truth_or_name_what_did_not_close(tmp_path, seeds):
    outcomes = {seed: outcome(tmp_path / str(seed), seed) for seed in seeds}
    assert not {seed: written(seed)[1] for seed, each in outcomes.items() if not any(each)}
    assert sum(is_right for is_right, _ in outcomes.values()) >= 0.95 * len(seeds)

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
import numpy as np
import parts
from gpexp.common.kernels import kernel
from parts import LIMIT, inner

@kernel
def total(values, pair):
    return values.sum() + inner() + LIMIT + pair.low

if sys.argv[2:] == ["disk full"]:
    import os
    replace = os.replace
    def only_the_index(source, target):
        if str(target).endswith(".nbc"):
            raise OSError(28, "No space left on device")
        replace(source, target)
    os.replace = only_the_index
print(total(np.ones(3, sys.argv[1]), parts.Pair(0, 1000)), sum(total.stats.cache_hits.values()))
"""
PARTS = """
from collections import namedtuple
from gpexp.common.kernels import kernel

Pair = namedtuple("Pair", "low high")
LIMIT = 0
UNUSED = 0

@kernel
def inner():
    return 0
"""
TYPES = ["uint8", "int32", "int64"]


@pytest.fixture
def outputs(tmp_path):
    """What the script prints for each type, all at once: its total, and whether the kernel came from the cache."""
    (tmp_path / "script.py").write_text(SCRIPT)

    def run(*arguments, types=("int64",), parts=PARTS, **environment):
        (tmp_path / "parts.py").write_text(parts)
        options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
        words = [sys.executable, "-B", tmp_path / "script.py"]
        processes = [subprocess.Popen([*words, name, *arguments], **options) for name in types]
        return [process.communicate()[0].strip() for process in processes]

    return run


def test_processes_that_compile_at_once_share_a_sound_cache(outputs):
    assert outputs(types=TYPES) == ["3 0"] * 3
    assert outputs(types=TYPES) == ["3 1"] * 3


def test_kernels_work_with_no_folder_to_cache_in(outputs, tmp_path):
    """A file in the way stops root too, where a read-only folder would not."""
    (blocked := tmp_path / "__pycache__").touch()
    assert outputs(XDG_CACHE_HOME=str(blocked), HOME=str(blocked)) == ["3 0"]


def test_a_kernel_is_compiled_again_only_when_something_that_it_uses_changes(outputs):
    assert outputs() == ["3 0"]
    assert outputs(parts=PARTS.replace("UNUSED = 0", "UNUSED = 1")) == ["3 1"]
    assert outputs(parts=PARTS.replace("return 0", "return 10")) == ["13 0"]
    assert outputs(parts=PARTS.replace("LIMIT = 0", "LIMIT = 100")) == ["103 0"]
    assert outputs(parts=PARTS.replace("low high", "high low")) == ["1003 0"]


def test_a_failed_write_after_an_upgrade_does_not_bring_the_old_code_back(outputs):
    upgraded = PARTS.replace("return 0", "return 10")
    assert outputs() == ["3 0"]
    assert outputs("disk full", parts=upgraded) == ["13 0"]
    assert outputs(parts=upgraded) == ["13 0"]
    assert outputs(parts=upgraded) == ["13 1"]

import os
import shutil
import subprocess
import sys

from gpexp.source import folders

KERNEL = """
import sys
import numpy as np
from gpexp.kernels import kernel

@kernel
def total(values):
    return values.sum()

print(total(np.ones(3, sys.argv[1])), sum(total.stats.cache_hits.values()))
"""
TYPES = ["uint8", "int32", "int64"]


def outputs(folder, **environment):
    if not (folder / "script.py").exists():
        (folder / "script.py").write_text(KERNEL)
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
    processes = [subprocess.Popen([sys.executable, folder / "script.py", name], **options) for name in TYPES]
    return [process.communicate()[0] for process in processes]


def test_processes_that_compile_at_once_share_a_sound_cache(tmp_path):
    assert outputs(tmp_path) == ["3 0\n"] * 3
    assert outputs(tmp_path) == ["3 1\n"] * 3


def test_kernels_work_with_no_folder_to_cache_in(tmp_path):
    """A file in the way stops root too, where a read-only folder would not."""
    (blocked := tmp_path / "__pycache__").touch()
    assert outputs(tmp_path, XDG_CACHE_HOME=str(blocked), HOME=str(blocked)) == ["3 0\n"] * 3


def test_a_kernel_is_compiled_again_when_any_of_the_package_changes(tmp_path):
    """A kernel's machine code holds that of the kernels that it calls, which may lie in other files."""
    for name, folder in folders().items():
        shutil.copytree(
            folder, tmp_path / name.replace(".", "/"), ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True
        )
    (tmp_path / "gpexp/outer.py").write_text(
        "from gpexp.kernels import kernel\nfrom gpexp.inner import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    printed = []
    for value in (1, 22):
        (tmp_path / "gpexp/inner.py").write_text(
            f"from gpexp.kernels import kernel\n@kernel\ndef inner():\n    return {value}\n"
        )
        code = "from gpexp.outer import outer; print(outer())"
        printed.append(
            int(
                subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""})
            )
        )
    assert printed == [1, 22]

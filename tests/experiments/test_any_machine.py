"""One seed has one result on any processor; and a folder on any file system works, or says why not."""

import errno
import os
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import gpexp
from gpexp import InputError
from gpexp.common.arrays import powers
from gpexp.problems import regression
from gpexp.selection import tournament

DIGESTS = """
import hashlib, json
from gpexp.evolution.loop import evolve
from gpexp.experiments.study.resolve import resolve_runnable
shared = {"problem": "regression", "selection": "tournament", "tournament_size": 5, "generations": 12}
for keys in ({}, {"max_mean_size": 6}, {"parsimony_size": 3}, {"selection": "double-tournament"},
             {"problem": "xor", "parsimony_size": 2, "selection": "proportionate", "tournament_size": 2}):
    generations = evolve(*resolve_runnable(shared | keys), 0)
    print(hashlib.sha256(b"".join(each.scores.tobytes() + each.p.tobytes() for each in generations)).hexdigest())
"""


def test_scores_and_chances_do_not_depend_on_the_processor():
    """The variable makes NumPy act as on a processor without AVX-512. On such a processor it changes nothing."""
    old = {"NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR"}
    here, there = (
        subprocess.check_output([sys.executable, "-c", DIGESTS], env=os.environ | more) for more in ({}, old)
    )
    assert here.split() == there.split()
    assert len(here.split()) == 5


def test_the_quartic_s_powers_are_correctly_rounded():
    x = np.arange(-10, 10) / 10
    for exponent in (2, 3, 4):
        assert powers(x, exponent).tolist() == [float(Fraction(each) ** exponent) for each in x]


def test_a_folder_that_was_rounded_in_another_way_verifies_and_extends(study, monkeypatch):
    with monkeypatch.context() as patch:
        for module in (regression, tournament):
            patch.setattr(module, "powers", lambda bases, exponent: np.nextafter(powers(bases, exponent), 0))
        folder = study("regression", runs=4, generations=8, population=60).folder
    assert gpexp.verify(folder, replay=True, jobs=1).empty
    assert len(study("regression", folder, runs=4, generations=9, population=60).table("runs")) == 4


def without_locks(monkeypatch, number):
    def refuse(*arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_that_refuses_locks_is_named(study, monkeypatch, number):
    without_locks(monkeypatch, number)
    with pytest.raises(InputError, match="file system with no locks"):
        study(problem="xor", runs=1, generations=1)


@pytest.mark.filterwarnings("ignore:flock")
def test_one_that_has_no_such_call_works_with_lock_files(study, monkeypatch):
    without_locks(monkeypatch, errno.ENOSYS)
    assert len(study(problem="xor", runs=2, generations=1).table("runs")) == 2

"""Helpers for tests that start real processes."""

import signal
import subprocess
import sys
import time

import pandas as pd


def gpexp_process(*arguments, **options):
    words = [sys.executable, "-m", "gpexp", *map(str, arguments)]
    # A shell's background job inherits a deaf ear to Ctrl-C.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)} | options
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def same_tables(results, other, *names):
    for name in {"runs", *names}:
        pd.testing.assert_frame_equal(results.table(name), other.table(name), check_exact=True)

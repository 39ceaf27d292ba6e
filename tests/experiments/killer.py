"""Runs a study again and again in forked processes, each killed at a seeded point, until one finishes.

A point is a line of the store's code, counted from the start, so some fall in the middle of a write.
"""

import itertools
import json
import os
import random
import signal
import sys
import tempfile
from pathlib import Path

import gpexp
from gpexp.store import files, writer

folder, study = Path(sys.argv[1]), json.loads(sys.argv[2])
writer.SEGMENT_BYTES = 1500


def run(out):
    gpexp.run(study, out, jobs=1, report=False, progress=False)


def die_at(point, in_write):
    lines = itertools.count()

    def trace(frame, event, argument):
        if frame.f_code is files.write.__code__ if in_write else "store" in frame.f_code.co_filename:
            if next(lines) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            return trace
        return None

    sys.settrace(trace)


with tempfile.TemporaryDirectory() as scratch:
    run(scratch)  # Loads the kernels once, for every fork.
points, kills = random.Random(1), 0
while True:
    in_write = points.random() < 0.6
    point = points.randrange(250 if in_write else 4000 + 100 * kills)
    if not (child := os.fork()):
        die_at(point, in_write)
        run(folder)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status != -signal.SIGKILL:
        print(kills)
        sys.exit(status)
    kills += 1

"""Runs the benchmarks named on the command line, or all of them, and exits 1 if a target is missed."""

import sys
import tempfile
from pathlib import Path

from benchmarks import census, engines, explorer, outlook, recording, regression, studies, theory

MODULES = (theory, outlook, census, engines, regression, studies, explorer, recording)
BENCHMARKS = {function.__name__: function for module in MODULES for function in module.ALL}

if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"unknown benchmark {unknown.pop()}; choose from {', '.join(BENCHMARKS)}")
missed = False
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as scratch:
        for row in BENCHMARKS[name](Path(scratch)):
            outcome = "" if row.met is None else f"  [{row.target}: {'met' if row.met else 'MISSED'}]"
            print(f"{name}: {row.what}: {row.measured}{outcome}", flush=True)
            missed |= row.met is not None and not row.met
sys.exit(missed)

"""Five quartic runs within a Recorder, into the folder that is given."""

import sys

import gpexp
from examples import quartic

with gpexp.Recorder(sys.argv[1], toolbox=quartic.toolbox):
    for seed in range(5):
        quartic.evolve(seed)

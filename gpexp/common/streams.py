"""Keyed random numbers, so that results do not depend on workers, engine, logging or interruptions."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """What a stream is for. The values are part of every seeded result: add to them, never renumber."""

    FIRST_POPULATION = 0
    BREEDING = 1
    SELECTION = 2
    """Used by size controls, and to estimate the chances of parents. Drawing the parents is part of breeding."""
    SAMPLED_SCHEMATA = 3
    CENSUS = 4
    QUANTILES = 5
    USER_CODE = 6
    REPLAY = 7
    USER_SELECTION = 8
    SPLIT = 9
    CASES = 10
    SAMPLED_CHILDREN = 11
    SAMPLED_BEHAVIOUR = 12
    PROBE = 13
    SEARCH_SPACE = 14


def stream(seed: int, run: int, generation: int, purpose: Purpose) -> np.random.Generator:
    """The generator for one purpose in one generation. Variants of a study share their keys."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(run, generation, purpose))))

"""The global generators, `random` and `numpy.random`, which DEAP and users' code draw from."""

import contextlib
import random
import threading
from collections.abc import Iterator

import numpy as np

from gpexp.usercode.projects import TURN


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Put both generators back as they were."""
    states = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def undisturbed_if_alone() -> contextlib.AbstractContextManager[None]:
    """Putting the generators back would disturb another thread that draws from them."""
    return contextlib.nullcontext() if other_threads_may_draw() else undisturbed()


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    with TURN, undisturbed():
        random.seed(seed)
        np.random.seed(seed % 2**32)
        yield


def other_threads_may_draw() -> bool:
    """Whether this process has any other thread, apart from those that look after joblib's workers."""
    others = (thread for thread in threading.enumerate() if thread is not threading.current_thread())
    return any(not type(each).__module__.startswith("joblib") and each.name != "QueueFeederThread" for each in others)


def generator_from_random() -> np.random.Generator:
    """A NumPy generator that is seeded from `random`, as a DEAP script expects its operators to be."""
    return np.random.default_rng(random.getrandbits(64))

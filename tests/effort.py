"""How many examples a property test draws: all that it asks for under `make test-long`, and else the first fifth."""

import os

from hypothesis import settings

THOROUGH = bool(os.environ.get("THOROUGH"))


def count(asked):
    return asked if THOROUGH else max(asked // 5, min(asked, 5))


def examples(asked):
    return settings(max_examples=count(asked))

"""What a recorded script's selections and operators were handed, and what they gave, on the way to one generation.

Programs go by number: first those of the generation before, then those of the new one, and then the *interim*
programs, which arose on the way and are in neither. A `spec` is a place in the run's list of them.
"""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.programs.trees import Trees

Columns = dict[str, np.ndarray]

OPERATOR_COLUMNS = dict.fromkeys(("usage", "first", "second", "first_result", "second_result"), np.int32)
"""A row for each call. Where there is no second argument or result, it is −1."""
SELECTION_COLUMNS = dict.fromkeys(("selection", "usage", "program", "drawn", "draws"), np.int32) | dict.fromkeys(
    ("p", "spread"), np.float64
)
"""A row for each program that a selection was handed. The spec is −1 for the parents of a selection that was not seen.
`p` is NaN where there is no model, and an estimate if there are `draws`. See `selection.base.Draws` for `spread`."""
EPHEMERAL_COLUMNS = dict.fromkeys(("call", "node", "ephemeral"), np.int32)
"""A row for each node that `mutEphemeral` might have redrawn."""


class Calls(NamedTuple):
    pool: int
    """The number of programs that the operators work among."""
    generational: bool
    """Whether each parent gave one child that went on to the new generation, and any others there were simply kept."""
    interim: Trees
    interim_parents: Ints
    """The program of the generation before that gave each one's root, or −1."""
    operators: Columns
    selections: Columns
    ephemerals: Columns

    def parts(self) -> dict[str, Columns]:
        """As a results folder holds them."""
        return {
            "breeding": {"pool": np.array([self.pool]), "generational": np.array([self.generational])},
            "interim": {"size": self.interim.sizes.astype(np.int32), "parent": self.interim_parents.astype(np.int32)},
            "interim_programs": {"code": self.interim.codes},
            "calls": self.operators,
            "selections": self.selections,
            "ephemerals": self.ephemerals,
        }

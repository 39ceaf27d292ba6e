"""One generation over a whole space: from each program's chance as a parent to its chance as a child.

No sum here runs over pairs of programs. Each goes through the contexts and subtrees that programs share.
"""

from collections.abc import Callable

import numpy as np

from gpexp.arrays import Floats

Step = Callable[[Floats], Floats]
"""From each program's chance as a parent to its chance as a child."""


def rest_of(accepted: Floats) -> Floats:
    """The chance that the child is just its first parent, given the chance that an edit is made and accepted."""
    return np.where(accepted < 1 - 1e-14, 1 - accepted, 0)

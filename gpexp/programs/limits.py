"""Limits on the depth and the size of a program."""

from typing import NamedTuple

from gpexp.common.arrays import UNLIMITED
from gpexp.errors import InputError, shorten
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees


class Limits(NamedTuple):
    max_depth: int | None = None
    max_size: int | None = None

    @property
    def in_force(self) -> bool:
        return self.max_depth is not None or self.max_size is not None

    @property
    def depth(self) -> int:
        return UNLIMITED if self.max_depth is None else self.max_depth

    @property
    def size(self) -> int:
        return UNLIMITED if self.max_size is None else self.max_size

    def check(self, programs: Trees) -> None:
        """Refuse a program over a limit: the engine and the theory both rely on parents being within them."""
        for measure, values, limit in (("depth", programs.depths, self.depth), ("size", programs.sizes, self.size)):
            if values.max() > limit:
                worst = int(values.argmax())
                raise InputError(
                    f"the program {shorten(text(programs, worst))} has {measure} {values[worst]}, "
                    f"over the limit max_{measure} = {limit}"
                )

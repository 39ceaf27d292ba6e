"""Phenotypic schemata, which go by what a program computes: `like (OR x1 x2)`, `like 0##0` and `{like (OR x1 x2)}`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from gpexp.behaviour.base import Behaviour
from gpexp.behaviour.truth_tables import Goal, TruthTables
from gpexp.common.arrays import Bools, Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.notation.parsing import parse
from gpexp.programs.notation.printing import text as text_of_program
from gpexp.programs.symbols import Symbols
from gpexp.programs.trees import Trees

Runner = Callable[[], Behaviour]
"""Gives a problem's behaviour when a schema needs it, or raises an InputError that says why there is none."""

_LIKE = re.compile(r"\s*(?P<open>\{)?\s*like(?:\s+|(?=\())(?P<body>.*?)\s*(?(open)\})\s*", re.DOTALL)


def no_problem() -> NoReturn:
    raise InputError("it goes by what programs compute, so it needs a problem to run them, as in --set problem=xor")


@dataclass(frozen=True, eq=False)
class Like:
    text: str
    by_instances: bool
    """Whether it counts subtrees, and not programs."""
    behaviour: Behaviour
    wanted: Goal | np.integer
    """For truth tables, the outputs; otherwise the key."""

    @classmethod
    def of(cls, program: Trees, behaviour: Behaviour, *, by_instances: bool = False) -> "Like":
        """Whatever computes the same as one program."""
        text = _written(text_of_program(program, 0), by_instances)
        if isinstance(behaviour, TruthTables):
            return cls(text, by_instances, behaviour, Goal(behaviour.of_roots(program)[0], behaviour.target.mask))
        return cls(text, by_instances, behaviour, behaviour.of_programs(program)[0])

    def anchors(self, programs: Trees) -> Bools:
        """For each node, whether it is the root of a match."""
        if not self.by_instances:
            return np.bincount(programs.roots[self.members(programs)], minlength=len(programs.codes)) > 0
        if isinstance(self.wanted, Goal) and isinstance(self.behaviour, TruthTables):
            return self.behaviour.distances(self.wanted, programs) == 0
        return self.behaviour.of_subtrees(programs) == self.wanted

    def members(self, programs: Trees) -> Bools:
        """Whether each whole program has the behaviour."""
        if isinstance(self.wanted, Goal) and isinstance(self.behaviour, TruthTables):
            return self.wanted.distances(self.behaviour.of_roots(programs)) == 0
        return self.behaviour.of_programs(programs) == self.wanted

    def occurrences(self, programs: Trees) -> Ints:
        """In each program, the number of instances, or else whether it matches."""
        return programs.per_tree(self.anchors(programs)) if self.by_instances else self.members(programs).astype(int)


def _written(body: str, by_instances: bool) -> str:
    return f"{{like {body}}}" if by_instances else f"like {body}"


def is_like(text: str, symbols: Symbols | None = None) -> bool:
    """`like(x)` is a call if there is a function of that name."""
    is_call = symbols is not None and "like" in symbols.arities and "like(" in text
    return _LIKE.fullmatch(text) is not None and not is_call


def parse_like(text: str, symbols: Symbols, runner: Runner) -> Like:
    found = _LIKE.fullmatch(text)
    assert found is not None
    body, by_instances = found["body"], bool(found["open"])
    with located(f'"{shorten(text)}"'):
        behaviour = runner()
        if by_instances and symbols.is_grammar:
            raise InputError("under a grammar only a whole derivation is a program, so leave out the braces")
        if isinstance(behaviour, TruthTables) and re.fullmatch(r"[01#\s]+", body):
            if len(pattern := "".join(body.split())) != behaviour.cases:
                raise InputError(f"the pattern has {len(pattern):,} outputs, but there are {behaviour.cases:,} cases")
            return Like(_written(pattern, by_instances), by_instances, behaviour, behaviour.goal_of(pattern))
        if "#" in body and "#" not in symbols.arities:
            raise InputError("give a whole program, with no wildcard; or on a Boolean problem its outputs, as in 0##0")
        return Like.of(Trees.of(symbols, [parse(body, symbols)]), behaviour, by_instances=by_instances)

"""Where one name has several signatures: finding the nodes that would not read back without their types."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Bools, Ints, offsets_of
from gpexp.common.kernels import kernel
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.symbols import ANY_SUBTREE, Symbol, Symbols
from gpexp.programs.trees import Trees


class _Meanings(NamedTuple):
    """What the name of code c can mean: rows `first[c]` up to `first[c + 1]`."""

    first: Ints
    takes: Ints
    fits: Bools
    """For each row and type of argument, whether it can stand there."""


def in_doubt(trees: Trees) -> Bools | None:
    """For each node, whether the types around it leave its name more than one meaning. None if no node's do."""
    symbols = trees.symbols
    if not symbols.typed or symbols.is_grammar:
        return None
    meanings = _meanings(symbols)
    if not (np.diff(meanings.first) > 1)[trees.codes].any():
        return None
    subtree_code = symbols.codes.get(Symbol(ANY_SUBTREE, 0), -1)
    any_type = symbols.types.index("") if "" in symbols.types else -1
    nodes = trees.codes, trees.offsets, trees.spans, symbols.arity, symbols.takes
    doubtful = _in_doubt(*nodes, meanings, subtree_code, any_type)
    return doubtful if doubtful.any() else None


@lru_cache(8)
def _meanings(symbols: Symbols) -> _Meanings:
    """The symbols that each name can mean. A number can be a constant of any type that has an ephemeral."""
    named: dict[tuple[str, int], dict[tuple[int, str, tuple[str, ...]], int]] = {}
    ephemerals = {symbol.signature: code for code, symbol in enumerate(symbols) if symbol.role == "ephemeral"}
    for code, symbol in enumerate(symbols):
        is_number = not symbol.arity and constant_value(symbol.name) is not None
        by_signature = named.setdefault((symbol.name, symbol.arity), dict(ephemerals) if is_number else {})
        by_signature[symbol.signature] = code
    rows = [list(named[symbol.name, symbol.arity].values()) for symbol in symbols]
    codes = np.concatenate(rows)
    first = offsets_of(np.array([len(each) for each in rows]))
    return _Meanings(first, symbols.takes[codes], np.ascontiguousarray(symbols.accepts.T[symbols.returns[codes]]))


@kernel
def _in_doubt(
    codes: Ints,
    offsets: Ints,
    spans: Ints,
    arity: Ints,
    takes: Ints,
    meanings: _Meanings,
    subtree_code: int,
    any_type: int,
) -> Bools:
    """Do as the reader does: keep the meanings that suit the arguments, then count those that suit the place."""
    doubtful = np.zeros(len(codes), np.bool_)
    for tree in range(len(offsets) - 1):
        root, size = offsets[tree], offsets[tree + 1] - offsets[tree]
        place = np.zeros(size, np.int64)
        for node in range(size):
            child = node + 1
            for slot in range(arity[codes[root + node]]):
                place[child] = takes[codes[root + node], slot]
                child += spans[root + child]
        can_fill = np.zeros((size, meanings.fits.shape[1]), np.bool_)
        for node in range(size - 1, -1, -1):
            code, possible, in_place = codes[root + node], 0, 0
            for row in range(meanings.first[code], meanings.first[code + 1]):
                suits, child = True, node + 1
                for slot in range(arity[code]):
                    suits &= can_fill[child, meanings.takes[row, slot]]
                    child += spans[root + child]
                if suits:
                    possible += 1
                    in_place += meanings.fits[row, place[node]]
                    for kind in range(can_fill.shape[1]):
                        can_fill[node, kind] |= meanings.fits[row, kind]
            if code == subtree_code:
                for kind in range(can_fill.shape[1]):
                    can_fill[node, kind] = kind == place[node] or place[node] == any_type
            doubtful[root + node] = (in_place or possible) > 1
    return doubtful

"""Trees as S-expressions."""

import json
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.common.arrays import Ints, offsets_of
from gpexp.common.kernels import kernel
from gpexp.errors import InputError
from gpexp.programs.notation.overloads import in_doubt
from gpexp.programs.notation.reading import LONGEST_PLAIN_CHAIN, read
from gpexp.programs.notation.tokens import constant_value, spelling
from gpexp.programs.symbols import ANY_SUBTREE, Symbol, Symbols, is_wildcard, unquoted
from gpexp.programs.trees import Trees

_SPACE, _CARET, _ZERO = b" ^0"


class _Pieces(NamedTuple):
    """A symbol prints as arity + 1 pieces of text, with its arguments between them."""

    letters: Ints
    offsets: Ints
    first: Ints
    """Each code's first piece."""
    open_piece: Ints
    """For each code and argument, the piece that a `#` there prints as."""
    subtree_code: int


def texts(trees: Trees, *, open_leaves: str = "#:") -> pd.Series:
    """Each tree as text that `parse` reads back. Among typed symbols, `#` is `open_leaves` and then its type."""
    return _strings(trees, open_leaves).to_pandas()


def text_array(trees: Trees, *, open_leaves: str = "#:") -> np.ndarray:
    """As `texts`, but as an array of Python's strings, which for a few trees is much quicker."""
    return _strings(trees, open_leaves).to_numpy(zero_copy_only=False)


def _strings(trees: Trees, open_leaves: str) -> pa.Array:
    if (doubtful := in_doubt(trees)) is not None:
        codes = (trees.codes + doubtful * len(trees.symbols)).astype(np.int32)
        trees = Trees(_then_with_types(trees.symbols), codes, trees.offsets)
    trees = _without_idle_numbers(trees)
    return _printed(trees, _pieces(trees.symbols, open_leaves, sentence=False))


def _without_idle_numbers(trees: Trees) -> Trees:
    """A run can have drawn far more constants than a few trees have nodes. The others' text is then not needed."""
    if len(trees.symbols) < max(2 * len(trees.codes), 500):
        return trees
    kept = np.union1d(np.flatnonzero(np.isnan(trees.symbols.values)), trees.codes)
    symbols = Symbols(map(trees.symbols.__getitem__, kept.tolist()))
    return Trees(symbols, kept.searchsorted(trees.codes).astype(symbols.dtype), trees.offsets)


@lru_cache(8)
def _then_with_types(symbols: Symbols) -> Symbols:
    """The symbols, then each again under a name that spells out its types."""
    return Symbols([*symbols, *(s._replace(name=_written(s.name, s.arity) + s.types_suffix) for s in symbols)])


@lru_cache(2**16)
def _written(name: str, arity: int) -> str:
    """A name in double quotes if it would otherwise read as something else, as `a*b` and `0.50` would."""
    if name[0] == '"' or is_wildcard(name) or (constant_value(name) is not None and spelling(name, arity) == name):
        return name
    try:
        if arity:
            reads_back = read(f"({name} (f a) b)")[0][0].name == name
        else:
            reads_back = [unquoted(use.name) for use, _ in read(f"(f {name} (f a) {name})")] == [
                "f",
                name,
                "f",
                "a",
                name,
            ]
    except InputError:
        reads_back = False
    return (
        name
        if reads_back and name.count("[") == name.count("]") and name[0] != "'"
        else json.dumps(name, ensure_ascii=False)
    )


def sentences(trees: Trees) -> pd.Series:
    """What each derivation tree derives: its terminals in order, with a space between those that do not join."""
    printed = _printed(trees, _pieces(trees.symbols, "", sentence=True)).to_pandas()
    return printed.str.replace(" +", " ", regex=True).str.strip()


def text(trees: Trees, index: int) -> str:
    return str(text_array(trees.take(np.array([index])))[0])


def terminal_text(terminal: str) -> str:
    """What a terminal's token adds to a sentence."""
    return str(json.loads(terminal)) if terminal.startswith('"') else terminal


def _printed(trees: Trees, pieces: _Pieces) -> pa.Array:
    data, offsets = _write(trees.codes, trees.offsets, trees.symbols.arity, pieces, not trees.symbols.typed)
    return pa.LargeStringArray.from_buffers(len(trees), pa.py_buffer(offsets), pa.py_buffer(data))


@lru_cache(8)
def _pieces(symbols: Symbols, open_leaves: str, sentence: bool) -> _Pieces:
    opens = [f"{open_leaves}{name}" if name else ANY_SUBTREE for name in symbols.types]
    encoded = [piece.encode() for piece in (*opens, *(p for symbol in symbols for p in _split(symbol, sentence)))]
    return _Pieces(
        np.frombuffer(b"".join(encoded), np.uint8),
        offsets_of(np.array([len(piece) for piece in encoded])),
        len(opens) + offsets_of(symbols.arity + 1),
        symbols.takes,
        symbols.codes.get(Symbol(ANY_SUBTREE, 0), -1),
    )


def _split(symbol: Symbol, sentence: bool) -> list[str]:
    if not (symbol.arity or symbol.rule):
        return [_written(symbol.name, 0)]
    pieces = ["" if sentence else f"({symbol.name if symbol.rule else _written(symbol.name, symbol.arity)}"]
    for part, terminal in enumerate(symbol.rule or [""] * symbol.arity):
        gap = "" if sentence and (not part or part in symbol.joins) else " "
        pieces[-1] += gap + (terminal_text(terminal) if sentence else terminal)
        pieces += [] if terminal else [""]
    return pieces if sentence else [*pieces[:-1], f"{pieces[-1]})"]


@kernel
def _write(codes: Ints, offsets: Ints, arity: Ints, pieces: _Pieces, may_shorten: bool) -> tuple[Ints, Ints]:
    """The UTF-8 text of all the trees in one array, and where each tree's text ends.

    By level, `parent` holds each symbol that is still open, and `filled` how many of its arguments are written. With
    `may_shorten`, a long chain has each run of one symbol written once, with an exponent.
    """
    letters, starts, first, open_piece, subtree_code = pieces
    room = 0
    for code in codes:
        room += starts[first[0]] if code == subtree_code else starts[first[code + 1]] - starts[first[code]]
    data, ends, at = np.empty(room + len(offsets), np.uint8), np.zeros(len(offsets), np.int64), 0
    parent, filled = np.empty(len(codes) + 1, np.int32), np.empty(len(codes) + 1, np.int8)
    for tree in range(len(offsets) - 1):
        node, end, level = offsets[tree], offsets[tree + 1], 0
        run_length = may_shorten and end - node > LONGEST_PLAIN_CHAIN
        for code in codes[node:end]:
            run_length &= arity[code] <= 1
        while node < end:
            code, repeats = codes[node], 1
            while run_length and node + repeats < end and codes[node + repeats] == code:
                repeats += 1
            node += repeats
            piece = open_piece[parent[level], filled[level]] if code == subtree_code and level else first[code]
            level += 1
            parent[level], filled[level] = code, 0
            while True:
                for letter in range(starts[piece], starts[piece + 1]):
                    data[at], at = letters[letter], at + 1
                if filled[level] < arity[parent[level]] or level == 1:
                    break
                level -= 1
                filled[level] += 1
                piece = first[parent[level]] + filled[level]
            if repeats > 1:
                at = _write_exponent(data, at - 1, repeats)
        ends[tree + 1] = at
    return data[:at].copy(), ends


@kernel
def _write_exponent(data: Ints, at: int, exponent: int) -> int:
    """Write ^, the exponent and a space at a place in `data`, and give the place after them."""
    data[at], power = _CARET, 1
    while 10 * power <= exponent:
        power *= 10
    while power:
        at += 1
        data[at] = _ZERO + exponent // power % 10
        power //= 10
    data[at + 1] = _SPACE
    return at + 2

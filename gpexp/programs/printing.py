"""Trees as S-expressions."""

import numpy as np
import pandas as pd
import pyarrow as pa

from gpexp.arrays import Ints, kernel, offsets_of
from gpexp.programs.trees import Trees

LONGEST_PLAIN_CHAIN = 12
"""A longer linear tree prints in run-length form: `(INC^100 (IGNORE 0))`."""

_OPEN, _CLOSE, _SPACE, _CARET, _ZERO = b"() ^0"


def texts(trees: Trees) -> pd.Series:
    """Each tree as text that `parse` reads back."""
    names = [symbol.name.encode() for symbol in trees.symbols]
    letters = np.frombuffer(b"".join(names), np.uint8)
    name_offsets = offsets_of(np.array([len(name) for name in names]))
    data, offsets = _write(trees.codes, trees.offsets, trees.symbols.arity, letters, name_offsets)
    return pa.LargeStringArray.from_buffers(len(trees), pa.py_buffer(offsets), pa.py_buffer(data)).to_pandas()


def text(trees: Trees, index: int) -> str:
    """One of the trees as text."""
    return str(texts(trees.take(np.array([index])))[0])


@kernel
def _write(codes: Ints, offsets: Ints, arity: Ints, letters: Ints, names: Ints) -> tuple[Ints, Ints]:
    room = 0
    for code in codes:
        room += names[code + 1] - names[code] + 3
    data, ends = np.empty(room, np.uint8), np.zeros(len(offsets), np.int64)
    unfilled, at = np.empty(len(codes) + 1, np.int8), 0
    for tree in range(len(offsets) - 1):
        node, end, level = offsets[tree], offsets[tree + 1], 0
        run_length = end - node > LONGEST_PLAIN_CHAIN
        for code in codes[node:end]:
            run_length &= arity[code] <= 1
        while node < end:
            code, repeats = codes[node], 1
            while run_length and node + repeats < end and codes[node + repeats] == code:
                repeats += 1
            node += repeats
            if level:
                data[at], at = _SPACE, at + 1
                unfilled[level] -= 1
            if arity[code]:
                data[at], at = _OPEN, at + 1
                level += 1
                unfilled[level] = arity[code]
            for letter in letters[names[code] : names[code + 1]]:
                data[at], at = letter, at + 1
            if repeats > 1:
                at = _write_exponent(data, at, repeats)
            while level and not unfilled[level]:
                data[at], at = _CLOSE, at + 1
                level -= 1
        ends[tree + 1] = at
    return data[:at].copy(), ends


@kernel
def _write_exponent(data: Ints, at: int, exponent: int) -> int:
    data[at], power = _CARET, 1
    while 10 * power <= exponent:
        power *= 10
    while power:
        at += 1
        data[at] = _ZERO + exponent // power % 10
        power //= 10
    return at + 1

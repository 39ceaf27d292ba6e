"""Hashes by which symbols, programs and generations are recognised again. Stored runs hold these hashes."""

import hashlib

import numpy as np

from gpexp.common.arrays import Floats, Ints, offsets_of
from gpexp.programs.symbols import Symbol

Hashes = np.ndarray
"""An array of unsigned 64-bit numbers."""
_STEP = np.uint64(0x9E3779B97F4A7C15)


def of_symbol(symbol: Symbol) -> int:
    return int.from_bytes(hashlib.sha256(repr(symbol[:4]).encode(errors="replace")).digest()[:8])


def _mixed(numbers: Hashes, places: Ints) -> Hashes:
    """The last step of SplitMix64, on each number moved on by its place."""
    mixed = numbers + (places.astype(np.uint64) + np.uint64(1)) * _STEP
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def of_sequences(items: Hashes, lengths: Ints) -> Hashes:
    """A hash of each sequence, such as a program, given the hashes of all their items one after another."""
    offsets = offsets_of(lengths)
    mixed = _mixed(items, np.arange(len(items)) - np.repeat(offsets[:-1], lengths))
    return np.diff(np.concatenate([np.zeros(1, np.uint64), mixed.cumsum()])[offsets])


def of_scores(weighted: Floats, lengths: Ints) -> Hashes:
    plain = np.where(np.isnan(weighted), np.nan, weighted + 0.0)
    return of_sequences(plain.view(np.uint64), lengths)


def of_generation(members: Hashes) -> str:
    """A generation's digest. Each member is given as the sum of its program's hash and its score's hash."""
    return hashlib.blake2b(members.astype("<u8", copy=False).tobytes(), digest_size=8).hexdigest()

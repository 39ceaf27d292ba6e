"""The Karp-Luby estimate of the number of distinct schemata, for populations that defeat the exact count.

Draw a program in proportion to its number of schemata, then one of those uniformly. The mean of 1 / (programs that
match it), times the sum of those numbers, is an unbiased estimate. Counts by order weigh each schema by θ^order, on
a ladder of θ, so that every order is well sampled on some rung.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.schemata.census.overlay import Overlay, everyone, population_count

CONFIDENCE = 0.95
PILOT_DRAWS = 1_000
EVIDENCE = 40_000
"""The total gets this many draws divided by their mean value, which makes its interval about ±1.4%."""
MAX_DRAWS = 20_000_000
DRAWS_PER_RUNG = 20_000


class Interval(NamedTuple):
    """Estimates and their 95% limits, all as log2."""

    value: Floats
    low: Floats
    high: Floats


def estimate_total(overlays: Sequence[Overlay], rng: np.random.Generator) -> Interval:
    """Estimate the schemata of all the overlays together. The result's arrays have one entry."""
    sampler = _Sampler(overlays, 0.0)
    # The pilot only fixes the number of draws. The interval needs that settled before they are seen.
    draws = min(int(EVIDENCE / sampler.means(PILOT_DRAWS, 1, rng)[0]), MAX_DRAWS)
    return _interval(sampler.means(draws, 1, rng), draws, np.array([sampler.log2_weight]))


def estimate_by_order(overlays: Sequence[Overlay], orders: int, rng: np.random.Generator) -> Interval:
    """Estimate the schemata of each order. An order that no draw reached gets -inf, and a finite upper limit."""
    # Even steps in arcsin √(θ / (1 + θ)) move the mean order by a fixed number of standard deviations.
    rungs = int(2 * np.sqrt(orders)) + 2
    tilts = 2 * np.log2(np.tan((np.arange(rungs) + 0.5) / rungs * np.pi / 2))
    means, scale = np.zeros(orders), np.full(orders, np.inf)
    for tilt in tilts:
        sampler = _Sampler(overlays, tilt)
        rung_scale = sampler.log2_weight - tilt * np.arange(orders)
        better = rung_scale < scale  # Decided without looking at the draws.
        means[better], scale[better] = sampler.means(DRAWS_PER_RUNG, orders, rng)[better], rung_scale[better]
    return _interval(means, DRAWS_PER_RUNG, scale)


def _interval(means: Floats, draws: int, log2_scale: Floats) -> Interval:
    """Hoeffding's bound for variables in [0, 1], in its relative-entropy form. It never has zero width."""
    allowed = np.log(2 / (1 - CONFIDENCE)) / draws
    limits = []
    for extreme in (0.0, 1.0):
        inside, outside = means, np.full(len(means), extreme)
        for _ in range(60):
            middle = (inside + outside) / 2
            plausible = rel_entr(means, middle) + rel_entr(1 - means, 1 - middle) <= allowed
            inside, outside = np.where(plausible, middle, inside), np.where(plausible, outside, middle)
        limits.append(outside)
    with np.errstate(divide="ignore"):
        return Interval(*(np.log2(values) + log2_scale for values in (means, *limits)))


class _Sampler:
    """Draws (program, schema) pairs in proportion to θ^order, where `tilt` is log2 θ."""

    def __init__(self, overlays: Sequence[Overlay], tilt: float) -> None:
        self.overlays = overlays
        self.keep_constant = 1 / (1 + 2**-tilt)
        self.keep, weights = [], []
        for overlay in overlays:
            keep, log2_weights = _keep_chances(overlay.offsets, overlay.node_span, tilt)
            self.keep.append(keep)
            weights.append(log2_weights + overlay.constant * np.logaddexp2(0, tilt))
        every_weight = np.concatenate(weights)
        self.log2_weight = float(np.logaddexp2.reduce(every_weight))
        self.chances = 2 ** (every_weight - every_weight.max())
        self.chances /= self.chances.sum()

    def means(self, draws: int, orders: int, rng: np.random.Generator) -> Floats:
        """The mean of 1 / (programs that match); with `orders` > 1, the part of it from each order."""
        sums = np.zeros(orders)
        ends = np.cumsum([overlay.programs for overlay in self.overlays])
        shares = np.split(rng.multinomial(draws, self.chances), ends[:-1])
        for overlay, keep, share in zip(self.overlays, self.keep, shares, strict=True):
            if share.any():
                _draw(overlay, keep, self.keep_constant, share, rng, sums)
        return sums / draws


@kernel
def _keep_chances(offsets: Ints, span: Ints, tilt: float) -> tuple[Floats, Floats]:
    """Each node's chance of being kept once it is reached, and log2 of each program's total weight."""
    keep, weights = np.empty(len(span)), np.zeros(len(offsets) - 1)
    for program in range(len(weights)):
        start, size = offsets[program], offsets[program + 1] - offsets[program]
        onward = np.zeros(size + 1)
        for at in range(size - 1, -1, -1):
            kept = tilt + onward[at + 1]
            onward[at] = np.logaddexp2(kept, onward[at + span[start + at]])
            keep[start + at] = 2.0 ** (kept - onward[at])
        weights[program] = onward[0]
    return keep, weights


@kernel
def _draw(
    overlay: Overlay, keep: Floats, keep_constant: float, draws: Ints, rng: np.random.Generator, sums: Floats
) -> None:
    """Draw `draws[i]` schemata of each program i, and add 1 / (programs that match) for each to `sums`, by order.

    A node stays a symbol with its chance in `keep`, and a position where all programs agree with `keep_constant`. The
    programs that still match are a bitset, of which `live_word` and `live_bits` hold the words that are not 0. Once the
    program is `alone` in it, the rest of the schema matters only for its order.
    """
    offsets, entries, word, bits = overlay.offsets, overlay.entries, overlay.word, overlay.bits
    node_branch, node_span, by_order = overlay.node_branch, overlay.node_span, len(sums) > 1
    whole = everyone(overlay.programs)
    live_word, live_bits = np.empty(len(whole), np.int32), whole.copy()
    for program in range(len(draws)):
        for _ in range(draws[program]):
            for index in range(len(whole)):
                live_word[index], live_bits[index] = index, whole[index]
            live, alone, order, node = len(whole), False, 0, offsets[program]
            while node < offsets[program + 1] and (by_order or not alone):
                if rng.random() >= keep[node]:
                    node += node_span[node]
                    continue
                if not alone:
                    entry, stop = entries[node_branch[node]], entries[node_branch[node] + 1]
                    dense, left = stop - entry == len(whole), 0
                    for index in range(live):
                        while not dense and entry < stop - 1 and word[entry] < live_word[index]:
                            entry += 1
                        at = entry + live_word[index] if dense else entry
                        common = live_bits[index] & bits[at] if word[at] == live_word[index] else np.uint64(0)
                        live_word[left], live_bits[left] = live_word[index], common
                        left += common != 0
                    live, alone = left, left == 1 and population_count(live_bits[0]) == 1
                order, node = order + 1, node + 1
            matches = 0
            for index in range(live):
                matches += population_count(live_bits[index])
            sums[order + rng.binomial(overlay.constant, keep_constant) if by_order else 0] += 1 / matches

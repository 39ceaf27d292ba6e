"""The exact α of one schema, taken apart cut by cut. It is slower than the sums that predict, and shows their terms."""

from typing import NamedTuple

import numpy as np

from gpexp.common.arrays import Floats, sums_by
from gpexp.schemata.matching import laid_over
from gpexp.schemata.patterns import Patterns
from gpexp.theory.child import ChildDistribution
from gpexp.theory.common_cut.pool import CommonCut
from gpexp.theory.grafting.pool import Grafting


class CutTerms(NamedTuple):
    """The terms of α, with an entry for each node of the schema. The entry of a `#` covers every cut within it."""

    kept: Floats
    """The chance that the first parent is cut there, and that what it keeps matches."""
    matched: Floats
    """The chance of `kept` together with a donated subtree that matches and keeps to the limits."""
    unchanged: float
    """The chance that no graft is made, and that the first parent matches as it is."""


def cut_terms(theory: ChildDistribution, schema: Patterns) -> CutTerms | None:
    """The terms of a schema's α; None unless the operator makes its child by one cut and one donated subtree."""
    if isinstance(theory, Grafting):
        return _of_grafting(theory, schema)
    return _of_common_cut(theory, schema) if isinstance(theory, CommonCut) else None


def _of_grafting(theory: Grafting, schema: Patterns) -> CutTerms:
    programs, parents, _, limits, mutation_rate = theory.source
    laid, length = laid_over(schema, programs, mutation_rate), len(schema.trees.codes)
    cuts = np.flatnonzero(laid.place >= 0)
    h, kept = laid.place[cuts], (programs.per_node(parents) * theory.cuts * laid.context)[cuts]
    start, offers = theory.donors.offers(schema, theory.source)
    kinds = np.broadcast_to(theory.donors.kinds_of_cuts(programs), laid.place.shape)[cuts] * (len(offers) > 1)
    spare = limits.size - (programs.per_node(programs.sizes) - programs.spans)[cuts] - schema.trees.spans[h]
    offered = offers[kinds, np.minimum(start[h] + spare.clip(0), start[h + 1] - 1)] * (spare >= 0)
    donated = np.where(schema.is_subtree[h], np.broadcast_to(theory.accepted, laid.place.shape)[cuts], offered)
    unchanged = float((parents * theory.unchanged) @ laid.whole)
    return CutTerms(sums_by(h, kept, length), sums_by(h, kept * donated, length), unchanged)


def _of_common_cut(theory: CommonCut, schema: Patterns) -> CutTerms:
    programs, _, _, _, mutation_rate = theory.source
    laid, nobody = laid_over(schema, programs, mutation_rate), np.zeros(len(programs))
    anything, kept, matched = np.ones((len(programs.codes), 1)), [], []
    for h, is_free in enumerate(schema.is_subtree):
        contexts = np.where(laid.place == h, laid.context, 0)
        kept.append(theory.chance_within(contexts))
        matched.append(theory.summed(nobody, contexts[:, None], anything if is_free else laid.subtree[:, None]))
    return CutTerms(np.array(kept), np.array(matched), theory.summed(laid.whole, 0 * anything, anything))

"""The exact α of one schema, taken apart cut by cut. It is slower than the sums that predict, and shows their terms."""

from typing import NamedTuple

import numpy as np

from gpexp.arrays import Floats, Ints, sums_by
from gpexp.programs.trees import Trees
from gpexp.schemata.matching import align, alignment_buffer, program_nodes
from gpexp.schemata.patterns import Patterns
from gpexp.theory.common_cut import CommonCut
from gpexp.theory.grafting import Grafting
from gpexp.theory.operators import ChildDistribution


class CutTerms(NamedTuple):
    """The arrays have an entry for each node of the schema. At a `#`, they are for any cut within it."""

    kept: Floats
    """The chance that the first parent is cut there, and that what it keeps matches."""
    matched: Floats
    """The chance of that, and that a subtree is donated which matches and keeps to the limits."""
    unchanged: float
    """The chance that no graft is made, and that the first parent matches as it is."""


class _Laid(NamedTuple):
    """A schema over each program, with every match taken after point mutation."""

    whole: Floats
    """By program, the chance that it matches."""
    place: Ints
    """By the programs' nodes: the schema's node in that place, or the `#` that covers it, or −1."""
    context: Floats
    subtree: Floats
    """By those nodes too: the chance that all outside the node's subtree matches, and that the subtree does."""


def _laid(schema: Patterns, programs: Trees, mutation_rate: float) -> _Laid:
    nodes, buffer, spans = program_nodes(programs, mutation_rate), alignment_buffer(schema), schema.trees.spans
    laid = _Laid(np.zeros(len(programs)), np.full(len(programs.codes), -1), *np.zeros((2, len(programs.codes))))
    for program in range(len(programs)):
        laid.whole[program], _ = align(schema.nodes, np.int64(0), nodes, program, buffer)  # type: ignore[arg-type]
        for h in np.flatnonzero(buffer.node[: len(spans)] >= 0):
            node = buffer.node[h]
            covered = slice(node, node + (programs.spans[node] if schema.is_subtree[h] else 1))
            laid.place[covered], laid.context[covered] = h, buffer.context[h]
            laid.subtree[covered] = buffer.own[h : h + spans[h]].prod()
    return laid


def cut_terms(theory: ChildDistribution, schema: Patterns) -> CutTerms | None:
    """None for an operator that does not make its child by one cut and one donated subtree."""
    if isinstance(theory, Grafting):
        return _of_grafting(theory, schema)
    return _of_common_cut(theory, schema) if isinstance(theory, CommonCut) else None


def _of_grafting(theory: Grafting, schema: Patterns) -> CutTerms:
    programs, parents, _, limits, mutation_rate = theory.source
    laid, length = _laid(schema, programs, mutation_rate), len(schema.trees.codes)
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
    laid, nobody = _laid(schema, programs, mutation_rate), np.zeros(len(programs))
    anything, kept, matched = np.ones((len(programs.codes), 1)), [], []
    for h, is_free in enumerate(schema.is_subtree):
        contexts = np.where(laid.place == h, laid.context, 0)
        kept.append(theory.chance_within(contexts))
        matched.append(theory.summed(nobody, contexts[:, None], anything if is_free else laid.subtree[:, None]))
    return CutTerms(np.array(kept), np.array(matched), theory.summed(laid.whole, 0 * anything, anything))

"""The edits that explain a program which a script's own code has changed."""

from gpexp.births import Origin

Edit = tuple[int, int, int, int, int]
"""The cut, the nodes removed, the origin, the graft and the nodes added. New nodes go by their place in the child."""


def inferred(old: list[int], new: list[int], mate: list[int], arity: list[int]) -> list[Edit]:
    """The smallest subtree that has to be replaced; or just the nodes that differ, if the shape is the same and
    neither the mate nor a reordering of arguments explains them. Programs are lists of codes.
    """
    if old == new:
        return []
    growth, cut, removed = len(new) - len(old), 0, len(old)
    same_start, same_end = (_same_start(old[::way], new[::way]) for way in (1, -1))

    def holds_every_change(start: int, size: int) -> bool:
        return start <= same_start and start + size >= len(old) - same_end and size + growth > 0

    while inner := [each for each in _arguments(old, cut, arity) if holds_every_change(*each)]:
        cut, removed = inner[-1]
    added = removed + growth
    if (graft := _place_of(new[cut : cut + added], mate)) is not None:
        return [(cut, removed, Origin.MATE, graft, added)]
    if reordered := _reordered(old, new, cut, arity):
        return reordered
    if not growth and all(arity[one] == arity[other] for one, other in zip(old, new, strict=True)):
        return [(node, 1, Origin.MATERIAL, node, 1) for node in range(cut, cut + removed) if old[node] != new[node]]
    edits = explained(old, new, cut, removed, added, arity)
    is_all_new = edits == [(cut, removed, Origin.MATERIAL, cut, added)]
    return _pieced_together(old, new, mate, cut, removed, added, arity) if is_all_new else edits


def explained(old: list[int], new: list[int], cut: int, removed: int, added: int, arity: list[int]) -> list[Edit]:
    """One subtree in place of another: one of the old one's arguments, the old one as an argument, or new nodes."""
    for start, size in _arguments(old, cut, arity):
        if old[start : start + size] == new[cut : cut + added]:
            return [(cut, removed, Origin.SELF, start, added)]
    for start, size in _arguments(new, cut, arity):
        if new[start : start + size] == old[cut : cut + removed]:
            before = cut, 0, Origin.MATERIAL, cut, start - cut
            after = cut + removed, 0, Origin.MATERIAL, start + size, cut + added - start - size
            return [before, after] if after[-1] else [before]
    return [(cut, removed, Origin.MATERIAL, cut, added)]


def _reordered(old: list[int], new: list[int], node: int, arity: list[int]) -> list[Edit]:
    """The edits that put a function's arguments in another order; none if that does not explain it."""
    if old[node] != new[node]:
        return []
    slots, edits = _arguments(old, node, arity), list[Edit]()
    unused = list(slots)
    for slot, (start, size) in zip(slots, _arguments(new, node, arity), strict=True):
        equal = [(at, length) for at, length in unused if old[at : at + length] == new[start : start + size]]
        if not equal:
            return []
        unused.remove(source := slot if slot in equal else equal[0])
        if source != slot:
            edits.append((*slot, Origin.SELF, *source))
    return edits


def _pieced_together(
    old: list[int], new: list[int], mate: list[int], cut: int, removed: int, added: int, arity: list[int]
) -> list[Edit]:
    """A subtree in place of another, from the largest subtrees that the old one or the mate has, and new nodes.

    A lone leaf counts as new: random code would share those by chance.
    """
    pieces, node = list[tuple[int, int, int]](), cut
    while node < cut + added:
        size = _size(new, node, arity)
        subtree = new[node : node + size]
        if size > 1 and (graft := _place_of(subtree, old[cut : cut + removed])) is not None:
            pieces.append((Origin.SELF, cut + graft, size))
        elif size > 1 and (graft := _place_of(subtree, mate)) is not None:
            pieces.append((Origin.MATE, graft, size))
        elif pieces and pieces[-1][0] == Origin.MATERIAL:
            pieces[-1], size = (Origin.MATERIAL, pieces[-1][1], pieces[-1][2] + 1), 1
        else:
            pieces.append((Origin.MATERIAL, node, size := 1))
        node += size
    return [(cut, removed, *pieces[0]), *((cut + removed, 0, *piece) for piece in pieces[1:])]


def _place_of(subtree: list[int], codes: list[int]) -> int | None:
    starts = (start for start, code in enumerate(codes) if code == subtree[0])
    return next((start for start in starts if codes[start : start + len(subtree)] == subtree), None)


def _same_start(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _arguments(codes: list[int], node: int, arity: list[int]) -> list[tuple[int, int]]:
    """The start and the size of each argument of the function at `node`."""
    found, start = [], node + 1
    for _ in range(arity[codes[node]]):
        found.append((start, _size(codes, start, arity)))
        start += found[-1][1]
    return found


def _size(codes: list[int], node: int, arity: list[int]) -> int:
    end, unfilled = node, 1
    while unfilled:
        unfilled, end = unfilled + arity[codes[end]] - 1, end + 1
    return end - node

"""The edits that explain a program which a script's own code has changed."""

from gpexp.births import Origin

Edit = tuple[int, int, int, int, int]
"""The cut, the nodes removed, the origin, the graft and the nodes added. New nodes go by their place in the child."""


def inferred(old: list[int], new: list[int], mate: list[int], arity: list[int]) -> list[Edit]:
    """The smallest subtree that has to be replaced; or just the nodes that differ, if the shape is the same and the
    mate has no such subtree. Programs are lists of codes.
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
    for graft, code in enumerate(mate):
        if code == new[cut] and mate[graft : graft + added] == new[cut : cut + added]:
            return [(cut, removed, Origin.MATE, graft, added)]
    if not growth and all(arity[one] == arity[other] for one, other in zip(old, new, strict=True)):
        return [(node, 1, Origin.MATERIAL, node, 1) for node in range(cut, cut + removed) if old[node] != new[node]]
    return explained(old, new, cut, removed, added, arity)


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


def _same_start(one: list[int], other: list[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(one), len(other)))


def _arguments(codes: list[int], node: int, arity: list[int]) -> list[tuple[int, int]]:
    """The start and the size of each."""
    found, end = [], node + 1
    for _ in range(arity[codes[node]]):
        start, unfilled = end, 1
        while unfilled:
            unfilled, end = unfilled + arity[codes[end]] - 1, end + 1
        found.append((start, end - start))
    return found

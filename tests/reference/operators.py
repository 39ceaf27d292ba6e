"""Each operator, as a list of its children and their chances. What the chances leave over is a copy."""

from fractions import Fraction
from itertools import product
from math import prod

from tests.reference.trees import alike, at, fits, kind, paths, replaced, size, takes, uniform


def cuts(tree, points, of_type=None):
    """`points` may also be a function that weighs each path."""
    allowed = [path for path in paths(tree) if of_type in (None, kind(at(tree, path)[0]))]
    if callable(points):
        return [
            (path, Fraction(points(tree, path), sum(points(tree, each) for each in allowed)))
            for path in allowed
            if points(tree, path)
        ]
    if points != "koza":
        return uniform([path for path in allowed if path or points == "nodes"])
    inner = [path for path in allowed if len(at(tree, path)) > 1]
    leaves = [path for path in allowed if path not in inner]
    if not (inner and leaves):
        return uniform(allowed)
    return [
        (path, c * share)
        for share, group in ((Fraction(9, 10), inner), (Fraction(1, 10), leaves))
        for path, c in uniform(group)
    ]


def standard(parent, mate, points):
    return [
        (replaced(parent, cut, at(mate, graft)), x * y)
        for cut, x in cuts(parent, points or "nodes")
        for graft, y in cuts(mate, points or "nodes", kind(at(parent, cut)[0]))
    ]


def weighted_pairs(parent, mate, weight):
    every = [(a, b) for a in paths(parent) for b in paths(mate) if kind(at(parent, a)[0]) == kind(at(mate, b)[0])]
    weights = {(a, b): weight(parent, a, mate, b) for a, b in every}
    total = sum(weights.values())
    return [(replaced(parent, a, at(mate, b)), Fraction(each, total)) for (a, b), each in weights.items() if each]


def common_region(one, other, strict):
    if not alike(one, other) or (strict and one[0] != other[0]):
        return [()]
    return [
        (),
        *((slot, *path) for slot in range(1, len(one)) for path in common_region(one[slot], other[slot], strict)),
    ]


def one_point(parent, mate, points, strict=False):
    region = common_region(parent, mate, strict)[points != "nodes" :]
    return [(replaced(parent, cut, at(mate, cut)), chance) for cut, chance in uniform(region)]


def uniform_crossover(parent, mate, points=None):
    if not alike(parent, mate):
        return uniform([parent, mate])
    return [
        ((name, *(child for child, _ in below)), chance * prod(c for _, c in below))
        for name, chance in uniform(sorted({parent[0], mate[0]}))
        for below in product(*map(uniform_crossover, parent[1:], mate[1:]))
    ]


def fair_sizes(sizes, removed):
    smaller, larger = [s for s in sizes if s < removed], [s for s in sizes if removed < s <= 2 * removed + 1]
    if not (smaller and larger):
        return {removed: 1} if removed in sizes else {}
    equal = Fraction(removed in sizes, removed)
    down, up = (abs(Fraction(sum(group), len(group)) - removed) for group in (smaller, larger))
    shrinks = (1 - equal) * up / (up + down)
    chances = dict.fromkeys(smaller, shrinks / len(smaller)) | dict.fromkeys(
        larger, (1 - equal - shrinks) / len(larger)
    )
    assert sum(chance * (each - removed) for each, chance in chances.items()) == 0
    return chances | {removed: equal}


def size_fair(parent, mate, points):
    children = []
    for cut, x in cuts(parent, points or "nodes"):
        offered = [at(mate, path) for path, _ in cuts(mate, "nodes", kind(at(parent, cut)[0]))]
        for wanted, y in fair_sizes(set(map(size, offered)), size(at(parent, cut))).items():
            grafts = uniform([each for each in offered if size(each) == wanted])
            children += [(replaced(parent, cut, graft), x * y * z) for graft, z in grafts]
    return children


def hoist(parent, alphabet):
    return [(at(parent, path), chance) for path, chance in cuts(parent, "nodes", kind(parent[0]))]


def slots_for(of_type, name, arity):
    return [slot for slot, taken in enumerate(takes(name, arity), 1) if taken == of_type]


def shrink(parent, alphabet):
    def slots(path):
        name = at(parent, path)[0]
        return slots_for(kind(name), name, alphabet[name])

    return [
        (replaced(parent, path, at(parent, (*path, slot))), x * y)
        for path, x in uniform([path for path in paths(parent)[1:] if slots(path)])
        for slot, y in uniform(slots(path))
    ]


def permutation(parent, alphabet):
    def swaps(path):
        name, *arguments = at(parent, path)
        types = takes(name, len(arguments))
        return [(i, j) for j in range(len(arguments)) for i in range(j) if types[i] == types[j]]

    def swapped(node, i, j):
        order = {i: j, j: i}
        return (node[0], *(node[1 + order.get(k, k)] for k in range(len(node) - 1)))

    return [
        (replaced(parent, path, swapped(at(parent, path), *pair)), x * y)
        for path, x in uniform([path for path in paths(parent) if swaps(path)])
        for pair, y in uniform(swaps(path))
    ]


def terminals(alphabet, of_type):
    return uniform([(name,) for name, arity in alphabet.items() if not arity and fits(name, of_type)])


def insert(parent, alphabet):
    children = []
    for path, x in uniform(paths(parent)):
        old = at(parent, path)
        wanted = kind(old[0])
        for name, y in uniform([n for n in alphabet if fits(n, wanted) and slots_for(wanted, n, alphabet[n])]):
            for slot, z in uniform(slots_for(wanted, name, alphabet[name])):
                options = [terminals(alphabet, taken) for taken in takes(name, alphabet[name])]
                options[slot - 1] = [(old, 1)]
                for chosen in product(*options):
                    new = (name, *(tree for tree, _ in chosen))
                    children.append((replaced(parent, path, new), x * y * z * prod(c for _, c in chosen)))
    return children


def node_replacement(parent, alphabet):
    children = []
    for path, x in uniform(paths(parent)[1:]):
        old, *below = at(parent, path)
        names = [n for n, a in alphabet.items() if fits(n, kind(old)) and takes(n, a) == takes(old, len(below))]
        children += [(replaced(parent, path, (name, *below)), x * y) for name, y in uniform(names)]
    return children


CROSSOVERS = {
    "standard": standard,
    "one-point": one_point,
    "strict-one-point": lambda parent, mate, points: one_point(parent, mate, points, strict=True),
    "uniform": uniform_crossover,
    "size-fair": size_fair,
}
MUTATIONS = {
    "hoist": hoist,
    "shrink": shrink,
    "insert": insert,
    "node-replacement": node_replacement,
    "permutation": permutation,
}

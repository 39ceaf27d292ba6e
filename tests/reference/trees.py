"""A tree is a tuple (name, child, child, ...). An alphabet maps each name to its arity.

A typed name spells its types, a letter each: `less_b_ff` returns b and takes two f. A subtree of type i can also
stand where an n is wanted, and one of type t where an i or an n is.
"""

import re
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations, product


def uniform(choices):
    return [(choice, Fraction(1, len(choices))) for choice in choices]


def read(text):
    tokens = iter(re.findall(r"[()]|[^\s()]+", text))

    def tree(token):
        if token != "(":
            return (token,)
        return (next(tokens), *(tree(token) for token in iter(tokens.__next__, ")")))

    return tree(next(tokens))


def write(tree):
    return tree[0] if len(tree) == 1 else f"({tree[0]} {' '.join(map(write, tree[1:]))})"


def paths(tree):
    return [(), *((slot, *path) for slot in range(1, len(tree)) for path in paths(tree[slot]))]


def at(tree, path):
    return at(tree[path[0]], path[1:]) if path else tree


def replaced(tree, path, subtree):
    if not path:
        return subtree
    return (*tree[: path[0]], replaced(tree[path[0]], path[1:], subtree), *tree[path[0] + 1 :])


def size(tree):
    return len(paths(tree))


def depth(tree):
    return max(map(len, paths(tree)))


@cache
def kind(name):
    return name.split("_")[1] if re.fullmatch(r"[^_]+_._[a-z]*", name) else ""


BASES = {"i": "n", "t": "in"}


def fits(name, of_type):
    return kind(name) == of_type or (of_type != "" and of_type in BASES.get(kind(name), ""))


def takes(name, arity):
    return name.split("_")[2] if kind(name) else [""] * arity


def blank(name):
    return "=" + name[name.index("_") :] if kind(name) else "="


def alike(one, other):
    """Whether two trees' roots have the same arity and types."""
    return len(one) == len(other) and blank(one[0]) == blank(other[0])


def shape(tree):
    return (blank(tree[0]), *map(shape, tree[1:]))


def matches(schema, tree):
    if schema[0] == "#":
        return True
    return alike(schema, tree) and schema[0] in (blank(tree[0]), tree[0]) and all(map(matches, schema[1:], tree[1:]))


def defining(schema):
    return [path for path in paths(schema) if at(schema, path)[0][0] not in "=#"]


def defining_length(schema):
    return links_joining(defining(schema))


def links_joining(nodes):
    """Every link on the route between some two of the nodes."""
    links = set()
    for one, other in product(nodes, repeat=2):
        links |= {one[:end] for end in range(1, len(one) + 1) if one[:end] != other[:end]}
    return len(links)


def schemata_of(tree, kind):
    below = list(product(*(schemata_of(child, kind) for child in tree[1:])))
    kept = [(tree[0], *children) for children in below]
    return kept + ([(blank(tree[0]), *children) for children in below] if kind == "fixed" else [("#",)])


def all_schemata(population, kind):
    return {schema for tree in population for schema in schemata_of(tree, kind)}


def instances(fragments, tree):
    """Every way to place a multiset of fragments, as the set of defining nodes that it covers."""
    places = [
        [[(fragment, path) for path in chosen] for chosen in combinations(anchors(fragment, tree), copies)]
        for fragment, copies in Counter(fragments).items()
    ]
    return [
        {path + node for placed in choice for fragment, path in placed for node in defining(fragment)}
        for choice in product(*places)
    ]


def anchors(fragment, tree):
    return [path for path in paths(tree) if matches(fragment, at(tree, path))]

"""A tree is a tuple (name, child, child, ...). An alphabet maps each name to its arity."""

import re
from itertools import product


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


def shape(tree):
    return ("=", *map(shape, tree[1:]))


def matches(schema, tree):
    if schema[0] == "#":
        return True
    return len(schema) == len(tree) and schema[0] in ("=", tree[0]) and all(map(matches, schema[1:], tree[1:]))


def defining(schema):
    return [path for path in paths(schema) if at(schema, path)[0] not in ("=", "#")]


def defining_length(schema):
    """Every link on the route between some two defining nodes."""
    links = set()
    for one, other in product(defining(schema), repeat=2):
        links |= {one[:end] for end in range(1, len(one) + 1) if one[:end] != other[:end]}
    return len(links)


def schemata_of(tree, kind):
    below = list(product(*(schemata_of(child, kind) for child in tree[1:])))
    kept = [(tree[0], *children) for children in below]
    return kept + ([("=", *children) for children in below] if kind == "fixed" else [("#",)])


def all_schemata(population, kind):
    return {schema for tree in population for schema in schemata_of(tree, kind)}

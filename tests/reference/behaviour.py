"""What Boolean programs compute, one case at a time."""

from functools import cache
from itertools import product

GATES = {
    "AND": lambda a, b: a & b,
    "OR": lambda a, b: a | b,
    "NAND": lambda a, b: 1 - (a & b),
    "NOR": lambda a, b: 1 - (a | b),
    "NOT": lambda a: 1 - a,
    "IF": lambda a, b, c: b if a else c,
}


@cache
def outputs(tree, inputs):
    """The cases count up, with the first input as the highest bit."""
    if len(tree) == 1:
        return tuple(case[inputs.index(tree[0])] for case in product((0, 1), repeat=len(inputs)))
    return tuple(map(GATES[tree[0]], *(outputs(each, inputs) for each in tree[1:])))


def fits(pattern, bits):
    return all(sign in ("#", str(bit)) for sign, bit in zip(pattern, bits, strict=True))

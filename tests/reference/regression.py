"""Regression one case at a time, and least squares in exact fractions."""

import math
from fractions import Fraction

FUNCTIONS = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b if b else 1.0,
    "aq": lambda a, b: a / math.sqrt(1 + b * b),
    "neg": lambda a: -a,
    "square": lambda a: a * a,
    "sqrt": lambda a: math.sqrt(abs(a)),
    "exp": lambda a: math.exp(min(a, 100)),
    "log": lambda a: math.log(abs(a)) if a else 0.0,
    "sin": math.sin,
    "cos": math.cos,
    "tanh": math.tanh,
}


def output(tree, case):
    name, *arguments = tree
    if not arguments:
        return case[name] if name in case else float(name)
    return FUNCTIONS[name](*(output(each, case) for each in arguments))


def line(outputs, response):
    """The intercept and the slope."""
    xs, ys = list(map(Fraction, outputs)), list(map(Fraction, response))
    mean_x, mean_y = sum(xs) / len(xs), sum(ys) / len(ys)
    spread = sum((x - mean_x) ** 2 for x in xs)
    is_constant = spread <= len(xs) * mean_x**2 / 10**24
    slope = 0 if is_constant else sum((x - mean_x) * y for x, y in zip(xs, ys, strict=True)) / spread
    return mean_y - slope * mean_x, slope


def error(outputs, response, intercept=0, slope=1):
    pairs = zip(outputs, response, strict=True)
    return float(sum((intercept + slope * Fraction(x) - Fraction(y)) ** 2 for x, y in pairs) / len(outputs))

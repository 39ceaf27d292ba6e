"""Reading programs and schemata: S-expressions, call syntax, and McPhee and Poli's digit strings."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from gpexp.arrays import Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.symbols import MAX_ARITY, WILDCARDS, Symbol, Symbols
from gpexp.programs.trees import Trees

MAX_NODES = 10_000_000

_TOKEN = re.compile(r"[(),]|[^\s(),]+")
_PUNCTUATION = ("(", ")", ",")
_REPEATED = re.compile(r"(.+)\^([0-9]+)")
_DIGIT = re.compile(r"\(([0-9=])\)\^([0-9]+)|([0-9=#])")
_DIGITS = re.compile(rf"(?:{_DIGIT.pattern})++")

Runs = list[tuple[Symbol, int]]
"""A tree in prefix order, as symbols and how often each repeats."""


def parse(text: str, symbols: Symbols) -> Ints:
    """The codes of one tree."""
    with located(f'"{shorten(text)}"'):
        digits = symbols.linear and is_digit_string(text)
        return encode(_read_digits(text.strip(), symbols) if digits else read(text), symbols)


def parse_all(texts: Iterable[str], symbols: Symbols) -> Trees:
    texts = list(texts)
    parsed = {text: parse(text, symbols) for text in dict.fromkeys(texts)}
    return Trees.of(symbols, [parsed[text] for text in texts])


def is_digit_string(text: str) -> bool:
    """Whether `text` has the form of `100` or `1(0)^3`."""
    return _DIGITS.fullmatch(text.strip()) is not None


def encode(runs: Runs, symbols: Symbols) -> Ints:
    if sum(repeats for _, repeats in runs) > MAX_NODES:
        raise InputError(f"more than the limit of {MAX_NODES:,} nodes")
    codes = np.array([symbols.code(symbol) for symbol, _ in runs], symbols.dtype)
    return np.repeat(codes, [repeats for _, repeats in runs])


def read(text: str) -> Runs:
    """An S-expression or a call, with each symbol's arity taken from its use."""
    tokens = _TOKEN.findall(text)
    if not tokens:
        raise InputError("there is no program here")
    if (opened := tokens.count("(")) != (closed := tokens.count(")")):
        raise InputError(f"unbalanced brackets: {opened} opened, {closed} closed")
    if tokens[0] != "(":
        tokens = _calls_to_lists(tokens)
    names: list[str] = []
    arities: list[int] = []
    unclosed: list[int] = []
    for before, token in pairwise(["", *tokens]):
        if before == "(" and token in _PUNCTUATION:
            raise InputError(f'expected a function name after "(", found "{token}"')
        if token == ",":
            raise InputError('commas belong to call syntax: write "(AND x1 x2)" or "AND(x1, x2)"')
        if token == ")":
            if not unclosed:
                raise InputError('unbalanced brackets: a ")" closes nothing')
            unclosed.pop()
        elif token != "(":
            if unclosed:
                arities[unclosed[-1]] += 1
            elif names:
                raise InputError(f'"{shorten(token)}" comes after the end of the program')
            if before == "(":
                unclosed.append(len(names))
            names.append(token)
            arities.append(0)
    if max(arities) > MAX_ARITY:
        raise InputError(f"a function has {max(arities)} arguments; the limit is {MAX_ARITY}")
    uses = list(zip(names, arities, strict=True))
    runs = {use: _run(*use) for use in set(uses)}
    return [runs[use] for use in uses]


def _run(name: str, arity: int) -> tuple[Symbol, int]:
    repeated = _REPEATED.fullmatch(name) if arity == 1 else None
    return (Symbol(repeated[1], 1), _exponent(repeated[2])) if repeated else (Symbol(name, arity), 1)


def _exponent(digits: str) -> int:
    return int(digits) if len(digits) < 18 else MAX_NODES + 1


def _calls_to_lists(tokens: list[str]) -> list[str]:
    """Turn the tokens of `f(a, b)` into those of `(f a b)`."""
    result: list[str] = []
    for before, token in pairwise([",", *tokens]):
        is_name, follows_name = token not in _PUNCTUATION, before not in _PUNCTUATION
        if token == "(" and follows_name:
            result.insert(-1, "(")
        elif is_name and before not in ("(", ","):
            raise InputError(f'expected a comma or a bracket before "{shorten(token)}"')
        elif token == "(" or (not is_name and before == ",") or (before, token) == ("(", ","):
            raise InputError(f'expected a symbol before "{token}"')
        elif token != ",":
            result.append(token)
    if tokens[-1] == ",":
        raise InputError("a comma comes after the end of the program")
    return result


def _read_digits(text: str, symbols: Symbols) -> Runs:
    """In `100` each digit d but the last is the function `d+`, and the last is a terminal."""
    digits = [(once or digit, _exponent(times or "1")) for digit, times, once in _DIGIT.findall(text)]
    digits = [(digit, repeats) for digit, repeats in digits if repeats]
    if not digits:
        raise InputError("there is no program here")
    last, repeats = digits.pop()
    if repeats > 1:
        digits.append((last, repeats - 1))
    runs = [(Symbol(digit if digit in WILDCARDS else f"{digit}+", 1), repeats) for digit, repeats in digits]
    return [*runs, (Symbol(last, 0), 1)]

"""Text to codes: trees, digit strings such as `1(0)^3`, and a grammar's derivation trees."""

import contextlib
import re
from collections.abc import Iterable

import numpy as np

from gpexp.arrays import Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.reading import Runs, checked, exponent, read, tokens_of
from gpexp.programs.symbols import ANY_NODE, ANY_SUBTREE, Symbol, Symbols, is_wildcard
from gpexp.programs.trees import Trees

MAX_POPULATION_NODES = 500_000_000

_DIGIT = re.compile(r"\(([0-9=#])\)\^([0-9]+)|([0-9=#])")
_DIGITS = re.compile(rf"(?:{_DIGIT.pattern})++")


def parse(text: str, symbols: Symbols, *, any_type: bool = False) -> Ints:
    """The codes of one tree. With `any_type` it may be part of a program, and so have another type."""
    with located(f'"{shorten(text)}"'):
        if symbols.linear and is_digit_string(text) and Symbol(text.strip(), 0) not in symbols.codes:
            return encode(_read_digits(text.strip(), symbols), symbols)
        runs = read(text)
        return encode(_rules_of(runs, symbols) if symbols.is_grammar else runs, symbols, any_type=any_type)


def parse_all(texts: Iterable[str], symbols: Symbols) -> Trees:
    parsed: dict[str, Ints] = {}
    return Trees.of(
        symbols, within_limit(parsed[t] if t in parsed else parsed.setdefault(t, parse(t, symbols)) for t in texts)
    )


def within_limit(programs: Iterable[Ints]) -> list[Ints]:
    """The programs, unless together they are too large; then the rest are never made."""
    kept, nodes = [], 0
    for program in programs:
        kept.append(program)
        if (nodes := nodes + len(program)) > MAX_POPULATION_NODES:
            raise InputError(f"the programs have more than the limit of {MAX_POPULATION_NODES:,} nodes together")
    return kept


def is_digit_string(text: str) -> bool:
    """Whether `text` has the form of `100` or `1(0)^3`."""
    return _DIGITS.fullmatch(text.strip()) is not None


def with_constants(symbols: Symbols, texts: Iterable[str]) -> Symbols:
    """The symbols, and the numbers in the texts as constants of each type that has an ephemeral."""
    types = dict.fromkeys(symbol.returns for symbol in symbols if symbol.role == "ephemeral")
    if not types:
        return symbols
    values = (
        constant_value(word)
        for text in dict.fromkeys(texts)
        for word in tokens_of(text.replace("{", " ").replace("}", " "))
    )
    return symbols.extended(
        constant(repr(value), returns, symbols) for value in values if value is not None for returns in types
    )


def constant(name: str, returns: str, symbols: Symbols) -> Symbol:
    """The symbol for a value of an ephemeral. Constants go by value, so that may be a plain terminal."""
    plain = Symbol(name, 0, returns)
    return plain if plain in symbols.codes else plain._replace(role="constant")


def constant_value(name: str) -> bool | int | float | None:
    """The value that a constant's name spells, if it spells one."""
    if name in ("True", "False"):
        return name == "True"
    for convert in (int, float):
        with contextlib.suppress(ValueError):
            return convert(name)
    return None


def encode(runs: Runs, symbols: Symbols, *, any_type: bool = False) -> Ints:
    if symbols.typed:
        return _encode_typed([use for use, repeats in runs for _ in range(repeats)], symbols, any_type)
    codes = {use: symbols.candidates(use)[0] for use, _ in dict.fromkeys(runs)}
    return np.repeat(np.array([codes[use] for use, _ in runs], symbols.dtype), [repeats for _, repeats in runs])


def _encode_typed(uses: list[Symbol], symbols: Symbols, any_type: bool) -> Ints:
    """Narrow each node's candidates by its arguments' types from the leaves up, then by its own from the root down."""
    options: list[list[int]] = []
    below: list[set[str]] = []
    for use in reversed(uses):
        arguments = [below.pop() for _ in range(use.arity)]
        name, _, stated = use.name.partition(":")
        if name == ANY_SUBTREE:
            options.append(symbols.candidates(use._replace(name=name)))
            below.append({stated} if stated else set(symbols.types))
            continue
        fitting = [c for c in symbols.candidates(use) if all(map(set.__contains__, arguments, symbols[c].takes))]
        if not fitting:
            raise InputError(f'the arguments of "{use.name}" have the wrong types')
        options.append(fitting)
        below.append({symbols[code].returns for code in fitting})
    codes, wanted = [], [None if any_type else symbols.types[0]]
    for use, fitting in zip(uses, reversed(options), strict=True):
        needed = wanted.pop()
        chosen = [
            c for c in fitting if needed is None or symbols[c].returns == needed or symbols[c].name == ANY_SUBTREE
        ]
        if not chosen:
            raise InputError(f'"{use.name}" has the wrong type: a program has type {needed}')
        if len(chosen) > 1:
            raise InputError(
                f'"{use.name}" fits several symbols; give the wildcards their types, as in #:{symbols.types[0]}'
            )
        codes.append(chosen[0])
        wanted += reversed(symbols[chosen[0]].takes)
    return np.array(codes, symbols.dtype)


def _rules_of(runs: Runs, symbols: Symbols) -> Runs:
    """A derivation tree lists terminals among a node's children, where they belong to its rule.

    A non-terminal with no children is not yet expanded, which is `#` of that type.
    """
    nodes = [use for use, repeats in runs for _ in range(repeats)]
    rules: list[Symbol] = []
    below: list[str] = []
    for node in reversed(nodes):
        children = [below.pop() for _ in range(node.arity)]
        if not children and not is_wildcard(node.name) and node.name not in symbols.types:
            below.append(node.name)
            continue
        if is_wildcard(node.name) and any(children):
            raise InputError(f"{ANY_NODE} stands for a whole rule, so leave out its terminals")
        if is_wildcard(node.name):
            rules.append(node)
        else:
            rules.append(
                Symbol(node.name, children.count(""), rule=tuple(children)) if children else Symbol(f"#:{node.name}", 0)
            )
        below.append("")
    if not rules:
        raise InputError(f"a derivation tree starts with a non-terminal, as in ({symbols.types[0]} …)")
    return [(rule, 1) for rule in reversed(rules)]


def _read_digits(text: str, symbols: Symbols) -> Runs:
    """In `100` each digit d but the last is the function `d+` or, in a bit string, `d`. The last is a terminal."""
    digits = [(once or digit, exponent(times or "1")) for digit, times, once in _DIGIT.findall(text)]
    digits = [(digit, repeats) for digit, repeats in digits if repeats]
    if not digits:
        raise InputError("there is no program here")
    last, repeats = digits.pop()
    if repeats > 1:
        digits.append((last, repeats - 1))
    bits = is_bits(symbols)
    # Holland's # is one position, where Rosca's is all the rest.
    holland = bool(digits) and (bits or any(digit == ANY_SUBTREE for digit, _ in digits))

    def symbol(digit: str, arity: int) -> Symbol:
        if digit == ANY_SUBTREE and holland:
            return Symbol(ANY_NODE, arity)
        return Symbol(f"{digit}+" if arity and digit.isdigit() and not bits else digit, arity)

    return checked([*((symbol(digit, 1), repeats) for digit, repeats in digits), (symbol(last, 0), 1)])


def is_bits(symbols: Symbols) -> bool:
    """Whether programs are bit strings, in which a digit is a function or, at the end, a terminal."""
    return {Symbol("1", 0), Symbol("1", 1)} <= symbols.codes.keys()

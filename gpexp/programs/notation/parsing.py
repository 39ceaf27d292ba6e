"""Text to codes: trees, digit strings such as `1(0)^3`, and a grammar's derivation trees."""

import re
from collections.abc import Iterable

import numpy as np

from gpexp.common.arrays import Ints
from gpexp.errors import InputError, located, shorten
from gpexp.programs.notation.dialect import Style
from gpexp.programs.notation.infix import pieces_of
from gpexp.programs.notation.reading import Runs, checked, distinct_runs, exponent, is_infix, read, read_printed
from gpexp.programs.notation.tokens import constant_value, tokens_of, with_literals
from gpexp.programs.symbols import ANY_NODE, ANY_SUBTREE, Symbol, Symbols, is_wildcard
from gpexp.programs.trees import Trees

MAX_POPULATION_NODES = 500_000_000

_DIGIT = re.compile(r"\(([0-9=#])\)\^([0-9]+)|([0-9=#])")
_DIGITS = re.compile(rf"(?:{_DIGIT.pattern})++")


def parse(text: str, symbols: Symbols, *, any_type: bool = False) -> Ints:
    """The codes of one tree. With `any_type` it may be part of a program, and so have another type."""
    with located(f'"{shorten(text)}"'):
        if symbols.linear and is_digit_string(text) and 0 not in symbols.arities.get(text.strip(), ()):
            return encode(_read_digits(text.strip(), symbols), symbols)
        runs = _rules_of(read_printed(text), symbols) if symbols.is_grammar else _read_among(text, symbols)
        return encode(runs, symbols, any_type=any_type)


def _read_among(text: str, symbols: Symbols) -> Runs:
    """Read a text whose symbols are all known, so that an unknown word such as `x-1` can only be arithmetic."""
    words = set(tokens_of(with_literals(text))) - symbols.arities.keys()
    has_operator = any(len(pieces_of([word], {})) > 1 and constant_value(word) is None for word in words)
    only_known = has_operator and all(
        piece in symbols.arities or piece in "()-+*/^,**" or constant_value(piece) is not None
        for piece in pieces_of(list(words), {})
    )
    is_arithmetic = only_known and not any("^" in word for word in words)
    return read(text, symbols.arities, Style(infix=is_arithmetic, names=symbols.arities.keys()))


def parse_all(texts: Iterable[str], symbols: Symbols) -> Trees:
    parsed: dict[str, Ints] = {}
    return Trees.of(
        symbols, within_limit(parsed[t] if t in parsed else parsed.setdefault(t, parse(t, symbols)) for t in texts)
    )


def within_limit(programs: Iterable[Ints]) -> list[Ints]:
    """The programs as a list. An error comes as soon as they are too large together, before the rest are made."""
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
    values = (constant_value(word.partition(":")[0]) for text in dict.fromkeys(texts) for word in _words_of(text))
    return symbols.extended(
        symbols.constant(repr(value), returns) for value in values if value is not None for returns in types
    )


def _words_of(text: str) -> list[str]:
    """The tokens and, where there is arithmetic, the numbers within them with either sign."""
    words = tokens_of(with_literals(text.replace("{", " ").replace("}", " ")))
    pieces = pieces_of([word for word in words if constant_value(word) is None and "^" not in word], {})
    within = [piece for piece in pieces if constant_value(piece) is not None]
    if is_infix(text):
        within = [piece for piece in pieces_of(words, {}) if constant_value(piece) is not None]
    return [*words, *within, *(f"-{number}" for number in within if "-" in text)]


def encode(runs: Runs, symbols: Symbols, *, any_type: bool = False) -> Ints:
    if symbols.typed:
        return _encode_typed([use for use, repeats in runs for _ in range(repeats)], symbols, any_type)
    distinct = distinct_runs(runs)
    code_of = {address: symbols.candidates(use)[0] for address, (use, _) in distinct.items()}
    codes = np.fromiter(map(code_of.__getitem__, map(id, runs)), symbols.dtype, len(runs))
    is_plain = all(repeats == 1 for _, repeats in distinct.values())
    return codes if is_plain else np.repeat(codes, [repeats for _, repeats in runs])


def _encode_typed(uses: list[Symbol], symbols: Symbols, any_type: bool) -> Ints:
    """Narrow each node's candidates by its arguments' types from the leaves up, then by its own from the root down."""
    options: list[list[int]] = []
    below: list[set[str]] = []
    for use in reversed(uses):
        arguments = [below.pop() for _ in range(use.arity)]
        name, _, stated = use.name.partition(":")
        if name == ANY_SUBTREE:
            options.append(symbols.candidates(use._replace(name=name)))
            below.append({stated} if stated else {"", *symbols.types})
            continue
        fitting = [c for c in symbols.candidates(use) if all(map(set.__contains__, arguments, symbols[c].takes))]
        if not fitting:
            raise InputError(f'the arguments of "{use.name}" have the wrong types')
        options.append(fitting)
        below.append(set().union(*map(symbols.slots_of, fitting)))
    codes, wanted = [], [None if any_type else symbols.types[0]]
    for use, fitting in zip(uses, reversed(options), strict=True):
        needed = wanted.pop()
        slot = symbols.types[0] if needed is None else needed
        chosen = [c for c in fitting if slot in symbols.slots_of(c) or symbols[c].name == ANY_SUBTREE]
        chosen = chosen or (fitting if needed is None else [])
        if not chosen:
            raise InputError(f'"{use.name}" has the wrong type: a program has type {needed}')
        if len(chosen) > 1:
            spelled = " or ".join(symbols[c].name + symbols[c].types_suffix for c in chosen)
            raise InputError(f'"{use.name}" fits several symbols; write it with its types, as {shorten(spelled, 200)}')
        codes.append(chosen[0])
        wanted += reversed(symbols[chosen[0]].takes or [""] * use.arity)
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

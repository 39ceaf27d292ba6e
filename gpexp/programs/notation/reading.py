"""Text to names in prefix order: S-expressions, call syntax and infix arithmetic."""

import re
from itertools import pairwise
from operator import itemgetter

from gpexp.errors import InputError, shorten
from gpexp.programs.notation.dialect import Signs, Style, style_of
from gpexp.programs.notation.infix import Arities, Uses, read_infix
from gpexp.programs.notation.tokens import PUNCTUATION, spelling, tokens_of, with_literals
from gpexp.programs.symbols import MAX_ARITY, Symbol, is_wildcard, token

MAX_NODES = 10_000_000
LONGEST_PLAIN_CHAIN = 12
"""A longer linear tree prints in run-length form: `(INC^100 (IGNORE 0))`."""

_REPEATED = re.compile(r"(.+)\^([0-9]+)")

Runs = list[tuple[Symbol, int]]
"""A tree in prefix order, as names with the arities they are used at, and how often each repeats."""


def read(text: str, known: Arities | None = None, style: Style | None = None) -> Runs:
    """Read a user's text. Any doubt is settled by the `known` symbols, or by the `style` of its file."""
    text, known = with_literals(text), known or {}
    signs = Signs(text, known)
    _balanced(signs.tokens)
    style = style or Style(spaced=signs.is_spaced and not known, prefix=signs.is_prefix and not known)
    if signs.reads_as_infix(style):
        return _runs(read_infix(text, known, spaced=style.spaced), set())
    uses = _prefix_uses(tokens_of(text))
    return _runs(uses, _run_lengths(uses, known, is_list=signs.tokens[0] == "(") if "^" in text else set())


def read_printed(text: str) -> Runs:
    """Read text as gpexp prints it, or a derivation tree. Every word is a symbol, even an operator between two."""
    uses = _prefix_uses(_balanced(tokens_of(text)))
    return _runs(uses, set(_powers(uses)))


def is_infix(text: str) -> bool:
    """Whether the text can only be infix arithmetic."""
    return any(sign in text for sign in "+-*/^") and style_of([text]).infix


def _balanced(tokens: list[str]) -> list[str]:
    if not tokens:
        raise InputError("there is no program here")
    if (opened := tokens.count("(")) != (closed := tokens.count(")")):
        raise InputError(f"unbalanced brackets: {opened} opened, {closed} closed")
    return tokens


def _prefix_uses(tokens: list[str]) -> Uses:
    if tokens[0] != "(":
        tokens = _calls_to_lists(tokens)
    names: list[str] = []
    arities = [0] * len(tokens)
    unclosed: list[int] = []
    innermost, words = -1, iter(tokens)
    for word in words:
        if word == ")":
            if innermost < 0:
                raise InputError('unbalanced brackets: a ")" closes nothing')
            innermost = unclosed.pop()
            continue
        name = next(words, ")") if word == "(" else word
        if name in PUNCTUATION:
            if word == ",":
                raise InputError('commas belong to call syntax: write "(AND x1 x2)" or "AND(x1, x2)"')
            raise InputError(f'expected a function name after "(", found "{name}"')
        if innermost >= 0:
            arities[innermost] += 1
        elif names:
            raise InputError(f'"{shorten(name)}" comes after the end of the program')
        if word == "(":
            unclosed.append(innermost)
            innermost = len(names)
        names.append(name)
    return list(zip(names, arities, strict=False))


def _powers(uses: Uses) -> dict[str, tuple[str, int]]:
    """The unary names such as `f^3`, each with its two parts."""
    matches = (_REPEATED.fullmatch(name) for name, arity in dict.fromkeys(uses) if arity == 1)
    return {found[0]: (found[1], exponent(found[2])) for found in matches if found}


def _run_lengths(uses: Uses, known: Arities, *, is_list: bool) -> set[str]:
    """The names such as `f^3` that mean f three times, as opposed to a symbol of that very name."""
    if not (powers := _powers(uses)):
        return set()
    nodes = sum(powers[name][1] if name in powers else 1 for name, _ in uses)
    if is_list and nodes > LONGEST_PLAIN_CHAIN and all(arity <= 1 for _, arity in uses):
        return set(powers)
    repeated = set()
    for name, (function, times) in powers.items():
        is_name = 1 in known.get(token(name), ())
        is_repeat = is_wildcard(function) or 1 in known.get(spelling(function, 1), ())
        if is_list and is_name == is_repeat and (is_name or not known):
            raise InputError(
                f"{shorten(name)} may be a name, or {shorten(function)} applied {times} times; "
                f'write "{shorten(name)}" in double quotes, or write each call out'
            )
        if is_repeat and not is_name:
            repeated.add(name)
    return repeated


def _runs(uses: Uses, run_lengths: set[str]) -> Runs:
    runs = {}
    for name, arity in dict.fromkeys(uses):
        if arity > MAX_ARITY:
            raise InputError(f"a function has {arity} arguments; the limit is {MAX_ARITY}")
        function, _, times = name.rpartition("^") if arity == 1 and name in run_lengths else (name, "", "1")
        runs[name, arity] = Symbol(spelling(function, arity), arity), exponent(times)
    return checked(list(map(runs.__getitem__, uses)))


def distinct_runs(runs: Runs) -> dict[int, tuple[Symbol, int]]:
    """The distinct runs, keyed by `id`. Hashing every symbol would take far longer."""
    return dict(zip(map(id, runs), runs, strict=True))


def checked(runs: Runs) -> Runs:
    if sum(map(itemgetter(1), runs)) > MAX_NODES:
        raise InputError(f"more than the limit of {MAX_NODES:,} nodes")
    return runs


def exponent(digits: str) -> int:
    return int(digits) if len(digits) < 18 else MAX_NODES + 1


def _calls_to_lists(tokens: list[str]) -> list[str]:
    """Turn the tokens of `f(a, b)` into those of `(f a b)`."""
    result: list[str] = []
    for before, word in pairwise([",", *tokens]):
        is_name, follows_name = word not in PUNCTUATION, before not in PUNCTUATION
        if word == "(" and follows_name:
            result.insert(-1, "(")
        elif is_name and before not in ("(", ","):
            raise InputError(f'expected a comma or a bracket before "{shorten(word)}"')
        elif word == "(" or (not is_name and before == ",") or (before, word) == ("(", ","):
            raise InputError(f'expected a symbol before "{word}"')
        elif word != ",":
            result.append(word)
    if tokens[-1] == ",":
        raise InputError("a comma comes after the end of the program")
    return result

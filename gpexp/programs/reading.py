"""Text to tokens in prefix order, knowing no symbols: S-expressions and call syntax."""

import json
import re
from itertools import pairwise

from gpexp.errors import InputError, shorten
from gpexp.programs.symbols import MAX_ARITY, Symbol, is_wildcard, token

MAX_NODES = 10_000_000

_TOKEN = re.compile(r'[(),]|"(?:[^"\\]|\\.)*+"|[^\s(),]+')
_PUNCTUATION = ("(", ")", ",")
_REPEATED = re.compile(r"(.+)\^([0-9]+)")
_DECIMAL = re.compile(r"[+-]?+(?=[0-9]*+[.eE])(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")

Runs = list[tuple[Symbol, int]]
"""A tree in prefix order, as names with the arities they are used at, and how often each repeats."""


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text)


def read(text: str) -> Runs:
    tokens = tokens_of(text)
    if not tokens:
        raise InputError("there is no program here")
    if (opened := tokens.count("(")) != (closed := tokens.count(")")):
        raise InputError(f"unbalanced brackets: {opened} opened, {closed} closed")
    if tokens[0] != "(":
        tokens = _calls_to_lists(tokens)
    names: list[str] = []
    arities: list[int] = []
    unclosed: list[int] = []
    for before, word in pairwise(["", *tokens]):
        if before == "(" and word in _PUNCTUATION:
            raise InputError(f'expected a function name after "(", found "{word}"')
        if word == ",":
            raise InputError('commas belong to call syntax: write "(AND x1 x2)" or "AND(x1, x2)"')
        if word == ")":
            if not unclosed:
                raise InputError('unbalanced brackets: a ")" closes nothing')
            unclosed.pop()
        elif word != "(":
            if unclosed:
                arities[unclosed[-1]] += 1
            elif names:
                raise InputError(f'"{shorten(word)}" comes after the end of the program')
            if before == "(":
                unclosed.append(len(names))
            names.append(word)
            arities.append(0)
    if max(arities) > MAX_ARITY:
        raise InputError(f"a function has {max(arities)} arguments; the limit is {MAX_ARITY}")
    uses = list(zip(names, arities, strict=True))
    known = {use: _run(*use) for use in dict.fromkeys(uses)}
    return checked([known[use] for use in uses])


def checked(runs: Runs) -> Runs:
    if sum(repeats for _, repeats in runs) > MAX_NODES:
        raise InputError(f"more than the limit of {MAX_NODES:,} nodes")
    return runs


def exponent(digits: str) -> int:
    return int(digits) if len(digits) < 18 else MAX_NODES + 1


def _run(name: str, arity: int) -> tuple[Symbol, int]:
    """One spelling for each name, so that `0.50` and `5e-1` are the same constant."""
    if arity == 1 and (repeated := _REPEATED.fullmatch(name)):
        return Symbol(spelling(repeated[1], arity), 1), exponent(repeated[2])
    return Symbol(spelling(name, arity), arity), 1


def spelling(name: str, arity: int) -> str:
    if name.startswith('"'):
        try:
            unquoted = json.loads(name)
            unquoted.encode()
        except ValueError:
            raise InputError(f"{shorten(name)} has an unclosed quote or a bad escape") from None
        return json.dumps(unquoted, ensure_ascii=False)
    if "{" in name or "}" in name:
        raise InputError("braces go around a whole schema, as in {(OR # x2), x1}")
    return repr(float(name)) if arity == 0 and _DECIMAL.fullmatch(name) else name if is_wildcard(name) else token(name)


def _calls_to_lists(tokens: list[str]) -> list[str]:
    """Turn the tokens of `f(a, b)` into those of `(f a b)`."""
    result: list[str] = []
    for before, word in pairwise([",", *tokens]):
        is_name, follows_name = word not in _PUNCTUATION, before not in _PUNCTUATION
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

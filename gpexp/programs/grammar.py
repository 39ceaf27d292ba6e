"""Context-free grammars in BNF. A grammar is a typed symbol set: each rule is a symbol, each non-terminal a type."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

from gpexp.common.arrays import UNLIMITED
from gpexp.errors import InputError, located, shorten, unknown
from gpexp.programs.notation.printing import terminal_text
from gpexp.programs.notation.tokens import PUNCTUATION, constant_value, spelling
from gpexp.programs.symbols import MAX_ARITY, Symbol, Symbols, is_wildcard, token

MAX_RULES = 5_000
MAX_NON_TERMINALS = 250

_WORD = re.compile(
    r"""(?P<comment>(?:\#|//).*)
      | (?P<defines>::=|:=|->|→)
      | (?P<bar>\|)
      | <(?P<name>\w[\w .'-]*)>
      | "(?P<double>(?:[^"\\]|\\.)*+)" | '(?P<single>(?:[^'\\]|\\.)*+)' | [“‘](?P<curly>[^”’]*)[”’]
      | (?P<unclosed>["'“‘])
      | (?P<bare>[(),]|(?:(?!::=|<\w[\w .'-]*>)[^\s(),|"])+)""",
    re.VERBOSE,
)


class _Word(NamedTuple):
    line: int
    kind: str
    text: str
    touches: bool = False
    """Whether it follows the word before it with no space between."""


class Grammar(NamedTuple):
    symbols: Symbols
    line: int
    """The line that defines the start symbol, which is the first non-terminal."""
    touching: list[list[int]]
    """For each rule, the parts that follow the part before them with no space between."""

    def joined(self, names: Symbols) -> Symbols:
        """The rules, in which parts that touch make one word: `<d>.<d>` gives 1.2, and `x<d>` gives x1.

        Parts stay apart if either can be a whole symbol among `names` that the other would spoil, as in `<F><E><E>`.
        """
        whole = {terminal_text(name) for name in names.arities} | set("+*/^")
        if names.is_ephemeral.any():
            whole = {name for name in whole if constant_value(name) is None}
        firsts, lasts = _edge_words(self.symbols, 1), _edge_words(self.symbols, -1)

        def joins(rule: Symbol, part: int) -> bool:
            parts = _parts(rule)
            pairs = [
                pair
                for pair in product(lasts[parts[part - 1]], firsts[parts[part]])
                if not set(pair) & set(PUNCTUATION)
            ]
            spoilt = (a + b for a, b in pairs if a in whole or b in whole)
            return bool(pairs) and all(any(word in name for name in whole) for word in spoilt)

        return Symbols(
            rule._replace(joins=tuple(part for part in touching if joins(rule, part)))
            for rule, touching in zip(self.symbols, self.touching, strict=True)
        )


_Part = tuple[bool, str]
"""Whether a part of a rule is a non-terminal, and its name or its text."""


def _parts(rule: Symbol) -> list[_Part]:
    below = iter(rule.takes)
    return [(False, terminal_text(word)) if word else (True, next(below)) for word in rule.rule]


def _edge_words(rules: Symbols, direction: int) -> dict[_Part, set[str]]:
    """The terminals that each part can start with or, read backwards, end with."""
    words = {part: set() if part[0] else {part[1]} - {""} for rule in rules for part in _parts(rule)}
    edges = [((True, rule.returns), _parts(rule)[::direction][0]) for rule in rules]
    while grown := [(head, part) for head, part in edges if not words[part] <= words.setdefault(head, set())]:
        for head, part in grown:
            words[head] |= words[part]
    return words


def read_grammar(content: str) -> Grammar:
    """Read rules such as `<E> ::= ( <F> <E> <E> ) | x1`. A rule runs on until the next one starts."""
    rules = list(_rules(list(_words(content))))
    if not rules:
        raise InputError("there is no rule; write them as <E> ::= ( AND <E> <E> ) | x1")
    lines: dict[str, int] = {}
    for head, _ in rules:
        lines.setdefault(head.text, head.line)
    if len(rules) > MAX_RULES or len(lines) > MAX_NON_TERMINALS:
        raise InputError(f"the limit is {MAX_RULES:,} alternatives and {MAX_NON_TERMINALS} non-terminals")
    symbols: dict[Symbol, int] = {}
    for head, words in rules:
        line = next((word for word in words if word.kind == "name" and word.text not in lines), words[0]).line
        with located(f"line {line}"):
            symbol = _symbol(head.text, words, lines)
            if symbol in symbols:
                raise InputError(f"<{head.text}> has this alternative already, on line {symbols[symbol]}")
        symbols[symbol] = line
    result = Symbols(symbols)
    for name, height in zip(result.types, result.least_heights, strict=True):
        if height == UNLIMITED:
            raise InputError(f"line {lines[name]}: <{name}> never terminates: no derivation from it ends in terminals")
    touching = [[part for part, word in enumerate(words) if part and word.touches] for _, words in rules]
    return Grammar(result, rules[0][0].line, touching)


def _words(content: str) -> Iterator[_Word]:
    for number, line in enumerate(content.split("\n"), 1):
        for found in _WORD.finditer(line):
            kind, touches = found.lastgroup or "", bool(line[: found.start()][-1:].strip())
            if kind == "unclosed":
                raise InputError(f"line {number}: a quote is not closed")
            if kind == "name":
                yield _Word(number, kind, re.sub(r"[^\w-]+", "_", found[kind].strip()), touches)
            elif kind in ("double", "single", "curly"):
                yield _Word(number, "quoted", re.sub(r"\\(.)", r"\1", found[kind]), touches)
            elif kind != "comment":
                yield _Word(number, kind, found[kind], touches)


def _rules(words: list[_Word]) -> Iterator[tuple[_Word, list[_Word]]]:
    """Each alternative, with the non-terminal that it expands."""
    heads = [i for i in range(len(words) - 1) if words[i + 1].kind == "defines" and _starts_line(words, i)]
    if words and heads[:1] != [0]:
        raise InputError(f'line {words[0].line}: expected a rule such as <E> ::= x1, found "{shorten(words[0].text)}"')
    for start, stop in zip(heads, [*heads[1:], len(words)], strict=False):
        head, body = words[start], words[start + 1 : stop]
        if head.kind != "name":
            raise InputError(f"line {head.line}: write the non-terminal in angle brackets, as <{shorten(head.text)}>")
        if body[-1][1:3] == ("bare", ";"):
            body.pop()
        # A list of alternatives may put a bar before its first line too.
        if len(body) > 1 and body[1].kind == "bar" and _starts_line(body, 1):
            del body[0]
        marks = [0, *(index for index, word in enumerate(body) if index and word.kind == "bar"), len(body)]
        for mark, end in pairwise(marks):
            if end == mark + 1:
                raise InputError(f'line {body[mark].line}: an alternative is empty; write "" to derive nothing')
            yield head, body[mark + 1 : end]


def _starts_line(words: list[_Word], index: int) -> bool:
    return index == 0 or words[index - 1].line < words[index].line


def _symbol(name: str, words: list[_Word], defined: dict[str, int]) -> Symbol:
    takes = tuple(word.text for word in words if word.kind == "name")
    if stray := [word.text for word in words if word.kind == "defines"]:
        raise InputError(f'a rule starts on a line of its own; to mean the terminal, write "{stray[0]}"')
    for word in words:
        if word.kind == "name" and word.text not in defined:
            raise InputError(f"<{word.text}> is undefined: {unknown('non-terminal', word.text, defined)}")
    if len(words) > MAX_ARITY:
        raise InputError(f"an alternative has {len(words)} parts; the limit is {MAX_ARITY}")
    return Symbol(
        name,
        len(takes),
        name,
        takes,
        "rule",
        tuple("" if w.kind == "name" else _terminal(w.text, defined) for w in words),
    )


def _terminal(text: str, non_terminals: dict[str, int]) -> str:
    """The token of a terminal: quoted if it would otherwise read as something else."""
    plain = token(text) == text and not is_wildcard(text) and text not in non_terminals and spelling(text, 0) == text
    return text if plain else json.dumps(text, ensure_ascii=False)

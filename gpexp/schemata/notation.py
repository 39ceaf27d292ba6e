"""A schema of any definition: reading it, writing it, and finding it."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from gpexp.errors import InputError, located, shorten
from gpexp.programs.notation.parsing import is_digit_string, parse, with_constants
from gpexp.programs.notation.printing import texts
from gpexp.programs.notation.reading import read, read_printed
from gpexp.programs.notation.tokens import tokens_of, with_literals
from gpexp.programs.symbols import ANY_NODE, ANY_SUBTREE, Symbol, Symbols, is_wildcard, unquoted
from gpexp.programs.trees import Trees
from gpexp.schemata.fragments import Fragments, component_of
from gpexp.schemata.like import Like, Runner, is_like, no_problem, parse_like
from gpexp.schemata.matching import membership
from gpexp.schemata.patterns import Patterns

Schema = Patterns | Fragments | Like
"""One schema: counted by the programs that match it, or by its instances."""

_NOTATIONS = (
    "this mixes notations. Write a fixed schema as (AND = x2), a rooted one as (AND # x2), subtrees and fragments as "
    "{(OR # x2), x1}, bits as #10#1 or {10, 01}, and a partial derivation as (E F E E)"
)


def parse_schema(text: str, symbols: Symbols, runner: Runner = no_problem, *, closed: bool = True) -> Schema:
    """Read a schema. Unless `closed`, the symbols are just those seen in use, so a program's type is not known."""
    if is_like(text, symbols):
        return parse_like(text, symbols, runner)
    extended, parts = symbols.with_wildcards, components_in(text)
    if parts is None:
        codes = parse(text, extended, any_type=True)
        partial = symbols.is_grammar and any(
            not use.arity and use.name in symbols.types for use, _ in read_printed(text)
        )
        is_program = symbols.types[0] in extended.slots_of(codes[0]) or extended[codes[0]].name == ANY_SUBTREE
        if not partial and (is_program or not closed):
            return Patterns(symbols, Trees.of(extended, [codes]))
        if not symbols.is_grammar:
            raise InputError(
                f'"{shorten(text)}" has the wrong type for a program; to find it anywhere, put it in braces'
            )
        parts = [text]
    components = []
    for part in parts:
        codes = parse(part, extended, any_type=True)
        with located(f'"{shorten(text)}"'):
            if (codes > len(symbols)).any():
                raise InputError(_NOTATIONS)
            if codes[0] == len(symbols):
                raise InputError("a component needs at least one symbol")
        components.append(component_of(codes, symbols, by_symbol=is_digit_string(part)))
    return Fragments.of(symbols, components)


def components_in(text: str) -> list[str] | None:
    """The parts between a schema's braces; None if it has no braces."""
    stripped = text.strip()
    braced = stripped.startswith("{") and stripped.endswith("}")
    tokens = tokens_of(with_literals(stripped[1:-1] if braced else stripped))
    if any(word[0] != '"' and ("{" in word or "}" in word) for word in tokens):
        raise InputError(f'"{shorten(text)}": {_NOTATIONS}')
    if not braced:
        return None
    parts, level = [list[str]()], 0
    for word in tokens:
        level += (word == "(") - (word == ")")
        if word == "," and not level:
            parts.append([])
        else:
            parts[-1].append(word)
    return ["".join(part) if is_digit_string("".join(part)) else " ".join(part) for part in parts]


def text_of(schema: Schema) -> str:
    return str(texts(schema.trees)[0]) if isinstance(schema, Patterns) else schema.text


def definition_of(schema: Schema) -> str:
    """The name of the definition that a schema falls under, such as fixed, rooted or mixed."""
    if isinstance(schema, Fragments):
        return schema.definition
    if isinstance(schema, Like):
        return "phenotypic"
    if schema.is_fixed[0]:
        return "fixed" if schema.order[0] else "hyperspace"
    return "rooted" if schema.is_rooted[0] else "mixed"


def parse_schemata(
    texts: Iterable[str], symbols: Symbols, runner: Runner = no_problem, *, closed: bool = True
) -> list[Schema]:
    return [parse_schema(text, symbols, runner, closed=closed) for text in texts]


def with_symbols_of(schemata: Sequence[str], symbols: Symbols, *, closed: bool) -> Symbols:
    """The symbols, and those that only the schemata have: constants or, unless the set is `closed`, any at all.

    A file or a recording shows only the symbols in use, so another may be real and simply have no match.
    """
    if closed or symbols.typed:
        return with_constants(symbols, schemata)
    for text in (each for each in schemata if not is_like(each, symbols)):
        for part in components_in(text) or [text]:
            with located(f'"{shorten(text)}"'):
                used = (
                    [] if symbols.linear and is_digit_string(part) else [use for use, _ in read(part, symbols.arities)]
                )
            for use in dict.fromkeys(used):
                if use.name == ANY_NODE and use.arity not in symbols.arity:
                    symbols = symbols.extended([Symbol(f'"any of arity {use.arity}"', use.arity)])
                elif not is_wildcard(use.name) and not symbols.arities.keys() & {use.name, unquoted(use.name)}:
                    logging.getLogger("gpexp").warning('no program has the symbol "%s"', use.name)
                    symbols = symbols.extended([use])
    return symbols


def occurrences(schema: Schema, programs: Trees) -> np.ndarray:
    """In each program, the number of instances, or else whether it matches; in Python's integers."""
    if isinstance(schema, Fragments):
        return schema.instances(programs)
    if isinstance(schema, Like):
        return schema.occurrences(programs).astype(object)
    return membership(schema, programs)[0].astype(int).astype(object)


def is_by_instances(schema: Schema) -> bool:
    return isinstance(schema, Fragments) or (isinstance(schema, Like) and schema.by_instances)


def members_of(schema: Patterns | Like, programs: Trees) -> np.ndarray:
    """By schema and program, whether that matches."""
    return schema.members(programs)[None] if isinstance(schema, Like) else membership(schema, programs)

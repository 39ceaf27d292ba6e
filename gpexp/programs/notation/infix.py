"""Arithmetic in infix notation, such as `a*b + exp(-c)`.

Each piece is a number, an operator, or a name that is plain, quoted or indexed. Anything else is refused.
"""

import json
import re
from collections.abc import Iterator, Mapping, Set

from gpexp.errors import InputError, shorten
from gpexp.programs.notation.tokens import (
    DOUBLE_QUOTED,
    PUNCTUATION,
    SINGLE_QUOTED,
    constant_value,
    indexed_name,
    string_name,
)
from gpexp.programs.symbols import is_wildcard

Arities = Mapping[str, Set[int]]
"""The known symbols: the arities of each name."""
Uses = list[tuple[str, int]]
"""A tree in prefix order, as names with the arities they are used at."""

_PRECEDENCE = {("+", 2): 1, ("-", 2): 1, ("*", 2): 2, ("/", 2): 2, ("-", 1): 3, ("^", 2): 4, ("**", 2): 4}
ARITHMETIC = {name for name, _ in _PRECEDENCE}
_USUAL_NAMES = dict(zip(_PRECEDENCE, ("add", "sub", "mul", "div", "neg", "pow", "pow"), strict=True))
"""What an operator stands for in a problem that has no symbol of that very name."""

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
VARIABLE = rf"(?:[A-Za-z]_?[0-9]*|ARG[0-9]+|\w+(?:\[[0-9]+\])+|{_NUMBER})"
"""An operand that is too short, or too plainly numbered, to be part of a name such as `net-gain`."""
_WITH_EXPONENT = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+"
_PIECE = re.compile(rf"{_WITH_EXPONENT}|\*\*|[-+*/^]|[^-+*/^]+")
_INDEX = r"\[(?:[^\[\]]|\[[^\[\]]*\])*+\]"
_NEXT_PIECE = re.compile(
    rf"\*\*|[-+*/^(),]|(?:{_WITH_EXPONENT})?(?:{DOUBLE_QUOTED}|{SINGLE_QUOTED}|{_INDEX}|[^-+*/^(),\s])*+"
)
_NEXT_WORD, _SPACES = re.compile(r"[^\s(),]*"), re.compile(r"\s*")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
ADVICE = "write it as (+ a (* b c)) or +(a, *(b, c)), with double quotes around a name that holds an operator"


def pieces_of(tokens: list[str], known: Arities) -> list[str]:
    """The tokens, with operators split off the words that they touch."""
    whole = {word for word in set(tokens) if word[0] == '"' or word in known}
    return [piece for word in tokens for piece in ([word] if word in whole else _PIECE.findall(word))]


def _split(text: str, known: Arities) -> Iterator[tuple[str, bool]]:
    """Each piece, and whether it touches the one before. A word that is a known symbol stays whole."""
    at, word_end = 0, 0
    while (start := _match(_SPACES, text, at).end()) < len(text):
        piece = _match(_NEXT_PIECE, text, start)
        if known and start >= word_end:
            word = _match(_NEXT_WORD, text, start)
            piece, word_end = word if word[0] in known else piece, word.end()
        yield piece[0], start == at
        at = piece.end()


def _match(pattern: re.Pattern[str], text: str, start: int) -> re.Match[str]:
    """Match a pattern that cannot fail, since it also matches the empty string."""
    found = pattern.match(text, start)
    assert found is not None
    return found


def _checked(piece: str, known: Arities) -> str:
    """The token for a piece."""
    stem, colon, _ = piece.partition(":")
    if piece in known or piece in ARITHMETIC or piece in PUNCTUATION or is_wildcard(piece) or (colon and stem in known):
        return piece
    if re.fullmatch(_NUMBER, piece):
        return (piece.lstrip("0") or "0") if piece.isdigit() else piece
    if _is_plain(piece) or re.fullmatch(DOUBLE_QUOTED, piece):
        return piece
    if re.fullmatch(SINGLE_QUOTED, piece):
        return json.dumps(string_name(piece[1:-1]), ensure_ascii=False)
    name, bracket, indices = piece.partition("[")
    if (not name or _is_plain(name)) and re.fullmatch(f"(?:{_INDEX})+", bracket + indices):
        return indexed_name(piece)
    raise InputError(
        f"as infix, {shorten(piece)} is neither a number nor a name. Write a number as 0.0015 or 1.5e-3, a product as "
        f'2*x, and a name with other signs in double quotes, as "feed-rate"'
    )


def _is_plain(name: str) -> bool:
    """Whether a name is an identifier, allowing dots as in R's `Sepal.Length` and subscripts as in `x₁`."""
    first, *others = name.translate(_SUBSCRIPTS).split(".")
    return first.isidentifier() and all(other and f"_{other}".isidentifier() for other in others)


def _refuse_joined_names(pieces: list[tuple[str, bool]]) -> None:
    """Refuse `feed-rate` or `Na+K`, which may each be one name where other operators have spaces around them."""
    for (left, _), (sign, touches_left), (right, touches_sign) in zip(pieces, pieces[1:], pieces[2:], strict=False):
        is_joined = sign in ("+", "-") and touches_left and touches_sign and _is_plain(left) and right[0].isalnum()
        if is_joined and not (re.fullmatch(VARIABLE, left) and re.fullmatch(VARIABLE, right)):
            word = left + sign + right
            raise InputError(
                f'{word} may be a name or arithmetic; write "{word}" in double quotes, or ({left} {sign} {right})'
            )


def read_infix(text: str, known: Arities, *, spaced: bool) -> Uses:
    """By Dijkstra's shunting yard, with Python's precedence. `a + b + c` is `(+ (+ a b) c)`, and `-2` is a constant.

    `spaced` says whether its writer puts spaces around operators.
    """
    found = list(_split(text, known))
    if spaced:
        _refuse_joined_names(found)
    tokens = {piece: _checked(piece, known) for piece in dict.fromkeys(piece for piece, _ in found)}
    yard, pieces, wants_operand = _Yard(known), [tokens[piece] for piece, _ in found], True
    for before, word, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if not wants_operand and word in ARITHMETIC:
            yard.binary(word)
        elif word == ")" and (not wants_operand or before == "("):
            yard.close(empty=wants_operand)
        elif word == "," and not wants_operand:
            yard.comma()
        elif not wants_operand or word in (")", ",", "*", "/", "^", "**"):
            raise InputError(f'as infix, "{shorten(word)}" is out of place; {ADVICE}')
        elif word == "-":
            yard.waiting.append((word, 1))
        elif word == "(" and constant_value(before) is not None and before not in known:
            raise InputError(f"as infix, {shorten(before)} stands before a bracket; write a product as {before}*(…)")
        elif word == "(":
            yard.open(before if before and before not in (*PUNCTUATION, *ARITHMETIC) else None)
        elif word != "+" and after != "(":
            yard.make(word, 0)
        wants_operand = word in (*ARITHMETIC, "(", ",") or (word != ")" and after == "(")
    if wants_operand:
        raise InputError(f'as infix, "{shorten(pieces[-1])}" lacks what should follow it; {ADVICE}')
    return yard.tree()


class _Yard:
    def __init__(self, known: Arities) -> None:
        self.known = known
        self.nodes: list[tuple[str, list[int]]] = []
        self.operands: list[int] = []
        self.waiting: list[tuple[str, int]] = []
        """Operators that still lack their last operand, and a "(" for each of the `brackets`."""
        self.brackets: list[tuple[str | None, int]] = []
        """The function that each open bracket calls, if any, and how many operands came before it."""

    def make(self, name: str, arity: int) -> None:
        arguments = [self.operands.pop() for _ in range(arity)]
        self.operands.append(len(self.nodes))
        self.nodes.append((name, arguments))

    def _apply_down_to(self, precedence: int) -> None:
        while self.waiting and _PRECEDENCE.get(self.waiting[-1], -1) >= precedence:
            operator = name, arity = self.waiting.pop()
            last, below = self.nodes[self.operands[-1]]
            if operator == ("-", 1) and not below and last[0] in "0123456789." and constant_value(last) is not None:
                self.nodes[self.operands[-1]] = last if last == "0" else f"-{last}", below
            else:
                renamed = arity not in self.known.get(name, ()) and arity in self.known.get(_USUAL_NAMES[operator], ())
                self.make(_USUAL_NAMES[operator] if renamed else name, arity)

    def binary(self, name: str) -> None:
        groups_from_the_right = name in ("^", "**")
        self._apply_down_to(_PRECEDENCE[name, 2] + groups_from_the_right)
        self.waiting.append((name, 2))

    def open(self, function: str | None) -> None:
        self.waiting.append(("(", 0))
        self.brackets.append((function, len(self.operands)))

    def comma(self) -> None:
        self._apply_down_to(0)
        if not self.brackets or self.brackets[-1][0] is None:
            raise InputError(f"as infix, a comma stands outside any call; {ADVICE}")

    def close(self, *, empty: bool) -> None:
        self._apply_down_to(0)
        if not self.brackets or (empty and self.brackets[-1][0] is None):
            raise InputError('unbalanced brackets: a ")" closes nothing')
        self.waiting.pop()
        function, earlier = self.brackets.pop()
        if function is not None:
            self.make(function, len(self.operands) - earlier)

    def tree(self) -> Uses:
        self._apply_down_to(0)
        uses, stack = [], self.operands
        while stack:
            name, last_first = self.nodes[stack.pop()]
            uses.append((name, len(last_first)))
            stack += last_first
        return uses

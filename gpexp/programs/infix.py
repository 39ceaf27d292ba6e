"""Arithmetic in infix notation, such as `a*b + exp(-c)`. Other infix operators are refused, never misread."""

import re
from collections.abc import Mapping, Set
from itertools import pairwise

from gpexp.errors import InputError, shorten
from gpexp.programs.tokens import PUNCTUATION, constant_value

Arities = Mapping[str, Set[int]]
"""The known symbols: the arities of each name."""
Uses = list[tuple[str, int]]
"""A tree in prefix order, as names with the arities they are used at."""

_PRECEDENCE = {("+", 2): 1, ("-", 2): 1, ("*", 2): 2, ("/", 2): 2, ("-", 1): 3, ("^", 2): 4, ("**", 2): 4}
_ARITHMETIC = {name for name, _ in _PRECEDENCE}
_USUAL_NAMES = dict(zip(_PRECEDENCE, ("add", "sub", "mul", "div", "neg", "pow", "pow"), strict=True))
"""What an operator stands for in a problem that has no symbol of that very name."""

_OTHER_OPERATOR = re.compile(r"[<>]=?|[=!]=|&&?|\|\|?|%|//|and|or|xor|nand|nor|mod", re.IGNORECASE)
_SIGNS = re.compile(r'[^\w"#=(),][^\w"#(),]*')
_OTHER_WITHIN = re.compile(r"[\w.\]](?:[<>]=?|<<|>>|[=!]=|&&?|\|\|?|[%×÷·−≤≥≠])[\w.]")
_ARITHMETIC_WITHIN = re.compile(r"[\w.\]](?:\*\*?|\+)-?[\w.]")
_OPERAND = r"(?:[A-Za-z]_?[0-9]*|ARG[0-9]+|\w+\[[0-9]+\]|[0-9]+\.?[0-9]*)"
_NAME_OR_ARITHMETIC = re.compile(rf"-{_OPERAND}|-?{_OPERAND}(?:[-/]{_OPERAND})+")
_PIECE = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+|\*\*|[-+*/^]|[^-+*/^]+")
_ADVICE = "write it as (+ a (* b c)) or +(a, *(b, c)), with double quotes around a name that holds an operator"


def _is_name(word: str, known: Arities) -> bool:
    """Whether a word is certainly one symbol."""
    return word in PUNCTUATION or word[0] == '"' or word in known or constant_value(word.partition(":")[0]) is not None


def is_infix(text: str, tokens: list[str], known: Arities) -> bool:
    """Whether there is arithmetic between operands. Any other operator there is an error."""
    words = [word for word in set(tokens) if 0 not in known.get(word, ())]
    strange = sorted(word for word in words if not _is_name(word, known))
    for word in strange:
        if _OTHER_WITHIN.search(word):
            raise InputError(f'"{shorten(word)}" may be a name or an infix operation; {_ADVICE}')
    operators = {word for word in words if word in _ARITHMETIC or _OTHER_OPERATOR.fullmatch(word)}
    if '"' not in text:  # One that always opens a list needs no search.
        operators -= {word for word in operators if word.isalpha() and tokens.count(word) == text.count(f"({word} ")}
    between = {b for a, b in pairwise(tokens) if b in operators and a not in ("(", ",")} if operators else set()
    if signs := set(filter(_SIGNS.fullmatch, strange)) - operators:
        triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
        between |= {b for a, b, c in triples if b in signs and a not in ("(", ",") and c not in (")", ",")}
    if other := sorted(between - _ARITHMETIC):
        raise InputError(f'"{other[0]}" stands between its arguments, but only + - * / ^ are read so; {_ADVICE}')
    if between or any(map(_ARITHMETIC_WITHIN.search, strange)):
        return True
    if any(word[0] in "+-" and f"){word}" in text for word in words if word not in _ARITHMETIC and word not in known):
        return True
    return any(_touches_a_bracket(word, text) for word in strange if word not in _ARITHMETIC)


def _touches_a_bracket(word: str, text: str) -> bool:
    """Whether a word holds an operator next to a bracket: `f(x)*2`, `a*(…)` or `-f(x)`, but not Lisp's `1+(…)`."""
    if word[0] in "-+*/^" and f"){word}" in text:
        return True
    before_bracket = re.fullmatch(r"-[A-Za-z]\w*|.*\w[-+*/^]+", word) and not re.fullmatch("[01][-+]", word)
    return bool(before_bracket) and f"{word}(" in text


def refuse_doubtful(tokens: list[str], known: Arities) -> None:
    """With nothing else to show the notation, `a-b` may be a name as well as a difference."""
    for word in dict.fromkeys(tokens):
        if _NAME_OR_ARITHMETIC.fullmatch(word) and not _is_name(word, known):
            spaced = " ".join(_PIECE.findall(word))
            raise InputError(f'{word} may be a name or arithmetic; write "{word}" in double quotes, or ({spaced})')


def pieces_of(tokens: list[str], known: Arities) -> list[str]:
    """The tokens, with operators split off the words that they touch."""
    whole = {word for word in set(tokens) if word[0] == '"' or word in known}
    return [piece for word in tokens for piece in ([word] if word in whole else _PIECE.findall(word))]


def read_infix(tokens: list[str], known: Arities) -> Uses:
    """By Dijkstra's shunting yard, with Python's precedence. `a + b + c` is `(+ (+ a b) c)`, and `-2` is a constant."""
    yard, pieces, wants_operand = _Yard(known), pieces_of(tokens, known), True
    for before, word, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if not wants_operand and word in _ARITHMETIC:
            yard.binary(word)
        elif word == ")" and (not wants_operand or before == "("):
            yard.close(empty=wants_operand)
        elif word == "," and not wants_operand:
            yard.comma()
        elif not wants_operand or word in (")", ",", "*", "/", "^", "**"):
            raise InputError(f'as infix, "{shorten(word)}" is out of place; {_ADVICE}')
        elif word == "-":
            yard.waiting.append((word, 1))
        elif word == "(":
            yard.open(before if before and before not in (*PUNCTUATION, *_ARITHMETIC) else None)
        elif word != "+" and after != "(":
            yard.make(word, 0)
        wants_operand = word in (*_ARITHMETIC, "(", ",") or (word != ")" and after == "(")
    if wants_operand:
        raise InputError(f'as infix, "{shorten(pieces[-1])}" lacks what should follow it; {_ADVICE}')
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
                self.nodes[self.operands[-1]] = f"-{last}", below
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
            raise InputError(f"as infix, a comma stands outside any call; {_ADVICE}")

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

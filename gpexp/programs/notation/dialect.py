"""Whether a text is infix arithmetic or prefix notation, whose names can hold operators, as `net-gain` does.

What could be either is refused, with the way to write each.
"""

import re
from collections.abc import Iterable, Set
from itertools import pairwise
from typing import NamedTuple

from gpexp.errors import InputError, shorten
from gpexp.programs.notation.infix import ADVICE, ARITHMETIC, VARIABLE, Arities, pieces_of
from gpexp.programs.notation.tokens import (
    DOUBLE_QUOTED,
    PUNCTUATION,
    SINGLE_QUOTED,
    constant_value,
    split_words,
    with_literals,
)

_QUOTED_OR_INDEX = re.compile(
    rf"{DOUBLE_QUOTED}|(?<![\w']){SINGLE_QUOTED}(?![\w'])|(?<=[\w\]])\[[^\[\]]*[^\d\[\]][^\[\]]*\]"
)
_BESIDE_A_QUOTE = re.compile(r'[-+*/^]""|""[-+*/]|(?<!\()""\^|""\^(?![0-9]+\s+[^-+*/^\s])')
"""An operator beside a quoted name, other than a run length as in `("f"^20 x)`."""
_OTHER_OPERATOR = re.compile(r"[<>]=?|[=!]=|&&?|\|\|?|%|//|and|or|xor|nand|nor|mod", re.IGNORECASE)
_SIGNS = re.compile(r'[^\w"#=(),][^\w"#(),]*')
_OTHER_WITHIN = re.compile(r"[\w.\]](?:[<>]=?|<<|>>|[=!]=|&&?|\|\|?|[%×÷·−≤≥≠]|%\*|\*\^-?|(?<![0-9])\.[/^])[\w.]")
_SURELY_ARITHMETIC = re.compile(
    rf".*[\w.\]]\*\*?-?[\w.].*|-?{VARIABLE}(?:[-+/^]-?{VARIABLE})*\+-?{VARIABLE}(?:[-+/^].*)?"
)
_NAME_OR_ARITHMETIC = re.compile(rf"-{VARIABLE}|-?{VARIABLE}(?:[-/]-?{VARIABLE})+|.*[\w.\]]\+-?[\w.].*")
_CALL_FOR_AN_OPERATOR = re.compile(r"(?<![\w.])(?:add|sub|mul)\(")


class Style(NamedTuple):
    """What some programs, such as those of one file, show of the way that they are written."""

    infix: bool = False
    """Whether some program is infix arithmetic."""
    spaced: bool = False
    """Whether some program has spaces around an operator."""
    prefix: bool = False
    """Whether some program is an S-expression, or writes `add(a, b)` where arithmetic would have `a + b`."""
    names: Set[str] = frozenset()
    """The operands of the programs that are arithmetic."""


def style_of(texts: Iterable[str]) -> Style:
    infix = spaced = prefix = False
    names: set[str] = set()
    for text in texts:
        if prefix and not any(sign in text for sign in "+-*/^"):
            continue
        try:
            signs = Signs(with_literals(text), {})
        except InputError:  # Such a text is refused later, when it is read.
            continue
        prefix |= signs.is_prefix
        if signs.is_infix and not signs.is_prefix:
            infix, spaced = True, spaced or signs.is_spaced
            names.update(pieces_of(signs.words, {}))
    return Style(infix, spaced, prefix, names)


class Signs:
    """The signs of one text's notation. Any operator between operands that is not arithmetic is an error."""

    def __init__(self, text: str, known: Arities) -> None:
        if '"' in text or "'" in text or "[" in text:  # What they enclose is no sign.
            text = _QUOTED_OR_INDEX.sub(lambda found: "[0]" if found[0][0] == "[" else '""', text)
        self.tokens = split_words(text)
        self.words = [word for word in dict.fromkeys(self.tokens) if 0 not in known.get(word, ())]
        self.strange = [word for word in self.words if not _is_name(word, known)]
        """The words that may be more than one symbol."""
        for word in filter(_OTHER_WITHIN.search, self.strange):
            raise InputError(f'"{shorten(word)}" may be a name or an infix operation; {ADVICE}')
        self.is_spaced = self._has_operator_between(text)
        signed = (word for word in self.words if word[0] in "+-" and word not in ARITHMETIC and word not in known)
        self.is_certainly_infix = (
            self.is_spaced
            or ('""' in text and _BESIDE_A_QUOTE.search(text) is not None)
            or any(f"){word}" in text for word in signed)
            or any(_touches_a_bracket(word, text) for word in self.strange if word not in ARITHMETIC)
        )
        self.sums_and_products = list(filter(_SURELY_ARITHMETIC.fullmatch, self.strange))
        """Words such as `a*b` and `x+1`, which are arithmetic unless the notation is known to be prefix."""
        self.is_infix = self.is_certainly_infix or bool(self.sums_and_products)
        self.is_list = self.tokens[:1] == ["("] and not self.is_infix and len(text.split()) > 1 and "," not in text
        self.is_prefix = self.is_list or (not self.is_certainly_infix and bool(_CALL_FOR_AN_OPERATOR.search(text)))

    def _has_operator_between(self, text: str) -> bool:
        tokens = self.tokens
        operators = {word for word in self.words if word in ARITHMETIC or _OTHER_OPERATOR.fullmatch(word)}
        # One that always opens a list needs no search.
        operators -= {word for word in operators if word.isalpha() and tokens.count(word) == text.count(f"({word} ")}
        between = {b for a, b in pairwise(tokens) if b in operators and a not in ("(", ",")} if operators else set()
        if signs := set(filter(_SIGNS.fullmatch, self.strange)) - operators:
            triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
            between |= {b for a, b, c in triples if b in signs and a not in ("(", ",") and c not in (")", ",")}
        if other := sorted(between - ARITHMETIC):
            raise InputError(f'"{other[0]}" stands between its arguments, but only + - * / ^ are read so; {ADVICE}')
        return bool(between)

    def reads_as_infix(self, style: Style) -> bool:
        """Whether the text is infix, among programs of that style. A word that is still in doubt is an error."""
        if self.is_certainly_infix or (self.sums_and_products and not style.prefix):
            return True
        doubtful = self.sums_and_products + list(filter(_NAME_OR_ARITHMETIC.fullmatch, self.strange))
        if style.infix and not self.is_list:
            compound = {word: pieces for word in self.strange if len(pieces := pieces_of([word], {})) > 1}
            unsettled = [word for word in compound if not all(_is_operand(each, style) for each in compound[word])]
            if compound and not unsettled and not style.prefix:
                return True
            doubtful = unsettled or list(compound)
        for word in doubtful:
            spaced = " ".join(pieces_of([word], {}))
            raise InputError(f'{word} may be a name or arithmetic; write "{word}" in double quotes, or ({spaced})')
        return style.infix and not style.prefix and not self.is_list


def _is_operand(piece: str, style: Style) -> bool:
    return piece in ARITHMETIC or piece in style.names or re.fullmatch(VARIABLE, piece) is not None


def _is_name(word: str, known: Arities) -> bool:
    """Whether a word is certainly one symbol."""
    return word in PUNCTUATION or word[0] == '"' or word in known or constant_value(word.partition(":")[0]) is not None


def _touches_a_bracket(word: str, text: str) -> bool:
    """Whether a word holds an operator next to a bracket: `f(x)*2`, `a*(…)` or `-f(x)`, but not Lisp's `1+(…)`."""
    if word[0] in "-+*/^" and f"){word}" in text:
        return True
    before_bracket = re.fullmatch(r"-[A-Za-z]\w*|.*[\w.\]][-+*/^]+", word) and not re.fullmatch("[01][-+]", word)
    return bool(before_bracket) and f"{word}(" in text

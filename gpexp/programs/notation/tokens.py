"""Text to tokens. A constant is one token, however Python prints it."""

import json
import re

from gpexp.errors import InputError, shorten
from gpexp.programs.symbols import is_wildcard, token

PUNCTUATION = frozenset("(),")

DOUBLE_QUOTED = r'"(?:[^"\\]|\\.)*+"'
SINGLE_QUOTED = r"'[^'\\]*+'"
_TOKEN = re.compile(rf"[(),]|{DOUBLE_QUOTED}(?:[:^][^\s(),]+)?|[^\s(),]+")
_DECIMAL = re.compile(r"[+-]?+(?=[0-9]*+[.eE])(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")

_MAY_HOLD_LITERAL = re.compile(r"[\[']|np\.|j\)")
_NUMPY_SCALAR = re.compile(
    rf"{DOUBLE_QUOTED}|(?<![\w.])np\.(?:(?:u?int|float|complex|longdouble|str_)[0-9]*\(([^()]++)\)|(True|False)_)"
)
_FLAT = r"\[[^\[\]\"]*+\]"
_LIST = rf"\[(?:[^\[\]\"]++|\[(?:[^\[\]\"]++|{_FLAT})*+\])*+\]"
_LITERAL = re.compile(
    rf"""{DOUBLE_QUOTED}
      | (?<![^\s(,]) '(?P<string>[^'\\]*+)' (?![^\s),])
      | (?<![^\s(,]) (?P<whole>
            array\({_LIST}(?:,\ dtype=\w+)?\)
          | \([-+0-9.e]++j\)
          | [\w.]*+(?:{_LIST})++
        ) (?![^\s),])""",
    re.VERBOSE,
)
_MATHEMATICA_CALL = re.compile(r"[A-Z][a-z][A-Za-z]*\[(?![-0-9:,\s]*\]|['\"])")


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(text) if '"' in text else split_words(text)


def split_words(text: str) -> list[str]:
    """The tokens of a text that has no quoted name."""
    return text.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split()


def with_literals(text: str) -> str:
    """The text with `np.float64(1.5)` as `1.5`, and with `[1, 2]` and `'a b'` each as one quoted name."""
    if not _MAY_HOLD_LITERAL.search(text):
        return text
    return _LITERAL.sub(_as_name, _NUMPY_SCALAR.sub(lambda found: found[1] or found[2] or found[0], text))


def _as_name(found: re.Match[str]) -> str:
    if found["whole"]:
        return indexed_name(found["whole"])
    return found[0] if found["string"] is None else json.dumps(string_name(found["string"]), ensure_ascii=False)


def indexed_name(text: str) -> str:
    """The quoted token for a name with an index, such as `x[t-1]`, or for a list."""
    if _MATHEMATICA_CALL.match(text):
        raise InputError(
            f"{shorten(text)} may be a call or a name with an index; write a call with round brackets, and a name in "
            "double quotes"
        )
    return json.dumps(re.sub(r"\s*,\s*", ", ", text), ensure_ascii=False)


def string_name(value: str) -> str:
    """The name of a constant that is a string. It keeps its quotes if it would otherwise pass for a number."""
    return value if constant_value(value) is None else repr(value)


def constant_value(name: str) -> bool | int | float | None:
    """The value that a constant's name spells, if it spells one."""
    if name in ("True", "False"):
        return name == "True"
    for convert in (int, float):
        try:
            return convert(name)
        except ValueError:
            continue
    return None


def spelling(name: str, arity: int) -> str:
    """One spelling for each name, so that `0.50` and `5e-1` are the same constant."""
    if name.startswith('"'):
        quoted, quote, suffix = name.rpartition('"')
        try:
            inside = json.loads(quoted + quote)
            inside.encode()
        except ValueError:
            raise InputError(f"{shorten(name)} has an unclosed quote or a bad escape") from None
        return json.dumps(inside, ensure_ascii=False) + suffix
    if "{" in name or "}" in name:
        raise InputError("braces go around a whole schema, as in {(OR # x2), x1}")
    return repr(float(name)) if arity == 0 and _DECIMAL.fullmatch(name) else name if is_wildcard(name) else token(name)

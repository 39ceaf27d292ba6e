"""Any text ends in a result or a clear error. `make fuzz` tries many more."""

import contextlib
import os
from random import Random

import pytest

from gpexp import InputError
from gpexp.experiments.population_files import read_population
from gpexp.problems.bit_strings import SYMBOLS as BITS
from gpexp.programs.grammar import read_grammar
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.notation.printing import texts
from gpexp.schemata.notation import parse_schema, text_of, with_symbols_of
from tests.support import LINEAR, TYPED, XOR, symbols_of

CASES = int(os.environ.get("FUZZ_CASES", 4000))
GRAMMAR = """<E> ::= "(" <F> <E> <E> ")" | <T> # call\n<F> ::= AND\n | 'OR'\n<T> ::= x1 | "" | 0.5\n"""
TEXTS = [
    (symbols_of(XOR), ["(AND (OR x1 x2) x2)", "AND(x1, OR(#, =))", "{(OR # x2), x1, x1}", '("AND" x1 "x2")']),
    (symbols_of(LINEAR), ["1(0)^3", "(1+ (0+^12 0))", "(=)^4", "{10, 1#}"]),
    (BITS, ["#10#1", "{10, 01}", "(1 (0 #))"]),
    (symbols_of(TYPED), ["(when_f_bf (pos_b_f x_f_) #)", "(=:f #:b (= = =))", "{(not_b_b #)}"]),
    (read_grammar(GRAMMAR).symbols, ['(E "(" (F AND) E (E (T x1)) ")")', "(=:E #:T)", '{(T ""), (F OR)}']),
]
FILES = [
    'program,fitness,count\n"f(x, -1.5)",2,1\ny,1e3,2\n',
    "(+ x\n 1)\n(1+ y)\n",
    "A title\nProgram;Fitness\nx;0,5\n",
]
PIECES = [
    *"(){},#=^\"'\\:;|<> \n\r\t0129.-e",
    "::=",
    "^0",
    "99999999999",
    "\0",
    "é",
    "²",
    "\u2028",
    "=:",
    "#:",
    "\\ud800",
]


def mutants(originals):
    random = Random(str(originals))
    for _ in range(CASES // len(TEXTS)):
        text = random.choice(originals)
        for _ in range(random.randint(1, 4)):
            start, other = random.randint(0, len(text)), random.choice(originals)
            piece = random.choice(
                ["", random.choice(PIECES), other[random.randrange(len(other)) :][: random.randint(1, 8)]]
            )
            text = text[:start] + piece + text[start + random.choice([0, 0, 1, 3]) :]
        yield text


@pytest.mark.parametrize(("symbols", "originals"), TEXTS)
def test_programs_and_schemata(symbols, originals):
    accepted = 0
    for text in mutants(originals):
        with contextlib.suppress(InputError):
            assert len(parse_all([text], symbols)) == 1
        try:
            known = with_symbols_of([text], symbols, closed=len(text) % 2 == 0)
            printed = text_of(parse_schema(text, known))
        except InputError:
            continue
        assert text_of(parse_schema(printed, known)) == printed
        accepted += 1
    assert accepted


def test_grammars():
    accepted = 0
    for text in mutants([GRAMMAR]):
        with contextlib.suppress(InputError):
            accepted += read_grammar(text).symbols.is_grammar
    assert accepted


def test_population_files(tmp_path):
    accepted = 0
    for text in mutants(FILES):
        (tmp_path / "population.csv").write_text(text, encoding="utf-8")
        try:
            programs = read_population(tmp_path / "population.csv").programs
        except InputError:
            continue
        assert parse_all(texts(programs), programs.symbols).codes.tolist() == programs.codes.tolist()
        accepted += 1
    assert accepted

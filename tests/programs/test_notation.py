import re

import pytest
from hypothesis import given

from gpexp import InputError
from gpexp.programs.notation.parsing import parse, parse_all
from gpexp.programs.notation.printing import texts
from tests.reference import trees as naive
from tests.support import LINEAR, MIXED, XOR, random_population, randoms, symbols_of, to_trees


def reprinted(text, alphabet):
    return texts(parse_all([text], symbols_of(alphabet).with_wildcards))[0]


@given(randoms())
def test_text_reads_back(random):
    alphabet = random.choice([MIXED, LINEAR])
    programs = random_population(random, alphabet, depth=3 if alphabet == MIXED else 40)
    trees = to_trees(programs, alphabet)
    assert parse_all(texts(trees), trees.symbols).codes.tolist() == trees.codes.tolist()
    for text, program in zip(texts(trees), programs, strict=True):
        assert "^" in text or text == naive.write(program)


@pytest.mark.parametrize(
    ("text", "alphabet", "printed"),
    [
        ("AND(x1, OR(x1, x2))", XOR, "(AND x1 (OR x1 x2))"),
        (" ( AND\n\tx1(OR x1 x2) ) ", XOR, "(AND x1 (OR x1 x2))"),
        ("=(#, x2)", XOR, "(= # x2)"),
        ("x1", XOR, "x1"),
        ("100", LINEAR, "(1+ (0+ 0))"),
        ("0", LINEAR, "0"),
        ("1(0)^3", LINEAR, "(1+ (0+ (0+ 0)))"),
        ("1(=)^2", LINEAR, "(1+ (= =))"),
        ("1#", LINEAR, "(1+ #)"),
        ("1+(0+(0))", LINEAR, "(1+ (0+ 0))"),
        ("1(0)^120", LINEAR, "(1+ (0+^119 0))"),
        ("(=)^30", LINEAR, "(=^29 =)"),
        ("(1+^2 0)", LINEAR, "(1+ (1+ 0))"),
    ],
)
def test_notations(text, alphabet, printed):
    assert reprinted(text, alphabet) == printed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(AND x1 x3)", 'unknown symbol "x3"'),
        ("(and x1 x2)", 'did you mean "AND"'),
        ("(AND x1)", '"AND" takes 2, not 1'),
        ("(x1 x2)", '"x1" takes 0, not 1'),
        ("(AND x1 (OR x1 x2)", "unbalanced brackets"),
        ("(AND x1 x2))(", "unbalanced brackets"),
        ("(AND x1 x2) x1", "after the end"),
        ("AND x1 x2", "expected a comma or a bracket"),
        ("(AND x1, x2)", "commas belong to call syntax"),
        ("AND(x1,, x2)", "expected a symbol"),
        ("((AND x1 x2))", "expected a function name"),
        ("(AND = x2)", "belongs in a schema"),
        ("", "no program"),
    ],
)
def test_bad_text_names_its_cause(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse(text, symbols_of(XOR))


@pytest.mark.parametrize("text", ["1(0)^99999999999", f"(0+^{'9' * 5000} 0)"])
def test_a_huge_exponent_is_refused(text):
    with pytest.raises(InputError, match="limit of 10,000,000 nodes"):
        parse(text, symbols_of(LINEAR))


def test_a_branching_program_100_000_deep_reads_back():
    text = "(AND " * 100_000 + "x1" + " x2)" * 100_000
    assert reprinted(text, XOR) == text
    assert reprinted("AND(" * 100_000 + "x1" + ", x2)" * 100_000, XOR) == text

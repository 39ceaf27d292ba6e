import re

import pytest
from hypothesis import given

from gpexp import InputError
from gpexp.programs.grammar import read_grammar
from gpexp.programs.notation.parsing import parse_all
from gpexp.programs.notation.printing import sentences, texts
from gpexp.schemata.patterns import Patterns
from tests.support import SUBTYPED, TYPED, random_case, randoms

CLEAN = """<E> ::= ( <F> <E> <E> ) | <T>
<F> ::= AND | OR
<T> ::= x1 | x2
"""


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        """#\n\n<E> ::= "(" <F> <E> <E> ')'  # a call\n      | <T>\n// gates\n<F> ::= "AND" |\n   “OR”\n<T>::=x1|x2""",
        "<E> ::=\n  | (<F><E><E>)\n  | <T> ;\n<F> -> AND\n<F> -> OR\n<T> → x1 | x2 ;\n",
    ],
)
def test_grammars_as_people_write_them(content):
    assert read_grammar(content).symbols == read_grammar(CLEAN).symbols


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<E> ::= x1\n  | AND <E> <Term>\n", "line 2: <Term> is undefined"),
        ("<E> ::= x1 | <L>\n<L> ::= NOT <L>\n", "line 2: <L> never terminates"),
        ("<E> ::= x1 | x2 | x1\n", "line 1: <E> has this alternative already"),
        ("<E> ::= x1 |\n", "line 1: an alternative is empty"),
        ("E ::= x1\n", "angle brackets"),
        ('<E> ::= "x1\n', "line 1: a quote is not closed"),
        ("<E> = x1\n", "line 1: expected a rule"),
        ("<E> ::= x1 <F> ::= x2\n", "a line of its own"),
        ("# nothing\n", "no rule"),
    ],
)
def test_bad_grammars_name_the_line_and_the_cause(content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_grammar(content)


def test_derivations_read_back_whatever_their_terminals():
    symbols = read_grammar('<S> ::= "(" <S> "=" S "a b" ")" | "" | 0.50 | "#"').symbols
    derivations = ['(S "(" (S "0.50") "=" "S" "a b" ")")', '(S "")', '(S "#")']
    trees = parse_all(derivations, symbols)
    assert list(texts(trees)) == derivations
    assert list(sentences(trees)) == ["( 0.50 = S a b )", "", "#"]


@given(randoms())
def test_typed_schemata_read_back(random):
    patterns = random_case(random, [TYPED, SUBTYPED]).patterns
    assert Patterns.parse(texts(patterns.trees), patterns.symbols).trees.codes.tolist() == patterns.trees.codes.tolist()


@pytest.mark.parametrize(
    ("grammar", "keys", "cause"),
    [
        (
            CLEAN,
            {"max_depth": 0},
            "line 1: no program fits max_depth = 0; the shallowest derivation from <E> has depth 1",
        ),
        ("<E> ::= <E> AND <E> | x1", {}, "write functions before their arguments"),
        ("<E> ::= ( XOR <E> <E> ) | x1", {}, 'unknown symbol "XOR"'),
    ],
)
def test_a_grammar_must_suit_its_study(study, tmp_path, grammar, keys, cause):
    (tmp_path / "mine.bnf").write_text(grammar)
    with pytest.raises(InputError, match=re.escape(cause)):
        study(problem="xor", grammar=tmp_path / "mine.bnf", **keys)


def test_a_derivation_scores_as_its_sentence(study, tmp_path):
    (tmp_path / "mine.bnf").write_text(CLEAN)
    guided = study(problem="xor", grammar=tmp_path / "mine.bnf", runs=1, generations=3, subtree_mutation_rate=0.2)
    programs = guided.table("programs", generation=3)
    plain = study(
        problem="xor", initial_programs=list(programs.sentence), population=len(programs), runs=1, generations=0
    )
    assert next(plain.stored[0].generations()).scores.tolist() == programs.fitness.tolist()


@pytest.mark.parametrize(
    ("rule", "sentence"),
    [
        ("add(x, <d>.<d>)", r"add \( x , [12]\.[12] \)"),
        ("(mul -<d><d> x)", r"\( mul -[12][12] x \)"),
        ("<f><x><x>\n<f> ::= add | sub\n<x> ::= x | 1", r"(add|sub) [x1] [x1]"),
        ('(add <d><more> x)\n<more> ::= "" | .<d>', r"\( add [12](\.[12])? x \)"),
        ("x*<d>-x", r"x\*[12]-x"),
    ],
)
def test_parts_that_touch_make_one_word_unless_they_are_whole_symbols(study, tmp_path, rule, sentence):
    (tmp_path / "mine.bnf").write_text(f"<e> ::= {rule}\n<d> ::= 1 | 2\n")
    keys = {"problem": "regression", "runs": 1, "generations": 0}
    programs = study(**keys, grammar=tmp_path / "mine.bnf").table("programs")
    assert programs.sentence.str.fullmatch(sentence).all()
    spelt = [text if "(" in text or "*" in text else f"({text})" for text in programs.sentence]
    plain = study(**keys, initial_programs=spelt, population=len(programs))
    assert next(plain.stored[0].generations()).scores.tolist() == programs.fitness.tolist()

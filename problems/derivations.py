"""Grammar-guided GP (Whigham 1995): individuals are derivation trees, and score as the programs that they derive."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from deap import gp

from gpexp.adapters.deap.form import DeapForm
from gpexp.adapters.deap.individuals import individual_class
from gpexp.adapters.deap.nodes import nodes_of
from gpexp.behaviour.base import Hashed
from gpexp.common.arrays import Ints
from gpexp.errors import InputError, located, shorten
from gpexp.problem import Problem, Score
from gpexp.programs.notation.parsing import encode, parse, with_constants
from gpexp.programs.notation.printing import sentences
from gpexp.programs.notation.reading import is_infix
from gpexp.programs.notation.tokens import spelling
from gpexp.programs.symbols import Symbol, Symbols
from gpexp.programs.trees import Trees

SHIPPED = {path.stem: path for path in sorted((Path(__file__).parent / "grammars").glob("*.bnf"))}


@dataclass(frozen=True)
class DerivedProgram:
    """What `gp.compile` makes of a derivation tree. Call it with the problem's inputs to run the derived program."""

    rules: tuple[int, ...]
    """In prefix order."""
    compiled: Callable[[tuple[int, ...]], Any]

    def __call__(self, *inputs: Any) -> Any:
        program = self.compiled(self.rules)
        return program(*inputs) if inputs else program


def guided(problem: Problem, rules: Symbols) -> Problem:
    """The problem, with a grammar's rules as its symbols."""

    def compiled(codes: tuple[int, ...]) -> Any:
        return gp.compile(own_form.copies(derived(Trees.of(rules, [np.array(codes)])))[0], problem.pset)

    def expanded(code: int, *parts: DerivedProgram) -> DerivedProgram:
        return DerivedProgram((code, *chain.from_iterable(part.rules for part in parts)), compiled)

    kinds = {name: type(name, (), {}) for name in rules.types}
    pset = gp.PrimitiveSetTyped("main", [], kinds[rules.types[0]])
    for code, rule in enumerate(rules):
        takes, returns = [kinds[name] for name in rule.takes], kinds[rule.returns]
        if rule.arity:
            pset.addPrimitive(partial(expanded, code), takes, returns, name=f"rule{code}")
        else:
            pset.addTerminal(expanded(code), returns, name=f"rule{code}")
    named_as = Symbols(rules[int(node.name.removeprefix("rule"))] for node in nodes_of(pset))
    form, own_form = DeapForm(pset, named_as), problem.form()
    individual_of, least = individual_class(problem.goal), int(named_as.least_heights[0])

    def derived(derivations: Trees) -> Trees:
        texts = sentences(derivations).tolist()
        symbols = with_constants(problem.symbols, texts)
        programs = {sentence: _program(sentence, symbols) for sentence in dict.fromkeys(texts)}
        return Trees.of(symbols, [programs[sentence] for sentence in texts])

    def through(score: Score) -> Score:
        return lambda individual: score(individual_of(own_form.copies(derived(form.trees([individual])))[0]))

    def through_flat(function: Callable[[Trees], np.ndarray]) -> Callable[[Trees], np.ndarray]:
        return lambda derivations: function(derived(derivations))

    def on_derivations(own: Problem) -> Problem:
        split, sample = own.split, own.sample
        return replace(
            own,
            pset=pset,
            named_as=named_as,
            score=through(own.score),
            test_score=own.test_score and through(own.test_score),
            case_errors=own.case_errors and through(own.case_errors),
            score_flat=own.score_flat and through_flat(own.score_flat),
            errors_flat=own.errors_flat and through_flat(own.errors_flat),
            lines_flat=own.lines_flat and through_flat(own.lines_flat),
            split=split and (lambda rng: on_derivations(split(rng))),
            sample=sample and (lambda rng: on_derivations(sample(rng))),
            behaviour=own.behaviour and Hashed(through_flat(own.behaviour.of_programs)),
            tune_flat=None,
            inviable_flat=None,
            initial_method="ramped",
            initial_depth=(least + 1, least + 3),
            initial_programs=None,
            initial_weights={},
            assumed=frozenset(),
            reads_only=True,
        )

    return on_derivations(problem)


def _program(sentence: str, symbols: Symbols) -> Ints:
    """A sentence is an S-expression, a call, arithmetic, or symbols in prefix order with no brackets."""
    with located("the grammar derives what is not a program"):
        starts_with_function = any(symbols.arities.get(sentence.partition(" ")[0], ()))
        if "(" in sentence or (not starts_with_function and is_infix(sentence)):
            return parse(sentence, symbols)
        arities: dict[str, list[int]] = {}
        for symbol in symbols:
            arities.setdefault(symbol.name, []).append(symbol.arity)
        names, runs, unfilled = [spelling(word, 0) for word in sentence.split()], [], 1
        for index, name in enumerate(names, 1):
            # A bit is a function, but a terminal at the end.
            arity = (min if index == len(names) else max)(arities.get(name, [0]))
            unfilled = unfilled + arity - 1 if unfilled > 0 else -1
            runs.append((Symbol(name, arity), 1))
        with located(f'"{shorten(sentence)}"'):
            for use, _ in runs:
                symbols.candidates(use)
            if unfilled:
                raise InputError("arguments are missing or left over; write functions before their arguments")
            return encode(runs, symbols)

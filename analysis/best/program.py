"""A run's best program, in forms that people can use."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gpexp.adapters.deap.nodes import evaluate
from gpexp.analysis.stored_problem import best_line, is_scaled, problem_of, why_unscored
from gpexp.behaviour.shrinking import shrunk, without
from gpexp.common.scores import merit
from gpexp.errors import InputError, unknown
from gpexp.problem import Problem
from gpexp.programs.notation.parsing import parse_all, with_constants
from gpexp.programs.notation.printing import text
from gpexp.programs.notation.tokens import constant_value
from gpexp.programs.trees import Trees
from gpexp.store.probes import probe_of
from gpexp.store.reader import StoredRun

SAME_OUTPUTS, NO_WORSE = "the same outputs on every case", "a score that is no worse"
NOT_PROBED = "gpexp calls a score of your own only if it is asked to, with probe or --probe"


class Best:
    """A run's best program, simplified. Call it with a DataFrame of inputs to get its predictions.

    Attributes
    ----------
    text, size
        The simplified program. It is also what `str` gives.
    original, fitness, test_fitness
        The program as it was bred, and its scores.
    checked
        What the simplified program was checked to have. It is empty if it could not be simplified.
    intercept, slope
        Under linear scaling, the line from its output to its prediction; and otherwise NaN.
    sympy, infix, latex
        The prediction as a formula, with any scaling.
    """

    def __init__(self, run: StoredRun) -> None:
        summary, self.run = run.log.summary, run
        if not summary.best_program:
            raise InputError(f"run {run.number} has no program with a score")
        self.original, self.fitness, self.test_fitness = (
            summary.best_program,
            summary.best_fitness,
            summary.test_fitness,
        )
        self.intercept, self.slope = best_line(run)
        self._problem = None if why_unscored(run) else problem_of(run)
        self._probe = None if self._problem else probe_of(run)
        symbols = self._problem.symbols if self._problem else run.symbols
        written = self._probe.pruned if self._probe and self._probe.pruned else self.original
        self.program = parse_all([written], with_constants(symbols, [written]))
        self.program = simplified(self.program, self._problem) if self._problem else self.program
        self.text, self.size = text(self.program, 0), len(self.program.codes)
        self.reason = "" if self._problem else self._probe.reason if self._probe else NOT_PROBED
        self.checked = "" if self.reason else SAME_OUTPUTS if self._problem else NO_WORSE

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Best program of {self.size} nodes: {self.text}>"

    def _repr_latex_(self) -> str | None:
        return f"${self.latex}$" if self.latex else None

    @cached_property
    def sympy(self) -> Any:
        from gpexp.analysis.best import formula  # SymPy takes a while to load.

        if self.program.symbols.is_grammar or not formula.fits(self.program):
            limits = f"of at most {formula.MOST_NODES:,} nodes and depth {formula.MOST_DEPTH}"
            raise InputError(f"a formula needs a program {limits}, that is not a grammar's derivation")
        plain = formula.expression_of(self.program, self._problem and self._problem.behaviour)
        return formula.number(self.intercept) + formula.number(self.slope) * plain if is_scaled(self.run) else plain

    @cached_property
    def is_arithmetic(self) -> bool:
        """Whether it has an `infix` and a `latex`."""
        if self._problem is None or self._problem.tune_flat is None:
            return False
        from gpexp.analysis.best import formula

        return formula.fits(self.program)

    def written(self, form: str, digits: int = 15) -> str:
        """As "infix" or as "latex", with numbers to so many digits. It is empty unless the program is arithmetic."""
        if not self.is_arithmetic:
            return ""
        from gpexp.analysis.best import formula

        return {"infix": formula.infix, "latex": formula.latex}[form](self.sympy, digits)

    @property
    def infix(self) -> str:
        return self.written("infix")

    @property
    def latex(self) -> str:
        return self.written("latex")

    def __call__(self, inputs: pd.DataFrame, functions: Mapping[str, Any] | None = None) -> pd.Series:
        """The prediction for each row. For a program of your own set, `functions` is its `pset.context`."""
        inputs = pd.DataFrame(inputs)
        if functions is not None:
            rows = [self._value(dict(functions) | row) for row in self._columns(inputs, functions).to_dict("records")]
            return pd.Series(rows, inputs.index)
        if self._problem is None or not self._problem.pset.arguments:
            raise InputError("gpexp does not know what its functions do; give them too, as best(table, pset.context)")
        columns, pset = self._columns(inputs, {}), self._problem.pset
        kind = float if self._problem.tune_flat else bool
        nodes = zip(self._problem.symbols, self._problem.form().nodes.values(), strict=True)
        try:
            given = {node.name: columns[each.name].to_numpy(float) for each, node in nodes if each.name in columns}
        except (TypeError, ValueError) as error:
            raise InputError(f"the inputs must be numbers: {error}") from None
        given = {name: values.astype(kind) for name, values in given.items()}
        with np.errstate(all="ignore"):
            values = evaluate(self._problem.copies(self.program)[0], pset.context | given)
            values = self.intercept + self.slope * values if is_scaled(self.run) else values
        return pd.Series(np.broadcast_to(values, len(inputs)).astype(kind), inputs.index)

    predict = __call__

    def _columns(self, inputs: pd.DataFrame, functions: Mapping[str, Any]) -> pd.DataFrame:
        """Those that the program reads, under its own names. A heading may differ in letter case."""
        columns, symbols = {}, self.program.symbols
        headings = {" ".join(str(each).lower().split()): each for each in inputs} | {str(each): each for each in inputs}
        for symbol in map(symbols.__getitem__, np.unique(self.program.codes[self.program.spans == 1])):
            name = json.loads(symbol.name) if symbol.name.startswith('"') else symbol.name
            if constant_value(name) is None and name not in functions:
                if (heading := headings.get(name, headings.get(name.lower()))) is None:
                    raise unknown("column", name, map(str, inputs))
                columns[symbol.name] = inputs[heading]
        return pd.DataFrame(columns, inputs.index)

    def _value(self, meanings: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        for symbol in map(self.program.symbols.__getitem__, self.program.codes[::-1]):
            if (meaning := meanings.get(symbol.name, constant_value(symbol.name))) is None:
                raise unknown("function", symbol.name, meanings)
            stack.append(
                meaning(*[stack.pop() for _ in range(symbol.arity)]) if symbol.arity or symbol.is_call else meaning
            )
        return stack[0]

    @cached_property
    def importance(self) -> pd.DataFrame:
        """For each `input`: the `fitness` without it, and the `loss` that this is. The most important come first."""
        behaviour, before = self._problem and self._problem.behaviour, self.fitness
        scores = behaviour.scores_without(self.program) if behaviour else {}
        if self._problem and self._problem.score_flat:
            before = self._problem.score_flat(self.program)[0]
        elif self._probe:
            scores, before = self._probe.without, self._probe.pruned_fitness
        table = pd.DataFrame({"input": list(scores), "fitness": np.array(list(scores.values()), float)})
        used = {self.program.symbols[code].name for code in np.unique(self.program.codes)}
        loss = np.where(table.input.isin(used), merit(before - table.fitness.to_numpy(), self.run.settings.goal), 0.0)
        table = table.assign(loss=loss + 0.0, method="shuffled" if self._problem else "replaced")
        return table.sort_values("loss", ascending=False, kind="stable", ignore_index=True)


def simplified(program: Trees, problem: Problem) -> Trees:
    """Every step is checked against the original, so that small differences cannot add up."""
    behaviour, score = problem.behaviour, problem.score_flat
    assert behaviour is not None and score is not None
    fitness = score(program)

    def first_like(trials: Trees) -> int | None:
        rows = np.flatnonzero(behaviour.are_like(trials, program))
        # In some problems, the score also looks at a program's form.
        rows = rows[np.isclose(score(trials.take(rows)), fitness, 1e-6, 1e-20, True)] if len(rows) else rows
        return int(rows[0]) if len(rows) else None

    pruned = without(program, problem.inviable_flat(program)) if problem.inviable_flat else program
    return shrunk(program if first_like(pruned) is None else pruned, first_like, behaviour)

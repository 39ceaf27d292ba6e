"""Fitting a program's constants to the cases, by Levenberg and Marquardt's method for least squares."""

import math

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.problems.regression.data import Cases
from gpexp.problems.regression.errors import dot, scaled_error
from gpexp.problems.regression.functions import (
    ADD,
    CONSTANT,
    DIV,
    INPUT,
    MUL,
    SUB,
    Meanings,
    apply,
    arity_of,
    slopes_of,
)
from gpexp.programs.trees import Trees

MOST_CASES, MOST_CONSTANTS = 256, 50
"""Tuning sees at most so many cases, drawn anew in each generation, and a program's first so many constants."""
_FIRST_DAMPING, _LEAST_FALL = 1e-3, 1e-4
"""It ends early at a step that lowers the error by less than the latter share."""


def tuned_constants(cases: Cases, scaled: bool, programs: Trees, steps: int, rng: np.random.Generator) -> Floats:
    """For each node that is a constant, its value after so many steps; NaN for the others."""
    if len(cases.response) > MOST_CASES:
        cases = cases.take(rng.choice(len(cases.response), MOST_CASES, replace=False))
    meanings = Meanings.of(programs.symbols)
    kinds, values = meanings.kinds[programs.codes], meanings.values[programs.codes]
    _tune_all(kinds, values, programs.spans, programs.offsets, cases.inputs, cases.response, scaled, steps)
    return values


@kernel
def _tune_all(
    kinds: Ints, values: Floats, spans: Ints, offsets: Ints, inputs: Floats, response: Floats, scaled: bool, steps: int
) -> None:
    """Change the constants in `values`, which like `kinds` and `spans` has an entry for each node.

    A step solves the damped normal equations, and is taken only if it lowers the error. Under linear scaling, the
    intercept and the slope are two more unknowns. `outputs` and `slopes` are by node and case: a subtree's output, and
    the derivative of the scaled program's output by that. After a program's nodes come three more rows of `slopes`:
    those by the intercept and by the slope, and the residuals.
    """
    longest = np.diff(offsets).max()
    outputs, slopes = np.empty((longest, len(response))), np.ones((longest + 3, len(response)))
    residuals = slopes[longest + 2]
    for program in range(len(offsets) - 1):
        nodes = slice(offsets[program], offsets[program + 1])
        kind, value, span = kinds[nodes], values[nodes], spans[nodes]
        constants = np.flatnonzero(kind == CONSTANT)[:MOST_CONSTANTS]
        if not len(constants):
            continue
        unknowns = np.append(constants, np.arange(longest, longest + 2 * scaled))
        equations, damping, has_moved = np.empty((len(unknowns), len(unknowns) + 1)), _FIRST_DAMPING, True
        error, slope = _run(kind, value, span, inputs, response, scaled, outputs, residuals)
        for _ in range(steps if math.isfinite(error) else 0):
            if has_moved:
                _run_backwards(kind, span, outputs, slope, slopes)
                slopes[longest + 1] = outputs[0] - outputs[0].mean()
                for row, unknown in enumerate(unknowns):
                    equations[row, -1] = dot(slopes[unknown], residuals)
                    for column in range(row + 1):
                        equations[row, column] = equations[column, row] = dot(slopes[unknown], slopes[unknowns[column]])
            trial = value.copy()
            trial[constants] += _solved(equations, damping)[: len(constants)]
            trial_error, slope = _run(kind, trial, span, inputs, response, scaled, outputs, residuals)
            has_moved = trial_error < error and math.isfinite(trial[constants].sum())
            damping *= 0.1 if has_moved else 30
            if has_moved:
                value[:] = trial
                if trial_error > (1 - _LEAST_FALL) * error:
                    break
                error = trial_error


@kernel
def _run(
    kind: Ints,
    value: Floats,
    span: Ints,
    inputs: Floats,
    response: Floats,
    scaled: bool,
    outputs: Floats,
    residuals: Floats,
) -> tuple[float, float]:
    """Fill one program's `outputs` and `residuals`. Give its sum of squared errors, and the slope of its scaling."""
    for node in range(len(kind) - 1, -1, -1):
        out = outputs[node]
        if kind[node] < CONSTANT:
            last = node + 1 + (span[node + 1] if arity_of(kind[node]) == 2 else 0)
            apply(kind[node], outputs[node + 1], outputs[last], out)
        elif kind[node] == CONSTANT:
            out[:] = value[node]
        else:
            for case in range(len(out)):
                out[case] = inputs[kind[node] - INPUT, case]
    _, intercept, slope = scaled_error(outputs[0], response) if scaled else (0.0, 0.0, 1.0)
    for case in range(len(response)):
        residuals[case] = response[case] - (intercept + slope * outputs[0, case])
    return dot(residuals, residuals), slope


@kernel
def _run_backwards(kind: Ints, span: Ints, outputs: Floats, root_slope: float, slopes: Floats) -> None:
    """Fill one program's `slopes` from the root down, by the chain rule."""
    slopes[0] = root_slope
    for node in range(len(kind)):
        if kind[node] >= CONSTANT:
            continue
        first, last = node + 1, node + 1 + (span[node + 1] if arity_of(kind[node]) == 2 else 0)
        # As in `apply`, a loop whose kind is fixed takes several cases at a time.
        if kind[node] == ADD:
            _pass_down(ADD, node, first, last, outputs, slopes)
        elif kind[node] == SUB:
            _pass_down(SUB, node, first, last, outputs, slopes)
        elif kind[node] == MUL:
            _pass_down(MUL, node, first, last, outputs, slopes)
        elif kind[node] == DIV:
            _pass_down(DIV, node, first, last, outputs, slopes)
        else:
            _pass_down(kind[node], node, first, last, outputs, slopes)


@inlined
def _pass_down(kind: int, node: int, first: int, last: int, outputs: Floats, slopes: Floats) -> None:
    """A function of one argument has it as its `first` and its `last`, so the first is written after the last."""
    a, b, value, own = outputs[first], outputs[last], outputs[node], slopes[node]
    of_first, of_last = slopes[first], slopes[last]
    for case in range(len(own)):
        by_a, by_b = slopes_of(kind, a[case], b[case], value[case])
        of_last[case] = own[case] * by_b
        of_first[case] = own[case] * by_a


@kernel
def _solved(equations: Floats, damping: float) -> Floats:
    """Solve symmetric equations, whose last column is the right-hand side, with their diagonal enlarged by a share.

    LAPACK would round differently on each processor. An unknown that has no effect gets 0.
    """
    rows, count = equations.copy(), len(equations)
    for pivot in range(count):
        rows[pivot, pivot] = rows[pivot, pivot] * (1 + damping) + 1e-300
    for pivot in range(count):
        for row in range(pivot + 1, count):
            factor = rows[pivot, row] / rows[pivot, pivot]
            for column in range(row, count + 1):
                rows[row, column] -= factor * rows[pivot, column]
    solution = rows[:, count].copy()
    for row in range(count - 1, -1, -1):
        for column in range(row + 1, count):
            solution[row] -= rows[row, column] * solution[column]
        solution[row] /= rows[row, row]
    return solution

"""Arithmetic programs, run on many cases at once.

Codes 0 to 3 are +, −, × and protected division. The inputs follow, and then the constants. `inputs` has a row for each
input, and `constants` holds the value of each code that is one.
"""

from itertools import pairwise

import numpy as np

from gpexp.common.arrays import Bools, Floats, Ints
from gpexp.common.kernels import inlined, kernel
from gpexp.programs.distinct import distinct_subtrees
from gpexp.programs.trees import Trees

_ADD, _SUB, _MUL, _DIV = range(4)
_FUNCTIONS = 4
PROBES = (1.7, 0.0, -1e6)
"""A node is taken for inviable if none of these values in its place changes anything."""
_BATCH_NODES, _BLOCK = 100_000, 128
"""The values of so many nodes' distinct subtrees, on so many cases, are held at a time."""


def mean_squared_errors(
    programs: Trees, constants: Floats, inputs: Floats, response: Floats, by_case: Floats | None = None
) -> Floats:
    """Of each program. `by_case`, if it is given, gets the absolute error of each program on each case.

    Most subtrees of an evolved population occur many times, and so each distinct one is run only once.
    """
    result = np.empty(len(programs))
    batches = np.flatnonzero(np.diff(programs.roots // _BATCH_NODES, prepend=-1, append=-1))
    for start, stop in pairwise(batches):
        batch = programs if stop - start == len(programs) else programs.take(np.arange(start, stop))
        label, first = distinct_subtrees(batch)
        wholes, whole_of = np.unique(label[batch.roots], return_inverse=True)
        steps, outputs, rows = _plan(batch.codes, batch.spans, label, first, wholes)
        errors = np.empty((0 if by_case is None else len(wholes), len(response)))
        result[start:stop] = _run(steps, outputs, rows, constants, inputs, response, errors)[whole_of]
        if by_case is not None:
            by_case[start:stop] = errors[whole_of]
    return result


@kernel
def _plan(codes: Ints, spans: Ints, label: Ints, first: Ints, wholes: Ints) -> tuple[Ints, Ints, int]:
    """The order in which to run the distinct subtrees, and a row of working memory for the values of each.

    `label` and `first` are their classes, and `wholes` those that are programs. A step is a code, the row that it
    fills, and the rows of any arguments. A row is used again once nothing needs it, which keeps the rows in the
    processor's cache. The results are the steps, the step that completes each of `wholes`, and the number of rows.
    """
    uses, row_of, step_of = np.zeros(len(first), np.int64), np.full(len(first), -1), np.empty(len(first), np.int64)
    for node in first:
        if codes[node] < _FUNCTIONS:
            uses[label[node + 1]] += 1
            uses[label[node + 1 + spans[node + 1]]] += 1
    steps, free = np.zeros((len(first), 4), np.int64), np.empty(len(first), np.int64)
    count = rows = spare = 0
    for whole in wholes:
        for node in range(first[whole] + spans[first[whole]] - 1, first[whole] - 1, -1):
            own = label[node]
            if row_of[own] >= 0:
                continue
            if spare and codes[node] < _FUNCTIONS:
                spare -= 1
                row_of[own] = free[spare]
            else:
                row_of[own] = rows
                rows += 1
            steps[count, 0], steps[count, 1], step_of[own] = codes[node], row_of[own], count
            if codes[node] < _FUNCTIONS:
                for place, argument in enumerate((node + 1, node + 1 + spans[node + 1])):
                    steps[count, 2 + place] = row_of[label[argument]]
                    uses[label[argument]] -= 1
                    if uses[label[argument]] == 0 and codes[argument] < _FUNCTIONS:
                        free[spare] = row_of[label[argument]]
                        spare += 1
                if uses[own] == 0:
                    free[spare] = row_of[own]
                    spare += 1
            count += 1
    return steps, step_of[wholes], rows


@inlined
def _apply(code: int, values: Floats, into: int, left: int, right: int) -> None:
    """One function, from two rows of `values` to a third. A loop with no branch takes several cases at a time."""
    out, a, b = values[into], values[left], values[right]
    if code == _ADD:
        for case in range(len(out)):
            out[case] = a[case] + b[case]
    elif code == _SUB:
        for case in range(len(out)):
            out[case] = a[case] - b[case]
    elif code == _MUL:
        for case in range(len(out)):
            out[case] = a[case] * b[case]
    else:
        for case in range(len(out)):
            quotient = a[case] / b[case]
            out[case] = 1.0 if b[case] == 0 else quotient


@kernel
def _run(
    steps: Ints, outputs: Ints, rows: int, constants: Floats, inputs: Floats, response: Floats, errors: Floats
) -> Floats:
    """Carry out a plan, a block of cases at a time, and give the mean squared error of each of the `outputs`.

    If `errors` has rows, it gets the absolute ones. Squares are added in the order of the cases, as the other engine
    adds them. Each addition then waits for the last, so eight programs are summed side by side.
    """
    block, order = min(len(response), _BLOCK), np.argsort(outputs)
    values, squares, sums = np.ones((rows, block)), np.zeros((8, block)), np.zeros(len(outputs) + 8)
    for start in range(0, len(response), block):
        wanted, done = response[start : start + block], 0
        for step in range(len(steps)):
            code, row = steps[step, 0], steps[step, 1]
            if code < _FUNCTIONS:
                _apply(code, values, row, steps[step, 2], steps[step, 3])
            elif code < _FUNCTIONS + len(inputs):
                for case in range(len(wanted)):
                    values[row, case] = inputs[code - _FUNCTIONS, start + case]
            elif start == 0:
                values[row] = constants[code]
            if done == len(outputs) or outputs[order[done]] != step:
                continue
            for case in range(len(wanted)):
                squares[done % 8, case] = (values[row, case] - wanted[case]) ** 2
            for case in range(len(wanted) if len(errors) else 0):
                errors[order[done], start + case] = abs(values[row, case] - wanted[case])
            if done % 8 == 7 or done == len(outputs) - 1:
                _add_eight(squares, len(wanted), sums, done - done % 8)
            done += 1
    means = np.empty(len(outputs))
    means[order] = sums[: len(outputs)] / len(response)
    return means


@inlined
def _add_eight(squares: Floats, cases: int, sums: Floats, start: int) -> None:
    """Add the eight rows of `squares`, each in order, to the eight sums from `start`."""
    a, b, c, d, e, f, g, h = sums[start : start + 8]
    for case in range(cases):
        a, b, c, d = a + squares[0, case], b + squares[1, case], c + squares[2, case], d + squares[3, case]
        e, f, g, h = e + squares[4, case], f + squares[5, case], g + squares[6, case], h + squares[7, case]
    for place, total in enumerate((a, b, c, d, e, f, g, h)):
        sums[start + place] = total


@inlined
def _applied(code: int | np.integer, a: float, b: float) -> float:
    """The value of one function on one case."""
    if code == _DIV:
        return 1.0 if b == 0 else a / b
    return a + b if code == _ADD else a - b if code == _SUB else a * b


@kernel
def viable_nodes(codes: Ints, offsets: Ints, spans: Ints, constants: Floats, inputs: Floats) -> Bools:
    """The nodes that matter on some case: their parent does, and some probe in their place changes its value.

    For one program, `value` and `matters` are by node and case. The first is filled from the leaves up, and the second
    from the root down.
    """
    viable, cases, longest = np.zeros(len(codes), np.bool_), inputs.shape[1], np.diff(offsets).max()
    value, matters = np.empty((longest, cases)), np.ones((longest, cases), np.bool_)
    for program in range(len(offsets) - 1):
        root, size = offsets[program], offsets[program + 1] - offsets[program]
        for node in range(size - 1, -1, -1):
            code = np.int64(codes[root + node])
            for case in range(cases):
                if code < _FUNCTIONS:
                    second = node + 1 + spans[root + node + 1]
                    value[node, case] = _applied(code, value[node + 1, case], value[second, case])
                else:
                    is_input = code - _FUNCTIONS < len(inputs)
                    value[node, case] = inputs[code - _FUNCTIONS, case] if is_input else constants[code]
        for node in range(size):
            code = np.int64(codes[root + node])
            for case in range(cases):
                viable[root + node] |= matters[node, case]
                if code >= _FUNCTIONS:
                    continue
                first, second, own = node + 1, node + 1 + spans[root + node + 1], value[node, case]
                matters[first, case] = matters[second, case] = False
                if not matters[node, case]:
                    continue
                for probe in PROBES:
                    matters[first, case] |= _differ(_applied(code, probe, value[second, case]), own)
                    matters[second, case] |= _differ(_applied(code, value[first, case], probe), own)
    return viable


@inlined
def _differ(a: float, b: float) -> bool:
    """Whether two values differ. NaN is the same as NaN."""
    return a != b and (a == a or b == b)

"""Running a whole population on many cases. Most of its subtrees occur many times, so each distinct one is run once."""

from itertools import pairwise

import numpy as np

from gpexp.common.arrays import Floats, Ints
from gpexp.common.kernels import kernel
from gpexp.problems.regression.data import Cases
from gpexp.problems.regression.errors import BLOCK, FIT_LENGTH, add_block, add_eight, centre, line_of
from gpexp.problems.regression.functions import CONSTANT, INPUT, Meanings, apply, arity_of
from gpexp.programs.distinct import distinct_subtrees
from gpexp.programs.trees import Trees

_BATCH_NODES = 100_000
"""The values of so many nodes' distinct subtrees, on a BLOCK of cases, are held at a time."""


def errors_and_lines(programs: Trees, cases: Cases, scaled: bool, outputs: Floats | None = None) -> Floats:
    """By program: the mean squared error, and the intercept and slope with which its outputs have that error.

    `outputs`, if it is given, gets each program's output on each case.
    """
    result, meanings = np.empty((len(programs), 3)), Meanings.of(programs.symbols)
    batches = np.flatnonzero(np.diff(programs.roots // _BATCH_NODES, prepend=-1, append=-1))
    for start, stop in pairwise(batches):
        batch = programs if stop - start == len(programs) else programs.take(np.arange(start, stop))
        label, first = distinct_subtrees(batch)
        wholes, whole_of = np.unique(label[batch.roots], return_inverse=True)
        steps, last_steps, rows = _plan(batch.codes, meanings.kinds, batch.spans, label, first, wholes)
        kept = np.empty((0 if outputs is None else len(wholes), len(cases.response)))
        found = _run(steps, last_steps, rows, meanings, cases.inputs, cases.response, scaled, kept)
        result[start:stop] = found[whole_of]
        if outputs is not None:
            outputs[start:stop] = kept[whole_of]
    return result


@kernel
def _plan(codes: Ints, kinds: Ints, spans: Ints, label: Ints, first: Ints, wholes: Ints) -> tuple[Ints, Ints, int]:
    """The order in which to run the distinct subtrees, and a row of working memory for the values of each.

    `label` and `first` are their classes, and `wholes` those that are programs. A step is a code, the row that it
    fills, and the rows of any arguments. A row is used again once nothing needs it, which keeps the rows in the
    processor's cache. The results are the steps, the step that completes each of `wholes`, and the number of rows.
    """
    uses, row_of, step_of = np.zeros(len(first), np.int64), np.full(len(first), -1), np.empty(len(first), np.int64)
    for node in first:
        argument = node + 1
        for _ in range(arity_of(kinds[codes[node]])):
            uses[label[argument]] += 1
            argument += spans[argument]
    steps, free = np.zeros((len(first), 4), np.int64), np.empty(len(first), np.int64)
    count = rows = spare = 0
    for whole in wholes:
        for node in range(first[whole] + spans[first[whole]] - 1, first[whole] - 1, -1):
            own = label[node]
            if row_of[own] >= 0:
                continue
            arity, argument = arity_of(kinds[codes[node]]), node + 1
            if spare and arity:
                spare -= 1
                row_of[own] = free[spare]
            else:
                row_of[own] = rows
                rows += 1
            steps[count, 0], steps[count, 1], step_of[own] = codes[node], row_of[own], count
            for place in range(arity):
                steps[count, 2 + place] = steps[count, 3] = row_of[label[argument]]
                uses[label[argument]] -= 1
                if uses[label[argument]] == 0 and spans[argument] > 1:
                    free[spare] = row_of[label[argument]]
                    spare += 1
                argument += spans[argument]
            if arity and uses[own] == 0:
                free[spare] = row_of[own]
                spare += 1
            count += 1
    return steps, step_of[wholes], rows


@kernel
def _run(
    steps: Ints,
    last_steps: Ints,
    rows: int,
    meanings: Meanings,
    inputs: Floats,
    response: Floats,
    scaled: bool,
    outputs: Floats,
) -> Floats:
    """Carry out a `_plan`, one block of cases at a time. Give the `errors_and_lines` of the programs that are complete
    at the `last_steps`. Unless `outputs` is empty, it gets their outputs.
    """
    block, order, programs = min(len(response), BLOCK), np.argsort(last_steps), len(last_steps)
    values, work = np.ones((rows, block)), np.ones((3, block))
    squares, sums, fits = np.zeros((8, block)), np.zeros(programs + 8), np.zeros((programs, FIT_LENGTH))
    for start in range(0, len(response), block):
        wanted, done = response[start : start + block], 0
        ones, centred, own = work[0, : len(wanted)], work[1, : len(wanted)], work[2, : len(wanted)]
        mean = centre(wanted, ones, centred)
        for step in range(len(steps)):
            kind, out = meanings.kinds[steps[step, 0]], values[steps[step, 1], : len(wanted)]
            if kind < CONSTANT:
                apply(kind, values[steps[step, 2]], values[steps[step, 3]], out)
            elif kind >= INPUT:
                for case in range(len(out)):
                    out[case] = inputs[kind - INPUT, start + case]
            elif start == 0:
                out[:] = meanings.values[steps[step, 0]]
            if done == programs or last_steps[order[done]] != step:
                continue
            for case in range(len(out) if len(outputs) else 0):
                outputs[order[done], start + case] = out[case]
            if scaled:
                add_block(fits[done], out, centred, mean, ones, own)
            else:
                for case in range(len(out)):
                    squares[done % 8, case] = (out[case] - wanted[case]) ** 2
                if done % 8 == 7 or done == programs - 1:
                    add_eight(squares, len(out), sums, done - done % 8)
            done += 1
    result = np.empty((programs, 3))
    for done, program in enumerate(order):
        found = line_of(fits[done]) if scaled else (sums[done] / len(response), 0.0, 1.0)
        result[program, 0], result[program, 1], result[program, 2] = found
    return result

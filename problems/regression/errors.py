"""From a program's outputs to its squared error, with or without linear scaling (Keijzer 2003).

Outputs arrive a block of cases at a time. Both engines add them up with these kernels, and so round alike.
"""

import numpy as np

from gpexp.common.arrays import Floats
from gpexp.common.kernels import inlined, kernel

BLOCK = 128
_CASES, _MEAN_OUTPUT, _MEAN_RESPONSE, _SPREAD, _SLOPE, _SQUARES = range(FIT_LENGTH := 6)
"""A *fit* is an array of these numbers, about the least-squares line from outputs to responses on the cases so far.
The spread is the outputs' sum of squares about their mean, and the squares are those of the line's residuals."""
_ROUNDING = 1e-24
"""Outputs count as constant if their variance is at most this share of their mean's square."""


@inlined
def dot(a: Floats, b: Floats) -> float:
    """Σ a × b. Four sums run side by side, since each addition has to wait for the one before."""
    s0 = s1 = s2 = s3 = 0.0
    for quarter in range(len(a) // 4):
        i = np.uint64(4 * quarter)
        j, k, m = i + np.uint64(1), i + np.uint64(2), i + np.uint64(3)
        s0, s1, s2, s3 = s0 + a[i] * b[i], s1 + a[j] * b[j], s2 + a[k] * b[k], s3 + a[m] * b[m]
    for last in range(len(a) - len(a) % 4, len(a)):
        s0 += a[last] * b[last]
    return (s0 + s1) + (s2 + s3)


@inlined
def centre(values: Floats, ones: Floats, out: Floats) -> float:
    """Write the values less their mean into `out`, and give the mean."""
    mean = dot(values, ones) / len(values)
    for case in range(len(values)):
        out[case] = values[case] - mean
    return mean


@inlined
def add_block(fit: Floats, outputs: Floats, responses: Floats, mean_response: float, ones: Floats, own: Floats) -> None:
    """Add a block of cases to a fit. The `responses` are less their mean, and `own` is working memory.

    The block gets a line of its own, and the squares then grow by how far that line and the earlier one are from the
    joint line. All terms are positive, so a nearly perfect fit loses no digits.
    """
    mean = centre(outputs, ones, own)
    spread, covariation = dot(own, own), dot(own, responses)
    slope = covariation / spread if spread > 0 else 0.0
    for case in range(len(own)):
        own[case] = responses[case] - slope * own[case]
    share = len(own) / (fit[_CASES] + len(own))
    across, up, weight = mean - fit[_MEAN_OUTPUT], mean_response - fit[_MEAN_RESPONSE], fit[_CASES] * share
    total = fit[_SPREAD] + spread + weight * across * across
    joint = (fit[_SPREAD] * fit[_SLOPE] + spread * slope + weight * across * up) / total if total > 0 else 0.0
    apart = fit[_SPREAD] * (fit[_SLOPE] - joint) ** 2 + spread * (slope - joint) ** 2
    fit[_SQUARES] += dot(own, own) + apart + weight * (up - joint * across) ** 2
    fit[_CASES] += len(own)
    fit[_MEAN_OUTPUT] += share * across
    fit[_MEAN_RESPONSE] += share * up
    fit[_SPREAD], fit[_SLOPE] = total, joint


@inlined
def line_of(fit: Floats) -> tuple[float, float, float]:
    """The mean squared error, the intercept and the slope. No line is fitted to what is only rounding."""
    squares, slope = fit[_SQUARES], fit[_SLOPE]
    if fit[_SPREAD] <= _ROUNDING * fit[_CASES] * fit[_MEAN_OUTPUT] ** 2:
        squares, slope = squares + fit[_SPREAD] * slope * slope, 0.0
    return squares / fit[_CASES], fit[_MEAN_RESPONSE] - slope * fit[_MEAN_OUTPUT], slope


@kernel
def scaled_error(outputs: Floats, response: Floats) -> tuple[float, float, float]:
    """The `line_of` one program, given all its outputs."""
    fit, work = np.zeros(FIT_LENGTH), np.ones((3, BLOCK))
    for start in range(0, len(response), BLOCK):
        count = min(BLOCK, len(response) - start)
        ones, responses, own = work[0, :count], work[1, :count], work[2, :count]
        mean = centre(response[start : start + count], ones, responses)
        add_block(fit, outputs[start : start + count], responses, mean, ones, own)
    return line_of(fit)


@inlined
def add_eight(squares: Floats, cases: int, sums: Floats, start: int) -> None:
    """Add the eight rows of `squares`, each in the order of the cases, to the eight sums from `start`."""
    a, b, c, d, e, f, g, h = sums[start : start + 8]
    for case in range(cases):
        a, b, c, d = a + squares[0, case], b + squares[1, case], c + squares[2, case], d + squares[3, case]
        e, f, g, h = e + squares[4, case], f + squares[5, case], g + squares[6, case], h + squares[7, case]
    for place, total in enumerate((a, b, c, d, e, f, g, h)):
        sums[start + place] = total


def plain_error(outputs: Floats, response: Floats) -> tuple[float, float, float]:
    """As `scaled_error`, for outputs that are taken as they are. It adds in the order that `add_eight` does."""
    return float(np.cumsum(np.square(outputs - response))[-1] / len(response)), 0.0, 1.0

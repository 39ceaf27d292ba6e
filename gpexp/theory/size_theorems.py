"""Theorems 1 to 7 of McPhee and Poli (2001), "A schema theory analysis of the evolution of size in genetic
programming with linear representations".

All assume linear programs, standard crossover on nodes, no mutation and no limit. A distribution of lengths is an
array whose entry N is the share of length N; entry 0 is 0.
"""

from collections.abc import Callable, Mapping

import numpy as np
import scipy

from gpexp.common.arrays import Floats
from gpexp.errors import InputError
from gpexp.programs.notation.parsing import parse
from gpexp.programs.symbols import Symbols

Convolve = Callable[[Floats, Floats], Floats]


def convolve(first: Floats, second: Floats) -> Floats:
    """The distribution of a sum, in O(L log L). Entries are good to about 1e-16 of the largest."""
    length = len(first) + len(second) - 1
    if length < 1000:
        return np.convolve(first, second)
    padded = scipy.fft.next_fast_len(length, real=True)
    spectrum = scipy.fft.rfft(first, padded)
    spectrum *= spectrum if second is first else scipy.fft.rfft(second, padded)
    return np.maximum(scipy.fft.irfft(spectrum, padded)[:length], 0)


def theorem_1(schema: str, p: Mapping[str, float], symbols: Symbols, p_xo: float = 1.0) -> float:
    """The schema theorem: α(H), given each program's selection probability.

    α = (1 − p_xo) p(H) + p_xo Σ_k Σ_n Σ_i p(u(H, i, k)) p(l(H, i, n)) / (k n). The sums over k and n do not
    depend on each other, so each is taken once for every i.

    Parameters
    ----------
    schema, p, symbols, p_xo
        H; each program's chance as a parent, by its text; the problem's symbols; and the rate of crossover.

    Examples
    --------
    >>> theorem_1("(f x)", {"(f x)": 1.0}, Symbols.of([("f", 1), ("x", 0)]))
    0.5
    """
    pattern = parse(schema, symbols.with_wildcards)
    if not symbols.linear or len(symbols) in pattern:
        raise InputError("Theorem 1 is for linear programs, and for schemata without #")
    length, wild = len(pattern), pattern > len(symbols)
    upper, lower, selected = np.zeros(length), np.zeros(length), 0.0
    for text, share in p.items():
        program = parse(text, symbols)
        k = len(program)
        shared = min(k, length)
        # The program is in u(H, i, k) if it begins as H does for i nodes, and in l(H, i, k) if it ends as H from i.
        begins = np.cumprod(wild[: shared - 1] | (pattern[: shared - 1] == program[: shared - 1]))
        ends = np.cumprod((wild[-shared:] | (pattern[-shared:] == program[-shared:]))[::-1])[::-1]
        upper[:shared] += share / k * np.append(1, begins)
        lower[-shared:] += share / k * ends
        selected += share * (k == length and ends[0])
    return float((1 - p_xo) * selected + p_xo * upper @ lower)


def theorem_2(lengths: np.ndarray, p: Floats) -> float:
    """The next generation's mean length is the mean length under selection: μ(t + 1) = Σ N p((=)^N, t).

    It holds for trees too, under any crossover that treats both parents alike, with or without point mutation.

    Parameters
    ----------
    lengths, p
        Some lengths, and the chance of selecting each.

    Examples
    --------
    >>> theorem_2(np.array([1, 3]), np.array([0.25, 0.75]))
    2.5
    """
    return float(lengths @ p)


def theorem_3(lengths: np.ndarray, p: Floats, phi: Floats) -> float:
    """The exact change in length: μ(t + 1) − μ(t) = Σ N p((=)^N, t) − Σ N φ((=)^N, t).

    Parameters
    ----------
    lengths, p, phi
        Some lengths, the chance of selecting each, and its share of the population.

    Examples
    --------
    >>> theorem_3(np.array([1, 3]), np.array([0.25, 0.75]), np.array([0.5, 0.5]))
    0.5
    """
    return theorem_2(lengths, p) - float(lengths @ phi)


def prefixes(p: Floats) -> Floats:
    """The chance that the first parent keeps i nodes: Σ_{k > i} p(k) / k.

    The chance that the second gives j nodes is Σ_{n ≥ j} p(n) / n, which is entry j − 1.
    """
    return np.cumsum((p[1:] / np.arange(1, len(p)))[::-1])[::-1]


def theorem_4(p: Floats, convolve: Convolve = convolve) -> Floats:
    """The lengths after crossover, α_xo((=)^N), where p[k] is the chance of selecting length k.

        α_xo((=)^N) = Σ_k Σ_n [min(N, k) − max(0, N − n)] p[k] p[n] / (k n),  over k + n > N

    The bracket counts the pairs of cuts that give length N. The paper states it for one-then-zeros, where
    p[k] = p(1(0)^(k−1)), and it holds on any landscape. The child is a prefix and an independent suffix, so the sum
    is one convolution.

    Parameters
    ----------
    p, convolve
        The distribution of the parents' lengths; and another function to convolve with, if need be.

    Examples
    --------
    >>> theorem_4(np.array([0, 0, 1.0])).tolist()
    [0.0, 0.25, 0.5, 0.25]
    """
    kept = prefixes(p)
    return np.append(0.0, convolve(kept, kept))


def theorem_5(p: Floats, convolve: Convolve = convolve) -> Floats:
    """One-then-zeros: entry a + 1 is α_xo(1(0)^a), where p[k] = p(1(0)^(k−1)).

        α_xo(1(0)^a) = Σ_k p[k] p[a + 1] / (k (a + 1))
                     + Σ_k Σ_n [min(a + 1, k) − max(1, a + 2 − n)] p[k] p[n] / (k n),  over k + n > a + 1

    In the first sum a whole parent replaces a whole parent. In the second, a prefix with the 1 meets a suffix without
    it, and that is one convolution.

    Parameters
    ----------
    p, convolve
        The distribution of the parents' lengths; and another function to convolve with, if need be.

    Examples
    --------
    >>> theorem_5(np.array([0, 0, 1.0])).tolist()
    [0.0, 0.0, 0.5, 0.0]
    """
    kept = prefixes(p)
    fit = np.zeros(2 * len(kept))
    fit[1 : len(p)] = kept[0] * p[1:] / np.arange(1, len(p))
    with_the_one = kept[1:]  # Also the chance of each suffix without the 1.
    fit[2:-1] += convolve(with_the_one, with_the_one)
    return fit


def theorem_6(lengths: np.ndarray, phi: Floats, fitness: Floats) -> float:
    """μ(t + 1) = Σ |S| φ(S) f(S) / Σ φ(S) f(S), under proportionate selection.

    Parameters
    ----------
    lengths, phi, fitness
        Of each of some schemata S that partition the programs.

    Examples
    --------
    >>> theorem_6(np.array([1, 3]), np.array([0.5, 0.5]), np.array([1, 3]))
    2.5
    """
    return float((lengths * phi) @ fitness / (phi @ fitness))


def theorem_7(mean: float, glitch_mean: float, glitch_share: float, f_hat: float) -> float:
    """The size evolution equation: μ(t + 1) on a flat landscape where the glitches B have fitness 1 + f̂.

    The mean moves towards spikes and away from holes.

    Parameters
    ----------
    mean, glitch_mean, glitch_share, f_hat
        μ(t), μ(B, t), Σ φ(B, t) and f̂.

    Examples
    --------
    >>> theorem_7(10, 2, 0.5, -1)
    18.0
    """
    return mean * (1 + glitch_mean / mean * f_hat * glitch_share) / (1 + f_hat * glitch_share)

"""McPhee and Poli's sums as printed, and an infinite population followed string by string."""

from collections import Counter


def theorem_4(p):
    """p maps each length to its selection probability."""
    return {
        length: sum(
            (min(length, k) - max(0, length - n)) * p[k] * p[n] / (k * n) for k in p for n in p if k + n > length
        )
        for length in range(1, 2 * max(p))
    }


def theorem_5(p):
    return {
        a + 1: sum(
            p[k] * p.get(a + 1, 0) / (k * (a + 1))
            + sum((min(a + 1, k) - max(1, a + 2 - n)) * p[k] * p[n] / (k * n) for n in p if n + k > a + 1)
            for k in p
        )
        for a in range(1, 2 * max(p) - 1)
    }


def one_then_zeros(generations, threshold=0):
    """The shares of every length and of the fit strings, from all 100, dropping shares below a threshold."""
    lengths = fit = {3: 1.0}
    for _ in range(generations):
        yield lengths, fit
        kept = {length: share for length, share in fit.items() if share > threshold}
        total = sum(kept.values())
        p = {length: share / total for length, share in kept.items()}
        lengths, fit = theorem_4(p), theorem_5(p)
    yield lengths, fit


def next_strings(shares, fitness, crossover_rate):
    """One generation of proportionate selection and standard crossover on digit strings."""
    mean = sum(share * fitness(string) for string, share in shares.items())
    prefixes, suffixes, result = Counter(), Counter(), Counter()
    for string, share in shares.items():
        p = share * fitness(string) / mean
        result[string] += (1 - crossover_rate) * p
        for cut in range(len(string)):
            prefixes[string[:cut]] += p / len(string)
            suffixes[string[cut:]] += p / len(string)
    for prefix, first in (+prefixes).items():
        for suffix, second in (+suffixes).items():
            result[prefix + suffix] += crossover_rate * first * second
    return +result

"""What does an operator really do? Sample it, and hold the children against each modelled operator."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, get_args

import numpy as np
import pandas as pd
from deap import gp
from scipy import stats

from gpexp.adapters.deap import functions
from gpexp.common.arrays import Floats, Ints
from gpexp.common.options import spelled, validated
from gpexp.common.streams import Purpose, stream
from gpexp.errors import InputError, shorten
from gpexp.evolution.initialisers import first_population
from gpexp.evolution.scheme import REGISTRIES, completed, scheme_of
from gpexp.experiments.study.files import as_toml_values
from gpexp.experiments.study.resolve import resolve
from gpexp.problem import Problem
from gpexp.programs.distinct import distinct_trees
from gpexp.programs.notation.printing import text
from gpexp.programs.trees import Trees
from gpexp.schemata.patterns import Patterns
from gpexp.settings import KEYS, Settings
from gpexp.theory.child import MatingPool, Source
from gpexp.theory.next_generation import NextGeneration
from gpexp.usercode import loading
from gpexp.usercode.seeding import seeded

LEVEL = 0.001
PARENTS = 8
LEAST_EXPECTED = 10


@dataclass(frozen=True)
class _Sample:
    """The children of one choice of parents."""

    parents: Trees
    children: Trees


def audit(
    operator: str | Callable[..., Any],
    *,
    pset: gp.PrimitiveSetTyped | None = None,
    samples: int = 2_000,
    settings: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Say whether a DEAP `mate` or `mutate` function matches a modelled operator, and whether it biases size.

    Parameters
    ----------
    operator
        The function, or its name, as in "my_file.py:mate".
    pset, settings
        The parents are made from that set, or else from the `problem` in the settings, by default XOR.
    samples
        The first children of each choice of parents.

    Examples
    --------
    >>> gpexp.audit("deap.gp:cxOnePoint", samples=200).model[0]
    'crossover = "standard", crossover_points = "links"'
    """
    if not 100 <= samples <= 10**6:
        raise InputError(f"samples = {samples}: should be from 100 to 1,000,000")
    if isinstance(operator, str) and not loading.is_reference(operator):
        raise InputError(f'"{operator}": name the function to audit as "my_file.py:mate" or "deap.gp:cxOnePoint"')
    named = {"mutation": operator, "mutation_rate": 0} if isinstance(operator, str) else {}
    resolved, problem = resolve({"problem": "xor"} | as_toml_values(settings or {}) | named)
    problem = problem if pset is None and problem else Problem(pset=pset, score=len, goal="max")
    function = loading.load(resolved, "mutation") if named else operator
    try:
        function, is_crossover = functions.ready(function, 1, problem.pset), False
    except InputError as as_mutation:
        try:
            function, is_crossover = functions.ready(function, 2, problem.pset), True
        except InputError as as_crossover:
            raise InputError(
                f"as a mutation, {as_mutation}; as a crossover, {str(as_crossover).partition(';')[0]}"
            ) from None
    with seeded(resolved.seed), loading.running(resolved, "mutation")():
        drawn = list(_sample(function, is_crossover, problem, resolved.seed, samples))
    rows = [
        _test(model, drawn, is_crossover) for model in (_registered("crossover") if is_crossover else _mutations(drawn))
    ]
    rows.sort(key=lambda row: row[1] != "matches")
    return pd.DataFrame([*rows, _size_bias(drawn)], columns=["model", "verdict", "p_value", "detail"])


def _sample(
    function: Callable[..., Any], is_crossover: bool, problem: Problem, seed: int, samples: int
) -> Iterator[_Sample]:
    """Parents are small and of varied size, so that children repeat. Pairs come in both orders."""
    least = int(problem.symbols.least_heights[0])
    depths = [least + 1, least + (6 if problem.symbols.linear else 3)]
    start = validated(Settings, {"population": 400, "initial_method": "ramped", "initial_depth": depths})
    programs = first_population(start, problem, stream(seed, 0, 0, Purpose.FIRST_POPULATION))
    scores = np.zeros(len(programs))
    distinct = distinct_trees(programs).first
    small = distinct[np.argsort(programs.sizes[distinct], kind="stable")]
    small = small[programs.sizes[small] <= max(15, np.median(programs.sizes[small]) / 2, programs.sizes.min())]
    chosen = small[np.linspace(0, len(small) - 1, PARENTS).astype(int)].tolist()
    pairs = list(zip(chosen, chosen[3:] + chosen[:3], strict=True))
    for parents in [*pairs, *(pair[::-1] for pair in pairs)] if is_crossover else [(each,) for each in chosen]:
        children = functions.first_children(
            function, programs, np.array([parents] * samples), problem.form(), scores, problem.goal
        )
        yield _Sample(programs.take(np.array(parents)).over(children.symbols).by_value(), children.by_value())


def _registered(setting: str) -> Iterator[dict[str, Any]]:
    """Every registered operator, with each of the choices that its options offer."""
    for name, model in REGISTRIES[setting].items():
        choices = {key: get_args(field.annotation) or [field.default] for key, field in model.model_fields.items()}
        yield from ({setting: name} | dict(zip(choices, each, strict=True)) for each in product(*choices.values()))


def _mutations(drawn: list[_Sample]) -> Iterator[dict[str, Any]]:
    """The rate of point mutation is fitted to the children that keep their size."""
    changed = mutable = 0
    for sample in drawn:
        parent, children = sample.parents[0], sample.children
        alike = children.take(np.flatnonzero(children.sizes == len(parent))).codes.reshape(-1, len(parent))
        can_change = (children.symbols.alternatives[parent] > 0) & ~_uncertain(children)[parent]
        changed, mutable = changed + (alike != parent)[:, can_change].sum(), mutable + len(alike) * can_change.sum()
    yield {"point_mutation_rate": round(float(changed / max(mutable, 1)), 4)}
    for key, method, depth in product(("subtree_mutation_rate", "headless_chicken_rate"), ("grow", "full"), (1, 2, 3)):
        yield {key: 1.0, "mutation_method": method, "mutation_depth": depth}
    yield from _registered("mutation")


def _uncertain(trees: Trees) -> np.ndarray:
    """The codes that a new constant could equal or replace. Mutants are told apart without them."""
    return np.isin(trees.symbols.signature, trees.symbols.signature[trees.symbols.is_ephemeral])


def _chances(model: dict[str, Any], parents: Trees, outcomes: Patterns) -> Floats:
    values = {"crossover": "none", "crossover_rate": 1.0, "mutation_rate": float("mutation" in model)} | model
    settings = validated(Settings, {key: value for key, value in values.items() if key in KEYS})
    mix = scheme_of(completed(settings, values)).breeding.mix
    if len(parents) == 2:
        return mix.crossovers[0].theory(Source(parents, *np.eye(2))).transmission(outcomes).sum(axis=0)
    pool = MatingPool(parents, np.ones(1, np.int64), np.ones(1), np.zeros(1, np.int64))
    return NextGeneration(pool, mix).alpha(outcomes)


def _test(model: dict[str, Any], drawn: list[_Sample], is_crossover: bool) -> tuple[str, str, float, str]:
    """The first quarter of a sample only names outcomes; the rest is counted in them.

    Pearson's test sees the common outcomes. A binomial test sees whether the named ones have their share in all.
    """
    shares = []
    name, statistic, freedom = ", ".join(f"{key} = {spelled(value)}" for key, value in model.items()), 0.0, 0
    for sample in drawn:
        children, symbols = sample.children, sample.children.symbols
        codes = np.where(
            _uncertain(children)[children.codes] & (not is_crossover), symbols.blank[children.codes], children.codes
        )
        outcomes = Patterns.of(symbols, codes, children.offsets)
        same, pilot = distinct_trees(outcomes.trees), len(children) // 4
        try:
            chances = _chances(model, sample.parents, outcomes.take(same.first))
        except InputError as error:
            return name, "not tested", np.nan, str(error)
        if not chances.all():
            child = text(children, same.first[chances.argmin()])
            parents = (text(sample.parents, i) for i in range(len(sample.parents)))
            return name, "rejected", 0.0, f"It cannot make {shorten(child)} from {' and '.join(map(shorten, parents))}."
        named, counted = same.first < pilot, same.label[pilot:]
        shares.append(stats.binomtest(int(named[counted].sum()), len(counted), min(chances[named].sum(), 1)).pvalue)
        observed, expected = _cells(counted, chances, named)
        statistic, freedom = statistic + ((observed - expected) ** 2 / expected).sum(), freedom + len(observed) - 1
    p_value = min(1.0, 2 * len(shares) * min(shares), 2 * stats.chi2.sf(statistic, freedom) if freedom else 1.0)
    children_seen = sum(len(sample.children) for sample in drawn)
    detail = f"The frequencies of {children_seen:,} children {'do not fit' if p_value < LEVEL else 'fit'} it."
    return name, "rejected" if p_value < LEVEL else "matches", p_value, detail


def _cells(labels: Ints, chances: Floats, named: np.ndarray) -> tuple[Floats, Floats]:
    """Observed and expected counts. Rare outcomes share a cell, which joins another if it is rare too."""
    own = named & (chances * len(labels) >= LEAST_EXPECTED)
    cells = np.array([np.bincount(labels, minlength=len(chances))[own], chances[own] * len(labels)])
    rest = len(labels) - cells.sum(axis=1, keepdims=True)
    if rest[1] < LEAST_EXPECTED:
        cells[:, :1] += rest
    observed, expected = cells if rest[1] < LEAST_EXPECTED else np.hstack([cells, rest])
    return observed, expected


def _size_bias(drawn: list[_Sample]) -> tuple[str, str, float, str]:
    changes = np.array([sample.children.sizes - sample.parents.sizes[0] for sample in drawn])
    mean, error = changes.mean(), np.sqrt(changes.var(axis=1, ddof=1).mean() / changes.size)
    p_value = 2 * stats.norm.sf(abs(mean) / error) if error else float(mean == 0)
    parents = np.mean([sample.parents.sizes[0] for sample in drawn])
    detail = f"A child has {mean:+.3f} ± {1.96 * error:.3f} nodes against first parents of mean size {parents:.1f}."
    return "no size bias", "rejected" if p_value < LEVEL else "matches", p_value, detail

"""The derivation of a prediction, as a lecturer would write it on the board."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.errors import InputError, shorten
from gpexp.programs.notation.printing import text
from gpexp.programs.symbols import Symbol
from gpexp.programs.trees import Trees
from gpexp.schemata.automaton import counting
from gpexp.schemata.fragments import Fragments
from gpexp.schemata.like import Like
from gpexp.schemata.matching import totals
from gpexp.schemata.notation import Schema, is_by_instances, text_of
from gpexp.schemata.patterns import Patterns
from gpexp.theory.behaviour.terms import terms_of
from gpexp.theory.bounds import BOUNDS, Terms
from gpexp.theory.child import Mix
from gpexp.theory.cut_terms import cut_terms
from gpexp.theory.instance_bounds import InstanceTerms
from gpexp.theory.next_generation import NextGeneration
from gpexp.theory.predictions import Prediction

CUT = "▼"
MAX_NODES = 200
TERMS = ["operator", "cut", "context", "donated", "rate", "p_context", "p_donated", "term", "expected"]

# Each name in braces is a key of the quantities. It is shown once as its symbol, and once as its value.
_SURVIVES = "{p} × (1 − {p_m})^{O} × (1 − {p_c} × "
_FORMULAS = {
    "holland": _SURVIVES + "{fragility} × (1 − {p}))",
    "poli-langdon": _SURVIVES + "[(1 − {p_G}) + {fragility} × ({p_G} − {p})])",
    "poli-langdon-tight": _SURVIVES + "[{p_diff} × (1 − {p_G}) + {fragility} × ({p_G} − {p})])",
    "rosca": "{p} − ({p_u} + {p_c}) × {O} × {p_over_size}",
    "oreilly": "{i} × (1 − {p_c} × {most_fragile})",
    "whigham": "{i} × (1 − {p_u} × {by_mutation}) × (1 − {p_c} × {by_crossover})",
}
_MEANINGS = {
    "M": ("M", "programs in the next generation"),
    "e": ("e", "elites among them"),
    "m": ("m(H)", "programs that match H now"),
    "instances": ("i(H)", "instances of H now"),
    "p": ("p(H)", "chance that a parent matches H"),
    "i": ("i", "instances that a parent is expected to have"),
    "p_G": ("p(G)", "chance that a parent has the shape of H"),
    "O": ("O", "order: the symbols in H"),
    "L": ("L", "defining length: the links that join those symbols"),
    "N": ("N", "length: the nodes of H"),
    "fragility": ("L/(N − 1)", "share of the links that lie between its symbols"),
    "p_diff": ("p_diff", "chance that crossover with a mate of another shape disrupts H"),
    "p_over_size": ("Σp(h)/N(h)", "sum, over the matching programs h, of chance over size"),
    "most_fragile": ("max L/(N(h) − 1)", "greatest share of a program's links that one instance spans"),
    "by_mutation": ("mean (O + depth)/N(h)", "share of nodes that are in an instance or above it"),
    "by_crossover": ("mean O/N(h)", "share of nodes that are in an instance"),
    "p_c": ("p_c", "crossover rate"),
    "p_m": ("p_m", "point mutation rate, for each node"),
    "p_u": ("p_u", "rate of the other mutations"),
}


class Derivation(NamedTuple):
    """The steps from a population to the prediction for one schema."""

    schema: str
    quantities: pd.DataFrame
    """A table with the columns `symbol, value, meaning`."""
    terms: pd.DataFrame
    """The columns of TERMS. `term` sums to α, and `expected` to the prediction."""
    bounds: pd.DataFrame
    """A table with the columns `theorem, formula, numbers, share, expected, reason`."""
    by_instances: bool
    note: str = ""


def number(value: float) -> str:
    return f"{value:,.0f}" if float(value).is_integer() else f"{value:.6g}"


def derivation_of(schema: Schema, step: NextGeneration, prediction: Prediction) -> Derivation:
    if reason := prediction.reason[0]:
        raise InputError(f'"{shorten(text_of(schema))}" has no exact expectation to explain: {reason}')
    if isinstance(schema, Patterns) and schema.length[0] > MAX_NODES:
        raise InputError(f"a schema of {schema.length[0]:,} nodes is too long to explain; the limit is {MAX_NODES}")
    pool, mix = step.pool, step.mix
    values = {"M": pool.bred + pool.elites.sum(), "e": pool.elites.sum()}
    if isinstance(schema, Like):
        names = ("instances", "i") if schema.by_instances else ("m", "p")
        values |= dict(zip(names, (prediction.count[0], pool.p @ schema.occurrences(pool.programs)), strict=True))
    else:
        terms = Terms(schema, pool, mix) if isinstance(schema, Patterns) else InstanceTerms(schema, pool, mix)
        values |= _values(terms, prediction)
    values |= {"p_c": mix.p_crossover, "p_m": mix.point_mutation_rate, "p_u": mix.p_mutation}
    bounds = [
        (
            name,
            _FORMULAS[name].format_map({key: symbol for key, (symbol, _) in _MEANINGS.items()}),
            _FORMULAS[name].format_map({key: number(value) for key, value in values.items()}),
            np.ravel(BOUNDS[name].share(terms))[0],
            bounded.expected[0],
            bounded.reason,
        )
        for name, bounded in prediction.bounds.items()
    ]
    formulas = "".join(_FORMULAS[name] for name in prediction.bounds)
    always = {
        "M",
        "m",
        "instances",
        "p",
        "i",
        "p_c",
        *(key for key in ("e", "p_m") if values[key]),
        *["L", "N"] * ("fragility" in formulas),
    }
    shown = [key for key in _MEANINGS if key in values and (key in always or f"{{{key}}}" in formulas)]
    quantities = [(_MEANINGS[key][0], values[key], _MEANINGS[key][1]) for key in shown]

    if isinstance(schema, Like):
        rows = _by_behaviour(schema, step)
    else:
        rows = _by_programs(schema, step) if isinstance(schema, Patterns) else _by_instances(schema, step)
    table = pd.DataFrame(rows, columns=TERMS).astype({"cut": "Int64", "donated": object})
    table["expected"] = pool.bred * table.term
    if values["e"]:
        table.loc[len(table), ["operator", "expected"]] = "elites", prediction.elites[0]
    return Derivation(
        text_of(schema),
        pd.DataFrame(quantities, columns=["symbol", "value", "meaning"]),
        table.fillna({"context": "", "donated": ""}),
        pd.DataFrame(bounds, columns=["theorem", "formula", "numbers", "share", "expected", "reason"]),
        is_by_instances(schema),
        _on_behaviour(prediction) if isinstance(schema, Like) else "",
    )


def _on_behaviour(prediction: Prediction) -> str:
    if np.isnan(prediction.low[0]):
        return (
            "H goes by what a program computes. On each case, the context around a cut either ignores the graft or "
            "passes on what it does. So each operator's term is a sum over the distinct behaviours of the two."
        )
    ends = f"{number(prediction.low[0])} to {number(prediction.high[0])}"
    return f"Some terms have no exact sum here, so this is an estimate. Its 95% interval is {ends}."


def _by_behaviour(schema: Like, step: NextGeneration) -> Iterator[dict[str, Any]]:
    for label, rate, mean, _, high, survival, samples in terms_of(schema, step):
        how = f", among {samples:,} sampled children" * bool(samples)
        if samples and not mean:
            yield _whole(label, f"none{how}, so at most {number(high)}", rate, 0.0)
        elif schema.by_instances:
            yield _whole(label, f"instances in the child{how}", rate, mean)
        elif label == "copy" and not samples and mean == survival:
            yield _whole(label, "the whole parent", rate, mean)
        else:
            yield _whole(label, f"from a first parent that matches{how}", rate, survival)
            yield _whole(label, "from one that does not", rate, max(mean - survival, 0))


def _values(terms: Terms | InstanceTerms, prediction: Prediction) -> dict[str, Any]:
    if isinstance(terms, InstanceTerms):
        values = {"instances": prediction.count[0], "i": terms.selected, "most_fragile": terms.most_fragile}
        if terms.schema.is_derivation:
            values |= {"by_mutation": terms.exposed_to_mutation, "by_crossover": terms.exposed_to_crossover}
        return values
    schema = terms.batch
    arrays = {"m": prediction.count, "p": terms.p, "O": schema.order, "p_over_size": terms.p_over_size}
    if schema.is_fixed[0]:
        arrays |= {"p_G": terms.p_hyperspace, "L": schema.defining_length, "N": schema.length}
        arrays |= {"fragility": terms.fragility, "p_diff": terms.p_diff}
    return {key: array[0] for key, array in arrays.items()}


def _whole(operator: str, context: str, rate: float, chance: float) -> dict[str, Any]:
    """A term that has no donated subtree."""
    return {"operator": operator, "context": context, "rate": rate, "p_context": chance, "term": rate * chance}


def _by_programs(schema: Patterns, step: NextGeneration) -> Iterator[dict[str, Any]]:
    pool, mix = step.pool, step.mix
    if mix.p_copy:
        copied = totals(schema, pool.programs, [pool.p], mix.point_mutation_rate)[0, 0]
        yield _whole("copy", "the whole parent", mix.p_copy, copied)
    for (rate, operator), (_, theory) in zip(mix.operators, step.operators, strict=True):
        if (terms := cut_terms(theory, schema)) is None:
            survival, creation = theory.transmission(schema)[:, 0]
            yield _whole(operator.label, "from a first parent that matches", rate, survival)
            yield _whole(operator.label, "from one that does not", rate, creation)
            continue
        for cut, (kept, matched) in enumerate(zip(terms.kept, terms.matched, strict=True)):
            context, donated = _split(schema.trees, cut)
            parts = {"cut": cut, "donated": donated, "p_donated": matched / kept if kept else np.nan}
            yield _whole(operator.label, context, rate, kept) | parts | {"term": rate * matched}
        if terms.unchanged:
            yield _whole(operator.label, "the whole parent, with no graft", rate, terms.unchanged)


def _by_instances(schema: Fragments, step: NextGeneration) -> Iterator[dict[str, Any]]:
    """The terms for a schema that is counted by instances: one for each operator, as an instance can lie anywhere."""
    automaton, mix = counting(schema), step.mix
    if mix.p_copy:
        copying = NextGeneration(step.pool, Mix(point_mutation_rate=mix.point_mutation_rate))
        yield _whole("copy", "instances in the child", mix.p_copy, copying.expectation(automaton))
    for (rate, operator), (_, theory) in zip(mix.operators, step.operators, strict=True):
        yield _whole(operator.label, "instances in the child", rate, theory.expectation(automaton))


def _split(schema: Trees, cut: int) -> tuple[str, str]:
    """The schema with a mark in place of the subtree at a node, and that subtree."""
    codes, end = schema.codes.astype(np.int64), cut + schema.spans[cut]
    mark = Symbol(CUT, 0, schema.symbols[codes[cut]].returns)
    marked = schema.symbols.extended([mark])
    context = text(Trees.of(marked, [np.concatenate([codes[:cut], [marked.codes[mark]], codes[end:]])]), 0)
    return context.replace(f'"{CUT}"', CUT), text(Trees.of(schema.symbols, [codes[cut:end]]), 0)

"""From a function that a script calls, or a study names, to the operator or selection that models it."""

import pkgutil
from functools import lru_cache
from typing import Any

import numpy as np

from gpexp.adapters.deap import names as deap
from gpexp.adapters.gplearn import names as gplearn
from gpexp.common.options import Registry, built
from gpexp.errors import InputError, NoTheory
from gpexp.function_specs import FunctionSpec, KnownFunction
from gpexp.selection import SELECTIONS
from gpexp.selection.base import Draws, SelectionCall
from gpexp.selection.libraries import AtRandom
from gpexp.survival import ACCEPTANCES
from gpexp.variation import CROSSOVERS, MUTATIONS
from gpexp.variation.libraries.primitive_sets import DropInFromSet

REGISTRIES: dict[Any, Registry[Any]] = {
    "selection": SELECTIONS,
    "crossover": CROSSOVERS,
    "mutation": MUTATIONS,
    "accept": ACCEPTANCES,
}


def _drop_ins() -> dict[str, KnownFunction]:
    """Every registered operator that DEAP lacks has one, and so have a few others."""
    tree, depths = "gpexp.variation.random_tree:", {"depth": "mutation_depth", "method": "mutation_method"}
    rows = {
        "point_mutation": ("gpexp.variation.point_mutation:PointMutation", {"rate": "point_mutation_rate"}),
        "subtree_mutation": (f"{tree}SubtreeMutation", depths),
        "headless_chicken": (f"{tree}HeadlessChicken", depths),
        "rank_selection": (SELECTIONS.homes["rank"], {"pressure": "rank_pressure"}),
        "truncation_selection": (SELECTIONS.homes["truncation"], {"share": "truncation_share"}),
        "ceiling_selection": (
            "gpexp.selection.size_control.ceiling:TournamentUnderCeiling",
            {"max_mean_size": "max_mean_size", "tournsize": "tournament_size"},
        ),
    }
    found = {name: KnownFunction("selection" if "selection" in name else "mutation", *rows[name]) for name in rows}
    in_deap = [pkgutil.resolve_name(str(row.model)) for row in deap.FUNCTIONS.values() if row.model and row.is_operator]
    for role in ("crossover", "mutation"):
        for name, kind in REGISTRIES[role].items():
            if not any(issubclass(each, kind) for each in in_deap):
                options = {
                    field.removeprefix(f"{role}_").removeprefix(f"{name}_"): field for field in kind.model_fields
                }
                function = name.replace("-", "_") + "_crossover" * (role == "crossover")
                found[function] = KnownFunction(role, REGISTRIES[role].homes[name], options)
    return found


DROP_INS = _drop_ins()
"""The functions of `gpexp.operators`."""
KNOWN = deap.FUNCTIONS | gplearn.FUNCTIONS | DROP_INS


def _home_and_values(spec: FunctionSpec) -> tuple[str, dict[str, Any]]:
    known, options = KNOWN[spec.name], dict(spec.options)
    home = known.model if isinstance(known.model, str) else known.model(options)
    return home, {known.options.get(name, name): value for name, value in options.items()}


@lru_cache(64)
def model_of(spec: FunctionSpec) -> Any:
    """A `Variation` or a `Selection`; or a NoTheory error. It leaves the spec's limits aside."""
    if spec.unmodelled:
        raise NoTheory(spec.without_model)
    home, values = _home_and_values(spec)
    model = built(pkgutil.resolve_name(home), values | {"pset": spec.pset})
    return DropInFromSet(operator=model, pset=spec.pset) if spec.name in DROP_INS and spec.pset else model


def study_keys(spec: FunctionSpec) -> dict[str, Any]:
    """A modelled function in a study's keys. One that no study can have gives its own name as the value."""
    home, values = _home_and_values(spec)
    names = [name for name, own in REGISTRIES[spec.role].homes.items() if own == home]
    if (keys := {str(spec.role): names[0]} if names else KNOWN[spec.name].in_study) is None:
        return {spec.role: spec.name}
    fields = pkgutil.resolve_name(home).model_fields
    return {**keys, **{key: values.get(key, field.default) for key, field in fields.items()}}


def draws_of(spec: FunctionSpec, call: SelectionCall, rng: np.random.Generator) -> Draws:
    """The distribution of what one call of a selection gives; or a NoTheory error."""
    try:
        selection = model_of(spec)
    except InputError as error:
        raise NoTheory(f"{spec} has no model: {error}") from None
    if spec.name in deap.FUNCTIONS and not isinstance(selection, AtRandom) and np.isnan(call.weighted).any():
        raise NoTheory("some scores are NaN, which DEAP does not rank in any set way")
    return selection.of_call(call, rng)

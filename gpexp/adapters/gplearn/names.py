"""gplearn's functions by name, and its scheme as `FunctionSpec`s. A results folder can so be read without gplearn."""

from typing import Any

from gpexp.function_specs import Ephemeral, FunctionSpec, KnownFunction, PrimitiveSet
from gpexp.programs.symbols import Symbol, token

FIT, TOURNAMENT = "gplearn's fit", "gplearn's tournament"
CROSSOVER, SUBTREE = "gplearn's crossover", "gplearn's subtree mutation"
HOIST, POINT = "gplearn's hoist mutation", "gplearn's point mutation"
RATES = {CROSSOVER: "p_crossover", SUBTREE: "p_subtree_mutation", HOIST: "p_hoist_mutation", POINT: "p_point_mutation"}
_OPERATORS = "gpexp.variation.libraries.of_gplearn:Gplearn"
FUNCTIONS = {
    TOURNAMENT: KnownFunction(
        "selection", "gpexp.selection.libraries:GplearnTournament", in_study={"selection": "tournament"}
    ),
    CROSSOVER: KnownFunction("crossover", f"{_OPERATORS}Crossover", in_study={}),
    SUBTREE: KnownFunction("mutation", f"{_OPERATORS}SubtreeMutation"),
    HOIST: KnownFunction("mutation", f"{_OPERATORS}Hoist"),
    POINT: KnownFunction("mutation", f"{_OPERATORS}PointMutation"),
}
CHECKED = {
    "_parallel_evolve": "54c5b2ef95de",
    "build_program": "8f4f20cbb2f4",
    "get_subtree": "d5ad89adff1b",
    "reproduce": "af39fab6dc88",
    "crossover": "428e40d30df1",
    "subtree_mutation": "842889e7e672",
    "hoist_mutation": "a9494d5784b1",
    "point_mutation": "59a8723a3d6c",
}
"""The digest of each function in gplearn 0.4.3. The tests enumerate these very functions against their models."""
BY_METHOD = {"Crossover": CROSSOVER, "Subtree Mutation": SUBTREE, "Hoist Mutation": HOIST, "Point Mutation": POINT}
"""Our name for each operator, by the `method` that a gplearn program gives for its birth."""
ALTERED = "it is not the code of gplearn's that the model was checked against"
_CONSTANT = Symbol("constant", 0, role="ephemeral")


def constant(value: float) -> Symbol:
    return Symbol(token(repr(float(value))), 0, role="constant")


def spec_of_fit(
    options: dict[str, Any], functions: list[Symbol], features: list[Symbol], *, is_genuine: bool
) -> FunctionSpec:
    """All that an estimator's parameters say of its breeding."""
    span, (least, most) = options["const_range"], options["init_depth"]
    ephemerals = (
        () if span is None else (Ephemeral(_CONSTANT, () if span[0] != span[1] else (constant(span[0]).name,)),)
    )
    terminals = *features, *(each.symbol for each in ephemerals)
    # `grow` takes a function if a draw among all functions and features is at most the number of functions.
    stops = max(len(features) - 1, 0) / (len(features) + len(functions))
    own = {name: min(max(float(options[name]), 0.0), 1.0) for name in (*RATES.values(), "p_point_replace")}
    own |= {"tournament_size": int(options["tournament_size"]), "init_method": options["init_method"]}
    own |= {"least_depth": int(least), "most_depth": int(most)}
    pset = PrimitiveSet("", (("", terminals),), (("", tuple(functions)),), stops, ephemerals)
    return FunctionSpec("loop", FIT, tuple(own.items()), (), pset, "" if is_genuine else ALTERED, not is_genuine)


def parts_of(fit: FunctionSpec) -> dict[str, FunctionSpec]:
    """The specs of a fit's selection and operators, by name."""
    options = dict(fit.options)

    def part(role: Any, name: str, *names: str) -> FunctionSpec:
        pset = fit.pset if name in (SUBTREE, POINT) else None
        return fit._replace(role=role, name=name, options=tuple((each, options[each]) for each in names), pset=pset)

    parts = (
        part("selection", TOURNAMENT, "tournament_size"),
        part("crossover", CROSSOVER),
        part("mutation", SUBTREE, "init_method", "least_depth", "most_depth"),
        part("mutation", HOIST),
        part("mutation", POINT, "p_point_replace"),
    )
    return {each.name: each for each in parts}

"""A script's scheme in a study's keys, as far as its calls show it.

The ledger needs none of this. It serves to name what contradicts a declaration, and to find the scripts that breed
just as a study does, for which a whole generation has a theory and the bounds have a meaning.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gpexp.adapters.deap.usages import IN_DEAP
from gpexp.adapters.gplearn import usages as gplearn
from gpexp.options import spelled
from gpexp.scores import Goal
from gpexp.selection.deap_models import study_keys
from gpexp.store.script.breeding import Breeding
from gpexp.store.script.calls import Sorted
from gpexp.usage import Usage
from gpexp.variation.library_models.drop_ins import name_in_study

_LIMIT_KEYS = {"height": "max_depth", "length": "max_size"}


def keys_of(usage: Usage, goal: Goal | None) -> dict[str, Any]:
    """What a function shows. One of DEAP's that is no scheme of ours gives its own name as the value."""
    options, keys = dict(usage.options), {_LIMIT_KEYS[limit.measure]: limit.most for limit in usage.limits}
    if usage.name == gplearn.CROSSOVER:
        return {}
    if usage.name == "varAnd" and not options["cxpb"]:
        return {"crossover": "none"}
    if usage.name == "varAnd" and not usage.unmodelled:
        return {"crossover_rate": float(options["cxpb"])}
    is_own = usage.unmodelled and usage.name not in IN_DEAP and not usage.altered
    if usage.role in ("mutation", "replacement", "loop") or is_own:
        return keys
    if usage.unmodelled:
        return keys | {usage.role: usage.name}
    if usage.role == "selection":
        is_proportionate = usage.name == "selRoulette" and goal == "max"
        return study_keys(usage) or {"selection": "proportionate" if is_proportionate else usage.name}
    if usage.name == "cxOnePoint":
        return keys | {"crossover": "standard", "crossover_points": "links"}
    points = {"crossover_points": options["points"]} if "points" in options else {}
    return keys | {"crossover": name_in_study(usage.name)} | points


def contradictions(usage: Usage, keys: Mapping[str, Any], declared: Mapping[str, Any]) -> Iterator[str]:
    if differing := [f"{key} = {spelled(declared[key])}" for key in keys if declared.get(key, keys[key]) != keys[key]]:
        yield f"The settings say {' and '.join(differing)}, but the script calls {usage}."


def objections(breeding: Breeding, found: Sorted, population: int, elitism: int) -> Iterator[str]:
    """Why a generation was not bred as a study's is."""
    loops = {each.name: dict(each.options) for each in breeding.loops}
    if gplearn.FIT in loops:
        return
    used = breeding.usages
    if any(each.role == "mutation" for each in used) or loops.get("varAnd", {}).get("mutpb"):
        yield "the script has a mutation, which a crossed child may get too"
    if any(each.limits for each in used):
        yield "staticLimit returns either parent at random"
    if loops.keys() - {"varAnd", "eaSimple"} or not (found.calls.generational or not used):
        yield "not every child goes on to the next generation, and no other program"
    if any(each.altered for each in [*used, *(choice.usage for choice in found.parental)]):
        yield "one of DEAP's functions is altered"
    if found.parental and (
        len({choice.usage for choice in found.parental}) > 1
        or any(len(choice.handed) != population for choice in found.parental)
        or sum(len(choice.chosen) for choice in found.parental) != population - elitism
    ):
        yield "the script does not select one parent for each child from the whole population"
    if sum(each.name == "varAnd" for each in breeding.loops) > 1:
        yield "varAnd is called more than once in a generation"
    if loops.get("varAnd", {}).get("cxpb") and (population - elitism) % 2:
        yield "varAnd never crosses the last of an odd number of programs"

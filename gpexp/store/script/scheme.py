"""A script's scheme in a study's keys, as far as its calls show it.

The ledger needs none of this. It serves to name what contradicts a declaration, and to find the scripts that breed
just as a study does, for which a whole generation has a theory and the bounds have a meaning.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gpexp.adapters.deap import names as deap
from gpexp.adapters.gplearn import names as gplearn
from gpexp.common.options import spelled
from gpexp.common.scores import Goal
from gpexp.evolution.models import study_keys
from gpexp.function_specs import FunctionSpec
from gpexp.store.script.calls import Sorted
from gpexp.store.script.transitions import Transition

_LIMIT_KEYS = {"height": "max_depth", "length": "max_size"}


def keys_of(spec: FunctionSpec, goal: Goal | None) -> dict[str, Any]:
    """The study keys that a function implies. A DEAP function that no study has gives its own name as the value."""
    options, keys = dict(spec.options), {_LIMIT_KEYS[limit.measure]: limit.most for limit in spec.limits}
    if spec.name == deap.VAR_AND and not options[deap.CROSSOVER_RATE]:
        return {"crossover": "none"}
    if spec.name == deap.VAR_AND and not spec.unmodelled:
        return {"crossover_rate": float(options[deap.CROSSOVER_RATE])}
    is_own = spec.unmodelled and spec.name not in deap.FUNCTIONS and not spec.altered
    if spec.role in ("mutation", "replacement", "loop") or is_own:
        return keys
    if spec.unmodelled:
        return keys | {spec.role: spec.name}
    return {"selection": "proportionate"} if spec.name == deap.ROULETTE and goal == "max" else keys | study_keys(spec)


def contradictions(spec: FunctionSpec, keys: Mapping[str, Any], declared: Mapping[str, Any]) -> Iterator[str]:
    if differing := [f"{key} = {spelled(declared[key])}" for key in keys if declared.get(key, keys[key]) != keys[key]]:
        yield f"The settings say {' and '.join(differing)}, but the script calls {spec}."


def objections(transition: Transition, found: Sorted, population: int, elitism: int) -> Iterator[str]:
    """Why a generation was not bred as a study's is."""
    loops = {each.name: dict(each.options) for each in transition.loops}
    if gplearn.FIT in loops:
        return
    used = transition.specs
    if any(each.role == "mutation" for each in used) or loops.get(deap.VAR_AND, {}).get(deap.MUTATION_RATE):
        yield "the script has a mutation, which a crossed child may get too"
    if any(each.limits for each in used):
        yield "staticLimit returns either parent at random"
    if loops.keys() - {deap.VAR_AND, deap.SIMPLE_LOOP} or not (found.calls.generational or not used):
        yield "not every child goes on to the next generation, and no other program"
    if any(each.altered for each in [*used, *(choice.spec for choice in found.parental)]):
        yield "one of DEAP's functions is altered"
    if found.parental and (
        len({choice.spec for choice in found.parental}) > 1
        or any(len(choice.handed) != population for choice in found.parental)
        or sum(len(choice.chosen) for choice in found.parental) != population - elitism
    ):
        yield "the script does not select one parent for each child from the whole population"
    if sum(each.name == deap.VAR_AND for each in transition.loops) > 1:
        yield "varAnd is called more than once in a generation"
    if loops.get(deap.VAR_AND, {}).get(deap.CROSSOVER_RATE) and (population - elitism) % 2:
        yield "varAnd never crosses the last of an odd number of programs"

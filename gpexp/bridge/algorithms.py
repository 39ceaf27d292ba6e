"""What the arguments of one of DEAP's algorithms show of a recorded run's scheme."""

from types import FrameType
from typing import Any

import numpy as np
from deap import gp, tools

from gpexp.settings import Settings


def selection_objection(frame: FrameType, settings: Settings) -> str | None:
    """Why the algorithm's parents are not drawn by the declared selection, if they are not."""
    if (name := frame.f_code.co_name) != "eaSimple":
        return f"{name} chooses among the children, where the theory keeps them all"
    if settings.elitism:
        return "eaSimple keeps no elites"
    select = frame.f_locals["toolbox"].select
    function, options = getattr(select, "func", None), getattr(select, "keywords", {})
    if settings.goal == "min" and settings.selection == "proportionate":
        return "DEAP's selRoulette favours the worse programs when it minimises"
    if getattr(function, "__module__", "").startswith(("deap.", "gpexp.")):
        seen, declared = _selection_settings(function, options), settings.flat()
        if not seen or any(declared.get(key) != value for key, value in seen.items()):
            size = f" of size {options['tournsize']}" if "tournsize" in options else ""
            return f"the toolbox has {select.func.__name__}{size}, which is not the declared selection"
    return None


def _selection_settings(function: Any, options: dict[str, Any]) -> dict[str, Any] | None:
    if function is tools.selTournament:
        return {"selection": "tournament", "tournament_size": options.get("tournsize")}
    if function is tools.selDoubleTournament and options.get("fitness_first"):
        sizes = {"tournament_size": options.get("fitness_size"), "size_pressure": options.get("parsimony_size")}
        return {"selection": "double-tournament"} | sizes
    if function is tools.selRoulette:
        return {"selection": "proportionate"}
    return _drop_in_settings(function, options)


def _drop_in_settings(function: Any, options: dict[str, Any]) -> dict[str, Any] | None:
    """Each of our drop-ins carries a function from its options to a study's keys."""
    return function.settings(options) if hasattr(function, "settings") else None


def variation_objection(frame: FrameType, settings: Settings, population: int) -> str | None:
    """Why the algorithm's children are not made by the declared operators, if they are not."""
    arguments, rate = frame.f_locals, 0 if settings.crossover == "none" else settings.crossover_rate
    if frame.f_code.co_name != "eaSimple":
        return None
    if arguments["mutpb"]:
        return "varAnd mutates children after crossing them, where the theory gives each child one operator"
    if not np.isclose(arguments["cxpb"], rate):
        return f"eaSimple has cxpb = {arguments['cxpb']:g}, but the declared crossover rate is {rate:g}"
    if not rate:
        return None
    if population % 2:
        return "varAnd never crosses the last of an odd number of programs"
    mate = arguments["toolbox"].mate
    function: Any = getattr(mate, "func", None)
    if hasattr(function, "__wrapped__"):
        return "the crossover is decorated, as by staticLimit, which returns either parent at random"
    if function is gp.cxOnePoint:
        seen: dict[str, Any] | None = {"crossover": "standard", "crossover_points": "links"}
    else:
        seen = _drop_in_settings(function, getattr(mate, "keywords", {}))
    if seen and any(getattr(settings, key) != value for key, value in seen.items()):
        spelt = " with ".join(f'{key} = "{value}"' for key, value in seen.items())
        return f"the crossover is {function.__name__}, which is {spelt}"
    if not seen and getattr(function, "__module__", "").startswith("deap."):
        return f"the crossover is {function.__name__}, which is none of the modelled ones"
    return None

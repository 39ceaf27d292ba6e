"""Watching DEAP's selections, our drop-ins, a script's own `select`, and the draws of `varOr`."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from gpexp.adapters.deap import inspection
from gpexp.adapters.deap.names import VAR_OR, only_ranks
from gpexp.adapters.deap.source_digests import compares_as_in_deap, is_genuine
from gpexp.adapters.deap.watching.scribe import Frame, Note, PendingChoice, Scribe
from gpexp.function_specs import NOT_MODELLED, FunctionSpec

_spec = lru_cache(1000)(FunctionSpec)
"""Makes a spec, giving the same object for the same arguments, so that a notebook can look it up by address."""


def _spec_of(function: Any, names: tuple[str, ...] | None, given: dict[str, Any], fitness: Any) -> FunctionSpec:
    name = function.__name__
    if names is None:
        return _spec("selection", name, unmodelled=NOT_MODELLED)
    spec = _spec("selection", name, inspection.plain_options(names, given))
    if not (function.__module__.startswith("gpexp.") or is_genuine(name, function)):
        return spec._replace(unmodelled=inspection.ALTERED, altered=True)
    if not compares_as_in_deap(type(fitness)):
        return spec._replace(unmodelled="the fitness has comparisons of its own")
    return spec


def known(function: Any, names: tuple[str, ...] | None, scribe: Scribe, given: dict[str, Any]) -> Note | None:
    """Watch a call of a DEAP selection or of our drop-in. `names` are its options, or None if it has no model."""
    attribute, population, name = given.get("fit_attr", "fitness"), given.get("individuals"), function.__name__
    if (handed := scribe.populations.hand(population, "ranked" if only_ranks(name) else "selected", name)) is None:
        return None
    handing, listing = handed
    if hasattr(fitness := getattr(population[0], attribute, None), "wvalues"):  # type: ignore[index]
        spec = _spec_of(function, names, given, fitness)
        if attribute != "fitness":
            handing = scribe.populations.judged_by(listing, [getattr(each, attribute) for each in population])  # type: ignore[union-attr]
    else:
        spec = FunctionSpec("selection", name, unmodelled=f"its fit_attr, {attribute}, is not a Fitness")

    def after(chosen: Any) -> None:
        if places := scribe.populations.places_of(chosen, listing):
            scribe.chose(PendingChoice(spec, handing, listing, places))

    return Note(after, mutes=True)


def _versions_in(choices: Iterable[PendingChoice]) -> Counter[int]:
    return Counter(version for each in choices for version in each.listing.versions[each.places].tolist())


def own(function: Any, scribe: Scribe, arguments: tuple[Any, ...]) -> Note | None:
    """A script's own `select`. If it gives just what DEAP's selections gave it, those calls stand for it."""
    if not arguments or (handed := scribe.populations.hand(arguments[0], "selected")) is None:
        return None
    frame = Frame()

    def after(chosen: Any) -> None:
        spec = inspection.unknown_function("selection", function, calls_deap=bool(frame.choices))
        whole = PendingChoice(spec, *handed, scribe.populations.places_of(chosen, handed[1]) or [])
        for call in frame.calls:
            scribe.called(call)
        for choice in frame.choices if _versions_in(frame.choices) == _versions_in([whole]) else [whole]:
            if choice.places:
                scribe.chose(choice)

    return Note(after, frame)


def of_var_or(function: Any, scribe: Scribe, population: Any, frame: Frame) -> Callable[[Any], None]:
    """`varOr` draws its own parents uniformly: two different ones to cross, and else one."""
    handed = scribe.populations.hand(population, "selected", VAR_OR)

    def after(offspring: Any) -> None:
        for call in frame.calls:
            scribe.called(call)
        if handed is None or not is_genuine(VAR_OR, function):
            return
        by_version = {version: place for place, version in enumerate(handed[1].versions.tolist())}
        drawn = [
            *(each for call in frame.calls for each in call.arguments),
            *map(scribe.individuals.version_of, offspring),
        ]
        places = [by_version[each.number] for each in drawn if each.number in by_version]
        if len(places) >= len(offspring) > 0:
            scribe.chose(PendingChoice(_spec("selection", VAR_OR), *handed, places, len(places) - len(offspring)))

    return after

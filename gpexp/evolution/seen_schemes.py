"""The scheme of a recorded script, where its whole generations have a theory."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from gpexp.adapters.gplearn import usages as gplearn
from gpexp.births import Stage
from gpexp.evolution.scheme import Scheme, rejudged
from gpexp.selection.tournament import Tournament
from gpexp.settings import Settings
from gpexp.usage import Usage
from gpexp.variation.breeding import Breeding
from gpexp.variation.users_function import UsersCrossover, UsersMutation

_STAGES = (Stage.CROSSOVER, Stage.HEADLESS_CHICKEN, Stage.MUTATION, Stage.POINT_MUTATION)


def fits_among(usages: Sequence[Usage]) -> list[Usage]:
    """Each says all of a gplearn estimator's scheme."""
    return [each for each in usages if each.name == gplearn.FIT]


def seen_scheme(settings: Settings, seen: Mapping[str, Any], usages: Sequence[Usage]) -> Scheme:
    """From an estimator's parameters; or else from the settings, with the keys that were `seen` in their place."""
    if not (fits := fits_among(usages)):
        return rejudged(settings, seen, recorded=True)
    options, parts, shares = dict(fits[0].options), gplearn.parts_of(fits[0]), dict[Stage, Any]()
    for stage, (name, rate) in zip(_STAGES, gplearn.RATES.items(), strict=True):
        kind = UsersCrossover if name == gplearn.CROSSOVER else UsersMutation
        operator = kind(reference=name, function=None, running=nullcontext, goal=settings.goal, usage=parts[name])
        shares |= {stage: (options[rate], operator)} if options[rate] else {}
    rule = Tournament(tournament_size=options["tournament_size"])
    return Scheme(rule, rule, [], Breeding(shares), 0, settings.goal)

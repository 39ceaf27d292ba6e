"""The scheme of a recorded script, where its whole generations have a theory."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpexp.adapters.gplearn import names as gplearn
from gpexp.births import Stage
from gpexp.evolution.models import model_of
from gpexp.evolution.scheme import Scheme, rejudged
from gpexp.function_specs import FunctionSpec
from gpexp.settings import Settings
from gpexp.variation.breeding import Breeding

_STAGES = (Stage.CROSSOVER, Stage.HEADLESS_CHICKEN, Stage.MUTATION, Stage.POINT_MUTATION)


def fits_among(specs: Sequence[FunctionSpec]) -> list[FunctionSpec]:
    """Each says all of a gplearn estimator's scheme."""
    return [each for each in specs if each.name == gplearn.FIT]


def seen_scheme(settings: Settings, seen: Mapping[str, Any], specs: Sequence[FunctionSpec]) -> Scheme:
    """From an estimator's parameters; or else from the settings, with the keys that were `seen` in their place."""
    if not (fits := fits_among(specs)):
        return rejudged(settings, seen, recorded=True)
    options, parts = dict(fits[0].options), gplearn.parts_of(fits[0])
    rates = zip(_STAGES, gplearn.RATES.items(), strict=True)
    shares = {stage: (options[rate], model_of(parts[name])) for stage, (name, rate) in rates if options[rate]}
    rule = model_of(parts[gplearn.TOURNAMENT])
    return Scheme(rule, rule, [], Breeding(shares), 0, settings.goal)

"""Which variants' scores mean the same. Cases right in parity say nothing of an error in regression, and nor does the
error on one data set of that on another.
"""

from collections.abc import Sequence
from typing import NamedTuple

from gpexp.common.options import plain
from gpexp.store.manifest import Variant

_NOT_OF_THE_SCORE = ("predictors", "functions", "scaling", "case_share")
"""Options that change what a program can use or how it is found, and not what a run's best score means."""


class _Trait(NamedTuple):
    """One thing that decides what a score means."""

    identity: object
    shown: str


def problem_names(variants: Sequence[Variant]) -> dict[str, str]:
    """For each variant by its name: its problem, with the settings that tell that from the study's other problems."""
    traits = {variant.name: _traits(variant) for variant in variants}
    names: dict[str, str] = {}
    found = {}
    for variant, own in traits.items():
        akin = [other for other in traits.values() if other["problem"].shown == own["problem"].shown]
        telling = [key for key in own if key != "problem" and any(_differ(own, other, key) for other in akin)]
        name = ", ".join(filter(None, [own["problem"].shown, *(f"{key}={own[key].shown}" for key in telling)]))
        identity = repr([(key, trait.identity) for key, trait in own.items()])
        # Two files of one name may have been given by the same path.
        found[variant] = names.setdefault(identity, f"{name}, as in {variant}" if name in names.values() else name)
    return found


def _differ(one: dict[str, _Trait], other: dict[str, _Trait], key: str) -> bool:
    return key not in other or one[key].identity != other[key].identity


def _traits(variant: Variant) -> dict[str, _Trait]:
    """What decides the meaning of a variant's scores. Files are compared by their contents."""
    settings, shown = variant.settings, variant.known_settings()
    values = {"problem": settings.problem or "", **settings.options, "goal": settings.goal}
    values |= {} if variant.has_all_settings else {"objective": variant.objective or 0}
    traits = {key: _Trait(value, plain(value)) for key, value in values.items() if key not in _NOT_OF_THE_SCORE}
    for key in traits.keys() & settings.files.keys():
        file = settings.files[key]
        content = file.checksum, file.modules, file.data, str(values[key]).removeprefix(file.name)
        traits[key] = _Trait(content, plain(shown[key]))
    return traits

"""A study's settings as objects. This is the one place where the name of an operator or a selection is looked up."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpexp.adapters.deap.functions import check_selection
from gpexp.adapters.deap.inspection import spec_in_study
from gpexp.adapters.deap.names import only_ranks
from gpexp.births import Stage
from gpexp.common.arrays import Floats
from gpexp.common.options import validated
from gpexp.common.scores import Goal
from gpexp.errors import InputError, located, unknown
from gpexp.evolution.models import REGISTRIES, model_of
from gpexp.function_specs import FunctionSpec
from gpexp.problem import Problem
from gpexp.selection import SELECTIONS
from gpexp.selection.base import ByStrength, Candidates, Chances, Selection, elite_counts
from gpexp.selection.size_control.ceiling import Ceiling
from gpexp.selection.size_control.handicaps import Handicap, Handicapped, Holes, Tarpeian
from gpexp.selection.size_control.parsimony import Parsimony
from gpexp.selection.users import UsersFunction, UsersWeights, Weights
from gpexp.settings import KEYS, Settings
from gpexp.survival import ACCEPTANCES
from gpexp.survival.base import Acceptance
from gpexp.survival.contest import NOT_ALL_GO_ON, Contest
from gpexp.survival.survivors import SURVIVORS
from gpexp.survival.users import UsersAcceptance
from gpexp.theory.child import MatingPool
from gpexp.theory.size.mean import next_size
from gpexp.usercode import loading
from gpexp.variation.base import Variation
from gpexp.variation.breeding import Breeding
from gpexp.variation.knock_out import KnockOut
from gpexp.variation.random_tree import RandomTree
from gpexp.variation.tuning import Tuning
from gpexp.variation.users_cuts import Cuts, PairedCuts, UsersCuts
from gpexp.variation.users_function import UsersCrossover, UsersMutation

HANDICAPS: dict[str, type[Handicap]] = {"parsimony_size": Parsimony, "hole_sizes": Holes, "tarpeian_rate": Tarpeian}
"""In the order in which they act. The ceiling comes after them all."""
SCHEME = (
    *("selection", "tournament_size", "elitism", "crossover", "crossover_rate", "crossover_points"),
    *("point_mutation_rate", "subtree_mutation_rate", "headless_chicken_rate", "max_depth", "max_size"),
)
"""The keys that say how one generation follows from another, apart from `own_options`."""


@dataclass(frozen=True, eq=False)
class Scheme:
    """How one generation follows from another."""

    rule: Selection
    """The selection before any size control."""
    selection: Selection
    size_controls: list[str]
    breeding: Breeding
    elitism: int
    goal: Goal | None
    contest: Contest | None = None
    """None if the children simply take their parents' places."""

    @property
    def unmodelled(self) -> str | None:
        """Why there is no exact theory of a whole generation, if there is none."""
        return NOT_ALL_GO_ON if self.contest else self.breeding.unmodelled

    @property
    def sees_cases(self) -> bool:
        return self.rule.needs_cases or isinstance(self.rule, UsersWeights | UsersFunction)

    @property
    def calls_selection(self) -> bool:
        """Whether the selection is a user's DEAP function, which a run must call only to breed."""
        return isinstance(self.rule, UsersFunction)

    def chances(self, candidates: Candidates, problem: Problem | None, rng: np.random.Generator) -> Chances:
        return self.selection.chances(self.with_cases(candidates, problem), rng)

    def with_cases(self, candidates: Candidates, problem: Problem | None) -> Candidates:
        """The candidates with their errors on each case, if the selection looks at those."""
        if problem is None or candidates.programs is None or not self.sees_cases:
            return candidates
        return candidates._replace(errors=problem.errors(candidates.programs), problem=problem)

    def pool(self, candidates: Candidates, p: Floats) -> MatingPool:
        return _pool(candidates, p, self.elitism)

    def check(self, problem: Problem, *, compiled: bool) -> None:
        """Refuse what cannot run on this problem and engine."""
        for operator in self.breeding.operators:
            operator.check(problem, compiled=compiled)
        if self.rule.needs_cases and not problem.has_cases:
            raise InputError(
                "this selection needs the errors of each case, and the problem has no cases; choose another "
                "selection, or give your gpexp.Problem a case_errors function"
            )
        if "max_mean_size" in self.size_controls and (reason := self.unmodelled):
            raise InputError(f"max_mean_size needs the expected mean size, but {reason}")
        if self.contest and self.contest.tries > 1 and self.calls_selection:
            raise InputError(
                "a DEAP selection is called once a generation, so it has no parents for further tries; set "
                "accept_tries = 1, or give the selection as gpexp.Weights"
            )


def _pool(candidates: Candidates, p: Floats, elitism: int) -> MatingPool:
    assert candidates.programs is not None
    elites = elite_counts(candidates.scores, candidates.counts, candidates.goal, elitism)
    return MatingPool(candidates.programs.by_value(), candidates.counts, p, elites)


def own_options() -> dict[str, list[tuple[str, str]]]:
    """The options that only some operators or selections have, each with the settings and names that take it."""
    owners: dict[str, list[tuple[str, str]]] = {}
    for setting, registry in REGISTRIES.items():
        for name, model in registry.items():
            for key in model.model_fields.keys() - set(KEYS):
                owners.setdefault(key, []).append((setting, name))
    return owners


def ignored_keys(values: Mapping[str, Any]) -> dict[str, str]:
    """The shared options that the named operator or selection does not take, each with that setting."""
    shared = {"tournament_size": "selection", "crossover_points": "crossover"}
    return {
        key: setting
        for key, setting in shared.items()
        if isinstance(name := values.get(setting), str)
        and name in REGISTRIES[setting]
        and key not in REGISTRIES[setting][name].model_fields
    }


def scheme_of(settings: Settings) -> Scheme:
    breeding, rule = _breeding(settings), _rule(settings)
    controls = [key for key in (*HANDICAPS, "max_mean_size") if getattr(settings, key)]
    selection = rule
    if handicaps := [HANDICAPS[key](**{key: getattr(settings, key)}) for key in controls if key in HANDICAPS]:
        if not isinstance(rule, ByStrength):
            raise InputError(
                f'{controls[0]} changes the one score that selection compares, but selection = "{settings.selection}" '
                "does not go by one score; use max_size or max_depth, or another selection"
            )
        selection = Handicapped(selection=rule, handicaps=handicaps)
    if settings.max_mean_size:
        if rule.may_estimate:
            raise InputError(
                f'max_mean_size needs the exact chance of each parent, which selection = "{settings.selection}" does '
                "not always have; use max_size or max_depth, or another selection"
            )

        def expected_size(candidates: Candidates, p: Floats) -> float:
            return next_size(_pool(candidates, p, settings.elitism), breeding.mix).mean

        selection = Ceiling(selection=selection, max_mean_size=settings.max_mean_size, expected_size=expected_size)
    return Scheme(rule, selection, controls, breeding, settings.elitism, settings.goal, _contest(settings))


def completed(settings: Settings, values: Mapping[str, Any]) -> Settings:
    """The settings with the options of their operators and selection, as `values` give them or else by default.

    This executes any code of a user's that they name, to learn what it is.
    """
    options: dict[str, Any] = {}
    for setting in REGISTRIES:
        if _is_registered(settings, setting):
            options |= REGISTRIES[setting].built(getattr(settings, setting), values).model_dump()
    update = {
        "crossover_points": options.get("crossover_points"),
        "scheme_options": {key: value for key, value in options.items() if key not in KEYS},
    }
    references = [setting for setting in REGISTRIES if loading.is_reference(getattr(settings, setting))]
    specs = {setting: spec for setting, spec in settings.specs.items() if setting in references}
    for setting in references:
        if (own := _users(settings, setting)) is None:
            continue
        specs.pop(setting, None)
        if spec := _spec_of(own, setting):
            specs[setting] = spec
        if setting == "accept":
            _check_acceptance(own, settings)
        elif setting == "crossover":
            update["user_crossover"] = "cuts" if isinstance(own, Cuts | PairedCuts) else "function"
        elif setting == "selection":
            update["user_selection"] = "weights" if isinstance(own, Weights) else "function"
            if not isinstance(own, Weights) and setting not in specs:
                with located(f'selection = "{settings.selection}"'):
                    check_selection(own)
    return settings.model_copy(update=update | {"specs": specs})


def _check_acceptance(own: Any, settings: Settings) -> None:
    try:
        inspect.signature(own).bind("child", "parent", "state")
    except (TypeError, ValueError):
        raise InputError(f'accept = "{settings.accept}" should be a function of (child, parent, state)') from None


def _spec_of(own: Any, setting: str) -> FunctionSpec | None:
    """Unless it is one of DEAP's functions that has a model in a study, None."""
    spec = spec_in_study(own)
    return spec if spec and spec.role == setting and not only_ranks(spec.name) else None


def _is_registered(settings: Settings, setting: str) -> bool:
    """False for no operator and for a user's own. Any other name that is not known is an error."""
    name, none = getattr(settings, setting), ["none"] * (setting != "selection")
    if name is None or name in none or ":" in name:
        return False
    if name not in REGISTRIES[setting]:
        what = {"selection": "scheme", "accept": "rule"}.get(setting, "operator")
        raise InputError(f"{setting}: {unknown(what, name, [*none, *REGISTRIES[setting]])}")
    return True


def _users(settings: Settings, setting: str) -> Any:
    """What a setting names; None if that is code in a results folder, which is executed only when asked."""
    return loading.load(settings, setting) if loading.is_at_hand(settings, setting) else None


def _rule(settings: Settings) -> Selection:
    if _is_registered(settings, "selection"):
        return SELECTIONS.built(settings.selection, settings.flat())
    if spec := settings.specs.get("selection"):
        return model_of(spec)
    kind = UsersWeights if settings.user_selection == "weights" else UsersFunction
    return kind(own=_users(settings, "selection"), running=loading.running(settings, "selection"))


def _contest(settings: Settings) -> Contest | None:
    accept: Acceptance | None = None
    if _is_registered(settings, "accept"):
        accept = ACCEPTANCES.built(str(settings.accept), settings.flat())
    elif settings.accept:
        own, running = _users(settings, "accept"), loading.running(settings, "accept")
        accept = UsersAcceptance(reference=settings.accept, function=own, running=running)
    order = SURVIVORS[settings.survivors]
    return Contest(accept, settings.accept_tries or accept.tries if accept else 1, order) if accept or order else None


def _operator(settings: Settings, setting: str) -> Variation:
    name = getattr(settings, setting)
    if _is_registered(settings, setting):
        return REGISTRIES[setting].built(name, settings.flat())
    own, running = _users(settings, setting), loading.running(settings, setting)
    if setting == "crossover" and settings.user_crossover == "cuts":
        return UsersCuts(reference=name, cuts=own, running=running)
    kind = UsersCrossover if setting == "crossover" else UsersMutation
    spec = settings.specs.get(setting) or _spec_of(own, setting)  # Format 1 does not store it.
    known = {"model": model_of(spec), "limits": spec.limits} if spec else {}
    return kind(reference=name, function=own, running=running, goal=settings.goal, **known)


def _breeding(settings: Settings) -> Breeding:
    """The order of the stages is part of every seeded result."""
    shares: dict[Stage, tuple[float, Variation]] = {}
    if settings.crossover != "none":
        crossover = _operator(settings, "crossover")
        if settings.knock_out:
            crossover = KnockOut(crossover_points=settings.crossover_points or "nodes", knock_out=settings.knock_out)
        shares[crossover.stage] = settings.crossover_rate, crossover
    if total := settings.subtree_mutation_rate + settings.headless_chicken_rate:
        random_tree = RandomTree(
            headless_share=settings.headless_chicken_rate / total,
            mutation_method=settings.mutation_method,
            mutation_depth=settings.mutation_depth,
        )
        shares[Stage.SUBTREE_MUTATION] = settings.subtree_mutation_rate, random_tree
        shares[Stage.HEADLESS_CHICKEN] = settings.headless_chicken_rate, random_tree
    if settings.mutation is not None:
        mutation = _operator(settings, "mutation")
        shares[mutation.stage] = settings.mutation_rate, mutation
    shares[Stage.TUNING] = (
        settings.tuning_rate,
        Tuning(tuning_steps=settings.tuning_steps, tuning_inserts=settings.tuning_inserts),
    )
    return Breeding(
        {stage: share for stage, share in shares.items() if share[0]}, settings.limits, settings.point_mutation_rate
    )


def rejudged(settings: Settings, changes: Mapping[str, Any], *, recorded: bool) -> Scheme:
    """The scheme with some keys changed, for holding stored runs against another theory."""
    own = own_options()
    for key in changes:
        if key not in (known := (*SCHEME, "mutation", "mutation_rate", *own)):
            raise unknown("setting to judge by", key, known)
    values = settings.flat() | ({"crossover_points": None} if "crossover" in changes else {}) | dict(changes)
    shared = {key: value for key, value in values.items() if key in KEYS}
    scheme = scheme_of(completed(validated(Settings, dict(settings) | shared, recorded=recorded), values))
    if not isinstance(scheme.rule, ByStrength) and values["selection"] != settings.selection:
        raise InputError(f'stored runs keep only their scores, so they cannot be judged as "{values["selection"]}"')
    return scheme

"""The changes that are worth a try for each trouble that the diagnosis can find."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gpexp.analysis.diagnosis.rules import diagnose
from gpexp.analysis.diagnosis.stalling import ALTERNATIVES
from gpexp.programs.random_trees import largest_sizes
from gpexp.store.reader import StoredRun
from gpexp.store.trial import Change
from gpexp.variation import CROSSOVERS

LEAST_SHARE = 0.25
"""A trouble is treated if this share of the runs have it, or the first does: that is the run a user has seen."""
MORE_MUTATION = 0.2
_OTHER_RATES = ("headless_chicken_rate", "mutation_rate", "tuning_rate")

Cures = Iterator[tuple[str, dict[str, Any]]]
"""Each has a name, and its keys."""


def suggested(runs: Sequence[StoredRun], scheme: Mapping[str, Any]) -> list[Change]:
    """`scheme` is what is known of how the runs were bred, in a study's keys."""
    changes: list[Change] = []
    for trouble, (truth, cures) in _TROUBLES.items():
        troubled = [run for run in runs if getattr(diagnose(run), truth)]
        is_found = runs[0] in troubled or len(troubled) >= LEAST_SHARE * len(runs)
        for name, keys in cures(troubled, scheme) if is_found else ():
            if same := next((each for each in changes if each.keys == keys), None):
                same.cures.append(trouble)
            elif any(scheme.get(key) != value for key, value in keys.items()):
                changes.append(Change(name, keys, [trouble]))
    return changes


def _rounded(value: float, digits: int = 2) -> float:
    return float(f"{value:.{digits}g}")


def _size_at(runs: Sequence[StoredRun], moment: str) -> int:
    """The typical mean size at a generation that the diagnosis names."""
    sizes = [next(run.frames("generations", getattr(diagnose(run), moment))).mean_size[0] for run in runs]
    return max(round(_rounded(float(np.median(sizes)))), 10)


def _limit(runs: Sequence[StoredRun], size: int) -> dict[str, Any]:
    """A study's limit has to let in any first program, so it is raised to that if it would then still bite."""
    run, depths = runs[0], runs[0].settings.initial_depth
    first = int(largest_sizes(run.symbols, depths[1])[0]) if depths else 0
    return {"max_size": first if size < first < np.median([diagnose(each).last_size for each in runs]) else size}


def _for_bloat(runs: Sequence[StoredRun], scheme: Mapping[str, Any]) -> Cures:
    size = _size_at(runs, "bloat_from")
    yield "a ceiling on mean size", {"max_mean_size": size}
    yield "a limit on size", _limit(runs, 2 * size)
    yield "a double tournament", {"selection": "double-tournament"}
    yield "size-fair crossover", {"crossover": "size-fair"}
    yield "Pareto survival", {"survivors": "pareto"}


def _for_collapse(runs: Sequence[StoredRun], scheme: Mapping[str, Any]) -> Cures:
    if (entrants := scheme.get("tournament_size", 0)) > 2:
        yield "a smaller tournament", {"tournament_size": max(entrants // 2, 2)}
    rate = _rounded(min(scheme.get("subtree_mutation_rate", 0) + MORE_MUTATION, 1))
    room = _rounded(max(1 - rate - sum(scheme.get(key, 0) for key in _OTHER_RATES), 0), 6)
    less_crossover = {"crossover_rate": room} if scheme.get("crossover_rate", 0) > room else {}
    yield "more subtree mutation", {"subtree_mutation_rate": rate} | less_crossover
    if not scheme.get("point_mutation_rate"):
        size = float(np.median([diagnose(run).last_size for run in runs]))
        name = "point mutation" if runs[0].has_plan else "point mutation in place of its own"
        yield name, {"point_mutation_rate": _rounded(min(1 / size, 0.1), 1)}


def _for_stalling(runs: Sequence[StoredRun], scheme: Mapping[str, Any]) -> Cures:
    if entrants := scheme.get("tournament_size"):
        yield "a larger tournament", {"tournament_size": 2 * entrants}
    else:
        yield "a tournament", {"selection": "tournament", "tournament_size": 4}
    yield from _for_collapse(runs, scheme)
    if (depth := scheme.get("mutation_depth", 4)) < 4:
        # A script's generator is replaced whole, and trees that are grown could come out shallower than its own.
        in_script = {"mutation_depth": depth + 1, "mutation_method": "full"}
        yield "deeper mutations", {"mutation_depth": 4} if runs[0].has_plan else in_script
    yield "an elite", {} if scheme.get("elitism") else {"elitism": 1}
    yield "linear scaling", {"scaling": "linear"} if scheme.get("problem") == "regression" else {}
    yield from _most_promising(runs[0])


def _most_promising(run: StoredRun) -> Cures:
    """The crossover under which a child of the last generation is likeliest to beat the best, if it beats the run's."""
    if len(table := ALTERNATIVES.of(run)):
        better = table[table.improves_low > table.improves_high[0]].operator
        names = [name for each in better if (name := each.removesuffix(" crossover")) in CROSSOVERS]
        yield from ((f"{name} crossover", {"crossover": name}) for name in names[:1])


def _for_overfitting(runs: Sequence[StoredRun], scheme: Mapping[str, Any]) -> Cures:
    size = _size_at(runs, "overfit_from")
    yield "the size at which it did best", {"max_mean_size": size}
    yield "a tight limit on size", _limit(runs, size)
    yield "a double tournament", {"selection": "double-tournament"}
    yield "a sample of the cases", {"case_share": 0.5} if scheme.get("problem") == "regression" else {}
    yield "an earlier stop", {"generations": max(int(np.median([diagnose(run).overfit_from or 0 for run in runs])), 1)}


_TROUBLES = {
    "bloat": ("bloats", _for_bloat),
    "stalling": ("stalled", _for_stalling),
    "collapse": ("collapsed", _for_collapse),
    "overfitting": ("overfits", _for_overfitting),
}
"""Each has its field of a `Diagnosis`, and its cures. A cure with no keys does not apply."""

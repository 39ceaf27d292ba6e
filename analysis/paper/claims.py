"""What a checkable claim is, and how it is decided.

A *theorem* holds or fails. An *observation* or a *conjecture* rests on ten runs whose settings the papers leave open.
So each run gets a value, a criterion says where the mean of ten must lie, and many runs give the chance of that.
"""

from collections.abc import Callable
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np
import scipy

from gpexp.common.arrays import Floats

SIZE_PAPER, REVIEW = "McPhee and Poli 2001", "Poli and Langdon 1998"
RUNS_IN_PAPER = 10
LEAST_CHANCE = 0.5
"""A claim is borne out if ten runs would show it at least this often."""
RESAMPLES = 10_000

Kind = Literal["theorem", "conjecture", "observation"]
STATUSES: dict[Kind, tuple[str, str]] = {
    "theorem": ("fails", "holds"),
    "conjecture": ("not supported", "supported"),
    "observation": ("not reproduced", "reproduced"),
}
UNDECIDED = "cannot be decided"
Evidence = TypeVar("Evidence")
Outcome = tuple[bool | None, str]
"""Whether a claim is true, or None if nothing tests it; and what was measured."""


class MeanOfTen(NamedTuple):
    """Where the mean of ten runs' values has to lie."""

    words: str
    """The sentence that reports the mean, which goes in at `{}`."""
    least: float = -np.inf
    most: float = np.inf
    form: Literal["number", "share", "log2"] = "number"
    """A value may be 0 or 1, or the logarithm of a ratio. The limits are then a share of the runs, or that ratio."""

    def chance(self, values: Floats) -> float:
        """The chance that ten runs like these meet the criterion, by resampling. NaN if too few have a value."""
        if len(known := values[~np.isnan(values)]) < 2:
            return np.nan
        means = self._shown(np.random.default_rng(0).choice(known, (RESAMPLES, RUNS_IN_PAPER)).mean(axis=1))
        return float(((self.least <= means) & (means <= self.most)).mean())

    def measured(self, values: Floats) -> str:
        if len(known := values[~np.isnan(values)]) < 2:
            return "Too few runs have a value."
        if self.form == "share":
            return self.words.format(f"{known.sum():.0f} of {len(known)}")
        half = known.std(ddof=1) / np.sqrt(len(known)) * scipy.special.stdtrit(len(known) - 1, 0.975)
        mean, low, high = self._shown(known.mean() + np.array([0, -half, half]))
        return self.words.format(f"{mean:.2f} ({low:.2f} to {high:.2f}, over {len(known)} runs)")

    def mean(self, values: Floats) -> float:
        known = values[~np.isnan(values)]
        return float(self._shown(known.mean())) if len(known) else np.nan

    def _shown(self, means: Any) -> Any:
        return np.exp2(means) if self.form == "log2" else means


def in_every_run(words: str) -> MeanOfTen:
    return MeanOfTen(words, least=1, form="share")


class Claim(NamedTuple, Generic[Evidence]):
    kind: Kind
    section: str
    text: str
    check: Callable[[Evidence], Any]
    """With a `rule`, it gives one run's value. Otherwise it gives the `Outcome` of an exact calculation."""
    rule: MeanOfTen | None

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", " ")

    def row(self, is_true: bool | None, measured: str, under: str = "", chance: float = np.nan) -> dict[str, Any]:
        return {
            "claim": self.text,
            "section": self.section,
            "kind": self.kind,
            "status": UNDECIDED if is_true is None else STATUSES[self.kind][bool(is_true)],
            "settings": under,
            "chance": chance,
            "measured": measured,
            "criterion": " ".join((self.check.__doc__ or "").split()),
        }

    def by_runs(self, values: Floats, under: str) -> dict[str, Any]:
        assert self.rule is not None
        chance = self.rule.chance(values)
        return self.row(None if np.isnan(chance) else chance >= LEAST_CHANCE, self.rule.measured(values), under, chance)


def claim(
    register: list[Claim[Any]], kind: Kind, section: str, text: str, rule: MeanOfTen | None = None
) -> Callable[[Callable[[Evidence], Any]], Callable[[Evidence], Any]]:
    """Add a check to a list of claims. Its docstring is the criterion that the report shows."""

    def added(check: Callable[[Evidence], Any]) -> Callable[[Evidence], Any]:
        register.append(Claim(kind, section, text, check, rule))
        return check

    return added

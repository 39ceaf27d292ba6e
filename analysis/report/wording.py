"""An `Answer` in plain words."""

from types import SimpleNamespace
from typing import Any

from gpexp.analysis.diagnosis.answers import (
    BLOATED,
    CONVERGED,
    OVERFITTED,
    STALLED,
    WORKED,
    Answer,
    Rarity,
    Share,
    When,
)
from gpexp.analysis.diagnosis.rules import CHANCE
from gpexp.common.words import listed, number
from gpexp.errors import shorten


class _Numbers(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        """A number that is not known reads as None."""


def _generation(when: When) -> str:
    spread = f" (median; {when.least:,} to {when.most:,})" if when.least < when.most else ""
    return f"generation {when.median:,}{spread}"


def _in(share: Share) -> str:
    if share.of == 1:
        return ""
    return f" in all {share.of:,} runs" if share.runs == share.of else f" in {share.runs:,} of {share.of:,} runs"


def _medians(runs: int) -> str:
    return " (medians)" * (runs > 1)


def _worked(verdict: str, found: _Numbers) -> str:
    if not found.tested:
        return _solved(verdict, found)
    scores = f"{number(found.test)} on the test data, and {number(found.training)} in training{_medians(found.tested)}"
    solved = (
        f" Training reached the target{_in(found.solved)}, at {_generation(found.at)}."
        if found.solved and found.at
        else ""
    )
    return f"The best program scores {scores}.{solved}"


def _overfitted(verdict: str, found: _Numbers) -> str:
    data, basis = "the test data", ""
    if found.statistic:
        data = f"the statistic “{shorten(found.statistic)}”"
        guess = "By its name, it was taken for a score on held-out data, where" if found.is_guess else "There,"
        basis = f" {guess} {'lower' if found.goal == 'min' else 'higher'} is better."
    if verdict == "no":
        return f"No. By {data}, the last best program is not much worse than an earlier one.{basis}"
    words = f"Yes{_in(found.overfitted)}. It overfits after {_generation(found.since)}"
    if found.test_then is None:
        return f"{words}: later gains in training did harm on {data}.{basis}"
    change = f"{number(found.test_then)} to {number(found.test_at_end)}{_medians(found.overfitted.runs)}"
    return (
        f"{words}: from there, {data if found.statistic else 'the score on the test data'} went from {change}.{basis}"
    )


def _solved(verdict: str, found: _Numbers) -> str:
    if found.no_error:
        return f"No target is set, but the error fell to 0{_in(found.no_error)}, at {_generation(found.at)}."
    if verdict == "unknown":
        return "No target is set, so no run counts as solved. The setting “target” gives one."
    if verdict == "no":
        target = "its target" if found.target is None else f"the target of {found.target:,.10g}"
        return f"No. {'The run never' if found.solved.of == 1 else 'No run'} reached {target}."
    if verdict == "yes" and not found.at.most:
        return "The first generation already held a solution, so there was nothing to find."
    return f"{verdict.capitalize()}. It was solved{_in(found.solved)}, at {_generation(found.at)}."


def _stalled(verdict: str, found: _Numbers) -> str:
    if verdict == "no" and not found.unsolved:
        return "No. It was solved."
    if verdict == "no":
        which = "Where it is unsolved, the" if found.unsolved.runs < found.unsolved.of else "The"
        return f"No. {which} best still improved at {_generation(found.last_gain)}."
    words = f"Yes{_in(found.stalled)}: the best last improved at {_generation(found.last_gain)}"
    if found.slight_gain:
        before, after = (f"{score:.6g}" for score in found.slight_gain)
        words += f", but for a gain too slight to matter, from {before} to {after}." if before != after else "."
    else:
        words += ", but for gains too slight to matter." if found.gained_slightly else "."
    if found.children:
        words += f" After that, {found.children['equal']:.0%} of the edited children were as fit as their parent"
        words += f", and {found.children['worse']:.0%} worse."
    if found.single_nodes:
        where = f"In {found.single_nodes.runs:,} of those runs, the" if found.single_nodes.of > 1 else "The"
        words += f" {where} population has shrunk to single nodes, of which crossover can make nothing larger."
    return words + (f" {_why_stalled(found)}" if found.improves else "")


def _one_in(rarity: Rarity) -> str:
    about = "fewer than " if rarity.is_bound else "an estimated " * rarity.is_estimate
    return about + (f"one in {_roughly(1 / rarity.chance)}" if rarity.chance < 0.5 else f"{rarity.chance:.0%}")


def _roughly(count: float) -> str:
    return f"{float(f'{count:.2g}'):,.0f}" if count < 1e15 else f"{count:.1g}"


def _why_stalled(found: _Numbers) -> str:
    last, chance = "the last generation" + f" of {found.example}" * bool(found.example), found.improves.chance
    if not chance:
        words = f"No child of {last} can beat its best."
    else:
        words = f"Of the children of {last}, {_one_in(found.improves)} would beat its best"
        wait, least = 1 / (chance * found.bred or 1), "over" if found.improves.is_bound else "about"
        words += f", which at this size is a wait of {least} {_roughly(wait)} generations." if wait >= 1.5 else "."
    if not found.better_under:
        return f"{words} No other operator is known to do better in one step."
    others = listed([f"{name} ({_one_in(rarity)})" for name, rarity in found.better_under.items()])
    return f"{words} Of all operators, used or not, the chance for one step is highest under {others}."


def _bloated(verdict: str, found: _Numbers) -> str:
    if verdict == "no":
        sizes = f"{number(found.first_size)} to {number(found.last_size)} nodes{_medians(found.bloated.of)}"
        but = ", but never grew much without a gain in fitness" if found.last_size >= 1.5 * found.first_size else ""
        return f"No. Mean size went from {sizes}{but}."
    words = (
        f"Yes{_in(found.bloated)}. From generation {int(found.bloat_from):,} to {int(found.bloat_until):,}, mean size "
        f"grew by {number(found.bloat_nodes)} nodes{_medians(found.bloated.runs)} with next to no gain in fitness."
    )
    where = f" in {found.driven.runs} of them" if found.driver and found.driven.runs < found.driven.of else ""
    if found.driver == CHANCE:
        words += f" That was mostly chance{where}."
    elif found.driver:
        undone = ", and the other stages took some away" if found.driver_nodes > 1.1 * found.driven_nodes else ""
        words += f" {found.driver.capitalize()} drove it{where}: it added {number(found.driver_nodes)}{undone}."
    if found.inviable_share is not None:
        about = "an estimated " * found.inviable_is_estimated
        words += f" By the end, {about}{found.inviable_share:.0%} of the nodes could not affect the result."
    return words


def _where(share: Share, statement: str) -> str:
    sentence = f"{_in(share).strip()}, {statement}." if share.of > 1 else f"{statement}."
    return sentence[0].upper() + sentence[1:]


def _converged(verdict: str, found: _Numbers) -> str:
    sentences = ["Not known." if verdict == "unknown" else f"{verdict.capitalize()}."]
    if found.one_ancestor_from:
        since = _generation(found.one_ancestor_from) + ", going by inferred cuts" * found.cuts_inferred
        statement = f"all programs have had their root from one ancestor since {since}"
        sentences.append(_where(found.one_ancestor, statement))
    elif found.one_ancestor:
        sentences.append("The roots still come from several ancestors.")
    if found.collapsed_from:
        since = _generation(found.collapsed_from)
        sentences.append(_where(found.collapsed, f"at most a tenth of the programs have been distinct since {since}"))
    elif found.collapsed:
        median = " (median)" * (found.collapsed.of > 1)
        sentences.append(f"{found.distinct_share:.0%} of the programs are still distinct{median}.")
    return " ".join(sentences if found.one_ancestor else [*sentences, "Descent was not followed."])


_WORDINGS = {WORKED: _worked, OVERFITTED: _overfitted, STALLED: _stalled, BLOATED: _bloated, CONVERGED: _converged}


def in_words(answer: Answer) -> str:
    found = _Numbers(**answer.numbers)
    if found.in_doubt:
        return "Not known, since the generations are in doubt."
    if found.least_generations:
        return f"Not known. That needs scores over {found.least_generations} generations or more."
    return _WORDINGS[answer.question](answer.verdict, found)

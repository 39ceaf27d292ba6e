"""A study's answers, gathered by question: in full for the report, and in a line each for the terminal."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import pandas as pd

from gpexp.analysis.comparison.trial import judged
from gpexp.analysis.diagnosis.answers import CONVERGED, MOST_IN_FULL, WORKED, Answer, Answers
from gpexp.analysis.figures import figure_named
from gpexp.analysis.report import trial
from gpexp.analysis.report.wording import in_words
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.cache import weak_cache
from gpexp.common.words import listed, number
from gpexp.errors import shorten


class Reply(NamedTuple):
    question: str
    views: tuple[str, ...]
    brief: str
    paragraphs: list[tuple[str, str]]
    """Each has the variant or problem that it is about, which is empty for the whole study, and its words."""


@weak_cache
def answers_of(study: StoredStudy) -> Answers:
    return Answers(study.stored, study.problems)


def replies(study: StoredStudy) -> Iterator[Reply]:
    for question, group in groupby(answers_of(study), lambda answer: answer.question):
        first, *others = answers = list(group)
        paragraphs = [(shorten(answer.about), in_words(answer)) for answer in answers]
        brief = _across(answers) if others else _opening(paragraphs[0][1])
        if len(answers) > MOST_IN_FULL:
            most = max(range(len(answers)), key=lambda place: (answers[place].share or [0])[0])
            paragraphs = [("", f"{brief} The table below has each."), *[paragraphs[most]] * (question != WORKED)]
        yield Reply(question, first.views, brief, paragraphs)


def _opening(words: str) -> str:
    """The verdict, and the sentence after it."""
    sentences = re.split(r"(?<=\.) (?=[A-Z0-9])", words)
    return " ".join(sentences[: 2 if len(sentences[0]) < 30 else 1])


def _across(answers: list[Answer]) -> str:
    """Several variants' or problems' answers to one question, in a sentence."""
    names, question = [shorten(each.about, 40) for each in answers], answers[0].question
    if len(answers) <= MOST_IN_FULL and all("test" in each.numbers for each in answers):
        scores = [f"{number(each.numbers['test'])} for {name}" for name, each in zip(names, answers, strict=True)]
        return f"The median score on the test data is {listed(scores)}."
    shares = {name: each.share for name, each in zip(names, answers, strict=True) if each.share}
    if not shares or "test" in answers[0].numbers:
        return f"There are {len(answers)} separate answers."
    start = {WORKED: "It was solved in", CONVERGED: "Few distinct programs were left in"}.get(question, "It did in")
    if len(answers) <= MOST_IN_FULL:
        return f"{start} {'; '.join(f'{runs} of {of} runs of {name}' for name, (runs, of) in shares.items())}."
    mostly = sum(2 * each.share.runs > each.share.of for each in answers if each.share)
    share = f"most runs of {mostly}" if mostly else "at most half the runs of each"
    return f"{start} {share} of the {len(answers)} set-ups."


@weak_cache
def opening_data(study: StoredStudy) -> dict[str, pd.DataFrame]:
    """The data of each figure that the study asks to show first, and that it has something for."""
    return {name: data for name in study.manifest.show if len(data := figure_named(name).data(study))}


def own_answer(study: StoredStudy) -> str:
    """What the first of those figures shows, in words; empty if it has none."""
    return next((figure_named(name).finding(data) for name, data in opening_data(study).items()), "")


def in_brief(study: StoredStudy) -> pd.DataFrame:
    rows = [(study.manifest.question, own_answer(study))] * bool(study.manifest.question)
    if found := judged(study):  # The answers of all its variants would bury the one that was asked for.
        rows = [(trial.QUESTION, "\n".join(filter(None, trial.recommendation(found))))]
    else:
        rows += [(each.question, each.brief) for each in replies(study)]
    return pd.DataFrame([row for row in rows if row[1]], columns=["question", "answer"])

"""What the report says of the differences between variants."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from gpexp.analysis.comparison import paired_tests, printing, variants
from gpexp.analysis.comparison.outcomes import lead_metric
from gpexp.analysis.comparison.rankings import rankings
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.words import listed
from gpexp.errors import shorten

_IN_THE_ANSWER = {
    "test_fitness": ("fitness on the test data", "better", "worse"),
    "best_fitness": ("best fitness", "better", "worse"),
    "mean_size": ("last mean size", "higher", "lower"),
    "programs": ("last number of distinct programs", "higher", "lower"),
}
"""For these metrics: a name, and the words for a difference each way."""


class Compared(NamedTuple):
    """The comparisons by one swept key, or by the named variants."""

    by: str
    tables: dict[str, pd.DataFrame]
    """The comparison of each metric, by the metric's name. The first leads."""
    is_error: pd.Series
    """For each row, whether a lower fitness is better."""

    def printed(self) -> Iterator[dict[str, Any]]:
        """Each metric's table, ready to print. Notes and columns that all tables share come with the first only."""
        for metric, table in self.tables.items():
            printed, is_first = printing.for_print(table), metric == next(iter(self.tables))
            printed = printed.assign(**{"differs from its baseline in": table.differs}) if is_first else printed
            printed = printed if is_first else printed.loc[:, :"p"]
            notes = printing.notes(table) if is_first else []
            yield {"metric": metric, "table": printed.loc[:, (printed != "").any()], "notes": notes}


def comparisons(study: StoredStudy) -> list[Compared]:
    if len(study.variants) < 2 or not any(run.finished for run in study.stored):
        return []
    metrics = dict.fromkeys([lead_metric(study.variants), "best_fitness", "mean_size", "programs", "nodes_evaluated"])
    return [
        Compared(
            by,
            {metric: variants.side_by_side(study, by, metric) for metric in metrics},
            pd.Series([variant.settings.goal == "min" for variant in variants.variants_by_row(study, by)]),
        )
        for by in variants.factors(study)
    ]


def ranked(study: StoredStudy) -> Iterator[dict[str, Any]]:
    """Each comparison across problems, ready to print, with its answer if that fits in a sentence."""
    for by, table in rankings(study):
        first, answer = table.iloc[0], ""
        metric = _IN_THE_ANSWER.get(first.metric, ["fitness"])[0]
        if table.columns[0] == by and first.friedman_p < paired_tests.LEVEL:
            leaders = listed(printing.readable_names(by, table[by][table.mean_rank == table.mean_rank.min()]))
            answer = (
                f"Over the {first.problems} problems they differ in {metric} (Friedman's p = {first.friedman_p:.2g}). "
                f"The best mean rank, {table.mean_rank.min():.2f}, is for {shorten(leaders, 200)}."
            )
        elif table.columns[0] == by and "Friedman" not in first.note:
            answer = f"Over the {first.problems} problems, their ranks in {metric} differ no more than chance explains."
        option = "" if "fitness" in first.metric else f" --metric {first.metric}"
        command = f"gpexp compare DIR --by {by} --across problem{option}"
        yield {
            "table": printing.ranks_for_print(table),
            "answer": answer,
            "command": command,
            "notes": printing.notes(table),
        }


def in_sentences(study: StoredStudy, ranks: list[dict[str, Any]], compared: list[Compared]) -> list[str]:
    """Whether the variants differ: over the problems and, unless those are many, on each."""
    overall = [each["answer"] for each in ranks if each["answer"]]
    return overall if overall and len(set(study.problems.values())) > 3 else [*overall, *map(differences, compared)]


def differences(compared: Compared, level: float = paired_tests.LEVEL) -> str:
    """The variants that differ from their baseline in best fitness, in size or in diversity."""
    sentences, tested = [], []
    for metric, (name, up, down) in _IN_THE_ANSWER.items():
        if (table := compared.tables.get(metric)) is None:
            continue
        tested += [name] * bool(table.p_holm.count())
        clear = table[table.p_holm < level]
        is_up = clear.effect > 0
        if up == "better":
            is_up = is_up != compared.is_error[clear.index]
        for way, rows in ((up, clear[is_up]), (down, clear[~is_up])):
            if len(rows):
                sentences.append(f"The {name} is {way} for {shorten(listed(_names(rows)), 200)}.")
    baselines = listed(list(compared.tables["best_fitness"].baseline.unique()), "or")
    baseline = shorten(f"{compared.by} = {baselines}".removeprefix("variant = "), 200)
    if not tested:
        return f"Not known: no run could be paired with one of {baseline}."
    first = compared.tables["best_fitness"]
    others = first[first.equal.notna() | compared.tables["mean_size"].equal.notna()]
    has_power = ~compared.tables["mean_size"].note[others.index].str.contains(paired_tests.TOO_FEW, regex=False)
    if sentences:
        sentences.insert(0, f"Yes, from {baseline}, at the {level:.0%} level.")
    elif not has_power.any():
        return f"Not known: with so few runs, no difference from {baseline} could show at the {level:.0%} level."
    else:
        sentences = [f"None differs from {baseline} in {listed(tested, 'or')} by more than chance explains."]
    if not has_power.all():
        sentences.append(f"There are too few runs to tell of {shorten(listed(_names(others[~has_power])), 200)}.")
    return " ".join(sentences + ["Scores of different problems are not compared."] * bool(others.p_holm.isna().any()))


def _names(rows: pd.DataFrame) -> list[str]:
    labels = rows.iloc[:, : list(rows.columns).index("metric")].astype(str).to_numpy()
    return [own + f" ({', '.join(others)})" * bool(others) for *others, own in labels]

"""A comparison as a paper would show it, in plain text or in LaTeX."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from gpexp.common.latex import in_latex
from gpexp.problems.regression.benchmarks import BENCHMARKS


def for_print(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison with its numbers rounded and gathered."""
    metric = table.metric.iloc[0]

    def cells(form: str, *columns: str) -> list[str]:
        return [
            "" if np.isnan(row).any() else form.format(*row) for row in table[list(columns)].astype(float).to_numpy()
        ]

    quartiles = table[["median", "q1", "q3"]].to_numpy(float)
    counts = (
        ("better", "equal", "worse") if table.better.count() == table.equal.count() else ("higher", "equal", "lower")
    )
    columns = {
        "runs": table.runs.astype(str),
        f"{metric}: median [quartiles]": [
            "" if np.isnan(row).all() else "{} [{}, {}]".format(*(_number(each, metric) for each in row))
            for row in quartiles
        ],
        " / ".join(counts): cells("{:.0f} / {:.0f} / {:.0f}", *counts),
        "effect": cells("{:+.2f}", "effect"),
        "p": cells("{:.2g}", "p_holm"),
        "solved [95% interval]": cells("{:.0%} [{:.0%}, {:.0%}]", "solved_share", "solved_low", "solved_high"),
        "p solved": cells("{:.2g}", "solved_p_holm"),
    }
    against = {"baseline": table.baseline} if table.baseline.nunique() > 1 else {}
    return pd.concat([_labels(table), pd.DataFrame(against | columns)], axis="columns")


def _number(value: float, metric: str, digits: int = 3) -> str:
    if metric == "solved_generation" and value == np.inf:
        return "unsolved"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def ranks_for_print(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison across problems, with its numbers rounded and gathered."""
    columns = {
        f"mean rank in {table.metric.iloc[0]}": table.mean_rank.map("{:.2f}".format),
        "wins / ties / losses": _tallies(table),
        "Friedman's p": table.friedman_p.map("{:.2g}".format),
    }
    return _labels(table).assign(**columns)


def _tallies(table: pd.DataFrame) -> list[str]:
    rows = table[["wins", "ties", "losses"]].itertuples(index=False)
    return ["baseline" if pd.isna(row.wins) else " / ".join(map(str, row)) for row in rows]


def readable_names(key: str, values: Iterable[object]) -> list[str]:
    """Values of a key as a paper would name them: with no folder, file ending or key, unless those tell two apart."""

    def readable(value: object) -> str:
        if not isinstance(value, str):
            return f"{key.replace('_', ' ')} {value}"
        name = re.sub(r"^regression, (benchmark|data)=|, (test_data|response)=[^,]*|^.*\.(py|gp|tools):", "", value)
        name = re.sub(r"^.*[/\\](?=.*\.(csv|tsv|txt))|\.(csv|tsv|txt)(\.gz)?$", "", name)
        return name.capitalize() if name in BENCHMARKS else name.replace("_", " ").replace("=", " = ")

    values = list(values)
    names = {value: readable(value) for value in values}
    return [names[value] if len(set(names.values())) == len(names) else str(value) for value in values]


def _labels(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:, : list(table.columns).index("metric")].astype(str)


def _about_rows(table: pd.DataFrame, column: str) -> list[str]:
    """Each distinct text of a column, preceded by the names of the rows that have it unless all rows do."""
    labels = _labels(table)
    names = labels.apply(
        lambda row: ", ".join(v if k == "variant" else f"{k} = {v}" for k, v in row.items()), axis="columns"
    )
    groups = names.groupby(table[column], sort=False)
    return [text if len(rows) == len(names) else f"{'; '.join(rows.unique())}: {text}" for text, rows in groups if text]


def notes(table: pd.DataFrame) -> list[str]:
    """What a reader should know before trusting the numbers."""
    return _about_rows(table, "note")


def latex(table: pd.DataFrame) -> str:
    """A booktabs table, with the differing settings and any notes as comments above it."""
    printed = for_print(table)
    header, *rows = ([*map(_cell, row)] for row in [printed.columns, *printed.to_numpy()])
    return _tabular([*_about_rows(table, "differs"), *notes(table)], "l" * len(header), [header], rows)


def ranks_in_latex(table: pd.DataFrame) -> str:
    """From the rows of each method on each problem, a booktabs table of problems by methods."""
    *others, by = _labels(table).columns
    return "\n".join(_one_ranking(rows, by, others) for _, rows in table.groupby([*others, "metric"], sort=False))


def _one_ranking(table: pd.DataFrame, by: str, others: list[str]) -> str:
    methods, first = table.drop_duplicates(by), table.iloc[0]

    def marked(text: str, is_best: bool, outcome: object = None) -> str:
        mark = {"win": "$^{+}$", "loss": "$^{-}$"}.get(str(outcome), "")
        return (rf"\textbf{{{text}}}" if is_best else text) + mark

    body = []
    for name, (_, rows) in zip(readable_names("", table.on.unique()), table.groupby("on", sort=False), strict=True):
        rows = rows.set_index(by).loc[methods[by]]
        is_best = rows["rank"] == rows["rank"].min()
        for digits in range(3, 7):  # As many as set the best apart.
            medians = rows["median"].apply(_number, args=(first.metric, digits))
            if not medians[~is_best].isin(medians[is_best]).any():
                break
        name += " (training)" * (" or " in first.metric and rows.measure.iloc[0] == "best_fitness")
        body.append([_cell(name), *map(marked, medians.map(_number_in_latex), is_best, rows.outcome)])
    ranks = map(marked, methods.mean_rank.map("{:.2f}".format), methods.mean_rank == methods.mean_rank.min())
    comments = [
        f"Medians of {first.metric}{''.join(f', with {key} = {first[key]}' for key in others)}. The best is in bold.",
        "+ is better than the baseline and - is worse, by Wilcoxon's test at 5%, Holm-corrected within each problem.",
        f"Friedman's p = {first.friedman_p:.2g}. {first.note}",
    ]
    header = ["Problem", *map(_cell, readable_names(by, methods[by]))]
    summary = [["Mean rank", *ranks], ["Wins / ties / losses", *_tallies(methods)]]
    return _tabular(comments, "l" + "r" * len(methods), [header], body, summary)


def _number_in_latex(text: str) -> str:
    return (
        re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "$-$").replace("inf", r"$\infty$")
        if text != "unsolved"
        else text
    )


def _tabular(comments: Sequence[str], alignment: str, *blocks: Sequence[Sequence[str]]) -> str:
    """The blocks of rows are set apart by rules."""
    body = "\\midrule\n".join("".join(" & ".join(row) + " \\\\\n" for row in block) for block in blocks)
    above = "".join(f"% {' '.join(line.split())}\n" for line in comments)
    return f"{above}\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{body}\\bottomrule\n\\end{{tabular}}\n"


def _cell(text: str) -> str:
    """A cell's text, escaped. A leading `[`, `(` or `*` is braced, or LaTeX would take it for an option."""
    escaped = in_latex(text)
    return f"{{{escaped}}}" if escaped.startswith(("[", "(", "*")) else escaped

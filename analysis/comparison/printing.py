"""A comparison as a paper would show it, in plain text or in LaTeX."""

import unicodedata

import numpy as np
import pandas as pd

_ESCAPES = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
    "…": r"\ldots{}",
    "×": r"$\times$",
    "−": "$-$",
    "ß": r"\ss{}",
}
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_GREEK += " mathit{o} pi rho varsigma sigma tau upsilon phi chi psi omega"
_ESCAPES |= {chr(ord("α") + place): f"$\\{name}$" for place, name in enumerate(_GREEK.split())}


def for_print(table: pd.DataFrame) -> pd.DataFrame:
    """A comparison with its numbers rounded and gathered."""
    metric = table.metric.iloc[0]

    def cells(form: str, *columns: str) -> list[str]:
        return [
            "" if np.isnan(row).any() else form.format(*row) for row in table[list(columns)].astype(float).to_numpy()
        ]

    def number(value: float) -> str:
        if metric == "solved_generation" and value == np.inf:
            return "unsolved"
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.3g}"

    quartiles = table[["median", "q1", "q3"]].to_numpy(float)
    counts = (
        ("better", "equal", "worse") if table.better.count() == table.equal.count() else ("higher", "equal", "lower")
    )
    columns = {
        "runs": table.runs.astype(str),
        f"{metric}: median [quartiles]": [
            "" if np.isnan(row).all() else "{} [{}, {}]".format(*map(number, row)) for row in quartiles
        ],
        " / ".join(counts): cells("{:.0f} / {:.0f} / {:.0f}", *counts),
        "effect": cells("{:+.2f}", "effect"),
        "p": cells("{:.2g}", "p_holm"),
        "solved [95% interval]": cells("{:.0%} [{:.0%}, {:.0%}]", "solved_share", "solved_low", "solved_high"),
        "p solved": cells("{:.2g}", "solved_p_holm"),
    }
    against = {"baseline": table.baseline} if table.baseline.nunique() > 1 else {}
    return pd.concat([_labels(table), pd.DataFrame(against | columns)], axis="columns")


def _labels(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:, : list(table.columns).index("metric")].astype(str)


def _about_rows(table: pd.DataFrame, column: str) -> list[str]:
    """Each distinct text of a column, preceded by the names of the rows that have it unless all rows do."""
    labels = _labels(table)
    names = labels.apply(
        lambda row: ", ".join(v if k == "variant" else f"{k} = {v}" for k, v in row.items()), axis="columns"
    )
    groups = names.groupby(table[column], sort=False)
    return [text if len(rows) == len(names) else f"{'; '.join(rows)}: {text}" for text, rows in groups if text]


def notes(table: pd.DataFrame) -> list[str]:
    """What a reader should know before trusting the numbers."""
    return _about_rows(table, "note")


def latex(table: pd.DataFrame) -> str:
    """A booktabs table, with the differing settings and any notes as comments above it."""
    printed = for_print(table)
    comments = ["% " + " ".join(line.split()) for line in [*_about_rows(table, "differs"), *notes(table)]]
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in [printed.columns, *printed.to_numpy()])
    opening = rf"\begin{{tabular}}{{{'l' * len(printed.columns)}}}"
    return "\n".join(
        [*comments, opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""]
    )


def _cell(text: str) -> str:
    """A cell's text, escaped. A leading `[`, `(` or `*` is braced, or LaTeX would take it for an option."""
    escaped = "".join(map(_character, " ".join(text.split()))).replace("--", "-{}-")
    return f"{{{escaped}}}" if escaped.startswith(("[", "(", "*")) else escaped


def _character(character: str) -> str:
    """A character in LaTeX, or its code point if pdfLaTeX cannot set it without further packages."""
    if character in _ESCAPES or " " <= character <= "~":
        return _ESCAPES.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"U+{ord(character):04X}"

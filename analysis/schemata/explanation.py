"""A derivation, set out for a terminal and for Jupyter."""

import html
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from rich.cells import cell_len

from gpexp.analysis.schemata.derivation import CUT, Derivation, number
from gpexp.theory.bounds import BOUNDS

WIDTH = 100


class _Heading(NamedTuple):
    words: str


class _Rows(NamedTuple):
    cells: list[list[str]]
    has_header: bool = False


class Explanation:
    """How each prediction comes about. It prints as text, and shows as tables in Jupyter.

    `quantities`, `terms` and `bounds` hold the same as DataFrames, at full precision.
    """

    def __init__(self, derivations: Sequence[Derivation], *, estimated: bool = False) -> None:
        self._derivations, self._estimated = derivations, estimated
        self.quantities, self.terms, self.bounds = map(self._stacked, ("quantities", "terms", "bounds"))

    def _stacked(self, name: str) -> pd.DataFrame:
        tables = [getattr(each, name).assign(schema=each.schema) for each in self._derivations]
        table = pd.concat([each for each in tables if len(each)] or tables, ignore_index=True)
        return table[["schema", *table.columns[:-1]]].assign(**{"estimated": True} if self._estimated else {})

    def _blocks(self) -> Iterator[_Heading | _Rows | str]:
        if self._estimated:
            yield "The chances of parents are estimated under this selection, and so is every figure below."
        for each in self._derivations:
            yield _Heading(f"H = {each.schema}")
            yield _Rows([[row.symbol, f"= {number(row.value)}", row.meaning] for row in each.quantities.itertuples()])
            yield from _exact(each)
            for row in each.bounds.itertuples():
                yield _Heading(
                    f"Bound: {BOUNDS[row.theorem].title}" + f" (does not apply: {row.reason})" * bool(row.reason)
                )
                gives = "would give" if row.reason else "gives"
                result = f"= {number(row.share)}, which {gives} an expected count of at least {number(row.expected)}"
                yield _Rows([[f"α ≥ {row.formula}"], [f"  = {row.numbers}"], [f"  {result}"]])

    def __repr__(self) -> str:
        lines = []
        for block in self._blocks():
            if isinstance(block, _Heading):
                lines += ["", block.words, "─" * min(cell_len(block.words), WIDTH)]
            elif isinstance(block, _Rows):
                widths = [max(map(cell_len, column)) for column in zip(*block.cells, strict=True)]
                for row in block.cells:
                    padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
                    lines.append("  " + "  ".join(padded).rstrip())
            else:
                lines += [*[""] * bool(lines and lines[-1].startswith("  ")), *textwrap.wrap(block, WIDTH), ""]
        return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n")

    def _repr_html_(self) -> str:
        parts = []
        for block in self._blocks():
            if isinstance(block, _Heading):
                parts.append(f"<h4>{html.escape(block.words)}</h4>")
            elif isinstance(block, _Rows):
                parts.append('<table style="margin-left:0">')
                for index, row in enumerate(block.cells):
                    tag = "th" if block.has_header and not index else "td"
                    look = "text-align:left;white-space:pre;font-family:monospace;padding:.15em .8em"
                    parts += ["<tr>", *(f'<{tag} style="{look}">{html.escape(cell)}</{tag}>' for cell in row), "</tr>"]
                parts.append("</table>")
            else:
                parts.append(f"<p>{html.escape(block)}</p>")
        # The classes keep Jupyter from taking a $ in a name for mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _exact(each: Derivation) -> Iterator[_Heading | _Rows | str]:
    bred, elites = each.terms[each.terms.operator != "elites"], each.terms.expected[each.terms.operator == "elites"]
    has_cuts, values = bool(bred.cut.notna().any()), each.quantities.set_index("symbol").value
    is_estimate = "estimate" in each.note
    yield _Heading("The sum" if is_estimate else "The exact sum")
    yield from [each.note] * bool(each.note)
    meaning = (
        "the number of instances that a child is expected to have"
        if each.by_instances
        else "the chance that a child matches H"
    )
    yield f"α is {meaning}." + has_cuts * (
        f" A cut at {CUT} gives a match if the context that the first parent keeps matches, and so does the donated "
        "subtree. P(context) is the chance of that cut and context. P(donated) is the chance, given those, that the "
        "subtree matches and keeps to the limits."
    )
    yield from ["Each chance below is that of a match after point mutation."] * bool(values.get("p_m"))
    cells = [["operator", "context", "donated", "rate", "× P(context)", "× P(donated)", "= term"]]
    for row in bred.itertuples():
        factors = (f"× {number(value)}" if pd.notna(value) else "" for value in (row.p_context, row.p_donated))
        cells.append([row.operator, row.context, row.donated, number(row.rate), *factors, f"= {number(row.term)}"])
    cells.append([*[""] * 5, "α", f"= {number(bred.term.sum())}"])
    if not has_cuts:
        cells = [[row[0], row[1], row[3], row[4] or row[5], row[6]] for row in cells]
        cells[0] = ["operator", "", "rate", "× mean" if each.by_instances else "× chance", "= term"]
    yield _Rows(cells, has_header=True)
    alpha, total = number(bred.term.sum()), number(each.terms.expected.sum())
    sum_ = f"M × α = {number(values['M'])} × {alpha}"
    if len(elites):
        children = number(values["M"] - values["e"])
        sum_ = f"those in the elites + (M − e) × α = {number(elites.sum())} + {children} × {alpha}"
    if is_estimate and not bred.term.any():
        yield "No sampled child matches, so only the interval's upper end is known."
    else:
        yield f"Expected in the next generation: {sum_} = {total}"

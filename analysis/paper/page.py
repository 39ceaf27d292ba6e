"""The report of `gpexp reproduce`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.figures.shared.gathering import logged
from gpexp.analysis.infinite import infinite_population
from gpexp.analysis.paper import bound_claims, size_claims
from gpexp.analysis.paper import figures as papers
from gpexp.analysis.paper.claims import REVIEW, SIZE_PAPER, Claim
from gpexp.analysis.paper.search import Findings
from gpexp.analysis.report import html
from gpexp.analysis.results import Results
from gpexp.analysis.statistics import bands
from gpexp.common.options import plain
from gpexp.store import files
from gpexp.store.manifest import installed_versions

QUICK = "Quick run at small scale: not the papers' scale"

Studies = Mapping[str, Results]


class PaperFigure(NamedTuple):
    name: str
    title: str
    caption: str
    draw: Callable[[pd.DataFrame], Any]
    data: pd.DataFrame


class Hearings(NamedTuple):
    """What the searches of the open settings found."""

    xor: Findings
    deeper_xor: pd.DataFrame
    """As the grid of `xor`, for its best settings at greater depths."""
    inc_ignore: Findings
    parity: Findings


def write_reproduction(
    folder: Path, studies: Studies, hearings: Hearings, quick: bool, jobs: int | None, title: str | None
) -> pd.DataFrame:
    """Write the report, its figures, its tables and a Markdown summary, and give the table of claims."""
    course = size_claims.one_then_zeros_course(studies["one-then-zeros"].variants[0])
    by_paper = {SIZE_PAPER: _of_size_paper(studies, hearings, course), REVIEW: _of_review(studies, hearings)}
    claims = pd.DataFrame({"claim": None, "paper": paper} | row for paper, rows in by_paper.items() for row in rows)
    grids = {"xor": hearings.xor.grid, "xor, deeper": hearings.deeper_xor, "inc-ignore": hearings.inc_ignore.grid}
    assumptions = pd.concat(grids, names=["study", None]).reset_index(0).drop(columns="name")
    figures = [*_size_figures(studies, course), *_review_figures(studies, hearings.xor)]
    tasks = [(f.name, partial(papers.stamped, f.draw, QUICK) if quick else f.draw, f.data) for f in figures]
    drawn = html.save_figures(folder, tasks, jobs, title)
    fresh = hearings.xor.grid.query("seeds == 'fresh'").loc[lambda rows: rows.assumption == hearings.xor.best]
    values = {
        "quick": quick,
        "claims": claims.assign(chance=claims.chance.map(_in_words)).to_dict("records"),
        "best": hearings.xor.best,
        "figures": figures,
        "depths": _chances(pd.concat([fresh.assign(assumption="depth 2"), hearings.deeper_xor]), "claim", "assumption"),
        "inc_ignore": _chances(hearings.inc_ignore.grid.query("seeds == 'search'"), "assumption", "claim"),
        "scales": pd.DataFrame(map(_scale, studies.items())),
        "versions": installed_versions(),
    }
    html.write_page(folder, "paper.html.jinja", drawn, None, **values)
    files.write(folder / "README.md", html.render("paper.md.jinja", **values).encode())
    for name, table in (("claims", claims), ("assumptions", assumptions)):
        files.write(folder / f"{name}.csv", table.to_csv(index=False).encode())
    return claims


def _in_words(chance: float) -> str:
    """An estimate is never shown as certain."""
    return "" if np.isnan(chance) else "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


def _chances(grid: pd.DataFrame, rows: str, columns: str) -> pd.DataFrame:
    table = grid.pivot(index=rows, columns=columns, values="chance").loc[grid[rows].unique(), grid[columns].unique()]
    return table.map(_in_words).reset_index()


def _exactly(claims: list[Claim[Any]], evidence: object) -> Iterator[dict[str, Any]]:
    for each in claims:
        is_true, measured = each.check(evidence)
        yield each.row(is_true, measured, "" if each.kind == "theorem" else "the paper's own settings")


def _on_study(claims: list[Claim[Any]], runs: list[Any], name: str) -> Iterator[dict[str, Any]]:
    for each in claims:
        yield each.by_runs(np.array(list(map(each.check, runs)), float), f"the study {name}")


def _of_size_paper(studies: Studies, hearings: Hearings, course: pd.DataFrame) -> Iterator[dict[str, Any]]:
    flat, with_hole = studies["flat"].variants
    long_runs = [run.frame("generations").mean_size for run in studies["inc-ignore"].stored]
    yield from hearings.inc_ignore.claims
    yield from _on_study(size_claims.ON_LONG_RUNS, long_runs, "inc-ignore")
    yield from _exactly(size_claims.ON_FLAT, flat)
    yield from _exactly(size_claims.ON_ONE_THEN_ZEROS, course)
    yield from _exactly(size_claims.ON_GLITCH, with_hole)


def _of_review(studies: Studies, hearings: Hearings) -> Iterator[dict[str, Any]]:
    runs = [run for name in ("holland", "fragments", "grammar", "xor-bounds") for run in studies[name].stored]
    unlimited = [run for run in studies["fragments"].stored if run.settings.max_depth is None]
    derived.prepare(runs, [derived.DIGEST], studies["xor"].jobs, studies["xor"].title("predicting"))
    rows = [
        *_exactly(bound_claims.ON_BOUNDS, bound_claims.comparisons(runs)),
        *_on_study(bound_claims.ON_FRAGMENTS, unlimited, "fragments"),
        *hearings.xor.claims,
        *hearings.parity.claims,
    ]
    yield from sorted(rows, key=lambda row: row["section"])


def _scale(study: tuple[str, Results]) -> dict[str, str]:
    name, results = study
    first = results.variants[0]
    settings = first.settings.flat()
    assumed = [
        key if key == "fitness" else f"{key} = {plain(settings[key])}" for key in first.assumed if settings.get(key, 1)
    ]
    sizes = {key: f"{settings[key]:,}" for key in ("runs", "population", "generations")}
    return {
        "study": name,
        "variants": str(len(results.variants)),
        **sizes,
        "assumed, in the first variant": "; ".join(assumed),
    }


def _size_figures(studies: Studies, course: pd.DataFrame) -> Iterator[PaperFigure]:
    many, long = logged(studies["inc-ignore"]), logged(studies["inc-ignore-long"])
    first = many[(many.run == 0) & (many.generation <= 100)]
    yield PaperFigure(
        "size-1a",
        "Size paper, figure 1a",
        "The first run of INC-IGNORE. The error is multiplied by 50, as in the paper, to share the axis.",
        papers.sizes,
        first[["generation"]].assign(**{"mean size": first.mean_size, "mean error × 50": 50 * first.mean_fitness}),
    )
    yield PaperFigure(
        "size-1b",
        "Size paper, figure 1b",
        "A new, longer run of INC-IGNORE.",
        papers.sizes,
        long[["generation", "mean_size"]],
    )
    yield PaperFigure(
        "size-2",
        "Size paper, figure 2",
        "INC-IGNORE over many runs. The band is the spread between runs, cut off at 0.",
        papers.size_and_spread,
        many.groupby("generation").mean_size.agg(["mean", "std", "count"]).reset_index(),
    )
    course = course.reset_index()
    yield PaperFigure(
        "size-3a",
        "Size paper, figure 3a",
        "Mean length of the infinite population on one-then-zeros, from Theorems 4 and 5.",
        papers.sizes,
        course[["generation", "mean_size"]],
    )
    lengths = infinite_population.iterate(studies["one-then-zeros"].variants[0], range(10, 76, 10))[1]
    yield PaperFigure(
        "size-3b",
        "Size paper, figure 3b",
        "Its lengths every 10 generations, up to length 80. The peak sinks and moves right.",
        papers.length_distributions,
        lengths[lengths.length <= 80],
    )
    yield PaperFigure(
        "size-4",
        "Size paper, figure 4",
        "Its shares of fit programs, of length 2, and of the fit 10 and the unfit 00.",
        papers.shares,
        course.drop(columns="mean_size"),
    )


def _review_figures(studies: Studies, xor: Findings) -> Iterator[PaperFigure]:
    table = studies["xor"].table("generations").eval("per_hyperspace = programs / hyperspaces")
    by_order = studies["xor"].table("orders").query("order > 0")
    orders = by_order.pivot_table("schemata", ["variant", "run", "generation"], "order", fill_value=0)
    table = table.join(orders.add_prefix("order "), on=["variant", "run", "generation"])
    measures = ["mean_fitness", *papers.DIVERSITY, "schemata", *(f"order {order}" for order in orders.columns)]
    data = bands(table, measures)
    operators = ("selection alone", "standard crossover", "one-point crossover")
    for letter, operator, variant in zip("abc", operators, studies["xor"].variants, strict=True):
        yield PaperFigure(
            f"review-1{letter}",
            f"Review, figure 1{letter}",
            f"XOR under {operator}: means of {variant.settings.runs} runs, with {xor.best}. The three figures share "
            "their axes.",
            papers.fitness_and_diversity,
            data[data.variant == variant.name],
        )
    searched = xor.grid[xor.grid.seeds == "search"]
    yield PaperFigure(
        "grid",
        "The search of the open settings",
        f"The chance, in per cent, that ten XOR runs would show each claim, estimated from {searched.runs.max()} runs "
        "of each row. The row in bold suits all the claims best. The table of claims has its figures on fresh seeds.",
        papers.grid,
        searched.assign(best=searched.assumption == xor.best),
    )

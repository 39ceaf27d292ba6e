"""The report of `gpexp reproduce`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpexp.analysis import infinite_population
from gpexp.analysis.figures.shared.runs import logged
from gpexp.analysis.paper import figures as papers
from gpexp.analysis.paper import size_claims
from gpexp.analysis.paper.claims import REVIEW, SIZE_PAPER, Claim
from gpexp.analysis.paper.definition_claims import ON_DEFINITIONS
from gpexp.analysis.paper.review_claims import ON_XOR, XorRuns
from gpexp.analysis.report import html
from gpexp.analysis.results import Results
from gpexp.analysis.statistics import bands
from gpexp.options import plain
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


def write_reproduction(
    folder: Path, studies: Studies, quick: bool, jobs: int | None, title: str | None
) -> pd.DataFrame:
    """Write the report, its figures, its tables and a Markdown summary, and give the table of claims."""
    course = size_claims.one_then_zeros_course(studies["one-then-zeros"].variants[0])
    claims, assumptions = pd.DataFrame(_claims(studies, course)), pd.DataFrame(_under_other_assumptions(studies))
    figures = [*_size_figures(studies, course), *_review_figures(studies)]
    tasks = [(f.name, partial(papers.stamped, f.draw, QUICK) if quick else f.draw, f.data) for f in figures]
    drawn = html.save_figures(folder, tasks, jobs, title)
    matrices = [
        rows.pivot(index="claim", columns="assumption", values="status").loc[
            rows.claim.unique(), rows.assumption.unique()
        ]
        for _, rows in assumptions.groupby("study", sort=False)
    ]
    values = {
        "quick": quick,
        "claims": claims.to_dict("records"),
        "figures": figures,
        "matrices": [matrix.replace("cannot be decided", "undecided").reset_index() for matrix in matrices],
        "scales": pd.DataFrame(map(_scale, studies.items())),
        "versions": installed_versions(),
    }
    html.write_page(folder, "paper.html.jinja", drawn, None, **values)
    files.write(folder / "README.md", html.render("paper.md.jinja", **values).encode())
    for name, table in (("claims", claims), ("assumptions", assumptions)):
        files.write(folder / f"{name}.csv", table.to_csv(index=False).encode())
    return claims


def _row(paper: str, claim: Claim[Any], evidence: object) -> dict[str, str]:
    status, measured = claim.check(evidence)
    row = {"claim": claim.text, "paper": paper, "section": claim.section, "measured": measured, "status": status}
    return row | {"criterion": claim.criterion}


def _claims(studies: Studies, course: pd.DataFrame) -> Iterator[dict[str, str]]:
    sources: list[tuple[str, list[Claim[Any]], object]] = [
        (SIZE_PAPER, size_claims.ON_INC_IGNORE, logged(studies["inc-ignore"])),
        (SIZE_PAPER, size_claims.ON_ONE_THEN_ZEROS, course),
        (SIZE_PAPER, size_claims.ON_FLAT, studies["flat"]),
        (REVIEW, ON_XOR, XorRuns(studies["xor"], "")),
        (REVIEW, ON_DEFINITIONS, studies),
    ]
    for paper, claims, evidence in sources:
        yield from (_row(paper, claim, evidence) for claim in claims)


def _under_other_assumptions(studies: Studies) -> Iterator[dict[str, str]]:
    for name in ("xor-assumptions", "xor-depths"):
        for block in dict.fromkeys(variant.block for variant in studies[name].variants):
            evidence = XorRuns(studies[name], block)
            yield from ({"study": name, "assumption": block} | _row(REVIEW, claim, evidence) for claim in ON_XOR)
    for variant, table in logged(studies["inc-ignore-assumptions"]).groupby("variant", sort=False):
        labels = {"study": "inc-ignore-assumptions", "assumption": variant}
        yield labels | _row(SIZE_PAPER, size_claims.ON_INC_IGNORE[0], table)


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


def _review_figures(studies: Studies) -> Iterator[PaperFigure]:
    data = bands(studies["xor"].table("generations"), ["mean_fitness", "programs", "hyperspaces", "schemata_log2"])
    limits = data.groupby("measure").agg(bottom=("low", "min"), top=("high", "max")) * [0.9, 1.05]
    operators = ("selection alone", "standard crossover", "one-point crossover")
    for letter, operator, variant in zip("abc", operators, studies["xor"].variants, strict=True):
        yield PaperFigure(
            f"review-1{letter}",
            f"Review, figure 1{letter}",
            f"XOR under {operator}: mean fitness and diversity. The three figures share their axes.",
            papers.fitness_and_diversity,
            data[data.variant == variant.name].assign(variant=operator).join(limits, on="measure"),
        )
    table = logged(studies["xor-convergence"])
    converged = (table[["hyperspaces", "programs"]] == 1).groupby([table.variant, table.generation], sort=False).mean()
    yield PaperFigure(
        "convergence",
        "Convergence under other assumptions",
        f"XOR with one-point crossover, {table.run.nunique()} runs of each set of assumptions. The vertical lines "
        "mark where the review has all ten of its runs at 100%.",
        papers.convergence,
        converged.reset_index(),
    )

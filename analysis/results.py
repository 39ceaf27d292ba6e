"""A results folder, opened."""

import html
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import gpexp
from gpexp.analysis import derived, forecasts
from gpexp.analysis.schema_tables import checked_kind
from gpexp.analysis.tables import TABLES, check_schemata_listable, chosen_rows, columns_of
from gpexp.analysis.top import COLUMNS, RANKINGS, TOP_KINDS, Ranker
from gpexp.analysis.verdicts import verdicts
from gpexp.errors import InputError, unknown
from gpexp.settings import SCHEME, Settings, validated
from gpexp.store import report_record
from gpexp.store.manifest import Manifest, Variant, swept_cells
from gpexp.store.reader import StoredRun

if TYPE_CHECKING:
    from matplotlib.figure import Figure

logger = logging.getLogger("gpexp")

TABLE_NAMES = (*TABLES, "verdicts")
_NARROWED_BY = {
    "run": set(TABLES),
    "generation": set(TABLES) - {"runs"},
    "kind": {"generations", "schemata", "orders", "predictions", "transmission"},
    "schema": {"schemata", "predictions", "transmission"},
}


def load(folder: str | os.PathLike[str], *, jobs: int | None = None, progress: bool = False) -> "Results":
    """Open a results folder. Whatever has to be derived from it is spread over `jobs` processes."""
    results = Results(Path(folder), jobs=jobs, progress=progress)
    if results.unsound:
        logger.warning("%s: %s", folder, results.unsound_notice)
    if results.unfinished:
        logger.warning("%s: %s", folder, results.unfinished_notice)
    return results


class Results:
    """The stored runs of a study. It needs nothing but the folder."""

    def __init__(
        self, folder: Path, *, jobs: int | None = None, progress: bool = False, manifest: Manifest | None = None
    ) -> None:
        self.folder, self.jobs, self.progress = folder, jobs, progress
        self.manifest = manifest or Manifest.read(folder)

    def __repr__(self) -> str:
        return f"<Results of {self.manifest.name!r} in {self.folder}: {len(self.stored)} runs>"

    def _repr_html_(self) -> str | None:
        """In Jupyter, the report, once it has been written."""
        if not (page := self.folder / report_record.PAGE).is_file():
            return None
        if self.report_is_out_of_date:
            return f"<p>{html.escape(f'{page} is {report_record.OUT_OF_DATE}')}.</p>"
        source = html.escape(page.read_text("utf-8"))
        return f'<iframe sandbox srcdoc="{source}" style="width:100%;height:45em;border:0"></iframe>'

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self.manifest.variants

    @cached_property
    def planned(self) -> list[StoredRun]:
        return [
            StoredRun(variant.run_folder(self.folder, number), variant, number)
            for variant in self.variants
            for number in sorted(set(range(variant.settings.runs)) - set(variant.absent))
        ]

    @cached_property
    def stored(self) -> list[StoredRun]:
        """The sound runs that have at least one generation."""
        return [run for run in self.planned if not run.faults and run.log.segments]

    @cached_property
    def unsound(self) -> list[StoredRun]:
        """The runs that are damaged, or are not this study's."""
        return [run for run in self.planned if run.faults]

    @property
    def unsound_notice(self) -> str:
        fault = self.unsound[0].faults[0]
        return (
            f"{len(self.unsound)} of {len(self.planned)} runs are left out of every table; gpexp verify lists them. "
            f"The first fault is in {fault.path.relative_to(self.folder).as_posix()}: {fault.cause}."
        )

    def check_some_sound(self, runs: Sequence[StoredRun]) -> None:
        """A damaged run is left out, unless nothing else is asked for."""
        if (faulty := [run for run in runs if run.faults]) and not any(not r.faults and r.log.segments for r in runs):
            raise faulty[0].faults[0]

    @property
    def source_key(self) -> str:
        return report_record.source_key(self.manifest, self.planned)

    @property
    def report_is_out_of_date(self) -> bool:
        exists = (self.folder / report_record.PAGE).exists()
        return exists and not report_record.is_current(self.folder, self.source_key)

    @cached_property
    def lossless(self) -> list[StoredRun]:
        return [run for run in self.stored if run.settings.log == "full"]

    @cached_property
    def unfinished(self) -> list[StoredRun]:
        return [run for run in self.planned if not run.faults and not run.finished]

    @property
    def unfinished_notice(self) -> str:
        return (
            f"{len(self.unfinished)} of {len(self.planned)} runs are unfinished. The runs table leaves them out; "
            "the others hold the generations that they reached."
        )

    def control_notices(self) -> Iterator[str]:
        """A sentence for each variant whose size control could not always do what it was set to."""
        for variant in self.variants:
            runs = [run for run in self.stored if run.variant is variant and variant.settings.size_controls]
            flags = [run.frame("generations", ["control_failed"]).control_failed[:-1].sum() for run in runs]
            if sum(flags):
                ceiling = variant.settings.max_mean_size
                cause = "the size control could not do what it was set to with the programs that were selectable"
                if ceiling is not None:
                    cause = f"even the smallest selectable programs were too large for max_mean_size = {ceiling:g}"
                yield f'In {sum(flags):,} generations of variant "{variant.name}", {cause}.'

    def title(self, stage: str) -> str | None:
        """The label of a progress bar, or None for no bar."""
        return f"{self.manifest.name}: {stage}" if self.progress else None

    def table(self, name: str, **which: Any) -> pd.DataFrame:
        """One table; docs/tables.md lists them. The keywords are those of `pieces`."""
        return pd.concat(self.pieces(name, **which), ignore_index=True)

    def pieces(
        self,
        name: str,
        *,
        variant: str | None = None,
        run: int | None = None,
        generation: int | None = None,
        kind: str | None = None,
        schemata: str | Sequence[str] = (),
    ) -> Iterator[pd.DataFrame]:
        """A table in one or more pieces, for one that is too large to hold at once.

        It can be narrowed to a variant, a run, a generation, a kind of schema, or given schemata of any definition.
        """
        if name not in TABLE_NAMES:
            raise unknown("table", name, TABLE_NAMES)
        chosen_kind = None if kind is None else checked_kind(kind)
        schemata = [schemata] if isinstance(schemata, str) else schemata
        given = {
            "run": run is not None,
            "generation": generation is not None,
            "kind": kind == "rooted",
            "schema": schemata,
        }
        for option, tables in _NARROWED_BY.items():
            if given[option] and name not in tables:
                raise InputError(f"the {name} table cannot be narrowed to one {option}")
        runs = self._chosen(variant, run, generation)
        if name == "verdicts" or not TABLES[name].in_summary:
            runs = self._lossless(name, runs)
        if name == "verdicts":
            table = self.verdicts()
            yield table if variant is None else table[table.variant == variant]
            return
        spec, columns, found = TABLES[name], columns_of(name, self.variants), False
        if name == "schemata" and schemata:
            columns += ["definition", "programs"]
        elif name == "schemata":
            check_schemata_listable(runs, generation, chosen_kind or "fixed")
        if generation is None and not schemata:
            parts = [part.format(kind=kind or "fixed") for part in spec.needs]
            derived.prepare(runs, parts, self.jobs, self.title("deriving"))
        keys = ["variant", "run", *["generation"] * (name != "runs"), *self.variants[0].swept]
        for each in runs:
            if schemata:
                pieces = chosen_rows(name, each, generation, schemata)
            else:
                pieces = spec.rows(each, generation, chosen_kind)
            for rows in filter(len, pieces):
                found = True
                yield self._labelled(rows, each, keys, columns)
        if not found:
            yield pd.DataFrame(columns=[*keys, *columns])

    def top(
        self,
        *,
        variant: str | None = None,
        run: int = 0,
        generation: int | None = None,
        since: int | None = None,
        kind: str | None = None,
        by: str | None = None,
        limit: int = 5,
        least_count: int | None = None,
        least_order: int = 2,
    ) -> pd.DataFrame:
        """The most frequent, fittest and fastest-growing schemata and subtrees of one run of each variant.

        They are those of `generation`, by default the last, and growth is measured from `since`, by default the
        first. `kind` is fixed, rooted or subtree, and `by` is frequent, fittest or growing; the default is all. A
        schema needs `least_count` matches, by default 5% of the population and at least 2.
        """
        for word, value, known in (("kind", kind, TOP_KINDS), ("ranking", by, RANKINGS)):
            if value not in (None, *known):
                raise unknown(word, str(value), known)
        if not 1 <= limit <= 1000 or (least_count is not None and least_count < 1):
            raise InputError("limit should be from 1 to 1,000, and the least count at least 1")
        tables, keys = [], ["variant", "run", "generation", *self.variants[0].swept]
        for each in self._lossless("top", self._chosen(variant, run, generation)):
            last = each.log.last if generation is None else generation
            first = each.numbers[0] if since is None else since
            if first not in each.numbers or first > last:
                raise InputError(f"since = {since}: should be a stored generation no later than {last}")
            pair = list(each.generations([first, last]))
            size = len(pair[-1].scores)
            least = least_count or min(max(-(-size // 20), 2), size)
            ranker = Ranker(pair[-1], pair[0], each.settings.goal, limit, least, least_order)
            found = (ranker.table(one, (by,) if by else RANKINGS) for one in ([kind] if kind else TOP_KINDS))
            tables += [self._labelled(rows.assign(generation=last), each, keys, COLUMNS) for rows in found if len(rows)]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*keys, *COLUMNS])

    def verdicts(self, judged_as: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """The verdicts table. With `judged_as`, the same runs are held against the theory of another scheme."""
        runs = self._lossless("verdicts", self._chosen(None, None, None))
        if judged_as is None:
            derived.prepare(runs, ["forecasts", "sizes"], self.jobs, self.title("predicting"))
            table = verdicts(runs)
        else:
            table = verdicts(runs, lambda run, part: _rejudged(run, part, judged_as))
        swept = pd.DataFrame(
            [swept_cells(variant, self.variants) for variant in self.variants], [v.name for v in self.variants]
        )
        return table.join(swept, on="variant")[["variant", *swept.columns, *table.columns[1:]]]

    def report(self) -> Path:
        """Write report.html and its figures into the folder, and give the report's path."""
        from gpexp.analysis.report.page import write_report

        return write_report(self)

    def figure_data(self, name: str) -> pd.DataFrame:
        """The data of one of the report's figures, as the function of that name in `gpexp.figures` takes it."""
        from gpexp.analysis.report.plates import plate_data

        return plate_data(self, name)

    def figure(self, name: str) -> "Figure":
        """One of the report's figures, to restyle."""
        data = self.figure_data(name)
        return getattr(gpexp.figures, name)(data)

    def _labelled(self, rows: pd.DataFrame, run: StoredRun, keys: list[str], columns: list[str]) -> pd.DataFrame:
        labels = {"variant": run.variant.name, "run": run.number} | swept_cells(run.variant, self.variants)
        labels |= {"generation": rows.generation.astype("int64")} if "generation" in keys else {}
        front = pd.DataFrame({key: labels[key] for key in keys}, rows.index)
        return pd.concat([front, rows[columns]], axis="columns")

    def _chosen(self, variant: str | None, run: int | None, generation: int | None) -> list[StoredRun]:
        if variant is not None and variant not in (names := [each.name for each in self.variants]):
            raise unknown("variant", variant, names)
        self.check_some_sound(
            [r for r in self.planned if variant in (None, r.variant.name) and run in (None, r.number)]
        )
        runs = [each for each in self.stored if variant in (None, each.variant.name)]
        for word, wanted, most in (
            ("run", run, max((each.number for each in runs), default=-1)),
            ("generation", generation, max((each.log.last for each in runs), default=-1)),
        ):
            if wanted is not None and not 0 <= wanted <= most:
                raise InputError(f"{self.folder} has no {word} {wanted}; they are numbered from 0 to {most}")
        chosen = [each for each in runs if run in (None, each.number)]
        chosen = [each for each in chosen if generation is None or generation in each.numbers]
        if runs and not chosen:
            raise InputError(f"{self.folder} has nothing stored for that run and generation")
        return chosen

    def _lossless(self, name: str, runs: list[StoredRun]) -> list[StoredRun]:
        kept = [run for run in runs if run.settings.log == "full"]
        if runs and not kept:
            raise InputError(f'{self.folder}: log = "summary" does not keep the {name} table; run with log = "full"')
        if len(kept) < len(runs):
            logger.warning('the %s table leaves out the variants with log = "summary"', name)
        return kept


def _rejudged(run: StoredRun, part: str, changes: Mapping[str, Any]) -> pd.DataFrame:
    for key in changes:
        if key not in SCHEME:
            raise unknown("setting to judge by", key, SCHEME)
    fresh_points = {"crossover_points": None} if "crossover" in changes else {}
    settings = validated(Settings, dict(run.settings) | fresh_points | dict(changes), recorded=run.variant.recorded)
    if part == "sizes":
        return forecasts.sizes(run, None, settings)
    return forecasts.forecasts(run, None, derived.is_small(run), settings)

"""A results folder, opened: its runs and its tables."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from operator import attrgetter
from pathlib import Path
from typing import Any, Self

import pandas as pd

from gpexp.analysis import derived
from gpexp.analysis.best.rises import has_subtree_behaviours
from gpexp.analysis.descent.phylogeny import phylogeny
from gpexp.analysis.predictions import expectations
from gpexp.analysis.predictions.digest import digest
from gpexp.analysis.predictions.outlook import followed
from gpexp.analysis.problem_names import problem_names
from gpexp.analysis.schemata.chosen import with_schemata
from gpexp.analysis.schemata.listings import checked_kind
from gpexp.analysis.schemata.top import COLUMNS, RANKINGS, TOP_KINDS, Ranker
from gpexp.analysis.stored_problem import behaviour_of
from gpexp.analysis.tables import table_named
from gpexp.analysis.tables.base import Option, Wanted
from gpexp.analysis.verdicts.table import Evidence, verdicts
from gpexp.common.parallel import in_parallel
from gpexp.errors import InputError, unknown
from gpexp.schemata.like import is_like
from gpexp.store import report_record
from gpexp.store.manifest import Manifest, Variant, swept_cells
from gpexp.store.reader import StoredRun

logger = logging.getLogger("gpexp")

_WORTH_WORKERS = 200_000
"""The tables of scripts' runs with more programs than this are derived in parallel."""


class StoredStudy:
    """The stored runs of a study. It needs nothing but the folder."""

    def __init__(
        self, folder: Path, *, jobs: int | None = None, progress: bool = False, manifest: Manifest | None = None
    ) -> None:
        self.folder, self.jobs, self.progress = folder, jobs, progress
        self.manifest = manifest or Manifest.read(folder)

    @classmethod
    def opened(cls, folder: str | os.PathLike[str], *, jobs: int | None = None, progress: bool = False) -> Self:
        """Open a results folder, and warn of any run that is unsound or unfinished."""
        study = cls(Path(folder), jobs=jobs, progress=progress)
        if study.unsound:
            logger.warning("%s: %s", folder, study.unsound_notice)
        if study.unfinished:
            logger.warning("%s: %s", folder, study.unfinished_notice)
        return study

    @property
    def variants(self) -> tuple[Variant, ...]:
        return self.manifest.variants

    @cached_property
    def problems(self) -> dict[str, str]:
        """The name of each variant's problem. Scores can be compared only between variants of the same problem."""
        return problem_names(self.variants)

    @cached_property
    def planned(self) -> list[StoredRun]:
        return [
            StoredRun(variant.run_folder(self.folder, number), variant, number)
            for variant in self.variants
            for number in variant.run_numbers
        ]

    @cached_property
    def stored(self) -> list[StoredRun]:
        """The sound runs that have at least one generation."""
        runs = [run for run in self.planned if not run.faults and run.record.segments]
        pending = [(run,) for run in runs if run.lacks_tables]
        if sum((run.record.last + 1) * run.settings.population for (run,) in pending) > _WORTH_WORKERS:
            list(in_parallel(attrgetter("tables"), pending, self.jobs, self.title("tracing births")))
        return runs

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
        """Raise the first fault if some of these runs are damaged and none is both sound and stored."""
        if (faulty := [run for run in runs if run.faults]) and not any(
            not r.faults and r.record.segments for r in runs
        ):
            raise faulty[0].faults[0]

    @property
    def source_key(self) -> str:
        return report_record.source_key(self.folder, self.manifest, self.planned)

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

    def title(self, stage: str) -> str | None:
        """The label of a progress bar, or None for no bar."""
        return f"{self.manifest.name}: {stage}" if self.progress else None

    def table(
        self,
        name: str,
        *,
        variant: str | None = None,
        run: int | None = None,
        generation: int | None = None,
        kind: str | None = None,
        schemata: str | Sequence[str] = (),
        individual: int | None = None,
    ) -> pd.DataFrame:
        """One table.

        Parameters
        ----------
        name
            One of those in docs/tables.md.
        variant, run, generation
            Keep only the rows of these.
        kind
            Of schemata: "fixed" or "rooted".
        schemata
            Schemata of any definition, to measure in place of the usual ones.
        individual
            With `generation`, the program whose past a table of descent follows. By default it is the run's best.

        Examples
        --------
        >>> counts = results.table("schemata", run=0, variant="trees", schemata="(OR # #)")
        """
        pieces = self.pieces(
            name, variant=variant, run=run, generation=generation, kind=kind, schemata=schemata, individual=individual
        )
        return pd.concat(pieces, ignore_index=True)

    def pieces(
        self,
        name: str,
        *,
        variant: str | None = None,
        run: int | None = None,
        generation: int | None = None,
        kind: str | None = None,
        schemata: str | Sequence[str] = (),
        individual: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The same as `table`, in pieces, for one that is too large to hold at once.

        Parameters
        ----------
        name, variant, run, generation, kind, schemata, individual
            As for `table`.

        Examples
        --------
        >>> largest = max(piece["size"].max() for piece in results.pieces("individuals"))
        """
        table = table_named(name)
        wanted = Wanted(generation, None if kind is None else checked_kind(kind), (), individual)
        texts = [schemata] if isinstance(schemata, str) else list(schemata)
        given: dict[Option, bool] = {
            "run": run is not None,
            "generation": generation is not None,
            "kind": kind == "rooted",
            "schema": bool(texts),
            "individual": individual is not None,
        }
        for option in given:
            if given[option] and option not in table.options:
                raise InputError(f"the {name} table cannot be narrowed to one {option}")
        runs = self.chosen(variant, run, generation)
        runs = runs if table.in_summary else self._lossless(name, runs)
        if table.of_study is not None:
            runs = self.lossless
        if table.check is not None and not texts:
            table.check(runs, wanted)
        if generation is None and not texts:
            derived.prepare(runs, table.needs(wanted.kind or "fixed"), self.jobs, self.title("deriving"))
        if table.rows is None:
            whole = self._with_swept(table.of_study(runs))  # type: ignore[misc]
            yield whole if variant is None else whole[whole.variant == variant]
            return
        keys = ["variant", "run", *["generation"] * ("generation" in table.options), *self.variants[0].swept]
        columns = [*table.columns.split(), *(column for column, has in table.sometimes if any(map(has, self.stored)))]
        columns += table.with_schemata.split() if texts else []
        if any(map(is_like, texts or [text for each in self.variants for text in each.settings.watch])):
            columns = list(dict.fromkeys([*columns, *table.with_behaviours.split()]))
        found = False
        for each in runs:
            extended, parsed = with_schemata(each, texts)
            for rows in filter(len, table.rows(extended, wanted._replace(schemata=parsed))):
                found = True
                yield self._labelled(rows, each, keys, columns)
        if not found:
            if table.when_empty:
                logger.info("the %s table is empty: %s", name, table.when_empty)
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

        Parameters
        ----------
        variant, run, generation
            Where to look. The generation is by default the last.
        since
            The generation that growth is measured from, by default the first.
        kind, by
            fixed, rooted, subtree or behaviour; and frequent, fittest or growing. The default is all.
        limit
            The rows of each ranking.
        least_count, least_order
            What a schema must reach. The count is by default 5% of the population, and at least 2.

        Examples
        --------
        >>> leading = results.top(kind="rooted", by="frequent", limit=3)
        """
        for word, value, known in (("kind", kind, TOP_KINDS), ("ranking", by, RANKINGS)):
            if value not in (None, *known):
                raise unknown(word, str(value), known)
        if not 1 <= limit <= 1000 or (least_count is not None and least_count < 1):
            raise InputError("limit should be from 1 to 1,000, and the least count at least 1")
        tables, keys = [], ["variant", "run", "generation", *self.variants[0].swept]
        for each in self._lossless("top", self.chosen(variant, run, generation)):
            last = each.log.last if generation is None else generation
            first = each.numbers[0] if since is None else since
            if first not in each.numbers or first > last:
                raise InputError(f"since = {since}: should be a stored generation no later than {last}")
            pair = list(each.generations([first, last]))
            size = len(pair[-1].scores)
            least = least_count or min(max(-(-size // 20), 2), size)
            has_behaviours = has_subtree_behaviours(each)
            if kind == "behaviour" and not has_behaviours:
                raise InputError("the behaviours of subtrees are known only for a shipped problem, with no grammar")
            ranker = Ranker(
                pair[-1], pair[0], each.settings.goal, limit, least, least_order, partial(behaviour_of, each)
            )
            kinds = [kind] if kind else TOP_KINDS[: 3 + has_behaviours]
            found = (ranker.table(one, (by,) if by else RANKINGS) for one in kinds)
            tables += [self._labelled(rows.assign(generation=last), each, keys, COLUMNS) for rows in found if len(rows)]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*keys, *COLUMNS])

    def phylogeny(self, *, variant: str | None = None, run: int = 0, roots_only: bool = False) -> pd.DataFrame:
        """One run's family tree, in the ALife standard phylogeny format.

        Parameters
        ----------
        variant, run
            Which run.
        roots_only
            Give each individual only the parent that gave its root, as tools for trees need.

        Examples
        --------
        >>> tree = results.phylogeny(variant="trees", roots_only=True)
        """
        return phylogeny(self._one_run("births", variant, run, None), roots_only=roots_only)

    def _one_run(self, table: str, variant: str | None, run: int, generation: int | None) -> StoredRun:
        if variant is None and len(self.variants) > 1:
            raise InputError(f"this is of one run; name a variant, such as {self.variants[0].name!r}")
        if not (runs := self._lossless(table, self.chosen(variant, run, generation))):
            raise InputError(f"{self.folder} has nothing stored for that run")
        return runs[0]

    def verdicts(self, judged_as: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Whether each theorem agrees with the runs.

        Parameters
        ----------
        judged_as
            Changes to the scheme, to hold the same runs against another theory.

        Examples
        --------
        >>> wrong = results.verdicts(judged_as={"crossover_rate": 0.1})
        """
        if judged_as is None:
            return self._verdicts.copy()

        def evidence(run: StoredRun) -> Evidence:
            scheme = run.scheme_with(judged_as)
            predictions, parts = expectations.predictions(run, None, derived.is_small(run), scheme)
            return Evidence(
                digest(predictions), expectations.sizes(run, None, scheme), parts, followed(run, None, scheme)[1]
            )

        return self._with_swept(verdicts(self._lossless("verdicts", self.chosen(None, None, None)), evidence))

    @cached_property
    def _verdicts(self) -> pd.DataFrame:
        return self.table("verdicts")

    def _with_swept(self, table: pd.DataFrame) -> pd.DataFrame:
        cells = [swept_cells(variant, self.variants) for variant in self.variants]
        swept = pd.DataFrame(cells, [variant.name for variant in self.variants])
        return table.join(swept, on="variant")[["variant", *swept.columns, *table.columns[1:]]]

    def _labelled(self, rows: pd.DataFrame, run: StoredRun, keys: list[str], columns: list[str]) -> pd.DataFrame:
        labels = {"variant": run.variant.name, "run": run.number} | swept_cells(run.variant, self.variants)
        labels |= {"generation": rows.generation.astype("int64")} if "generation" in keys else {}
        front = pd.DataFrame({key: labels[key] for key in keys}, rows.index)
        return pd.concat([front, rows[columns]], axis="columns")

    def chosen(self, variant: str | None, run: int | None, generation: int | None) -> list[StoredRun]:
        """The stored runs that fit the arguments, or an error that says what the study has."""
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

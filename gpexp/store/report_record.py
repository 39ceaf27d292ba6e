"""What a folder's report was made from, so that an old one never passes for current."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from gpexp.store import files, probes, trial
from gpexp.store.cache import code_key
from gpexp.store.manifest import Manifest
from gpexp.store.reader import StoredRun

PAGE = "report.html"
RECORD = "report.json"
OUT_OF_DATE = "out of date: it was made from other runs or by another gpexp; gpexp report writes it again"
_BANNER = (
    '<main>\n<p class="notice">This report is out of date: the runs have changed. gpexp report writes it again.</p>'
)


def source_key(folder: Path, manifest: Manifest, runs: Sequence[StoredRun]) -> str:
    """A checksum of the study, its runs as they are now, and the code that reads them."""
    variants = [(each.name, each.swept, each.extent, each.settings.theory_generations) for each in manifest.variants]
    contents = [
        None if run.faults else (run.content_key, run.finished, run.record.failure, probes.key_of(run)) for run in runs
    ]
    opening = manifest.question, manifest.show, [each.validation for each in manifest.variants]
    tried = (folder / trial.FILE_NAME).is_file() and files.checksum((folder / trial.FILE_NAME).read_bytes())
    return files.checksum(json.dumps([code_key(), variants, contents, opening, tried]).encode())


def write(folder: Path, checksums: Mapping[str, str], source: str | None) -> None:
    """Record a new report's files, and remove the figures that only the report before it had."""
    with contextlib.suppress(files.DamagedFile):
        for name in files.read_json(folder / RECORD)["checksums"].keys() - checksums.keys():
            (folder / "figures" / Path(name).name).unlink(missing_ok=True)
    files.write_json(folder / RECORD, {"checksums": dict(checksums), "source": source})


def is_current(folder: Path, source: str) -> bool:
    try:
        return bool(files.read_json(folder / RECORD).get("source") == source)
    except files.DamagedFile:
        return False


def mark_out_of_date(folder: Path) -> None:
    """Put an out-of-date banner on the report's page, for whoever opens it in a browser."""
    with contextlib.suppress(files.DamagedFile):
        checksums = files.read_json(folder / RECORD)["checksums"]
        page = files.read(folder / PAGE, checksums[PAGE]).decode()
        if _BANNER not in page:
            checksums[PAGE] = files.write(folder / PAGE, page.replace("<main>", _BANNER, 1).encode())
            write(folder, checksums, None)

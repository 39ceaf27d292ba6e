"""Where the tables that are derived from a script's history are kept."""

import atexit
import contextlib
import json
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path

from gpexp.common.source_digest import source_digest
from gpexp.store import files
from gpexp.store.manifest import Variant
from gpexp.store.run_log import RunLog

_elsewhere: dict[Path, Path] = {}
"""For folders that cannot be written, where this process has the tables."""


def _is_sound(folder: Path) -> bool:
    with contextlib.suppress(files.DamagedFile):
        return bool((log := RunLog.read(folder)).segments) and not any(log.damage(folder))
    return False


def place_of(record: RunLog, folder: Path, variant: Variant) -> Path:
    """The folder for a run's derived tables. Its name is a checksum of the history and of the code that expands it."""
    key = files.checksum(json.dumps([source_digest(), variant.fingerprint, asdict(record)]).encode())
    return folder / "derived" / f"tables.{key[:16]}"


def expanded(record: RunLog, folder: Path, variant: Variant) -> Path:
    """The folder with a run's tables. Other processes may derive them too, so they are made elsewhere and moved."""
    from gpexp.store.script.expansion import expand

    place = place_of(record, folder, variant)
    if _is_sound(found := _elsewhere.get(place, place)):
        return found
    try:
        place.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(files.PARTIAL, ".", place.parent) as scratch:
            (new := Path(scratch, "new")).mkdir()
            expand(record, folder, variant, new)
            if not _is_sound(place):
                # If the script has stored more meanwhile, the other tables may be newer than these.
                for old in place.parent.glob("tables.*") if RunLog.read(folder) == record else [place]:
                    shutil.rmtree(old, ignore_errors=True)
                new.rename(place)
    except OSError:
        if not _is_sound(place):
            _elsewhere[place] = Path(tempfile.mkdtemp())
            atexit.register(shutil.rmtree, _elsewhere[place], ignore_errors=True)
            expand(record, folder, variant, _elsewhere[place])
    return _elsewhere.get(place, place)

"""Running a DEAP script, unedited, and recording it.

The script has a process of its own, and this one stores what it tells. Only what is needed to start the script is
loaded before that, so the rest loads while it runs.
"""

import contextlib
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from gpexp.errors import InputError, cause_of
from gpexp.experiments.outcome import Outcome, in_words
from gpexp.experiments.storing import POLL_SECONDS, Destination, Scratch, Storing

if TYPE_CHECKING:
    from gpexp.analysis.results import Results

logger = logging.getLogger("gpexp")

MAX_REPEATS = 100_000
_LAUNCH = "from gpexp.bridge.watching.launch import main; main()"


class Recorded(NamedTuple):
    status: int
    """The script's exit status: the first that is not 0, if it was repeated."""
    folder: Path | None
    """None if nothing was recorded."""
    results: "Results | None" = None
    """Only if the report was written."""


def record(
    script: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    arguments: Sequence[str] = (),
    runs: int = 1,
    jobs: int | None = None,
    variant: str = "default",
    objective: int | None = None,
    settings: Mapping[str, Any] | None = None,
    report: bool = True,
) -> Recorded:
    """Run a script as `python script.py ARGUMENTS` would, and store its GP runs in `out`, by default `results/NAME`.

    With several `runs`, the first is the script as it is, and in each other every seed that it sets is combined with
    the repeat's number. `variant`, `objective` and `settings` are as for a Recorder.
    """
    folder = (Path("results", Path(script).stem) if out is None else Path(out)).absolute()
    _check(Path(script), runs, jobs)
    destination = Destination.of(folder, variant, settings, objective)
    spools = Scratch(folder)
    try:
        with _Repeats(script, arguments, folder, spools.path) as repeats:
            statuses = repeats.start(runs, jobs)
            outcomes = [_taken_in(repeats.spool(n), status, destination) for n, status in enumerate(statuses)]
            if has_runs := any(each.stored or each.repeated for each in outcomes):
                repeats.keep_outputs()
    finally:
        spools.remove()
    for line in in_words(*outcomes):
        logger.warning("gpexp: %s", line)
    codes = [each.result() for each in statuses]
    for number, code in enumerate(codes):
        if number and code and has_runs:
            logger.warning("gpexp: repeat %d exited with status %d; see %s", number, code, repeats.output(number))
    status = next(filter(None, codes), 0)
    if not has_runs:
        return Recorded(status, None)
    if not report or repeats.interrupted:
        return Recorded(status, folder)

    from gpexp.analysis.results import load

    results = load(folder, jobs=jobs, progress=sys.stderr.isatty())
    try:
        results.report()
    except Exception as error:  # The status is still the script's.
        logger.warning("gpexp: no report was written: %s", cause_of(error))
        return Recorded(status, folder)
    return Recorded(status, folder, results)


def _check(script: Path, runs: int, jobs: int | None) -> None:
    if not script.is_file():
        raise InputError(f"{script}: no such file")
    if script.suffix == ".ipynb":
        raise InputError(f"{script} is a notebook; within it, use: with gpexp.Recorder(folder, toolbox=toolbox):")
    if not 1 <= runs <= MAX_REPEATS:
        raise InputError(f"runs = {runs}: should be from 1 to {MAX_REPEATS:,}")
    if jobs is not None:
        from gpexp.parallel import workers

        workers(jobs)


class _Repeats:
    """The processes of a script. A signal that is meant to stop this one is passed on to them."""

    def __init__(self, script: str | os.PathLike[str], arguments: Sequence[str], folder: Path, spools: Path) -> None:
        self.words, self.folder, self.spools = [os.fspath(script), *map(str, arguments)], folder, spools
        self.running: set[subprocess.Popen[bytes]] = set()
        self.interrupted = 0
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "_Repeats":
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGINT", "SIGTERM", "SIGHUP"):
                if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
                    self._handlers[number] = signal.signal(number, self._pass_on)
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is not None:
            self._pass_on(signal.SIGTERM, None)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _pass_on(self, number: int, _: object) -> None:
        self.interrupted = number
        if number != signal.SIGINT or not _has_the_terminal():  # Ctrl-C has already reached them all.
            for process in list(self.running):
                process.send_signal(number)

    def spool(self, number: int) -> Path:
        return self.spools / str(number)

    def output(self, number: int) -> Path:
        return self.folder / "output" / f"{number}.txt"

    def keep_outputs(self) -> None:
        """Until the folder has runs, anything else in it would mark it as someone else's."""
        for path in self.spools.glob("*.txt"):
            self.output(0).parent.mkdir(exist_ok=True)
            path.replace(self.output(int(path.stem)))

    def start(self, runs: int, jobs: int | None) -> list["Future[int]"]:
        statuses = [Future[int]() for _ in range(runs)]
        work: Callable[[], object] = lambda: self._run(0, statuses[0])  # noqa: E731
        if runs > 1:
            import joblib

            from gpexp.parallel import workers

            tasks = [joblib.delayed(self._run)(*each) for each in enumerate(statuses)]
            work = lambda: joblib.Parallel(workers(jobs), "threading", batch_size=1)(tasks)  # noqa: E731
        threading.Thread(target=work, daemon=True).start()
        return statuses

    def _run(self, number: int, status: "Future[int]") -> None:
        """The first has this process's own streams. What the others print goes to a file."""
        try:
            if self.interrupted:
                status.set_result(0)
                return
            self.spool(number).mkdir()
            with contextlib.ExitStack() as stack:
                streams: dict[str, Any] = {}
                if number:
                    output = stack.enter_context(self.spool(number).with_suffix(".txt").open("wb"))
                    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
                words = [sys.executable, "-P", "-c", _LAUNCH, str(self.spool(number)), str(number), *self.words]
                self.running.add(process := subprocess.Popen(words, env=os.environ, **streams))
                code = process.wait()
                self.running.remove(process)
            status.set_result(code if code >= 0 else 128 - code)
        except Exception as error:
            status.set_exception(error)


def _has_the_terminal() -> bool:
    if os.name == "nt":
        return True
    try:
        with Path("/dev/tty").open("rb") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def _taken_in(spool: Path, status: "Future[int]", destination: Destination) -> Outcome:
    """Store what one repeat tells, until it has ended. Repeats are stored in order, so run numbers never vary."""
    storing = Storing(spool, destination)
    while not wait([status], POLL_SECONDS).done:
        storing.keep_up()
    storing.close(f"the script was cut off, with exit status {status.result()}")
    return storing.outcome

"""`probe`: further calls of a user's score, once a study's runs are finished."""

from gpexp import problems
from gpexp.analysis.stored_study import StoredStudy
from gpexp.common.parallel import in_parallel
from gpexp.common.streams import Purpose
from gpexp.store import probes
from gpexp.store.reader import StoredRun
from gpexp.usercode import loading
from gpexp.usercode.seeding import seeded


def probe_runs(study: StoredStudy, *, apart: bool) -> None:
    """A shipped problem needs no probe: gpexp scores its programs whenever it has to."""
    if not any(each.settings.probe for each in study.variants):
        return
    wanted = [run for run in study.stored if run.settings.probe and loading.is_reference(run.settings.problem)]
    tasks = [(run,) for run in wanted if run.finished and not probes.is_probed(run, run.settings.probe)]
    list(in_parallel(_probe, tasks, study.jobs, study.title("probing"), apart=apart))


def _probe(run: StoredRun) -> None:
    problem = problems.build(loading.afresh(run.settings))
    with seeded(int(run.stream(1, Purpose.PROBE).integers(2**63))):
        probes.probe(run, [lambda program: problem.scores(program)[0]], run.settings.probe)

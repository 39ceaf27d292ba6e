"""A real Dask scheduler and workers, on loopback."""

import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from distributed import Client
from distributed.comm import CommClosedError

import gpexp
from gpexp.experiments.run import cluster
from tests.processes import same_tables, wait_for


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, and a function that adds a worker with some threads."""
    home, processes = tmp_path / "workers", []
    home.mkdir()

    def start(*arguments):
        words = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        words += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(words, cwd=home, stderr=subprocess.DEVNULL))
        return processes[-1]

    file = tmp_path / "scheduler.json"
    try:
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        yield address, lambda threads: start("worker", address, "--nthreads", str(threads), "--no-nanny")
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(study, dask, tmp_path, monkeypatch):
    address, add_worker = dask
    workers = [add_worker(2), add_worker(2)]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=120)
    (tmp_path / "helper.py").write_text("")
    source = tmp_path / "mine.py"
    source.write_text((Path(__file__).parents[2] / "examples" / "my_problem.py").read_text() + "import helper")
    keys = {"problem": f"{source}:problem", "runs": 1, "generations": 40, "population": 40, "max_depth": 5}
    keys |= {
        "subtree_mutation_rate": 0.2,
        "variant": [{"name": "mine", "generations": 2}, {"name": "xor", "problem": "xor", "runs": 5}],
    }
    local, folder = study(**keys), tmp_path / "results"

    def sabotage():
        wait_for(lambda: any(folder.rglob("run.json")))
        source.unlink()
        (tmp_path / "helper.py").unlink()
        workers[0].kill()

    # Short rounds, so that runs go to and fro several times.
    monkeypatch.setattr(cluster, "ROUND_SECONDS", 0.1)
    saboteur = threading.Thread(target=sabotage)
    saboteur.start()
    remote = gpexp.run(keys, folder, scheduler=address, jobs=1, report=False, progress=False)
    saboteur.join()
    assert max(len(run.log.segments) for run in remote.stored) > 1
    same_tables(remote, local, "programs", "births")
    assert gpexp.verify(folder).empty


@pytest.mark.long
def test_one_thread_is_enough_and_a_worker_that_arrives_later_is_used(study, dask, tmp_path, monkeypatch):
    address, add_worker = dask
    keys, folder, users = {"problem": "xor", "runs": 6, "generations": 3}, tmp_path / "results", []
    add_worker(1)
    submit = Client.submit

    def watched(client, *arguments, **options):
        """The second worker comes only once the first has finished a run."""
        if len(users) == 1:
            add_worker(1)
            client.wait_for_workers(2, timeout=120)
        users.append(future := submit(client, *arguments, **options))
        return future

    monkeypatch.setattr(Client, "submit", watched)
    with Client(address) as client:
        same_tables(
            gpexp.run(keys, folder, scheduler=address, jobs=1, report=False, progress=False), study(**keys), "births"
        )
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert all(executed.values())


def test_an_unreachable_scheduler_fails_before_anything_is_written(command, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        finished = command("run", "xor", "--scheduler", f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert (finished.status, "no Dask scheduler answers" in finished.err) == (2, True)
    assert not any(tmp_path.iterdir())


def test_a_scheduler_that_goes_away_is_named():
    class Lost:
        def nthreads(self):
            raise CommClosedError("in <TCP (closed)>: Stream is closed")

    with pytest.raises(gpexp.RunsFailed, match="the Dask scheduler went away"):
        next(cluster.Cluster(Lost()).outcomes([None]))

"""Whom the explorer answers, what it leaves alone, and its slow work."""

import http.client
import json
import os
import shutil
import signal
import socket
import time
from functools import partial
from urllib.parse import urlsplit

import psutil
import pytest

import gpexp
from gpexp.analysis.explorer import background
from gpexp.analysis.explorer.background import Background, Pending
from gpexp.analysis.explorer.views import PANELS
from tests.explorer.support import QUIETLY, ROOT, made
from tests.processes import gpexp_process, wait_for


def fetched(address, path="/", *, token=True, choice=None, **headers):
    parts = urlsplit(address)
    connection = http.client.HTTPConnection(parts.hostname, parts.port, timeout=120)
    method, body = ("GET", None) if choice is None else ("POST", json.dumps(choice))
    connection.request(method, path + f"?{parts.query}" * token, body, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def ready(address, panel, **choice):
    found = []

    def is_ready():
        found.append(json.loads(fetched(address, f"/panels/{panel}", choice=choice).body))
        return not found[-1].get("waiting")

    wait_for(is_ready, 300)
    return found[-1]


def test_it_answers_only_its_own_names_and_its_token(tmp_path):
    with gpexp.explore(made("xor", tmp_path).folder, port=0, browser=False) as explorer:
        address, port = explorer.address, urlsplit(explorer.address).port
        listening = [each.laddr for each in psutil.Process().net_connections() if each.status == "LISTEN"]
        assert [each.ip for each in listening if each.port == port] == ["127.0.0.1"]
        for path, choice in (("/", None), ("/static/main.js", None), ("/plotly.js", None), ("/panels/outline", {})):
            assert fetched(address, path, choice=choice).status == 200
            assert fetched(address, path, choice=choice, token=False).status == 403
            assert fetched(address + "x", path, choice=choice).status == 403
            assert fetched(address, path, choice=choice, Host=f"example.org:{port}").status == 400
        for host in ("localhost:9000", "127.0.0.1"):
            cookie = fetched(address, Host=host).getheader("Set-Cookie").partition(";")[0]
            assert fetched(address, "/plotly.js", token=False, Host=host, Cookie=cookie).status == 200
        with pytest.raises(gpexp.InputError, match=f"port {port} is in use"):
            gpexp.explore(tmp_path / "study", port=port, browser=False)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_the_command_prints_its_address_runs_no_code_of_the_folder_and_changes_no_run(tmp_path):
    (source := tmp_path / "source").mkdir()
    for name in ("my_problem.py", "my_operator.py"):
        trap = f"\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        (source / name).write_text((ROOT / "examples" / name).read_text() + trap)
    study = {"problem": f"{source}/my_problem.py:problem", "crossover": f"{source}/my_operator.py:shallow"}
    folder = gpexp.run(study | {"population": 10, "generations": 2, "runs": 1}, tmp_path / "out", **QUIETLY).folder
    shutil.rmtree(source)
    (tmp_path / "ran").unlink()

    def stored():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "derived" not in path.parts}

    before = stored()
    with gpexp_process("explore", folder, "--no-browser", "--port", 0) as process:
        try:
            address = process.stdout.readline().strip()
            panels = {name: ready(address, name, schema="(add # #)") for name in PANELS}
            workers = psutil.Process(process.pid).children(recursive=True)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == ("", "Press Ctrl-C to stop.\n")
    assert process.returncode == 0
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in workers))
    assert panels["answers"]["answers"][0]["entries"][0][0] == "Did it work?"
    assert "does not know what the symbols mean" in panels["simplified"]["missing"]
    assert not (tmp_path / "ran").exists()
    assert stored() == before


def test_a_folder_that_is_none_is_refused(command, tmp_path):
    finished = command("explore", tmp_path, "--no-browser", "--port", 0)
    assert (finished.status, finished.out) == (2, "")
    assert "not a gpexp results folder" in finished.err


def test_slow_work_gives_way_once_nobody_asks_for_it(monkeypatch):
    monkeypatch.setattr(background, "MOST_WORKERS", 1)
    monkeypatch.setattr(background, "_ABANDONED_SECONDS", 0.2)
    jobs = Background()

    def result(key, work, version=None):
        while True:
            try:
                return jobs.result(key, "working", work, version)
            except Pending:
                time.sleep(0.02)

    try:
        with pytest.raises(Pending, match="sleeping"):
            jobs.result("endless", "sleeping", partial(time.sleep, 1000))
        assert result("sum", partial(sum, [1, 2])) == 3
        assert jobs.result("sum", "adding", partial(sum, [5]), "newer") == 3
        wait_for(lambda: result("sum", partial(sum, [5]), "newer") == 5)
        with pytest.raises(gpexp.InputError, match="was stopped"):
            result("crash", partial(os._exit, 1))
        assert result("after", partial(abs, -4)) == 4
    finally:
        jobs.close()

"""How a script's messages reach the process that stores them, and how its imports are noticed."""

import importlib
import sys

from gpexp.bridge.watching import spool
from gpexp.bridge.watching.imports import after_import


def test_messages_come_in_order_while_they_are_written_and_files_that_are_read_go(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "FILE_BYTES", 100)
    sender, unread = spool.Spool(tmp_path), spool.Unread(tmp_path)
    for start in range(0, 40, 5):
        for size in range(start, start + 5):
            sender.send(bytes(size))
        assert list(map(len, unread)) == list(range(start, start + 5))
    assert [path.name for path in tmp_path.iterdir()] == [str(sender.number)] != ["0"]


def test_a_message_that_is_cut_short_is_left_out(tmp_path):
    sender = spool.Spool(tmp_path)
    sender.send("whole")
    first = (tmp_path / "0").stat().st_size
    sender.send("cut")
    data = (tmp_path / "0").read_bytes()
    for size in range(first, len(data)):
        (tmp_path / "0").write_bytes(data[:size])
        assert list(spool.Unread(tmp_path)) == ["whole"]


def test_an_action_follows_an_import_once_even_if_the_module_was_looked_for_before(tmp_path, monkeypatch):
    (tmp_path / "awaited.py").write_text("value = 7")
    monkeypatch.syspath_prepend(tmp_path)
    finders, values = list(sys.meta_path), []
    after_import("awaited", lambda module: values.append(module.value))
    assert importlib.util.find_spec("awaited")
    assert not values
    importlib.reload(importlib.import_module("awaited"))
    after_import("awaited", lambda module: values.append(-module.value))
    del sys.modules["awaited"]
    assert (values, sys.meta_path) == ([7, -7], finders)

"""The notice that a run has ended, paused or failed. It goes to a server that the test starts."""

import json
import logging
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from nextfield.acquire import HardwareError, Session, check
from nextfield.acquire.microscope import CoreMicroscope
from nextfield.acquire.offline import replay
from support.runs import nextfield, table_plan

SECRET = "token4711"


@pytest.fixture
def server(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.notices.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.may_answer.wait(30)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.notices, server.status, server.may_answer = queue.Queue(), 200, threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("NEXTFIELD_NOTIFY", f"json://127.0.0.1:{server.server_port}/{SECRET}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.may_answer.set()
        server.shutdown()


def test_a_pause_and_the_end_are_told_without_waiting_for_an_answer(server, tmp_path, monkeypatch):
    server.may_answer.clear()
    run = Session(table_plan(tmp_path), tmp_path / "night", report=False)
    run.pause()
    run.step()
    assert server.notices.get(timeout=60)["title"] == "nextfield: night has paused"
    run.resume()
    run.run()
    notice = server.notices.get(timeout=60)
    assert (notice["title"], notice["message"]) == (
        "nextfield: night has ended",
        run.summary["message"],
    )

    sent = []
    monkeypatch.setattr("nextfield.acquire.session.driver.send_notice", lambda *a: sent.append(a))
    replay(run.folder, tmp_path / "again", report=False)
    assert sent == []


def test_a_failure_is_told_with_its_cause(server, tmp_path, monkeypatch):
    def fail(*_):
        raise HardwareError("The stage is stuck.")

    monkeypatch.setattr(CoreMicroscope, "take", fail)
    with pytest.raises(HardwareError):
        Session(table_plan(tmp_path), tmp_path / "night", report=False).run()
    notice = server.notices.get(timeout=60)
    assert notice["title"] == "nextfield: night has failed"
    assert "The stage is stuck." in notice["message"]


def test_a_refused_notice_fails_no_run_and_the_address_is_written_nowhere(server, tmp_path):
    server.status = 500
    table_plan(tmp_path, stop={"seconds": 3})
    done = nextfield("run", tmp_path / "plan.yaml", "--out", tmp_path / "s")
    assert done.returncode == 0
    assert server.notices.get(timeout=60)["title"] == "nextfield: s has ended"
    written = [file.read_bytes() for file in (tmp_path / "s").rglob("*") if file.is_file()]
    for text in (*written, done.stdout.encode(), done.stderr.encode()):
        assert SECRET.encode() not in text
        assert f"127.0.0.1:{server.server_port}".encode() not in text


def test_the_check_says_that_an_address_is_of_no_use_without_showing_it(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("NEXTFIELD_NOTIFY", f"no-such-service://{SECRET}")
    text = str(check(table_plan(tmp_path)))
    assert "holds no address that Apprise knows" in text
    assert SECRET not in text + caplog.text

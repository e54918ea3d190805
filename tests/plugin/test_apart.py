"""Reports and exports are written by another process."""

import subprocess
import sys
from functools import partial

import pytest

from nextfield.acquire import SessionError, write_report
from nextfield.acquire.plugin.apart import in_another_process

QUEUED_AT_EXIT = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from nextfield.acquire.plugin.apart import in_another_process

lane = ThreadPoolExecutor(1)
lane.submit(time.sleep, 0.5)
lane.submit(in_another_process, partial(Path(sys.argv[1]).write_text, "done"))
"""


def test_a_refusal_comes_back_as_it_was_raised(tmp_path):
    with pytest.raises(SessionError, match="is not a session folder"):
        in_another_process(partial(write_report, tmp_path))


def test_what_a_job_prints_does_not_spoil_its_result():
    assert in_another_process(partial(print, "noise")) is None


def test_a_job_that_is_queued_when_python_exits_is_still_done(tmp_path):
    subprocess.run([sys.executable, "-c", QUEUED_AT_EXIT, tmp_path / "late.txt"], check=True)
    assert (tmp_path / "late.txt").read_text() == "done"

import os
import signal
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public images and users' files, which is not part of the repository."""
    folder = os.environ.get("NEXTFIELD_DATA")
    if not folder:
        pytest.skip("NEXTFIELD_DATA is not set")
    return Path(folder)


os.environ.pop("NEXTFIELD_NOTIFY", None)  # The tests' runs must not notify whoever runs them.


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A background job starts with Ctrl-C ignored, and several tests press it."""
    signal.signal(signal.SIGINT, signal.default_int_handler)

"""A real napari window. Qt is imported only by a test that asks for one."""

import gc
import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from nextfield.acquire.session import Session

# napari and what it imports are not ours to mend. Warnings that point at nextfield still fail.
_FOREIGN = "(?!nextfield|support|test_)"


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.filterwarnings(f"ignore::DeprecationWarning:{_FOREIGN}"))


def _start_xvfb():
    """A new display's name. It ends itself after this process: any sooner would abort Qt."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-terminate"]
    ours, theirs = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, theirs, 1),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    os.posix_spawnp("Xvfb", command, os.environ, file_actions=streams)
    os.close(theirs)
    with os.fdopen(ours) as said:
        return f":{int(said.readline())}"


@pytest.fixture(scope="session")
def napari_installed(tmp_path_factory):
    if not (find_spec("napari") and find_spec("qtpy")):
        pytest.skip("the gui extra is not installed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NAPARI_CONFIG", str(tmp_path_factory.mktemp("napari") / "settings.yaml"))
        from npe2 import PluginManager

        PluginManager.instance().discover()  # as a window does when it opens
        yield


@pytest.fixture(scope="session")
def application(napari_installed):
    """Qt, on a display of this process's own if possible, so that nothing takes its focus."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux" and shutil.which("Xvfb"):
            patch.setenv("DISPLAY", _start_xvfb())
            patch.setenv("QT_QPA_PLATFORM", "xcb")
            patch.setenv("LP_NUM_THREADS", "1")
        elif sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
            pytest.skip("there is neither a display nor Xvfb")
        from napari.qt import get_qapp
        from qtpy.QtCore import Qt

        application = get_qapp()
        application.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        # napari collects all garbage whenever a layer is removed. This spares it the imports.
        gc.collect()
        gc.freeze()
        yield application


@pytest.fixture(scope="session")
def _users(application):
    """Holds the one open window, which tests share because it is slow to make."""
    users = []
    yield users
    for user in users:
        user.quit()


@pytest.fixture
def bare_user(_users, tmp_path, monkeypatch):
    """A window without the dock. An exception in one of Qt's callbacks fails the test."""
    from support.plugin import User

    raised = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: raised.append(error))
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr("nextfield.acquire.plugin.runner.SPEED", 1e6)
    user = _users.pop() if _users else User()
    yield user
    if user.has_quit:
        user.quit()
    else:
        user.tidy()
        _users.append(user)
    if raised:
        raise raised[0]


@pytest.fixture
def user(bare_user):
    """A window with the dock, whose form has every section in sight."""
    bare_user.open_dock()
    bare_user.ask("Patterns")
    bare_user.click(bare_user.dock.setup.folding.more)
    return bare_user


@pytest.fixture
def no_report(user, monkeypatch):
    """Spares a run its slowest step."""
    monkeypatch.setattr("nextfield.acquire.report.write_report", lambda _: None)


@pytest.fixture(scope="session")
def write_plan(tmp_path_factory):
    """Writes the plan of a small synthetic plate, with these keys changed."""

    def write(synthetic=None, **changes):
        classes = {"classes": ["nucleus", "golgi", "er"], "empty_fields": 0}
        keys = {
            "microscope": "demo",
            "specimen": {"synthetic": classes | (synthetic or {})},
            "plate": "12-well",
            "fields_per_well": 2,
            "strategy": "scan",
            "allow_for_focus": False,
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
        }
        path = tmp_path_factory.mktemp("plan") / "plan.yaml"
        path.write_text(yaml.safe_dump(keys | changes), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def _finished(write_plan, tmp_path_factory):
    return Session(write_plan(), tmp_path_factory.mktemp("run") / "s", report=False).run().folder


@pytest.fixture
def finished(napari_installed, _finished, tmp_path):
    """The folder of a whole scan of the small plate: 48 images."""
    return Path(shutil.copytree(_finished, tmp_path / "finished"))

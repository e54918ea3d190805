"""The time of each command, of its Python call and of its napari action, on two sizes of plate.

    python benchmarks/commands.py [small] [large] [--keep DIR] [--no-napari] [--quick]

small: 96 wells of one field. large: 384 wells of two. Both have two channels of 256 × 256 pixels.
A command's time includes starting Python. A Python call's does not, nor the imports. For napari it
is the time until the result is on show, with the longest stall of the window on the way.
It needs a display, and a machine that is otherwise idle.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from limits import ANY, Figure, at_most, hold, unless_overloaded

from nextfield.acquire import Plan, Session, check, combine, open_session, verify, write_report
from nextfield.acquire.export import export
from nextfield.acquire.importing import import_data

SIZES = {"tiny": ("12-well", 1), "small": ("96-well", 1), "large": ("384-well", 2)}
MOST_CHECK_S = 2
MOST_STALL_MS = 100
_COMMAND = Path(sys.executable).with_name("nextfield")


def make(size: str, folder: Path) -> None:
    """A plan, two finished sessions, and the first one's pictures as another program names them."""
    plate, fields = SIZES[size]
    classes = ["nucleus", "golgi", "er", "vesicles"]
    keys = {
        "microscope": "demo",
        "specimen": {"synthetic": {"seed": 41, "classes": classes}},
        "plate": plate,
        "fields_per_well": fields,
        "strategy": "scan",
        "channels": [
            {"name": "GFP", "preset": "FITC", "exposure_ms": 300},
            {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
        ],
    }
    (folder / "pictures").mkdir(parents=True)
    Plan.from_mapping(keys).save(folder / "plan.yaml")
    session = Session(folder / "plan.yaml", folder / "p1", report=False).run()
    other = {"synthetic": {"seed": 42, "classes": classes}}
    Session(Plan.from_mapping(keys | {"specimen": other}), folder / "p2", report=False).run()
    for image in session.state.progress.images.values():
        name = f"Plate_{image.well}_s{image.field + 1}_{image.channel}.tif"
        shutil.copy(session.folder / str(image.path), folder / "pictures" / name)


def fresh(made: Path, work: Path) -> Path:
    """A copy to work in."""
    shutil.rmtree(work, ignore_errors=True)
    return shutil.copytree(made, work)


def seconds_of(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def of_commands(size: str, folder: Path) -> Iterator[Figure]:
    commands = {
        "start": "--help",
        "check": "check plan.yaml",
        "import": "import pictures --out imported",
        "replay": "replay p1",
        "report": "report p1",
        "export tables": "export p1 --to xlsx --out tables.xlsx",
        "export images": "export p1 --to ome-zarr --out plate.zarr",
        "label": "label p1 golgi --well C04",
        "combine": "combine p1 p2 --out both",
    }
    for name, command in commands.items():
        began = time.perf_counter()
        subprocess.run([_COMMAND, *command.split()], cwd=folder, check=True, capture_output=True)
        is_judged = (name, size) == ("check", "small")
        limits = unless_overloaded(at_most(MOST_CHECK_S)) if is_judged else ANY
        yield Figure(f"{size}, {name}, command", time.perf_counter() - began, limits)


def of_python(size: str, folder: Path) -> Iterator[Figure]:
    session = folder / "p1"
    calls = {
        "check": lambda: check(Plan.load(folder / "plan.yaml")),
        "import": lambda: import_data(folder / "pictures", folder / "imported"),
        "open": lambda: open_session(session).calls,
        "replay": lambda: verify(session),
        "report": lambda: write_report(session),
        "export tables": lambda: export(session, "xlsx", folder / "tables.xlsx"),
        "export images": lambda: export(session, "ome-zarr", folder / "plate.zarr"),
        "label": lambda: open_session(session).label("C04", "golgi"),
        "combine": lambda: combine([session, folder / "p2"], folder / "both"),
    }
    for name, call in calls.items():
        yield Figure(f"{size}, {name}, Python", seconds_of(call))


def of_napari(size: str, folder: Path) -> Iterator[Figure]:
    from qtpy.QtGui import QDesktopServices
    from viewer import follow

    from nextfield.acquire.plugin.dock import LABEL
    from nextfield.acquire.plugin.launch import open_window

    viewer, dock = open_window()
    viewer.window.set_geometry(0, 0, 1366, 700)
    QDesktopServices.openUrl = lambda _: True  # No browser is to open the report.

    def busy() -> int | None:
        pages = dock.setup, dock.watch, dock.label
        is_done = all(page.settled for page in pages) and not dock.runner.doing
        is_on_show = dock.session is None or dock.watch.latest is not None
        return None if is_done and is_on_show else 0

    def ask() -> None:
        dock.tabs.setCurrentIndex(LABEL)
        dock.label.ask_about("C04")

    actions = {
        "load the plan": lambda: dock.open(folder / "plan.yaml"),
        "check": dock.setup.check.click,
        "open": lambda: dock.open(folder / "p1"),
        "step back": lambda: dock.watch.slider.setValue(dock.watch.slider.maximum() // 2),
        "report": dock.results.report.click,
        "export tables": lambda: dock.results.export_as(folder / "p1", "xlsx", folder / "tables"),
        "ask": ask,
        "label": lambda: dock.label.classes[0].click(),
    }
    opened = time.monotonic()
    follow(lambda: 0 if time.monotonic() < opened + 1 else busy())
    for name, action in actions.items():
        at_once_s = seconds_of(action)
        gaps_ms, _ = follow(busy)
        yield Figure(f"{size}, {name}, napari", at_once_s + gaps_ms[:, 0].sum() / 1000)
        stall_ms = max(1000 * at_once_s, gaps_ms[:, 0].max())
        limits = ANY if size == "tiny" else unless_overloaded(at_most(MOST_STALL_MS))
        yield Figure(f"{size}, {name}, longest stall in ms", stall_ms, limits)
    viewer.close()


def figures(options: argparse.Namespace, scratch: Path) -> Iterator[Figure]:
    kept = options.keep or scratch
    sizes = ["tiny"] if options.quick else options.sizes or ["small", "large"]
    for size in dict.fromkeys(["tiny", *sizes]):
        if not (kept / size).exists():
            make(size, kept / size)
    if not options.quick:  # This does the imports, which a script pays for once.
        [*of_python("tiny", fresh(kept / "tiny", scratch / "work"))]
    for size in sizes:
        for interface in (of_commands, of_python, *[of_napari] * options.napari):
            yield from interface(size, fresh(kept / size, scratch / "work"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", metavar="SIZE", help="small, large or both")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the plates")
    parser.add_argument("--no-napari", dest="napari", action="store_false")
    parser.add_argument("--quick", action="store_true", help="a plate of 12 wells, without limits")
    with tempfile.TemporaryDirectory() as folder:
        hold(figures(parser.parse_args(), Path(folder)))

"""The list of commands, and how their errors reach the user."""

import atexit
import functools
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ...models.errors import NextfieldError
from .calibrate import calibrate
from .campaign import campaign
from .export import export
from .gui import gui
from .importing import import_
from .init import init
from .inspect import inspect
from .label import label
from .offline import classify, combine, compare, replay
from .report import report
from .running import check, demo, resume, run
from .testshot import test_shot

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"nextfield {version('nextfield')}")
        raise typer.Exit


@app.callback()
def _nextfield(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Image a plate where each second removes the most error. Start with: nextfield demo"""


def _explained(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def explained(*args: Any, **kwargs: Any) -> None:
        try:
            command(*args, **kwargs)
        except (NextfieldError, OSError) as error:
            lines = [f"Error: {error}", *getattr(error, "__notes__", ())]
            typer.echo("\n".join(lines), err=True)
            raise typer.Exit(1) from None

    return explained


_COMMANDS = {
    "At the microscope": (demo, gui, check, test_shot, calibrate, run, resume),
    "Afterwards": (report, label, export, campaign, combine, replay, compare, classify),
    "Your files": (init, inspect, import_),
}
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        _name = _command.__name__.rstrip("_").replace("_", "-")
        app.command(_name, rich_help_panel=_panel)(_explained(_command))


def main() -> None:
    """Run the command line."""
    for stream in (sys.stdout, sys.stderr):
        # On Windows, output sent to a file has a code page that lacks signs such as ≥.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # On its way out, Python would spend a third of a second searching the libraries for garbage.
    atexit.register(gc.freeze)
    app()

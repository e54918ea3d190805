"""Checks an export's arguments, and sees that it appears whole or not at all."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from ...models.features import Segmenter
from ...models.files import patiently, staging_folder
from ..errors import InputError
from ..plan import suggestion
from ..results import SessionView
from .cellprofiler import write_load_data
from .masks import write_masks
from .positions import write_position_list
from .selection import Selection, select
from .workbook import write_tables

FORMATS = ("ome-zarr", "cellprofiler", "positions", "masks", "xlsx")


@dataclass(frozen=True)
class Exported:
    """What was written, in words too, and what the user should know of it."""

    paths: tuple[Path, ...]
    summary: str
    notes: tuple[str, ...]


def export(
    session: str | Path | SessionView,
    to: str,
    out: str | Path,
    *,
    calls: Collection[str] = (),
    statuses: Collection[str] = (),
    hits: bool = False,
    per: str = "field",
    segmenter: Segmenter | None = None,
    table: pd.DataFrame | None = None,
) -> Exported:
    """Export the fields that a session imaged, or its tables. Nothing is ever overwritten.

    Parameters
    ----------
    to
        One of `FORMATS`.
    calls, statuses, hits
        Only the wells with one of these calls, and one of these statuses, that are hits.
    per
        For `positions`: one for each `field`, or one centred on each `cell`.
    segmenter
        For `masks`: your own, if the session ran with one.
    table
        Rows to go by in place of the session's own calls, such as its campaign's.
    """
    writers: dict[str, Callable[[Selection, Path], str]] = {
        "ome-zarr": _write_plate,
        "cellprofiler": partial(write_load_data, folder=Path(out).absolute().parent),
        "positions": partial(write_position_list, per_cell=per.casefold() == "cell"),
        "masks": partial(write_masks, segmenter=segmenter),
        "xlsx": partial(write_tables, narrowed=bool(calls or statuses or hits)),
    }
    out = Path(out).absolute()
    refuse_bad_request(to, per, out)
    write = writers[to.casefold()]
    if not isinstance(session, SessionView):
        session = SessionView.open(session)
    chosen = select(session, calls=calls, statuses=statuses, hits=hits, table=table)
    with writing_to(out), staging_folder(out.parent) as staging:
        summary = write(chosen, staging / out.name)
        moves = {made: out.with_name(made.name) for made in sorted(staging.iterdir())}
        for target in moves.values():
            _refuse_if_there(target)
        for made, target in moves.items():
            patiently(partial(made.rename, target))
    return Exported(tuple(moves.values()), summary, tuple(chosen.notes))


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Puts a failure of the disk into words."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{out} cannot be written: {error.strerror}. Check the folder and its free space, or "
            "name another place."
        ) from error


def refuse_bad_request(to: str, per: str, out: Path) -> None:
    """Raise for a format or a unit that there is not, and for a path that is taken."""
    if to.casefold() not in FORMATS:
        raise InputError(f"There is no export to '{to}'. {suggestion(to, FORMATS)}")
    if per.casefold() not in ("field", "cell")[: 1 + (to.casefold() == "positions")]:
        raise InputError(f"--per is '{per}'. It is field or, for positions alone, cell.")
    _refuse_if_there(out)


def _write_plate(chosen: Selection, out: Path) -> str:
    from .ome_zarr import write_plate  # zarr is slow to import

    return write_plate(chosen, out)


def _refuse_if_there(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise InputError(f"Name a new path: {path} already exists, and is never overwritten.")

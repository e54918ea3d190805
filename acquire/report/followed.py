"""The report's sections on single cells over time, and on bursts."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from ..errors import InputError, SessionError
from ..ledger import TakenBurst
from ..results import SessionView
from ..results.tracks import TrackedField, cell_centres_px
from ..status import Status
from ..tables.course.cells import SHARES
from . import charts, course_charts, wording
from .course import Courses
from .drawing import PERCENT
from .examples import Example, as_address, crop, data_address, stretch
from .figures import Drawn
from .single_cells import SingleCells, single_cells_of

_PANELS_DRAWN = 12
_SHARES_DRAWN = 48
_BURSTS_DRAWN = 8
_FRAMES_DRAWN = 8
_TRACKS_PX = 720
_ON_DARK = ("#66CCEE", "#EE7733", "#44CC88", "#FFAABB", "#EEDD44", "#CC88EE", "#EE5566")
_BURST_COLUMNS = ("burst", "well", "field", "track", "time_s", "delay_ms", "frames", "dropped")


def followed_cells(
    session: SessionView,
    courses: Courses,
    add: Callable[..., Drawn],
    sharing: int,
    *,
    is_first: bool,
) -> dict[str, Any] | None:
    """One readout's single cells. So many readouts are `sharing` the room for pictures."""
    if (cells := single_cells_of(session)) is None:
        return None
    cohort = cells.cohort
    shown = {
        "cells": len(cohort),
        "sure": np.count_nonzero(cohort["status"].eq(Status.CHANGING)),
        "tracks": _tracks_picture(session, cells) if is_first else None,
    }
    if not len(cohort):
        return shown
    whole = cells.raster(cohort)
    reach = float(np.nanquantile(abs(whole.changes), 0.99))
    # Where nothing responds, noise must not look like a response.
    reach = max(reach, 2 * float(cohort["least_change"].to_numpy().max()))
    shares = [row for row in _shares(session) if np.isfinite(row["responding"])]
    groups = [(row, cohort.loc[cohort["well"].isin(row["wells"])]) for row in shares]
    groups = [(row, own) for row, own in groups if len(own) and len(own) < len(cohort)]
    # Evenly through the list, so that a dose series shows its whole range.
    count = min(len(groups), _PANELS_DRAWN // sharing)
    drawn = [groups[k] for k in np.linspace(0, len(groups) - 1, count).round().astype(int)]
    panels = [
        add(
            f"single-cells {row['name']}",
            course_charts.cells_by_time(
                cells.raster(own), courses, reach, (row["name"], _responding(row))
            ),
            f"{row['name']}: {_responding(row)}",
        )
        for row, own in drawn
    ]
    return shown | {
        "whole": add(
            "single-cells",
            course_charts.cells_by_time(whole, courses, reach),
            "A heat map of the cells by time, sorted by onset",
        ),
        "rows": len(whole.changes),
        "panels": panels,
        "shares": _shares_figure(shares[:_SHARES_DRAWN], add) if shares else None,
        "more": max(len(shares) - _SHARES_DRAWN, 0),
        "curves": [*_curves_in_words(session)],
    }


def _responding(row: dict[str, Any]) -> str:
    share, low, high = (wording.percent(row[column]) for column in SHARES)
    return f"{share} ({low} to {high}) of {row['cells']} respond"


def _shares_figure(shares: list[dict[str, Any]], add: Callable[..., Drawn]) -> Drawn:
    ends = [(row["responding_low"], row["responding"], row["responding_high"]) for row in shares]
    names = [row["name"] for row in shares]
    figure, axes = charts.intervals(names, np.array(ends), "Cells that respond")
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PERCENT)
    shows = "; ".join(f"{row['name']}: {_responding(row)}" for row in shares)
    return add("responding", figure, shows)


def _shares(session: SessionView) -> Iterator[dict[str, Any]]:
    """Each condition's responding share after the first stimulus, or else each well's."""
    state = session.state
    wells = np.array(state.wells)
    cells = session.kinetics["followed_cells"].to_numpy(int)[: len(wells)]
    names, of_well, table = state.wells, np.arange(len(wells)), session.kinetics
    if session.plan.conditions:
        names, of_well = state.replicates.conditions, state.replicates.of_well
        table = session.conditions
    shares = table.loc[:, [*SHARES]].to_numpy(float).tolist()
    for place, name in enumerate(names):
        own = of_well == place
        about = {"name": str(name), "wells": wells[own].tolist(), "cells": int(cells[own].sum())}
        yield about | dict(zip(SHARES, shares[place], strict=True))


def _curves_in_words(session: SessionView) -> Iterator[tuple[str, str]]:
    """Each dose series, and the dose at which its responding share is halfway."""
    spec = session.plan.conditions
    if spec is None or "dose_response" not in session.state.tables:
        return
    curves = session.dose_response
    if "stimulus_s" in curves:
        curves = curves.loc[curves["stimulus_s"] == curves["stimulus_s"].min()]
    for row in curves.to_dict("records"):
        name = " ".join(str(row[key]) for key in spec.by if key in row).strip() or "The series"
        if pd.isna(row["responding_ec50"]):
            yield name, row["responding_status"]
            continue
        ec50, low, high = (
            wording.number(row[f"responding_ec50{end}"]) for end in ("", "_low", "_high")
        )
        unit = row["unit"] if isinstance(row.get("unit"), str) else ""
        yield name, f"{ec50} {unit} ({low} to {high})"


def _tracks_picture(session: SessionView, cells: SingleCells) -> Example | None:
    """The tracks of the fullest field over its last picture, unless it has none."""
    field = max(cells.fields.values(), key=lambda one: len(one.rows))
    progress = session.state.progress
    last = progress.rounds[field.well, field.field, int(field.rows["round"].to_numpy().max())]
    roles = {progress.channels[name].role: number for name, number in last.numbers.items()}
    image = progress.images.get(roles.get("nuclei", roles.get("pattern", -1)))
    if image is None or not image.path:
        return None
    try:
        pixels = session.picture(image)
    except (InputError, SessionError):
        return None
    zoom = _TRACKS_PX / max(pixels.shape)
    size = (round(zoom * pixels.shape[1]), round(zoom * pixels.shape[0]))
    picture = Image.fromarray(stretch(pixels) // 5 * 3).resize(size).convert("RGB")
    _draw_tracks(ImageDraw.Draw(picture), field, field.paths_px(session.state), zoom)
    picture.save(buffer := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    source = data_address(buffer.getvalue(), "jpeg")
    return Example(source, field.well, field.field, None, image.channel)


def _draw_tracks(
    pen: ImageDraw.ImageDraw, field: TrackedField, paths_px: np.ndarray, zoom: float
) -> None:
    """A family has one colour, and a daughter's line begins where her mother's ends."""
    paths: dict[int, list[tuple[float, float]]] = {}
    for track, _, row, column in paths_px.tolist():
        paths.setdefault(int(track), []).append((zoom * (column + 0.5), zoom * (row + 0.5)))
    founders: dict[int, int] = {}
    for track, path in sorted(paths.items()):
        mother = field.parents.get(track, 0)
        founders[track] = founders.get(mother, track)
        colour = _ON_DARK[founders[track] % len(_ON_DARK)]
        pen.line([*paths.get(mother, [])[-1:], *path], fill=colour, width=2)
        if track not in field.parents.values():
            x_px, y_px = path[-1]
            pen.ellipse((x_px - 3, y_px - 3, x_px + 3, y_px + 3), fill=colour)


def bursts_shown(session: SessionView) -> dict[str, Any] | None:
    """The table of bursts, and some frames of the first few. None if the plan has no bursts."""
    if "bursts" not in session.state.tables:
        return None
    filmed = [one for one in session.state.bursts if one.filmed and one.filmed.path]
    films = []
    for burst in filmed[:_BURSTS_DRAWN]:
        with suppress(InputError, SessionError):
            films.append((burst.begun, burst.times_s[0], _frames_of(session, burst)))
    table = session.bursts.loc[:, [*_BURST_COLUMNS, "status"]]
    return {"table": table, "films": films, "more": len(filmed) - len(films)}


def _frames_of(session: SessionView, burst: TakenBurst) -> list[tuple[str, str]]:
    """The cell that set it off, at even steps through the burst and with one contrast."""
    begun, state = burst.begun, session.state
    steps = np.linspace(0, len(burst.times_s) - 1, _FRAMES_DRAWN).round().astype(int)
    frames, times_s = session.burst(begun.number, np.unique(steps).tolist())
    visit = begun.well, begun.field, begun.round
    cell = begun.cell if begun.cell in cell_centres_px(state, visit) else None
    size_um = state.started.optics.pixel_size_um
    cuts = [crop(frame, state.blocks_at(visit), size_um, cell=cell) for frame in frames]
    greys = np.split(stretch(np.concatenate(cuts)), len(cuts))
    return [
        (as_address(grey), f"{wording.number(time_s - times_s[0])} s")
        for grey, time_s in zip(greys, times_s.tolist(), strict=True)
    ]

"""From a plan to a session's first event, with every problem named before anything moves."""

import hashlib
import math
import platform
from collections.abc import Callable, Collection
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from ...models.features import Measurer
from ..errors import InputError
from ..events import FieldTimes, Started
from ..goals import parts_for
from ..ledger import frames_of
from ..microscope import Optics
from ..plan import (
    Alignment,
    Layout,
    Plan,
    PlateMap,
    Surveyed,
    build_layout,
    load_labels,
    refuse,
    with_conditions,
)
from ..plan.limits import MAX_STACK_PIXELS
from ..plan.refusals import idle_keys
from ..planners import make_planner
from ..quantities.tracks import BY_PLACE
from ..record import input_files
from ..specimens import CellTable, Specimen, SyntheticPlate
from .assembly import UserCode, load_corrections, load_labeller, load_start, projections_of
from .matching import mismatches, unit_of

CODE = "nextfield's code"

T = TypeVar("T")


class Problems:
    """Collects what is wrong, so that the user can mend it all in one go."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def attempt(self, work: Callable[[], T]) -> T | None:
        """The result of `work`, or None if it refused its input."""
        try:
            return work()
        except InputError as error:
            self.found += [str(error)] * (str(error) not in self.found)
            return None

    def refusal(self) -> InputError:
        """One error that names them all."""
        return refuse("The plan", self.found)


def optics_of(specimen: Specimen, alignment: Alignment | None = None) -> Optics:
    """A specimen's scale and shape, which the demo camera has no say in."""
    turned: dict[str, Any] = (
        {"orientation": alignment.orientation} if alignment and alignment.orientation else {}
    )
    return Optics(
        pixel_size_um=specimen.pixel_size_um,
        bit_depth=specimen.bit_depth,
        bit_depths=dict(specimen.bit_depths),
        shape=specimen.shape,
        identity={},
        pixel_size_assumed=specimen.pixel_size_assumed,
        **turned,
    )


def describe_run(
    plan: Plan,
    specimen: Specimen | None,
    optics: Optics,
    own: UserCode,
    *,
    real_time: bool = False,
    rig_problems: Callable[[Plan, Layout], list[str]] | None = None,
    layout: Layout | None = None,
    **more: Any,
) -> Started:
    """A new session's first event, with `more` of its fields. A survey gives the `layout`.

    Raises
    ------
    InputError
        With all that is wrong with the plan, its files and its fit to the rig.
    """
    problems, inputs = Problems(), input_files(plan)
    available = specimen.available if specimen else None
    layout = layout or problems.attempt(
        lambda: build_layout(plan, field_size_um=optics.field_size_um, available=available)
    )
    plate_map = layout and problems.attempt(lambda: plate_map_of(plan, layout, specimen))
    planner = problems.attempt(lambda: make_planner(plan, own.strategy))
    measuring = problems.attempt(lambda: describe_measuring(plan, specimen, optics, own))
    if planner and layout:
        problems.attempt(lambda: load_labeller(plan, layout, inputs, planner))
    problems.attempt(lambda: load_corrections(plan, inputs, optics.shape))
    problems.found += [
        f"channels.{one.name}.z: {one.planes} planes of this camera pass the limit of "
        f"{MAX_STACK_PIXELS:,} pixels in a stack. Take fewer planes, or bin the camera."
        for one in plan.channels
        if one.z and one.planes * math.prod(optics.shape) > MAX_STACK_PIXELS
    ]
    if (
        plan.model
        and planner
        and measuring
        and (model := problems.attempt(lambda: load_start(inputs)))
    ):
        key = "campaign" if model.earlier and plan.campaign else "model"
        problems.found += [
            f"{key}: {one}" for one in mismatches(model, measuring[0], unit_of(plan))
        ]
    problems.found += idle_keys(dict(plan))
    if layout and rig_problems:
        problems.found += rig_problems(plan, layout)
    if problems.found or not (layout and plate_map and measuring):
        raise problems.refusal()
    started = Started(
        seconds=more.pop("seconds", 0),
        versions=versions(),
        plan=plan,
        layout=layout,
        plate_map=plate_map,
        optics=optics,
        measurer=measuring[0],
        needs=measuring[1],
        own_strategy=own.strategy_name,
        real_time=real_time,
        critical_path=real_time or len(plan.channels) > 1,
        frames_s=recorded_frames(plan, layout, specimen, more.get("survey")),
        **more,
    )
    check_goal(
        started,
        own,
        specimen.expose_nothing().intensities if isinstance(specimen, CellTable) else (),
    )
    return started


def recorded_frames(
    plan: Plan, layout: Layout, specimen: Specimen | None, survey: Surveyed | None = None
) -> dict[str, FieldTimes]:
    """The frames that a time course can visit, if it runs on a recording.

    The close fields of a `survey` are cut from the recordings that it saw.
    """
    if plan.time is None or specimen is None:
        return {}
    targets = survey.targets[::-1] if survey else ()
    sources = {(one.well, one.field): one.survey_field for one in targets}
    frames = {}
    for well in layout.wells:
        fields = {}
        for site in well.imaged_sites:
            recorded = sources.get((well.name, site.field), site.field)
            if (times_s := specimen.frames_s(well.name, recorded)) is None:
                return {}
            fields[site.field] = times_s
        frames[well.name] = frames_of(fields)
    return frames


def describe_measuring(
    plan: Plan, specimen: Specimen | None, optics: Optics, own: UserCode
) -> tuple[dict[str, Any], dict[str, tuple[str, ...]]]:
    """How the features come about, and the channels that each block of them needs."""
    if isinstance(specimen, CellTable):
        if own.segmenter or own.features or plan.segmentation.use:
            raise InputError(
                "specimen.cells: a cell table has no pixels for a segmenter or a feature function. "
                "Leave them out, or use specimen.images."
            )
        about: dict[str, Any] = {"columns": list(specimen.expose_nothing().columns)}
        if plan.follows_cells and not specimen.names_cells:
            if not specimen.has_places:
                raise InputError(
                    "specimen.cells: to follow single cells, the table needs a column cell that "
                    "names each one at every time, or the columns x_um and y_um."
                )
            about[BY_PLACE] = True
        return about, {plan.pattern.name: (plan.pattern.name,)}
    measurer = Measurer(
        {channel.name: channel.role for channel in plan.channels},
        pixel_size_um=optics.pixel_size_um,
        features=plan.features,
        segmentation=plan.segmentation,
        per_cell=parts_for(plan).unit == "cell" or bool(plan.cells_where) or plan.follows_cells,
        on_nuclei=plan.objective is not None or plan.follows_cells,
        segmenter=own.segmenter,
        feature_function=own.features,
    )
    needs = {block: tuple(sorted(channels)) for block, channels in measurer.needs.items()}
    corrected = sorted(channel.name for channel in plan.channels if channel.dark or channel.flat)
    stacks = {"stacks": projections} if (projections := projections_of(plan)) else {}
    return measurer.describe() | {"corrected": corrected} | stacks, needs


def versions() -> dict[str, str]:
    """What decides whether a replay can be exact."""
    names = ("nextfield", "numpy", "scipy", "scikit-image")
    system = {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    return {name: version(name) for name in names} | {CODE: _digest_of_code()} | system


@cache
def _digest_of_code() -> str:
    """Tells apart the builds that share a version number, such as two installs from git."""
    digest, root = hashlib.sha256(), Path(__file__).parents[2]
    files = [*root.glob("acquire/**/*.py"), *root.glob("models/**/*.py")]
    for file in sorted(files, key=Path.as_posix):
        digest.update(file.read_text("utf-8").encode())
    return digest.hexdigest()[:12]


def plate_map_of(plan: Plan, layout: Layout, specimen: Specimen | None) -> PlateMap:
    """The controls and conditions: the plan's, or else those of its synthetic plate."""
    if plan.labels is None and isinstance(specimen, SyntheticPlate):
        labels = {well: label for well, label in specimen.controls.items() if layout.find(well)}
        plate_map = PlateMap(labels=plan.find.teaching(labels) if plan.find else labels)
    else:
        plate_map = load_labels(plan, layout)
    if isinstance(specimen, SyntheticPlate):
        plate_map = plate_map.model_copy(update={"columns": plate_map.columns | specimen.columns})
    return with_conditions(plan, layout, plate_map)


def check_goal(started: Started, own: UserCode, intensities: Collection[str] = ()) -> None:
    """Refuse a goal that cannot be met with what is measured. A cell table has `intensities`."""

    def columns() -> list[str]:
        if "columns" in started.measurer:
            return [*started.measurer["columns"], *intensities]
        if own.features:
            return []
        measurer = Measurer.from_description(started.measurer, segmenter=own.segmenter)
        both = measurer.columns, measurer.intensity_columns
        return [name for block in measurer.needs for names in both for name in names(block)]

    if problems := parts_for(started.plan).problems(started, columns):
        raise refuse("The plan", problems)

"""Puts a run's parts together from its first event, its small files and the user's own code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib

from ...models.classifier import SavedModel, load_model
from ...models.features import FeatureFunction, Measurer, Projection, Segmenter
from ..errors import InputError
from ..events import Started
from ..loop import (
    Analyser,
    Controller,
    ImageStore,
    Journal,
    Labeller,
    Pipeline,
    PixelAnalyser,
    RealClock,
    SampleClock,
    SimulatedClock,
    copied_fields,
)
from ..microscope import Microscope
from ..plan import (
    Layout,
    Plan,
    StrategySpec,
    with_conditions,
)
from ..planners import OwnStrategy, Planner, make_planner
from ..record import input_files
from ..specimens import read_image
from .locating import Locator

_MOST_WORKERS = 4  # Each spreads a large image over further threads, and holds its memory.

Strategy = str | Mapping[str, Any] | StrategySpec | OwnStrategy


@dataclass(frozen=True)
class UserCode:
    """The user's own code. A log holds only its names, so it is handed in again on resuming."""

    strategy: OwnStrategy | None = None
    segmenter: Segmenter | None = None
    features: FeatureFunction | None = None

    @property
    def strategy_name(self) -> str | None:
        if self.strategy is None:
            return None
        named = self.strategy if hasattr(self.strategy, "__qualname__") else type(self.strategy)
        return f"{named.__module__}.{named.__qualname__}"


def with_strategy(plan: Plan, strategy: Strategy | None) -> tuple[Plan, OwnStrategy | None]:
    """Put a named strategy into the plan, or set the user's own beside it."""
    if isinstance(strategy, str | Mapping | StrategySpec):
        return plan.with_changes(strategy=strategy), None
    return plan, strategy


def projections_of(plan: Plan) -> dict[str, Projection]:
    """How each channel that is taken as z-stacks is measured."""
    return {channel.name: channel.z.measure for channel in plan.channels if channel.z}


def make_analyser(started: Started, inputs: Mapping[str, Path], own: UserCode) -> PixelAnalyser:
    """What measures this session's images."""
    measurer = None
    if "columns" not in started.measurer:
        measurer = Measurer.from_description(
            started.measurer, segmenter=own.segmenter, feature_function=own.features
        )
    optics = started.optics
    corrections = load_corrections(started.plan, inputs, optics.shape)
    return PixelAnalyser(
        measurer,
        optics.pixel_size_um,
        optics.bit_depth,
        corrections,
        copied_fields(started),
        projections_of(started.plan),
        is_auto=started.plan.pattern.auto is not None,
        locate=Locator(started, inputs["survey"]) if "survey" in inputs else None,
        bit_depths=optics.bit_depths,
        with_amounts=started.plan.follows_cells,
    )


def make_controller(
    journal: Journal,
    microscope: Microscope,
    analyser: Analyser,
    inputs: Mapping[str, Path],
    own: UserCode,
    store: ImageStore | None = None,
) -> Controller:
    """Put a run together. One without a `store` is simulated in memory, and logs no errors."""
    started = journal.state.started
    real = SampleClock if started.plan.time else RealClock
    clock, planner = (
        (real if started.real_time else SimulatedClock)(),
        recorded_planner(started, own),
    )
    labeller = load_labeller(started.plan, started.layout, inputs, planner)
    # Nothing says that a user's own code can run on two threads at once.
    is_foreign = own.segmenter or own.features or started.plan.segmentation.use
    workers = 1 if is_foreign else min(joblib.cpu_count(), _MOST_WORKERS)
    pipeline = Pipeline(journal, clock, analyser, store, workers)
    return Controller(
        journal, planner, microscope, clock, pipeline, labeller, with_error=bool(store)
    )


def recorded_planner(started: Started, own: UserCode) -> Planner:
    """The planner that a session began with."""
    if started.own_strategy and own.strategy is None:
        raise InputError(
            f"This session ran with the strategy {started.own_strategy}. "
            "Pass it again as strategy=, through the Python API."
        )
    names = [name and name.rpartition(".")[2] for name in (started.own_strategy, own.strategy_name)]
    if names[0] != names[1]:
        raise InputError(
            f"This session ran with {started.own_strategy or started.plan.strategy.name}, "
            f"not {own.strategy_name}. Carry on with that one, or replay it with the other."
        )
    return make_planner(started.plan, own.strategy)


def load_labeller(
    plan: Plan, layout: Layout, inputs: Mapping[str, Path], planner: Planner
) -> Labeller | None:
    """The plan's simulated person, if it has one."""
    if "answers" not in inputs:
        return None
    labeller = Labeller(inputs["answers"], planner)
    labeller.answers(plan, layout)  # a bad table is refused now, and not at the first question
    return labeller


def revised(
    started: Started,
    held: Mapping[str, Path],
    strategy: Strategy | None,
    changes: Mapping[str, Any],
) -> tuple[Started, dict[str, Path], OwnStrategy | None]:
    """The start of an offline run of a changed plan, its small files, and the user's strategy.

    The files are the copies `held` for the old plan, unless the new one names others.
    """
    before, named = started.plan, input_files(started.plan)
    plan, own = with_strategy(before.with_changes(**changes) if changes else before, strategy)
    inputs = {
        name: held[name] if named.get(name) == path else path
        for name, path in input_files(plan).items()
    }
    inputs |= {"survey": held["survey"]} if "survey" in held else {}
    update: dict[str, Any] = {"plan": plan, "real_time": False}
    if "conditions" in changes:
        update["plate_map"] = with_conditions(plan, started.layout, started.plate_map)
    if strategy is not None:
        update["own_strategy"] = UserCode(own).strategy_name
    return started.model_copy(update=update), inputs, own


def load_start(inputs: Mapping[str, Path]) -> SavedModel | None:
    """The plan's saved model, if it has one."""
    return load_model(inputs["model"]) if "model" in inputs else None


def load_corrections(
    plan: Plan, inputs: Mapping[str, Path], shape: tuple[int, int]
) -> dict[str, Any]:
    """The dark and flat images of each channel that has either, for fields of this shape."""
    corrections = {}
    for index, channel in enumerate(plan.channels):
        images = {
            kind: read_image(inputs[f"{kind}-{index}"])
            for kind in ("dark", "flat")
            if f"{kind}-{index}" in inputs
        }
        for kind, image in images.items():
            if image.shape != shape:
                raise InputError(
                    f"channels.{channel.name}.{kind}: the image is {image.shape} pixels and the "
                    f"fields are {shape}. Take it again with the same binning and region."
                )
        if images:
            corrections[channel.name] = images.get("dark"), images.get("flat")
    return corrections

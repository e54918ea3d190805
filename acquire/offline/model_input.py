"""Reads an image index or a cell table as the blocks that a saved model takes, or refuses it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...models.blocks import Block
from ...models.classifier import SavedModel
from ...models.features import (
    Assumed,
    FeatureFunction,
    Measurer,
    Plate,
    Reading,
    Role,
    Segmenter,
    Shown,
)
from ..errors import InputError
from ..loop import Analysis, PixelAnalyser
from ..plan import Plan, listing, name_key, read_table
from ..record import input_files
from ..session.assembly import load_corrections
from ..session.matching import mismatches
from ..specimens import read_cell_table, read_image_index, read_planes, read_stack_header, signal_of
from .measured import analyse_field
from .parallel import workers


@dataclass(frozen=True)
class ModelInput:
    """A table's fields, analysed.

    Attributes
    ----------
    roles, needs
        The channels that it holds, and those that each block of features needs.
    fields
        By well and field, the analysis of each channel.
    """

    roles: dict[str, Role]
    needs: dict[str, tuple[str, ...]]
    fields: dict[tuple[str, int], dict[str, Analysis]]
    exposures_ms: Mapping[tuple[str, int, str], float | None]
    """By well, field and channel, as far as the pictures state them."""


def read_input(
    model: SavedModel,
    table: str | Path,
    pixel_size_um: float | None,
    corrections: Plan | str | Path | None,
    segmenter: Segmenter | None,
    features: FeatureFunction | None,
    jobs: int | None,
) -> ModelInput:
    """The table's fields. Pictures are measured as the model's own were."""
    listed = read_table(table, ["well", "field"])
    if (
        "time_s" in listed
        and max(listed.groupby(["well", "field"])["time_s"].nunique(), default=0) > 1
    ):
        raise InputError(
            f"{table} is a recording over time, and classify gives a well one call. Make it the "
            "specimen of a plan with time and model, which calls each visit."
        )
    if {"path", "channel"} <= set(listed.columns):
        of_images = {key: value for key, value in model.description.items() if key != "columns"}
        plan = Plan.load(corrections) if isinstance(corrections, str | Path) else corrections
        corrected = [one.name for one in (plan.channels if plan else ()) if one.dark or one.flat]
        if plan is None and of_images.get("corrected"):
            _refuse(
                table,
                [
                    "it was trained with dark or flat images. "
                    "Name a plan that has these pictures' own, with --corrections."
                ],
            )
        _refuse(table, mismatches(model, of_images | {"corrected": sorted(corrected)}))
        measurer = Measurer.from_description(
            model.description, segmenter=segmenter, feature_function=features
        )
        return _measure(model, measurer, Path(table), pixel_size_um, plan, jobs)
    rows = read_cell_table(table)
    if "columns" in model.description:
        _refuse(table, mismatches(model, {"columns": list(rows.columns)}))
    elif not any(set(block.columns) <= set(rows.columns) for block in model.blocks):
        _refuse(
            table,
            [
                f"the table lacks its features, such as {listing(model.columns, 3)}. "
                "Give it images, or a session's cells.csv."
            ],
        )
    return _from_table(model, rows)


def _refuse(table: str | Path, problems: list[str]) -> None:
    if problems:
        raise InputError(f"The model does not fit {table}: {' Also, '.join(problems)}")


def _measure(
    model: SavedModel,
    measurer: Measurer,
    table: Path,
    pixel_size_um: float | None,
    plan: Plan | None,
    jobs: int | None,
) -> ModelInput:
    index = read_image_index(table)
    spelling = {name_key(name): name for name in measurer.channels}
    used = [block.name for block in model.blocks]
    if model.description.get("unit") == "cell":
        used = list(measurer.needs)
    needed = {channel for name in used for channel in measurer.needs[name]}
    # Whether the classifier uses them or not, nuclei show up blank and mixed wells.
    wanted = needed | {*measurer.outlining}
    fields: dict[tuple[str, int], dict[str, Path]] = defaultdict(dict)
    for well, field, channel, path in index[["well", "field", "channel", "path"]].to_numpy():
        if (name := spelling.get(name_key(channel))) and name in wanted:
            fields[well, field][name] = Path(path)
    if absent := needed - {channel for paths in fields.values() for channel in paths}:
        has = listing(dict.fromkeys(index["channel"]))
        _refuse(
            table,
            [
                f"it needs the channels {listing(sorted(absent))}, and the table has {has}. "
                "Add or rename them."
            ],
        )
    headers = [read_stack_header(path) for paths in fields.values() for path in paths.values()]
    for size_um in {pixel_size_um or header.pixel_size_um for header in headers} - {None}:
        _refuse(table, mismatches(model, model.description | {"pixel_size_um": size_um}))
    projections = model.description.get("stacks", {})
    channels = [channel for paths in fields.values() for channel in paths]
    stacked = {name for name, header in zip(channels, headers, strict=True) if header.planes > 1}
    if odd := sorted(stacked ^ (projections.keys() & set(channels))):
        kind = "z-stacks" if odd[0] in projections else "single planes"
        _refuse(table, [f"it was trained on {kind} of {odd[0]}. Give it {kind}."])
    corrections = load_corrections(plan, input_files(plan), headers[0].shape) if plan else {}
    analyser = PixelAnalyser(
        measurer,
        measurer.pixel_size_um,
        headers[0].bit_depth,
        corrections,
        projections=projections,
        bit_depths={name: one.bit_depth for name, one in zip(channels, headers, strict=True)},
    )
    with workers(jobs=jobs if len(fields) > 50 else 1) as run_all:
        analyses = run_all([partial(_analyse, analyser, paths) for paths in fields.values()])
    needs = {name: tuple(sorted(channels)) for name, channels in measurer.needs.items()}
    keys = ((*key, channel) for key, paths in fields.items() for channel in paths)
    exposures_ms = {key: one.stated.exposure_ms for key, one in zip(keys, headers, strict=True)}
    found = dict(zip(fields, analyses, strict=True))
    _overrule(found, analyser, fields, exposures_ms)
    return ModelInput(measurer.channels, needs, found, exposures_ms)


def _overrule(
    found: dict[tuple[str, int], dict[str, Analysis]],
    analyser: PixelAnalyser,
    paths: Mapping[tuple[str, int], Mapping[str, Path]],
    exposures_ms: Mapping[tuple[str, int, str], float | None],
) -> None:
    """Measure again where the earlier fields overrule an image's own guesses, as in a run."""
    plate = Plate()
    for key, analyses in found.items():
        names = list(analyses)
        for count, channel in enumerate(names, 1):
            stats = analyses[channel].stats
            reading = Reading.from_stats(stats)
            shown = Shown(key[0], key, channel, exposures_ms[*key, channel] or 1)
            plate = plate.after(shown, reading)
            if plate.assume(reading) != Assumed.from_stats(stats):
                visit = {name: read_planes(paths[key][name]) for name in names[:count]}
                analyses[channel] = analyser((*key, 0), channel, visit, plate.assume)


def _analyse(analyser: PixelAnalyser, paths: Mapping[str, Path]) -> dict[str, Analysis]:
    return analyse_field(analyser, {channel: read_planes(path) for channel, path in paths.items()})


def _from_table(model: SavedModel, table: pd.DataFrame) -> ModelInput:
    """The rows as blocks. The first block that the table holds takes the pattern's place."""
    ids, signal = table["cell"].to_numpy(), signal_of(table)
    values = {
        block: table[list(block.columns)].to_numpy(np.float32)
        for block in model.blocks
        if set(block.columns) <= set(table.columns)
    }
    groups, fields = table.groupby(["well", "field"], sort=False).indices, {}
    for key in dict.fromkeys(zip(table["well"], table["field"], strict=True)):
        fields[key] = {}
        for saved, one in values.items():
            rows = groups[key][np.isfinite(one[groups[key]]).any(axis=1)]
            block = Block.of_rows(saved.name, saved.columns, one[rows], ids[rows], signal[rows])
            # A session without nuclei writes a row for each field, and those are no cells.
            whole = "columns" not in model.description and saved.columns[0].startswith("field.")
            fields[key][saved.name] = Analysis(blocks=(replace(block, per_cell=not whole),))
    first, *others = (block.name for block in values)
    roles: dict[str, Role] = {first: "pattern"}
    roles |= {name: model.description["channels"][name] for name in others}
    return ModelInput(roles, {name: (name,) for name in roles}, fields, {})

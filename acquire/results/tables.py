"""The tables of facts. They follow from its ledger alone."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ...models.blocks import Block
from ...models.expression import has_signal
from ...models.features import Assumed
from ...models.stats.arrays import Ints
from ..events import Imaged
from ..ledger import Ledger, VisitKey, stage_places_um
from .gate import cells_within

NO_GLASS = "no glass"
_IMAGE_COLUMNS = [
    "seconds",
    "well",
    "field",
    "channel",
    "path",
    "quality",
    "x_um",
    "y_um",
    "z_um",
    "exposure_ms",
    "blind",
    "decision",
]


def with_plate_map(ledger: Ledger, table: pd.DataFrame) -> pd.DataFrame:
    """A table of wells, and after its own columns the plate map's other ones."""
    carried = {
        f"{name} (plate map)" if name.casefold() in table else name: table["well"].map(values.get)
        for name, values in ledger.started.plate_map.columns.items()
    }
    return pd.concat([table, pd.DataFrame(carried, index=table.index)], axis=1)


def quality_of(ledger: Ledger, image: Imaged) -> str | None:
    """An image's verdict, or `NO_GLASS` for a good one whose background had to be guessed."""
    quality = ledger.progress.quality.get(image.number)
    assumed = ledger.assumed.get((image.well, image.field, image.round), Assumed())
    return NO_GLASS if quality == "ok" and image.channel in assumed.without_glass else quality


def images_table(ledger: Ledger) -> pd.DataFrame:
    """Every image in the order taken. `quality` is blank while its result is pending."""
    progress = ledger.progress

    def time_s(image: Imaged) -> float:
        found_s = visit_time_s(ledger, (image.well, image.field, image.round))
        return round(image.exposed_s, 3) if np.isnan(found_s) else min(found_s, image.exposed_s)

    rows = [
        {name: getattr(image, name, None) for name in _IMAGE_COLUMNS}
        | {
            "seconds": round(image.seconds, 6),
            "quality": quality_of(ledger, image),
            "blind": progress.decisions[number].blind,
            "decision": number,
            "round": image.round,
            "time_s": time_s(image) if ledger.plan.time else None,
        }
        for number, image in progress.images.items()
    ]
    return pd.DataFrame(
        rows, columns=pd.Index(_IMAGE_COLUMNS + ["round", "time_s"] * bool(ledger.plan.time))
    )


def visit_time_s(ledger: Ledger, key: VisitKey) -> float:
    """When the first exposure of a visit to a field began."""
    progress = ledger.progress
    visit = progress.rounds.of_well[progress.index[key[0]]].get(key[2], {}).get(key[1])
    first = visit and progress.images.get(min(visit.numbers.values()))
    return round(first.exposed_s, 3) if first else np.nan


def has_single_cells(ledger: Ledger) -> bool:
    """Whether any single cell has been measured."""
    fields = ledger.observations.fields().values()
    return any(block.per_cell and len(block) for field in fields for block in field.values())


def cells_table(ledger: Ledger, calls: pd.DataFrame | None) -> pd.DataFrame:
    """A row for each measured cell, with its call if it has one.

    Where no channel shows single cells, there is a row for each field.
    """
    table = _measurements(ledger, per_cell=has_single_cells(ledger))
    after_status = [*table.columns].index("status") + 1
    places = table.iloc[:, : after_status - 1]
    features = table.iloc[:, after_status:]
    if calls is None:
        if table["status"].notna().to_numpy().any():
            places = places.assign(status=table["status"])
    elif len(calls):
        places = places.merge(calls, "left", ["well", "field", "cell"])
    else:
        places = places.assign(call=None, confidence=np.nan, status=None)
    if (inside := cells_within(ledger)) is not None:
        places = places.assign(gate=_gate_column(ledger, places, inside))
    return pd.concat([places, features], axis=1)


def _gate_column(ledger: Ledger, cells: pd.DataFrame, inside: Mapping[VisitKey, Ints]) -> list[str]:
    """`within` or `outside`. As words, it is no feature when the table is read as a specimen."""
    keys = ["well", "field", *["time_s"] * bool(ledger.plan.time), "cell"]
    counted = set()
    for visit, numbers in inside.items():
        place = (*visit[:2], visit_time_s(ledger, visit)) if ledger.plan.time else visit[:2]
        counted.update((*place, number) for number in numbers.tolist())
    rows = cells[keys].itertuples(index=False, name=None)
    return ["within" if row in counted else "outside" for row in rows]


def fields_table(ledger: Ledger) -> pd.DataFrame:
    """The field-level measurements."""
    return _measurements(ledger, per_cell=False).drop(columns=["cell", "status"])


def _measurements(ledger: Ledger, *, per_cell: bool) -> pd.DataFrame:
    keys = ["well", "field", *["time_s"] * bool(ledger.plan.time), "cell"]
    places = ["x_um", "y_um", "status"]
    table = None
    for name in ledger.needs:
        found = [
            (key, block)
            for key, blocks in ledger.observations.fields().items()
            if (block := blocks.get(name)) is not None and len(block) and block.per_cell == per_cell
        ]
        if found:
            rows = _rows(ledger, found)
            table = rows if table is None else table.merge(rows.drop(columns=places), "left", keys)
    return pd.DataFrame(columns=pd.Index(keys + places)) if table is None else table


def _rows(ledger: Ledger, found: Sequence[tuple[VisitKey, Block]]) -> pd.DataFrame:
    blocks = [block for _, block in found]
    counts = [len(block) for block in blocks]
    centres_um = np.concatenate([stage_places_um(ledger, key, block) for key, block in found])
    where = {
        "well": np.repeat([well for (well, _, _), _ in found], counts),
        "field": np.repeat([field for (_, field, _), _ in found], counts),
        "time_s": np.repeat([visit_time_s(ledger, key) for key, _ in found], counts),
        "cell": np.concatenate([block.cell_ids for block in blocks]),
        "x_um": centres_um[:, 0].round(2),
        "y_um": centres_um[:, 1].round(2),
        "status": [None if lit else "not expressed" for one in blocks for lit in has_signal(one)],
    }
    if not ledger.plan.time:
        del where["time_s"]
    values = np.concatenate([block.values for block in blocks])
    features = pd.DataFrame(values, columns=pd.Index(blocks[0].columns))
    # A session that an earlier release began has no intensities in its first fields.
    intensities = {
        name: np.concatenate(
            [one.intensities.get(name, np.full(len(one), np.nan, "f4")) for one in blocks]
        )
        for name in blocks[-1].intensities
    }
    return pd.concat([pd.DataFrame(where), features, pd.DataFrame(intensities)], axis=1)

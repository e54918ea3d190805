"""Hands a campaign's tables, or each of its plates' images, to other programs."""

import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from ...models.files import patiently, staging_folder
from ..errors import InputError
from ..export import Exported, export
from ..export.exporting import refuse_bad_request, writing_to
from ..export.selection import STATUSES, spelled
from ..plan import listing, write_workbook
from ..report.wording import count
from .campaign import Campaign

_NAMES = {"ome-zarr": "plate.ome.zarr", "cellprofiler": "load_data.csv", "positions": "wells.pos"}


def chosen_wells(
    campaign: Campaign, calls: Collection[str], statuses: Collection[str], *, hits: bool
) -> pd.DataFrame:
    """The rows of `calls.csv` that pass the filters of `export`."""
    chosen = campaign.calls
    classes = campaign.classes or [*chosen["call"].dropna().unique()]
    for column, wanted, known in (("call", calls, classes), ("status", statuses, STATUSES)):
        if wanted:
            chosen = chosen.loc[chosen[column].isin(spelled(wanted, column, known))]
    if not hits:
        return chosen
    if (table := campaign.tables.get("hits")) is None:
        raise InputError("Only a screen has hits, and these plans name no `negative` class.")
    return _of_wells(chosen, table.loc[table["hit"].eq(True)])


def export_campaign(
    campaign: Campaign,
    to: str,
    out: str | Path,
    wells: pd.DataFrame | None = None,
    *,
    per: str = "field",
) -> Exported:
    """As `export`, for these rows of the campaign's `calls`, or all.

    But for `xlsx`, `out` gets a folder for each plate.
    """
    out = Path(out).absolute()
    refuse_bad_request(to, per, out)
    chosen = campaign.calls if wells is None else wells
    if not chosen["fields"].to_numpy().any():
        raise InputError("No imaged well fits the choice. calls.csv shows what there is.")
    with writing_to(out):
        if to.casefold() == "xlsx":
            return _workbook(campaign, out, chosen)
        return _each_plate(campaign, to, out, chosen, per)


def _workbook(campaign: Campaign, out: Path, chosen: pd.DataFrame) -> Exported:
    tables = {
        name: _of_wells(table, chosen) if "well" in table else table
        for name, table in campaign.tables.items()
    }
    out.parent.mkdir(parents=True, exist_ok=True)
    write_workbook(out, tables)
    return Exported((out,), f"the sheets {listing(tables)}", ())


def _each_plate(campaign: Campaign, to: str, out: Path, chosen: pd.DataFrame, per: str) -> Exported:
    notes = []
    plates = dict(list(chosen.loc[chosen["fields"] > 0].groupby("plate", sort=False)))
    # Both lie equally deep, so that the relative paths in a file hold after the move.
    with staging_folder(out.parent) as staging:
        for number, (plate, own) in enumerate(plates.items(), 1):
            folder = staging / f"{number}-{re.sub(r'[^A-Za-z0-9_-]+', '_', str(plate))[:60]}"
            target = folder / _NAMES.get(to.casefold(), to.casefold())
            done = export(campaign.session_of(str(plate)), to, target, per=per, table=own)
            notes += [f"{plate}: {note}" for note in done.notes]
        patiently(lambda: staging.rename(out))
    return Exported((out,), f"{count(len(plates), 'plate')}, each in its own folder", tuple(notes))


def _of_wells(table: pd.DataFrame, wells: pd.DataFrame) -> pd.DataFrame:
    return table.merge(wells[["plate", "well"]].drop_duplicates())

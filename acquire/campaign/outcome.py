"""Works out a campaign's tables, summary and model from its plates and its answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...models.classifier import SavedModel
from ...models.threads import one_thread
from ..parts.estimate import ANSWERS
from ..plan import listing
from ..report.wording import count
from ..status import Status
from .advice import questions_table, retake_table
from .calling import OPEN, Joint, call_together, class_spellings, with_answers
from .combining import ALL, Gathered, gather, stack, with_plate
from .conditions import Pooling
from .kept import KeptPlate
from .manifest import CampaignGroup, Manifest, PlateWell
from .recalled import called_again, find_groups

_ANSWERED = (Status.CALLED, Status.LABELLED, Status.CONTROL)


@dataclass(frozen=True, eq=False)
class Outcome:
    """A campaign's results at one revision. `tables` are by the names of their files."""

    plates: Mapping[str, KeptPlate]
    gathered: Gathered
    tables: dict[str, pd.DataFrame]
    summary: dict[str, Any]
    classes: Sequence[str]
    groups: tuple[CampaignGroup, ...]
    model: SavedModel | None


@one_thread
def work_out(plates: Mapping[str, KeptPlate], manifest: Manifest, *, strict: bool) -> Outcome:
    """The results of these plates, of which there is at least one.

    Parameters
    ----------
    strict
        Refuse readouts that cannot be put on one scale. Otherwise a note says so, and the plates'
        values are left out.
    """
    gathered = gather(plates, strict=strict)
    tables = dict(gathered.tables)
    summary = {"plates": [*plates], **gathered.summary, "notes": [*gathered.summary["notes"]]}
    digests = {name: plate.digest for name, plate in plates.items()}
    calling = {name: plate for name, plate in plates.items() if plate.digest.columns}
    spellings = class_spellings(calling, manifest)
    classes = [*spellings.values()]
    joint, groups = None, ()
    if calling:
        own = {name: plate.table("calls") for name, plate in plates.items()}
        calls = with_answers({name: own[name] for name in calling}, manifest, spellings)
        joint = call_together(calling, calls, classes, manifest)
        groups = find_groups(joint, calls, manifest)
        if joint:
            calls |= called_again(joint, calls, {n: one.open_fields for n, one in digests.items()})
        tables["calls"] = _calls_table(own, calls, classes, groups)
        tables["groups"] = _groups_table(groups, tables["calls"])
        tables["questions"] = questions_table(tables["calls"], joint, groups)
        tables["plates"] = tables["plates"].merge(
            _fits_table(tables["calls"], calling, joint), how="left"
        )
        if "conditions" not in tables:
            tables["plates"]["answered"] = [
                _answered(calls.get(name, own[name])) for name in plates
            ]
        summary |= _of_calls(tables["calls"], joint, groups, summary["message"])
        summary["notes"] += _notes_on_fit(calling, joint)
    hits = tables.get("hits")
    if hits is not None:
        ranks = (
            hits["score"]
            .where(hits["status"] != Status.CONTROL)
            .rank(ascending=False, method="first")
        )
        hits = tables["hits"] = hits.assign(campaign_rank=ranks.astype("Int64"))
    pooling = None
    is_settled = np.zeros(len(tables["calls"]), bool)
    if "conditions" in tables and not any(one.has_values for one in digests.values()):
        pooling = Pooling.of(digests, tables["calls"], classes, hits)
    if pooling and (calling or hits is not None):
        rows = pooling.call_rows() if hits is None else pooling.hit_rows(hits)
        tables["conditions"] = _conditions_table(tables["conditions"], pooling, rows, [*calling])
        if len(rows):
            is_settled = np.isin(pooling.sets, rows.loc[rows["status"].isin(_ANSWERED)].index)
    elif "conditions" in tables:  # A readout's replicates stand in for a well that was passed over.
        is_settled = (tables["calls"]["status"] == Status.NOT_IMAGED).to_numpy()
    open_fields = np.concatenate([one.open_fields for one in digests.values()])
    tables["retake"] = retake_table(tables["calls"], joint, open_fields, is_settled, hits)
    model = None
    if joint:
        conditions = pooling.for_the_model([*joint.shifts]) if pooling and hits is None else {}
        statuses = tables["calls"].loc[tables["calls"]["plate"].isin([*joint.shifts]), "status"]
        kinds = ([Status.MIXED], [Status.MULTIPLE], OPEN)
        untidy = np.array([statuses.isin(kind).sum() for kind in kinds])
        model = joint.model.saved(joint.description, {"untidy": untidy, **conditions})
    return Outcome(plates, gathered, tables, summary, classes, groups, model)


def _calls_table(
    own: Mapping[str, pd.DataFrame],
    calls: Mapping[str, pd.DataFrame],
    classes: Sequence[str],
    groups: Sequence[CampaignGroup],
) -> pd.DataFrame:
    """Each plate's calls as they now stand, beside those that its session has."""
    numbers = {well: group.number for group in groups for well in group.wells}
    parts = []
    for plate, before in own.items():
        table = calls.get(plate, before)
        if plate in calls:
            found = [numbers.get(PlateWell(plate, well), np.nan) for well in table["well"].tolist()]
            table = table.assign(novel_group=found)
        table = table.assign(own_call=before["call"], own_confidence=before["confidence"])
        parts.append(with_plate(table, plate))
    table = stack(parts)
    # A class that came with a later plate goes beside the others.
    of_classes = [f"p_{name}" for name in classes if f"p_{name}" in table]
    rest = [name for name in table if name not in of_classes]
    place = rest.index("cells") + 1
    table = table.loc[:, [*rest[:place], *of_classes, *rest[place:]]]
    return table.astype({"novel_group": "Int64"})


def _groups_table(groups: Sequence[CampaignGroup], calls: pd.DataFrame) -> pd.DataFrame:
    nearest = calls.dropna(subset=["novel_group", "call"]).groupby("novel_group")["call"]
    nearest_of = nearest.agg(lambda names: names.mode()[0]).to_dict()
    rows = [
        (
            group.number,
            len(group.wells),
            len({well.plate for well in group.wells}),
            nearest_of.get(group.number),
            ", ".join(map(str, group.wells)),
        )
        for group in groups
    ]
    columns = ["novel_group", "wells", "plates", "nearest", "members"]
    return pd.DataFrame(rows, columns=pd.Index(columns))


def _answered(calls: pd.DataFrame) -> str:
    statuses = calls.loc[calls["status"] != Status.CONTROL, "status"]
    return f"{statuses.isin(ANSWERS).sum()} of {len(statuses)} wells"


def _errors(calls: pd.DataFrame) -> pd.Series:
    """1 − confidence, for the wells that have a call of their own, and NaN for the others."""
    has_call = calls["status"].isin([Status.CALLED, Status.UNCERTAIN])
    return pd.Series(1 - calls["confidence"].where(has_call))


def _fits_table(
    calls: pd.DataFrame, plates: Mapping[str, KeptPlate], joint: Joint | None
) -> pd.DataFrame:
    errors = _errors(calls)
    shifts = joint.shifts if joint else {}
    return pd.DataFrame(
        {
            "plate": [*plates],
            "expected_error": [errors.loc[calls["plate"] == name].mean() for name in plates],
            "fits": [name in shifts for name in plates],
            "shift": [np.sqrt(shifts[n].size) if n in shifts else np.nan for n in plates],
        }
    )


def _of_calls(
    calls: pd.DataFrame, joint: Joint | None, groups: Sequence[CampaignGroup], message: str
) -> dict[str, Any]:
    errors = _errors(calls).dropna()
    sentences = [message]
    if joint and joint.belief.fit:
        if len(joint.shifts) > 1:
            sentences.append(f"Then {len(joint.shifts)} plates were called again, together.")
        sentences.append(f"Of {len(errors)} calls, {errors.sum():.1f} are expected to be wrong.")
    if groups:
        wells = count(sum(len(group.wells) for group in groups), "well")
        sentences.append(f"Without a name: {count(len(groups), 'group')}, with {wells}.")
    return {
        "message": " ".join(sentences),
        "expected_error": float(errors.mean()) if len(errors) else None,
        "statuses": calls["status"].value_counts(sort=False).to_dict(),
    }


def _notes_on_fit(plates: Mapping[str, KeptPlate], joint: Joint | None) -> list[str]:
    apart = [name for name in plates if not (joint and name in joint.shifts)]
    note = (
        f"These plates do not fit the others, and keep their own calls: {listing(apart, 24)}. "
        "They teach the campaign nothing. Check their stain, light, cells and plate map."
    )
    return [note] * bool(apart)


def _conditions_table(
    own: pd.DataFrame, pooling: Pooling, rows: pd.DataFrame, called_again: Sequence[str]
) -> pd.DataFrame:
    """Each plate's conditions by its wells as they now stand, and then the rows of all plates."""
    parts = []
    for plate, table in own.groupby("plate", sort=False):
        again = pooling.call_rows(str(plate)) if plate in called_again else pd.DataFrame()
        if len(again):
            again = again.reindex(pooling.own_sets[str(plate)]).set_index(table.index)
            is_told = again["status"].notna()
            table = table.assign(
                **{name: again[name].where(is_told, table.get(name, np.nan)) for name in again}
            )
        parts.append(table)
    if len(rows) and len(shared := pooling.on_several_plates(rows)):
        parts.append(with_plate(shared, ALL))
    return stack(parts)

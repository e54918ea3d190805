"""The campaign's `calls.csv` and its groups, from the joint belief and the plates' own calls."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...models.stats.arrays import Flags
from ..parts import CALLED
from ..quantities.wells.calls import MAY_BE_UNTIDY, odds_in_words
from ..quantities.wells.numbering import GroupNumbers
from ..status import Status
from .calling import OPEN, UNTIDY, Joint
from .manifest import CampaignGroup, Manifest, PlateWell


def novel_wells(joint: Joint, calls: Mapping[str, pd.DataFrame]) -> Flags:
    """A well that its plate took for untidy is novel if most of its like are tidy."""
    status = np.concatenate([calls[plate]["status"].to_numpy(str) for plate in joint.shifts])
    belief = joint.belief
    cluster = belief.novelty.cluster + 1
    tidy = belief.novel & np.isin(status, OPEN)
    untidy = belief.novel & np.isin(status, UNTIDY) & (cluster > 0)
    return tidy | (untidy & (np.bincount(cluster, tidy) > np.bincount(cluster, untidy))[cluster])


def find_groups(
    joint: Joint | None, calls: Mapping[str, pd.DataFrame], manifest: Manifest
) -> tuple[CampaignGroup, ...]:
    """The joint groups, and the own ones of each plate that does not fit, with their numbers."""
    found: list[tuple[list[PlateWell], list[PlateWell]]] = []
    if joint:
        novelty = joint.belief.novelty
        novel = np.flatnonzero(novel_wells(joint, calls))
        clusters = np.where(novelty.cluster[novel] >= 0, novelty.cluster[novel], -1 - novel)
        for places in pd.Series(novel).groupby(clusters, sort=False).indices.values():
            members = novel[places]
            points = joint.belief.embedding[members]
            away = ((points - points.mean(axis=0)) ** 2).sum(axis=1)
            members = members[np.argsort(away, kind="stable")]
            is_sure = novelty.sureness[members] >= CALLED
            is_sure[0] = True
            wells = [joint.wells[member] for member in members]
            found.append((wells, [joint.wells[member] for member in members[is_sure]]))
    for plate, table in calls.items():
        if "novel_group" in table and not (joint and plate in joint.shifts):
            for _, own in table.groupby("novel_group")["well"]:
                wells = [PlateWell(plate, well) for well in own]
                found.append((wells, wells))
    found.sort(key=lambda group: -len(group[0]))
    numbers = GroupNumbers()
    numbers.keep({number: [*map(str, wells)] for number, wells in manifest.numbers.items()})
    numbered = numbers.of([[*map(str, wells)] for wells, _ in found])
    return tuple(
        CampaignGroup(number=number, wells=tuple(wells), core=tuple(core))
        for number, (wells, core) in sorted(zip(numbered, found, strict=True))
    )


def called_again(
    joint: Joint, calls: Mapping[str, pd.DataFrame], open_fields: Mapping[str, list[int]]
) -> dict[str, pd.DataFrame]:
    """The joint plates' calls. A well that failed, or that is untidy, stays as its plate had it."""
    belief = joint.belief
    classes = np.array([*belief.classes, None], object)
    proba = np.where(joint.is_anchor[:, None], belief.hidden_proba, belief.proba)
    confidence = proba.max(axis=1, initial=0) * (1 - belief.novelty.chance)
    numbers = proba.argmax(axis=1) if belief.classes else np.full(len(proba), -1)
    is_novel = novel_wells(joint, calls)
    tables = {}
    for plate in joint.shifts:
        table, own = calls[plate], joint.span(plate)
        before = table["status"].to_numpy(object)
        reasons = np.array(table.get("reason", [None] * len(table)), object)
        is_open = belief.seen[own] & (np.isin(before, OPEN) | is_novel[own])
        may_be_untidy = np.array([MAY_BE_UNTIDY in str(reason) for reason in reasons])
        is_called = (confidence[own] >= CALLED) & (belief.fit is not None) & ~may_be_untidy
        status = np.select([is_novel[own], is_called], ["novel", "called"], "uncertain")
        reasons[is_open & ~(may_be_untidy & (status == Status.UNCERTAIN))] = None
        for well in np.flatnonzero(is_open & (status == Status.UNCERTAIN) & ~may_be_untidy):
            at = int(own.start + well)
            has_fields = open_fields[plate][well] > 0
            reasons[well] = (
                odds_in_words(belief.classes, proba[at], belief.novelty.chance[at], has_fields)
                if belief.fit
                else "Calls need wells of at least two classes that show cells. Label some."
            )
        again = {
            "call": classes[numbers[own]],
            "confidence": confidence[own] if belief.classes else np.nan,
            "status": status.astype(object),
            "novelty": belief.novelty.chance[own],
        }
        kept = table.reindex(columns=[*again])
        columns: dict[str, Any] = {
            name: np.where(is_open, values, kept[name]) for name, values in again.items()
        }
        for number, name in enumerate(belief.classes):
            is_call = np.where(table["call"].notna(), table["call"] == name, np.nan)
            earlier: Any = table.get(f"p_{name}", is_call)
            columns[f"p_{name}"] = np.where(is_open, proba[own, number], earlier)
        for name in table.columns.intersection(["second_call", "share", "second_share"]):
            columns[name] = table[name].mask(is_open).to_numpy()
        tables[plate] = table.assign(**columns, reason=reasons)
    return tables

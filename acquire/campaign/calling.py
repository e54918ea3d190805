"""Calls the wells of all the plates that fit each other with one classifier, and groups them."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd

from ...models.classifier import Belief, Offered
from ...models.classifier.families import PlateRows, largest_family
from ...models.classifier.joint import JointModel
from ...models.classifier.shift import Shift
from ...models.constants import Checks
from ...models.stats.arrays import Flags, Ints
from ..parts import CALLED
from ..plan import name_key
from ..status import Status
from .kept import Digest, KeptPlate
from .manifest import CampaignGroup, Manifest, PlateWell

OPEN = (Status.CALLED, Status.UNCERTAIN, Status.NOVEL)
"""The statuses of a well that the classifier has called, and so may call again."""
GIVEN = (Status.CONTROL, Status.LABELLED)
UNTIDY = (Status.MIXED, Status.MULTIPLE)


@dataclass(frozen=True, eq=False)
class Joint:
    """The plates that are called together. Arrays have their `wells`, one plate after another.

    Attributes
    ----------
    shifts
        Each plate's shift in the pattern block.
    is_anchor
        The wells whose own calls stand in for labels, as no plate has a label of their class.
    """

    shifts: Mapping[str, Shift]
    wells: Sequence[PlateWell]
    description: Mapping[str, object]
    model: JointModel
    belief: Belief
    is_anchor: Flags

    def span(self, plate: str) -> slice:
        """A plate's part of the arrays."""
        place = [*self.shifts].index(plate)
        return slice(*self.model.starts[place : place + 2])


def class_spellings(plates: Mapping[str, KeptPlate], manifest: Manifest) -> dict[str, str]:
    """Each class's name by its `name_key`, as it was first spelled.

    A class that a plate had only from this campaign goes when the answer that named it is undone.
    """
    names = []
    for plate in plates.values():
        calls = plate.digest.tables["calls"]
        pairs = zip(calls["call"], calls["status"], strict=True)
        given = {call for call, status in pairs if status in GIVEN}
        is_own = plate.digest.taught_by != manifest.key
        names += [name for name in plate.digest.classes if is_own or name in given]
    names += [name for answer in manifest.answers for name in answer.labels]
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(name_key(name), name)
    return spellings


def with_answers(
    own: Mapping[str, pd.DataFrame], manifest: Manifest, spellings: Mapping[str, str]
) -> dict[str, pd.DataFrame]:
    """The plates' own calls, in the campaign's spellings and with its labels."""
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    for answer in manifest.answers:
        for name, wells in answer.labels.items():
            for plate, well in wells:
                labels[plate][well] = spellings[name_key(name)]
    spelled = cache(lambda name: spellings.get(name_key(name), name))
    tables = {}
    for plate, table in own.items():
        columns = {
            f"p_{spelled(name[2:])}" if name.startswith("p_") else name: table[name].to_numpy()
            for name in table
        }
        calls = [spelled(call) if isinstance(call, str) else np.nan for call in columns["call"]]
        given = np.array([labels[plate].get(well, "") for well in columns["well"]], object)
        is_given = (given != "") & (columns["status"] != Status.CONTROL)
        columns["call"] = np.where(is_given, given, np.array(calls, object))
        answered = {"confidence": 1.0, "status": str(Status.LABELLED)}
        answered |= {"reason": np.nan, "novel_group": np.nan}
        answered |= {f"p_{name}": 1.0 * (given == name) for name in spellings.values()}
        for name in answered.keys() & columns.keys():
            columns[name] = np.where(is_given, answered[name], columns[name])
        tables[plate] = pd.DataFrame(columns)
    return tables


def call_together(
    plates: Mapping[str, KeptPlate],
    calls: Mapping[str, pd.DataFrame],
    classes: Sequence[str],
    manifest: Manifest,
) -> Joint | None:
    """The joint belief about the largest family of these plates, given their `calls` so far."""
    digests = {name: plate.digest for name, plate in plates.items() if plate.digest.columns}
    if not digests:
        return None
    usual = Counter(map(_measuring, digests.values())).most_common(1)[0][0]
    alike = [name for name, digest in digests.items() if _measuring(digest) == usual]
    columns = _shared_columns([digests[name] for name in alike])
    alike = [name for name in alike if _has(digests[name], columns)]
    rows = [_plate_rows(plates[name], calls[name], classes, columns) for name in alike]
    family = largest_family(rows, [*columns], len(classes))
    if not family.shifts:
        return None
    names = [alike[place] for place in family.shifts]
    rows = [rows[place] for place in family.shifts]
    labelled = np.concatenate([one.labels[one.usable] for one in rows])
    anchors = []
    for place, name in enumerate(names):
        is_taught = digests[name].taught_by not in (None, manifest.key)
        anchors.append(_anchors(rows[place], calls[name], labelled) & is_taught)
        labels = np.where(anchors[-1], rows[place].calls, rows[place].labels)
        rows[place] = replace(rows[place], labels=labels)
    model = JointModel(rows, [*family.shifts.values()], columns, classes)
    wells = [PlateWell(name, well) for name in names for well in calls[name]["well"].tolist()]
    offered = next((one.offered for one in manifest.answers[::-1] if one.offered), ())
    pattern = next(iter(columns))
    return Joint(
        {name: its[pattern] for name, its in zip(names, family.shifts.values(), strict=True)},
        wells,
        digests[names[0]].description | {"campaign": manifest.key},
        model,
        model.belief(_still_offered(offered, wells, model.counts)),
        np.concatenate(anchors),
    )


def _measuring(digest: Digest) -> str:
    """Two microscopes' pixels may differ a little. If that matters, the plates will not fit."""
    keys = {k: v for k, v in digest.description.items() if k not in ("pixel_size_um", "columns")}
    return json.dumps([keys, next(iter(digest.columns))], sort_keys=True)


def _shared_columns(digests: Sequence[Digest]) -> dict[str, tuple[str, ...]]:
    """For each block, the features that most plates have."""
    blocks = defaultdict(list)
    for digest in digests:
        for name, columns in digest.columns.items():
            blocks[name].append(columns)
    return {name: Counter(found).most_common(1)[0][0] for name, found in blocks.items()}


def _has(digest: Digest, columns: Mapping[str, tuple[str, ...]]) -> bool:
    return all({*columns[name]} <= {*own} for name, own in digest.columns.items())


def _plate_rows(
    plate: KeptPlate,
    calls: pd.DataFrame,
    classes: Sequence[str],
    columns: Mapping[str, tuple[str, ...]],
) -> PlateRows:
    status = calls["status"].to_numpy(str)
    numbers = pd.Index(classes, dtype=object).get_indexer(calls["call"].tolist())
    labels = np.where(np.isin(status, GIVEN), numbers, -1)
    return PlateRows(
        partial(plate.rows, columns),
        labels,
        status == Status.CONTROL,
        np.where(status == Status.CALLED, numbers, labels),
        np.isin(status, [*OPEN, *GIVEN]),
        np.isin(status, UNTIDY),
    )


def _anchors(rows: PlateRows, calls: pd.DataFrame, labelled: Ints) -> Flags:
    """The surest wells of each class that has no label on any plate."""
    anchors = np.zeros(len(calls), bool)
    order = np.argsort(-calls["confidence"].to_numpy(float), kind="stable")
    for number in np.setdiff1d(rows.calls[rows.calls >= 0], labelled):
        anchors[order[rows.calls[order] == number][: Checks.example_wells]] = True
    return anchors


def _still_offered(
    groups: Sequence[CampaignGroup], wells: Sequence[PlateWell], rows: Ints
) -> Offered | None:
    """The groups that a person saw when naming another. They did not give them that name."""
    if not groups:
        return None
    places = {well: place for place, well in enumerate(wells)}
    numbers = np.full(len(wells), -1)
    for number, group in enumerate(groups):
        core = [places[well] for well in group.core if well in places]
        numbers[core] = number if len(core) > 1 else -1
    return Offered(numbers, np.full(len(wells), CALLED), np.ones(len(wells)), rows)

"""Further plates for the accuracy benchmark, each hard in a way that real plates are.

Some are dealt afresh from the public data, as folders that `nextfield run` takes. The others are
changes to a plate that has already been measured.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from nextfield.acquire import Plan
from nextfield.acquire.offline import MeasuredPlate
from nextfield.acquire.plan import PlateMap
from nextfield.models.classifier import Belief, PlateModel

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"}
USUAL = {
    "microscope": "demo",
    "plate": "96-well",
    "timing": {"stage_mm_per_s": 20, "visit_s": 0.5, "switch_s": 0.2},
    "channels": [GFP],
}
RIG_TIMINGS = {
    "A": {
        "stage_mm_per_s": 12,
        "move_s": 0.2,
        "visit_s": 0,
        "well_s": 0.5,
        "switch_s": 0.06,
        "image_s": 0.135,
    },
    "B": {
        "stage_mm_per_s": 7,
        "move_s": 0.1,
        "visit_s": 0.08,
        "switch_s": 0.06,
        "image_s": 0.09,
    },
}
"""The rigs of `timed_devices.py` as a plan's `timing`, with their wheels and transfers."""
DOWN_THE_COLUMNS = [f"{row}{column:02d}" for column in range(1, 13) for row in "ABCDEFGH"]

Samples = Mapping[str, list[list[Any]]]
"""For each class, its wells; for each well, a picture or a row of features for every field."""


@dataclass(frozen=True)
class Scored:
    """A measured plate, with the true class of each well that is not a control."""

    plate: MeasuredPlate
    truth: Mapping[str, str]

    @property
    def controls(self) -> dict[str, str]:
        return self.plate.started.plate_map.labels

    def keeping_controls(self, kept: Collection[str]) -> Self:
        """The other controls become unknown wells."""
        labels = {well: name for well, name in self.controls.items() if well in kept}
        freed = {well: name for well, name in self.controls.items() if well not in kept}
        return self._changed({**self.truth, **freed}, plate_map=PlateMap(labels=labels))

    def with_one_control_a_class(self) -> Self:
        return self.keeping_controls({name: well for well, name in self.controls.items()}.values())

    def without_controls_of(self, name: str) -> Self:
        return self.keeping_controls([well for well, its in self.controls.items() if its != name])

    def some_wells(self, share: float, seed: int) -> list[str]:
        """A random share of the unknown wells."""
        shuffled = np.random.default_rng(seed).permutation(sorted(self.truth)).tolist()
        return shuffled[: round(share * len(shuffled))]

    def without_wells(self, gone: Collection[str]) -> Self:
        before = self.plate.started.layout
        wells = tuple(well for well in before.wells if well.name not in gone)
        layout = type(before).model_validate(dict(before) | {"wells": wells})
        return self._changed(self._truth_without(gone), layout=layout)

    def with_empty_wells(self, emptied: Collection[str]) -> Self:
        """Every field of these wells shows what one of the plate's empty fields does."""
        analyses = self.plate.analyses
        nothing = next(
            found
            for found in analyses.values()
            if not any(len(block) for one in found.values() for block in one.blocks)
        )
        analyses = {key: nothing if key[0] in emptied else one for key, one in analyses.items()}
        plate = replace(self.plate, analyses=analyses, pixels=None)
        return replace(self, plate=plate, truth=self._truth_without(emptied))

    def _truth_without(self, wells: Collection[str]) -> dict[str, str]:
        return {well: name for well, name in self.truth.items() if well not in wells}

    def _changed(self, truth: Mapping[str, str], **started: Any) -> Self:
        plate = replace(self.plate, started=self.plate.started.model_copy(update=started))
        return replace(self, plate=plate, truth=truth)


def scanned(
    scored: Scored, fields: int, channels: Sequence[str], control_fields: int = 0
) -> Belief:
    """What the classifier believes after so many fields a well, or more in the controls."""
    layout = scored.plate.started.layout
    model = PlateModel([well.name for well in layout.wells], channels)
    for well, name in scored.controls.items():
        model.set_label(well, name, control=True)
    for well in layout.wells:
        for site in well.sites[: max(fields, control_fields * (well.name in scored.controls))]:
            found = scored.plate.analyses[well.name, site.field]
            for block in (block for channel in channels for block in found[channel].blocks):
                model.add(well.name, site.field, block)
    model.refit()
    return model.belief()


def slow_reference(seed: int) -> Plan:
    """The synthetic plate, on which only a 2 s exposure tells lysosomes from vesicles."""
    nuclei = {"name": "DNA", "preset": "DAPI", "exposure_ms": 300, "role": "nuclei"}
    marker = {"name": "Marker", "preset": "Cy5", "exposure_ms": 2000, "role": "reference"}
    specimen = {"synthetic": {"seed": seed}}
    keys = {"specimen": specimen, "fields_per_well": 6, "channels": [GFP, nuclei, marker]}
    return Plan.from_mapping(USUAL | keys)


def mitocheck_alike(data: Path, rng: np.random.Generator) -> Samples:
    """Six classes and one cell a field. Cells are drawn within their class, so wells are alike."""
    cells = {name: list(chain(*groups)) for name, groups in _mitocheck(data).items()}
    large = [name for name, paths in cells.items() if len(paths) >= 160]
    return {
        name: _in_wells(_shuffled(cells[name], rng), 10)[:16] for name in _shuffled(large, rng)[:6]
    }


def mitocheck_dominant(data: Path, rng: np.random.Generator) -> Samples:
    """Nine in ten unknown wells are of one class. A well's five cells share a source plate."""
    wells = {
        name: _shuffled([well for one in groups for well in _in_wells(_shuffled(one, rng), 5)], rng)
        for name, groups in _mitocheck(data).items()
    }
    by_size = sorted(wells, key=lambda name: -len(wells[name]))
    dominant = by_size[rng.integers(2)]
    return {name: wells[name][: 65 if name == dominant else 3] for name in by_size[:8]}


def hela_dominant(data: Path, rng: np.random.Generator) -> Samples:
    """Nine in ten unknown wells are of one class, whose 90 or so cells must recur among them."""
    table = pd.read_csv(data / "hela" / "features.csv")
    cells = {
        str(name): rows.drop(columns="class").to_dict("records")
        for name, rows in table.groupby("class")
    }
    dominant, *others = _shuffled(list(cells), rng)
    samples = {dominant: [_shuffled(cells[dominant], rng)[:8] for _ in range(71)]}
    for rank, name in enumerate(others):
        samples[name] = _in_wells(_shuffled(cells[name], rng), 8)[: 3 if rank < 7 else 2]
    return samples


DEALS = {
    "mitocheck-alike": mitocheck_alike,
    "mitocheck-dominant": mitocheck_dominant,
    "hela-dominant": hela_dominant,
}


def deal(name: str, data: Path, folder: Path, seed: int) -> None:
    """Write one of `DEALS` as a plan with two controls a class, in the first columns."""
    rng = np.random.default_rng(seed)
    samples = DEALS[name](data.resolve(), rng)
    controls = [(label, well) for label, wells in samples.items() for well in wells[:2]]
    unknown = [(label, well) for label, wells in samples.items() for well in wells[2:]]
    placed = dict(
        zip(DOWN_THE_COLUMNS, _shuffled(controls, rng) + _shuffled(unknown, rng), strict=False)
    )
    classes = pd.DataFrame({"well": list(placed), "class": [label for label, _ in placed.values()]})
    fields = pd.DataFrame(
        {"well": well, "field": field}
        | ({"channel": "GFP", "path": one} if isinstance(one, Path) else one)
        for well, (_, content) in placed.items()
        for field, one in enumerate(content)
    )
    kind = "images" if "path" in fields else "cells"
    folder.mkdir(parents=True, exist_ok=True)
    fields.to_csv(folder / f"{kind}.csv", index=False)
    classes[: len(controls)].to_csv(folder / "platemap.csv", index=False)
    classes[len(controls) :].to_csv(folder / "truth.csv", index=False)
    keys = {"specimen": {kind: f"{kind}.csv"}, "labels": "platemap.csv"}
    keys["fields_per_well"] = int(fields["field"].max()) + 1
    Plan.from_mapping(USUAL | keys, folder).save(folder / "plan.yaml")


def _mitocheck(data: Path) -> dict[str, list[list[Path]]]:
    """Each class's pictures, grouped by the plate that they came from."""
    found: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted((data / "mitocheck").glob("*/*.png")):
        if path.parent.name != "OutOfFocus":
            found[path.parent.name][path.stem.rsplit("-", 1)[0]].append(path)
    return {name: list(sources.values()) for name, sources in found.items()}


def _shuffled(items: list[Any], rng: np.random.Generator) -> list[Any]:
    return [items[index] for index in rng.permutation(len(items))]


def _in_wells(items: list[Any], size: int) -> list[list[Any]]:
    return [items[end - size : end] for end in range(size, len(items) + 1, size)]

"""Lay the public data out as benchmark plates.

    python benchmarks/make_plates.py OUT [--data DATA] [--plates hela,bbbc013] [--seeds 10]

Each OUT/<plate>-<seed>/ holds plan.yaml, platemap.csv (control wells, if any), truth.csv (for
scoring only) and either images.csv with its pictures or cells.csv. No cell is used twice on
a plate, and no file name tells a class. Only `switches` is made up, and needs no data.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from making import Rng, make_named, read_table, write_table
from PIL import Image

CONTROLS_PER_CLASS = 2
# BBBC013's upper and lower half: the drug, the top of its series, its positive control, the unit.
DRUGS = (("wortmannin", 250, 150, "nM"), ("LY294002", 80, 80, "uM"))

PLAN = """\
microscope: demo
specimen:
  {source}: {source}.csv
plate: {plate}
fields_per_well: {fields}
timing: {{stage_mm_per_s: 20, visit_s: 0.5, switch_s: 0.2}}
channels:
  - {{name: GFP, preset: FITC, exposure_ms: 300, role: pattern}}
"""
DNA = "  - {name: DNA, preset: DAPI, exposure_ms: 300, role: nuclei}\n"

Sample = tuple[str, Sequence[Any]]  # a class and what one well holds of it
Picture = tuple[str, int, str, Image.Image]  # well, field, channel, pixels


def write_plan(
    out: Path, source: str, plate: str, fields: int, dna: bool = False, more: str = ""
) -> None:
    plan = PLAN.format(source=source, plate=plate, fields=fields) + (DNA if dna else "")
    labels = "labels: platemap.csv\n" if (out / "platemap.csv").exists() else ""
    (out / "plan.yaml").write_text(plan + labels + more)


def lay_out(
    out: Path,
    samples: list[Sample],
    rows: int,
    rng: Rng,
    controls_of: dict[str, int] | None = None,
) -> dict[str, Sequence[Any]]:
    """Put each class's controls in the first columns and scatter the other samples."""
    controls: list[Sample] = []
    unknowns: list[Sample] = []
    for index in rng.permutation(len(samples)):
        label = samples[index][0]
        wanted = CONTROLS_PER_CLASS if controls_of is None else controls_of.get(label, 0)
        taken = sum(other == label for other, _ in controls)
        (controls if taken < wanted else unknowns).append(samples[index])
    unknowns = [unknowns[index] for index in rng.permutation(len(unknowns))]
    names = [f"{chr(65 + i % rows)}{i // rows + 1:02d}" for i in range(len(samples))]
    labelled = [(name, label) for name, (label, _) in zip(names, controls + unknowns, strict=True)]
    write_table(out / "platemap.csv", ["well", "class"], labelled[: len(controls)])
    write_table(out / "truth.csv", ["well", "class"], labelled[len(controls) :])
    return {name: content for name, (_, content) in zip(names, controls + unknowns, strict=True)}


def write_pictures(out: Path, pictures: Iterable[Picture]) -> None:
    (out / "images").mkdir()
    index = []
    for well, field, channel, picture in pictures:
        path = f"images/{well}_{field:02d}_{channel}.png"
        picture.save(out / path, compress_level=1)
        index.append((well, field, channel, path))
    write_table(out / "images.csv", ["well", "field", "channel", "path"], index)


def picture_plate(out: Path, samples: list[Sample], wells: int, rng: Rng) -> None:
    """A plate on which each picture file is one field."""
    plate = lay_out(out, samples, {48: 6, 96: 8}[wells], rng)
    write_pictures(
        out,
        (
            (well, field, "GFP", Image.open(path))
            for well, paths in plate.items()
            for field, path in enumerate(paths)
        ),
    )
    write_plan(out, "images", f"{wells}-well", max(map(len, plate.values())))


def square(image: Image.Image, number: int, *, across: int, side_px: int) -> Image.Image:
    """One of a picture's squares, which are numbered row by row."""
    row, column = divmod(int(number), across)  # Pillow takes no NumPy integers.
    left = column * side_px
    top = row * side_px
    return image.crop((left, top, left + side_px, top + side_px))


def tiles(data: Path, source: str, well: str, which: Iterable[int]) -> list[Picture]:
    """Some of the 16 tiles of a real BBBC013 well, as the fields of `well`."""
    whole = {name: Image.open(data / f"bbbc013/{source}_{name}.png") for name in ("GFP", "DNA")}
    return [
        (well, field, name, square(image, tile, across=4, side_px=160))
        for field, tile in enumerate(which)
        for name, image in whole.items()
    ]


def bbbc013(out: Path, rng: Rng, data: Path) -> None:
    """The real plate with its own controls; each well's picture is cut into 16 fields."""
    wells = read_table(data / "bbbc013/wells.csv")
    controls = [(w["well"], w["control"]) for w in wells if w["control"]]
    clear = [(w["well"], w["reference"]) for w in wells if w["reference"] and not w["control"]]
    write_table(out / "platemap.csv", ["well", "class"], controls)
    write_table(out / "truth.csv", ["well", "class"], clear)
    names = [w["well"] for w in wells]
    write_pictures(
        out, [tile for name in names for tile in tiles(data, name, name, rng.permutation(16))]
    )
    write_plan(out, "images", "96-well", 16, dna=True)


def screen(out: Path, rng: Rng, data: Path) -> None:
    """BBBC013's tiles dealt out as a screen: 8 negative controls, 3 strong and 2 weak hits."""
    wells = read_table(data / "bbbc013/wells.csv")
    wells.sort(key=lambda well: float(well["log2_nuclear_ratio"]))
    names = [w["well"] for w in wells]
    thirds = [
        ("negative", (name, *third))
        for name in names[:31]
        for third in rng.permutation(16)[:15].reshape(3, 5)
    ]
    samples: list[Sample] = [thirds[index] for index in rng.permutation(len(thirds))[:91]]
    for label, kind, count in (("strong", "nuclear", 3), ("weak", "", 2)):
        sources = rng.permutation([w["well"] for w in wells if w["reference"] == kind])[:count]
        samples += [(label, (name, *rng.permutation(16)[:5])) for name in sources]
    plate = lay_out(out, samples, 8, rng, controls_of={"negative": 8})
    pictures = [tiles(data, source, well, which) for well, (source, *which) in plate.items()]
    write_pictures(out, [picture for well in pictures for picture in well])
    write_plan(out, "images", "96-well", 5, dna=True, more="negative: negative\n")


def cho(out: Path, rng: Rng, data: Path) -> None:
    """48 wells of 6 whole fields, five location patterns."""
    samples: list[Sample] = []
    wells_of = {"giantin": 12, "hoechst": 11, "lamp2": 12, "nop4": 5, "tubulin": 8}
    for label, wells in wells_of.items():
        paths = rng.permutation(sorted((data / "cho" / label).iterdir()))
        samples += [(label, paths[6 * i : 6 * i + 6]) for i in range(wells)]
    picture_plate(out, samples, 48, rng)


def mitocheck(out: Path, rng: Rng, data: Path) -> None:
    """One cell a field. A well's cells share a real source plate, so wells differ for real."""
    samples: list[Sample] = []
    for folder in sorted((data / "mitocheck").iterdir()):
        by_source = defaultdict(list)
        for path in sorted(folder.iterdir()):
            by_source[path.stem.rpartition("-")[0]].append(path)
        groups = [paths for paths in by_source.values() if len(paths) >= 8]
        if len(groups) >= 6 and folder.name != "OutOfFocus":
            samples += [(folder.name, rng.permutation(paths)[:12]) for paths in groups]
    picture_plate(out, samples, 96, rng)


def hela(out: Path, rng: Rng, data: Path) -> None:
    """96 wells of about nine measured cells, scattered over 6 fields, ten location patterns."""
    cells = read_table(data / "hela/features.csv")
    by_class = defaultdict(list)
    for cell in cells:
        by_class[cell.pop("class")].append(list(cell.values()))
    scarcest = sorted(by_class, key=lambda label: len(by_class[label]))[:4]
    samples: list[Sample] = [
        (label, share)
        for label, rows in by_class.items()
        for share in np.array_split(rng.permutation(rows), 9 if label in scarcest else 10)
    ]
    plate = lay_out(out, samples, 8, rng)
    rows = [(well, rng.integers(6), *cell) for well, share in plate.items() for cell in share]
    write_table(out / "cells.csv", ["well", "field", *cells[0]], sorted(rows))
    write_plan(out, "cells", "96-well", 6)


def coverslip(out: Path, rng: Rng, data: Path) -> None:
    """All the HeLa cells mixed over 200 fields of one coverslip, with no labels to start from."""
    cells = read_table(data / "hela/features.csv")
    fields = np.sort(rng.integers(200, size=len(cells)))
    rows, truth = [], []
    for row, index in enumerate(rng.permutation(len(cells))):
        place = ("A01", fields[row], row - np.searchsorted(fields, fields[row]))
        truth.append((*place, cells[index].pop("class")))
        rows.append((*place, *cells[index].values()))
    write_table(out / "cells.csv", ["well", "field", "cell", *cells[0]], rows)
    write_table(out / "truth.csv", ["well", "field", "cell", "class"], truth)
    write_plan(out, "cells", "coverslip-22mm-square", 200, more="unit: cell\n")


def dose(out: Path, rng: Rng, data: Path) -> None:
    """The real BBBC013 plate as it was dosed: two drugs, nine doses, four replicates."""
    bbbc013(out, rng, data)
    layout = []
    for row in read_table(data / "bbbc013/wells.csv"):
        well, rank = row["well"], int(row["dose_rank"])
        compound, top, positive, unit = DRUGS[well[0] > "D"]
        amount = {0: 0, 10: positive}.get(rank, round(top / 2 ** (9 - rank), 2))
        layout.append((well, compound, amount, unit))
    write_table(out / "layout.csv", ["well", "compound", "dose", "unit"], layout)
    truth = [("wortmannin", 7.9, "nM"), ("LY294002", 3.4, "uM")]
    write_table(out / "truth.csv", ["compound", "ec50", "unit"], truth)
    more = "conditions: {file: layout.csv, by: [compound], dose: dose}\nreadout: nuclear_ratio\n"
    write_plan(out, "images", "96-well", 16, dna=True, more=more)


def replicates(out: Path, rng: Rng, data: Path) -> None:
    """The mitocheck plate, its unknown wells grouped into genes of two or three replicates."""
    mitocheck(out, rng, data)
    by_class = defaultdict(list)
    for row in read_table(out / "truth.csv"):
        by_class[row["class"]].append(row["well"])
    groups = [
        group
        for wells in by_class.values()
        for group in np.array_split(rng.permutation(wells), -(-len(wells) // 3))
    ]
    genes = [f"gene{number:02d}" for number in rng.permutation(len(groups))]
    layout = sorted(
        (well, gene) for gene, group in zip(genes, groups, strict=True) for well in group
    )
    write_table(out / "layout.csv", ["well", "gene"], layout)
    write_plan(out, "images", "96-well", 12, more="conditions: {file: layout.csv, by: [gene]}\n")


def traces(out: Path, rng: Rng, data: Path) -> None:
    """24 hours of two translocation reporters under seven treatments, one well for each pair."""
    by_pair = defaultdict(list)
    for row in read_table(data / "traces/ratios.csv"):
        pair, cell = (row.pop("reporter"), row.pop("factor")), row.pop("cell")
        by_pair[pair] += [(int(frame) * 300, cell, value) for frame, value in row.items() if value]
    wells = rng.permutation([f"{row}{column:02d}" for row in "BC" for column in range(2, 9)])
    rows, truth = [], []
    weights = np.exp(-((np.arange(288)[:, None] - np.arange(288)) ** 2) / (2 * 1.5**2))
    for well, cells in zip(wells, by_pair.values(), strict=True):
        rows += [(well, 0, *cell) for cell in cells]
        by_time = defaultdict(list)
        for time_s, _, value in cells:
            by_time[time_s].append(float(value))
        medians = [np.median(by_time[frame * 300]) for frame in range(288)]
        smooth = weights @ medians / weights.sum(axis=1)
        truth += [(well, frame * 300, round(value, 4)) for frame, value in enumerate(smooth)]
    write_table(out / "cells.csv", ["well", "field", "time_s", "cell", "ratio"], sorted(rows))
    write_table(out / "truth.csv", ["well", "time_s", "value"], sorted(truth))
    more = "readout: ratio\ntime: {duration_s: 86100, visits: 24, stimulus_s: 0}\n"
    write_plan(out, "cells", "96-well", 1, more=more)


def switches(out: Path, rng: Rng) -> None:
    """Made-up cells: each of 24 wells rises from 0 to 1 over 45 minutes, at a time of its own."""
    halves = {
        f"{row}{column:02d}": rng.uniform(4000, 39000) for row in "BCD" for column in range(2, 10)
    }
    rows = [
        (well, 0, time_s, round(value, 3))
        for well, half_s in halves.items()
        for time_s in range(0, 43201, 30)
        for value in rng.normal(1 / (1 + np.exp((half_s - time_s) / 600)), 0.1, 6)
    ]
    write_table(out / "cells.csv", ["well", "field", "time_s", "ratio"], rows)
    write_table(out / "truth.csv", ["well", "half_s"], halves.items())
    more = "readout: ratio\ntime: {duration_s: 43200, visits: 24}\n"
    write_plan(out, "cells", "96-well", 1, more=more)


def movie(out: Path, rng: Rng, data: Path) -> None:
    """One real field in which a reporter leaves the nucleus, cut into four wells."""
    (out / "images").mkdir()
    index = []
    for well, quarter in zip(("B02", "B03", "C02", "C03"), rng.permutation(4), strict=True):
        for source in sorted((data / "movie").glob("*.png")):
            frame, channel = source.stem.split("_")
            path = f"images/{well}_{source.name}"
            square(Image.open(source), quarter, across=2, side_px=256).save(out / path)
            index.append((well, 0, int(frame) * 270, channel, path))
    write_table(out / "images.csv", ["well", "field", "time_s", "channel", "path"], index)
    (out / "truth.csv").write_text((data / "movie/reference.csv").read_text())
    more = "readout: nuclear_ratio\ntime: {duration_s: 7020, interval_s: 270}\n"
    write_plan(out, "images", "96-well", 1, dna=True, more=more)


DEALT = (bbbc013, cho, hela, mitocheck, screen, coverslip, dose, replicates, traces, movie)

if __name__ == "__main__":
    make_named(
        __doc__, dealt={make.__name__: make for make in DEALT}, made_up={"switches": switches}
    )

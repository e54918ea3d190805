"""Outlines from a stain of whole cells or from an installed segmenter, and transmitted light."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile

from nextfield.acquire import InputError, check, open_session, take_test_shot
from nextfield.acquire.export import export
from nextfield.acquire.importing import import_data
from nextfield.acquire.offline import classify
from nextfield.acquire.specimens import SyntheticPlate
from nextfield.models import Measurer
from support.runs import offline_run, small_plan
from support.specimens import DNA, GFP

CELLS = {"name": "Mask", "preset": "Cy5", "exposure_ms": 100, "role": "cells"}
LAMP = {"name": "BF", "preset": "Rhodamine", "exposure_ms": 100, "role": "transmitted"}
SMALL = {"plate": "12-well", "fields_per_well": 2}
DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("stain", ["whole", "membrane"])
@pytest.mark.parametrize("others", [[DNA, CELLS], [CELLS]], ids=["with nuclei", "alone"])
def test_a_stain_of_whole_cells_gives_their_true_outlines(stain, others):
    plan = small_plan(
        {"cell_stain": stain, "shape": [256, 256], "cells_per_field": 20}, channels=[GFP, *others]
    )
    plate, measurer = (
        SyntheticPlate(plan),
        Measurer({one.name: one.role for one in plan.channels}, pixel_size_um=0.65),
    )
    images = {one.name: plate.expose("C03", 0, one.name, exposure_ms=100) for one in plan.channels}
    truth, labels = plate.masks("C03", 0)[0], measurer.segment(images)
    shared = np.zeros((truth.max() + 1, labels.max() + 1))
    np.add.at(shared, (truth, labels), 1)
    overlap = shared / (shared.sum(axis=1)[:, None] + shared.sum(axis=0) - shared)
    assert overlap[1:, 1:].max(axis=1).mean() > 0.85
    assert labels.max() == pytest.approx(truth.max(), rel=0.15)
    blank = dict.fromkeys(images, plate.expose_nothing())
    assert not measurer.segment(blank).any()


@pytest.mark.parametrize("others", [[DNA, CELLS], [CELLS]], ids=["with nuclei", "alone"])
def test_a_run_measures_the_outlined_cells_and_finds_a_blank_well(tmp_path, others):
    plan = small_plan({"blank": 1}, channels=[GFP, *others], **SMALL)
    run, plate = offline_run(plan, tmp_path / "s").run(), SyntheticPlate(plan)
    calls = run.calls.set_index("well")
    assert calls["call"].dropna().to_dict() == plate.truth
    assert (calls["status"] == "not expressed").sum() == 1
    assert run.cells["intensity.GFP.cell"].notna().all()


def test_transmitted_light_is_stored_at_every_field_and_changes_nothing_else(tmp_path):
    runs = [
        offline_run(
            small_plan({"empty": 1}, channels=channels, strategy="scan", **SMALL), tmp_path / name
        ).run()
        for name, channels in (("with", [GFP, LAMP]), ("without", [GFP]))
    ]
    assert runs[0].images["channel"].value_counts().to_dict() == {"GFP": 24, "BF": 24}
    assert runs[0].cells.equals(runs[1].cells)
    assert runs[0].calls["status"].tolist() == runs[1].calls["status"].tolist()
    assert runs[0].state.progress.channels["BF"].always


def test_a_test_shot_sees_transmitted_light_and_looks_longer_at_a_dark_picture(tmp_path):
    dim = GFP | {"exposure_ms": {"min": 0.01, "start": 0.01, "max": 200}}
    shot = take_test_shot(small_plan(channels=[dim, DNA, LAMP], **SMALL), out=tmp_path / "t")
    assert [one.subject for one in shot.findings if one.outcome != "ok"] == []


def test_an_import_never_takes_transmitted_light_for_the_pattern(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("Brightfield", "DAPI"):
        tifffile.imwrite(tmp_path / f"in/A01_s1_{name}.tif", np.ones((64, 64), np.uint16))
    roles = {
        one.name: one.role for one in import_data(tmp_path / "in", tmp_path / "a").plan.channels
    }
    assert roles == {"DAPI": "pattern", "Brightfield": "transmitted"}
    (tmp_path / "in/A01_s1_DAPI.tif").unlink()
    with pytest.raises(InputError, match="named like transmitted light"):
        import_data(tmp_path / "in", tmp_path / "b")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Installs the manual's own package, by the files that pip would write for it."""
    page = (DOCS / "pictures.md").read_text("utf-8")
    entry, code = (
        re.search(rf"```{kind}\n# {name}\n(.*?)```", page, re.S)[1]
        for kind, name in (("toml", "pyproject.toml"), ("python", "lab_segmenters.py"))
    )
    group, name, target = re.search(r'entry-points\."(.*)"\]\n(\S+) = "(.*)"', entry).groups()
    about = tmp_path / "site/lab_segmenters-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-segmenters\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\nbroken = absent:find\n")
    (tmp_path / "site/lab_segmenters.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path / "site")
    return name


def test_a_plan_names_an_installed_segmenter_and_needs_no_script(installed, tmp_path, monkeypatch):
    plan = small_plan(segmentation={"use": installed.upper()}, **SMALL)
    run = offline_run(plan, tmp_path / "s")
    run.step()
    run.close()
    run = offline_run(plan, tmp_path / "s").run()
    export(run, "masks", tmp_path / "masks")
    theirs = Measurer(
        {"GFP": "pattern", "DNA": "nuclei"}, pixel_size_um=1, segmentation=plan.segmentation
    ).segmenter
    dna = next(one for one in run.state.progress.images.values() if one.channel == "DNA")
    (mask,) = (tmp_path / "masks").glob(f"*_{dna.well}_f{dna.field:03d}_*")
    assert (tifffile.imread(mask) == theirs({"nuclei": run.image(dna)})).all()
    assert len(classify(run.folder / "model.npz", run.folder / "images.csv")) == 12

    monkeypatch.undo()  # The results still open where the package is not installed.
    assert open_session(run.folder).calls.equals(run.calls)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("os:system", "no installed package offers .* choose from: broken"),
        ("broken", "could not be loaded"),
    ],
)
def test_a_segmenter_that_is_not_installed_is_refused_by_the_check(installed, name, words):
    with pytest.raises(InputError, match=words):
        check(small_plan(segmentation=name))

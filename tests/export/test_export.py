import re
import shutil
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
import tifffile
import yaozarrs
import zarr
from ome_zarr.io import parse_url
from ome_zarr.reader import Reader
from typer.testing import CliRunner

from nextfield.acquire.cli.app import app
from nextfield.acquire.errors import InputError
from nextfield.acquire.export import FORMATS, export
from nextfield.acquire.microscope import OfflineMicroscope
from nextfield.acquire.plan import Position, read_positions, write_positions
from nextfield.acquire.record import SessionFolder
from nextfield.acquire.session import Session, open_session
from nextfield.acquire.session.assembly import UserCode
from nextfield.acquire.session.describing import describe_run, optics_of
from nextfield.acquire.specimens import Mounted, open_specimen, write_plate
from support.runs import offline_run, order, screen_plan, small_plan, table_plan
from support.scanner import Scanner
from support.specimens import GFP, plan_for


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    """Two fields in each of 11 wells of 12. Only field 0 has DNA, and C04 was never imaged."""
    folder = tmp_path_factory.mktemp("export")
    plan = small_plan({"shape": [96, 128]}, plate="12-well", fields_per_well=2, strategy="scan")
    recorded = type(plan).load(write_plate(plan, folder / "plate"))
    index = pd.read_csv(folder / "plate" / "images.csv")
    kept = index.query("well != 'C04' and (field == 0 or channel == 'GFP')")
    kept.to_csv(folder / "plate" / "images.csv", index=False)
    offline_run(recorded, folder / "run").run()
    return open_session(folder / "run")


def listed_run(folder, positions, **synthetic):
    write_positions(folder / "list.pos", positions)
    keys = {"plate": None, "positions": folder / "list.pos", "strategy": "scan", "channels": [GFP]}
    return small_plan(synthetic, **keys)


def taken(session):
    paths = session.images["path"]
    return {
        key: tifffile.imread(session.folder / p)
        for key, p in zip(order(session), paths, strict=True)
    }


def in_zarr(path):
    yaozarrs.validate_zarr_store(path)
    plate, found = zarr.open_group(path, mode="r"), {}
    for entry in plate.attrs["plate"]["wells"]:
        well = plate[entry["path"]]
        for site in well.attrs["well"]["images"]:
            image = well[site["path"]]
            place = well.attrs["nextfield"]["well"], image.attrs["nextfield"]["field"]
            for channel, pixels in zip(
                image.attrs["omero"]["channels"], image["0"][:], strict=True
            ):
                if channel["label"] in image.attrs["nextfield"]["not_taken"]:
                    assert not pixels.any()
                else:
                    found[*place, channel["label"]] = pixels
    return plate, found


def test_the_zarr_plate_holds_exactly_the_images_taken(session, tmp_path):
    export(session.folder, "ome-zarr", tmp_path / "plate.zarr")
    plate, found = in_zarr(tmp_path / "plate.zarr")
    expected = taken(session)
    assert found.keys() == expected.keys()
    assert len(found) == 33
    assert all(np.array_equal(found[key], expected[key]) for key in found)
    assert "C/4" not in plate
    assert plate["B/3"].attrs["nextfield"]["well"] == "B03"
    assert plate["A/1"].attrs["nextfield"]["call"] == "nucleus"
    assert plate["A/1/0"].attrs["multiscales"][0]["datasets"][0]["coordinateTransformations"][
        0
    ] == {
        "type": "scale",
        "scale": [1, 0.65, 0.65],
    }
    shutil.rmtree(tmp_path / "plate.zarr" / "B" / "3" / "1")
    with pytest.raises(ValueError, match="not found"):
        yaozarrs.validate_zarr_store(tmp_path / "plate.zarr")


@pytest.mark.parametrize("to", FORMATS)
def test_an_export_waits_for_a_scanner_and_is_staged_in_a_plain_folder(
    session, to, tmp_path, monkeypatch
):
    scanner = Scanner(monkeypatch, tmp_path)

    exported = export(session, to, tmp_path / "out")

    assert sorted(tmp_path.iterdir()) == sorted(exported.paths)
    assert scanner.refusals > 0
    assert scanner.private_folders == set()


def test_no_file_of_a_zarr_plate_is_written_twice(session, tmp_path, monkeypatch):
    written = []
    write_bytes = Path.write_bytes
    monkeypatch.setattr(
        Path,
        "write_bytes",
        lambda path, content: written.append(path) or write_bytes(path, content),
    )

    export(session, "ome-zarr", tmp_path / "plate.zarr")

    assert len(written) == sum(path.is_file() for path in tmp_path.rglob("*"))


def test_ome_zarr_opens_the_plate_and_a_well(session, tmp_path):
    """A01, where readers look first, has lost its DNA, and B02 one of its two fields."""
    moved = shutil.copytree(session.folder, tmp_path / "moved")
    lost = "(well == 'A01' and channel == 'DNA') or (well == 'B02' and field == 1)"
    for path in session.images.query(lost)["path"]:
        (moved / path).unlink()
    done = export(moved, "ome-zarr", tmp_path / "plate.zarr")
    assert len(done.notes) == 2
    assert "11 of 21 fields lack a channel" in done.notes[1]
    images, blank = taken(session), np.zeros((96, 128))
    del images["A01", 0, "DNA"]

    def opened(path):
        node = next(Reader(parse_url(tmp_path / "plate.zarr" / path))())
        assert node.metadata["channel_names"] == ["GFP", "DNA"]
        return node.data[0].compute(), node.metadata

    plate, shown = opened("")
    for channel, picture, (low, high) in zip(
        ("GFP", "DNA"), plate, shown["contrast_limits"], strict=True
    ):
        wells = [[images.get((f"{r}0{c}", 0, channel), blank) for c in "1234"] for r in "ABC"]
        assert np.array_equal(picture, np.block(wells))
        assert 0 < low < images["B01", 0, channel].mean() < high
    gfp, dna = opened("B/3")[0]
    assert np.array_equal(gfp, np.hstack([images["B03", 0, "GFP"], images["B03", 1, "GFP"]]))
    assert np.array_equal(dna, np.hstack([images["B03", 0, "DNA"], blank]))
    assert opened("B/2")[0].shape == (2, 96, 128)
    rdefs = zarr.open_group(tmp_path / "plate.zarr/A/1/0", mode="r").attrs["omero"]["rdefs"]
    assert rdefs == {"model": "color", "defaultT": 0, "defaultZ": 0}  # iohub requires all three.


def test_fields_of_different_pixel_types_share_one_that_holds_them_all(session, tmp_path):
    moved = shutil.copytree(session.folder, tmp_path / "moved")
    fractions = np.full((96, 128), 0.25, np.float32)
    tifffile.imwrite(moved / session.images.query("well == 'C03'")["path"].iloc[0], fractions)
    export(moved, "ome-zarr", tmp_path / "plate.zarr")
    found = in_zarr(tmp_path / "plate.zarr")[1]
    assert {pixels.dtype for pixels in found.values()} == {fractions.dtype}
    assert all(np.array_equal(found[key], one) for key, one in taken(open_session(moved)).items())


def test_three_large_sites_without_well_names_export_as_three(tmp_path):
    sites = [Position(f"../spot {i}", "", 2000 * i, 0, xy_stage="XY") for i in range(3)]
    run = offline_run(listed_run(tmp_path, sites, shape=[520, 1100]), tmp_path / "run").run()
    export(run, "ome-zarr", tmp_path / "out.zarr")
    plate, found = in_zarr(tmp_path / "out.zarr")
    assert list(found) == [(site.name, 0, "GFP") for site in sites]
    assert all(np.array_equal(found[key], pixels) for key, pixels in taken(run).items())
    assert plate["A/2/0/1"].shape == (1, 260, 550)
    assert plate["A/2/0/1"][:].mean() == pytest.approx(plate["A/2/0/0"][:].mean(), abs=0.5)


def test_load_data_tables_have_no_gaps_and_leave_no_image_out(session, tmp_path):
    done = export(session, "cellprofiler", tmp_path / "load.csv")
    assert [path.name for path in done.paths] == ["load.csv", "load_DNA.csv"]
    assert "DNA was taken at 11 of 22 fields" in done.notes[0]
    expected, seen = taken(session), set()
    for path, channels in zip(done.paths, (["GFP"], ["GFP", "DNA"]), strict=True):
        table = pd.read_csv(path)
        assert list(table.filter(like="FileName")) == [f"Image_FileName_{c}" for c in channels]
        for row in table.to_dict("records"):
            for channel in channels:
                key = row["Metadata_Well"], row["Metadata_Site"], channel
                file = Path(row[f"Image_PathName_{channel}"], row[f"Image_FileName_{channel}"])
                assert np.array_equal(tifffile.imread(file), expected[key])
                seen.add(key)
    assert seen == expected.keys()


def test_load_data_keeps_odd_names_as_text(tmp_path):
    (tmp_path / "map.csv").write_text("well,class,dose (µM)\nA01,=1+1,5\nA02,b,7\n", "utf-8")
    labels = {"file": tmp_path / "map.csv", "column": "class"}
    keys = {"plate": "6-well", "fields_per_well": 1, "labels": labels, "strategy": "scan"}
    plan = small_plan(channels=[GFP | {"name": "488 nm"}], **keys)
    export(offline_run(plan, tmp_path / "run").run(), "cellprofiler", tmp_path / "load.csv")
    first = pd.read_csv(tmp_path / "load.csv").iloc[0]
    assert (first["Metadata_Call"], first["Metadata_dose___M_"]) == ("'=1+1", 5)
    assert "Image_FileName_C488_nm" in first


@pytest.mark.parametrize("encoding", ["cp1252", "cp932", "utf-8"])
def test_load_data_reads_accents_in_the_computers_own_encoding(tmp_path, monkeypatch, encoding):
    """As LoadData does, this opens the table in the locale's encoding and prefers a URL."""
    monkeypatch.setattr("locale.getencoding", lambda: encoding)
    labels = {"A01": "10 µM", "A02": "α-tubulin"}
    keys = {"plate": "6-well", "fields_per_well": 1, "labels": labels, "strategy": "scan"}
    folder = tmp_path / "Ángela, données 顕微鏡 #5 100%" / "run"
    run = offline_run(small_plan(channels=[GFP], **keys), folder).run()
    done = export(run, "cellprofiler", tmp_path / "load.csv")
    table = pd.read_csv(tmp_path / "load.csv", encoding=encoding)
    files = [Path(url2pathname(url.removeprefix("file:"))) for url in table["Image_URL_GFP"]]
    assert len(files) == 6
    assert all(file.parent.samefile(folder / "images") and file.is_file() for file in files)
    calls, notes = {
        "cp1252": (["10 µM", "&#945;-tubulin"], 1),
        "cp932": (["10 &#181;M", "α-tubulin"], 1),
        "utf-8": (["10 µM", "α-tubulin"], 0),
    }[encoding]
    assert (list(table["Metadata_Call"][:2]), len(done.notes)) == (calls, notes)


def test_masks_are_numbered_as_the_cells_table(session, tmp_path):
    export(session, "masks", tmp_path / "masks")
    masks = pd.read_csv(tmp_path / "masks" / "masks.csv")
    assert (len(masks), masks["in_cells_csv"].sum()) == (22, 11)
    cells = session.cells.groupby(["well", "field"])
    for row in masks[masks["in_cells_csv"]].itertuples():
        labels = tifffile.imread(tmp_path / "masks" / row.path)
        own = cells.get_group((row.well, row.field))
        site = session.layout.well(row.well).sites[row.field]
        rows = ((own["y_um"] - site.y_um) / 0.65 + 48).round().astype(int)
        columns = ((own["x_um"] - site.x_um) / 0.65 + 64).round().astype(int)
        assert labels[rows, columns].tolist() == own["cell"].tolist()


def left_and_right(images):
    return np.ones(images["GFP"].shape, int).cumsum(axis=1) // 65 + 7


def test_masks_need_the_users_own_segmenter_again(tmp_path):
    plan = small_plan(plate="6-well", fields_per_well=1, strategy="scan")
    run = offline_run(plan, tmp_path / "run", segmenter=left_and_right).run()
    with pytest.raises(InputError, match="left_and_right"):
        export(run, "masks", tmp_path / "masks")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    export(run, "masks", tmp_path / "masks", segmenter=left_and_right)
    assert np.unique(tifffile.imread(next((tmp_path / "masks").glob("*.tif")))).tolist() == [7, 8]


def test_positions_are_those_of_the_chosen_calls_and_statuses(session, tmp_path):
    done = export(session, "positions", tmp_path / "a.pos", calls=["Golgi"], statuses=["control"])
    wells = session.calls.query("call == 'golgi' and status == 'control'")["well"]
    expected = [(s.well, s.x_um, s.y_um) for w in wells for s in session.layout.well(w).sites]
    positions = read_positions(tmp_path / "a.pos")
    assert [(p.well, p.x_um, p.y_um) for p in positions] == expected
    assert len(expected) == 4
    assert all(not p.axes and p.xy_stage == "XY" for p in positions)
    assert "not calibrated" in done.notes[0]


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"Drive": 40, "Piezo": 3}, {"Drive": 51, "Piezo": 3}),
        ({"PFSOffset": 10588}, {"PFSOffset": 10588}),
        ({}, {"Drive": 51}),
    ],
)
def test_positions_keep_each_axis_by_its_device(tmp_path, stored, expected):
    class Focusing(OfflineMicroscope):
        def acquire(self, shot, before_light=None, meter=None):
            frame = super().acquire(shot, before_light)
            return type(frame)(**vars(frame) | {"z_um": 50 + shot.site.x_um / 1000})

    sites = [Position(f"B{i}-Site_0", "", 1000 * i, 5, stored, "Table") for i in (1, 2)]
    plan = listed_run(tmp_path, sites)
    specimen = open_specimen(plan)
    identity = {"xy stage": "Table", "z stage": "Drive"}
    optics = optics_of(specimen).model_copy(update={"identity": identity})
    folder = SessionFolder.create(
        tmp_path / "run", describe_run(plan, specimen, optics, UserCode())
    )
    scope = Focusing(Mounted(specimen, folder.started.layout, plan.channels))
    export(
        Session.on(folder, scope, specimen, UserCode()).run(),
        "positions",
        tmp_path / "a.pos",
    )
    first = read_positions(tmp_path / "a.pos")[0]
    assert (first.well, first.xy_stage, first.axes) == ("B01", "Table", expected)


def test_a_screens_hits_are_chosen(tmp_path):
    run = offline_run(screen_plan(tmp_path), tmp_path / "run").run()
    export(run, "positions", tmp_path / "a.pos", hits=True)
    assert {position.well for position in read_positions(tmp_path / "a.pos")} == {"B05"}


def test_under_unit_cell_a_call_chooses_fields(tmp_path):
    (tmp_path / "cells.csv").write_text(
        "well,field,f,g\n"
        + "".join(f"A01,{i // 3},{9 * (i in (0, 7)) + i % 2},{i % 3}\n" for i in range(15))
    )
    plan = plan_for({"cells": "cells.csv"}, tmp_path, unit="cell", strategy="scan")
    run = offline_run(plan, tmp_path / "run").run()
    for field, cell, name in ((0, 1, "rare"), (2, 2, "rare"), (0, 2, "usual"), (3, 1, "usual")):
        run.label("A01", name, field=field, cell=cell)
    export(run, "positions", tmp_path / "a.pos", calls=["rare"], statuses=["labelled"])
    assert [p.name for p in read_positions(tmp_path / "a.pos")] == ["A01-Site_0", "A01-Site_2"]


@pytest.mark.parametrize("to", FORMATS)
def test_nothing_is_overwritten(session, tmp_path, to):
    (tmp_path / "out").write_text("mine")
    with pytest.raises(InputError, match="never overwritten"):
        export(session, to, tmp_path / "out")
    assert (tmp_path / "out").read_text() == "mine"


def test_a_table_beside_the_named_one_is_not_overwritten_either(session, tmp_path):
    (tmp_path / "load_DNA.csv").write_text("mine")
    with pytest.raises(InputError, match=r"load_DNA\.csv already exists"):
        export(session, "cellprofiler", tmp_path / "load.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_lost_image_is_named_and_not_invented(session, tmp_path):
    moved = shutil.copytree(session.folder, tmp_path / "moved")
    lost = session.images.query("well == 'B02' and field == 1")["path"].item()
    (moved / lost).write_bytes(b"")
    done = export(moved, "ome-zarr", tmp_path / "out.zarr")
    assert lost in done.notes[0]
    assert taken(session).keys() - in_zarr(tmp_path / "out.zarr")[1].keys() == {("B02", 1, "GFP")}


def test_a_cell_table_exports_only_its_positions_and_tables(tmp_path):
    run = offline_run(table_plan(tmp_path, strategy="scan"), tmp_path / "run").run()
    assert export(run, "positions", tmp_path / "a.pos").summary == "96 positions in 24 wells"
    for to in set(FORMATS) - {"positions", "xlsx"}:
        with pytest.raises(InputError, match="holds no pictures"):
            export(run, to, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["--to", "positions", "--call", "golgi", "--call", "nucleus"], 0, "positions in"),
        (["--to", "omezarr"], 1, "Did you mean 'ome-zarr'"),
        (["--to", "positions", "--call", "golgy"], 1, "Did you mean 'golgi'"),
        (["--to", "positions", "--status", "junk"], 1, "No imaged well fits"),
        (["--to", "positions", "--hits"], 1, "Only a screen has hits"),
    ],
)
def test_the_command(session, tmp_path, arguments, code, said):
    out = tmp_path / "new" / "out.pos"
    result = CliRunner().invoke(app, ["export", str(session.folder), "--out", str(out), *arguments])
    assert (result.exit_code, out.exists()) == (code, not code)
    assert said in result.output


def test_positions_of_cells_name_the_wells_that_had_no_nuclei_image(tmp_path):
    plan = small_plan(plate="12-well", stop={"error_cost_wells": 2})
    session = offline_run(plan, tmp_path / "s").run()
    lacking = sorted(set(session.images["well"]) - set(session.cells["well"]))
    done = export(session, "positions", tmp_path / "cells.pos", per="cell")

    assert lacking
    [note] = [one for one in done.notes if one.startswith("Left out")]
    assert sorted(re.findall(r"[A-C]0\d", note)) == lacking

import json
import shutil
import struct

import numpy as np
import pytest
import tifffile
import typer
from typer.testing import CliRunner

from nextfield.acquire.cli.importing import import_
from nextfield.acquire.errors import InputError
from nextfield.acquire.importing import import_data
from nextfield.acquire.offline import measure_plate
from nextfield.acquire.plan import Plan
from nextfield.acquire.specimens import open_specimen
from support.importing import picture, save, seen


@pytest.mark.parametrize(
    ("name", "preset", "key"),
    [
        ("TimePoint_1/HT29_A1_B03_s2_w1.TIF", "imagexpress", ("B03", 2, "1")),
        ("x_B03_s12_w2E3A1C9F0-1B2C-4D5E-8F90-A1B2C3D4E5F6.tif", "imagexpress", ("B03", 12, "2")),
        ("x_B03_w2.tif", "imagexpress", ("B03", 0, "2")),
        ("Images/r02c03f04p01-ch2sk1fk1fl1.tiff", "opera", ("B03", 4, "2")),
        ("Plate_B03_T0001F004L01A02Z01C02.tif", "cellvoyager", ("B03", 4, "02")),
        ("B - 3(fld 04 wv FITC - FITC).tif", "incell", ("B03", 4, "FITC - FITC")),
        ("AS_09125_050116000001_B03f04d1.TIF", "cellomics", ("B03", 4, "1")),
        ("B3--W00015--P00004--Z00000--T00000--488nm.tif", "scanr", ("B03", 4, "488nm")),
        (
            "B3-Site_4/img_channel001_position009_time000000000_z000.tif",
            "micro-manager",
            ("B03", 4, "001"),
        ),
        ("Pos2/img_000000000_GFP_000.tif", "micro-manager-1.4", ("Pos2", 0, "GFP")),
        ("exp_b3_f04_GFP.ome.tif", "well-field-channel", ("B03", 4, "GFP")),
        ("B03_s4_Cy5.tif", "well-field-channel", ("B03", 4, "Cy5")),
        ("P1_B03_4_GFP.tif", "well-field-channel", ("B03", 4, "GFP")),
        ("B03_F04_GFP.tif", "well-field-channel", ("B03", 4, "GFP")),
        ("B03_s4_w1_z2.tif", "well-field-channel", ("B03", 4, "w1")),
        ("P1_B03_GFP.tif", "well-channel", ("B03", 0, "GFP")),
        ("B03_488.tif", "well-channel", ("B03", 0, "488")),
        ("B03_pos2_GFP.tif", "well-field-channel", ("B03", 2, "GFP")),
        ("x_B03_f2.tif", "well-field", ("B03", 2, "image")),
        ("x_B03.tif", "well", ("B03", 0, "image")),
        ("x_xy07_GFP.tif", "position-channel", ("Pos7", 0, "GFP")),
        ("TimePoint_1/9000_B03.tif", "imagexpress", ("B03", 0, "image")),
        ("x_P03_s1_w1.tif", "imagexpress", ("P03", 1, "1")),
        ("x_B02.c4_T0001F004L01A01Z01C01.tif", "cellvoyager", ("G08", 4, "01")),
        ("B_03_f4_c2_xBlue_mFITC_z1_t1.tif", "incell-7", ("B03", 4, "2")),
        ("B3_01_2_4_Texas Red_001.tif", "cytation", ("B03", 4, "Texas Red")),
        ("VID7_B3_4_00d00h00m.tif", "incucyte", ("B03", 4, "image")),
        ("VID7_green_B3_4_2024y01m02d_10h30m.tif", "incucyte", ("B03", 4, "green")),
        ("00003_t0000_p001_g002_c01.tif", "pymmcore-plus", ("Pos1", 2, "01")),
    ],
)
def test_the_usual_names_are_recognised(source, out, name, preset, key):
    save(source, [name])
    assert import_data(source, out).notes[0] == f"Read as file names ({preset})."
    assert seen(out) == {key: 1}


@pytest.mark.parametrize(
    "pattern",
    [
        "{channel}/*-{row}.{column}-{field}.tif",
        r"(?P<channel>\w+)/x-(?P<row>.)\.(?P<column>\d+)-(?P<field>\d)\.tif$",
    ],
)
def test_a_pattern_of_ones_own(source, out, pattern):
    save(source, ["GFP/x-P.24-1.tif", "Hoechst/x-P.24-1.tif"])
    plan = import_data(source, out, pattern=pattern).plan
    assert seen(out) == {("P24", 1, "GFP"): 1, ("P24", 1, "Hoechst"): 2}
    assert (plan.plate, [c.role for c in plan.channels]) == ("384-well", ["pattern", "nuclei"])


def test_a_well_in_row_f_is_not_taken_for_a_field(source, out):
    save(source, ["P1_A04_GFP.tif", "P1_F04_GFP.tif"])
    import_data(source, out)
    assert seen(out) == {("A04", 0, "GFP"): 1, ("F04", 0, "GFP"): 2}


def test_a_doubtful_row_is_read_when_the_preset_is_named(source, out):
    save(source, ["x_p1_GFP.tif", "x_p2_GFP.tif"])
    import_data(source, out, pattern="well-channel")
    assert seen(out) == {("P01", 0, "GFP"): 1, ("P02", 0, "GFP"): 2}


@pytest.mark.parametrize("stray", ["SC_BP445-45_20x_M01_CH01", "flat_M01_GFP", "x_H12", "A01_w1"])
@pytest.mark.parametrize(
    "name",
    [
        "x_{}_T0001F001L01A01Z01C01",
        "x_{}_s1_w1",
        "{}_01_1_1_GFP_001",
        "x_{}_1_00d00h00m",
        "{}_1_GFP",
    ],
)
def test_a_stray_file_does_not_choose_the_preset(source, out, name, stray):
    if "_w1" in name and "_w1" in stray:
        stray = "A01_s1_GFP"
    save(source, [f"{text}.tif" for text in (name.format("B02"), name.format("B03"), stray)])
    notes = import_data(source, out).notes
    assert {key[:2]: value for key, value in seen(out).items()} == {("B02", 1): 1, ("B03", 1): 2}
    assert f"Left out 1 files that do not fit: {stray}.tif" in notes


def test_names_that_begin_differently_are_pointed_out(source, out):
    save(source, ["plate1_A01_GFP.tif", "plate2_A02_GFP.tif"])
    assert "begin in different ways (plate1, plate2)" in " ".join(import_data(source, out).notes)


@pytest.mark.parametrize("folder", ["", "ZStep_0/"])
def test_projections_beside_their_stacks_are_one_plate(source, out, tmp_path, folder):
    stacks = [f"ZStep_{z}/x_B02_s1_w{w}.tif" for w in (1, 2) for z in (1, 2, 3)]
    save(source, [*stacks, f"{folder}x_B02_s1_w1.tif"])
    roles = {"1": "pattern", "w2": "nuclei"}
    assert "Took the projections" in " ".join(import_data(source, out, roles=roles).notes)
    assert seen(out) == {("B02", 1, "1"): 7, ("B02", 1, "2"): 5}
    import_data(source, tmp_path / "other", roles=roles, select={"z": "3"})
    assert seen(tmp_path / "other") == {("B02", 1, "1"): 3, ("B02", 1, "2"): 6}


def test_a_channel_whose_files_are_all_damaged_does_not_pass_its_role_on(source, out):
    save(source, ["A01_DAPI.tif"])
    (source / "A01_GFP.tif").touch()
    with pytest.raises(InputError, match="No picture of GFP can be used"):
        import_data(source, out)


def test_wells_with_names_of_their_own_get_a_position_list(source, out):
    save(source, ["ctrl_1.tif", "ctrl_2.tif", "drug_1.tif"])
    import_data(source, out, pattern="{well}_{field}")
    assert seen(out) == {("ctrl", 1, "image"): 1, ("ctrl", 2, "image"): 2, ("drug", 1, "image"): 3}


def test_gaps_damage_and_clutter_are_normal(source, out):
    names = ["A01_1_GFP", "A01_1_DAPI", "A01_3_GFP", "A02_1_DAPI", "overview", "A01_1_GFP_thumb"]
    save(source, [f"{name}.tif" for name in names])
    for name in ("A01_2_GFP.tif", "._A01_1_GFP.tif"):
        (source / name).touch()
    notes = " ".join(import_data(source, out).notes)
    assert seen(out) == {("A01", 1, "GFP"): 1, ("A01", 1, "DAPI"): 2, ("A01", 3, "GFP"): 3}
    for part in ("overview.tif", "A01_2_GFP.tif cannot be read", "1 fields lack GFP"):
        assert part in notes
    assert sorted(file.name for file in out.iterdir()) == ["images.csv", "plan.yaml"]


def test_the_first_time_and_the_whole_stack_are_kept_unless_chosen(source, out, tmp_path):
    save(source, [f"r01c01f01p{z:02d}-ch1sk{t}fk1fl1.tiff" for t in (1, 10) for z in (1, 2, 3)])
    import_data(source, out)
    assert seen(out) == {("A01", 1, "1"): [1, 2, 3]}
    import_data(source, tmp_path / "other", select={"Z": "3", "time": "10"})
    assert seen(tmp_path / "other") == {("A01", 1, "1"): 6}


@pytest.mark.parametrize(
    ("names", "options", "message"),
    [
        ([], {}, "holds no TIFF"),
        (["snap.tif"], {}, "No well could be read .* snap.tif"),
        (["A01_w1.tif", "A01_w2.tif"], {}, "channels are 1, 2, .*--channel"),
        (["A01_GFP.tif"], {"roles": {"GPF": "pattern"}}, "no channel 'GPF'"),
        (["A01_GFP.tif"], {"roles": {"gfp": "nuclei"}}, "exactly one channel"),
        (["A01_GFP.tif"], {"roles": {"gfp": "patern"}}, "Did you mean 'pattern'"),
        (["A01_GFP.tif"], {"select": {"z": "1"}}, "no axis z"),
        (["A01_GFP.tif"], {"pattern": "{wel}"}, r"has \{wel\}"),
        (["A01_GFP.tif"], {"pattern": "{channel}"}, "where the well is"),
        (["A01_GFP.tif"], {"pattern": "(?P<well>"}, "cannot be used"),
        (["A01_GFP.tif"], {"labels": "nowhere.csv"}, "labels.*does not exist"),
        (["H12_GFP.tif"], {"plate": "24"}, "H12 is not on a 24-well"),
        (["one/A01_GFP.tif", "two/A01_GFP.tif"], {}, "both hold A01"),
        (["one/A01_GFP.tif", "two/A02_GFP.tif"], {"pattern": "{plate}/{well}_*"}, "--select plate"),
        (["plate1_A01_GFP.tif", "plate2_A01_GFP.tif"], {}, "both hold A01"),
        (["x_p1_GFP.tif", "x_p2_GFP.tif"], {}, "p2 could be a well in row P, or the number"),
        (["x_s1_GFP.tif", "x_s2_GFP.tif", "flat_B1_GFP.tif"], {}, "s2 could be a well"),
        (["C1-cells.tif", "C2-cells.tif"], {}, "C2 could be a well"),
        (["rep_R1.tif", "rep_R2.tif"], {}, "R2 could be a well"),
        (["t01.tif", "t02.tif"], {}, "t02 could be a well"),
        (["movie_t01.tif", "movie_t02.tif"], {}, "No well could be read"),
        (["D0_GFP.tif", "D1_GFP.tif", "D2_GFP.tif"], {}, "D2 could be a well"),
        (["A01_1.tif", "A01_2.tif"], {}, "could count fields or channels"),
        (["A01_w1.tif", "A02_w1.tif", "B01_GFP.tif", "B02_GFP.tif"], {}, "named in two ways"),
        (["A01_GFP.tif"], {"planes": "chanel"}, "Did you mean 'channel'"),
    ],
)
def test_a_doubtful_import_is_refused_and_leaves_nothing(source, out, names, options, message):
    save(source, names)
    with pytest.raises(InputError, match=message):
        import_data(source, out, **options)
    assert not out.exists()


def test_a_failed_import_empties_the_users_own_folder_again(source, out):
    save(source, ["H12_GFP.tif"])
    out.mkdir()
    with pytest.raises(InputError, match="H12 is not on"):
        import_data(source, out, plate="6")
    assert list(out.iterdir()) == []


def test_nothing_is_overwritten(source):
    save(source, ["A01_GFP.tif"])
    with pytest.raises(InputError, match="nothing is overwritten"):
        import_data(source, source)
    assert [file.name for file in source.iterdir()] == ["A01_GFP.tif"]


def test_the_command(source, out):
    save(source, ["A01_w1.tif", "A01_w2.tif", "A01_w3.tif"])
    (source / "map.csv").write_text("well,class\nA1,er")
    app = typer.Typer()
    app.command()(import_)
    options = ["--channel", "2=pattern", "--channel", "1=nuclei", "--labels", source / "map.csv"]
    result = CliRunner().invoke(app, list(map(str, [source, "--out", out, *options])))
    assert "Wells: 1. Fields: 1. Channels: 2 (pattern), 1 (nuclei)." in result.output
    assert seen(out) == {("A01", 0, "2"): 2, ("A01", 0, "1"): 1}
    assert Plan.load(out / "plan.yaml").labels.file == source / "map.csv"


def test_ome_tiff_with_a_series_for_each_position(source, out):
    with tifffile.TiffWriter(source / "run.ome.tif", ome=True) as writer:
        for start, name in ((10, "B2-Site_0"), (20, "B2-Site_1")):
            stack = np.array([[picture(start + 3 * c + z) for z in range(3)] for c in range(2)])
            metadata = {
                "axes": "CZYX",
                "Name": name,
                "PhysicalSizeX": 325,
                "PhysicalSizeXUnit": "nm",
                "Channel": {"Name": ["DAPI", "GFP"]},
                "Plane": {"ExposureTime": [0.02] * 3 + [0.3] * 3},
            }
            writer.write(stack, photometric="minisblack", metadata=metadata)
    plan = import_data(source / "run.ome.tif", out).plan
    assert seen(out) == {
        ("B02", 0, "DAPI"): [10, 11, 12],
        ("B02", 0, "GFP"): [13, 14, 15],
        ("B02", 1, "DAPI"): [20, 21, 22],
        ("B02", 1, "GFP"): [23, 24, 25],
    }
    assert (plan.specimen.pixel_size_um, plan.pattern.exposure_ms) == (0.325, 300)


def test_linked_ome_tiffs_of_a_plate_count_each_site_once(source, out):
    images = "".join(
        f'<Image ID="Image:{i}"><Pixels DimensionOrder="XYCZT" SizeC="1" SizeZ="1" SizeT="1">'
        f'<TiffData IFD="0"><UUID FileName="part{i}.ome.tif">urn:uuid:{i}</UUID></TiffData>'
        "</Pixels></Image>"
        for i in range(4)
    )
    samples = "".join(f'<WellSample><ImageRef ID="Image:{i}"/></WellSample>' for i in range(4))
    for i in range(3):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{i}">'
            f'<Plate><Well Row="2" Column="4">{samples}</Well></Plate>{images}</OME>'
        )
        tifffile.imwrite(source / f"part{i}.ome.tif", picture(i), description=xml, metadata=None)
    notes = import_data(source, out).notes
    assert seen(out) == {("C05", i, "image"): i for i in range(3)}
    assert any("part3.ome.tif cannot be read" in note for note in notes)


def write_stack(path, summary, planes):
    """A file laid out as Micro-Manager's MMStack, without the OME-XML that it adds on closing."""
    text = json.dumps(summary).encode()
    text += b" " * (len(text) % 2)
    body = bytearray(b"II*\0" + struct.pack("<I", 40 + len(text)))
    body += struct.pack("<8I", 54773648, 0, 483765892, 0, 99384722, 0, 2355492, len(text)) + text
    for number, (value, tags) in enumerate(planes, 1):
        pixels, about = picture(value).tobytes(), json.dumps(tags).encode().ljust(400)
        start = len(body) + 2 + 8 * 12 + 4
        entries = [(256, 4, 1, 24), (257, 4, 1, 16), (258, 3, 1, 16), (262, 3, 1, 1)]
        entries += [(273, 4, 1, start), (278, 4, 1, 16), (279, 4, 1, len(pixels))]
        entries += [(51123, 2, len(about), start + len(pixels))]
        following = 0 if number == len(planes) else start + len(pixels) + len(about)
        body += struct.pack("<H", 8) + b"".join(struct.pack("<HHII", *e) for e in entries)
        body += struct.pack("<I", following) + pixels + about
    path.write_bytes(body)


def test_micro_manager_stacks_of_a_run_that_broke_off(source, out):
    summary = {"MicroManagerVersion": "2.0.3", "ChNames": ["DAPI", "Cy5"]}
    for position, channels in ((0, 2), (1, 2), (2, 1)):
        tags = {"PositionName": f"Pos{position}", "PixelSizeUm": 0.5, "BitDepth": 12}
        tags |= {"XPositionUm": -900 * position, "YPositionUm": 5, "Exposure-ms": 40}
        planes = [(10 * position + c, {**tags, "ChannelIndex": c}) for c in range(channels)]
        write_stack(source / f"run_MMStack_Pos{position}.ome.tif", summary, planes)
    (source / "run_MMStack_Pos3.ome.tif").touch()
    plan = import_data(source, out).plan
    assert seen(out) == {
        ("Pos0", 0, "DAPI"): 0,
        ("Pos0", 0, "Cy5"): 1,
        ("Pos1", 0, "DAPI"): 10,
        ("Pos1", 0, "Cy5"): 11,
    }
    assert (plan.specimen.bit_depth, plan.pattern.preset, plan.pattern.exposure_ms) == (
        12,
        "Cy5",
        40,
    )


@pytest.mark.parametrize(
    ("affine", "orientation"),
    [
        ("0.0;-0.5;0.0;-0.5;0.0;0.0", (0, -1, -1, 0)),
        ("0.0;-0.5;0.0;0.5;0.0;0.0", (0, -1, 1, 0)),
        ("-0.52;0.0;0.0;0.0;0.49;0.0", (-1, 0, 0, 1)),
        ("0.5;0.0;0.0;0.0;0.5;0.0", None),
        ("0.0;0.0;0.0;0.0;0.0;0.0", None),
        ("NaN;0.0;0.0;0.0;1.0;0.0", None),
        ("", None),
    ],
)
def test_the_cameras_turn_comes_from_micro_managers_affine(source, out, affine, orientation):
    tags = {"PositionName": "Pos0", "PixelSizeUm": 0.5, "PixelSizeAffine": affine}
    write_stack(source / "run_MMStack_Pos0.ome.tif", {"ChNames": ["GFP"]}, [(1, tags)])
    plan = import_data(source, out).plan
    assert (plan.alignment and plan.alignment.orientation) == orientation
    optics = measure_plate(out / "plan.yaml").started.optics
    assert optics.orientation == (orientation or (1, 0, 0, 1))


# ndstorage leaves the file that it wrote open for reading.
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_ndtiff_from_its_own_writer_with_an_empty_tiff_and_a_cut_image(source, out):
    from ndstorage import NDTiffDataset

    dataset = NDTiffDataset(str(source), summary_metadata={}, writable=True, name="run")
    for value, position in enumerate(["A1-Site_0", "A1-Site_1", "B2-Site_0"], 1):
        dataset.put_image({"position": position, "channel": "GFP"}, picture(value), {"Exposure": 7})
    dataset.finish()
    dataset.close()
    (index,) = source.rglob("NDTiff.index")
    *_, (_, name, start, *_) = tifffile.read_ndtiff_index(index)
    stack = index.with_name(name)
    stack.write_bytes(stack.read_bytes()[: start + 10])
    index.with_name("run_NDTiffStack_1.tif").touch()
    imported = import_data(source, out)
    assert seen(out) == {("A01", 0, "GFP"): 1, ("A01", 1, "GFP"): 2}
    assert imported.plan.pattern.exposure_ms == 7
    assert any("cut short" in note for note in imported.notes)


@pytest.mark.parametrize(
    ("name", "bits", "expected"),
    [
        ("12_bit_pycromanager_mda", 12, {("Pos0", "DAPI"): 0, ("Pos0", "FITC"): 1}),
        (
            "labeled_positions_1",
            16,
            {("Pos2", "DAPI"): 0, ("Pos0", "DAPI"): 1, ("Pos1", "DAPI"): 2},
        ),
    ],
)
def test_real_ndtiff_sets(data_dir, tmp_path, out, name, bits, expected):
    folder = shutil.copytree(data_dir / "files" / "ndtiff" / name, tmp_path / name)
    plan = import_data(folder, out).plan
    specimen = open_specimen(plan)
    assert {(well, channel) for well, _, channel in seen(out)} == set(expected)
    assert (specimen.bit_depth, specimen.pixel_size_um, plan.pattern.exposure_ms) == (bits, 1, 10)
    with tifffile.TiffFile(next(folder.glob("*.tif"))) as tiff:
        for (well, channel), page in expected.items():
            pixels = specimen.expose(well, 0, channel, exposure_ms=10)
            np.testing.assert_array_equal(pixels, tiff.pages[page].asarray())

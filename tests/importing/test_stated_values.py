"""What the files state goes into the plan, and what is assumed is said."""

import pytest
import tifffile

from nextfield.acquire.errors import InputError
from nextfield.acquire.importing import import_data
from nextfield.acquire.specimens import open_specimen
from support.importing import picture, save
from support.specimens import metaseries

CHANNELS = ((1, "Hoechst 33342", 20), (2, "EGFP", 300))
STATED = [("2", "pattern", 300), ("1", "nuclei", 20)]


def channels(plan):
    return [(channel.name, channel.role, channel.exposure_ms) for channel in plan.channels]


def imagexpress(path, pixel_size_um=1.37, **properties):
    description = metaseries(pixel_size_um, **properties)
    tifffile.imwrite(
        path, picture(1), description=description, metadata=None, software="MetaSeries"
    )


def test_an_imagexpress_states_them_in_each_picture(source, out, tmp_path):
    for number, stain, exposure_ms in CHANNELS:
        properties = {"Exposure Time": f"{exposure_ms} ms", "_IllumSetting_": stain}
        imagexpress(source / f"x_B02_s1_w{number}.tif", **properties)
    plan = import_data(source, out).plan
    assert (plan.specimen.pixel_size_um, channels(plan)) == (1.37, STATED)
    assert import_data(source, tmp_path / "o", roles={"egfp": "pattern"}).plan.pattern.name == "2"


@pytest.mark.parametrize(
    "form", ["<Image><ChannelID>{}</ChannelID>{}</Image>", '<Entry ChannelID="{}">{}</Entry>']
)
def test_an_opera_states_them_in_its_index(source, out, form):
    save(source, [f"Images/r02c02f01p01-ch{number}sk1fk1fl1.tiff" for number in (1, 2)])
    about = (
        '<ChannelName>{}</ChannelName><ImageResolutionX Unit="m">2.99E-07</ImageResolutionX>'
        '<ExposureTime Unit="s">{}</ExposureTime>'
    )
    entries = "".join(form.format(n, about.format(stain, ms / 1000)) for n, stain, ms in CHANNELS)
    (source / "Images" / "Index.idx.xml").write_text(
        '<EvaluationInputData xmlns="http://www.perkinelmer.com/PEHH/HarmonyV5"><Plate>'
        "<PlateRows>16</PlateRows><PlateColumns>24</PlateColumns></Plate>"
        f'<Well><Image id="0202K1F1P1R1"/></Well>{entries}</EvaluationInputData>'
    )
    plan = import_data(source, out).plan
    assert (plan.specimen.pixel_size_um, plan.plate, channels(plan)) == (0.299, "384-well", STATED)


def test_a_cellvoyager_states_them_in_its_measurement_files(source, out):
    save(source, [f"x_B02_T0001F001L01A0{number}Z01C0{number}.tif" for number in (1, 2)])
    space = 'xmlns:bts="http://www.yokogawa.co.jp/BTS/BTSSchema/1.0"'
    sizes = '<bts:MeasurementChannel bts:Ch="{}" bts:HorizontalPixelDimension="0.325"/>'
    (source / "MeasurementDetail.mrf").write_text(
        f'<bts:MeasurementDetail {space} bts:MeasurementSettingFileName="x.mes" bts:RowCount="4" '
        f'bts:ColumnCount="6">{sizes.format(1)}{sizes.format(2)}</bts:MeasurementDetail>'
    )
    setting = '<bts:Channel bts:Ch="{}" bts:Target="{}" bts:ExposureTime="{}"/>'
    (source / "x.mes").write_text(
        f"<bts:MeasurementSetting {space}><bts:ChannelList>"
        f"{''.join(setting.format(*channel) for channel in CHANNELS)}"
        "</bts:ChannelList></bts:MeasurementSetting>"
    )
    plan = import_data(source, out).plan
    assert (plan.specimen.pixel_size_um, plan.plate) == (0.325, "24-well")
    assert channels(plan) == [("02", "pattern", 300), ("01", "nuclei", 20)]


def test_a_damaged_index_is_named_and_the_pictures_are_still_read(source, out):
    save(source, ["r02c02f01p01-ch1sk1fk1fl1.tiff"])
    (source / "Index.xml").write_text("<EvaluationInputData><Pla")
    assert "Index.xml cannot be read" in " ".join(import_data(source, out).notes)


def test_all_that_is_assumed_is_said_and_stays_assumed(source, out):
    save(source, ["B02_GFP.tif"])
    imported = import_data(source, out)
    for words in ("assumed one of 0.65 µm", "assumes 100 ms", "Assumed a 96-well plate"):
        assert words in " ".join(imported.notes)
    assert open_specimen(imported.plan).pixel_size_assumed


def test_exposures_that_differ_are_pointed_out(source, out):
    for site, exposure_ms in enumerate((10, 20, 90)):
        imagexpress(source / f"x_B02_s{site}_w1.tif", Description=f"Exposure: {exposure_ms} ms")
    imported = import_data(source, out)
    assert (imported.plan.pattern.range_ms, imported.plan.pattern.usual_ms) == ((10, 90), 20)
    specimen = open_specimen(imported.plan)
    assert [specimen.recorded_ms("B02", site, "1") for site in range(3)] == [(10,), (20,), (90,)]
    assert "range from 10 to 90 ms" in " ".join(imported.notes)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"spatial-calibration-y": 0.3}, r"s2_w1.tif are 0\.25 × 0\.30 µm"),
        ({"pixel_size_um": 0.5}, r"pixels of 0\.25 µm and .* of 0\.5 µm"),
    ],
)
def test_pixels_that_are_not_square_or_differ_need_the_users_word(source, out, other, message):
    imagexpress(source / "x_B02_s1_w1.tif", 0.25)
    imagexpress(source / "x_B02_s2_w1.tif", **{"pixel_size_um": 0.25, **other})
    with pytest.raises(InputError, match=f"{message}.*--pixel-size-um"):
        import_data(source, out)
    imported = import_data(source, out, pixel_size_um=0.27)
    assert open_specimen(imported.plan).pixel_size_um == 0.27
    assert "0.27 µm as given; the files say 0.25" in " ".join(imported.notes)


def test_an_operas_index_gives_the_spacing_of_its_stacks(source, out):
    save(source, [f"Images/r02c02f01p0{plane}-ch1sk1fk1fl1.tiff" for plane in (1, 2, 3)])
    height = '<PositionZ Unit="m">{}</PositionZ>'
    entry = f"<Image><PlaneID>{{}}</PlaneID><ChannelID>1</ChannelID>{height}</Image>"
    entries = "".join(entry.format(plane, (plane - 2) * 1.5e-6) for plane in (1, 2, 3))
    (source / "Images/Index.idx.xml").write_text(
        f"<EvaluationInputData>{entries}</EvaluationInputData>"
    )
    stack = import_data(source, out).plan.pattern.z
    assert (stack.range_um, stack.step_um) == (3, 1.5)

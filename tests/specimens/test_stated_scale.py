"""A pixel size that the files state is used, and one that is assumed is never shown as a fact."""

import json
import struct

import numpy as np
import pytest
import tifffile

from nextfield.acquire import Plan, Session, open_session
from nextfield.acquire.errors import InputError
from nextfield.acquire.export import export
from nextfield.acquire.offline import replay
from nextfield.acquire.session import check
from nextfield.acquire.specimens import open_specimen, read_header
from support.specimens import metaseries, recorded_plan

GEN5 = (
    "<BTIImageMetaData><ImageAcquisition><ImageWidthMicrons>48</ImageWidthMicrons>"
    "<ImageHeightMicrons>32</ImageHeightMicrons><ShutterSpeedMS>35</ShutterSpeedMS>"
    "</ImageAcquisition></BTIImageMetaData>"
)
MICRO_MANAGER = json.dumps({"PixelSizeUm": 0.4, "Exposure-ms": 12})


def ome(**metadata):
    return {"ome": True, "metadata": metadata}


def described(text):
    return {"description": text, "metadata": None, "software": "MetaSeries"}


@pytest.mark.parametrize(
    ("options", "pixel_size_um", "exposure_ms"),
    [
        (described(metaseries(1.37, **{"Exposure Time": "15 ms"})), 1.37, 15),
        (described(metaseries(1.37, Description="Plate 7&#13;&#10;Exposure: 0,5 s")), 1.37, 500),
        (described(metaseries(1, state="off")), None, None),
        (described("<MetaData><broken></MetaData>"), None, None),
        ({"description": GEN5, "metadata": None}, 2, 35),
        ({"imagej": True, "metadata": {"Info": MICRO_MANAGER}}, 0.4, 12),
        ({"imagej": True, "resolution": (4, 4), "metadata": {"unit": "microns"}}, 0.25, None),
        ({"resolution": (50_800, 50_800), "resolutionunit": "INCH"}, 0.5, None),
        ({"resolution": (2400, 2400), "resolutionunit": "INCH"}, None, None),
        (ome(PhysicalSizeX=3e-7, PhysicalSizeXUnit="m", Plane={"ExposureTime": [0.2]}), 0.3, 200),
        (ome(PhysicalSizeX=352.8), None, None),
    ],
)
def test_each_programs_tags_are_read(tmp_path, options, pixel_size_um, exposure_ms):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((16, 24), np.uint16), **options)
    stated = read_header(tmp_path / "a.tif").stated
    assert (stated.pixel_size_um, stated.exposure_ms) == pytest.approx((pixel_size_um, exposure_ms))


def test_metamorphs_older_tags_are_read(tmp_path):
    """Its first private tag is a list of numbers, each with a value or a place in the file."""
    path, marker = tmp_path / "a.tif", struct.pack("<3I", 13, 20, 3) + b"um\0"
    pairs = (3, 1, 4, 0, 5, 0, 6, 0)
    tags = [
        (33628, 4, 8, pairs),
        (33629, 5, 3, (1, 1, 2451545, 0, 2451545, 0)),
        (65000, 1, 15, marker),
    ]
    options = {"description": "Exposure: 80 ms", "metadata": None, "extratags": tags}
    tifffile.imwrite(path, np.zeros((16, 24), np.uint16), **options)
    content = path.read_bytes()
    at = content.index(marker)
    pointing = struct.pack("<8I", 3, 1, 4, at, 5, at, 6, at + 8)
    content = content.replace(struct.pack("<8I", *pairs), pointing)
    # These two tags count their entries, and not the values that those are made of.
    for code, kind, values, entries in ((33628, 4, 8, 4), (33629, 5, 3, 1)):
        old, new = (struct.pack("<HHI", code, kind, count) for count in (values, entries))
        content = content.replace(old, new)
    path.write_bytes(content)
    stated = read_header(path).stated
    assert (stated.pixel_size_um, stated.exposure_ms) == (0.65, 80)


def test_pixels_that_are_not_square_are_refused_unless_the_plan_overrules(tmp_path):
    path = recorded_plan(tmp_path, **ome(PhysicalSizeX=0.25, PhysicalSizeY=0.3))
    plan = Plan.load(path)
    with pytest.raises(InputError, match=r"are 0\.25 × 0\.30 µm.* set `pixel_size_um`"):
        open_specimen(plan)
    specimen = {"images": tmp_path / "images.csv", "pixel_size_um": 0.27}
    assert open_specimen(plan.with_changes(specimen=specimen)).pixel_size_um == 0.27


@pytest.mark.parametrize("stated_um", [None, 0.65])
def test_only_a_known_pixel_size_is_shown_and_stored(tmp_path, stated_um):
    plan = Plan.load(recorded_plan(tmp_path, **(ome(PhysicalSizeX=0.65) if stated_um else {})))
    assert ("0.65 µm (assumed)" in str(check(plan))) is (stated_um is None)
    Session(plan, tmp_path / "run", strategy="scan").run()
    replay(tmp_path / "run", out=tmp_path / "again")

    for folder in (tmp_path / "run", tmp_path / "again"):
        assert open_session(folder).state.started.optics.pixel_size_assumed is (stated_um is None)
    page = (tmp_path / "run" / "report.html").read_text("utf-8")
    assert ("µm across" in page) is ("pixels of 0.65 µm" in page) is (stated_um is not None)
    assert ("0.65 µm was assumed" in page) is (stated_um is None)
    stored = (tmp_path / "run" / "images").glob("*.tif")
    assert {read_header(path).pixel_size_um for path in stored} == {stated_um}
    export(tmp_path / "run", "ome-zarr", tmp_path / "plate.zarr")
    about = (tmp_path / "plate.zarr" / "A" / "1" / "0" / ".zattrs").read_text("utf-8")
    assert ("micrometer" in about) is ("0.65" in about) is (stated_um is not None)

"""A camera that is turned or mirrored against the stage."""

import numpy as np
import pytest
import yaml
import zarr

from nextfield.acquire import Session, open_session
from nextfield.acquire.export import export
from support.microscope import PLAN, write_list, write_rig

# Each takes a pixel's (column, row) to the stage's (X, Y).
MIRRORED, TURNED = [[-1, 0], [0, 1]], [[0, -1], [1, 0]]
CELLS_UM = np.array([[1012.0, 2014.0], [988.0, 1990.0]])


def calibrate(lab, turn, scale=1.0):
    (a, b), (c, d) = scale * np.array(turn, float)
    lab.real.setPixelSizeAffine("10x", [a, b, 0, c, d, 0])


def show_cells(lab, turn):
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:64, :96] + 0.5
    offsets_um = np.stack([columns - 48, rows - 32], axis=-1) @ np.transpose(turn)

    def image():
        places_um = offsets_um + lab.real.getXYPosition("Stage")
        away_um = np.linalg.norm(places_um[..., None, :] - CELLS_UM, axis=-1).min(axis=-1)
        return rng.poisson(100 + 1500 * (away_um < 6)).astype(np.uint16)

    lab.show(image)


@pytest.mark.parametrize("turn", [MIRRORED, TURNED])
def test_cells_and_mosaics_follow_the_pixel_size_affine(lab, turn):
    calibrate(lab, turn)
    show_cells(lab, turn)
    places = [("A1-Site_0", 1000, 2000, {}), ("A1-Site_1", 1005, 2007, {})]
    keys = {"microscope": str(write_rig(lab.folder)), "strategy": "scan"}
    plan = lab.folder / "plan.yaml"
    plan.write_text(yaml.safe_dump(PLAN | write_list(lab.folder, places) | keys), encoding="utf-8")
    Session(plan, lab.folder / "s", core=lab, confirm=True, report=False).run()

    cells = open_session(lab.folder / "s").cells.sort_values("x_um", ascending=False)
    expected_um = np.repeat(CELLS_UM, 2, axis=0)
    assert cells[["x_um", "y_um"]].to_numpy() == pytest.approx(expected_um, abs=1.5)

    export(lab.folder / "s", "ome-zarr", lab.folder / "plate.ome.zarr")
    centres_um = []
    for field in "01":
        group = zarr.open_group(lab.folder / "plate.ome.zarr" / "A" / "1" / field, mode="r")
        _, shift = group.attrs["multiscales"][0]["datasets"][0]["coordinateTransformations"]
        centres_um.append(np.argwhere(group["0"][0] > 800).mean(axis=0) + shift["translation"][1:])
    assert centres_um[0] == pytest.approx(centres_um[1], abs=0.5)


def test_the_fields_of_a_turned_camera_do_not_overlap(lab):
    calibrate(lab, TURNED)
    assert lab.connect({"fields_per_well": 9}).optics.field_size_um == (64, 96)
    rows_um = sorted({site.y_um for site in lab.layout.well("B02").sites})
    assert min(np.diff(rows_um)) >= 96


@pytest.mark.parametrize("affine", ["uncalibrated", "absent", "scaled"])
def test_the_affine_gives_the_orientation_and_never_the_pixel_size(lab, affine):
    lab.real.setPixelSizeUm("10x", 0.65)
    if affine == "absent":
        lab.real.setState("Turret", 4)
    elif affine == "scaled":
        calibrate(lab, MIRRORED, scale=0.6459)
    optics = lab.connect(pixel_size_um=0.65).optics
    x_um = -6.5 if affine == "scaled" else 6.5
    assert optics.to_stage_um(np.array([10, 20])) == pytest.approx([x_um, 13])


@pytest.mark.parametrize(
    ("switched_on", "turn"),
    [
        (["TransposeMirrorX"], MIRRORED),
        (["TransposeXY", "TransposeMirrorX"], TURNED),
        (["TransposeMirrorX", "TransposeCorrection"], np.eye(2)),
    ],
)
def test_without_a_calibrated_affine_the_cameras_own_properties_count(lab, switched_on, turn):
    for name in switched_on:
        lab.real.setProperty("Cam", name, "1")
    with lab.connect() as scope:
        assert scope.optics.orientation == tuple(np.ravel(turn))
    calibrate(lab, [[1, 0], [0, -1]])
    assert lab.connect().optics.orientation == (1, 0, 0, -1)

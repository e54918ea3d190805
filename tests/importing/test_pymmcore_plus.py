"""Imports of what pymmcore-plus's own writers save from Micro-Manager's demo devices."""

import json
import warnings
from importlib.resources import files

import numpy as np
import pytest
import useq
from mm_test_adapters import device_adapter_path

from nextfield.acquire.importing import import_data
from nextfield.acquire.plan import read_positions
from nextfield.acquire.specimens import open_specimen

CHANNELS = [{"config": "DAPI", "exposure": 2}, {"config": "FITC", "exposure": 3}]
TWO_FIELDS = useq.GridRowsColumns(rows=1, columns=2, fov_width=100, fov_height=100)
PLATE = useq.WellPlatePlan(
    plate="24-well",
    a1_center_xy=(0, 0),
    selected_wells=([0, 1], [0, 0]),
    well_points_plan=TWO_FIELDS,
)
NAMED = [{"x": 0, "y": 0, "name": "B2"}, {"x": 300, "y": 0, "name": "B3"}]
STACKS = {"z_plan": {"range": 1.5, "step": 0.75}, "time_plan": {"interval": 0, "loops": 2}}
# Each sequence, and the well and field of each place that it visits, in order.
SEQUENCES = {
    "plate": ({"stage_positions": PLATE}, [("A01", 0), ("A01", 1), ("B01", 0), ("B01", 1)]),
    "unnamed": ({"stage_positions": [(0, 0), (300, 0)]}, [("Pos0", 0), ("Pos1", 0)]),
    "stacks": ({"stage_positions": NAMED, **STACKS}, [("B02", 0), ("B03", 0)]),
    "grids": (
        {"stage_positions": NAMED, "grid_plan": TWO_FIELDS},
        [("B02", 0), ("B02", 1), ("B03", 0), ("B03", 1)],
    ),
}


@pytest.fixture(scope="module")
def acquire():
    """A function that runs a sequence, and returns the first time's pictures or stacks in order."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYMM_LOG_FILE", "0")
        patch.setenv("PYMM_SIGNALS_BACKEND", "psygnal")
        from pymmcore_plus import CMMCorePlus

        core = CMMCorePlus(adapter_paths=[device_adapter_path()], mm_path=device_adapter_path())
    core.loadSystemConfiguration(str(files("nextfield.hardware_configs") / "demo.cfg"))
    core.setProperty("Camera", "OnCameraCCDXSize", 32)
    core.setProperty("Camera", "OnCameraCCDYSize", 32)
    core.setProperty("Camera", "Mode", "Noise")  # so that no two frames are alike
    core.setProperty("XY", "Velocity", 1000)

    def acquire(output, **sequence):
        frames = []

        def keep(pixels, event):
            if not event.index.get("t"):
                frames.append(pixels)

        core.mda.events.frameReady.connect(keep)
        core.mda.run(useq.MDASequence(**{"channels": CHANNELS, **sequence}), output=output)
        core.mda.events.frameReady.disconnect(keep)
        assert len({frame.tobytes() for frame in frames}) == len(frames)
        return np.reshape(frames, (-1, 3, 32, 32)) if "z_plan" in sequence else frames

    yield acquire
    core.unloadAllDevices()


def handler(name, *arguments, **options):
    """A writer that pymmcore-plus has deprecated, and that users' data still come from."""
    with warnings.catch_warnings(action="ignore"):
        from pymmcore_plus.mda import handlers

    return getattr(handlers, name)(*arguments, **options)


def assert_shows(plan, places, frames, channels=("DAPI", "FITC")):
    specimen = open_specimen(plan)
    assert [(w, f) for w, fields in specimen.available.items() for f in fields] == places
    keys = [(well, field, channel) for well, field in places for channel in channels]
    for key, frame in zip(keys, frames, strict=True):
        np.testing.assert_array_equal(specimen.expose(*key, exposure_ms=1), frame)


@pytest.mark.parametrize("name", SEQUENCES)
@pytest.mark.parametrize("output", ["run.ome.tiff", "run.ome.zarr", "image sequence"])
def test_each_frame_and_what_is_stated_of_it_arrives(acquire, source, out, output, name):
    sequence, places = SEQUENCES[name]
    writer = source / output
    if output == "image sequence":
        writer = handler("ImageSequenceWriter", source / "run", prefix="C4")
    frames = acquire(writer, **sequence)

    plan = import_data(source, out).plan

    assert_shows(plan, places, frames)
    assert [(c.name, c.exposure_ms) for c in plan.channels] == [("FITC", 3), ("DAPI", 2)]
    assert plan.specimen.pixel_size_um == 1
    assert (plan.pattern.z and plan.pattern.z.step_um) == (0.75 if name == "stacks" else None)
    assert plan.plate == {"plate": "24-well", "unnamed": None}.get(name, "96-well")
    if name == "unnamed":
        x_um = [position.x_um for position in read_positions(out / "positions.pos")]
        assert x_um == pytest.approx([0, 300], abs=0.1)


@pytest.mark.parametrize("name", ["plate", "unnamed", "stacks"])
def test_the_older_ome_tiff_writer(acquire, source, out, name):
    sequence, places = SEQUENCES[name]
    frames = acquire(handler("OMETiffWriter", source / "run.ome.tiff"), **sequence)
    places = [(well.replace("Pos", "run_p"), field) for well, field in places]
    assert_shows(import_data(source, out).plan, places, frames)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_plate_in_one_channel(acquire, source, out, is_older):
    path = source / "run.ome.tiff"
    output = handler("OMETiffWriter", path) if is_older else path
    frames = acquire(output, stage_positions=PLATE, channels=CHANNELS[1:])
    assert_shows(import_data(source, out).plan, SEQUENCES["plate"][1], frames, ["FITC"])


def test_an_image_sequence_whose_metadata_is_cut_short_or_lost(acquire, source, out, tmp_path):
    frames = acquire(handler("ImageSequenceWriter", source / "run"), stage_positions=PLATE)
    path = source / "run" / "_frame_metadata.json"
    path.write_text(json.dumps(dict(list(json.loads(path.read_text()).items())[:-1])))
    assert_shows(import_data(source, out).plan, SEQUENCES["plate"][1], frames)

    path.unlink()
    plan = import_data(source, tmp_path / "bare", roles={"c00": "nuclei", "1": "pattern"}).plan
    assert_shows(plan, [(f"Pos{number}", 0) for number in range(4)], frames, ["00", "01"])

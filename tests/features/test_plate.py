"""The background, the camera's offset and the size of a nucleus are learned on the plate."""

import base64
import threading
from concurrent.futures import ThreadPoolExecutor

import imageio.v3 as iio
import numpy as np
import pytest
import tifffile
from scipy import ndimage

from nextfield.acquire import Plan, open_session, replay
from nextfield.acquire.events import Imaged, Measured
from nextfield.acquire.export import export
from nextfield.acquire.loop.learning import Turns
from nextfield.acquire.offline.measured import measure_plate
from nextfield.acquire.report.outlines import COLOURS, NUCLEUS, RING, lines_of, outlined_examples
from nextfield.acquire.session.testshot.checks import check_cells
from nextfield.models.features import Measurer, Plate, Reading, Shown
from nextfield.models.features.plate import Glass
from support.runs import offline_run
from support.sheets import camera, grain, sheet, with_specks

ROLES = {"GFP": "pattern", "DNA": "nuclei"}
MEASURER = Measurer(ROLES, pixel_size_um=0.65)
CYTOPLASM, READOUT = 400, "intensity.GFP.cytoplasm"


def field(rng, *, reach=np.inf, rough=0.0, glow=0):
    """Sixteen cells whose cytoplasm has a known brightness."""
    cells, nuclei = sheet(4, 32, rng, reach=reach)
    light = CYTOPLASM * (cells > 0) * (1 + rough * grain(cells.shape, 3, rng))
    dna = 1000 * ndimage.gaussian_filter((nuclei > 0).astype(float), 0.8)
    return {"GFP": camera(light + 300 * (nuclei > 0), rng, glow=glow), "DNA": camera(dna, rng)}


def dust(rng):
    return dict.fromkeys(ROLES, with_specks(0, 20, rng, radius_px=6, side=128))


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    rng = np.random.default_rng(0)
    fields = [
        field(rng, reach=0.42),
        field(rng),
        field(rng, rough=0.2),
        field(rng, reach=0.42, glow=300),
        dust(rng),
    ]
    return plan_of(fields, tmp_path_factory.mktemp("plate"))


def plan_of(fields, folder):
    rows = ["well,field,channel,path"]
    for number, images in enumerate(fields, 1):
        for channel, image in images.items():
            tifffile.imwrite(folder / f"{number}{channel}.tif", image)
            rows.append(f"A{number:02d},0,{channel},{number}{channel}.tif")
    (folder / "images.csv").write_text("\n".join(rows))
    channels = [
        {"name": "GFP", "preset": "FITC", "exposure_ms": 1},
        {"name": "DNA", "preset": "DAPI", "exposure_ms": 1, "role": "nuclei"},
    ]
    keys = {"microscope": "demo", "plate": "96-well", "strategy": "scan", "channels": channels}
    specimen = {"images": str(folder / "images.csv"), "pixel_size_um": 0.65}
    return Plan.from_mapping(keys | {"specimen": specimen, "features": ["intensity"]})


@pytest.fixture(scope="module")
def run(plan, tmp_path_factory):
    return offline_run(plan, tmp_path_factory.mktemp("run") / "s").run()


def intensities(state):
    blocks = {well: found["DNA"] for (well, _), found in state.blocks.items() if "DNA" in found}
    return {well: one.intensities[READOUT].tolist() for well, one in blocks.items() if len(one)}


def test_confluent_fields_get_the_plates_background_and_a_glowing_well_its_own(run):
    medians = run.cells.groupby("well")[READOUT].median()
    assert medians[["A01", "A02", "A03", "A04"]].tolist() == pytest.approx([CYTOPLASM] * 4, rel=0.1)


def test_a_field_of_specks_has_no_cells_on_a_plate_of_nuclei(run):
    assert run.cells["well"].value_counts().to_dict() == {f"A0{n}": 16 for n in range(1, 5)}


def test_specks_in_a_plates_first_field_are_unclear_and_no_cells(tmp_path):
    rng = np.random.default_rng(1)
    plan = plan_of([dust(rng), field(rng, reach=0.42), dust(rng)], tmp_path)
    run = offline_run(plan, tmp_path / "s").run()
    assert run.images.query("channel == 'DNA'")["quality"].tolist() == ["unclear", "ok", "ok"]
    assert run.cells["well"].value_counts().to_dict() == {"A02": 16}
    assert any("A01 are `unclear`" in one and "diameter" in one for one in run.summary["notes"])
    finding = check_cells(MEASURER.outlined(dust(rng)), run.state.started)
    assert finding.outcome == "failed"
    assert "narrow as dust" in finding.message


def test_a_sheet_without_gaps_says_so_until_glass_has_been_seen(tmp_path):
    rng = np.random.default_rng(1)
    fields = [field(rng, rough=0.2), field(rng), field(rng, reach=0.42), field(rng)]
    run = offline_run(plan_of(fields, tmp_path), tmp_path / "s").run()
    quality = run.images.pivot(index="well", columns="channel", values="quality")
    assert quality["GFP"].tolist() == ["no glass", "no glass", "ok", "ok"]
    medians = run.cells.groupby("well")[READOUT].median()
    assert medians[["A01", "A03", "A04"]].tolist() == pytest.approx([CYTOPLASM] * 3, rel=0.1)
    assert any("no bare glass" in note and "A01, A02" in note for note in run.summary["notes"])


def test_a_readout_leaves_out_a_field_whose_guessed_background_is_refuted(tmp_path):
    rng = np.random.default_rng(1)
    fields = [field(rng, rough=0.2), field(rng), field(rng, reach=0.42), field(rng)]
    plan = plan_of(fields, tmp_path).with_changes(readout=READOUT)
    wells = offline_run(plan, tmp_path / "s").run().table("wells").set_index("well")
    assert wells["status"].tolist() == ["measured", "no value", "measured", "measured"]
    assert wells["value"].dropna().tolist() == pytest.approx([CYTOPLASM] * 3, rel=0.1)


def test_earlier_gaps_give_a_sheet_its_background_and_an_earlier_sheet_does_not():
    sheet = Reading({"GFP": Glass(500, 400, 10, True, False, hidden=300)})
    for first, background in (
        (Glass(400, 150, 10, True, False), 150),
        (Glass(400, 250, 10, True, False, hidden=150), 100),
    ):
        plate = Plate().after(Shown("A1", 1, "GFP", 1), Reading({"GFP": first}))
        assumed = plate.after(Shown("A2", 2, "GFP", 1), sheet).assume(sheet)
        assert assumed.backgrounds == {"GFP": background}
        assert bool(assumed.without_glass) == bool(first.hidden)


def test_blobs_as_narrow_as_dust_are_nuclei_once_they_are_too_many_for_it():
    yeast, plate, doubts = Reading({}, 80, 4.0, are_tiny=True, are_narrow=True), Plate(), []
    for number in range(5):
        plate = plate.after(Shown("A1", number, "DNA", 1), yeast)
        doubts.append(plate.assume(yeast).are_specks)
    assert doubts == [True, True, False, False, False]
    assert not plate.assume(yeast)


def test_first_fields_of_dust_do_not_turn_a_few_nuclei_into_debris():
    specks, few = Reading({}, 25, 4.0, are_tiny=True, are_narrow=True), Reading({}, 2, 14)
    plate = Plate()
    for number, reading in enumerate([specks] * 4 + [few]):
        plate = plate.after(Shown("A1", number, "DNA", 1), reading)
    assert not plate.assume(few)


def test_resume_replay_and_a_plate_that_is_measured_ahead_repeat_the_run(plan, run, tmp_path):
    broken = offline_run(plan, tmp_path / "s")
    for _ in range(3):
        broken.step()
    broken.close()
    resumed = offline_run(plan, tmp_path / "s").run()
    replayed = replay(run.folder, tmp_path / "again", report=False)
    ahead = measure_plate(plan, run_all=lambda jobs: [job() for job in jobs]).simulate()
    for state in (resumed.state, replayed.state, ahead):
        assert intensities(state) == intensities(run.state)


def test_the_log_says_what_each_field_was_measured_with(run, tmp_path):
    assumed = open_session(run.folder).state.assumed
    assert not assumed["A01", 0, 0]
    assert assumed["A02", 0, 0].backgrounds["GFP"] == pytest.approx(100, abs=2)
    assert assumed["A05", 0, 0].nucleus_px == pytest.approx(13, abs=1.5)
    export(run, "masks", tmp_path / "masks")
    (mask,) = (tmp_path / "masks").glob("*_A02_*")
    assert tifffile.imread(mask).max() == 16


def test_the_order_in_which_threads_finish_changes_nothing(run):
    images = [event for event in run.events if isinstance(event, Imaged)]
    stats = {event.number: event.stats for event in run.events if isinstance(event, Measured)}
    order = Turns([])
    turns = [order.next(image) for image in images]
    began = [threading.Event() for _ in range(len(images) + 1)]
    began[-1].set()

    def consult(number):
        began[number + 1].wait()  # The last image is the first to be ready.
        began[number].set()
        return turns[number].consult(Reading.from_stats(stats[number])).as_stats()

    with ThreadPoolExecutor(len(images)) as pool:
        found = list(pool.map(consult, range(len(images))))
    assert any(found)
    for number, assumed in enumerate(found):
        assert assumed == {k: v for k, v in stats[number].items() if k.startswith("assumed")}


@pytest.mark.parametrize("glow", [0, 200])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_gaps_give_the_background_of_a_plates_first_field(seed, glow):
    rng = np.random.default_rng(seed)
    images = field(rng, rough=0.2, glow=glow)
    images["GFP"][56:72, 56:72] = camera(np.zeros((16, 16)), rng, glow=glow)
    found = MEASURER.measure("DNA", images).intensities[READOUT]
    assert np.median(found) == pytest.approx(CYTOPLASM, rel=0.12)


def test_the_offset_is_told_from_the_glow_by_other_exposures():
    plate = Plate()
    for number, exposure_ms in enumerate([10, 10, 20, 40, 40]):
        level = 100 + 2 * exposure_ms
        bare = Reading({"GFP": Glass(level, level, 1, False, False)})
        plate = plate.after(Shown(f"A{number}", number, "GFP", exposure_ms), bare)
    covered = Reading({"GFP": Glass(900, 800, 10, True, False)})
    plate = plate.after(Shown("B1", "last", "GFP", 100), covered)
    assert plate.assume(covered).backgrounds == {"GFP": pytest.approx(300)}


def test_a_first_field_of_debris_does_not_turn_nuclei_into_specks():
    debris, nuclei = Reading(nuclei=2, nucleus_px=80), Reading(nuclei=40, nucleus_px=14)
    plate = Plate().after(Shown("A1", 1, "DNA", 1), debris).after(Shown("A2", 2, "DNA", 1), nuclei)
    assert not plate.assume(nuclei)


def test_a_cell_line_with_small_nuclei_is_not_taken_for_specks():
    small = Reading(nuclei=40, nucleus_px=10)
    plate = Plate().after(Shown("A1", 1, "DNA", 1), Reading(nuclei=40, nucleus_px=25))
    assert not plate.after(Shown("A2", 2, "DNA", 1), small).assume(small)


def test_a_measurer_of_an_earlier_release_keeps_its_backgrounds():
    description = MEASURER.describe()
    del description["reads_plate"]
    reading, _ = Measurer.from_description(description).read(field(np.random.default_rng(0)))
    assert reading == Reading()


def test_the_ring_that_is_drawn_is_the_one_that_is_measured():
    images = field(np.random.default_rng(0), reach=0.42, rough=0.2)
    block, outlined = MEASURER.measure("DNA", images), MEASURER.outlined(images)
    parts, lines = outlined.compartments(), lines_of(outlined)
    for part, name, line in ((1, "nucleus", NUCLEUS), (2, "cytoplasm", RING)):
        means = ndimage.mean(
            images["GFP"] - 100.0, outlined.labels * (parts == part), block.cell_ids
        )
        assert block.intensities[f"intensity.GFP.{name}"] == pytest.approx(means, abs=2)
        assert ndimage.binary_dilation(parts == part)[lines == line].all()
        assert (lines == line).sum() > 16 * 30


def test_the_report_of_a_readout_shows_what_was_measured(run, tmp_path):
    again = replay(run.folder, tmp_path / "s", readout=READOUT)
    assert "Blue: the nucleus" in (again.folder / "report.html").read_text("utf-8")
    (example,) = outlined_examples(again, ["A02", "A05"])
    picture = iio.imread(base64.b64decode(example.source.partition(",")[2]))
    for colour in COLOURS.values():
        assert (picture == colour).all(axis=2).any()

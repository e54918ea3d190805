"""`exposure_ms: auto`, and what is said of a fixed exposure."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, Plan, Session, open_session
from nextfield.acquire.events import Metered
from nextfield.acquire.offline import classify, measure_plate, replay, verify
from nextfield.acquire.specimens import SyntheticPlate, write_plate
from nextfield.models.features import correct, meter
from support.runs import offline_run, small_plan
from support.specimens import DNA, GFP

AUTO = GFP | {"exposure_ms": "auto"}
SCAN = {"name": "scan", "fields": 2, "pattern_only": True}


def plan_of(synthetic=None, pattern=AUTO, **keys):
    usual = {"plate": "12-well", "channels": [pattern, DNA], "strategy": SCAN}
    return small_plan({"brightness_range": 100} | (synthetic or {}), **usual | keys)


def kept(session):
    return session.images[~session.images["quality"].str.endswith("exposed")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    plan = plan_of(pattern=GFP | {"exposure_ms": {"start": 500}}, strategy="expected-error")
    return offline_run(plan, tmp_path_factory.mktemp("auto") / "s").run()


@pytest.mark.parametrize(
    ("typed", "range_ms"),
    [("auto", (1, 1000)), (" Auto ", (1, 1000)), ({"min": 200}, (200, 1000)), ("50", (50, 50))],
)
def test_an_exposure_is_read_as_typed_and_saved_again(tmp_path, typed, range_ms):
    plan = plan_of(pattern=GFP | {"exposure_ms": typed})
    plan.save(tmp_path / "plan.yaml")
    assert Plan.load(tmp_path / "plan.yaml").pattern == plan.pattern
    assert plan.pattern.range_ms == range_ms
    assert range_ms[0] <= plan.pattern.usual_ms <= range_ms[1]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("atuo", r"exposure_ms: 'atuo' will not do: .*, or auto\.$"),
        ({"min": 50, "max": 5}, r"min \(50 ms\) is more than max"),
        ({"mx": 5}, "exposure_ms.mx: is not a key. Did you mean 'max'"),
    ],
)
def test_a_mistyped_exposure_is_explained_once(typed, words):
    with pytest.raises(InputError, match=words):
        plan_of(pattern=GFP | {"exposure_ms": typed})


def test_each_well_gets_an_exposure_that_suits_it_and_is_called_rightly(run):
    plate, images = SyntheticPlate(run.plan), kept(run).query("channel == 'GFP'")
    exposures_ms = images.groupby("well")["exposure_ms"].last()
    brightness = pd.Series(plate.brightness)[exposures_ms.index]
    assert np.corrcoef(np.log(exposures_ms), np.log(brightness))[0, 1] < -0.7
    assert exposures_ms.max() > 8 * exposures_ms.min()
    assert set(images["quality"]) == {"ok"}
    assert run.calls.set_index("well")["call"].to_dict() == plate.truth
    assert run.summary["exposures"]["GFP"]["retakes"] == len(run.images) - len(kept(run)) > 0


def test_a_clipped_picture_is_kept_and_taken_again_shorter_where_the_stage_is(tmp_path):
    pattern = GFP | {"exposure_ms": {"start": 5000, "max": 5000}}
    run = offline_run(plan_of({"brightness_range": 1}, pattern), tmp_path / "s")
    first, second = run.step(), run.step()
    run.close()
    assert (second.site, second.channel) == (first.site, "GFP")
    assert second.exposure_ms < first.exposure_ms / 2
    assert run.images["quality"].tolist() == ["overexposed", "ok"]
    assert all((run.folder / path).is_file() for path in run.images["path"])
    assert (run.summary["fields"], len(run.cells)) == (1, 1)
    assert run.summary["light_s"] == pytest.approx((first.exposure_ms + second.exposure_ms) / 1000)


def test_a_camera_that_clips_below_full_scale_is_not_overexposed_again_and_again(tmp_path):
    def clip_early(frame, site, channel, count):
        return replace(frame, data=frame.data.clip(0, 400))

    pattern = GFP | {"exposure_ms": {"start": 1000}}
    plan = plan_of({"brightness_range": 1}, pattern, strategy=SCAN | {"fields": 3})
    run = offline_run(plan, tmp_path / "s", tamper=clip_early).run()

    qualities = run.images.query("channel == 'GFP'")["quality"].tolist()
    assert qualities[0] == "overexposed"
    assert "saturated" not in qualities
    assert qualities[3:].count("overexposed") <= 4
    assert {one.ceiling for one in open_session(run.folder).events if isinstance(one, Metered)} == {
        400,
        None,
    }


def test_a_run_is_the_same_when_verified_replayed_or_simulated(run, tmp_path):
    assert verify(run.folder).mismatch is None
    pd.testing.assert_frame_equal(
        replay(run.folder, tmp_path / "r", report=False).images, run.images
    )
    state = measure_plate(run.plan).simulate()
    assert [one.exposure_ms for one in state.progress.images.values()] == [
        *run.images["exposure_ms"]
    ]
    calls = classify(run.folder / "model.npz", run.folder / "images.csv")
    assert calls.set_index("well")["call"].to_dict() == SyntheticPlate(run.plan).truth


@pytest.mark.parametrize("lines_lost", [0, 2, 3])
def test_a_crash_around_a_retake_changes_nothing(run, tmp_path, lines_lost):
    """The log is cut after the retake's decision, its first picture, or that picture's reading."""
    at = next(k for k, one in enumerate(run.events) if isinstance(one, Metered) and one.retake_ms)
    again = offline_run(run.plan, tmp_path / "s")
    for _ in range(run.events[at].number + 2):
        again.step()
    again.close()
    lines = (again.folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    (again.folder / "log.jsonl").write_bytes(b"".join(lines[: at + 4 - lines_lost]))
    resumed = offline_run(run.plan, tmp_path / "s")
    for _ in range(4):
        resumed.step()
    resumed.close()
    pd.testing.assert_frame_equal(resumed.images, run.images[: len(resumed.images)])


def test_the_core_and_real_time_keep_to_the_range_and_the_light_caps(tmp_path):
    pattern = GFP | {"exposure_ms": {"min": 20, "max": 400}}
    plan = plan_of(
        pattern=pattern,
        plate="6-well",
        strategy={"name": "scan", "fields": 2},
        light={"per_field_ms": 450, "per_well_ms": 700},
        timing={"visit_s": 0, "switch_s": 0, "stage_mm_per_s": 1e6},
    )
    images = Session(plan, tmp_path / "s", real_time=True, report=False).run().images
    assert images.query("channel == 'GFP'")["exposure_ms"].between(20, 400).all()
    assert images.groupby(["well", "field"])["exposure_ms"].sum().max() <= 450
    assert images.groupby("well")["exposure_ms"].sum().max() <= 700
    assert "underexposed" in set(images["quality"])
    assert verify(tmp_path / "s").mismatch is None


def test_a_well_without_signal_gets_the_longest_exposure_twice_and_is_not_expressed(tmp_path):
    plan = plan_of({"blank": 1, "controls_per_class": 1}, plate="6-well", strategy="scan")
    run, plate = offline_run(plan, tmp_path / "s").run(), SyntheticPlate(plan)
    (blank,) = (well for well, held in plate.contents.items() if held.kind == "blank")
    own = run.images[(run.images["well"] == blank) & (run.images["channel"] == "GFP")]
    assert (own["field"].nunique(), (own["exposure_ms"] == 1000).sum()) == (4, 2)
    assert run.calls.query("status == 'not expressed'")["well"].tolist() == [blank]


def test_intensities_follow_the_brightness_whatever_the_exposure(tmp_path):
    textbook = {"classes": ["nucleus"], "variation": 0}
    plan = plan_of(textbook, plate="6-well", strategy={"name": "scan", "fields": 1})
    cells = offline_run(plan, tmp_path / "s").run().cells
    found = cells.groupby("well")["intensity.GFP.nucleus"].median()
    ratios = found / pd.Series(SyntheticPlate(plan).brightness)
    assert ratios.max() / ratios.min() < 1.15


def test_brightness_does_not_depend_on_the_plan():
    plans = [plan_of(pattern=GFP | {"exposure_ms": one}) for one in (10, 5000, "auto")]
    first, *others = (SyntheticPlate(one).expose("A01", 0, "GFP", exposure_ms=80) for one in plans)
    assert all((other == first).all() for other in others)
    factors = SyntheticPlate(plans[0]).brightness.values()
    assert max(factors) / min(factors) == pytest.approx(100)


def test_recorded_pictures_keep_their_own_exposure(tmp_path):
    plan = Plan.load(write_plate(plan_of(plate="6-well", fields_per_well=2), tmp_path / "plate"))
    index = pd.read_csv(tmp_path / "plate/images.csv")
    index["exposure_ms"] = np.where(index["well"] == "A01", 35, np.nan)
    index.to_csv(tmp_path / "plate/images.csv", index=False)
    run = offline_run(plan, tmp_path / "s").run()
    assert (
        run.images["exposure_ms"].tolist()
        == np.where(run.images["well"] == "A01", 35, 100).tolist()
    )
    assert len(run.images) == 12
    assert run.summary["light_s"] == pytest.approx(1.07)


def test_a_fixed_exposure_stays_fixed_and_the_summary_says_what_would_have_helped(tmp_path):
    plan = plan_of({"brightness_range": 1000}, GFP, plate="48-well", strategy=SCAN | {"fields": 1})
    session = open_session(offline_run(plan, tmp_path / "s").run().folder)
    assert set(session.images["exposure_ms"]) == {GFP["exposure_ms"]}
    (note,) = (note for note in session.summary["notes"] if "exposure_ms: auto" in note)
    assert "GFP was clipped in" in note
    assert "and dim in" in note


def test_the_meter_sees_the_same_in_a_large_picture_as_in_its_tiles():
    tile = SyntheticPlate(plan_of()).expose("A02", 0, "GFP", exposure_ms=200)
    small, large = (
        meter(one, exposure_ms=200, bit_depth=12) for one in (tile, np.tile(tile, (8, 8)))
    )
    assert large.signal == pytest.approx(small.signal, rel=0.3)
    assert large.filled == pytest.approx(small.filled, rel=0.2)


@pytest.mark.parametrize("factor", [0.02, 1, 5])
def test_one_dark_frame_serves_every_exposure(factor):
    rng, hot = np.random.default_rng(0), np.zeros((128, 128))
    hot[5::20, 7::20] = 600
    dark, image = (rng.normal(100, 2, hot.shape) + hot * one for one in (1, factor))
    assert np.abs(correct(image, dark, None)).max() < 20 * max(factor, 1)

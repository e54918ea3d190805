"""Light counts whether or not an image comes of it, and the caps hold."""

import errno

import pytest
import yaml

from nextfield.acquire import HardwareError, Session, SessionError, open_session
from nextfield.acquire.record import SessionFolder
from support.microscope import PLAN, SURFACE, TRIGGERED, Lab, write_list, write_rig
from support.runs import offline_run, small_plan
from support.specimens import GFP


def capped(**light):
    return small_plan(plate="6-well", channels=[GFP], strategy="scan", light=light)


def test_light_on_an_image_that_a_full_disk_lost_is_counted(tmp_path, monkeypatch):
    def no_space(self, event, data):
        with self.writing():
            raise OSError(errno.ENOSPC, "No space left on device")

    plan = capped(per_well_ms=400)
    first = offline_run(plan, tmp_path / "s")
    first.step()
    with monkeypatch.context() as patch:
        patch.setattr(SessionFolder, "save_image", no_space)
        with pytest.raises(SessionError, match="No space"):
            first.run()

    second = offline_run(plan, tmp_path / "s").run()

    assert first.scope.count + second.scope.count == 6 * 2
    assert second.images["well"].value_counts()["A01"] == 1
    assert second.summary["light_s"] == pytest.approx(6 * 0.4)


def test_after_a_crash_the_image_in_progress_is_taken_to_have_had_its_light(tmp_path):
    plan, log = capped(per_field_ms=200), tmp_path / "s" / "log.jsonl"
    offline_run(plan, tmp_path / "s").run()
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:2]))

    images = offline_run(plan, tmp_path / "s").run().images

    assert images.query("well == 'A01'")["field"].tolist() == [1, 2, 3]


def on_the_rig(folder, **light):
    write_rig(folder, focus=SURFACE, retries=2, shutters=TRIGGERED)
    keys = {"microscope": "rig.yaml", "channels": [{"name": "GFP", "exposure_ms": 5}]}
    places = write_list(folder, [("A01", 0, 0, {}), ("A02", 9000, 0, {})])
    plan = PLAN | places | keys | {"strategy": "scan", "light": light}
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan), encoding="utf-8")
    lab = Lab(folder)
    return lab, Session(folder / "plan.yaml", folder / "s", core=lab, confirm=True, report=False)


@pytest.mark.parametrize("cap", ["per_field_ms", "per_well_ms"])
@pytest.mark.parametrize(("most_ms", "exposures"), [(5, 1), (14, 2), (15, 3)])
def test_a_dropped_frame_is_retried_only_within_the_cap(tmp_path, cap, most_ms, exposures):
    lab, session = on_the_rig(tmp_path, **{cap: most_ms})
    lab.fail("getImage", *range(1, min(exposures, 2) + 1))

    images = session.run().images

    assert lab.counts["snapImage"] == exposures + 1
    assert (images["quality"][0] == "light cap") == (exposures < 3)
    assert session.summary["light_s"] == pytest.approx(0.005 * (exposures + 1))
    assert lab.lit() == []


def test_the_light_of_retries_that_all_failed_is_counted(tmp_path):
    lab, session = on_the_rig(tmp_path)
    lab.fail("getImage")

    with pytest.raises(HardwareError, match="3 exposures"):
        session.run()

    assert open_session(tmp_path / "s").summary["light_s"] == pytest.approx(0.015)

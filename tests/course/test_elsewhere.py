"""Time in recordings, replays, comparisons, imports, exports and the report."""

import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr

from nextfield.acquire import (
    InputError,
    classify,
    combine,
    compare,
    import_data,
    replay,
    write_report,
)
from nextfield.acquire.export import export
from nextfield.acquire.specimens import CellTable, open_specimen
from support.report import Page
from support.runs import nextfield, offline_run, small_plan
from support.samples import WELLS, course_plan, rise, simulate

HALVES_S = dict(zip(WELLS, (700, 1500, 2300, 2900), strict=False))


def switching(well, times_s):
    return rise(times_s, HALVES_S[well])


@pytest.fixture(scope="module")
def movie(tmp_path_factory):
    plate = {"cells_per_field": 6, "controls_per_class": 0, "response": {"flat": 0}}
    keys = {"plate": "6-well", "fields_per_well": 1, "exclude": ["A03", "B01-B03"]}
    time = {"duration_s": 600, "interval_s": 100}
    plan = small_plan(plate, readout="nuclear_ratio", time=time, **keys)
    return offline_run(plan, tmp_path_factory.mktemp("movie") / "s").run()


def test_a_request_gets_the_latest_frame_and_time_is_no_feature(tmp_path):
    rows = [
        "Well;Field;Time_s;v",
        "A1;0;60,5;2",
        "A1;0;0;1",
        "A1;0;120;3",
        "B1;0;0;4",
        "B1;0;120;6",
    ]
    (tmp_path / "cells.csv").write_text("\n".join(rows))
    table = CellTable(tmp_path / "cells.csv", "GFP")

    def seen(well, time_s):
        return table.at(time_s).expose(well, 0, "GFP", exposure_ms=1).values.ravel().tolist()

    assert [seen("A01", time_s) for time_s in (0, 60.4, 60.5, 1e6)] == [[1], [1], [2], [3]]
    assert seen("B01", 100) == []
    assert table.expose_nothing().columns == ("v",)
    (tmp_path / "cells.csv").write_text("\n".join([*rows, "B1;0;;5"]))
    with pytest.raises(InputError, match="line 7: the time_s is ''"):
        CellTable(tmp_path / "cells.csv", "GFP")


def test_a_replay_gives_the_same_course_and_a_thinner_one_has_the_records_times(movie, tmp_path):
    same = replay(movie.folder, tmp_path / "same", seed=1, report=False)
    thin = replay(movie.folder, tmp_path / "thin", visits=4, strategy="even", report=False)

    pd.testing.assert_frame_equal(same.time_course, movie.time_course)
    assert len(thin.time_course) == 8
    assert len(thin.time_course.merge(movie.time_course, on=["well", "time_s", "value"])) == 8
    with pytest.raises(InputError, match="cannot add time or remove it"):
        replay(movie.folder, tmp_path / "none", time=None)


def test_a_sessions_own_pictures_are_a_recording_over_time(movie):
    specimen = open_specimen(
        movie.plan.with_changes(specimen={"images": movie.folder / "images.csv"})
    )
    last = [*movie.state.progress.images.values()][-1]

    seen = specimen.at(1e4).expose(last.well, 0, last.channel, exposure_ms=1)
    np.testing.assert_array_equal(seen, movie.image(last))
    with pytest.raises(InputError, match="a recording over time"):
        classify(movie.model, movie.folder / "images.csv")


@pytest.mark.parametrize("truth", ["half_s", "curves", "none"])
def test_compare_holds_schedules_against_each_other(truth, tmp_path):
    course_plan(tmp_path, switching, time={"duration_s": 3600, "visits": 10}).save(
        tmp_path / "plan.yaml"
    )
    if truth == "half_s":
        pd.Series(HALVES_S, name="half_s").to_csv(tmp_path / "truth.csv", index_label="well")
    if truth == "curves":
        rows = [(w, t, switching(w, t)) for w in HALVES_S for t in range(0, 3601, 50)]
        pd.DataFrame(rows, columns=["well", "time_s", "value"]).to_csv(
            tmp_path / "truth.csv", index=False
        )

    found = compare(tmp_path, out=tmp_path / "out" if truth == "curves" else None, jobs=1)

    errors = found.reach.pivot(index="visits", columns="strategy", values="wrong")
    assert errors.index.tolist() == [5, 10, 20] and (errors.loc[20] < errors.loc[5]).all()
    assert errors.loc[10, "expected-error"] < errors.loc[10, "front-loaded"]
    assert found.table["inside"].mean() > 0.85
    assert ("half_s" in found.measure, bool(found.notes)) == (truth == "half_s", truth == "none")
    assert (tmp_path / "out" / "compare.png").exists() == (truth == "curves")


def test_an_ome_zarr_has_a_time_axis_and_imports_as_the_same_course(movie, tmp_path):
    export(movie.folder, "ome-zarr", tmp_path / "plate.zarr")
    image = zarr.open_group(tmp_path / "plate.zarr", mode="r")["A/2/0"]
    about = image.attrs["multiscales"][0]

    assert [axis["name"] for axis in about["axes"]] == ["t", "c", "y", "x"]
    assert about["datasets"][0]["coordinateTransformations"][0]["scale"][0] == 100
    taken = [
        one
        for one in movie.state.progress.images.values()
        if (one.well, one.channel) == ("A02", "GFP")
    ]
    np.testing.assert_array_equal(image["0"][:, 0], [movie.image(one) for one in taken])
    plan = import_data(tmp_path / "plate.zarr", tmp_path / "again").plan
    assert plan.time.rounds == 7 and plan.time.interval_s == pytest.approx(100, abs=0.2)
    values = (
        simulate(plan.with_changes(allow_for_focus=False))
        .goal.results()
        .tables["time_course"]["value"]
    )
    assert values.tolist() == pytest.approx(movie.time_course["value"].tolist(), abs=1e-5)


def test_the_other_exports_have_every_visit_and_the_positions_each_field_once(movie, tmp_path):
    export(movie.folder, "masks", tmp_path / "masks")
    export(movie.folder, "cellprofiler", tmp_path / "load.csv")

    masks = pd.read_csv(tmp_path / "masks" / "masks.csv")
    assert (
        masks.set_index(["well", "time_s"])["cells"].to_dict()
        == movie.cells.groupby(["well", "time_s"]).size().to_dict()
    )
    assert pd.read_csv(tmp_path / "load.csv")["Metadata_Time"].tolist() == [*range(7)] * 2
    assert export(movie.folder, "positions", tmp_path / "l.pos").summary == "2 positions in 2 wells"
    assert (
        "kinetics, wells, time_course" in export(movie.folder, "xlsx", tmp_path / "t.xlsx").summary
    )


def test_the_report_and_several_plates_show_the_curves(movie, tmp_path):
    page = write_report(movie.folder).read_text("utf-8")
    time = {"duration_s": 600, "interval_s": 300}
    other = offline_run(movie.plan.with_changes(time=time), tmp_path / "other").run()

    assert page.count("halfway after") == 2 and "Longest gap" in page and "full scan" not in page
    assert len(combine([movie, other]).tables["kinetics"]) == 4


def frames(count):
    return (
        np.arange(count, dtype=np.uint16)[:, None, None] + np.indices((count, 32, 32), np.uint16)[1]
    )


def imagej(folder):
    tifffile.imwrite(
        folder / "B02.tif",
        frames(3),
        imagej=True,
        metadata={"axes": "TYX", "finterval": 2, "tunit": "min"},
    )


def ome_uneven(folder):
    planes = {"DeltaT": [5.0, 15.0, 65.0], "DeltaTUnit": ["s"] * 3}
    tifffile.imwrite(folder / "B02.ome.tif", frames(3), metadata={"axes": "TYX", "Plane": planes})


def named(*names):
    def write(folder):
        for name, frame in zip(names, frames(3), strict=True):
            tifffile.imwrite(folder / f"{name}.tif", frame)

    return write


@pytest.mark.parametrize(
    ("write", "options", "times_s", "words"),
    [
        (imagej, {}, [0, 120, 240], "120 s apart, as recorded"),
        (imagej, {"interval_s": 30}, [0, 30, 60], "as given"),
        (imagej, {"interval_s": 0.3}, [0, 0.3, 0.6], "has no delays"),
        (ome_uneven, {}, [0, 10, 60], "uneven"),
        (
            named("VID1_B2_1_00d00h00m", "VID1_B2_1_00d12h00m", "VID1_B2_1_01d00h00m"),
            {},
            [0, 43200, 86400],
            "as recorded",
        ),
        (
            named("B02_t9", "B02_t10", "B02_t11"),
            {"pattern": "{well}_t{time}"},
            [0, 60, 120],
            "assumed",
        ),
    ],
)
def test_a_time_series_is_imported_whole_with_its_times(write, options, times_s, words, tmp_path):
    (source := tmp_path / "in").mkdir()
    write(source)
    imported = import_data(source, tmp_path / "out", **options)
    specimen, name = open_specimen(imported.plan), imported.plan.pattern.name

    assert pd.read_csv(tmp_path / "out" / "images.csv")["time_s"].tolist() == pytest.approx(times_s)
    (field,) = specimen.available["B02"]
    assert [specimen.at(t).expose("B02", field, name, exposure_ms=1)[0, 0] for t in times_s] == [
        0,
        1,
        2,
    ]
    assert imported.plan.time.duration_s == pytest.approx(times_s[-1])
    assert words in " ".join(imported.notes)


def test_the_command_line_runs_a_course_through_its_stimulus(tmp_path):
    time = {"duration_s": 3600, "visits": 8, "stimulus_s": 300, "pause_for_stimulus": True}
    course_plan(tmp_path, switching, time=time).save(tmp_path / "plan.yaml")

    done = nextfield("run", tmp_path / "plan.yaml", "--out", tmp_path / "s")

    assert done.returncode == 0, done.stderr
    assert "4 wells change" in done.stdout and "kinetics.csv" in done.stdout
    assert "saved" not in done.stdout


def test_a_campaign_of_courses_opens_with_a_plates_curves(movie, tmp_path):
    combine([movie.folder], tmp_path / "all")

    [first] = Page(tmp_path / "all" / "report.html").find("top", "img")

    assert first["title"].startswith("figures/time-course-")

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tifffile
from typer.testing import CliRunner

from nextfield.acquire import Plan, open_session
from nextfield.acquire.cli import app
from nextfield.acquire.cli.live import plate_text
from nextfield.acquire.specimens import write_plate
from support.runs import nextfield, offline_run, small_plan, table_plan
from support.specimens import GFP


def invoke(*arguments):
    return CliRunner().invoke(app, [str(one) for one in arguments], catch_exceptions=False)


@pytest.fixture(scope="module")
def plate(tmp_path_factory):
    """A plate of recorded pictures, run by the command line among a user's own modules."""
    folder = tmp_path_factory.mktemp("plate")
    write_plate(small_plan(fields_per_well=2), folder / "plate")
    for name in ("models.py", "acquire.py"):
        (folder / name).write_text("raise RuntimeError('the wrong module')")
    done = nextfield("run", "plate/plan.yaml", "--out", "s", "--seed", 3, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_run_reports_progress_and_what_it_saved(plate):
    folder, printed = plate
    session = open_session(folder / "s")

    assert session.plan.seed == 3
    assert "expected error" in printed
    assert f"against {session.summary['everything']['seconds']:.1f} s" in printed
    assert "% saved" in printed
    assert (folder / "s" / "plate.png").exists()
    assert (folder / "s" / "report.html").exists()


def test_the_terminals_plate_can_be_read_without_colour(plate):
    session = open_session(plate[0] / "s")
    calls = session.calls
    calls.loc[1, "status"], calls.loc[2, ["call", "fields"]] = "mixed", (None, 0)
    lines = plate_text(session.layout, calls).plain.splitlines()

    legend = dict(zip(*[iter(lines[5].split())] * 2, strict=True))
    first, second, third = lines[0].split()[:3]
    assert (legend[first], legend[second.upper()], third) == (*calls["call"][:2], ".")
    assert second.islower()


def test_help_imports_nothing_heavy():
    script = (
        "import sys\nfrom nextfield.acquire.cli import app\n"
        "app(['--help'], standalone_mode=False)\n"
        "sys.exit(sorted({'numpy', 'pandas', 'pydantic', 'qtpy'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)

    assert done.returncode == 0, done.stderr
    assert b"demo" in done.stdout


def test_check_does_not_wait_for_libraries_that_it_has_no_use_for(plate):
    script = (
        "import sys\nfrom nextfield.acquire.cli import app\n"
        "app(['check', sys.argv[1]], standalone_mode=False)\n"
        "slow = {'zarr', 'scipy.stats', 'scipy.signal', 'sklearn', 'matplotlib'}\n"
        "sys.exit(sorted(slow & set(sys.modules)) or 0)"
    )
    command = [sys.executable, "-c", script, plate[0] / "s" / "plan.yaml"]
    done = subprocess.run(command, capture_output=True, check=False)

    assert done.returncode == 0, done.stderr


def test_replay_loads_no_hardware_library(plate):
    script = (
        "import sys\nfrom nextfield.acquire.cli import app\n"
        "app(['replay', sys.argv[1]], standalone_mode=False)\n"
        "hardware = {'pymmcore', 'mmpycorex', 'nextfield.acquire.microscope.link'}\n"
        "sys.exit(sorted(hardware & set(sys.modules)) or 0)"
    )
    command = [sys.executable, "-c", script, plate[0] / "s"]
    done = subprocess.run(command, capture_output=True, check=False)

    assert done.returncode == 0, done.stderr
    assert b"decisions match the record" in done.stdout


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("plate:", "plaet:", ["plaet", "plate"]),
        ("cells.csv", "cels.csv", ["specimen.cells", "cels.csv"]),
        ("FITC", "FTIC", ["FTIC", "FITC"]),
        ("A01", "H12", ["labels", "H12"]),
    ],
)
def test_a_bad_plan_is_refused_with_its_key_and_remedy(tmp_path, old, new, named):
    table_plan(tmp_path)
    plan = tmp_path / "plan.yaml"
    plan.write_text(plan.read_text("utf-8").replace(old, new), "utf-8")
    result = invoke("run", plan, "--out", tmp_path / "s")

    assert result.exit_code == 1
    assert all(word in result.stderr for word in named), result.stderr
    assert not (tmp_path / "s").exists()


def test_check_forecasts_and_writes_nothing(plate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = invoke("check", plate[0] / "plate" / "plan.yaml")

    assert result.exit_code == 0
    assert "24, with 48 fields" in result.stdout
    assert not list(tmp_path.iterdir())


def test_classify_calls_pictures_and_cell_tables_with_the_model_alone(plate, tmp_path):
    folder = plate[0]
    model = tmp_path / "model.npz"
    model.write_bytes((folder / "s" / "model.npz").read_bytes())
    truth = pd.read_csv(folder / "plate" / "truth.csv")

    for table in (folder / "plate" / "images.csv", folder / "s" / "images.csv"):
        out = tmp_path / f"{table.parent.name}.csv"
        assert invoke("classify", model, table, "--out", out).exit_code == 0
        calls = pd.read_csv(out).merge(truth, on="well")
        assert len(calls) == 18
        assert (calls["call"] == calls["class"]).all()
    assert "never overwritten" in invoke("classify", model, table, "--out", out).stderr

    invoke("classify", model, folder / "s" / "cells.csv", "--out", tmp_path / "cells.csv")
    calls = pd.read_csv(tmp_path / "cells.csv").set_index("well")["call"]
    assert calls.equals(open_session(folder / "s").calls.set_index("well")["call"][calls.index])


def test_classify_names_a_mismatch(plate, tmp_path):
    folder, out = plate[0], tmp_path / "calls.csv"
    model, index = folder / "s" / "model.npz", pd.read_csv(folder / "plate" / "images.csv")
    index[index["channel"] == "DNA"].to_csv(folder / "plate" / "dna.csv", index=False)
    table_plan(tmp_path)

    for arguments, cause in (
        ([folder / "plate" / "dna.csv"], "needs the channels GFP"),
        ([folder / "plate" / "images.csv", "--pixel-size-um", 1.3], "pixel size"),
        ([tmp_path / "cells.csv"], "lacks its features"),
    ):
        result = invoke("classify", model, *arguments, "--out", out)
        assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
    assert not out.exists()


def test_a_model_of_corrected_pictures_is_applied_to_corrected_ones(plate, tmp_path):
    flat = 1 + np.random.default_rng(0).random((128, 128), np.float32)
    tifffile.imwrite(tmp_path / "flat.tif", flat)
    plan = Plan.load(plate[0] / "plate" / "plan.yaml")
    plan = plan.with_changes(
        channels=[GFP | {"flat": tmp_path / "flat.tif"}], strategy={"name": "scan", "fields": 2}
    )
    run = offline_run(plan, tmp_path / "s").run()
    job = (
        "classify",
        run.folder / "model.npz",
        run.folder / "images.csv",
        "--out",
        tmp_path / "c.csv",
    )

    assert "--corrections" in invoke(*job).stderr
    invoke(*job, "--corrections", run.folder / "plan.yaml")
    calls = pd.read_csv(tmp_path / "c.csv").merge(run.calls, on="well")
    assert (calls["call_x"] == calls["call_y"]).all()
    assert (calls["status_x"] == "called").mean() > 0.7


def test_replay_and_compare_from_the_command_line(plate, tmp_path):
    session = plate[0] / "s"

    assert "--out" in invoke("replay", session, "--strategy", "scan").stderr
    result = invoke("replay", session, "--strategy", "scan", "--out", tmp_path / "r")
    assert "record limited" in result.stdout
    result = invoke(
        "compare",
        session,
        "--strategies",
        "expected-error, random",
        "--jobs",
        1,
        "--out",
        tmp_path / "c",
    )
    assert "random" in result.stdout
    assert "no truth table" in result.stdout

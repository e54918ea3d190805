import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from nextfield.acquire import InputError, RunState, compare
from nextfield.acquire.offline import measure_plate, score, workers
from nextfield.acquire.report.compare_curves import reach_table
from nextfield.acquire.specimens import write_plate
from support.runs import CLASSES, offline_run, small_plan, table_plan
from support.specimens import GFP, plan_for

COLUMNS = ["plate", "strategy", "setting", "seconds", "wrong", "expected"]


def test_compare_writes_each_strategys_curve_with_the_rivals_at_many_settings(tmp_path):
    plans = [table_plan(tmp_path / name, noise=2) for name in ("one", "two")]
    paths = [tmp_path / name / "plan.yaml" for name in ("one", "two")]
    compare(paths, ["expected-error", "scan"], out=tmp_path / "out", jobs=1)
    table = pd.read_csv(tmp_path / "out" / "compare.csv")

    assert list(table) == COLUMNS
    assert set(table["plate"]) == {"one", "two"}
    scans = table[table["strategy"] == "scan"]
    assert set(scans["setting"]) == {"fields=1", "fields=2", "fields=3", "default"}
    assert (tmp_path / "out" / "compare.png").stat().st_size > 10_000

    run = offline_run(plans[0], tmp_path / "s").run()
    calls = run.calls.merge(pd.read_csv(tmp_path / "one" / "truth.csv"), on="well")
    curve = table.query("plate == 'one' and strategy == 'expected-error'")
    assert curve.iloc[0][["seconds", "wrong"]].tolist() == [0, 1]
    expected = [
        run.summary["seconds"],
        (calls["call"] != calls["class"]).mean(),
        1 - calls["confidence"].mean(),
    ]
    assert curve.iloc[-1][["seconds", "wrong", "expected"]].tolist() == pytest.approx(expected)


def test_a_plate_measured_once_gives_the_live_session(tmp_path):
    plan = small_plan({"empty_fields": 0.2}, plate="12-well", fields_per_well=3)
    with workers(jobs=1) as run_all:
        plate = measure_plate(plan, run_all=run_all, cache=tmp_path / "cache")

    for strategy in ("expected-error", "scan"):
        live = offline_run(plan.with_changes(strategy=strategy), tmp_path / strategy).run()
        state = plate.simulate(strategy)
        assert state.progress.seconds == pytest.approx(live.summary["seconds"])
        pd.testing.assert_frame_equal(
            state.goal.estimate().table(), live.state.goal.estimate().table()
        )
    assert score(state, dict.fromkeys(plate.truth, "none of them"))["wrong"] == 1


def test_a_session_without_truth_is_scored_against_all_its_images_and_says_so(tmp_path):
    offline_run(table_plan(tmp_path, noise=2, strategy="scan"), tmp_path / "s").run()
    comparison = compare(tmp_path / "s", ["scan"], jobs=1)

    assert comparison.table.query("setting == 'default'")["wrong"].iloc[-1] == 0
    assert comparison.table.query("setting == 'fields=1'")["wrong"].iloc[-1] > 0
    assert "no truth table" in comparison.notes[0]


def test_a_persons_labels_serve_every_strategy_as_controls(tmp_path):
    run = offline_run(table_plan(tmp_path, labels=None, strategy="scan"), tmp_path / "s").run()
    for well, label in zip(("A01", "B01", "C01"), CLASSES, strict=True):
        run.label(well, label)
    table = compare(tmp_path / "s", ["expected-error"], truth=tmp_path / "truth.csv", jobs=1).table

    assert table["wrong"].iloc[-1] < 0.2


def test_the_time_to_reach_is_when_the_mean_stays_down():
    rows = [
        ("a", "s", "x", 0, 1, 0), ("a", "s", "x", 10, 0.0, 0), ("a", "s", "x", 20, 0.3, 0),
        ("a", "s", "x", 30, 0.04, 0), ("b", "s", "x", 0, 1, 0), ("b", "s", "x", 5, 0.0, 0),
        ("a", "s", "y", 0, 1, 0), ("a", "s", "y", 8, 0.4, 0), ("b", "s", "y", 0, 0.1, 0),
    ]  # fmt: skip
    reach = reach_table(pd.DataFrame(rows, columns=COLUMNS)).set_index("error")

    assert reach.loc[0.3, ["seconds", "setting"]].tolist() == [8, "y"]
    assert reach.loc[[0.2, 0.1, 0.02], "seconds"].tolist() == [10, 30, 30]
    assert np.isnan(reach.loc[0.01, "seconds"])


def test_mistakes_are_refused_before_any_work(tmp_path):
    table_plan(tmp_path)

    with pytest.raises(InputError, match="scna"):
        compare(tmp_path / "plan.yaml", ["scna"])
    with pytest.raises(InputError, match=r"other\.csv does not exist"):
        compare(tmp_path / "plan.yaml", ["scan"], truth="other.csv")


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_every_core_and_a_cluster_that_loses_a_worker_give_the_serial_result(tmp_path):
    small_plan(plate="12-well", fields_per_well=2, channels=[GFP]).save(tmp_path / "plan.yaml")
    job = tmp_path / "plan.yaml", ["expected-error", "scan"]
    serial = compare(*job, jobs=1).table
    pd.testing.assert_frame_equal(compare(*job).table, serial)

    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=60,
        **loopback,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        pids, killed, done = client.run(os.getpid), [], threading.Event()

        def kill_a_busy_worker():
            while not killed and not done.wait(0.02):
                for worker in [name for name, tasks in client.processing().items() if tasks][:1]:
                    os.kill(pids[worker], getattr(signal, "SIGKILL", signal.SIGTERM))
                    killed.append(worker)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        try:
            table = compare(*job, scheduler=cluster.scheduler_address).table
        finally:
            done.set()
            killer.join()
    assert killed
    pd.testing.assert_frame_equal(table, serial)


def test_a_synthetic_screens_toxic_wells_are_neither_hits_nor_negatives(tmp_path):
    screen = {"screen": {"controls": 4, "strong": 2, "weak": 0, "toxic": 3}, "shape": [64, 64]}
    keys = {"plate": "24-well", "fields_per_well": 1, "channels": [GFP], "negative": "negative"}
    plan = plan_for({"synthetic": screen}, **keys)
    plate = measure_plate(plan)
    assert score(RunState(plate.started), plate.truth)["missed_hits"] == 2

    written = pd.read_csv(write_plate(plan, tmp_path / "plate").with_name("truth.csv"))
    assert written["class"].value_counts().to_dict() == {"negative": 15, "strong": 2}

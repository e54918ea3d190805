from collections import Counter

from support.microscope_trials import HABITS, OPTIONS, trial


def test_random_plans_and_faults_break_no_rule(tmp_path):
    total = Counter()
    for seed in range(30):
        tally, broken = trial(seed, tmp_path)
        assert broken == [], f"seed {seed}"
        total += tally
    assert total["images"] + total["stacks"] > 60  # A busy machine loses some to the deadlines.
    assert sum(count for kind, count in total.items() if kind.startswith("bursts")) > 10
    assert total["refusals, faults and stops"] > 30
    assert total["runs refused"] > 2
    assert all(total[f"runs with {habit}"] for habit in HABITS if "hangs" not in habit)
    assert all(total[f"runs with {option}"] for option in OPTIONS)


def test_a_camera_that_hangs_the_bridge_breaks_no_rule(tmp_path):
    tally, broken = trial(1, tmp_path, ["shutters in series", "a camera that hangs the bridge"])
    assert broken == []
    assert tally["lost connections"] == 1


def test_a_height_that_was_read_under_a_lock_does_not_let_z_join_a_move(tmp_path):
    """In this run a fault leaves the lock on, above a drive that reports late."""
    tally, broken = trial(2249, tmp_path)
    assert tally["runs with a Z that lags"] == 1
    assert broken == []

"""Averages the curves of `compare.csv` over plates, and finds each strategy's best setting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

ERRORS = (0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005)


@dataclass(frozen=True)
class MeanCurve:
    """One strategy at one setting. `wrong` and `expected` are plates × `seconds`.

    A run that has ended keeps its last calls.
    """

    strategy: str
    setting: str
    seconds: NDArray[np.float64]
    wrong: NDArray[np.float64]
    expected: NDArray[np.float64]
    end_s: float

    def time_to_reach(self, error: float) -> float:
        """The first time after which the mean stays at or below `error`; infinite if none is."""
        above = np.flatnonzero(self.wrong.mean(axis=0) > error + 1e-12)
        first = above[-1] + 1 if len(above) else 0
        return float(self.seconds[first]) if first < len(self.seconds) else np.inf


def mean_curves(table: pd.DataFrame) -> list[MeanCurve]:
    """Every strategy's curves, on one grid of times. A setting must have run on every plate."""
    seconds = np.unique(table["seconds"].to_numpy(float))
    plates, curves = table["plate"].nunique(), []
    for _, rows in table.groupby(["strategy", "setting"], sort=False):
        runs = [run for _, run in rows.groupby("plate", sort=False)]
        if len(runs) == plates:
            steps = [np.searchsorted(run["seconds"], seconds, side="right") - 1 for run in runs]
            wrong, expected = (
                np.array(
                    [run[name].to_numpy()[step] for run, step in zip(runs, steps, strict=True)]
                )
                for name in ("wrong", "expected")
            )
            strategy, setting = rows["strategy"].iloc[0], rows["setting"].iloc[0]
            end_s = float(np.max(rows["seconds"]))
            curves.append(MeanCurve(strategy, setting, seconds, wrong, expected, end_s))
    return curves


def reach_table(table: pd.DataFrame) -> pd.DataFrame:
    """For each strategy and error, the quickest setting and its time. Blank if there is none."""
    curves, rows = mean_curves(table), []
    for strategy in dict.fromkeys(curve.strategy for curve in curves):
        for error in ERRORS:
            times = {c.setting: c.time_to_reach(error) for c in curves if c.strategy == strategy}
            best = min(times, key=times.__getitem__)
            reached = np.isfinite(times[best])
            rows.append((strategy, error, *((times[best], best) if reached else (np.nan, None))))
    return pd.DataFrame(rows, columns=pd.Index(["strategy", "error", "seconds", "setting"]))


def against_one_field(table: pd.DataFrame, plain_share: float = 1) -> list[str]:
    """A sentence on how soon the default strategy matches the usual scan of one field a well.

    A plain engine takes `plain_share` of the time that the table has for that scan.
    """
    curves = {(curve.strategy, curve.setting): curve for curve in mean_curves(table)}
    scan, ours = curves.get(("scan", "fields=1")), curves.get(("expected-error", "default"))
    if scan is None or ours is None:
        return []
    error = float(scan.wrong[:, -1].mean())
    scan_s = plain_share * scan.end_s
    lead = (
        f"A scan of one field a well ends after {scan_s:.0f} s at a plain engine's pace, with an "
        f"error of {error:.1%} from all channels."
    )
    if not 0 < (seconds := ours.time_to_reach(error)) < np.inf:
        return [f"{lead} expected-error does not stay at or below that."]
    sooner = f", {scan_s / seconds:.1f} times sooner" * (seconds < scan_s)
    return [f"{lead} expected-error gets there in {seconds:.0f} s{sooner}."]

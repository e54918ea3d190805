"""`bursts.csv`, and what the bursts have cost."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...ledger import Ledger, TakenBurst
from ...parts import Findings, Results, Writer
from ...plan import Plan
from ...plan.text import duration

BURSTS = ("well", "field", "track", "time_s", "delay_ms", "frames", "dropped", "path")
_MORE = ("burst", "round", "cell", "duration_s", "light_ms", "status", "blind", "chosen_because")
BURST_FRAMES = ("burst", "frame", "time_s")
_WHOLE = "filmed"


class BurstTables(Writer):
    """A row for each burst, and one for each of its frames."""

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        return {"bursts": BURSTS, "burst_frames": BURST_FRAMES}

    def write(self, findings: Findings) -> Results:
        ledger = findings.ledger
        bursts = pd.DataFrame([*map(_row, ledger.bursts)], columns=pd.Index([*BURSTS, *_MORE]))
        frames = [
            (one.begun.number, frame, time_s)
            for one in ledger.bursts
            for frame, time_s in enumerate(one.times_s)
        ]
        delays_ms = bursts["delay_ms"].dropna().to_numpy(float)
        about = {
            "count": len(bursts),
            "frames": len(frames),
            "dropped": int(np.sum(bursts["dropped"].to_numpy(int))),
            "median_delay_ms": float(np.median(delays_ms)) if len(delays_ms) else None,
            "light_s": round(sum(one.light_ms for one in ledger.bursts) / 1000, 3),
        }
        return Results(
            {
                "bursts": bursts,
                "burst_frames": pd.DataFrame(frames, columns=pd.Index(BURST_FRAMES)),
            },
            summary={"bursts": about},
            notes=[*_notes(ledger, bursts)],
            closing=[_closing(about)],
        )


def status_of(burst: TakenBurst) -> str:
    """`filmed`, or why it has fewer frames than were asked for."""
    if burst.filmed is None:
        return "broke off"
    return burst.filmed.fault or _WHOLE


def _row(burst: TakenBurst) -> tuple[Any, ...]:
    begun, filmed, times_s = burst.begun, burst.filmed, burst.times_s
    return (
        *(begun.well, begun.field, begun.track, times_s[0] if times_s else round(begun.seconds, 4)),
        *(filmed and filmed.delay_ms, len(times_s), filmed.dropped if filmed else 0),
        *(filmed and filmed.path, begun.number, begun.round, begun.cell),
        round(times_s[-1] - times_s[0] + begun.exposure_ms / 1000, 4) if times_s else 0.0,
        *(round(burst.light_ms, 1), status_of(burst), False, begun.reason),
    )


def _closing(about: Mapping[str, Any]) -> str:
    if not about["count"]:
        return "No cell set off a burst."
    bursts = "1 burst" if about["count"] == 1 else f"{about['count']} bursts"
    return (
        f"{bursts} took {about['frames']:,} frames, and {about['dropped'] or 'none'} were dropped."
    )


def _notes(ledger: Ledger, bursts: pd.DataFrame) -> Iterator[str]:
    time = ledger.plan.time
    assert time is not None and time.burst is not None
    if len(bursts):
        yield (
            "The cells in bursts.csv were chosen for what they did, so they are no fair sample. "
            "Curves and shares rest on the visits alone, which gave way to bursts for "
            f"{duration(float(np.sum(bursts['duration_s'].to_numpy(float))))} in all."
        )
    for status, count in Counter(bursts["status"]).items():
        if status != _WHOLE:
            yield f"{count} of the bursts are not whole ({status})."
    if len(bursts) and len(bursts) >= time.burst.most:
        last = duration(float(bursts["time_s"].iloc[-1]))
        yield f"The plan's last burst was spent at {last}, so nothing later was filmed."
    progress = ledger.progress
    seen = (site for well in ledger.layout.wells for site in well.imaged_sites)
    if spent := sum(progress.spare_light_ms(site) < time.burst.reserved_ms for site in seen):
        yield f"The light caps leave no room for a further burst in {spent} of the fields."

"""What is said when cells move too far between visits to be followed."""

import math

import numpy as np

from ....models.constants import Links
from ...ledger import Ledger
from ...plan import listing
from ...plan.text import duration
from ...quantities.tracks import Tracks


def too_fast(ledger: Ledger, tracks: Tracks) -> str:
    """The wells whose cells need more visits than the plan has, and what stands in the way."""
    time = ledger.plan.time
    assert time is not None
    is_fast = (tracks.longest_gaps_s * Links.leeway < time.even_s) & ~ledger.junk
    if not is_fast.any():
        return ""
    gap_s = float(np.median(tracks.longest_gaps_s[is_fast]))
    visits = math.ceil(time.duration_s / gap_s) + 1
    wells = listing(np.array(ledger.wells)[is_fast].tolist(), 6)
    need = (
        f"The cells of {wells} move too far between visits, so their tracks break. They need one "
        f"at least every {duration(gap_s)}, which makes {visits}"
    )
    if (most := _visits_within_light(ledger)) < visits:
        return f"{need}, and the light caps allow {most}. Shorten the exposures or the course."
    if gap_s < ledger.round_times_s[-1]:
        return f"{need}, and a round takes longer than that. Take fewer wells or fields."
    remedy = "Raise time.visits" if time.visits else "Lower time.interval_s"
    return f"{need}, and the plan gives the light for {time.rounds}. {remedy}."


def _visits_within_light(ledger: Ledger) -> float:
    light = ledger.plan.light
    fields = max(len(well.imaged_sites) for well in ledger.layout.wells)
    cap_ms = min(light.per_field_ms or math.inf, (light.per_well_ms or math.inf) / fields)
    return math.floor(cap_ms / ledger.progress.least_visit_ms) if cap_ms < math.inf else cap_ms

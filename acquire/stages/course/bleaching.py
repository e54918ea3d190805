"""What each field has lost of its brightness, and the correction of an intensity for that."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from ....models.blocks import INTENSITY
from ....models.course import Exposed, bleaching_rate, brightness_lost
from ...ledger import Ledger, Observation, Visit
from ...parts import Findings
from ..readout.controls import untreated_wells


@dataclass(frozen=True)
class Correction:
    """The factors that undo bleaching, by well and round, and whether untreated wells gave them."""

    factors: dict[tuple[int, int], float] = field(default_factory=dict)
    from_untreated: bool = False

    def largest(self, wells: int) -> np.ndarray:
        """Each well's largest factor."""
        largest = np.ones(wells)
        for (well, _), factor in self.factors.items():
            largest[well] = max(largest[well], factor)
        return largest


def losses(ledger: Ledger) -> dict[str, float]:
    """For each stained channel, the share of its brightness that the median field has lost."""
    before_ms = _light_before_ms(ledger)
    series: dict[str, dict[tuple[str, int], list[tuple[float, float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for row in ledger.observations:
        if row.role != "transmitted":
            point = before_ms[row.result.number], _brightness(ledger, row, INTENSITY)
            series[row.channel][row.result.well, row.field].append(point)
    found = {
        name: brightness_lost((*np.transpose(points),) for points in fields.values())  # pyright: ignore
        for name, fields in series.items()
    }
    return {name: round(lost, 3) for name, lost in found.items() if lost is not None}


def correction_of(findings: Findings, column: str) -> Correction:
    """For a readout such as `intensity.GFP.nucleus`, from all the light of its channel."""
    ledger = findings.ledger
    visits = ledger.observations.visits
    prefix, before_ms = column.casefold().rpartition(".")[0] + ".", _light_before_ms(ledger)
    rows = [
        np.reshape([_exposed(ledger, one, prefix, before_ms) for one in its.values()], (-1, 4))
        for its in visits
    ]
    wells = [
        Exposed.of(*own[: len(own) * (not junk)].T)
        for own, junk in zip(rows, ledger.junk, strict=True)
    ]
    untreated = untreated_wells(ledger.started)
    is_recorded = bool(ledger.plan.specimen and not ledger.plan.specimen.synthetic)
    bleaching = bleaching_rate(wells, untreated, is_recorded=is_recorded)
    if not bleaching.rate:
        return Correction()
    factors = {
        (well, number): float(np.exp(bleaching.rate * (seconds if bleaching.by_time else light_ms)))
        for well, (its, own) in enumerate(zip(visits, rows, strict=True))
        for number, (seconds, light_ms, _, _) in zip(its, own, strict=True)
    }
    return Correction(factors, any(len(wells[k].logs) > 2 for k in np.flatnonzero(untreated)))


def _exposed(
    ledger: Ledger, visit: Visit, prefix: str, before_ms: dict[int, float]
) -> tuple[float, float, float, float]:
    """A visit's time, the light that its fields had had, its brightness and its cells a field.

    A table's brightness is that of one cell already.
    """
    own = [one for one in visit.rows if f"{INTENSITY}{one.channel}.".casefold() == prefix]
    own = own or visit.rows
    light_ms = float(np.mean([before_ms[row.result.number] for row in own]))
    recorded_s = ledger.progress.images[own[0].result.number].recorded_s
    seconds = visit.seconds if recorded_s is None else recorded_s
    brightness = [_brightness(ledger, row, prefix) for row in own]
    cells = [
        max((len(block) for block in blocks.values() if block.per_cell), default=0)
        for blocks in visit.blocks.values()
    ]
    # Without one of its fields, a visit is not like the others.
    mean = float(np.mean(brightness)) * (min(brightness) > 0)
    return seconds, light_ms, mean, float(np.mean(cells)) if own[0].result.stats else 1.0


def _light_before_ms(ledger: Ledger) -> dict[int, float]:
    """For each image, the light that its field had been given in its channel, bursts too."""
    given_ms, before_ms = Counter[tuple[str, int, str]](), {}
    bursts = deque(ledger.bursts)
    for event in (row.result for row in ledger.observations):
        while bursts and bursts[0].begun.seconds < ledger.progress.images[event.number].seconds:
            burst = bursts.popleft()
            filmed = burst.begun.well, burst.begun.field, burst.begun.channel
            given_ms[filmed] += round(burst.light_ms)
        key = event.well, event.field, event.channel
        before_ms[event.number] = given_ms[key]
        given_ms[key] += round(ledger.progress.images[event.number].light_ms) or 1
    return before_ms


def _brightness(ledger: Ledger, row: Observation, prefix: str) -> float:
    """The field's whole light, which a protein's moving does not change.

    In a table it is the sum of the columns whose names begin so.
    """
    event = row.result
    if event.stats:
        exposure_ms = ledger.progress.images[event.number].exposure_ms
        return event.stats.get("mean", 0) / exposure_ms * (event.quality == "ok")
    for block in filter(len, event.blocks):
        own = [one for name, one in block.intensities.items() if name.casefold().startswith(prefix)]
        return float(np.nan_to_num(np.median(np.nansum(own, axis=0))))
    return 0.0

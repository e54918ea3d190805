"""What a readout adds to a session's tables and summary."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ....models.constants import Dilutions, Readouts
from ....models.readout import READOUT_TERMS, WellValues, ZPrime
from ....models.stats.arrays import Flags
from ...ledger import SATURATED, Ledger
from ...plan import listing
from ..conditions import counted_mishaps, on_one_well
from ..estimate import ANSWER, Estimate, Results
from .changes import with_changes
from .controls import z_prime_of
from .places import compared_conditions, trend_in_words
from .responses import CURVE_ANSWERS, Responses
from .tables import MEASURED, Bounds, conditions_table, curves_table, wells_table

_MOST_NAMED = 6


def readout_results(
    ledger: Ledger, wells: WellValues, responses: Responses, bounds: Bounds, of_calls: Results
) -> Results:
    """The results of the calls, with the readout's tables and answers before them."""
    spec, replicates, tables = ledger.plan.conditions, ledger.replicates, dict(of_calls.tables)
    tables["wells"] = wells_table(ledger, wells, responses, tables["calls"], bounds)
    answered, answers = "wells", _counted(tables["wells"]["status"], [MEASURED])
    closing = [*of_calls.closing] if "hits" in tables else []
    if spec:
        imaged = ledger.progress.fields > 0
        table = conditions_table(
            spec, replicates.conditions, replicates.of_well, imaged, responses, bounds
        )
        if compared := compared_conditions(ledger.started, replicates):
            table = with_changes(table, responses, *compared)
        if "conditions" in tables and tables["conditions"]["call"].notna().to_numpy().any():
            calls = tables["conditions"].filter(["call", "confidence", "status", "hit", "p_hit"])
            table = pd.concat([table, calls.rename(columns={"status": "call_status"})], axis=1)
        tables["conditions"] = table
        answered, answers = "conditions", _counted(table["status"], [MEASURED, "toxic"])
    if spec and spec.dose:
        curves = tables["dose_response"] = curves_table(spec, responses)
        if len(curves):
            statuses = curves["status"].mask(curves["ec50"].notna(), "ok")
            answered, answers = "curves", _counted(statuses, CURVE_ANSWERS)
            closing.insert(0, _of_curves(responses, curves))
    summary = {key: value for key, value in of_calls.summary.items() if key != "wrong_wells"}
    summary["readout"] = str(ledger.plan.readout)
    if spec:
        mishaps = counted_mishaps(ledger, wells.known, responses.pooled.disagrees)
        keys, sentence = on_one_well(ledger, wells.known, mishaps)
        summary |= keys
        closing += [sentence] * (answered == "conditions" and "hits" not in tables)
    if len(ledger.started.plate_map.classes) == 2:
        z_prime = z_prime_of(ledger, wells.value)
        summary["z_prime"] = z_prime and z_prime.value
        summary["z_prime_low"] = z_prime and z_prime.low
        summary["z_prime_high"] = z_prime and z_prime.high
        closing.append(_of_z_prime(ledger, wells, z_prime))
    others = [note for note in of_calls.notes if "disagree with their replicates" not in note]
    if trend := _trend_sizes(responses):
        summary["trend"] = trend
    notes = [*_notes(ledger, tables["wells"]), *_notes_on_plate(ledger, wells, responses), *others]
    return Results(tables, answers, answered, summary, notes, closing)


def as_measured(estimate: Estimate, has_value: Flags) -> Estimate:
    """The estimate of a plate without classes, on which a well with a value is `measured`."""
    plain = np.isin(estimate.status, ["uncertain", "novel"]) & has_value
    more = {
        **estimate.more,
        "reason": np.where(plain, np.full(len(plain), None), estimate.more["reason"]),
    }
    more = {name: values for name, values in more.items() if not name.startswith("novel")}
    status = np.where(plain, MEASURED, estimate.status)
    return replace(estimate, status=status, known=estimate.known & ~plain, more=more, groups=())


def _counted(statuses: Iterable[str], answers: Collection[str]) -> Counter[str]:
    return Counter(ANSWER if status in answers else status for status in statuses)


def curve_in_words(row: Mapping[Any, Any], unit: str) -> str:
    """A row of `dose_response.csv`: its EC50 with the interval, or its status, or both."""
    if not np.isfinite(row["ec50"]):
        return row["status"]
    amount = f"{_rounded(row['ec50'])} {unit}".strip()
    found = f"EC50 {amount} ({_rounded(row['ec50_low'])} to {_rounded(row['ec50_high'])})"
    return found if row["status"] == "ok" else f"{found}, {row['status']}"


def z_prime_in_words(value: float, low: float | None, high: float | None) -> str:
    """Z′ with its interval, which a session of an earlier release lacks."""
    if low is None or high is None:
        return f"{value:.2f}"
    return f"{value:.2f} ({low:.2f} to {high:.2f})"


def _of_curves(responses: Responses, curves: pd.DataFrame) -> str:
    series, rows = responses.series, curves.to_dict("records")[:_MOST_NAMED]
    parts = [
        f"{' '.join(key).strip() or 'The series'}: {curve_in_words(row, unit)}"
        for key, unit, row in zip(series.keys, series.units, rows, strict=False)
    ]
    more = f"; and {len(curves) - len(parts)} more" * (len(curves) > len(parts))
    return f"{'; '.join(parts)}{more}."


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"


def _of_z_prime(ledger: Ledger, wells: WellValues, z_prime: ZPrime | None) -> str:
    seen, controls = (wells.known & ledger.is_control).sum(), ledger.is_control.sum()
    if z_prime is None:
        return f"Z′ needs values from {Readouts.z_prime_wells} controls of each class."
    return (
        f"Z′ is {z_prime_in_words(z_prime.value, z_prime.low, z_prime.high)}"
        + f", from {seen} of the {controls} controls" * int(seen < controls)
        + "."
    )


def _notes(ledger: Ledger, wells: pd.DataFrame) -> Iterator[str]:
    if odd := wells["well"][wells["status"] == "disagrees"].tolist():
        yield (
            "These wells lie far from their replicates, and widen their intervals: "
            f"{listing(odd, 24)}."
        )
    is_fine = wells["status"].isin([MEASURED, "disagrees", "not imaged", "excluded", "junk"])
    for status, lost in wells.loc[~is_fine].groupby("status", sort=False)["well"]:
        yield f"These wells have no value ({status}): {listing(lost, 24)}."
    clipped = {event.well for event in ledger.measured if event.quality == SATURATED}
    if partly := [well for well in wells["well"][wells["value"].notna()] if well in clipped]:
        yield (
            f"Saturated fields were left out of {listing(partly)}, so their values are of the "
            "dimmer fields."
        )


def _trend_sizes(responses: Responses) -> dict[str, float]:
    """For each term of the confirmed trend, what it adds from one end to the other."""
    if responses.plate is None:
        return {}
    levelled = responses.plate.levelled
    sizes = levelled.trend.mean * np.ptp(levelled.terms, axis=0)
    return {READOUT_TERMS[k]: float(sizes[k]) for k in np.flatnonzero(levelled.trend.terms)}


def _notes_on_plate(ledger: Ledger, wells: WellValues, responses: Responses) -> Iterator[str]:
    """What the intervals assume, and the trends."""
    plate = responses.plate
    if not wells.known.any():
        return
    if not wells.efficiency and wells.cells.max() < 2:
        yield (
            "Each well has one row. Its error is taken from how wells scatter about their "
            "replicates or curves, or, without either, is at most the scatter of the whole plate."
        )
    elif ledger.plan.conditions and responses.pooled.wells.max() < 2:
        yield (
            "No condition has values from two wells. The conditions' intervals assume that wells "
            "differ about as much as fields do."
        )
    if plate is None:
        return
    if len(responses.series) and plate.replicate_series.shape[2] < 2:
        yield (
            "No curve has a second series, so the EC50s' intervals assume that the doses are off "
            f"by about {Dilutions.usual:.0%}."
        )
    if plate.levelled.trend.terms.any():
        size = _rounded(np.ptp(plate.levelled.offsets[wells.known]))
        yield (
            f"Wells that were treated alike show {trend_in_words(plate.levelled.trend.terms)}, of "
            f"{size} in all. It is the column trend of wells.csv"
            + (", and is taken off the conditions." if ledger.plan.conditions else ".")
        )
    if (
        responses.rival
        and (unconfirmed := responses.rival.terms & ~plate.levelled.trend.terms).any()
    ):
        yield (
            f"There may be {trend_in_words(unconfirmed)}, which this layout cannot tell from an "
            "effect. The intervals of EC50s and changes hold either way, and an answer that "
            "depends on it is `confounded`."
        )

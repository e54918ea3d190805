"""What a real run has learned of its rig's pace and of its shutter."""

from collections.abc import Iterator
from typing import Any

from ..ledger import Ledger

_DECIMALS = 4


def learned_timing(ledger: Ledger) -> dict[str, Any] | None:
    """The value for a plan's `timing` under which a simulation keeps this run's pace.

    None unless the run has timed its rig.
    """
    progress = ledger.progress
    if not (ledger.started.critical_path and progress.timing.images):
        return None
    keys = progress.costs.timing.model_dump(exclude_none=True)
    keys["shutter_s"] = progress.overhead.most_ms / 1000
    plain = _rounded(keys.pop("plain"))
    return _rounded(keys) | ({"plain": plain} if plain else {})


def _rounded(keys: dict[str, float]) -> dict[str, float]:
    return {key: round(value, _DECIMALS) for key, value in keys.items()}


def notes_on_light(ledger: Ledger) -> Iterator[str]:
    """That the shutter has taken light which the plan's caps had left for images, if it has."""
    progress, caps = ledger.progress, ledger.plan.light
    overhead_ms = progress.overhead.most_ms
    if not (caps.per_field_ms or caps.per_well_ms):
        return
    if overhead_ms <= 1000 * ledger.plan.timing.shutter_s:
        return
    planned = [len(well.sites) for well in ledger.layout.wells]
    is_capped = (progress.fields + progress.open_fields < planned) & ~progress.excluded
    if is_capped.any():
        yield (
            f"The light caps left fields out in {is_capped.sum()} wells. The shutter stays open "
            f"{overhead_ms:g} ms longer than each exposure, and that counts as light. For those "
            "fields, raise the caps and resume."
        )

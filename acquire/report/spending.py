"""Where the time and the light went."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..ledger import Ledger, total_s
from .wells import WellView

_ACTIVITIES = {
    "Stage travel": "travel_s",
    "Settling and focus": "visit_s",
    "Changing channel": "switch_s",
    "Exposure and readout": "image_s",
}


@dataclass(frozen=True)
class Spending:
    """Seconds, split four ways, and the most light that one field and one well got."""

    by_activity: Mapping[str, float]
    by_purpose: Mapping[str, float]
    by_class: Mapping[str, float]
    light_by_channel: Mapping[str, float]
    brightest_field_s: float
    brightest_well_s: float


def count_spending(ledger: Ledger, wells: Sequence[WellView]) -> Spending:
    """Add up the images' own durations."""
    progress = ledger.progress
    images = progress.images.values()
    by_activity: dict[str, float] = {
        name: sum(getattr(image.durations, part) for image in images)
        for name, part in _ACTIVITIES.items()
    }
    if survey := ledger.started.survey:
        by_activity |= {
            "The survey": survey.seconds,
            "Changing objective": ledger.started.seconds + survey.before_s - survey.seconds,
        }
    last_s = max((image.seconds for image in images), default=0)
    waiting_s = last_s + (survey.before_s if survey else 0) - sum(by_activity.values())
    if waiting_s > 0.05:
        by_activity["Waiting"] = waiting_s
    by_purpose: dict[str, float] = defaultdict(float)
    field_light_s: dict[tuple[str, int], float] = defaultdict(float)
    light_by_channel = dict.fromkeys(progress.channels, 0.0)
    for image in images:
        if image.well in ledger.controls:
            purpose = "Control wells"
        elif progress.decisions[image.number].blind:
            purpose = "Other wells: routine images"
        else:
            purpose = "Other wells: chosen images"
        by_purpose[purpose] += total_s(image.durations)
        light_by_channel[image.channel] += image.light_ms / 1000
        field_light_s[image.well, image.field] += image.light_ms / 1000
    by_class: dict[str, float] = defaultdict(float)
    for well in wells:
        if well.call and well.seconds:
            by_class[well.call] += well.seconds
    return Spending(
        by_activity=by_activity,
        by_purpose=dict(sorted(by_purpose.items(), key=lambda item: -item[1])),
        by_class=dict(sorted(by_class.items(), key=lambda item: -item[1])),
        light_by_channel=light_by_channel,
        brightest_field_s=max(field_light_s.values(), default=0),
        brightest_well_s=float(progress.light_ms.max()) / 1000,
    )

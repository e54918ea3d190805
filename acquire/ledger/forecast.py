"""What taking every image of a plan would cost."""

from dataclasses import dataclass

from .costs import Effort
from .ledger import Ledger


@dataclass(frozen=True)
class Everything:
    """The cost of a scan in snake order, with the fewest changes of channel."""

    fields: int
    images: int
    seconds: float
    light_s: float


def everything(ledger: Ledger, *, floor: bool = False) -> Everything:
    """The cost of every image, or of just the `floor` that any run takes, by the timing so far."""
    channels = ledger.progress.channels.values()
    effort = ledger.full_scan
    if floor:
        needed = [one for one in channels if one.always or one.role == "pattern"]
        effort = Effort.of_scan(ledger.layout, needed, ledger.plan.min_fields)
    seconds = ledger.progress.costs.of_effort(effort)
    return Everything(effort.fields, effort.images, round(seconds, 6), round(effort.light_s, 6))

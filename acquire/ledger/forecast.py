"""What taking every image of a plan would cost."""

from dataclasses import dataclass

from ..plan import Shot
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
    progress, shots = ledger.progress, []
    fields = ledger.plan.min_fields if floor else None
    sites = [site for well in ledger.layout.snake() for site in well.sites[:fields]]
    channels = [
        c for c in progress.channels.values() if not floor or c.always or c.role == "pattern"
    ]
    for site in sites:
        there = [one for one in channels if site.channels is None or one.name in site.channels]
        there.sort(key=lambda one: not shots or one.name != shots[-1].channel)
        shots += [Shot.of(site, one) for one in there]
    light_s = sum(shot.exposure_ms for shot in shots) / 1000
    return Everything(
        len(sites), len(shots), round(progress.costs.seconds(shots), 6), round(light_s, 6)
    )

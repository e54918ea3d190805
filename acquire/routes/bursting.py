"""A time course's watch for the moment at which a cell enters a class, or begins to change."""

from dataclasses import dataclass, replace

import numpy as np

from ...models.constants import Triggers
from ...models.features import OUTLINE_ROLES
from ...models.readout import Scale
from ...models.stats.arrays import Flags, Floats
from ...models.tracking import begins_to_change, enters_class, keeps_outline, step_noise
from ..events import Imaged
from ..ledger import Ledger
from ..parts import CALLED, BurstOrder, Choice, Duty, Findings, Halt, Step
from ..plan import Burst, Shot, Site
from ..quantities.cell_values import cell_values, within_gate
from ..quantities.column import Taken
from ..quantities.tracks import Look, Tracks


@dataclass(frozen=True)
class Watch(Duty):
    """Keeps the stage at each field until its cells are measured, and films it if one calls for it.

    Attributes
    ----------
    watched
        By name: the class that the plan waits for, or else each of its readouts.
    """

    tracks: Step[Tracks]
    watched: tuple[tuple[str, Step[Taken]], ...]

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        progress = ledger.progress
        last, burst = progress.last, _burst_of(ledger)
        if last is None or not _may_film(ledger, last.site) or progress.pending.any():
            return None
        site, well = last.site, progress.index[last.site.well]
        own = findings[self.tracks].of_well[well].get(site.field)
        if own is None or own.looks[-1].round != last.round or len(own.looks) < 2:
            return None
        image = progress.images[len(progress.decisions) - 1]
        if not _is_fresh(ledger, image):
            return None
        looks = own.looks[-1 - Triggers.memory :]
        may_count = within_gate(findings, well, site.field, looks[-1])
        for name, source in self.watched:
            scores = may_count * _scores(findings, findings[source], well, site.field, looks, burst)
            if scores.max() > 0:
                best = int(scores.argmax())
                what = f"entered {name}" if burst.wanted_class else f"began to change in {name}"
                track, cell = int(looks[-1].tracks[best]), int(looks[-1].cells.cell_ids[best])
                shot = _shot(ledger, last, image)
                order = BurstOrder(shot, burst.reserved_ms, track, cell, image.seconds)
                return Choice(site, shot.channel, f"Its cell {what}.", purpose="burst", burst=order)
        return None

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        """A new field begins with its nuclei, so that the wheel ends where a burst needs it."""
        ledger = findings.ledger
        progress = ledger.progress
        if isinstance(choice, Halt) or progress.is_at(choice.site, choice.round):
            return choice
        if progress.site and progress.pending.any() and _may_film(ledger, progress.site):
            return replace(choice, awaits_results=True)
        filmed = _burst_of(ledger).channel or ledger.plan.pattern.name
        there = (progress.channels[name] for name in progress.channels_at(choice.site))
        outlines = [one.name for one in there if one.role in OUTLINE_ROLES and one.name != filmed]
        return replace(choice, channel=outlines[0]) if outlines else choice


def _burst_of(ledger: Ledger) -> Burst:
    assert ledger.plan.time is not None and ledger.plan.time.burst is not None
    return ledger.plan.time.burst


def _may_film(ledger: Ledger, site: Site) -> bool:
    """Whether there is a burst left, with time for it and with light beside that of the visits."""
    progress, burst = ledger.progress, _burst_of(ledger)
    return (
        len(ledger.bursts) < burst.most
        and not ledger.junk[progress.index[site.well]]
        and burst.duration_s <= progress.seconds_left
        and burst.reserved_ms <= progress.spare_light_ms(site)
    )


def _is_fresh(ledger: Ledger, image: Imaged) -> bool:
    """Whether the visit has only just been made, and has had no burst."""
    age_s = ledger.progress.seconds - image.seconds
    rounds = [one.begun.round for one in ledger.bursts.at(image.well, image.field)[-1:]]
    return age_s <= max(Triggers.stale_s, ledger.plan.rhythm.even_s) and image.round not in rounds


def _scores(
    findings: Findings, taken: Taken, well: int, field: int, looks: list[Look], burst: Burst
) -> Floats:
    values = _by_track(looks, [cell_values(findings, taken, well, field, one) for one in looks])
    if burst.wanted_class:
        return enters_class(values, CALLED)
    if taken.readings.scale is Scale.SHARE:
        return np.maximum(enters_class(values, CALLED), enters_class(1 - values, CALLED))
    is_same: Flags = keeps_outline(_by_track(looks[-2:], [look.amounts for look in looks[-2:]]))
    noise = step_noise([values[:, :-1]])
    return is_same * begins_to_change(values, noise, findings.ledger.plan.least_change)


def _by_track(looks: list[Look], numbers: list[Floats]) -> Floats:
    """The latest visit's cells × these visits, from a number for each cell of each."""
    wanted = looks[-1].tracks
    table = np.full((len(wanted), len(looks)), np.nan)
    for visit, (look, own) in enumerate(zip(looks, numbers, strict=True)):
        _, rows, places = np.intersect1d(wanted, look.tracks, True, return_indices=True)
        table[rows, visit] = own[places]
    return table


def _shot(ledger: Ledger, last: Shot, image: Imaged) -> Shot:
    """In one plane, at the visit's own exposure or at the longest that the pace allows."""
    progress, burst = ledger.progress, _burst_of(ledger)
    channel = progress.channels[burst.channel or ledger.plan.pattern.name]
    taken = progress.visit_of(image.number).get(channel.name)
    visit = progress.shot(last.site, channel.name)
    if taken is not None:
        visit = progress.shot_of(progress.decisions[taken])
    # A recording keeps its own time, which the session's clock may be behind.
    start_s = progress.seconds if image.recorded_s is None else image.recorded_s
    return replace(
        visit,
        exposure_ms=burst.exposure_ms(visit.exposure_ms),
        z_offsets_um=(progress.settings.centre_um(last.site, channel),),
        not_before_s=start_s,
        frames=burst.frames,
        interval_ms=burst.interval_ms,
    )

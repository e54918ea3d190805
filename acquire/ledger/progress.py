"""What has been taken, what is still open, where the stage is and what the next image costs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..events import Abandoned, Decided, Imaged, Measured, Started
from ..plan import Channel, Shot, Site
from .costs import Costs, distance_um, is_same_field

FieldKey = tuple[str, int]


class Progress:
    """The imaging so far. An image counts as taken from the moment that it is decided on.

    Arrays have one entry for each well, in the layout's order.

    Attributes
    ----------
    fields, cells
        Fields visited, and cells found in them.
    open_fields
        Fields that may still be visited.
    pending
        Images whose result is not known yet. Always 0 on a simulated clock.
    excluded
        The wells that were excluded after the run had begun.
    next_xy_um
        Where each well's next field is, or its first one if it has none left.
    """

    def __init__(self, started: Started) -> None:
        self._plan, self._wells = started.plan, started.layout.wells
        self._real_time = started.real_time
        self.channels = _channels(started)
        """The plan's channels by name. Those that nothing works without are marked `always`."""
        self.index = {well.name: i for i, well in enumerate(self._wells)}
        self.costs = Costs(self._plan.timing)
        self.seconds = 0.0
        self.decisions: list[Decided] = []
        self.images: dict[int, Imaged] = {}
        self.quality: dict[int, str] = {}
        self.in_flight: dict[int, Decided] = {}
        self.visits: dict[FieldKey, dict[str, int]] = {}
        """For each field visited, the decision that took each of its channels."""
        self.struck_off: set[tuple[str, int, str]] = set()
        self.last_result: int | None = None
        self.overrun_s = 0.0
        """The most by which an image has outlasted its forecast."""

        count = len(self._wells)
        self.fields = np.zeros(count, int)
        self.cells = np.zeros(count, int)
        self.pending = np.zeros(count, int)
        self.open_fields = np.zeros(count, int)
        self.light_ms = np.zeros(count)
        self.next_xy_um = np.zeros((count, 2))
        self._next: list[Site | None] = [None] * count
        self._cells_in: dict[FieldKey, int] = {}
        self._field_light_ms: dict[FieldKey, float] = defaultdict(float)
        self.last: Shot | None = None
        """The shot at which the microscope stands. None if that is not known, as after a pause."""
        self._before: dict[int, Shot | None] = {}
        self._field_ms = started.focus_light_ms + sum(
            channel.exposure_ms
            for channel in self.channels.values()
            if channel.always or channel.role == "pattern"
        )
        self._ranks = {
            (well.name, site.field): rank
            for well in self._wells
            for rank, site in enumerate(well.sites)
        }
        self._open_ranks: list[list[int]] = [[] for _ in self._wells]
        self.amend(started)

    def amend(self, started: Started) -> None:
        """Go by this plan's time budget, light caps and excluded wells from now on."""
        names = {well.name for name in started.plan.exclude if (well := started.layout.find(name))}
        self._plan, self.excluded = started.plan, np.array([name in names for name in self.index])
        for well, field in self._ranks:
            self._review(well, field)

    @property
    def site(self) -> Site | None:
        """The field under the objective."""
        return self.last.site if self.last else None

    @property
    def channel(self) -> str | None:
        """The channel in the light path."""
        return self.last.channel if self.last else None

    def next_site(self, well: str) -> Site | None:
        """A well's next field. They are taken in the layout's order, whatever they show."""
        return self._next[self.index[well]]

    def taken_here(self) -> dict[str, str | None]:
        """The channels taken at this field, each with its quality, or None while pending."""
        if self.site is None:
            return {}
        visit = self.visits[self.site.well, self.site.field]
        return {channel: self.quality.get(number) for channel, number in visit.items()}

    def channels_at(self, site: Site) -> tuple[str, ...]:
        """The channels that exist at a field, in the plan's order."""
        return tuple(
            name
            for name in self.channels
            if (site.channels is None or name in site.channels)
            and (site.well, site.field, name) not in self.struck_off
        )

    def open_channels(self) -> tuple[str, ...]:
        """The channels that can still be taken at this field, within the light budget."""
        if (site := self.site) is None:
            return ()
        taken, pattern = self.taken_here(), self._plan.pattern.name
        untaken = [name for name in self.channels_at(site) if name not in taken]
        if pattern not in taken and pattern not in untaken:
            return ()
        left_ms = self.light_left_ms(site)
        kept_ms = 0 if pattern in taken else self._plan.pattern.exposure_ms
        return tuple(
            name
            for name in untaken
            if self.channels[name].exposure_ms + (name != pattern) * kept_ms <= left_ms
        )

    def is_at(self, site: Site) -> bool:
        """Whether the stage is at this field."""
        return self.site is not None and is_same_field(self.site, site)

    def shot(self, site: Site, channel: str, exposure_ms: float | None = None) -> Shot:
        """A shot in the channel of this name, by default at the plan's exposure."""
        return Shot.of(site, self.channels[channel], exposure_ms)

    def shot_of(self, decision: Decided) -> Shot:
        """What a decision asked for."""
        return self.shot(decision.site, decision.channel, decision.exposure_ms)

    def cost_s(self, *shots: Shot) -> float:
        """The seconds for these shots in turn, from where the stage is."""
        return self.costs.seconds(shots, self.last)

    def field_s(self, channels: Iterable[str]) -> float:
        """The seconds to settle at any field and take these channels there, without travel."""
        site = self._wells[0].sites[0]
        return self.costs.seconds(self.shot(site, name) for name in sorted(channels))

    def travel_s(self) -> NDArray[np.float64]:
        """The journey from here to each well's next field; infinite where none is left."""
        here = self.site
        away_um = np.abs(self.next_xy_um - (here.x_um, here.y_um)).max(axis=1) if here else 0.0
        return np.where(self.open_fields > 0, self.costs.travel_s(away_um), np.inf)

    @property
    def seconds_left(self) -> float:
        """What remains of the time budget, less a margin for a rig that runs late."""
        budget_s = self._plan.stop.seconds
        return np.inf if budget_s is None else budget_s - self.seconds - self.overrun_s

    def floor_due(self) -> NDArray[np.bool_]:
        """The wells that are still owed fields for `min_fields` or `min_cells`."""
        short = (self.fields < self._plan.min_fields) | (self.cells < (self._plan.min_cells or 0))
        return short & (self.open_fields > 0)

    def decide(self, event: Decided) -> None:
        """Count an image as taken."""
        self.decisions.append(event)
        self.in_flight[event.number] = event
        self._before[event.number], self.last = self.last, self.shot_of(event)
        visit = self.visits.setdefault((event.well, event.field), {})
        self.fields[self.index[event.well]] += not visit
        self.pending[self.index[event.well]] += 1
        visit[event.channel] = event.number
        self._add_light(event, self.last.exposure_ms)

    def abandon(self, event: Abandoned) -> None:
        """Undo the latest decision."""
        decision = self.decisions.pop()
        del self.in_flight[decision.number]
        self.last = self._before.pop(decision.number)
        key = (decision.well, decision.field)
        del self.visits[key][decision.channel]
        if not self.visits[key]:
            del self.visits[key]
            self.fields[self.index[decision.well]] -= 1
        self.pending[self.index[decision.well]] -= 1
        if event.struck_off:
            self.struck_off.add((*key, decision.channel))
        self._add_light(decision, event.light_ms - self.shot_of(decision).exposure_ms)

    def image(self, event: Imaged) -> None:
        """Note the light and the time that an image really took."""
        decision = self.in_flight.pop(event.number)
        before = self._before.pop(event.number)
        self.images[event.number] = event
        self._add_light(decision, event.light_ms - self.shot_of(decision).exposure_ms)
        if self._real_time and event.fault is None:
            moved = before is not None and before.site != decision.site
            self.costs.observe(
                event.durations,
                distance_um=distance_um(before.site, decision.site) if before and moved else None,
                switched=before is not None and before.channel != event.channel,
                exposure_ms=event.exposure_ms,
            )
            self.overrun_s = max(self.overrun_s, event.seconds - decision.seconds - decision.cost_s)

    def measure(self, event: Measured) -> None:
        """Note an image's result. A count of single cells replaces a field's estimate."""
        well, key = self.index[event.well], (event.well, event.field)
        self.quality[event.number] = event.quality
        self.last_result = event.number
        self.pending[well] -= 1
        for block in event.blocks:
            if block.per_cell or key not in self._cells_in:
                self.cells[well] += block.cells - self._cells_in.get(key, 0)
                self._cells_in[key] = block.cells

    def leave(self) -> list[FieldKey]:
        """End the visit: time has passed, so the cells and the stage may have moved.

        Returns the field if it was good so far but still lacked a channel that it must have.
        """
        site, good = self.site, set(self.taken_here().values()) == {"ok"}
        lacking = [self.channels[name] for name in self.open_channels()]
        self.last = None
        owed = any(channel.always or channel.role == "pattern" for channel in lacking)
        return [(site.well, site.field)] if site and good and owed else []

    def is_repeat(self, well: str, field: int) -> bool:
        """Whether this is no field of the plan, but a second look at one to test the microscope."""
        return (well, field) not in self._ranks

    def reopen(self, fields: Iterable[FieldKey]) -> None:
        """Let fields be taken again, because they were spoiled through no fault of their own."""
        self.last = None
        for key in fields:
            del self.visits[key]
            self.fields[self.index[key[0]]] -= 1
            self.cells[self.index[key[0]]] -= self._cells_in.pop(key, 0)
            self._review(*key)

    def _add_light(self, decision: Decided, light_ms: float) -> None:
        self.light_ms[self.index[decision.well]] += light_ms
        self._field_light_ms[decision.well, decision.field] += light_ms
        self._review(decision.well, decision.field)

    def light_left_ms(self, site: Site) -> float:
        """The exposure that the budgets still allow a field."""
        if self.excluded[self.index[site.well]]:
            return 0.0
        light = self._plan.light
        used_here_ms = self._field_light_ms.get((site.well, site.field), 0.0)
        return min(
            (light.per_field_ms or np.inf) - used_here_ms,
            (light.per_well_ms or np.inf) - self.light_ms[self.index[site.well]],
        )

    def _review(self, well: str, field: int) -> None:
        """Work out whether a field is still open, and so which is its well's next."""
        if self.is_repeat(well, field):
            return
        i, rank = self.index[well], self._ranks[well, field]
        sites, ranks = self._wells[i].sites, self._open_ranks[i]
        light, used_ms = self._plan.light, self._field_light_ms.get((well, field), 0.0)
        is_open = (
            (well, field) not in self.visits
            and self._plan.pattern.name in self.channels_at(sites[rank])
            and used_ms + self._field_ms <= (light.per_field_ms or np.inf)
        )
        at = bisect_left(ranks, rank)
        ranks[at : at + (ranks[at : at + 1] == [rank])] = [rank] * is_open
        has_light = self.light_ms[i] + self._field_ms <= (light.per_well_ms or np.inf)
        self.open_fields[i] = len(ranks) if has_light and not self.excluded[i] else 0
        site = sites[ranks[0] if ranks else 0]
        self._next[i] = site if self.open_fields[i] else None
        self.next_xy_um[i] = site.x_um, site.y_um


def _channels(started: Started) -> dict[str, Channel]:
    own = started.measurer.get("segmenter") or started.measurer.get("feature_function")
    by_cell = started.measurer.get("per_cell")
    channels = started.plan.channels
    always = {one.name for one in channels} if own or by_cell else started.plan.readout_channels
    return {
        one.name: one.model_copy(update={"always": True}) if one.name in always else one
        for one in channels
    }

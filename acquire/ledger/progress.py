"""What has been taken, what is still open, where the stage is and what the next image costs."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ...models.exposure import Levels
from ..events import Abandoned, BurstBegun, Decided, Imaged, Measured, Metered, Started
from ..plan import Channel, Shot, Site
from .aim import Aim
from .costs import Costs, is_same_field
from .frames import Frames
from .learning import timing_for
from .overhead import LightOverhead
from .rounds import Rounds
from .settings import ShotSettings, channels_of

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
    channels
        The plan's channels by name. Those that nothing works without are marked `always`.
    superseded
        By their numbers, the readings of the pictures that were to be taken again.
    timing, overhead
        What the rig takes in time, and gives in light, beyond the exposures.
    frames
        In a time course on a recording, the frames that there are to visit.
    """

    def __init__(self, started: Started) -> None:
        self._plan, self._wells = started.plan, started.layout.wells
        self.index = {well.name: i for i, well in enumerate(self._wells)}
        self.timing = timing_for(started)
        self.overhead = LightOverhead(started)
        self.settings = ShotSettings(started, self.index)
        self.superseded: dict[int, Metered] = {}
        self.seconds, self.aim = started.seconds, Aim(started.layout)
        self._survey = started.survey
        owed = started.survey.owed_fields() if started.survey else {}
        self._least_fields = np.array([owed.get(well.name, 0) for well in self._wells], int)
        self.decisions: list[Decided] = []
        self.images: dict[int, Imaged] = {}
        self.quality: dict[int, str] = {}
        self.in_flight: dict[int, Decided] = {}
        self.visits: dict[FieldKey, dict[str, int]] = {}
        """For each field visited, the decision that took each channel at its latest visit."""
        self.rounds = Rounds(self.index)
        self.struck_off: set[tuple[str, int, str]] = set()
        self.last_result: int | None = None

        count = len(self._wells)
        self.fields = np.zeros(count, int)
        self.cells = np.zeros(count, int)
        self.pending = np.zeros(count, int)
        self.open_fields = np.zeros(count, int)
        self.light_ms = np.zeros(count)
        self.next_xy_um = np.zeros((count, 2))
        self._next: list[Site | None] = [None] * count
        self._cells_in: dict[FieldKey, int] = {}
        # A close field has had the light of the survey's.
        self._before_ms = self._survey.field_light_ms if self._survey else 0.0
        self._field_light_ms: dict[FieldKey, float] = {}
        for well, count in self._survey.counts.items() if self._survey else ():
            self.light_ms[self.index[well]] = count.light_ms
        # The light of a survey and of bursts, of which the visits get no share.
        self._wells_before_ms = self.light_ms.copy()
        self._bursts_ms: dict[FieldKey, float] = {}
        self.last: Shot | None = None
        """The shot at which the microscope stands. None if that is not known, as after a pause."""
        self._before: dict[int, Shot | None] = {}
        self._reserved_ms: dict[int, float] = {}
        self._metered: int | None = None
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
        self.channels = channels_of(started)
        self._needed = [
            one for one in self.channels.values() if one.always or one.role == "pattern"
        ]
        self.settings.amend(started)
        self.frames = Frames(started, self.rounds) if started.frames_s else None
        self._review_all()

    @property
    def costs(self) -> Costs:
        """The prices of shots in seconds, by all that is known so far."""
        return self.timing.costs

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
        site = self._next[self.index[well]]
        return site and self.aim.corrected(site)

    def as_first_aimed(self, site: Site) -> Site:
        """Where a time course takes a field. Once seen, it stays put, to show the same cells."""
        if self._survey is None:
            return site
        if numbers := self.visits.get((site.well, site.field)):
            return self.decisions[min(numbers.values())].site
        return self.aim.corrected(site)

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
        kept_ms = 0 if pattern in taken else self._opening_ms(pattern)
        return tuple(
            name
            for name in untaken
            if self._opening_ms(name) + (name != pattern) * kept_ms <= left_ms
        )

    def _opening_ms(self, name: str) -> float:
        """The light that a channel needs. Late in a time course, an automatic one takes less."""
        one = self.channels[name]
        return (
            self.lit_ms(one, one.range_ms[0]) - 1e-6
            if self._plan.rhythm.repeats
            else self.lit_ms(one)
        )

    def lit_ms(self, channel: Channel, exposure_ms: float | None = None) -> float:
        """The light of an image with the shutter's overhead, by default at its usual exposure."""
        plane_ms = (exposure_ms or channel.usual_ms) + self.overhead.plane_ms(channel.name)
        return plane_ms * channel.planes

    def reserved_ms(self, decision: Decided) -> float:
        """The light that is counted for a decision until its image says how much was given."""
        return self._reserved_ms[decision.number]

    def is_at(self, site: Site, round: int | None = None) -> bool:
        """Whether the stage is at this field, and in this round if one is named."""
        last = self.last
        return last is not None and is_same_field(last.site, site) and round in (None, last.round)

    def round_at(self, site: Site, round: int | None = None) -> int:
        """This round, or else that of the visit in progress at the field."""
        return (
            (self.last.round if self.last and self.is_at(site) else 0) if round is None else round
        )

    def frame_of(self, well: int, round: int, leave_s: float = 0.0) -> int | None:
        """The recorded frame of a well's visit, if the stage sets out now or at `leave_s`."""
        if self.frames is None:
            return None
        if fields := self.rounds.of_well[well].get(round):
            return next(iter(fields.values())).frame
        return self.frames.taken_at(well, max(self.seconds, leave_s) + self.journeys_s()[well])

    def visit_of(self, number: int) -> dict[str, int]:
        """The decision that took each channel, at the visit that this one belongs to."""
        decision = self.decisions[number]
        return self.rounds[decision.well, decision.field, decision.round].numbers

    def shot(
        self, site: Site, channel: str, exposure_ms: float | None = None, round: int | None = None
    ) -> Shot:
        """A shot in the channel of this name, by default at the exposure that suits the well."""
        one = self.channels[channel]
        if one.auto and not exposure_ms:
            exposure_ms = self.settings.exposure_ms(site, one)
            if exposure_ms > (allowed_ms := self.allowed_ms(site, channel, round)):
                exposure_ms = self.settings.rules[channel].at_most(allowed_ms)
        shot = Shot.of(site, one, exposure_ms, self.settings.centre_um(site, one))
        return replace(shot, round=round) if (round := self.round_at(site, round)) else shot

    def allowed_ms(self, site: Site, channel: str, round: int | None = None) -> float:
        """The longest exposure that leaves light for the other channels that a field must have."""
        taken = self.taken_here() if self.is_at(site, round) else {}
        kept_ms = sum(self.lit_ms(one) for one in self._needed if one.name not in (channel, *taken))
        kept_ms += 0 if taken else self.overhead.focus_ms
        left_ms = self.light_left_ms(site)
        if (rounds := self._plan.rhythm.rounds) > 1:  # Each visit has an equal share of the caps.
            fields = len(self._wells[self.index[site.well]].sites)
            done, rank = self.round_at(site, round), self._ranks[site.well, site.field]
            shares = (done + 1) / rounds, (done + (rank + 1) / fields) / rounds
            left_ms = self.light_left_ms(site, *shares)
        return (left_ms - kept_ms) / self.channels[channel].planes - self.overhead.plane_ms(channel)

    def image_ms(self) -> dict[str, float]:
        """The exposure of an image in each channel, on average."""
        return {
            name: self.settings.mean_ms(one) * one.planes for name, one in self.channels.items()
        }

    @property
    def retake(self) -> Metered | None:
        """The reading of the latest picture, if that is to be taken again where the stage is."""
        return self.superseded.get(len(self.decisions) - 1) if self.last else None

    def takes(self, decision: Decided) -> list[Levels]:
        """The earlier pictures that this decision takes again."""
        found, number = [], decision.number - 1
        while number in self.superseded and _is_same_image(self.decisions[number], decision):
            found.insert(0, self.superseded[number].levels)
            number -= 1
        return found

    def unexposed_s(self, channel: str) -> float:
        """The seconds for a field with this channel and those that it must have, less its light."""
        names = {channel, *(one.name for one in self._needed)}
        return self.field_s(names) - self.image_ms()[channel] / 1000

    def shot_of(self, decision: Decided) -> Shot:
        """What a decision asked for."""
        channel = self.channels[decision.channel]
        shot = Shot.of(decision.site, channel, decision.exposure_ms, decision.centre_um)
        return replace(shot, round=decision.round)

    def cost_s(self, *shots: Shot) -> float:
        """The seconds for these shots in turn, from where the stage is."""
        return self._start_s + self.costs.seconds(shots, self.last)

    @property
    def _start_s(self) -> float:
        """What the next image takes for being the run's first, if it is."""
        return 0.0 if self.decisions else self.costs.timing.start_s

    def field_s(self, channels: Iterable[str]) -> float:
        """The seconds to settle at any field and take these channels there, without the journey."""
        site = self._wells[0].sites[0]
        ordered = (self.channels[name] for name in sorted(channels))
        return self.costs.field_s(Shot.of(site, one, self.settings.mean_ms(one)) for one in ordered)

    def travel_s(self) -> NDArray[np.float64]:
        """The journey to each well's next field, with its entry; infinite where none is left."""
        journeys_s = self.journeys_s()
        if here := self.site:
            journeys_s[self.index[here.well]] -= self.costs.timing.well_s
        return np.where(self.open_fields > 0, journeys_s, np.inf)

    def journeys_s(self) -> NDArray[np.float64]:
        """The journey that begins a new visit to each well, even if it has no field left."""
        here = self.site
        away_um = np.abs(self.next_xy_um - (here.x_um, here.y_um)).max(axis=1) if here else 0.0
        return self.costs.travel_s(away_um) + np.full(len(self._wells), self.costs.timing.well_s)

    def can_revisit(self, site: Site) -> bool:
        """Whether a field exists, and has light left for all the channels that it must have."""
        has_pattern = self._plan.pattern.name in self.channels_at(site)
        return has_pattern and self._least_ms <= self.light_left_ms(site) + 1e-6

    @property
    def seconds_left(self) -> float:
        """What remains of the time budget, less a margin for a rig that runs late."""
        budget_s = self._plan.stop.seconds
        return np.inf if budget_s is None else budget_s - self.spent_s - self.timing.overrun_s

    @property
    def spent_s(self) -> float:
        """The whole run's time, with that of a survey before a time course's clock began."""
        return self.seconds + (self._survey.before_s if self._survey else 0.0)

    def floor_due(self) -> NDArray[np.bool_]:
        """The wells that are owed fields for `min_fields`, `min_cells` or a survey's targets."""
        short = (self.fields < self._plan.min_fields) | (self.cells < (self._plan.min_cells or 0))
        if self._survey:
            short |= (self.fields < self._least_fields) | self._survey.takes_all
        return short & (self.open_fields > 0)

    def decide(self, event: Decided) -> None:
        """Count an image as taken."""
        sets_out_s = event.seconds + self._start_s + self.costs.timing.gap_s
        self.decisions.append(event)
        self.in_flight[event.number] = event
        shot, key = self.shot_of(event), (event.well, event.field)
        way = self.costs.durations(shot, self.last)
        arrival_s = self.recorded_s(event)
        if arrival_s is None:
            arrival_s = sets_out_s + way.travel_s + way.visit_s
        visit = self.rounds.enter(event, arrival_s)
        self._before[event.number] = self.last
        self.last = replace(shot, not_before_s=visit.arrival_s)
        self.fields[self.index[event.well]] += self.visits.pop(key, None) is None
        self.pending[self.index[event.well]] += 1
        self.visits[key] = visit.numbers
        visit.numbers[event.channel] = event.number
        self._reserved_ms[event.number] = self.lit_ms(self.channels[shot.channel], shot.exposure_ms)
        self._add_light(event, self.reserved_ms(event))

    def recorded_s(self, decision: Decided) -> float | None:
        """When the frame that a decision takes was recorded, if it takes one."""
        if self.frames is None or decision.frame is None:
            return None
        return self.frames.time_s(self.index[decision.well], decision.field, decision.frame)

    def meter(self, event: Metered) -> None:
        """Learn from a picture's levels."""
        decision = self.in_flight[event.number]
        self.settings.rules[decision.channel].note(
            self.index[decision.well],
            event.levels,
            self.unexposed_s(decision.channel),
            is_final=not event.retake_ms,
        )
        self._metered = event.number
        if event.retake_ms:
            self.superseded[event.number] = event

    def abandon(self, event: Abandoned) -> None:
        """Undo the latest decision."""
        decision = self.decisions.pop()
        del self.in_flight[decision.number]
        self.last = self._before.pop(decision.number)
        key = (decision.well, decision.field)
        self.superseded.pop(decision.number, None)
        if self._metered == decision.number:
            self.settings.rules[decision.channel].take_back()
            self._metered = None
        del self.visits[key][decision.channel]
        if self.retake and self.takes(decision):
            self.visits[key][decision.channel] = decision.number - 1
        if not self.visits[key]:
            self._withdraw(key)
        self.pending[self.index[decision.well]] -= 1
        if event.struck_off:
            self.struck_off.add((*key, decision.channel))
        self._add_light(decision, event.light_ms - self.reserved_ms(decision))

    def image(self, event: Imaged) -> None:
        """Note the light and the time that an image really took."""
        decision = self.in_flight.pop(event.number)
        before = self._before.pop(event.number)
        self.images[event.number] = event
        self._add_light(decision, event.light_ms - self.reserved_ms(decision))
        self.timing.observe(decision, event, self.shot_of(decision), before)
        light = self._plan.light
        if self.overhead.observe(event) and (light.per_field_ms or light.per_well_ms):
            self._review_all()

    def measure(self, event: Measured) -> None:
        """Note an image's result. A count of single cells replaces a field's estimate."""
        well, key = self.index[event.well], (event.well, event.field)
        self.quality[event.number] = event.quality
        self.last_result = event.number
        self.pending[well] -= 1
        self.settings.measure(self.images[event.number], event)
        self.aim.measure(self.images[event.number], event)
        for block in event.blocks:
            if block.per_cell or key not in self._cells_in:
                self.cells[well] += block.cells - self._cells_in.get(key, 0)
                self._cells_in[key] = block.cells

    def leave(self) -> list[FieldKey]:
        """End the visit: time has passed, so the cells and the stage may have moved.

        Returns the field if it was good so far but still lacked a channel that it must have, or
        if its last picture was to be taken again.
        """
        site, good = self.site, set(self.taken_here().values()) == {"ok"}
        lacking = [self.channels[name] for name in self.open_channels()]
        owed = any(channel.always or channel.role == "pattern" for channel in lacking)
        is_unfinished, self.last = (good and owed) or self.retake, None
        return [(site.well, site.field)] if site and is_unfinished else []

    def is_repeat(self, well: str, field: int) -> bool:
        """Whether this is no field of the plan, but a second look at one to test the microscope."""
        return (well, field) not in self._ranks

    def reopen(self, fields: Iterable[FieldKey]) -> None:
        """Let fields be taken again, because they were spoiled through no fault of their own."""
        self.last = None
        for key in fields:
            self._withdraw(key)
            self.cells[self.index[key[0]]] -= self._cells_in.pop(key, 0)
            self._review(*key)

    def _withdraw(self, key: FieldKey) -> None:
        """Forget a field's latest visit. The one before it, if any, takes its place."""
        self.rounds.withdraw((*key, self.rounds.latest(*key) or 0))
        del self.visits[key]
        if (earlier := self.rounds.latest(*key)) is None:
            self.fields[self.index[key[0]]] -= 1
        else:
            self.visits[key] = self.rounds[*key, earlier].numbers

    def light_burst(self, burst: BurstBegun, light_ms: float) -> None:
        """Count so much more light for a burst."""
        key = burst.well, burst.field
        self._bursts_ms[key] = self._bursts_ms.get(key, 0.0) + light_ms
        self._wells_before_ms[self.index[burst.well]] += light_ms
        self._add_light(burst, light_ms)

    def switch_to(self, channel: str) -> None:
        """Note that a burst has left this channel in the light path."""
        if self.last is not None:
            self.last = replace(self.last, channel=channel, preset=self.channels[channel].preset)

    @property
    def least_visit_ms(self) -> float:
        """The least light that a field gets at a visit in all the channels."""
        images_ms = sum(self.lit_ms(one, one.range_ms[0]) for one in self.channels.values())
        return self.overhead.focus_ms + images_ms

    def spare_light_ms(self, site: Site) -> float:
        """What the caps leave a field, beyond its own and its well's visits that are to come."""
        well, light = self.index[site.well], self._plan.light
        if not (light.per_field_ms or light.per_well_ms):
            return self.light_left_ms(site)
        rounds, rhythm = self.rounds, self._plan.rhythm
        left = rhythm.rounds - (rounds.last[well] + 1 if rhythm.is_even else rounds.count[well])
        fields = len(self._wells[well].imaged_sites)
        unseen = fields - len(rounds.of_well[well].get(int(rounds.last[well]), range(fields)))
        used_ms = self._field_light_ms.get((site.well, site.field), self._before_ms)
        field_ms = (light.per_field_ms or np.inf) - used_ms - left * self.least_visit_ms
        well_ms = (light.per_well_ms or np.inf) - self.light_ms[well]
        well_ms -= (left * fields + unseen) * self.least_visit_ms
        return min(field_ms, well_ms, self.light_left_ms(site))

    def _add_light(self, decision: Decided | BurstBegun, light_ms: float) -> None:
        self.light_ms[self.index[decision.well]] += light_ms
        key = decision.well, decision.field
        self._field_light_ms[key] = self._field_light_ms.get(key, self._before_ms) + light_ms
        self._review(decision.well, decision.field)

    def light_left_ms(self, site: Site, of_field: float = 1, of_well: float = 1) -> float:
        """The exposure that the budgets, or these shares of what a survey left, allow a field."""
        well = self.index[site.well]
        if self.excluded[well]:
            return 0.0
        light = self._plan.light
        used_here_ms = self._field_light_ms.get((site.well, site.field), self._before_ms)
        unshared_ms = self._before_ms + self._bursts_ms.get((site.well, site.field), 0.0)
        field_ms = (light.per_field_ms or np.inf) * of_field + unshared_ms * (1 - of_field)
        well_ms = (light.per_well_ms or np.inf) * of_well
        well_ms += self._wells_before_ms[well] * (1 - of_well)
        return min(field_ms - used_here_ms, well_ms - self.light_ms[well])

    def _review_all(self) -> None:
        """Work out the light that a field needs, and which fields can still have it."""
        focus_ms = self.overhead.focus_ms
        self._field_ms = focus_ms + sum(self.lit_ms(one) for one in self._needed)
        self._least_ms = focus_ms + sum(self.lit_ms(one, one.range_ms[0]) for one in self._needed)
        for well, field in self._ranks:
            self._review(well, field)

    def _review(self, well: str, field: int) -> None:
        """Work out whether a field is still open, and so which is its well's next."""
        if self.is_repeat(well, field):
            return
        i, rank = self.index[well], self._ranks[well, field]
        sites, ranks = self._wells[i].sites, self._open_ranks[i]
        light, used_ms = self._plan.light, self._field_light_ms.get((well, field), self._before_ms)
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


def _is_same_image(one: Decided, other: Decided) -> bool:
    return is_same_field(one.site, other.site) and (one.channel, one.round) == (
        other.channel,
        other.round,
    )

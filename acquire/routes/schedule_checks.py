"""Why a time course cannot be kept to, said before anything moves."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ...models.constants import Courses
from ..events import Started
from ..ledger import planned_round_s, recorded_course
from ..plan.limits import MAX_FIELD_VISITS, MAX_STACK_PIXELS
from ..tables.course import limits_of_record

_SHORTEN = "or take fewer wells, fields or channels"
_SOONER = {
    True: "Take fewer wells, fields or channels.",
    False: (
        "With stimulus_s: 0 they have no baseline either. Treat the plate during the run, with "
        f"pause_for_stimulus, {_SHORTEN}."
    ),
}


def _round_s(started: Started) -> float:
    return float(planned_round_s(started)[-1])


def field_light_ms(started: Started) -> float:
    """The least light that one field gets in the whole course."""
    plan = started.plan
    shutter_ms = 1000 * plan.timing.shutter_s
    images_ms = sum((one.range_ms[0] + shutter_ms) * one.planes for one in plan.channels)
    return plan.rhythm.rounds * (images_ms + started.focus_light_ms)


def schedule_problems(started: Started) -> Iterator[str]:
    """Each way in which the visits would not fit the time or the light caps."""
    plan, wells = started.plan, started.layout.wells
    time, round_s = plan.time, _round_s(started)
    assert time is not None
    fields = [len(well.imaged_sites) for well in wells]
    takes = f"a round over the plate's {sum(fields)} fields takes {round_s:.1f} s"
    frames = recorded_course(started)
    if frames and not frames.most:
        yield (
            f"time.duration_s: the recording has no frame within its {time.duration_s:g} s. Count "
            "its time_s from the first frame, or lengthen the course."
        )
    # A recording may be faster than the plan's timing. Its frames keep their own times.
    is_paced = not (frames and frames.takes_all and frames.shortest_gap_s < round_s)
    if is_paced and time.interval_s and round_s > time.interval_s:
        yield (
            f"time.interval_s: {takes}, and cannot fit into {time.interval_s:g} s. Raise it to "
            f"{math.ceil(round_s)}, {_SHORTEN}."
        )
    if is_paced and time.visits and round_s * (time.visits - 1) > time.duration_s:
        most = math.floor(time.duration_s / round_s) + 1
        yield f"time.visits: {takes}, so at most {most} fit into the course. Lower it, {_SHORTEN}."
    if (first_s := min(time.stimuli_s, default=0)) and round_s > first_s:
        yield (
            f"time.stimulus_s: {takes}, so no baseline fits before {first_s:g} s. Raise it "
            f"to {math.ceil(round_s)}, or write 0 for a stimulus that is given before the run."
        )
    for stimulus_s, next_s in pairwise(time.stimuli_s):
        between = f"between the stimuli at {stimulus_s:g} s and {next_s:g} s"
        if is_paced and 2 * round_s > next_s - stimulus_s:
            yield (
                f"time.stimulus_s: {takes}, so two do not fit {between}. Put them "
                f"{math.ceil(2 * round_s)} s apart, {_SHORTEN}."
            )
        elif time.interval_s and 2 * time.interval_s > next_s - stimulus_s:
            yield (
                f"time.interval_s: a well gets under two visits {between}. Lower it to "
                f"{(next_s - stimulus_s) / 2:g}, or give visits in its place."
            )
    if sum(fields) * time.rounds > MAX_FIELD_VISITS:
        yield (
            f"time: {time.rounds} visits to {sum(fields)} fields pass the limit of "
            f"{MAX_FIELD_VISITS:,} in all. Visit less often, {_SHORTEN}."
        )
    for key, count in (("per_field_ms", 1), ("per_well_ms", max(fields))):
        needed_ms, cap_ms = count * field_light_ms(started), getattr(plan.light, key)
        if cap_ms and needed_ms > cap_ms + 1e-6:
            yield (
                f"light.{key}: holds for the whole course, and {time.rounds} visits need "
                f"{needed_ms:g} ms, not {cap_ms:g}. Raise it, visit less often, or shorten the "
                "exposures."
            )


def schedule_advice(started: Started) -> Iterator[str]:
    """What may disappoint, although it can be done."""
    time, round_s = started.plan.time, _round_s(started)
    assert time is not None
    yield from limits_of_record(recorded_course(started), time)
    if round_s > time.even_s / 2 and not started.plan.specimen:
        yield (
            f"A round takes {round_s:.0f} s of every {time.even_s:.0f} s, by the plan's timing. If "
            "the rig is much slower than that, visits will be late or missed."
        )
    for stimulus_s, next_s in pairwise([*time.stimuli_s, time.duration_s]):
        # Even rounds keep to their own times, and so the first after the stimulus may start late.
        wait_s = -stimulus_s % time.interval_s if time.interval_s else 0
        which = f" at {stimulus_s:g} s" * (len(time.stimuli_s) > 1)
        if round_s > Courses.late_round * (next_s - stimulus_s):
            yield (
                f"The first round after the stimulus{which} comes late: it reaches its last well "
                f"after {wait_s + round_s:.0f} s. A faster response will be missed there, and such "
                f"wells are unresolved. {_SOONER[bool(stimulus_s)]}"
            )
    if started.focus_method in ("none", "stored", "surface"):
        yield (
            f"The focus method {started.focus_method} cannot follow a drift. For a long course, "
            "use lock or search in the rig file."
        )


def burst_problems(started: Started) -> Iterator[str]:
    """Each way in which not even one burst could be taken."""
    plan = started.plan
    assert plan.time is not None and plan.time.burst is not None
    burst = plan.time.burst
    most = MAX_STACK_PIXELS // math.prod(started.optics.shape)
    if burst.frames > most and "columns" not in started.measurer:
        yield (
            f"time.burst.frames: a burst is held in memory, which allows {most} frames of this "
            "camera. Take fewer, or bin the camera."
        )
    fields = max(len(well.imaged_sites) for well in started.layout.wells)
    for key, count in (("per_field_ms", 1), ("per_well_ms", fields)):
        visits_ms, cap_ms = count * field_light_ms(started), getattr(plan.light, key)
        if cap_ms and burst.most and visits_ms <= cap_ms < visits_ms + burst.reserved_ms:
            yield (
                f"light.{key}: the visits need {visits_ms:g} ms, which leaves no room for the "
                f"{burst.reserved_ms:g} ms that a burst reserves. Raise it, or take fewer frames."
            )


def burst_advice(started: Started) -> Iterator[str]:
    """What bursts cost, where that may surprise."""
    plan = started.plan
    assert plan.time is not None and plan.time.burst is not None
    time, burst = plan.time, plan.time.burst
    if burst.duration_s + _round_s(started) > time.even_s:
        yield (
            f"A burst takes {burst.duration_s:g} s, in which no other field is watched. So visits "
            "will be late or missed, and the tables will show the gap."
        )
    channel = next(one for one in plan.channels if one.name == (burst.channel or plan.pattern.name))
    if channel.range_ms[0] > burst.interval_ms:
        yield (
            f"A burst exposes {channel.name} for {burst.interval_ms:g} ms, where a visit takes "
            f"{channel.usual_ms:g} ms. Its frames will be that much dimmer."
        )

"""Carries out a burst, and records it however it ends."""

from ..errors import InstrumentChangedError, NotRecordedError, StoppedError
from ..events import BurstBegun, Filmed
from ..goals import Choice, RunState
from ..microscope import Frame, LightMeter, Microscope, Overlap
from .clock import Clock
from .journal import Journal
from .pipeline import Pipeline

_FAULTS = {
    NotRecordedError: "not recorded",
    StoppedError: "stopped",
    InstrumentChangedError: "microscope changed",
}


def burst_for(state: RunState, choice: Choice) -> BurstBegun:
    """A choice of a burst as an event."""
    order = choice.burst
    assert order is not None
    shot = order.shot
    return BurstBegun(
        seconds=state.progress.seconds,
        number=len(state.bursts),
        well=shot.site.well,
        field=shot.site.field,
        round=shot.round,
        track=order.track,
        cell=order.cell,
        channel=shot.channel,
        frames=shot.frames,
        interval_ms=shot.interval_ms,
        exposure_ms=shot.exposure_ms,
        light_ms=order.light_ms,
        reason=choice.reason,
    )


def film(
    choice: Choice, journal: Journal, microscope: Microscope, clock: Clock, pipeline: Pipeline
) -> None:
    """Its light is in the log before the shutter opens. It is never tried again.

    Raises
    ------
    NextfieldError
        As `Microscope.take` does, once the frames so far are stored.
    """
    order = choice.burst
    assert order is not None
    progress = journal.state.progress
    begun = burst_for(journal.state, choice)
    switch_s = progress.costs.durations(order.shot, progress.last).switch_s
    meter = LightMeter(min(order.light_ms, progress.light_left_ms(order.shot.site)))
    journal.commit(begun)
    frames: list[Frame] = []
    fault = None
    began_s = clock.now()
    try:
        microscope.take(
            order.shot, meter, Overlap(frames.append, pipeline.finish_saving, at_once=True)
        )
    except BaseException as error:
        fault = _FAULTS.get(type(error), "broke off")
        raise
    finally:
        frame = next(iter(frames), None)
        offsets_s = frame.times_s if frame else ()
        if not clock.lags:
            clock.spend(switch_s + meter.given_ms / 1000)
            began_s += switch_s
        delay_ms = None
        if progress.frames:  # A recording's frames have its own times, as those of the visits do.
            began_s = order.shot.not_before_s
        elif offsets_s:
            delay_ms = round(1000 * (began_s + offsets_s[0] - order.seen_s), 1)
        filmed = Filmed(
            seconds=clock.now(),
            number=begun.number,
            path=None,
            times_s=tuple(round(began_s + offset_s, 4) for offset_s in offsets_s),
            dropped=frame.dropped if frame else 0,
            delay_ms=delay_ms,
            light_ms=round(meter.given_ms, 4),
            fault=fault or (frame.fault if frame else None),
        )
        path = pipeline.save_burst(begun, filmed, frame)
        journal.commit(filmed.model_copy(update={"path": path}))

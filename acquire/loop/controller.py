"""The closed loop: decide, acquire, measure, and again."""

import math
import threading
from collections.abc import Callable

from ..errors import InputError, InstrumentChangedError, NotRecordedError, StoppedError
from ..events import Abandoned, Decided, Paused, Resumed, Stopped, Waiting
from ..goals import Choice, Halt, RunState
from ..microscope import LightMeter, Microscope, Overlap
from ..planners import Planner, is_blind, next_image
from .clock import Clock, SampleClock
from .filming import film
from .journal import Journal
from .labeller import Labeller
from .pipeline import Pipeline
from .receipt import Receipt

_STOPPED = Halt("stopped", "Stopped on request. Resume the session to carry on.")
# Short waits let Ctrl-C through on Windows, where a long one cannot be interrupted.
_WAIT_S = 0.2


def _nothing() -> None:
    pass


def decision_for(state: RunState, choice: Choice, *, with_error: bool = True) -> Decided:
    """A planner's choice as an event, with its cost and with what was known at the time."""
    progress = state.progress
    shot = progress.shot(choice.site, choice.channel, choice.exposure_ms, choice.round)
    # The rig's limits and the light caps were checked for the plan's exposures, and for no longer.
    channel = progress.channels[shot.channel]
    most_ms = channel.range_ms[1]
    if channel.auto and choice.exposure_ms:
        most_ms = min(
            most_ms, progress.allowed_ms(choice.site, choice.channel, choice.round) + 1e-6
        )
    if not 0 < shot.exposure_ms <= most_ms:
        raise InputError(
            f"The planner asked for {shot.exposure_ms:g} ms in {shot.channel}. "
            f"Ask for more than 0 and no more than the plan's {most_ms:g} ms."
        )
    gain = choice.gain
    if gain is None and with_error:
        gain = state.goal.consult(state.parts.risk.gain_of, choice)
    return Decided(
        seconds=progress.seconds,
        number=len(progress.decisions),
        site=choice.site,
        channel=choice.channel,
        exposure_ms=shot.exposure_ms if channel.auto else choice.exposure_ms,
        centre_um=progress.settings.centre_um(choice.site, channel),
        round=shot.round,
        frame=progress.frame_of(progress.index[choice.site.well], shot.round),
        gain=gain,
        cost_s=progress.cost_s(shot),
        reason=choice.reason,
        purpose=choice.purpose,
        notes=dict(choice.notes),
        blind=is_blind(state, choice),
        expected_error=state.goal.expected_error if with_error else None,
        seen_result=progress.last_result,
        seen_labels=state.answers.changes,
    )


class _SpareTime:
    """Work that is done while the microscope is busy. A fault in it must not cost that image.

    Parameters
    ----------
    each_time, once
        The work for every spare moment of a shot, and that for its first.
    """

    def __init__(self, each_time: Callable[[], None], once: Callable[[], None]) -> None:
        self._each_time = each_time
        self._once = once
        self._fault: Exception | None = None
        self.was_used = False

    def use(self) -> None:
        if self._fault:
            return
        is_first = not self.was_used
        self.was_used = True
        try:
            self._each_time()
            if is_first:
                self._once()
        except Exception as error:  # noqa: BLE001 - It is raised once the image is safe.
            self._fault = error

    def raise_any_fault(self) -> None:
        if self._fault:
            raise self._fault


class Controller:
    """Drives a microscope by a planner's choices, and records all of it in the journal.

    One thread calls `step`. Any thread may call `pause`, `proceed` and `stop`, which take effect
    after the image in progress.

    Parameters
    ----------
    with_error
        Log the expected error and gain of each decision, which costs a model update even in a scan.
    """

    def __init__(
        self,
        journal: Journal,
        planner: Planner,
        microscope: Microscope,
        clock: Clock,
        pipeline: Pipeline,
        labeller: Labeller | None = None,
        *,
        with_error: bool = True,
    ) -> None:
        self._journal, self._planner, self._microscope = journal, planner, microscope
        self._clock, self.pipeline, self._labeller = clock, pipeline, labeller
        self._with_error = with_error
        self._pausing, self._stopping = threading.Event(), threading.Event()
        self._begun = False
        self._meters: dict[int, LightMeter] = {}

    @property
    def has_stopped(self) -> bool:
        """Whether this controller has ended the run, as opposed to an earlier process."""
        return self._begun and self._journal.state.stopped is not None

    @property
    def _awaits_results(self) -> bool:
        return bool(self._journal.state.progress.in_flight) or self.pipeline.busy

    def pause(self) -> None:
        """Close the shutters and wait."""
        self._pausing.set()

    def proceed(self) -> None:
        """End a pause."""
        self._pausing.clear()
        self._journal.wake.set()

    def stop(self) -> None:
        """End the run."""
        self._stopping.set()
        self._microscope.interrupt()
        self._journal.wake.set()

    def step(
        self, *, wait: bool = True, meanwhile: Callable[[], None] = lambda: None
    ) -> Decided | None:
        """Make one decision and carry it out. Its image may stay in the camera until the next.

        Returns None if the run has ended, or if it is paused and `wait` is false. `meanwhile` is
        called once for the image: while the microscope is busy if it allows that, or else after it.
        """
        journal = self._journal
        if not self._begun:
            self._begin()
        while journal.state.stopped is None:
            journal.wake.clear()
            self._note_clocks()
            self.pipeline.collect()
            if self._stopping.is_set():
                self._end(_STOPPED)
            elif self._pausing.is_set():
                self._rest("")
                if not wait:
                    return None
                journal.wake.wait(_WAIT_S)
            elif journal.state.paused:
                self._clock.start(journal.state.progress.seconds)
                journal.commit(Resumed(seconds=self._clock.now()))
            elif isinstance(outcome := self._decide(), Halt):
                self._halt(outcome)
            elif isinstance(outcome, Choice) and outcome.burst:
                self._film(outcome)
            elif isinstance(outcome, Choice):
                self._wait_for(outcome)
            elif self._carry_out(outcome, meanwhile):
                return outcome
        return None

    def abandon_in_flight(self) -> None:
        """Take back the decisions that have no image, so that they can be made again.

        Their light still counts. If an earlier process made them, it is taken to have been given.
        """
        self._abandon(self._journal.state.progress.seconds)

    def _abandon(self, seconds: float, *, struck_off: bool = False) -> None:
        state = self._journal.state
        progress = state.progress
        for number, decision in sorted(progress.in_flight.items(), reverse=True):
            light_ms = progress.reserved_ms(decision)
            if len(progress.visits[decision.well, decision.field]) == 1:
                light_ms += progress.overhead.focus_ms
            if meter := self._meters.get(number):
                light_ms = meter.given_ms
            self._journal.commit(
                Abandoned(seconds=seconds, number=number, struck_off=struck_off, light_ms=light_ms)
            )

    def _begin(self) -> None:
        """Mend whatever an earlier process left half done."""
        self._begun = True
        state = self._journal.state
        self._clock.start(state.progress.seconds, state.clocked)
        if len(state.events) > 1:
            self.abandon_in_flight()
            self.pipeline.recover()
            if state.progress.decisions or state.stopped or state.paused:
                self._journal.commit(Resumed(seconds=self._clock.now()))

    def _note_clocks(self) -> None:
        if reading := self._clock.reading():
            self._journal.commit(reading)

    def _decide(self) -> Decided | Choice | Halt:
        """A choice that is a burst, or for which it must wait, is returned as it is."""
        journal, state = self._journal, self._journal.state
        now = self._clock.now()
        journal.drain(now)
        with journal.lock:
            state.advance(now)
        self._hear_labeller(imaging=True)
        with journal.lock:
            choice = next_image(state, self._planner)
            if isinstance(choice, Halt) or choice.pause or choice.not_before_s > now:
                return choice
            if choice.burst or choice.awaits_results:
                return choice
            return decision_for(state, choice, with_error=self._with_error)

    def _wait_for(self, choice: Choice) -> None:
        """Rest in the dark until a choice is due, or until there is something else to see to."""
        journal, clock = self._journal, self._clock
        if self._awaits_results:  # The last results may call for an earlier visit.
            self.finish_image()
            self.pipeline.collect(everything=True)
        elif choice.not_before_s > journal.state.progress.seconds:
            self._microscope.rest()
            warning = journal.state.goal.consult(journal.state.parts.route.warning)
            journal.commit(
                Waiting(seconds=clock.now(), until_s=choice.not_before_s, warning=warning)
            )
            clock.skip_to(choice.not_before_s)
            while (left_s := choice.not_before_s - clock.now()) > 0:
                if self._stopping.is_set() or self._pausing.is_set() or journal.posted:
                    break
                self._note_clocks()
                journal.wake.wait(min(left_s, _WAIT_S))
                journal.wake.clear()
        else:
            # In simulated time there is nobody to wait for.
            if clock.lags:
                self._pausing.set()
            self._rest(choice.pause, choice.purpose)

    def _film(self, choice: Choice) -> None:
        try:
            film(choice, self._journal, self._microscope, self._clock, self.pipeline)
        except (NotRecordedError, StoppedError, InstrumentChangedError) as error:
            self._give_up(error)

    def _carry_out(self, decision: Decided, meanwhile: Callable[[], None]) -> bool:
        journal, progress = self._journal, self._journal.state.progress
        meter = LightMeter(progress.light_left_ms(decision.site))
        receipt = Receipt(journal, self._clock, self.pipeline, decision)
        self._meters = {n: self._meters[n] for n in progress.in_flight} | {decision.number: meter}
        journal.commit(decision)
        shot = progress.last or progress.shot_of(decision)  # This also has the time of the visit.
        if self._clock.lags and journal.state.plan.rhythm.is_watching:
            meanwhile = _nothing  # A burst must not wait for it. The waits between rounds serve.
        spare_time = _SpareTime(self._catch_up, meanwhile)
        # The next decision must know whether to take this image again, and of all its light.
        is_needed_now = bool(progress.channels[shot.channel].auto) or math.isfinite(meter.left_ms)
        overlap = Overlap(
            receipt.deliver, self.pipeline.finish_saving, spare_time.use, is_needed_now
        )
        try:
            if progress.frames and progress.recorded_s(decision) is None:
                raise NotRecordedError(f"{decision.well} has no such frame left to show.")
            self._microscope.take(shot, meter, overlap)
        except (NotRecordedError, StoppedError, InstrumentChangedError) as error:
            self._give_up(error)
            return False
        receipt.note_end()
        spare_time.raise_any_fault()
        if math.isfinite(meter.left_ms) and meter.given_ms > shot.light_ms:
            self.pipeline.finish_saving()
        self.pipeline.collect(wait=False)
        if self.pipeline.is_full:  # No image is left in the camera while the microscope waits.
            self._flush()
            self.pipeline.collect()
        if not spare_time.was_used:
            meanwhile()
        return True

    def _catch_up(self) -> None:
        """Learn from the results that are ready, so that the next decision need not."""
        self.pipeline.collect(wait=False)
        if self._with_error:
            with self._journal.lock:
                self._journal.state.goal.expected_error  # noqa: B018 - This updates the model.

    def finish_image(self) -> None:
        """Wait until the last image is out of the camera, on disk and in the log."""
        self._flush()
        self.pipeline.finish_saving()

    def _flush(self) -> None:
        try:
            self._microscope.flush()
        except (StoppedError, InstrumentChangedError) as error:  # It had to be taken again.
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        """Take back the decisions that this error has left without an image."""
        self.pipeline.finish_saving()
        self._abandon(self._clock.now(), struck_off=isinstance(error, NotRecordedError))
        if isinstance(error, InstrumentChangedError):
            self._pausing.set()
            self._rest(str(error))

    def _halt(self, halt: Halt) -> None:
        """End the run, unless a result or an answer that is on its way may change the verdict."""
        if self._awaits_results and halt.reason != "seconds":
            self.finish_image()
            self.pipeline.collect(everything=True)
            return
        state = self._journal.state
        if (
            self._labeller
            and halt.reason not in ("instrument", "controls")
            and not self._labeller.satisfied(state)
        ):
            self._hear_labeller(imaging=False)
            if (answer_s := self._labeller.answer_s(state)) is not None:
                self._clock.skip_to(answer_s)
                return
        self._end(halt)

    def _hear_labeller(self, *, imaging: bool) -> None:
        while self._labeller:
            with self._journal.lock:
                event = self._labeller.due(self._journal.state, imaging=imaging)
            if event is None:
                return
            self._journal.commit(event)

    def _rest(self, message: str, task: str = "") -> None:
        journal = self._journal
        self._flush()
        if not journal.state.paused:
            self._microscope.rest()
            self.pipeline.collect(everything=True)
            journal.commit(Paused(seconds=self._clock.now(), message=message, task=task))
        journal.drain(journal.state.progress.seconds)

    def _end(self, halt: Halt) -> None:
        journal = self._journal
        self.finish_image()
        # The microscope's time ends here, however long the last results take.
        seconds = journal.state.progress.seconds
        if isinstance(self._clock, SampleClock):
            seconds = self._clock.now()
        self._microscope.close()
        self.pipeline.collect(everything=True)
        journal.drain(seconds)
        journal.commit(
            Stopped(seconds=seconds, reason=halt.reason, message=halt.message, retake=halt.retake)
        )

"""Drives the loop into a session folder, and leaves it whole however the run ends."""

import logging
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass

from ...models.threads import one_thread, quick_turns
from ..errors import NextfieldError, SessionError
from ..events import Decided, Event, Paused, Stopped, Waiting
from ..microscope import Microscope
from ..results import write_results
from ..specimens import Specimen
from .assembly import UserCode, make_analyser, make_controller
from .awake import Awake
from .interrupts import stopping_on_ctrl_c
from .notices import send_notice
from .storage import Storage
from .writer import Writer

_log = logging.getLogger(__name__)


class Driver:
    """Owns a locked folder and a microscope until the run ends. `Session` describes its methods."""

    def __init__(
        self,
        writer: Writer,
        microscope: Microscope,
        specimen: Specimen | None,
        own: UserCode,
        *,
        report: bool,
        notify: bool = False,
        then: Callable[[], object] | None = None,
    ) -> None:
        held = ExitStack()
        if writer.folder.started.real_time:
            awake = Awake()
            awake.hold()
            held.callback(awake.release)
        held.callback(writer.folder.unlock)
        held.callback(microscope.close)
        self._release = weakref.finalize(self, held.close)
        self._writer, self._microscope, self._report = writer, microscope, report
        self.ended, self._notify = False, notify
        self._then = then
        self._storage = Storage(writer.view, specimen)
        started, inputs = writer.folder.started, writer.folder.inputs
        analyser = make_analyser(started, inputs, own)
        if started.real_time and analyser.measurer:
            analyser.measurer.warm_up()  # This must be done before the clock starts.
        self.controller = make_controller(
            writer.journal, microscope, analyser, inputs, own, self._storage
        )
        self._storage.refresh(now=True)
        # The journal must not keep this object alive, whose end closes the shutters.
        listener = _Listener(writer.folder.path.name, started.real_time, notify, self._storage)
        writer.journal.subscribe(listener, earlier=False)

    def step(self) -> Decided | None:
        with self._drive():
            decision = None if self.ended else self.controller.step(wait=False)
            if decision is not None:
                self.controller.finish_image()
                self._storage.refresh(now=not self._writer.folder.started.real_time)
        return decision

    def run(self) -> None:
        with stopping_on_ctrl_c(self.stop), self._drive():
            while not self.ended and self.controller.step(meanwhile=self._storage.refresh):
                pass

    def stop(self) -> None:
        self.controller.stop()
        if self._writer.holder is None:
            self.close()

    def close(self) -> None:
        self.controller.stop()
        if self._writer.holder is not threading.current_thread():
            self.step()

    @contextmanager
    def _drive(self) -> Iterator[None]:
        """Be the thread that commits, and finish the session if it ends meanwhile."""
        if self._writer.holder is threading.current_thread():
            raise SessionError("A listener cannot step or run its own session. It may stop it.")
        # The matrices are small, and threads would make the last digits differ between machines.
        is_real = self._writer.folder.started.real_time
        with self._writer.turn(), one_thread, quick_turns if is_real else nullcontext():
            try:
                yield
                if self.controller.has_stopped and not self.ended:
                    self._finish()
            except BaseException as error:
                if not self.ended:
                    self._break_off(error)
                raise
        self._writer.settle()

    def _finish(self) -> None:
        journal, view, self.ended = self._writer.journal, self._writer.view, True
        stopped = journal.state.stopped
        message = stopped.message if stopped else "The run has ended."
        try:
            self.controller.pipeline.close()
            journal.drain(journal.state.progress.seconds)
            journal.commit(view.reported())
            write_results(view)
            message = view.summary["message"]
        finally:
            self._tell_of_end(message)
            self._release()
        if self._report:
            from ..report import write_report  # matplotlib is slow to import

            write_report(view)
        # Whoever has stopped a run by hand, or met a fault, is not kept waiting.
        if self._then and stopped and stopped.reason not in ("stopped", "error"):
            self._then()

    def _tell_of_end(self, message: str, *, has_failed: bool = False) -> None:
        """Send the one notice of a run's end."""
        stopped = self._writer.journal.state.stopped
        has_failed |= stopped is not None and stopped.reason in ("error", "instrument", "controls")
        goes_on = (
            self._writer.folder.started.close_plan
            and stopped
            and stopped.reason in ("complete", "seconds")
        )
        if self._notify and not goes_on:
            self._notify = False
            outcome = "failed" if has_failed else "ended"
            send_notice(f"nextfield: {self._writer.folder.path.name} has {outcome}", message)

    def _break_off(self, error: BaseException) -> None:
        """After a fault: the light off first, then as much of the record as can be saved."""
        journal, by_hand = self._writer.journal, isinstance(error, KeyboardInterrupt)
        self._microscope.interrupt()
        with suppress(Exception):  # An image that is still in the camera has had its light.
            self._microscope.flush()
        try:
            self._microscope.close()
        except NextfieldError as closing_error:
            error.add_note(str(closing_error))
        try:
            with suppress(Exception):
                self.controller.pipeline.finish_saving()
            self._writer.read_again()
            if self._writer.folder.log.read_only:
                return
            self.controller.abandon_in_flight()
            stopped = Stopped(
                seconds=journal.state.progress.seconds,
                reason="stopped" if by_hand else "error",
                message="Interrupted." if by_hand else str(error) or type(error).__name__,
            )
            journal.commit(stopped)
            self._finish()
        except Exception:  # noqa: BLE001
            _log.debug("The results could not be written after a fault", exc_info=True)
        finally:
            self.ended = True
            self._tell_of_end(str(error) or type(error).__name__, has_failed=True)
            self.controller.pipeline.close()
            self._release()


@dataclass
class _Listener:
    """Sends the notices of a run in progress, and writes the tables while the microscope waits."""

    name: str
    real_time: bool
    notify: bool
    storage: Storage
    warning: str = ""

    def __call__(self, event: Event) -> None:
        if (
            isinstance(event, Paused)
            and self.notify
            and (self.real_time or event.task != "stimulus")
        ):
            send_notice(f"nextfield: {self.name} has paused", event.describe())
        if isinstance(event, Waiting):
            if self.notify and event.warning and not self.warning:
                send_notice(f"nextfield: {self.name} needs a look", event.warning)
            self.warning = event.warning
            if self.real_time:
                self.storage.refresh(within_s=event.until_s - event.seconds)

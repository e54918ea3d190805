"""Keeps a running session's folder current."""

import time
from contextlib import suppress

from ..errors import SessionError
from ..events import BurstBegun, Filmed, Imaged
from ..loop import Data
from ..microscope import Frame
from ..results import SessionView, write_results
from ..specimens import CellTable, Specimen

_SHORTEST_GAP_S = 1.0
_SHARE_OF_TIME = 0.02
_QUICK_S = 0.25


class Storage:
    """The images and tables of a run in progress."""

    def __init__(self, view: SessionView, specimen: Specimen | None) -> None:
        self._folder, self._view, self._specimen = view.record, view, specimen
        self._due, self._took_s = 0.0, 0.0

    def save_image(self, event: Imaged, data: Data) -> str | None:
        return self._folder.save_image(event, data)

    def save_burst(self, begun: BurstBegun, filmed: Filmed, frame: Frame) -> str:
        return self._folder.save_burst(begun, filmed, frame)

    def load_image(self, event: Imaged) -> Data | None:
        if isinstance(self._specimen, CellTable):
            where = event.well, event.field, event.channel
            visit = self._view.state.progress.rounds[event.well, event.field, event.round]
            return self._specimen.at(visit.arrival_s).expose(*where, exposure_ms=event.exposure_ms)
        return self._folder.load_image(event)

    def refresh(self, *, now: bool = False, within_s: float = 0.0) -> None:
        """Write the small tables, as often as that takes no noticeable share of the run.

        With `now`, write them whenever that is quick. `within_s` is the length of a wait that
        they may fill half of.
        """
        began = time.perf_counter()
        if began >= self._due or (now and self._took_s < _QUICK_S) or 2 * self._took_s < within_s:
            with suppress(SessionError):  # the tables can wait, as the log has all that is in them
                write_results(self._view, final=False)
            self._took_s = time.perf_counter() - began
            self._due = began + max(_SHORTEST_GAP_S, self._took_s / _SHARE_OF_TIME)

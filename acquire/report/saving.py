"""What a run has saved beside a plain scan, in the words that every account of it uses."""

import math
from dataclasses import dataclass
from typing import Self

from ..ledger import PlainScan, plain_scan
from ..results import SessionView
from .wording import count, time

CUT_SHORT = (None, "stopped", "instrument", "controls", "error")
"""After these a run has not done its job, so its time is no saving."""
_SAME_SHARE = 0.005
"""A run within this share of the scan's time is said to have taken as long."""


def extent(scan: PlainScan) -> str:
    """`9 fields a well in 2 channels`."""
    fields = f"{scan.fields_per_well:g} field{'s' * (scan.fields_per_well != 1)}"
    return f"{fields} a well in {count(scan.channels, 'channel')}"


@dataclass(frozen=True)
class Saving:
    """A run's time beside a plain scan's. `str` gives both of its sentences."""

    seconds: float
    scan: PlainScan
    is_finished: bool

    @classmethod
    def of(cls, session: SessionView) -> Self | None:
        """None if the run has no plain scan to be measured against."""
        summary = session.summary
        recorded = summary.get("plain_scan")
        scan = PlainScan(**recorded) if recorded else plain_scan(session.state)
        if scan is None:
            return None
        return cls(summary["seconds"], scan, summary["stop_reason"] not in CUT_SHORT)

    @property
    def verdict(self) -> str:
        """`40% saved`, `5% longer` or `as long`. A saving is rounded down."""
        saved = 1 - self.seconds / self.scan.seconds
        if not self.is_finished:
            return "the run is unfinished"
        if saved < -_SAME_SHARE:
            return f"{-saved:.0%} longer"
        percent = math.floor(round(100 * saved, 6))
        return f"{percent}% saved" if percent > 0 else "as long"

    @property
    def against_all_fields(self) -> str:
        """The run's time, the whole scan's, and the verdict."""
        return (
            f"{time(self.seconds)}, against {time(self.scan.seconds)} for "
            f"a plain scan of {extent(self.scan)}: {self.verdict}"
        )

    @property
    def against_fewer_fields(self) -> str:
        """What a shorter scan takes. Empty if the plan has just one field a well."""
        scan = self.scan
        if scan.one_field_s >= scan.seconds:
            return ""
        text = f"A plain scan of one field a well takes {time(scan.one_field_s)}"
        if not (self.is_finished and scan.one_field_s < self.seconds < scan.seconds):
            return text
        share = (self.seconds - scan.one_field_s) / (scan.seconds - scan.one_field_s)
        fields = 1 + share * (scan.fields_per_well - 1)
        return f"{text}, and {fields:.1f} fields a well would fit into this run's time"

    def __str__(self) -> str:
        sentences = self.against_all_fields, self.against_fewer_fields
        return " ".join(f"{sentence}." for sentence in sentences if sentence)

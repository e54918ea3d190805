"""Holds the gains that were predicted against what the images then changed.

If a belief is calibrated, the gain of an image under the Brier loss equals the expected squared
change in the well's probabilities. So a run sums both, and discounts its gains by their ratio:

    credit = min((change + w) / (predicted + w), 1)

where w is `Planning.record_gain`. Where wells of a class differ, further fields change less than
predicted, and soon earn less. Planners keep nothing between calls, so each decision carries the
sums in its notes.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Self

from ...models.classifier import Belief
from ...models.constants import Planning
from ..parts import Findings, Step
from ..quantities.wells import WellCalls


@dataclass(frozen=True)
class Forecast:
    """What was believed of a well before an image, and what the image was to gain for its call.

    Attributes
    ----------
    well, leading
        The indices of the well and of its likeliest class.
    p_leading, p_novel
        The chances of that class and of no named class.
    """

    well: int
    leading: int
    p_leading: float
    p_novel: float
    gain: float

    @classmethod
    def of(cls, belief: Belief, well: int, leading: int, gain: float = 0) -> Self:
        """From the present belief."""
        p_novel = float(belief.novelty.chance[well])
        return cls(well, leading, float(belief.proba[well, leading]) * (1 - p_novel), p_novel, gain)

    def change(self, belief: Belief) -> float:
        """The squared change in the well's probabilities since. The other classes count as one."""
        now = self.of(belief, self.well, self.leading)
        of_leading = now.p_leading - self.p_leading
        of_novel = now.p_novel - self.p_novel
        return of_leading**2 + of_novel**2 + (of_leading + of_novel) ** 2


@dataclass(frozen=True)
class Record:
    """The sums so far, and the forecast whose image has not been measured yet, if there is one."""

    predicted: float = 0.0
    changed: float = 0.0
    awaited: Forecast | None = None

    @property
    def credit(self) -> float:
        """The share of a predicted gain that is expected to come true."""
        prior = Planning.record_gain
        return min((self.changed + prior) / (self.predicted + prior), 1)

    @classmethod
    def from_notes(cls, notes: Mapping[str, float]) -> Self:
        """Read what `notes` wrote."""
        if "leading" not in notes:
            return cls(notes["predicted"], notes["changed"])
        well, leading, *rest = (notes[field.name] for field in fields(Forecast))
        return cls(notes["predicted"], notes["changed"], Forecast(int(well), int(leading), *rest))

    def notes(self) -> dict[str, float]:
        """For a decision's notes, to as many digits as matter."""
        sums = {"predicted": self.predicted, "changed": self.changed}
        numbers = sums | (asdict(self.awaited) if self.awaited else {})
        return {name: round(float(number), 4) for name, number in numbers.items()}

    def expecting(self, forecast: Forecast) -> Self:
        """With another image on its way. While results lag, only one well is followed."""
        awaited = self.awaited
        if awaited is None:
            return replace(self, awaited=forecast)
        if awaited.well != forecast.well:
            return self
        return replace(self, awaited=replace(awaited, gain=awaited.gain + forecast.gain))


@dataclass(frozen=True)
class TrackRecord(Step[Record]):
    """The record of the latest decision that has one, brought up to date."""

    wells: Step[WellCalls]

    def fit(self, findings: Findings) -> Record:
        progress = findings.ledger.progress
        noted = (one.notes for one in reversed(progress.decisions) if "predicted" in one.notes)
        notes = next(noted, None)
        record = Record() if notes is None else Record.from_notes(notes)
        awaited = record.awaited
        if awaited is None or progress.pending[awaited.well]:
            return record
        belief = findings[self.wells].belief
        if awaited.leading >= len(belief.classes):  # The class went with an answer that was undone.
            return replace(record, awaited=None)
        return Record(record.predicted + awaited.gain, record.changed + awaited.change(belief))

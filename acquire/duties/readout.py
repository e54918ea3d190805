"""What a readout owes: a second try in an empty well, and the controls for Z′."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.constants import Readouts
from ...models.stats.arrays import Flags
from ..ledger import Ledger
from ..parts import Choice, Duty, Findings, Halt, Step, current_well, nearest, new_field, pace
from ..plan import Stop
from ..quantities.columns import find_column, not_found
from ..stages.readout import Chain
from ..stages.readout.controls import rise_of_z_prime


@dataclass(frozen=True)
class HasTheColumns(Duty):
    """Ends the run if the user's own features turn out to lack a column that the plan names.

    Attributes
    ----------
    columns
        Each column, with the key that names it.
    """

    columns: tuple[tuple[str, str], ...]

    def due(self, findings: Findings) -> Halt | None:
        ledger = findings.ledger
        if not ledger.started.measurer.get("feature_function"):
            return None
        is_whole = (blocks for blocks in ledger.blocks.values() if len(blocks) == len(ledger.needs))
        first = next((blocks for blocks in is_whole if all(blocks.values())), None)
        if first is None:
            return None
        known = [name for block in first.values() for name in (*block.columns, *block.intensities)]
        for key, name in self.columns:
            if not find_column(name, known):
                return Halt("error", not_found(key, name, known, has_pixels=False))
        return None


class TryAgain(Duty):
    """Another field in a well whose first ones were empty, since the stage is there."""

    def due(self, findings: Findings) -> Choice | None:
        ledger = findings.ledger
        progress = ledger.progress
        here = current_well(ledger)
        if here is None or findings.observations.outcomes.seen[here] or progress.pending[here]:
            return None
        well_s = pace.field_s(ledger) + progress.costs.timing.well_s
        waiting_s = len({*ledger.replicates.of_well[findings.waiting]}) * well_s
        has_time = progress.seconds_left > 2 * waiting_s + pace.field_s(ledger)
        if has_time and ledger.worth_imaging()[here] and progress.fields[here] < Readouts.tries:
            return new_field(ledger, here, "The well has shown no cells yet.", purpose="tour")
        return None


@dataclass(frozen=True)
class ControlsForZPrime(Duty):
    """Before the run ends: a few fields of every control, since the fields' noise lowers Z′.

    Under the default stop, a control gets more than one only where that would show in Z′.
    """

    chains: Step[Sequence[Chain]]

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        if isinstance(choice, Choice) or choice.reason in ("seconds", "error"):
            return choice
        ledger = findings.ledger
        if ledger.plan.stop != Stop():
            return _short_control(ledger) or choice
        wanted = np.zeros(len(ledger.wells), bool)
        for chain in findings[self.chains]:
            wells = findings[chain.values].wells
            wanted |= ~wells.known | (rise_of_z_prime(ledger, wells) >= Readouts.z_prime_step)
        # A field that is still being measured may be all that a control needs.
        return _short_control(ledger, wanted & (ledger.progress.pending == 0)) or choice


class ControlsWithinAScan(Duty):
    """A run that may end when a full scan would have must have seen its controls by then."""

    def review(self, findings: Findings, choice: Choice | Halt) -> Choice | Halt:
        ledger = findings.ledger
        unseen = pace.unvisited(ledger) & ledger.is_control
        if isinstance(choice, Halt) or findings.waiting.any() or not unseen.any():
            return choice
        return (pace.is_scan_nearly_up(ledger) and _short_control(ledger, unseen)) or choice


def _short_control(ledger: Ledger, among: Flags | bool = True) -> Choice | None:
    progress = ledger.progress
    waiting = ledger.is_control & (progress.fields < Readouts.firm_fields) & ledger.worth_imaging()
    waiting &= among & (progress.travel_s() + pace.field_s(ledger) <= progress.seconds_left)
    if len(ledger.started.plate_map.classes) != 2 or not waiting.any():
        return None
    return new_field(ledger, nearest(ledger, waiting), "Z′ takes every control.", purpose="control")

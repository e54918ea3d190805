"""The images that tell a well without cells from one whose cells have no signal."""

from ...models.constants import Untidy
from ...models.stats.arrays import Flags
from ..ledger import Ledger
from ..parts import Choice, current_well, nearest, new_field, pace
from ..risks.offers import UNTIDY
from ..risks.yields import cells_channel


def signal_check(ledger: Ledger) -> Choice | None:
    """Nuclei under an empty pattern image, and more cells where none has had signal so far."""
    progress = ledger.progress
    expression = ledger.expression
    here = current_well(ledger)
    nuclei = cells_channel(ledger)
    if here is None or progress.site is None or ledger.junk[here]:
        return None
    empty = progress.taken_here().get(ledger.plan.pattern.name) == "empty"
    silent = expression.blank[here] or not expression.lit[here]
    choice = None
    if nuclei in progress.open_channels() and empty and silent:
        reason = "The image is empty: the nuclei will tell no cells from no signal."
        choice = Choice(progress.site, nuclei, reason, purpose=UNTIDY)
    elif (doubtful := _may_have_signal(ledger)).any():
        well = here if doubtful[here] else nearest(ledger, doubtful)
        reason = f"None of {expression.dark[well]} cells has had signal, which may be chance."
        choice = new_field(ledger, well, reason, purpose=UNTIDY)
    return choice if choice and _cost_s(ledger, choice) <= pace.spare_s(ledger) else None


def _may_have_signal(ledger: Ledger) -> Flags:
    """The wells in which the chance of having signal after all pays for another field."""
    progress = ledger.progress
    is_open = (progress.open_fields > 0) & (progress.pending == 0) & ~ledger.junk
    cost = pace.usual_price(ledger) * pace.field_s(ledger)
    return is_open & (Untidy.miss_cost * ledger.expression.doubt() > cost)


def _cost_s(ledger: Ledger, choice: Choice) -> float:
    return ledger.progress.cost_s(ledger.progress.shot(choice.site, choice.channel))

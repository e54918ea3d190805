"""Second replicates, which show how often a well does not hold what the plate map says."""

import numpy as np

from ....models.constants import Pooling
from ....models.stats.arrays import Flags, Floats, Ints
from ....models.stats.mishaps import Mishaps
from ...ledger import Ledger
from .. import pace
from ..choices import Choice, Halt, nearest, new_field


def is_content(choice: Choice | Halt) -> bool:
    """Whether the run would end now because it thinks that it knows enough."""
    return isinstance(choice, Halt) and choice.reason in ("expected_error", "min_gain_per_s")


def further_replicate(
    ledger: Ledger, told: Flags, disagrees: Flags, mishaps: Mishaps, harms: Floats
) -> Choice | None:
    """A further well of a condition whose wells are tied, or a second one of a random sample.

    The sample grows with each mishap that is found, since the rest are then less to be trusted.

    Parameters
    ----------
    told, disagrees
        The wells that speak for their conditions, and those that are at odds with them.
    harms
        For each set of replicates, the chance that a mishap in a lone well makes its answer wrong.
    """
    progress, replicates = ledger.progress, ledger.replicates
    count = len(replicates.conditions)
    fresh = (progress.fields == 0) & ledger.worth_imaging() & (replicates.of_well < count)
    fresh &= progress.travel_s() + pace.field_s(ledger) <= progress.seconds_left
    is_open = (replicates.total(fresh) > 0) & (replicates.total(progress.pending) == 0)
    wells = replicates.total(told)

    wanted = is_open & (wells > 1) & (2 * replicates.total(disagrees) >= wells)
    is_tied = wanted.copy()
    lone = np.flatnonzero(is_open & (wells == 1))
    # One draw for the whole run, so that the sample stands while the stage works through it.
    lots = np.random.default_rng(ledger.plan.seed).exponential(size=len(wells))
    wanted[lone[mishaps.sample(harms[lone], lots[lone], Pooling.unchecked * count)]] = True
    if not wanted.any():
        return None
    well = nearest(ledger, fresh & wanted[replicates.of_well])
    number = replicates.of_well[well]
    name = replicates.conditions[number]
    if is_tied[number]:
        reason = f"The replicates of {name} disagree, and this one should decide."
    else:
        reason = f"A second replicate of {name}, drawn at random to learn the rate of mishaps."
    return new_field(ledger, well, reason, purpose="replicate")


def further_replicate_of_values(
    ledger: Ledger, known: Flags, disagrees: Flags, on_curves: Ints
) -> Choice | None:
    """The same for a readout. The conditions `on_curves` are checked by the other doses."""
    harms = ~np.isin(np.arange(len(ledger.replicates.sizes)), on_curves)
    mishaps = counted_mishaps(ledger, known, disagrees)
    return further_replicate(ledger, known, disagrees, mishaps, harms.astype(float))


def counted_mishaps(ledger: Ledger, known: Flags, disagrees: Flags) -> Mishaps:
    """The rate of mishaps, where each condition whose values disagree has had one."""
    replicates = ledger.replicates
    count = len(replicates.conditions)
    wells = replicates.total(known)[:count]
    found = np.count_nonzero(replicates.total(disagrees)[:count])
    return Mishaps.counted(int(found), int(wells[wells > 1].sum()))


def on_one_well(ledger: Ledger, told: Flags, mishaps: Mishaps) -> tuple[dict[str, float], str]:
    """How many conditions rest on one well: as keys of the summary, and as a sentence."""
    replicates = ledger.replicates
    wells = replicates.total(told)[: len(replicates.conditions)]
    lone, compared = int((wells == 1).sum()), int(wells[wells > 1].sum())
    keys: dict[str, float] = {"conditions_on_one_well": lone}
    if compared:
        keys["mishap_rate"] = round(mishaps.rate, 4)
    if not lone:
        return keys, ""
    rests = f"{lone} of the {len(wells)} conditions {'rests' if lone == 1 else 'rest'} on one well"
    if not compared:
        return keys, f"{rests}, and no replicates were compared to show the rate of mishaps."
    return keys, (
        f"{rests}. From {compared} wells that have a replicate, the rate of mishaps is put at "
        f"{mishaps.rate:.1%}."
    )

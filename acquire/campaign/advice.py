"""What would help a campaign most: the wells to label, and the wells to image again."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ...models.classifier import Belief
from ...models.constants import Campaigns, Planning
from ...models.stats.arrays import Flags, Ints
from ...models.strategies import Pool, expected_error
from ...models.strategies.image_gain import ImageGain
from ..ledger import FAILURES
from ..parts import CALLED
from ..status import Status
from .calling import Joint
from .manifest import CampaignGroup

_QUESTIONS = 48
_QUESTION_COLUMNS = ["plate", "well", "novel_group", "call", "confidence", "reason"]
_FIELDS_IF_UNKNOWN = 2
"""What a well gets again when no model says what its fields are worth."""


def questions_table(
    calls: pd.DataFrame, joint: Joint | None, groups: Sequence[CampaignGroup]
) -> pd.DataFrame:
    """The largest groups first, and then the wells whose labels would remove the most error."""
    table = calls.reindex(columns=_QUESTION_COLUMNS).set_index(["plate", "well"])
    shared = sorted((one for one in groups if one.wells[1:]), key=lambda one: -len(one.wells))
    wells = [one.wells[0] for one in shared]
    reasons = [f"One answer names its group of {len(one.wells)} wells." for one in shared]
    if joint and joint.belief.fit:
        belief = joint.belief
        is_open = belief.seen & (belief.labels < 0) & ~belief.aside & ~belief.novel
        pool = Pool(belief.proba, belief.labels, belief.ridge, is_open, np.random.default_rng(0))
        scores = expected_error(pool)
        # The scores rank the wells, but overstate what a sure well's label would do for others.
        best = np.flatnonzero(is_open & (1 - belief.confidence >= Campaigns.least_gain))
        best = best[np.argsort(-scores[best], kind="stable")[:_QUESTIONS]]
        wells += [joint.wells[place] for place in best]
        reasons += [_rivals(belief, place) for place in best]
    lone = [one.wells[0] for one in groups if not one.wells[1:]]
    reasons += ["It is unlike every other well."] * len(lone)
    return table.loc[[*wells, *lone]].assign(reason=reasons).reset_index()


def _rivals(belief: Belief, place: int) -> str:
    first, second = np.argsort(-belief.proba[place], kind="stable")[:2]
    return f"Its label would help to tell {belief.classes[first]} from {belief.classes[second]}."


def retake_table(
    calls: pd.DataFrame,
    joint: Joint | None,
    open_fields: Ints,
    is_settled: Flags,
    hits: pd.DataFrame | None,
) -> pd.DataFrame:
    """The wells that have fields left, and whose images failed or whose doubt more would remove.

    A well `is_settled` if its condition has an answer from other wells. `gain` is the number of
    wrong calls that its `fields` are expected to save.
    """
    table = calls.reindex(columns=["plate", "well", "call", "confidence", "status", "reason"])
    is_wanted = table["status"].isin([*FAILURES, Status.NOT_IMAGED]).to_numpy()
    if hits is not None:
        p_hit = calls[["plate", "well"]].merge(hits, how="left").reindex(columns=["p_hit"])["p_hit"]
        is_doubted = p_hit.between(1 - CALLED, CALLED) & (table["status"] != Status.CONTROL)
        is_wanted = is_wanted | is_doubted.to_numpy()
    fields = is_wanted * np.minimum(open_fields, _FIELDS_IF_UNKNOWN)
    gains = np.full(len(table), np.nan)
    if joint and joint.belief.fit:
        rows = np.flatnonzero(table["plate"].isin([*joint.shifts]))
        is_doubted = (table["status"] == Status.UNCERTAIN).to_numpy()[rows] & joint.belief.seen
        places = np.flatnonzero(is_doubted & (open_fields[rows] > 0))
        rows = rows[places]
        if len(rows):
            steps = np.minimum(np.array(Planning.ahead)[:, None], open_fields[rows])
            yields = joint.model.counts[places] / calls["fields"].to_numpy()[rows]
            more = {next(iter(joint.belief.counts)): steps * yields}
            gain = ImageGain(joint.belief, "brier").own(places, more)
            net = gain - Campaigns.least_gain * steps
            best = net.argmax(axis=0), np.arange(len(rows))
            fields[rows] = steps[best] * (net[best] > 0)
            gains[rows] = gain[best]
    table.insert(2, "fields", fields)
    table.insert(3, "gain", gains)
    return table.loc[(fields > 0) & ~is_settled].reset_index(drop=True)

"""Expected error reduction for images that have not been taken yet.

    gain = risk now − E[risk once the image is known]

The risk is summed over the plate's unknown wells (Roy and McCallum 2001). Every loss is scaled so
that a coin toss between two classes costs ½, which makes a gain roughly a number of wrong wells.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, expit, logit, ndtr

from ..classifier import Belief
from ..classifier.odds import Rule, joint_information
from ..constants import Queries, Shared
from ..stats.arrays import Flags, Floats, softmax

Loss = Literal["brier", "zero-one", "log"]

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(Queries.nodes)
_WEIGHTS = _WEIGHTS / _WEIGHTS.sum()


def risk_of(proba: Floats, loss: Loss) -> Floats:
    """The expected loss of each row of class probabilities."""
    if loss == "brier":
        return 1 - (proba**2).sum(axis=-1)
    if loss == "log":
        return entr(proba).sum(axis=-1) / (2 * np.log(2))
    return 1 - proba.max(axis=-1)


def _pair_risk(log_odds: Floats, loss: Loss) -> Floats:
    p = expit(-np.abs(log_odds))
    if loss == "brier":
        return 2 * p * (1 - p)
    return (entr(p) + entr(1 - p)) / (2 * np.log(2)) if loss == "log" else p


def pair_gain(log_odds: Floats, information: Floats, loss: Loss) -> Floats:
    """The expected fall in the risk between two classes.

    An image of this `information` moves their log-odds by a normal amount with that variance, and
    with a mean of half of it towards the true class.
    """
    odds, spread = np.abs(log_odds), np.sqrt(np.maximum(information, 1e-12))
    p, drift = expit(-odds), spread**2 / 2
    if loss == "zero-one":
        after = (1 - p) * ndtr(-(odds + drift) / spread) + p * ndtr((odds - drift) / spread)
    else:
        noise = spread[..., None] * _NODES
        right = _pair_risk((odds + drift)[..., None] + noise, loss) @ _WEIGHTS
        wrong = _pair_risk((odds - drift)[..., None] + noise, loss) @ _WEIGHTS
        after = (1 - p) * right + p * wrong
    return np.maximum(_pair_risk(odds, loss) - after, 0)


@dataclass(frozen=True, eq=False)
class Stakes:
    """The doubt that each well's images could settle: its own, or that of its condition.

    Attributes
    ----------
    proba, logits
        Each class's probability, and the log-odds of the classes that are fitted.
    novelty
        The chance of being of no named class.
    in_risk, expected_error
        The wells that count, and their mean of 1 − confidence.
    """

    proba: Floats
    logits: Floats
    novelty: Floats
    in_risk: Flags
    expected_error: float

    @classmethod
    def of(cls, belief: Belief) -> "Stakes":
        """Where each well answers for itself."""
        logits = belief.fit.logits if belief.fit else np.zeros((len(belief.wells), 0))
        novelty = belief.novelty.chance
        return cls(belief.proba, logits, novelty, belief.in_risk, belief.expected_error)

    @property
    def confidence(self) -> Floats:
        """The chance that each call is right."""
        return self.proba.max(axis=1, initial=0) * (1 - self.novelty)


class ImageGain:
    """What more rows (cells or fields) in a well would gain, under a belief that has a `fit`.

    Parameters
    ----------
    to_come
        The wells that are still to be imaged, and will need the classifier too.
    flagged_too
        Count the calls of wells that are novel or set aside, though they are outside the risk.
    stakes
        What the wells answer for. By default, each for itself.
    """

    def __init__(
        self,
        belief: Belief,
        loss: Loss,
        to_come: int = 0,
        *,
        flagged_too: bool = False,
        stakes: Stakes | None = None,
    ) -> None:
        assert belief.fit is not None
        self._belief, self._fit, self._to_come = belief, belief.fit, to_come
        self._stakes = stakes = stakes or Stakes.of(belief)
        self._novel = stakes.novelty > 0.5
        self._loss: Loss = loss
        self._pattern = next(iter(self._fit.rules))
        # A label settles a well, unless the well stands in for those of a future plate.
        unknown = (belief.labels < 0) & (flagged_too | ~(belief.aside | self._novel))
        self._open = unknown | (stakes.in_risk & belief.controls)

    def __call__(self, wells: NDArray[np.int_], rows: Mapping[str, Floats]) -> Floats:
        """The gain of `rows[block]` more rows in these wells, which run along the last axis."""
        parts = self.own, self.others, self.anchors, self.hidden_classes
        return np.sum(np.broadcast_arrays(*(part(wells, rows) for part in parts)), axis=0)

    def own(self, wells: NDArray[np.int_], rows: Mapping[str, Floats]) -> Floats:
        """The part of the gain that comes from a better call of the well itself."""
        fit, loss = self._fit, self._loss
        logits = self._stakes.logits[wells]
        order = np.argsort(-logits, axis=1, kind="stable")
        pairs = order[:, :1], order[:, 1 : Queries.rivals + 1]
        before, after = [], []
        for name, rule in self._hopeful_rules.items():
            counts = fit.summaries[name].counts[wells]
            before.append(rule.information(counts[:, None], pairs))
            after.append(rule.information((counts + rows.get(name, 0))[..., None], pairs))
        added = joint_information(after) - joint_information(before)

        # The well's risk is taken to fall by the same fraction as that against its nearest rivals.
        proba = softmax(logits)
        call, rivals = (np.take_along_axis(proba, part, axis=1) for part in pairs)
        log_odds = np.log(call) - np.log(rivals)
        removed = (pair_gain(log_odds, added, loss) * (call + rivals)).sum(axis=-1)
        share = removed / (_pair_risk(log_odds, loss) * (call + rivals)).sum(axis=-1)

        counts, more = fit.summaries[self._pattern].counts[wells], rows.get(self._pattern, 0)
        lapse = fit.calibration.lapse**counts * (1 - fit.calibration.lapse**more) * (counts > 0)
        novelty = self._belief.novelty
        novel = self._stakes.novelty[wells]
        of_class = np.where(self._novel[wells], 1, 1 - novel) * (
            risk_of(proba, loss) * share + lapse
        )
        # The pattern cannot settle the doubt that only another block has raised.
        of_blocks = 0
        for name, pending in novelty.pending.items():
            novel = 1 - (1 - novel) / (1 - pending[wells])
            of_blocks += _pair_risk(logit(pending[wells]), loss) * (rows.get(name, 0) > 0)
        told = novelty.information(counts + more) - novelty.information(counts)
        of_novelty = pair_gain(logit(novel.clip(1e-12, 1 - 1e-12)), told, loss) + of_blocks
        is_doubted = self._open[wells] | (self._stakes.novelty[wells] > 1 - Shared.called)
        return of_class * self._open[wells] + of_novelty * is_doubted

    def others(self, wells: NDArray[np.int_], rows: Mapping[str, Floats]) -> Floats:
        """The part that comes from other wells' calls, as this well's class mean gets more rows."""
        fit, gain = self._fit, np.zeros(len(wells))
        for name, worth in self._class_worth.items():
            counts, variance = fit.summaries[name].counts[wells], fit.calibration.variances[name]
            added = variance.precision(counts + rows.get(name, 0)) - variance.precision(counts)
            added = added * fit.sample_weight[wells]
            # The gain per row diminishes as the class mean rests on more rows.
            value, known = (fit.classes[wells] @ part for part in worth)
            gain = gain + value * added * known / np.maximum(known + added, 1e-12)
        return gain

    def anchors(self, wells: NDArray[np.int_], rows: Mapping[str, Floats]) -> Floats | float:
        """The part that comes from other wells' novelty, which is judged against labelled wells.

        A distance rests on both its ends, so a class's labelled wells share half of the gain.
        """
        belief, labels = self._belief, self._belief.labels[wells]
        if (labels < 0).all():
            return 0.0
        counts, novelty = belief.counts[self._pattern][wells], belief.novelty
        told = novelty.information(counts + rows.get(self._pattern, 0)) - novelty.information(
            counts
        )
        risk = _pair_risk(logit(self._stakes.novelty.clip(1e-12, 1 - 1e-12)), self._loss)
        calls, classes = self._stakes.proba.argmax(axis=1), len(belief.classes)
        at_stake = np.bincount(calls, risk * ~belief.aside, classes)
        at_stake /= 2 * np.bincount(belief.labels[belief.labels >= 0], minlength=classes).clip(1)
        removed = pair_gain(np.zeros_like(told), told, self._loss) / _pair_risk(
            np.zeros(1), self._loss
        )
        return belief.own_share * at_stake[labels] * removed * (labels >= 0) * (counts > 0)

    def hidden_classes(self, wells: NDArray[np.int_], rows: Mapping[str, Floats]) -> Floats:
        """The part that comes from showing an unnamed class, which thin wells may hide."""
        novelty = self._belief.novelty
        counts = self._belief.counts[self._pattern][wells]
        shown = novelty.hidden(counts) - novelty.hidden(counts + rows.get(self._pattern, 0))
        return self._belief.own_share * shown * self._open[wells] * (counts > 0)

    @cached_property
    def _hopeful_rules(self) -> dict[str, Rule]:
        """Every well has the pattern. A further block gets the benefit of the doubt."""
        fit = self._fit
        rules = dict(fit.rules)
        for name in list(rules)[1:]:
            precision = fit.calibration.variances[name].precision(fit.summaries[name].counts)
            rules[name] = rules[name].hopeful(precision @ fit.classes + 1)
        return rules

    @cached_property
    def _class_worth(self) -> dict[str, tuple[Floats, Floats]]:
        """For each block and class: the gain per effective training row, and how many it has.

        Sampling error in two class means adds to their squared distance without separating the
        classes, which lowers the pair's information I. Its risk is taken to fall in step with ln I.
        """
        fit = self._fit
        classes = len(fit.trained)
        wells = np.flatnonzero(self._open & self._belief.seen)
        proba = softmax(self._stakes.logits[wells])
        usual = {}
        for name, rule in fit.rules.items():
            counts = fit.summaries[name].counts
            usual[name] = rule.information(np.asarray(counts.sum() / np.count_nonzero(counts)))
        coming = ndtr(-np.sqrt(joint_information(list(usual.values()))) / 2)
        risk = 2 * proba.T @ proba + self._to_come * 2 / classes * coming
        risk = risk / np.maximum(np.sum(list(usual.values()), axis=0), 1e-12)
        worth = {}
        for name, summary in fit.summaries.items():
            precision = fit.calibration.variances[name].precision(summary.counts)
            known = (fit.sample_weight * precision) @ fit.classes + 0.5
            if name == self._pattern:
                known = known + self._to_come / classes
            length = fit.scores[name].distances + summary.noise * (1 / known[:, None] + 1 / known)
            value = (risk * usual[name] / length).sum(axis=1) * summary.noise / known**2
            worth[name] = value, known
        return worth

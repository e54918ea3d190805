"""Calibrates the confidence: estimates the variance components, then cross-validates them.

The checks may only lower the confidence. A plate has too few controls for them to raise it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..stats.arrays import Flags, Floats, Ints, one_hot, pair_distances, pair_mean, softmax
from .fitting import Calibration, Fit, fit_plate
from .odds import Rule, Variances, class_logits
from .store import Settled, Summary

LEAST_FLOOR, OVERLAP_FLOOR = 0.007, 0.1
"""`Variances.floor` is the first plus the second × the classes' overlap, before any caution."""
LEAST_VARIANCE_RATIO = 0.1
"""Added to the ratio of between-well to within-well variance, so a well counts as under 10 rows."""
UNCHECKED = 0.5
"""The floor is raised by a caution of 1 + this × the share of classes that cannot be checked."""
FOLDS = 4
_LOG_FACTORS = np.array([-0.7, -0.35, 0, 0.35, 0.7, 1.1, 1.6, 2.3, 3.5])
_MOST_CHECKS = 200


def calibrate(
    blocks: Mapping[str, Settled], labels: Ints, controls: Flags, aside: Flags, *, untested: bool
) -> tuple[Calibration, bool]:
    """The calibration, and whether hidden controls checked it.

    Wells that a person labelled train the classifier like controls, but check nothing: they were
    chosen for being hard. `untested` says that the labels come from another plate.
    """
    white = {name: block.white for name, block in blocks.items()}
    pattern, first = next(iter(white.items()))
    named = len(np.unique(labels[(labels >= 0) & ~aside]))
    labels = np.where(aside | (first.counts == 0), -1, labels)
    given = one_hot(labels, labels.max() + 1)
    of_labelled, evidence, _ = _spread(first, given)
    # Until a class has two labelled wells, the within-well variance stands in for the between-well.
    between = of_labelled if evidence else first.noise
    calibration = Calibration(dict.fromkeys(blocks, Variances()), between)
    if (fit := fit_plate(white, labels, aside, calibration)) is None:
        return calibration, False

    calls = np.where(labels >= 0, fit.classes.argmax(axis=1), fit.logits.argmax(axis=1))
    members = one_hot(calls, len(fit.trained)) * (fit.sample_weight > 0)[:, None]
    anchors = given.sum(axis=0)[fit.trained]
    caution = 1 + UNCHECKED * (1.0 if untested else float(np.mean(anchors < 2)))
    of_called = _spread(first, members)[0]
    calibration = Calibration(
        {name: _variances(block, members, caution) for name, block in blocks.items()},
        (of_labelled + of_called) / 2 if evidence else of_called * caution,
    )
    fit = fit_plate(white, labels, aside, calibration)
    assert fit is not None

    truth = given[:, fit.trained] * controls[:, None]
    hidden = np.flatnonzero(truth[:, anchors > 1].any(axis=1))
    hidden = _some(hidden[np.argsort(labels[hidden], kind="stable")])
    scores = _hidden_scores(fit, labels, aside, hidden)
    variances, lapse = {}, 0.0
    for name, block in blocks.items():
        rule = fit.rules[name]
        within, lapses = _check_rows(block, rule, scores[name], truth, fit.sample_weight > 0)
        rows = block.white.counts[hidden]
        between = _check_wells(
            rule.scaled(within=within), scores[name][hidden], rows, truth[hidden]
        )
        variances[name] = replace(
            calibration.variances[name], within_factor=within, between_factor=between
        )
        lapse = lapses if name == pattern else lapse
    checked = bool(truth[hidden].any(axis=0).all()) and len(fit.trained) == named
    return Calibration(variances, calibration.between, lapse), checked


def _spread(summary: Summary, members: Floats) -> tuple[float, float, float]:
    """The between-well variance, its weight of evidence, and the classes' mean squared distance.

    The variance is estimated from pairs of wells of one class, less their sampling variance. Each
    class adds a weight between 0 and 1 to the evidence, which grows with its number of pairs.
    """
    rows = np.maximum(summary.counts, 1)
    mass = members * (summary.counts / (0.1 * rows + 1))[:, None]
    square = (summary.means**2).sum(axis=1)
    total, sums = mass.sum(axis=0), mass.T @ summary.means
    rest = mass * (total - mass)
    pairs = rest.sum(axis=0)
    products = (sums**2).sum(axis=1) - square @ mass**2
    each = ((square - summary.noise / rows) @ rest - products) / np.maximum(pairs, 1e-9)
    weight = pairs / (pairs + 50)
    between = max(float(weight @ each) / max(weight.sum(), 1e-9), 0)
    centres = sums[total > 0] / total[total > 0, None]
    blur = ((between + summary.noise / rows) @ mass**2)[total > 0] / total[total > 0] ** 2
    distance = pair_mean(pair_distances(centres @ centres.T - np.diag(blur)))
    return between, float(weight.sum()) if weight.sum() > 1e-6 else 0.0, distance


def _variances(block: Settled, members: Floats, caution: float) -> Variances:
    """One block's variance ratio and temperature floor.

    The floor grows with the overlap, the between-well variance over the classes' mean squared
    distance, because whole groups of calls may be wrong where that is large.
    """
    between, evidence, _ = _spread(block.plain, members)
    # With few pairs of wells, the ratio and the overlap are both shrunk towards 0.1.
    share = evidence / (evidence + 0.2)
    variance_ratio = share * between / block.plain.noise + (1 - share) * 0.1
    between, _, distance = _spread(block.white, members)
    overlap = share * between / max(distance, between, 1e-12) + (1 - share) * 0.1
    # Caution weighs more on the overlap: an atypical lone control then misplaces its whole class.
    return Variances(
        LEAST_VARIANCE_RATIO + variance_ratio,
        caution * LEAST_FLOOR + caution**3 * OVERLAP_FLOOR * overlap,
    )


def _some(indices: Ints) -> Ints:
    """At most `_MOST_CHECKS` of these indices, evenly spaced."""
    count = min(len(indices), _MOST_CHECKS)
    return indices[np.linspace(0, len(indices) - 1, count).astype(int)]


def _hidden_scores(fit: Fit, labels: Ints, aside: Flags, hidden: Ints) -> dict[str, Floats]:
    """Every well's leave-one-out scores, with those of the `hidden` controls cross-validated.

    Leave-one-out is not enough for a control: its label leaks back through the self-training.
    """
    scores = {name: one.left_out.copy() for name, one in fit.scores.items()}
    if (fit.sample_weight[labels < 0] > 0).any():
        for fold in range(min(FOLDS, len(hidden))):
            wells, fewer = hidden[fold::FOLDS], labels.copy()
            fewer[wells] = -1
            again = fit_plate(fit.summaries, fewer, aside, fit.calibration)
            if again is not None and len(again.trained) == len(fit.trained):
                for name, one in again.scores.items():
                    scores[name][wells] = one.left_out[wells]
    return scores


def _proba(rule: Rule, scores: Floats, rows: Ints) -> Floats:
    return softmax(class_logits([(rule, scores, rows)]))


def _factor(
    agreement: Callable[[float], Floats], classes: int, weight: Floats | float = 1
) -> float:
    """The factor on a variance, at least 1, from the posterior mean of its logarithm.

    `agreement(factor)` gives each check's likelihood, to which 5% of label noise is added.
    """
    fits = [
        (weight * np.log(0.95 * agreement(factor) + 0.05 / classes)).sum()
        for factor in np.exp(_LOG_FACTORS)
    ]
    posterior = softmax(np.array(fits) - 3 * np.abs(_LOG_FACTORS))
    return float(np.exp(max(posterior @ _LOG_FACTORS, 0)))


def _check_wells(rule: Rule, scores: Floats, rows: Ints, truth: Floats) -> float:
    """The factor on the between-well variance, from how well hidden controls are called."""
    return _factor(
        lambda factor: (_proba(rule.scaled(between=factor), scores, rows) * truth).sum(axis=1),
        truth.shape[1],
    )


def _check_rows(
    block: Settled, rule: Rule, scores: Floats, truth: Floats, trains: Flags
) -> tuple[float, float]:
    """The factor on the within-well variance, and the lapse rate, from calling single rows.

    A control's row should give its class, and any other should agree with the rest of its well.
    """
    counts, known = block.white.counts, truth.sum(axis=1) > 0
    chosen = _some(np.flatnonzero((trains & ((counts > 1) | known))[block.wells]))
    wells = block.wells[chosen]
    residuals = (block.rows[chosen] - block.white.means[wells]) * np.sqrt(
        block.whitening.variance_inflation
    )
    moves, others = residuals @ rule.weights, np.maximum(counts[wells] - 1, 1)

    def calls(factor: float) -> tuple[Floats, Floats]:
        noisier = rule.scaled(within=factor)
        rest = _proba(noisier, scores[wells] - moves / others[:, None], others)
        alone = _proba(noisier, scores[wells] + moves, np.ones_like(wells))
        return alone, np.where(known[wells, None], truth[wells], rest)

    # Rows of one well are correlated, so their sample weights sum to at most 2.
    weight = np.minimum(2 / np.bincount(wells, minlength=1)[wells], 1)
    factor = _factor(lambda f: np.multiply(*calls(f)).sum(axis=1), truth.shape[1], weight)
    alone, rest = calls(factor)
    sure = np.minimum(alone.max(axis=1), rest.max(axis=1)) > 0.9
    wrong = alone.argmax(axis=1) != rest.argmax(axis=1)
    surplus = max((wrong - 1 + (alone * rest).sum(axis=1))[sure].sum(), 0)
    # The lapse rate counts confident errors beyond those expected. Pseudo-counts start it at 1/50.
    return factor, float((surplus + 0.5) / (sure.sum() + 25))

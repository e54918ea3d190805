"""Calibrates the confidence: estimates the variance components, then cross-validates them.

The checks may only lower the confidence. A plate has too few controls to raise it. Nor can its
other wells, since a well gets no more rows once they agree, so they agree more than by chance.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..constants import Calls, Campaigns, Checks, Shared
from ..stats.arrays import Flags, Floats, Ints, one_hot, softmax
from .earlier import Company
from .fitting import Calibration, Fit, fit_plate
from .novelty import find_novelty
from .odds import Rule, Variances, class_logits
from .store import Settled, Summary

_LOG_FACTORS = np.array(Checks.log_factors)
_FACTORS = np.exp(_LOG_FACTORS)


def calibrate(
    blocks: Mapping[str, Settled],
    labels: Ints,
    controls: Flags,
    aside: Flags,
    *,
    untested: bool,
    may_be_even: bool,
    company: Company | None = None,
) -> tuple[Calibration, bool]:
    """The calibration, and whether hidden controls checked it.

    Wells that a person labelled train the classifier like controls, but check nothing: they were
    chosen for being hard. `untested` says that the labels come from another plate.
    A plate in the `company` of others has enough wells to show how those of a class differ.
    """
    white = {name: block.white for name, block in blocks.items()}
    pattern, first = next(iter(white.items()))
    named = len(np.unique(labels[(labels >= 0) & ~aside]))
    labels = np.where(aside | (first.counts == 0), -1, labels)
    given = one_hot(labels, labels.max() + 1)
    guesses = {name: first_guess(summary, given) for name, summary in white.items()}
    calibration = Calibration(
        {name: Variances(between=guesses[name]) for name in blocks}, may_be_even=may_be_even
    )
    novelty = find_novelty({pattern: first}, guesses, labels, ~aside)
    fit = fit_plate(white, labels, aside, novelty.atypical, calibration)
    if fit is None:
        members, caution = one_hot(novelty.cluster, novelty.cluster.max() + 1), 1.0
    else:
        calls = np.where(labels >= 0, fit.classes.argmax(axis=1), fit.logits.argmax(axis=1))
        members = one_hot(calls, len(fit.trained)) * (fit.sample_weight > 0)[:, None]
        anchors = given.sum(axis=0)[fit.trained]
        caution = 1 + Checks.unchecked * (1.0 if untested else float(np.mean(anchors < 2)))
    variances = {name: _variances(one, members, guesses[name]) for name, one in blocks.items()}
    calibration = replace(calibration, variances=variances)
    if fit is None:
        return calibration, False
    differing = differing_share(variances[pattern]) if company else 0.0
    if differing:
        calibration = _for_differing_wells(calibration, differing)
        if not untested:
            caution *= 1 - differing * _needless_share(given.sum(axis=0)[fit.trained])
    fit = fit_plate(white, labels, aside, novelty.atypical, calibration)
    assert fit is not None

    anchors = given.sum(axis=0)[fit.trained]
    truth = given[:, fit.trained] * controls[:, None]
    hidden = np.flatnonzero(truth[:, anchors > 1].any(axis=1))
    hidden = _some(hidden[np.argsort(labels[hidden], kind="stable")])
    scores = _hidden_scores(fit, labels, aside, novelty.atypical, hidden)
    variances = {}
    for name, block in blocks.items():
        rule = fit.rules[name]
        trains = fit.sample_weight > 0
        within, lapses, sure_rows = _check_rows(block, rule, scores[name], truth, trains)
        rows = block.white.counts[hidden]
        between = _check_wells(
            rule.scaled(within=within), scores[name][hidden], rows, truth[hidden]
        )
        variances[name] = replace(
            calibration.variances[name],
            within_factor=within * caution,
            between_factor=between * caution,
        )
        if name == pattern:
            lapse_rows = sure_rows + Checks.lapse_rows
            lapse = (lapses + 0.5) / lapse_rows
            calibration = replace(calibration, lapse=lapse, lapse_rows=lapse_rows)
    checked = bool(truth[hidden].any(axis=0).all()) and len(fit.trained) == named
    return replace(calibration, variances=variances), checked


def differing_share(variances: Variances) -> float:
    """From 0 where the wells of a class are alike, to 1 where they differ by much."""
    return float(np.interp(variances.variance_ratio, Campaigns.differing_ratios, (0, 1)))


def _for_differing_wells(calibration: Calibration, differing: float) -> Calibration:
    """A campaign has enough wells to show the directions in which those of a class differ.

    The ridge regression discounts those directions, and the nearest class mean cannot. Wrong calls
    are common there too, and like wells share them, so calls train less.
    """
    ridge_share = np.interp(differing, (0, 1), (Calls.ridge_share, 1))
    call_weight = np.interp(differing, (0, 1), (Calls.call_weight, Campaigns.call_weight))
    return replace(calibration, ridge_share=float(ridge_share), call_weight=float(call_weight))


def _needless_share(anchors: Floats) -> float:
    """The share of the variances that is needless, with so many labelled wells in each class.

    They are raised by `Calls.understatement` for the errors that self-training hides. Beyond
    `Campaigns.few_anchors` labelled wells a class, that allowance falls with their number.
    """
    needed = min(Campaigns.few_anchors / float(np.median(anchors)), 1)
    return (1 - needed) * (1 - 1 / Calls.understatement)


def first_guess(summary: Summary, given: Floats) -> float:
    """The between-well variance of the labelled wells or, if no class has two, a usual one."""
    between, evidence = _spread(summary, given)
    return between if evidence else Checks.usual_between * summary.noise


def _spread(summary: Summary, members: Floats) -> tuple[float, float]:
    """The between-well variance, and its weight of evidence.

    The variance is estimated from pairs of wells of one class, less their sampling variance. Each
    class adds a weight between 0 and 1 to the evidence, which grows with its number of pairs.
    """
    rows = np.maximum(summary.counts, 1)
    mass = members * (summary.counts / (Shared.alike * rows + 1))[:, None]
    square = (summary.means**2).sum(axis=1)
    total, sums = mass.sum(axis=0), mass.T @ summary.means
    rest = mass * (total - mass)
    pairs = rest.sum(axis=0)
    products = (sums**2).sum(axis=1) - square @ mass**2
    each = ((square - summary.noise / rows) @ rest - products) / np.maximum(pairs, 1e-9)
    weight = pairs / (pairs + Checks.half_pairs)
    between = max(float(weight @ each) / max(weight.sum(), 1e-9), 0)
    return between, float(weight.sum()) if weight.sum() > 1e-6 else 0.0


def _variances(block: Settled, members: Floats, guess: float) -> Variances:
    """One block's variance ratio and between-well variance."""
    between, evidence = _spread(block.plain, members)
    # With few pairs of wells, the ratio is shrunk towards a usual value.
    share = evidence / (evidence + Checks.usual_evidence)
    variance_ratio = share * between / block.plain.noise + (1 - share) * Checks.usual_ratio
    between, _ = _spread(block.white, members)
    # Labelled wells are few, and wells scatter too little about their own calls.
    return Variances(variance_ratio, (between + guess) / 2 if evidence else guess)


def _some(indices: Ints) -> Ints:
    """At most `Checks.most_checks` of these indices, evenly spaced."""
    count = min(len(indices), Checks.most_checks)
    return indices[np.linspace(0, len(indices) - 1, count).astype(int)]


def _hidden_scores(
    fit: Fit, labels: Ints, aside: Flags, atypical: Floats, hidden: Ints
) -> dict[str, Floats]:
    """Every well's leave-one-out scores, with those of the `hidden` controls cross-validated.

    Leave-one-out is not enough for a control: its label leaks back through the self-training.
    """
    scores = {name: one.left_out.copy() for name, one in fit.scores.items()}
    if (fit.sample_weight[labels < 0] > 0).any():
        for fold in range(min(Checks.folds, len(hidden))):
            wells, fewer = hidden[fold :: Checks.folds], labels.copy()
            fewer[wells] = -1
            again = fit_plate(fit.summaries, fewer, aside, atypical, fit.calibration)
            if again is not None and len(again.trained) == len(fit.trained):
                for name, one in again.scores.items():
                    scores[name][wells] = one.left_out[wells]
    return scores


def _proba(rule: Rule, scores: Floats, rows: NDArray) -> Floats:
    return softmax(class_logits([(rule, scores, rows)]))


def _noisier_proba(rule: Rule, scores: Floats, rows: NDArray, factors: Floats) -> Floats:
    """Factors × wells × classes: the probabilities with each factor on the within-well variance.

    A mean's variance is between + within / rows, so a factor f is the same as rows / f. That lets
    one call of the rule serve all the factors.
    """
    fewer_rows = (rows / factors[:, None]).ravel()
    proba = _proba(rule, np.tile(scores, (len(factors), 1)), fewer_rows)
    return proba.reshape(len(factors), *scores.shape)


def _factor(agreement: Floats, classes: int, weight: Floats | float = 1) -> float:
    """The factor on a variance, from the posterior mean of its logarithm.

    `agreement` is `_FACTORS` × checks: each check's likelihood, to which some label noise is added.
    """
    likelihood = (1 - Checks.label_noise) * agreement + Checks.label_noise / classes
    fits = (weight * np.log(likelihood)).sum(axis=1)
    posterior = softmax(fits - Checks.factor_rate * np.abs(_LOG_FACTORS))
    return float(np.exp(posterior @ _LOG_FACTORS))


def _check_wells(rule: Rule, scores: Floats, rows: Ints, truth: Floats) -> float:
    """The factor on the between-well variance, from how well hidden controls are called."""
    proba = np.array([_proba(rule.scaled(between=factor), scores, rows) for factor in _FACTORS])
    return max(_factor((proba * truth).sum(axis=2), truth.shape[1]), 1.0)


def _check_rows(
    block: Settled, rule: Rule, scores: Floats, truth: Floats, trains: Flags
) -> tuple[float, float, int]:
    """The factor on the within-well variance, the lapses, and the confident rows that had them.

    A lapse is a confident error beyond those expected. All three come from calling single rows.
    A control's row should give its class, and any other should agree with the rest of its well.
    """
    counts, known = block.white.counts, truth.sum(axis=1) > 0
    chosen = _some(np.flatnonzero((trains & ((counts > 1) | known))[block.wells]))
    wells = block.wells[chosen]
    residuals = (block.rows[chosen] - block.white.means[wells]) * np.sqrt(
        block.whitening.variance_inflation
    )
    moves, others = residuals @ rule.weights, np.maximum(counts[wells] - 1, 1)

    def calls(factors: Floats) -> tuple[Floats, Floats]:
        rest = _noisier_proba(rule, scores[wells] - moves / others[:, None], others, factors)
        alone = _noisier_proba(rule, scores[wells] + moves, np.ones_like(wells), factors)
        return alone, np.where(known[wells, None], truth[wells], rest)

    # Rows of one well are correlated, so their sample weights sum to at most 2.
    weight = np.minimum(2 / np.bincount(wells, minlength=1)[wells], 1)
    factor = _factor(np.multiply(*calls(_FACTORS)).sum(axis=2), truth.shape[1], weight)
    factor = max(factor, 1.0)
    [alone], [rest] = calls(np.array([factor]))
    sure = np.minimum(alone.max(axis=1), rest.max(axis=1)) > Shared.called
    wrong = alone.argmax(axis=1) != rest.argmax(axis=1)
    surplus = max((wrong - 1 + (alone * rest).sum(axis=1))[sure].sum(), 0)
    return factor, float(surplus), int(sure.sum())

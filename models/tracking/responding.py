"""Whether each cell responds, and the share of a well's cells that do.

The share is that of a mixture, and no count of the cells that pass a threshold. So a cell that may
be only noisy counts in part. One that was lost early speaks against just those responses that would
have shown by then, as in a Kaplan–Meier estimate, and the others say how many come later.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # It imports `stats`, which is slow, on first use.
from scipy.special import expit, logit, softmax

from ..constants import Responders, Shared
from ..course import Phase
from ..stats import estimate_shares
from ..stats.arrays import Flags, Floats, Ints
from .evidence import RESPONSES, Evidence, Lines
from .kinetics import CellKinetics, kinetics_of
from .scatter import fit_scatter, sample_of, step_noise, without_spikes
from .sizes import Sizes, usual_least_change

_SURE = Responders.most_log_odds


@dataclass(frozen=True, eq=False)
class Answers:
    """Of one field's cells.

    Attributes
    ----------
    chance
        The probability that each responds.
    is_flat
        Whether its own values rule a response out.
    """

    chance: Floats
    is_flat: Flags
    kinetics: CellKinetics

    @property
    def is_changing(self) -> Flags:
        """Whether it surely responds."""
        return self.chance >= Responders.sure


@dataclass(frozen=True, eq=False)
class Responding:
    """A plate's answers.

    Attributes
    ----------
    fields
        Those of each field's cells. None if no cell has enough values.
    shares
        3 × wells: the responding share, and the ends of its 95% interval. NaN without a cohort.
    cells
        For each well, the size of its cohort.
    least_change
        A smaller change is no response.
    """

    fields: Sequence[Answers] | None
    shares: Floats
    cells: Ints
    least_change: float = np.nan


def fit_responding(
    fields: Sequence[Lines], wells: int, phase: Phase, least_change: float | None
) -> Responding:
    """Judge every cell of a plate with so many wells."""
    sizes = [lines.in_cohort.sum() for lines in fields]
    cells = np.bincount([lines.well for lines in fields], sizes, wells).astype(int)
    shares = np.full((3, wells), np.nan)
    if not any((lines.counts >= Responders.least_visits).any() for lines in fields):
        return Responding(None, shares, cells)
    span = _span(fields, least_change)
    rough_noise = max(step_noise([lines.values for lines in fields]), Responders.finest * span)
    as_seen, whole = fields, sample_of(fields)
    fields = [without_spikes(lines, rough_noise) for lines in fields]
    has_enough = any((lines.counts >= Responders.least_visits).any() for lines in fields)
    sample = sample_of(fields) if has_enough else whole
    scatter = fit_scatter(sample, phase, rough_noise, span)
    noise = scatter.noise
    of_sample = Evidence.joined([Evidence.of(one, phase, noise, scatter.drift) for one in sample])
    least = (least_change or usual_least_change(fields, of_sample, noise, span)) / noise
    prior = Sizes.learned(of_sample, least, span / noise)

    evidence = [Evidence.of(lines, phase, noise, scatter.drift) for lines in fields]
    odds = np.concatenate([prior.odds(one) for one in evidence])
    of_well = np.concatenate([np.full(len(lines.values), lines.well) for lines in fields])
    in_cohort = np.concatenate([lines.in_cohort for lines in fields])
    pseudo_counts = np.full(len(RESPONSES), Responders.prior_cells / len(RESPONSES))
    of_plate = _timings(odds[in_cohort], pseudo_counts).sum(axis=0) + pseudo_counts
    log_odds, chance = np.zeros((2, len(odds)))
    for well in np.unique(of_well):
        rows = np.flatnonzero(of_well == well)
        teaches = in_cohort[rows]
        own = np.zeros((len(rows), len(RESPONSES)))
        own[teaches] = _timings(odds[rows[teaches]], _as_prior(of_plate))
        # No cell is judged by a prior that it has taught itself.
        priors = own.sum(axis=0) - own + _as_prior(np.maximum(of_plate - own, pseudo_counts))
        odds[rows] *= priors / priors.sum(axis=1, keepdims=True)
        log_odds[rows] = np.log(odds[rows].sum(axis=1))
        shares[:, well], usual = _share(log_odds[rows[teaches]])
        chance[rows] = expit(log_odds[rows] + logit(usual))
    is_flat = np.maximum(chance, expit(log_odds)) <= 1 - Responders.sure
    # A value that stands alone may be a wrong outline, but it may also be a brief event.
    least_noise = least * noise / Responders.spike
    is_flat &= np.concatenate(
        [without_spikes(lines, least_noise).counts == lines.counts for lines in as_seen]
    )

    answers = []
    ends = np.cumsum([len(lines.values) for lines in fields])
    for lines, own, end in zip(fields, evidence, ends, strict=True):
        rows = slice(end - len(lines.values), end)
        weights = odds[rows] / odds[rows].sum(axis=1, keepdims=True)
        kinetics = kinetics_of(lines, phase, scatter, own, weights, chance[rows], span)
        answers.append(Answers(chance[rows], is_flat[rows], kinetics))
    return Responding(answers, shares, cells, least * noise)


def _span(fields: Sequence[Lines], least_change: float | None) -> float:
    """The range within which a cell's values may move. Debris does not count."""
    values = np.concatenate([lines.values.ravel() for lines in fields])
    low, high = np.nanquantile(values, (Responders.finest, 1 - Responders.finest))
    return max(float(high - low), least_change or 0) or float(np.nanmax(abs(values))) or 1.0


def _as_prior(counts: Floats) -> Floats:
    return Responders.prior_cells * counts / counts.sum(axis=-1, keepdims=True)


def _timings(odds: Floats, pseudo_counts: Floats) -> Floats:
    """Cells × responses: the chance of each, once the cells have shown how common each one is."""
    likelihoods = np.column_stack([odds, np.ones(len(odds))])
    start = np.append(pseudo_counts / pseudo_counts.sum(), 1)
    counts = np.append(pseudo_counts, 1)
    weights = estimate_shares(likelihoods, counts, rounds=Responders.rounds, start=start)
    return odds * weights[:-1] / (likelihoods @ weights)[:, None]


def _share(log_odds: Floats) -> tuple[tuple[float, float, float], float]:
    """The likeliest share with its likelihood-ratio interval, and its mean under an even prior."""
    grid = np.linspace(0, 1, Responders.shares)
    chances = expit(log_odds.clip(-_SURE, _SURE))[:, None]
    logs = np.log(chances * grid + (1 - chances) * (1 - grid)).sum(axis=0)
    mean = float(np.clip(softmax(logs) @ grid, grid[1], grid[-2]))
    possible = grid[2 * (logs.max() - logs) <= scipy.stats.chi2.isf(2 * Shared.tail, 1)]
    if not len(log_odds):
        return (np.nan, np.nan, np.nan), mean
    # Cells that say nothing leave every share as likely as any other.
    likeliest = mean if len(possible) == len(grid) else float(grid[logs.argmax()])
    low = max(possible[0] - Responders.mistaken, 0)
    return (likeliest, low, possible[-1]), mean

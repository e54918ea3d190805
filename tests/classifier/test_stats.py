import numpy as np
import pytest
from scipy import stats

from nextfield.models.screen.axes import _log_t
from nextfield.models.stats import Rows, estimate_share, estimate_shares


def test_shares_are_recovered_from_overlapping_components():
    rng = np.random.default_rng(0)
    samples = rng.normal(rng.choice([0, 2, 5], 5000, p=[0.7, 0.2, 0.1]))
    likelihoods = stats.norm.pdf(samples[:, None], [0, 2, 5])

    assert estimate_shares(likelihoods, np.ones(3), rounds=50) == pytest.approx(
        [0.7, 0.2, 0.1], abs=0.02
    )


def test_a_share_is_the_posterior_mean_when_every_sample_is_plain():
    plain = np.array([900.0] * 3 + [-900.0] * 7)

    assert estimate_share(plain, 0.1, 10, rounds=2, start=0.5) == pytest.approx((3 + 1) / 20)
    assert estimate_share(plain[:0], 0.1, 10, rounds=2, start=0.5) == pytest.approx(0.1)


def test_refits_grow_rarer_and_never_lag_far():
    rows, dues = Rows(), set()
    for field in range(1000):
        rows.append(field % 7, np.zeros((2, 3), np.float32))
        dues.add(rows.due)
        assert field + 1 <= 1.15 * rows.due

    assert len(dues) < np.log(1000) / np.log(1.15)
    assert rows.rows(3)[1].tolist() == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize("freedom", [0.9, 4, 30])
def test_a_screens_bayes_factor_uses_whole_densities(freedom):
    z = np.linspace(-8, 8, 9)

    assert _log_t(z, freedom) == pytest.approx(stats.t.logpdf(z, freedom))

"""The strategies by the names that a plan uses."""

from collections.abc import Callable

from ..stats.arrays import Floats
from .baseline import random
from .committee import kl_divergence, vote_entropy
from .error_reduction import expected_error
from .model_change import gradient_length, variance_reduction
from .uncertainty import entropy, least_confident, margin

STRATEGIES: dict[str, Callable[..., Floats]] = {
    strategy.__name__.replace("_", "-"): strategy
    for strategy in (
        expected_error,
        least_confident,
        margin,
        entropy,
        vote_entropy,
        kl_divergence,
        gradient_length,
        variance_reduction,
        random,
    )
}

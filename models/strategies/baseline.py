"""The strategy that the others have to beat."""

from ..stats.arrays import Floats
from .pool import Pool


def random(pool: Pool) -> Floats:
    """A uniform draw from [0, 1) for each row: passive learning, in the words of Settles (2009)."""
    return pool.rng.random(len(pool))

"""What a screen's mistakes cost."""

MISS_COST = 4.0
"""A missed hit costs as much as this many false ones."""

LEAST_HIT = 1 / (1 + MISS_COST)
"""Above this probability, passing a well over is expected to cost more than following it up."""

"""Segmenters that other packages have installed, which a plan picks by name."""

from importlib.metadata import entry_points

from ..errors import InputError
from .settings import Segmenter

GROUP = "nextfield.segmenters"


def installed_segmenters() -> list[str]:
    """The names that `segmentation.use` can take. None of their code is loaded."""
    return sorted(entry_points(group=GROUP).names)


def load_segmenter(name: str) -> Segmenter:
    """The segmenter that an installed package offers under this name, in any letter case."""
    found = [one for one in entry_points(group=GROUP) if one.name.casefold() == name.casefold()]
    if not found:
        others = ", ".join(installed_segmenters())
        raise InputError(
            f"segmentation.use: no installed package offers the segmenter '{name}'. Install it "
            f"into nextfield's environment{f', or choose from: {others}' if others else ''}."
        )
    if len(targets := sorted({one.value for one in found})) > 1:
        raise InputError(
            f"segmentation.use: '{name}' stands for {' and '.join(targets)}. Uninstall one."
        )
    try:
        segmenter = found[0].load()
    except Exception as error:
        raise InputError(
            f"segmentation.use: '{name}' could not be loaded ({type(error).__name__}: {error}). "
            "Install its package again, with all that it needs."
        ) from error
    if not callable(segmenter):
        raise InputError(f"segmentation.use: '{name}' is {targets[0]}, which is not a function.")
    return segmenter

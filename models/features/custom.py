"""Users' own segmenters and feature functions: naming them, and checking what they return."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from .families import Columns
from .settings import FeatureFunction, Segmenter

# Columns of a cell table that say which cell a row is, or what became of it.
_NOT_FEATURES = frozenset({"label", "cell", "well", "field", "x_um", "y_um", "call", "confidence"})


def name_of(function: Callable[..., Any]) -> str:
    """``module:name`` of a function, or of the class of another callable."""
    if isinstance(function, partial):
        return f"{name_of(function.func)} (partial)"
    if hasattr(function, "__qualname__"):
        return f"{function.__module__}:{function.__qualname__}"
    return f"{name_of(type(function))} (instance)"


class _ByNameOrRole(dict[str, NDArray[Any]]):
    """Images by channel. A role stands for its channel, since a package cannot know the names."""

    def __init__(self, images: Mapping[str, NDArray[Any]], roles: Mapping[str, str]) -> None:
        super().__init__(images)
        self._of_role = {roles[name]: images[name] for name in reversed(self)}

    def __missing__(self, role: str) -> NDArray[Any]:
        return self._of_role[role]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or key in self._of_role

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401 - this is `get`


def cells_of(
    segmenter: Segmenter, images: Mapping[str, NDArray[Any]], roles: Mapping[str, str]
) -> NDArray[np.int64]:
    """The segmenter's label image, checked."""
    who = f"The segmenter {name_of(segmenter)}"
    result = _call(who, segmenter, _ByNameOrRole(_copies(images), roles))
    shape = next(iter(images.values())).shape
    if not hasattr(result, "shape") or tuple(result.shape) != shape:
        found = (
            f"shape {tuple(result.shape)}" if hasattr(result, "shape") else type(result).__name__
        )
        raise InputError(f"{who} returned {found}. Return one label image of shape {shape}.")
    labels = np.asarray(result)
    if labels.dtype == bool:
        raise InputError(
            f"{who} returned a mask of True and False. "
            "Give each cell a number of its own, as skimage.measure.label does."
        )
    if labels.dtype.kind not in "uif" or not (
        ((labels >= 0) & (labels < 2.0**53)).all()
        and (labels.dtype.kind != "f" or (labels % 1 == 0).all())
    ):
        raise InputError(
            f"{who} returned values that are not whole numbers from 0 up. "
            "Use 0 for the background and 1, 2, ... for the cells."
        )
    return labels.astype(np.int64)


def features_of(
    function: FeatureFunction,
    images: Mapping[str, NDArray[Any]],
    labels: NDArray[Any],
    cell_ids: NDArray[np.int64],
) -> Columns:
    """The function's table, checked, with its rows in the order of `cell_ids`."""
    who = f"The feature function {name_of(function)}"
    result = _call(who, function, _copies(images), labels.copy())
    try:
        table = pd.DataFrame(result)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{who} returned a {type(result).__name__} that is no table ({error}). "
            "Return a DataFrame, a mapping of columns or a 2-D array."
        ) from error
    if len(table) != len(cell_ids):
        raise InputError(
            f"{who} returned {len(table)} rows for {len(cell_ids)} cells. "
            "Return one row for each label above 0, in rising order."
        )
    table.columns = [f"feature_{c}" if isinstance(c, int) else str(c) for c in table.columns]
    table.columns = [c.lower() if c.lower() in _NOT_FEATURES else c for c in table.columns]
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{who} returned two columns named {twice!r}. Rename one.")
    if key := next((name for name in ("label", "cell") if name in table), None):
        table = table.set_index(key)
    if set(table.index) == set(cell_ids):
        table = table.loc[cell_ids]
    elif table.index.name in ("label", "cell"):
        raise InputError(
            f"{who} returned {table.index.name!r} values that are not the label image's. "
            "Give each row its cell's label, or leave that column out."
        )
    columns = {}
    for name in (name for name in table.columns if name not in _NOT_FEATURES):
        try:
            values = table[name].to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{who} returned a column {name!r} that does not hold numbers. Leave it out."
            ) from error
        columns[name] = np.where(np.abs(values) <= np.finfo(np.float32).max, values, np.nan)
    if not columns:
        raise InputError(f"{who} returned no feature. Return at least one column of numbers.")
    return columns


def _copies(images: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """A function that works in place must not change the pixels that are being saved."""
    return {name: image.copy() for name, image in images.items()}


def _call(who: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        raise InputError(
            f"{who} failed with {type(error).__name__}: {error}. Try it on one field by itself."
        ) from error

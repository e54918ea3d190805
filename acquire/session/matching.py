"""Whether a saved model's features mean the same as those about to be measured."""

import math
from collections.abc import Mapping
from typing import Any

from ...models.classifier import SavedModel
from ...models.features import OUTLINE_ROLES
from ..goals import parts_for
from ..plan import Plan, listing

_EITHER = "well or cell"
_PIXEL_SIZE_TOLERANCE = 0.05
_REMEDIES = {
    "version": "Replay the model's session with this nextfield, to renew the model",
    "features": "Copy `features` from the model's plan",
    "segmentation": "Copy `segmentation` from the model's plan",
    "stacks": "Take stacks in the same channels, with the same `z.measure`",
    "per_cell": "Use the same `unit`, and `cells_where` only if the model had it",
    "segmenter": "Use the same segmenter",
    "feature_function": "Use the same feature function",
}


def unit_of(plan: Plan) -> str:
    """What a plan's model must be of. Cells that are followed can be called by one of either."""
    return _EITHER if plan.follows_cells else parts_for(plan).unit


def mismatches(
    model: SavedModel, description: Mapping[str, Any], unit: str | None = None
) -> list[str]:
    """Each difference that would make the model's calls wrong, with its remedy."""
    trained = model.description
    if not model.columns:
        return ["it has learned nothing, since its session had no classes or no cells."]
    if unit == "well" and trained.get("unit") == "cell":
        return ["it was trained on single cells. Set unit: cell, or use a model of wells."]
    if ("columns" in trained) != ("columns" in description):
        source = "a cell table" if "columns" in trained else "images"
        return [f"it was trained on {source}. Give it {source}."]
    if "columns" in trained:
        missing = [name for name in model.columns if name not in description["columns"]]
        return [f"the table lacks the features {listing(missing)}. Add them."] if missing else []
    found = []
    roles = {*description["channels"].values()}
    if unit == _EITHER and not roles.isdisjoint(OUTLINE_ROLES):  # Those give single cells anyway.
        trained = {**trained, "per_cell": description["per_cell"]}
    if unit == _EITHER and trained.get("unit") == "cell" and "reference" in roles:
        found.append(
            "a time course cannot use a model of single cells that has a reference channel. Use a "
            "model of wells, or controls."
        )
    if trained["channels"] != description["channels"]:
        found.append(
            f"it was trained on the channels {_channels(trained)}, not {_channels(description)}. "
            "Use the same names and roles."
        )
    then_um, now_um = trained["pixel_size_um"], description["pixel_size_um"]
    if not math.isclose(then_um, now_um, rel_tol=_PIXEL_SIZE_TOLERANCE):
        found.append(
            f"it was trained at a pixel size of {then_um:g} µm, not {now_um:g} µm. "
            "Use the same objective and binning."
        )
    if trained.get("corrected", []) != description.get("corrected", []):
        then, now = (
            listing(one.get("corrected", [])) or "no channel" for one in (trained, description)
        )
        found.append(
            f"it was trained with dark or flat images for {then}, and here {now} has them. "
            "Correct the same channels, through a plan's `dark` and `flat`."
        )
    found += [
        f"it was trained with {key} {trained.get(key)}, not {description.get(key)}. {remedy}."
        for key, remedy in _REMEDIES.items()
        if _plain(trained.get(key)) != _plain(description.get(key))
    ]
    return found


def _plain(value: Any) -> Any:
    """A function's name without its module, which is `__main__` when that is run as a script."""
    return value.rpartition(":")[2] if isinstance(value, str) else value


def _channels(description: Mapping[str, Any]) -> str:
    return listing(f"{name} ({role})" for name, role in description["channels"].items())

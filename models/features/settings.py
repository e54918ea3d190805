"""The plan's `features:` and `segmentation:`. Light, so that reading a plan stays quick."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any, Literal, get_args

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

Role = Literal["pattern", "nuclei", "cells", "reference", "transmitted"]
ROLES: tuple[Role, ...] = get_args(Role)
OUTLINE_ROLES: tuple[Role, ...] = ("nuclei", "cells")
"""The channels in which single cells are found."""
MAIN_ROLES: tuple[Role, ...] = ("pattern", *OUTLINE_ROLES)
"""The channels that tell whether a field holds cells that can be measured."""
Projection = Literal["max", "mean", "sharpest"]
"""How a z-stack is made into the one picture that is measured."""
Segmenter = Callable[[Mapping[str, NDArray[Any]]], Any]
"""Maps ``{channel: image}`` to a label image."""
FeatureFunction = Callable[[Mapping[str, NDArray[Any]], NDArray[Any]], Any]
"""Maps ``{channel: image}`` and a label image to a table with a row per cell."""

FAMILY_NAMES = (
    *("objects", "edges", "hull", "skeleton", "zernike", "haralick", "multiscale", "pftas", "tas"),
    *("lbp", "morphology", "intensity", "texture", "patterns", "bands", "curvature"),
    *("dna", "overlap", "compartments", "colocalisation"),
)
SET_NAMES = (
    *("default", "SLF1", "SLF2", "SLF3", "SLF4", "SLF7", "SLF7DNA", "SLF8", "SLF12", "SLF13"),
    *("SLF21", "SLF33", "SLF34"),
)


class FeatureSettings(BaseModel):
    """Which features to measure. A bare name or a list stands for `use`.

    Attributes
    ----------
    use
        Named sets and families, in any letter case. Their union is measured.
    zernike_radius_um
        The radius of the disc on which Zernike moments are taken. It should hold a cell.
    haralick_levels
        Grey levels of the `haralick` family.
    lbp_radius_px, lbp_points
        The circle that the `lbp` family samples.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    use: tuple[str, ...] = Field(default=("default",), min_length=1)
    zernike_radius_um: float = Field(default=34.5, gt=0)
    haralick_levels: int = Field(default=32, ge=2, le=256)
    lbp_radius_px: float = Field(default=1, ge=1, le=32)
    lbp_points: int = Field(default=8, ge=4, le=12)

    @model_validator(mode="before")
    @classmethod
    def _accept_names(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str | list | tuple) else value

    @field_validator("use", mode="before")
    @classmethod
    def _accept_one_name(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("use")
    @classmethod
    def _spell(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        known = {name.lower(): name for name in SET_NAMES + FAMILY_NAMES}
        for name in names:
            if name.strip().lower() not in known:
                close = get_close_matches(name.lower(), known, n=1)
                hint = f"Did you mean {known[close[0]]}? " if close else ""
                raise ValueError(
                    f"{name!r} is no feature set or family. {hint}"
                    f"Sets: {', '.join(SET_NAMES)}. Families: {', '.join(FAMILY_NAMES)}"
                )
        return tuple(dict.fromkeys(known[name.strip().lower()] for name in names))


class SegmentationSettings(BaseModel):
    """How cells are found. A bare name stands for `use`.

    Attributes
    ----------
    use
        The name of an installed segmenter, which takes the place of the built-in one.
    nucleus_diameter_um
        A typical nucleus. By default it is estimated from each image.
    cell_reach
        How far a cell's region extends beyond its nucleus, in typical nuclear diameters.
    split_touching
        Whether nuclei that touch are cut apart at their neck.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    nucleus_diameter_um: float | None = Field(default=None, gt=0, le=1000)
    cell_reach: float = Field(default=1, ge=0, le=10)
    split_touching: bool = True
    use: str | None = Field(default=None, min_length=1, max_length=200)

    @model_validator(mode="before")
    @classmethod
    def _accept_a_name(cls, value: Any) -> Any:
        return {"use": value.strip()} if isinstance(value, str) else value

"""From a plan to its specimen."""

from collections.abc import Sequence

from ..errors import InputError
from ..plan import Channel, Plan
from .cell_table import CellTable
from .picture_sheet import PictureSheet
from .pictures import RecordedPictures
from .protocol import Specimen
from .synthetic import SyntheticPlate
from .synthetic.sheet import SyntheticSheet


def open_specimen(
    plan: Plan, objective: str | None = None, channels: Sequence[Channel] | None = None
) -> Specimen:
    """The plan's specimen, with its tables and the headers of its pictures checked.

    It is seen through the plan's own objective and in its channels, unless others are given.
    """
    spec = plan.specimen
    if spec is None:
        raise InputError(
            "The plan has no `specimen`. Add `images:`, `cells:` or `synthetic:` under that key."
        )
    if objective and not plan.objective:
        raise InputError(
            "survey.session: that session's plan names no objective, so its specimen cannot be "
            "viewed through another. Run it with one, such as objective: 10x."
        )
    is_sheet = objective or plan.survey or (plan.objective and spec.synthetic)
    if is_sheet and plan.objective and not spec.cells:
        kind = PictureSheet if spec.images else SyntheticSheet
        return kind(plan, objective or plan.objective, channels or plan.channels)
    if spec.images is not None:
        return RecordedPictures(
            spec.images, plan.channels, pixel_size_um=spec.pixel_size_um, bit_depth=spec.bit_depth
        )
    if spec.cells is not None:
        return CellTable(
            spec.cells,
            plan.pattern.name,
            fields_per_well=plan.fields_per_well,
            pixel_size_um=spec.pixel_size_um,
        )
    return SyntheticPlate(plan)

"""A synthetic plate under `conditions`: replicates hold the same, and doses move the protein."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from ...plan import Condition, Conditions, Layout
from ...plan.map_marks import Columns
from ...plan.synthetic import CurveShape, DoseSpec
from .dealing import Contents, Population
from .draws import generator

_DOSES_NM = (0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
_POSITIVE = "positive control"
# The share of the protein that has moved: without any compound, and at a full response.
RESTING, FULL = 0.1, 0.6


def own_layout(
    spec: Conditions,
    layout: Layout,
    replicates: int,
    contents: Mapping[str, Contents],
    controls: Mapping[str, str],
) -> Columns:
    """The columns of a plate map, for a plan that names no file. Replicates hold one class."""
    members = defaultdict(list)
    for well in layout.wells:
        if well.name not in controls:
            members[contents[well.name].name].append(well.name)
    sets = [
        its[k : k + replicates] for its in members.values() for k in range(0, len(its), replicates)
    ]
    # In the order of their first wells, so that no name gives a class away.
    names = {well: f"sample {k + 1}" for k, its in enumerate(sorted(sets)) for well in its}
    return dict.fromkeys(spec.by, names)


def own_doses(spec: Conditions, layout: Layout, replicates: int) -> Columns:
    """The same for dose series. Each row has the doses in order, and a positive control last."""
    compounds, doses = {}, {}
    for number, well in enumerate(layout.wells):
        width = layout.columns or len(_DOSES_NM) + 1
        row, column = divmod(number, width) if well.row is None else (well.row, well.column or 0)
        compounds[well.name] = f"compound {row // replicates + 1}"
        if column < width - 1:
            step = round(column * (len(_DOSES_NM) - 1) / max(width - 2, 1))
            doses[well.name] = f"{_DOSES_NM[step]} nM"
        else:
            compounds[well.name] = _POSITIVE
    return dict.fromkeys(spec.by, compounds) | {str(spec.dose): doses}


def alike(
    contents: Mapping[str, Contents],
    conditions: Mapping[str, Condition],
    controls: Mapping[str, str],
) -> dict[str, Contents]:
    """Each clean well gets what the first of its replicates holds, or their control."""
    first: dict[Condition, Contents] = {}
    wells = [well for well in conditions if contents[well].kind in ("clean", "toxic")]
    for well in sorted(wells, key=lambda well: well not in controls):
        first.setdefault(conditions[well], contents[well])
    return dict(contents) | {w: first[conditions[w]] for w in wells if w not in controls}


def dosed(
    spec: DoseSpec, seed: int, layout: Layout, conditions: Mapping[str, Condition]
) -> dict[str, Contents]:
    """What each well holds at its dose. One that has a compound but no dose responds in full."""
    series = defaultdict(set)
    for condition in conditions.values():
        if condition.dose:
            series[condition.by].add(np.log(condition.dose))
    contents = {}
    for well in layout.wells:
        condition, response, kind = conditions.get(well.name), 0.0, "clean"
        if condition and condition.dose:
            number, logs = list(series).index(condition.by), series[condition.by]
            shape = spec.curves[number % len(spec.curves)]
            way = (
                (np.log(condition.dose) - min(logs)) / (max(logs) - min(logs))
                if len(logs) > 1
                else 1
            )
            response = _response(shape, way, generator(seed, "potency", number).uniform(0.35, 0.55))
            kind = "toxic" if shape == "toxic" and way == 1 else kind
        elif condition and condition.dose is None:
            response = 1.0
        moved = RESTING + (FULL - RESTING) * response
        name = spec.responding if response > 0.5 else spec.resting
        population = Population(name, 1, {spec.resting: 1 - moved, spec.responding: moved})
        contents[well.name] = Contents(name, (population,), kind)
    return contents


def dose_controls(spec: DoseSpec, conditions: Mapping[str, Condition]) -> dict[str, str]:
    """The vehicle's wells and the positive controls, as a plate map would mark them."""
    return {
        well: spec.resting if condition.dose == 0 else spec.responding
        for well, condition in conditions.items()
        if not condition.dose
    }


def _response(shape: CurveShape, way: float, middle: float) -> float:
    """The share of a full response, `way` along the logarithm of the doses."""
    if shape == "flat":
        return 0.0
    rise = expit(
        (6 if shape == "shallow" else 11) * (way - (1.0 if shape == "partial" else middle))
    )
    return float(rise * (expit(20 * (0.9 - way)) if shape == "bell" else 1))

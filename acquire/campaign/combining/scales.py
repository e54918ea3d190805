"""Puts each plate's readout on the scale of its own controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # It imports `stats`, which is slow, on first use.

from ....models.blocks import INTENSITY
from ....models.constants import Readouts
from ....models.stats.arrays import Flags, Floats, Ints
from ...errors import InputError
from ...plan import listing, name_key
from ...quantities.places import strata_of
from ...report.readout import counts_cells
from ...results import SessionView
from ...stages.readout import untreated_wells


@dataclass(frozen=True, eq=False)
class Scale:
    """For each well of a plate: (value − zero) / one is the normalised value."""

    zero: Floats
    one: Floats
    spans_controls: bool = False
    """Whether it runs from one class of controls to the other."""

    def of(self, table: pd.DataFrame, wells: Ints) -> pd.DataFrame:
        """A table of values on this scale. Each of its rows goes by one of these wells."""
        zero, one, table = self.zero[wells], self.one[wells], table.copy()
        if "value" in table:
            table["raw_value"] = table["value"]
            table["value"] = (table["value"] - zero) / one
            table["standard_error"] /= abs(one)
        if "median" in table:
            table["median"] = (table["median"] - zero) / one
        for difference in table.columns.intersection(["change", "trend", "per_dose"]):
            table[difference] = table[difference].astype(float) / one
        if "hill" in table:
            table["hill"] *= np.sign(one)
        for low, high, shift in (
            ("low", "high", zero),
            ("bottom", "top", zero),
            ("change_low", "change_high", 0),
        ):
            if low in table:
                ends = np.sort(
                    [(table[end].to_numpy(float) - shift) / one for end in (low, high)], axis=0
                )
                table[low], table[high] = ends
        return table


def scales_of(sessions: Mapping[str, SessionView]) -> tuple[dict[str, Scale], str]:
    """Each plate's scale, and in words what the values then are.

    Raises
    ------
    InputError
        If some plates have the controls for it, and others lack them.
    """
    classes = [
        {name_key(name): name for name in one.state.controls.values()} for one in sessions.values()
    ]
    untreated = {name: untreated_wells(one.state.started) for name, one in sessions.items()}
    has_untreated = any(wells.any() for wells in untreated.values())
    members = {
        key: {name: _of_class(one, key) for name, one in sessions.items()} for key in classes[0]
    }
    first = next(iter(sessions.values()))
    counts = counts_cells(first)
    has_two = len(classes[0]) == 2 and all(one.keys() == classes[0].keys() for one in classes)
    if has_two and not (counts and has_untreated) and not _look_alike(sessions, *members.values()):
        levels = {key: _levels(sessions, wells, classes[0][key]) for key, wells in members.items()}

        def rank(key: str) -> tuple[int, float]:
            """The class of the untreated wells comes first, or else the lower one."""
            shared = sum(int((members[key][name] & untreated[name]).sum()) for name in sessions)
            return -shared, float(np.nanmean(np.concatenate([*levels[key].values()])))

        zero, one = sorted(levels, key=rank)
        scales = {
            name: Scale(levels[zero][name], levels[one][name] - levels[zero][name], True)
            for name in sessions
        }
        words = f"0 at each plate's {classes[0][zero]} controls and 1 at its {classes[0][one]} ones"
    elif has_untreated:
        levels = _levels(sessions, untreated, "untreated")
        # A lamp or a stain changes intensities by a factor, and so does the seeding a count.
        if counts or next(iter(first.readouts)).casefold().startswith(INTENSITY):
            scales = {name: Scale(0 * level, level) for name, level in levels.items()}
            words = "multiples of each plate's untreated wells"
        else:
            scales = {name: Scale(level, 1 + 0 * level) for name, level in levels.items()}
            words = "differences from each plate's untreated wells"
    else:
        sizes = {name: len(one.state.wells) for name, one in sessions.items()}
        scales = {name: Scale(np.zeros(size), np.ones(size)) for name, size in sizes.items()}
        words = "as measured, since the plates share no controls to normalise them to"
        if has_two:
            words = "as measured, since the two classes of controls do not differ in them"
    if flat := [name for name, scale in scales.items() if (scale.one == 0).any()]:
        raise InputError(
            f"The controls of {listing(flat)} span nothing, so they give no scale. Leave it out."
        )
    return scales, f"Values are {words}."


def _look_alike(
    sessions: Mapping[str, SessionView], one: Mapping[str, Flags], other: Mapping[str, Flags]
) -> bool:
    """Whether on most plates Student's test cannot tell two classes of controls apart.

    They were then chosen for another readout, and the gap between them is only noise.
    """
    alike = 0
    for name, session in sessions.items():
        values = session.wells["value"].to_numpy(float)
        first, second = (values[members[name] & np.isfinite(values)] for members in (one, other))
        if min(len(first), len(second)) > 1 and first.var() + second.var() > 0:
            of_each = [(own.mean(), own.std(ddof=1), len(own)) for own in (first, second)]
            test: Any = scipy.stats.ttest_ind_from_stats(*of_each[0], *of_each[1])
            alike += test.pvalue > 2 * Readouts.tail
    return 2 * alike > len(sessions)


def _of_class(session: SessionView, key: str) -> Flags:
    controls = session.state.controls
    return np.array([name_key(controls.get(well, "")) == key for well in session.state.wells])


def _levels(
    sessions: Mapping[str, SessionView], members: Mapping[str, Flags], what: str
) -> dict[str, Floats]:
    """For each well, the median of these wells of its plate or, under `within`, of its stratum."""
    levels = {}
    for name, session in sessions.items():
        values, strata = (
            session.wells["value"].where(members[name]),
            strata_of(session.state.started),
        )
        levels[name] = values.groupby(strata).transform("median").to_numpy(float)
        if np.isnan(levels[name]).all():
            raise InputError(
                f"{name} has no value for any {what} control, so it cannot be normalised like the "
                "other plates. Resume it, or leave it out."
            )
    return levels

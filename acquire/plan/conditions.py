"""What was done to each well, read from the user's own columns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..errors import InputError
from .doses import VEHICLE, Unit, convert, read_doses, unit_in_header
from .limits import MAX_DOSES
from .map_marks import UNKNOWN, Columns
from .platemap import Condition, read_columns, spelled_alike
from .settings import Conditions
from .tables import header_key
from .text import listing, suggestion

_UNIT_COLUMNS = ("unit", "units", "doseunit", "doseunits", "concentrationunit", "concunit")


def read_conditions(
    spec: Conditions, path: Path, sheet: str | None, plate: str | None
) -> tuple[dict[str, Condition], Columns]:
    """Each well's condition, and all the file's columns."""
    _, columns, _ = read_columns(path, sheet, plate)
    return conditions_in(spec, columns, path), columns


def conditions_in(spec: Conditions, columns: Columns, source: object) -> dict[str, Condition]:
    """The condition of each well that has one. A series' doses come in its commonest unit."""
    by = [spelled_alike(_filled(columns[_find(name, columns, source)]), source) for name in spec.by]
    wells = dict.fromkeys(well for column in by for well in column)
    doses: dict[str, tuple[float, Unit]] = {}
    if spec.dose:
        name = _find(spec.dose, columns, source)
        units = next((columns[one] for one in columns if header_key(one) in _UNIT_COLUMNS), {})
        doses = read_doses(columns[name], units, unit_in_header(name), source)
        if compounds := [column for k, column in enumerate(by) if k != spec.within_at]:
            doses |= dict.fromkeys(_solvent_wells(compounds[-1], doses), (0.0, Unit("", "")))
        if not any(amount for amount, _ in doses.values()):
            raise InputError(f"{source}: the column {name} holds no dose above 0. Check its name.")
        if by and (
            nameless := [w for w, (amount, _) in doses.items() if amount and w not in wells]
        ):
            raise InputError(
                f"{source}: {listing(nameless)} has a dose, but nothing under {listing(spec.by)}. "
                "Fill in every line, also where it repeats the one above."
            )
        wells |= dict.fromkeys(doses)
    if not wells:
        raise InputError(f"{source}: no well has an entry under {listing(spec.by)}. Fill them in.")
    series: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for well in wells:
        series[tuple(column.get(well, "") for column in by)].append(well)
    conditions = {}
    for key, its in series.items():
        unit = _common_unit(key, {w: doses[w] for w in its if w in doses and doses[w][0]}, source)
        for well in its:
            amount, own = doses.get(well, (None, unit))
            dose = convert(amount, own, unit) if amount and own.name else amount
            conditions[well] = Condition(by=key, dose=dose, unit=unit.name)
        if (count := len({conditions[well].dose for well in its})) > MAX_DOSES:
            raise InputError(
                f"{source}: {' '.join(key) or 'the series'} has {count} doses, and the limit is "
                f"{MAX_DOSES}. Check the dose column, or round the doses."
            )
    return conditions


def _solvent_wells(
    compounds: Mapping[str, str], doses: Mapping[str, tuple[float, Unit]]
) -> list[str]:
    """The wells of a solvent, whose amount is no dose unless it comes as a series."""
    amounts: dict[str, set[float]] = defaultdict(set)
    for well, name in compounds.items():
        amounts[name] |= {doses[well][0]} - {0} if well in doses else set()
    return [
        w for w, name in compounds.items() if VEHICLE.fullmatch(name) and len(amounts[name]) < 2
    ]


def _filled(texts: Mapping[str, str]) -> dict[str, str]:
    return {well: text for well, text in texts.items() if not UNKNOWN.fullmatch(text)}


def _find(wanted: str, columns: Columns, source: object) -> str:
    """The column of this name in any spelling, also with a unit after it."""
    keys = {name: header_key(name) for name in columns}
    bare = {name: header_key(name.rpartition(unit_in_header(name) or "\0")[0]) for name in columns}
    for matches in (
        [name for name in columns if name == wanted],
        [name for name in columns if keys[name] == header_key(wanted)],
        [name for name in columns if bare[name].rstrip("([") == header_key(wanted)],
    ):
        if len(matches) == 1:
            return matches[0]
    raise InputError(f"{source} has no column '{wanted}'. {suggestion(wanted, columns)}")


def _common_unit(
    series: Iterable[str], doses: Mapping[str, tuple[float, Unit]], source: object
) -> Unit:
    uses = Counter(unit for _, unit in doses.values() if unit.name)
    name = " ".join(series).strip() or "the series"
    if len({unit.kind for unit in uses}) > 1:
        raise InputError(
            f"{source}: the doses of {name} are in {listing(unit.name for unit in uses)}, which "
            "cannot be converted into each other. Use one kind of unit for a series."
        )
    bare = [well for well, (_, unit) in doses.items() if not unit.name]
    if bare and len({unit.size for unit in uses}) > 1:
        raise InputError(
            f"{source}: the dose in {listing(bare)} has no unit, and the others of {name} are in "
            f"{listing(unit.name for unit in uses)}. Add its unit."
        )
    return max(uses, key=lambda unit: (uses[unit], -unit.size), default=Unit("", ""))

"""Doses as people type them: `0`, `DMSO`, `10 nM`, `0,5 µM`."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import InputError
from .map_marks import UNKNOWN
from .tables import numbers

VEHICLE = re.compile(
    r"(?i)([\d.,]+ ?% ?)?(dmso|vehicle|veh|untreated|unstimulated|mock|none|no drug|water|h2o|pbs"
    r"|medium|media|ethanol|etoh|methanol|meoh|buffer|solvent)( (only|alone|control|ctrl))?\.?"
    r"( ?\(?[\d.,]+ ?%\)?)?"
)
"""Words for a well that got no compound."""
_NO_DOSE = re.compile(r"(?i)((neg|negative|neg\.) )?(control|ctrl)|neg|negative|nt|ut|zero")
_AMOUNT = re.compile(r"([-+−]?(?:\d[\d.,'’ ]*|[.,]\d+)(?:[eE][-+−]?\d+)?) ?([^\d\s.,].*)?")
_PREFIXES = {"": 1.0, "m": 1e-3, "µ": 1e-6, "n": 1e-9, "p": 1e-12, "f": 1e-15}
_VOLUMES = {"l": ("L", 1.0), "ml": ("mL", 1e-3), "µl": ("µL", 1e-6)}


@dataclass(frozen=True)
class Unit:
    """A unit's usual spelling. It converts into the others of its `kind` by their `size`."""

    name: str
    kind: str
    size: float = 1.0


def read_unit(text: str) -> Unit:
    """Molar and mass concentrations are known in any letter case. Any other unit is only itself."""
    text = unicodedata.normalize("NFKC", text).strip(" ()[]")
    key = re.sub(r"(^|/)(μ|u|mc|micro)", r"\1µ", "".join(text.split()).casefold())
    if found := re.fullmatch(r"([mµnpf]?)(m|mol/l|molar)", key):
        return Unit(f"{found[1]}M", "molar", _PREFIXES[found[1]])
    if found := re.fullmatch(r"([mµnpf]?)g/([mµ]?l)", key):
        volume, litres = _VOLUMES[found[2]]
        return Unit(f"{found[1]}g/{volume}", "mass", _PREFIXES[found[1]] / litres)
    return Unit(text, key)


def unit_in_header(header: str) -> str:
    """The unit in a column's name, such as `Dose (nM)` or `conc_uM`, or else nothing."""
    if found := re.search(r"[(\[]([^()\[\]]+)[)\]]\s*$", header):
        return found[1]
    last = re.split(r"[\s_]", header)[-1]
    return last if last != header and read_unit(last).kind in ("molar", "mass") else ""


def read_doses(
    texts: Mapping[str, str], units: Mapping[str, str], usual_unit: str, source: object
) -> dict[str, tuple[float, Unit]]:
    """Each well's amount and unit. A well whose text is blank has none.

    A unit in the text comes before the well's entry in `units`, and that before the `usual_unit`.
    """
    amounts, typed = {}, {}
    for well, raw in texts.items():
        text = " ".join(raw.split())
        if VEHICLE.fullmatch(text) or _NO_DOSE.fullmatch(text):
            amounts[well], typed[well] = "0", ""
        elif (found := _AMOUNT.fullmatch(text)) and not re.search(
            r"(?<![^\W\d])\d", found[2] or ""
        ):
            amounts[well], typed[well] = found[1].strip(), found[2] or units.get(well, "")
        elif not UNKNOWN.fullmatch(text):
            raise InputError(
                f"{source}: {well} has the dose '{text[:40]}'. Write one number, such as 10 or "
                "10 nM, or 0 for the vehicle."
            )
    table = pd.DataFrame({"dose": [*amounts.values()]}, pd.Index([*amounts]), dtype=object)
    table.attrs.update(path=str(source), rows="well")
    values = numbers(table, "dose") if amounts else np.zeros(0)
    for well, value in zip(amounts, values, strict=True):
        if not 0 <= value < np.inf:
            raise InputError(
                f"{source}: {well} has the dose {amounts[well]}. Write the dose itself, which is 0 "
                "or more, and not its logarithm."
            )
    return {
        well: (
            float(value),
            read_unit(usual_unit if UNKNOWN.fullmatch(typed[well]) else typed[well]),
        )
        for well, value in zip(amounts, values, strict=True)
    }


def convert(amount: float, unit: Unit, into: Unit) -> float:
    """An amount in another unit of the same kind, without the noise of the arithmetic."""
    return float(f"{amount * unit.size / into.size:.10g}")

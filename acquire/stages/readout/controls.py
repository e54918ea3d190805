"""What a readout's values are held against: the untreated wells, and the controls."""

from itertools import permutations

import numpy as np

from ....models.constants import Readouts
from ....models.readout import WellValues, ZPrime, lowest_z_prime, z_prime_rise
from ....models.stats.arrays import Flags, Floats
from ...events import Started
from ...ledger import Ledger
from ...plan import name_key
from ...plan.vehicles import VEHICLE
from ...quantities.places import strata_of


def untreated_wells(started: Started) -> Flags:
    """The negative controls, or the vehicle's wells, or else the controls of the only class."""
    labels = started.plate_map.labels
    conditions = started.plate_map.conditions
    wells = [well.name for well in started.layout.wells]
    if negative := started.plan.negative:
        return np.array([name_key(labels.get(well, "")) == name_key(negative) for well in wells])
    vehicles = {
        well
        for well, one in conditions.items()
        if one.dose == 0 or (one.dose is None and any(map(VEHICLE.fullmatch, one.by)))
    }
    return np.isin(wells, [*(vehicles or (labels if len(set(labels.values())) == 1 else ()))])


def z_prime_of(ledger: Ledger, values: Floats) -> ZPrime | None:
    """Z′ of the plate's two classes of controls. Under `within`, the strata's lowest."""
    return lowest_z_prime((values[one], values[other]) for one, other in _pairs(ledger))


def rise_of_z_prime(ledger: Ledger, wells: WellValues) -> Floats:
    """For each control that has a value: by how much one more field should raise its Z′.

    Among the wells of a class it goes by their cells' counts and spreads, and not by their values.
    """
    each = wells.cells / np.maximum(wells.fields, 1)
    now = wells.spread**2 * wells.relative_variance()
    then = wells.spread**2 * wells.relative_variance(1, each)
    rises = np.zeros(len(ledger.wells))
    for pair in _pairs(ledger):
        for own, other in permutations(one & wells.known for one in pair):
            if min(own.sum(), other.sum()) >= Readouts.z_prime_wells:
                falls = now[own] - then[own]
                rises[own] = z_prime_rise(wells.value[own], wells.value[other], now[own], falls)
    return rises


def _pairs(ledger: Ledger) -> list[tuple[Flags, Flags]]:
    """The controls of the two classes, for each stratum. There are none without just two."""
    if len(classes := ledger.started.plate_map.classes) != 2:
        return []
    one, other = (
        np.array([ledger.controls.get(well) == name for well in ledger.wells]) for name in classes
    )
    strata = strata_of(ledger.started)
    return [(one & (strata == k), other & (strata == k)) for k in np.unique(strata[one])]

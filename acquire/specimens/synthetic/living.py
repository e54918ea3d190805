"""The cells of a synthetic field over time: they wander, divide, respond and have brief events."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from ...plan.schedule import Rhythm
from ...plan.synthetic import SingleCellsSpec
from .draws import generator
from .geometry import NUCLEUS_RADIUS_UM, Scene, first_centres
from .moving import Response

_MOST_STEPS = 500
# In widths of a nucleus: how near two cells come, and how far apart two sisters begin.
_NEAREST = 1.45
_SISTERS = 1.2
_SHOVES = 3
# A daughter has half of her mother's area, and regains the rest in the length of the course.
_AT_BIRTH = 0.5
# How cells differ in their delay, as the standard deviation of its logarithm, and in their size.
_DELAY_SPREAD = 0.3
_SIZES = (0.7, 1.0)
# No event is warned of before the cells have been seen at rest for so many visits.
_QUIET_VISITS = 5


@dataclass(frozen=True)
class Life:
    """One cell, from its birth until it divides or is lost.

    Attributes
    ----------
    mother, founder
        The numbers of its mother, or 0, and of its forebear at the start.
    """

    mother: int
    founder: int
    born_s: float
    ended_s: float


@dataclass(frozen=True)
class BriefEvent:
    """When a cell's warning begins, and when its event begins and ends."""

    cell: int
    warned_s: float
    start_s: float
    end_s: float


@dataclass(frozen=True, eq=False)
class Colony:
    """The truth about one field. Cells are numbered from 1.

    Attributes
    ----------
    paths_um
        Times × cells: where each one is, as in `geometry.py`.
    responses
        By founder. Daughters go on with their mother's.
    """

    scene: Scene
    times_s: NDArray[np.float64]
    paths_um: NDArray[np.complex128]
    lives: dict[int, Life]
    responses: dict[int, Response]
    events: tuple[BriefEvent, ...]

    def places_at(self, time_s: float) -> dict[int, complex]:
        """The centre of each cell that there is at this time."""
        step = float(np.interp(time_s, self.times_s, np.arange(len(self.times_s))))
        before, after = self.paths_um[[math.floor(step), math.ceil(step)]]
        places = (before + step % 1 * (after - before)).tolist()
        living = (n for n, life in self.lives.items() if life.born_s <= time_s < life.ended_s)
        return {number: places[number - 1] for number in living}

    def scene_at(self, time_s: float) -> Scene:
        """The field's geometry at this time."""
        places = self.places_at(time_s)
        kin = []
        for life in (self.lives[number] for number in places):
            grown = min((time_s - life.born_s) / self.times_s[-1], 1)
            kin.append((life.founder, math.sqrt(_AT_BIRTH + (1 - _AT_BIRTH) * grown)))
        return replace(self.scene, cells=tuple(places.items()), kin=tuple(kin))

    def response_at(self, cell: int, time_s: float) -> float:
        """The share of a full response that a cell shows. A warning looks like a full one."""
        if any(one.cell == cell and one.warned_s <= time_s < one.start_s for one in self.events):
            return 1.0
        return self.responses[self.lives[cell].founder].at(time_s)

    def is_in_event(self, cell: int, time_s: float) -> bool:
        """Whether a cell is in the midst of a brief event."""
        return any(one.cell == cell and one.start_s <= time_s < one.end_s for one in self.events)


@lru_cache(maxsize=512)
def colony_of(scene: Scene, spec: SingleCellsSpec, response: Response, rhythm: Rhythm) -> Colony:
    """What becomes of a scene's cells, in a well that has this `response`."""
    rng = generator(*scene.key, "lives")
    centres = first_centres(scene)
    lives = _lives(rng, len(centres), spec, rhythm.duration_s)
    times_s = np.linspace(0, rhythm.duration_s, min(rhythm.rounds, _MOST_STEPS))
    nucleus_um = 2 * NUCLEUS_RADIUS_UM * scene.size
    visits = times_s[1] / rhythm.even_s
    # A normal step with the standard deviation σ along each axis has the mean length σ √(π / 2).
    sigma_um = spec.step * nucleus_um * math.sqrt(2 / math.pi * visits)
    paths_um = _wander(rng, centres, lives, times_s, sigma_um, nucleus_um)
    heading = np.exp(2j * np.pi * rng.random())
    paths_um += (spec.drift * nucleus_um * heading * times_s / rhythm.even_s)[:, None]
    responses = {
        number: _own_response(generator(*scene.key, number, "response"), response, spec, rhythm)
        for number in range(1, len(centres) + 1)
    }
    events = _events(generator(*scene.key, "events"), lives, spec, rhythm)
    return Colony(scene, times_s, paths_um, lives, responses, events)


def _lives(
    rng: np.random.Generator, founders: int, spec: SingleCellsSpec, duration_s: float
) -> dict[int, Life]:
    lives = {}
    daughters = []
    for number in range(1, founders + 1):
        divides_s, lost_s = (
            rng.uniform(0, duration_s) if rng.random() < share else math.inf
            for share in (spec.dividing, spec.lost)
        )
        lives[number] = Life(0, number, -math.inf, min(divides_s, lost_s))
        if divides_s < lost_s:
            daughters += [Life(number, number, divides_s, lost_s)] * 2
    return lives | dict(enumerate(daughters, founders + 1))


def _wander(
    rng: np.random.Generator,
    centres: list[complex],
    lives: dict[int, Life],
    times_s: NDArray[np.float64],
    sigma_um: float,
    nucleus_um: float,
) -> NDArray[np.complex128]:
    """Random walks that keep out of each other's way. Until her birth, a daughter rides along."""
    mothers = np.array([(life.mother or number) - 1 for number, life in lives.items()], int)
    born_s = np.array([life.born_s for life in lives.values()])
    ended_s = np.array([life.ended_s for life in lives.values()])
    axes = np.exp(2j * np.pi * rng.random(len(lives)))[mothers]
    sides = np.where(np.arange(len(lives)) % 2, 1, -1)  # Sisters have neighbouring numbers.
    offsets_um = axes * sides * _SISTERS * nucleus_um / 2 * np.isfinite(born_s)
    paths_um = np.zeros((len(times_s), len(lives)), complex)
    paths_um[0] = np.array(centres, complex)[mothers] + offsets_um
    for step, (before_s, time_s) in enumerate(pairwise(times_s), 1):
        steps_um = rng.normal(0, sigma_um, (len(lives), 2)) @ [1, 1j]
        places_um = paths_um[step - 1] + steps_um
        is_unborn = born_s > before_s
        places_um[is_unborn] = places_um[mothers[is_unborn]] + offsets_um[is_unborn]
        present = (born_s <= time_s) & (ended_s > time_s)
        places_um[present] = _apart(places_um[present], _NEAREST * nucleus_um)
        paths_um[step] = places_um
    return paths_um


def _apart(places_um: NDArray[np.complex128], nearest_um: float) -> NDArray[np.complex128]:
    """Shove each pair that is too close apart."""
    for _ in range(_SHOVES):
        tree = KDTree(np.column_stack([places_um.real, places_um.imag]))
        first, second = tree.query_pairs(nearest_um, output_type="ndarray").T
        between_um = places_um[second] - places_um[first]
        shove_um = (nearest_um - abs(between_um)) / 2 * np.exp(1j * np.angle(between_um))
        np.add.at(places_um, second, shove_um)
        np.add.at(places_um, first, -shove_um)
    return places_um


def _own_response(
    rng: np.random.Generator, of_well: Response, spec: SingleCellsSpec, rhythm: Rhythm
) -> Response:
    """A cell responds fully or not at all, at a time of its own. A control's cells never change."""
    if math.isinf(of_well.half_s):
        return of_well
    if rng.random() >= spec.responding * of_well.size:
        return Response(0.0)
    start_s = min(rhythm.stimuli_s, default=0.0)
    delay_s = (of_well.half_s - start_s) * math.exp(_DELAY_SPREAD * rng.standard_normal())
    return replace(
        of_well,
        size=rng.uniform(*_SIZES),
        half_s=start_s + delay_s,
        rise_s=min(of_well.rise_s, delay_s),
    )


def _events(
    rng: np.random.Generator, lives: dict[int, Life], spec: SingleCellsSpec, rhythm: Rhythm
) -> tuple[BriefEvent, ...]:
    earliest_s = _QUIET_VISITS * rhythm.even_s
    latest_s = rhythm.duration_s - spec.warning_s - spec.event_s
    events = []
    for share in np.sort(rng.random(rng.poisson(spec.events) * (latest_s > earliest_s))).tolist():
        warned_s = earliest_s + share * (latest_s - earliest_s)
        start_s = warned_s + spec.warning_s
        end_s = start_s + spec.event_s
        cells = [n for n, life in lives.items() if life.born_s < warned_s and life.ended_s > end_s]
        if cells:
            events.append(BriefEvent(int(rng.choice(cells)), warned_s, start_s, end_s))
    return tuple(events)

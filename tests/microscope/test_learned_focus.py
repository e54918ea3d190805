"""A search only where the focus is in doubt."""

import numpy as np
import pytest
from scipy import ndimage

from nextfield.acquire.microscope.search import Sweep
from nextfield.models.surface import FocusSurface
from support.microscope import show_cells

SEARCH = {"method": "search", "search": {"exposure_ms": 0.1}}
ROW = [f"C{column:02}" for column in range(1, 13)]


def bowed_um(x_um):
    return 0.1 * x_um / 1000 - 12 * (x_um / 50_000 - 1) ** 2 + 10


def take(lab, wells):
    """Each well's frame, and the number of images that its search took."""
    taken = []
    for well in wells:
        before = lab.counts["snapImage"]
        taken.append((lab.take(well), lab.counts["snapImage"] - before - 1))
    return taken


def test_later_wells_are_searched_less_or_not_at_all_and_are_still_in_focus(lab):
    show_cells(lab, bowed_um)
    lab.arm(focus=SEARCH)
    wells = [*ROW, *(well.replace("C", "D") for well in ROW[::-1])]
    frames, searched = zip(*take(lab, wells), strict=True)
    assert searched[0] == 9
    assert sum(searched) <= 4 * len(wells)
    assert searched.count(0) >= len(wells) / 6
    assert [one.z_um for one in frames] == pytest.approx(
        [bowed_um(one.x_um) for one in frames], abs=1
    )


def test_a_picture_that_comes_out_soft_is_searched_for_and_taken_again(lab):
    show_cells(lab, lambda x_um: 3.0 + 9 * (round(x_um / 9000) == 11))
    lab.arm(focus=SEARCH)
    *_, (_, before), (frame, searched) = take(lab, ROW)
    assert before == 0
    assert searched > 3
    assert frame.z_um == pytest.approx(12, abs=1)
    assert frame.light_ms > 2


def test_a_prediction_beyond_the_limits_is_not_followed(lab):
    show_cells(lab, lambda x_um: x_um / 1000)
    lab.arm(focus=SEARCH, limits={"z_um": [-200, 45]})
    frames = [frame for frame, _ in take(lab, ROW[:4] + ROW[-1:])]
    assert [frame.fault for frame in frames[:4]] == [None] * 4
    assert max(lab.heights()) <= 45


@pytest.mark.parametrize("scatter_um", [0, 0.3, 3])
def test_a_height_that_is_said_to_be_known_is_nearly_always_right(scatter_um):
    rng = np.random.default_rng(0)
    errors_um = []
    for _ in range(3):
        surface, (bow, twist, tilt) = FocusSurface(), rng.normal(0, 15, 3)
        for row in range(8):
            for column in range(12)[:: -1 if row % 2 else 1]:
                u, v = column / 5.5 - 1, row / 3.5 - 1
                true_um = bow * (u**2 + v**2) + twist * u * v + tilt * u + rng.normal(0, scatter_um)
                place = f"{row} {column}", 9000.0 * column, 9000.0 * row
                if (predicted := surface.predict(*place)) and predicted.is_within(1):
                    errors_um.append(predicted.height_um - true_um)
                else:
                    surface.add(*place, true_um + rng.normal(0, 0.2))
    assert (np.abs(errors_um) > 1).sum() <= 0.05 * 3 * 96
    assert (len(errors_um) > 60) == (scatter_um < 1)


@pytest.mark.parametrize("focus_um", [-1.0, 1.5])
def test_a_search_is_not_drawn_to_the_height_that_it_tried(focus_um):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(256, 256)), 6)
    cells = 1000.0 * (texture > texture.std())

    def look_at(height_um):
        return ndimage.gaussian_filter(cells, np.hypot(1, 0.5 * (height_um - focus_um)))

    assert Sweep([-10, -5, 0, 5, 10], look_at).focus_um == pytest.approx(focus_um, abs=0.15)

"""Cutting blobs at their necks, by a watershed on the distance from the background."""

import numpy as np
from skimage.morphology import local_maxima
from skimage.segmentation import watershed

from ..kernels import Image, Labels, Mask, blur, nearest


def cut_at_necks(mask: Mask, *, dip: float = 0, share: float = 1, least_area: float = 0) -> Labels:
    """Label the parts of `mask` that necks divide.

    Each summit of the distance map gets a basin, and basins are then joined again unless a real
    neck lies between them. With `dip` alone, this is a watershed from the summits that
    `skimage.morphology.h_maxima` finds, which would take seconds for a large field.

    Parameters
    ----------
    dip, share
        A neck's half-width must fall short of the half-widths on both sides by `dip` pixels, and
        be no more than `share` of them.
    least_area
        A part with fewer pixels joins the neighbour with which it has the widest neck.
    """
    depth = blur(nearest(~mask)[0], 0.7)
    basins, half_widths = _basins(depth, mask)
    areas = np.bincount(basins[mask], minlength=len(half_widths)).tolist()
    parents = list(range(len(half_widths)))

    def root(basin: int) -> int:
        while parents[basin] != basin:
            parents[basin] = parents[parents[basin]]
            basin = parents[basin]
        return basin

    necks = _necks(basins, depth)
    for by_area in (False, True):
        for one, other, neck in necks:
            wide, narrow = sorted((root(one), root(other)))
            if by_area:
                joins = min(areas[wide], areas[narrow]) < least_area
            else:
                joins = half_widths[narrow] - neck < dip or neck > share * half_widths[narrow]
            if joins and wide != narrow:
                parents[narrow] = wide
                areas[wide] += areas[narrow]
    roots = np.array([root(basin) for basin in range(len(parents))])
    # The parts are numbered as their basins first occur, from the top left.
    met = roots[basins[mask]]
    parts, first = np.unique(met, return_index=True)
    numbers = np.zeros(len(roots), np.int32)
    numbers[parts[np.argsort(first)]] = np.arange(1, len(parts) + 1)
    return numbers[roots][basins]


def _basins(depth: Image, mask: Mask) -> tuple[Labels, list[float]]:
    """The watershed's basins, numbered from the deepest, and each one's greatest depth."""
    # Ranks stand in for the depths, so that ties are always broken in the same way.
    inside = np.flatnonzero(mask)
    order = inside[np.argsort(-depth.ravel()[inside], kind="stable")]
    height, summits = np.zeros((2, *mask.shape), np.int32)
    height.ravel()[order] = np.arange(len(order), 0, -1)
    places = order[np.asarray(local_maxima(height)).ravel()[order]]
    summits.ravel()[places] = np.arange(1, len(places) + 1)
    basins = watershed(-height, summits, mask=mask, connectivity=2)
    return np.asarray(basins, np.int32), [0.0, *depth.ravel()[places].tolist()]


def _necks(basins: Labels, depth: Image) -> list[tuple[int, int, float]]:
    """Each pair of basins that touch and the greatest depth along their border, deepest first."""
    width = basins.shape[1] + 1
    owners, depths = (np.pad(image, ((0, 2), (0, 1))).ravel() for image in (basins, depth))
    inside, found = np.flatnonzero(owners), []
    for step in (1, width - 1, width, width + 1):
        beside = owners[inside + step]
        border = inside[(beside > 0) & (beside != owners[inside])]
        neck = np.minimum(depths[border], depths[border + step])
        found.append([owners[border], owners[border + step], neck])
    one, other, neck = (np.concatenate(column) for column in zip(*found, strict=True))
    order = np.argsort(-neck, kind="stable")
    pairs = np.minimum(one, other).astype(np.int64) * len(owners) + np.maximum(one, other)
    deepest = order[np.sort(np.unique(pairs[order], return_index=True)[1])]
    return list(zip(*(column[deepest].tolist() for column in (one, other, neck)), strict=True))

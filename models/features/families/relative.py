"""The pattern in relation to the nuclei or to a reference marker."""

import numpy as np

from ...compiled import kernel
from ..kernels import Image, Labels, Table, moments, nearest, pair_sums, pearson, ratio
from ..scene import Scene, Stain
from ..segmentation import RING_DIAMETERS, Nuclei
from .family import Columns, named
from .objects import distances, summary

_ZONES = ("core", "rim", "beside", "near", "far")
# Where each zone but the last ends, in nuclear diameters outwards from the nuclear rim.
_ZONE_ENDS = np.array([-0.15, 0, RING_DIAMETERS, 0.5], np.float32)


def compartments(scene: Scene) -> Columns:
    """Where the light lies, from the middle of the nucleus outwards."""
    stain, other, nuclei = scene.pattern, scene.other, scene.nuclei
    assert other is not None and nuclei is not None
    level, count = stain.picture.level, stain.count
    zones = _zones_of(stain, nuclei)
    sums = pair_sums(zones, count * len(_ZONES), level, other.picture.level).reshape(6, count, -1)
    area, light = sums[0], np.maximum(sums[1], 0)
    mean = ratio(light, area)
    # A dark zone's mean is mostly error of the background, which must not decide a logarithm.
    floor = 0.05 * mean.max(axis=1)
    inside = ratio(light[:, :2].sum(axis=1), area[:, :2].sum(axis=1))
    shares = np.sqrt(ratio(light, light.sum(axis=1, keepdims=True)))
    means = ratio(mean, mean.max(axis=1, keepdims=True))
    # The zones' centres, weighted by their DNA, give that of the nucleus.
    mass, centres, _ = moments(zones, count * len(_ZONES), other.picture.light)
    mass, centres = mass.reshape(count, -1, 1)[:, :2], centres.reshape(count, -1, 2)[:, :2]
    middle = ratio((mass * centres).sum(axis=1), mass.sum(axis=1))
    total, centre, (rr, cc, _) = (each.T for each in stain.bright_moments)
    known = (total > 0) & middle.any(axis=1)
    return {
        **{f"{zone}_share": v for zone, v in zip(_ZONES, shares.T, strict=True)},
        **{f"{zone}_brightness": v for zone, v in zip(_ZONES, means.T, strict=True)},
        "nuclear_ratio": np.log2(np.where(floor > 0, ratio(inside + floor, mean[:, 2] + floor), 1)),
        "nuclear_correlation": pearson(*sums[:, :, :2].sum(axis=2)),
        "offset": known * np.sqrt(np.hypot(*(centre - middle.T)) / nuclei.diameter_px),
        "spread": np.sqrt(np.maximum(rr + cc, 0)) / nuclei.diameter_px,
    }


def intensities(stain: Stain, other: Stain, nuclei: Nuclei) -> list[dict[str, Table]]:
    """For both stains, the mean counts above the background in the nucleus and the ring around it.

    The ring stands for the cytoplasm, since a cell's region may take in bare glass.
    """
    pictures, count = (stain.picture, other.picture), stain.count
    sums = pair_sums(
        _zones_of(stain, nuclei), count * len(_ZONES), *(one.level for one in pictures)
    )
    area, *lights = sums.reshape(6, count, -1)[:3]
    parts = {"nucleus": slice(0, 2), "cytoplasm": slice(2, 3)}
    sizes = {name: area[:, zones].sum(axis=1) for name, zones in parts.items()}
    return [
        {
            name: picture.unit
            * light[:, zones].sum(axis=1)
            / np.where(sizes[name], sizes[name], np.nan)
            for name, zones in parts.items()
        }
        for picture, light in zip(pictures, lights, strict=True)
    ]


def mean_counts(stain: Stain) -> Table:
    """The mean counts above the background in each whole cell."""
    area, light = pair_sums(stain.labels, stain.count, *[stain.picture.level] * 2)[:2]
    return stain.picture.unit * ratio(light, area)


def _zones_of(stain: Stain, nuclei: Nuclei) -> Labels:
    zones = np.empty_like(stain.labels)
    _zones(stain.labels, nuclei.distance, _ZONE_ENDS, zones)
    return zones


def colocalisation(scene: Scene) -> Columns:
    """The default set's overlap: shares and correlations, all between -1 and 1."""
    stain, other = scene.pattern, scene.other
    assert other is not None
    whole, own, theirs, both = _joint_sums(stain, other)
    details = [np.subtract(*each.picture.blurs[2]) for each in (stain, other)]
    return {
        "correlation": pearson(*whole),
        "object_correlation": pearson(*own),
        "detail_correlation": pearson(*pair_sums(stain.octaves[2].support, stain.count, *details)),
        "area_inside": ratio(both[0], own[0]),
        "area_covered": ratio(both[0], theirs[0]),
        "light_inside": ratio(both[1], own[1]),
        "light_covered": ratio(both[2], theirs[2]),
        "area_balance": ratio(own[0] - theirs[0], own[0] + theirs[0]),
    }


def dna(scene: Scene) -> Columns:
    """SLF2.17 to 2.22: the objects' distances from the other stain's centre, and shared area."""
    stain, other = scene.pattern, scene.other
    assert other is not None
    _, own, theirs, both = _joint_sums(stain, other)
    centres, scale = other.bright_moments[1], scene.scale * ((own[0] > 0) & (theirs[0] > 0))
    distance = distances(stain, centres) * scale[stain.objects.region]
    return {
        **summary(stain, distance, "SLF2", 17, "distance"),
        "SLF2.20_centre_distance": np.hypot(*(stain.bright_moments[1] - centres).T) * scale,
        "SLF2.21_area_ratio": ratio(theirs[0], own[0]),
        "SLF2.22_area_inside": ratio(both[0], own[0]),
    }


def overlap(scene: Scene) -> Columns:
    """SLF34.1 to 34.10: shares, correlations and distances between the two stains."""
    stain, other = scene.pattern, scene.other
    assert other is not None
    whole, own, theirs, both = _joint_sums(stain, other)
    light = stain.picture.light
    total = pair_sums(stain.labels, stain.count, light, light)[1]
    apart = np.zeros((stain.count, 2))
    for k, ((weights, mask), (_, target)) in enumerate(
        zip(stain.crops(), other.crops(), strict=True)
    ):
        if weights.any() and target.any():
            weighted = (nearest(target)[0] * weights)[mask] / weights[mask].mean()
            apart[k] = np.median(weighted), weighted.mean()
    columns = {
        "area_ratio": ratio(own[0], theirs[0]),
        "area_covered": ratio(both[0], theirs[0]),
        "all_light_inside": ratio(theirs[1], total),
        "light_inside": ratio(both[1], own[1]),
        "area_inside": ratio(both[0], own[0]),
        "mask_correlation": pearson(whole[0], own[0], theirs[0], own[0], theirs[0], both[0]),
        "light_mask_correlation": pearson(whole[0], own[1], theirs[0], own[3], theirs[0], both[1]),
        "correlation": pearson(*whole),
        "distance_median": apart[:, 0] * scene.scale,
        "distance_mean": apart[:, 1] * scene.scale,
    }
    return named("SLF34", 1, list(columns), np.column_stack(list(columns.values())))


def _joint_sums(stain: Stain, other: Stain) -> list[Table]:
    """`pair_sums` of the two stains over the region, each one's objects, and where those meet."""
    masks = (stain.bright, other.bright, stain.bright * (other.bright > 0))
    return [
        pair_sums(stain.labels, stain.count, stain.picture.level, other.picture.level),
        *(pair_sums(m, stain.count, stain.picture.light, other.picture.light) for m in masks),
    ]


@kernel
def _zones(labels: Labels, distance: Image, ends: Image, out: Labels) -> None:
    for r in range(labels.shape[0]):
        for c in range(labels.shape[1]):
            k, zone = labels[r, c], 1
            for end in range(4):
                zone += distance[r, c] > ends[end]
            out[r, c] = (k - 1) * 5 + zone if k else 0

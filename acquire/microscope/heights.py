"""The Z at which each field should be in focus, from stored values or a fitted plane."""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import HardwareError
from ..plan import Layout, Site
from .rig import Rig
from .rig_keys import within

# A plane is refused if it would magnify an error in its points by more than this at some field.
_MAX_LEVERAGE = 5.0


class Surface:
    """The least-squares plane through points that are in focus."""

    def __init__(
        self, points: Sequence[Sequence[float]], layout: Layout, residual_um: float
    ) -> None:
        remedy = "Give three or more focus points near different corners of the plate."
        if len(points) < 3:
            raise HardwareError(f"focus.points: {len(points)} do not make a surface. {remedy}")
        xyz = np.array(points, dtype=float)
        centre = xyz.mean(axis=0)
        xy, z = (xyz - centre)[:, :2], (xyz - centre)[:, 2]
        _, spread, axes = np.linalg.svd(xy, full_matrices=False)
        places = np.array([(s.x_um, s.y_um) for well in layout.wells for s in well.sites])
        reach = np.abs((places - centre[:2]) @ axes.T).max(axis=0)
        if spread[1] < 1 or (reach > _MAX_LEVERAGE * spread).any():
            raise HardwareError(
                "focus.points: they lie in a line or too close together, so the tilt of the "
                f"plate is unknown. {remedy}"
            )
        slopes = np.linalg.lstsq(xy, z)[0]
        misses = np.abs(z - xy @ slopes)
        if misses.max() > residual_um:
            x_um, y_um, _ = xyz[misses.argmax()]
            raise HardwareError(
                f"focus.points: the one at ({x_um:g}, {y_um:g}) is {misses.max():.1f} µm off the "
                "plane through them all. Measure them again, or raise focus.max_residual_um."
            )
        self._plane: list[float] = [*slopes.tolist(), float(centre[2] - centre[:2] @ slopes)]

    def z_um(self, x_um: float, y_um: float) -> float:
        along_x, along_y, origin_um = self._plane
        return origin_um + along_x * x_um + along_y * y_um


class Heights:
    """Reads a site's one-axis values. A missing Z is None, and never zero."""

    def __init__(self, rig: Rig, layout: Layout, *, simulated: bool = False) -> None:
        self._rig, self._simulated = rig, simulated
        focus, drive = rig.focus, rig.devices.z
        self._surface = None
        if focus.method == "surface" or (focus.points and focus.is_sought):
            points = [(p.x_um, p.y_um, p.z_um) for p in focus.points] or [
                (site.x_um, site.y_um, site.axes[drive])
                for well in layout.wells
                for site in well.sites
                if drive and drive in site.axes
            ]
            self._surface = Surface(points, layout, focus.max_residual_um)
        self._offsets_um = [0.0, *focus.offsets_um.values()]

    def z_um(self, site: Site) -> float | None:
        if self._rig.focus.method == "none":
            return None
        if self._surface is not None:
            return self._surface.z_um(site.x_um, site.y_um)
        return site.axes.get(self._rig.devices.z or "")

    def lock_offset(self, site: Site) -> float | None:
        is_used = self._rig.focus.by_hardware
        return site.axes.get(self._rig.devices.lock_offset or "") if is_used else None

    def objection(self, site: Site) -> str | None:
        """Why the site's one-axis values cannot be used, with the remedy."""
        rig, devices = self._rig, self._rig.devices
        # A lab's own list can be rehearsed with a specimen: the demo has none of its drives.
        known = {devices.z, devices.lock_offset, *rig.ignore_axes}
        if not self._simulated and (unknown := sorted(site.axes.keys() - known)):
            return (
                f"a value for {', '.join(unknown)}, which is neither the rig's devices.z nor its "
                "devices.lock_offset. Name it there if it is one of them, or under ignore_axes"
            )
        value, ends = self.lock_offset(site), rig.limits.lock_offset
        if value is not None and not (ends and within(value, ends)):
            return (
                f"a value for {devices.lock_offset} outside limits.lock_offset, "
                f"{list(ends or ())}. Set those limits, or correct the list"
            )
        z_um, ends = self.z_um(site), rig.limits.z_um
        if z_um is None:
            if rig.retract:
                return (
                    "no Z to come back to after retracting. Store Z in the position list, give "
                    "focus.points, or remove retract"
                )
            return None
        if not math.isfinite(z_um) or (
            ends and not all(within(z_um + offset, ends) for offset in self._offsets_um)
        ):
            return (
                f"a Z outside limits.z_um, {list(ends or ())}, with the channels' offsets. "
                "Correct the stored Z, the focus points or the limits"
            )
        if rig.retract and not is_further(rig, rig.retract.z_um, than=z_um):
            return (
                "a Z that is further from the sample than retract.z_um. "
                "Correct retract.z_um or focus.towards_sample"
            )
        return None


def is_further(rig: Rig, z_um: float, *, than: float) -> bool:
    """Whether the lens is further from the sample at `z_um`. Only the rig file knows."""
    return {"increasing": z_um < than, "decreasing": z_um > than}.get(
        rig.focus.towards_sample or "", True
    )

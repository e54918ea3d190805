"""Runs in real time on an imagined rig, which moves the clock on so that nothing has to wait."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

from nextfield.acquire.loop import clock
from nextfield.acquire.microscope import Durations
from support.runs import offline_run


@dataclass
class ImaginedRig:
    """Times each frame as an engine does that moves its devices together.

    `failing` has the images, counted from 1, that search for half a minute and find no focus.
    """

    move_s: float = 0.2
    mm_per_s: float = 12
    settle_s: float = 0.1
    lock_s: float = 1.5
    wheel_s: float = 0.3
    snap_s: float = 0.1
    plane_s: float = 0.02
    fetch_s: float = 0.025
    gap_s: float = 0.03
    first_s: float = 9
    failing: tuple[int, ...] = ()
    now_s: float = 0.0
    last: tuple | None = field(default=None, repr=False)

    def run(self, plan, out, monkeypatch):
        """A session on this rig, which has not begun."""
        monkeypatch.setattr(clock, "time", SimpleNamespace(perf_counter=lambda: self.now_s))
        return offline_run(plan, out, tamper=self, real_time=True)

    def __call__(self, frame, site, channel, count):
        last_site, last_channel = self.last or (None, channel)
        self.last = site, channel
        travel_s = visit_s = settled_s = 0.0
        if last_site is None:
            visit_s = self.first_s
        elif last_site != site:
            far_mm = max(abs(site.x_um - last_site.x_um), abs(site.y_um - last_site.y_um)) / 1000
            travel_s = self.move_s + far_mm / self.mm_per_s
            settled_s = self.settle_s
            visit_s = settled_s + self.lock_s * (site.well != last_site.well)
        switch_s = max(self.wheel_s - travel_s - visit_s, 0) * (channel != last_channel)
        planes = len(frame.z_offsets_um)
        light_ms = frame.light_ms + 1000 * self.snap_s * planes
        image_s = light_ms / 1000 + self.plane_s * planes * (planes > 1)
        took = Durations(travel_s, visit_s, switch_s, image_s)
        if count in self.failing:
            took = Durations(travel_s, 30, 0, 0)
            frame, light_ms = replace(frame, data=None, fault="no focus"), 0
            self.last = site.model_copy(update={"well": "lost"}), channel
        self.now_s += self.gap_s + sum(vars(took).values())
        return replace(
            frame, durations=took, light_ms=light_ms, settled_s=settled_s, fetch_s=self.fetch_s
        )

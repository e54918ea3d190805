"""One acquisition, as a value."""

from dataclasses import dataclass, field
from typing import Self

from .channels import Channel
from .layout import Site


@dataclass(frozen=True, slots=True)
class Shot:
    """What the microscope is asked for: one image of one field. A z-stack is one image.

    So is a burst, which is the only shot with more `frames` than one.

    Attributes
    ----------
    channel, preset
        The channel's name in the plan, and Micro-Manager's name for it.
    exposure_ms
        That of each plane.
    z_offsets_um
        Each plane's distance from the focus, counted towards the sample, in rising order.
    round
        In a time course, the number of the well's visit. Each visit finds the focus afresh.
    not_before_s
        When the stage is to reach the field, on the session's clock. A specimen shows that moment.
    frames, interval_ms
        The frames of a burst, and the time from each to the next.
    """

    site: Site
    channel: str
    preset: str
    exposure_ms: float
    z_offsets_um: tuple[float, ...] = (0.0,)
    round: int = 0
    not_before_s: float = field(default=0.0, compare=False)
    frames: int = 1
    interval_ms: float = 0.0

    @classmethod
    def of(
        cls, site: Site, channel: Channel, exposure_ms: float | None = None, centre_um: float = 0.0
    ) -> Self:
        """A shot in one of the plan's channels, by default at that channel's usual exposure."""
        exposure_ms = exposure_ms or channel.usual_ms
        return cls(site, channel.name, channel.preset, exposure_ms, channel.z_offsets_um(centre_um))

    @property
    def is_burst(self) -> bool:
        """Whether it is a film, by the camera's own sequence."""
        return self.frames > 1

    @property
    def light_ms(self) -> float:
        """The exposure of all its planes together. In a burst, the light stays on throughout."""
        if self.is_burst:
            return self.frames * self.interval_ms
        return self.exposure_ms * len(self.z_offsets_um)

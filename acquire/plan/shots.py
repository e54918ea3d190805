"""One acquisition, as a value."""

from dataclasses import dataclass
from typing import Self

from .channels import Channel
from .layout import Site


@dataclass(frozen=True, slots=True)
class Shot:
    """What the microscope is asked for: one image of one field. A z-stack is one image.

    Attributes
    ----------
    channel, preset
        The channel's name in the plan, and Micro-Manager's name for it.
    exposure_ms
        That of each plane.
    z_offsets_um
        Each plane's distance from the focus, counted towards the sample, in rising order.
    """

    site: Site
    channel: str
    preset: str
    exposure_ms: float
    z_offsets_um: tuple[float, ...] = (0.0,)

    @classmethod
    def of(
        cls, site: Site, channel: Channel, exposure_ms: float | None = None, centre_um: float = 0.0
    ) -> Self:
        """A shot in one of the plan's channels, by default at that channel's usual exposure."""
        exposure_ms = exposure_ms or channel.usual_ms
        return cls(site, channel.name, channel.preset, exposure_ms, channel.z_offsets_um(centre_um))

    @property
    def light_ms(self) -> float:
        """The exposure of all its planes together."""
        return self.exposure_ms * len(self.z_offsets_um)

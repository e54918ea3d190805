"""One acquisition, as a value."""

from dataclasses import dataclass
from typing import Self

from .layout import Site
from .settings import Channel


@dataclass(frozen=True, slots=True)
class Shot:
    """What the microscope is asked for: one image of one field, with its own exposure.

    Attributes
    ----------
    channel, preset
        The channel's name in the plan, and Micro-Manager's name for it.
    """

    site: Site
    channel: str
    preset: str
    exposure_ms: float

    @classmethod
    def of(cls, site: Site, channel: Channel, exposure_ms: float | None = None) -> Self:
        """A shot in one of the plan's channels, by default at that channel's exposure."""
        return cls(site, channel.name, channel.preset, exposure_ms or channel.exposure_ms)

"""The rival: pymmcore-plus's own MDA engine, unchanged and at its best settings.

It takes the same fields, channels, planes and exposures as nextfield, in snake order. It is given:

- no position or property metadata for a frame, no log, and no return to the first position;
- a stage or focus command only where the place changes, and a field's channels in alternating
  order, so that the wheel turns once less;
- one plain TIFF for each frame, written on another thread and never synced to the disk;
- a stack as one hardware sequence, or with the shutter held open, wherever nextfield has the same.
  The sequence is built here, since the engine's own would set the wheel a second time and read it
  four times. Nothing else gains from a sequence: one frame costs what a snap does.

Under a lock there are two rivals. The fastest leaves the lock on, and never waits for it again.
The other locks at each well with the engine's autofocus action, while the lock is otherwise off.
Were it on as well, the engine would switch it on again after each action, and wait for it twice.
A stack always has the second rival, since a lock that is on works against the planes.

What remains is the engine's own: `waitForSystem` before each event, one more command to close the
shutter after each snap, and fetching each image before the next move.
"""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import tifffile
from numpy.typing import NDArray
from pymmcore_plus import CMMCorePlus, configure_logging
from pymmcore_plus.core import SequencedEvent
from pymmcore_plus.mda import MDAEngine
from timed_core import PIEZO, Z
from timed_devices import PIEZO_MIDDLE_UM, Glass
from useq import HardwareAutofocus, MDAEvent

from nextfield.acquire.plan import Channel, Site, Well


@dataclass(frozen=True)
class Rival:
    """How the MDA focuses, and how it takes a stack.

    Attributes
    ----------
    alternates
        Every other field takes its channels in reverse. A script can build such events. An
        `MDASequence` cannot, and nor can Micro-Manager's MDA window.
    """

    focus: Literal["map", "lock left on", "lock at each well"]
    stacks: Literal["stepped", "shutter open", "sequenced"] = "stepped"
    alternates: bool = True


def silence() -> None:
    """Keep pymmcore-plus, and the cores that it makes from now on, from writing a log."""
    logger = logging.getLogger("pymmcore-plus")
    logger.handlers.clear()
    configure_logging(file=None)
    logger.setLevel(logging.WARNING)
    logging.getLogger().setLevel(logging.WARNING)  # pymmcore-plus lowers every library's level.


class Mda:
    """A scan that is ready to run. `glass` is its focus map."""

    def __init__(
        self,
        core: CMMCorePlus,
        rival: Rival,
        wells: Sequence[Well],
        channels: Sequence[Channel],
        glass: Glass,
    ) -> None:
        self._core = core
        self._rival = rival
        self._glass = glass
        has_stacks = any(channel.z for channel in channels)
        self._uses_piezo = has_stacks and PIEZO in core.getLoadedDevices()
        self._events = list(self._scan(wells, list(channels)))
        core.setFocusDevice(PIEZO if self._uses_piezo else Z)
        engine = MDAEngine(
            core,
            use_hardware_sequencing=False,  # The sequences are among the events already.
            force_set_xy_position=False,
            restore_initial_state=False,
        )
        engine.include_frame_position_metadata = False
        core.mda.set_engine(engine)

    def run(self, folder: Path) -> None:
        """Take every image, and return when the last is in `folder`."""
        folder.mkdir(parents=True)
        writes: list[Future[Any]] = []
        with ThreadPoolExecutor(1) as writer:

            def save(pixels: NDArray[Any]) -> None:
                path = folder / f"{len(writes):06d}.tif"
                writes.append(writer.submit(tifffile.imwrite, path, pixels))

            self._core.mda.events.frameReady.connect(save)
            if self._rival.focus == "lock left on":
                self._core.enableContinuousFocus(True)
            self._core.mda.run(self._events)
        for write in writes:
            write.result()

    def _scan(self, wells: Sequence[Well], channels: list[Channel]) -> Iterator[MDAEvent]:
        for well in sorted(wells, key=_snake):
            for site in well.sites:
                move = self._move_to(site)
                if self._rival.focus == "lock at each well" and site is well.sites[0]:
                    # The wheel turns during the move, as it does for any other field.
                    yield MDAEvent(action=HardwareAutofocus(), **move, **_light(channels[0]))
                    move = {}
                for channel in channels:
                    yield from self._image(site, channel, move)
                    move = {}
                if self._rival.alternates:
                    channels.reverse()

    def _move_to(self, site: Site) -> dict[str, Any]:
        move: dict[str, Any] = {"x_pos": site.x_um, "y_pos": site.y_um}
        if self._rival.focus == "map" and self._uses_piezo:
            move["properties"] = [(Z, "Position", self._glass(site.x_um, site.y_um))]
        elif self._rival.focus == "map":
            move["z_pos"] = self._glass(site.x_um, site.y_um)
        elif self._uses_piezo:
            move["z_pos"] = PIEZO_MIDDLE_UM  # The lock must find the glass with the piezo here.
        return move

    def _image(self, site: Site, channel: Channel, move: dict[str, Any]) -> Iterator[MDAEvent]:
        light = _light(channel)
        if not channel.z:
            yield MDAEvent(**move, **light)
            return
        centre_um = PIEZO_MIDDLE_UM if self._uses_piezo else self._glass(site.x_um, site.y_um)
        planes_um = [centre_um + offset_um for offset_um in channel.z_offsets_um()]
        if self._rival.stacks == "sequenced":
            frames = tuple(MDAEvent(z_pos=z_um, **light) for z_um in planes_um)
            yield SequencedEvent(events=frames, z_sequence=tuple(planes_um), **move, **light)
            return
        for z_um in planes_um:
            stays_open = self._rival.stacks == "shutter open" and z_um != planes_um[-1]
            yield MDAEvent(**(move | {"z_pos": z_um}), **light, keep_shutter_open=stays_open)
            move = {}


def _light(channel: Channel) -> dict[str, Any]:
    return {"channel": {"config": channel.preset}, "exposure": channel.usual_ms}


def _snake(well: Well) -> tuple[int, int]:
    assert well.row is not None and well.column is not None
    return well.row, -well.column if well.row % 2 else well.column

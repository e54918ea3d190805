"""What is particular to a core that is reached over Micro-Manager's Java bridge."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from .calls import invoke

CHECKBOX = "Run pycro-manager server on port 4827"
"""The option that starts the bridge, in Micro-Manager's Tools > Options."""

LATIN_1 = (
    "The bridge to Micro-Manager carries only Latin-1 text, and sends '?' for any other letter, "
    "such as a Greek one. Rename it in Micro-Manager with Latin letters"
)

_CONNECT_MS = 3000


def port_of(core: Any) -> int | None:
    """The port through which a core is reached, or None for a core in this process."""
    return getattr(core, "__dict__", {}).get("_creation_port")


def as_sent(name: str) -> str:
    """A name as it arrives over the bridge."""
    return name.encode("latin-1", "replace").decode("latin-1")


def release(java_object: Any) -> None:
    """Let Micro-Manager forget an object. It closes an extra port with the last one on it."""
    with suppress(Exception):
        java_object._close()


class JavaSide:
    """The Micro-Manager program behind a port."""

    def __init__(self, port: int) -> None:
        self._port = port

    def spare_core(self) -> Any:
        """The same core on a port of its own, or None if Micro-Manager cannot open one.

        The server has one thread for each port, so a call that hangs holds up all others on its
        port. A spare that was opened beforehand can still close a shutter.
        """
        with suppress(Exception):  # The bridge raises bare Exceptions.
            core = self._construct("mmcorej.CMMCore", new_socket=True)
            invoke(core, "getVersionInfo")
            return core
        return None

    def is_acquiring(self) -> bool:
        """Whether Micro-Manager runs an acquisition, even one that waits for its next frame."""
        manager = self._acquisitions
        return manager is not None and invoke(manager, "isAcquisitionRunning")

    def load_sequence(self, core: Any, drive: str, places_um: list[float]) -> None:
        """Load a drive's sequence, which Java takes as a vector of its own."""
        vector = self._construct("mmcorej.DoubleVector")
        try:
            for place_um in places_um:
                invoke(vector, "add", place_um)
            invoke(core, "loadStageSequence", drive, vector)
        finally:
            release(vector)

    def close(self) -> None:
        """Let go of the acquisition manager."""
        if (manager := vars(self).pop("_acquisitions", None)) is not None:
            release(manager)

    @cached_property
    def _acquisitions(self) -> Any:
        try:
            studio = self._construct("org.micromanager.Studio")
        except Exception:  # noqa: BLE001
            return None  # pycromanager's headless Java server has a core and no program.
        return invoke(studio, "acquisitions")

    def _construct(self, java_class: str, *, new_socket: bool = False) -> Any:
        from pyjavaz import JavaObject

        return JavaObject(java_class, port=self._port, timeout=_CONNECT_MS, new_socket=new_socket)

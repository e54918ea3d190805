"""A Micro-Manager core whose devices take the time, and give the pixels, of a modelled rig.

`TimedCore` is pymmcore-plus's own core over the demo devices. The model lies beneath
pymmcore-plus's methods and above MMCore's, so any engine drives it as it would a real rig.
The demo devices keep the labels, presets and camera settings, and the model keeps all that moves.
"""

# MMCore's overloads and parameter names are not repeated here: every engine calls it by position.
# pyright: reportIncompatibleMethodOverride=false

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import pymmcore
from mm_test_adapters import device_adapter_path
from numpy.typing import NDArray
from pymmcore_plus import CMMCorePlus
from timed_camera import Stream
from timed_devices import Axis, Devices
from timed_sample import PRESETS, Sample

XY = "XY"
Z = "Z"
PIEZO = "Piezo"
WHEEL = "Filter"
NOSEPIECE = "Objective"
SHUTTER = "Shutter"
LOCK = "Autofocus"
_MOTORISED = (XY, Z, PIEZO, WHEEL, NOSEPIECE, SHUTTER, LOCK)
_POLL_S = 0.01  # MMCore's own pause between two questions to a busy device.
_LONGEST_SEQUENCE = 1000


class Clock:
    """Real time."""

    def now_s(self) -> float:
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            time.sleep(seconds)


class SkippingClock(Clock):
    """A time that passes only by sleeping, which returns at once."""

    def __init__(self) -> None:
        self._now_s = 0.0

    def now_s(self) -> float:
        return self._now_s

    def sleep(self, seconds: float) -> None:
        self._now_s += max(seconds, 0)


def demo_config() -> str:
    """The text of the demo microscope's configuration."""
    return files("nextfield.hardware_configs").joinpath("demo.cfg").read_text(encoding="utf-8")


def plain_core(config: Path) -> CMMCorePlus:
    """pymmcore-plus's core over the demo devices as they are."""
    core = CMMCorePlus(str(device_adapter_path()))
    core.loadSystemConfiguration(config)
    return core


class _Modelled(pymmcore.CMMCore):
    """MMCore's calls that reach a device, answered by the model.

    The motorised devices share one line, so queries from several threads wait for each other.
    A query takes effect at its end.
    """

    devices: Devices
    sample: Sample
    clock: Clock
    queries: int

    def _attach(self, devices: Devices, sample: Sample, clock: Clock) -> None:
        self.devices = devices
        self.sample = sample
        self.clock = clock
        self.queries = 0
        self._stream = Stream(devices, sample)
        self._line = threading.Lock()
        self._state = threading.RLock()
        self._snapped: NDArray[Any] | None = None
        self._loaded_um: Sequence[float] = ()

    @contextmanager
    def _now(self) -> Iterator[float]:
        """Bring the model up to the present, and keep other threads out of it."""
        with self._state:
            now_s = self.clock.now_s()
            self._stream.advance(now_s)
            self.devices.update_report(now_s)
            yield now_s

    def _reach(self, label: str) -> None:
        """Spend the time of one query, if the device is motorised."""
        if label in _MOTORISED:
            with self._line:
                self.queries += 1
                self.clock.sleep(self.devices.speeds.query_s)

    @contextmanager
    def _query(self, label: str) -> Iterator[float]:
        self._reach(label)
        with self._now() as now_s:
            yield now_s

    def _axes(self, label: str) -> list[Axis]:
        devices = self.devices
        axes = {
            XY: [devices.x, devices.y],
            Z: [devices.z],
            PIEZO: [devices.piezo],
            WHEEL: [devices.wheel],
            SHUTTER: [devices.shutter],
            LOCK: [devices.lock],
        }
        return axes.get(label, [])

    # Waiting

    def deviceBusy(self, label: str) -> bool:
        with self._query(label) as now_s:
            return any(axis.is_moving(now_s) for axis in self._axes(label))

    def systemBusy(self) -> bool:
        return any(self.deviceBusy(label) for label in self.getLoadedDevices())

    def deviceTypeBusy(self, kind: int) -> bool:
        return any(self.deviceBusy(label) for label in self.getLoadedDevicesOfType(kind))

    def waitForDevice(self, label: str) -> None:
        while self.deviceBusy(label):
            self.clock.sleep(_POLL_S)

    def waitForSystem(self) -> None:
        self._wait_for(self.getLoadedDevices())

    def waitForDeviceType(self, kind: int) -> None:
        self._wait_for(self.getLoadedDevicesOfType(kind))

    def waitForConfig(self, group: str, preset: str) -> None:
        self._wait_for(label for label, _, _ in self._settings(group, preset))

    def _wait_for(self, labels: Iterable[str]) -> None:
        for label in labels:
            self.waitForDevice(label)

    # The stage, the focus drive and the piezo. Without a label, a call is for the core's default.

    def setXYPosition(self, *args: Any) -> None:
        *_, x_um, y_um = args
        with self._query(XY) as now_s:
            self.devices.move_stage(x_um, y_um, now_s)

    def getXYPosition(self, _label: str = XY) -> tuple[float, float]:
        with self._query(XY) as now_s:
            return self.devices.x.at(now_s), self.devices.y.at(now_s)

    def getXPosition(self, _label: str = XY) -> float:
        return self.getXYPosition()[0]

    def getYPosition(self, _label: str = XY) -> float:
        return self.getXYPosition()[1]

    def setPosition(self, *args: Any) -> None:
        label = args[0] if len(args) == 2 else self.getFocusDevice()
        move = {Z: self.devices.move_z, PIEZO: self.devices.move_piezo}[label]
        with self._query(label) as now_s:
            move(args[-1], now_s)

    def getPosition(self, label: str = "") -> float:
        label = label or self.getFocusDevice()
        read = {Z: self.devices.reported_z_um, PIEZO: self.devices.piezo.at}[label]
        with self._query(label) as now_s:
            return read(now_s)

    def setRelativePosition(self, *_: Any) -> None:
        raise NotImplementedError("Relative moves are not modelled.")

    def setRelativeXYPosition(self, *_: Any) -> None:
        self.setRelativePosition()

    def stop(self, label: str) -> None:
        with self._query(label) as now_s:
            for axis in self._axes(label):
                axis.halt(now_s)

    # The lock

    def enableContinuousFocus(self, is_on: bool) -> None:
        if is_on and not self.getAutoFocusDevice():
            raise RuntimeError("Auto-focus device is not available")
        with self._query(self.getAutoFocusDevice()) as now_s:
            self.devices.switch_lock(is_on, now_s)

    def isContinuousFocusEnabled(self) -> bool:
        with self._query(self.getAutoFocusDevice()):
            return self.devices.is_lock_on

    def isContinuousFocusLocked(self) -> bool:
        with self._query(self.getAutoFocusDevice()) as now_s:
            return self.devices.lock.at(now_s) == 1

    def fullFocus(self) -> None:
        """Lock once, and return with the drive at the glass and the lock as it was."""
        was_on = self.devices.is_lock_on
        self.enableContinuousFocus(True)
        while (left_s := self.devices.lock.end_s - self.clock.now_s()) > 0:
            self.clock.sleep(left_s)
        with self._now() as now_s:
            self.devices.switch_lock(was_on, now_s)

    # The shutter

    def setShutterOpen(self, *args: Any) -> None:
        with self._query(SHUTTER) as now_s:
            self.devices.switch_shutter(args[-1], now_s)

    def getShutterOpen(self, _label: str = SHUTTER) -> bool:
        with self._query(SHUTTER):
            return self.devices.shutter.target == 1

    def _switch_auto_shutter(self, is_open: bool) -> None:
        if self.getAutoShutter():
            # pymmcore-plus's own method would announce it, which MMCore's snap does not.
            _Modelled.setShutterOpen(self, is_open)
            self.waitForDevice(SHUTTER)

    # Properties and presets

    def setProperty(self, label: str, name: str, value: Any) -> None:
        if label in (Z, PIEZO) and name == "Position":
            self.setPosition(label, float(value))
        elif (label, name) == (SHUTTER, "State"):
            self.setShutterOpen(bool(int(value)))
        else:
            with self._query(label) as now_s:
                super().setProperty(label, name, value)
                if label == WHEEL:
                    self.devices.turn_wheel(super().getState(WHEEL), now_s)

    def getProperty(self, label: str, name: str) -> str:
        if label in (Z, PIEZO) and name == "Position":
            return str(self.getPosition(label))
        if (label, name) == (SHUTTER, "State"):
            return str(int(self.getShutterOpen()))
        with self._query(label) as now_s:
            if label == WHEEL and name in ("State", "Label"):
                slot = self.devices.slot(now_s)
                return str(slot) if name == "State" else PRESETS[slot]
            return super().getProperty(label, name)

    def setState(self, label: str, state: int) -> None:
        _Modelled.setProperty(self, label, "State", state)

    def getState(self, label: str) -> int:
        return int(self.getProperty(label, "State"))

    def setStateLabel(self, label: str, state: str) -> None:
        _Modelled.setProperty(self, label, "Label", state)

    def getStateLabel(self, label: str) -> str:
        return self.getProperty(label, "Label")

    def setConfig(self, group: str, preset: str) -> None:
        for setting in self._settings(group, preset):
            _Modelled.setProperty(self, *setting)

    def getCurrentConfig(self, group: str) -> str:
        presets = {name: self._settings(group, name) for name in self.getAvailableConfigs(group)}
        asked = {(label, name) for settings in presets.values() for label, name, _ in settings}
        state = {(label, name, self.getProperty(label, name)) for label, name in asked}
        return next((name for name, settings in presets.items() if state >= set(settings)), "")

    def _settings(self, group: str, preset: str) -> list[tuple[str, str, str]]:
        config = super().getConfigData(group, preset)
        settings = (config.getSetting(number) for number in range(config.size()))
        return [
            (setting.getDeviceLabel(), setting.getPropertyName(), setting.getPropertyValue())
            for setting in settings
        ]

    # The pixel size depends on the nosepiece, which is asked unless the cache will do.

    def getPixelSizeUm(self, cached: bool = False) -> float:
        self._reach("" if cached else NOSEPIECE)
        return super().getPixelSizeUm(cached)

    def getPixelSizeAffine(self, cached: bool = False) -> Sequence[float]:
        self._reach("" if cached else NOSEPIECE)
        return super().getPixelSizeAffine(cached)

    def getCurrentPixelSizeConfig(self, cached: bool = False) -> str:
        self._reach("" if cached else NOSEPIECE)
        return super().getCurrentPixelSizeConfig(cached)

    # Single images

    def snapImage(self) -> None:
        """Nothing may move during any part of a snap, since no engine knows when it exposes."""
        if self.isSequenceRunning():
            raise RuntimeError("A snap is not possible while a sequence is running")
        exposure_ms = self.getExposure()
        self._switch_auto_shutter(True)
        with self._now() as start_s:
            first_defocus_um = self.devices.defocus_um(start_s)
        self.clock.sleep(exposure_ms / 1000 + self.devices.speeds.snap_s)
        with self._now() as end_s:
            view = self.devices.view(start_s, end_s, first_defocus_um)
        self._snapped = self.sample.expose(view, exposure_ms)
        self._switch_auto_shutter(False)

    def getImage(self, _channel: int = 0) -> NDArray[Any]:
        if self._snapped is None:
            raise RuntimeError("Issue snapImage before getImage.")
        arrival_s = self.clock.now_s() + self.devices.speeds.transfer_s
        pixels = self._snapped.copy()
        self.clock.sleep(arrival_s - self.clock.now_s())
        return pixels

    # Sequences. A driver knows whether it can be sequenced without asking its device.

    def isStageSequenceable(self, label: str) -> bool:
        return label == PIEZO

    def getStageSequenceMaxLength(self, label: str) -> int:
        return _LONGEST_SEQUENCE if label == PIEZO else 0

    def loadStageSequence(self, label: str, places_um: Sequence[float]) -> None:
        if not 0 < len(places_um) <= self.getStageSequenceMaxLength(label):
            raise RuntimeError(f"{label} cannot take a sequence of {len(places_um)} positions")
        with self._query(label):
            self._loaded_um = tuple(places_um)

    def startStageSequence(self, label: str) -> None:
        if label != PIEZO or not self._loaded_um:
            raise RuntimeError(f"{label} has no sequence to start")
        with self._query(label) as now_s:
            self._stream.start_piezo(self._loaded_um, now_s)

    def stopStageSequence(self, label: str) -> None:
        with self._query(label):
            self._stream.stop_piezo()

    def startSequenceAcquisition(self, *args: Any) -> None:
        *_, frames, interval_ms, _ = args
        if self.isSequenceRunning():
            raise RuntimeError("A sequence is running already")
        self._switch_auto_shutter(True)
        with self._now() as now_s:
            self._stream.start(
                frames, self.getExposure(), interval_ms, now_s, closes_shutter=self.getAutoShutter()
            )

    def stopSequenceAcquisition(self, _label: str = "") -> None:
        with self._now() as now_s:
            self._stream.stop(now_s)

    def isSequenceRunning(self, _label: str = "") -> bool:
        with self._now() as now_s:
            return self._stream.is_running(now_s)

    def getRemainingImageCount(self) -> int:
        with self._now() as now_s:
            return self._stream.waiting(now_s)

    def popNextImage(self) -> NDArray[Any]:
        with self._now() as now_s:
            return self._stream.pop(now_s).copy()

    def popNextImageMD(self, *_: Any) -> NDArray[Any]:
        return _Modelled.popNextImage(self)

    def clearCircularBuffer(self) -> None:
        with self._now():
            self._stream.clear()


class TimedCore(CMMCorePlus, _Modelled):
    """A modelled rig with a sample on it. Its configuration is written into `folder`.

    Attributes
    ----------
    queries
        How many commands and questions have reached a motorised device.
    """

    def __init__(
        self,
        devices: Devices,
        sample: Sample,
        folder: Path,
        *,
        pixel_size_um: float,
        bit_depth: int,
        clock: Clock | None = None,
    ) -> None:
        self._attach(devices, sample, clock or Clock())
        super().__init__(str(device_adapter_path()))
        config = folder / "timed.cfg"
        config.write_text(_config(has_lock=devices.speeds.lock_s is not None), encoding="utf-8")
        self.loadSystemConfiguration(config)
        self.setPixelSizeUm("10x", pixel_size_um)
        rows, columns = sample.dark.shape
        camera = {
            "OnCameraCCDXSize": columns,
            "OnCameraCCDYSize": rows,
            "PixelType": f"{8 * sample.dark.itemsize}bit",
            "BitDepth": bit_depth,
        }
        for name, value in camera.items():
            self.setProperty("Camera", name, str(value))


def _config(*, has_lock: bool) -> str:
    """The demo configuration with a piezo, and with or without its lock."""
    lines = [line for line in demo_config().splitlines() if has_lock or LOCK not in line]
    end = lines.index("Property,Core,Initialize,1")
    lines[end:end] = [f"Device,{PIEZO},DemoCamera,DStage", f"Parent,{PIEZO},Hub"]
    return "\n".join([*lines, ""])

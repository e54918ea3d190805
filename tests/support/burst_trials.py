"""The bursts of a random run: cameras that lose frames, lag, stall or fail, and the rules."""

import time
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

_SHARE = 0.15
_CAMERAS = ({}, {}, {"lost": (1, 2)}, {"period_s": 0.02}, {"stalls_after": 1})
_SEQUENCE_CALLS = (
    *("startSequenceAcquisition", "stopSequenceAcquisition", "isSequenceRunning"),
    *("getRemainingImageCount", "popNextImage", "clearCircularBuffer"),
)
# One question may be under way when the light runs out, and one asks for the last frames.
_LATE_QUESTIONS = 2


class Bursts:
    """Turns some shots into bursts, and judges them. Stacks keep the sequence that they had."""

    def __init__(self, lab, rng, broken):
        self._lab, self._rng, self._broken = lab, rng, broken
        self._shot = None
        usual = {name: lab.faults.get(name, getattr(lab.real, name)) for name in _SEQUENCE_CALLS}
        lab.run_sequences(**_CAMERAS[rng.integers(len(_CAMERAS))])
        for name in _SEQUENCE_CALLS:
            lab.faults[name] = self._either(name, lab.faults[name], usual[name])

    def _either(self, name, in_burst, otherwise):
        def call(*args):
            if self._shot and self._failing == name:
                self._failing = None
                raise RuntimeError("Serial port timed out (17)")
            return (in_burst if self._shot else otherwise)(*args)

        return call

    def audit(self, judge_exposure):
        """Judge each command. `judge_exposure` has the rules that hold for any light."""
        lab = self._lab

        def start(count, *_):
            if self._shot:
                judge_exposure()
                self._starts_s.append(time.perf_counter())
                if count * lab.real.getExposure() > self._left_ms + 0.1:
                    self._broken.append("a burst past the light cap")

        def ask():
            if self._shot and self._starts_s:
                self._late += 1000 * (time.perf_counter() - self._starts_s[0]) > self._left_ms

        def stop():
            if self._shot and self._starts_s and self._lit_ms is None:
                self._lit_ms = 1000 * (time.perf_counter() - self._starts_s[0])

        def move(*args):
            if lab.is_filming():
                self._broken.append(f"{args} was set during a burst")

        lab.before("startSequenceAcquisition", start)
        lab.before("getRemainingImageCount", ask)
        lab.before("stopSequenceAcquisition", stop)
        lab.before("popNextImage", lambda: self._shot and self._stops and lab.scope.interrupt())
        for name in ("setXYPosition", "setPosition", "setConfig"):
            lab.before(name, move)

    def draw(self, shot, left_ms):
        """This shot and its light or, now and then, a burst in their place."""
        rng = self._rng
        if rng.random() > _SHARE:
            return shot, left_ms
        shot = replace(
            shot,
            z_offsets_um=(float(np.mean(shot.z_offsets_um).round(3)),),
            exposure_ms=2.0 / int(rng.choice([1, 4])),
            frames=int(rng.integers(2, 9)),
            interval_ms=2.0,
        )
        return shot, rng.uniform(0, 20) if rng.random() < 0.2 else rng.uniform(105, 140)

    def judge_frame(self, frame):
        """Judge what was delivered of a burst, and return its kind."""
        numbers = [] if frame.data is None else frame.data[:, 0, 0].tolist()
        if len(numbers) != len(frame.times_s) or numbers != sorted({*numbers}):
            self._broken.append(f"a burst has the frames {numbers} at {frame.times_s}")
        missing = self._shot.frames - len(numbers) - frame.dropped
        if missing < 0 or (missing and self._starts_s and frame.fault != "stopped"):
            self._broken.append(f"{missing} frames of a burst are not accounted for")
        return f"bursts, {frame.fault or 'filmed'}"

    @contextmanager
    def judging(self, shot, meter, lights):
        """Judge a shot that is a burst, however it ends. `lights` gives the open shutters."""
        self._shot, self._left_ms = shot if shot.is_burst else None, meter.left_ms
        self._stops = self._rng.random() < 0.15
        self._failing = self._rng.choice(_SEQUENCE_CALLS) if self._rng.random() < 0.25 else None
        self._starts_s, self._late, self._lit_ms = [], 0, None
        try:
            yield
            if self._starts_s and (lit := lights()):
                self._broken.append(f"{lit} open after a burst")
        finally:
            self._shot = None
            self._judge_end(meter)

    def _judge_end(self, meter):
        faults = {
            "a burst was tried again": len(self._starts_s) > 1,
            "a burst's sequence was left running": self._lab.is_filming(),
            "a burst went on after its light had run out": self._late > _LATE_QUESTIONS,
            "a burst's light was not counted": meter.given_ms < (self._lit_ms or 0),
        }
        self._broken += [rule for rule, is_broken in faults.items() if is_broken]

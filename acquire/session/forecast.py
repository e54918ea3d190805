"""What a plan will do to the microscope, the sample and the disk, before it does it."""

import math
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from ...models.constants import Exposures
from ...models.features import OUTLINE_ROLES
from ..events import Started
from ..goals import parts_for
from ..ledger import Everything, Ledger, PlainScan, everything, plain_scan, planned_round_s
from ..microscope import Rig
from ..plan import LayoutOverview, listing
from ..plan.limits import MAX_READOUTS
from ..report.saving import extent
from ..report.wording import time as duration
from ..results.gate import gate_in_words
from ..routes.filming import least_course
from .notices import VARIABLE, is_wanted, notice_problem

_BYTES_PER_PIXEL = 2
# Classifiers of location patterns have about ten classes. A library of genes or drugs has more.
_MOST_USUAL_CLASSES = 12


@dataclass(frozen=True)
class Forecast:
    """The bounds of a run. `str` gives the text that the operator confirms.

    Attributes
    ----------
    least, most
        The cost of the floor of fields that every well gets, and of taking everything.
    most_bytes, free_bytes
        The disk space for everything, and what the output's disk has.
    notices
        On resuming, what has changed in the plan.
    notice_problem
        Why nobody would be told that the run has ended, although an address has been given.
    change
        For a survey, how the objective is changed after it.
    plain_scan
        The scan that the run's saving will be measured against, by the plan's timing.
    """

    started: Started
    rig: Rig
    least: Everything
    most: Everything
    most_bytes: int
    free_bytes: int
    notices: tuple[str, ...] = ()
    notice_problem: str | None = None
    change: str | None = None
    plain_scan: PlainScan | None = None

    @classmethod
    def of(cls, started: Started, rig: Rig, out: str | Path = ".") -> "Forecast":
        """The forecast for a run that would be stored in `out`."""
        state, out = Ledger(started), Path(out).absolute()
        most = everything(state, longest=True)
        depths = [started.optics.depth_of(channel.name) for channel in started.plan.channels]
        pixel_bytes = 4 if None in depths else _BYTES_PER_PIXEL
        image_bytes = (
            0 if "columns" in started.measurer else pixel_bytes * math.prod(started.optics.shape)
        )
        free = shutil.disk_usage(next(path for path in (out, *out.parents) if path.exists())).free
        searches = most.fields if rig.focus.search.every == "field" else len(state.wells)
        rounds = started.plan.time.rounds if started.plan.time else 1
        focus_s = rounds * searches * rig.focus.light_ms / 1000
        most = replace(most, light_s=most.light_s + focus_s)
        least = everything(state, floor=True)
        shots, caps = state.full_scan.shots, started.plan.light
        if state.progress.settings.rules:
            capped_ms = min(
                (caps.per_field_ms or math.inf) * most.fields,
                (caps.per_well_ms or math.inf) * len(state.wells),
            )
            most = replace(most, light_s=min(most.light_s, capped_ms / 1000))
        planes = sum(
            shots.get(one.name, 0) * one.planes * (1 + Exposures.retakes * bool(one.auto))
            for one in started.plan.channels
        )
        most_bytes = rounds * planes * image_bytes
        if burst := started.plan.time and started.plan.time.burst:
            assert started.plan.time is not None
            count = min(burst.most, math.ceil(started.plan.time.duration_s / burst.duration_s))
            most = replace(most, light_s=most.light_s + count * burst.reserved_ms / 1000)
            most_bytes += count * burst.frames * image_bytes
        return cls(
            started,
            rig,
            least,
            most,
            most_bytes,
            free,
            notice_problem=notice_problem(),
            plain_scan=plain_scan(state),
        )

    @property
    def conditions(self) -> LayoutOverview | None:
        """What was understood of the plan's `conditions`: each series, its doses and vehicle."""
        started = self.started
        spec = started.plan.conditions
        return LayoutOverview.of(spec, started.plate_map, started.layout) if spec else None

    @property
    def warnings(self) -> list[str]:
        """What may disappoint, although it is safe."""
        started, found = self.started, [*self.notices, *filter(None, [self.notice_problem])]
        plan, budget_s = started.plan, started.plan.stop.seconds
        before_s = started.survey.before_s if started.survey else 0
        if plan.time and budget_s is not None and budget_s - before_s < plan.time.duration_s:
            found.append(f"stop.seconds will end the course after {duration(budget_s - before_s)}.")
        elif budget_s is not None and budget_s < self.least.seconds:
            found.append(f"A budget of {budget_s:g} s is too short to see every well.")
        if self.most_bytes > self.free_bytes:
            found.append("The disk may fill up. The run would then stop, and could be resumed.")
        if not started.plate_map.labels and not plan.model and parts_for(plan).needs_controls:
            found.append("There are no controls, so no well is called until some are labelled.")
        if started.optics.pixel_size_assumed and "columns" not in started.measurer:
            found.append(
                "The pictures state no pixel size, so one is assumed for measuring and no scale is "
                "shown. If you know it, set pixel_size_um under specimen."
            )
        if _looks_like_layout(started):
            found.append(
                f"The plate map gives {len(started.plate_map.classes)} classes to "
                f"{len(started.plate_map.labels)} wells, so it looks like a layout of genes or "
                "treatments and not like controls. Every well with a class is taken as known, and "
                "is not called. Add a column called class, and fill it in only for the controls."
            )
        found += started.plate_map.notes
        found += parts_for(plan).advice(started)
        can_count = "columns" in started.measurer or any(
            c.role in OUTLINE_ROLES for c in plan.channels
        )
        if plan.min_cells and not can_count:
            found.append("Without a nuclei channel, min_cells counts bright patches, not cells.")
        if started.close_plan and not (self.rig.alignment.offsets_um or plan.specimen):
            found.append(
                "The objectives have not been aligned. An offset of up to half a close field is "
                "corrected during the run, but a turned camera is not. Run nextfield calibrate."
            )
        if started.plate_map.unused:
            found.append(f"These controls are not in the run: {listing(started.plate_map.unused)}.")
        return found

    @property
    def rows(self) -> dict[str, object]:
        """The lines of the text by their headings. One that does not apply is None."""
        started, rig, least, most = self.started, self.rig, self.least, self.most
        plan, layout, optics = started.plan, started.layout, started.optics
        sites = [site for well in layout.wells for site in well.sites]
        axes: dict[str, list[float]] = {"X": [s.x_um for s in sites], "Y": [s.y_um for s in sites]}
        for site in sites:
            for device, value in site.axes.items():
                axes.setdefault(device, []).append(value)
        classes = started.plate_map.classes
        budget = ", and going back to doubtful wells can take longer"
        if plan.stop.is_default and not plan.find:
            budget = ", and the run ends by then"
        elif plan.stop.seconds:
            budget = f"; the budget is {duration(plan.stop.seconds)}"
        return {
            "Rig": listing(
                [rig.name, *(f"{k} {v}" for k, v in optics.identity.items() if k != "rig")]
            ),
            "Images": f"{optics.shape[1]} × {optics.shape[0]} px of {optics.pixel_size_um:g} µm"
            + (" (assumed)" if optics.pixel_size_assumed else ""),
            "Lens": plan.objective,
            "Survey": self._survey(),
            "Channels": listing(map(str, plan.channels)),
            "Wells": f"{len(layout.wells)}, with {most.fields} fields",
            "Controls": f"{len(started.plate_map.labels)} wells: {listing(classes)}"
            if classes
            else "none",
            "Campaign": plan.campaign and self._campaign(plan.campaign),
            "Layout": self.conditions,
            "Readout": listing(map(str, plan.readouts), MAX_READOUTS) or None,
            "Gate": gate_in_words(plan) or None,
            "Stage": ", ".join(f"{k} {min(v):g} to {max(v):g}" for k, v in axes.items()) + " (µm)",
            "Limits": listing(
                f"{name} {ends[0]:g} to {ends[1]:g}" for name, ends in rig.limits if ends
            ),
            "Focus": rig.focus.method
            + (f", retracting to {rig.retract.z_um:g} µm" if rig.retract else ""),
            "Shutters": f"{listing(rig.shutters.path)} open throughout"
            if rig.shutters.path
            else None,
            "Plate": layout.calibration,
            "Time": self._course()
            or f"at least {duration(least.seconds)}; a full scan takes "
            f"{'up to ' * any(one.auto is not None for one in plan.channels)}"
            f"{duration(most.seconds)}{budget}",
            "Bursts": self._bursts(),
            "Baseline": self._baseline(),
            "Light": " to ".join(dict.fromkeys(map(duration, (least.light_s, most.light_s))))
            + " of exposure",
            "Disk": f"at most {max(self.most_bytes / 1e9, 0.01):.2f} GB; "
            f"{self.free_bytes / 1e9:.0f} GB free",
            "Notice": f"to the address in {VARIABLE}, when the run ends, pauses or fails"
            if is_wanted() and not self.notice_problem
            else None,
        }

    def _baseline(self) -> str | None:
        scan = self.plain_scan
        if scan is None:
            return None
        text = f"a plain scan of {extent(scan)} takes {duration(scan.seconds)}"
        if scan.one_field_s < scan.seconds:
            text += f"; of one field a well, {duration(scan.one_field_s)}"
        return text

    def _campaign(self, folder: Path) -> str:
        model = self.started.plan.model
        starts = "starts from its model" if model and model.parent == folder else "joins it"
        return f"{folder}; the plate {starts}"

    def _survey(self) -> str | None:
        find, whole, found = self.started.plan.find, self.started.close_plan, self.started.survey
        if found:
            return f"done, with {len(found.targets)} targets"
        if not (find and whole):
            return None
        what = find.wanted_class or "cells with signal"
        text = (
            f"this is the survey, for {find.cells_per_well} {what} a well; then {self.change}, and "
            f"images those in {listing(map(str, whole.channels))}"
        )
        text += ", and checks their class against some cells of each control" * find.is_checked
        if course := least_course(self.started):
            text += f"\nthe course counts from then: {replace(self, started=course)._course()}"
            text += "\nthat is with one field a well; the true round is known after the survey"
        return text

    def _course(self) -> str | None:
        started = self.started
        if (time := started.plan.time) is None:
            return None
        round_s = planned_round_s(started)[-1]
        visits = f"{time.rounds} visits a well, {duration(time.even_s)} apart"
        visits = f"up to {time.visits} visits a well" if time.visits else visits
        text = f"{duration(time.duration_s)}, with {visits}; a round takes {duration(round_s)}"
        if not time.stimuli_s:
            return text
        what = "it pauses for the stimulus" if time.pause_for_stimulus else "the stimulus comes"
        return f"{text}; {what} at {' and at '.join(map(duration, time.stimuli_s))}"

    def _bursts(self) -> str | None:
        plan = self.started.plan
        if plan.time is None or (burst := plan.time.burst) is None:
            return None
        when = f"enters {burst.wanted_class}" if burst.wanted_class else "begins to change"
        return (
            f"up to {burst.most}, when a cell {when}: {burst.frames} frames of "
            f"{burst.channel or plan.pattern.name}, with the light on for "
            f"{duration(burst.duration_s)}"
        )

    def __str__(self) -> str:
        rows = [f"{name:<9} {text}" for name, text in self.rows.items() if text is not None]
        lines = [row.replace("\n", "\n" + " " * 10) for row in rows]
        return "\n".join(lines + [f"Note: {warning}" for warning in self.warnings])


def _looks_like_layout(started: Started) -> bool:
    """Whether there are many classes, and most have one well or hardly a well is left to call."""
    wells = Counter(started.plate_map.labels.values())
    alone = sum(count == 1 for count in wells.values())
    is_full = wells.total() > 0.75 * len(started.layout.wells)
    return len(wells) > _MOST_USUAL_CLASSES and (alone > len(wells) / 2 or is_full)

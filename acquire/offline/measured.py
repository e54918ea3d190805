"""A plate with every field measured once, on which any number of runs can then be simulated."""

import hashlib
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from joblib import Memory

from ...models.blocks import Block
from ...models.features import COPIES_VERSION, Assumed, Plate, Reading
from ..campaign import with_campaign
from ..errors import InputError, NotRecordedError
from ..events import Event, Started
from ..goals import RunState
from ..ledger import FieldKey, VisitKey
from ..loop import Analysis, Consult, Data, Journal, PixelAnalyser
from ..microscope import Frame, LightMeter, Microscope, OfflineMicroscope
from ..plan import Channel, Layout, Plan, Shot, Site
from ..record import SURVEY, input_files
from ..results import SessionView
from ..session.assembly import (
    Strategy,
    UserCode,
    load_start,
    make_analyser,
    make_controller,
    revised,
)
from ..session.describing import check_goal, describe_run, optics_of
from ..specimens import Mounted, Specimen, SyntheticPlate, open_specimen
from ..specimens.sheet import Sheet
from .parallel import Workers, workers
from .recording import Recording, as_recorded

_FIELDS_A_JOB = 64
_COPIES = f" with copies {COPIES_VERSION}"
_Part = TypeVar("_Part", Reading, Assumed)
Analyses = dict[tuple[str, int], dict[str, Analysis]]


@dataclass(frozen=True)
class MeasuredPlate:
    """The analysis of every image of a plate, without the pixels.

    A run on it gives the session that the microscope would, since it hands out a measurement only
    once its images have been taken. Each field was measured as if it were the plate's first. If the
    earlier fields of a run overrule that, it is measured again.

    Attributes
    ----------
    truth
        A synthetic plate's classes, for scoring.
    """

    started: Started
    inputs: Mapping[str, Path]
    analyses: Analyses
    truth: Mapping[str, str] | None = None
    pixels: "_Pixels | None" = None

    def simulate(
        self,
        strategy: Strategy | None = None,
        *,
        watch: Callable[[RunState, Event], object] | None = None,
        **changes: Any,
    ) -> RunState:
        """Run a strategy to its end, in memory, and return the final state.

        Parameters
        ----------
        watch
            Called after every event.
        changes
            Keys of the plan to replace, of those that leave the fields and features as they are:
            `stop`, `seed`, `labeller`, `model`, `min_fields`, `timing` and the like.
        """
        started, inputs, own = revised(self.started, self.inputs, strategy, changes)
        started = started.model_copy(update={"own_strategy": UserCode(own).strategy_name})
        state = RunState(started, load_start(inputs))
        controller = make_controller(
            _WatchedJournal(state, watch), self._microscope(), self._analyse, inputs, UserCode(own)
        )
        while controller.step():
            pass
        return state

    def _microscope(self) -> Microscope:
        return _Lookup(self.analyses, self.started.layout)

    def _analyse(
        self, key: VisitKey, channel: str, visit: Mapping[str, Data], consult: Consult
    ) -> Analysis:
        number = int(np.asarray(visit[channel]))
        found, needs = self.analyses[key[0], number], self.started.needs
        blocks = {block.name: block for analysis in found.values() for block in analysis.blocks}
        complete = [
            blocks[name]
            for name in needs
            if name in blocks and channel in needs[name] and visit.keys() >= set(needs[name])
        ]
        if self.pixels is None or (measurer := self.pixels.analyser.measurer) is None:
            return replace(found[channel], blocks=tuple(complete))

        def part(whole: _Part, channels: Collection[str]) -> _Part:
            return whole.of(channels, with_nuclei=measurer.nuclei in channels)

        whole = reduce(Reading.joined, (Reading.from_stats(one.stats) for one in found.values()))
        assumed = consult(part(whole, {name for block in complete for name in needs[block.name]}))
        ahead = {
            block.name: Assumed.from_stats(analysis.stats)
            for analysis in found.values()
            for block in analysis.blocks
        }
        if all(
            part(assumed, needs[block.name]) == part(ahead[block.name], needs[block.name])
            for block in complete
        ):
            return replace(found[channel], blocks=tuple(complete))
        well = self.started.layout.well(key[0])
        site = next(site for site in well.sites if site.field == number)
        mounted = Mounted(self.pixels.specimen, self.started.layout, self.started.plan.channels)
        images = _expose(mounted, site, self.started.plan.channels)
        taken = {name: images[name] for name in visit}
        return self.pixels.analyse((key[0], number, 0), channel, taken, assumed)


@dataclass(frozen=True)
class _Pixels:
    """A plate's pictures, and the analyses that have been asked of them."""

    specimen: Specimen
    analyser: PixelAnalyser
    cache: str | Path | None
    known: dict[str, Analysis] = field(default_factory=dict)

    def analyse(
        self, key: VisitKey, channel: str, visit: Mapping[str, Data], assumed: Assumed | None
    ) -> Analysis:
        """An image's analysis with what is `assumed`, or else as that of the plate's first."""
        name = f"{_fingerprint(self.analyser, visit)} {channel} {assumed}"
        name += f"{_COPIES} {self.analyser.is_auto}" * self.analyser.copies(key)
        if name not in self.known:
            consult: Consult = Plate().assume if assumed is None else lambda _: assumed
            remembered: Any = Memory(self.cache, verbose=0).cache(_result_as, ignore=["work"])
            work = partial(self.analyser, key, channel, visit, consult)
            self.known[name] = remembered(name, work)
        return self.known[name]


@dataclass(frozen=True)
class _PlateOnDemand(MeasuredPlate):
    """A plate of which each picture is measured when a run first takes it."""

    def _microscope(self) -> Microscope:
        assert self.pixels is not None
        layout, channels = self.started.layout, self.started.plan.channels
        return OfflineMicroscope(Mounted(self.pixels.specimen, layout, channels))

    def _analyse(
        self, key: VisitKey, channel: str, visit: Mapping[str, Data], consult: Consult
    ) -> Analysis:
        assert self.pixels is not None
        if self.pixels.analyser.measurer is None:
            return self.pixels.analyser(key, channel, visit)
        alone = self.pixels.analyse(key, channel, visit, None)
        assumed = consult(Reading.from_stats(alone.stats))
        if assumed == Assumed.from_stats(alone.stats):
            return alone
        return self.pixels.analyse(key, channel, visit, assumed)


def _result_as(fingerprint: str, work: Callable[[], Analysis]) -> Analysis:
    return work()


class _WatchedJournal(Journal):
    def __init__(self, state: RunState, watch: Callable[[RunState, Event], object] | None) -> None:
        super().__init__(state)
        self._watch = watch

    def commit(self, event: Event) -> None:
        super().commit(event)
        if self._watch:
            self._watch(self.state, event)


class _Lookup(Microscope):
    """A microscope whose frames hold only the number of the field that is under the objective."""

    def __init__(self, analyses: Analyses, layout: Layout) -> None:
        self._analyses = analyses
        self._fields = {(s.well, s.x_um, s.y_um): s.field for w in layout.wells for s in w.sites}

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        site = shot.site
        field = self._fields[site.well, site.x_um, site.y_um]
        if shot.channel not in self._analyses[site.well, field]:
            raise NotRecordedError(f"{site.well} field {site.field} was not recorded.")
        place = site.x_um, site.y_um, None
        return Frame(
            np.array(field), *place, shot.exposure_ms, shot.light_ms, z_offsets_um=shot.z_offsets_um
        )

    def interrupt(self) -> None:
        """Nothing waits."""

    rest = close = interrupt


def measure_plate(
    source: Plan | str | Path,
    *,
    own: UserCode | None = None,
    run_all: Workers | None = None,
    cache: str | Path | None = None,
    ahead: bool = True,
    changes: Mapping[str, Any] | None = None,
) -> MeasuredPlate:
    """Measure all of a plan's specimen, or all that a session folder holds.

    Parameters
    ----------
    run_all
        The `workers` to use. By default, every core of this machine.
    cache
        A folder in which to keep the analyses, by their pixels and settings, for the next time.
    ahead
        Otherwise each picture is measured when a run first takes it, which is quicker for one run.
        That is always so if the pictures depend on the run, as with an automatic exposure or a
        time course.
    changes
        Keys of the plan to replace, such as its `readout`.
    """
    if run_all is None:
        with workers() as local:
            return measure_plate(
                source, own=own, run_all=local, cache=cache, ahead=ahead, changes=changes
            )
    own = own or UserCode()
    specimen: Specimen
    if not isinstance(source, Plan) and Path(source).is_dir():
        session = SessionView.open(source)
        specimen = Recording(session)
        started = as_recorded(_with_answers(session.state), session, specimen)
        inputs = session.inputs
        inputs.pop(SURVEY, None)  # Its fields were aimed already.
        if changes:
            started, *_ = revised(started, inputs, None, changes)
            blocks = (one for field in session.state.blocks.values() for one in field.values())
            check_goal(started, own, next((block.intensities for block in blocks), ()))
    else:
        plan = source if isinstance(source, Plan) else Plan.load(source)
        plan = with_campaign(plan.with_changes(**changes) if changes else plan)
        if plan.survey:
            raise InputError(
                "A plan with a survey has no fields until it has run. Run it, and give its "
                "session's folder."
            )
        specimen, inputs = open_specimen(plan), input_files(plan)
        started = describe_run(plan, specimen, optics_of(specimen, plan.alignment), own)
    analyser = make_analyser(started, inputs, own)
    truth = None
    if isinstance(specimen, SyntheticPlate):
        truth = {w: name for w, name in specimen.truth.items() if w not in specimen.unscored}
    adapts = any(one.auto or (one.z and truth is not None) for one in started.plan.channels)
    pixels = _Pixels(specimen, analyser, cache)
    is_endless = isinstance(specimen, Sheet)
    if (
        specimen.is_timed
        or started.plan.time
        or is_endless
        or ((adapts or not ahead) and analyser.measurer)
    ):
        return _PlateOnDemand(started, inputs, {}, truth, pixels)
    measure = partial(
        _measure_fields, specimen, started.layout, started.plan.channels, analyser, cache
    )
    sites = [site for well in started.layout.wells for site in well.sites]
    size = _FIELDS_A_JOB if analyser.measurer else len(sites)
    parts = run_all([partial(measure, sites[i : i + size]) for i in range(0, len(sites), size)])
    analyses = {key: found for part in parts for key, found in part.items()}
    return MeasuredPlate(started, inputs, analyses, truth, pixels if analyser.measurer else None)


def _with_answers(state: RunState) -> Started:
    """The session's start, with the wells that a person labelled as controls for every strategy."""
    started = state.started
    given = {
        well: answer.label
        for (well, _, cell), answer in state.answers.standing.items()
        if answer.label and cell is None and not answer.simulated
    }
    plate_map = started.plate_map.model_copy(update={"labels": state.controls | given})
    return started.model_copy(update={"plate_map": plate_map})


def _measure_fields(
    specimen: Specimen,
    layout: Layout,
    channels: Sequence[Channel],
    analyser: PixelAnalyser,
    cache: str | Path | None,
    sites: Sequence[Site],
) -> Analyses:
    mounted = Mounted(specimen, layout, channels)
    remembered: Any = Memory(cache, verbose=0).cache(
        _analyse_as, ignore=["analyser", "images", "key"]
    )
    analyses: Analyses = {}
    for site in sites:
        images = _expose(mounted, site, channels)
        key = site.well, site.field
        if cache and analyser.measurer:
            fingerprint = _fingerprint(analyser, images) + _COPIES * (key in analyser.copied)
            analyses[key] = remembered(fingerprint, analyser, images, key)
        else:
            analyses[key] = analyse_field(analyser, images, key)
    return analyses


def _expose(mounted: Mounted, site: Site, channels: Sequence[Channel]) -> dict[str, Data]:
    images = {}
    for channel in channels:
        if site.channels is None or channel.name in site.channels:
            try:
                images[channel.name] = mounted.expose(
                    x_um=site.x_um,
                    y_um=site.y_um,
                    z_um=None,
                    preset=channel.preset,
                    exposure_ms=channel.usual_ms,
                    z_offsets_um=channel.z_offsets_um(),
                )
            except NotRecordedError:
                continue
    return images


def _analyse_as(
    fingerprint: str, analyser: PixelAnalyser, images: Mapping[str, Data], key: FieldKey
) -> dict[str, Analysis]:
    return analyse_field(analyser, images, key)


def analyse_field(
    analyser: PixelAnalyser, images: Mapping[str, Data], key: FieldKey = ("", 0)
) -> dict[str, Analysis]:
    """The analysis of each of a field's images, as if they were taken in this order."""
    names = list(images)
    return {
        name: analyser((*key, 0), name, {one: images[one] for one in names[: i + 1]})
        for i, name in enumerate(names)
    }


def _fingerprint(analyser: PixelAnalyser, images: Mapping[str, Data]) -> str:
    assert analyser.measurer is not None
    # A block that was kept before blocks gained a part would lack it.
    digest = hashlib.sha256(
        json.dumps(
            [analyser.measurer.describe(), analyser.bit_depth, *Block.__annotations__]
        ).encode()
    )
    digest.update(json.dumps(analyser.projections).encode() if analyser.projections else b"")
    digest.update(b"with amounts" * analyser.with_amounts)
    digest.update(json.dumps(analyser.bit_depths).encode() if analyser.bit_depths else b"")
    for name, image in images.items():
        for pixels in (image, *analyser.corrections.get(name, ())):
            if pixels is not None and not isinstance(pixels, Block):
                digest.update(f"{name} {pixels.shape} {pixels.dtype}".encode() + pixels.tobytes())
    return digest.hexdigest()

"""From an image to its `Measured` event: statistics, quality and the blocks that it completes."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ...models.blocks import AMOUNT, INTENSITY, Block
from ...models.constants import Copies, Exposures
from ...models.features import (
    OUTLINE_ROLES,
    Assumed,
    Field,
    Measurer,
    Plate,
    Projection,
    Reading,
    Role,
    correct,
    flatten,
    have_same_cells,
    image_stats,
    judge_quality,
    measure_copies,
    sharpest_plane,
)
from ...models.features.clipping import clipping
from ..errors import InputError, NextfieldError
from ..events import Imaged, Measured, Started
from ..ledger import FieldKey, Ledger, VisitKey
from ..plan import listing

Data = NDArray[Any] | Block
Correction = tuple[NDArray[Any] | None, NDArray[Any] | None]
"""A channel's dark and flat images."""
Consult = Callable[[Reading], Assumed]
"""Tells the plate an image's reading, and gives what to measure it with."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    """What can be worked out from the pixels alone, on any thread or machine."""

    stats: dict[str, float] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()
    fault: str | None = None


class Analyser(Protocol):
    """Analyses the newest of a field's images."""

    def __call__(
        self, key: VisitKey, channel: str, visit: Mapping[str, Data], consult: Consult
    ) -> Analysis:
        """`visit` has the field's images so far by channel, the newest included."""
        ...


@dataclass(frozen=True)
class PixelAnalyser:
    """Corrects and measures images. The rows of a cell table pass through as they are.

    Attributes
    ----------
    copied
        The fields, by well and number, of which softer and dimmer copies are measured too. That is
        done at their first visit alone.
    projections
        How each channel's stacks are made into one picture. The default is their maximum.
    is_auto
        Whether the pattern's exposure is automatic.
    locate
        In a close run, finds a prepared picture in the survey's, and gives that as statistics.
    bit_depths
        The depth of each channel that has another one than `bit_depth`.
    with_amounts
        Whether each nucleus' stain is summed too, by which cells are seen to divide.
    """

    measurer: Measurer | None
    pixel_size_um: float
    bit_depth: int | None
    corrections: Mapping[str, Correction]
    copied: frozenset[FieldKey] = frozenset()
    projections: Mapping[str, Projection] = field(default_factory=dict)
    is_auto: bool = False
    locate: Callable[[FieldKey, str, NDArray[Any]], dict[str, float]] | None = None
    bit_depths: Mapping[str, int | None] = field(default_factory=dict)
    with_amounts: bool = False

    def prepared(self, channel: str, raw: NDArray[Any]) -> NDArray[Any]:
        """An image as it is measured: in one plane, and corrected."""
        plane = flatten(raw, self.projections.get(channel, "max"))
        return correct(plane, *self.corrections.get(channel, (None, None)))

    def copies(self, key: VisitKey) -> bool:
        """Whether this visit's copies are measured."""
        return key[:2] in self.copied and not key[2]

    def __call__(
        self,
        key: VisitKey,
        channel: str,
        visit: Mapping[str, Data],
        consult: Consult = Plate().assume,  # noqa: B008 - frozen
    ) -> Analysis:
        newest = visit[channel]
        if isinstance(newest, Block):
            return Analysis(blocks=(newest,))
        assert self.measurer is not None
        logged: dict[str, float] = {}
        try:
            plane = flatten(newest, self.projections.get(channel, "max"))
            images = {
                name: self.prepared(name, plane if name == channel else raw)
                for name, raw in visit.items()
                if not isinstance(raw, Block)
            }
            due = {
                name: {one: images[one] for one in images if one in needs}
                for name, needs in self.measurer.needs.items()
                if channel in needs and needs <= images.keys()
            }
            used = {name: image for needed in due.values() for name, image in needed.items()}
            reading, own = self.measurer.read(used) if used else (Reading(), None)
            stats = self._stats(channel, newest, plane, own)
            stats |= (
                self.locate(key[:2], channel, images[channel]) if self.locate and not key[2] else {}
            )
            assumed = consult(reading)
            logged = stats | reading.as_stats() | assumed.as_stats()
            shared = own.assuming(assumed) if own and assumed else own
            fields = {name: self.measurer.field(name, due[name], shared, assumed) for name in due}
            blocks = tuple(self._block(name, one, key) for name, one in fields.items())
            for one in fields.values() if self.measurer.reads_plate else ():
                logged |= one.outline_stats()
            if own and channel in assumed.backgrounds:
                logged |= _with_background(stats, own, channel, assumed.backgrounds[channel])
        except NextfieldError:
            raise
        except Exception:  # noqa: BLE001
            # One odd image must not end the night's run, nor block every resume after it.
            _log.exception("%s field %s %s could not be measured", *key[:2], channel)
            # A reading that the plate has had must be in the log too.
            return Analysis(logged, fault="not measured")
        return Analysis(logged, blocks)

    def _stats(
        self, channel: str, raw: NDArray[Any], plane: NDArray[Any], own: Field | None
    ) -> dict[str, float]:
        """The statistics of a raw image's one `plane`, whose picture the `own` field may have."""
        assert self.measurer is not None
        projection = self.projections.get(channel, "max")
        picture = own.pictures.get(channel) if own and channel not in self.corrections else None
        bit_depth = self.bit_depths.get(channel, self.bit_depth)
        stats = image_stats(
            plane, bit_depth=bit_depth, pixel_size_um=self.pixel_size_um, picture=picture
        )
        if raw.ndim == 3:
            if projection == "mean":  # A mean hides its planes' clipping.
                stats |= clipping(flatten(raw), bit_depth)
            is_stained = self.measurer.channels[channel] != "transmitted"
            if is_stained and (sharpest := sharpest_plane(raw)) is not None:
                stats["sharpest_plane"] = sharpest
        return stats

    def _block(self, name: str, field: Field, key: VisitKey) -> Block:
        assert self.measurer is not None
        block = self.measurer.measure_field(name, field)
        if self.with_amounts and name in self.measurer.outlining[:1]:
            block = _with_amounts(block, field)
        if not self.copies(key) or not len(block):
            return block
        try:
            copies = measure_copies(
                self.measurer, block, field.images, is_auto=self.is_auto, assumed=field.assumed
            )
            return replace(block, copies=copies)
        except Exception:  # noqa: BLE001
            # A user's own function may refuse a copy. The real image must not be lost for that.
            _log.warning("Copies of %s field %s could not be measured", *key[:2], exc_info=True)
            return block


def _with_amounts(block: Block, field: Field) -> Block:
    """The block of an outlining channel, with all of that stain in each nucleus, or else cell."""
    weights = field.nuclear_weights()
    part, labels = (
        ("cell", field.labels) if weights is None else ("nucleus", field.labels[weights >= 1])
    )
    if (means := block.intensities.get(f"{INTENSITY}{block.name}.{part}")) is None:
        return block
    areas_px = np.bincount(labels.ravel(), minlength=block.cell_ids.max() + 1)
    amounts = (means * areas_px[block.cell_ids]).astype(np.float32)
    name = f"{INTENSITY}{block.name}{AMOUNT}"
    return replace(block, intensities={**block.intensities, name: amounts})


def _with_background(
    stats: Mapping[str, float], own: Field, channel: str, background: float
) -> dict[str, float]:
    """The statistics that change when `background` replaces the image's own guess."""
    picture = own.pictures[channel]
    mean = picture.lowest + float(picture.plain_blocks.mean()) * picture.unit - background
    return {"background": stats["background"] + stats["mean"] - mean, "mean": mean}


def copied_fields(started: Started) -> frozenset[FieldKey]:
    """The fields whose copies teach the model what focus and brightness do.

    They are the first two fields of the controls, which every strategy takes early, from each class
    in turn. A plate with few controls makes up the number from wells spread over it. Where
    brightness varies enough for an automatic exposure, all of a class's controls may be dim, so
    more of those other wells are copied.
    """
    if not started.plan.allow_for_focus:
        return frozenset()
    labels, wells = started.plate_map.labels, started.layout.wells
    seen: Counter[str] = Counter()
    ranks = {}
    for well in wells:
        if well.name in labels:
            ranks[well.name] = seen[labels[well.name]]
            seen[labels[well.name]] += 1
    controls = sorted((well for well in wells if well.name in ranks), key=lambda w: ranks[w.name])
    sites = [site for well in controls for site in well.sites[:2]][: Copies.most_fields]
    others = [well.sites[0] for well in wells if well.name not in labels]
    wanted = Copies.other_wells if started.plan.pattern.auto else Copies.least_fields - len(sites)
    if (lacking := min(wanted, len(others))) > 0:
        sites += [others[k * len(others) // lacking] for k in range(lacking)]
    return frozenset((site.well, site.field) for site in sites)


def conclude(ledger: Ledger, image: Imaged, analysis: Analysis, seconds: float) -> Measured:
    """Judge an image beside the earlier ones, and keep the blocks that are fit to learn from."""
    progress = ledger.progress
    role = progress.channels[image.channel].role
    if fault := image.fault or analysis.fault:
        quality = fault
    elif analysis.stats:
        # The background, the noise and the glare all depend on the exposure.
        least_ms, most_ms = (image.exposure_ms * factor for factor in Exposures.comparable)
        earlier = [
            one for ms, one in ledger.recent_stats[image.channel] if least_ms <= ms <= most_ms
        ]
        quality = judge_quality(analysis.stats, role, earlier)
    else:
        quality = "ok" if any(len(block) for block in analysis.blocks) else "empty"
    visit = progress.visit_of(image.number)
    qualities = {name: progress.quality.get(number) for name, number in visit.items()}
    qualities[image.channel] = quality

    blocks = []
    for block in analysis.blocks:
        found: list[tuple[Role, str | None]] = [
            (progress.channels[name].role, qualities[name]) for name in ledger.needs[block.name]
        ]
        if _is_usable(found):
            blocks.append(_per_ms(ledger, block, image))
        elif block.name == ledger.plan.pattern.name and any(one == "empty" for _, one in found):
            blocks.append(replace(block.only(slice(0)), copies=None))
    if role == "pattern" and quality == "ok" and not any(len(block) for block in blocks):
        quality = "empty" if blocks else quality
    if progress.is_repeat(image.well, image.field):
        blocks = []  # its cells have been counted already
    blocks = [block for block in blocks if _joins_its_field(ledger, block, image)]
    for block in blocks:
        _check_columns(ledger, block)
    return Measured(
        seconds=seconds,
        number=image.number,
        well=image.well,
        field=image.field,
        channel=image.channel,
        quality=quality,
        stats=analysis.stats,
        blocks=tuple(blocks),
    )


def _is_usable(qualities: list[tuple[Role, str | None]]) -> bool:
    """Whether a block can be learned from, given the quality of each image that it rests on."""
    # Nuclei under an empty pattern image are cells without signal, which is a finding.
    roles = {role for role, _ in qualities}
    may_be_empty = "reference" not in roles and not roles.isdisjoint(OUTLINE_ROLES)
    return all(
        quality == "ok" or (may_be_empty and (role, quality) == ("pattern", "empty"))
        for role, quality in qualities
    )


def _joins_its_field(ledger: Ledger, block: Block, image: Imaged) -> bool:
    """Whether a block's rows are the cells of the visit's earlier blocks, to which it is joined.

    They are not if a release that outlines cells otherwise resumes in the middle of a field.
    """
    key = image.well, image.field, ledger.progress.decisions[image.number].round
    fits = all(
        have_same_cells(earlier, block)
        for earlier in ledger.blocks_at(key).values()
        if earlier.name != block.name and all(one.per_cell and len(one) for one in (earlier, block))
    )
    if not fits:
        _log.warning(
            "%s field %s: the cells that were found for %s are not those of its earlier channels, "
            "so that channel's features are left out here. Its image is kept.",
            *key[:2],
            block.name,
        )
    return fits


def _check_columns(ledger: Ledger, block: Block) -> None:
    """Keep out of the log what the model could not take in, since it is folded at every opening."""
    fields = ledger.blocks.values()
    first = next((one[block.name] for one in fields if len(one.get(block.name, ()))), block)
    if len(block) and block.columns != first.columns:
        odd = set(block.columns) ^ set(first.columns)
        raise InputError(
            f"This field's features differ from the others in {listing(sorted(odd)) or 'order'}. "
            "A feature function must give the same columns every time."
        )


def _per_ms(ledger: Ledger, block: Block, image: Imaged) -> Block:
    """The block with its intensities divided by the exposures, as the camera reported them."""
    if "columns" in ledger.started.measurer or not block.intensities:
        return block
    progress = ledger.progress
    visit = progress.visit_of(image.number)
    intensities = {}
    for name, counts in block.intensities.items():
        channel = name.removeprefix(INTENSITY).rpartition(".")[0]
        intensities[name] = counts / progress.images.get(visit[channel], image).exposure_ms
    return replace(block, intensities=intensities)

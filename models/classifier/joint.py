"""One classifier for all the wells of a campaign, and the model that it hands to the next plate."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..constants import Campaigns, Shared
from ..stats.arrays import Flags, Ints
from .belief import Belief
from .earlier import Earlier
from .families import BlockRows, PlateRows, evenly, latest_copies
from .offered import Offered
from .plate import PlateModel
from .saved import CAMPAIGN_FORMAT, SavedBlock, SavedModel
from .shift import Shift


class JointModel:
    """Calls the wells of plates that fit each other as if they lay on one plate.

    The whitening and the calibration rest on a sample of the wells, and the calls on all of them.
    Arrays have the wells of one plate after those of another.

    Parameters
    ----------
    shifts
        For each plate, the shift of each block, which is taken off its rows.
    columns
        The features of each block, the pattern's first.
    """

    def __init__(
        self,
        plates: Sequence[PlateRows],
        shifts: Sequence[Mapping[str, Shift]],
        columns: Mapping[str, tuple[str, ...]],
        classes: Sequence[str],
    ) -> None:
        self._plates = plates
        self._shifts = shifts
        self.starts = np.cumsum([0, *(len(plate.labels) for plate in plates)])
        """The place of each plate's first well, and last the number of wells."""
        labels = np.concatenate([plate.labels for plate in plates])
        controls = np.concatenate([plate.controls for plate in plates])
        self._usable = np.concatenate([plate.usable for plate in plates])
        self._model = model = PlateModel([*map(str, range(len(labels)))], [*columns])
        for name in classes:
            model.add_class(name)
        for well in np.flatnonzero(labels >= 0):
            model.set_label(str(well), classes[int(labels[well])], control=bool(controls[well]))
        untidy = np.concatenate([plate.untidy for plate in plates])
        for well in np.flatnonzero(~self._usable):
            model.set_aside(str(well), True, untidy=bool(untidy[well]))

        calls = np.concatenate([plate.calls for plate in plates])
        sample = choose_wells(calls, labels >= 0, controls, self._usable, Campaigns.sample_wells)
        each = Campaigns.sample_rows // max(len(sample), 1)
        for name, rows in self._rows_of(sample, each).items():
            model.own[name].inherit(columns[name], rows.values, rows.wells, rows.copies)
            model.own[name].refit_no_more()
        for name, rows in self._aligned():
            rest = ~np.isin(rows.wells, sample) | (rows.ranks() >= each)
            if rest.any() and model.own[name].total:
                model.own[name].absorb(rows.values[rest], rows.wells[rest])

    def belief(self, offered: Offered | None = None) -> Belief:
        """What is believed of every well, with any groups that are to stand."""
        self._model.keep_groups(offered)
        return self._model.belief()

    @property
    def counts(self) -> Ints:
        """Each well's rows in the pattern block."""
        return next(iter(self._model.own.values())).counts

    def saved(self, description: Mapping[str, Any], conditions: Mapping[str, Any]) -> SavedModel:
        """The model for a new plate to start from. `conditions` are attributes of `Earlier`."""
        belief = self._model.belief()
        classes = np.array(belief.classes, str)
        if belief.fit is None:
            return SavedModel(classes, dict(description))
        is_sure = belief.confidence >= Shared.called
        calls = np.where(is_sure, belief.proba.argmax(axis=1), -1)
        # A group counts as a class here, so that a rare one is handed on too.
        kinds = np.where(belief.novel, len(classes) + 1 + belief.novelty.cluster, calls)
        given = belief.labels >= 0
        usable = self._usable & belief.seen
        chosen = choose_wells(kinds, given, belief.controls, usable, Campaigns.example_wells)
        examples = self._rows_of(chosen, Campaigns.example_rows // len(chosen))
        blocks = []
        for name, rule in belief.fit.rules.items():
            if rows := examples.get(name):
                store = self._model.own[name]
                whitening = store.settled().whitening
                wells = np.searchsorted(chosen, rows.wells)
                blocks.append(
                    SavedBlock(
                        name, store.columns, whitening, rule, rows.values, wells, rows.copies
                    )
                )
        return SavedModel(
            classes,
            dict(description),
            tuple(blocks),
            belief.fit.calibration.lapse,
            belief.fit.trained,
            calls[chosen],
            format=CAMPAIGN_FORMAT,
            earlier=Earlier(given[chosen], belief.controls[chosen], **conditions),
        )

    def _aligned(self, wanted: Ints | None = None) -> Iterator[tuple[str, BlockRows]]:
        """Each plate's blocks without its shift, for all wells or for those `wanted`."""
        for plate, shifts, start in zip(self._plates, self._shifts, self.starts, strict=False):
            for name, rows in plate.load().items():
                wells = start + rows.wells
                kept = np.ones(len(wells), bool) if wanted is None else np.isin(wells, wanted)
                if name in shifts and kept.any():
                    values = shifts[name].removed_from(rows.values[kept])
                    yield name, BlockRows(values, wells[kept], rows.copies)

    def _rows_of(self, wells: Ints, each: int) -> dict[str, BlockRows]:
        """The first so many rows of each of these wells."""
        parts: dict[str, list[BlockRows]] = {}
        for name, rows in self._aligned(wells):
            kept = rows.ranks() < each
            part = BlockRows(rows.values[kept], rows.wells[kept], rows.copies)
            parts.setdefault(name, []).append(part)
        return {
            name: BlockRows(
                np.concatenate([part.values for part in its]),
                np.concatenate([part.wells for part in its]),
                latest_copies(its),
            )
            for name, its in parts.items()
        }


def choose_wells(kinds: Ints, given: Flags, controls: Flags, usable: Flags, most: int) -> Ints:
    """Up to so many usable wells, in order, that stand for them all.

    A person's labels, the controls and the other wells each get up to a quarter, shared out evenly
    over their `kinds`, so that no rare class is lost. The rest follow the campaign's own shares.
    """
    chosen = np.zeros(len(kinds), bool)
    for among in (given & ~controls, controls, ~given & (kinds >= 0)):
        wells = np.flatnonzero(among & usable)
        found, sizes = np.unique(kinds[wells], return_counts=True)
        # Without a well that has its label, a class could not be called at all.
        kept = found if given[wells].all() else found[np.argsort(-sizes)][: most // 4]
        for kind in kept:
            chosen[evenly(wells[kinds[wells] == kind], max(most // 4 // len(kept), 1))] = True
    chosen[evenly(np.flatnonzero(usable & ~chosen), most - int(chosen.sum()))] = True
    return np.flatnonzero(chosen)

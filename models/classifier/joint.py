"""One classifier for all the wells of a campaign, and the model that it hands to the next plate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from ..constants import Campaigns, Checks, Controls, Shared
from ..stats.arrays import Flags, Ints
from .belief import Belief
from .calibration import differing_share
from .earlier import Company, Earlier
from .families import BlockRows, PlateRows, evenly, latest_copies
from .fitting import fit_plate
from .odds import with_doubt
from .offered import Offered
from .plate import PlateModel
from .saved import CAMPAIGN_FORMAT, SavedBlock, SavedModel
from .shift import Shift


class JointModel:
    """Calls the wells of plates that fit each other with one whitening and one calibration.

    Those rest on a sample of the wells, and the calls on all of them.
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
        misfits = [its[next(iter(columns))].misfit for its in shifts[1:]]
        self._is_alike = bool(misfits) and bool(np.mean(misfits) <= Campaigns.alike_misfit)
        wells = [*map(str, range(len(labels)))]
        company = Company(1 / len(plates)) if len(plates) > 1 else None
        self._model = model = PlateModel(wells, [*columns], joint=company)
        for name in classes:
            model.add_class(name)
        for well in np.flatnonzero(labels >= 0):
            model.set_label(str(well), classes[int(labels[well])], control=bool(controls[well]))
        untidy = np.concatenate([plate.untidy for plate in plates])
        for well in np.flatnonzero(~self._usable):
            model.set_aside(str(well), True, untidy=bool(untidy[well]))

        calls = np.concatenate([plate.calls for plate in plates])
        sample = choose_wells(calls, labels >= 0, controls, self._usable, Campaigns.sample_wells)
        others = np.setdiff1d(np.flatnonzero(self._usable), sample)
        sample = np.union1d(sample, evenly(others, Campaigns.sample_wells - len(sample)))
        each = Campaigns.sample_rows // max(len(sample), 1)
        for name, rows in self._rows_of(sample, each).items():
            model.own[name].inherit(columns[name], rows.values, rows.wells, rows.copies)
            model.own[name].refit_no_more()
        for name, rows in self._aligned():
            rest = ~np.isin(rows.wells, sample) | (rows.ranks() >= each)
            if rest.any() and model.own[name].total:
                model.own[name].absorb(rows.values[rest], rows.wells[rest])

    def belief(self, offered: Offered | None = None) -> Belief:
        """What is believed of every well, with any groups that are to stand.

        Groups are found among all the wells. Each plate's classes are then called from its own
        wells and the `teachers`. If all the wells trained together, a class that differs between
        plates would draw other plates' wells away from theirs.
        """
        self._model.keep_groups(offered)
        belief = self._model.belief()
        fit = belief.fit
        if fit is None or len(self._plates) == 1:
            return belief
        teachers = self.teachers()
        logits = fit.logits.copy()
        for start, end in pairwise(self.starts):
            wells = np.union1d(np.arange(start, end), teachers)
            summaries = {name: one.of(wells) for name, one in fit.summaries.items()}
            own = fit_plate(
                {name: one for name, one in summaries.items() if one.counts.any()},
                belief.labels[wells],
                belief.aside[wells],
                belief.novelty.atypical[wells],
                fit.calibration,
            )
            if own is not None and np.array_equal(own.trained, fit.trained):
                logits[start:end] = own.logits[(wells >= start) & (wells < end)]
        fit = replace(fit, logits=logits)
        sound = 1 - np.power(fit.calibration.lapse, self.counts)
        sound *= expit(np.log(Controls.conclusive) - belief.incoherence)
        hidden = with_doubt(logits, fit.trained, len(belief.classes), 1 - sound)
        proba = np.where(belief.labels[:, None] >= 0, belief.proba, hidden)
        return replace(belief, proba=proba, hidden_proba=hidden, fit=fit)

    def teachers(self) -> Ints:
        """The wells from which a plate learns the others' classes and groups.

        They are the labelled, the novel and the surely called ones. Unless the wells of a class are
        alike, wrong calls would draw others after them. There are then only as many called ones as
        would bring no more errors than the labels are taken to have.
        """
        belief = self._model.belief()
        given = belief.labels >= 0
        usable = self._usable & belief.seen
        is_called = usable & ~given & ~belief.novel
        error = float(1 - belief.confidence[is_called].mean()) if is_called.any() else 1.0
        # A group counts as a class here, so that a rare one is handed on too.
        kinds = np.where(belief.novel, belief.novelty.cluster, belief.labels)
        chosen = choose_wells(kinds, given, belief.controls, usable, Campaigns.example_wells)
        most = Campaigns.example_wells - len(chosen)
        if not self._are_wells_alike():
            most = min(most, int(Checks.label_noise * given[chosen].sum() / max(error, 1e-6)))
        sure = np.flatnonzero(is_called & (belief.confidence >= Shared.called))
        return np.union1d(chosen, evenly(sure, most))

    def _are_wells_alike(self) -> bool:
        """Whether a class looks much the same from plate to plate, and from well to well."""
        fit = self._model.belief().fit
        if fit is None or not self._is_alike:
            return False
        return differing_share(next(iter(fit.calibration.variances.values()))) < 1

    @property
    def counts(self) -> Ints:
        """Each well's rows in the pattern block."""
        return next(iter(self._model.own.values())).counts

    def saved(self, description: Mapping[str, Any], more: Mapping[str, Any]) -> SavedModel:
        """The model for a new plate to start from. `more` are attributes of `Earlier`."""
        belief = self._model.belief()
        classes = np.array(belief.classes, str)
        if belief.fit is None:
            return SavedModel(classes, dict(description))
        is_sure = belief.confidence >= Shared.called
        calls = np.where(is_sure, belief.proba.argmax(axis=1), -1)
        given = belief.labels >= 0
        chosen = self.teachers()
        examples = self._rows_of(
            chosen, min(Campaigns.example_rows // len(chosen), Checks.example_rows)
        )
        # Where wells differ, calls teach little, so later plates need this one's controls in full.
        is_alike = self._are_wells_alike()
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
            earlier=Earlier(given[chosen], belief.controls[chosen], is_alike, **more),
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
    """Usable wells that have a kind, in order, so that no rare kind is lost.

    A person's labels, the controls and the other wells each get up to a quarter of the `most`,
    shared out evenly over their `kinds`.
    """
    chosen = np.zeros(len(kinds), bool)
    for among in (given & ~controls, controls, ~given & (kinds >= 0)):
        wells = np.flatnonzero(among & usable)
        found, sizes = np.unique(kinds[wells], return_counts=True)
        # Without a well that has its label, a class could not be called at all.
        kept = found if given[wells].all() else found[np.argsort(-sizes)][: most // 4]
        for kind in kept:
            chosen[evenly(wells[kinds[wells] == kind], max(most // 4 // len(kept), 1))] = True
    return np.flatnonzero(chosen)

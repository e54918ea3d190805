"""`tracks.csv`, `cell_kinetics.csv`, and the responding share of wells, conditions and doses."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ....models.constants import Links
from ....models.course import MEASURES
from ....models.tracking import Answers
from ...ledger import Ledger, stage_places_um
from ...parts import Findings, Results, Step
from ...plan import Plan
from ...quantities.tracks import Tracks
from ...stages.course import CellResponses, CellValues, FieldCells, Judged
from ...stages.readout import Chain
from ...status import Status
from ..readout.several import ChainWriter
from ..readout.tables import conditions_table, curves_table
from .pace import too_fast
from .stimuli import of_stimuli
from .tables import by_measure, short

TRACKS = ("well", "field", "track", "parent", "round", "time_s", "cell", "x_um", "y_um", "value")
CELL_KINETICS = ("well", "field", "track", *MEASURES)
SHARES = ("responding", "responding_low", "responding_high")
_TIMES = np.isin(MEASURES, ["peak_s", "half_s"])
_OF_CURVES = ("ec50", "ec50_low", "ec50_high", "bottom", "top", "status")


@dataclass(frozen=True)
class CellStimulus:
    """One readout's stages for one stimulus: the cells' answers, and their share as a readout."""

    responses: CellResponses
    shares: Chain


@dataclass(frozen=True)
class WithCells:
    """Writes one readout's `course`, and adds its single cells.

    Attributes
    ----------
    values, stimuli
        For each readout, by its name.
    """

    course: ChainWriter
    tracks: Step[Tracks]
    values: Mapping[str, CellValues]
    stimuli: Mapping[str, Sequence[CellStimulus]]

    def tables(self, plan: Plan) -> Mapping[str, tuple[str, ...]]:
        """The tables that it begins, each with its first columns."""
        return {**self.course.tables(plan), "tracks": TRACKS, "cell_kinetics": CELL_KINETICS}

    def write(self, findings: Findings, chain: Chain) -> Results:
        """The course's own results come first, in its tables and in its words."""
        ledger = findings.ledger
        fields = findings[self.values[chain.name]]
        each = [_of_stimulus(findings, fields, one) for one in self.stimuli[chain.name]]
        found = of_stimuli(ledger, each)
        columns = {
            name: table
            if name == "cell_kinetics"
            else table.drop(columns="stimulus_s", errors="ignore")
            for name, table in found.tables.items()
        }
        tracks = findings[self.tracks]
        about = {**_about(tracks, fields), **found.summary}
        words = Results(
            {"tracks": tracks_table(ledger, fields)},
            summary={"tracks": about},
            notes=[*_notes(ledger, tracks, fields, about)],
            closing=found.closing,
        )
        return Results.joined([Results(columns), self.course.write(findings, chain), words])


def tracks_table(ledger: Ledger, fields: Sequence[FieldCells]) -> pd.DataFrame:
    """A row for each cell at each visit, track by track."""
    parts = []
    for own in fields:
        seen, looks, name = own.seen, own.looks, ledger.wells[own.well]
        places_um = [
            stage_places_um(ledger, (name, own.field, one.round), one.cells) for one in looks
        ]
        x_um, y_um = np.concatenate(places_um)[own.counts].round(2).T
        part = pd.DataFrame(
            {
                "well": name,
                "field": own.field,
                "track": seen.tracks,
                "parent": pd.Series(seen.tracks).map(seen.parents).to_numpy(float),
                "round": np.array([look.round for look in looks])[seen.visits],
                "time_s": seen.seconds.round(3)[seen.visits],
                "cell": np.concatenate([look.cells.cell_ids for look in looks])[own.counts],
                "x_um": x_um,
                "y_um": y_um,
                "value": seen.values,
                **({} if own.calls is None else {"call": own.calls}),
            }
        )
        parts.append(part.iloc[np.argsort(seen.tracks, kind="stable")])
    if not any(map(len, parts)):
        return pd.DataFrame(columns=pd.Index(TRACKS))
    table = pd.concat(filter(len, parts), ignore_index=True)
    return table.assign(value=short(table["value"].to_numpy(float)))


def _of_stimulus(findings: Findings, fields: Sequence[FieldCells], one: CellStimulus) -> Results:
    ledger = findings.ledger
    judged = findings[one.responses]
    responding = judged.responding
    cells = _cell_kinetics(ledger, fields, judged)
    wells = pd.DataFrame(dict(zip(SHARES, responding.shares.round(4), strict=True)))
    tables = {"cell_kinetics": cells, "kinetics": wells.assign(followed_cells=responding.cells)}
    if spec := ledger.plan.conditions:
        replicates, pooled = ledger.replicates, findings[one.shares.curves]
        about = spec, replicates.conditions, replicates.of_well, ledger.progress.fields > 0
        table = conditions_table(*about, pooled, findings[one.shares.values].interval)
        table = table.loc[:, ["value", "low", "high"]].clip(0, 1).round(4)
        tables["conditions"] = table.set_axis(SHARES, axis=1)
        if spec.dose:
            curves = curves_table(spec, pooled).loc[:, [*_OF_CURVES]]
            curves[["bottom", "top"]] = curves[["bottom", "top"]].clip(0, 1)
            tables["dose_response"] = curves.add_prefix("responding_")
    least_change = None if np.isnan(responding.least_change) else responding.least_change
    summary = {"least_change": least_change and float(f"{least_change:.3g}")}
    return Results(tables, summary=summary, closing=[_of_shares(judged, cells)])


def _cell_kinetics(ledger: Ledger, fields: Sequence[FieldCells], judged: Judged) -> pd.DataFrame:
    answered: dict[int, list[pd.DataFrame]] = {}
    answers = judged.responding.fields or ()
    for (place, tracks, lines), own in zip(judged.batches, answers, strict=False):
        table = _of_answers(own).assign(in_share=lines.in_cohort).set_axis(tracks)
        answered.setdefault(place, []).append(table)
    parts = []
    for place, own in enumerate(fields):
        facts = _of_tracks(ledger, own, judged)
        found = pd.concat(answered[place]) if place in answered else _of_no_answers()
        found = found.reindex(facts.index)
        status = np.where(facts["visits"] > 0, Status.TOO_FEW_VISITS, Status.NO_VALUE)
        found["status"] = np.where(found["status"].isna(), status, found["status"])
        found["in_share"] = found["in_share"].eq(True)
        keys = {"well": ledger.wells[own.well], "field": own.field, "track": facts.index}
        parts.append(pd.concat([pd.DataFrame(keys, facts.index), found, facts], axis=1))
    if not any(map(len, parts)):
        return pd.DataFrame(columns=pd.Index([*CELL_KINETICS, "status", "in_share"]))
    table = pd.concat(filter(len, parts), ignore_index=True)
    table["least_change"] = float(f"{judged.responding.least_change:.4g}")
    if judged.stimulus_s is not None:
        table["stimulus_s"] = judged.stimulus_s
    return table


def _of_answers(answers: Answers) -> pd.DataFrame:
    """A cell that does not surely change has no times."""
    kinetics = answers.kinetics
    has_no_time = _TIMES & ~answers.is_changing[:, None]
    parts = (kinetics.value, kinetics.low, kinetics.high)
    table = pd.DataFrame(by_measure(*(np.where(has_no_time, np.nan, part) for part in parts)))
    verdicts = [answers.is_changing, answers.is_flat]
    statuses = np.select(verdicts, [Status.CHANGING, Status.FLAT], Status.UNRESOLVED)
    return table.assign(status=statuses, p_responds=answers.chance.round(4))


def _of_no_answers() -> pd.DataFrame:
    numbers = pd.DataFrame(by_measure(*np.zeros((3, 0, len(MEASURES)))))
    return numbers.assign(status=None, p_responds=np.nan, in_share=False)


def _of_tracks(ledger: Ledger, own: FieldCells, judged: Judged) -> pd.DataFrame:
    """What needs no model, by track: its own visits under this stimulus, its mother, its bursts."""
    seen = own.seen
    seconds = seen.seconds[seen.visits]
    rows = pd.DataFrame({"track": seen.tracks, "time_s": seconds.round(3), "value": seen.values})
    if own.calls is not None:
        rows["call"] = own.calls
    rows = rows.loc[(seconds >= judged.span_s[0]) & (seconds < judged.span_s[1])]
    tracks = rows.groupby("track")
    gaps_s = tracks["time_s"].diff().groupby(rows["track"]).max()
    table = pd.DataFrame({"visits": tracks["value"].count(), "longest_gap_s": gaps_s.round(3)})
    table["first_s"] = tracks["time_s"].min()
    table["last_s"] = tracks["time_s"].max()
    table["parent"] = table.index.map(dict(seen.parents)).to_numpy(float)
    if own.calls is not None:
        table["first_call"] = tracks["call"].first()
        table["last_call"] = tracks["call"].last()
    if ledger.plan.time and ledger.plan.time.burst:
        filmed = [one.begun.track for one in ledger.bursts.at(ledger.wells[own.well], own.field)]
        table["bursts"] = [filmed.count(track) for track in table.index]
    return table


def _about(tracks: Tracks, fields: Sequence[FieldCells]) -> dict[str, Any]:
    trackers = [own.tracker for its in tracks.of_well for own in its.values()]
    about = {"tracks": sum(len(np.unique(own.seen.tracks)) for own in fields)}
    if tracks.by_place:
        about["divisions"] = sum(len(one.parents) for one in trackers) // 2
        about["links"] = sum(one.links for one in trackers)
        about["links_in_doubt"] = sum(one.doubted for one in trackers)
    return about


def _of_shares(judged: Judged, cells: pd.DataFrame) -> str:
    shares = judged.responding.shares[0]
    shares = shares[np.isfinite(shares)]
    if not len(shares):
        return ""
    extent = " to ".join(dict.fromkeys(f"{share:.0%}" for share in (shares.min(), shares.max())))
    sure = np.count_nonzero(cells["status"].eq(Status.CHANGING) & cells["in_share"])
    return (
        f"Of {judged.responding.cells.sum():,} cells that were followed from the start, {sure:,} "
        f"surely respond; the responding share of a well is {extent}."
    )


def _notes(
    ledger: Ledger, tracks: Tracks, fields: Sequence[FieldCells], about: Mapping[str, Any]
) -> Iterator[str]:
    doubted = about.get("links_in_doubt", 0)
    if doubted > Links.noticeable_loss * (doubted + about.get("links", 0)):
        share = doubted / (doubted + about["links"])
        yield f"{share:.0%} of the links between visits were in doubt, and ended their tracks."
    if sentence := too_fast(ledger, tracks):
        yield sentence
    if fields and not any(np.isfinite(own.seen.values).any() for own in fields):
        yield (
            "The cells are tracked, but have no values of their own. For each cell's answer, "
            "follow a column that single cells have, such as nuclear_ratio, or a class."
        )

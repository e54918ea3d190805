"""What a close run adds to its results: its targets, and its survey's counts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...models.constants import Surveys
from ..goals import RunState
from ..plan import listing
from ..routes.filming import notes_on_filming
from ..stages.survey.outcomes import GONE, MOVED, located, unconfirmed
from ..tables.survey import counts_table


def look_table(state: RunState, name: str) -> pd.DataFrame:
    """The table `targets` or `survey`. A goal that checks the targets' class has its own."""
    survey = state.started.survey
    assert survey is not None
    if survey.takes_all and name in state.goal.results().tables:
        return state.goal.results().tables[name]
    if name == "survey":
        return counts_table(survey.counts, survey.field_mm2)
    return unconfirmed(located(state)) if survey.takes_all else located(state)


def with_survey_counts(state: RunState, table: pd.DataFrame) -> pd.DataFrame:
    """A table of wells, marked as being of chosen cells, with the survey's counts."""
    if state.started.survey is None:
        return table
    counts = look_table(state, "survey").set_index("well").add_prefix("survey_")
    return table.assign(sample="chosen cells").join(counts, on="well")


def look_summary(state: RunState) -> tuple[dict[str, Any], list[str]]:
    """The summary's `survey`, and its notes."""
    survey, aim = state.started.survey, state.progress.aim
    assert survey is not None
    targets = look_table(state, "targets")
    about = {
        "objective": survey.objective,
        "seconds": survey.seconds,
        "images": survey.images,
        "cells": sum(sum(one.cells) for one in survey.counts.values()),
        "targets": len(survey.targets),
        "imaged": dict(Counter(targets["status"].tolist())),
        "aim_error_um": aim.error_um.round(1).tolist()
        if aim.errors_um and not aim.is_lost
        else None,
    }
    return about, [*(f"In the survey: {note}" for note in survey.notes), *_notes(state, targets)]


def _notes(state: RunState, targets: pd.DataFrame) -> Iterator[str]:
    survey, error_um = state.started.survey, state.progress.aim.error_um
    assert survey is not None
    if survey.before_s:
        yield (
            "The course's times count from the start of the close run, which came after the "
            "survey and the change of objective."
        )
    if survey.takes_all and "chance" not in targets:
        yield (
            "The targets' class was told through the wide lens alone, where another pattern can "
            "pass for it, so they are `unconfirmed`. Look at their pictures. A close run without "
            "`readout` and `time` checks each one."
        )
    yield from notes_on_filming(state.started)
    aimed = {one.well for one in survey.targets} | survey.unfilmed.keys()
    aimed |= {one.well for one in survey.examples if one.well in state.controls}
    bare = [well for well in state.wells if well not in aimed]
    if unseen := [well for well in bare if not survey.counts[well].light_ms]:
        yield f"The survey ended before it came to {listing(unseen, 24)}."
    if bare := [well for well in bare if well not in unseen]:
        yield (
            f"The survey found no targets in {listing(bare, 24)}, so they were not imaged closely."
        )
    if state.progress.aim.is_lost:
        return
    counts = Counter(targets["status"].tolist())
    if counts[MOVED] + counts[GONE] > Surveys.hopeless * len(targets):
        yield (
            f"Of {len(targets)} targets, {counts[MOVED]} had moved and {counts[GONE]} were gone. "
            "targets.csv says which."
        )
    if np.linalg.norm(error_um) > Surveys.nucleus_um / 2:
        yield (
            f"The aim was off by {error_um[0]:.0f} µm in X and {error_um[1]:.0f} µm in Y, and was "
            "corrected from the first close pictures on. nextfield calibrate would set it right."
        )

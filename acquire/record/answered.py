"""How much of the plate has an answer. Every account of a run begins with this."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ..loop import CALLED, FAILURES, RunState, screening
from ..plan import listing

_ANSWERS = ("called", "labelled", "mixed", "multiple")


def count_answers(
    state: RunState, calls: pd.DataFrame, summary: Mapping[str, Any]
) -> dict[str, Any]:
    """How many wells have an answer, of how many, and the statuses of the rest.

    Controls are not counted. A run that asks about single cells or series counts those instead.
    """
    if "cell_statuses" in summary:
        statuses = Counter(summary["cell_statuses"])
        del statuses["control"]
        unit, answered = "cells", sum(statuses.pop(status, 0) for status in _ANSWERS)
    elif "transitions" in summary:
        chances = [row["chance"] for row in summary["transitions"]]
        answered = sum(
            chance is not None and max(chance, 1 - chance) >= CALLED for chance in chances
        )
        unit, statuses = "series", +Counter(uncertain=len(chances) - answered)
    else:
        has_answer = calls["status"].isin(_ANSWERS).to_numpy()
        if state.evidence.screen:
            # A hit that is like no control is what a screen looks for.
            has_answer = (
                has_answer | screening(state).listed & (calls["status"] == "novel").to_numpy()
            )
        unit, answered = "wells", int((has_answer & ~state.is_control).sum())
        statuses = Counter(calls["status"][~has_answer & ~state.is_control].tolist())
    rest = dict(statuses.most_common())
    return {"unit": unit, "count": answered, "of": answered + statuses.total(), "others": rest}


def answers_in_words(answered: Mapping[str, Any]) -> str:
    """The sentence with which the closing message begins."""
    if not answered["of"]:
        return ""
    others = ", ".join(f"{count} {status}" for status, count in answered["others"].items())
    sentence = f"{answered['count']} of {answered['of']} {answered['unit']} have an answer"
    return f"{sentence} (the rest: {others})." if others else f"{sentence}."


def unmeasured_in_words(calls: pd.DataFrame, summary: Mapping[str, Any]) -> str:
    """The sentence that names the wells that could not be measured, if there are any."""
    in_screen = summary.get("screen", {}).get("unmeasured", [])
    rows = calls.loc[
        calls["well"].isin(in_screen)
        if "screen" in summary
        else calls["status"].isin(list(FAILURES))
    ]
    groups = [
        f"{listing(rows['well'][rows['status'] == status], 24)} ({status})"
        for status in dict.fromkeys(rows["status"])
    ]
    if not groups:
        return ""
    lead = "Not measured, and so neither hits nor negatives" if in_screen else "Their images failed"
    return f"{lead}: {'; '.join(groups)}."

"""Plates with a class that has no controls, and what a run on one is scored by."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from plates import Scored

from nextfield.acquire.ledger import everything

Row = dict[str, Any]


def missing(scored: Scored, seed: int, *, wells: int | None = None) -> Scored:
    """One class, another with each seed, has no controls, and perhaps only so many wells."""
    classes = sorted(set(scored.controls.values()))
    name = classes[seed % len(classes)]
    scored = scored.without_controls_of(name)
    its = [well for well in sorted(scored.truth) if scored.truth[well] == name]
    return scored.without_wells(its[:-wells]) if wells else scored


def outcome(scored: Scored, spoiled: Collection[str] = (), **changes: Any) -> Row:
    """One run. Shares are percentages, and "its" wells are those of a class without controls."""
    state = scored.plate.simulate(**changes)
    results, truth = state.goal.results(), pd.Series(scored.truth)
    calls = results.tables["calls"].set_index("well").loc[truth.index]
    its, wrong = ~truth.isin(scored.controls.values()), calls["call"] != truth
    called, groups = calls["status"] == "called", calls["novel_group"][its].value_counts()
    shares = {
        "its called": called[its].mean(),
        "its in one group": np.max(groups.to_numpy(int), initial=0) / its.sum()
        if its.any()
        else np.nan,
        "others called": called[~its].mean(),
        "others flagged": calls["status"][~its].isin(["novel", "mixed", "multiple"]).mean(),
        "others wrong": wrong[~its].mean(),
        "expected": 1 - calls["confidence"][~its].fillna(0).mean(),
        "called but wrong": (called & wrong).sum() / max(called.sum(), 1),
        "spoiled called rightly": (called & ~wrong)[truth.index.isin(spoiled)].mean(),
        "stopped for controls": state.stopped is not None and state.stopped.reason == "controls",
    }
    if interval := results.summary.get("wrong_wells"):
        counted = (wrong & calls["status"].isin(["called", "uncertain"])).sum()
        shares["interval holds"] = interval["low"] <= counted <= interval["high"]
    seconds = state.progress.seconds
    return {name: 100.0 * share for name, share in shares.items()} | {
        "seconds": seconds,
        "over a full scan": seconds - everything(state).seconds,
    }

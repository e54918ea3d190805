"""Simulates the plates of a campaign, and scores them."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from nextfield.acquire import Campaign, RunState, SessionView
from nextfield.acquire.formats import encode
from nextfield.acquire.loop import Journal
from nextfield.acquire.offline import MeasuredPlate
from nextfield.acquire.record import SessionFolder

Truth = Mapping[str, str]


def truth_of(folder: Path) -> Truth:
    return pd.read_csv(folder / "truth.csv", index_col="well")["class"].to_dict()


def store(state: RunState, out: Path) -> Path:
    """Write a simulated run as a session without images."""
    folder = SessionFolder.create(out, state.started)
    folder.unlock()
    events = [*state.events, SessionView(Journal(state), folder).reported()]
    (out / "log.jsonl").write_bytes(b"".join(map(encode, events)))
    return out


def run_plate(campaign: Campaign, name: str, plate: MeasuredPlate) -> RunState:
    """Simulate a plate from the campaign's model, if it has one yet, and add it."""
    model = campaign.folder / "model.npz"
    state = plate.simulate(model=model if model.exists() else None)
    campaign.add(store(state, campaign.folder / name))
    return state


def expected_of(calls: pd.DataFrame, truth: Mapping[str, Truth]) -> tuple[float, float]:
    """The percent of the wells that are wrong, and that are expected to be. No call is wrong."""
    true = pd.Series([truth[p].get(w) for p, w in zip(calls["plate"], calls["well"], strict=True)])
    counted = true.notna().to_numpy()
    wrong = calls["call"].to_numpy()[counted] != true.to_numpy()[counted]
    return 100 * wrong.mean(), 100 * (1 - calls["confidence"].fillna(0)[counted].mean())


def scored(state: RunState, truth: Truth) -> tuple[float, float, float]:
    """A run's seconds, and the same two figures."""
    calls = state.goal.estimate().table().assign(plate="")
    return state.progress.spent_s, *expected_of(calls, {"": truth})

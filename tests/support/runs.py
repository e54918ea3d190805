"""Small plates, and runs of them that need no Micro-Manager."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd

from nextfield.acquire.microscope import OfflineMicroscope
from nextfield.acquire.record import SessionFolder
from nextfield.acquire.session import Session
from nextfield.acquire.session.assembly import UserCode
from nextfield.acquire.session.describing import describe_run, optics_of
from nextfield.acquire.specimens import Mounted, open_specimen
from support.specimens import DNA, GFP, plan_for

CLASSES = ["nucleus", "cytoplasm", "golgi"]
COMMAND = [sys.executable, "-m", "nextfield.acquire.cli"]


def small_plan(synthetic=None, **keys):
    """24 wells of three easy classes in two channels, with two controls a class."""
    specimen = {"classes": CLASSES, "shape": [128, 128], "cells_per_field": 3, "empty_fields": 0}
    usual = {"plate": "24-well", "fields_per_well": 4, "channels": [GFP, DNA]}
    return plan_for({"synthetic": specimen | (synthetic or {})}, **usual | keys)


def table_plan(folder, *, noise=1.0, **keys):
    """24 wells of measured cells, with `truth.csv` and `plan.yaml` written beside them."""
    rng = np.random.default_rng(0)
    wells = [f"{row}{column:02d}" for column in range(1, 7) for row in "ABCD"]
    truth = {well: CLASSES[i % 3] for i, well in enumerate(wells)}
    lines = ["well,field," + ",".join(f"f{i}" for i in range(6))]
    for well, label in truth.items():
        for field in np.repeat(range(4), 2):
            values = 2 * np.eye(6)[CLASSES.index(label)] + noise * rng.normal(size=6)
            lines.append(f"{well},{field}," + ",".join(f"{value:.4f}" for value in values))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cells.csv").write_text("\n".join(lines))
    unknown = [f"{well},{truth[well]}" for well in wells[6:]]
    (folder / "truth.csv").write_text("\n".join(["well,class", *unknown]))
    usual = {"plate": "24-well", "labels": {well: truth[well] for well in wells[:6]}}
    plan = plan_for({"cells": "cells.csv"}, folder, **usual | keys)
    plan.save(folder / "plan.yaml")
    return plan


class Tampered(OfflineMicroscope):
    """Passes each frame through `tamper(frame, site, channel, count)`, which may also raise."""

    def __init__(self, mounted, tamper):
        super().__init__(mounted)
        self.tamper, self.count, self.closed, self.rests = tamper, 0, False, 0

    def acquire(self, shot, before_light=None, meter=None):
        frame = super().acquire(shot, before_light, meter)
        self.count += 1
        return (self.tamper and self.tamper(frame, shot.site, shot.channel, self.count)) or frame

    def rest(self):
        super().rest()
        self.rests += 1

    def close(self):
        self.closed = True


def in_the_dark(frame):
    """The frame that a dead lamp gives."""
    noise = np.random.default_rng(0).normal(100, 2, frame.data.shape)
    return replace(frame, data=noise.astype(frame.data.dtype))


def offline_run(plan, out, *, tamper=None, real_time=False, **own):
    """A run on the offline microscope, which is `run.scope`. A used folder is carried on."""
    specimen, own = open_specimen(plan), UserCode(**own)
    if out.exists():
        folder = SessionFolder(out)
        folder.lock()
    else:
        started = describe_run(plan, specimen, optics_of(specimen), own, real_time=real_time)
        folder = SessionFolder.create(out, started)
    scope = Tampered(Mounted(specimen, folder.started.layout, plan.channels), tamper)
    run = Session.on(folder, scope, specimen, own)
    run.scope = scope
    return run


def order(session):
    """Well, field and channel of each image."""
    return list(session.images[["well", "field", "channel"]].itertuples(index=False, name=None))


def nextfield(*arguments, **options):
    """Run the command line in a process of its own."""
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", check=False, **options
    )


def screen_plan(folder):
    """A screen of a cell table, whose only hit is B05."""
    plan = table_plan(folder, noise=0.3, labels={"A01": "nucleus", "D01": "nucleus"})
    wells = pd.read_csv(folder / "truth.csv").query("`class` == 'nucleus'")["well"]
    cells = pd.read_csv(folder / "cells.csv")
    cells[cells["well"].isin([*wells, "A01", "D01", "B05"])].to_csv(
        folder / "cells.csv", index=False
    )
    return plan.with_changes(negative="nucleus")


def belief_of(state):
    """What the classifier of wells believes."""
    return state.goal.findings[state.parts.classifier].belief

"""Small plates of generated cells that make up a campaign."""

import numpy as np

from nextfield.acquire import Campaign
from nextfield.acquire.campaign import with_campaign
from support.runs import offline_run
from support.samples import WELLS, cell_plan, look

SMALL = WELLS[:18]
CONTROLS = dict(zip(SMALL, "abcabc", strict=False))
RARE = SMALL[-2:]
"""These hold a pattern without a control."""


def truth_of(well):
    return "d" if well in RARE else "abc"[SMALL.index(well) % 3]


def plate_plan(folder, seed, *, shift=0.0, first=0, strength=3.0, **keys):
    """Its patterns are those from the `first` on, and every feature is greater by `shift`."""

    def contents(well):
        return [look((first + "abcd".index(truth_of(well))) % 6, strength) + np.asarray(shift)]

    usual = {"labels": CONTROLS, "wells": SMALL, "cells": 4, "fields": 4}
    return cell_plan(folder / f"table-{seed}", contents, seed=seed, **usual | keys)


def run_into(campaign, plan, out):
    """What `Session(plan, out, campaign=…)` does, without a process for the microscope."""
    campaign = Campaign.create(campaign)
    session = offline_run(with_campaign(plan.with_changes(campaign=campaign.folder)), out)
    campaign.join(session, out)
    session.run()
    campaign.update()
    return session


def wrong_calls(calls):
    called = calls[calls["status"] == "called"]
    return int((called["call"] != called["well"].map(truth_of)).sum())

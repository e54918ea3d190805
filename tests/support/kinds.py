"""A small plate of measured cells for each kind of run."""

from support.labels import coverslip, first, person, plate_of, wells_of
from support.samples import (
    WELLS,
    cell_plan,
    course_plan,
    layout_of,
    look,
    moving_plan,
    rise,
    wandering_plan,
)
from support.survey import survey_plan


def wells(folder, **keys):
    truth = wells_of(4, 24)
    return plate_of(folder, truth, apart=2.5, fields=4, labels=first(truth, 8), **keys)


def labels(folder):
    truth = wells_of(4, 24)
    plate_of(folder, truth)
    return plate_of(folder, truth, labels=first(truth, 2), labeller=person(folder, 6))


def untidy(folder):
    odd = {"B03": [look(0), look(1)], "C05": [(look(0) + look(2)) / 2], "D07": [look(4)]}
    contents = {well: [look(i % 3)] for i, well in enumerate(WELLS)} | odd
    return cell_plan(folder, contents.get, cells=4, labels=dict(zip(WELLS, "abcabc", strict=False)))


def screen(folder):
    hits = {"B03": [look(1)], "C07": [look(1), look(0), look(0)]}
    keys = {"labels": dict.fromkeys(WELLS[:6], "DMSO"), "negative": "DMSO"}
    return cell_plan(folder, lambda well: hits.get(well, [look(0)]), cells=4, **keys)


def cells(folder):
    coverslip(folder)
    return coverslip(folder, labeller=person(folder, 8))[0]


def switch(folder):
    truth = {f"A{column:02d}": "nucleus" if column < 8 else "golgi" for column in range(1, 13)}
    return plate_of(folder, truth, setting="transition", series="A01-A12")


def _genes(folder, **keys):
    """Fourteen genes in triplicate. The first column has the controls."""
    genes = {well: f"gene {k % 14}" for k, well in enumerate(WELLS[6:])}
    layout_of(folder, gene=genes)
    return genes, {"conditions": {"file": "layout.csv", "by": ["gene"]}, "cells": 2, **keys}


def conditions(folder):
    genes, keys = _genes(folder, labels=dict(zip(WELLS, "abcabc", strict=False)))
    looks = {well: int(name[5:]) % 3 for well, name in genes.items()} | {
        w: k % 3 for k, w in enumerate(WELLS[:6])
    }
    return cell_plan(folder, lambda well: [look(looks[well], 1.2)], **keys)


def screen_of_conditions(folder):
    genes, keys = _genes(folder, labels=dict.fromkeys(WELLS[:6], "DMSO"), negative="DMSO")
    return cell_plan(folder, lambda well: [look(genes.get(well) == "gene 3")], **keys)


def dose(folder, readout="f0", **keys):
    """One compound at seven doses and none, in six rows, between two classes of controls."""
    doses = {well: [0, 1, 3, 10, 30, 100, 300, 3000][int(well[1:]) - 1] for well in WELLS}
    layout_of(
        folder, compound=dict.fromkeys(WELLS, "drug"), dose={w: f"{d} nM" for w, d in doses.items()}
    )
    labels = dict.fromkeys(WELLS[:3], "off") | dict.fromkeys(WELLS[-3:], "on")
    moved = {well: round(10 * amount / (amount + 20)) for well, amount in doses.items()}
    spec = {"file": "layout.csv", "by": ["compound"], "dose": "dose"}
    keys = {
        "labels": labels,
        "conditions": spec,
        "readout": readout,
        "cells": 10,
        "fields": 3,
    } | keys
    return cell_plan(folder, lambda w: [look(0)] * moved[w] + [look(1)] * (10 - moved[w]), **keys)


def survey(folder):
    """A survey's own session, for cells of one class."""
    find = {"name": "golgi", "cells_per_well": 6, "field_um": [40, 40]}
    keys = {"unit": "cell", "find": find, "survey": None, "strategy": "expected-error"}
    plate = {"per_cell": True, "cells_per_field": 10}
    return survey_plan(plate, objective="10x", fields_per_well=4, **keys)


def collection(folder):
    """The close run's goal after such a survey, here on fields that were not aimed."""
    keys = {"survey": {"objective": "10x", "find": "golgi"}, "strategy": "expected-error"}
    return survey_plan({"per_cell": True, "cells_per_field": 2}, fields_per_well=5, **keys)


def timed_screen(folder, **keys):
    """The negatives respond at 500 s. C01 does not, and B02 does so late."""
    halves_s = {"C01": 1e9, "B02": 850}
    labels = dict.fromkeys(["A01", "F01", "A02", "F02"], "DMSO")
    time = {"duration_s": 1200, "visits": 8, "stimulus_s": 200}
    keys = {"wells": WELLS[:12], "labels": labels, "negative": "DMSO", "time": time} | keys

    def curve(well, times_s):
        return WELLS.index(well) % 3 + rise(times_s, halves_s.get(well, 500))

    return course_plan(folder, curve, **keys)


def two_stimuli(folder, **keys):
    """A drug at 200 s is halfway after 200 s, and a wash at 1000 s after 150 s, but not in B01."""
    time = {"duration_s": 1800, "visits": 14, "stimulus_s": [200, 1000]}

    def curve(well, times_s):
        return rise(times_s, 400, 30) - rise(times_s, 1150, 30) * (well != "B01")

    return course_plan(folder, curve, **{"time": time, "step_s": 10} | keys)


def bursts(folder, burst=None, halves_s=None, **keys):
    """Six cells of A01 rise at 270 s, and one of B01 at 450 s. Each well gets a burst of 30 s."""
    burst = {"when": "change", "frames": 3, "interval_ms": 10_000} | (burst or {})
    time = {"duration_s": 600, "interval_s": 60, "burst": burst}
    halves_s = halves_s or {"A01": [270] * 6, "B01": [450], "C01": []}
    return wandering_plan(folder, halves_s, time=time, **keys)


KINDS = {
    "wells": wells,
    "budget": lambda folder: wells(folder, stop={"seconds": 50}),
    "margin": lambda folder: wells(folder, strategy="margin"),
    "stream": lambda folder: wells(folder, setting="stream"),
    "scan": lambda folder: wells(folder, strategy="scan-until-confident"),
    "labels": labels,
    "untidy": untidy,
    "screen": screen,
    "cells": cells,
    "switch": switch,
    "conditions": conditions,
    "screen of conditions": screen_of_conditions,
    "dose": dose,
    "survey": survey,
    "collection": collection,
    "course": lambda folder: moving_plan(folder, {"E01": 300, "F01": 700, "A02": 1e9, "B02": 500}),
    "timed screen": timed_screen,
    "two stimuli": lambda folder: two_stimuli(folder, labels={"A01": "washed", "B01": "kept"}),
    "bursts": lambda folder: bursts(folder, labels={"A01": "moves", "C01": "stays"}),
    "share": lambda folder: dose(folder, {"share": "on"}),
}

"""A small plate of measured cells for each kind of run."""

from support.labels import coverslip, first, person, plate_of, wells_of
from support.samples import WELLS, cell_plan, look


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
}

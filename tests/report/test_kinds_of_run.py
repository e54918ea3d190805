import re
from dataclasses import replace

import numpy as np
import pytest

from nextfield.acquire.events import Reported
from nextfield.acquire.report import write_report
from nextfield.acquire.report.error import stated_error
from nextfield.acquire.report.examples import Examples
from nextfield.acquire.report.readout import CurveView, curves_range
from nextfield.acquire.report.rendering import with_code
from nextfield.acquire.report.wells import arrange, describe_wells, most_in_need
from support.report import Page, words_in
from support.runs import offline_run, screen_plan, small_plan, table_plan
from support.samples import WELLS, cell_plan, look, moving_plan


def test_a_screen_lists_its_hits_with_their_scores(tmp_path):
    run = offline_run(screen_plan(tmp_path), tmp_path / "run").run()
    page = Page(write_report(run))
    assert "Hits1 of 7" in page.text["top"]
    assert re.findall(r"[A-D]0\d", page.text["hits"]) == ["B05"]
    outlined = [a["title"] for a in page.find("hits", "a") if "flagged" in a.get("class", "")]
    assert outlined == [f"B05: {run.hits['score'][0]:.1f}"]


def test_a_screens_legend_counts_the_hits_that_form_a_group(tmp_path):
    hits, keys = WELLS[20:24], {"labels": dict.fromkeys(WELLS[:6], "DMSO"), "negative": "DMSO"}
    plan = cell_plan(tmp_path, lambda well: [look(int(well in hits))], cells=4, **keys)
    run = offline_run(plan, tmp_path / "run").run()
    grouped = [well for well in describe_wells(run) if well.group]
    assert [well.name for well in grouped] == hits
    assert replace(grouped[0], why="It may be toxic.").counts_as_call
    assert not replace(grouped[0], why="In group 1.", call="DMSO").counts_as_call
    assert "hit (4)" in Page(write_report(run)).text["calls"]


def test_a_series_shows_its_switch(tmp_path):
    wells = [
        "A01",
        "D01",
        "C02",
        "B03",
        "A04",
        "B01",
        "A02",
        "D02",
    ]  # five nucleus, three cytoplasm
    plan = table_plan(tmp_path, noise=0.3, setting="transition", series=[wells])
    page = Page(write_report(offline_run(plan, tmp_path / "run").run()))
    assert "Between A04 and B01" in page.text["series"]
    assert "nucleus gives way to cytoplasm between A04 and B01" in page.text["top"]
    assert "between A04 and B01" in words_in(tmp_path / "run", "switches")


def test_many_series_are_notes_so_that_the_headline_stays_short(tmp_path):
    series = [["A01", "D01"], ["B01", "A02"], ["C02", "D02"], ["B03", "C03"]]
    plan = table_plan(tmp_path, noise=0.3, setting="transition", series=series)
    summary = offline_run(plan, tmp_path / "run").run().summary
    assert "C02" not in summary["answer"]
    assert [note[:10] for note in summary["notes"][:4]] == [" to ".join(one) for one in series]


def test_answers_and_an_audit_are_shown(tmp_path):
    run = offline_run(table_plan(tmp_path, noise=0.3, strategy="scan"), tmp_path / "run").run()
    calls = run.calls.set_index("well")["call"]
    *others, last = (question.well for question in run.audit(4))
    for well in others:
        run.label(well, calls[well], audit=True)
    run.label(last, "something else", audit=True)
    page = Page(write_report(run))
    assert "Error in the audit1 of 4" in page.text["top"]
    assert page.text["wells"].count("at random") == 4
    assert "something else (" in page.text["calls"]


def test_under_unit_cell_examples_are_the_very_cells(tmp_path):
    keys = {"plate": "coverslip-22mm-square", "unit": "cell", "strategy": "scan"}
    run = offline_run(small_plan({"shape": [256, 256]}, **keys), tmp_path / "run").run()
    assert "Cells called0 of" in Page(write_report(run)).text["top"]
    fullest = run.cells["field"].mode()[0]
    cells = run.cells.query("field == @fullest")["cell"].tolist()
    for cell, name in zip(cells, ("one", "other"), strict=False):
        run.label("A01", name, field=int(fullest), cell=cell)
    labelled = run.cells.query("status == 'labelled'")
    pictures = [example.source for example in Examples(run).of_cells(labelled, 8)]
    assert len(set(pictures)) == 2
    page = Page(write_report(run))
    assert page.find("top", "img")[0]["title"] == "figures/calls.svg"
    assert set(pictures) <= {picture["src"] for picture in page.find("examples", "img")}


@pytest.mark.parametrize(
    ("status", "why"),
    [
        ("mixed", "Holds two populations: golgi (70%) and nucleus (30%)."),
        ("multiple", "The same cells show both golgi and nucleus."),
        ("novel", "Unlike every known class. The nearest is golgi."),
        ("not expressed", "Has cells, but no signal above the background."),
    ],
)
def test_an_untidy_well_is_explained_from_the_recorded_calls(tmp_path, status, why):
    run = offline_run(table_plan(tmp_path, noise=0.3, strategy="scan"), tmp_path / "run").run()
    recorded = run.events[-1]
    assert isinstance(recorded, Reported)
    row = {"status": status, "call": "golgi", "second_call": "nucleus"}
    for column, value in (row | {"share": 0.7, "second_share": 0.3}).items():
        recorded.calls[column][-1] = value
    assert [(well.name, well.why) for well in most_in_need(describe_wells(run))] == [("D06", why)]


def test_no_error_is_stated_where_there_is_no_answer_for_it():
    summary = {"expected_error": 1.0, "statuses": {"novel": 3}}
    curve = CurveView("a", "nM", "confounded", "", 0, 1, np.zeros((0, 5)), None, None)
    assert stated_error(summary, [], []) is None
    assert stated_error(summary | {"readout": "x"}, [], [curve]) is None
    fitted = replace(curve, ec50=np.ones(3))
    assert "EC50" in stated_error(summary | {"readout": "x"}, [], [curve, fitted]).meaning
    assert stated_error(summary | {"expected_error": 0.02}, ["a", "b"], []).share == 0.02


def test_a_curves_intervals_fit_its_plot_unless_they_would_flatten_it():
    points = np.array([[0, 0, -0.5, 0.5, 0], [1, 1, -90, 90, 0]])
    curve = CurveView("a", "nM", "", "", 0, 1, points, None, None)
    assert curves_range([curve]) == pytest.approx((-1.05, 2.05))


def test_a_note_stays_text_where_it_is_set_as_code():
    assert with_code("<b> is `<i>` or `") == "&lt;b&gt; is <code>&lt;i&gt;</code> or `"


def test_unresolved_wells_need_a_look_and_fill_their_picture(tmp_path):
    keys = {"readout": "f0", "least_change": 1e-6, "time": {"duration_s": 1200, "visits": 4}}
    run = offline_run(moving_plan(tmp_path, {"E01": 1e9}, **keys), tmp_path / "run").run()
    wells = describe_wells(run)
    assert "neither shown nor ruled out" in next(one.why for one in wells if one.name == "E01")
    grid = arrange(run.layout, wells).in_use()
    assert ([heading for heading, _ in grid.rows], grid.headings) == (list("ABCDE"), [1])

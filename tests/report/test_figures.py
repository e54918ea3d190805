from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from nextfield.acquire.report import dose_charts, write_report
from nextfield.acquire.report.figures import Figures
from nextfield.acquire.report.methods import methods_paragraph
from nextfield.acquire.report.quantity import quantity_of
from nextfield.acquire.report.readout import CurveView
from nextfield.acquire.report.readout_sections import Room, curve_figures
from support.report import Page, words_in
from support.runs import offline_run, small_plan, table_plan
from support.samples import moving_plan
from support.specimens import DNA, GFP

DOSES_NM = (0, 1, 10, 100, 1000)


@pytest.fixture(scope="module")
def doses(tmp_path_factory):
    """Two drugs in rows B and C of a 96-well plate, between two classes of controls."""
    folder = tmp_path_factory.mktemp("doses")
    rows = [
        f"{row}{column},{drug},{dose}"
        for row, drug in (("B", "rapamycin"), ("C", "AZD 8055"))
        for column, dose in enumerate(DOSES_NM, 2)
    ]
    (folder / "layout.csv").write_text("\n".join(["well,drug,dose (nM)", *rows]))
    plan = small_plan(
        {"classes": ["cytoplasm", "nucleus"]},
        plate="96-well",
        exclude=["A01:A12", "D01:H12", "B01:C01", "B07:C12"],
        labels={"B02": "cytoplasm", "C02": "cytoplasm", "B06": "nucleus", "C06": "nucleus"},
        conditions={"file": folder / "layout.csv", "by": ["drug"], "dose": "dose (nM)"},
        channels=[GFP, DNA],
        readout="nuclear_ratio",
        strategy="scan",
        fields_per_well=1,
    )
    session = offline_run(plan, folder / "run").run()
    return session, Page(write_report(session))


def curve(name="a", unit="nM", ec50=1.0):
    points = np.array([[-0.7, 0, -0.1, 0.1, 0], [0, 0.1, 0, 0.2, 0], [2, 1, 0.9, 1.1, 0]])
    line = np.array([[0, 2], [0, 1]])
    ends = ec50 + np.array([-0.1, 0, 0.1])
    return CurveView(name, unit, "EC50", "", -0.7, 2, points, line, ends, "Signal")


def test_a_dose_report_opens_with_its_curves_together(doses):
    session, page = doses
    assert [one["title"] for one in page.find("top", "img")] == ["figures/dose-response.svg"]
    words = words_in(session.folder, "dose-response")
    assert {"rapamycin", "AZD 8055", "Concentration (nM)"} <= {*words}
    assert "GFP, nucleus / cytoplasm (log₂)" in words


def test_a_dose_report_says_nothing_of_classes_or_of_private_words(doses):
    _, page = doses
    assert {"calls", "controls"}.isdisjoint(page.text)
    text = " ".join(page.text.values())
    assert [word for word in ("Confusion", "min_gain", "blind", "novel") if word in text] == []


def test_only_the_part_of_the_plate_that_was_used_is_drawn(doses):
    session, _ = doses
    headings = [word for word in words_in(session.folder, "heat-map") if word.isalnum()]
    assert headings[:7] == ["2", "3", "4", "5", "6", "B", "C"]


def test_example_cells_carry_their_drug_and_dose(doses):
    session, page = doses
    captions = {"rapamycin, 1000 nM", "AZD 8055, 1000 nM", "rapamycin, 0 nM", "AZD 8055, 0 nM"}
    assert any(caption in page.text["examples"] for caption in captions)
    assert "Bars: 10 µm" in words_in(session.folder, "example-cells")


def test_each_figure_of_the_page_is_a_png_and_an_svg_too(doses):
    session, page = doses
    titles = [attrs.get("title", "") for _, tag, attrs in page.elements if tag == "img"]
    files = [session.folder / title for title in titles if title.startswith("figures/")]
    assert len(files) == 6
    for svg in files:
        assert words_in(session.folder, svg.stem)
        with Image.open(svg.with_suffix(".png")) as picture:
            assert picture.width > 500


def test_the_imaging_is_folded_away_and_ends_with_the_methods(doses):
    session, page = doses
    assert [*page.text][-1] == "methods"
    folds = [attrs for _, tag, attrs in page.elements if attrs.get("class") == "fold"]
    assert folds == [{"class": "fold"}]
    methods = methods_paragraph(session)
    assert methods in page.text["methods"]
    assert "The plate was simulated" in methods
    assert "20 images covered 10 wells at 1 field a well" in methods
    assert "four-parameter logistic" in methods
    assert "classifier" not in methods


def test_the_methods_of_calls_name_what_taught_the_classifier(tmp_path):
    session = offline_run(table_plan(tmp_path, noise=0.3), tmp_path / "run").run()
    session.label("D06", "golgi")
    methods = methods_paragraph(session)
    assert f"trained on {len(session.state.controls)} control wells and 1 labelled well." in methods
    assert "pixels" not in methods


def test_a_quantity_has_its_unit_unless_it_is_a_users_own_column(doses, tmp_path):
    started = doses[0].state.started
    assert quantity_of("intensity.gfp.Nucleus", started) == "GFP in the nucleus (counts per ms)"
    assert quantity_of("share of on", started) == "Share of cells that are on"
    of_table = offline_run(table_plan(tmp_path, strategy="scan"), tmp_path / "run").run()
    assert quantity_of("nuclear_ratio", of_table.state.started) == "nuclear_ratio"


def test_curves_share_an_axis_only_if_their_units_convert():
    molar, by_mass = dose_charts.on_one_axis([curve(), curve("b", "µM"), curve("c", "ng/mL")])
    assert [(one.name, one.unit) for one in molar] == [("a", "nM"), ("b", "nM")]
    assert [10 ** one.ec50[1] for one in molar] == pytest.approx([10, 10_000])
    assert molar[1].points[:, 0] == pytest.approx([2.3, 3, 5])
    assert molar[1].line[0] == pytest.approx([3, 5])
    assert [one.unit for one in by_mass] == ["ng/mL"]


def test_many_curves_are_ranked_by_potency(tmp_path):
    figures = Figures()
    curves = [curve(f"drug {k}", ec50=2 - k / 10) for k in range(11)]
    curve_figures(curves, Room(figures, sharing=48))
    figures.write(tmp_path)
    names = [word for word in words_in(tmp_path, "ec50s") if word.startswith("drug")]
    assert names == [f"drug {k}" for k in reversed(range(11))]


def test_a_users_name_stays_text_in_a_figure_and_in_its_files_name(tmp_path):
    name = r"../核 $\no$ <b>"
    figures = Figures()
    for _ in range(2):
        figures.add(f"curve {name}", dose_charts.dose_response(curve(name), (0, 1)), "")
    figures.add("curve x", dose_charts.dose_response(replace(curve(), unit=""), (0, 1)), "")
    figures.write(tmp_path)
    assert sorted(path.stem for path in tmp_path.rglob("*.svg")) == [
        "curve-x",
        "curve-核-no-b",
        "curve-核-no-b-1",
    ]
    assert name in words_in(tmp_path, "curve-核-no-b")
    assert "Dose" in words_in(tmp_path, "curve-x")


def test_old_figures_go_and_a_users_own_files_stay(tmp_path):
    for name in ("old", "new"):
        figures = Figures()
        figure = Figure()
        figure.text(0, 0, name)
        figures.add(name, figure, "")
        figures.write(tmp_path)
        (tmp_path / "figures" / "mine.svg").write_text("<svg/>")
    names = {path.name for path in (tmp_path / "figures").iterdir()}
    assert names == {"new.png", "new.svg", "mine.svg", "figures.txt"}


def test_a_figure_that_the_user_has_edited_is_never_lost(tmp_path):
    figures = Figures()
    figures.add("curve", dose_charts.dose_response(curve("a\x01b"), (0, 1)), "")
    for edit in ("first", "second"):
        figures.write(tmp_path)
        (tmp_path / "figures" / "curve.svg").write_text(edit)
    figures.write(tmp_path)
    kept = [path.read_text() for path in sorted(tmp_path.rglob("*.edited-*"))]
    assert kept == ["first", "second"]
    assert "a b" in words_in(tmp_path, "curve")


def test_long_names_stay_apart_by_their_ends(tmp_path):
    name = "Recombinant human epidermal growth factor, plate "
    figures = Figures()
    figures.add("both", dose_charts.together([curve(f"{name}1"), curve(f"{name}2")]), "")
    figures.write(tmp_path)
    assert [word[-7:] for word in words_in(tmp_path, "both") if "…" in word] == [
        "plate 1",
        "plate 2",
    ]


def test_a_course_that_was_cut_short_is_described_as_far_as_it_went(tmp_path):
    time = {"duration_s": 3600, "interval_s": 300, "stimulus_s": [600, 2400]}
    plan = moving_plan(tmp_path, {"E01": 900}, readout="f0", time=time, stop={"seconds": 1300})
    session = offline_run(plan, tmp_path / "run").run()
    page = Page(write_report(session))
    methods = page.text["methods"]
    assert "Wells were followed for 20 min" in methods
    assert "with a stimulus after 10 min 0 s." in methods
    assert "f0, at its peak" in words_in(session.folder, "heat-map")


def test_the_methods_claim_no_analysis_that_was_not_made(tmp_path):
    with offline_run(table_plan(tmp_path, strategy="scan"), tmp_path / "run") as run:
        run.step()
    methods = methods_paragraph(run)
    assert "The run was cut short." in methods
    assert "classifier" not in methods

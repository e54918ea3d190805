import base64
import io
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageColor
from typer.testing import CliRunner

from nextfield.acquire.cli.app import app
from nextfield.acquire.plan import Position, write_positions
from nextfield.acquire.report import class_colours, write_report
from nextfield.acquire.report.examples import Examples, crop, stretch
from nextfield.acquire.report.spending import count_spending
from nextfield.acquire.report.wells import describe_wells
from nextfield.acquire.report.wording import percent, time
from nextfield.acquire.session import open_session
from nextfield.models.classifier import check_hidden_controls
from support.report import Page
from support.runs import belief_of, in_the_dark, offline_run, small_plan, table_plan
from support.specimens import GFP


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "run"
    offline_run(small_plan({"empty": 1}, strategy="scan", fields_per_well=2), folder).run()
    write_report(folder)
    return open_session(folder)


@pytest.fixture(scope="module")
def page(session):
    return Page(session.folder / "report.html")


def test_the_page_refers_to_nothing_outside_itself(session, page):
    anchors = {f"#{attrs['id']}" for _, _, attrs in page.elements if "id" in attrs}
    links = [attrs[key] for _, _, attrs in page.elements for key in ("src", "href") if key in attrs]
    assert len(links) > 50
    assert [link for link in links if link not in anchors and not link.startswith("data:")] == []
    assert not re.search(
        r"url\(|@import|<script", (session.folder / "report.html").read_text("utf-8")
    )


def test_the_plate_map_shows_every_wells_call(session, page):
    colours = class_colours(belief_of(session.state).classes)
    shown = page.find("calls", "a")
    for well, row in zip(shown, session.calls.itertuples(), strict=True):
        assert well["title"].startswith(f"{row.well}: ")
        assert f"{percent(row.confidence)}, {row.status}" in well["title"]
        assert row.status == "no cells" or colours[row.call] in well["style"]
    picture = Image.open(session.folder / "plate.png").convert("RGB")
    areas = {colour: count for count, colour in picture.getcolors(2**24)}
    assert all(areas[ImageColor.getrgb(colour)] > 10_000 for colour in colours.values())


def test_wells_that_need_a_look_say_why(session, page):
    calls = session.calls
    needy = calls[~calls["status"].isin(["control", "called"])]
    assert set(re.findall(r"[A-D]0\d", page.text["look"])) == set(needy["well"])
    assert "No cells in 2 fields." in page.text["look"]


def test_each_class_has_examples_from_its_own_wells(session, page):
    calls = session.calls.set_index("well")["call"]
    pictures = page.find("examples", "img")
    shown = [calls[picture["alt"][:3]] for picture in pictures]
    assert shown == sorted(shown, key=belief_of(session.state).classes.index)
    assert len(set(shown)) == 3
    for picture in pictures:
        content = base64.b64decode(picture["src"].partition(",")[2])
        assert np.ptp(np.asarray(Image.open(io.BytesIO(content)))) > 100


def test_time_and_light_add_up_to_the_summarys(session):
    spent, summary = count_spending(session.state, describe_wells(session)), session.summary
    assert sum(spent.by_activity.values()) == pytest.approx(summary["seconds"])
    assert sum(spent.by_purpose.values()) == pytest.approx(summary["seconds"])
    assert sum(spent.light_by_channel.values()) == pytest.approx(summary["light_s"])
    assert spent.brightest_well_s == pytest.approx(0.6)


def test_the_charts_and_settings_are_there(session, page):
    assert len(page.find("run", "img") + page.find("controls", "img")) == 3
    assert "6 of 6 came out right" in page.text["controls"]
    assert session.state.started.versions["numpy"] in page.text["settings"]
    assert "fields_per_well: 2" in page.text["settings"]


def test_a_mislabelled_control_shows_in_the_confusion(tmp_path):
    labels = table_plan(tmp_path, noise=0.3).labels.wells
    more = {"C02": "nucleus", "D02": "cytoplasm", "A03": "nucleus"}  # A03 is golgi
    plan = table_plan(tmp_path, noise=0.3, labels=labels | more, strategy="scan")
    run = offline_run(plan, tmp_path / "run").run()
    assert check_hidden_controls(belief_of(run.state)).confusion["nucleus", "golgi"] == 1
    page = Page(write_report(run))
    assert "Marked nucleus, but looks like golgi" in page.text["look"]
    assert "examples" not in page.text


def test_names_stay_text(tmp_path):
    names = ['"><img src=x onerror=alert(1)>', r"$\nosuch{$ {{ 7*7 }}", "_核小体 <script>"]
    sites = [Position(f"{names[i % 3]}{i}", "", 500 * i, 0, xy_stage="XY") for i in range(6)]
    write_positions(tmp_path / "list.pos", sites)
    labels = {site.name: names[i % 3] for i, site in enumerate(sites[:5])}
    keys = {"plate": None, "positions": tmp_path / "list.pos", "labels": labels, "strategy": "scan"}
    plan = small_plan(channels=[GFP | {"name": names[0]}], **keys)
    page = Page(write_report(offline_run(plan, tmp_path / "run").run()))
    assert [e for e in page.elements if e[1] == "script" or "onerror" in e[2]] == []
    for section in ("calls", "examples", "wells"):
        assert all(name in page.text[section] for name in names)


@pytest.mark.parametrize("steps", [0, 5])
def test_a_run_without_controls_that_broke_off(tmp_path, steps):
    plan = small_plan({"controls_per_class": 0}, strategy="scan")
    with offline_run(plan, tmp_path / "run") as run:
        for _ in range(steps):
            run.step()
        copy = shutil.copytree(
            run.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("*.lock")
        )
    page = Page(write_report(copy))
    assert "has not ended" in page.text["top"]
    assert "could not be checked" in page.text["controls"]
    assert len(page.find("calls", "a")) == 24


def test_1536_wells(tmp_path):
    plan = table_plan(tmp_path, plate="1536-well", strategy="scan")
    with (tmp_path / "cells.csv").open("a") as file:
        file.write("\nAF48,0,2,0,0,0,0,0")
    page = Page(write_report(offline_run(plan, tmp_path / "run").run()))
    assert page.find("calls", "a")[-1]["title"].startswith("AF48: nucleus")


def test_the_command_reports_on_what_is_whole(session, tmp_path):
    moved = shutil.copytree(session.folder, tmp_path / "moved")
    shutil.rmtree(moved / "images")
    log = moved / "log.jsonl"
    log.write_bytes(log.read_bytes()[:-40])
    result = CliRunner().invoke(app, ["report", str(moved)])
    assert result.exit_code == 0
    page = Page(moved / "report.html")
    for problem in ("was cut off", "missing or empty"):
        assert problem in result.output
        assert problem in page.text["top"]
    assert not page.find("examples", "img")


def test_a_crop_finds_the_cell_and_bare_glass_stays_dark():
    glass = np.random.default_rng(0).normal(100, 3, (900, 1400))
    assert np.median(stretch(glass)) < 60
    glass[700:740, 1100:1140] += 500
    assert (crop(glass, {}, 0.65) > 300).sum() == 1600


def test_rounding_never_claims_certainty():
    shares = (0, 0.001, 0.456, 0.999, 1, float("nan"))
    assert list(map(percent, shares)) == ["0%", "<1%", "46%", ">99%", "100%", "–"]
    assert list(map(time, (3.14, 250.2, 725, 7300))) == [
        "3.1 s",
        "250 s",
        "12 min 5 s",
        "2 h 1 min",
    ]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the path")
def test_chromium_draws_the_plate(session, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync window-size=1200,1000"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path}", f"--screenshot={tmp_path / 'page.png'}"]
    subprocess.run(
        [*command, (session.folder / "report.html").as_uri()], check=True, capture_output=True
    )
    with Image.open(tmp_path / "page.png") as picture:
        areas = {colour: count for count, colour in picture.convert("RGB").getcolors(2**24)}
    colours = class_colours(belief_of(session.state).classes)
    assert all(areas[ImageColor.getrgb(colour)] > 5000 for colour in colours.values())


def test_an_empty_field_is_no_example_of_a_well_that_has_cells(tmp_path):
    def tamper(frame, site, channel, count):
        return in_the_dark(frame) if (site.well, site.field) == ("C03", 1) else frame

    plan = small_plan(plate="12-well", fields_per_well=2, strategy="scan", channels=[GFP])
    session = offline_run(plan, tmp_path / "s", tamper=tamper).run()

    assert [one.field for one in Examples(session).of_well("C03", 4)] == [0]

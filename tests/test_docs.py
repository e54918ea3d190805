"""The docs' examples run, and their links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nextfield.acquire.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES_WITH_PLANS = [page for page in PAGES if "Save this as" in page.read_text("utf-8")]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")

    assert [name for name in map(name_of, PAGES[1:]) if name not in readme] == []


@pytest.mark.parametrize("page", GUIDES_WITH_PLANS, ids=name_of)
def test_a_guides_plan_passes_the_check(page, tmp_path):
    plan = re.search(r"```yaml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / "plan.yaml").write_text(plan, "utf-8")

    result = CliRunner().invoke(app, ["check", str(tmp_path / "plan.yaml")])

    assert result.exit_code == 0, result.output


def test_the_figures_are_those_that_the_benchmarks_measured():
    script = (
        "import figures, sys\n"
        "sys.exit(any(path.read_text('utf-8') != text for path, text in figures.pages().items()))"
    )

    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "benchmarks", check=False)

    assert done.returncode == 0, "Run python benchmarks/figures.py"


def test_the_python_page_runs_as_a_script_without_a_main_guard(tmp_path):
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    script = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    (tmp_path / "page.py").write_text(script, "utf-8")
    done = subprocess.run(
        [sys.executable, "page.py"], cwd=tmp_path, capture_output=True, check=False
    )

    assert done.returncode == 0, done.stderr.decode(errors="replace")
    assert (tmp_path / "own" / "calls.csv").exists()

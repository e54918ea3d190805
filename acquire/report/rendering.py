"""From templates and tables to a page in which whatever a user wrote stays text."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ...models.course import MEASURES
from . import wording
from .course import when_it_differs
from .saving import extent

_HEADINGS = {
    "z_prime": "Z′",
    "z_prime_low": "Z′ from",
    "z_prime_high": "Z′ to",
    "low": "95% from",
    "high": "95% to",
    "change_low": "change from",
    "change_high": "change to",
    "half_s": "halfway (s)",
    "half_s_low": "halfway from (s)",
    "half_s_high": "halfway to (s)",
    "peak_s": "time of peak (s)",
    "time_s": "time (s)",
    "stimulus_s": "stimulus (s)",
    "longest_gap_s": "longest gap (s)",
    "delay_ms": "delay (ms)",
    "p_hit": "chance of a hit",
    "novel_group": "group",
    "stop_reason": "why it ended",
}


def render(template: str, contents: Mapping[str, Any]) -> bytes:
    """A page's content."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": wording.percent,
        "time": wording.time,
        "entry": wording.entry,
        "extent": extent,
        "with_code": with_code,
        "when": when_it_differs,
        "heading": _heading,
    }
    return pages.get_template(template).render(contents).encode(errors="replace")


def with_code(text: str) -> Markup:
    """A message in which what stands between backticks is set as code. It all stays text."""
    parts = re.split(r"`([^`]+)`", text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if i % 2 else part for i, part in enumerate(parts))


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """A table without the columns that are empty, or that only scripts need."""
    bounds = [f"{name}_{end}" for name in MEASURES if name != "half_s" for end in ("low", "high")]
    table = table.drop(columns=["standard_error", "raw_value", *bounds], errors="ignore")
    return table.dropna(axis="columns", how="all")


def _heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " "))

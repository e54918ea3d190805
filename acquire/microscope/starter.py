"""A first rig file and plan, written from what a core reports."""

import json
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError

from ...models.files import write_file
from ..errors import InputError
from ..plan import explain, is_transmitted, refuse
from .link import ChildLink, Link
from .rig import Connection, Rig
from .survey import Survey, looks_like_lock_offset

_DNA_WORDS = ("dapi", "hoechst")


def write_starter(
    folder: Path, *, port: int | None, config: Path | None, micro_manager: Path | None
) -> tuple[Path, Path]:
    """Write ``rig.yaml`` and ``plan.yaml`` in `folder`. Overwrites nothing.

    The core is only asked questions, although loading a `config` can move the microscope.
    Limits, the direction of the sample and any device that could be one of several are left blank.
    """
    paths = folder / "rig.yaml", folder / "plan.yaml"
    if taken := [str(path) for path in paths if path.exists() or path.is_symlink()]:
        raise InputError(f"Will not overwrite {' and '.join(taken)}. Choose another --out folder.")
    given = {"port": port, "config": config, "micro_manager": micro_manager}
    try:
        connection = Connection.model_validate(given, context={"base_dir": Path.cwd()})
    except ValidationError as error:
        raise refuse("The connection", explain(error, Connection)) from None
    timeout_s = Rig.model_fields["timeout_s"].default
    with closing(ChildLink(connection, timeout_s)) as link:
        survey = Survey.of(link)
        texts = _rig(link, survey, connection), _plan(link, survey)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in zip(paths, texts, strict=True):
            write_file(path, text)
    except OSError as error:
        raise InputError(f"Cannot write in {folder} ({error.strerror}). Choose another.") from None
    return paths


def _quoted(*names: object) -> str:
    return ", ".join(json.dumps(str(name), ensure_ascii=False) for name in names)


def _choice(key: str, options: list[str], chosen: str = "") -> str:
    """A line that is filled in only where there is no doubt."""
    if len(options) == 1:
        return f"{key}: {_quoted(*options)}"
    if not options:
        return f"{key}:  # the core has none"
    return f"{key}: {_quoted(chosen) if chosen else ''}  # one of {_quoted(*options)}"


def _rig(link: Link, survey: Survey, connection: Connection) -> str:
    drives = [name for name in survey.of_kind("Stage") if not looks_like_lock_offset(name)]
    offsets = [name for name in survey.of_kind("Stage") if name not in drives]
    stages = survey.of_kind("XYStage")
    now = [
        f"# {_quoted(name)} is now at {', '.join(f'{v:.1f}' for v in link.batch(calls))}."
        for name, calls in [
            *((name, [("getXPosition", name), ("getYPosition", name)]) for name in stages),
            *((name, [("getPosition", name)]) for name in (*drives, *offsets)),
        ]
    ]
    reach = connection.model_dump(exclude_none=True)
    has_pixel_size = survey.defaults["Camera"] and link.call("getPixelSizeUm")
    lines = [
        "# Fill in the blanks, then run `nextfield check plan.yaml`. docs/rigs.md has every key.",
        "connection:",
        *(f"  {k}: {v if k == 'port' else _quoted(v.as_posix())}" for k, v in reach.items()),
        "",
        "devices:",
        _choice("  camera", survey.of_kind("Camera"), survey.defaults["Camera"]),
        _choice("  xy", stages),
        "  # The focus drive, not a piezo and not a focus lock's offset.",
        _choice("  z", drives),
        _choice("  objective", list(survey.nosepieces)),
        _choice("  lock", survey.of_kind("AutoFocus")),
        _choice("  lock_offset", offsets),
        "",
        _choice("channel_group", _groups(survey), survey.defaults["ChannelGroup"]),
        *([] if has_pixel_size else ["pixel_size_um:  # the core has none for this objective"]),
        "",
        "# With the plate and this objective in place, drive by hand to each end of the range in",
        "# which nothing can touch, and write [lowest, highest]. Nothing moves until you have.",
        *now,
        "limits:",
        "  x_um:",
        "  y_um:",
        "  z_um:",
        *(["  lock_offset:"] if offsets else []),
        "",
        "# immersion: true  # for oil, water or silicone",
        "",
        "focus:",
        "  method: none  # leaves Z alone; or stored, surface, lock, search",
        "  # Does Z go up or down as the lens nears the sample? Write increasing or decreasing.",
        "  towards_sample:",
        "",
        *_shutters(link, survey),
    ]
    return "\n".join(lines) + "\n"


def _shutters(link: Link, survey: Survey) -> list[str]:
    """Only the operator knows which shutters are in series, so none is assigned here."""
    default, shutters = survey.defaults["Shutter"], survey.of_kind("Shutter")
    lines = [
        "shutters:",
        f"  exposure: auto  # the core's shutter, now {_quoted(default)}"
        if default
        else f"  exposure:  # the core has no shutter: none, or one of {_quoted(*shutters)}",
    ]
    if others := [name for name in shutters if name != default]:
        states = link.batch([("getShutterOpen", name) for name in others])
        lines += [
            "  # Put each of these in one list below, unless a channel's preset uses it:",
            *(
                f"  #   {_quoted(name)}, now {'open' if is_open else 'closed'}"
                for name, is_open in zip(others, states, strict=True)
            ),
            "  path: []  # light must pass it, as with a turret's shutter: open for the run",
            "  also_close: []  # another light, such as the transmitted one: kept off",
            "  ignore: []  # a light that the camera triggers: never switched",
        ]
    return lines


def _groups(survey: Survey) -> list[str]:
    return [name for name in survey.groups if name != "System"]


def _plan(link: Link, survey: Survey) -> str:
    group = survey.group(None)
    presets = [name.strip() for name in survey.groups[group]] if group else []
    nuclei = [name for name in presets if any(word in name.lower() for word in _DNA_WORDS)]
    others = [name for name in presets if name not in nuclei and not is_transmitted(name)]
    current = link.call("getCurrentConfig", group).strip() if group else ""

    def channel(name: str, preset: str, role: str) -> str:
        settings = f"preset: {_quoted(preset)}, exposure_ms: auto, role: {role}"
        return f"  - {{name: {name}, {settings}}}"

    lines = [
        "microscope: rig.yaml",
        "",
        "# Centre three wells that are not in a line, and write the stage's [x, y] in µm for each.",
        "# Or replace `plate` and `calibration` by `positions: list.pos`.",
        "plate: 96-well",
        "# calibration:",
        "#   C03: [x, y]",
        "#   C10: [x, y]",
        "#   F03: [x, y]",
        "fields_per_well: 9",
        "",
        "# The control wells: a plate map's file, or as in {B02: nucleus, B03: cytoplasm}.",
        "labels:",
        "",
        f"# Check each preset. The presets are: {_quoted(*presets)}",
        "# `auto` exposes each well for 1 to 1000 ms. Or write {min: 10, max: 500}, or one number.",
        "channels:",
        channel("protein", current if current in others else next(iter(others), ""), "pattern"),
        *(channel("DNA", name, "nuclei") for name in nuclei[:1]),
    ]
    return "\n".join(lines) + "\n"

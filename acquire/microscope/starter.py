"""A first rig file and plan, written from what a core reports."""

import json
from contextlib import closing
from pathlib import Path

from pydantic import ValidationError

from ...models.files import write_file
from ..errors import InputError
from ..plan import explain, refuse
from .inventory import Inventory, read_place
from .link import ChildLink, Link
from .rig import Rig
from .rig_keys import Connection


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
        inventory = Inventory.of(link)
        texts = _rig(link, inventory, connection), _plan(inventory)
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


def _places(link: Link, inventory: Inventory) -> list[str]:
    """Where each stage and drive is."""
    devices = inventory.devices
    places = {name: read_place(link, name) for name in devices["xy"]}
    for name in (*devices["z"], *devices["lock_offset"]):
        places[name] = [link.call("getPosition", name)]
    return [
        f"# {_quoted(name)} is now at {', '.join(f'{value:.1f}' for value in place)}."
        for name, place in places.items()
    ]


def _rig(link: Link, inventory: Inventory, connection: Connection) -> str:
    def device(key: str) -> str:
        return _choice(f"  {key}", inventory.devices[key], inventory.sure_device(key))

    reach = connection.model_dump(exclude_none=True)
    no_pixel_size = "pixel_size_um:  # the core has none for this objective"
    lines = [
        "# Fill in the blanks, then run `nextfield check plan.yaml`. docs/rigs.md has every key.",
        "connection:",
        *(f"  {k}: {v if k == 'port' else _quoted(v.as_posix())}" for k, v in reach.items()),
        "",
        "devices:",
        device("camera"),
        device("xy"),
        "  # The focus drive, not a piezo and not a focus lock's offset.",
        device("z"),
        device("objective"),
        device("lock"),
        device("lock_offset"),
        "",
        _choice("channel_group", inventory.groups, inventory.sure_group),
        *([] if inventory.has_pixel_size else [no_pixel_size]),
        "",
        "# With the plate and this objective in place, drive by hand to each end of the range in",
        "# which nothing can touch, and write [lowest, highest]. Nothing moves until you have.",
        *_places(link, inventory),
        "limits:",
        "  x_um:",
        "  y_um:",
        "  z_um:",
        *(["  lock_offset:"] if inventory.devices["lock_offset"] else []),
        "",
        "# immersion: true  # for oil, water or silicone",
        "",
        "focus:",
        "  method: none  # leaves Z alone; or stored, surface, lock, search",
        "  # Does Z go up or down as the lens nears the sample? Write increasing or decreasing.",
        "  towards_sample:",
        "",
        *_shutters(inventory),
    ]
    return "\n".join(lines) + "\n"


def _shutters(inventory: Inventory) -> list[str]:
    """Only the operator knows which shutters are in series, so none is assigned here."""
    default = inventory.survey.defaults["Shutter"]
    others = inventory.other_shutters
    lines = [
        "shutters:",
        f"  exposure: auto  # the core's shutter, now {_quoted(default)}"
        if default
        else f"  exposure:  # the core has no shutter: none, or one of {_quoted(*others)}",
    ]
    if others:
        lines += [
            "  # Put each of these in one list below, unless a channel's preset uses it:",
            *(
                f"  #   {_quoted(name)}, now {'open' if is_open else 'closed'}"
                for name, is_open in others.items()
            ),
            "  path: []  # light must pass it, as with a turret's shutter: open for the run",
            "  also_close: []  # another light, such as the transmitted one: kept off",
            "  ignore: []  # a light that the camera triggers: never switched",
        ]
    return lines


def _plan(inventory: Inventory) -> str:
    def line_of(channel: dict[str, str]) -> str:
        shown = channel | {"preset": _quoted(channel["preset"])}
        return f"  - {{{', '.join(f'{key}: {value}' for key, value in shown.items())}}}"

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
        f"# Check each preset. The presets are: {_quoted(*inventory.presets())}",
        "# `auto` exposes each well for 1 to 1000 ms. Or write {min: 10, max: 500}, or one number.",
        "channels:",
        *map(line_of, inventory.first_channels()),
    ]
    return "\n".join(lines) + "\n"

"""Everything that stands in the way of a run, found before anything moves."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from ..errors import HardwareError
from ..plan import Layout, Plan, Site, listing, plate_of, suggestion
from .bridge import LATIN_1, as_sent
from .focus import is_retracted, z_objection
from .heights import Heights
from .link import Link
from .nosepiece import has_pixel_size
from .presets import Preset, preset_problems
from .rig import Rig
from .rig_keys import within
from .routes import Ground
from .stacks import stack_problems
from .survey import Survey, looks_like_lock_offset

_KINDS = {
    "camera": "Camera",
    "xy": "XYStage",
    "z": "Stage",
    "objective": "State",
    "lock": "AutoFocus",
    "lock_offset": "Stage",
    "piezo": "Stage",
}


def preset_names(rig: Rig, plan: Plan) -> list[str]:
    """The presets that a run uses."""
    search = rig.focus.search.preset if rig.focus.method == "search" else None
    return list(dict.fromkeys([*(c.preset for c in plan.channels), *filter(None, [search])]))


def rig_problems(rig: Rig) -> Iterator[str]:
    """What the rig file leaves unsaid, or says against itself."""
    devices, limits, focus = rig.devices, rig.limits, rig.focus
    for key in ("x_um", "y_um", "z_um") if devices.z else ("x_um", "y_um"):
        if getattr(limits, key) is None:
            yield (
                f"limits.{key}: is not set, and nothing moves without it. Drive to each end of "
                "the safe range by hand, and write [lowest, highest] in the rig file."
            )
    if focus.method == "none":
        if rig.retract or focus.offsets_um or focus.points:
            yield (
                "focus.method: 'none' leaves Z alone, so retract, focus.points and "
                "focus.offsets_um cannot be used. Choose another method, or remove them."
            )
    else:
        if not devices.z:
            yield f"devices.z: focus by '{focus.method}' needs the focus drive. Name it."
        if not focus.towards_sample:
            yield (
                "focus.towards_sample: is not set. Watch Z while you bring the lens closer to the "
                "plate, and write 'increasing' or 'decreasing'."
            )
    if focus.method == "stored" and focus.points:
        yield "focus.points: are not used by 'stored'. Choose 'surface', or remove them."
    if focus.by_hardware and not devices.lock:
        yield f"devices.lock: focus by '{focus.method}' needs the focus lock. Name it."
    if rig.lock_may_move_piezo and not (limits.piezo_um and focus.piezo_towards_sample):
        yield (
            "devices.piezo: a focus lock may move it, so it needs limits.piezo_um and "
            "focus.piezo_towards_sample. Set both."
        )
    if focus.lock.between_wells and (focus.method != "lock" or rig.retract):
        yield "focus.lock.between_wells: needs focus.method: lock, and no retract. Remove it."
    if devices.z and (devices.z == devices.lock_offset or looks_like_lock_offset(devices.z)):
        yield (
            f"devices.z: {devices.z} is a focus lock's offset, whose values are not heights. "
            "Name it under devices.lock_offset, and the focus drive under devices.z."
        )
    if devices.piezo and devices.piezo in (devices.z, devices.lock_offset):
        yield "devices.piezo: is a second drive, for stacks. If there is only one, name it as z."
    reach = focus.lock.range_um if focus.by_hardware else focus.search.range_um * focus.is_sought
    if max([reach, *map(abs, focus.offsets_um.values())]) > focus.max_step_um:
        yield "focus.max_step_um: is less than a range or offset under `focus`. Make those smaller."
    if rig.retract and limits.z_um and not within(rig.retract.z_um, limits.z_um):
        yield "retract.z_um: is outside limits.z_um. Choose a height within them."
    shutters = rig.shutters
    closed = {*shutters.named, *shutters.also_close}
    roles = Counter([*closed, *set(shutters.path or ()), *set(shutters.ignore)])
    if twice := sorted(name for name, count in roles.items() if count > 1):
        yield f"shutters: there are two roles for {listing(twice)}. List each under one key only."
    if rig.immersion and rig.retract:
        yield "retract: would break an immersion lens's contact with the plate. Remove it."
    if rig.immersion and not (rig.travel.stage_properties or rig.travel.step_um):
        yield (
            "travel: an immersion lens must travel slowly. Set the stage's speed under "
            "travel.stage_properties, or give travel.step_um, such as 500."
        )


def device_problems(rig: Rig, survey: Survey) -> Iterator[str]:
    """Devices that the rig file names and the core lacks."""
    wanted = [(f"devices.{key}", getattr(rig.devices, key), kind) for key, kind in _KINDS.items()]
    wanted += [("shutters.exposure", label, "Shutter") for label in rig.shutters.named]
    for key in ("path", "also_close", "ignore"):
        wanted += [
            (f"shutters.{key}", name, "Shutter") for name in getattr(rig.shutters, key) or ()
        ]
    for key, label, kind in wanted:
        if label is not None and survey.kinds.get(label) != kind:
            others = survey.of_kind(kind)
            hint = suggestion(label, others) if others else "Load a configuration that has one."
            yield f"{key}: the core has no {kind} device '{label}'. {hint}"
    if not rig.devices.z and (drives := survey.of_kind("Stage")):
        yield (
            "devices.z: is not set, so the lens's height cannot be checked before the stage "
            f"travels. Name the focus drive, one of {listing(drives)}."
        )
    if rig.is_demo and not survey.only_demo_devices:
        yield (
            "microscope: the rig is 'demo', but this core has real devices. "
            "Name a rig file with this microscope's limits. `nextfield init` writes one."
        )


def core_problems(link: Link, rig: Rig, survey: Survey, plan: Plan) -> Iterator[str]:
    """What is wrong with the core's present state and with the plan's presets."""
    if link.call("isAcquisitionRunning"):
        yield (
            "Micro-Manager is running an acquisition, which may be between two of its time "
            "points. Wait for it to end, or stop it there."
        )
    elif link.call("isSequenceRunning"):
        yield "Live mode or an acquisition is running. Stop it in Micro-Manager."
    if survey.kinds.get(rig.devices.camera) == "Camera":
        pixel_um = link.call("getPixelSizeUm")
        if not pixel_um and not rig.pixel_size_um:
            yield (
                "pixel_size_um: the core has no pixel size for this objective. Calibrate it in "
                "Micro-Manager, or give it in the rig file."
            )
        elif not has_pixel_size(link, rig):
            yield (
                f"pixel_size_um: is {rig.pixel_size_um:g}, but the core says {pixel_um:g}. "
                "Check the objective and binning, or remove it from the rig file."
            )
        if max(link.batch([("getNumberOfComponents",), ("getNumberOfCameraChannels",)])) > 1:
            yield f"devices.camera: {rig.devices.camera} gives several planes. Set it to grey."
    if survey.kinds.get(rig.devices.xy) == "XYStage":
        known = link.call("getDevicePropertyNames", rig.devices.xy)
        for name in rig.travel.stage_properties.keys() - set(known):
            yield (
                f"travel.stage_properties: {rig.devices.xy} has no '{name}'. "
                f"{suggestion(name, known)}"
            )
    drives_z = rig.focus.method != "none" and not rig.devices.lock and not rig.is_demo
    if drives_z and link.call("isContinuousFocusEnabled"):
        yield "A focus lock is engaged. Switch it off, or name it under devices.lock."
    if (group := survey.group(rig.channel_group)) is None:
        hint = _name_hint(rig.channel_group or "", list(survey.groups)) if survey.groups else ""
        yield (
            f"channel_group: the core has no group '{rig.channel_group or 'of channels'}'. "
            f"Name the group that holds the channels in the rig file. {hint}".strip()
        )
        return
    presets = []
    for name in dict.fromkeys([*preset_names(rig, plan), *rig.focus.offsets_um]):
        if (preset := Preset.read(link, rig, survey, name)) is None:
            key = "channels" if name in (c.preset for c in plan.channels) else "focus"
            hint = _name_hint(name, list(survey.groups[group]))
            yield f"{key}: there is no preset '{name}' in the group '{group.strip()}'. {hint}"
        elif name in preset_names(rig, plan):
            presets.append(preset)
            for text in preset_problems(link, rig, survey, preset):
                yield f"channels: the preset '{name}' {text}"
    if presets and not rig.is_demo:
        yield from _shutter_problems(rig, survey, presets)


def _name_hint(name: str, known: list[str]) -> str:
    """What to try when the core does not know a name."""
    is_garbled = as_sent(name) != name and as_sent(name).strip() in map(str.strip, known)
    return f"{LATIN_1}." if is_garbled else suggestion(name, [other.strip() for other in known])


def _shutter_problems(rig: Rig, survey: Survey, presets: list[Preset]) -> Iterator[str]:
    """Shutters of which nobody has said whether the light needs them open."""
    shutters, present = rig.shutters, survey.of_kind("Shutter")
    used = set(shutters.named)
    used.update(name for preset in presets for name in (preset.shutter, *preset.touched))
    spare = [name for name in present if name not in used and name not in shutters.never_closed]
    if unassigned := [name for name in spare if name not in shutters.also_close]:
        yield (
            f"shutters: the rig file does not say what to do with {listing(unassigned)}. List each "
            "under shutters.path if light must pass it, as with a turret's or a spinning disk's "
            "shutter; under shutters.also_close if it is another light; or under shutters.ignore "
            "if the camera triggers it."
        )
    elif spare and shutters.path is None and set(present) <= set(shutters.also_close):
        # A list of all shutters says nothing of which are in series.
        yield (
            "shutters.path: is not set, and shutters.also_close closes every shutter. If light "
            f"must pass any of {listing(spare)}, the pictures would be dark: move those to "
            "shutters.path. Otherwise write `path: []`."
        )


def plan_problems(rig: Rig, plan: Plan, layout: Layout) -> Iterator[str]:
    """Where the plan and the rig do not belong together."""
    if rig.is_demo:
        return
    if plan.specimen is not None:
        yield (
            "specimen: would replace the camera's pixels while a real microscope moves and "
            "exposes. Remove it, or use `microscope: demo`."
        )
    if plan.plate and not plan.placed:
        yield (
            "calibration: is not set, so nobody knows where the plate lies on this stage. Centre "
            f"{plate_of(plan.plate).wells_to_centre}, and give each as `well: [x, y]` in the plan."
        )
    first_ms = rig.focus.light_ms + plan.pattern.range_ms[0] * plan.pattern.planes
    budgets_ms = filter(None, (plan.light.per_field_ms, plan.light.per_well_ms))
    if rig.focus.light_ms and any(budget_ms < first_ms for budget_ms in budgets_ms):
        yield (
            f"light: a focus search and one image take {first_ms:g} ms, more than the budget. "
            "Raise it, or lower focus.search.steps or exposure_ms in the rig file."
        )
    if layout.xy_stage and layout.xy_stage != rig.devices.xy:
        yield (
            f"positions: the list's coordinates are for '{layout.xy_stage}', but devices.xy is "
            f"'{rig.devices.xy}'. Correct the rig file, or save the list with that stage."
        )


def position_problems(
    link: Link,
    rig: Rig,
    survey: Survey,
    plan: Plan,
    layout: Layout,
    *,
    simulated: bool,
    from_here: bool = True,
) -> Iterator[str]:
    """Fields that cannot be reached or focused, and a stage that cannot set off `from_here`."""
    sites = [site for well in layout.wells for site in well.sites]
    faults: dict[str, list[Site]] = defaultdict(list)
    if rig.limits.x_um and rig.limits.y_um:
        ground = Ground(rig, layout.excluded)
        allowed = []
        for site in sites:
            if why := ground.objection((site.x_um, site.y_um)):
                faults[f"a place {why}. Correct the positions, or exclude those wells"].append(site)
            else:
                allowed.append((site.x_um, site.y_um))
        if from_here and survey.kinds.get(xy := rig.devices.xy) == "XYStage":
            x_um, y_um = link.call("getXYPosition", xy)
            yield from _route_problems(ground, [(x_um, y_um), *allowed])
    try:
        heights = Heights(rig, layout, simulated=simulated)
    except HardwareError as error:
        yield str(error)
    else:
        for site in sites:
            if why := heights.objection(site):
                faults[why].append(site)
        expected = [z_um for site in sites if (z_um := heights.z_um(site)) is not None]
        if all(
            survey.kinds.get(one) == "Stage" for one in (rig.devices.z, rig.devices.piezo) if one
        ):
            yield from stack_problems(link, rig, plan, expected)
        if from_here and not rig.is_demo and survey.kinds.get(rig.devices.z or "") == "Stage":
            yield from _height_problems(rig, expected, link.call("getPosition", rig.devices.z))
    for why, those in faults.items():
        wells = listing(dict.fromkeys(site.well for site in those), 8)
        yield f"positions: {len(those)} of the fields (in {wells}) have {why}."


def _route_problems(ground: Ground, places: list[tuple[float, float]]) -> Iterator[str]:
    """A chain of routes through every place shows that each can be reached from every other."""
    try:
        for start, end in pairwise(places):
            ground.route(start, end)
    except HardwareError as error:
        yield str(error)


def _height_problems(rig: Rig, expected_um: list[float], now_um: float) -> Iterator[str]:
    if why := z_objection(rig, now_um):
        yield why
    if not expected_um:
        if rig.focus.method == "stored":
            yield (
                f"focus.method: is 'stored', but the positions hold no value for {rig.devices.z}. "
                "Store it with them, or choose another method. 'none' leaves Z alone."
            )
        return
    low, high, step_um = min(expected_um), max(expected_um), rig.focus.max_step_um
    if high - low > step_um:
        yield (
            f"focus.max_step_um: is {step_um:g}, but the fields' Z runs from {low:.1f} to "
            f"{high:.1f} µm. Look for a wrong value, or raise it if the plate is so tilted."
        )
    elif max(high - now_um, now_um - low) > step_um and not (why or is_retracted(rig, now_um)):
        yield (
            f"{rig.devices.z} is at {now_um:.1f} µm, more than focus.max_step_um from the fields' "
            f"Z ({low:.1f} to {high:.1f} µm). Focus on the plate by hand, and check that the "
            "stored Z or focus points are this plate's."
        )

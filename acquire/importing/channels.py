"""Give recorded channels their roles, and presets that the demo rig has."""

import re
from collections.abc import Mapping
from typing import Any

from ...models.features import ROLES
from ..errors import InputError
from ..plan import is_transmitted, listing, name_key, suggestion

DEFAULT_EXPOSURE_MS = 100.0
_NUCLEAR = re.compile(r"(?i)dapi|hoechst|draq|h2b|dna|nucle(i|us)|^nuc$|(?<!\d)405(?!\d)")
_DEMO_PRESETS = ("FITC", "DAPI", "Rhodamine", "Cy5")


def plan_channels(
    exposures_ms: Mapping[str, float | dict[str, float] | None],
    stains: Mapping[str, str],
    roles: Mapping[str, str],
    notes: list[str],
) -> list[dict[str, Any]]:
    """The plan's `channels`. If `roles` names any, only those are used.

    `stains` has the names that the files give to channels that are otherwise only numbered.
    """
    names = list(exposures_ms)
    chosen = _given(names, stains, roles) if roles else _evident(names, stains)
    if stains:
        notes.append(f"The files name the channels: {_described(list(stains), stains)}.")
    if list(chosen.values()).count("pattern") != 1:
        raise InputError("Give exactly one channel the role pattern, as in --channel GFP=pattern.")
    if len(chosen) > len(_DEMO_PRESETS):
        raise InputError(f"The demo rig has {len(_DEMO_PRESETS)} presets. Name no more channels.")
    names = sorted(chosen, key=lambda name: ROLES.index(chosen[name]))
    own = {name: p for name in names for p in _DEMO_PRESETS if name_key(p) == name_key(name)}
    free = [preset for preset in _DEMO_PRESETS if preset not in own.values()]
    if unused := [name for name in exposures_ms if name not in chosen]:
        notes.append(f"Listed, but not in the plan: channel {listing(unused)}.")
    if untimed := [name for name in names if not exposures_ms[name]]:
        notes.append(
            f"No exposure is recorded for channel {listing(untimed)}; the plan assumes "
            f"{DEFAULT_EXPOSURE_MS:g} ms. Correct it, and timing, for true seconds."
        )
    return [
        {
            "name": name,
            "preset": own.get(name) or free.pop(0),
            "exposure_ms": _exposure_ms(exposures_ms[name], chosen[name]),
            "role": chosen[name],
        }
        for name in names
    ]


def _exposure_ms(stated: float | dict[str, float] | None, role: str) -> float | dict[str, float]:
    if isinstance(stated, dict) and role == "transmitted":
        return stated["start"]
    return stated or DEFAULT_EXPOSURE_MS


def _described(names: list[str], stains: Mapping[str, str]) -> str:
    return listing(f"{name} ({stains[name]})" if name in stains else name for name in names)


def channel_number(name: str) -> str | None:
    """The number in a name such as ``2``, ``02``, ``w2`` or ``ch02``."""
    match = re.fullmatch(r"(?i)(?:c|ch|w|d|channel)?\s*0*(\d+)", name)
    return match[1] if match else None


def _given(names: list[str], stains: Mapping[str, str], roles: Mapping[str, str]) -> dict[str, str]:
    known = {name_key(name): name for name in names}
    for others in ({name: channel_number(name) for name in names}, stains):
        keys = [name_key(other or "") for other in others.values()]
        alone = {key: name for key, name in zip(keys, others, strict=True) if keys.count(key) == 1}
        known = alone | known
    chosen = {}
    for typed, role in roles.items():
        name = known.get(name_key(typed)) or known.get(channel_number(typed) or typed)
        if name is None:
            raise InputError(f"The data have no channel '{typed}'. {suggestion(typed, names)}")
        if role.lower() not in ROLES:
            raise InputError(f"'{role}' is not a channel's role. {suggestion(role, ROLES)}")
        chosen[name] = role.lower()
    return chosen


def _evident(names: list[str], stains: Mapping[str, str]) -> dict[str, str]:
    """Roles need no asking for one channel, or for one beside a nuclear stain.

    A channel that is named like transmitted light is never taken for one of those.
    """
    if unstained := [name for name in names if is_transmitted(stains.get(name, name))]:
        if not (stained := [name for name in names if name not in unstained]):
            raise InputError(
                f"{_described(names, stains)} is named like transmitted light. If it shows "
                f'fluorescence all the same, say so: --channel "{names[0]}=pattern"'
            )
        return _evident(stained, stains) | dict.fromkeys(unstained, "transmitted")
    nuclear = [name for name in names if _NUCLEAR.search(stains.get(name, name))]
    others = [name for name in names if name not in nuclear]
    if len(names) == 1:
        return {names[0]: "pattern"}
    if len(nuclear) == len(others) == 1:
        return {others[0]: "pattern", nuclear[0]: "nuclei"}
    # A guess at the pattern would be pasted, and the wrong channel called.
    nuclei = nuclear[0] if len(nuclear) == 1 else "OTHER"
    raise InputError(
        f"The channels are {_described(names, stains)}, and their names do not say which shows "
        "the pattern. Give each one that you want a role (pattern, nuclei, cells, reference or "
        "transmitted), as in: "
        f'--channel "NAME=pattern" --channel "{nuclei}=nuclei"'
    )

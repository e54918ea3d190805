"""What a new plate's plan takes from its campaign, and what it must share with it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...models.classifier import load_model
from ..errors import InputError
from ..plan import RIG, AutoExposure, Channel, Plan, Timing, listing, name_key, named_files
from .folder import MODEL, CampaignFolder, is_campaign, refuse_other_folder
from .manifest import Manifest


def with_campaign(plan: Plan) -> Plan:
    """The plan with its campaign's model, and the timing and exposures of this rig's last plate.

    What the plan itself says of those stands. The campaign is only read, and need not exist yet.
    """
    if plan.campaign is None:
        return plan
    refuse_other_folder(plan.campaign)
    if not is_campaign(plan.campaign):
        return plan
    manifest = CampaignFolder(plan.campaign).read()
    refuse_other_question("This plate", question_of(plan), manifest)
    update: dict[str, Any] = {}
    model = plan.campaign / MODEL
    if plan.model is None and calls_wells(plan) and model.is_file() and load_model(model).columns:
        update["model"] = model
    rig = rig_digest(named_files(plan).get(RIG))
    earlier = [one for one in manifest.plates if one.rig == rig and not one.left_out]
    timings = [one.timing for one in earlier if one.timing]
    if timings and plan.timing == Timing() and plan.specimen is None:
        update["timing"] = Timing.model_validate(timings[-1])
    exposures_ms = {name: ms for one in earlier for name, ms in one.exposures_ms.items()}
    update["channels"] = tuple(_starting_at(one, exposures_ms) for one in plan.channels)
    return plan.model_copy(update=update)


def calls_wells(plan: Plan) -> bool:
    """Whether a plan's answers are the classes of wells, which other plates can teach.

    Hits and values are judged against each plate's own controls instead.
    """
    finds_class = plan.survey is not None and plan.survey.finds_class
    has_other_aim = plan.negative or plan.time or plan.readouts or finds_class or plan.find
    return plan.unit == "well" and plan.setting != "transition" and not has_other_aim


def rig_digest(rig_file: Path | None) -> str:
    """Tells two microscopes apart, whose rig files may have the same path on their computers."""
    if rig_file is None or not rig_file.is_file():
        return ""
    return hashlib.sha256(rig_file.read_bytes()).hexdigest()[:12]


def question_of(plan: Plan) -> dict[str, str]:
    """What the plates of one campaign must agree in."""
    columns = []
    if spec := plan.conditions:
        further = {"dose": spec.dose, "within": spec.within}
        columns = [*spec.by, *(f"{key} {name}" for key, name in further.items() if name)]
    return {
        "kind of run": "time course" if plan.time else "single visit",
        "readout": ", ".join(sorted(map(str, plan.readouts), key=name_key)) or "none",
        # A gate's ends may be set for each plate, as its staining differs.
        "gate": listing(sorted(plan.cells_where or (), key=name_key)) or "none",
        "conditions": listing(columns) or "none",
    }


def refuse_other_question(name: str, question: Mapping[str, str], manifest: Manifest) -> None:
    """Raise if a plate asks something else than the campaign's others."""
    first = next((one for one in manifest.plates if not one.left_out), None)
    if first is None:
        return
    for key, wanted in first.question.items():
        if name_key(question[key]) != name_key(wanted):
            raise InputError(
                f"{name} has the {key} '{question[key]}', and {first.name} has '{wanted}'. "
                "Combine plates that answer the same question, or replay one to match."
            )


def _starting_at(channel: Channel, exposures_ms: Mapping[str, float]) -> Channel:
    auto = channel.auto
    if auto is None or auto.start != AutoExposure().start or channel.name not in exposures_ms:
        return channel
    auto = auto.model_copy(update={"start": exposures_ms[channel.name]})
    return channel.model_copy(update={"exposure_ms": auto})

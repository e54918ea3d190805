"""The plan: what to image, and when to stop."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from ...models.features.settings import FeatureSettings, SegmentationSettings
from ...models.files import write_file
from .channels import Channel
from .conflicts import conflicts, file_problems, follows_cells, readout_channels
from .documents import explain, read_yaml
from .limits import MAX_CHANNELS, MAX_FIELDS_PER_WELL, MAX_READOUTS
from .plates import OwnPlate, standard_plate
from .refusals import readouts_of
from .schedule import Rhythm, Time
from .settings import (
    Conditions,
    Labeller,
    Labels,
    Light,
    Point,
    Range,
    Readout,
    Series,
    SpecimenSpec,
    Stop,
    StrategySpec,
)
from .survey import AlignmentOrFile, Find, Survey
from .text import name_key, refuse
from .timing import Timing
from .values import AnyCase, File, Folder, Name, Settings, Wells, locate
from .wells import well_name, well_range


@dataclass(frozen=True)
class Source:
    """A plan's file, with its keys as they were read. It plays no part in comparing two plans."""

    path: Path | None = field(default=None, compare=False)
    keys: Mapping[str, Any] = field(default_factory=dict, compare=False)


class Plan(Settings):
    """What to image and when to stop. docs/plan.md describes each key.

    `load`, `from_mapping` and `with_changes` check the files that a plan names and raise one
    `InputError` with every problem. A plan in a log is read as a `StoredPlan` instead.
    """

    microscope: str = Field(min_length=1)
    specimen: SpecimenSpec | None = None
    plate: str | OwnPlate | None = None
    plate_name: Name | None = None
    calibration: dict[str, Point] | None = None
    positions: File | None = None
    fields_per_well: int | None = Field(default=None, ge=1, le=MAX_FIELDS_PER_WELL)
    exclude: Wells = ()
    labels: Labels | None = None
    conditions: Conditions | None = None
    readout: Readout | tuple[Readout, ...] | None = None
    cells_where: dict[Name, Range] | None = None
    time: Time | None = None
    least_change: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    objective: Name | None = None
    survey: Survey | None = None
    find: Find | None = None
    alignment: AlignmentOrFile | None = None
    channels: tuple[Channel, ...] = Field(min_length=1, max_length=MAX_CHANNELS)
    strategy: StrategySpec = StrategySpec()
    stop: Stop = Stop()
    labeller: Labeller | None = None
    timing: Timing = Timing()
    light: Light = Light()
    seed: int = Field(default=0, ge=0, lt=2**32)
    features: FeatureSettings = FeatureSettings()
    segmentation: SegmentationSettings = SegmentationSettings()
    min_fields: int = Field(default=1, ge=0, le=MAX_FIELDS_PER_WELL)
    min_cells: int = Field(default=0, ge=0)
    allow_for_focus: bool = True
    model: File | None = None
    campaign: Folder | None = None
    negative: Name | None = None
    unit: Annotated[Literal["well", "cell"], AnyCase] = "well"
    setting: Annotated[Literal["pool", "stream", "transition"], AnyCase] = "pool"
    series: tuple[Series, ...] = ()
    _source: Source = Source()

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Replicates stand in for each other, so under `conditions` no well is owed a field."""
        if isinstance(data, dict) and data.get("conditions") and data.get("min_fields") is None:
            return {**data, "min_fields": 0}
        return data

    @property
    def source(self) -> Source:
        """The file from which this plan, or the one that it is a changed copy of, was loaded."""
        return self._source

    @property
    def pattern(self) -> Channel:
        """The channel that shows the pattern to be called."""
        return next(channel for channel in self.channels if channel.role == "pattern")

    @property
    def readouts(self) -> tuple[Readout, ...]:
        """The readouts, of which there may be none, one or several."""
        return readouts_of(self.readout)

    @property
    def purpose(self) -> tuple[object, ...]:
        """The keys of purpose that an edit can change, to tell whether it has."""
        return self.conditions, self.time, self.cells_where

    @property
    def rhythm(self) -> Rhythm:
        """How often a field is visited, and when the stimulus comes."""
        return self.time.rhythm if self.time else Rhythm()

    @property
    def follows_cells(self) -> bool:
        """Whether single cells are linked from visit to visit."""
        return follows_cells(dict(self))

    @property
    def needed_channels(self) -> frozenset[str]:
        """The further channels that the readouts and the gate need at every field."""
        return readout_channels(dict(self))

    @property
    def placed(self) -> bool:
        """Whether positions are a real stage's. If not, only the demo rig may go to them."""
        return self.plate is None or self.calibration is not None

    @classmethod
    def load(cls, path: str | Path, *, plate_name: str | None = None) -> Self:
        """Read a plan's YAML file. Paths in it are relative to its folder.

        With `plate_name`, one plan serves each plate of a plate map that has several.
        """
        path = Path(path)
        problems: list[str] = []
        data = read_yaml(path, problems)
        keys = data | ({"plate_name": plate_name} if plate_name else {})
        plan = cls._checked(keys, {"base_dir": path.absolute().parent}, path, problems)
        plan._source = Source(path.resolve(), data)
        return plan

    @classmethod
    def from_mapping(cls, data: Mapping[str, Any], base_dir: str | Path = ".") -> Self:
        """Make a plan from the keys that its file would hold."""
        return cls._checked(dict(data), {"base_dir": Path(base_dir).absolute()}, "The plan", [])

    def with_changes(self, **keys: Any) -> Self:
        """A checked copy in which `keys` replace the plan's own. Only new files must exist."""
        return self._changed(keys, Path.cwd(), "The plan")

    def with_edits(self, keys: Mapping[str, Any], path: Path) -> Self:
        """The same for keys that were typed into the plan file at `path`."""
        return self._changed(keys, path.absolute().parent, path)

    def _changed(self, keys: Mapping[str, Any], base_dir: Path, subject: object) -> Self:
        paths = [*_paths(self.model_dump()), Path(self.microscope)]
        known = {self.microscope, *map(str, paths), *(path.as_posix() for path in paths)}
        context = {"base_dir": base_dir, "known": known}
        own = self.model_dump()
        if "conditions" in keys and self.min_fields == (self.conditions is None):
            del own["min_fields"]  # It was left at a default, which depends on the conditions.
        plan = self._checked({**own, **keys}, context, subject, [])
        plan._source = self._source
        return plan

    def save(self, path: str | Path) -> None:
        """Write YAML that `load` takes. Files in or below its folder get relative paths."""
        keys = self.keys_to_save(Path(path).resolve().parent)
        text = yaml.safe_dump(
            keys, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100
        )
        write_file(Path(path), text)

    def keys_to_save(self, folder: Path) -> dict[str, Any]:
        """The keys that differ from their defaults, as plain values for a file in `folder`."""

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: plain(item) for key, item in value.items()}
            if isinstance(value, list | tuple):
                return [plain(item) for item in value]
            if isinstance(value, Path):
                inside = value.is_relative_to(folder)
                return (value.relative_to(folder) if inside else value).as_posix()
            return value

        data = self.model_dump(exclude_defaults=True)
        if "stop" in data:  # a rule that is switched off must not come back as a default
            unused = {key for key in ("ec50_fold", "error_cost_wells") if key not in data["stop"]}
            if self.stop.error_cost_wells:
                unused |= {"expected_error", "min_gain_per_s"}
            data["stop"] = self.stop.model_dump(exclude=unused)
        saved_channels = [*data["channels"], *data.get("survey", {}).get("channels", ())]
        channels = [*self.channels, *(self.survey.channels if self.survey else ())]
        for saved, channel in zip(saved_channels, channels, strict=True):
            if channel.auto:
                saved["exposure_ms"] = saved["exposure_ms"] or "auto"
        if self.conditions:
            data.pop("min_fields", None)
            data |= {"min_fields": self.min_fields} if self.min_fields else {}
        if readouts := [one.column or {"share": one.share} for one in self.readouts]:
            data["readout"] = readouts if len(readouts) > 1 else readouts[0]
        if "specimen" in data and self.specimen and self.specimen.synthetic:
            data["specimen"].setdefault("synthetic", {})
        if Path(self.microscope).is_absolute():
            data["microscope"] = Path(self.microscope)
        return plain(data)

    @classmethod
    def _checked(
        cls, data: dict[str, Any], context: dict[str, Any], subject: object, problems: list[str]
    ) -> Self:
        # Keys that pass are collected, so that they are compared even when others have failed.
        valid = {key: about.default for key, about in cls.model_fields.items()}
        valid = {key: v for key, v in valid.items() if data.get(key) is None}
        for required in ("microscope", "channels"):
            valid.pop(required, None)
        plan = None
        try:
            plan = cls.model_validate(data, context={**context, "valid": valid})
        except ValidationError as error:
            problems += explain(error, cls)
        problems += conflicts(valid)
        problems += file_problems(valid, context.get("known", ()))
        if problems or plan is None:
            raise refuse(subject, problems)
        return plan

    @field_validator("microscope")
    @classmethod
    def _rig_file(cls, name: str, info: ValidationInfo) -> str:
        if not any(sign in name for sign in "./\\"):
            return name.lower()
        return str(locate(name, info)) if info.context else name

    @field_validator("plate", mode="wrap")
    @classmethod
    def _known_plate(cls, given: Any, _: object, info: ValidationInfo) -> str | OwnPlate | None:
        if isinstance(given, dict | OwnPlate):
            return OwnPlate.model_validate(given)
        return standard_plate(str(given)).name if given is not None and info.context else given

    @field_validator("calibration")
    @classmethod
    def _each_well_once(cls, centres: dict[str, Point] | None) -> dict[str, Point] | None:
        if centres is None:
            return None
        named = {well_name(well): point for well, point in centres.items()}
        if len(named) < len(centres):
            raise ValueError("a well is given twice, in two spellings. Keep one.")
        return named

    @field_validator("readout", mode="wrap")
    @classmethod
    def _one_readout_or_several(cls, given: Any, _: object) -> Readout | tuple[Readout, ...] | None:
        if not isinstance(given, list | tuple):
            return None if given is None else Readout.model_validate(given)
        readouts = tuple(map(Readout.model_validate, given))
        if len({name_key(str(readout)) for readout in readouts}) < len(readouts):
            raise ValueError("one is listed twice. Keep one.")
        if len(readouts) > MAX_READOUTS:
            raise ValueError(f"the limit is {MAX_READOUTS}. The others are in cells.csv anyway.")
        return readouts if len(readouts) > 1 else next(iter(readouts), None)

    @field_validator("series", mode="before")
    @classmethod
    def _one_or_several(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            return [given]
        singles = [not isinstance(i, dict | list | tuple | Series) for i in given]
        is_one = given and all(singles) and any(len(well_range(str(i))) == 1 for i in given)
        return [given] if is_one else given

    @field_validator("*", mode="wrap")
    @classmethod
    def _collect(cls, value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        value = check(value)
        if info.context:
            info.context["valid"][info.field_name] = value
        return value

    @model_validator(mode="after")
    def _consistent(self, info: ValidationInfo) -> Self:
        if not info.context and (problems := conflicts(dict(self))):
            raise ValueError("\n".join(problems))
        return self


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths(item)

"""The kinds of value that a plan's keys take."""

import re
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)

from .limits import MAX_WELLS
from .text import one_line, suggestion
from .wells import well_range


class Settings(BaseModel):
    """A frozen group of keys. Unknown keys and numbers that are not finite are refused."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        str_strip_whitespace=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _from_typed(cls, data: Any) -> Any:
        data = cls._expand(data)
        if not isinstance(data, dict):
            return data
        # A key with nothing after it takes its default.
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}

    @classmethod
    def _expand(cls, data: Any) -> Any:
        """Turn a short way of writing this group into its keys."""
        return data


def locate(value: Any, info: ValidationInfo, *, is_folder: bool = False) -> Path:
    """Find a file beside the plan. A plan that comes from a log has no folder: no file is touched.

    The folder is ``base_dir`` in the validation's context, and files in ``known`` are not checked.
    What `is_folder` need not exist yet.
    """
    if not isinstance(value, str | Path) or not str(value).strip():
        raise ValueError(f"write the path of a {'folder' if is_folder else 'file'}.")
    if not info.context:
        return Path(value)
    if str(value) in info.context.get("known", ()):
        return Path(value)
    text = str(value).strip()
    if re.search(r"[\x00-\x1f\x85\u2028\u2029]", text):
        raise ValueError(
            f"{text!r} holds a control character, as a backslash in double quotes gives. "
            "Write the path with forward slashes, or in 'single quotes'."
        )
    path = Path(text.replace("\\", "/"))
    if PureWindowsPath(text).drive and not path.is_absolute():
        raise ValueError(f"{text} is not a path on this computer. Give it relative to the plan.")
    try:
        path = (info.context["base_dir"] / path.expanduser()).resolve()
        if is_folder and path.is_file():
            raise ValueError(f"{path} is a file. Name a folder.")
        if is_folder or path.is_file():
            return path
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file in it.")
        beside = [other.name for other in path.parent.glob("*") if other.suffix == path.suffix]
    except (OSError, RuntimeError) as error:
        raise ValueError(f"{text[:200]} cannot be opened ({error}). Check the path.") from None
    hint = suggestion(path.name, beside) if 0 < len(beside) < 1000 else "Check the path."
    raise ValueError(f"{path} does not exist (paths are relative to the plan). {hint}")


def expand_wells(value: Any) -> tuple[str, ...]:
    """Read wells and ranges of wells, given as a list or with commas between them."""
    wells: list[str] = []
    for item in value if isinstance(value, list | tuple) else str(value).split(","):
        if not isinstance(item, str | int) or isinstance(value, dict):
            raise ValueError("write wells and ranges of wells, such as [A01, H01-H12].")
        wells += well_range(str(item))
        if len(wells) > MAX_WELLS:
            raise ValueError(f"names more than {MAX_WELLS:,} wells, the limit. Name each once.")
    return tuple(wells)


def _locate_folder(value: Any, info: ValidationInfo) -> Path:
    return locate(value, info, is_folder=True)


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


File = Annotated[Path, BeforeValidator(locate)]
Folder = Annotated[Path, BeforeValidator(_locate_folder)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(one_line)]
Wells = Annotated[tuple[str, ...], BeforeValidator(expand_wells)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
AnyCase = BeforeValidator(_lower)

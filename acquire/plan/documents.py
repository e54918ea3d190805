"""YAML that people type, and messages about what is wrong in it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from ..errors import InputError
from .limits import MAX_YAML_DEPTH, MAX_YAML_MB, MAX_YAML_VALUES
from .text import read_text, refuse, suggestion

_MERGE = "tag:yaml.org,2002:merge"


class _Loader(yaml.SafeLoader):
    """Leaves a value as text unless it is a number that would be printed back as typed.

    YAML 1.1 reads ``no`` as false, ``010`` as 8 and ``1:30`` as 90. Here the key decides: pydantic
    turns text into a number or a flag where one is wanted.
    """

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # pyright: ignore[reportIncompatibleVariableOverride]


for _tag, _pattern in {
    "null": r"~|null|",
    "merge": r"<<",
    "int": r"0|-?[1-9][0-9]{0,19}",
    "float": r"-?(0|[1-9][0-9]{0,8})\.(0|(?!0000)[0-9]{0,5}[1-9])",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def read_yaml(path: Path, problems: list[str] | None = None) -> dict[str, Any]:
    """Read a file of ``key: value`` lines.

    Keys that are given twice are added to `problems`, or refused if there is no such list.
    """
    text = read_text(path, MAX_YAML_MB)
    try:
        _check_extent(text, path)
        loader = _Loader(text)
        root = loader.get_single_node()
        repeated = list(dict.fromkeys(_repeated_keys(root)))
        data = None if root is None else loader.construct_document(root)
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, KeyError) as error:  # the last two from tags such as !!int
        raise InputError(_syntax_message(error, path, text)) from None
    if not isinstance(data, dict):
        raise InputError(f"{path} holds no settings. Write one 'key: value' on each line.")
    if problems is not None:
        problems += repeated
    elif repeated:
        raise refuse(path, repeated)
    return data


def _check_extent(text: str, path: Path) -> None:
    """Count the values as if every alias were written out, before anything is built."""
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.AliasEvent):
            is_circular = any(anchor == event.anchor for anchor, _ in opened)
            total += MAX_YAML_VALUES if is_circular else sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        else:
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
            total += 1
        if total > MAX_YAML_VALUES or len(opened) > MAX_YAML_DEPTH:
            raise InputError(
                f"{path} is past the limit of {MAX_YAML_VALUES:,} values (with aliases written "
                f"out) in {MAX_YAML_DEPTH} levels. Check that it is the right file."
            )


def _repeated_keys(node: yaml.Node | None) -> Iterator[str]:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        lines: dict[str, int] = {}
        for key, value in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in lines and key.tag != _MERGE:
                yield f"{name}: is given twice, on lines {lines[name]} and {line}. Keep one."
            lines[name] = line
            yield from _repeated_keys(value)


def _syntax_message(error: Exception, path: Path, text: str) -> str:
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return f"{path} is not valid YAML ({str(error).splitlines()[0]}). Remove that value."
    number = error.problem_mark.line
    line = "".join(text.split("\n")[number : number + 1])
    if "\\" in line:
        remedy = "Write a Windows path with forward slashes, or in 'single quotes'."
    elif "\t" in line or "\xa0" in text:
        remedy = "Use plain spaces, not tabs or non-breaking ones."
    else:
        remedy = "Check the indentation, brackets and quotes there and on the line before."
    shown = f" ({line.strip()[:80]})" if line.strip() else ""
    return f"{path}, line {number + 1}{shown}, is not valid YAML: {error.problem}. {remedy}"


def explain(error: ValidationError, model: type[BaseModel]) -> list[str]:
    """Turn pydantic's findings about `model` into lines that name the key and the remedy."""
    lines = []
    for item in error.errors():
        place, kind, given = item["loc"], item["type"], item["input"]
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in place).lstrip(".")
        if kind == "extra_forbidden":
            text = f"is not a key. {suggestion(str(place[-1]), _keys_at(model, place[:-1]))}"
        elif kind == "invalid_key":
            key = key.rpartition("[")[0]
            text = f"{given!r} is not a key. Write decimals with a point, not a comma."
        elif kind == "missing":
            text = "is missing or blank. Fill it in."
        elif kind == "too_short" and given:
            continue  # its items were refused, and each has a line of its own
        elif kind == "value_error":
            text = item["msg"].removeprefix("Value error, ")
        else:
            wanted = _WANTED.get(kind) or item["msg"].replace("Input should", "it should")
            wanted += ", or auto" * (
                place[-1:] == ("exposure_ms",) and "search" not in place and kind == "float_parsing"
            )
            shown = repr(given) if isinstance(given, str | int | float | None) else "this value"
            text = f"{shown[:80]} will not do: {wanted}."
        lines += [f"{key}: {part}" if key else part for part in text.split("\n")]
    return lines


_WANTED = {
    "float_parsing": "write a plain number, with a decimal point and no unit",
    "int_parsing": "write a whole number",
    "bool_parsing": "write true or false",
    "string_type": "write a name, in quotes if need be",
    "string_too_short": "write a name",
    "tuple_type": "write a list, such as [a, b]",
    "dict_type": "write keys and values, such as {key: value}",
    "model_type": "write keys and values, such as {key: value}",
}


def _keys_at(model: type[BaseModel], place: tuple[int | str, ...]) -> list[str]:
    models = [model]
    for part in place:
        fields = [m.model_fields[part] for m in models if part in m.model_fields]  # pyright: ignore[reportArgumentType]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    return [key for inner in models for key in inner.model_fields]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation

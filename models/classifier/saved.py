"""A classifier to keep: arrays and JSON in one `.npz`, without pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..constants import Calls
from ..errors import InputError
from ..files import write_file
from ..stats.arrays import Flags, Floats, Ints, one_hot
from ..stats.whitening import Whitening
from ..threads import one_thread
from . import format1
from .calibration import first_guess
from .cells_fit import unseen_doubt
from .earlier import Earlier
from .novelty import find_novelty
from .odds import Rule, class_logits, with_doubt
from .store import summarise

FORMAT = 2
"""The version of the file's layout. Format 1 has no copies, and has `outliers`."""
CAMPAIGN_FORMAT = 3
"""That of a campaign's model, which has `earlier`, and of any with a `common_length`."""

_MOST_BYTES = 2**30
_ATTRIBUTES = {
    "lasting": "between_variance",
    "passing": "within_variance",
    "optimism": "variance_inflation",
}
"""The keys in the file that differ from the names of the attributes that they hold."""
_KEYS = {attribute: key for key, attribute in _ATTRIBUTES.items()}


Blocks = Mapping[str, tuple[NDArray, Ints]]
"""For each block, its rows and the number of each row's well."""


def _none() -> Ints:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class SavedBlock:
    """One block's rule, and raw rows of example wells with which to start another plate.

    `copies` are as `Block.copies`.
    """

    name: str
    columns: tuple[str, ...]
    whitening: Whitening
    rule: Rule
    examples: NDArray[np.float32]
    example_wells: Ints
    copies: NDArray[np.float32] | None = None


@dataclass(frozen=True, eq=False)
class SavedModel:
    """Calls single cells or fields, or whole wells when `groups` names each row's well.

    A table is read by its columns' names, and an array in the order of `columns`. A row counts in
    each block of which it has a value, so a session's `cells.csv` can be given as it is.

    Attributes
    ----------
    description
        How the features were measured.
    blocks
        The pattern block first. There is none if the plate never showed two classes.
    outliers
        Only a model of wells that was saved in format 1 has these.
    earlier
        Only a campaign's model has this. Its examples without a sure call have the class -1.
    """

    classes_: NDArray[np.str_]
    description: dict[str, Any]
    blocks: tuple[SavedBlock, ...] = ()
    lapse: float = 0.0
    trained: Ints = field(default_factory=_none)
    example_classes: Ints = field(default_factory=_none)
    outliers: format1.Outliers | None = None
    format: int = FORMAT
    earlier: Earlier | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """The features of all blocks."""
        return tuple(column for block in self.blocks for column in block.columns)

    def predict_proba(self, X: ArrayLike | pd.DataFrame, groups: ArrayLike | None = None) -> Floats:
        """A row of probabilities for each row of `X`. Rows of one group get their well's.

        They hold if the well is of one of the model's classes. `novelty` says whether it is.
        """
        blocks, wells = self._by_block(X, groups)
        return self.call_wells(blocks, wells.max(initial=-1) + 1)[wells]

    def predict(self, X: ArrayLike | pd.DataFrame, groups: ArrayLike | None = None) -> NDArray:
        """The most probable class of each row, or of its well."""
        return self.classes_[self.predict_proba(X, groups).argmax(axis=1)]

    def is_novel(self, X: ArrayLike | pd.DataFrame, groups: ArrayLike | None = None) -> Flags:
        """Whether each row, or its well, is unlike every class."""
        return self.novelty(X, groups) > 0.5

    def novelty(self, X: ArrayLike | pd.DataFrame, groups: ArrayLike | None = None) -> Floats:
        """The chance that each row, or its well, is of none of the model's classes.

        Wells that look alike pool their evidence, so give a whole plate at once.
        """
        blocks, wells = self._by_block(X, groups)
        return self.novelty_of_wells(blocks, wells.max(initial=-1) + 1)[wells]

    @one_thread
    def call_wells(self, blocks: Blocks, size: int) -> Floats:
        """The class probabilities of so many wells."""
        classes, evidence = len(self.classes_), []
        looks, outlying = np.zeros((2, size))
        for block in self.blocks:
            values, wells = blocks.get(block.name, (np.zeros(0), _none()))
            if len(wells):
                summary = summarise(block.whitening.transform(values), wells, size)
                scores = summary.means @ block.rule.weights + block.rule.bias
                evidence.append((block.rule, scores, summary.counts))
                looks = np.where(looks > 0, looks, summary.counts)
                if self.outliers and block is self.blocks[0]:
                    outlying = self.outliers.doubt(summary)
        if not evidence:
            return np.full((size, classes), 1 / max(classes, 1))
        sure = (1 - self.lapse**looks) * (1 - outlying)
        if self._is_of_cells or self.outliers:
            sure *= 1 - unseen_doubt(len(self.trained), classes)
        logits = class_logits(evidence, rivals=format1.RIVALS if self.format == 1 else Calls.rivals)
        return with_doubt(logits, self.trained, classes, 1 - sure)

    @one_thread
    def novelty_of_wells(self, blocks: Blocks, size: int) -> Floats:
        """Each well's chance of being of no class, with the examples as the classes' controls."""
        labels = np.concatenate([np.full(size, -1), self.example_classes])
        summaries, between = {}, {}
        for block in self.blocks:
            if block.name in blocks and not self._is_of_cells:
                values, wells = blocks[block.name]
                rows = block.whitening.transform(np.concatenate([values, block.examples]))
                wells = np.concatenate([wells, size + block.example_wells])
                inflation = block.whitening.variance_inflation
                summaries[block.name] = summary = summarise(rows, wells, len(labels), inflation)
                between[block.name] = first_guess(summary, one_hot(labels, len(self.classes_)))
        if not summaries:
            return np.zeros(size)
        return find_novelty(summaries, between, labels, np.ones(len(labels), bool)).chance[:size]

    @property
    def _is_of_cells(self) -> bool:
        return self.description.get("unit") == "cell"

    def _by_block(self, X: Any, groups: ArrayLike | None) -> tuple[Blocks, Ints]:
        table = self._table(X)
        wells = np.arange(len(table))
        if groups is not None:
            if np.shape(groups) != wells.shape:
                raise InputError(f"groups must name the well of each of the {len(table)} rows.")
            wells = pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]
        blocks = {}
        for block in self.blocks:
            if set(block.columns) <= set(table.columns):
                values = table[list(block.columns)].to_numpy(float)
                has = np.isfinite(values).any(axis=1)
                blocks[block.name] = values[has], wells[has]
        if self.blocks and not blocks:
            missing = [name for name in self.columns if name not in table.columns]
            raise InputError(
                f"The table lacks the model's features, such as {', '.join(missing[:3])}. "
                "Measure it with the same settings."
            )
        return blocks, wells

    def _table(self, X: Any) -> pd.DataFrame:
        if not len(self.classes_):
            raise InputError("This model knows no class. Label some wells of its session first.")
        if isinstance(X, pd.DataFrame):
            return X
        values = np.asarray(X, float)
        if self.blocks and (values.ndim != 2 or values.shape[1] != len(self.columns)):
            raise InputError(
                f"The model has {len(self.columns)} features, and the array's shape is "
                f"{values.shape}. Give rows in the order of model.columns, or a DataFrame."
            )
        return pd.DataFrame(values, columns=pd.Index(self.columns) if self.blocks else None)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model. An older file stays whole until the new one is."""
        keeps_lengths = any(block.whitening.common_length for block in self.blocks)
        header = {
            "format": CAMPAIGN_FORMAT if keeps_lengths else self.format,
            "classes": self.classes_.tolist(),
            "description": self.description,
            "blocks": [{"name": block.name, "columns": block.columns} for block in self.blocks],
        }
        arrays: dict[str, Any] = {
            "header": json.dumps(header),
            "lapse": self.lapse,
            "taught": self.trained,
            "example_classes": self.example_classes,
        }
        parts: dict[str, Any] = {"novelty": self.outliers} if self.outliers else {}
        parts |= {"earlier": self.earlier} if self.earlier else {}
        for index, block in enumerate(self.blocks):
            parts |= {f"{index}.whitening": block.whitening, f"{index}.rule": block.rule}
            arrays |= {f"{index}.examples": block.examples, f"{index}.wells": block.example_wells}
            if block.copies is not None:
                arrays[f"{index}.copies"] = block.copies
        for prefix, part in parts.items():
            arrays |= {
                f"{prefix}.{_KEYS.get(name, name)}": value for name, value in vars(part).items()
            }
        # An older release opens every model that it can understand.
        arrays = {k: v for k, v in arrays.items() if not k.endswith(".common_length") or v}
        np.savez(archive := io.BytesIO(), **arrays)
        write_file(Path(path), archive.getvalue())


def load_model(path: str | PathLike[str]) -> SavedModel:
    """Read a session's `model.npz`. Nothing in the file is run."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_BYTES:
                raise ValueError("it unpacks to over 1 GB")
        with np.load(path, allow_pickle=False) as file:
            arrays = {name: file[name][()] for name in file}
        header = json.loads(arrays["header"])
        if header["format"] <= CAMPAIGN_FORMAT:
            return _tried(_build(header, arrays))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except (ValueError, LookupError, TypeError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is damaged, or is not a nextfield model. Give a session's model.npz."
        ) from error
    raise InputError(f"{path} was saved by a newer nextfield. Upgrade to read it.")


def _build(header: dict[str, Any], arrays: dict[str, Any]) -> SavedModel:
    def part(prefix: str) -> dict[str, Any]:
        found = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
        return {_ATTRIBUTES.get(key, key): value for key, value in found.items()}

    blocks = tuple(
        SavedBlock(
            block["name"],
            tuple(block["columns"]),
            Whitening(**part(f"{index}.whitening.")),
            Rule(**part(f"{index}.rule.")),
            arrays[f"{index}.examples"],
            arrays[f"{index}.wells"],
            arrays.get(f"{index}.copies"),
        )
        for index, block in enumerate(header["blocks"])
    )
    if earlier := part("earlier."):
        earlier["conditions"] = tuple(earlier["conditions"].tolist())
    return SavedModel(
        np.array(header["classes"], str),
        dict(header["description"]),
        blocks,
        float(arrays["lapse"]),
        arrays["taught"],
        arrays["example_classes"],
        format1.Outliers(**part("novelty.")) if part("novelty.") else None,
        int(header["format"]),
        Earlier(**earlier) if earlier else None,
    )


def _tried(model: SavedModel) -> SavedModel:
    """Call the model's own examples, so that arrays that do not fit fail now and not in a run."""
    examples = {block.name: (block.examples, block.example_wells) for block in model.blocks}
    proba = model.call_wells(examples, len(model.classes_[model.example_classes]))
    for block in model.blocks:
        if block.copies is not None and block.copies.shape[2:] != (len(block.columns),):
            raise ValueError("its copies do not fit its columns")
    if earlier := model.earlier:
        shape = len(earlier.well_conditions), len(model.classes_)
        has_other_shape = shape[0] > 0 and earlier.well_proba.shape != shape
        if earlier.given.shape != model.example_classes.shape or has_other_shape:
            raise ValueError("its earlier wells do not fit its examples")
    if not np.isfinite(proba).all():
        raise ValueError("its numbers are not finite")
    return model

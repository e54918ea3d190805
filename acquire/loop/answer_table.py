"""Reads a table of true classes, for a simulated labeller or for scoring."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..ledger import Subject
from ..plan import Layout, listing, name_key, numbers, read_plate_map, read_table, tidy_labels


def read_answers(path: Path, layout: Layout, unit: str) -> dict[Subject, str]:
    """The class of each well, from any plate map, or of each cell, from `well, field, cell, class`.

    Rows without a class, and wells that the run does not have, are left out.
    """
    if unit == "cell":
        given = _of_cells(path)
    else:
        given = {(well, None, None): name for well, name in read_plate_map(path).labels.items()}
    wells = {name: layout.find(name) for name in {well for well, _, _ in given}}
    answers: dict[Subject, str] = {}
    for (spelled, field, cell), name in given.items():
        if (well := wells[spelled]) and answers.setdefault((well.name, field, cell), name) != name:
            raise _twice(path, (well.name, field, cell))
    if not answers:
        raise InputError(
            f"{path} gives a class to none of the plate's wells "
            f"({listing(well.name for well in layout.wells)}). Check its well and class columns."
        )
    return answers


def _of_cells(path: Path) -> dict[Subject, str]:
    table = read_table(path, ["well", "field", "cell", "class"])
    names = tidy_labels({f"line {line}": str(name) for line, name in table["class"].items()}, path)
    table = table.loc[[f"line {line}" in names for line in table.index]]
    places = np.column_stack([numbers(table, "field"), numbers(table, "cell")])
    whole = ((places >= 0) & (places < 2**53) & (places == places.round())).all(axis=1)
    if not whole.all():
        raise InputError(
            f"{path}, line {table.index[whole.argmin()]}: give the field and the cell as whole "
            "numbers, as in a session's cells.csv."
        )
    given: dict[Subject, str] = {}
    rows = zip(table["well"], places.astype(np.int64).tolist(), names.values(), strict=True)
    for well, (field, cell), name in rows:
        if name_key(given.setdefault((well, field, cell), name)) != name_key(name):
            raise _twice(path, (well, field, cell))
    return given


def _twice(path: Path, subject: Subject) -> InputError:
    well, field, cell = subject
    what = well if cell is None else f"{well} field {field} cell {cell}"
    return InputError(f"{path} gives {what} two classes. Keep one.")

"""A session's tables, sorted by a click on a heading."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView

from ..report.wording import entry
from .widgets import Signal

_ROOT = QModelIndex()


class _Rows(QAbstractTableModel):
    """A data frame. Blanks come last, whichever way it is sorted."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.given = self.shown = pd.DataFrame()
        self._order = -1, Qt.SortOrder.AscendingOrder

    def rowCount(self, parent: Any = _ROOT) -> int:
        return len(self.shown)

    def columnCount(self, parent: Any = _ROOT) -> int:
        return self.shown.shape[1]

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return (
            str(self.shown.columns[section]) if is_title and section < self.columnCount() else None
        )

    def data(self, index: Any, role: int = 0) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.shown.iat[index.row(), index.column()]
        return entry(value.item() if hasattr(value, "item") else value)

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._order = column, order
        self.set_table(self.given)

    def set_table(self, table: pd.DataFrame) -> None:
        (column, order), self.given = self._order, table
        if 0 <= column < table.shape[1]:
            rising = order == Qt.SortOrder.AscendingOrder
            table = table.sort_values(str(table.columns[column]), ascending=rising, kind="stable")
        if (
            len(table)
            and table.shape == self.shown.shape
            and table.columns.equals(self.shown.columns)
        ):
            # A reset would lose the user's place while a run goes on.
            self.shown = table
            self.dataChanged.emit(self.index(0, 0), self.index(len(table) - 1, table.shape[1] - 1))
        else:
            self.beginResetModel()
            self.shown = table
            self.endResetModel()


class Tables(QTableView):
    """Shows one of several tables. A click on a well's row chooses that well."""

    well_chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Results")
        self._rows, self._name = _Rows(self), ""
        self.setModel(self._rows)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.setSortingEnabled(True)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().lineSpacing() + 4)
        self.clicked.connect(self._choose)

    @property
    def shown(self) -> pd.DataFrame:
        """The rows, in the order on show."""
        return self._rows.shown

    def show_table(self, tables: Mapping[str, pd.DataFrame], name: str) -> None:
        """Show a table as it now stands. The order is kept until another one is shown."""
        is_new, self._name = name != self._name, name
        if is_new:
            self.sortByColumn(-1, Qt.SortOrder.AscendingOrder)
        self._rows.set_table(tables.get(name, pd.DataFrame()))
        if is_new:
            self.resizeColumnsToContents()

    def _choose(self, index: QModelIndex) -> None:
        if "well" in self.shown:
            self.well_chosen.emit(self.shown["well"].iloc[index.row()])

"""A plate that can be clicked and painted on, and its legend."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from qtpy.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QBrush, QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QSizePolicy, QToolTip, QWidget

from ..plan import Layout
from ..plan.wells import ROWS
from ..report.colours import class_colours, ink_on
from .fields import plain
from .widgets import Signal, faded, ink

_HEADING_PX = 16
_LARGEST_PX = 56
_LINE_PX = 18
_CENTRED = Qt.AlignmentFlag.AlignCenter


@dataclass(frozen=True)
class Look:
    """How a well is drawn. A square one's class was given, and a round one's is a call."""

    colour: str | None = None
    strength: float = 1.0
    text: str = ""
    square: bool = False
    tip: str = ""


def class_looks(classes: Sequence[str]) -> dict[str, Look]:
    """Each class's colour, and the number that tells it apart without colour."""
    colours = class_colours(classes)
    return {name: Look(colours[name], text=str(i)) for i, name in enumerate(classes, 1)}


def draw_wells(painter: QPainter, widget: QWidget, wells: Sequence[tuple[QRectF, Look]]) -> None:
    """Draw wells of one size, each filling its box."""
    if not wells:
        return
    side_px = wells[0][0].width()
    rim = QPen(ink(widget, 0.3), 1)

    @cache
    def colours(colour: str | None, strength: float) -> tuple[QBrush, QColor]:
        if colour is None:
            return QBrush(), ink(widget, 0.8)
        fill = faded(widget, QColor(colour), strength)
        return QBrush(fill), QColor(ink_on(fill.name()))

    painter.save()
    font = painter.font()
    font.setPixelSize(max(round(min(0.68 * side_px, 14)), 1))
    painter.setFont(font)
    for box, look in wells:
        fill, text_colour = colours(look.colour, round(look.strength, 2))
        painter.setBrush(fill)
        painter.setPen(rim)
        if look.square:
            painter.drawRoundedRect(box, side_px / 8, side_px / 8)
        else:
            painter.drawEllipse(box)
        if look.text and side_px >= 11:
            painter.setPen(text_colour)
            painter.drawText(box, _CENTRED, look.text)
    painter.restore()


class PlateView(QWidget):
    """The wells as they lie on the plate, or in rows if they have no places."""

    began = Signal()
    pressed = Signal(str)
    dragged = Signal(list)
    """The wells in the box from where the button went down to where the pointer is."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumHeight(130)
        self.setAccessibleName("Plate")
        self.looks: Mapping[str, Look] = {}
        self.stage: str | None = None
        self.selected: str | None = None
        self.places: dict[str, tuple[int, int]] = {}
        self._rows = self._columns = 1
        self._heading_px = 0
        self._anchor: tuple[int, int] | None = None

    def set_layout(self, layout: Layout | None) -> None:
        """Choose the wells."""
        wells = layout.wells if layout else ()
        placed = {
            well.name: (well.row, well.column)
            for well in wells
            if well.row is not None and well.column is not None
        }
        if layout and layout.rows and layout.columns and len(placed) == len(wells):
            self.places, self._rows, self._columns = placed, layout.rows, layout.columns
            self._heading_px = _HEADING_PX
        else:
            self._columns = max(min(len(wells), max(12, math.isqrt(3 * len(wells) // 2))), 1)
            self._rows, self._heading_px = max(math.ceil(len(wells) / self._columns), 1), 0
            self.places = {well.name: divmod(i, self._columns) for i, well in enumerate(wells)}
        self.update()

    def set_looks(self, looks: Mapping[str, Look], stage: str | None = None) -> None:
        """Colour the wells, and mark the one under the objective."""
        self.looks, self.stage = looks, stage
        self.update()

    def box_of(self, well: str) -> QRectF:
        """A well's square on the widget."""
        return self._box(*self.places[well])

    def sizeHint(self) -> QSize:
        return QSize(400, 280)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            pitch = self._box(0, 0).width()
            if self._heading_px:
                self._draw_headings(painter, pitch)
            gap = pitch / 11
            first = self._box(0, 0).adjusted(gap, gap, -gap, -gap)
            blank = Look()
            wells = [
                (first.translated(column * pitch, row * pitch), self.looks.get(well, blank))
                for well, (row, column) in self.places.items()
            ]
            draw_wells(painter, self, wells)
            if self.selected in self.places:
                painter.setPen(QPen(ink(self), 2))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRect(self.box_of(self.selected))
            if self.stage in self.places:
                draw_stage(painter, self, self.box_of(self.stage))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._anchor = self._place(event.position())
            self.began.emit()
            if well := self._well_at(event.position()):
                self.pressed.emit(well)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._anchor is not None and event.buttons() & Qt.MouseButton.LeftButton:
            ends = zip(self._anchor, self._place(event.position()), strict=True)
            rows, columns = (range(min(pair), max(pair) + 1) for pair in ends)
            self.dragged.emit(
                [w for w, (r, c) in self.places.items() if r in rows and c in columns]
            )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._anchor = None

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            well = self._well_at(QPointF(event.pos()))
            tip = f"{well} {self.looks.get(well, Look()).tip}".strip() if well else ""
            QToolTip.showText(event.globalPos(), plain(tip), self)
            return True
        return super().event(event)

    def _box(self, row: int, column: int) -> QRectF:
        edge = self._heading_px
        width, height = self.width() - edge - 3, self.height() - edge - 3
        pitch = min(width / self._columns, height / self._rows, _LARGEST_PX)
        left = edge + (width - pitch * self._columns) / 2
        return QRectF(left + column * pitch, edge + row * pitch, pitch, pitch)

    def _place(self, point: QPointF) -> tuple[int, int]:
        first = self._box(0, 0)
        offset = (point - first.topLeft()) / first.width()
        return math.floor(offset.y()), math.floor(offset.x())

    def _well_at(self, point: QPointF) -> str | None:
        place = self._place(point)
        return next((well for well, its in self.places.items() if its == place), None)

    def _draw_headings(self, painter: QPainter, pitch: float) -> None:
        painter.setPen(ink(self, 0.65))
        every, edge = math.ceil(16 / pitch), self._heading_px
        for row in range(0, self._rows, every):
            box = self._box(row, 0)
            area = QRectF(box.left() - edge - 3, box.center().y() - 8, edge + 4, 16)
            painter.drawText(area, _CENTRED, ROWS[row])
        for column in range(0, self._columns, every):
            area = QRectF(self._box(0, column).center().x() - 15, 0, 30, edge)
            painter.drawText(area, _CENTRED, str(column + 1))


def draw_stage(painter: QPainter, widget: QWidget, box: QRectF) -> None:
    """Cross hairs around a well."""
    centre, radius = box.center(), max(box.width() / 2, 5)
    painter.setPen(QPen(ink(widget), 2))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawEllipse(centre, radius, radius)
    for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
        painter.drawLine(centre + way * 0.7 * radius, centre + way * 1.3 * radius)


class Legend(QWidget):
    """What each look means, in lines that wrap. A look of None is the stage's cross hairs."""

    _MOST_LINES = 5

    def __init__(self) -> None:
        super().__init__()
        self.entries: Sequence[tuple[Look | None, str]] = ()

    def set_entries(self, entries: Sequence[tuple[Look | None, str]]) -> None:
        """Replace the entries."""
        if entries != self.entries:
            self.entries = entries
            self.setToolTip(plain("\n".join(f"{k.text if k else ''} {t}" for k, t in entries)))
            self._fit()

    def resizeEvent(self, event: QEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for look, text, box in self._laid_out():
                sign = QRectF(box.left() + 1, box.top() + 1.5, 15, 15)
                if look is None:
                    draw_stage(painter, self, sign.adjusted(2, 2, -2, -2))
                else:
                    draw_wells(painter, self, [(sign, look)])
                painter.setPen(ink(self))
                painter.drawText(box.adjusted(20, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text)

    def _fit(self) -> None:
        bottom = max((box.bottom() for *_, box in self._laid_out()), default=0)
        self.setFixedHeight(min(round(bottom), self._MOST_LINES * _LINE_PX))
        self.update()

    def _laid_out(self) -> list[tuple[Look | None, str, QRectF]]:
        metrics, placed, left, top = self.fontMetrics(), [], 0, 0
        for look, name in self.entries:
            text = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, 150)
            width = 28 + metrics.horizontalAdvance(text)
            if left and left + width > self.width() + 6:
                left, top = 0, top + _LINE_PX
            placed.append((look, text, QRectF(left, top, width, _LINE_PX)))
            left += width
        return placed

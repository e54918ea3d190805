"""The gallery's widgets."""

import math
from collections.abc import Sequence

from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QAbstractButton, QSizePolicy, QWidget

from .fields import plain
from .gallery import CELLS_A_CLASS, Tile
from .plate import Look, draw_wells
from .widgets import Signal, ink

_GAP_PX = 2
_NAME_PX = 19
_ROW_PX = 420


def _draw(painter: QPainter, box: QRectF, tile: Tile) -> None:
    height, width, _ = tile.rgb.shape
    image = QImage(tile.rgb.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888)
    shown = QRectF(QPointF(), QRectF(image.rect()).size() * box.width() / max(width, height))
    shown.moveCenter(box.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawImage(shown, image)


class Cells(QWidget):
    """The cells in question, as large as they fit. A click shows a cell's field."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(192)
        self.setToolTip("Click a picture to see its whole field")
        self.tiles: Sequence[Tile] = ()

    def set_tiles(self, tiles: Sequence[Tile]) -> None:
        """Show these. In each, marks point to the cell that is meant."""
        self.tiles = tiles
        self.update()

    def boxes(self) -> list[QRectF]:
        """Where each picture is."""
        count = max(len(self.tiles), 1)
        side, across = max(
            (min(self.width() / across, self.height() / math.ceil(count / across)), across)
            for across in range(1, count + 1)
        )
        left, size = (self.width() - across * side) / 2, side - _GAP_PX
        places = (divmod(i, across) for i in range(len(self.tiles)))
        return [QRectF(left + column * side, row * side, size, size) for row, column in places]

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for box, tile in zip(self.boxes(), self.tiles, strict=True):
                _draw(painter, box, tile)
                if tile.centre is not None:
                    painter.setPen(QPen(Qt.GlobalColor.yellow, 2))
                    painter.setClipRect(box)
                    centre = box.topLeft() + QPointF(*tile.centre[::-1]) * box.width()
                    for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                        reach = way * box.width()
                        painter.drawLine(centre + reach * 0.36, centre + reach * 0.46)
                    painter.setClipping(False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for box, tile in zip(self.boxes(), self.tiles, strict=True):
            if box.contains(event.position()):
                self.chosen.emit(tile.visit)


class ClassButton(QAbstractButton):
    """A class's number, name and examples. A click answers with it. `across` share a row."""

    def __init__(self, name: str, look: Look, across: int) -> None:
        super().__init__()
        self.name, self._look = name, look
        self._pictures = CELLS_A_CLASS if across < 3 else 2
        self._side_px = _ROW_PX // (across * self._pictures)
        self.tiles: Sequence[Tile] = ()
        self.setAccessibleName(name)
        self.setToolTip(plain(f"Answer: {name}"))
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        return QSize(self._pictures * self._side_px, _NAME_PX + self._side_px)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(ink(self, 0.25 if self.underMouse() or self.hasFocus() else 0.09))
            painter.drawRoundedRect(self.rect(), 3, 3)
            draw_wells(painter, self, [(QRectF(3, 2, 15, 15), self._look)])
            painter.setPen(ink(self))
            words = QRectF(22, 0, self.width() - 24, _NAME_PX)
            name = self.fontMetrics().elidedText(
                self.name, Qt.TextElideMode.ElideMiddle, int(words.width())
            )
            painter.drawText(words, Qt.AlignmentFlag.AlignVCenter, name)
            below = QRectF(self.rect()).adjusted(_GAP_PX, _NAME_PX, 0, 0)
            side = min(below.width() / self._pictures, below.height())
            for i, tile in enumerate(self.tiles[: self._pictures]):
                size = side - _GAP_PX
                _draw(painter, QRectF(below.left() + i * side, below.top(), size, size), tile)
            if not self.tiles:
                painter.setPen(ink(self, 0.6))
                painter.drawText(below, Qt.AlignmentFlag.AlignCenter, "no pictures")

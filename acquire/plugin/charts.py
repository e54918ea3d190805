"""The expected error against time, and a well's probabilities."""

import math
from collections.abc import Sequence

from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ..report.wording import percent
from .plate import Look, draw_wells
from .widgets import ink

_LINE = QColor("#3D8FD1")
_LEAST_ERROR = 1e-4
_MOST_POINTS = 500
_TICKS_S = (1, 2, 5, 10, 20, 30, *(60 * minutes for minutes in (1, 2, 5, 10, 20, 30, 60, 120, 360)))
_ALIGN = Qt.AlignmentFlag
_BAR_PX = 18


class ErrorPlot(QWidget):
    """The curve on a logarithmic scale, with the plan's target."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(100)
        self.setAccessibleName("Expected error against time")
        self.curve: Sequence[tuple[float, float]] = ()
        self.meaning = ""
        """What it is the error of, if not of the calls."""
        self._target: float | None = None
        self._until_s = 0.0

    def set_curve(
        self, curve: Sequence[tuple[float, float]], target: float | None, until_s: float
    ) -> None:
        """Draw `curve`, on a time axis that reaches `until_s` at least."""
        self.curve, self._target, self._until_s = curve, target, until_s
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(400, 135)

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.curve:
            return
        points = [*self.curve[:: len(self.curve) // _MOST_POINTS + 1], self.curve[-1]]
        least = max(min(self._target or 1, 0.1, *(error for _, error in points)), _LEAST_ERROR)
        depth = 0.15 - math.log10(least)
        end_s = 1.04 * max(self._until_s, points[-1][0], 10)
        area = QRectF(46, 20, self.width() - 52, self.height() - 38)

        def at(seconds: float, error: float) -> QPointF:
            down = -math.log10(max(error, _LEAST_ERROR)) / depth
            return area.topLeft() + QPointF(area.width() * seconds / end_s, area.height() * down)

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)

            def write(box: QRectF, align: Qt.AlignmentFlag, text: str) -> None:
                painter.setPen(ink(self, 0.75))
                painter.drawText(box, align | _ALIGN.AlignVCenter, text)

            heading = QRectF(area.left(), 0, area.width(), 17)
            title = self.meaning.split(",")[0] or "expected error"
            write(heading, _ALIGN.AlignLeft, title[0].upper() + title[1:])
            for error in (10.0**-power for power in range(math.ceil(depth))):
                painter.setPen(ink(self, 0.15))
                painter.drawLine(at(0, error), at(end_s, error))
                write(
                    QRectF(0, at(0, error).y() - 8, 42, 16), _ALIGN.AlignRight, f"{100 * error:g}%"
                )
            tick_s = next((tick for tick in _TICKS_S if end_s < 6 * tick), 86400)
            for seconds in range(0, math.ceil(end_s * 0.96), tick_s):
                unit, unit_s = (
                    ("s", 1) if tick_s < 60 else ("min", 60) if tick_s < 3600 else ("h", 3600)
                )
                text = f"{seconds // unit_s} {unit}"
                write(
                    QRectF(at(seconds, 1).x() - 35, area.bottom(), 70, 18),
                    _ALIGN.AlignHCenter,
                    text,
                )
            if self._target:
                write(heading, _ALIGN.AlignRight, f"- - target {100 * self._target:g}%")
                painter.setPen(QPen(ink(self, 0.75), 1, Qt.PenStyle.DashLine))
                painter.drawLine(at(0, self._target), at(end_s, self._target))
            painter.setPen(QPen(_LINE, 2))
            painter.drawPolyline(QPolygonF([at(*point) for point in points]))
            painter.setBrush(_LINE)
            painter.drawEllipse(at(*points[-1]), 2.5, 2.5)


class Chances(QWidget):
    """A bar for each of a well's likeliest classes."""

    MOST = 3

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(self.MOST * _BAR_PX)
        self.bars: Sequence[tuple[float, str, Look]] = ()

    def set_bars(self, bars: Sequence[tuple[float, str, Look]]) -> None:
        """Show the largest of these probabilities, each with its class's name and look."""
        known = (bar for bar in bars if math.isfinite(bar[0]))
        self.bars = sorted(known, key=lambda bar: -bar[0])[: self.MOST]
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for line, (chance, name, look) in enumerate(self.bars):
                top, length = line * _BAR_PX, self.width() - 190
                draw_wells(painter, self, [(QRectF(1, top + 1.5, 15, 15), look)])
                painter.fillRect(QRectF(140, top + 4, length, 10), ink(self, 0.12))
                painter.fillRect(QRectF(140, top + 4, chance * length, 10), QColor(look.colour))
                painter.setPen(ink(self))
                words = QRectF(21, top, self.width() - 24, _BAR_PX)
                short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 115)
                painter.drawText(words, _ALIGN.AlignVCenter, short)
                painter.drawText(words, _ALIGN.AlignVCenter | _ALIGN.AlignRight, percent(chance))

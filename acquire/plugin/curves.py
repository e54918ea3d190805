"""The dose–response curves, as they stand."""

import math
from collections.abc import Sequence

from qtpy.QtCore import QEvent, QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ..report.readout import CurveView, curves_range
from ..report.wording import number
from .widgets import ink

_POINT, _LINE, _BAND = QColor("#3D8FD1"), QColor("#EE7733"), QColor("#37EE7733")
_LEAST_PX, _HIGH_PX, _TEXT_PX = 190, 132, 16
_ALIGN = Qt.AlignmentFlag


class CurvePlots(QWidget):
    """A small plot for each series, in rows, all on one scale of values."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Dose–response curves")
        self.curves: Sequence[CurveView] = ()

    def set_curves(self, curves: Sequence[CurveView]) -> None:
        """Draw these."""
        self.curves = curves
        self._fit()

    def resizeEvent(self, event: QEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.curves:
            return
        across, limits = self._across(), curves_range(self.curves)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, curve in enumerate(self.curves):
                row, column = divmod(place, across)
                box = QRectF(
                    column * self.width() / across, row * _HIGH_PX, self.width() / across, _HIGH_PX
                )
                if box.intersects(QRectF(event.rect())):
                    self._draw(painter, box, curve, limits)

    def _across(self) -> int:
        return max(min(self.width() // _LEAST_PX, len(self.curves)), 1)

    def _fit(self) -> None:
        self.setFixedHeight(_HIGH_PX * math.ceil(len(self.curves) / self._across()))
        self.update()

    def _draw(
        self, painter: QPainter, box: QRectF, curve: CurveView, limits: tuple[float, float]
    ) -> None:
        area = box.adjusted(38, 2 * _TEXT_PX + 2, -14, -_TEXT_PX - 4)
        left, right = curve.vehicle_at - 0.2, curve.top_at + 0.2

        def at(place: float, value: float) -> QPointF:
            up = min(max((value - limits[0]) / (limits[1] - limits[0]), 0), 1)
            return area.bottomLeft() + QPointF(
                area.width() * (place - left) / (right - left), -area.height() * up
            )

        for line, text in enumerate((curve.name, curve.finding)):
            words = QRectF(box.left() + 2, box.top() + line * _TEXT_PX, box.width() - 6, _TEXT_PX)
            painter.setPen(ink(self, 0.75 if line else 1))
            painter.drawText(
                words,
                self.fontMetrics().elidedText(
                    text, Qt.TextElideMode.ElideRight, int(words.width())
                ),
            )
        for place, text in curve.ticks.items():
            painter.drawText(
                QRectF(at(place, limits[0]).x() - 25, area.bottom(), 50, _TEXT_PX),
                _ALIGN.AlignCenter,
                text,
            )
        for value in (limits[0] + share * (limits[1] - limits[0]) for share in (1 / 7, 6 / 7)):
            words = QRectF(box.left(), at(left, value).y() - 8, 35, _TEXT_PX)
            painter.drawText(
                words, _ALIGN.AlignRight | _ALIGN.AlignVCenter, number(float(f"{value:.2g}"))
            )
        painter.setPen(ink(self, 0.3))
        painter.drawPolyline(QPolygonF([area.topLeft(), area.bottomLeft(), area.bottomRight()]))
        if curve.line is not None and curve.ec50 is not None:
            band = QRectF(at(curve.ec50[0], limits[1]), at(curve.ec50[2], limits[0]))
            painter.fillRect(band, _BAND)
            painter.setPen(QPen(_LINE, 1.5))
            painter.drawPolyline(QPolygonF([at(*point) for point in curve.line.T.tolist()]))
        painter.setPen(QPen(_POINT, 1))
        for place, value, low, high, is_toxic in curve.points.tolist():
            painter.drawLine(at(place, low), at(place, high))
            painter.setBrush(Qt.BrushStyle.NoBrush if is_toxic else _POINT)
            painter.drawEllipse(at(place, value), 2.2, 2.2)

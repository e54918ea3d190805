"""Dose–response curves, and curves over time, as they stand."""

import math
from collections.abc import Callable, Mapping, Sequence

from matplotlib.ticker import MaxNLocator
from qtpy.QtCore import QEvent, QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from ..report.colours import heat
from ..report.course import Courses, CourseView
from ..report.readout import CurveView, curves_range
from .widgets import ink

_POINT, _LINE, _BAND = QColor("#3D8FD1"), QColor("#EE7733"), QColor("#37EE7733")
_BURST = QColor("#50FF50FF")
_LEAST_PX, _HIGH_PX, _TEXT_PX = 190, 132, 16
_MOST_POINTS, _TICK_PX = 200, 70
_ALIGN = Qt.AlignmentFlag


def value_ticks(limits: tuple[float, float]) -> dict[float, str]:
    """The lowest and the highest round value within the limits, with their labels."""
    marks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*limits)
    within = [float(mark) for mark in marks if limits[0] <= mark <= limits[1]] or limits
    return {value: f"{value:zg}" for value in (within[0], within[-1])}


class CurvePlots(QWidget):
    """A small plot for each curve, in rows. Those of one kind share a scale of values."""

    def __init__(self, high_px: int = _HIGH_PX) -> None:
        super().__init__()
        self.setAccessibleName("Curves")
        self.curves: Sequence[CurveView | CourseView] = ()
        self._courses: Courses | None = None
        self._limits: tuple[float, float] | None = None
        self._high_px, self._marked_s = high_px, None

    def set_curves(
        self,
        curves: Sequence[CurveView | CourseView],
        courses: Courses | None = None,
        marked_s: float | None = None,
        limits: tuple[float, float] | None = None,
    ) -> None:
        """Draw these. Curves over time need the `courses` that they are of.

        They may mark a time, and have other `limits` than those of the courses.
        """
        self._limits = limits
        self.curves, self._courses, self._marked_s = curves, courses, marked_s
        self._fit()

    def resizeEvent(self, event: QEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.curves:
            return
        across, doses = self._across(), [one for one in self.curves if isinstance(one, CurveView)]
        limits = curves_range(doses) if doses else (0, 1)
        over_time = self._limits or (self._courses.limits if self._courses else (0, 1))
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, curve in enumerate(self.curves):
                row, column = divmod(place, across)
                box = QRectF(
                    column * self.width() / across,
                    row * self._high_px,
                    self.width() / across,
                    self._high_px,
                )
                if not box.intersects(QRectF(event.rect())):
                    continue
                if isinstance(curve, CurveView):
                    self._draw_doses(painter, box, curve, limits)
                elif self._courses:
                    self._draw_course(painter, box, curve, self._courses, over_time)

    def _across(self) -> int:
        return max(min(self.width() // _LEAST_PX, len(self.curves)), 1)

    def _fit(self) -> None:
        self.setFixedHeight(self._high_px * math.ceil(len(self.curves) / self._across()))
        self.update()

    def _draw_axes(
        self,
        painter: QPainter,
        box: QRectF,
        titles: Sequence[str],
        ticks: Mapping[float, str],
        ends: tuple[float, float],
        limits: tuple[float, float],
    ) -> Callable[[float, float], QPointF]:
        """Draw a plot's frame, and return the place on it of a point."""
        values = value_ticks(limits)
        margin_px = 5 + max(map(self.fontMetrics().horizontalAdvance, values.values()))
        area = box.adjusted(margin_px + 3, len(titles) * _TEXT_PX + 2, -14, -_TEXT_PX - 4)
        left, right = ends

        def at(place: float, value: float) -> QPointF:
            up = min(max((value - limits[0]) / (limits[1] - limits[0]), 0), 1)
            return area.bottomLeft() + QPointF(
                area.width() * (place - left) / (right - left), -area.height() * up
            )

        for line, text in enumerate(titles):
            words = QRectF(box.left() + 2, box.top() + line * _TEXT_PX, box.width() - 6, _TEXT_PX)
            painter.setPen(ink(self, 0.75 if line else 1))
            painter.drawText(
                words,
                self.fontMetrics().elidedText(
                    text, Qt.TextElideMode.ElideRight, int(words.width())
                ),
            )
        painter.setPen(ink(self, 0.75))
        for place, text in ticks.items():
            width_px = self.fontMetrics().horizontalAdvance(text) + 2
            left_px = min(at(place, limits[0]).x() - width_px / 2, box.right() - width_px)
            painter.drawText(
                QRectF(left_px, area.bottom(), width_px, _TEXT_PX), _ALIGN.AlignCenter, text
            )
        for value, text in values.items():
            words = QRectF(box.left(), at(left, value).y() - 8, margin_px, _TEXT_PX)
            painter.drawText(words, _ALIGN.AlignRight | _ALIGN.AlignVCenter, text)
        painter.setPen(ink(self, 0.3))
        painter.drawPolyline(QPolygonF([area.topLeft(), area.bottomLeft(), area.bottomRight()]))
        return at

    def _draw_course(
        self,
        painter: QPainter,
        box: QRectF,
        view: CourseView,
        courses: Courses,
        limits: tuple[float, float],
    ) -> None:
        (unit, unit_s), end_s = courses.unit, courses.duration_s
        marks = MaxNLocator(int(box.width()) // _TICK_PX, steps=[1, 2, 3, 5, 6, 10]).tick_values(
            0, end_s / unit_s
        )
        ticks = {
            one * unit_s: f"{one:g} {unit}" if one else "0"
            for one in marks
            if one * unit_s <= end_s
        }
        titles = (view.name, view.finding) if self._high_px == _HIGH_PX else ()
        at = self._draw_axes(painter, box, titles, ticks, (0, end_s), limits)
        for time_s, style in (
            *((stimulus_s, Qt.PenStyle.DotLine) for stimulus_s in courses.stimuli_s),
            (self._marked_s, Qt.PenStyle.SolidLine),
        ):
            if time_s is not None:
                painter.setPen(QPen(ink(self, 0.6), 1, style))
                painter.drawLine(at(time_s, limits[0]), at(time_s, limits[1]))
        for start_s, last_s in view.bursts_s:
            span = QRectF(at(start_s, limits[1]), at(last_s, limits[0]))
            painter.fillRect(span.adjusted(0, 0, 2, 0), _BURST)
        if view.negatives is not None:
            painter.setPen(QPen(ink(self, 0.6), 1, Qt.PenStyle.DashLine))
            painter.drawPolyline(QPolygonF([at(*one) for one in view.negatives[:, :2].tolist()]))
        for place, curve in enumerate(view.curves):
            points = curve[:: len(curve) // int(box.width() / 2) + 1].tolist()
            colour = _LINE
            if view.curves[1:]:
                colour = QColor(heat(0.2 + 0.8 * place / (len(view.curves) - 1)))
            else:
                band = [at(one[0], one[2]) for one in points] + [
                    at(one[0], one[3]) for one in points[::-1]
                ]
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(_BAND)
                painter.drawPolygon(QPolygonF(band))
            painter.setPen(QPen(colour, 1.3))
            painter.drawPolyline(QPolygonF([at(one[0], one[1]) for one in points]))
        painter.setPen(QPen(_POINT, 3.5, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
        visits = view.visits[:: len(view.visits) // _MOST_POINTS + 1].tolist()
        painter.drawPoints(
            QPolygonF([at(one[0], one[1]) for one in visits if math.isfinite(one[1])])
        )

    def _draw_doses(
        self, painter: QPainter, box: QRectF, curve: CurveView, limits: tuple[float, float]
    ) -> None:
        ends = curve.vehicle_at - 0.2, curve.top_at + 0.2
        at = self._draw_axes(painter, box, (curve.name, curve.finding), curve.ticks, ends, limits)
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

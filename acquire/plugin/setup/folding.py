"""The form's sections: those that the experiment needs, and the rest under More."""

from collections.abc import Collection, Sequence

from qtpy.QtWidgets import QWidget

from ..widgets import button, column, panel, row
from .section import Section

_GAP_PX = 9


class Folding(QWidget):
    """Keeps the sections' order, both above More and below it."""

    def __init__(self, sections: Sequence[Section], in_front: Collection[Section]) -> None:
        super().__init__()
        self._sections = sections
        self._in_front: set[Section] = set()
        self.more = button("More…", self._toggle, "The settings that this experiment seldom needs")
        self._front = column()
        self._rest = column()
        self._folded = panel(self._rest)
        self._folded.hide()
        whole = column(self._front, row(self.more, None), self._folded)
        for layout in (self._front, self._rest, whole):
            layout.setSpacing(_GAP_PX)
        self.setLayout(whole)
        self.put_in_front(in_front)

    def put_in_front(self, sections: Collection[Section]) -> None:
        """Show these, and put all others under More."""
        self._in_front = set(sections)
        front = [one for one in self._sections if one in self._in_front]
        rest = [one for one in self._sections if one not in self._in_front]
        for layout, its in ((self._front, front), (self._rest, rest)):
            for place, section in enumerate(its):
                if layout.indexOf(section) != place:  # Qt styles a moved widget afresh.
                    layout.insertWidget(place, section)

    def bring_out(self, widget: QWidget) -> None:
        """Show the section that holds this widget, if it is folded away."""
        hidden = [one for one in self._sections if not one.isVisibleTo(self)]
        if holding := [one for one in hidden if one.isAncestorOf(widget)]:
            self.put_in_front([*self._in_front, *holding])

    def _toggle(self) -> None:
        self._folded.setVisible(self._folded.isHidden())
        self.more.setText("More…" if self._folded.isHidden() else "Less")

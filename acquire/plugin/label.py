"""The Label tab: one question at a time, answered with a key."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from qtpy import QtGui
from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QKeySequence, QShowEvent
from qtpy.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QWidget

from ..events import ClassAdded, Labelled
from ..plan import listing, name_key
from ..session import StoredSession
from .gallery import Card, Gallery, Tile
from .plate import class_looks
from .tasks import Lane, notify
from .tiles import Cells, ClassButton
from .widgets import Signal, Text, button, column, empty, row, scrolling

_KEYS = "1234567890"
_HINTS = ("Add a class to begin.", "Press a class's number (0 for 10), or click it.")
_MOST_ACROSS = 4
_LOOK_MS = 1000
_ANSWER_S = 0.3
"""How long the next question waits to learn from an answer, while the results are rewritten."""


class LabelPage(QWidget):
    """A question stays until it is answered, so a key never lands on one that was not seen.

    Parameters
    ----------
    writer
        Gives the answers to the session, in order.
    """

    field_wanted = Signal(object)

    def __init__(self, writer: Lane) -> None:
        super().__init__()
        self.card: Card | None = None
        self.classes: list[ClassButton] = []
        self._session: StoredSession | None = None
        self._gallery: Gallery | None = None
        self._writer, self._reader = writer, Lane(self)
        self._given: list[tuple[str, Card | None]] = []
        """This sitting's answers in words, with their questions. An added class has none."""
        self._unwritten: dict[Future[Any], Card | None] = {}
        self._events, self._due, self._turns = 0, 0.0, 0

        self.title, self.reason, self.last = Text(bold=True), Text(), Text()
        self.reason.setMinimumHeight(3 * self.fontMetrics().lineSpacing())
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.audit = QCheckBox("Audit")
        self.audit.setToolTip("Ask at random with the call hidden, to measure the real error")
        self.whole = QCheckBox("Whole group")
        self.whole.setChecked(True)
        self.whole.setToolTip("Name all the wells that look like this one, by one answer")
        self.cells, self._grid = Cells(), QGridLayout()
        self._grid.setSpacing(3)
        self.skip = button("Skip (S)", partial(self._answer, "skip"), "I cannot tell")
        self.junk = button("Junk (J)", partial(self._answer, "junk"), "Nothing to learn from")
        self.undo = button("Undo (U)", self._undo, "Take back the last answer")
        self.new_class = QLineEdit(placeholderText="New class (N), then Enter", maxLength=100)
        self.new_class.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # or it would swallow the keys
        top = row(self.title, self.whole, self.audit)
        top.setStretch(0, 1)
        bottom = row(self.skip, self.junk, self.undo, self.new_class)
        classes = scrolling(column(self._grid, None))
        self.setLayout(column(top, self.reason, self.cells, classes, bottom, self.last))
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

        # Shortcuts work wherever the focus is in the window, while this page is in sight.
        keys: dict[str, Callable[[], object]] = {
            **{key: partial(self._answer_by_number, i) for i, key in enumerate(_KEYS)},
            **{"S": self.skip.click, "J": self.junk.click, "U": self.undo.click},
            "N": self.new_class.setFocus,
        }
        for key, action in keys.items():
            shortcut = QtGui.QShortcut(QKeySequence(key), self)  # pyright: ignore[reportPrivateImportUsage]
            shortcut.setAutoRepeat(False)
            shortcut.activated.connect(action)
        self.new_class.returnPressed.connect(self._add_class)
        self.audit.clicked.connect(lambda: self._ask())
        self.whole.clicked.connect(lambda: self.card and self.ask_about(self.card.subject[0]))
        self.cells.chosen.connect(self.field_wanted)
        self._timer = QTimer(self, interval=_LOOK_MS)
        self._timer.timeout.connect(self._look)
        self.set_session(None)

    @property
    def settled(self) -> bool:
        """Whether every answer has reached the session, and the next question is on show."""
        return not (self._writer.busy or self._reader.busy)

    def set_session(self, session: StoredSession | None) -> None:
        """Ask about another session, or none."""
        self._session, self._gallery = session, session and Gallery(session)
        self._given, self._events, self._due = [], 0, 0.0
        self._turns += 1
        self._show_classes({})
        self._show_card(None)
        self.last.clear()
        if session is not None:
            self.title.setText("Looking for a question…")
            self.reason.clear()
        self.new_class.setEnabled(session is not None)
        self.audit.setEnabled(session is not None)
        (self._timer.stop if session is None else self._timer.start)()

    def ask_about(self, well: str) -> None:
        """Put a well of the user's choice before the queue."""
        if self._gallery is not None:
            self._show_card(None, waiting=True)
            self._ask(partial(self._gallery.card_of, well, whole=self.whole.isChecked()))

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocus()
        if self.card is None:
            self._ask()
        else:
            self._show_card(self.card)

    def _look(self) -> None:
        """As images arrive, find a first question, and examples for the classes."""
        if self._session is None or not self.isVisible() or self._reader.busy:
            return
        if len(self._session.state.events) != self._events and time.monotonic() >= self._due:
            card = self.card
            self._ask(card and (lambda: card))

    def _ask(self, chosen: Callable[[], Card] | None = None) -> None:
        """Fetch the classes, and the `chosen` question or else the next one."""
        session, gallery = self._session, self._gallery
        if session is None or gallery is None:
            return
        self._unwritten = {job: card for job, card in self._unwritten.items() if not job.done()}
        unwritten = dict(self._unwritten)
        mode = {"audit": self.audit.isChecked(), "whole": self.whole.isChecked()}
        self._turns += 1
        self._events, turn, began = len(session.state.events), self._turns, time.monotonic()

        def fetch() -> tuple[Card | None, Mapping[str, Sequence[Tile]]]:
            late = wait(unwritten, _ANSWER_S).not_done
            passed = [one for job in late if (card := unwritten[job]) for one in card.subjects]
            return chosen() if chosen else gallery.next_card(passed, **mode), gallery.classes()

        def show(found: tuple[Card | None, Mapping[str, Sequence[Tile]]]) -> None:
            if turn == self._turns:
                now = time.monotonic()
                self._due = now + 10 * (now - began)
                self._show_classes(found[1])
                if found[0] is None or found[0] is not self.card:
                    self._show_card(found[0])

        self._reader.replace(fetch, show)

    def _show_card(self, card: Card | None, *, waiting: bool = False) -> None:
        self.card = card
        self.skip.setEnabled(card is not None)
        self.junk.setEnabled(card is not None and not card.whole)
        self.undo.setEnabled(self._session is not None)
        self.whole.setVisible(card is not None and card.group is not None)
        if waiting:
            return  # the old pictures stay for a moment, which flickers less than a gap
        self.cells.set_tiles(card.tiles if card else ())
        if card is None:
            self.title.setText("No question")
            self.reason.setText(
                "Whatever has been imaged has its answer. New images may bring new questions."
                if self._session
                else "Start a run, or open a session under Replay."
            )
            return
        self.title.setText(f"What is {card.title}?")
        self.reason.setText(card.reason if card.tiles else f"There are no pictures. {card.reason}")
        if self.isVisible():
            self.field_wanted.emit(card.tiles[0].visit if card.tiles else ())

    def _show_classes(self, examples: Mapping[str, Sequence[Tile]]) -> None:
        if [one.name for one in self.classes] != list(examples):
            empty(self._grid)
            # The fewer the classes, the larger their pictures. Up to 12 fit in three rows.
            across = min(max(math.ceil(len(examples) / 3), 2), _MOST_ACROSS)
            for place in range(_MOST_ACROSS):
                self._grid.setColumnStretch(place, place < across)
            looks = class_looks(list(examples))
            self.classes = [ClassButton(name, look, across) for name, look in looks.items()]
            for i, one in enumerate(self.classes):
                one.clicked.connect(partial(self._answer_by_number, i))
                self._grid.addWidget(one, *divmod(i, across))
        for one in self.classes:
            one.tiles = examples[one.name]
            one.update()
        if self._session is not None and self.last.text() in ("", *_HINTS):
            self.last.setText(_HINTS[bool(examples)])

    def _answer_by_number(self, index: int, *_: object) -> None:
        if index < len(self.classes):
            self._answer("label", self.classes[index].name)

    def _answer(self, verdict: str, *name: str) -> None:
        if (card := self.card) is None:
            return
        well, field, cell = card.subject
        give = getattr(self._session, verdict)
        work = partial(give, well, *name, field=field, cell=cell, audit=card.audit)
        words = f"{card.title}: {name[0] if name else verdict}"
        if card.whole and card.group and name and self._session:
            work = partial(self._session.label_group, card.group, *name)
            words += f". Labelled {listing(sorted(card.group.core))}"
        self._give(work, words, card)
        self._show_card(None, waiting=True)
        self._ask()

    def _add_class(self) -> None:
        name, card = self.new_class.text().strip(), self.card
        self.new_class.clear()
        self.setFocus()
        known = {name_key(one.name) for one in self.classes}
        if name and name_key(name) in known:
            self.last.setText(f"There is a class {name} already.")
        elif name and self._session is not None:
            self._give(partial(self._session.add_class, name), f"New class {name}", None)
            if card is not None:
                self.last.setText(f"New class {name}. Click it to give it as the answer.")
            self._ask(card and (lambda: card))

    def _give(self, work: Callable[[], object], words: str, card: Card | None) -> None:
        entry, given = (words, card), self._given

        def refused(error: BaseException) -> None:
            given[:] = [other for other in given if other is not entry]
            self.last.setText(f"Check this answer, which met an error: {words}")
            notify(error)

        given.append(entry)
        self.last.setText(words)
        self._unwritten[self._writer.add(work, None, refused)] = card

    def _show_undone(self, answers: Sequence[Labelled | ClassAdded]) -> None:
        words = "; ".join(answer.describe() for answer in answers)
        self.last.setText(f"Undone: {words}" if answers else "Nothing to undo.")

    def _undo(self) -> None:
        if self._session is None:
            return
        if not self._given:  # The answer is from an earlier sitting, or from the command line.
            self._unwritten[self._writer.add(self._session.undo, self._show_undone)] = None
            self._ask()
            return
        words, card = self._given.pop()
        self.last.setText(f"Undone: {words}")
        self._unwritten[self._writer.add(self._session.undo)] = None
        again = card or self.card
        self._show_card(None, waiting=True)
        self._ask(again and (lambda: again))

"""Works a real napari window with the mouse and the keyboard. Importing this loads Qt."""

import time
from pathlib import Path

import napari
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from qtpy.QtGui import QDragEnterEvent, QDropEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QCheckBox, QFileDialog, QLineEdit, QListView, QRadioButton

from nextfield.acquire.plugin.dialogs import Confirmation, Request
from nextfield.acquire.plugin.launch import dock_of

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier


class User:
    """Someone at a screen of 1366 × 768."""

    def __init__(self, viewer=None):
        self.viewer = viewer or napari.Viewer()
        self.notifications = []
        notification_manager.notification_ready.connect(self._note)
        self.dock, self.has_quit = None, False

    def open_dock(self):
        self.dock = dock_of(self.viewer)
        self.window = self.dock.window()
        self.window.setGeometry(0, 0, 1366, 700)  # less the title bar and the task bar
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)
        return self.dock

    def close_dock(self):
        frame = self.dock.parentWidget()
        self.click(frame.title.close_button)

    def close_window(self):
        self.has_quit = True
        self.window.close()

    def tidy(self):
        """Take the dock away, for the next test."""
        if not self.dock.closed:
            self.dock.runner.finish()
            self.viewer.window.remove_dock_widget(self.dock)
        self.notifications.clear()
        self.idle(0)

    def quit(self):
        notification_manager.notification_ready.disconnect(self._note)
        self.viewer.close()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def _note(self, notification):
        self.notifications.append(notification.message)

    def wait(self, condition, seconds=200):
        """Let the window work until `condition` gives something true, and return that."""
        deadline = time.monotonic() + seconds
        while True:
            QApplication.processEvents()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            if found := condition():
                return found
            assert time.monotonic() < deadline, f"Waited in vain. Notified: {self.notifications}"
            time.sleep(0.02)

    def idle(self, seconds):
        until = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > until)

    def click(self, widget, at=None):
        self.wait(lambda: widget.isVisible() and widget.isEnabled())
        if at is None and isinstance(widget, QCheckBox | QRadioButton):
            at = QPoint(6, widget.height() // 2)
        QTest.mouseClick(widget, LEFT, PLAIN, at or widget.rect().center())

    def tab(self, name):
        tabs = self.dock.tabs
        index = [tabs.tabText(i) for i in range(tabs.count())].index(name)
        self.click(tabs, tabs.tabRect(index).center())

    def click_well(self, plate, well):
        self.click(plate, plate.box_of(well).center().toPoint())

    def click_canvas(self, x, y):
        """Click at a place in the layers' own units."""
        canvas = self.viewer.window._qt_viewer.canvas
        x, y = canvas.view.scene.node_transform(canvas._scene_canvas.scene).map((x, y))[:2]
        self.click(canvas.native, QPoint(round(x), round(y)))

    def drag(self, plate, *wells):
        first, *rest = (plate.box_of(well).center().toPoint() for well in wells)
        QTest.mousePress(plate, LEFT, PLAIN, first)
        for point in rest:
            QTest.mouseMove(plate, point)
        QTest.mouseRelease(plate, LEFT, PLAIN, rest[-1])

    def press(self, key):
        """A key such as "1" or "Return", sent to wherever the focus is."""
        QTest.keyClick(QApplication.focusWidget(), getattr(Qt.Key, f"Key_{key}"))

    def type(self, box, text):
        box.setFocus()
        QTest.keyClick(box, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        QTest.keyClick(box, Qt.Key.Key_Backspace)
        QTest.keyClicks(box, text)

    def choose(self, combo, text):
        self.click(combo)
        view, index = combo.view(), combo.findText(text)
        assert index >= 0, f"{text} is not on offer"
        view.setCurrentIndex(combo.model().index(index, 0))
        QTest.keyClick(view, Qt.Key.Key_Return)
        self.refocus()

    def refocus(self):
        """Stand in for a window manager, which Xvfb lacks."""
        if QApplication.activeModalWidget() is None:
            self.window.activateWindow()
            self.wait(self.window.isActiveWindow)

    def dialog(self, kind):
        return self.wait(lambda: [one for one in self.dock.findChildren(kind) if one.isVisible()])[
            0
        ]

    def pick(self, path):
        """Answer the file dialog."""
        dialog = self.dialog(QFileDialog)
        name = dialog.findChild(QLineEdit, "fileNameEdit")
        # A file that the dialog has selected by now would win over a name set without the focus.
        dialog.findChild(QListView, "listView").clearSelection()
        name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.refocus()

    def confirmation(self):
        return self.dialog(Confirmation)

    def request(self):
        return self.dialog(Request)

    def drop(self, path: Path):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path))])
        target, action = self.window.childAt(self.window.rect().center()), Qt.DropAction.CopyAction
        QApplication.sendEvent(target, QDragEnterEvent(QPointF(5, 5), action, data, LEFT, PLAIN))
        QApplication.sendEvent(target, QDropEvent(QPointF(5, 5), action, data, LEFT, PLAIN))

    def ask(self, question):
        """Choose the kind of experiment."""
        self.click(self.dock.setup.questions.buttons[question])

    def load(self, plan: Path):
        setup = self.dock.setup
        self.click(setup.load_plan)
        self.pick(plan)
        self.settle()

    def settle(self):
        """Wait for the form's checks."""
        self.wait(lambda: self.dock.setup.settled)

    def await_images(self, count):
        watch = self.dock.watch
        self.wait(lambda: watch.latest and watch.latest.summary["images"] >= count)

    def await_end(self):
        """Wait until the run is over, and the window shows that."""
        dock = self.dock
        self.wait(lambda: dock.session and not dock.runner.doing)
        self.wait(
            lambda: dock.watch.latest and dock.watch.latest.events == len(dock.session.events)
        )

    def shown(self, layer):
        """The pixels in a layer, once the canvas has caught up."""
        self.wait(lambda: layer in self.viewer.layers and self.dock.watch.settled)
        return self.viewer.layers[layer].data

    @property
    def caption(self):
        return self.viewer.canvas.overlays.text.text

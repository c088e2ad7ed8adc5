"""Window tests run offscreen, use temporary user directories, and must not leak resources."""

import gc
import os
import threading

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"

import platformdirs
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from mazemind.app.shell.main_window import MainWindow
from mazemind.app.toolkit.theme import ThemeMode, apply_theme, set_theme_mode
from mazemind.engine import parse_maze, warmup
from mazemind.engine.formats.parsers.native import format_grid
lazy from mazemind.app.workbench import Workbench

TIMEOUT_MS = 120_000  # allows for compilation with a cold kernel cache


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.qt_log_ignore("This plugin does not support", extend=True))


@pytest.fixture(autouse=True)
def user_directories(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for kind in ("config", "state", "data"):
        path = home / kind
        monkeypatch.setenv(f"XDG_{kind.upper()}_HOME", str(path))
        monkeypatch.setattr(platformdirs, f"user_{kind}_path", path.joinpath)


@pytest.fixture(autouse=True)
def niceness_increments(monkeypatch):
    """Records calls of `os.nice`. The other test processes would starve a low-priority thread."""
    monkeypatch.setattr(os, "nice", (increments := []).append, raising=False)
    return increments


@pytest.fixture(autouse=True)
def leak_check(request, user_directories):
    """Fails a test that uses Qt and leaves a thread running or a window open."""
    if "qapp" not in request.fixturenames:
        yield
        return
    apply_theme(request.getfixturevalue("qapp"))
    initial_threads = set(threading.enumerate())
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    set_theme_mode(ThemeMode.SYSTEM)
    windows = [widget for widget in QApplication.topLevelWidgets() if widget.isVisible()]
    for widget in windows:
        widget.hide()
    new_threads = set(threading.enumerate()) - initial_threads
    for thread in new_threads:
        thread.join(1)
    gc.collect(1)  # or a later test's worker thread could be the one to free a widget
    assert not windows, "windows were left open"
    assert not [thread for thread in new_threads if thread.is_alive()], "threads were left running"


def show_window(window, qtbot):
    window.resize(1366, 768)
    qtbot.addWidget(window, before_close_func=MainWindow.shut_down)
    window.show()
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    return window


@pytest.fixture
def window(qtbot):
    """A visible main window without features. Teardown skips its close guards."""
    return show_window(MainWindow(), qtbot)


@pytest.fixture
def workbench_factory(qtbot, monkeypatch):
    """Shows a Workbench and waits for its first snapshot. Kernels compile in this process."""
    monkeypatch.setattr(warmup, "is_compiled", lambda job: True)

    def create_workbench():
        workbench = Workbench()
        show_window(workbench.window, qtbot)
        qtbot.waitUntil(lambda: workbench.controller.is_synchronized, timeout=TIMEOUT_MS)
        return workbench

    return create_workbench


@pytest.fixture
def workbench(workbench_factory):
    return workbench_factory()


@pytest.fixture
def wait_until_idle(qtbot, workbench):
    """Waits until every command has been executed and the run is paused. Returns the snapshot."""

    def wait_for_snapshot():
        controller = workbench.controller
        qtbot.waitUntil(
            lambda: controller.is_synchronized and not controller.snapshot.is_running,
            timeout=TIMEOUT_MS,
        )
        return controller.snapshot

    return wait_for_snapshot


class GuiDriver:
    """Sends mouse and key events to a window. In grid strings, spaces separate the rows."""

    def __init__(self, window, view):
        self.window, self.view, self.document = window, view, view.document

    @property
    def grid_text(self):
        return " ".join(format_grid(self.document.displayed_grid).split())

    def open_maze(self, rows, header=""):
        self.document.open_maze(parse_maze(header + "\n" + rows.replace(" ", "\n")))
        QApplication.processEvents()

    def press_keys(self, keys):
        for key in keys.split():
            combination = QKeySequence(key)[0]
            QTest.keyClick(self.view, combination.key(), combination.keyboardModifiers())

    def drag_mouse(self, *positions, release=True, button=Qt.LeftButton, modifiers=Qt.NoModifier):
        points = [self.view.get_cell_position(*position).toPoint() for position in positions]
        QTest.mousePress(self.view, button, modifiers, points[0])
        for point in points[1:]:
            QTest.mouseMove(self.view, point)
        if release:
            QTest.mouseRelease(self.view, button, modifiers, points[-1])

    def trigger_action(self, action_id):
        self.window.get_action(action_id).trigger()

    def queue_dialog_replies(self, *replies):
        """Answer the next modal dialogs in order. A reply is a button text or `reply(dialog)`."""

        def send_reply():
            dialog = QApplication.activeModalWidget()
            try:
                if callable(replies[0]):
                    replies[0](dialog)
                else:
                    self.click_button(dialog, replies[0])
            finally:
                if dialog.isVisible():
                    dialog.reject()
                if replies[1:]:
                    self.queue_dialog_replies(*replies[1:])

        QTimer.singleShot(0, send_reply)

    def click_button(self, dialog, text):
        (button,) = (child for child in dialog.findChildren(QPushButton) if child.text() == text)
        QTest.mouseClick(button, Qt.LeftButton)

    def read_error_message(self):
        (box,) = (box for box in self.window.findChildren(QMessageBox) if box.isVisible())
        text = box.text()
        box.close()
        self.window.activateWindow()  # there is no window manager to do it
        QTest.qWaitForWindowActive(self.window)
        return text


@pytest.fixture
def driver_factory():
    return GuiDriver


@pytest.fixture
def driver(workbench):
    return GuiDriver(workbench.window, workbench.view)

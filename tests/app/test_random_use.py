"""Seeded random GUI input. For a long run: `scripts/test -k random_use --actions 10000`."""

import random
import traceback
from collections import Counter
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QAction, QDesktopServices, QHelpEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QMenu,
    QPushButton,
    QToolButton,
    QWidget,
)
from shiboken6 import isValid

from mazemind.app.editor.tools import Tool
from mazemind.app.export.animation_frames import GridFrames, WorkspaceFrames
from mazemind.app.inspectors.step.panel import PHASES
from mazemind.app.runtime.session import AgentConfiguration
from mazemind.app.shell.identifiers import ActionId, DockId, Workspace
from mazemind.app.tour.story import STAGES
from mazemind.engine import load_maze, suffix_tree
from mazemind.engine.agents.registry import AGENTS
from mazemind.engine.formats.library import list_library_entries

EXCLUDED_ACTIONS = ("quit", "reproduce_pchelkin", "reproduce_framling")  # these exit or are slow
INPUT_TEXTS = ("0", "1", "3", "12", "0.5", "-1", "1e999", "nan", "", "auto", "<b>x", "é & ü")
KEYS = (Qt.Key_Left, Qt.Key_Right, Qt.Key_Up, Qt.Key_Down, Qt.Key_Return, Qt.Key_Escape)


def list_usable_widgets(parent, widget_type=QWidget):
    return [w for w in parent.findChildren(widget_type) if w.isVisible() and w.isEnabled()]


def is_control(widget):
    """Return whether `widget` has an accessible name, is a button, or is defined by the app."""
    is_custom = type(widget).__module__.startswith("mazemind.")
    return is_custom or widget.accessibleName() or isinstance(widget, QAbstractButton)


def get_usage_key(candidate):
    """Identify an action or a widget across its deletion and recreation."""
    if isinstance(candidate, QAction | QAbstractButton) and candidate.text():
        return candidate.text()
    return type(candidate), isinstance(candidate, QWidget) and candidate.accessibleName()


def iterate_enabled_actions(actions):
    """Yield the enabled actions among `actions` and in their submenus."""
    for action in actions:
        if not isValid(action) or not action.isEnabled() or action.isSeparator():
            continue
        if menu := QMenu.menuInAction(action):
            menu.aboutToShow.emit()
            yield from iterate_enabled_actions(menu.actions())
        else:
            yield action


def has_menu(widget):
    return isinstance(widget, QPushButton | QToolButton) and widget.menu() is not None


class RandomDriver:
    def __init__(self, workbench, qtbot, directory, seed):
        self.workbench, self.window, self.directory = workbench, workbench.window, directory
        self.qtbot, self.rng = qtbot, random.Random(seed)
        self.use_counts = Counter()

    def perform_operation(self):
        weights = {
            self.trigger_action: 10,
            self.seek_or_play: 6,
            self.draw_stroke: 3,
            self.operate_control: 8,
            self.operate_dock: 4,
            self.run_steps: 3,
            self.drag_agent: 1,
            self.operate_on_split: 1,
            self.change_agent: 1,
            self.open_maze_or_file: 0.7,
            self.move_dock: 1.5,
            self.select_page: 1.5,
            self.change_comparison: 1,
            self.force_split: 0.7,
            self.follow_tour: 0.4,
            self.record_animation: 0.3,
        }
        if not self.workbench.controller.snapshot:  # most features need a maze that can run
            weights[self.open_maze_or_file] = 15
        self.rng.choices(list(weights), list(weights.values()))[0]()
        QTest.qWait(self.rng.choice((0, 0, 1, 5)))
        if self.rng.random() < 0.5:  # otherwise the next operation races with the worker
            self.wait_for_worker()

    def wait_for_worker(self):
        """Wait until the worker has executed the commands so far, and published their result."""
        controller = self.workbench.controller
        self.qtbot.waitUntil(
            lambda: not controller.snapshot or controller.is_synchronized, timeout=240_000
        )

    def choose_least_used(self, candidates):
        """Choose among the actions or widgets used least, so that rarely enabled ones are used."""
        self.rng.shuffle(candidates)
        chosen = min(candidates, key=lambda candidate: self.use_counts[get_usage_key(candidate)])
        self.use_counts[get_usage_key(chosen)] += 1
        return chosen

    def trigger_action(self):
        """Trigger an action of the menu bar, a tool bar, a context menu or a button's menu."""
        widgets = [w.menu() if has_menu(w) else w for w in list_usable_widgets(self.window)]
        self.trigger_one_of([action for widget in widgets for action in widget.actions()])

    def trigger_one_of(self, actions):
        excluded = list(map(self.window.get_action, EXCLUDED_ACTIONS))
        enabled = list(iterate_enabled_actions(actions))  # a menu may delete actions as it refills
        if candidates := [a for a in enabled if isValid(a) and a not in excluded]:
            self.choose_least_used(candidates).trigger()

    def select_page(self):
        self.window.workspaces.select_workspace(self.rng.choice(list(Workspace)))
        buttons = list_usable_widgets(self.window.central_area.page_switch, QAbstractButton)
        if buttons:
            self.rng.choice(buttons).click()

    def run_steps(self):
        """Run far enough for splits and episodes to exist, independently of the wall-clock time."""
        controller = self.workbench.controller
        if controller.snapshot:
            controller.run_to_step(controller.snapshot.step + self.rng.choice((1, 50, 4000)))

    def operate_on_split(self):
        """Go to the previous split, and operate its panel or view its test in the Step panel."""
        self.window.get_action(ActionId.PREVIOUS_SPLIT).trigger()
        self.wait_for_worker()
        if self.rng.random() < 0.3:
            self.workbench.controller.step_by(-1)  # the test ends the step before the split
            self.window.workspaces.select_workspace(Workspace.STEP)
            self.workbench.step_panel.tabs.setCurrentIndex(len(PHASES) - 1)
            QTest.qWait(30)
        else:
            self.operate_dock(DockId.SPLIT_EXPLANATION)
            if self.rng.random() < 0.5:
                self.window.get_action("export_split_image").trigger()

    def force_split(self):
        """Select one of the deepest fringe nodes, and force a split there if that is enabled."""

        def sample_history(sim):
            if not sim.agent.has_suffix_tree or sim.is_log_only:
                return ()
            tree = suffix_tree(sim, fringe=True)
            nodes = (tree.depth == tree.depth.max()).nonzero()[0]
            return tree.recall(nodes[index % len(nodes)])

        index, selection = self.rng.randrange(1000), self.workbench.usm_inspector.selection
        self.workbench.controller.submit(sample_history, selection.select_history)
        self.wait_for_worker()
        QTest.qWait(30)
        self.window.get_action("force_split").trigger()

    def follow_tour(self):
        self.workbench.tour.show_stage(self.rng.randrange(len(STAGES)))
        QTest.qWait(self.rng.choice((0, 200)))

    def record_animation(self):
        """Record a few frames, without the dialogs that `answer_dialog` would often cancel."""
        self.workbench.controller.pause()
        self.wait_for_worker()
        snapshot = self.workbench.controller.snapshot
        if snapshot and not QApplication.activeModalWidget():
            steps = sorted({self.rng.randint(0, snapshot.last_step) for _ in range(3)})
            source_class = self.rng.choice((GridFrames, WorkspaceFrames))
            path = self.directory / "frames.gif"
            self.workbench.exports.recorder.record_steps(steps, 8, path, source_class)

    def drag_agent(self):
        view, snapshot = self.workbench.view, self.workbench.controller.snapshot
        if snapshot and view.isVisible():
            self.workbench.editor.actions.tool_actions[Tool.INSPECT].trigger()
            position = divmod(snapshot.cell, view.maze.grid.shape[1])
            QTest.mousePress(view, Qt.LeftButton, pos=view.get_cell_position(*position).toPoint())
            QTest.mouseMove(view, target := self.sample_point(view))
            QTest.mouseRelease(view, Qt.LeftButton, pos=target)

    def seek_or_play(self):
        controller = self.workbench.controller
        last = controller.snapshot.last_step if controller.snapshot else 0
        if self.rng.random() < 0.4:
            controller.seek(self.rng.randint(0, last))
        else:
            self.workbench.playback.controls.speed_slider.setValue(self.rng.randrange(15))
            self.workbench.playback.controls.play_action.trigger()

    def draw_stroke(self):
        self.rng.choice(list(self.workbench.editor.actions.tool_actions.values())).trigger()
        self.drag_mouse(self.workbench.view)

    def drag_mouse(self, widget):
        points = [self.sample_point(widget) for _ in range(self.rng.choice((1, 1, 2, 3)))]
        button = self.rng.choice((Qt.LeftButton,) * 6 + (Qt.RightButton, Qt.MiddleButton))
        QTest.mousePress(widget, button, pos=points[0])
        for point in points[1:]:
            QTest.mouseMove(widget, point)
        QTest.mouseRelease(widget, button, pos=points[-1])

    def sample_point(self, widget):
        return QPoint(self.rng.randint(0, widget.width()), self.rng.randint(0, widget.height()))

    def operate_control(self, parent=None):
        controls = list(filter(is_control, list_usable_widgets(parent or self.window)))
        widget = self.choose_least_used(controls or [self.window])
        if isinstance(widget, QComboBox) and widget.count():
            widget.setCurrentIndex(self.rng.randrange(widget.count()))
        elif isinstance(widget, QLineEdit):
            widget.setText(self.rng.choice(INPUT_TEXTS))
            QTest.keyClick(widget, Qt.Key_Return)
        elif has_menu(widget):
            self.trigger_one_of([widget.menu().menuAction()])
        elif isinstance(widget, QAbstractButton):
            widget.click()
        else:
            is_scroll_area = isinstance(widget, QAbstractScrollArea)
            for _ in range(3):
                if isValid(widget) and widget.isVisible():
                    self.send_input(widget.viewport() if is_scroll_area else widget)

    def operate_dock(self, dock_id=None):
        """Operate one dock or the central page, so that one with few controls is not neglected."""
        parent, docks = self.window.central_area, self.window.dock_layout.docks
        if dock_id or self.rng.random() < 0.8:
            parent = docks[dock_id or self.rng.choice(list(docks))]
            parent.bring_to_front()
        for _ in range(3):
            QTest.qWait(10)
            if not QApplication.activeModalWidget():
                self.operate_control(parent)

    def send_input(self, widget):
        input_type, point = self.rng.randrange(7), self.sample_point(widget)
        if input_type == 0:
            for key in self.rng.choices(KEYS, k=3):
                QTest.keyClick(widget, key)
        elif input_type == 1:
            QTest.mouseDClick(widget, Qt.LeftButton, pos=point)
            QTest.mouseRelease(widget, Qt.LeftButton, pos=point)
        elif input_type == 2:
            angle_delta, modifiers = QPoint(0, self.rng.choice((-240, 240))), Qt.ControlModifier
            positions = QPointF(point), QPointF(widget.mapToGlobal(point))
            wheel = QWheelEvent(
                *positions, QPoint(), angle_delta, Qt.NoButton, modifiers, Qt.NoScrollPhase, False
            )
            QApplication.sendEvent(widget, wheel)
        elif input_type == 3:
            QTest.mouseMove(widget, point)
            event = QHelpEvent(QEvent.ToolTip, point, widget.mapToGlobal(point))
            QApplication.sendEvent(widget, event)
        else:
            self.drag_mouse(widget)

    def change_agent(self):
        box = self.workbench.playback.agent_panel.agent_box
        box.setCurrentIndex(self.rng.choice((0, self.rng.randrange(box.count()))))

    def change_comparison(self):
        comparison, index = self.workbench.comparison.controller, self.rng.randrange(4)
        self.rng.choice(
            (
                partial(comparison.add_agent, self.rng.choice(list(AGENTS))),
                comparison.duplicate_selected,
                partial(comparison.select_run, index),
                partial(comparison.remove_run, index),
            )
        )()

    def open_maze_or_file(self):
        if (files := sorted(self.directory.iterdir())) and self.rng.random() < 0.5:
            self.window.file_dispatcher.open_file(self.rng.choice(files))
        else:
            self.workbench.document.request_open(self.rng.choice(list_library_entries()).maze)

    def move_dock(self):
        dock = self.rng.choice(list(self.window.dock_layout.docks.values()))
        self.rng.choice(
            (dock.toggle_floating, dock.close, dock.bring_to_front, dock.bring_to_front)
        )()

    def answer_dialog(self):
        """Close the open popup, or operate the open modal dialog."""
        if popup := QApplication.activePopupWidget():
            popup.close()
        elif dialog := QApplication.activeModalWidget():
            if dialog is self.workbench.exports.progress_dialog and self.rng.random() > 0.01:
                return  # so that some exports finish
            buttons = [b for b in dialog.findChildren(QAbstractButton) if b.isVisible()]
            if self.rng.random() < 0.4:
                QTimer.singleShot(0, dialog, lambda: self.operate_control(dialog))
            elif buttons:
                QTimer.singleShot(0, dialog, self.rng.choice(buttons).click)
            else:
                dialog.close()

    def choose_save_path(self, title, name, file_types):
        return self.directory / Path(name).with_suffix(self.rng.choice(list(file_types))).name


def assert_no_dialog():
    dialog = QApplication.activeModalWidget()
    assert not dialog, (dialog.windowTitle(), dialog.findChildren(QAbstractButton))


def test_random_input_raises_no_exception(workbench, qtbot, tmp_path, monkeypatch, pytestconfig):
    driver = RandomDriver(workbench, qtbot, tmp_path, pytestconfig.getoption("user_seed"))
    exceptions = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workbench.window.file_dispatcher, "ask_save_path", driver.choose_save_path)
    # The wrappers of a static dialog's buttons outlive them, and using one can crash PySide.
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "tables"), ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: ("", ""))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([], ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "")
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda _: True)
    monkeypatch.setattr(traceback, "print_exception", exceptions.append)
    dialog_timer = QTimer(interval=3)
    dialog_timer.timeout.connect(driver.answer_dialog)
    dialog_timer.start()
    for _ in range(pytestconfig.getoption("actions")):
        driver.perform_operation()
        qtbot.waitUntil(assert_no_dialog, timeout=20_000)
        if exceptions:
            raise exceptions[0]

    qtbot.waitUntil(lambda: workbench.document.request_open(load_maze("cheese")))
    dialog_timer.stop()
    workbench.session.replay_run(load_maze("cheese"), AgentConfiguration.from_name("usm"), 300)

    def assert_run_completed():
        assert getattr(workbench.controller.snapshot, "step", None) == 300

    qtbot.waitUntil(assert_run_completed, timeout=240_000)
    for window in QApplication.topLevelWidgets():
        if window is not workbench.window:
            window.close()

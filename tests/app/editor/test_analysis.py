import subprocess
import sys
from itertools import product

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from mazemind.app.editor.panels.library_item import METRICS_ROLE
from mazemind.app.maze_view import analysis_service
from mazemind.app.shell.identifiers import DockId
from mazemind.app.toolkit.number_format import format_step_count
from mazemind.app.toolkit.theme import get_colors
from mazemind.engine import load_maze
from mazemind.engine.analysis.group_names import assign_name_indices, format_group_name
from mazemind.engine.maze.model import CellType


@pytest.fixture
def metric_reader(driver, editor, qtbot):
    def read_metrics():
        qtbot.waitUntil(lambda: editor.analysis_service.analysis is not None, timeout=120_000)
        driver.view.grab()
        return {name: value.text() for name, value in editor.analysis_panel.value_labels.items()}

    editor.analysis_service.start_analysis()
    return read_metrics


def get_legend_texts(driver):
    return [
        entry.text
        for layer in driver.view.get_exported_layers()
        for entry in layer.get_legend_entries()
    ]


def test_metrics_update_after_edit(driver, editor, metric_reader):
    driver.open_maze("S..F", "moves: 4")
    assert (metric_reader()["shortest_path"], metric_reader()["random_walk"]) == ("3", "24")
    driver.press_keys("T")
    driver.drag_mouse((0, 2))
    assert editor.analysis_service.analysis is None
    assert (metric_reader()["shortest_path"], metric_reader()["random_walk"]) == ("2", "12")


def test_optimum_shows_both_bounds(driver, editor, metric_reader, qtbot):
    service = editor.analysis_service
    driver.document.open_maze(load_maze("cheese").with_rules(noise=0.3, slip=0.2))
    metric_reader()
    service.start_solver()
    qtbot.waitUntil(
        lambda: len(service.optima) == 2 and not service.pending_scores, timeout=120_000
    )
    analysis = service.analysis
    assert metric_reader()["optimum"] == f"{analysis.optimum_lower:.2f} to {analysis.optimum:.2f}"
    driver.document.open_maze(load_maze("4x3"))
    assert not service.optima
    qtbot.waitUntil(lambda: metric_reader()["value_lower"] == "0.745")
    assert "trap" not in editor.analysis_panel.summary_label.text()


def test_analysis_layers_update_during_stroke(driver, metric_reader, qtbot):
    driver.open_maze("....F")
    metric_reader()
    driver.press_keys("W")
    driver.drag_mouse((0, 2), release=False)
    qtbot.waitUntil(lambda: "Dead end" in get_legend_texts(driver))
    QTest.mouseRelease(
        driver.view, Qt.LeftButton, pos=driver.view.get_cell_position(0, 2).toPoint()
    )
    assert metric_reader()["stranded_cells"] == "2"


def test_analysis_layers_describe_traps_and_aliased_cells(driver, metric_reader):
    driver.open_maze(".←.F")
    assert (metric_reader()["traps"], metric_reader()["random_walk"]) == ("2", "infinite")
    assert "trap" in driver.view.describe_cell(0)
    driver.document.open_maze(load_maze("woods100"))
    metric_reader()
    driver.trigger_action("show_shortest_path")
    assert get_legend_texts(driver) == ["Shortest path: 3", "Aliased, needs memory"]
    assert "one of 2 aliased cells (A) that need memory" in driver.view.describe_cell(11)


def test_alias_labels_need_a_goal(driver, editor, qtbot, metric_reader):
    driver.open_maze("..... ..... .....")
    qtbot.waitUntil(lambda: editor.analysis_service.cell_analysis is not None, timeout=120_000)
    assert get_legend_texts(driver) == []
    driver.open_maze("F.... ..... .....")
    metric_reader()
    assert "Aliased" in get_legend_texts(driver)


def test_large_maze_is_analysed_only_after_a_stroke(
    driver, editor, qtbot, metric_reader, monkeypatch
):
    monkeypatch.setattr(analysis_service, "MAX_LIVE_CELLS", 5)
    service = editor.analysis_service
    driver.open_maze("F.... ..... .....")
    metric_reader()
    driver.press_keys("W")
    driver.drag_mouse((1, 1), (1, 3), release=False)
    qtbot.wait(100)
    assert service.cell_analysis.maze == driver.document.maze != driver.document.displayed_maze
    QTest.mouseRelease(
        driver.view, Qt.LeftButton, pos=driver.view.get_cell_position(1, 3).toPoint()
    )
    qtbot.waitUntil(lambda: service.cell_analysis.maze.grid[1, 2] == CellType.WALL)


def test_alias_letters_survive_unrelated_edit(driver, editor, metric_reader):
    driver.open_maze("F...... .###### .###### .###### .###### .######", "moves: 4")
    metric_reader()
    service, cells = editor.analysis_service, (3, 21)
    cell = max(cells, key=service.cell_analysis.group.__getitem__)
    (other_cell,) = set(cells) - {cell}
    assert "(B)" in driver.view.describe_cell(cell)
    driver.press_keys("W")
    driver.drag_mouse(*([(0, 2), (0, 6)] if other_cell == 3 else [(2, 0), (5, 0)]))
    metric_reader()
    assert service.cell_analysis.group[cell] == 0
    assert "(B)" in driver.view.describe_cell(cell)


def test_new_alias_group_takes_lowest_free_name():
    assert assign_name_indices([10, 20, 30], {}) == {10: 0, 20: 1, 30: 2}
    assert assign_name_indices([5, 30], {10: 0, 20: 1, 30: 2}) == {5: 0, 20: 1, 30: 2}


@pytest.mark.parametrize("size", [400, 700])
def test_alias_labels_leave_arrows_uncovered(driver, window, metric_reader, size):
    driver.open_maze("F" + "↖" * 6 + " ↖↖↖↖↖↖↖" * 3 + " ......." * 8)
    driver.view.setFixedSize(size, size)
    metric_reader()
    labelled = driver.view.grab().toImage()
    driver.trigger_action("show_aliased_cells")
    plain, arrow_color = driver.view.grab().toImage(), get_colors().arrow
    center, radius = driver.view.get_cell_position(2, 3).toPoint(), int(driver.view.camera.zoom / 2)
    points = [center + QPoint(*offset) for offset in product(range(-radius, radius), repeat=2)]
    changed = [point for point in points if labelled.pixel(point) != plain.pixel(point)]
    assert changed
    assert all(plain.pixelColor(point) != arrow_color for point in changed)


def test_rules_panel_commits_undoable_edits(driver, editor, window, metric_reader):
    panel = editor.rules_panel
    window.get_dock(DockId.RULES).bring_to_front()
    QTest.keyClick(panel.form.fields["moves"], Qt.Key_Down)
    panel.text_fields["name"].setFocus()
    QTest.keyClicks(panel.text_fields["name"], "Wax [*] <b>")
    driver.queue_dialog_replies("Cancel")
    assert not window.close()
    assert (driver.document.maze.rules.moves, driver.document.title) == (4, "Wax [*] <b>")
    driver.trigger_action("undo")
    driver.trigger_action("undo")
    assert (panel.form.settings.moves, panel.text_fields["name"].text()) == (8, "")


def test_library_panel_filters_and_opens_maze(driver, editor, metric_reader, qtbot):
    library = editor.library_panel
    QTest.keyClicks(library.filter_field, "CHEESE classic")
    qtbot.waitUntil(lambda: not library.task.is_busy, timeout=120_000)
    assert "optimum 4.1 steps" in library.maze_list.currentItem().data(METRICS_ROLE)
    QTest.keyClick(library.filter_field, Qt.Key_Return)
    assert driver.document.maze == load_maze("cheese")
    QTest.keyClicks(library.filter_field, "zzz")
    assert library.no_match_label.isVisible()
    assert not library.open_button.isEnabled()


def test_formatters_return_group_names_and_step_counts():
    assert [format_group_name(n) for n in (0, 25, 26, 701, 702)] == ["A", "Z", "AA", "ZZ", "AAA"]
    numbers = (4.0, 11.487, 868.7, 12345.6, 3.21e15)
    assert [format_step_count(n) for n in numbers] == ["4", "11.49", "868.7", "12,346", "3.21e15"]
    assert [format_step_count(n) for n in (997_263_777, 999_999_999)] == [
        "997 million",
        "1 billion",
    ]


def test_editor_defers_slow_imports():
    script = """
import sys
from PySide6.QtWidgets import QApplication, QToolBar
from mazemind.app.editor.editor import Editor
from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.maze_view.document import MazeDocument
from mazemind.app.maze_view.view import MazeView
from mazemind.app.shell.main_window import MainWindow
from mazemind.engine import load_maze
app, window, document = QApplication(), MainWindow(), MazeDocument(load_maze("world1"))
editor = Editor(window, MazeView(document), AnalysisService(document), QToolBar())
window.grab()
print(*{"numba", "scipy", "PIL", "matplotlib"} & set(sys.modules))
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert result.stdout.strip() == b""

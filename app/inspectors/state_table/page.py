"""The state table, with its selection synchronised with the maze view."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QHeaderView, QTableView, QVBoxLayout, QWidget

from mazemind.app.inspectors.state_table.model import (
    NO_INDICES,
    STATE_COLUMN,
    StateDelegate,
    StateTableModel,
    TableSnapshot,
    read_tables,
)
from mazemind.app.maze_view.layers import TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.runtime.context import RunHandle
from mazemind.app.toolkit.settings_form import ComboBox
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.app.toolkit.widgets import create_label, fill_layout, set_accessible_text
from mazemind.engine.simulation.simulation import Simulation

ROW_HEIGHT, STATE_COLUMN_WIDTH = 30, 72
NO_RUN_MESSAGE = "Waiting for a run"


class StateCellsLayer(Layer):
    """Highlights the cells in which the selected state was observed."""

    z_order = 20
    cells = NO_INDICES

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if self.cells.size and self.cells.max() < scene.maze.grid.size:
            is_observed = np.zeros(scene.maze.grid.size, np.bool_)
            is_observed[self.cells] = True
            palette = TRANSPARENT, with_opacity(get_colors().accent, 0.4)
            scene.fill_cells(painter, is_observed, palette)

    def get_legend_entries(self) -> list[LegendEntry]:
        color = with_opacity(get_colors().accent, 0.4)
        return [LegendEntry("Selected state", color)] if self.cells.size else []

    def describe_cell(self, cell: int) -> str:
        return "in the selected state" if cell in self.cells else ""


class StateTablePage(QWidget):
    def __init__(self, run: RunHandle) -> None:
        super().__init__()
        self._maze_view = run.view
        self._selected_cell: int | None = None
        self._selected_state: int | None = None
        self._scrolled_cell: int | None = None  # the cell whose states were last scrolled to
        self.layer, self.model = StateCellsLayer(), StateTableModel(self)
        self.table_choice = set_accessible_text(ComboBox(), "Table", "The agent's table to show.")
        self.table_choice.setMinimumContentsLength(12)
        self.caption = create_label(NO_RUN_MESSAGE, "muted")
        self.caption.setMinimumWidth(1)
        tip = "Keep the agent's current state in view."
        self.follow_box = set_accessible_text(QCheckBox("Follow"), "Follow", tip)
        self.follow_box.setChecked(True)
        self.view = self._create_view()
        top_row = fill_layout(QHBoxLayout(), self.table_choice, (self.caption, 1), self.follow_box)
        fill_layout(QVBoxLayout(self), top_row, self.view, margins=(4, 4, 4, 4), spacing=4)

        run.view.add_layer(self.layer)
        self._subscription = run.controller.subscribe(self._read_tables, self._show_tables, self)
        run.controller.run_cleared.connect(self._clear_tables)
        run.view.cell_selected.connect(self._on_cell_selected)
        self.view.selectionModel().selectionChanged.connect(self._on_state_selected)
        self.view.verticalScrollBar().actionTriggered.connect(self._stop_following)
        self.table_choice.activated.connect(self._refresh_view)
        self.follow_box.clicked.connect(self._on_follow_clicked)

    def _create_view(self) -> QTableView:
        tip = "One row per state. Select one to highlight its cells. Greedy actions are underlined."
        view = set_accessible_text(QTableView(showGrid=False), "States", tip)
        view.setModel(self.model)
        view.setItemDelegate(StateDelegate(view, self.model))
        view.setSelectionBehavior(view.SelectionBehavior.SelectRows)
        view.setSelectionMode(view.SelectionMode.SingleSelection)
        view.setTabKeyNavigation(False)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        header = view.horizontalHeader()
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        header.setMinimumSectionSize(32)
        header.setHighlightSections(False)
        header.setSectionsClickable(False)
        return view

    def hideEvent(self, event: object) -> None:
        self._highlight_cells(NO_INDICES)

    def _read_tables(self, sim: Simulation) -> TableSnapshot | None:
        return read_tables(sim, self._selected_cell, self._selected_state)

    def _show_tables(self, snapshot: TableSnapshot | None) -> None:
        names, choice = list(snapshot.tables) if snapshot else [], self.table_choice
        if snapshot and names != list(map(choice.itemText, range(choice.count()))):
            choice.clear()
            choice.addItems(names)
        choice.setEnabled(len(names) > 1)
        self.model.set_table(snapshot, choice.currentText())
        self.view.viewport().update()
        self.view.horizontalHeader().viewport().update()
        self._highlight_cells(snapshot.state_cells if snapshot and self.isVisible() else NO_INDICES)
        if snapshot is None:
            self.caption.setText("Not recorded at this step")
            return
        self.view.horizontalHeader().setSectionResizeMode(
            STATE_COLUMN, QHeaderView.ResizeMode.Fixed
        )
        self.view.setColumnWidth(STATE_COLUMN, STATE_COLUMN_WIDTH)
        is_unvisited = snapshot.selected_cell is not None and not snapshot.cell_states.size
        text = f"{snapshot.state_noun.capitalize()}: {len(self.model.values):,}"
        self.caption.setText(text + " · none for that cell" * is_unvisited)
        if snapshot.cell_states.size and snapshot.selected_cell != self._scrolled_cell:
            self._scrolled_cell = snapshot.selected_cell
            self._stop_following()
            self._scroll_to_row(int(snapshot.cell_states[0]))
        elif self.follow_box.isChecked():
            self._scroll_to_row(snapshot.current_state)

    def _scroll_to_row(self, row: int) -> None:
        view = self.view
        view.updateGeometries()  # extends the scroll range to newly inserted rows
        if not 0 <= view.rowViewportPosition(row) <= view.viewport().height() - ROW_HEIGHT:
            view.scrollTo(self.model.index(row, STATE_COLUMN), view.ScrollHint.PositionAtCenter)

    def _highlight_cells(self, cells: NDArray[np.intp]) -> None:
        if not np.array_equal(cells, self.layer.cells):
            self.layer.cells = cells
            self._maze_view.invalidate_layer(self.layer)

    def _clear_tables(self) -> None:
        self._show_tables(None)
        self.caption.setText(NO_RUN_MESSAGE)

    def _refresh_view(self) -> None:
        self._show_tables(self.model.snapshot)

    def _stop_following(self) -> None:
        self.follow_box.setChecked(False)

    def _on_follow_clicked(self, is_checked: bool) -> None:
        if is_checked:
            self.view.clearSelection()
            self._refresh_view()

    def _on_cell_selected(self, cell: int | None) -> None:
        self._selected_cell, self._scrolled_cell = cell, None
        if cell is not None:
            self.view.clearSelection()
        self._subscription.refresh()

    def _on_state_selected(self) -> None:
        rows = self.view.selectionModel().selectedRows()
        self._selected_state = rows[0].row() if rows else None
        if rows:
            self._stop_following()
            self._maze_view.select_cell(None)
        self._subscription.refresh()

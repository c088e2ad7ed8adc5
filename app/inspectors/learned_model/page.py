"""The inspector page for a learned model."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QHeaderView, QTableView, QVBoxLayout, QWidget

from mazemind.app.inspectors.learned_model.layer import ModelLayer
from mazemind.app.inspectors.learned_model.pair_list import (
    MAX_PAIRS,
    ROW_HEIGHT,
    PairDelegate,
    PairModel,
)
from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.runtime.context import RunHandle
from mazemind.app.shell.identifiers import ActionId, MenuId
from mazemind.app.shell.main_window import MainWindow
from mazemind.app.toolkit.settings_form import ComboBox
from mazemind.app.toolkit.widgets import create_label, set_accessible_text
from mazemind.engine.agents.mapper.outputs import TERMINAL_COUNT
from mazemind.engine.agents.mapper.traces import NONE
from mazemind.engine.inspection.events import describe_event
from mazemind.engine.inspection.learned_model.comparison import ModelComparison, compare_model
from mazemind.engine.inspection.learned_model.distinguishing_sequences import StatePath
from mazemind.engine.text import format_count
from mazemind.engine.unique import find_unique

HISTORY, SUFFIX = range(2)  # the items of `sequence_choice`


class ModelPage(QWidget):
    """Summarises the model, and lists each pair of aliased states with what distinguishes them."""

    def __init__(self, window: MainWindow, run: RunHandle, analysis: AnalysisService) -> None:
        super().__init__()
        self._view, self._session = run.view, run.session
        self._selected_pair: list[int] | None = None
        self._alias_action = window.get_action(ActionId.SHOW_ALIASED_CELLS)
        self._is_active = self._is_updating = self._has_hidden_aliases = False
        self.layer, self.model = ModelLayer(), PairModel(self)
        self.summary, self.heading = create_label(wrap=True), create_label()
        self.belief_label = create_label(role="muted", wrap=True)
        self.event_label = create_label(role="muted", wrap=True)
        self.notice = create_label(role="muted", wrap=True)
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.sequence_choice = set_accessible_text(
            ComboBox(),
            "Distinguish by",
            "Show the shortest history that ends in one state and cannot end in the other, "
            "or the shortest action sequence after which their percepts differ.",
        )
        self.sequence_choice.addItems(("history", "next actions"))
        self.table = self._create_table()
        self._build_layout()

        self._view.add_layer(self.layer)
        tip = "Show the learned states and transitions over the maze"
        self.layer_action = window.add_action(
            "mapper_model", MenuId.VIEW, "Learned model", self._update_layer, tip=tip, checked=True
        )
        self._subscription = run.controller.subscribe(
            lambda sim: compare_model(sim, analysis.name_indices_by_code),
            self._set_model,
            interval=0.05,
        )
        analysis.cell_analysis_changed.connect(self._subscription.refresh)
        run.controller.run_cleared.connect(self._set_model)
        run.session.configuration_changed.connect(self._on_configuration_changed)
        self._view.cell_selected.connect(self._refresh_page)
        self.sequence_choice.currentIndexChanged.connect(self._refresh_page)
        self.table.selectionModel().selectionChanged.connect(self._on_selection_changed)
        self._on_configuration_changed()

    def _create_table(self) -> QTableView:
        tip = "Select a pair to show its sequences on the maze. Select a cell to filter the pairs."
        table = set_accessible_text(QTableView(showGrid=False), "Aliased pairs", tip)
        table.setTabKeyNavigation(False)
        table.setFrameShape(QFrame.Shape.NoFrame)
        table.setModel(self.model)
        table.setItemDelegate(PairDelegate(table))
        table.setSelectionMode(table.SelectionMode.SingleSelection)
        table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
        table.setVerticalScrollMode(table.ScrollMode.ScrollPerPixel)
        table.horizontalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(ROW_HEIGHT)
        return table

    def _build_layout(self) -> None:
        heading_row, layout = QHBoxLayout(), QVBoxLayout(self)
        heading_row.addWidget(self.heading)
        heading_row.addWidget(self.sequence_choice, 1)
        layout.setContentsMargins(8, 6, 8, 4)
        layout.setSpacing(4)
        layout.addWidget(self.summary)
        layout.addWidget(self.belief_label)
        layout.addWidget(self.event_label)
        layout.addLayout(heading_row)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.notice, 1)

    def _on_configuration_changed(self, _: object = None) -> None:
        is_active = self._session.configuration.agent_class.has_learned_model
        # State names replace the maze's alias-group letters, which would overlap them.
        if is_active and not self._is_active:
            self._has_hidden_aliases = self._alias_action.isChecked()
            self._alias_action.setChecked(False)
        elif self._has_hidden_aliases and not is_active:
            self._has_hidden_aliases = False
            self._alias_action.setChecked(True)
        self._is_active = is_active
        self.layer_action.setVisible(is_active)
        self._subscription.set_enabled(is_active)
        self._refresh_page()

    def _refresh_page(self, _: object = None) -> None:
        self._set_model(self.model.comparison)

    def _set_model(self, comparison: ModelComparison | None = None) -> None:
        comparison = comparison if self._is_active else None
        self._is_updating = True
        shows_suffixes = self.sequence_choice.currentIndex() == SUFFIX
        self.model.set_comparison(comparison, self._view.selected_cell, shows_suffixes)
        rows = np.flatnonzero((self.model.pairs == (self._selected_pair or NONE)).all(1))
        if not rows.size:
            self.table.clearSelection()
        elif not self.table.selectionModel().isRowSelected(int(rows[0])):
            self.table.selectRow(int(rows[0]))
        self._is_updating = False

        pair_count = len(self.model.pairs)
        self.summary.setText(_describe_model(comparison) if comparison else "")
        self.belief_label.setText(_describe_belief(comparison) if comparison else "")
        event = comparison.latest_event if comparison else None
        self.event_label.setText(f"Step {event.step:,}. {describe_event(event)}." if event else "")
        self.event_label.setVisible(event is not None)
        prefix, noun = ("The first ", "pair") if pair_count == MAX_PAIRS else ("", "aliased pair")
        self.heading.setText(f"{prefix}{format_count(pair_count, noun)}, distinguished by")
        self.notice.setText(
            "No states are aliased yet. Each aliased pair will be listed here, "
            "with the shortest history that distinguishes its states."
            if comparison
            else "The learned model is not available at this step."
        )
        for widget in (self.heading, self.sequence_choice, self.table):
            widget.setVisible(pair_count > 0)
        self.notice.setVisible(not pair_count)
        self._update_layer()

    def _on_selection_changed(self) -> None:
        if not self._is_updating:
            rows = self.table.selectionModel().selectedRows()
            self._selected_pair = self.model.pairs[rows[0].row()].tolist() if rows else None
            self._update_layer()

    def _update_layer(self, _: object = None) -> None:
        model, rows = self.model, self.table.selectionModel().selectedRows()
        self.layer.comparison = model.comparison if self.layer_action.isChecked() else None
        self.layer.paths = ()
        if model.comparison and rows:
            row = rows[0].row()
            self.layer.paths = tuple(
                _trace_cells(model.comparison, path or StatePath((state,)), model.shows_suffixes)
                for state, path in zip(model.pairs[row], model.get_paths(row), strict=True)
            )
        self._view.invalidate_layer(self.layer)


def _trace_cells(comparison: ModelComparison, path: StatePath, is_suffix: bool) -> list[int]:
    """Return the true cells of `path`, beginning at the state that it distinguishes."""
    cells = comparison.trace_cells(path.states[0], path.actions)
    return cells if is_suffix else cells[::-1]


def _describe_model(comparison: ModelComparison) -> str:
    cell_count = len(find_unique(comparison.cell))
    states = format_count(len(comparison.model.output) - TERMINAL_COUNT, "state")
    merges = format_count(int(comparison.is_wrong_merge.sum()), "wrong merge")
    duplicate_count = len(comparison.state) - len(find_unique(comparison.hidden_state))
    duplicates = format_count(duplicate_count, "duplicate")
    return f"{states} for {format_count(cell_count, 'cell')}: {merges}, {duplicates}"


def _describe_belief(comparison: ModelComparison) -> str:
    unknown = format_count(
        int((comparison.model.transition[TERMINAL_COUNT:] == NONE).sum()), "transition"
    )
    belief = comparison.model.belief
    states = format_count(int(np.count_nonzero(belief)), "state")
    text = f"{unknown} unexplored. The belief holds {states}"
    return (
        f"{text}; the most probable has {belief.max():.0%}."
        if 0 < belief.max() < 0.995
        else f"{text}."
    )

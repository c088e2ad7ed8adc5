"""The Distinctions panel: the learned splits and the missing distinctions."""

import numpy as np
from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QTableView, QVBoxLayout, QWidget

from mazemind.app.inspectors.usm.distinction_list import (
    MARGINS,
    DistinctionDelegate,
    DistinctionListModel,
    ListQuery,
    QueryResult,
    SortOrder,
    get_row_height,
    run_query,
)
from mazemind.app.inspectors.usm.distinction_table import TableHeader
from mazemind.app.inspectors.usm.page import create_toggle
from mazemind.app.inspectors.usm.selection import DistinctionsCache, SelectionModel
from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.runtime.controller import Controller
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.history_glyphs import create_status_icon
from mazemind.app.toolkit.settings_form import ComboBox
from mazemind.app.toolkit.theme import connect_theme_changed
from mazemind.app.toolkit.widgets import create_label, fill_layout, set_accessible_text
from mazemind.engine.inspection.usm.distinctions import Distinction, Distinctions, DistinctionStatus
from mazemind.engine.simulation.simulation import Simulation

FILTER_TOOLTIPS = {
    DistinctionStatus.NEEDED: "Show the splits that separate cells with different optimal actions.",
    DistinctionStatus.REDUNDANT: "Show the splits that the maze does not require.",
    DistinctionStatus.MISSING: "Show the aliased cells that the agent does not yet distinguish.",
}
NO_TREE_MESSAGE = "The splits of a suffix tree are listed here, for usm-plus, usm and gusm."
NO_MATCH_MESSAGE = "No distinction matches. Clear the search, or enable more filters above."
NO_DISTINCTION_MESSAGE = (
    "The agent has made no split, and this maze requires none: no aliased cells on a shortest "
    "path have different optimal actions. World 1 in the library has two that do."
)


class DistinctionsPanel(QWidget):
    def __init__(
        self,
        controller: Controller,
        selection: SelectionModel,
        cache: DistinctionsCache,
        analysis_service: AnalysisService,
    ) -> None:
        super().__init__()
        self._controller, self._selection, self._cache = controller, selection, cache
        self._analysis_service, self._is_syncing = analysis_service, False
        self._distinctions: Distinctions | None = None
        self.task = BackgroundTask(self)  # value iteration and text search would block the worker
        self.filter_buttons = {
            status: create_toggle(str(status), tip, is_checked=True)
            for status, tip in FILTER_TOOLTIPS.items()
        }
        self.search_box = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        tip = "Show the entries that contain all these words. Type left or north-east for an arrow."
        set_accessible_text(self.search_box, "Search the distinctions", tip)
        self.order_choice = set_accessible_text(ComboBox(), "Order", "The sort order of splits.")
        self.order_choice.addItems(list(SortOrder))
        self.order_choice.setMinimumContentsLength(9)
        tip = "Seek to the step of the selected split, as a double-click or Enter on an entry does."
        self.seek_button = set_accessible_text(QPushButton("Go to step"), "Go to step", tip)
        self.model = DistinctionListModel(self)
        self.table = self._create_table()
        self._header = TableHeader(self.table.viewport(), MARGINS)
        self.shortfall_label = create_label(role="notice", wrap=True)
        self.empty_label = create_label(role="muted", wrap=True)
        self.empty_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.empty_label.setMargin(20)
        filters = *self.filter_buttons.values(), None
        search = (self.search_box, 1), self.order_choice, self.seek_button
        rows = [fill_layout(QHBoxLayout(), *row, margins=(4, 0, 4, 0)) for row in (filters, search)]
        body = self.shortfall_label, self._header, (self.table, 1), (self.empty_label, 1)
        fill_layout(QVBoxLayout(self), *rows, *body, margins=(0, 3, 0, 0), spacing=4)

        controller.subscribe(self._read_distinctions, self._set_distinctions, self, interval=0.5)
        controller.run_cleared.connect(self._set_distinctions)
        analysis_service.analysis_changed.connect(self._show_shortfall)
        self.task.succeeded.connect(self._show_result)
        self.task.failed.connect(controller.failed)
        selection.changed.connect(self._on_selection_changed)
        for button in self.filter_buttons.values():
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setIconSize(QSize(15, 15))
            button.setMinimumWidth(40)
            button.toggled.connect(self._on_query_changed)
        self.search_box.textChanged.connect(self._on_query_changed)
        self.order_choice.currentIndexChanged.connect(self._on_query_changed)
        self.table.selectionModel().currentChanged.connect(self._select_entry)
        self.table.clicked.connect(self._select_entry)
        self.table.activated.connect(self._seek_to_entry)
        self.seek_button.clicked.connect(self._seek_to_entry)
        connect_theme_changed(self._update_icons)
        self._update_icons()
        self._set_distinctions()

    def _create_table(self) -> QTableView:
        """Use a one-column table, because a `QListView` lays out every row on each change."""
        table = QTableView(showGrid=False)
        table.setTabKeyNavigation(False)
        table.setFrameShape(table.Shape.NoFrame)
        table.setAccessibleName("Distinctions")
        table.setModel(self.model)
        table.setItemDelegate(DistinctionDelegate(table))
        table.setSelectionMode(table.SelectionMode.SingleSelection)
        table.setVerticalScrollMode(table.ScrollMode.ScrollPerPixel)
        table.setAutoScroll(False)
        (header := table.horizontalHeader()).hide()
        header.setSectionResizeMode(header.ResizeMode.Stretch)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(get_row_height(self.fontMetrics()))
        return table

    def _update_icons(self) -> None:
        for status, button in self.filter_buttons.items():
            button.setIcon(create_status_icon(status))

    def _build_query(self) -> ListQuery:
        statuses = [status for status, button in self.filter_buttons.items() if button.isChecked()]
        if DistinctionStatus.NEEDED in statuses and DistinctionStatus.REDUNDANT in statuses:
            statuses.append(DistinctionStatus.LATER)
        order = list(SortOrder)[self.order_choice.currentIndex()]
        return ListQuery(tuple(statuses), order, self.search_box.text())

    def _on_query_changed(self) -> None:
        self.table.scrollToTop()
        self._submit_query()

    def _read_distinctions(self, sim: Simulation) -> Distinctions | None:
        return self._cache.get_distinctions(sim) if sim.agent.has_suffix_tree else None

    def _set_distinctions(self, distinctions: Distinctions | None = None) -> None:
        """A running query is not superseded, or a fast run would never let one finish."""
        self._distinctions = distinctions
        if distinctions is None:
            self.task.cancel()
            self._show_result(None)
        elif not self.task.is_busy:
            self._submit_query()

    def _submit_query(self) -> None:
        if (distinctions := self._distinctions) is not None:
            self.task.submit(
                run_query, distinctions, self._build_query(), self.task.raise_if_cancelled
            )

    def _show_result(self, result: QueryResult | None) -> None:
        self._is_syncing = True
        self.model.set_result(result)
        self._is_syncing = False
        for status, button in self.filter_buttons.items():
            count = result.distinctions.count_by_status(status) if result else 0
            button.setText(f"{count:,} {status!s}")
        for control in (*self.filter_buttons.values(), self.search_box, self.order_choice):
            control.setEnabled(result is not None)
        message = NO_MATCH_MESSAGE if result and result.distinctions else NO_DISTINCTION_MESSAGE
        self.empty_label.setText(message if result else NO_TREE_MESSAGE)
        self.empty_label.setVisible(not self.model.rowCount())
        self.table.setVisible(bool(self.model.rowCount()))
        self._header.setVisible(bool(self.model.rowCount()))
        self._show_shortfall()
        self._sync_current_row()
        if result and result.distinctions is not self._distinctions:
            self._submit_query()

    def _show_shortfall(self) -> None:
        result, analysis, text = self.model.result, self._analysis_service.analysis, ""
        if result and analysis:
            text = result.distinctions.describe_shortfall(analysis)
        self.shortfall_label.setText(text)
        self.shortfall_label.setVisible(bool(text))

    def _find_selected_row(self) -> int:
        """Return the row of the selected history, or -1."""
        result, (suffix, index) = self.model.result, self._selection.current
        if result is None or not suffix:
            return -1
        if index is None:
            distinctions = result.distinctions
            missing = enumerate(distinctions.splits.score.missing, len(distinctions.events))
            index = next((i for i, entry in missing if entry.percept == suffix[0]), -1)
        return int(next(iter(np.flatnonzero(result.indices == index)), -1))

    def _sync_current_row(self) -> None:
        self._is_syncing = True
        if (row := self._find_selected_row()) < 0:
            self.table.selectionModel().clear()
        else:
            self.table.setCurrentIndex(self.model.index(row))
        self._is_syncing = False
        entry = self._get_current_entry()
        self.seek_button.setEnabled(entry is not None and entry.step is not None)

    def _on_selection_changed(self) -> None:
        self._sync_current_row()
        self.table.scrollTo(self.table.currentIndex())

    def _get_current_entry(self) -> Distinction | None:
        return self.model.get_entry(self.table.currentIndex().row())

    def _select_entry(self, index: QModelIndex) -> None:
        if not self._is_syncing and (entry := self.model.get_entry(index.row())):
            self._selection.select_history(entry.suffix, entry.event_index)

    def _seek_to_entry(self) -> None:
        if (entry := self._get_current_entry()) and entry.step is not None:
            self._controller.seek(entry.step)

"""The Library panel: the user's mazes and the built-in ones, with the open maze highlighted."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from mazemind.app.editor.panels.library_item import (
    ENTRY_ROLE,
    IS_OPEN_ROLE,
    METRICS_ROLE,
    LibraryItemDelegate,
    MazeEntry,
)
from mazemind.app.editor.panels.user_mazes import UserMazes
from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.maze_view.document import MazeDocument
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.icons import load_icon
from mazemind.app.toolkit.number_format import format_step_count
from mazemind.app.toolkit.widgets import (
    create_label,
    fill_layout,
    format_tooltip,
    set_accessible_text,
)
from mazemind.engine.environment.scores import Score
from mazemind.engine.formats.library import list_library_entries
lazy from mazemind.engine.analysis import analyse


class LibraryPanel(QWidget):
    maze_activated = Signal(object)  # the built-in Maze to open
    file_activated = Signal(object)  # the Path to open

    def __init__(
        self, document: MazeDocument, service: AnalysisService, user_mazes: UserMazes
    ) -> None:
        super().__init__()
        self._document, self._service, self._user_mazes = document, service, user_mazes
        self._opened_maze = document.maze  # before any edits
        self._has_requested_metrics = self._has_requested_files = False
        self.task = BackgroundTask(self)
        self.task.progressed.connect(self._on_metrics_computed)
        service.started.connect(self._request_metrics)
        service.solver_started.connect(self._on_solver_started)

        self.filter_field = field = QLineEdit(placeholderText="Filter")
        set_accessible_text(field, "Filter", "Show only the mazes that match all these words.")
        field.addAction(load_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
        field.textChanged.connect(self._apply_filter)
        field.returnPressed.connect(self._open_current_item)
        self.open_button = QPushButton("Open")
        set_accessible_text(self.open_button, "Open", "Open the selected maze.")
        self.open_button.clicked.connect(self._open_current_item)
        self.no_match_label = create_label("No maze matches the filter.", "muted")
        self.maze_list = view = QListWidget()
        view.setAccessibleName("Mazes")
        view.setItemDelegate(LibraryItemDelegate(view))
        view.setResizeMode(QListWidget.ResizeMode.Adjust)
        view.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        view.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        view.viewport().setAttribute(Qt.WidgetAttribute.WA_Hover)
        view.itemActivated.connect(self._open_current_item)
        view.currentItemChanged.connect(self._update_actions)
        self.remove_action = QAction("Remove from the library", view)
        self.remove_action.triggered.connect(self._remove_current_item)
        view.addAction(self.remove_action)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._built_in_items = [
            _create_item(MazeEntry(entry.name, entry.maze, entry.description))
            for entry in list_library_entries()
        ]
        for item in self._built_in_items:
            view.addItem(item)
        header = fill_layout(QHBoxLayout(), (field, 1), self.open_button)
        fill_layout(QVBoxLayout(self), header, self.no_match_label, view, margins=(8, 8, 4, 4))

        user_mazes.changed.connect(self._show_user_mazes)
        document.opened.connect(self._on_maze_opened)
        self._apply_filter()

    def showEvent(self, event: QShowEvent) -> None:
        self._request_metrics()
        if not self._has_requested_files:
            self._has_requested_files = True
            self._user_mazes.load_entries()

    def _request_metrics(self) -> None:
        if self._service.is_running and self.isVisible() and not self._has_requested_metrics:
            self._has_requested_metrics = True
            self.task.submit(self._compute_metrics)

    def _on_solver_started(self) -> None:
        self._has_requested_metrics = False
        self._request_metrics()

    def _compute_metrics(self) -> None:
        for index, entry in enumerate(list_library_entries()):
            analysis = analyse(entry.maze)
            size = f"{analysis.width}×{analysis.height} · {analysis.aliased_cells} aliased"
            optimum = "…"  # compiling the solver on this thread would stall the window
            if analysis.exact_optimum or self._service.is_solver_compiled:
                bounds = analysis.compute_optimum(
                    Score.STEPS_TO_GOAL, lambda _: self.task.raise_if_cancelled()
                )
                optimum = format_step_count(bounds.upper)
            self.task.report_progress((index, f"{size}\noptimum {optimum} steps"))

    def _on_metrics_computed(self, result: tuple[int, str]) -> None:
        self._built_in_items[result[0]].setData(METRICS_ROLE, result[1])

    def _show_user_mazes(self) -> None:
        while self.maze_list.count() > len(self._built_in_items):
            self.maze_list.takeItem(0)
        for row, entry in enumerate(self._user_mazes.entries):
            self.maze_list.insertItem(row, _create_item(entry))
        self._apply_filter()

    def _on_maze_opened(self) -> None:
        self._opened_maze = self._document.maze
        self._apply_filter()

    def _is_open(self, entry: MazeEntry) -> bool:
        path = self._document.path
        return entry.path == path and (path is not None or entry.maze == self._opened_maze)

    def _apply_filter(self) -> None:
        """Hide the mazes that do not match. Select the open maze, or else the first match."""
        terms, matches = self.filter_field.text().casefold().split(), []
        for item in map(self.maze_list.item, range(self.maze_list.count())):
            entry = item.data(ENTRY_ROLE)
            text = f"{entry.name} {entry.maze.name} {entry.description} {entry.maze.source}"
            item.setHidden(not all(term in text.casefold() for term in terms))
            item.setData(IS_OPEN_ROLE, self._is_open(entry))
            if not item.isHidden():
                matches.append(item)
        preferred = matches if terms else [item for item in matches if item.data(IS_OPEN_ROLE)]
        self.maze_list.setCurrentRow(self.maze_list.row(preferred[0]) if preferred else -1)
        self.no_match_label.setVisible(not matches)
        self._update_actions()

    def _get_current_entry(self) -> MazeEntry | None:
        entry: MazeEntry | None = self.maze_list.currentIndex().data(ENTRY_ROLE)
        return entry

    def _update_actions(self) -> None:
        entry = self._get_current_entry()
        self.open_button.setEnabled(entry is not None)
        self.remove_action.setVisible(entry is not None and entry.path is not None)

    def _open_current_item(self) -> None:
        if (entry := self._get_current_entry()) and entry.path:
            self.file_activated.emit(entry.path)
        elif entry:
            self.maze_activated.emit(entry.maze)

    def _remove_current_item(self) -> None:
        if (entry := self._get_current_entry()) and entry.path:
            self._user_mazes.remove_path(entry.path)


def _create_item(entry: MazeEntry) -> QListWidgetItem:
    maze, item = entry.maze, QListWidgetItem(entry.title)
    size = f"{maze.width}×{maze.height}"
    item.setData(ENTRY_ROLE, entry)
    item.setData(METRICS_ROLE, f"{size} · your file\n{entry.name}" if entry.path else size)
    item.setData(Qt.ItemDataRole.AccessibleDescriptionRole, entry.description)
    lines = f"{entry.title} ({entry.path or entry.name})", maze.source, "Double-click to open."
    item.setToolTip(format_tooltip("\n".join(filter(None, lines))))
    return item

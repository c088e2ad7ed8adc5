"""Assembles the editor: the central widget, the File actions and the docks."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QApplication,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QStackedWidget,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from mazemind.app.editor.actions import EditorActions, Slot
from mazemind.app.editor.alias_layers import AliasGroupLayer, AliasHighlightLayer
from mazemind.app.editor.analysis_layers import AnalysisLayer, DeadEndLayer, ShortestPathLayer
from mazemind.app.editor.dialogs.generator import GeneratorDialog
from mazemind.app.editor.dialogs.maze_import import ImportDialog
from mazemind.app.editor.dialogs.preview import MazeDialog
from mazemind.app.editor.dialogs.size import SizeDialog
from mazemind.app.editor.layout_bar import LayoutBar
from mazemind.app.editor.palette import ToolPalette
from mazemind.app.editor.panels.analysis import AnalysisPanel
from mazemind.app.editor.panels.library import LibraryPanel
from mazemind.app.editor.panels.rules import RulesPanel
from mazemind.app.editor.panels.user_mazes import UserMazes
from mazemind.app.editor.persistence import DocumentSaver, is_save_target
from mazemind.app.editor.tools import Tool, ToolController
from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.maze_view.view import MazeView
from mazemind.app.shell.identifiers import ActionId, DockArea, DockId, MenuId, PageId, Workspace
from mazemind.app.shell.main_window import MainWindow
from mazemind.app.toolkit.icons import load_icon
from mazemind.app.toolkit.widgets import (
    create_label,
    fill_layout,
    set_accessible_text,
    wrap_in_scroll_area,
)
from mazemind.engine import formats
from mazemind.engine.errors import MazemindError
from mazemind.engine.formats.parsers.native import parse_maze

MAX_PASTED_UNKNOWN_SYMBOLS = 6  # text with more is prose, not a maze
TOGGLED_LAYERS: dict[str, type[AnalysisLayer]] = {
    ActionId.SHOW_ALIASED_CELLS: AliasGroupLayer,
    "show_dead_ends": DeadEndLayer,
    ActionId.SHOW_SHORTEST_PATH: ShortestPathLayer,
}


class Editor(QObject):
    """Adds `view` to the window's central area, and the menus, tools and docks that edit it.

    Nothing here imports numba before `analysis_service` starts.
    """

    def __init__(
        self, window: MainWindow, view: MazeView, service: AnalysisService, overlay_bar: QToolBar
    ) -> None:
        super().__init__(window)
        self.window, self.view, self.document = window, view, view.document
        self.analysis_service, self._overlay_bar = service, overlay_bar
        self.tools = ToolController(view)
        self.saver = DocumentSaver(window, self.tools)
        self.actions = EditorActions(window, self.tools, self.paste_clipboard)
        self._add_file_actions()
        self._add_central_widget()
        self._add_docks()
        view.hover_text_changed.connect(self._update_hint)
        self.tools.changed.connect(self._update_hint)
        self.document.status_changed.connect(self._update_status)
        self._update_hint()
        self._update_status()

    def open_file(self, path: Path) -> bool:
        """Open a file in any supported format, or a built-in maze by name."""
        if path.suffix.lower() == ".png":  # decoding a large image would stall the window
            return self._open_from_dialog(ImportDialog(self.window, path))
        parsed = formats.read_draft(path)
        if not parsed.is_native:
            return self._open_from_dialog(ImportDialog(self.window, parsed))
        if not self.saver.confirm_discard():
            return False
        if self.document.path == path.absolute():  # the confirmation may have saved this file
            parsed = formats.read_draft(path)
        save_path = path.absolute() if is_save_target(path) else None
        self.document.open_maze(parsed.build_maze(), save_path)
        return True

    def paste_clipboard(self) -> None:
        """Paste a bare grid at the cursor, open a maze with a header, or import another format."""
        text = QApplication.clipboard().text()
        has_header = ":" in text
        is_native_grid = not has_header and text == self.actions.copied_text
        try:
            maze = parse_maze(f"format: 2\n{text}" if is_native_grid else text)
        except MazemindError:
            self._import_text(text)
            return
        if has_header:
            self.document.request_open(maze)
        else:
            self.actions.select_tool(Tool.SELECT)
            self.tools.selection.paste_cells(maze.grid, self.tools.cursor)

    def offer_recovery(self) -> None:
        """Offer to open any recovery files. Call this once the window is visible."""
        self.saver.offer_recovery()

    def _open_from_dialog(self, dialog: MazeDialog) -> bool:
        maze = dialog.request_maze()
        return maze is not None and self.document.request_open(maze)

    def _import_text(self, text: str) -> None:
        try:
            parsed = formats.parse_text(text)
        except MazemindError as error:
            raise MazemindError(f"Cannot paste the clipboard. {error}") from None
        if len(parsed.ambiguous_symbols) > MAX_PASTED_UNKNOWN_SYMBOLS:
            raise MazemindError(f"Cannot paste the clipboard. {parsed.doubt}")
        self._open_from_dialog(ImportDialog(self.window, parsed))

    def _create_maze(self) -> None:
        if self._open_from_dialog(SizeDialog(self.window)):
            self.window.workspaces.select_workspace(Workspace.DRAW)
            self.actions.select_tool(Tool.WALL)
            self.actions.select_tool(Tool.BRUSH)

    def _generate_maze(self) -> None:
        self._open_from_dialog(GeneratorDialog(self.window, self.analysis_service))

    def _resize_maze(self) -> None:
        self.tools.finish_drag()
        self.document.begin_edit()  # pins the displayed maze while the dialog is open
        maze = SizeDialog(self.window, self.view.maze).request_maze()
        self.document.commit_edit(maze or self.view.maze, "resize")

    def _add_file_actions(self) -> None:
        window, saver, files = self.window, self.saver, self.window.file_dispatcher
        files.add_handler("Mazes", formats.FILE_SUFFIXES, self.open_file)

        def add_item(action_id: str, text: str, slot: Slot, key: str, icon: str, tip: str) -> None:
            window.add_action(action_id, MenuId.FILE, text, slot, icon=icon, shortcut=key, tip=tip)

        add_item("new_maze", "&New…", self._create_maze, "Ctrl+N", "new", "Create an empty maze.")
        tip = "Generate a maze from a seed."
        add_item("generate_maze", "&Generate…", self._generate_maze, "Ctrl+G", "generate", tip)
        tip = "Open a maze in any supported format, or a saved run."
        add_item("open_file", "&Open…", files.show_open_dialog, "Ctrl+O", "open", tip)
        window.add_to_menu(MenuId.FILE, files.recent_menu.menuAction())
        tip = "Search your mazes and the built-in ones."
        add_item("open_library", "Open from &library", self._focus_library, "Ctrl+L", "", tip)
        window.add_separator(MenuId.FILE)
        tip = "Write the maze to a .maze file."
        add_item("save_maze", "&Save maze", saver.save_document, "Ctrl+S", "save", tip)
        add_item("save_maze_as", "Save maze &as…", saver.save_document_as, "Ctrl+Shift+S", "", tip)
        window.add_separator(MenuId.EDIT)
        tip = "Add or remove rows and columns."
        window.add_action(
            "resize_maze", MenuId.EDIT, "Resize…", self._resize_maze, icon="resize", tip=tip
        )

    def _add_central_widget(self) -> None:
        self.goal_button = QPushButton(load_icon("goal"), "Add a goal")
        set_accessible_text(self.goal_button, "Add a goal", "Select the Goal tool.")
        self.goal_button.clicked.connect(lambda: self.actions.select_tool(Tool.GOAL))
        self.goal_banner = QWidget()
        banner_layout = QHBoxLayout(self.goal_banner)
        banner_layout.setContentsMargins(0, 1, 0, 1)
        message = create_label("This maze needs a goal before an agent can run.", "notice")
        message.setStyleSheet("padding: 0 8px")
        message.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        banner_layout.addWidget(message, 1)
        banner_layout.addWidget(self.goal_button)
        # The banner replaces the overlay bar, so that showing it does not move the cells.
        self._header = QStackedWidget()
        self._header.addWidget(self._overlay_bar)
        self._header.addWidget(self.goal_banner)
        central_widget = QWidget()
        self.palette = ToolPalette(self.window, self.tools, self.actions)
        self.layout_bar = LayoutBar(self.window, self.tools)
        column = fill_layout(
            QVBoxLayout(), self._header, self.layout_bar, (self.view, 1), spacing=0
        )
        fill_layout(
            QHBoxLayout(central_widget), self.palette, (column, 1), margins=(0, 0, 0, 0), spacing=0
        )
        self.window.central_area.add_page(PageId.MAZE, "Maze", central_widget, list(Workspace))
        self.view.setFocus()
        self.hint_label = create_label(role="muted")
        self.hint_label.setIndent(6)
        self.hint_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.window.statusBar().addWidget(self.hint_label, 1)

    def _add_docks(self) -> None:
        files = self.window.file_dispatcher
        self.user_mazes = UserMazes(self.document, files.get_recent_files())
        self.window.add_shutdown_hook(self.user_mazes.task.shut_down)
        self.library_panel = LibraryPanel(self.document, self.analysis_service, self.user_mazes)
        self.library_panel.file_activated.connect(files.open_file)
        self.library_panel.maze_activated.connect(self.document.request_open)
        self.window.add_shutdown_hook(self.library_panel.task.shut_down)
        self.analysis_panel = AnalysisPanel(self.analysis_service, self._add_analysis_layers())
        self.rules_panel = RulesPanel(self.document, self._resize_maze)
        add_dock = partial(self.window.add_dock, area=DockArea.LEFT)
        add_tab = partial(add_dock, tab_with=DockId.LIBRARY, workspaces=[Workspace.DRAW])
        workspaces = Workspace.DRAW, Workspace.INSPECT
        add_dock(DockId.LIBRARY, "Library", self.library_panel, width=290, workspaces=workspaces)
        add_tab(DockId.ANALYSIS, "Analysis", wrap_in_scroll_area(self.analysis_panel))
        add_tab(DockId.RULES, "Rules", wrap_in_scroll_area(self.rules_panel))

    def _add_analysis_layers(self) -> list[QAction]:
        """Add the analysis layers, and return the actions that toggle them."""
        window, view, service = self.window, self.view, self.analysis_service
        window.add_separator(MenuId.VIEW)
        service.cell_analysis_changed.connect(view.invalidate_all)
        view.cell_selected.connect(view.invalidate_all)  # the shortest path starts at that cell
        for action_id, cls in TOGGLED_LAYERS.items():
            view.add_layer(layer := cls(service, view))
            slot = partial(view.set_layer_visible, layer)
            window.add_action(
                action_id, MenuId.VIEW, cls.title, slot, tip=cls.tooltip, checked=cls.is_visible
            ).setWhatsThis(cls.tooltip)
        view.add_layer(layer := AliasHighlightLayer(service, view))
        aliasing_action = window.get_action(ActionId.SHOW_ALIASED_CELLS)
        aliasing_action.toggled.connect(partial(view.set_layer_visible, layer))
        return [window.get_action(action_id) for action_id in TOGGLED_LAYERS]

    def _focus_library(self) -> None:
        self.window.get_dock(DockId.LIBRARY).bring_to_front()
        self.library_panel.filter_field.setFocus()
        self.library_panel.filter_field.selectAll()

    def _update_hint(self, hover_text: str = "") -> None:
        self.hint_label.setText(hover_text or self.actions.tool_hint)

    def _update_status(self) -> None:
        title = self.document.title.replace("[*]", "[*][*]")
        self.window.setWindowTitle(f"{title}[*] – mazemind")
        self.window.setWindowModified(self.document.is_modified)
        has_goal = self.document.maze.has_goal
        self._header.setCurrentWidget(self._overlay_bar if has_goal else self.goal_banner)

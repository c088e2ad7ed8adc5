"""Registration of the entries in File > Export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QImage
from PySide6.QtWidgets import QWidget

from mazemind.app.shell.docks import Dock
from mazemind.app.shell.figure_export import (
    FIGURE_FILE_TYPES,
    Figure,
    render_figure,
    write_figure,
)
from mazemind.app.shell.identifiers import MenuId
from mazemind.app.shell.main_window import MainWindow
from mazemind.app.shell.plot_export import create_plot_figure
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.plot_widget import PlotWidget
from mazemind.app.toolkit.theme import use_print_theme
from mazemind.engine.errors import MazemindError

type Predicate = Callable[[], bool]


def register_export(
    window: MainWindow,
    action_id: str,
    text: str,
    tip: str,
    slot: Callable[[], object],
    is_enabled: Predicate,
) -> QAction:
    """Add an entry that is enabled while `is_enabled()`. A MazemindError from `slot` is shown."""

    def run_export() -> None:
        try:
            if is_enabled():
                slot()
        except MazemindError as error:
            window.show_error(error)

    action = window.add_action(action_id, MenuId.EXPORT, text, run_export, tip=tip)
    window.get_menu(MenuId.EXPORT).aboutToShow.connect(lambda: action.setEnabled(is_enabled()))
    return action


def register_figure_export(
    window: MainWindow,
    action_id: str,
    title: str,
    create_figure: Callable[[], Figure],
    is_enabled: Predicate = lambda: True,
    panel: QWidget | None = None,
    show_panels: Callable[[], object] = lambda: None,
) -> QAction:
    """Add an entry that saves a figure as PNG or PDF, in the light scheme.

    The dock that contains `panel` is shown first, because a hidden panel is not updated.
    A figure that reads several panels shows them in `show_panels`.
    """
    task = BackgroundTask(window)
    task.succeeded.connect(window.show_status)
    task.failed.connect(window.show_error)
    window.add_shutdown_hook(task.shut_down)

    def save_figure(figure: Figure | QImage | bytes, path: Path) -> str:
        with use_print_theme():
            write_figure(
                render_figure(figure, path) if isinstance(figure, Figure) else figure, path
            )
        return f"Saved {path.name}"

    def export_figure() -> None:
        show_panels()
        ancestor = panel
        while ancestor is not None and not isinstance(ancestor, Dock):
            ancestor = ancestor.parentWidget()
        if ancestor is not None:
            ancestor.bring_to_front()
        if path := ask_export_path(window, title, FIGURE_FILE_TYPES):
            with use_print_theme():
                figure = create_figure()
            source = figure if figure.is_thread_safe else _render_widgets(window, figure, path)
            task.submit(save_figure, source, path)

    text, tip = f"{title} as image…", "Save as PNG or as vector PDF."
    return register_export(window, action_id, text, tip, export_figure, is_enabled)


def _render_widgets(window: MainWindow, figure: Figure, path: Path) -> QImage | bytes:
    """Render a figure that paints the window's plots, which only the GUI thread may do."""
    try:
        with use_print_theme():
            return render_figure(figure, path)
    finally:
        for plot in window.findChildren(PlotWidget):
            plot.update_theme()  # a plot keeps the colors that it was last painted in


def register_plot_export(
    window: MainWindow,
    action_id: str,
    title: str,
    plot: PlotWidget,
    is_enabled: Predicate = lambda: True,
) -> QAction:
    create_figure = partial(create_plot_figure, plot)
    return register_figure_export(window, action_id, title, create_figure, is_enabled, plot)


def ask_export_path(window: MainWindow, title: str, file_types: dict[str, str]) -> Path | None:
    """Ask for an output path. `file_types` maps each allowed suffix to its description."""
    default_name = "-".join(title.lower().split())
    return window.file_dispatcher.ask_save_path(f"Export: {title}", default_name, file_types)

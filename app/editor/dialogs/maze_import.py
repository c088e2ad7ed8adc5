"""The import dialog for other file formats: a preview, an editable legend and the assumptions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QDoubleSpinBox, QVBoxLayout, QWidget

from mazemind.app.editor.dialogs.preview import MazeDialog
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.glyphs import CELL_TYPE_NAMES, paint_cell
from mazemind.app.toolkit.settings_form import ComboBox, create_form_layout
from mazemind.app.toolkit.widgets import create_label, set_accessible_text, wrap_in_scroll_area
from mazemind.engine.formats import ParsedGrid, read_draft
from mazemind.engine.formats.parsers.parsed_grid import ImageScale
from mazemind.engine.limits import MAX_SIDE


class ImportDialog(MazeDialog):
    def __init__(self, parent: QWidget, source: ParsedGrid | Path) -> None:
        """A path is parsed on a background thread, while the dialog is open."""
        super().__init__(parent, "Import a maze", "Import")
        self.legend_boxes: dict[str, ComboBox] = {}
        self._icons = [_create_cell_icon(cell_type) for cell_type in range(len(CELL_TYPE_NAMES))]
        self._edited_legend: dict[str, int] = {}  # kept when the cell size changes
        self._doubt_label = create_label(role="notice", wrap=True)
        self._assumptions_label = create_label(role="muted", wrap=True)
        self._legend_form = create_form_layout()
        page = QWidget()
        self._page_layout = layout = QVBoxLayout(page)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(8)
        self.controls_layout.addWidget(wrap_in_scroll_area(page))
        self.resize(820, 480)
        if isinstance(source, ParsedGrid):
            self._add_fields(source)
        else:
            self.show_maze(None, f"Reading {source.name}…")
            self._create_task(self._add_fields).submit(read_draft, source)

    def _create_task(self, on_success: Callable[[ParsedGrid], None]) -> BackgroundTask:
        task = BackgroundTask(self)
        task.succeeded.connect(on_success)
        task.failed.connect(lambda error: self.show_maze(None, str(error)))
        self.finished.connect(task.cancel)
        return task

    def _add_fields(self, parsed: ParsedGrid) -> None:
        layout = self._page_layout
        layout.addWidget(create_label(f"Parsed as {parsed.format}", "heading", wrap=True))
        if parsed.scale:
            self._add_cell_size_field(layout, parsed.scale)
        layout.addWidget(self._doubt_label)
        layout.addLayout(self._legend_form)
        layout.addWidget(self._assumptions_label)
        layout.addStretch()
        self._show_grid(parsed)

    def _add_cell_size_field(self, layout: QVBoxLayout, scale: ImageScale) -> None:
        if not scale.is_certain:
            question = "The cell size is uncertain. Adjust it until the preview is right."
            layout.addWidget(create_label(question, "notice", wrap=True))
        self.cell_size_box = box = QDoubleSpinBox(minimum=1, maximum=MAX_SIDE, suffix=" pixels")
        box.setValue(scale.cell_size)
        set_accessible_text(box, "Cell size", "The width of one cell in the image, in pixels.")
        form = create_form_layout()
        form.addRow(create_label("Cell size"), box)
        layout.addLayout(form)
        task = self._create_task(self._show_grid)
        box.valueChanged.connect(lambda: self.accept_button.setEnabled(False))
        box.valueChanged.connect(lambda cell_size: task.submit(scale.resample, cell_size))

    def _show_grid(self, parsed: ParsedGrid) -> None:
        self._parsed = replace(parsed, scale=None)  # accepting the preview confirms the cell size
        self._doubt_label.setText(f"{parsed.doubt} Check the legend.")
        self._doubt_label.setVisible(bool(parsed.doubt))
        self._assumptions_label.setText("\n\n".join(parsed.assumptions))
        self.legend_boxes.clear()
        while self._legend_form.rowCount():
            self._legend_form.removeRow(0)
        for symbol, count in parsed.counts.items():
            self.legend_boxes[symbol] = box = ComboBox()
            set_accessible_text(box, f"Cell type of {symbol}", f"How to import each {symbol}.")
            for icon, name in zip(self._icons, CELL_TYPE_NAMES, strict=True):
                box.addItem(icon, name)
            box.setCurrentIndex((parsed.legend | self._edited_legend)[symbol])
            box.currentIndexChanged.connect(partial(self._set_cell_type, symbol))
            suffix = ", ambiguous" if symbol in parsed.ambiguous_symbols else ""
            self._legend_form.addRow(create_label(f"{symbol[:12]}  ({count:,}×{suffix})"), box)
        self._update_preview()

    def _set_cell_type(self, symbol: str, cell_type: int) -> None:
        self._edited_legend[symbol] = cell_type
        self._update_preview()

    def _update_preview(self) -> None:
        maze = self._parsed.build_maze(self._parsed.legend | self._edited_legend)
        has_goal = maze.has_goal
        self.show_maze(maze, "" if has_goal else "The maze has no goal: add one after importing.")


def _create_cell_icon(cell_type: int) -> QIcon:
    pixmap = QPixmap(48, 48)
    with QPainter(pixmap) as painter:
        paint_cell(painter, QRectF(pixmap.rect()), cell_type)
    return QIcon(pixmap)

"""Painting of a maze, its layers and their legend, on screen or into a figure."""

import math
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPen

from mazemind.app.maze_view.layers import NO_SPRITE, Layer, LegendEntry, Scene
from mazemind.app.toolkit.glyphs import get_cell_color, get_solid_color, is_raster, paint_symbol
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.maze.model import SYMBOLS, CellType, Maze

MIN_SYMBOL_ZOOM = 6  # pixels per cell below which symbols and grid lines are omitted
LEGEND_ROW_HEIGHT = 22
_SWATCH_SIZE, _ENTRY_SPACING = 16, 16


def paint_maze(painter: QPainter, scene: Scene) -> None:
    """Paint the cells and the grid lines, in cell coordinates."""
    grid, bounds, colors = scene.grid, scene.bounds, get_colors()
    get_fill = get_solid_color if scene.zoom < MIN_SYMBOL_ZOOM else get_cell_color
    fills = [get_fill(cell_type) for cell_type in range(len(SYMBOLS))]
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, scene.zoom < 1)
    scene.fill_cells(painter, grid, fills)
    if scene.zoom >= MIN_SYMBOL_ZOOM:
        codes = np.where(grid > CellType.WALL, grid.view(np.int8), NO_SPRITE)
        scene.draw_sprites(painter, codes, partial(paint_symbol, has_key=scene.has_key))
        left, top, right, bottom = bounds.left(), bounds.top(), bounds.right(), bounds.bottom()
        lines = [QLineF(left, y, right, y) for y in (*scene.rows, bottom)]
        lines += [QLineF(x, top, x, bottom) for x in (*scene.columns, right)]
        painter.setPen(QPen(with_opacity(colors.muted, 0.22), 0 if is_raster(painter) else 0.02))
        painter.drawLines(lines)
    painter.restore()


def paint_layers(painter: QPainter, scene: Scene, layers: Iterable[Layer]) -> None:
    """Paint `layers` in order, with antialiasing, restoring the painter's state after each."""
    for layer in layers:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        try:
            layer.paint_layer(painter, scene)
        finally:
            painter.restore()


def paint_outline(
    painter: QPainter, scene: Scene, rect: QRectF, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> None:
    """Outline `rect` in two colours, for contrast with both walls and empty cells."""
    painter.setPen(QPen(get_colors().base, 4.5 / scene.zoom))
    painter.drawRect(rect)
    painter.setPen(QPen(get_colors().accent, 2.5 / scene.zoom, style))
    painter.drawRect(rect)


def paint_path_swatch(
    painter: QPainter, rect: QRectF, color: QColor | None = None, width: int = 2
) -> None:
    """Paint a horizontal line of `width` pixels. `color` defaults to that of shortest paths."""
    inset = (rect.height() - width) / 2
    painter.fillRect(rect.adjusted(0, inset, 0, -inset), color or get_colors().good)


class Legend:
    """The legend entries of `layers`, wrapped into centred rows of `width` pixels."""

    def __init__(self, layers: Iterable[Layer], width: float) -> None:
        self._font = QFont()
        self._font.setPixelSize(12)
        metrics = QFontMetricsF(self._font)
        self._rows: list[list[tuple[LegendEntry, float]]] = []
        free_width = 0.0
        for entry in (entry for layer in layers for entry in layer.get_legend_entries()):
            entry_width = _get_indent(entry) + metrics.horizontalAdvance(entry.text)
            entry_width += _ENTRY_SPACING
            if entry_width > free_width:
                self._rows.append([])
                free_width = width
            self._rows[-1].append((entry, entry_width))
            free_width -= entry_width
        self.height = LEGEND_ROW_HEIGHT * len(self._rows)
        self.padded_height = self.height + 6 if self.height else 0

    def paint_entries(self, painter: QPainter, rect: QRectF) -> None:
        """Paint the rows downwards from the top of `rect`."""
        for index, row in enumerate(self._rows):
            row_width = sum(width for _, width in row) - _ENTRY_SPACING
            x = rect.left() + max(0, rect.width() - row_width) / 2
            y = rect.top() + index * LEGEND_ROW_HEIGHT
            for entry, width in row:
                self._paint_entry(painter, QRectF(x, y, width, LEGEND_ROW_HEIGHT), entry)
                x += width

    def _paint_entry(self, painter: QPainter, rect: QRectF, entry: LegendEntry) -> None:
        top = rect.center().y() - _SWATCH_SIZE / 2
        swatch = QRectF(round(rect.left()), top, _SWATCH_SIZE * entry.swatch_width, _SWATCH_SIZE)
        painter.save()
        painter.setFont(self._font)
        painter.setPen(get_colors().muted)
        flags = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextDontClip
        painter.drawText(rect.adjusted(_get_indent(entry), 0, 0, 0), flags, entry.text)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if isinstance(entry.swatch, QColor):
            painter.fillRect(swatch, entry.swatch)
        elif entry.swatch is not None:
            entry.swatch(painter, swatch)
        painter.restore()


def _get_indent(entry: LegendEntry) -> float:
    return 0 if entry.swatch is None else _SWATCH_SIZE * entry.swatch_width + 5


def compute_figure_size(maze: Maze, layers: Sequence[Layer] = (), max_side: int = 720) -> QSize:
    """Return a tight size for `paint_figure`. The maze's longer side is about `max_side` pixels."""
    zoom = max(1, max_side // max(maze.grid.shape))
    width = maze.width * zoom
    if Legend(layers, width).height:
        width = max(width, 360)
    return QSize(width, maze.height * zoom + Legend(layers, width).padded_height)


def paint_figure(
    painter: QPainter,
    rect: QRectF,
    maze: Maze,
    layers: Sequence[Layer] = (),
    layout: int = 0,
    has_key: bool = False,
) -> None:
    """Paint one whole layout, `layers` and their legend into `rect`, without a background."""
    legend = Legend(layers, rect.width())
    size = QSizeF(rect.width(), max(1, rect.height() - legend.padded_height))
    zoom = min(size.width() / maze.width, size.height() / maze.height)
    if zoom >= 3:
        zoom = math.floor(zoom + 1e-9)
    left = rect.left() + (size.width() - zoom * maze.width) // 2
    top = rect.top() + (size.height() - zoom * maze.height) // 2
    scene = Scene(maze, range(maze.height), range(maze.width), zoom, layout, has_key)
    painter.save()
    painter.translate(left, top)
    painter.scale(zoom, zoom)
    paint_maze(painter, scene)
    paint_layers(painter, scene, layers)
    painter.restore()
    legend_top = rect.bottom() - legend.height
    legend.paint_entries(painter, QRectF(rect.left(), legend_top, rect.width(), 0))

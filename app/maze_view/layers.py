"""Layers that features paint over the maze.

A layer paints in *cell coordinates*: x is the column, y is the row, and a cell is one unit wide.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from mazemind.app.toolkit.glyphs import is_raster
from mazemind.engine.maze.model import Maze

NO_SPRITE = -1  # the code of a cell that `Scene.draw_sprites` skips
TRANSPARENT = QColor(0, 0, 0, 0)
MAX_VECTOR_CELLS = 40_000  # with more cells, a PDF embeds raster images of at most this size


class LegendEntry(NamedTuple):
    """A label and its swatch, which is a colour or a function that paints a rectangle."""

    text: str
    swatch: QColor | Callable[[QPainter, QRectF], object] | None = None
    swatch_width: float = 1  # as a multiple of the swatch height


@dataclass(frozen=True)
class Scene:
    """The region of a maze that is being painted."""

    maze: Maze
    rows: range
    columns: range
    zoom: float  # pixels per cell: a line of n pixels has width n / zoom
    layout: int = 0
    has_key: bool = False

    @property
    def grid(self) -> NDArray[np.uint8]:
        return self.maze.layouts[self.layout]

    @property
    def bounds(self) -> QRectF:
        return QRectF(self.columns.start, self.rows.start, len(self.columns), len(self.rows))

    def get_cell_rect(self, cell: int) -> QRectF:
        row, column = divmod(int(cell), self.maze.width)
        return QRectF(column, row, 1, 1)

    def get_cell_center(self, cell: int) -> QPointF:
        return self.get_cell_rect(cell).center()

    def get_path_segments(self, cells: Sequence[int], unique: bool = False) -> list[QLineF]:
        """Return the lines between consecutive `cells`, except blocked and wrap-around moves."""
        pairs = set(pairwise(cells)) if unique else pairwise(cells)
        segments = (QLineF(*map(self.get_cell_center, pair)) for pair in pairs)
        return [segment for segment in segments if 0 < segment.length() < 1.5]

    def crop_array[T: np.generic](self, values: NDArray[T]) -> NDArray[T]:
        """Return the visible [row, column] region of `values`, which has one element per cell."""
        grid = values.reshape(self.maze.grid.shape)
        return grid[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop]

    def get_visible_cells(self, mask: NDArray[np.bool_]) -> list[int]:
        """Return the visible cells for which `mask` is true."""
        rows, columns = np.nonzero(self.crop_array(mask))
        return ((rows + self.rows.start) * self.maze.width + columns + self.columns.start).tolist()

    def fill_cells(self, painter: QPainter, codes: NDArray[Any], palette: Sequence[QColor]) -> None:
        """Fill each cell with `palette[code]`. There are at most 256 colours."""
        visible = self.crop_array(codes)
        if is_raster(painter):
            painter.drawImage(self.bounds, _create_indexed_image(visible, palette))
            return
        if visible.size > MAX_VECTOR_CELLS:
            row_count = MAX_VECTOR_CELLS // len(self.columns)  # Qt compresses with the GIL held
            for top in range(0, len(visible), row_count):
                image = _create_indexed_image(visible[top : top + row_count], palette)
                target = QRectF(self.bounds.topLeft() + QPointF(0, top), image.size())
                painter.drawImage(target, image)
            return
        # PDF viewers interpolate images, so each horizontal run of one colour is a rectangle.
        for row, line in zip(self.rows, visible, strict=True):
            edges = [0, *(np.flatnonzero(line[1:] != line[:-1]) + 1).tolist(), len(line)]
            for left, right in pairwise(edges):
                if (color := palette[int(line[left])]).alpha():
                    painter.fillRect(QRectF(self.columns.start + left, row, right - left, 1), color)

    def draw_sprites(
        self,
        painter: QPainter,
        codes: NDArray[np.integer],
        paint_sprite: Callable[[QPainter, QRectF, int], object],
    ) -> None:
        """Draw in each cell the sprite of its code: a small integer >= 0, or `NO_SPRITE`.

        On a raster device, `paint_sprite` is called once per distinct code, to fill an atlas.
        """
        if not is_raster(painter):
            for cell in self.get_visible_cells(codes != NO_SPRITE):
                paint_sprite(painter, self.get_cell_rect(cell), int(codes.flat[cell]))
            return
        cell_pixels = painter.deviceTransform().m11()
        side, stride = max(1, round(cell_pixels)), math.ceil(1 / cell_pixels)
        visible = self.crop_array(codes)[::stride, ::stride]  # a pixel displays only one cell
        used = np.flatnonzero(np.bincount(visible[visible != NO_SPRITE].astype(np.intp)))
        if not used.size:
            return
        atlas = QImage(side, side * (used.size + 1), QImage.Format.Format_ARGB32_Premultiplied)
        atlas.fill(Qt.GlobalColor.transparent)
        with QPainter(atlas) as atlas_painter:
            for index, code in enumerate(used.tolist(), 1):
                rect = QRectF(0, index * side, side, side)
                atlas_painter.setClipRect(rect)
                paint_sprite(atlas_painter, rect, code)
        atlas_index = np.zeros(used[-1] + 2, np.intp)  # [NO_SPRITE] is 0, the transparent sprite
        atlas_index[used] = np.arange(1, used.size + 1)
        sprites = np.frombuffer(atlas.constBits(), np.uint32).reshape(-1, side, side)
        tiles = sprites.take(atlas_index.take(visible), axis=0).swapaxes(1, 2)
        pixels = np.ascontiguousarray(tiles).reshape(len(visible) * side, -1)
        height, width = pixels.shape
        image = QImage(pixels.data, width, height, 4 * width, atlas.format())
        painter.drawImage(self.bounds, image)


class Layer:
    """Content painted over the maze. After a change, call `MazeView.invalidate_layer`."""

    z_order = 0  # painted in ascending order: analysis 10, agent 50, cursor 90
    is_visible = True
    is_static = False  # cached in one pixmap with the maze, below all dynamic layers
    draws_arrows = False  # in the cells, which other layers must then leave uncovered
    depends_on_run = True  # False if the views of all compared runs can share the layer
    has_scale = False  # whether its legend gives a scale that differs between runs
    is_exported = True  # included in exported figures

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        """Paint in cell coordinates. `scene.maze` may be newer than the layer's data."""

    def get_legend_entries(self) -> Sequence[LegendEntry]:
        return ()

    def supports_maze(self, maze: Maze) -> bool:
        """Return whether `describe_cell` accepts the cell indices of a view that shows `maze`."""
        return True

    def describe_cell(self, cell: int) -> str:
        """Return the layer's part of the status bar text for `cell`."""
        return ""


def _create_indexed_image(codes: NDArray[Any], palette: Sequence[QColor]) -> QImage:
    """Qt looks up only the pixels that it paints, which are few in a large maze."""
    height, width = codes.shape
    image = QImage(width, height, QImage.Format.Format_Indexed8)
    image.setColorTable([color.rgba() for color in palette])
    np.frombuffer(image.bits(), np.uint8).reshape(height, -1)[:, :width] = codes
    return image

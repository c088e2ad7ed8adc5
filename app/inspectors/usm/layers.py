"""Maze layers for the selected history and for missing distinctions."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from mazemind.app.maze_view.layers import NO_SPRITE, Layer, LegendEntry, Scene
from mazemind.app.maze_view.rendering import MIN_SYMBOL_ZOOM
from mazemind.app.toolkit.glyphs import create_round_pen, use_unit_square
from mazemind.app.toolkit.history_glyphs import paint_status
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.inspection.recall import whereabouts
from mazemind.engine.inspection.usm.distinctions import Distinctions, DistinctionStatus
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.text import format_count

ALIASED_SPRITE, MAX_SHADE = 0, 4  # sprites 1 to MAX_SHADE encode a cell's relative count


class HistoryLocations(NamedTuple):
    grid_shape: tuple[int, ...]
    counts: NDArray[np.intp]  # [cell] -> occurrences of the history that ended there
    sprites: NDArray[np.int8]  # [cell]
    transitions: list[tuple[int, int]]  # (cell, next cell) on the most frequent paths
    skipped_transitions: list[tuple[int, int]]  # on those paths, but omitted from the history


def locate_history(sim: Simulation, suffix: EncodedSuffix) -> HistoryLocations:
    matches, grid = whereabouts(sim, suffix), sim.maze.grid
    counts, sprites = np.zeros(grid.size, np.intp), np.full(grid.size, NO_SPRITE, np.int8)
    if len(suffix) > 1:
        sprites[whereabouts(sim, suffix[:1]).cells] = ALIASED_SPRITE
    counts[matches.cells] = matches.counts
    sprites[matches.cells] = np.ceil(MAX_SHADE * matches.counts / matches.counts.max(initial=1))
    read: set[tuple[int, int]] = set()
    skipped: set[tuple[int, int]] = set()
    for path in matches.paths:
        for pair, is_skipped in zip(pairwise(path.cells.tolist()), path.is_skipped, strict=True):
            (skipped if is_skipped else read).add(pair)
    return HistoryLocations(grid.shape, counts, sprites, sorted(read), sorted(skipped - read))


def mark_missing_cells(distinctions: Distinctions) -> NDArray[np.int8] | None:
    """Return `MissingLayer.sprites`, or None if no distinction is missing."""
    if not (missing := distinctions.splits.score.missing):
        return None
    sprites = np.full(distinctions.tree.maze.grid.shape, NO_SPRITE, np.int8)
    sprites.flat[np.concatenate([entry.cells for entry in missing])] = 0
    return sprites


class HistoryLayer(Layer):
    """Highlights the cells in which the selected history ended, and draws its transitions."""

    z_order = 45
    locations: HistoryLocations | None = None

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if (locations := self.locations) and locations.grid_shape == scene.maze.grid.shape:
            scene.draw_sprites(painter, locations.sprites, _paint_cell)
            center = scene.get_cell_center
            skipped = [(center(a), center(b)) for a, b in locations.skipped_transitions]
            _paint_transitions(painter, skipped, is_skipped=True)
            _paint_transitions(painter, [(center(a), center(b)) for a, b in locations.transitions])

    def get_legend_entries(self) -> list[LegendEntry]:
        if self.locations is None:
            return []
        entries = []
        if self.locations.counts.any():
            entries.append(LegendEntry("Selected history", partial(_paint_cell, sprite=MAX_SHADE)))
        if self.locations.transitions:
            entries.append(LegendEntry("Its transitions", _paint_transition_swatch))
        if self.locations.skipped_transitions:
            entries.append(
                LegendEntry("Skipped steps", partial(_paint_transition_swatch, is_skipped=True))
            )
        if (self.locations.sprites == ALIASED_SPRITE).any():
            swatch = partial(_paint_cell, sprite=ALIASED_SPRITE)
            entries.append(LegendEntry("Other histories", swatch))
        return entries

    def describe_cell(self, cell: int) -> str:
        locations = self.locations
        count = int(locations.counts[cell]) if locations and cell < len(locations.counts) else 0
        return f"selected history {format_count(count, 'time')}" if count else ""


class MissingLayer(Layer):
    """Marks aliased cells that share a leaf but have different optimal actions."""

    z_order = 46
    sprites: NDArray[np.int8] | None = None  # [row, column] -> 0 if marked, else NO_SPRITE

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if self.sprites is None or scene.zoom < MIN_SYMBOL_ZOOM:
            return
        if self.sprites.shape == scene.maze.grid.shape:
            scene.draw_sprites(painter, self.sprites, _paint_missing_marker)

    def get_legend_entries(self) -> list[LegendEntry]:
        swatch = partial(paint_status, status=DistinctionStatus.MISSING)
        return [] if self.sprites is None else [LegendEntry("Missing distinction", swatch)]

    def describe_cell(self, cell: int) -> str:
        sprites = self.sprites
        is_marked = sprites is not None and cell < sprites.size and sprites.flat[cell] != NO_SPRITE
        return "not yet distinguished from its aliases" if is_marked else ""


def _paint_missing_marker(painter: QPainter, rect: QRectF, sprite: int) -> None:
    side = 0.3 * rect.width()
    corner = QRectF(rect.right() - side, rect.top(), side, side)
    paint_status(painter, corner, DistinctionStatus.MISSING)


def _paint_cell(painter: QPainter, rect: QRectF, sprite: int) -> None:
    accent = get_colors().accent
    with use_unit_square(painter, rect):
        if sprite == ALIASED_SPRITE:
            painter.setPen(QPen(accent, 0.06, Qt.PenStyle.DotLine))
        else:
            painter.setPen(QPen(accent, 0.06))
            painter.setBrush(with_opacity(accent, 0.1 + 0.3 * sprite / MAX_SHADE))
        painter.drawRoundedRect(QRectF(-0.44, -0.44, 0.88, 0.88), 0.12, 0.12)


def _paint_transition_swatch(painter: QPainter, rect: QRectF, is_skipped: bool = False) -> None:
    with use_unit_square(painter, rect):
        painter.scale(1.3, 1.3)
        _paint_transitions(painter, [(QPointF(-0.3, 0), QPointF(0.45, 0))], is_skipped)


def _paint_transitions(
    painter: QPainter, transitions: list[tuple[QPointF, QPointF]], is_skipped: bool = False
) -> None:
    """Draw an arrow for each transition, or a ring for a self-transition; thin if skipped."""
    lines = [
        line for start, end in transitions if start != end for line in _build_arrow(start, end)
    ]
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    colors = get_colors()
    stroke = (colors.muted, 0.04) if is_skipped else (colors.series[3], 0.09)
    for color, width in ((colors.base, stroke[1] + 0.07), stroke):
        painter.setPen(create_round_pen(color, width))
        painter.drawLines(lines)
        for start, end in transitions:
            if start == end:
                painter.drawEllipse(end, 0.2, 0.2)
    painter.restore()


def _build_arrow(start: QPointF, end: QPointF) -> list[QLineF]:
    """A transition that wraps around the maze is drawn entering from outside."""
    offsets = end.x() - start.x(), end.y() - start.y()
    step = QPointF(*(offset if abs(offset) < 1.5 else -np.sign(offset) for offset in offsets))
    shaft = QLineF(end - step * 0.12, end - step * 0.9)
    head = (QLineF.fromPolar(0.23, shaft.angle() + angle) for angle in (-38, 38))
    return [shaft, *(line.translated(shaft.p1()) for line in head)]

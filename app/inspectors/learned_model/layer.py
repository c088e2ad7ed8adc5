"""Paints the learned states and transitions over the cells in which they occur."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from mazemind.app.maze_view.layers import NO_SPRITE, TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.toolkit.glyphs import (
    create_polygon,
    create_round_pen,
    paint_text,
    use_unit_square,
)
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.inspection.learned_model.comparison import ModelComparison
from mazemind.engine.maze.model import ARROWS, OFFSETS

MIN_SYMBOL_ZOOM, MIN_LABEL_ZOOM = 9, 24  # pixels per cell
MAX_LABELS = MAX_MERGE_LINES = 400
TRANSITION_BOUNDS = 0.5, 0.7, 0.85  # probabilities between the line widths
TRANSITION_WIDTHS = 0.015, 0.03, 0.05, 0.075
UNIQUE, ALIASED, DUPLICATE, WRONG_MERGE = range(4)  # markers; a cell gets the last that applies
MARKER_NAMES = "State", "Aliased state", "Duplicates", "Wrong merge"
_DIAMOND = create_polygon((0, -0.3), (0.36, 0), (0, 0.3), (-0.36, 0))


class ModelLayer(Layer):
    z_order = 41  # above the belief
    comparison: ModelComparison | None = None
    paths: tuple[list[int], ...] = ()  # the cells of the selected pair's sequences

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        comparison = self.comparison
        if comparison is None or comparison.maze.grid.shape != scene.maze.grid.shape:
            return
        cells, states, output = comparison.cell, comparison.state, comparison.model.output
        markers = np.full(scene.maze.grid.size, NO_SPRITE)
        markers[cells] = UNIQUE
        is_first = np.diff(cells, prepend=-1) > 0  # the state that labels its cell
        markers[cells[is_first & (np.bincount(output)[output[states]] > 1)]] = ALIASED
        markers[comparison.state_counts > 1] = DUPLICATE
        markers[cells[comparison.is_wrong_merge[states]]] = WRONG_MERGE
        if scene.zoom < MIN_SYMBOL_ZOOM:
            tints = [with_opacity(_get_marker_color(i), 0.3 + 0.15 * i) for i in range(4)]
            scene.fill_cells(painter, markers - NO_SPRITE, (TRANSPARENT, *tints))
            return
        probabilities = comparison.transition_probabilities
        levels = np.searchsorted([0, *TRANSITION_BOUNDS], probabilities)
        for level, width in enumerate(TRANSITION_WIDTHS, 1):
            masks = (levels == level) @ (1 << np.arange(len(OFFSETS)))
            paint_sprite = partial(_paint_transitions, width=width)
            scene.draw_sprites(painter, np.where(masks, masks, NO_SPRITE), paint_sprite)
        masks, paint_sprite = (
            comparison.wrong_transitions,
            partial(_paint_transitions, is_wrong=True),
        )
        scene.draw_sprites(painter, np.where(masks, masks, NO_SPRITE), paint_sprite)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        _paint_merge_lines(painter, scene, comparison)
        for side, path in enumerate(self.paths):
            _paint_path(painter, scene, path, side)
        scene.draw_sprites(painter, markers, _paint_marker)
        labelled = scene.get_visible_cells(markers > UNIQUE) if scene.zoom >= MIN_LABEL_ZOOM else []
        for cell in labelled if len(labelled) <= MAX_LABELS else []:
            count, state = comparison.state_counts[cell], states[cells.searchsorted(cell)]
            name = f"×{count}" if count > 1 else comparison.names.get(state, "!")
            rect = scene.get_cell_rect(cell).adjusted(0.24, 0.3, -0.24, -0.3)
            paint_text(painter, rect, name, _get_marker_color(markers[cell]), 0.66)

    def get_legend_entries(self) -> list[LegendEntry]:
        if self.comparison is None:
            return []
        is_stochastic = self.comparison.model.is_stochastic
        paint_line = partial(_paint_transitions, directions=0b1000100)
        return [
            *(LegendEntry(name, _make_swatch(marker)) for marker, name in enumerate(MARKER_NAMES)),
            LegendEntry("Transition", partial(paint_line, width=0.16)),
            *([LegendEntry("Less probable", partial(paint_line, width=0.06))] * is_stochastic),
            LegendEntry("Wrong transition", partial(paint_line, is_wrong=True, width=0.1)),
        ]

    def describe_cell(self, cell: int) -> str:
        if (comparison := self.comparison) is None:
            return ""
        states, phrases = comparison.state[comparison.cell == cell].tolist(), []
        names = [comparison.names[state] for state in states if state in comparison.names]
        if comparison.state_counts[cell] > 1:
            phrases.append(f"duplicate states {', '.join(names)}")
        elif len(set(states)) > 1:
            phrases.append(f"{len(set(states))} states, by layout or key")
        elif states:
            phrases.append(f"state {names[0]}" if names else "the only state with this percept")
        if comparison.is_wrong_merge[states].any():
            phrases.append("wrongly merged with another cell")
        for direction, probability in enumerate(comparison.transition_probabilities[cell]):
            if 0 < probability < 1:
                phrases.append(f"{ARROWS[direction]} {probability:.0%}")
        return ", ".join(phrases)


def get_path_color(side: int) -> QColor:
    """Return the colour of a pair's first (`side` = 0) or second state."""
    return get_colors().series[2 + side]


def _get_marker_color(marker: int) -> QColor:
    colors = get_colors()
    return (colors.accent, colors.accent, colors.warning, colors.bad)[marker]


def _make_swatch(marker: int) -> Callable[[QPainter, QRectF], None]:
    return lambda painter, rect: _paint_marker(painter, rect.adjusted(-4, -4, 4, 4), marker)


def _paint_marker(painter: QPainter, rect: QRectF, marker: int) -> None:
    with use_unit_square(painter, rect):
        if marker == UNIQUE:
            painter.setBrush(_get_marker_color(marker))
            painter.drawEllipse(QPointF(), 0.1, 0.1)
            return
        painter.setPen(create_round_pen(_get_marker_color(marker), 0.045))
        painter.setBrush(get_colors().floor)
        if marker == WRONG_MERGE:
            painter.drawPolygon(_DIAMOND)
        for shift in {ALIASED: (0,), DUPLICATE: (0.09, 0), WRONG_MERGE: ()}[marker]:
            painter.drawRoundedRect(QRectF(shift - 0.27, -shift - 0.18, 0.54, 0.36), 0.12, 0.12)


def _paint_transitions(
    painter: QPainter, rect: QRectF, directions: int, is_wrong: bool = False, width: float = 0.045
) -> None:
    """Paint half of each edge, so that one known in both directions is a full line."""
    with use_unit_square(painter, rect):
        color = get_colors().bad if is_wrong else with_opacity(get_colors().accent, 0.5)
        pen = QPen(color, width * (1 + is_wrong))
        pen.setCapStyle(Qt.PenCapStyle.FlatCap)
        if is_wrong:
            pen.setDashPattern([1, 0.7])
        painter.setPen(pen)
        for direction, (row_offset, column_offset) in enumerate(OFFSETS):
            if directions >> direction & 1:
                painter.drawLine(QLineF(0, 0, column_offset / 2, row_offset / 2))


def _paint_merge_lines(painter: QPainter, scene: Scene, comparison: ModelComparison) -> None:
    """Paint a dotted line through the cells of each wrong merge."""
    cells, states, color = comparison.cell, comparison.state, with_opacity(get_colors().bad, 0.7)
    pairs = np.flatnonzero(comparison.is_wrong_merge[states])
    painter.setPen(create_round_pen(color, 1.5 / scene.zoom, Qt.PenStyle.DotLine))
    for i, j in pairwise(pairs[np.argsort(states[pairs], kind="stable")][:MAX_MERGE_LINES]):
        if states[i] == states[j]:
            painter.drawLine(scene.get_cell_center(cells[i]), scene.get_cell_center(cells[j]))


def _paint_path(painter: QPainter, scene: Scene, cells: list[int], side: int) -> None:
    """Paint a band along `cells`, and a frame around the first."""
    painter.setPen(create_round_pen(with_opacity(get_path_color(side), 0.85), 0.2))
    painter.drawLines(scene.get_path_segments(cells))
    painter.setPen(QPen(get_path_color(side), 0.08))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for rect in map(scene.get_cell_rect, cells[:1]):
        painter.drawRoundedRect(rect.adjusted(0.06, 0.06, -0.06, -0.06), 0.12, 0.12)

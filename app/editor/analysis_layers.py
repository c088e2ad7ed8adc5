"""Layers that display the per-cell analysis: their base class, dead ends and a shortest path."""

from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF
from PySide6.QtGui import QPainter

from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.maze_view.layers import NO_SPRITE, TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.maze_view.rendering import MIN_SYMBOL_ZOOM, paint_path_swatch
from mazemind.app.maze_view.view import MazeView
from mazemind.app.toolkit.glyphs import create_round_pen, use_unit_square
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.maze.model import CellType, Maze
lazy from mazemind.engine.analysis.layout_analysis import LayoutAnalysis


class AnalysisLayer(Layer):
    title = tooltip = ""  # of the action that toggles the layer
    z_order = 10
    is_static = True
    depends_on_run = False

    def __init__(self, service: AnalysisService, view: MazeView) -> None:
        self._service, self._view = service, view

    @property
    def analysis(self) -> LayoutAnalysis | None:
        """The latest analysis of the displayed layout, or None if there is none of its shape."""
        analysis, document = self._service.cell_analysis, self._view.document
        if analysis is None or analysis.maze.grid.shape != self._view.maze.grid.shape:
            return None
        if document.layout >= len(analysis.maze.layouts):
            return None
        return self._service.get_layout_analysis(analysis, document.layout, document.has_key)

    @property
    def has_goal(self) -> bool:
        analysis = self._service.cell_analysis
        return analysis is not None and analysis.maze.has_goal

    def supports_maze(self, maze: Maze) -> bool:
        """The views of compared runs share the layer, and may still show the previous maze."""
        return maze.grid.shape == self._view.maze.grid.shape

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if (analysis := self.analysis) and analysis.maze.grid.shape == scene.maze.grid.shape:
            self.paint_analysis(painter, scene, analysis)

    def paint_analysis(self, painter: QPainter, scene: Scene, analysis: LayoutAnalysis) -> None:
        raise NotImplementedError


class DeadEndLayer(AnalysisLayer):
    """Hatches the cells with no path to a goal, and cross-hatches those an agent can enter."""

    title, tooltip = "Dead ends and traps", "Hatch the cells with no path to a goal."

    @property
    def analysis(self) -> LayoutAnalysis | None:
        return super().analysis if self.has_goal else None

    def paint_analysis(self, painter: QPainter, scene: Scene, analysis: LayoutAnalysis) -> None:
        is_dead_end = analysis.stranded & (scene.grid.ravel() != CellType.WALL.value)
        if not is_dead_end.any():
            return
        if scene.zoom >= MIN_SYMBOL_ZOOM:
            codes = np.where(is_dead_end, analysis.traps, NO_SPRITE)
            scene.draw_sprites(painter, codes, _paint_hatching)
        else:
            palette = TRANSPARENT, with_opacity(get_colors().bad, 0.45)
            scene.fill_cells(painter, is_dead_end, palette)

    def get_legend_entries(self) -> list[LegendEntry]:
        if (analysis := self.analysis) is None:
            return []
        masks = {"Dead end": analysis.stranded & ~analysis.traps, "One-way trap": analysis.traps}
        return [
            LegendEntry(text, partial(_paint_hatching, is_trap=is_trap))
            for is_trap, (text, mask) in enumerate(masks.items())
            if mask.any()
        ]

    def describe_cell(self, cell: int) -> str:
        if (analysis := self.analysis) is None or not analysis.stranded[cell]:
            return ""
        return f"{'trap' if analysis.traps[cell] else 'dead end'}: no path to a goal"


class ShortestPathLayer(AnalysisLayer):
    title, tooltip = "Shortest path", "From the selected cell, or else the farthest start cell."
    z_order = 11
    is_visible = False
    _cache_key: object = None
    _cached_path: list[int]

    def _get_path(self) -> list[int]:
        analysis, start = self.analysis, self._view.selected_cell
        if analysis is None:
            return []
        if start is not None and analysis.goal_distance[start] <= 0:
            start = None
        if self._cache_key != (analysis, start):
            self._cache_key = analysis, start
            self._cached_path = analysis.find_route(start).tolist()
        return self._cached_path

    def paint_analysis(self, painter: QPainter, scene: Scene, analysis: LayoutAnalysis) -> None:
        if len(path := self._get_path()) < 2:
            return
        segments = scene.get_path_segments(path)
        if segments and segments[-1].p2() == scene.get_cell_center(path[-1]):
            segments[-1].setLength(segments[-1].length() - 0.3)  # end before the goal symbol
        width = max(0.08, 2 / scene.zoom)
        painter.setPen(create_round_pen(get_colors().good, width))
        painter.drawLines(segments)
        painter.setPen(create_round_pen(get_colors().good, 3 * width))
        painter.drawPoint(scene.get_cell_center(path[0]))

    def get_legend_entries(self) -> list[LegendEntry]:
        length = len(self._get_path()) - 1
        return [LegendEntry(f"Shortest path: {length:,}", paint_path_swatch)] if length > 0 else []

    def describe_cell(self, cell: int) -> str:
        distance = self.analysis.goal_distance[cell] if self.analysis else 0
        return f"goal distance {distance:,}" if distance > 0 else ""


def _paint_hatching(painter: QPainter, rect: QRectF, is_trap: int) -> None:
    with use_unit_square(painter, rect):
        color = get_colors().bad if is_trap else get_colors().muted
        painter.fillRect(QRectF(-0.5, -0.5, 1, 1), with_opacity(color, 0.1))
        painter.setPen(create_round_pen(with_opacity(color, 0.5), 0.045))
        for sign in (1, -1) if is_trap else (1,):
            painter.drawLine(QLineF(-0.5 * sign, 0, 0, -0.5))
            painter.drawLine(QLineF(-0.5 * sign, 0.5, 0.5 * sign, -0.5))
            painter.drawLine(QLineF(0, 0.5, 0.5 * sign, 0))

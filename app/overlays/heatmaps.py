"""Overlays that colour each cell by one scalar: value, visit count or internal reward."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter

from mazemind.app.maze_view.layers import TRANSPARENT, LegendEntry, Scene
from mazemind.app.overlays.base import NO_DATA_MESSAGE, CellStatistics, Overlay
from mazemind.app.toolkit.glyphs import paint_text
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.text import format_significant

LEVEL_COUNT = 32
MIN_LABEL_ZOOM = 30  # pixels per cell below which the cells' values are not printed
MAX_LABEL_COUNT = 400


class Heatmap(NamedTuple):
    label: str
    values: NDArray[np.float64]  # [cell]; NaN where there is no value
    levels: NDArray[np.uint8]  # [cell]; in [1, LEVEL_COUNT], or 0 where there is no value
    low: float
    high: float
    is_log: bool


def create_heatmap(label: str, values: NDArray[np.float64], is_log: bool = False) -> Heatmap | str:
    """Quantize the finite `values` between their minimum and maximum."""
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return NO_DATA_MESSAGE
    finite = values[is_finite]
    scaled = np.log(finite) if is_log else finite
    normalized = (scaled - scaled.min()) / (np.ptp(scaled) or 1)
    levels = np.zeros(len(values), np.uint8)
    levels[is_finite] = 1 + np.rint(normalized * (LEVEL_COUNT - 1))
    return Heatmap(label, values, levels, float(finite.min()), float(finite.max()), is_log)


class HeatmapOverlay(Overlay[Heatmap]):
    """Maps levels to the opacity of one colour, so that cell symbols remain visible."""

    z_order = 4
    has_scale = True
    color_index: ClassVar[int]  # into `ColorScheme.series`

    def _get_color(self, level: int) -> QColor:
        opacity = 0.08 + 0.62 * (level - 1) / (LEVEL_COUNT - 1)
        return with_opacity(get_colors().series[self.color_index], opacity)

    def select_states(self, data: Heatmap, states: slice) -> Heatmap:
        return data._replace(values=data.values[states], levels=data.levels[states])

    def paint_data(self, painter: QPainter, scene: Scene, data: Heatmap) -> None:
        palette = [TRANSPARENT, *map(self._get_color, range(1, LEVEL_COUNT + 1))]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        scene.fill_cells(painter, data.levels, palette)
        cells = scene.get_visible_cells(data.levels > 0) if scene.zoom >= MIN_LABEL_ZOOM else []
        if len(cells) <= MAX_LABEL_COUNT:
            height = min(0.3, 12 / scene.zoom)
            for cell in cells:
                rect = scene.get_cell_rect(cell).adjusted(0, 0.98 - height, 0, -0.02)
                paint_text(painter, rect, format_significant(data.values[cell]), size=0.88)

    def create_legend_entry(self, data: Heatmap) -> LegendEntry:
        text = f"{data.label}: {format_significant(data.low)}"
        if data.low == data.high:
            return LegendEntry(text, self._get_color(1))
        text += f" to {format_significant(data.high)}" + " (log scale)" * data.is_log
        return LegendEntry(text, self._paint_color_bar, swatch_width=3)

    def format_cell(self, data: Heatmap, cell: int) -> str:
        text = f"{data.label} {format_significant(data.values[cell], 5)}"
        return text if data.levels[cell] else ""

    def _paint_color_bar(self, painter: QPainter, rect: QRectF) -> None:
        levels = np.linspace(1, LEVEL_COUNT, 8).round().astype(int).tolist()
        patch = QRectF(rect.left(), rect.top() + 2, rect.width() / len(levels), rect.height() - 4)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        for index, level in enumerate(levels):
            painter.fillRect(patch.translated(index * patch.width(), 0), self._get_color(level))


class ValueOverlay(HeatmapOverlay):
    overlay_id, title = "values", "Values"
    tooltip = "The agent's value of its greedy action in each cell."
    color_index = 0

    def compute_data(self, statistics: CellStatistics) -> Heatmap | str:
        learned = statistics.cell_values
        return create_heatmap(f"{learned.label} of the greedy action", learned.values)


class VisitOverlay(HeatmapOverlay):
    overlay_id, title = "visits", "Visits"
    tooltip = "The number of steps taken from each cell."
    color_index = 3
    needs_agent_state = False

    def compute_data(self, statistics: CellStatistics) -> Heatmap | str:
        counts = statistics.visit_counts
        return create_heatmap(self.title, np.where(counts > 0, counts, np.nan), is_log=True)


class InternalRewardOverlay(HeatmapOverlay):
    overlay_id, title = "internal_reward", "Internal reward"
    tooltip = "The maximum internal reward of any action in each cell."
    color_index = 1

    def compute_data(self, statistics: CellStatistics) -> Heatmap | str:
        learned = statistics.cell_values
        if learned.internal_reward is None:
            return "not used by this agent"
        maxima = np.where(learned.state_counts > 0, learned.internal_reward.max(1), np.nan)
        return create_heatmap(self.title, maxima)

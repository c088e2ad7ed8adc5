"""The heat map of an agent's belief."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor, QPainter

from mazemind.app.maze_view.layers import TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.toolkit.glyphs import paint_text
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.text import format_significant

LEVEL_COUNT = 32
MIN_PROBABILITY = 1e-4  # of a cell that is coloured
MIN_LABEL_PROBABILITY = 0.005
MIN_LABEL_ZOOM = 26  # pixels per cell


class BeliefLayer(Layer):
    """Opacity grows with the square root of a cell's probability, so small ones stay visible."""

    z_order = 40
    belief: NDArray[np.float64] | None = None  # [layout, cell]

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if self.belief is None or self.belief.shape[1] != scene.maze.grid.size:
            return
        belief = self.belief.sum(0)
        levels = np.ceil(np.sqrt(belief.clip(0, 1)) * LEVEL_COUNT) * (belief >= MIN_PROBABILITY)
        palette = [TRANSPARENT, *map(_get_color, range(1, LEVEL_COUNT + 1))]
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        scene.fill_cells(painter, levels, palette)
        if scene.zoom >= MIN_LABEL_ZOOM:
            height = min(0.28, 11 / scene.zoom)
            is_uncertain = np.minimum(belief, 1 - belief) >= MIN_LABEL_PROBABILITY
            for cell in scene.get_visible_cells(is_uncertain):
                rect = scene.get_cell_rect(cell).adjusted(0, 1 - height, 0, 0)
                paint_text(painter, rect, f"{belief[cell]:.0%}", size=0.88)

    def get_legend_entries(self) -> list[LegendEntry]:
        if self.belief is None:
            return []
        text, layouts = "Belief: where the agent may be", self.belief.sum(1)
        if len(layouts) > 1:
            text += f"; layout {layouts.argmax() + 1} at {layouts.max():.0%}"
        return [LegendEntry(text, _get_color(LEVEL_COUNT))]

    def describe_cell(self, cell: int) -> str:
        if self.belief is None or cell >= self.belief.shape[1]:
            return ""
        return f"Belief {format_significant(self.belief[:, cell].sum())}"


def _get_color(level: int) -> QColor:
    return with_opacity(get_colors().accent, 0.06 + 0.54 * level / LEVEL_COUNT)

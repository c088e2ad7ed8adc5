"""SLAP's state projected onto the cells, and the layer that paints it."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QPainter

from mazemind.app.maze_view.layers import NO_SPRITE, TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.maze_view.rendering import paint_path_swatch
from mazemind.app.toolkit.glyphs import (
    create_polygon,
    create_round_pen,
    paint_arrow,
    use_unit_square,
)
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.agents.exploitation import exploitation_route
from mazemind.engine.agents.slap.agent import SlapAgent
from mazemind.engine.maze.model import ARROWS, get_directions
from mazemind.engine.simulation.simulation import Simulation

MIN_GLYPH_ZOOM = 9  # pixels per cell below which each memory is only a fill colour
_ARROWHEAD = create_polygon((0, -0.47), (0.15, -0.29), (-0.15, -0.29))


@dataclass(frozen=True)
class SlapSnapshot:
    """Arrays are indexed by cell, with NO_SPRITE for no value. Masks have one bit per direction."""

    shape: tuple[int, ...]
    long_term: NDArray[np.int16]  # the direction with the maximum long-term weight
    short_term: NDArray[np.int16]  # the greedy direction, in the cells visited in this episode
    slap_masks: NDArray[np.int16]  # the directions slapped in this episode
    agent_cell: int
    last_slap_mask: int  # the directions slapped at this step
    route: list[int]  # the exploitation run from `start`
    reaches_goal: bool


def create_slap_snapshot(sim: Simulation, start: int | None) -> SlapSnapshot | None:
    """Return None unless a SLAP agent's state is available. Aliased cells share one state."""
    agent, environment = sim.agent, sim.environment
    if not isinstance(agent, SlapAgent) or sim.is_log_only:
        return None
    cell_states = sim.cell_percept_ids
    cells = np.flatnonzero((cell_states >= 0) & (environment.action_mask[sim.visible_states] > 0))
    states, table = cell_states[cells], agent.table()
    directions = np.array(get_directions(agent.action_count))
    hidden_states = cells + sim.visible_states.start
    is_unblocked = environment.next_state[hidden_states] != hidden_states[:, None]

    def scatter_codes(mask: NDArray[np.bool_], codes: NDArray[np.intp]) -> NDArray[np.int16]:
        cell_codes = np.full(len(cell_states), NO_SPRITE, np.int16)
        cell_codes[cells[mask]] = codes[mask]
        return cell_codes

    def find_greedy_directions(weights: NDArray[np.float64]) -> NDArray[np.intp]:
        return directions[np.where(is_unblocked, weights, -np.inf).argmax(1)]

    weights = table.extras["Long-term weight"][states]
    long_term = scatter_codes(weights.max(1) > 0, find_greedy_directions(weights))
    slap_masks = (table.extras["Slaps in this episode"][states] > 0) @ (1 << directions)
    route = []
    if start is not None and start < len(long_term) and long_term[start] != NO_SPRITE:
        route = exploitation_route(sim, start).tolist()
    return SlapSnapshot(
        sim.maze.grid.shape,
        long_term,
        scatter_codes(agent.short_term_mask[states], find_greedy_directions(table.values[states])),
        scatter_codes(slap_masks > 0, slap_masks),
        sim.cell,
        sum({1 << int(directions[action]) for action in agent.slapped_actions if action >= 0}),
        route,
        bool(route and environment.is_success[sim.visible_states][route[-1]]),
    )


class SlapLayer(Layer):
    z_order = 40
    snapshot: SlapSnapshot | None = None

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        snapshot, colors = self.snapshot, get_colors()
        if snapshot is None or snapshot.shape != scene.maze.grid.shape:
            return
        if scene.zoom < MIN_GLYPH_ZOOM:
            codes = (snapshot.long_term != NO_SPRITE).view(np.uint8)
            codes[snapshot.short_term != NO_SPRITE] = 2
            tints = with_opacity(colors.accent, 0.3), with_opacity(colors.series[3], 0.6)
            scene.fill_cells(painter, codes, (TRANSPARENT, *tints))
        else:
            scene.draw_sprites(painter, snapshot.long_term, _paint_long_term)
            scene.draw_sprites(painter, snapshot.short_term, _paint_short_term)
            scene.draw_sprites(painter, snapshot.slap_masks, _paint_slaps)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(create_round_pen(colors.good, max(0.07, 2 / scene.zoom)))
        painter.drawLines(scene.get_path_segments(snapshot.route, unique=True))
        agent_rect = scene.get_cell_rect(snapshot.agent_cell)
        _paint_slaps(painter, agent_rect, snapshot.last_slap_mask, is_latest=True)

    def get_legend_entries(self) -> list[LegendEntry]:
        if (snapshot := self.snapshot) is None:
            return []
        route_text = "select a cell in long-term memory"
        if snapshot.route:
            suffix = "" if snapshot.reaches_goal else " and no goal"
            route_text = f"{len(snapshot.route) - 1:,} steps{suffix}"
        return [
            LegendEntry("Long-term memory", partial(_paint_long_term, direction=2, size=1.2)),
            LegendEntry("Short-term memory", partial(_paint_short_term, direction=2)),
            LegendEntry("Slapped", partial(_paint_cross, is_latest=False)),
            LegendEntry("Slapped at this step", partial(_paint_cross, is_latest=True)),
            LegendEntry(f"Exploitation run: {route_text}", paint_path_swatch),
        ]

    def describe_cell(self, cell: int) -> str:
        snapshot = self.snapshot
        if snapshot is None or cell >= len(snapshot.long_term):
            return ""
        memories = {"long": snapshot.long_term[cell], "short": snapshot.short_term[cell]}
        parts = [
            f"{name}-term memory {ARROWS[direction]}"
            for name, direction in memories.items()
            if direction != NO_SPRITE
        ]
        if (mask := snapshot.slap_masks[cell]) != NO_SPRITE:
            parts.append("slapped " + " ".join(ARROWS[bit] for bit in range(8) if mask >> bit & 1))
        return ", ".join(parts)


def _paint_long_term(painter: QPainter, rect: QRectF, direction: int, size: float = 0.6) -> None:
    paint_arrow(painter, rect, direction, with_opacity(get_colors().accent, 0.6), size)


def _paint_short_term(painter: QPainter, rect: QRectF, direction: int) -> None:
    painter.fillRect(rect, with_opacity(get_colors().series[3], 0.2))
    with use_unit_square(painter, rect):
        painter.rotate(45 * direction)
        painter.setBrush(get_colors().series[3])
        painter.drawPolygon(_ARROWHEAD)


def _paint_slaps(painter: QPainter, rect: QRectF, mask: int, is_latest: bool = False) -> None:
    """Paint a cross at the edge of the cell for each direction in `mask`."""
    size = 0.36 if is_latest else 0.2
    for direction in range(8):
        if mask >> direction & 1:
            with use_unit_square(painter, rect):
                painter.rotate(45 * direction)
                painter.translate(0, -0.5 if is_latest else -0.38)
                painter.rotate(-45 * direction)
                _paint_cross(painter, QRectF(-size / 2, -size / 2, size, size), is_latest)


def _paint_cross(painter: QPainter, rect: QRectF, is_latest: bool) -> None:
    colors, radius = get_colors(), 0.2 if is_latest else 0.27
    with use_unit_square(painter, rect):
        if is_latest:
            painter.setBrush(colors.bad)
            painter.drawEllipse(QPointF(), 0.5, 0.5)
        painter.setPen(create_round_pen(colors.floor if is_latest else colors.bad, 0.15))
        painter.drawLines([QLineF(-radius, -y, radius, y) for y in (radius, -radius)])

"""The overlay base class, and the statistics from which overlays compute their data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QPainter

from mazemind.app.maze_view.layers import TRANSPARENT, Layer, LegendEntry, Scene
from mazemind.app.maze_view.view import MazeView
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.inspection import cells
from mazemind.engine.maze.model import Maze, is_arrow
from mazemind.engine.maze.projection import GridProjection
from mazemind.engine.simulation.simulation import Simulation

NOT_RECORDED_MESSAGE = "not recorded at this step"
NO_RUN_MESSAGE = "waiting for a run"
NO_DATA_MESSAGE = "no data yet"


def _get_state_shape(maze: Maze) -> tuple[int, ...]:
    """Return the lengths of the axes [has key, layout, row, column]."""
    return *GridProjection(maze).shape[:2], maze.height, maze.width


class CellStatistics:
    """Lazily computed statistics of each hidden state of `sim`, for the worker thread only."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.shape = _get_state_shape(sim.maze)

    @cached_property
    def action_counts(self) -> NDArray[np.int64]:
        return cells.action_counts(self._sim, by_hidden_state=True)

    @cached_property
    def visit_counts(self) -> NDArray[np.int64]:
        return cells.count_visits(self._sim, by_hidden_state=True)

    @cached_property
    def cell_values(self) -> cells.CellValues:
        return cells.learned_by_cell(self._sim, by_hidden_state=True)


class Overlay[D](Layer, ABC):
    """A layer that displays data of type `D` from the run, or a message if there is none."""

    overlay_id: ClassVar[str]
    title: ClassVar[str]
    tooltip: ClassVar[str]
    needs_agent_state: ClassVar[bool] = True  # False if the run's log is sufficient
    is_static = True
    is_visible = False

    def __init__(self, view: MazeView) -> None:
        self._view = view
        self._shape: tuple[int, ...] = ()
        self._result: D | str = NO_RUN_MESSAGE
        self._selection: tuple[slice, D] | None = None  # the cached result of `select_states`

    @abstractmethod
    def compute_data(self, statistics: CellStatistics) -> D | str:
        """Return the data, or the reason why there is none. Called on the worker thread."""

    @abstractmethod
    def select_states(self, data: D, states: slice) -> D:
        """Return the part of `data` for one layout, indexed by cell. The scale is unchanged."""

    @abstractmethod
    def paint_data(self, painter: QPainter, scene: Scene, data: D) -> None: ...

    @abstractmethod
    def create_legend_entry(self, data: D) -> LegendEntry: ...

    @abstractmethod
    def format_cell(self, data: D, cell: int) -> str: ...

    def set_result(self, shape: tuple[int, ...], result: D | str) -> None:
        """Display the `result` of `compute_data` for a maze of this `shape`."""
        self._shape, self._result, self._selection = shape, result, None
        self._view.invalidate_layer(self)

    def clear_result(self) -> None:
        self.set_result((), NO_RUN_MESSAGE)

    @property
    def has_result(self) -> bool:
        """Whether there is a result whose shape is the displayed maze's."""
        return self._shape == _get_state_shape(self._view.maze)

    @property
    def data(self) -> D | None:
        """The data of the displayed layout, with or without the key as displayed."""
        if not self.has_result or isinstance(self._result, str):
            return None
        document = self._view.document
        states = GridProjection(self._view.maze).get_state_range(document.layout, document.has_key)
        if self._selection is None or self._selection[0] != states:
            self._selection = states, self.select_states(self._result, states)
        return self._selection[1]

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        if (data := self.data) is not None and self._shape == _get_state_shape(scene.maze):
            self.paint_data(painter, scene, data)

    def get_legend_entries(self) -> Sequence[LegendEntry]:
        if (data := self.data) is not None:
            return [self.create_legend_entry(data)]
        reason = self._result if isinstance(self._result, str) else NO_RUN_MESSAGE
        return [LegendEntry(f"{self.title}: {reason}")]

    def describe_cell(self, cell: int) -> str:
        return "" if (data := self.data) is None else self.format_cell(data, cell)


class DimmingLayer(Layer):
    """Dims the maze's arrow cells, so that an overlay above them is legible."""

    z_order = 2
    is_static = True
    is_visible = False

    def paint_layer(self, painter: QPainter, scene: Scene) -> None:
        palette = TRANSPARENT, with_opacity(get_colors().floor, 0.66)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        scene.fill_cells(painter, is_arrow(scene.grid), palette)

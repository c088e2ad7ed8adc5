"""Background analysis of the displayed maze."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer, Signal

from mazemind.app.maze_view.document import MazeDocument
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.engine.analysis.group_names import assign_name_indices
from mazemind.engine.environment.scores import OptimumLine, Score, create_optimum_line, list_scores
from mazemind.engine.maze.model import CellType, Maze
lazy from mazemind.engine.analysis import analyse
lazy from mazemind.engine.analysis.bounds import Interval
lazy from mazemind.engine.analysis.layout_analysis import LayoutAnalysis
lazy from mazemind.engine.analysis.maze_analysis import Analysis

MAX_LIVE_CELLS = 250_000  # a larger maze is analysed after a stroke, and not during it

# Cached properties of Analysis that are evaluated off the GUI thread.
_CELL_PROPERTIES = ("group", "needs_memory", "stranded", "traps", "reachable")
_METRIC_PROPERTIES = ("shortest_path", "random_walk", "exact_optimum")

type CellResult = tuple[Analysis, Mapping[int, int], NDArray[np.intp]]


class AnalysisService(QObject):
    """Updates the per-cell analysis during an edit, then the slow metrics, then the optima."""

    cell_analysis_changed = Signal()
    analysis_changed = Signal()  # `analysis` is new, or is None because the maze changed
    optima_changed = Signal()  # `optima` or `pending_scores`
    started = Signal()
    solver_started = Signal()

    def __init__(self, document: MazeDocument) -> None:
        super().__init__(document)
        self.analysis: Analysis | None = (
            None  # of the displayed maze; read its optima from `optima`
        )
        self.optima: dict[Score, Interval] = {}  # bounds so far, on steps to goal and on return
        self.pending_scores: list[Score] = []  # whose bounds the solver has yet to finish
        self.cell_analysis: Analysis | None = None  # may be stale; do not read its slow metrics
        # Indices for `format_group_name`. They survive edits, unlike those in `Analysis.group`.
        self.name_indices_by_code: Mapping[int, int] = {}  # replaced, never mutated
        self.group_name_indices = np.zeros(1, np.intp)  # by group of `cell_analysis`, then NO_GROUP
        self.error_message = ""
        self.is_running = self.is_solver_compiled = False
        self._document = document
        self._layout_cache: tuple[object, LayoutAnalysis] | None = None  # cache key and value
        self._cell_task, self._metric_task = BackgroundTask(self), BackgroundTask(self)
        self._cell_task.succeeded.connect(self._on_cells_analysed)
        self._metric_task.succeeded.connect(self._on_metrics_computed)
        self._solver_task = BackgroundTask(self)
        self._solver_task.progressed.connect(self._on_bounds_tightened)
        self._solver_task.succeeded.connect(self._on_bounds_finished)
        self._solver_task.failed.connect(self._on_task_failed)
        self._cell_task.failed.connect(self._on_task_failed)
        self._metric_task.failed.connect(self._on_task_failed)
        self._timer = QTimer(self, singleShot=True, interval=15)
        self._timer.timeout.connect(self._submit_next_task)
        document.displayed_maze_changed.connect(self._on_maze_changed)
        document.opened.connect(self._on_maze_opened)

    def start_analysis(self) -> None:
        """Start the service. Call this once the analysis kernels are in the cache."""
        self.is_running = True
        self._timer.start()
        self.started.emit()

    def start_solver(self) -> None:
        """Let the service use the solver. Call this once its kernels are in the cache."""
        self.is_solver_compiled = True
        self._timer.start()
        self.solver_started.emit()

    def get_optimum_line(self, score: Score) -> OptimumLine | None:
        if self.analysis is None or score not in self.optima:
            return None
        line = create_optimum_line(score, *self.optima[score], self.analysis.model.time_limit > 0)
        if line and score is Score.STEPS_TO_GOAL and self.analysis.maze.has_cell_type(CellType.PIT):
            return line._replace(label=f"{line.label} (never risking a pit)")  # a risk can pay
        return line

    def shut_down(self) -> None:
        self.is_running = False
        self._timer.stop()
        self._cell_task.shut_down()
        self._metric_task.shut_down()
        self._solver_task.shut_down()

    def get_layout_analysis(self, analysis: Analysis, layout: int, has_key: bool) -> LayoutAnalysis:
        """Return a projection of `analysis`. All layers share the most recent one."""
        key = analysis, layout, has_key
        if self._layout_cache is None or self._layout_cache[0] != key:
            self._layout_cache = key, LayoutAnalysis(analysis.states, layout, has_key)
        return self._layout_cache[1]

    def _on_maze_changed(self) -> None:
        if not self._is_current(self.analysis):
            self._metric_task.cancel()
            self._solver_task.cancel()
            if self.analysis is not None:
                self.analysis, self.optima, self.pending_scores = None, {}, []
                self.analysis_changed.emit()
        if self.cell_analysis and not self._has_current_shape(self.cell_analysis):
            self._discard_stale_cells()
        if self.is_running and not self._timer.isActive():
            self._timer.start()

    def _on_maze_opened(self) -> None:
        self._discard_stale_cells()
        if self.cell_analysis is None:
            self.name_indices_by_code = {}

    def _discard_stale_cells(self) -> None:
        if not self._is_current(self.cell_analysis):
            self._cell_task.cancel()
            self.cell_analysis = None
            self.cell_analysis_changed.emit()

    def _is_current(self, analysis: Analysis | None) -> bool:
        return analysis is not None and analysis.maze == self._document.displayed_maze

    def _has_current_shape(self, analysis: Analysis) -> bool:
        return analysis.maze.grid.shape == self._document.displayed_maze.grid.shape

    def _submit_next_task(self) -> None:
        """Submit the first stage that is stale, without interrupting a running task."""
        if not self.is_running:
            return
        if not self._is_current(self.cell_analysis):
            is_large = self._document.displayed_maze.grid.size > MAX_LIVE_CELLS
            if not (self._cell_task.is_busy or (is_large and self._document.is_editing)):
                self._cell_task.submit(
                    _analyse_cells, self._document.displayed_maze, self.name_indices_by_code
                )
        elif not (self.analysis or self._document.is_editing or self._metric_task.is_busy):
            self._metric_task.submit(self._compute_metrics, self.cell_analysis)
        elif self.pending_scores and self.is_solver_compiled and not self._solver_task.is_busy:
            self._solver_task.submit(self._compute_optimum, self.analysis, self.pending_scores[0])

    def _compute_optimum(self, analysis: Analysis, score: Score) -> Interval:
        return analysis.compute_optimum(score, self._solver_task.report_progress)

    def _compute_metrics(self, analysis: Analysis) -> Analysis:
        for name in _METRIC_PROPERTIES:
            self._metric_task.raise_if_cancelled()
            getattr(analysis, name)
        return analysis

    def _on_cells_analysed(self, result: CellResult) -> None:
        if self._has_current_shape(analysis := result[0]):
            _, self.name_indices_by_code, self.group_name_indices = result
            self.cell_analysis, self.error_message = analysis, ""
            self.cell_analysis_changed.emit()
        self._timer.start()

    def _on_metrics_computed(self, analysis: Analysis) -> None:
        self.analysis = analysis
        if exact := analysis.exact_optimum:
            self.optima = {Score.STEPS_TO_GOAL: Interval(exact, exact)}
        scores = [Score.STEPS_TO_GOAL, Score.RETURN]
        scores.sort(key=lambda score: score is not list_scores(analysis.model)[0])
        self.pending_scores = [score for score in scores if score not in self.optima]
        self.analysis_changed.emit()
        self._timer.start()

    def _on_bounds_tightened(self, bounds: Interval) -> None:
        self.optima[self.pending_scores[0]] = bounds
        self.optima_changed.emit()

    def _on_bounds_finished(self, bounds: Interval) -> None:
        self.optima[self.pending_scores.pop(0)] = bounds
        self.optima_changed.emit()
        self._timer.start()

    def _on_task_failed(self, error: Exception) -> None:
        self.error_message = f"The analysis failed: {error or type(error).__name__}"
        self.analysis_changed.emit()


def _analyse_cells(maze: Maze, previous_indices: Mapping[int, int]) -> CellResult:
    analysis = analyse(maze)
    for name in _CELL_PROPERTIES:
        getattr(analysis, name)
    codes = analysis.model.percept_codes[analysis.states.percept_state_counts > 1].tolist()
    indices = assign_name_indices(codes, previous_indices)
    return analysis, indices, np.array([*(indices[code] for code in codes), 0], np.intp)

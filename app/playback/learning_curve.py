"""The live plot of a run's score."""

import html
import math
import textwrap
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QPen
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.playback.curve_data import (
    EMPTY_LINE,
    LearningCurves,
    Line,
    find_episode_start,
    read_group_curves,
)
from mazemind.app.runtime.context import RunHandle
from mazemind.app.runtime.snapshot import RunSnapshot
from mazemind.app.toolkit.number_format import format_step_count
from mazemind.app.toolkit.plot_widget import PlotWidget, pg
from mazemind.app.toolkit.settings_form import ComboBox
from mazemind.app.toolkit.theme import get_colors, get_run_color, with_opacity
from mazemind.app.toolkit.widgets import create_label, fill_layout, set_accessible_text
from mazemind.engine.environment.scores import OptimumLine, Score, create_optimum_line, list_scores
from mazemind.engine.experiments.variants import shorten_agent_name
from mazemind.engine.simulation.group import MAX_RUN_COUNT, SimulationGroup
from mazemind.engine.text import format_count

MAX_EARLIER_AGENTS = 2  # whose curves remain in the plot of a single run
MAX_NAME_LENGTH = 28  # in the legend
LEGEND_HEIGHT = 22
RUN_LABEL_SPACING = 12  # pixels
MIN_AXIS_STEPS = 100
EVENT_MARK_FRACTION = 0.14  # of the plot's height
PLOTTED_SCORES = Score.STEPS_TO_GOAL, Score.RETURN, Score.SUCCESS_RATE


class StepAxis(NamedTuple):
    """A linear scale from step 0 at the pixel `left` to `max_step` at the pixel `right`."""

    left: float
    right: float
    max_step: float


def _clip_below(line: Line, level: float) -> Line:
    """Hide the elapsed steps below `level`, which would read as better than the optimum."""
    steps, values = line
    is_visible = values >= level
    return (steps, np.where(is_visible, values, np.nan)) if is_visible.any() else EMPTY_LINE


def _create_mean_pen(color: QColor) -> QPen:
    pen: QPen = pg.mkPen(color, width=2)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)  # the caps of adjacent segments would overlap
    return pen


def _set_line(item: pg.PlotDataItem, line: Line) -> None:
    """Skip unchanged data, for which pyqtgraph would rebuild and repaint the item."""
    current = [() if values is None else values for values in item.getOriginalDataset()]
    if not all(np.array_equal(*pair, equal_nan=True) for pair in zip(current, line, strict=True)):
        item.setData(*line)


class CurvePlot(PlotWidget):
    """Plots each episode's score, their trailing mean, the optimum, and other agents' means.

    With several runs, it plots only their means, each of which ends in the run's number.
    """

    axis_changed = Signal()  # the result of `get_step_axis` may have changed

    def __init__(self) -> None:
        tip = "The score of each episode. Click an episode to seek to its start."
        super().__init__("Learning curve", tip, "Step", "Steps to goal")
        self.legend = self.addLegend(offset=(-18, 1), colCount=6 + MAX_EARLIER_AGENTS)
        self.legend.setParentItem(plot_item := self.getPlotItem())
        self.legend.layout.setContentsMargins(0, 0, 0, 0)
        left, _, right_margin, bottom = plot_item.layout.getContentsMargins()
        plot_item.layout.setContentsMargins(left, LEGEND_HEIGHT, right_margin, bottom)
        self.legend.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.events = self.plot(connect="pairs")
        self.episodes = self.plot(pen=None, symbol="o", symbolSize=3.5, symbolPen=None)
        self.branches = self.plot(connect="finite")
        self.comparison_lines = [
            self.plot(antialias=True, connect="finite") for _ in range(MAX_RUN_COUNT)
        ]
        self.comparison_ramps = [self.plot(connect="finite") for _ in range(MAX_RUN_COUNT)]
        self.unfinished = self.plot(connect="finite")
        self.bound = self.plot()
        self.bound_range = pg.LinearRegionItem(
            orientation="horizontal", movable=False, pen=pg.mkPen(None)
        )
        self.addItem(self.bound_range, ignoreBounds=True)
        self.mean_line = self.plot(antialias=True, connect="finite")
        for item in (self.mean_line, *self.comparison_lines):
            item.curve.setSegmentedLineMode("on")  # a wide antialiased path is slow to stroke
        self.step_marker = pg.InfiniteLine()
        self.addItem(self.step_marker, ignoreBounds=True)
        self.screen_only_items = [self.step_marker]
        self._run_labels = [pg.TextItem(str(i + 1), anchor=(0, 0.5)) for i in range(MAX_RUN_COUNT)]
        for label in self._run_labels:
            label.setParentItem(plot_item)
            label.hide()
        self._runs: list[LearningCurves] = []
        self._curves_by_agent: dict[str, LearningCurves] = {}  # most recent last
        self.score = Score.STEPS_TO_GOAL
        self._bound: OptimumLine | None = None
        self._legend_entries: list[tuple[Any, str]] = []
        self._is_log_scale = False
        self._max_step = MIN_AXIS_STEPS
        self.getViewBox().sigTransformChanged.connect(self.axis_changed)
        self.axis_changed.connect(self._place_run_labels)
        self.apply_theme()

    def get_step_axis(self) -> StepAxis:
        view_box = self.getViewBox()
        left, right = (
            self.viewportTransform().map(view_box.mapViewToScene(QPointF(step, 0))).x()
            for step in (0, self._max_step)
        )
        return StepAxis(left, right, self._max_step)

    def apply_theme(self) -> None:
        super().apply_theme()
        colors, style = get_colors(), Qt.PenStyle
        self.episodes.setSymbolBrush(with_opacity(colors.accent, 0.35))
        self.mean_line.setPen(_create_mean_pen(colors.accent))
        self.events.setPen(pg.mkPen(colors.series[3], width=1))
        self.branches.setPen(pg.mkPen(colors.muted, width=1))
        for index, label in enumerate(self._run_labels):
            label.setColor(color := get_run_color(index))
            self.comparison_lines[index].setPen(_create_mean_pen(color))
            self.comparison_ramps[index].setPen(pg.mkPen(color, width=1.5, style=style.DotLine))
        self.unfinished.setPen(pg.mkPen(colors.accent, width=1.5, style=style.DotLine))
        self.bound.setPen(pg.mkPen(colors.good, width=1.5, style=style.DashLine))
        self.bound_range.setBrush(with_opacity(colors.good, 0.18))
        self.step_marker.setPen(pg.mkPen(colors.agent, width=1.5))
        self.legend.setLabelTextColor(colors.muted)
        self._update_legend(self._legend_entries, force=True)

    def set_y_axis(self, score: Score, is_log_scale: bool) -> None:
        """Only steps to goal can have a logarithmic scale."""
        if score is not self.score:
            self.score, self._runs, self._bound = score, [], None
            self.set_labels("Step", score.label)
            self._is_log_scale = False
            self._update_items()
        self._is_log_scale = is_log_scale and score is Score.STEPS_TO_GOAL
        self.setLogMode(y=self._is_log_scale)
        self._update_items()

    def set_curves(self, runs: list[LearningCurves]) -> None:
        if runs and runs[0].score is not self.score:  # requested before the score was changed
            return
        self._runs = runs
        if len(runs) == 1 and (curves := runs[0]).last_step:
            self._curves_by_agent.pop(curves.agent, None)
            self._curves_by_agent[curves.agent] = curves
        self._update_items()

    def set_bound(self, bound: OptimumLine | None) -> None:
        self._bound = bound
        self._update_items()

    def _list_earlier_agents(self, curves: LearningCurves) -> list[LearningCurves]:
        """Return the latest curves of the other agents that have run on the same maze."""
        return [
            other._replace(agent=shorten_agent_name(other.agent))
            for other in reversed(self._curves_by_agent.values())
            if other.agent != curves.agent and curves.maze is not None
            if (other.maze, other.score) == (curves.maze, curves.score)
        ][:MAX_EARLIER_AGENTS]

    def _update_items(self) -> None:
        name, level, limit = self._bound or ("", 0, None)
        if len(self._runs) > 1:
            curves = LearningCurves(last_step=max(run.last_step for run in self._runs))
            others = [run._replace(agent=f"{i} {run.agent}") for i, run in enumerate(self._runs, 1)]
        else:
            curves = next(iter(self._runs), LearningCurves())
            others = [LearningCurves(), *self._list_earlier_agents(curves)]  # color 0 is its own
        x_max = max(MIN_AXIS_STEPS, curves.last_step, curves.branches[0].max(initial=0))
        self._max_step = x_max
        prefix = f"{shorten_agent_name(curves.agent)}, mean" if others[1:] else "Mean"
        lines = [
            (self.episodes, "Episode", curves.episodes),
            (self.mean_line, f"{prefix} of the last 10%", curves.mean_line),
            (self.unfinished, "Unfinished", _clip_below(curves.unfinished, level)),
        ]
        padded = others + [LearningCurves()] * MAX_RUN_COUNT
        for solid, dotted, other in zip(
            self.comparison_lines, self.comparison_ramps, padded, strict=False
        ):
            agent = textwrap.shorten(other.agent, MAX_NAME_LENGTH, placeholder="…")
            dotted_label = "" if len(other.mean_line[0]) else f"{agent}, no goal"
            lines.append((solid, agent, other.mean_line))
            lines.append((dotted, dotted_label, _clip_below(other.unfinished, level)))
        bound_line = (np.array([0, x_max]), np.full(2, level)) if name else EMPTY_LINE
        lines += [
            (self.bound, name[:1].upper() + name[1:], bound_line),
            (self.branches, "Other branches", curves.branches),
        ]
        for item, _, line in lines:
            _set_line(item, line)
        ends = [level, level if limit is None else limit]
        self.bound_range.setVisible(limit is not None)
        self.bound_range.setRegion(np.log10(np.maximum(ends, 1)) if self._is_log_scale else ends)
        y_range = self._get_y_range(
            np.concatenate([ends, *(line[1] for _, _, line in lines)]), level
        )
        bottom, top = y_range[0], y_range[0] + EVENT_MARK_FRACTION * (y_range[1] - y_range[0])
        mark = np.power(10.0, (bottom, top)) if self._is_log_scale else (bottom, top)
        events = np.repeat(curves.event_steps, 2), np.tile(mark, len(curves.event_steps))
        _set_line(self.events, events)
        lines.append((self.events, curves.event_kind.capitalize(), events))
        self._update_legend([(item, text) for item, text, line in lines if text and len(line[0])])
        self.setRange(xRange=(0, x_max), yRange=y_range, padding=0.01)
        self._place_run_labels()

    def _place_run_labels(self) -> None:
        """Put each run's number right of the plot, as level with its last value as possible."""
        view_box, levels = self.getViewBox(), []
        for run, label in zip(self._runs if self._runs[1:] else [], self._run_labels, strict=False):
            lines = [line for line in (run.mean_line, run.unfinished) if len(line[0])]
            if lines:
                value = max(lines, key=lambda line: line[0][-1])[1][-1]
                point = QPointF(0, math.log10(value) if self._is_log_scale else value)
                levels.append((view_box.mapViewToScene(point).y(), label))
        bounds, positions = view_box.sceneBoundingRect(), {}
        y = bounds.bottom() + RUN_LABEL_SPACING
        for level, label in sorted(levels, key=lambda pair: -pair[0]):
            positions[label] = y = min(level, y - RUN_LABEL_SPACING)
        for label in self._run_labels:
            label.setVisible(label in positions)
            label.setPos(bounds.right(), positions.get(label, 0))

    def _get_y_range(self, values: NDArray[np.float64], level: float) -> tuple[float, float]:
        if self.score is Score.SUCCESS_RATE:
            return -0.04, 1.04
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if self.score is Score.RETURN:
            margin = 0.06 * (high - min(low, 0)) or 1
            return min(low, 0) - margin, high + margin
        high = max(high, 10, 3 * level)
        return (-0.05, 1.04 * math.log10(high)) if self._is_log_scale else (0, 1.04 * high)

    def _update_legend(self, entries: list[tuple[Any, str]], force: bool = False) -> None:
        if force or entries != self._legend_entries:
            self._legend_entries = entries
            self.legend.clear()
            for item, text in entries:
                self.legend.addItem(item, html.escape(text))


class LearningCurvePanel(QWidget):
    def __init__(self, run: RunHandle, analysis_service: AnalysisService) -> None:
        super().__init__()
        self._controller = controller = run.controller
        self._session, self._analysis_service = run.session, analysis_service
        self.plot = CurvePlot()
        self.headline = create_label()
        self.headline.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        tip = "Use a logarithmic scale for episode lengths."
        self.log_axis = set_accessible_text(QCheckBox("Log axis"), "Log axis", tip)
        tip = "The score to plot. With pits or a bump reward, the default is the discounted return."
        self.score_choice = set_accessible_text(ComboBox(), "Score", tip)
        self.score_choice.addItems([score.label for score in PLOTTED_SCORES])
        self.score_choice.setMinimumContentsLength(11)
        self._default_score, self._summary = Score.STEPS_TO_GOAL, ""
        items = (self.headline, 1), self.log_axis, self.score_choice
        header = fill_layout(QHBoxLayout(), *items, margins=(8, 3, 8, 3), spacing=10)
        fill_layout(QVBoxLayout(self), header, (self.plot, 1), margins=(0, 0, 0, 0), spacing=0)

        self._subscription = controller.subscribe_to_group(
            self._read_curves, self._show_curves, self, interval=0.12
        )
        self.log_axis.toggled.connect(self._update_y_axis)
        self.score_choice.currentIndexChanged.connect(self._update_y_axis)
        self.log_axis.setChecked(True)
        self.plot.scene().sigMouseClicked.connect(self._on_plot_clicked)
        analysis_service.cell_analysis_changed.connect(self._select_default_score)
        analysis_service.optima_changed.connect(self._show_bound)
        controller.snapshot_changed.connect(self._on_snapshot_changed)
        controller.run_cleared.connect(self._on_run_cleared)
        run.session.status_changed.connect(self._show_headline)
        analysis_service.analysis_changed.connect(self._show_bound)
        self._show_headline()

    def _read_curves(self, group: SimulationGroup) -> list[LearningCurves]:
        return read_group_curves(group, self.plot.score)

    def _show_curves(self, runs: list[LearningCurves]) -> None:
        self.plot.set_curves(runs)
        self._summary = runs[0].summary if runs else ""
        self._show_headline()

    def _select_default_score(self) -> None:
        """The user's selection lasts until the task's default score changes."""
        if analysis := self._analysis_service.cell_analysis:
            score = list_scores(analysis.model)[0]
            if score is not self._default_score and score in PLOTTED_SCORES:
                self._default_score = score
                self.score_choice.setCurrentIndex(PLOTTED_SCORES.index(score))

    def _update_y_axis(self) -> None:
        score = PLOTTED_SCORES[self.score_choice.currentIndex()]
        self.plot.set_y_axis(score, self.log_axis.isChecked())
        self.log_axis.setVisible(score is Score.STEPS_TO_GOAL)
        self._subscription.refresh()
        self._show_bound()

    def _on_plot_clicked(self, event: Any) -> None:
        step = self.plot.getViewBox().mapSceneToView(event.scenePos()).x()
        self._controller.submit(partial(find_episode_start, step=step), self._controller.seek)

    def _on_run_cleared(self) -> None:
        self.plot.step_marker.hide()
        self._show_curves([])

    def _on_snapshot_changed(self, snapshot: RunSnapshot) -> None:
        is_rewound = snapshot.step < snapshot.last_step
        self.plot.step_marker.setVisible(is_rewound)
        if is_rewound:
            self.plot.step_marker.setValue(snapshot.step)
        self._show_headline()

    def _show_bound(self) -> None:
        service, score = self._analysis_service, self.plot.score
        bound, analysis = service.get_optimum_line(score), service.analysis
        if not bound and score is Score.STEPS_TO_GOAL and analysis and analysis.shortest_path:
            bound = create_optimum_line(score, analysis.shortest_path, None)
        self.plot.set_bound(bound)
        self._show_headline()

    def _show_headline(self) -> None:
        self.headline.setText(self._format_headline(self._controller.snapshot))

    def _format_headline(self, snapshot: RunSnapshot | None) -> str:
        if self._session.error_message:
            return self._session.error_message
        if snapshot is None:
            return "Initializing the agent…"
        if len(snapshot.compared_runs) > 1 and snapshot.last_step:
            if self.plot.score is not Score.STEPS_TO_GOAL:
                return f"Each run's {self.plot.score.label.lower()} over its last 10% of episodes."
            return "Solid: each run's mean of the last 10% of episodes. Dotted: a far longer one."
        if snapshot.is_trapped:
            return "The agent is trapped: no goal can be reached from its cell."
        if self.plot.score is not Score.STEPS_TO_GOAL and snapshot.step:
            return (
                self._summary
                or f"No episode has ended after {format_count(snapshot.step, 'step')}."
            )
        if snapshot.episode_count:
            metrics = snapshot.metrics
            mean = "≥ " * metrics.is_lower_bound + format_step_count(metrics.steps_to_goal)
            text = f"Goals reached: {snapshot.episode_count:,}. Mean of the last 10%: {mean} steps."
            if metrics.is_lower_bound:
                text += f" No goal in the last {format_count(metrics.unfinished_steps, 'step')}."
            return text
        step = snapshot.step
        text = f"No goal yet after {step:,} steps." if step else "Press Play to begin."
        if (analysis := self._analysis_service.analysis) and analysis.random_walk is not None:
            text += f" A random walk here takes {format_step_count(analysis.random_walk)} steps."
        return text

"""The learning curves of an experiment. The summary table is their legend."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QGraphicsPathItem

from mazemind.app.toolkit.plot_widget import PlotWidget, pg
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.engine.environment.scores import Score
from mazemind.engine.experiments import Group, Run, plots
from mazemind.engine.experiments.statistics import Line

SYMBOLS = ("o", "s", "t1", "d", "t", "t3", "t2")  # match the markers of the saved figures
MAX_LINE_COUNT = 16  # excluding the selected group

type AxisTransform = Callable[[Any], Any]


def get_line_style(variant_index: int) -> tuple[QColor, str]:
    series = get_colors().series
    return series[variant_index % len(series)], SYMBOLS[variant_index % len(SYMBOLS)]


def create_marker_icon(variant_index: int) -> QIcon:
    color, symbol = get_line_style(variant_index)
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(16, 16)
        painter.scale(20, 20)
        painter.fillPath(pg.graphicsItems.ScatterPlotItem.Symbols[symbol], color)
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)
    return icon


class PlotSpec(NamedTuple):
    groups: list[Group]
    axis: str = "steps"
    use_median: bool = True
    selected_group: Group | None = None
    selected_run: Run | None = None  # a run of `selected_group`
    score: Score = Score.STEPS_TO_GOAL

    def transform_y(self, values: Any) -> Any:
        """Return plot coordinates: logarithmic for steps, and percentages for success."""
        if self.score is Score.STEPS_TO_GOAL:
            return np.log10(values)
        return np.multiply(values, 100 if self.score is Score.SUCCESS_RATE else 1)


class _CurveItems:
    """The plot items of one variant. The curve is dotted where some runs do not contribute."""

    def __init__(self, plot: PlotWidget) -> None:
        self.band = QGraphicsPathItem()
        self.band.setPen(Qt.PenStyle.NoPen)
        self.segments = [pg.PlotCurveItem(connect="finite", antialias=True) for _ in range(2)]
        for item in (self.band, *self.segments):
            plot.addItem(item, ignoreBounds=True)

    def set_curve(
        self,
        x: NDArray[Any],
        curve: Line,
        color: QColor,
        has_band: bool,
        transform_y: AxisTransform,
    ) -> None:
        styles = Qt.PenStyle.SolidLine, Qt.PenStyle.DotLine
        for item, y, style in zip(self.segments, curve.split_by_style(), styles, strict=True):
            pen = pg.mkPen(color, width=1.6 if has_band else 1, style=style)
            item.setData(x, transform_y(y), pen=pen)
        self.set_visible(True)
        self.band.setVisible(has_band and curve.band is not None)
        if has_band and curve.band:
            outline = transform_y(np.concatenate([curve.band[0], curve.band[1][::-1]]))
            self.band.setPath(pg.arrayToQPath(np.concatenate([x, x[::-1]]), outline))
            self.band.setBrush(with_opacity(color, 0.16))

    def set_visible(self, is_visible: bool) -> None:
        for item in (self.band, *self.segments):
            item.setVisible(is_visible)


class ExperimentPlot(PlotWidget):
    """Each variant's mean, or its median and percentile band; the optimum, and the selected run."""

    def __init__(self) -> None:
        tip = (
            "One line per table row. A median has a band from the 10th to the 90th percentile. A "
            "line is dotted where it depends on unfinished episodes, or on runs that had ended."
        )
        super().__init__("Learning curves of the experiment", tip, "Steps", plots.Y_TITLES["steps"])
        self.getAxis("left").setLogMode(True)
        self.spec = PlotSpec([])
        self.lines: list[_CurveItems] = []
        self.markers = pg.ScatterPlotItem(pen=None, size=7)
        self.reference_line, self.reference_label = (
            pg.InfiniteLine(angle=0),
            pg.TextItem(anchor=(1, 0)),
        )
        self.run_line, self.run_label = pg.PlotCurveItem(antialias=True), pg.TextItem(anchor=(1, 1))
        labels = self.reference_label, self.run_label
        for item in (self.markers, self.reference_line, self.run_line, *labels):
            item.setZValue(1)
            self.addItem(item, ignoreBounds=True)
        self.apply_theme()

    def apply_theme(self) -> None:
        super().apply_theme()
        colors = get_colors()
        self.reference_line.setPen(pg.mkPen(colors.muted, width=1, style=Qt.PenStyle.DashLine))
        self.run_line.setPen(pg.mkPen(colors.text, width=1.3))
        self.reference_label.setColor(colors.muted)
        self.run_label.setColor(colors.text)
        self.run_label.fill = pg.mkBrush(with_opacity(colors.base, 0.8))  # curves pass behind it
        self.set_spec(self.spec)

    def set_spec(self, spec: PlotSpec) -> None:
        if (spec.axis, spec.score) != (self.spec.axis, self.spec.score):
            unit = ", %" * (spec.score is Score.SUCCESS_RATE)
            self.set_labels(spec.axis.capitalize(), plots.get_y_title(spec.axis, spec.score) + unit)
            self.getAxis("left").setLogMode(spec.score is Score.STEPS_TO_GOAL)
        self.spec = spec
        curves = {
            index: curve.get_line(spec.use_median)
            for index, group in enumerate(spec.groups)
            if index < MAX_LINE_COUNT or group is spec.selected_group
            if len((curve := group.get_curve(spec.axis, spec.score)).x)
        }
        is_log_x = spec.axis == "episodes" and plots.needs_log_axis(list(curves.values()))
        self.getAxis("bottom").setLogMode(is_log_x)
        transform_x: AxisTransform = np.log10 if is_log_x else np.asarray
        y_values = self._draw_curves(curves, transform_x) + self._draw_run(transform_x)
        last_x = max((curve.x[-1] for curve in curves.values()), default=1)
        right = float(transform_x(last_x if spec.axis == "episodes" or curves else 100))
        reference = spec.groups[0].reference if spec.groups else None
        optimum = reference.get_line(spec.score) if reference else None
        self.reference_line.setVisible(optimum is not None)
        self.reference_label.setText(optimum.label if optimum else "")
        if optimum is not None:
            y_values += [optimum.value, optimum.bound or optimum.value]
            y_values += [1.5 * optimum.value] * (spec.score is Score.STEPS_TO_GOAL)
            self.reference_line.setValue(spec.transform_y(optimum.value))
            self.reference_label.setAnchor((1, 0 if spec.score.is_lower_better else 1))
            self.reference_label.setPos(right, spec.transform_y(optimum.value))
        y_values += [0, 1] * (spec.score is Score.SUCCESS_RATE)
        low, high = spec.transform_y([min(y_values, default=1), max(y_values, default=100)])
        margin = (0.14 if optimum else 0.05) * (high - low) or 0.5
        self.setRange(xRange=(0, right), yRange=(low - margin, high + margin), padding=0.01)

    def _draw_curves(self, curves: dict[int, Line], transform_x: AxisTransform) -> list[float]:
        """Return the y values that the range must include."""
        selected, points, y_values = self.spec.selected_group, [], []
        self.lines += [_CurveItems(self) for _ in range(len(curves) - len(self.lines))]
        for line in self.lines[len(curves) :]:
            line.set_visible(False)
        for line, (index, curve) in zip(self.lines, curves.items(), strict=False):
            (color, symbol), is_selected = (
                get_line_style(index),
                self.spec.groups[index] is selected,
            )
            if selected is not None and not is_selected:
                color = with_opacity(color, 0.35)
            has_band = is_selected or (selected is None and len(curves) <= plots.MAX_BAND_COUNT)
            line.set_curve(x := transform_x(curve.x), curve, color, has_band, self.spec.transform_y)
            points += [
                {"pos": (x[i], self.spec.transform_y(curve.y[i])), "symbol": symbol, "brush": color}
                for i in plots.get_marker_indices(len(x), index)[::2]
            ]
            low, high = curve.band if has_band and curve.band else (curve.y, curve.y)
            y_values += [low.min(), high.max()]
        self.markers.setData(points)
        return [float(y) for y in y_values]

    def _draw_run(self, transform_x: AxisTransform) -> list[float]:
        group, run = self.spec.selected_group, self.spec.selected_run
        curve = (
            group.select_run(run).get_curve(self.spec.axis, self.spec.score)
            if group and run
            else None
        )
        if run is None or curve is None or not len(curve.x):
            self.run_line.clear()
            self.run_label.setText("")
            return []
        x, y = transform_x(curve.x), self.spec.transform_y(curve.mean)
        self.run_line.setData(x, y)
        self.run_label.setText(f"seed {run.seed}")
        self.run_label.setPos(x[-1], y[-1])
        return [curve.mean.min(), curve.mean.max()]

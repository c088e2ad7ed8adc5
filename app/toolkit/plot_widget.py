"""The base class of every plot in the window."""

import html
import math

# isort: off
from PySide6.QtCore import Qt  # before pyqtgraph, which would choose its own Qt binding
import pyqtgraph as pg

# isort: on
from mazemind.app.toolkit.theme import connect_theme_changed, get_colors
from mazemind.app.toolkit.widgets import set_accessible_text

__all__ = ["PlotWidget", "pg"]

_AXIS_SIDES = ("bottom", "left")


class PlotWidget(pg.PlotWidget):
    """A non-interactive, themed plot. Subclasses color their own items in `apply_theme`."""

    def __init__(self, name: str, tip: str, x_label: str, y_label: str) -> None:
        axes = {side: _DecimalAxis(side) for side in _AXIS_SIDES}
        super().__init__(enableMenu=False, axisItems=axes)  # the menu's SVG exporter crashes
        set_accessible_text(self, name, tip)
        for widget in (self, self.viewport()):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.screen_only_items: list[pg.GraphicsObject] = []  # hidden in exported figures
        self.hideButtons()
        self.showGrid(x=False, y=True, alpha=0.15)
        self.getPlotItem().layout.setContentsMargins(7, 6, 18, 2)
        self._applied_colors = get_colors()
        self.set_labels(x_label, y_label)
        connect_theme_changed(self.update_theme)

    def set_labels(self, x_label: str, y_label: str) -> None:
        for side, text in zip(_AXIS_SIDES, (x_label, y_label), strict=True):
            self.getAxis(side).setLabel(html.escape(text))
        PlotWidget.apply_theme(self)

    def update_theme(self) -> None:
        """Call `apply_theme`, which is slow, if the color scheme has changed."""
        if self._applied_colors is not get_colors():
            self._applied_colors = get_colors()
            self.apply_theme()

    def apply_theme(self) -> None:
        colors = get_colors()
        self.setBackground(colors.base)
        for side in _AXIS_SIDES:
            axis = self.getAxis(side)
            axis.setPen(colors.muted)
            axis.setTextPen(colors.muted)


class _DecimalAxis(pg.AxisItem):
    """Labels ticks in decimal notation (20,000), never in scientific notation."""

    def __init__(self, side: str) -> None:
        super().__init__(side, maxTickLength=4)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=1, hideOverlappingLabels=18 if side == "bottom" else 8)

    def logTickValues(
        self, low: float, high: float, size: float, default_ticks: object
    ) -> list[tuple[float, list[float]]]:
        return compute_log_ticks(low, high, size)

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{10**value if self.logMode else value:,.10g}" for value in values]


def compute_log_ticks(low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
    """Return log10 tick positions in [`low`, `high`] for an axis that is `pixels` long."""
    spacing = pixels / max(high - low, 1e-9)  # per decade
    mantissas = (1, 2, 3, 4, 5, 6, 8) if spacing > 220 else (1, 2, 5) if spacing > 50 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil(18 / max(spacing, 1)))
    ticks = (power + math.log10(mantissa) for power in powers for mantissa in mantissas)
    return [(1, [tick for tick in ticks if low <= tick <= high])]

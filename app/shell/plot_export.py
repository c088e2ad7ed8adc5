"""Conversion of a plot to an exportable figure."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPen

from mazemind.app.shell.figure_export import Figure, compute_slide_size
from mazemind.app.toolkit.plot_widget import PlotWidget, pg

SLIDE_SIZE = compute_slide_size(800)


def create_plot_figure(plot: PlotWidget) -> Figure:
    """Return `plot` laid out at SLIDE_SIZE, independently of its size on screen."""
    return Figure(SLIDE_SIZE, partial(_paint_plot, plot))


def _paint_plot(plot: PlotWidget, painter: QPainter, rect: QRectF) -> None:
    plot_item, scene = plot.getPlotItem(), plot.scene()
    plot.update_theme()
    with ExitStack() as cleanup:
        cleanup.callback(plot_item.setGeometry, plot_item.geometry())
        plot_item.setGeometry(QRectF(QPointF(), rect.size()))
        for item in plot.screen_only_items:
            cleanup.callback(item.setVisible, item.isVisible())
            item.hide()
        for item in scene.items():
            if hasattr(item, "setExportMode"):  # otherwise symbols are copied from a pixmap
                cleanup.callback(item.setExportMode, False)
                item.setExportMode(True, {"antialias": True})
        for pen, set_pen in list(_iter_pens(plot)):
            cleanup.callback(set_pen, QPen(pen))
            scaled_pen = QPen(pen)
            scaled_pen.setWidthF(max(pen.widthF(), 1) * painter.device().devicePixelRatioF())
            set_pen(scaled_pen)
        scene.prepareForPaint()
        scene.render(painter, rect, plot_item.sceneBoundingRect())


def _iter_pens(plot: PlotWidget) -> Iterator[tuple[QPen, Callable[[QPen], object]]]:
    """Yield each pen and its setter. Widths are in device pixels, so they must be scaled."""
    for item in plot.scene().items():
        if isinstance(item, pg.AxisItem):
            yield item.pen(), item.setPen
        elif isinstance(item, pg.InfiniteLine):
            yield item.pen, item.setPen
        elif isinstance(item, pg.PlotDataItem | pg.PlotCurveItem):
            is_managed = isinstance(item.parentItem(), pg.PlotDataItem)
            if item.opts["pen"] is not None and not is_managed:
                yield pg.mkPen(item.opts["pen"]), item.setPen

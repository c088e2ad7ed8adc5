"""Export of figures as PNG or as vector PDF."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QMarginsF, QRectF, QSize, QSizeF
from PySide6.QtGui import QImage, QPageSize, QPainter, QPdfWriter
from PySide6.QtWidgets import QApplication

from mazemind.app.toolkit.theme import get_colors
from mazemind.engine.atomic_write import open_atomic
from mazemind.engine.errors import MazemindError

FIGURE_FILE_TYPES = {".png": "PNG image", ".pdf": "PDF document"}
MARGIN = 8
MIN_PNG_SIDE = 1920  # of the longer side
MAX_PNG_SIDE, MAX_PNG_PIXELS = 32_000, 64_000_000
MAX_PDF_SIDE = 14_400  # points; common viewers open no larger page


class Figure(NamedTuple):
    """A size in screen pixels, and a function that paints into a rectangle of that size."""

    size: QSize | QSizeF
    paint: Callable[[QPainter, QRectF], object]
    is_thread_safe: bool = False  # whether `paint` may run outside the GUI thread


def compute_slide_size(page_width: int) -> QSize:
    """Return the size of a figure whose page, with its margins, is 16:9."""
    return QSize(page_width - 2 * MARGIN, page_width * 9 // 16 - 2 * MARGIN)


def render_figure(figure: Figure, path: Path) -> QImage | bytes:
    """Render `figure` in the format that the suffix of `path` selects."""
    if path.suffix.lower() not in FIGURE_FILE_TYPES:
        raise make_suffix_error(path, FIGURE_FILE_TYPES)
    if path.suffix.lower() == ".pdf":
        return _render_pdf(figure, path.stem)
    return rasterize_figure(figure, _compute_pixel_ratio(figure))


def write_figure(rendered: QImage | bytes, path: Path) -> None:
    """Write the result of `render_figure`. Safe on any thread."""
    if isinstance(rendered, QImage):
        rendered.save(buffer := _open_buffer(), "PNG")  # type: ignore[call-overload]
        rendered = bytes(buffer.data().data())
    with open_atomic(path) as file:
        file.write(rendered)


def make_suffix_error(path: Path, file_types: dict[str, str]) -> MazemindError:
    suffixes = " or ".join(file_types)
    return MazemindError(f"{path.name} was not saved: its name must end in {suffixes}.")


def rasterize_figure(figure: Figure, pixel_ratio: int = 1) -> QImage:
    image = QImage(_get_page_size(figure) * pixel_ratio, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(pixel_ratio)
    image.fill(get_colors().base)
    with QPainter(image) as painter:
        _paint_page(figure, painter)
    return image


def _get_page_size(figure: Figure) -> QSize:
    return QSize(*(math.ceil(side) + 2 * MARGIN for side in figure.size.toTuple()))


def _compute_pixel_ratio(figure: Figure) -> int:
    """Return PNG pixels per screen pixel: at least 2, unless that exceeds the size limits."""
    width, height = _get_page_size(figure).toTuple()
    max_ratio = min(MAX_PNG_SIDE / max(width, height), math.sqrt(MAX_PNG_PIXELS / (width * height)))
    if max_ratio < 1:
        raise MazemindError(f"{width:,}×{height:,} pixels is too large for a PNG. Save it as PDF.")
    return min(max(2, math.ceil(MIN_PNG_SIDE / max(width, height))), int(max_ratio))


def _open_buffer() -> QBuffer:
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    return buffer


def _render_pdf(figure: Figure, title: str) -> bytes:
    """The page has the screen's resolution, so that point-sized text keeps its proportions."""
    resolution, buffer = round(QApplication.primaryScreen().logicalDotsPerInch()), _open_buffer()
    points = QSizeF(_get_page_size(figure)) * 72 / resolution
    page_scale = min(1, MAX_PDF_SIDE / max(points.width(), points.height()))
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("mazemind")
    writer.setResolution(resolution)
    exact_match = QPageSize.SizeMatchPolicy.ExactMatch
    page_size = (points * page_scale).expandedTo(QSizeF(3, 3))
    writer.setPageSize(QPageSize(page_size, QPageSize.Unit.Point, "", exact_match))
    writer.setPageMargins(QMarginsF())
    with QPainter(writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)  # the default is JPEG
        painter.scale(page_scale, page_scale)
        _paint_page(figure, painter)
    return bytes(buffer.data().data())


def _paint_page(figure: Figure, painter: QPainter) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(MARGIN, MARGIN)
    figure.paint(painter, QRectF(0, 0, figure.size.width(), figure.size.height()))

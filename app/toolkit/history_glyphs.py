"""Glyphs for history symbols, whole suffixes and distinction statuses."""

from collections.abc import Collection

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QIcon, QPainter, QPen, QPixmap, QPixmapCache

from mazemind.app.toolkit.glyphs import (
    create_polygon,
    create_round_pen,
    is_raster,
    paint_action,
    paint_percept,
    paint_symbol,
    paint_text,
    use_unit_square,
)
from mazemind.app.toolkit.theme import get_colors
from mazemind.engine.inspection.usm.descriptions import get_percept_names
from mazemind.engine.inspection.usm.distinctions import DistinctionStatus
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix
from mazemind.engine.interaction.history import EPISODE_START
from mazemind.engine.maze.model import CellType, Maze

PERCEPT_SIZE, ACTION_SIZE = 27, 20  # side lengths, in pixels
SKIP_WIDTH = 14
HISTORY_HEIGHT = PERCEPT_SIZE + 13
ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def create_square(center: QPointF, side: float) -> QRectF:
    return QRectF(center.x() - side / 2, center.y() - side / 2, side, side)


def expand_rect(rect: QRectF, margin: float) -> QRectF:
    return rect.adjusted(-margin, -margin, margin, margin)


def get_caption_font(font: QFont) -> QFont:
    caption_font = QFont(font)
    caption_font.setPointSizeF(max(font.pointSizeF() * 0.85, 7))
    return caption_font


def paint_node(painter: QPainter, rect: QRectF, symbol: int, depth: int, maze: Maze) -> None:
    """Paint `symbol`: a percept at odd `depth`, an action or the start marker at even `depth`."""
    if depth % 2 == 0 and symbol == EPISODE_START:
        paint_symbol(painter, expand_rect(rect, 3), CellType.START)
    elif depth % 2 == 0:
        paint_action(painter, expand_rect(rect, -1), symbol, maze.rules.moves)
    else:
        paint_cached_percept(painter, rect, symbol, maze)


def paint_cached_percept(painter: QPainter, rect: QRectF, code: int, maze: Maze) -> None:
    """Call `paint_percept` for a square `rect`, through the pixmap cache on a raster device."""
    if is_raster(painter):
        side = round(rect.width() * painter.deviceTransform().m11())
        pixmap = _get_percept_pixmap(code, side, maze)
        painter.drawPixmap(rect, pixmap, QRectF(pixmap.rect()))
    else:
        paint_percept(painter, rect, code, maze)


def _get_percept_pixmap(code: int, side: int, maze: Maze) -> QPixmap:
    cache_key = f"percept {code} {side} {maze.rules.sensor} {maze.width} {get_colors().is_dark}"
    if not QPixmapCache.find(cache_key, pixmap := QPixmap()):
        pixmap = QPixmap(side, side)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            paint_percept(painter, QRectF(pixmap.rect()), code, maze)
        QPixmapCache.insert(cache_key, pixmap)
    return pixmap


def paint_skip(painter: QPainter, center: QPointF, spacing: QPointF) -> None:
    """Paint the three dots that stand for skipped steps."""
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(create_round_pen(get_colors().text, 2.2))
    painter.drawPoints([center - spacing, center, center + spacing])
    painter.restore()


def get_history_width(suffix: EncodedSuffix, skipping_depths: Collection[int] = ()) -> int:
    widths = (ACTION_SIZE + 2 if index % 2 else PERCEPT_SIZE for index in range(len(suffix)))
    return sum(widths) + SKIP_WIDTH * len(skipping_depths)


def paint_history(
    painter: QPainter,
    rect: QRectF,
    suffix: EncodedSuffix,
    maze: Maze,
    skipping_depths: Collection[int] = (),
) -> None:
    """Paint `suffix`, oldest symbol first, shrunk to the width of `rect`.

    Dots follow the actions at `skipping_depths`. Percepts are named if `rect` has HISTORY_HEIGHT.
    """
    scale = min(1, rect.width() / get_history_width(suffix, skipping_depths))
    names, has_names = get_percept_names(suffix), rect.height() >= HISTORY_HEIGHT
    height = HISTORY_HEIGHT if has_names else PERCEPT_SIZE
    painter.save()
    painter.translate(rect.left(), rect.center().y() - height * scale / 2)
    painter.scale(scale, scale)
    painter.setFont(get_caption_font(painter.font()))
    painter.setPen(get_colors().muted)
    for depth in range(len(suffix), 0, -1):
        symbol, width = suffix[depth - 1], PERCEPT_SIZE if depth % 2 else ACTION_SIZE + 2
        side = PERCEPT_SIZE if depth % 2 else ACTION_SIZE
        square = create_square(QPointF(width / 2, PERCEPT_SIZE / 2), side)
        paint_node(painter, square, symbol, depth, maze)
        if has_names and depth % 2 and (depth == 1 or symbol != suffix[0]):
            caption = QRectF(-10, PERCEPT_SIZE, width + 20, HISTORY_HEIGHT - PERCEPT_SIZE)
            painter.drawText(caption, Qt.AlignmentFlag.AlignCenter, names[symbol])
        painter.translate(width, 0)
        if depth in skipping_depths:
            paint_skip(painter, QPointF(SKIP_WIDTH / 2 - 2, PERCEPT_SIZE / 2), QPointF(3.6, 0))
            painter.translate(SKIP_WIDTH, 0)
    painter.restore()


def get_status_color(status: DistinctionStatus) -> QColor:
    colors = get_colors()
    return (colors.good, colors.muted, colors.bad, colors.muted)[status]


def paint_status(painter: QPainter, rect: QRectF, status: DistinctionStatus) -> None:
    """Paint a check mark (needed), dash (redundant), `?` (missing) or empty ring (later)."""
    color, foreground = get_status_color(status), get_colors().base
    with use_unit_square(painter, rect):
        if status == DistinctionStatus.LATER:
            painter.setPen(QPen(color, 0.1))
        else:
            painter.setBrush(color)
        painter.drawEllipse(QPointF(), 0.45, 0.45)
        painter.setPen(create_round_pen(foreground, 0.13))
        if status == DistinctionStatus.NEEDED:
            painter.drawPolyline(create_polygon((-0.2, 0.02), (-0.05, 0.17), (0.21, -0.15)))
        elif status == DistinctionStatus.REDUNDANT:
            painter.drawLine(QPointF(-0.2, 0), QPointF(0.2, 0))
        elif status == DistinctionStatus.MISSING:
            paint_text(painter, QRectF(-0.5, -0.5, 1, 1), "?", foreground, 0.78)


def create_status_icon(status: DistinctionStatus) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        paint_status(painter, QRectF(pixmap.rect()), status)
    return QIcon(pixmap)

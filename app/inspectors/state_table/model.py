"""The Qt model and delegate for an agent's per-state tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem, QTableView, QWidget

from mazemind.app.toolkit.glyphs import DIRECTION_NAMES, paint_agent
from mazemind.app.toolkit.history_glyphs import paint_cached_percept
from mazemind.app.toolkit.number_format import paint_number
from mazemind.app.toolkit.theme import get_colors, with_opacity
from mazemind.app.toolkit.widgets import format_tooltip
from mazemind.engine.inspection import cells
from mazemind.engine.maze.model import Maze, get_directions
from mazemind.engine.maze.sensors import format_percept
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.text import format_significant

type Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
ROOT_INDEX = QModelIndex()
NO_INDICES = np.zeros(0, np.intp)
STATE_COLUMN, FIRST_ACTION_COLUMN = 0, 1


class TableSnapshot(NamedTuple):
    """An agent's tables at one step, with the mapping between the selected cell or state."""

    maze: Maze
    state_noun: str
    tables: dict[str, NDArray[np.float64]]  # the first holds the values used to select actions
    percept_codes: NDArray[np.int64]  # [state] -> code, or -1
    current_state: int
    selected_cell: int | None
    cell_states: NDArray[np.intp]  # the states observed in `selected_cell`
    state_cells: NDArray[np.intp]  # the cells in which the selected state was observed


def read_tables(sim: Simulation, cell: int | None, state: int | None) -> TableSnapshot | None:
    """Return None if only the log, and not the agent's state, is available at this step."""
    if sim.is_log_only:
        return None
    agent, table = sim.agent, sim.agent.table()
    cell_states = state_cells = NO_INDICES
    if (cell, state) != (None, None):
        occupancy = cells.compute_occupancy(sim)
        cell_states = NO_INDICES if cell is None else occupancy.state[occupancy.cell == cell]
        state_cells = NO_INDICES if state is None else occupancy.cell[occupancy.state == state]
    current_state = int(agent.assign_states(np.array([sim.steps]))[0])
    tables, codes = {table.label: table.values} | table.extras, cells.get_state_percepts(sim)
    return TableSnapshot(
        sim.maze, agent.state_noun, tables, codes, current_state, cell, cell_states, state_cells
    )


class StateTableModel(QAbstractTableModel):
    """A state column and one column per action. Rows are inserted and removed without a reset."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.snapshot: TableSnapshot | None = None
        self.values: NDArray[np.float64] = np.zeros((0, 0))
        self.has_action_values = True  # `values` is the table used to select actions

    def set_table(self, snapshot: TableSnapshot | None, table_name: str) -> None:
        values = snapshot.tables[table_name] if snapshot else np.zeros((0, 0))
        old_count, new_count, end_change = len(self.values), len(values), None
        if values.shape[1] != self.values.shape[1]:
            self.beginResetModel()
            end_change = self.endResetModel
        elif new_count > old_count:
            self.beginInsertRows(ROOT_INDEX, old_count, new_count - 1)
            end_change = self.endInsertRows
        elif new_count < old_count:
            self.beginRemoveRows(ROOT_INDEX, new_count, old_count - 1)
            end_change = self.endRemoveRows
        self.snapshot, self.values = snapshot, values
        self.has_action_values = snapshot is not None and table_name == next(iter(snapshot.tables))
        if end_change:
            end_change()

    def rowCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(self.values)

    def columnCount(self, parent: Index = ROOT_INDEX) -> int:
        return 0 if parent.isValid() or not self.snapshot else self.values.shape[1] + 1

    def headerData(self, section: int, axis: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if axis != Qt.Orientation.Horizontal or not self.snapshot:
            return None
        maze, action = self.snapshot.maze, section - FIRST_ACTION_COLUMN
        if role == Role.DisplayRole:
            state_title = "Row, col." if maze.rules.sensor == "position" else "Percept"
            return (state_title, *maze.action_arrows)[section]
        if role in (Role.ToolTipRole, Role.AccessibleTextRole) and section != STATE_COLUMN:
            return f"Move {DIRECTION_NAMES[get_directions(maze.rules.moves)[action]]}"
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        if role not in (Role.DisplayRole, Role.ToolTipRole) or not self.snapshot:
            return None
        state, column = index.row(), index.column()
        if column != STATE_COLUMN:
            text = format_significant(self.values[state, column - FIRST_ACTION_COLUMN], 9)
        elif (code := self.snapshot.percept_codes[state]) >= 0:
            text = format_percept(code, self.snapshot.maze)
        else:
            text = "not visited recently"
        return format_tooltip(text) if role == Role.ToolTipRole else text


class StateDelegate(QStyledItemDelegate):
    """Paints percepts as glyphs and greedy actions in bold, and highlights the current state."""

    def __init__(self, view: QTableView, model: StateTableModel) -> None:
        super().__init__(view)
        self._view, self._model = view, model
        self._greedy_cache: tuple[object, int, list[bool]] = (None, 0, [])  # values, state, mask

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        if (snapshot := self._model.snapshot) is None:
            return
        state, rect, colors = index.row(), QRectF(option.rect), get_colors()
        if state == snapshot.current_state:
            painter.fillRect(rect, with_opacity(colors.agent, 0.2))
        if state in snapshot.cell_states or self._view.selectionModel().isSelected(index):
            painter.fillRect(rect, with_opacity(colors.accent, 0.14))
            for y in (rect.top(), rect.bottom() - 1):
                painter.fillRect(QRectF(rect.left(), y, rect.width(), 1), colors.accent)
        if index.column() == STATE_COLUMN:
            _paint_state(painter, rect, snapshot, state)
            return
        action = index.column() - FIRST_ACTION_COLUMN
        value, is_greedy = self._model.values[state, action], self._is_greedy(state, action)
        text = format_significant(value, 3 if rect.width() >= 48 else 2)
        paint_number(painter, rect, text, bold=is_greedy, muted=not (is_greedy or value))
        if is_greedy:
            underline = QRectF(rect.left() + 5, rect.center().y() + 8, rect.width() - 10, 2)
            painter.fillRect(underline, colors.bad)

    def _is_greedy(self, state: int, action: int) -> bool:
        values = self._model.values
        if self._greedy_cache[0] is not values or self._greedy_cache[1] != state:
            self._greedy_cache = values, state, cells.find_greedy_actions(values[state]).tolist()
        return self._model.has_action_values and self._greedy_cache[2][action]


def _paint_state(painter: QPainter, rect: QRectF, snapshot: TableSnapshot, state: int) -> None:
    code, content_rect = int(snapshot.percept_codes[state]), rect.adjusted(14, 2, 0, -2)
    if state == snapshot.current_state:
        paint_agent(painter, QRectF(rect.left() + 1, rect.top(), 16, rect.height()))
    if code < 0:
        paint_number(painter, content_rect, "?", muted=True)
    elif snapshot.maze.rules.sensor == "position":
        paint_number(painter, content_rect, "{}, {}".format(*divmod(code, snapshot.maze.width)))
    else:
        side = min(content_rect.width(), content_rect.height())
        left = content_rect.left() + (content_rect.width() - side) // 2
        top = content_rect.top() + (content_rect.height() - side) // 2
        paint_cached_percept(painter, QRectF(left, top, side, side), code, snapshot.maze)

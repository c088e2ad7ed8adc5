"""Shared by the parsers: text lines, symbol grids and border detection."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.errors import MazemindError
from mazemind.engine.formats.parsers.parsed_grid import normalize_symbol
from mazemind.engine.limits import MAX_SIDE
from mazemind.engine.maze.model import CellType, check_size
from mazemind.engine.text import format_count

MAX_SYMBOLS = 64
MAX_LINES = 64 * MAX_SIDE
SIZE_LIMIT = f"A maze has at most {MAX_SIDE}×{MAX_SIDE} cells."

type SymbolTypes = Mapping[str, int]  # symbol -> CellType


class Line(NamedTuple):
    """A nonblank line, stripped of surrounding whitespace."""

    number: int
    indent: int
    text: str

    def make_error(self, message: object, offset: int = 0) -> MazemindError:
        """Return an error that gives the position of `text[offset]` in the file."""
        return MazemindError(f"Line {self.number}, column {self.indent + offset + 1}: {message}")


class SymbolGrid(NamedTuple):
    symbols: list[str]  # unique and normalized
    cells: NDArray[np.uint8]  # [row, column] -> index into `symbols`

    def match_symbols(self, *symbols: str) -> NDArray[np.bool_]:
        """Return the mask of the cells that contain one of `symbols`."""
        return np.isin(self.symbols, symbols)[self.cells]

    def count_symbols(self) -> dict[str, int]:
        return dict(zip(self.symbols, np.bincount(self.cells.ravel()).tolist(), strict=True))

    def find_border_symbol(self) -> str:
        """Return the most frequent symbol in the outermost rows and columns."""
        border = np.concatenate([*self.cells[[0, -1]], *self.cells.T[[0, -1]]])
        return self.symbols[np.bincount(border).argmax()]

    def build_legend(self, types: SymbolTypes, default: int = CellType.WALL) -> dict[str, int]:
        return {symbol: types.get(symbol, default) for symbol in self.symbols}


def split_lines(text: str) -> list[str]:
    """Split `text` at LF, CRLF or CR."""
    text = text.removeprefix("\ufeff")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise MazemindError(f"The text has over {MAX_LINES:,} lines. {SIZE_LIMIT}")
    return ["" if line.startswith("```") else line for line in lines]  # a Markdown fence


def get_nonblank_lines(lines: Iterable[str]) -> list[Line]:
    return [
        Line(number, len(line) - len(line.lstrip()), text)
        for number, line in enumerate(lines, 1)
        if (text := line.strip())
    ]


def parse_character_grid(lines: Sequence[Line]) -> SymbolGrid:
    """Parse `lines` with one cell for each character."""
    # Word processors and chat programs append a Unicode variation selector to an arrow.
    lines = [line._replace(text=re.sub("[\ufe0e\ufe0f]", "", line.text)) for line in lines]
    width = len(lines[0].text) if lines else 0
    check_size(len(lines), width)
    for line in lines:
        if (length := len(line.text)) != width:
            raise line.make_error(format_row_length_error(length, width), min(length, width))
    return build_symbol_grid([line.text for line in lines])


def format_row_length_error(length: int, expected_length: int) -> str:
    return f"The row has {format_count(length, 'cell')}; the first row has {expected_length}."


def build_symbol_grid(rows: Sequence[Sequence[str]]) -> SymbolGrid:
    """Index the symbols in `rows`, which must have equal lengths."""
    check_size(len(rows), len(rows[0]) if rows else 0)
    raw_symbols: set[str] = set()
    for row in rows:
        raw_symbols.update(row)
        if len(raw_symbols) > MAX_SYMBOLS:
            raise MazemindError(f"Invalid maze: over {MAX_SYMBOLS} distinct symbols.")
    if len(longest := max(raw_symbols, key=len)) > 40:
        raise MazemindError(f"Invalid maze: a cell of over 40 characters starts {longest[:40]!r}.")
    symbols = sorted(set(map(normalize_symbol, raw_symbols)))
    for symbol in symbols:
        if len(symbol) > 1 and re.search("[,;=:]", symbol):
            raise MazemindError(f"A cell contains {symbol!r}. Use one separator for all cells.")
    index = {raw_symbol: symbols.index(normalize_symbol(raw_symbol)) for raw_symbol in raw_symbols}
    table = {ord(symbol): index[symbol] for symbol in raw_symbols if len(symbol) == 1}
    cells = b"".join(
        row.translate(table).encode("latin-1")  # ten times as fast as a lookup per cell
        if isinstance(row, str)
        else bytes(map(index.__getitem__, row))
        for row in rows
    )
    return SymbolGrid(symbols, np.frombuffer(cells, np.uint8).reshape(len(rows), -1))


def describe_unknown_symbol(symbols: Iterable[str], grid: SymbolGrid, lines: Sequence[Line]) -> str:
    """Return a message that locates the first of `symbols` in a character grid."""
    row, column = np.argwhere(grid.match_symbols(*symbols))[0]
    return str(lines[row].make_error(f"Unknown symbol {lines[row].text[column]!r}.", column))


def is_frozen_lake(symbols: Iterable[str]) -> bool:
    """F is floor in FrozenLake, but a goal elsewhere."""
    return bool(re.fullmatch("FGS?|F?G?HS?", "".join(sorted(set(symbols)))))


def find_border_gaps(is_wall: NDArray[np.bool_]) -> list[NDArray[np.intp]] | None:
    """Return the cells of each gap in the outer wall, in row-major order; None if there is no wall.

    An outer wall has at most two gaps, which cover less than a third of the border.
    """
    if min(is_wall.shape) < 3:
        return None
    cells = np.arange(is_wall.size).reshape(is_wall.shape)
    border = np.concatenate([cells[0, :-1], cells[:-1, -1], cells[-1, :0:-1], cells[:0:-1, 0]])
    border = np.roll(border, -int(is_wall.flat[border].argmax()))  # so that no gap wraps around
    indices = np.flatnonzero(~is_wall.flat[border])
    breaks = np.flatnonzero(np.diff(indices) > 1) + 1
    runs = np.split(border[indices], breaks) if indices.size else []
    return sorted(runs, key=min) if len(runs) <= 2 and 3 * len(indices) < len(border) else None

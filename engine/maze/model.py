"""A maze: a grid of cells and the rules for movement, observation and reward."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mazemind.engine.errors import MazemindError, require_int, require_type
from mazemind.engine.limits import MAX_SIDE, MAX_STEPS
from mazemind.engine.settings import Settings, setting

# The eight directions, clockwise from north, as (row, column) offsets.
OFFSETS = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
ARROWS = "↑↗→↘↓↙←↖"
SYMBOLS = f".#FS{ARROWS}HKD1234"  # indexed by cell type
MAX_LAYOUTS = 64
MAX_LAYOUT_CELLS = 2 * MAX_SIDE**2  # in all layouts together


class CellType(IntEnum):
    """The arrow in direction `d` is `ARROW + d`, and floor colour `c` in [0, 4) is `COLOUR + c`.

    Stored percept codes depend on these values.
    """

    EMPTY = 0
    WALL = 1
    GOAL = 2
    START = 3
    ARROW = 4
    PIT = 12
    KEY = 13
    DOOR = 14
    COLOUR = 15


def is_arrow(cell_types: Any) -> Any:
    """Return whether a cell type, or each one in an array, is an arrow."""
    return (cell_types >= CellType.ARROW.value) & (cell_types < CellType.PIT.value)


def is_terminal_type(cell_types: NDArray[np.uint8]) -> NDArray[np.bool_]:
    return np.logical_or(cell_types == CellType.GOAL.value, cell_types == CellType.PIT.value)


def get_directions(count: int) -> range:
    """Return the direction of each of `count` (8 or 4) actions or sensed neighbours."""
    return range(0, 8, 8 // count)


def check_size(height: int, width: int) -> None:
    if min(height, width) < 1:
        raise MazemindError("The maze has no cells.")
    if max(height, width) > MAX_SIDE:
        raise MazemindError(
            f"The maze is {width}×{height} cells; the limit is {MAX_SIDE}×{MAX_SIDE}."
        )


def check_layout_count(layout_count: int, cell_count: int) -> None:
    if layout_count > MAX_LAYOUTS or layout_count * cell_count > MAX_LAYOUT_CELLS:
        raise MazemindError(
            f"The maze has {layout_count:,} layouts of {cell_count:,} cells; the limit is "
            f"{MAX_LAYOUTS} layouts and {MAX_LAYOUT_CELLS:,} cells in total."
        )


def sanitize_name(text: str) -> str:
    """Replace line breaks, control characters and surrogates with single spaces."""
    return " ".join(re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text).split())


def _validate_grid(cells: ArrayLike) -> NDArray[np.uint8]:
    """Return a read-only copy of `cells`."""
    error = MazemindError(
        f"`grid` must be a rectangular array of integers in [0, {len(SYMBOLS) - 1}]. "
        "To create a maze from text, use parse_maze."
    )
    try:
        array = np.atleast_2d(cells)
    except ValueError:
        raise error from None
    if array.ndim > 2 or array.dtype.kind not in "buif":
        raise error
    check_size(*array.shape)
    if not 0 <= array.min() <= array.max() < len(SYMBOLS):
        raise error
    grid = array.astype(np.uint8, order="C")
    if (grid != array).any():
        raise error
    grid.flags.writeable = False
    return grid


@dataclass(frozen=True)
class Rules(Settings):
    """The parameters of a maze's transition, observation and reward functions."""

    item_noun = "rule"

    moves: int = setting(8, "Number of movement directions (actions).", choices=(8, 4))
    sensor: str = setting(
        "8",
        "What the agent observes: its 8 or 4 neighbouring cells, or its position.",
        choices=("8", "4", "position"),
    )
    wrap: bool = setting(False, "Whether opposite edges are joined (a torus).")
    corners: str = setting(
        "cut",
        "Whether a diagonal move may cut the corner of a wall, or is blocked by it.",
        choices=("cut", "blocked"),
    )
    slip: float = setting(
        0.0, "Probability that an action is replaced by a random one.", low=0, high=1
    )
    slip_mode: str = setting(
        "any",
        "Whether a slip takes any action, or turns the action 90° left or right.",
        choices=("any", "sideways"),
    )
    noise: float = setting(
        0.0, "Probability that a percept is replaced by a random one of the maze.", low=0, high=1
    )
    terminals: str = setting(
        "visible",
        "Whether goals and pits are observed as such, or as empty floor.",
        choices=("visible", "hidden"),
    )
    goal_reward: float = setting(100.0, "Reward for entering a goal.", low=-1e9, high=1e9)
    pit_reward: float = setting(-100.0, "Reward for entering a pit.", low=-1e9, high=1e9)
    step_reward: float = setting(0.0, "Reward for every other step.", low=-1e9, high=1e9)
    bump_reward: float = setting(
        0.0, "Added to the step reward when a move is blocked.", low=-1e9, high=1e9
    )
    discount: float = setting(
        0.95, "Discount factor of the reported return and value, not of agents.", low=0, high=1
    )
    time_limit: int = setting(
        0, "Steps after which an episode is truncated; 0 for no limit.", low=0, high=MAX_STEPS
    )


@dataclass(frozen=True, eq=False)
class Maze:
    """An immutable maze. Throughout the engine, a *cell* is the index `row * width + column`."""

    grid: NDArray[np.uint8]  # [row, column] -> CellType; the first layout
    rules: Rules = field(default_factory=Rules)
    name: str = ""
    source: str = ""
    other_layouts: tuple[NDArray[np.uint8], ...] = ()  # each episode draws one layout uniformly

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", _validate_grid(self.grid))
        require_type("other_layouts", self.other_layouts, tuple | list, "a tuple of grids")
        check_layout_count(len(self.layouts), self.grid.size)
        object.__setattr__(self, "other_layouts", tuple(map(_validate_grid, self.other_layouts)))
        for number, layout in enumerate(self.other_layouts, 2):
            if layout.shape != self.grid.shape:
                raise MazemindError(
                    f"Layout {number} is {layout.shape[1]}×{layout.shape[0]} cells; "
                    f"the first is {self.width}×{self.height}."
                )
        require_type("rules", self.rules, Rules, "a Rules")
        for name in ("name", "source"):
            require_type(name, getattr(self, name), str, "a str")
            object.__setattr__(self, name, sanitize_name(getattr(self, name)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Maze) and self._get_key() == other._get_key()

    def __hash__(self) -> int:
        return hash(self._get_key())

    def _get_key(self) -> tuple[object, ...]:
        cells = b"".join(layout.tobytes() for layout in self.layouts)
        return self.grid.shape, cells, self.rules, self.name, self.source

    @property
    def layouts(self) -> tuple[NDArray[np.uint8], ...]:
        return self.grid, *self.other_layouts

    @property
    def height(self) -> int:
        return self.grid.shape[0]

    @property
    def width(self) -> int:
        return self.grid.shape[1]

    @property
    def action_arrows(self) -> str:
        """One arrow character per action."""
        return "".join(ARROWS[direction] for direction in get_directions(self.rules.moves))

    @property
    def occupiable_mask(self) -> NDArray[np.bool_]:
        """[cell]: whether an agent can act there in some layout: not a wall, a goal or a pit."""
        masks = [(grid != CellType.WALL.value) & ~is_terminal_type(grid) for grid in self.layouts]
        return np.any(masks, axis=0).ravel()

    @cached_property
    def has_key(self) -> bool:
        return self.has_cell_type(CellType.KEY)

    @cached_property
    def has_goal(self) -> bool:
        return self.has_cell_type(CellType.GOAL)

    def has_cell_type(self, cell_type: CellType) -> bool:
        """Return whether any layout has a cell of `cell_type`."""
        return any((layout == cell_type.value).any() for layout in self.layouts)

    def with_grid(self, grid: ArrayLike, layout: int = 0) -> Maze:
        """Return a copy in which `grid` replaces the layout with index `layout`."""
        layout = require_int("layout", layout, 0, len(self.other_layouts))
        return self.with_layouts((*self.layouts[:layout], grid, *self.layouts[layout + 1 :]))

    def with_layouts(self, layouts: Iterable[ArrayLike]) -> Maze:
        """Return a copy with all layouts replaced."""
        grids = tuple(map(np.asarray, layouts))
        if not grids:
            raise MazemindError("`layouts` must have at least one grid.")
        return replace(self, grid=grids[0], other_layouts=grids[1:])

    def map_layouts(self, transform: Callable[[NDArray[np.uint8]], ArrayLike]) -> Maze:
        """Return a copy with `transform` applied to every layout."""
        return self.with_layouts(map(transform, self.layouts))

    def with_rules(self, **changes: object) -> Maze:
        """Return a copy with some rules changed, such as `slip=0.1`."""
        return replace(self, rules=self.rules.with_changes(changes))

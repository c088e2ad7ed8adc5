"""Compiles a `Maze` to a `TabularPOMDP`, whose states `GridProjection` numbers."""

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.environment.search import compute_distances
from mazemind.engine.environment.tables import create_compact_rows, create_model
from mazemind.engine.errors import MazemindError
from mazemind.engine.maze.model import (
    CellType,
    Maze,
    Rules,
    get_directions,
    is_arrow,
    is_terminal_type,
)
from mazemind.engine.maze.projection import GridProjection
from mazemind.engine.maze.sensors import compute_percept_codes, get_neighbour_grids
from mazemind.engine.unique import find_unique


def build_model(maze: Maze) -> TabularPOMDP:
    """Build the model of any maze, including one without a reachable goal."""
    rules, projection = maze.rules, GridProjection(maze)
    next_state, action_mask = _build_transition_tables(projection)
    percept_codes, percept_index = _build_percept_table(projection)
    transitions = create_compact_rows(next_state)
    is_success = projection.cell_types == CellType.GOAL.value
    goal_distance = compute_distances(transitions, rules.moves, is_success)
    start_states, start_probabilities = _build_initial_distribution(projection, goal_distance)
    noise_percepts = find_unique(percept_index[projection.is_open]) if rules.noise else ()
    return create_model(
        action_count=rules.moves,
        transitions=transitions,
        reward_rules=(rules.goal_reward, rules.pit_reward, rules.step_reward, rules.bump_reward),
        observations=create_compact_rows(percept_index),
        percept_codes=percept_codes,
        start_states=start_states,
        start_probabilities=start_probabilities,
        slip=rules.slip,
        slip_actions=_list_slip_actions(rules),
        noise=rules.noise if len(noise_percepts) else 0.0,
        noise_percepts=noise_percepts,
        discount=rules.discount,
        time_limit=rules.time_limit,
        action_mask=action_mask,
        is_terminal=is_terminal_type(projection.cell_types),
        is_success=is_success,
        goal_distance=goal_distance,
    )


def build_validated_model(maze: Maze) -> TabularPOMDP:
    """Build the model, and raise unless an episode can reach a goal in every layout."""
    if not maze.has_goal:
        raise MazemindError("The maze has no goal. Add one (F in a file) to run it.")
    environment = build_model(maze)
    counts = np.bincount(environment.start_states // maze.grid.size, minlength=len(maze.layouts))
    if not counts.all():
        scope = f" of layout {counts.argmin() + 1}" if maze.other_layouts else ""
        raise MazemindError(
            f"No start cell{scope} can reach a goal. Remove a wall, or move the start."
        )
    return environment


def _build_transition_tables(
    projection: GridProjection,
) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the next states and the action masks. Walls and terminal cells are absorbing."""
    maze, rules = projection.maze, projection.maze.rules
    shape = *projection.shape[:2], maze.height, maze.width
    states = np.arange(len(projection.cell_types), dtype=np.int32).reshape(shape)
    is_possible = projection.is_possible.reshape(shape)
    next_state, action_mask = np.empty((*shape, rules.moves), np.int32), np.zeros(shape, np.uint8)
    for plane in np.ndindex(shape[:2]):
        grid = maze.layouts[plane[1]]
        is_key = grid == CellType.KEY.value
        entered_states = np.where(is_key, states[-1, plane[1]], states[plane])
        neighbours = get_neighbour_grids(entered_states, rules.wrap, outside=0)
        is_passable = get_neighbour_grids(is_possible[plane] | is_key, rules.wrap, outside=False)
        can_act = is_possible[plane] & ~is_terminal_type(grid)
        is_unconstrained = can_act & ~is_arrow(grid)
        for action, direction in enumerate(get_directions(rules.moves)):
            is_aligned_arrow = can_act & (grid == CellType.ARROW + direction)
            can_move = is_passable[direction] & (is_unconstrained | is_aligned_arrow)
            if direction % 2 and rules.corners == "blocked":
                can_move &= is_passable[direction - 1] & is_passable[(direction + 1) % 8]
            next_state[plane][..., action] = np.where(
                can_move, neighbours[direction], states[plane]
            )
            action_mask[plane] |= can_move.view(np.uint8) << action
    return next_state, action_mask


def _build_percept_table(projection: GridProjection) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """Return the distinct percept codes, and each state's index into them."""
    planes = np.ndindex(projection.shape[:2])
    grids = (projection.get_grid(layout, bool(has_key)) for has_key, layout in planes)
    codes = np.concatenate([compute_percept_codes(grid, projection.maze.rules) for grid in grids])
    percept_codes, percept_index = np.unique(codes, return_inverse=True)
    return percept_codes, percept_index.astype(np.int32)


def _build_initial_distribution(
    projection: GridProjection, goal_distance: NDArray[np.int32]
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the start states, and their probabilities unless uniform.

    A layout is drawn uniformly, then one of its start cells, or open cells if it has none, from
    which a goal is reachable.
    """
    is_start = projection.cell_types.reshape(projection.shape)[0] == CellType.START.value
    is_start |= ~is_start.any(axis=1, keepdims=True)
    is_start &= goal_distance.reshape(projection.shape)[0] > 0
    counts = np.count_nonzero(is_start, axis=1)
    counts = counts[counts > 0]
    is_uniform = bool((counts == counts[:1]).all())
    probabilities = np.zeros(0) if is_uniform else np.repeat(1 / (len(counts) * counts), counts)
    return np.flatnonzero(is_start), probabilities


def _list_slip_actions(rules: Rules) -> NDArray[np.intp]:
    actions = np.arange(rules.moves)
    if rules.slip_mode == "any":
        return np.tile(actions, (rules.moves, 1))
    quarter_turn = rules.moves // 4
    return np.add.outer(actions, (-quarter_turn, quarter_turn)) % rules.moves

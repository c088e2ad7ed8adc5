"""CSV export of a run's episodes and steps, up to its current step.

Episodes are numbered from 1. Steps, rows and columns are numbered from 0.
"""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.atomic_write import CSV_FILE, PathLike, open_atomic
from mazemind.engine.maze.model import Maze, get_directions
from mazemind.engine.maze.sensors import format_percept
from mazemind.engine.text import ProgressCallback
from mazemind.engine.unique import find_unique

EPISODE_COLUMNS = (
    "episode,start_step,end_step,length,start_row,start_column,reward,steps_to_goal,"
    "return,success,truncated"
)
STEP_COLUMNS = "step,episode,row,column,percept,action,direction,reward,next_row,next_column,goal"
DIRECTION_LABELS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
CHUNK_SIZE = 2**14  # lines


class RunLog(Protocol):
    """The part of `Simulation` that the export reads."""

    @property
    def steps(self) -> int: ...
    @property
    def maze(self) -> Maze: ...
    @property
    def steps_to_goal_curve(self) -> NDArray[np.float64]: ...
    @property
    def percept_codes(self) -> NDArray[np.int64]: ...
    @property
    def history(self) -> Any: ...  # History
    @property
    def trail(self) -> Any: ...  # Trail
    @property
    def timeline(self) -> Any: ...  # Timeline
    def get_episode_results(self) -> Any: ...  # EpisodeResults


def write_episodes(sim: RunLog, path: PathLike, progress: ProgressCallback | None = None) -> int:
    """Write one line for each episode that terminated or timed out, and return the line count.

    `steps_to_goal` is empty for an episode that did not reach a goal.
    """
    results = _select_episodes(sim)
    averages = np.full(len(results.end), np.nan)
    averages[results.is_success] = sim.steps_to_goal_curve

    def format_lines(indices: NDArray[np.intp]) -> Iterable[str]:
        end, length = results.end[indices], results.length[indices]
        position = np.divmod(sim.trail.select_steps(end - length).cell, sim.maze.width)
        columns = (
            *(indices + 1, end - length, end, length, *position, results.total_reward[indices]),
            *(averages[indices], results.discounted_return[indices], results.is_success[indices]),
            results.is_truncated[indices],
        )
        template = "{},{},{},{},{},{},{:.15g},{:.15g},{:.15g},{:d},{:d}\n"
        lines = map(template.format, *(column.tolist() for column in columns), strict=True)
        return [line.replace("nan", "") for line in lines]

    return _write_csv(path, EPISODE_COLUMNS, len(results.end), format_lines, progress)


def write_steps(sim: RunLog, path: PathLike, progress: ProgressCallback | None = None) -> int:
    """Write one line for each step, and return the line count.

    The `episode` column is empty in an episode that an edit truncated.
    """
    results = _select_episodes(sim)
    current_start = sim.steps - np.argmax(sim.history.is_episode_start[sim.steps :: -1])
    start_steps = np.append(results.end - results.length, current_start)
    goal_steps = results.end[results.is_success] - 1

    def format_lines(steps: NDArray[np.intp]) -> Iterable[str]:
        finished_count = np.searchsorted(results.end, steps, "right")
        is_goal = np.searchsorted(goal_steps, steps, "right") > np.searchsorted(goal_steps, steps)
        episodes = (finished_count + 1).astype(object)
        episodes[steps < start_steps[finished_count]] = ""
        columns = steps.tolist(), episodes.tolist(), _format_transitions(sim, steps, is_goal)
        return [f"{step},{episode},{text}" for step, episode, text in zip(*columns, strict=True)]

    return _write_csv(path, STEP_COLUMNS, sim.steps, format_lines, progress)


def _select_episodes(sim: RunLog) -> Any:
    """Return the `EpisodeResults` without the episodes that an edit truncated."""
    results, edit_steps = sim.get_episode_results(), [edit.step for edit in sim.timeline.edits]
    is_kept = ~(results.is_truncated & np.isin(results.end, edit_steps))
    for index in np.flatnonzero(~is_kept):  # an edit may also directly follow a time-out
        rules = sim.timeline.get_configuration(results.end[index] - 1).maze.rules
        is_kept[index] = 0 < rules.time_limit <= results.length[index]
    return results._make(column[is_kept] for column in results)


def _format_transitions(
    sim: RunLog, steps: NDArray[np.intp], is_goal: NDArray[np.bool_]
) -> list[str]:
    """Format the columns from `row` on, once for each distinct transition in `steps`."""
    history, trail, maze = sim.history, sim.trail.select_steps(steps), sim.maze
    keys = (trail.cell.astype(np.int64) << 24 | trail.next_cell) << 1 | is_goal
    for column in (history.action, history.percept, history.reward):
        values, value_indices = np.unique(column[steps], return_inverse=True)
        keys = keys * len(values) + value_indices
        _, first_indices, keys = np.unique(keys, return_index=True, return_inverse=True)
    percept_labels = {
        percept: format_percept(sim.percept_codes[percept], maze)
        for percept in find_unique(history.percept[steps]).tolist()
    }
    action_labels = [DIRECTION_LABELS[direction] for direction in get_directions(maze.rules.moves)]
    steps = steps[first_indices]
    texts = map(
        '{},{},"{}",{},{},{!r},{},{},{:d}\n'.format,
        *(axis.tolist() for axis in np.divmod(trail.cell[first_indices], maze.width)),
        map(percept_labels.get, history.percept[steps].tolist()),
        history.action[steps].tolist(),
        np.take(action_labels, history.action[steps]).tolist(),
        history.reward[steps].tolist(),
        *(axis.tolist() for axis in np.divmod(trail.next_cell[first_indices], maze.width)),
        is_goal[first_indices].tolist(),
        strict=True,
    )
    return np.array(list(texts), object)[keys].tolist()


def _write_csv(
    path: PathLike,
    header: str,
    line_count: int,
    format_lines: Callable[[NDArray[np.intp]], Iterable[str]],
    progress: ProgressCallback | None,
) -> int:
    """`progress` receives the completed fraction, and may raise an exception to cancel."""
    with open_atomic(path, CSV_FILE) as file:
        file.write(f"{header}\n".encode())
        for start in range(0, line_count, CHUNK_SIZE):
            if progress is not None:
                progress(start / line_count)
            indices = np.arange(start, min(start + CHUNK_SIZE, line_count))
            file.write("".join(format_lines(indices)).encode())
    return line_count

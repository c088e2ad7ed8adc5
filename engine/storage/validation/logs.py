"""Checks of a run's logs, and of the part of each checkpoint that is not the agent's."""

import numpy as np

from mazemind.engine.environment.problem import get_environment_model
from mazemind.engine.interaction.history import FAILURE, TERMINAL
from mazemind.engine.kernels.arrays import StateDict
from mazemind.engine.simulation.record import RunRecord
from mazemind.engine.simulation.runner import AGENT_PREFIX
from mazemind.engine.storage.validation.schema import (
    ANY_INTEGER,
    ROW,
    Bounds,
    StoredState,
    require,
    require_range,
)
from mazemind.engine.unique import find_unique

LOOP_BOUNDS = {
    "start_rng": ANY_INTEGER,
    "slip_rng": ANY_INTEGER,
    "noise_rng": ANY_INTEGER,
    "failures:count": ROW,
    "failures:steps_since_goal": ROW,
    "cursor:step": ROW,
    "cursor:percept_count": Bounds(1, 2**31),
    "cursor:action_mask": Bounds(-1, 2**62),
    "environment:episode_count": ROW,
    "environment:episode_start_step": ROW,
}


def validate_logs(record: RunRecord, action_count: int) -> None:
    """Check the logs against one another and against the mazes."""
    codes = record.percept_codes
    require(codes.dtype == np.int64 and codes.ndim == 1, "`percept_codes` must be 1-D int64")
    _validate_trajectory(record)
    history, last_step = record.history, record.timeline.last_step
    percept_count = len(record.percept_codes)
    next_percept = history.next_percept[:last_step]  # the last row has no outcome
    require_range("`history.percept`", history.percept, 0, percept_count)
    require_range("`history.next_percept`", next_percept, FAILURE, percept_count)
    require_range("`history.action`", history.action, 0, action_count)
    require(np.isfinite(history.reward[:last_step]).all(), "`history.reward` must be finite")
    require(history.is_episode_start[0], "`history.is_episode_start` must be true at step 0")
    require(
        (history.is_episode_start[1:] | (next_percept == history.percept[1:])).all(),
        "within an episode, `history.next_percept` must equal the next `history.percept`",
    )
    end, length = record.episodes.end, record.episodes.length
    require(
        np.array_equal(end, np.flatnonzero(next_percept == TERMINAL) + 1),
        "`episodes.end` must list the steps at which `history` reached a goal",
    )
    require(
        ((length > 0) & (length <= np.diff(end, prepend=0))).all(),
        "`episodes.length` must be positive, and episodes must not overlap",
    )


def _validate_trajectory(record: RunRecord) -> None:
    """Check the rows of each configuration against its maze."""
    configurations, last_step = record.timeline.configurations, record.timeline.last_step
    trajectory, is_known_code = record.trajectory, np.zeros(len(record.percept_codes), bool)
    stops = [*(configuration.step for configuration in configurations[1:]), last_step + 1]
    for configuration, stop in zip(configurations, stops, strict=True):
        model, rows = get_environment_model(configuration.problem), slice(configuration.step, stop)
        states, next_states = trajectory.state[rows], trajectory.next_state[:last_step][rows]
        require_range("`trajectory.state`", states, 0, model.state_count)
        require_range("`trajectory.next_state`", next_states, 0, model.state_count)
        require(
            not model.is_terminal[states].any(),
            "`trajectory.state` must not be a terminal state",
        )
        is_known_code |= np.isin(record.percept_codes, model.percept_codes)
    require(
        is_known_code.all() and len(find_unique(record.percept_codes)) == len(is_known_code),
        "`percept_codes` must be distinct percepts of the run's mazes",
    )


def validate_loop_states(
    states: list[StoredState], record: RunRecord, initial_arrays: StateDict
) -> None:
    """Check each checkpoint's cursor, counters and random states against the logs."""
    history, previous_step, seen_count = record.history, 0, 0
    for state in states:
        step = state.step
        for name, initial in initial_arrays.items():
            if not name.startswith(AGENT_PREFIX):
                state.require_layout(name, initial.dtype, initial.shape)
        state.validate_bounds(LOOP_BOUNDS)
        expected_values = {
            "cursor:step": step,
            "cursor:has_action": True,
            "cursor:is_frozen": False,
            "environment:episode_count": int(np.searchsorted(record.episodes.end, step, "right")),
        }
        for key, expected in expected_values.items():
            actual = state.get_array(key).item()
            state.require(actual == expected, f"`{key}` must be {expected}; got {actual}")
        for ids in (
            history.percept[previous_step : step + 1],
            history.next_percept[previous_step:step],
        ):
            seen_count = max(seen_count, int(ids.max(initial=0)) + 1)
        bounds = Bounds(seen_count, len(record.percept_codes) + 1)
        state.require_range("`cursor:percept_count`", state.sizes["percept_count"], bounds)
        previous_step = step

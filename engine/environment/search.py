"""Backward search over a transition graph."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.environment.model import UNREACHABLE, SparseRows
from mazemind.engine.kernels.jit import kernel


def compute_predecessors(next_state: NDArray[np.int32]) -> NDArray[np.int32]:
    """Return [state, action, i] -> each other state from which `action` leads to `state`.

    The last axis is padded with `state` itself.
    """
    state_count, action_count = next_state.shape
    states = np.arange(state_count, dtype=np.int32)
    sources, actions = np.nonzero(next_state != states[:, None])
    rows = next_state[sources, actions] * np.intp(action_count) + actions
    layers: list[NDArray[np.int32]] = []
    while rows.size or not layers:  # each pass stores one source of every row
        layers.append(layer := np.broadcast_to(states[:, None], next_state.shape).flatten())
        layer[rows] = sources
        is_remaining = layer[rows] != sources
        rows, sources = rows[is_remaining], sources[is_remaining]
    return np.stack(layers, axis=1).reshape(state_count, action_count, -1)


def compute_distances(
    transitions: SparseRows, action_count: int, is_target: NDArray[np.bool_]
) -> NDArray[np.int32]:
    """Return the minimum number of steps from each state to a target, or UNREACHABLE."""
    distance = np.where(is_target, np.int32(0), np.int32(UNREACHABLE))
    sizes = len(distance) + 1, len(transitions.indices), len(distance)
    workspace = _Workspace._make(np.empty(size, np.int32) for size in sizes)
    _search_predecessors(transitions, action_count, workspace, distance)
    return distance


class _Workspace(NamedTuple):
    """The scratch arrays of `_search_predecessors`."""

    offsets: NDArray[np.int32]  # [state] -> its first element in `predecessors`
    predecessors: NDArray[np.int32]
    queue: NDArray[np.int32]


@kernel
def _index_predecessors(transitions: SparseRows, action_count: int, workspace: _Workspace) -> None:
    """Group the source state of every transition by its next state, with a counting sort."""
    offsets, next_states = workspace.offsets, transitions.indices
    for state in range(len(offsets)):
        offsets[state] = 0
    for entry in range(len(next_states)):
        offsets[next_states[entry]] += 1
    for state in range(1, len(offsets)):
        offsets[state] += offsets[state - 1]
    entry = 0
    for state in range(len(offsets) - 1):
        row = (state + 1) * action_count
        stop = transitions.offsets[row] if len(transitions.offsets) else row
        while entry < stop:
            offsets[next_states[entry]] -= 1
            workspace.predecessors[offsets[next_states[entry]]] = state
            entry += 1


@kernel
def _search_predecessors(
    transitions: SparseRows,
    action_count: int,
    workspace: _Workspace,
    distance: NDArray[np.int32],
) -> None:
    """Fill the UNREACHABLE entries of `distance` by backward BFS from its zero entries."""
    _index_predecessors(transitions, action_count, workspace)
    offsets, predecessors, queue = workspace
    head = tail = 0
    for state in range(len(distance)):
        if distance[state] == 0:
            queue[tail] = state
            tail += 1
    while head < tail:
        state = queue[head]
        head += 1
        for entry in range(offsets[state], offsets[state + 1]):
            predecessor = predecessors[entry]
            if distance[predecessor] == UNREACHABLE:
                distance[predecessor] = distance[state] + 1
                queue[tail] = predecessor
                tail += 1

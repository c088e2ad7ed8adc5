"""Compares a learned model with the true maze. States keep the model's indices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.mapper.outputs import FAILURE_OUTPUT, TERMINAL_COUNT
from mazemind.engine.agents.mapper.pruning import refine_partition
from mazemind.engine.agents.mapper.traces import NONE
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.analysis.group_names import assign_name_indices, format_group_name
from mazemind.engine.environment.from_maze import build_model
from mazemind.engine.inspection.cells import compute_occupancy
from mazemind.engine.inspection.learned_model.model import LearnedModel, extract_learned_model
from mazemind.engine.maze.model import OFFSETS, Maze, get_directions
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.unique import find_unique

MIN_VISIT_FRACTION = 0.2  # of a cell's visits; a state with fewer is a slip or a stale assignment


@dataclass(frozen=True)
class ModelComparison:
    """`cell` and `state` list each (cell, state) pair that occurs, sorted by cell.

    A cell has a hidden state for each layout, with and without the key. The current one is first.
    """

    maze: Maze
    next_hidden_state: NDArray[np.int32]  # the true transitions
    model: LearnedModel
    names: dict[int, str]  # of the aliased states
    percept_codes: NDArray[np.int64]  # [output - TERMINAL_COUNT]
    hidden_state: NDArray[np.intp]
    cell: NDArray[np.intp]
    state: NDArray[np.intp]
    is_wrong_merge: NDArray[np.bool_]  # [state] it occurs in cells that are not equivalent
    wrong_transitions: NDArray[np.int16]  # [cell] a bit mask of directions
    transition_probabilities: NDArray[np.float64]  # [cell, direction], of the correct transitions
    latest_event: AgentEvent | None

    @cached_property
    def hidden_belief(self) -> NDArray[np.float64]:
        """The belief by hidden state. A state's probability is divided among those it occurs in."""
        shares = self.model.belief[self.state] / np.bincount(self.state)[self.state]
        belief = np.bincount(self.hidden_state, shares, len(self.next_hidden_state))
        return belief.astype(np.float64)

    @cached_property
    def state_counts(self) -> NDArray[np.intp]:
        """The most states in one hidden state of each cell. More than one are duplicates."""
        counts = np.bincount(self.hidden_state, minlength=len(self.next_hidden_state))
        return counts.reshape(-1, self.maze.grid.size).max(0)

    def get_cells(self, state: int) -> list[int]:
        return np.unique(self.cell[self.state == state]).tolist()

    def trace_cells(self, state: int, actions: Sequence[int]) -> list[int]:
        """Return the true cells along `actions` from `state`; none if it has no recent visit."""
        path = self.hidden_state[self.state == state][:1].tolist()
        for action in actions if path else ():
            path.append(int(self.next_hidden_state[path[-1], action]))
        return [hidden_state % self.maze.grid.size for hidden_state in path]


def compare_model(
    sim: Simulation, name_indices: Mapping[int, int] | None = None
) -> ModelComparison | None:
    """Return None unless the agent has a learned model and is at the current step.

    `name_indices` gives percept codes the letters of their alias groups, for the states' names.
    """
    if not sim.agent.has_learned_model or sim.is_log_only:
        return None
    environment, occupancy = sim.environment, compute_occupancy(sim, by_hidden_state=True)
    model = extract_learned_model(sim.agent)
    cell_count, hidden_count = sim.maze.grid.size, environment.state_count
    is_visible = occupancy.cell // cell_count == sim.state // cell_count
    order = np.lexsort((~is_visible, occupancy.cell % cell_count))
    is_shown = occupancy.fraction >= MIN_VISIT_FRACTION
    if model.is_stochastic:  # a neighbour's state is often the most probable one, but no duplicate
        is_shown &= _is_group_maximum(occupancy.cell, occupancy.fraction) | _is_group_maximum(
            occupancy.state, occupancy.fraction
        )
    order = order[is_shown[order]]
    hidden, state = occupancy.cell[order], occupancy.state[order] + TERMINAL_COUNT
    is_shared = len(find_unique(state)) < len(state)
    classes = _compute_equivalence_classes(sim.maze) if is_shared else np.arange(hidden_count)
    state_class_pairs = find_unique(state * hidden_count + classes[hidden])
    class_count = np.bincount(state_class_pairs // hidden_count, minlength=len(model.output))

    # [pair, action]: the predicted state and the true hidden state after each action.
    target, next_hidden = model.transition[state].astype(np.intp), environment.next_state[hidden]
    true_code = environment.percept_codes[environment.percept_index[next_hidden]]
    predicted_code = sim.percept_codes[(model.output[target] - TERMINAL_COUNT).clip(0)]
    class_matches = np.isin(target * hidden_count + classes[next_hidden], state_class_pairs)
    matches = (predicted_code == true_code) & (class_matches | (class_count[target] == 0))
    is_terminal = environment.is_terminal[next_hidden]
    ending_matches = environment.is_success[next_hidden] == (target != FAILURE_OUTPUT)
    is_correct = np.where(
        target < TERMINAL_COUNT, is_terminal & ending_matches, ~is_terminal & matches
    )

    directions, is_taken = np.array(get_directions(target.shape[1])), target != NONE
    wrong_masks = np.zeros(cell_count, np.int16)
    masks = ((~is_correct & is_taken) @ (1 << directions)).astype(np.int16)
    np.bitwise_or.at(wrong_masks, hidden % cell_count, masks)
    probabilities = np.zeros((cell_count, len(OFFSETS)))
    is_move = is_correct & is_taken & (next_hidden != hidden[:, None])
    indices = (hidden % cell_count)[:, None], directions
    np.maximum.at(probabilities, indices, is_move * model.probability[state])

    return ModelComparison(
        sim.maze,
        environment.next_state,
        model,
        _name_states(model.output, sim.percept_codes, name_indices or {}),
        sim.percept_codes[: sim.history.cursor["percept_count"]].copy(),
        hidden,
        hidden % cell_count,
        state,
        class_count > 1,
        wrong_masks,
        probabilities,
        next((event for event in reversed(sim.marks) if event.step <= sim.steps), None),
    )


def _is_group_maximum(groups: NDArray[np.intp], values: NDArray[np.float64]) -> NDArray[np.bool_]:
    maxima = np.zeros(groups.max(initial=0) + 1)
    np.maximum.at(maxima, groups, values)
    return values >= maxima[groups]


def _name_states(
    output: NDArray[np.int32], codes: NDArray[np.int64], name_indices: Mapping[int, int]
) -> dict[int, str]:
    """Name each aliased state by its letter in `name_indices`, or a new one, and a number."""
    shared = np.flatnonzero(np.bincount(output) > 1)
    shared_codes, names = codes[shared - TERMINAL_COUNT].tolist(), {}
    indices = assign_name_indices([*dict.fromkeys([*name_indices, *shared_codes])], name_indices)
    for shared_output, code in zip(shared, shared_codes, strict=True):
        for number, state in enumerate(np.flatnonzero(output == shared_output).tolist(), 1):
            names[state] = f"{format_group_name(indices[code])}{number}"
    return names


@lru_cache(maxsize=1)
def _compute_equivalence_classes(maze: Maze) -> NDArray[np.intp]:
    """Return each hidden state's class. Those that only a long sequence distinguishes share one."""
    model = build_model(maze)
    output = np.where(model.is_terminal, model.is_success, model.percept_index + 2)
    return refine_partition(output, np.where(model.is_terminal[:, None], NONE, model.next_state))[0]

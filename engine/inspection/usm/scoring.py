"""Scoring of a suffix tree against the ground truth of its maze.

The hidden states in which a suffix can occur are derived from the current maze, by following its
transitions backwards without slip or noise. With either, the states that were observed are added.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.inspection.usm.ground_truth import GroundTruth, get_ground_truth
from mazemind.engine.inspection.usm.observed_score import ObservedScore
from mazemind.engine.inspection.usm.recent_steps import RecentSteps, find_indices
from mazemind.engine.inspection.usm.tree_snapshot import ABSENT, ROOT, NodeRole, SuffixTree
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix
from mazemind.engine.interaction.history import EPISODE_START
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.unique import find_unique

MAX_SCORED_STATES = 2048  # among states with a split percept; the most visited are selected
MAX_EXAMPLE_LEAVES = 5


class PathSet(NamedTuple):
    """Paths through the maze, each of which produces the suffix of `node`."""

    node: NDArray[np.intp]
    state: NDArray[np.intp]  # the last hidden state
    origin: NDArray[np.intp]  # the first one
    is_on_route: NDArray[np.bool_]  # the whole path is on an optimal route from a start state

    def select_paths(self, index: NDArray[Any]) -> PathSet:
        return PathSet._make(column[index] for column in self)


@dataclass(frozen=True, eq=False)
class MissingDistinction:
    """Hidden states that need different actions, but that share a percept and a leaf."""

    percept: int  # percept code
    states: NDArray[np.intp]
    cells: NDArray[np.intp]  # of `states`
    leaves: tuple[EncodedSuffix, ...]  # examples, most visited first; none if the percept is unseen


class TreeScore:
    """Which branches of `tree` (without fringe) separate aliased states; which leaves do not."""

    def __init__(self, sim: Simulation, tree: SuffixTree, recent: RecentSteps, stop: int) -> None:
        """The steps before `stop` select the states to score in a large maze."""
        self.ground_truth = truth = get_ground_truth(tree.maze)
        self.keys, self._cell_count = tree.key, tree.maze.grid.size
        states, trajectory = np.flatnonzero(truth.is_live), sim.trail.state[:stop]
        percept_nodes = tree.find_children(np.full_like(states, ROOT), truth.code[states])
        initial = PathSet(percept_nodes, states, states, truth.is_on_route[states])
        sample = _sample_paths(tree, initial.select_paths(percept_nodes != ABSENT), trajectory)
        paths = _enumerate_paths(tree, truth, sample)
        routes = paths.select_paths(paths.is_on_route)
        self.is_separating = _find_separators(tree, truth, paths)
        self.is_separating |= _find_separators(tree, truth, routes)

        is_extensible = tree.symbol[routes.node] != EPISODE_START
        aliased = routes.select_paths(is_extensible & (tree.role[routes.node] == NodeRole.LEAF))
        aliased = aliased.select_paths(_find_aliased_paths(truth, aliased))
        self.is_aliased = np.bincount(aliased.node, minlength=len(tree)) > 0
        unseen = initial.select_paths((percept_nodes == ABSENT) & initial.is_on_route)
        percepts = np.unique(truth.code[unseen.state], return_inverse=True)[1]
        unseen = unseen.select_paths(_find_aliased_paths(truth, unseen._replace(node=percepts)))
        nodes, states = paths.node, paths.state
        aliased_states = np.concatenate((aliased.state, unseen.state))
        percepts = truth.code[aliased_states]
        if not sim.environment.is_deterministic:
            observed = ObservedScore(sim, tree, truth, recent)
            self.is_separating |= observed.is_separating
            self.is_aliased |= observed.is_aliased
            nodes, states = np.append(nodes, observed.nodes), np.append(states, observed.states)
            is_added = observed.is_aliased[observed.nodes]
            aliased_states = np.append(aliased_states, observed.states[is_added])
            top = np.flatnonzero(tree.depth == 1)  # with noise, a state may have any percept
            top = top[np.searchsorted(top, observed.nodes[is_added], "right") - 1]
            percepts = np.append(percepts, tree.symbol[top])
        self._nodes, self._states = _get_unique_pairs(nodes, states)
        self.missing = self._group_by_percept(tree, *_get_unique_pairs(percepts, aliased_states))

    def get_states(self, nodes: NDArray[np.intp] | int) -> NDArray[np.intp]:
        """Return the hidden states in which the suffix of one of `nodes` ends."""
        return find_unique(self._states[find_indices(self._nodes, nodes)])

    def project_to_cells(self, states: NDArray[np.intp]) -> NDArray[np.intp]:
        return find_unique(states % self._cell_count)

    def _group_by_percept(
        self, tree: SuffixTree, percepts: NDArray[Any], states: NDArray[Any]
    ) -> list[MissingDistinction]:
        codes, offsets = np.unique(percepts, return_index=True)
        nodes, missing = tree.find_children(np.full(len(codes), ROOT), codes), []
        for code, node, group in zip(codes, nodes, np.split(states, offsets)[1:], strict=True):
            subtree = slice(node, tree.subtree_end[node] * (node != ABSENT))
            leaves = node + np.flatnonzero(self.is_aliased[subtree])
            order = np.argsort(-tree.visit_count[leaves], kind="stable")[:MAX_EXAMPLE_LEAVES]
            examples = tuple(map(tree.recall, leaves[order]))
            cells = self.project_to_cells(group)
            missing.append(MissingDistinction(int(code), group, cells, examples))
        return sorted(missing, key=lambda distinction: distinction.cells[0])


def _sample_paths(tree: SuffixTree, paths: PathSet, trajectory: NDArray[np.int32]) -> PathSet:
    split = np.flatnonzero(tree.role[paths.node] == NodeRole.BRANCH)
    if len(split) <= MAX_SCORED_STATES:
        return paths
    visit_counts = np.bincount(trajectory, minlength=paths.state.max() + 1)[paths.state[split]]
    least_visited = split[np.argsort(-visit_counts, kind="stable")[MAX_SCORED_STATES:]]
    return paths.select_paths(np.delete(np.arange(len(paths.node)), least_visited))


def _enumerate_paths(tree: SuffixTree, truth: GroundTruth, paths: PathSet) -> PathSet:
    layers = [paths]
    while (paths := paths.select_paths(tree.role[paths.node] == NodeRole.BRANCH)).node.size:
        if len(layers) % 2:
            paths = _extend_backward(tree, truth, paths)
        else:
            paths = paths._replace(node=tree.find_children(paths.node, truth.code[paths.origin]))
        layers.append(paths := paths.select_paths(paths.node != ABSENT))
    return PathSet._make(map(np.concatenate, zip(*layers, strict=True)))


def _extend_backward(tree: SuffixTree, truth: GroundTruth, paths: PathSet) -> PathSet:
    """Prepend every move, blocked move or episode start, and descend to the node of its symbol."""

    def descend(indices: NDArray[np.intp], symbols: NDArray[np.intp]) -> PathSet:
        selected = paths.select_paths(indices)
        return selected._replace(node=tree.find_children(selected.node, symbols))

    started = np.flatnonzero(truth.is_start[paths.origin])
    blocked = descend(*np.nonzero(truth.next_state[paths.origin] == paths.origin[:, None]))
    blocked.is_on_route[:] = False
    parts = [blocked, descend(started, np.full_like(started, EPISODE_START))]
    indices, moves = np.nonzero((truth.predecessor[paths.origin] != ABSENT).any(axis=2))
    moved = descend(indices, moves)
    moved, moves = moved.select_paths(moved.node != ABSENT), moves[moved.node != ABSENT]
    # With skipping, a move that leaves the percept unchanged stands for any number of them.
    for repeat_count in range(max(tree.maze.grid.shape) if tree.skips_steps else 1):
        origins = truth.predecessor[moved.origin, moves]
        is_same_percept = truth.code[origins] == truth.code[moved.origin, None]
        indices, columns = np.nonzero((origins != ABSENT) & (is_same_percept | (not repeat_count)))
        moved, moves = moved.select_paths(indices), moves[indices]
        origin = moved.origin[:] = origins[indices, columns]
        is_optimal = truth.optimal_actions[origin] >> moves & 1 > 0
        moved.is_on_route[:] &= truth.is_on_route[origin] & is_optimal
        parts.append(moved)
        is_repeatable = is_same_percept[indices, columns]
        moved, moves = moved.select_paths(is_repeatable), moves[is_repeatable]
        if not len(moves):
            break
    paths = PathSet._make(map(np.concatenate, zip(*parts, strict=True)))
    if not tree.skips_steps:
        return paths
    radix = len(truth.code)
    keys = ((paths.node * radix + paths.state) * radix + paths.origin) * 2 + paths.is_on_route
    return paths.select_paths(np.unique(keys, return_index=True)[1])


def _intersect_actions(nodes: NDArray[np.intp], masks: NDArray[np.uint8], node_count: int) -> Any:
    intersection = np.full(node_count, 0xFF, np.uint8)
    np.bitwise_and.at(intersection, nodes, masks)
    return intersection


def _get_unique_pairs(keys: NDArray[Any], states: NDArray[Any]) -> tuple[Any, Any]:
    """Return the distinct (key, state) pairs, sorted by key."""
    radix, (distinct_keys, indices) = (
        states.max(initial=0) + 1,
        np.unique(keys, return_inverse=True),
    )
    indices, states = np.divmod(find_unique(indices * radix + states), radix)
    return distinct_keys[indices], states


def _find_separators(tree: SuffixTree, truth: GroundTruth, paths: PathSet) -> NDArray[np.bool_]:
    """Mark each branch with a child that excludes states whose actions conflict with its own."""
    nodes, states = _get_unique_pairs(paths.node, paths.state)
    masks, mask_index = np.unique(truth.optimal_actions[states], return_inverse=True)
    flat_counts = np.bincount(nodes * len(masks) + mask_index, minlength=len(tree) * len(masks))
    counts = flat_counts.reshape(len(tree), len(masks))
    conflicts = (masks[:, None] & masks == 0).astype(np.float32)
    is_separate = (((counts > 0) @ conflicts > 0) & (counts[tree.parent] > counts)).any(axis=1)
    # Three action sets can have an empty intersection although every two of them intersect.
    common = _intersect_actions(nodes, truth.optimal_actions[states], len(tree))
    is_separate |= counts.any(axis=1) & (common != 0) & (common[tree.parent] == 0)
    return np.bincount(tree.parent[is_separate & (tree.depth > 1)], minlength=len(tree)) > 0


def _find_aliased_paths(truth: GroundTruth, paths: PathSet) -> NDArray[np.bool_]:
    """Mark the paths of nodes whose states share no optimal action and can be distinguished."""
    size, codes = int(paths.node.max(initial=0)) + 1, truth.code[paths.origin]
    example_code = np.zeros(size, np.int64)
    example_code[paths.node] = codes
    is_informative = truth.is_entered[paths.origin] | (example_code[paths.node] != codes)
    has_conflict = _intersect_actions(paths.node, truth.optimal_actions[paths.state], size) == 0
    is_separable = np.bincount(paths.node[is_informative], minlength=size) > 0
    return (has_conflict & is_separable)[paths.node]

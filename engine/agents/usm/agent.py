"""The suffix tree agents: maintenance between steps, and read access for inspection."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.agents.usm import instances, kernels
from mazemind.engine.agents.usm.explanation import build_explanation, build_table
from mazemind.engine.agents.usm.ks_test import compute_critical_value
from mazemind.engine.agents.usm.model import solve_model
from mazemind.engine.agents.usm.settings import (
    GusmSettings,
    Technique,
    UsmParams,
    UsmPlusSettings,
    UsmSettings,
)
from mazemind.engine.agents.usm.split_test import FringeSearch, SplitTestResult
from mazemind.engine.agents.usm.state import (
    NO_STATE,
    ROOT,
    Tree,
    UsmState,
    create_usm_state,
    ensure_capacity,
    needs_resize,
)
from mazemind.engine.agents.usm.suffixes import SuffixReader
from mazemind.engine.agents.usm.sweeping import refresh_values
from mazemind.engine.agents.usm.tree import (
    ensure_child,
    find_child,
    find_leaves,
    has_fringe_children,
)
from mazemind.engine.errors import MazemindError
from mazemind.engine.interaction.history import Suffix
from mazemind.engine.interaction.loop import NEVER
from mazemind.engine.interaction.specialization import specialize_inline_loop
from mazemind.engine.kernels.arrays import StateDict, unflatten_state
from mazemind.engine.kernels.rng import RngState


class Usm(Agent[UsmSettings, UsmState]):
    """McCallum's Utile Suffix Memory, as described by Pchelkin."""

    name = "usm"
    summary = "Utile Suffix Memory: learns the history length that each percept needs"
    settings_type = UsmSettings
    loop = specialize_inline_loop(
        kernels.update_agent, kernels.needs_maintenance, kernels.select_action
    )
    state_noun = "leaves"
    emits_events = has_suffix_tree = True
    has_percept_states = False
    idle_test_factor = 1  # multiplies the test interval after a test that made no split

    def build_kernel_params(self) -> UsmParams:
        return self.settings.build_params()

    def create_state(self, rng: RngState) -> UsmState:
        self._reset_caches()
        usm = create_usm_state(self.build_kernel_params(), self.action_count, rng)
        usm.scalars["has_fringe_counts"] = self.settings.exploration.endswith("fringe")
        usm.scalars["next_test_step"] = self._get_next_test_step(0)
        return usm

    def apply_settings(self, settings: UsmSettings) -> None:
        old_params = self.state.params
        super().apply_settings(settings)
        self.state.scalars["has_fringe_counts"] = settings.exploration.endswith("fringe")
        self.state.scalars["next_test_step"] = self._get_next_test_step(self.history.cursor["step"])
        params = self.state.params
        if params.has_value_bounds or old_params.has_value_bounds:
            kernels.replay_rewards(self.state, self.history)
        if self.state.scalars["has_fringe_counts"]:
            self._rebuild_model()

    def load_state_dict(self, state_dict: StateDict) -> None:
        super().load_state_dict(state_dict)
        self._reset_caches()

    def _reset_caches(self) -> None:
        self._cache, self._search = instances.create_assignments(self.action_count), FringeSearch()

    def run_maintenance(self) -> Sequence[AgentEvent]:
        step = self._step
        if step < self.state.scalars["next_test_step"]:
            self._ensure_capacity()
            if not self.states:  # load the split kernels now, outside the run's measured time
                self._rebuild_model()
                self._search_fringe(ROOT)
            return ()
        self._refresh_values()
        splits = self._select_splits(ROOT) if self.settings.window is None else []
        factor = 1 if splits else self.idle_test_factor
        self.state.scalars["next_test_step"] = self._get_next_test_step(step, factor)
        for split in splits:
            self._apply_split(split.leaf, split.suffix[split.depth :])
        if splits:
            self._rebuild_model()
        return [AgentEvent(step, "split", split.to_details()) for split in splits]

    def _get_next_test_step(self, step: int, factor: int = 1) -> int:
        """The interval doubles, so late, slow tests fall on checkpoints and are never replayed."""
        if self.settings.window is not None and self.settings.exploration != "optimistic":
            return NEVER
        interval = self.settings.test_every
        while 48 * interval <= factor * step:
            interval *= 2
        return (step // interval + 1) * interval

    def _search_fringe(self, leaf: int) -> FringeSearch:
        row_count, capacity = self.history.cursor["step"], len(self.state.model.node)
        self._cache = instances.grow_assignments(self._cache, row_count, capacity)
        self._search.run_tests(self.state, self.history, self._cache, leaf)
        return self._search

    def _select_splits(self, leaf: int) -> list[SplitTestResult]:
        critical_value = compute_critical_value(self.settings.significance)
        return self._search_fringe(leaf).select_splits(critical_value)

    def _apply_split(self, node: int, symbols: Suffix) -> None:
        """Turn the leaf `node`, and the nodes on the path of `symbols` below it, into branches."""
        utility = self.state.model.utility[self.state.tree.state[node]]
        for symbol in symbols:
            self._ensure_capacity()
            self.state.tree.is_branch[node], self.state.tree.utility[node] = True, utility
            node = ensure_child(self.state, node, symbol)

    def _refresh_values(self) -> None:
        if self.state.params.technique == Technique.OPTIMISTIC:
            refresh_values(self.state)

    def force_split(self, suffix: Suffix) -> list[AgentEvent]:
        """Split the leaf above the fringe node `suffix`, down to that node, without a test."""
        leaf = self._find_node(suffix)
        depth, step = int(self.state.tree.depth[leaf]), self._step
        if depth == len(suffix) or self.state.tree.state[leaf] == NO_STATE:
            raise MazemindError("`history` must extend the history of a leaf.")
        if leaf in self.state.vetoed_leaves:
            raise MazemindError("The leaf of `history` is vetoed, so it cannot be split.")
        self._apply_split(leaf, suffix[depth:])
        self._rebuild_model()
        self.state.scalars["current_state"] = self.assign_states(np.array([step]))[0]
        details = {"leaf": leaf, "depth": depth, "suffix": list(suffix), "origin": "forced"}
        return [AgentEvent(step, "split", details)]

    def veto_split(self, suffix: Suffix) -> None:
        """Forbid the split test to split the leaf `suffix`."""
        if self.state.tree.depth[leaf := self._find_node(suffix)] != len(suffix):
            raise MazemindError("The leaf to veto does not exist before the step of its split.")
        leaves = np.append(self.state.vetoed_leaves, np.int32(leaf))
        self.state = self.state._replace(vetoed_leaves=leaves)

    def _find_node(self, suffix: Suffix) -> int:
        """Return the node of `suffix`, or the first one on its path that is missing a child."""
        tree, node = self.state.tree, ROOT
        for symbol in suffix:
            if not tree.is_branch[node] or (child := find_child(tree, node, symbol)) == ROOT:
                break
            node = int(child)
        return node

    def _rebuild_model(self) -> None:
        row, row_count = 0, self.history.cursor["step"]
        self._cache = instances.grow_assignments(self._cache, row_count, self.states)
        instances.clear_model(self.state, self._cache)
        while True:
            self.state = ensure_capacity(self.state, self.history.cursor["percept_count"])
            row = instances.add_instances(self.state, self.history, self._cache, row)
            if row == row_count:
                break
        self._ensure_capacity()
        self._refresh_values()

    def _ensure_capacity(self) -> None:
        if needs_resize(self.state, percept_count := self.history.cursor["percept_count"]):
            self.state = ensure_capacity(self.state, percept_count)

    def freeze_policy(self) -> None:
        self.state.scalars["next_test_step"] = NEVER
        np.minimum(self.state.change_steps, 1, out=self.state.change_steps)  # the history restarts
        solve_model(self.state)

    @property
    def states(self) -> int:
        return int(self.state.scalars["state_count"])

    @property
    def current_state(self) -> int:
        return int(self.state.scalars["current_state"])

    @property
    def goal_count(self) -> int:
        return int(self.state.scalars["goal_count"])

    def assign_states(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        leaves = np.empty(len(rows), np.int32)
        find_leaves(self.state, self.history, np.array(rows, np.intp), leaves)
        return self.state.tree.state[leaves]

    def get_visit_counts(self) -> NDArray[np.int64]:
        """Return c(s,a) by [state, action]."""
        return self.state.model.visit_count.T[: self.states].astype(np.int64)

    def table(self) -> StateTable:
        return build_table(self.state, self.history)

    def explain(self) -> Explanation:
        return build_explanation(self.state, self.action)

    @property
    def skips_steps(self) -> bool:
        return self.state.params.skip_steps

    def create_suffix_reader(self, stop: int = 0) -> SuffixReader:
        """Return a reader of the rows up to the current one, or before `stop` if that is later."""
        return SuffixReader(self.state.change_steps, self.history, stop)

    def copy_tree(self) -> Tree:
        """Return a copy of the stored nodes."""
        node_count = self.state.scalars["node_count"]
        return Tree._make(column[:node_count].copy() for column in self.state.tree)

    def has_fringe_children(self, layer: int, symbols: Any, is_deepened: Any) -> NDArray[np.bool_]:
        """Return, for nodes `layer` below their leaves, whether the fringe extends below each."""
        return has_fringe_children(self.state.params, layer, symbols, is_deepened)

    def create_solver(self) -> Callable[[], NDArray[np.float64]]:
        """Return a function that runs `solve_model` on a copy of the current model."""
        return partial(solve_model, unflatten_state(self.state, self.get_state_dict()))

    def find_split_candidates(self, state: int, count: int = 5) -> list[SplitTestResult]:
        """Return the `count` fringe nodes that are closest to splitting the leaf of `state`."""
        return self._search_fringe(int(self.state.model.node[state])).select_candidates(count)

    def predict_split(self, state: int) -> SplitTestResult | None:
        """Return the split of the leaf of `state` that a test would make now, if any."""
        return next(iter(self._select_splits(int(self.state.model.node[state]))), None)


class Gusm(Usm):
    """USM with the adaptive fringe depth of Pchelkin's section 4."""

    name = "gusm"
    summary = "Greedy USM: a shallow fringe that deepens where the best actions are tied"
    settings_type = GusmSettings


class UsmPlus(Usm):
    """USM with our extensions: skipped steps, optimistic exploration and prioritized sweeping."""

    name = "usm-plus"
    summary = "USM with our extensions: learns rooms and corridors too"
    settings_type = UsmPlusSettings
    idle_test_factor = 4
    checkpoint_interval = 3200

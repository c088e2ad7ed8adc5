"""A reference agent that is given the environment's model, and follows the solver's policy."""

from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.analysis.reference_policy import get_reference_policy
from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.interaction.history import History
from mazemind.engine.interaction.specialization import specialize_loop
from mazemind.engine.kernels.arrays import StateDict, flatten_state, unflatten_state
from mazemind.engine.kernels.jit import kernel, to_int64
from mazemind.engine.kernels.rng import RngState, argmax_random_tie
from mazemind.engine.settings import Settings
from mazemind.engine.solver.model import PlanningModel
from mazemind.engine.solver.policy import (
    Policy,
    compute_state_action_values,
    evaluate_actions,
    mask_forbidden_values,
    reset_belief,
    update_belief,
)

MAX_FILTER_WORK = 5_000_000  # rows × states; `assign_states` skips older rows
SCORE_NOTE = "Values at the belief, from the given model. Those of other actions are lower bounds."


class OptimalParams(NamedTuple):
    action_count: int


class Plan(NamedTuple):
    """What is derived from the environment. Checkpoints and run files omit it."""

    model: PlanningModel
    policy: Policy
    model_codes: NDArray[np.int64]  # [observation] -> percept code, in ascending order
    percept_codes: NDArray[np.int64]  # [percept id] -> code; the loop appends to it
    scratch: NDArray[np.float64]  # [state]


class OptimalState(NamedTuple):
    params: OptimalParams
    rng: RngState
    belief: NDArray[np.float64]  # [state]
    scores: NDArray[np.float64]  # [action]
    plan: Plan


@kernel
def update_agent(agent: OptimalState, history: History) -> None:
    pass  # a frozen clone skips this call, so `select_action` updates the belief


@kernel
def needs_maintenance(agent: OptimalState, history: History) -> bool:
    return False


@kernel
def select_action(agent: OptimalState, history: History) -> int:
    _filter_row(agent.plan, agent.belief, history, history.cursor.step)
    evaluate_actions(agent.plan.policy, agent.belief, agent.scores)
    return argmax_random_tie(agent.rng, agent.scores)


@kernel
def _filter_row(plan: Plan, belief: NDArray[np.float64], history: History, row: int) -> None:
    """Advance `belief` from the previous row to `row`."""
    code = plan.percept_codes[history.percept[row]]
    observation = to_int64(np.searchsorted(plan.model_codes, code))
    if history.is_episode_start[row]:
        reset_belief(plan.model, belief, observation)
    else:
        action = to_int64(history.action[row - 1])
        update_belief(plan.model, belief, plan.scratch, action, observation)


@kernel
def _find_most_probable_states(
    plan: Plan, belief: NDArray[np.float64], history: History, start: int, states: NDArray[np.int32]
) -> None:
    for index in range(len(states)):
        _filter_row(plan, belief, history, start + index)
        states[index] = belief.argmax()


class OptimalAgent(Agent[Settings, OptimalState]):
    """Tracks the exact belief by Bayes' rule. It observes only percepts, and learns nothing."""

    name = "optimal"
    summary = "Reference, not a learner: it is given the model, and follows the solver's policy"
    settings_type = Settings
    loop = specialize_loop(update_agent, needs_maintenance, select_action)
    has_percept_states = False
    has_belief = True
    is_given_model = True
    _environment: TabularPOMDP | None = None

    def build_kernel_params(self) -> OptimalParams:
        return OptimalParams(self.action_count)

    def create_state(self, rng: RngState) -> OptimalState:
        scores = np.zeros(self.action_count)
        return OptimalState(self.build_kernel_params(), rng, np.ones(1), scores, cast(Any, None))

    def set_environment(self, environment: TabularPOMDP, percept_codes: NDArray[np.int64]) -> None:
        if environment is not self._environment:
            self._reference, self._environment = get_reference_policy(environment), environment
        belief, size = self.state.belief, environment.state_count
        if len(belief) != size:  # an edit has added or removed the states with a key
            belief = np.bincount(np.arange(len(belief)) % size, belief, size).astype(np.float64)
        model, policy = self._reference.model, self._reference.policy
        plan = Plan(model, policy, environment.percept_codes, percept_codes, np.zeros(size))
        self.state = self.state._replace(belief=belief, plan=plan)

    def get_state_dict(self) -> StateDict:
        return flatten_state(self.state._replace(plan=cast(Any, None)))

    def load_state_dict(self, state_dict: StateDict) -> None:
        state = unflatten_state(self.state._replace(plan=cast(Any, None)), state_dict)
        self.state = state._replace(plan=self.state.plan)

    def run_maintenance(self) -> Sequence[AgentEvent]:
        return ()

    @property
    def states(self) -> int:
        return len(self.state.belief)

    def get_belief(self) -> NDArray[np.float64]:
        return self.state.belief.copy()

    def assign_states(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        """Return each row's most probable state, by filtering the recent history again."""
        stop = self._step + 1
        start = max(stop - MAX_FILTER_WORK // self.states, 0)
        plan, states = self.state.plan, np.empty(stop - start, np.int32)
        _find_most_probable_states(plan, plan.model.start.copy(), self.history, start, states)
        return np.where(rows >= start, states.take(rows - start, mode="clip"), -1).astype(np.int32)

    def explain(self) -> Explanation:
        scores = mask_forbidden_values(self.state.scores)
        return Explanation(self.action, {self._reference.value_label: scores}, SCORE_NOTE)

    def table(self) -> StateTable:
        values = compute_state_action_values(self.state.plan.policy, self.states, self.action_count)
        return StateTable(mask_forbidden_values(values), self._reference.value_label)

    def remark(self) -> str:
        return f"A reference: it is given the model. {self._reference.describe_quality()}"

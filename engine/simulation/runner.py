"""Runs an agent in an environment, forwards only."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import AnyAgent
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.environment.sampling import sample_initial_state
from mazemind.engine.interaction.loop import (
    NEVER,
    NO_STATES,
    UNSEEN,
    EnvironmentState,
    EpisodeLog,
    StateTrajectory,
    StopConditions,
    StopReason,
    start_episode,
)
from mazemind.engine.kernels.arrays import (
    Record,
    StateDict,
    create_record,
    flatten_state,
    grow_array,
    grow_columns,
    unflatten_state,
)
from mazemind.engine.kernels.jit import get_time_excluding_jit
from mazemind.engine.kernels.rng import RngState, RngStreamId, create_rng
from mazemind.engine.limits import MAX_STEPS

LARGE_LOG_ROWS = 2**20
AGENT_PREFIX = "agent."  # of the agent's arrays in a state dict


class _LoopState(NamedTuple):
    """The part of a checkpoint that is not the agent's. Run files store these field names."""

    start_rng: RngState
    slip_rng: RngState
    environment: Record
    cursor: Record
    noise_rng: RngState
    failures: Record


def create_failure_counts() -> Record:
    return create_record(count=0, steps_since_goal=0)


class Runner:
    """Calls the compiled loop, and does what a kernel cannot: grow logs and run maintenance."""

    def __init__(
        self,
        environment: TabularPOMDP,
        agent: AnyAgent,
        seed: int,
        percept_codes: NDArray[np.int64] | None = None,
    ) -> None:
        """`percept_codes` maps the percept ids that `agent` already uses to their codes."""
        self.agent = agent
        self.state = EnvironmentState(
            StateTrajectory(np.zeros(0, np.int32), np.zeros(0, np.int32)),
            EpisodeLog(np.zeros(0, np.int64), np.zeros(0, np.int64)),
            percept_codes=np.zeros(0, np.int64) if percept_codes is None else percept_codes.copy(),
            percept_ids=np.zeros(0, np.int32),
            start_rng=create_rng(seed, RngStreamId.STARTS),
            slip_rng=create_rng(seed, RngStreamId.SLIPS),
            noise_rng=create_rng(seed, RngStreamId.NOISE),
            failures=create_failure_counts(),
            scalars=create_record(
                episode_count=0, episode_start_step=0, provides_action_mask=agent.uses_action_mask
            ),
        )
        self.set_environment(environment)
        self.elapsed_seconds = 0.0  # in `run_until`, excluding compilation

    @property
    def steps(self) -> int:
        return int(self.agent.history.cursor["step"])

    @property
    def episode_count(self) -> int:
        """The number of episodes that reached a goal."""
        return int(self.state.scalars["episode_count"])

    @property
    def finished_episode_count(self) -> int:
        """The number of episodes that terminated or reached the time limit."""
        return self.episode_count + int(self.state.failures["count"])

    def set_environment(self, environment: TabularPOMDP) -> None:
        """Switch to `environment`. Percepts that have been observed keep their ids."""
        seen_count = self.agent.history.cursor["percept_count"]
        model_codes = environment.percept_codes
        codes = grow_array(self.state.percept_codes, seen_count + len(model_codes))
        indices = np.searchsorted(model_codes, codes[:seen_count]).clip(max=len(model_codes) - 1)
        is_present = model_codes[indices] == codes[:seen_count]
        percept_ids = np.full(len(model_codes), UNSEEN, np.int32)
        percept_ids[indices[is_present]] = np.flatnonzero(is_present)
        if self.agent.is_given_model:
            self.agent.set_environment(environment, codes)
        self.environment = environment
        self.state = self.state._replace(percept_codes=codes, percept_ids=percept_ids)

    def begin_episode(self, state: int | None = None) -> None:
        """Move the agent to `state`, or to a random start. `run_until` then selects its action."""
        self._ensure_capacity(self.steps)
        if state is None:
            state = sample_initial_state(self.environment, self.state.start_rng)
        start_episode(self.environment, self.state, self.agent.history, int(state))

    def run_until(
        self,
        step: int,
        episode_count: int = NEVER,
        states: NDArray[np.bool_] = NO_STATES,
        on_event: Callable[[AgentEvent], bool] = lambda event: False,
        finished_count: int = NEVER,
        deadline: float = math.inf,
    ) -> StopReason:
        """Run to `step`, one of `states` or an event that `on_event` accepts.

        Also stop at `episode_count` goals, or when `finished_episode_count` is `finished_count`.
        Maintenance that ends after `deadline`, a `time.perf_counter` value, completes the call.
        """
        start_time, agent, is_event_accepted = get_time_excluding_jit(), self.agent, False
        self._ensure_capacity(step)
        run_loop = agent.loop.run_loop
        while True:
            conditions = StopConditions(step, episode_count, finished_count, states)
            reason = run_loop(self.environment, self.state, agent.state, agent.history, conditions)
            if reason != StopReason.MAINTENANCE:
                break
            for event in agent.run_maintenance():
                if on_event(event):
                    is_event_accepted = True
            if is_event_accepted or time.perf_counter() > deadline:
                step = self.steps
        self.elapsed_seconds += get_time_excluding_jit() - start_time
        return StopReason.TARGET if is_event_accepted else StopReason(reason)

    def _ensure_capacity(self, step: int) -> None:
        """Grow the logs to hold `step`.

        Copying a large log would delay Pause, so a large log is allocated for `MAX_STEPS` at once.
        The operating system commits the pages only as rows are written.
        """
        state, max_episodes = self.state, self.episode_count + step - self.steps
        row_count = 1 + (step if step < LARGE_LOG_ROWS else max(step, MAX_STEPS))
        if step >= len(self.agent.history.percept):
            self.agent.history = grow_columns(self.agent.history, row_count, growth=2)
        if step >= len(state.trajectory.state):
            state = state._replace(trajectory=grow_columns(state.trajectory, row_count, growth=2))
        if max_episodes > len(state.episodes.end):
            state = state._replace(episodes=grow_columns(state.episodes, max_episodes, growth=2))
        self.state = state

    def get_state_dict(self) -> StateDict:
        """Return a copy of all mutable state except the logs."""
        agent_arrays = {AGENT_PREFIX + name: a for name, a in self.agent.get_state_dict().items()}
        return flatten_state(self._get_loop_state()) | agent_arrays

    def load_state_dict(self, state_dict: StateDict, environment: TabularPOMDP) -> None:
        """Restore a `get_state_dict` result. The logs must already extend to its step."""
        fields = unflatten_state(self._get_loop_state(), state_dict)._asdict()
        self.agent.history = self.agent.history._replace(cursor=fields.pop("cursor"))
        self.state = self.state._replace(scalars=fields.pop("environment"), **fields)
        names = (name for name in state_dict if name.startswith(AGENT_PREFIX))
        self.agent.load_state_dict({n.removeprefix(AGENT_PREFIX): state_dict[n] for n in names})
        self.set_environment(environment)

    def _get_loop_state(self) -> _LoopState:
        state = self.state
        return _LoopState(
            state.start_rng,
            state.slip_rng,
            state.scalars,
            self.agent.history.cursor,
            state.noise_rng,
            state.failures,
        )

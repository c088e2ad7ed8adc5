"""The mapper agent, and the model revision and planning that it schedules between steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.mapper import explanation, online_update, rtdp
from mazemind.engine.agents.mapper.automaton import CompactMachine, expand_machine, trim_machine
from mazemind.engine.agents.mapper.belief import create_belief, filter_history, smooth_states
from mazemind.engine.agents.mapper.exploration import select_action
from mazemind.engine.agents.mapper.model_search import decode_traces, revise_machine
from mazemind.engine.agents.mapper.online_update import update_agent
from mazemind.engine.agents.mapper.outputs import TERMINAL_COUNT, get_output
from mazemind.engine.agents.mapper.pruning import minimize_machine, prune_unreachable
from mazemind.engine.agents.mapper.state import (
    STABLE_EPISODES,
    MapperParams,
    MapperState,
    create_mapper_state,
    get_evidence_rows,
    has_persistent_mismatch,
    replace_machine,
)
from mazemind.engine.agents.mapper.traces import extract_traces
from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.interaction.loop import NEVER
from mazemind.engine.interaction.specialization import specialize_loop
from mazemind.engine.kernels.rng import RngState, sample_integer
from mazemind.engine.settings import Settings, setting

MAX_EVIDENCE_STEPS = 40_000  # read in one revision
MISMATCH_ERROR_COUNT = 20  # mispredictions left after a revision that indicate model mismatch
MISMATCH_TIMEOUT = 3000  # steps without a misprediction after which a mismatch has ended
MAX_STABLE_GROWTH = (
    0.2  # if a stable machine must grow by a larger fraction, the environment has changed
)
MIN_AGE, MIN_AGE_PER_TRANSITION = 3000, 12  # steps before evidence can expire
MIN_CLEAN_EPISODES, MIN_MISSED_STARTS = 60, 6  # see `_drop_stale_states`

# Work is counted in node pairs compared, never in seconds, so that replay is deterministic.
MAINTENANCE_WORK = 10_000  # fixed cost of each call
PRUNING_WORK = 10  # per history row
MAX_STEP_WORK = 400_000  # after this much, further work waits for the next step
MAX_BACKOFF = 16  # extra charge for a revision under model mismatch, as a multiple of its work
MAX_CREDIT_STEPS = 2000  # whose unused work budget may accumulate
RTDP_BATCHES, RTDP_BATCH_WORK = 8, 2_000_000


@dataclass(frozen=True)
class MapperSettings(Settings):
    tries: int = setting(
        2, "Visits required of each transition; one more at aliased states.", low=1, high=100
    )
    check_steps: int = setting(
        8, "Maximum steps spent identifying the aliased target of a transition.", low=0, high=100
    )
    recheck: int = setting(
        60,
        "Steps per transition between rechecks, which retake every transition to detect a change. "
        "0 disables them.",
        low=0,
        high=100_000,
    )
    effort: int = setting(
        2500, "Mean work budget of model revision, in comparisons per step.", low=10, high=100_000
    )


class Mapper(Agent[MapperSettings, MapperState]):
    """Learns a minimal Moore machine consistent with its history, and plans over beliefs on it."""

    name = "mapper"
    summary = "Mapper: learns a Moore machine by state merging, then plans on it"
    settings_type = MapperSettings
    revision = 2
    emits_events = has_learned_model = has_belief = True
    has_percept_states = False
    loop = specialize_loop(update_agent, online_update.needs_maintenance, select_action)

    def build_kernel_params(self) -> MapperParams:
        return MapperParams(self.settings.tries, self.settings.check_steps, self.settings.recheck)

    def create_state(self, rng: RngState) -> MapperState:
        return create_mapper_state(self.build_kernel_params(), self.action_count, rng, self._step)

    def apply_settings(self, settings: MapperSettings) -> None:
        if settings.tries > self.settings.tries:
            self.state.scalars["stable_episode_count"] = 0
            self.state.search.is_explored[:] = False
        super().apply_settings(settings)

    def run_maintenance(self) -> Sequence[AgentEvent]:
        mapper, previous_count = self.state, self.states
        if mapper.scalars["has_environment_changed"]:
            self.state = self.create_state(mapper.rng)
            self._set_machine(trim_machine(self.state.machine))
        elif online_update.needs_resize(mapper, self.history):
            self._set_machine(trim_machine(mapper.machine))
            return []
        elif self._step >= mapper.scalars["next_revision_step"]:
            self._revise_model()
        else:
            self._drop_stale_states()
            self.state = self._improve_policy(self.state)
        if self.states == previous_count or mapper.scalars["has_model_mismatch"]:
            return []
        return [AgentEvent(self._step, "redrawing", {"from": previous_count, "to": self.states})]

    def _set_machine(self, compact: CompactMachine) -> None:
        """Install a copy of `compact` with spare capacity, and recompute the belief on it."""
        history, step = self.history, self._step
        machine = expand_machine(compact, int(history.cursor["percept_count"]) + TERMINAL_COUNT)
        self.state = mapper = replace_machine(self.state, machine)
        prior, min_row = mapper.policy.start_weight, mapper.scalars["episode_start_step"]
        filter_history(mapper.belief, machine, prior, history, step, min_row)
        if not mapper.belief.size[0] and not history.is_episode_start[step]:
            online_update.restart_belief(mapper, int(get_output(history, step)))

    def _revise_model(self) -> None:
        """Run one iteration of the model search, and schedule the next."""
        mapper, scalars, step = self.state, self.state.scalars, self._step
        self._expire_evidence()
        had_mismatch = scalars["has_model_mismatch"]
        rows = get_evidence_rows(mapper)[-MAX_EVIDENCE_STEPS:]
        if not len(rows):
            scalars["next_revision_step"] = NEVER
            return
        rng = np.random.default_rng(sample_integer(mapper.rng, 1 << 50))
        traces = extract_traces(self.history, rows)
        accepted, error_count, work = revise_machine(mapper.machine, traces, rng, had_mismatch)
        if accepted is not None:
            stable_count = 0 if had_mismatch else scalars["stable_state_count"]
            growth = len(accepted.output) - stable_count if stable_count else 0
            if growth > 2 + MAX_STABLE_GROWTH * (stable_count - TERMINAL_COUNT + 1) > 2:
                scalars["has_environment_changed"] = True
            else:
                scalars["stable_episode_count"] *= had_mismatch
                # New states may model a change, and an unfinished recheck starts again.
                if growth > 0 or mapper.machine.is_expired.any():
                    scalars["last_recheck_step"] = -NEVER
                self._set_machine(accepted)
        scalars["failed_revision_count"] = 0 if accepted else scalars["failed_revision_count"] + 1
        scalars["has_model_mismatch"] = error_count >= MISMATCH_ERROR_COUNT
        scalars["pending_revision_count"] -= 1
        is_persistent = has_persistent_mismatch(self.state, step)
        backoff = MAX_BACKOFF if is_persistent else scalars["failed_revision_count"] // 4
        self._charge_work(
            mapper, work * (1 + scalars["has_model_mismatch"] * min(backoff, MAX_BACKOFF))
        )
        timeout_step = scalars["last_misprediction_step"] + MISMATCH_TIMEOUT
        if scalars["pending_revision_count"] > 0:
            scalars["next_revision_step"] = step + 1
        elif scalars["is_explored"] and (not error_count or step > timeout_step):
            scalars["next_revision_step"] = NEVER
        else:
            scalars["next_revision_step"] = step + 20 + len(rows) // 16

    def _expire_evidence(self) -> None:
        """Discard the older half of evidence that has long yielded no stable machine.

        The environment may have changed. The wait doubles, in case it is merely large.
        """
        scalars, age = self.state.scalars, self._step - self.state.scalars["evidence_start_step"]
        min_age = max(MIN_AGE, MIN_AGE_PER_TRANSITION * self.action_count * self.states)
        if (
            age >= max(min_age, scalars["max_evidence_age"])
            and scalars["stable_episode_count"] < STABLE_EPISODES
            and not (scalars["stable_state_count"] or scalars["has_model_mismatch"])
        ):
            scalars["evidence_start_step"] = self._step - age // 2
            scalars["max_evidence_age"] = 3 * age // 2

    def _drop_stale_states(self) -> None:
        """Drop duplicate states, and those unreachable since the last misprediction.

        A change that does not restart learning is otherwise modelled in both versions. An
        unreachable state may be a rare initial one, so the episodes must have been enough for
        MIN_MISSED_STARTS uniform starts in the dropped states.
        """
        scalars, step, current = self.state.scalars, self._step, trim_machine(self.state.machine)
        first = max(scalars["evidence_start_step"], scalars["last_misprediction_step"] + 1)
        first = max(first, step - MAX_EVIDENCE_STEPS)
        episode_starts = first + np.flatnonzero(self.history.is_episode_start[first:step])
        if scalars["has_model_mismatch"] or len(episode_starts) < MIN_CLEAN_EPISODES:
            return
        traces = extract_traces(self.history, np.arange(episode_starts[0], step))
        self._charge_work(self.state, PRUNING_WORK * len(traces.output))
        pruned = minimize_machine(current)
        if len(pruned.output) == len(current.output):
            initial = self.assign_states(episode_starts)
            visited = decode_traces(self.state.machine, traces).states
            pruned = prune_unreachable(current, np.append(visited, initial + TERMINAL_COUNT))
            stale_fraction = (len(current.output) - len(pruned.output)) / self.states
            if stale_fraction * len(episode_starts) < MIN_MISSED_STARTS:
                return
        machine = expand_machine(pruned, len(self.state.machine.first_with_output))
        if not decode_traces(machine, traces).errors.size:
            scalars["evidence_start_step"], scalars["stable_state_count"] = episode_starts[0], 0
            self._set_machine(pruned)

    def _improve_policy(self, mapper: MapperState) -> MapperState:
        """Return `mapper` after one more batch of RTDP trials."""
        scalars, machine = mapper.scalars, mapper.machine
        min_row = scalars["evidence_start_step"]
        if not scalars["is_policy_current"] or not scalars["rtdp_batches_left"]:
            mapper = mapper._replace(policy=rtdp.initialize_policy(machine, self.history, min_row))
            scalars["is_policy_current"], scalars["rtdp_batches_left"] = True, RTDP_BATCHES
        policy, previous_work = mapper.policy, int(mapper.policy.progress[0]["work"])
        converged = rtdp.run_rtdp_trials(policy, machine, create_belief(machine), RTDP_BATCH_WORK)
        scalars["rtdp_batches_left"] = 0 if converged else scalars["rtdp_batches_left"] - 1
        # The initial state distribution is estimated too, so planning restarts periodically.
        delay = 1 if scalars["rtdp_batches_left"] else (self._step - min_row) // 4 + 50
        scalars["next_planning_step"] = self._step + delay
        self._charge_work(mapper, (int(policy.progress[0]["work"]) - previous_work) // 4)
        return mapper

    def _charge_work(self, mapper: MapperState, work: int) -> None:
        """Postpone further maintenance until the `effort` budget has paid for `work`."""
        step = max(mapper.scalars["next_work_step"], self._step - MAX_CREDIT_STEPS)
        step += (work + MAINTENANCE_WORK) // self.settings.effort
        mapper.scalars["next_work_step"] = max(step, self._step + 1 if work > MAX_STEP_WORK else 0)

    def clone_agent(self, frozen: bool) -> Self:
        """A frozen clone has an empty history, so its policy is computed from this one's."""
        clone = super().clone_agent(frozen)
        if frozen and not clone.state.scalars["is_policy_current"]:
            clone.state = self._improve_policy(clone.state)
        return clone

    @property
    def states(self) -> int:
        return int(self.state.machine.size[0]) - TERMINAL_COUNT

    def assign_states(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        machine, prior = self.state.machine, self.state.policy.start_weight
        rows, states = np.array(rows, np.intp), np.empty(len(rows), np.int32)
        min_row = self.state.scalars["evidence_start_step"]
        smooth_states(create_belief(machine), machine, prior, self.history, min_row, rows, states)
        return np.maximum(states - TERMINAL_COUNT, -1)

    def get_belief(self) -> NDArray[np.float64]:
        """Return zeros if no state is consistent with the episode."""
        belief, state_count = self.state.belief, self.states + TERMINAL_COUNT
        size = belief.size[0]
        weights = np.bincount(belief.state[:size], belief.weight[:size], state_count)
        return np.divide(weights[TERMINAL_COUNT:], weights.sum() or 1, dtype=np.float64)

    def remark(self) -> str:
        timeout_step = self.state.scalars["last_misprediction_step"] + MISMATCH_TIMEOUT
        if self.state.scalars["has_model_mismatch"] and self._step < timeout_step:
            return (
                "Its model does not fit: no deterministic machine found predicts the percepts. "
                "Actions may be slipping, or too many cells may be aliased."
            )
        return ""

    def table(self) -> StateTable:
        return explanation.build_value_table(self.state)

    def explain(self) -> Explanation:
        return explanation.explain_action(self.state, self.action)

"""The `hmm` agent, and the model revision and planning that it schedules between steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.hmm import acting, planning
from mazemind.engine.agents.hmm.belief import filter_rows
from mazemind.engine.agents.hmm.em import count_events, find_probable_states
from mazemind.engine.agents.hmm.evidence import (
    MAX_EVIDENCE_STEPS,
    Evidence,
    Outcomes,
    extend_outcomes,
    extract_evidence,
    select_evidence_rows,
)
from mazemind.engine.agents.hmm.model import Hmm, extend_model
from mazemind.engine.agents.hmm.search import ModelSearch
from mazemind.engine.agents.hmm.state import (
    MIN_REVISION_INTERVAL,
    ActionMode,
    HmmParams,
    HmmState,
    create_belief,
    create_hmm_state,
)
from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.interaction.specialization import specialize_inline_loop
from mazemind.engine.kernels.rng import RngState, sample_integer
from mazemind.engine.settings import Settings, setting
from mazemind.engine.text import format_count

MAX_TRANSITION_ENTRIES = 300_000  # states x actions x states
REFILTERED_STEPS = 300  # from which the belief is recomputed on a new model
CONTEXT_STEPS = 32  # at least, on each side of a row that is assigned to a state
NOVELTY_SWEEPS = 20
ALARM_STEPS = 2000  # a second alarm within this many steps confirms a change in the environment
MIN_RESET_AGE = 2000  # steps; a younger model mispredicts without any change in the environment

# Work is counted in operations of about a nanosecond, never in seconds, so that replay is exact.
MIN_PLANNING_WORK, MAX_PLANNING_WORK, PLANNING_WORK_PER_STEP = 1_000_000, 20_000_000, 4000
MAX_STEP_WORK = 90_000_000
BACKOFF_AGE = 5000  # steps; from here the wait between revisions grows with the evidence's age
FAILURES_PER_BACKOFF = 4  # each such number of failed revisions adds one interval to the wait


@dataclass(frozen=True)
class HmmSettings(Settings):
    gamma: float = setting(0.95, "Discount factor γ of planning.", low=0.0, high=0.999)
    exploration: float = setting(
        1.0, "Multiplier of the number of exploratory steps.", low=0.0, high=100.0
    )
    max_states: int = setting(128, "Maximum number of hidden states.", low=1, high=256)
    effort: int = setting(
        250, "Work budget of model revision, in about microseconds per step.", low=1, high=10_000
    )


class HmmAgent(Agent[HmmSettings, HmmState]):
    """Learns a hidden Markov model and its number of states, and plans over beliefs on it."""

    name = "hmm"
    summary = "HMM: learns a hidden Markov model under noise, then plans on beliefs"
    settings_type = HmmSettings
    checkpoint_interval = 400
    emits_events = has_learned_model = has_belief = True
    has_percept_states = False
    loop = specialize_inline_loop(
        acting.update_agent, acting.needs_maintenance, acting.select_action
    )

    def build_kernel_params(self) -> HmmParams:
        return HmmParams(self.settings.exploration)

    def create_state(self, rng: RngState) -> HmmState:
        return create_hmm_state(self.build_kernel_params(), self.action_count, rng, self._step)

    def apply_settings(self, settings: HmmSettings) -> None:
        if settings.gamma != self.settings.gamma:
            self.state = self.state._replace(plan=planning.create_empty_plan(self.states))
        super().apply_settings(settings)

    @property
    def _max_states(self) -> int:
        limit = int((MAX_TRANSITION_ENTRIES / self.action_count) ** 0.5)
        return min(self.settings.max_states, limit)

    def run_maintenance(self) -> Sequence[AgentEvent]:
        scalars = self.state.scalars
        if self.history.cursor["is_frozen"] or self._step < scalars["next_revision_step"]:
            self._update_plan()
            return []
        if scalars["prediction_deficit"] > acting.MAX_DEFICIT:
            # A first alarm may be due to a row with few samples, which the revision corrects.
            is_confirmed = self._step < scalars["alarm_end_step"]
            scalars["prediction_deficit"], scalars["alarm_end_step"] = 0.0, self._step + ALARM_STEPS
            if is_confirmed and self._step - scalars["evidence_start_step"] > MIN_RESET_AGE:
                details = {"from": self.states, "to": 1}
                self.state = self.create_state(self.state.rng)
                return [AgentEvent(self._step, "model-reset", details)]
        return self._revise_model()

    def _prepare_fit(
        self, rows: NDArray[np.intp], max_states: int
    ) -> tuple[Hmm, Outcomes, Evidence]:
        """Return the model and the outcomes, extended to cover `rows`, and the evidence there."""
        outcomes = extend_outcomes(self.state.outcomes, self.history, rows)
        percept_count = int(self.history.cursor["percept_count"])
        model = extend_model(self.state.model, percept_count, len(outcomes.reward), max_states)
        return model, outcomes, extract_evidence(self.history, rows, outcomes, self.action_count)

    def _revise_model(self) -> list[AgentEvent]:
        """Refit the model, try to change its states, and schedule the next revision."""
        agent, scalars, history, step = self.state, self.state.scalars, self.history, self._step
        rows = select_evidence_rows(scalars["evidence_start_step"], step)
        model, outcomes, evidence = self._prepare_fit(rows, self._max_states)
        rng = np.random.default_rng(sample_integer(agent.rng, 1 << 50))
        search = ModelSearch(model, evidence, self._max_states, rng)
        search.try_proposals()

        model, visit_count = search.fit.model, search.fit.counts.outcome.sum(axis=2)
        is_changed = bool(search.changes) or model.outcome.shape != agent.model.outcome.shape
        keeps_plan = not is_changed and step < scalars["next_planning_step"]
        self.state = agent = agent._replace(
            model=model,
            outcomes=outcomes,
            belief=create_belief(len(visit_count)),
            plan=agent.plan if keeps_plan else planning.create_empty_plan(len(visit_count)),
            visit_count=visit_count,
            novelty=np.zeros_like(visit_count),
            state_novelty=np.zeros(len(visit_count)),
        )
        for _ in range(NOVELTY_SWEEPS):
            acting.update_novelty(agent)
        filter_rows(agent, history, max(step - REFILTERED_STEPS, 0), step + 1)
        scalars["belief_step"] = step
        if search.work > MAX_STEP_WORK and not keeps_plan:  # planning waits for the next step
            scalars["exploration_end_step"] = max(scalars["exploration_end_step"], step + 1)
        scalars["failed_revision_count"] = 0 if is_changed else scalars["failed_revision_count"] + 1
        interval = max(search.work // (1000 * self.settings.effort), MIN_REVISION_INTERVAL)
        scalars["next_work_step"] = step + interval
        backoff = 1 + scalars["failed_revision_count"] / FAILURES_PER_BACKOFF
        backoff *= max(1, (step - rows[0]) / BACKOFF_AGE)
        scalars["next_revision_step"] = step + int(interval * backoff)
        return [AgentEvent(step, kind, details) for kind, details in search.changes]

    def _update_plan(self) -> None:
        agent, scalars = self.state, self.state.scalars
        age = int(scalars["next_work_step"] - scalars["evidence_start_step"])
        work = min(MIN_PLANNING_WORK + PLANNING_WORK_PER_STEP * age, MAX_PLANNING_WORK)
        occupancy = agent.visit_count.sum(axis=1) + 1
        plan = planning.compute_plan(
            agent.model, agent.outcomes, occupancy / occupancy.sum(), self.settings.gamma, work
        )
        self.state, scalars["next_planning_step"] = agent._replace(plan=plan), self._step + age // 4

    @property
    def states(self) -> int:
        return len(self.state.model.percept)

    def assign_states(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        """Return the most probable state of each row, given the steps before and after it."""
        rows = np.asarray(rows)
        states = np.full(len(rows), self.state.belief.posterior.argmax(), np.int32)
        blocks = np.unique(np.add.outer(np.unique(rows // CONTEXT_STEPS), (-1, 0, 1)))
        covered = np.add.outer(blocks * CONTEXT_STEPS, np.arange(CONTEXT_STEPS)).ravel()
        covered = covered[(covered >= 0) & (covered < self._step)]
        decoded = np.empty(len(covered), np.int32)
        for start in range(0, len(covered), MAX_EVIDENCE_STEPS):
            chunk = slice(start, start + MAX_EVIDENCE_STEPS)
            model, _, evidence = self._prepare_fit(covered[chunk], self.states)
            decoded[chunk] = find_probable_states(count_events(model, evidence)[1])
        is_complete = rows < self._step
        states[is_complete] = decoded[np.searchsorted(covered, rows[is_complete])]
        return states

    def get_belief(self) -> NDArray[np.float64]:
        return self.state.belief.posterior.copy()

    def remark(self) -> str:
        if self.states >= self._max_states:
            return f"Its model has reached the limit of {format_count(self.states, 'state')}."
        return ""

    def table(self) -> StateTable:
        agent = self.state
        values = planning.compute_q_values(agent.model, agent.outcomes, self.settings.gamma)
        return StateTable(values, extras={"Count": agent.visit_count.copy()})

    def explain(self) -> Explanation:
        scores = self.state.action_scores.copy()
        match self.state.scalars["action_mode"]:
            case ActionMode.EXPLOIT:
                return Explanation(self.action, {"Value at the belief": scores})
            case ActionMode.EXPLORE:
                note = "It is exploring: rarely tried actions, and paths to them, score highest."
                return Explanation(self.action, {"Exploration bonus": scores}, note)
        note = "It is exploring with a random action."
        return Explanation(self.action, {"Random": np.zeros_like(scores)}, note)

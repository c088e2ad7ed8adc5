"""The agent's state: all that a checkpoint stores."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.hmm.evidence import Outcomes
from mazemind.engine.agents.hmm.model import Hmm, create_uniform_model
from mazemind.engine.agents.hmm.planning import Plan, create_empty_plan
from mazemind.engine.kernels.arrays import Record, create_record
from mazemind.engine.kernels.rng import RngState

MIN_REVISION_INTERVAL = 20  # steps


class ActionMode(IntEnum):
    RANDOM = 0
    EXPLORE = 1
    EXPLOIT = 2


class HmmParams(NamedTuple):
    exploration: float


class Belief(NamedTuple):
    """The terms of the latest Bayes update, by state."""

    previous: NDArray[np.float64]
    predicted: NDArray[np.float64]  # after the action and its outcome
    likelihood: NDArray[np.float64]  # of the percept
    posterior: NDArray[np.float64]


class HmmState(NamedTuple):
    params: HmmParams
    rng: RngState
    model: Hmm
    outcomes: Outcomes
    belief: Belief
    plan: Plan
    visit_count: NDArray[np.float64]  # [state, action], expected
    novelty: NDArray[np.float64]  # [state, action], the discounted exploration bonus that follows
    state_novelty: NDArray[np.float64]  # [state], its maximum
    action_scores: NDArray[np.float64]  # [action], from which the current action was selected
    scalars: Record


def create_belief(state_count: int) -> Belief:
    return Belief._make(np.full((4, state_count), 1 / state_count))


def create_hmm_state(params: HmmParams, action_count: int, rng: RngState, step: int) -> HmmState:
    """Return a state that has learned nothing, and whose evidence starts at `step`."""
    return HmmState(
        params,
        rng,
        create_uniform_model(np.zeros(1, np.int64), action_count, 1, 0),
        Outcomes(np.zeros(0), np.zeros(0, np.bool_)),
        create_belief(1),
        create_empty_plan(1),
        np.zeros((1, action_count)),
        np.zeros((1, action_count)),
        np.zeros(1),
        np.zeros(action_count),
        create_record(
            action_mode=ActionMode.RANDOM.value,
            belief_step=-1,  # the last row in the belief
            evidence_start_step=step,
            next_revision_step=step + MIN_REVISION_INTERVAL,
            next_work_step=step,  # until which the work budget is spent
            next_planning_step=step,
            failed_revision_count=0,  # in succession
            explored_steps=0,
            exploration_end_step=step,
            last_success_step=step,  # of the highest reward so far, or of a timeout
            success_interval=0.0,  # a moving average, in steps
            max_reward=-np.inf,
            prediction_deficit=0.0,  # the CUSUM statistic that detects a changed environment
            alarm_end_step=step,  # until which another excess of that statistic discards the model
        ),
    )

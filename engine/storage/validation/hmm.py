"""The schema of the `hmm` agent."""

import math
from typing import Any

import numpy as np

from mazemind.engine.agents.hmm.state import ActionMode
from mazemind.engine.storage.validation.schema import (
    ACTION,
    ANY_INTEGER,
    COUNT,
    LARGE_COUNT,
    MAX_COUNT,
    ROW,
    AgentSchema,
    Bounds,
    Capacity,
    StoredState,
    require,
    require_detail,
    require_range,
)

MIN_PROBABILITY = 1e-30  # the filter divides by sums of their products
_PROBABILITIES = "model.start model.transition model.outcome model.reliability model.noise"
_NON_NEGATIVE = "belief.previous belief.predicted belief.posterior visit_count"
_FINITE = "outcomes.reward plan.values novelty state_novelty scalars:success_interval"


def _validate_state(state: StoredState) -> None:
    state.require(
        1 <= state.sizes["state_count"] <= 256 and state.sizes["model_percept_count"] >= 1,
        "the model must have 1 to 256 states, and a percept",
    )
    for name in _PROBABILITIES.split():
        is_valid = (state[name] >= MIN_PROBABILITY) & (state[name] <= 1 + 1e-9)
        state.require(is_valid.all(), f"`{name}` must be in [{MIN_PROBABILITY}, 1]")
    for name in _NON_NEGATIVE.split():
        is_valid = (state[name] >= 0) & (state[name] <= MAX_COUNT)
        state.require(is_valid.all(), f"`{name}` must be in [0, {MAX_COUNT}]")
    for name in ("belief.previous", "belief.posterior"):
        state.require(abs(state[name].sum() - 1) < 1e-6, f"`{name}` must sum to 1")
    for name in _FINITE.split():
        state.require(np.isfinite(state[name]).all(), f"`{name}` must be finite")
    state.require(
        state.sizes["next_revision_step"] > state.sizes["evidence_start_step"]
        and state.sizes["next_work_step"] >= state.sizes["evidence_start_step"],
        "`next_revision_step` and `next_work_step` must follow `evidence_start_step`",
    )


def _validate_reset(details: dict[str, Any], subject: str, final: StoredState) -> None:
    for key in ("from", "to"):
        require_detail(details, key, subject, 0, MAX_COUNT)


def _validate_change(details: dict[str, Any], subject: str, final: StoredState) -> None:
    _validate_reset(details, subject, final)
    require_detail(details, "evidence_steps", subject, 0, MAX_COUNT)
    gain, percepts = details.get("gain"), details.get("percepts")
    require(
        type(gain) is float and math.isfinite(gain),
        f"`gain` of {subject} must be a finite number; got {gain!r:.60}",
    )
    require(
        type(percepts) is list and all(type(percept) is int for percept in percepts),
        f"`percepts` of {subject} must be a list of integers; got {percepts!r:.60}",
    )
    require_range(f"`percepts` of {subject}", percepts or (), 0, final.sizes["percept_count"])


_STATE_ARRAYS = """
    model.percept model.start model.transition model.outcome belief.* plan.values visit_count
    novelty state_novelty
"""
_SCALAR_BOUNDS = {
    "action_mode": Bounds(0, len(ActionMode)),
    "alarm_end_step": LARGE_COUNT,
    "belief_step": Bounds(-1, "row_count"),
    "evidence_start_step": ROW,
    "next_revision_step": LARGE_COUNT,
    "next_work_step": LARGE_COUNT,
    "next_planning_step": LARGE_COUNT,
    "failed_revision_count": COUNT,
    "explored_steps": COUNT,
    "exploration_end_step": LARGE_COUNT,
    "last_success_step": LARGE_COUNT,
}


def _validate_sizes(state: StoredState) -> None:
    """Check the arrays whose axes have two different variable lengths."""
    sizes = state.sizes
    state.require(
        sizes["target_count"] == sizes["state_count"]
        and sizes["outcome_count"] == sizes["outcome_column_count"]
        and sizes["vector_count"] == sizes["vector_column_count"],
        "the axes of `model.transition`, `model.outcome` and `plan.values` must be consistent",
    )
    state.require_range("`model.percept`", state["model.percept"], Bounds(0, "percept_count"))
    state.require(
        sizes["model_percept_count"] <= sizes["percept_count"],
        "`model.noise` must not have more columns than there are percepts",
    )
    _validate_state(state)


HMM_SCHEMAS = {
    "hmm": AgentSchema(
        capacities={
            "state_count": Capacity(_STATE_ARRAYS),
            "target_count": Capacity("model.transition", 2),
            "outcome_count": Capacity("outcomes.*"),
            "outcome_column_count": Capacity("model.outcome", 2),
            "model_percept_count": Capacity("model.noise", 1),
            "vector_count": Capacity("plan.action plan.scores"),
            "vector_column_count": Capacity("plan.values", 1),
        },
        bounds={
            "rng": ANY_INTEGER,
            "model.percept": Bounds(0, "model_percept_count"),
            "plan.action": ACTION,
            **{f"scalars:{name}": bounds for name, bounds in _SCALAR_BOUNDS.items()},
        },
        events={
            "state-split": _validate_change,
            "state-merge": _validate_change,
            "model-refit": _validate_change,
            "model-reset": _validate_reset,
        },
        validate_state=_validate_sizes,
    )
}

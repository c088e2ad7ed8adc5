"""Proposes small models that EM fits from a random start.

They have states that no single split reveals, such as those that differ only after several steps.
"""

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.hmm.em import count_events, run_m_step
from mazemind.engine.agents.hmm.evidence import Evidence
from mazemind.engine.agents.hmm.model import Counts, Hmm, create_uniform_model

MAX_STEPS = 4000  # of evidence; the earliest, which explore most
MAX_ITERATIONS, MAX_WORK = 60, 50_000_000
MAX_PERSISTENCE = 0.8  # the initial probability that an action keeps the state is up to this


def fit_random_model(
    current: Hmm, evidence: Evidence, max_states: int, rng: np.random.Generator
) -> tuple[NDArray[np.int64], Counts, int]:
    """Return the state percepts and counts of a model of about `current`'s size, and the work."""
    state_count, action_count, outcome_count = current.outcome.shape
    percepts = np.unique(current.percept)
    state_count = max(min(state_count + int(rng.integers(-1, 4)), max_states), len(percepts))
    percepts = np.append(
        percepts, rng.choice(evidence.percept[:MAX_STEPS], state_count - len(percepts))
    )
    weights = rng.random((state_count, action_count, state_count))
    weights = weights * weights * weights + 0.01
    persistence = MAX_PERSISTENCE * rng.random((action_count, 1))
    transition = (1 - persistence) * weights / weights.sum(axis=2, keepdims=True)
    transition += persistence * np.eye(state_count)[:, None]
    model = create_uniform_model(percepts, action_count, current.noise.shape[1], outcome_count)
    return percepts, *run_plain_em(model._replace(transition=transition), evidence, MAX_WORK)


def run_plain_em(model: Hmm, evidence: Evidence, work_limit: int) -> tuple[Counts, int]:
    """Return the counts after EM on the first MAX_STEPS of `evidence`, and the work."""
    evidence, total_work = Evidence._make(column[:MAX_STEPS] for column in evidence), 0
    for _ in range(MAX_ITERATIONS):
        counts, _, _, work = count_events(model, evidence)
        model, total_work = run_m_step(model.percept, counts), total_work + work
        if total_work > work_limit:
            break
    return counts, total_work

"""Proposes two copies of a connected group of states.

No single split reveals a distinction that persists over several states, such as a cue that is
carried to a junction, or which of two identical rooms the agent is in.
"""

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.hmm.em import run_m_step
from mazemind.engine.agents.hmm.evidence import Evidence
from mazemind.engine.agents.hmm.model import Counts
from mazemind.engine.agents.hmm.restarts import run_plain_em

MAX_GROUP_SIZE = 12
MAX_WHOLE_STATES, WHOLE_SHARE = 16, 0.7  # a model up to this size is often duplicated whole
LINK_COUNT = 4.0  # transitions between two states from which they count as neighbours
DEGREE_EXPONENT = 4  # a state that stands for several has the neighbours of all of them
# The initial probabilities of entering the other copy: from the group, and from outside it.
INNER_LEAK, OUTER_LEAK = 0.02, 0.15
MAX_WORK = 25_000_000


def select_group(counts: Counts, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return a mask of connected states, in which those with many neighbours are likelier."""
    state_count = len(counts.start)
    if state_count <= MAX_WHOLE_STATES and rng.random() < WHOLE_SHARE:
        return np.ones(state_count, np.bool_)
    flow = counts.transition.sum(axis=1)
    links = np.minimum((flow + flow.T) / LINK_COUNT, 1) * ~np.eye(state_count, dtype=np.bool_)
    priority, group = links.sum(axis=1) ** DEGREE_EXPONENT, np.zeros(state_count, np.bool_)
    for size in range(min(int(rng.integers(2, MAX_GROUP_SIZE + 1)), state_count)):
        weights = (priority * (links[group].sum(axis=0) if size else 1) + 1e-12) * ~group
        group[rng.choice(state_count, p=weights / weights.sum())] = True
    return group


def fit_duplicated_model(
    percepts: NDArray[np.int64],
    counts: Counts,
    group: NDArray[np.bool_],
    evidence: Evidence,
    rng: np.random.Generator,
) -> tuple[NDArray[np.int64], Counts, int]:
    """Return the state percepts and counts after EM with a copy of `group`, and the work.

    Each state outside the group starts out connected mostly to one copy, in both directions.
    """
    origin = np.append(np.arange(len(percepts)), np.flatnonzero(group))
    is_inside, random_side = group[origin], (rng.random(len(percepts)) < 0.5)[origin]
    side = np.where(is_inside, np.arange(len(origin)) >= len(percepts), random_side)
    is_inner = is_inside[:, None] & is_inside
    leak = np.where(is_inner, INNER_LEAK, OUTER_LEAK)
    shares = np.where(side[:, None] == side, 1 - leak, leak) * np.where(is_inner, 0.5, 1)
    shares[~is_inside[:, None] & ~is_inside] = 1
    transition = counts.transition[origin][:, :, origin] * shares[:, None]
    outcome = counts.outcome[origin] * np.where(is_inside, 0.5, 1)[:, None, None]
    start_shares = np.where(side == random_side, 1 - OUTER_LEAK, OUTER_LEAK)
    counts = counts._replace(
        start=counts.start[origin] * np.where(is_inside, start_shares, 1),
        transition=np.ascontiguousarray(transition * rng.uniform(0.5, 1.5, transition.shape)),
        outcome=outcome * rng.uniform(0.5, 1.5, outcome.shape),
    )
    return percepts[origin], *run_plain_em(run_m_step(percepts[origin], counts), evidence, MAX_WORK)

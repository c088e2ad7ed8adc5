"""Stochastic local search over the model's states. A proposal must raise the score after EM."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.hmm.duplication import fit_duplicated_model, select_group
from mazemind.engine.agents.hmm.em import Fit, run_cross_validated_em, run_e_step, run_m_step
from mazemind.engine.agents.hmm.evidence import Evidence
from mazemind.engine.agents.hmm.insertion import insert_state, select_adjacent_clones
from mazemind.engine.agents.hmm.merging import estimate_merge_gains, merge_states
from mazemind.engine.agents.hmm.model import Counts, Hmm
from mazemind.engine.agents.hmm.restarts import fit_random_model
from mazemind.engine.agents.hmm.splitting import Split, apply_splits, propose_split, sample_states

REFIT_ITERATIONS, PROPOSAL_ITERATIONS = 2, 5  # of cross-validated EM
MAX_STAGE_WORK = 25_000_000  # of one EM run, or of finding one proposal
MAX_SEARCH_WORK = 60_000_000  # after which no further proposal starts
REVERSED_SHARE = 0.35  # of the revisions, in which the second kind of proposal comes first
MIN_VISITS = 8  # of a state to split
MIN_SPLIT_GAIN = 3.0  # nats; splits with this estimated gain are proposed together
SPLIT_TRIES = 2  # per state
MERGE_TEMPERATURE = 4.0  # nats; the scale of the Gumbel noise on the estimated gains
MAX_RESTART_STATES, RESTART_SHARE = 12, 0.4  # the latter is of the revisions
DUPLICATION_SHARE = 0.35  # of the remaining revisions
INSERTION_SHARE = 0.35  # of the revisions; the others propose merges
MIN_GAIN = 0.5  # nats; of an accepted proposal
MAX_MERGES = 6  # in one proposal

type Change = tuple[str, dict[str, Any]]  # the kind and details of an `AgentEvent`


class ModelSearch:
    """One revision of `model`. `fit` is the best so far, and `changes` lists how it arose."""

    def __init__(
        self, model: Hmm, evidence: Evidence, max_states: int, rng: np.random.Generator
    ) -> None:
        self._evidence, self._max_states, self._rng = evidence, max_states, rng
        self.changes: list[Change] = []
        self.work = 0
        self.fit = self._run_em(model, REFIT_ITERATIONS)

    def try_proposals(self) -> None:
        """Try two kinds of proposal, or one of them if it takes MAX_SEARCH_WORK."""
        proposals = [
            self._select_growth_proposal(),
            self.try_insertion if self._rng.random() < INSERTION_SHARE else self.try_merges,
        ]
        first, second = proposals[:: -1 if self._rng.random() < REVERSED_SHARE else 1]
        first()
        if self.work < MAX_SEARCH_WORK:
            second()

    def _select_growth_proposal(self) -> Callable[[], None]:
        state_count = len(self.fit.model.percept)
        if state_count <= MAX_RESTART_STATES and self._rng.random() < RESTART_SHARE:
            return self.try_restart
        return self.try_duplication if self._rng.random() < DUPLICATION_SHARE else self.try_splits

    def try_duplication(self) -> None:
        """Propose a copy of a group of states, without the copies that EM leaves redundant."""
        current, group = self.fit.model.percept, select_group(self.fit.counts, self._rng)
        if len(current) + group.sum() > self._max_states:
            return
        percepts, counts, work = fit_duplicated_model(
            current, self.fit.counts, group, self._evidence, self._rng
        )
        self.work += work
        _, percepts, counts = self._merge_greedily(percepts, counts, int(group.sum()) - 1)
        added = Counter(percepts.tolist()) - Counter(current.tolist())
        self._try_proposal("state-split", list(added.elements()), percepts, counts)

    def try_insertion(self) -> None:
        percepts, counts = self.fit.model.percept, self.fit.counts
        pair = select_adjacent_clones(percepts, counts, self._rng)
        if pair and len(percepts) < self._max_states:
            changed = [int(percepts[pair[0]])]
            self._try_proposal("state-split", changed, *insert_state(percepts, counts, *pair))

    def try_restart(self) -> None:
        percepts, counts, work = fit_random_model(
            self.fit.model, self._evidence, self._max_states, self._rng
        )
        self.work += work
        self._try_proposal("model-refit", [], percepts, counts)

    def try_splits(self) -> None:
        """Propose every split with a clear estimated gain, or else the best one."""
        fit, evidence, work_limit = self.fit, self._evidence, self.work + MAX_STAGE_WORK
        states = sample_states(fit, evidence, self._rng)
        candidates = self._rng.permutation(np.flatnonzero(np.bincount(states) >= MIN_VISITS))
        best: dict[int, Split] = {}
        for state in candidates.tolist() * SPLIT_TRIES:
            if self.work < work_limit:
                split, work = propose_split(fit, evidence, states, state, self._rng)
                self.work += work
                if len(split.steps) > 1 and (state not in best or split.gain > best[state].gain):
                    best[state] = split
        splits = sorted(best.values(), key=lambda split: -split.gain)
        count = max(1, sum(split.gain > MIN_SPLIT_GAIN for split in splits))
        if splits := splits[: min(count, max(self._max_states - len(fit.model.percept), 0))]:
            percepts = [int(fit.model.percept[split.state]) for split in splits]
            self._try_proposal(
                "state-split", percepts, *apply_splits(fit, evidence, states, splits)
            )

    def try_merges(self) -> None:
        """Propose a promising merge, and then those that have a positive estimated gain."""
        merged, percepts, counts = self._merge_greedily(
            self.fit.model.percept, self.fit.counts, MAX_MERGES, is_first_forced=True
        )
        if merged:
            self._try_proposal("state-merge", merged, percepts, counts)

    def _merge_greedily(
        self, percepts: NDArray[np.int64], counts: Counts, limit: int, is_first_forced: bool = False
    ) -> tuple[list[int], NDArray[np.int64], Counts]:
        """Return the percept of each of up to `limit` merges, and the result of all of them."""
        merged, work_limit = list[int](), self.work + MAX_STAGE_WORK
        while len(merged) < limit and self.work < work_limit:
            gains, work = estimate_merge_gains(percepts, counts)
            self.work += work
            if is_forced := is_first_forced and not merged:
                gains += self._rng.gumbel(0, MERGE_TEMPERATURE, gains.shape)
            kept, removed = divmod(int(gains.argmax()), len(percepts))
            if gains[kept, removed] <= (-np.inf if is_forced else 0):
                break
            merged.append(int(percepts[kept]))
            percepts, counts = merge_states(percepts, counts, kept, removed)
        return merged, percepts, counts

    def _try_proposal(
        self, kind: str, changed_percepts: list[int], percepts: NDArray[np.int64], counts: Counts
    ) -> None:
        fit = self._run_em(run_m_step(percepts, counts), PROPOSAL_ITERATIONS)
        if fit.score > self.fit.score + MIN_GAIN:
            details = {
                "from": len(self.fit.model.percept),
                "to": len(percepts),
                "percepts": changed_percepts,
                "gain": round(fit.score - self.fit.score, 2),
                "evidence_steps": len(self._evidence.action),
            }
            self.changes.append((kind, details))
            self.fit = fit

    def _run_em(self, model: Hmm, iteration_count: int) -> Fit:
        counts, work = run_cross_validated_em(
            model, self._evidence, iteration_count, MAX_STAGE_WORK
        )
        fit = run_e_step(run_m_step(model.percept, counts), self._evidence)
        self.work += work + fit.work
        return fit

"""Moves a runner to any step of one branch, by restoring a checkpoint and replaying from it."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.environment.problem import get_environment_model
from mazemind.engine.errors import MazemindError
from mazemind.engine.interaction.loop import NEVER, NO_STATES, EpisodeLog, StopReason
from mazemind.engine.simulation.branches import Branch
from mazemind.engine.simulation.checkpoints import Checkpoint, CheckpointStore
from mazemind.engine.simulation.edits import Edit, RunConfiguration
from mazemind.engine.simulation.replay_check import RecordedRows
from mazemind.engine.simulation.runner import Runner
from mazemind.engine.simulation.segment import Segment, concatenate_columns, slice_columns
from mazemind.engine.simulation.timeline import Timeline

SEEK_CACHE_OFFSET = 100  # `seek` caches a checkpoint this many steps back, for fast reverse steps
# `advance_to` caches a checkpoint on return if a replay from the last one would take this long,
# and at least MIN_CACHE_COST_RATIO times as long as it takes to create a checkpoint.
CACHE_INTERVAL_SECONDS = 0.008
MIN_CACHE_COST_RATIO = 10
REPLAY_CHUNK_COUNT = 12  # calls of `advance_to` in a long replay


class Replayer:
    """Keeps `runner`, `timeline` and `checkpoints` consistent. Past `last_step`, it records."""

    def __init__(self, runner: Runner, timeline: Timeline, checkpoint_interval: int) -> None:
        self.runner, self.timeline = runner, timeline
        self.checkpoints = CheckpointStore(checkpoint_interval)
        self._edit_count = self._event_count = 0  # up to the runner's step
        self._final_checkpoint: Checkpoint | None = None  # at `last_step`, while rewound
        self._next_cache_time = CACHE_INTERVAL_SECONDS  # compared with `runner.elapsed_seconds`

    @property
    def recorded_episodes(self) -> EpisodeLog:
        return slice_columns(self.runner.state.episodes, slice(self.timeline.episode_count))

    def view_logs(self) -> Segment:
        """Return views of the logs up to `last_step`, without checkpoints."""
        runner = self.runner
        logs = Segment(0, runner.agent.history, runner.state.trajectory, self.recorded_episodes, [])
        return logs.slice_steps(0, self.timeline.last_step + 1)

    def view_branch(self) -> Branch:
        """Return the branch up to `last_step`. Its timeline and logs are not copies."""
        final = self._final_checkpoint or self._create_checkpoint()
        checkpoints = [*(c for c in self.checkpoints if c.step < final.step), final]
        codes = self.runner.state.percept_codes[: final.arrays["cursor"]["percept_count"][0]]
        return Branch(self.timeline, codes, replace(self.view_logs(), checkpoints=checkpoints))

    def load_branch(self, branch: Branch) -> None:
        """Take ownership of `branch`, which has all of its steps, and go to its last step."""
        runner, segment = self.runner, branch.segment
        self.timeline, self._final_checkpoint = branch.timeline, None
        self.timeline.episode_count = len(segment.episodes.end)
        runner.agent.history = segment.history
        runner.state = runner.state._replace(
            trajectory=segment.trajectory,
            episodes=segment.episodes,
            percept_codes=branch.percept_codes,
        )
        self.checkpoints.discard_from(0)
        for checkpoint in segment.checkpoints:
            self.checkpoints.add_checkpoint(checkpoint)
        self._restore_checkpoint(segment.checkpoints[-1])

    def record_edit(self, edit: Edit, branch_number: int | None = None) -> None:
        """Apply `edit` at the runner's step, and add it to the timeline.

        With a `branch_number`, the timeline is first replaced by a copy without the later steps.
        """
        runner, events = self.runner, self._apply_edit(edit)
        if branch_number is not None:
            self.timeline = replace(
                self.timeline,
                edits=self.timeline.edits[: self._edit_count],
                events=self.timeline.events[: self._event_count],
                last_step=runner.steps,
                branch_number=branch_number,
                origin_index=self._edit_count,
            )
            # Copy on write: snapshots in other threads may still be reading the old log.
            episodes = concatenate_columns([self.recorded_episodes])
            runner.state = runner.state._replace(episodes=episodes)
        self.timeline.add_edit(edit)
        self._count_edit(events)
        self.checkpoints.discard_from(runner.steps)
        self.advance_to(runner.steps)

    def seek(self, step: int) -> StopReason:
        """Go to `step`, which is at least `timeline.first_replayable_step`.

        If the replay diverges, the recorded steps are kept and become log-only.
        """
        runner = self.runner
        if runner.agent.supports_rewind:
            checkpoint = self.checkpoints.find_latest(step)
            if self._final_checkpoint is not None and self._final_checkpoint.step <= step:
                checkpoint = self._final_checkpoint
            if not checkpoint.step <= runner.steps <= step:
                self._final_checkpoint = self._final_checkpoint or self._create_checkpoint()
                self._restore_checkpoint(checkpoint)
            if runner.steps < self.timeline.last_step:
                self._replay_to(min(step, self.timeline.last_step))
        return self.advance_to(max(step, runner.steps))

    def _replay_to(self, step: int) -> None:
        runner, timeline, final = self.runner, self.timeline, self._final_checkpoint
        recorded, event_count = RecordedRows(runner, step), len(timeline.events)
        episode_count = timeline.episode_count
        try:
            if runner.steps + 2 * SEEK_CACHE_OFFSET < step < timeline.last_step:
                first_step, step_count = runner.steps, step - SEEK_CACHE_OFFSET - runner.steps
                for index in range(1, REPLAY_CHUNK_COUNT + 1):
                    self._advance_and_cache(first_step + step_count * index // REPLAY_CHUNK_COUNT)
                self._cache_checkpoint()
            self._advance_and_cache(step)
        except MazemindError:  # after a divergence, a recorded intervention may not apply
            if runner.agent.is_external:
                raise
        if not runner.agent.is_external and not recorded.is_unchanged():
            recorded.restore_rows()
            del timeline.events[event_count:]
            timeline.episode_count, self._final_checkpoint = episode_count, final
            self.load_branch(self.view_branch().without_replay())

    def _advance_and_cache(self, step: int) -> None:
        """Cache a checkpoint after slow maintenance, so that a step back does not repeat it."""
        reason = StopReason.COMPLETED
        while reason == StopReason.COMPLETED and self.runner.steps < step:
            reason = self.advance_to(step, deadline=time.perf_counter() + CACHE_INTERVAL_SECONDS)

    def advance_to(
        self,
        step: int,
        episode_count: int = NEVER,
        states: NDArray[np.bool_] = NO_STATES,
        stops_at_events: bool = False,
        finished_count: int = NEVER,
        deadline: float = math.inf,
    ) -> StopReason:
        """Run forwards, applying the recorded edits and creating the checkpoints that are due.

        The arguments are those of `Runner.run_until`.
        """
        runner, agent, timeline = self.runner, self.runner.agent, self.timeline

        def on_event(event: AgentEvent) -> bool:
            self._count_event(event)
            return stops_at_events

        while True:
            edit = next(iter(timeline.edits[self._edit_count : self._edit_count + 1]), None)
            edit_step = NEVER if edit is None else edit.step
            segment_end = min(step, edit_step, self.checkpoints.get_next_step(runner.steps))
            agent.replay_rows = range(runner.steps + 1, min(edit_step, timeline.last_step + 1))
            try:
                reason = runner.run_until(
                    segment_end, episode_count, states, on_event, finished_count, deadline
                )
            finally:
                self._update_timeline()
            if edit is not None and runner.steps == edit_step:
                self._count_edit(self._apply_edit(edit))
                continue
            if agent.supports_rewind and self.checkpoints.is_checkpoint_due(runner.steps):
                self.checkpoints.add_checkpoint(self._create_checkpoint())
            is_overdue = time.perf_counter() > deadline
            if reason != StopReason.COMPLETED or runner.steps == step or is_overdue:
                if runner.elapsed_seconds >= self._next_cache_time:
                    self._cache_checkpoint()
                return reason

    def _cache_checkpoint(self) -> None:
        """Cache the runner's step, unless it has a checkpoint or the run keeps none."""
        store, runner = self.checkpoints, self.runner
        is_enabled = runner.agent.supports_rewind and store.interval != NEVER
        if is_enabled and store.find_latest(runner.steps).step != runner.steps:
            store.cache_checkpoint(self._create_checkpoint())

    def _apply_edit(self, edit: Edit) -> Sequence[AgentEvent]:
        """Apply `edit`, which follows the first `_edit_count` edits of the timeline."""
        earlier_edits = (self.timeline.edits[i] for i in reversed(range(self._edit_count)))
        configurations = (e for e in earlier_edits if isinstance(e, RunConfiguration))
        return edit.apply_edit(
            self.runner, next(configurations, self.timeline.initial_configuration)
        )

    def _count_edit(self, events: Sequence[AgentEvent]) -> None:
        self._edit_count += 1
        for event in events:
            self._count_event(event)

    def _count_event(self, event: AgentEvent) -> None:
        if self._event_count == len(self.timeline.events):
            self.timeline.events.append(event)
        self._event_count += 1

    def _update_timeline(self) -> None:
        timeline, runner = self.timeline, self.runner
        if runner.steps >= timeline.last_step:
            timeline.last_step, timeline.episode_count = runner.steps, runner.episode_count
            self._final_checkpoint = None
        if not runner.agent.supports_rewind:
            timeline.first_replayable_step = runner.steps

    def _create_checkpoint(self) -> Checkpoint:
        start_time = time.thread_time()
        arrays = self.runner.get_state_dict()
        min_interval = MIN_CACHE_COST_RATIO * (time.thread_time() - start_time)
        interval = max(CACHE_INTERVAL_SECONDS, min_interval)
        self._next_cache_time = self.runner.elapsed_seconds + interval
        return Checkpoint(self.runner.steps, self._edit_count, self._event_count, arrays)

    def _restore_checkpoint(self, checkpoint: Checkpoint) -> None:
        configuration = self.timeline.get_configuration(checkpoint.step)
        if configuration.settings != self.runner.agent.settings:
            self.runner.agent.replace_settings(configuration.settings)
        self.runner.load_state_dict(checkpoint.arrays, get_environment_model(configuration.problem))
        self._edit_count, self._event_count = checkpoint.edit_count, checkpoint.event_count

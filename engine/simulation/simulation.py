"""A run that can be stepped, rewound and edited."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import AnyAgent
from mazemind.engine.agents.registry import DEFAULT_AGENT, get_agent_class
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.atomic_write import PathLike
from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.environment.problem import (
    Problem,
    get_environment_model,
    get_inverse_actions,
    require_maze,
)
from mazemind.engine.errors import MazemindError, require_int, require_type
from mazemind.engine.formats.problems import resolve_problem
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix, encode_suffix
from mazemind.engine.interaction.history import History
from mazemind.engine.interaction.loop import (
    NEVER,
    NO_STATES,
    EpisodeLog,
    StopReason,
)
from mazemind.engine.limits import MAX_STEPS
from mazemind.engine.maze.model import Maze
from mazemind.engine.maze.projection import GridProjection, Location
from mazemind.engine.settings import Settings
from mazemind.engine.simulation.branches import BranchInfo, BranchStore
from mazemind.engine.simulation.checkpoints import CheckpointStore
from mazemind.engine.simulation.edits import (
    AgentMove,
    Edit,
    ForcedAction,
    ForcedSplit,
    RunConfiguration,
    SplitVeto,
)
from mazemind.engine.simulation.episode_results import (
    EpisodeResults,
    Scores,
    compute_episode_results,
    compute_scores,
    find_episode_ends,
)
from mazemind.engine.simulation.evaluation import compute_mean_length, compute_rollout
from mazemind.engine.simulation.metrics import (
    RunMetrics,
    compute_run_metrics,
    compute_steps_to_goal_curve,
)
from mazemind.engine.simulation.record import RunRecord
from mazemind.engine.simulation.replay import Replayer
from mazemind.engine.simulation.runner import Runner
from mazemind.engine.simulation.timeline import Timeline
from mazemind.engine.simulation.trail import Trail
from mazemind.engine.targets import Goal, Split, Target
lazy from mazemind.engine.storage.run_file import save_run

BACKWARD_SEARCH_STEPS = 200_000  # the chunk size of `back`


class Simulation:
    """One agent learning one maze or `.POMDP` file.

    A run is a pure function of its maze, settings, seed and edits. At every step the agent has
    observed its percept and selected an action, but not yet taken it. With
    `keep_checkpoints=False`, a rewind replays from step 0.
    """

    def __init__(
        self,
        maze: Problem | PathLike,
        agent: str | type = DEFAULT_AGENT,
        seed: int = 0,
        *,
        keep_checkpoints: bool = True,
        **settings: object,
    ) -> None:
        problem, agent_class = resolve_problem(maze), get_agent_class(agent)
        environment = get_environment_model(problem)
        learner = agent_class(
            environment.action_count,
            seed,
            agent_class.settings_type().with_changes(settings),
            get_inverse_actions(problem) if agent_class.uses_action_mask else None,
        )
        self.seed = int(seed)
        self.runner = Runner(environment, learner, seed)
        timeline = Timeline(RunConfiguration(0, problem, learner.settings))
        interval = learner.checkpoint_interval if keep_checkpoints else NEVER
        self._replayer = Replayer(self.runner, timeline, interval)
        self._store = BranchStore()
        self._log_only_step: int | None = None
        self.runner.begin_episode()
        self._replayer.advance_to(0)

    @classmethod
    def from_record(cls, record: RunRecord) -> Self:
        """Restore a saved run at `record.step`. The run takes ownership of the record's data."""
        initial = record.timeline.initial_configuration
        sim = cls(initial.problem, record.agent_class, record.seed, **initial.settings.to_dict())
        branches = [record.branch, *record.other_branches]
        if record.agent_revision != sim.agent.revision or not sim.agent.supports_rewind:
            branches = [branch.without_replay() for branch in branches]
        sim._store = BranchStore(branches[1:], record.curves)
        sim._replayer.load_branch(branches[0])
        sim.seek(record.step)
        sim.runner.elapsed_seconds = 0.0
        return sim

    def create_record(self) -> RunRecord:
        """Return the whole run. The current branch's timeline and logs are not copies."""
        agent, store = self.agent, self._store
        branches = self._replayer.view_branch(), list(store.branches.values())
        return RunRecord(
            type(agent), agent.revision, self.seed, self.steps, *branches, store.curves
        )

    # The run at its current step.

    @property
    def steps(self) -> int:
        return self.runner.steps if self._log_only_step is None else self._log_only_step

    @property
    def agent(self) -> AnyAgent:
        return self.runner.agent

    @property
    def is_log_only(self) -> bool:
        """Whether the current step cannot be replayed, so that `agent` is at a later step."""
        return self._log_only_step is not None

    @property
    def agent_step(self) -> int:
        """The step that the state of `agent` belongs to: `steps`, unless `is_log_only`."""
        return self.runner.steps

    @property
    def problem(self) -> Problem:
        return self.timeline.get_configuration(self.steps).problem

    @property
    def maze(self) -> Maze:
        """`problem`. Like everything that refers to cells, it raises for a `.POMDP` file."""
        return require_maze(self.problem)

    @property
    def settings(self) -> Settings:
        return self.timeline.get_configuration(self.steps).settings

    @property
    def environment(self) -> TabularPOMDP:
        return get_environment_model(self.problem) if self.is_log_only else self.runner.environment

    @property
    def cell_percept_ids(self) -> NDArray[np.int32]:
        """[cell] -> the agent's id for the percept there, or UNSEEN, as of `agent_step`."""
        return self.runner.state.percept_ids[self.environment.percept_index[self.visible_states]]

    @property
    def visible_states(self) -> slice:
        """The states of the current layout and `has_key`, in the order of their cells."""
        return slice(first_state := self.state - self.cell, first_state + self.maze.grid.size)

    @property
    def state(self) -> int:
        """The true, hidden state."""
        return int(self.runner.state.trajectory.state[self.steps])

    @property
    def location(self) -> Location:
        return GridProjection(self.maze).locate_state(self.state)

    @property
    def cell(self) -> int:
        """The agent's true cell."""
        return self.location.cell

    @property
    def layout(self) -> int:
        """The index of the current episode's layout."""
        return self.location.layout

    @property
    def has_key(self) -> bool:
        return self.location.has_key

    @property
    def is_percept_corrupted(self) -> bool:
        """Whether the rule `noise` replaced the current percept by a different one."""
        environment, code = self.environment, self.percept_codes[self.history.percept[self.steps]]
        if not environment.noise:
            return False
        return bool(code != environment.percept_codes[environment.percept_index[self.state]])

    @property
    def action(self) -> int:
        """The action that the agent takes next."""
        return int(self.history.action[self.steps])

    @property
    def is_action_forced(self) -> bool:
        """Whether `action` comes from `force_action`, and not from the agent."""
        edits = self.timeline.get_edits_at(self.steps)
        overrides = [edit for edit in edits if isinstance(edit, ForcedAction | AgentMove)]
        return overrides[-1:] == [ForcedAction(self.steps, self.action)]

    @property
    def trapped(self) -> bool:
        """Whether the episode can never end."""
        return bool(self.environment.is_dead_end[self.state])

    @property
    def episodes(self) -> NDArray[np.int64]:
        """For each goal reached, its episode's length plus those of the failed ones before it."""
        return self.recorded_episodes.length[: self.episode_count].copy()

    @property
    def episode_count(self) -> int:
        return int(np.searchsorted(self.recorded_episodes.end, self.steps, "right"))

    @property
    def finished_episode_count(self) -> int:
        """The number of episodes that have ended, with or without a goal."""
        return int(np.count_nonzero(self.history.is_episode_start[1 : self.steps + 1]))

    def get_episode_results(self) -> EpisodeResults:
        """Return every episode that has ended. The returns use the current `discount`."""
        return compute_episode_results(self.history, self.environment.discount, 0, self.steps)

    @property
    def scores(self) -> Scores:
        return compute_scores(self.history, self.environment.discount, self.steps, self.trapped)

    @property
    def current_episode_length(self) -> int:
        if self.is_log_only:
            return int(np.argmax(self.history.is_episode_start[self.steps :: -1]))
        return self.steps - int(self.runner.state.scalars["episode_start_step"])

    @property
    def metrics(self) -> RunMetrics:
        """Steps to goal and the outcome. With no step limit, a trapped run's is infinite."""
        count, episodes = self.episode_count, self.recorded_episodes
        unfinished_steps = self.steps - (int(episodes.end[count - 1]) if count else 0)
        lengths = episodes.length[:count]
        return compute_run_metrics(lengths, self.steps, unfinished_steps, self.trapped)

    @property
    def steps_to_goal(self) -> float | None:
        """The value in `metrics`, or None before the first goal."""
        return self.metrics.steps_to_goal if self.episode_count else None

    @property
    def steps_to_goal_curve(self) -> NDArray[np.float64]:
        """The value of `steps_to_goal` after each episode."""
        return compute_steps_to_goal_curve(self.episodes)

    @property
    def elapsed_seconds(self) -> float:
        """Time spent simulating, excluding compilation."""
        return self.runner.elapsed_seconds

    def evaluate(self, frozen: bool = True) -> float:
        """Return the expected episode length of a frozen, greedy clone, over all start cells.

        Where the maze or the policy is stochastic, it is sampled to within 1%. With `frozen=False`
        the clone continues to explore and learn. The result is infinite if it reaches no goal.
        """
        self._require_agent_state("evaluated")
        return compute_mean_length(self.runner, self.seed, frozen)

    def compute_greedy_rollout(self, cell: int, max_steps: int) -> NDArray[np.int32]:
        """Return the cells that a frozen clone visits in one episode from `cell`."""
        environment, projection = self.environment, GridProjection(self.maze)
        state = projection.find_open_state(cell, self.layout)
        if state is None or environment.is_dead_end[state]:
            return np.array([cell], np.int32)
        clone = self.agent.clone_agent(frozen=True)
        runner = Runner(environment, clone, self.seed, self.percept_codes)
        return compute_rollout(runner, state, max_steps) % np.int32(projection.cell_count)

    # The current branch's logs, which extend past the current step after a rewind.

    @property
    def timeline(self) -> Timeline:
        return self._replayer.timeline

    @property
    def checkpoints(self) -> CheckpointStore:
        return self._replayer.checkpoints

    @property
    def last_step(self) -> int:
        return self.timeline.last_step

    @property
    def history(self) -> History:
        return self.runner.agent.history

    @property
    def trail(self) -> Trail:
        problem = self.problem
        cell_count = problem.grid.size if isinstance(problem, Maze) else None
        trail = Trail(*self.runner.state.trajectory, cell_count, self.timeline.are_states_cells)
        return trail if trail.are_states_cells else trail.select_steps(slice(self.last_step + 1))

    @property
    def percept_codes(self) -> NDArray[np.int64]:
        """[percept id in `history`] -> its code."""
        return self.runner.state.percept_codes

    @property
    def marks(self) -> list[AgentEvent]:
        """The agent's events, in step order."""
        return self.timeline.events

    @property
    def recorded_episodes(self) -> EpisodeLog:
        return self._replayer.recorded_episodes

    def save(self, path: PathLike) -> None:
        """Write a `.mazerun` file, which `load_run` opens."""
        save_run(self, path)

    # Stepping and seeking.

    def step(self) -> StopReason:
        return self.run(1)

    def run(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        until: Target | None = None,
        *,
        deadline: float = math.inf,
    ) -> StopReason:
        """Advance by `steps`, by `episodes` or to the next match of `until`, whichever is first.

        `episodes` counts every episode that ends, with or without a goal. `TimeSlicer` passes a
        `time.perf_counter` value as `deadline`, after which the call may complete early.
        """
        if steps is None and episodes is None and until is None:
            raise MazemindError("At least one of `steps`, `episodes` and `until` is required.")
        require_type("until", until, Target | None, "a Target, such as Goal()")
        stop_step = remaining_episodes = NEVER
        if steps is not None:
            stop_step = self.steps + require_int("steps", steps)
        if episodes is not None:
            remaining_episodes = min(require_int("episodes", episodes), NEVER)
        if episodes == 0:
            return StopReason.TARGET
        if self.steps < self.last_step:
            recorded_stop = min(stop_step, self.last_step)
            matches = []
            if episodes is not None:
                ends = find_episode_ends(self.history, self.steps, recorded_stop)
                matches += list(ends[remaining_episodes - 1 : remaining_episodes])
                remaining_episodes -= len(ends)
            if until is not None:
                matches += list(until.find_steps(self, self.steps + 1, recorded_stop + 1)[:1])
            self.seek(min([recorded_stop, *matches]))
            if self.steps in matches:
                return StopReason.TARGET
            if self.steps == stop_step:
                return StopReason.COMPLETED
        reason = self._run_to_target(min(stop_step, MAX_STEPS), remaining_episodes, until, deadline)
        is_at_limit = reason == StopReason.COMPLETED and stop_step > self.steps == MAX_STEPS
        return StopReason.STEP_LIMIT if is_at_limit else reason

    def back(self, until: Target) -> bool:
        """Rewind to the latest earlier match of `until`, and return whether there was one."""
        require_type("until", until, Target, "a Target, such as Goal()")
        for stop in range(self.steps, 0, -BACKWARD_SEARCH_STEPS):
            if (matches := until.find_steps(self, max(stop - BACKWARD_SEARCH_STEPS, 0), stop)).size:
                self.seek(matches[-1])
                return True
        return False

    def seek(self, step: int) -> StopReason:
        """Go to any earlier or later step."""
        step = require_int("step", step, 0, MAX_STEPS)
        self._log_only_step, reason = None, StopReason.COMPLETED
        if self.timeline.first_replayable_step <= step != self.runner.steps:
            reason = self._replayer.seek(step)  # may increase `first_replayable_step`
        if step < self.timeline.first_replayable_step:
            self._log_only_step, reason = step, StopReason.COMPLETED
        return reason

    def _run_to_target(
        self, step: int, episodes: int, until: Target | None, deadline: float
    ) -> StopReason:
        runner, states = self.runner, NO_STATES if until is None else until.get_stop_states(self)
        goal_count = runner.episode_count + 1 if isinstance(until, Goal) else NEVER
        finished_count = runner.finished_episode_count + episodes
        while True:
            reason = self._replayer.advance_to(
                step, goal_count, states, isinstance(until, Split), finished_count, deadline
            )
            if (
                reason != StopReason.TARGET
                or until is None
                or runner.finished_episode_count >= finished_count
                or until.find_steps(self, self.steps, self.steps + 1).size
            ):
                return reason

    # Edits. Each keeps the learned state, and starts a branch if it is made before `last_step`.

    def edit(self, maze: Problem | PathLike | None = None, **settings: object) -> None:
        """Change the maze or settings from the current step onwards."""
        old = self.timeline.get_configuration(self.steps)
        problem = old.problem if maze is None else resolve_problem(maze)
        new = RunConfiguration(self.steps, problem, old.settings.with_changes(settings))
        if (new.problem, new.settings) != (old.problem, old.settings):
            self.apply_edit(new)

    def force_action(self, action: int) -> None:
        """Replace the action that the agent is about to take."""
        if (action := require_int("action", action, 0, self.agent.action_count - 1)) != self.action:
            self.apply_edit(ForcedAction(self.steps, action))

    def move_agent(self, cell: int) -> None:
        """Truncate the episode, and start one in `cell`."""
        self.apply_edit(AgentMove(self.steps, require_int("cell", cell)))

    def force_split(self, history: EncodedSuffix) -> None:
        """Split down to `history`, which `suffix_tree(sim, fringe=True).recall(node)` returns."""
        require_type("history", history, tuple | list, "the result of `recall(node)`")
        suffix = tuple(require_int("history", symbol, -(2**63), 2**63 - 1) for symbol in history)
        self.apply_edit(ForcedSplit(self.steps, suffix))

    def veto_split(self, mark: AgentEvent) -> None:
        """Branch one step before `mark`, and forbid every split of its leaf from then on."""
        veto, step = self.create_veto(mark), self.steps
        self.seek(veto.step)
        try:
            self.apply_edit(veto)
        except MazemindError:
            self.seek(step)
            raise

    def create_veto(self, mark: AgentEvent) -> SplitVeto:
        """Return the edit that prevents `mark`, without applying it."""
        if not isinstance(mark, AgentEvent) or mark.kind != "split" or mark not in self.marks:
            raise MazemindError(f"`mark` must be a split in `marks`; got {mark!r:.60}.")
        if mark.step <= self.timeline.first_replayable_step:
            raise MazemindError(
                f"The split at step {mark.step:,} cannot be vetoed: the run cannot be replayed "
                f"before step {self.timeline.first_replayable_step:,}."
            )
        leaf_suffix = mark.details["suffix"][: mark.details["depth"]]
        return SplitVeto(mark.step - 1, encode_suffix(leaf_suffix, self.percept_codes))

    def apply_edit(self, edit: Edit) -> None:
        """Apply an edit whose `step` is the current step. If it raises, nothing has changed."""
        require_int("edit.step", edit.step, self.steps, self.steps)
        self._require_agent_state("edited")
        if self.agent.is_placeholder and not isinstance(edit, RunConfiguration):
            raise MazemindError(self.agent.remark())
        edit.check_compatible(self.timeline.get_configuration(self.steps), type(self.agent))
        if self.steps == self.last_step:
            self._replayer.record_edit(edit)
            return
        current = self._replayer.view_branch()
        stored = self._store.prepare_fork(current, self.steps, self.checkpoints.interval)
        try:
            self._replayer.record_edit(edit, stored.base_number)
        finally:  # a custom agent can raise after the edit is recorded
            if self.timeline is not stored.timeline:
                self._store.add_branch(stored)

    # Branches.

    def list_branches(self) -> list[BranchInfo]:
        """Return every branch, oldest first."""
        timelines = [self.timeline, *(branch.timeline for branch in self._store.branches.values())]
        return sorted(
            BranchInfo(t.branch_number, t.last_step, t.describe_origin(), t is self.timeline)
            for t in timelines
        )

    def switch_branch(self, index: int) -> None:
        """Make entry `index` of `list_branches` the current branch, at its last step."""
        if not (info := self._get_branch_info(index)).is_current:
            current = self._replayer.view_branch()
            branch = self._store.swap_branch(info.number, current, self.checkpoints.interval)
            self._replayer.load_branch(branch)
        self.seek(self.last_step)

    def delete_branch(self, index: int) -> None:
        """Delete entry `index` of `list_branches`. Every other branch stays whole."""
        if (info := self._get_branch_info(index)).is_current:
            raise MazemindError(f"`index` {index} is the current branch, which cannot be deleted.")
        self._store.delete_branch(info.number)

    def get_other_episodes(self, max_count: int) -> list[EpisodeLog]:
        """Return the episodes of the `max_count` newest other branches, oldest first."""
        return self._store.read_curves(self._replayer.view_logs(), max_count)

    def _get_branch_info(self, index: int) -> BranchInfo:
        branches = self.list_branches()
        return branches[require_int("index", index, -len(branches), len(branches) - 1)]

    def _require_agent_state(self, operation: str) -> None:
        if self.is_log_only:
            step = self.timeline.first_replayable_step
            raise MazemindError(
                f"This run can be browsed before step {step:,}, but not {operation}."
            )


def describe_stop_reason(reason: StopReason) -> str:
    """Return the message for a run that cannot continue: TRAPPED or STEP_LIMIT."""
    if reason == StopReason.TRAPPED:
        return "The agent is trapped: no goal can be reached from its cell."
    return f"The run is at the limit of {MAX_STEPS:,} steps. It can still be rewound and saved."

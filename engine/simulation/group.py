"""Several runs in lock step on one maze."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple

from mazemind.engine.environment.problem import Problem
from mazemind.engine.errors import MazemindError, require_int
from mazemind.engine.interaction.loop import StopReason
from mazemind.engine.simulation.branches import BranchStore
from mazemind.engine.simulation.record import RunRecord
from mazemind.engine.simulation.segment import concatenate_segments
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.simulation.time_slicing import TimeSlicer
from mazemind.engine.simulation.timeline import Timeline
from mazemind.engine.targets import Target

MAX_RUN_COUNT = 4
SLICE_SECONDS = 0.004  # for each run that is behind


class MazeVersion(NamedTuple):
    step: int  # from which `problem` is in effect
    problem: Problem


def list_maze_versions(timeline: Timeline) -> list[MazeVersion]:
    """Return the initial maze, and the result of each edit that changed it."""
    configurations = timeline.configurations
    edits = (new for old, new in pairwise(configurations) if new.problem != old.problem)
    return [MazeVersion(edit.step, edit.problem) for edit in (configurations[0], *edits)]


@dataclass(eq=False)
class GroupMember:
    sim: Simulation
    error_message: str = ""  # why `sim` cannot follow the group
    is_synchronized: bool = False
    trapped_version: object = None  # the `timeline.version` in which `sim` ends trapped
    matched_version: object = None  # the `timeline.version` that has all of the group's mazes
    slicer: TimeSlicer = field(default_factory=lambda: TimeSlicer(SLICE_SECONDS))


class SimulationGroup:
    """Runs that share the current step, the recorded length and every edit of the maze.

    Step, seek or edit `selected` directly, then call `follow_selected` and synchronize the others.
    Settings and interventions belong to one run. A run that is trapped or that fails stays at its
    last step while the others continue.
    """

    def __init__(self, sim: Simulation) -> None:
        self.members = [GroupMember(sim, is_synchronized=True)]
        self.selected_index = 0
        self.steps, self.last_step = sim.steps, sim.last_step
        self._mazes: list[MazeVersion] = []  # not maintained while there is one run
        self._observe_selected()

    @property
    def selected(self) -> Simulation:
        return self.members[self.selected_index].sim

    @property
    def runs(self) -> list[Simulation]:
        return [member.sim for member in self.members]

    @property
    def is_synchronized(self) -> bool:
        return all(member.is_synchronized for member in self.members)

    def add_run(self, sim: Simulation) -> None:
        """Take ownership of `sim`, which catches up when the group is next synchronized."""
        if len(self.members) == MAX_RUN_COUNT:
            raise MazemindError(f"A comparison has at most {MAX_RUN_COUNT} runs.")
        if len(self.members) == 1:
            self._adopt_mazes()
        self.members.append(GroupMember(sim))

    def add_branch(self, number: int) -> None:
        """Add an independent copy of the branch `number` of `selected`."""
        copy = copy_branch(self.selected, number)
        if list_maze_versions(copy.timeline) != list_maze_versions(self.selected.timeline):
            raise MazemindError(
                f"Branch {number} has other maze edits than the current branch, and compared runs "
                "share one maze. The Steps to goal plot of a single run shows all its branches."
            )
        self.add_run(copy)

    def remove_run(self, index: int) -> Simulation:
        """Remove and return a run. If it was selected, its predecessor becomes selected."""
        if len(self.members) == 1:
            raise MazemindError("The only run cannot be removed.")
        member = self.members.pop(self._check_index(index))
        self.select_run(max(0, self.selected_index - (index <= self.selected_index)))
        return member.sim

    def select_run(self, index: int) -> None:
        self.selected_index = self._check_index(index)
        self._observe_selected()

    def replace_selected(self, sim: Simulation) -> None:
        """Follow `sim`. The other runs restart, unless that would discard their own edits."""
        self.members[self.selected_index] = GroupMember(sim, is_synchronized=True)
        self.follow_selected()
        for member in self.members:
            if member.sim is not sim and member.sim.last_step and _is_reproducible(member.sim):
                self._restart_member(member)

    def follow_selected(self) -> None:
        """Adopt the step, length and maze edits of `selected`, if it has moved or changed."""
        sim = self.selected
        is_edited = sim.timeline.version is not self._observed_version
        if is_edited or sim.steps != self._observed_step:
            self.steps, self.last_step = sim.steps, sim.last_step
            if is_edited and len(self.members) > 1:
                self._adopt_mazes()
            for member in self.members:
                member.is_synchronized = len(self.members) == 1
            self._observe_selected()

    def run(
        self,
        steps: int | None = None,
        episodes: int | None = None,
        until: Target | None = None,
        *,
        deadline: float = math.inf,
    ) -> StopReason:
        """Call `run` on `selected`, and bring the other runs to the step at which it stops."""
        try:
            return self.selected.run(steps, episodes, until, deadline=deadline)
        finally:
            self.synchronize_runs()

    def synchronize_runs(self) -> None:
        self.follow_selected()
        while not self.is_synchronized:
            self.synchronize_slice()

    def synchronize_slice(self) -> None:
        """Bring each run to the group's step, or else record one time slice of it."""
        for member in self.members:
            try:
                member.is_synchronized = member.is_synchronized or self._advance_member(member)
            except Exception as error:
                member.is_synchronized = bool(member.error_message)  # a second failure is final
                member.error_message = str(error) or repr(error)
                if not isinstance(error, MazemindError):
                    raise
            finally:
                self._observe_selected()

    def _observe_selected(self) -> None:
        self._observed_version = self.selected.timeline.version
        self._observed_step = self.selected.steps

    def _adopt_mazes(self) -> None:
        if (mazes := list_maze_versions(self.selected.timeline)) != self._mazes:
            self._mazes = mazes
            for member in self.members:
                member.error_message, member.matched_version = "", None

    def _check_index(self, index: int) -> int:
        return require_int("index", index, 0, len(self.members) - 1)

    def _advance_member(self, member: GroupMember) -> bool:
        """Return whether `member` is as close to the group's step as it can be."""
        while not member.error_message:
            edit, sim = self._find_missing_edit(member), member.sim
            stop_step = self.last_step if edit is None else edit.step
            if sim.last_step < stop_step and member.trapped_version is not sim.timeline.version:
                sim.seek(sim.last_step)
                if member.slicer.run_slice(sim, stop_step - sim.steps) == StopReason.TRAPPED:
                    member.trapped_version = sim.timeline.version
                elif sim.last_step < stop_step:
                    return False
            if edit is None or sim.last_step < edit.step:
                break
            sim.seek(edit.step)
            sim.edit(edit.problem)
        member.sim.seek(min(self.steps, member.sim.last_step))
        return True

    def _find_missing_edit(self, member: GroupMember) -> MazeVersion | None:
        """Return the first of the group's maze edits that `member` lacks.

        If it has an edit that the group lacks, first start a branch without it, or restart the run.
        """
        if member.matched_version is member.sim.timeline.version:
            return None
        mazes = list_maze_versions(member.sim.timeline)
        pairs = enumerate(zip(mazes, self._mazes, strict=False))
        count = next((i for i, (a, b) in pairs if a != b), min(len(mazes), len(self._mazes)))
        missing = next(iter(self._mazes[count:]), None)
        if count == len(mazes) or (missing and missing.step < mazes[count].step):
            if missing is None:
                member.matched_version = member.sim.timeline.version
            return missing
        if (step := mazes[count].step - 1) < 0:
            self._restart_member(member)
        else:
            member.sim.seek(step)
            member.sim.apply_edit(replace(member.sim.timeline.get_configuration(step), step=step))
        return self._find_missing_edit(member)

    def _restart_member(self, member: GroupMember) -> None:
        sim, problem = member.sim, self._mazes[0].problem
        member.sim = Simulation(problem, type(sim.agent), sim.seed, **sim.settings.to_dict())
        member.error_message, member.is_synchronized = "", False


def _is_reproducible(sim: Simulation) -> bool:
    """Return whether a new run with the same agent, settings and seed would equal `sim`."""
    timeline = sim.timeline
    return not (timeline.edits or timeline.first_replayable_step or len(sim.list_branches()) > 1)


def copy_branch(sim: Simulation, number: int) -> Simulation:
    """Return a run, at its last step, whose only branch is a copy of the branch `number`."""
    record = sim.create_record()
    store, branch = BranchStore(record.other_branches), record.branch
    if number == branch.number:
        segment = concatenate_segments([branch.segment])
        branch = replace(branch, segment=segment, percept_codes=branch.percept_codes.copy())
    elif number in store.branches:
        branch = store.read_branch(number, branch)
    else:
        raise MazemindError(f"The run has no branch with `number` {number!r}.")
    timeline = branch.timeline
    timeline = replace(timeline, edits=list(timeline.edits), events=list(timeline.events))
    branch = replace(branch, timeline=timeline)
    return Simulation.from_record(
        RunRecord(record.agent_class, record.agent_revision, sim.seed, timeline.last_step, branch)
    )

"""An immutable summary of a run, cheap enough to create at the display's frame rate."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mazemind.app.runtime.run_names import format_run_names
from mazemind.engine.agents.base import AgentClass
from mazemind.engine.maze.model import Maze
from mazemind.engine.settings import Settings
from mazemind.engine.simulation.group import SimulationGroup
from mazemind.engine.simulation.metrics import RunMetrics
from mazemind.engine.simulation.simulation import Simulation

RECENT_STEP_COUNT = 16


@dataclass(frozen=True)
class RunSnapshot:
    run_id: int  # changes whenever the simulation is replaced, or another is selected
    command_count: int  # of the controller's commands that have been executed
    is_running: bool  # playing, or running to a target
    steps_per_second: float
    agent_class: AgentClass
    settings: Settings
    seed: int
    maze: Maze
    step: int
    last_step: int
    is_log_only: bool
    cell: int
    layout: int
    has_key: bool
    is_percept_corrupted: bool
    percept_code: int
    action: int  # selected, but not yet executed
    recent_transitions: NDArray[np.int32]  # rows of (cell, next cell), oldest first
    is_trapped: bool
    episode_count: int  # that reached a goal
    finished_episode_count: int  # with or without one
    episode_steps: int
    metrics: RunMetrics
    state_count: int
    status_message: str
    compared_runs: tuple[ComparedRun, ...] = ()  # every run of the group, this one included
    selected_index: int = 0  # of this run in `compared_runs`

    @property
    def accepts_interventions(self) -> bool:
        return not (self.is_log_only or self.agent_class.is_placeholder)


@dataclass(frozen=True)
class ComparedRun:
    name: str
    snapshot: RunSnapshot
    progress: float  # in [0, 1]; below 1 while it catches up with the other runs
    error_message: str


def create_group_snapshot(
    group: SimulationGroup,
    run_id: int,
    command_count: int,
    is_running: bool,
    steps_per_second: float,
) -> RunSnapshot:
    """Return the snapshot of the selected run, with its `compared_runs`."""
    runs = tuple(
        ComparedRun(
            name,
            create_snapshot(member.sim, run_id, command_count, is_running, steps_per_second),
            1 if member.is_synchronized else member.sim.last_step / (group.last_step + 1),
            member.error_message,
        )
        for name, member in zip(format_run_names(group.runs), group.members, strict=True)
    )
    index = group.selected_index
    return replace(runs[index].snapshot, compared_runs=runs, selected_index=index)


def create_snapshot(
    sim: Simulation, run_id: int, command_count: int, is_running: bool, steps_per_second: float
) -> RunSnapshot:
    step, episode_steps = sim.steps, sim.current_episode_length
    # At the start of an episode, include the final transition of the previous one, unless that
    # may have been in another layout.
    row_count = episode_steps or int(not sim.maze.other_layouts)
    rows = slice(max(0, step - min(row_count, RECENT_STEP_COUNT)), step)
    recent = sim.trail.select_steps(rows)
    return RunSnapshot(
        run_id=run_id,
        command_count=command_count,
        is_running=is_running,
        steps_per_second=steps_per_second,
        agent_class=type(sim.agent),
        settings=sim.settings,
        seed=sim.seed,
        maze=sim.maze,
        step=step,
        last_step=sim.last_step,
        is_log_only=sim.is_log_only,
        cell=sim.cell,
        layout=sim.layout,
        has_key=sim.has_key,
        is_percept_corrupted=sim.is_percept_corrupted,
        percept_code=int(sim.percept_codes[sim.history.percept[step]]),
        action=sim.action,
        recent_transitions=np.column_stack((recent.cell, recent.next_cell)),
        is_trapped=sim.trapped,
        episode_count=sim.episode_count,
        finished_episode_count=sim.finished_episode_count,
        episode_steps=episode_steps,
        metrics=sim.metrics,
        state_count=sim.agent.states,
        status_message=sim.agent.remark(),
    )

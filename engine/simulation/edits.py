"""The edits of a run: changes of the maze or settings, and interventions.

An edit applies at its `step`, after the agent has selected that step's action. Every type has:

- `check_compatible`, which raises unless the edit is valid after the configuration `previous`;
- `apply_edit`, which returns the agent's new events, or raises before it changes anything;
- `describe_change`, which returns a short phrase for the timeline.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mazemind.engine.agents.base import AgentClass
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.environment.problem import (
    Problem,
    get_action_labels,
    get_environment_model,
    require_maze,
)
from mazemind.engine.errors import MazemindError, require_int
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix, decode_suffix
from mazemind.engine.interaction.history import EPISODE_START, Suffix, record_action
from mazemind.engine.maze.model import Maze
from mazemind.engine.maze.projection import GridProjection
from mazemind.engine.settings import Settings, format_value
from mazemind.engine.simulation.runner import Runner
from mazemind.engine.text import format_count

type Intervention = ForcedAction | AgentMove | ForcedSplit | SplitVeto
type Edit = RunConfiguration | Intervention


@dataclass(frozen=True)
class RunConfiguration:
    """The problem and settings in effect from `step` onwards. All but a run's first are edits."""

    step: int
    problem: Problem
    settings: Settings

    @property
    def maze(self) -> Maze:
        """`problem`, which must have a grid."""
        return require_maze(self.problem)

    def describe_change(self, previous: RunConfiguration) -> str:
        changes, pairs = [], [(self.settings, previous.settings)]
        if isinstance(self.problem, Maze):
            pairs.insert(0, (self.maze.rules, previous.maze.rules))
            if cell_count := np.count_nonzero(
                np.not_equal(self.maze.layouts, previous.maze.layouts)
            ):
                changes.append(f"{format_count(int(cell_count), 'cell')} changed")
        changes += [
            f"{spec.key} {format_value(getattr(new, name))}"
            for new, old in pairs
            for name, spec in new.get_specs().items()
            if getattr(new, name) != getattr(old, name)
        ]
        return ", ".join(changes) or (
            "no change" if self.problem == previous.problem else "name changed"
        )

    def check_compatible(self, previous: RunConfiguration, agent_class: AgentClass) -> None:
        if cause := self.get_restart_cause(previous):
            raise MazemindError(f"A change of {cause} needs a new run.")

    def apply_edit(self, runner: Runner, previous: RunConfiguration) -> Sequence[AgentEvent]:
        environment = get_environment_model(self.problem)  # raises if the maze is invalid
        if self.settings != runner.agent.settings:
            runner.agent.apply_settings(self.settings)
        runner.set_environment(environment)
        if isinstance(self.problem, Maze):
            states = runner.state.trajectory.state
            states[runner.steps] %= environment.state_count  # drops the key if the maze has none
            if not GridProjection(self.problem).is_open[states[runner.steps]]:
                runner.begin_episode()
        return ()

    def get_restart_cause(self, previous: RunConfiguration) -> str:
        """Return the name of a change that invalidates the learned state, or "" if none does."""
        if cause := _compare_problems(self.problem, previous.problem):
            return cause
        new, old = self.settings, previous.settings
        for name, spec in new.get_specs().items():
            if spec.requires_restart and getattr(new, name) != getattr(old, name):
                return spec.key
        return ""


def _compare_problems(new: Problem, old: Problem) -> str:
    """Return the name of a difference that changes the meaning of states, actions or percepts."""
    if not (isinstance(new, Maze) and isinstance(old, Maze)):
        return "" if new == old else "POMDP file"
    differences = {
        "size": new.grid.shape != old.grid.shape,
        "layout count": len(new.layouts) != len(old.layouts),
        "moves": new.rules.moves != old.rules.moves,
        "sensor": new.rules.sensor != old.rules.sensor,
    }
    return next(filter(differences.get, differences), "")


@dataclass(frozen=True)
class ForcedAction:
    """Replaces the action that the agent has selected."""

    step: int
    action: int

    def describe_change(self, previous: RunConfiguration) -> str:
        return f"action {get_action_labels(previous.problem)[self.action]} forced"

    def check_compatible(self, previous: RunConfiguration, agent_class: AgentClass) -> None:
        require_int("action", self.action, 0, len(get_action_labels(previous.problem)) - 1)

    def apply_edit(self, runner: Runner, previous: RunConfiguration) -> Sequence[AgentEvent]:
        record_action(runner.agent.history, self.action)
        return ()


@dataclass(frozen=True)
class AgentMove:
    """Truncates the episode, and starts one in `cell`: in the same layout, if it is open there."""

    step: int
    cell: int

    def describe_change(self, previous: RunConfiguration) -> str:
        row, column = divmod(self.cell, previous.maze.width)
        return f"agent moved to row {row}, column {column}"

    def check_compatible(self, previous: RunConfiguration, agent_class: AgentClass) -> None:
        require_int("cell", self.cell, 0, previous.maze.grid.size - 1)
        if GridProjection(previous.maze).find_open_state(self.cell) is None:
            raise MazemindError(
                f"`cell` must be one in which an episode can start; {self.cell} is a wall or "
                "terminal cell, or a door."
            )

    def apply_edit(self, runner: Runner, previous: RunConfiguration) -> Sequence[AgentEvent]:
        projection = GridProjection(previous.maze)
        layout = projection.locate_state(runner.state.trajectory.state[runner.steps]).layout
        runner.begin_episode(projection.find_open_state(self.cell, layout))
        return ()


@dataclass(frozen=True)
class SuffixIntervention:
    """An intervention on the node `suffix` of the agent's suffix tree."""

    step: int
    suffix: EncodedSuffix

    def check_compatible(self, previous: RunConfiguration, agent_class: AgentClass) -> None:
        if not agent_class.has_suffix_tree:
            raise MazemindError(f"{agent_class.name} has no suffix tree, so it has no splits.")
        actions, action_range = self.suffix[1::2], range(len(get_action_labels(previous.problem)))
        if not len(self.suffix) % 2 and actions[-1:] == (EPISODE_START,):
            actions = actions[:-1]
        if not self.suffix or not all(action in action_range for action in actions):
            raise MazemindError(
                "`history` must alternate percept codes and actions, starting with the current "
                f"percept; got {self.suffix!r:.60}."
            )

    def _decode_suffix(self, runner: Runner) -> Suffix:
        codes = runner.state.percept_codes[: runner.agent.history.cursor["percept_count"]]
        if (suffix := decode_suffix(self.suffix, codes)) is None:
            raise MazemindError(
                f"`history` has a percept that the agent has not observed by step {self.step:,}."
            )
        return suffix


class ForcedSplit(SuffixIntervention):
    """Splits a leaf down to the fringe node `suffix`, without a test."""

    def describe_change(self, previous: RunConfiguration) -> str:
        return "split forced"

    def apply_edit(self, runner: Runner, previous: RunConfiguration) -> Sequence[AgentEvent]:
        suffix = self._decode_suffix(runner)
        return list(cast(Any, runner.agent).force_split(suffix))


class SplitVeto(SuffixIntervention):
    """Forbids every later split of the leaf `suffix`."""

    def describe_change(self, previous: RunConfiguration) -> str:
        return "split vetoed"

    def apply_edit(self, runner: Runner, previous: RunConfiguration) -> Sequence[AgentEvent]:
        cast(Any, runner.agent).veto_split(self._decode_suffix(runner))
        return ()

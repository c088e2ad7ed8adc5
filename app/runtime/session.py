"""Keeps the simulation consistent with the maze document and the agent configuration."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from PySide6.QtCore import QObject, Signal

from mazemind.app.maze_view.document import MazeDocument
from mazemind.app.runtime.branch_controller import BranchController, RunFunction, has_recorded_steps
from mazemind.app.runtime.controller import Controller
from mazemind.app.runtime.interpreter_fallback import InterpreterFallback
from mazemind.app.runtime.kernel_compiler import KernelCompiler
from mazemind.app.runtime.snapshot import RunSnapshot
from mazemind.app.runtime.worker import Callback
from mazemind.engine.agents.base import AgentClass
from mazemind.engine.agents.registry import AGENTS, get_agent_class
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.environment.problem import require_maze
from mazemind.engine.errors import MazemindError
from mazemind.engine.interaction.encoded_suffix import EncodedSuffix
from mazemind.engine.maze.model import Maze
from mazemind.engine.settings import Settings
from mazemind.engine.simulation.branches import BranchLimitError
from mazemind.engine.simulation.edits import RunConfiguration
from mazemind.engine.simulation.simulation import Simulation


@dataclass(frozen=True)
class AgentConfiguration:
    agent_class: AgentClass
    settings: Settings
    seed: int = 0

    @classmethod
    def from_name(cls, name: str, seed: int = 0) -> Self:
        agent_class = get_agent_class(name)
        return cls(agent_class, agent_class.settings_type(), seed)

    @classmethod
    def from_simulation(cls, sim: Simulation) -> Self:
        return cls(type(sim.agent), sim.settings, sim.seed)

    def create_simulation(self, maze: Maze) -> Simulation:
        return Simulation(maze, self.agent_class, self.seed, **self.settings.to_dict())


class Session(QObject):
    """Decides whether a change edits the run or restarts it."""

    configuration_changed = Signal(object)
    status_changed = Signal()  # `error_message` or `is_compiling` may have changed
    command_rejected = Signal(str)  # with `error_message`
    _validated = Signal(str)  # from the worker thread: the new `error_message`

    def __init__(
        self,
        document: MazeDocument,
        controller: Controller,
        compiler: KernelCompiler,
        configuration: AgentConfiguration,
    ) -> None:
        super().__init__(controller)
        self.configuration = configuration
        self.error_message = ""  # why the maze cannot be run
        self.is_compiling = False
        self._document, self._controller, self._compiler = document, controller, compiler
        self.fallback = InterpreterFallback(document, controller, compiler)
        self._deferred_command: Callback | None = None
        self._is_restart_suppressed = False
        self._request_id = 0  # a later restart or load supersedes a load in progress
        self._run_id = self._command_count = 0  # of the last snapshot that was displayed
        self._previous_run: Simulation | None = None  # accessed only on the worker thread
        self.branch_controller = BranchController(document, controller, self._create_edit)
        self.branch_controller.switched.connect(self._clear_error_message)
        document.opened.connect(self._on_maze_opened)
        document.edit_started.connect(controller.pause)
        controller.snapshot_changed.connect(self._on_snapshot_changed)
        self._validated.connect(self._set_error_message)

    def restart_run(self) -> None:
        self._request_id += 1
        agent_class = self.configuration.agent_class
        if not self.fallback.enable_if_needed(agent_class.name) and agent_class.name in AGENTS:
            self.is_compiling = True
            start_run = partial(self._on_kernels_compiled, agent_class)
            self._compiler.call_when_compiled(agent_class.name, start_run)
            self.status_changed.emit()
        else:
            self._start_run(agent_class)
        if self.is_compiling:
            self._controller.replace_simulation(partial(self._swap_run, None))

    def set_configuration(self, configuration: AgentConfiguration) -> None:
        """Apply new settings as an edit. A new agent class or seed restarts the run."""
        previous, document = self.configuration, self._document
        self._store_configuration(configuration)
        if (configuration.agent_class, configuration.seed) != (previous.agent_class, previous.seed):
            self.restart_run()
        elif document.displayed_maze != document.maze:  # the new branch has no later maze edits
            document.commit_edit(document.displayed_maze, "revert to an earlier maze")
        else:
            self.branch_controller.submit_command(self._create_edit(), "change settings")

    def force_action(self, action: int) -> None:
        self._intervene(lambda sim: sim.force_action(action), "force action")

    def move_agent(self, cell: int) -> None:
        self._intervene(lambda sim: sim.move_agent(cell), "move agent")

    def force_split(self, suffix: EncodedSuffix) -> None:
        self._intervene(lambda sim: sim.force_split(suffix), "force split")

    def veto_split(self, event: AgentEvent) -> None:
        self._intervene(lambda sim: sim.veto_split(event), "veto split")

    def call_when_runnable(self, command: Callback) -> None:
        """Call `command` now or after compilation, or reject it if the maze cannot be run."""
        if self.is_compiling:
            self._deferred_command = command
        elif self.error_message:
            self._call_after_validation(command)
        else:
            command()

    def restore_previous_run(self) -> None:
        self.load_run_async(self._get_previous_run)

    def replay_run(self, maze: Maze, configuration: AgentConfiguration, step_count: int) -> None:
        if self._open_without_restart(maze):
            self._store_configuration(configuration)
            self.restart_run()
            self.call_when_runnable(partial(self._controller.run_to_step, step_count))

    def open_simulation(self, sim: Simulation) -> None:
        """Replace the current run with `sim`, whose ownership passes to the worker thread."""
        self.fallback.disable()
        if self._open_without_restart(sim.timeline.configurations[-1].maze):
            configuration = AgentConfiguration.from_simulation(sim)
            self.is_compiling, self.error_message = False, ""
            self._controller.replace_simulation(partial(self._swap_run, sim))
            self._store_configuration(configuration)
            self.status_changed.emit()

    def _intervene(self, function: Callable[[Simulation], None], undo_text: str) -> None:
        """Pause, then call `function` on the worker. An error goes to `Controller.failed`."""

        def run_function(sim: Simulation | None) -> Simulation | None:
            if sim is not None:
                function(sim)
            return sim

        self._controller.pause()
        self.call_when_runnable(
            partial(self.branch_controller.submit_command, run_function, undo_text)
        )

    def _store_configuration(self, configuration: AgentConfiguration) -> None:
        self.configuration = configuration
        self.configuration_changed.emit(configuration)

    def _set_error_message(self, message: str) -> None:
        self.error_message = message
        self.status_changed.emit()

    def _clear_error_message(self) -> None:
        self._set_error_message("")

    def _call_after_validation(self, command: Callback) -> None:
        def on_queue_drained() -> None:
            if self.error_message:
                self.command_rejected.emit(self.error_message)
            else:
                self.call_when_runnable(command)

        self._controller.replace_simulation(lambda sim: sim, on_queue_drained)

    def _on_kernels_compiled(self, agent_class: AgentClass) -> None:
        if self.is_compiling:  # False if a saved run was opened in the meantime
            self._start_run(agent_class)

    def _start_run(self, agent_class: AgentClass) -> None:
        if agent_class is self.configuration.agent_class:
            self.is_compiling = False
            create_run = partial(self._create_run, self._document.maze, self.configuration)
            self._controller.replace_simulation(create_run)
            if command := self._deferred_command:
                self._deferred_command = None
                self._call_after_validation(command)
            self.status_changed.emit()

    def load_run_async(self, load: Callable[[], Simulation]) -> None:
        self.fallback.disable()  # a saved run may be long
        loaded: list[Simulation] = []
        self._request_id = request_id = self._request_id + 1

        def load_on_worker(current: Simulation | None) -> Simulation | None:
            loaded.append(load())
            require_maze(loaded[0].problem)
            return current

        def open_unless_superseded() -> None:
            if request_id == self._request_id:
                self.open_simulation(loaded[0])

        self._controller.replace_simulation(load_on_worker, open_unless_superseded)

    def _open_without_restart(self, maze: Maze) -> bool:
        self._is_restart_suppressed = True
        try:
            return maze == self._document.maze or self._document.request_open(maze)
        finally:
            self._is_restart_suppressed = False

    def _on_maze_opened(self) -> None:
        if not self._is_restart_suppressed:
            self.restart_run()

    def _create_edit(self) -> RunFunction:
        if self.is_compiling:
            return lambda sim: sim
        is_stale = self._command_count < self._controller.group_command_count
        return partial(self._edit_run, self._document.maze, self.configuration, is_stale)

    def _on_snapshot_changed(self, snapshot: RunSnapshot) -> None:
        """Display the maze and the configuration that were in effect at the snapshot's step."""
        if not self._controller.is_synchronized or self.is_compiling or self._document.is_editing:
            return
        show_latest = self.error_message or snapshot.maze == self._document.maze
        self._document.set_displayed_maze(None if show_latest else snapshot.maze)
        configuration = AgentConfiguration(snapshot.agent_class, snapshot.settings, snapshot.seed)
        is_other_run = snapshot.run_id != self._run_id  # such as another of the compared runs
        self._run_id, self._command_count = snapshot.run_id, snapshot.command_count
        if configuration != self.configuration and (is_other_run or not self.error_message):
            self._store_configuration(configuration)

    # The methods below run on the worker thread.

    def _create_run(
        self, maze: Maze, configuration: AgentConfiguration, current: Simulation | None
    ) -> Simulation | None:
        try:
            sim = configuration.create_simulation(maze)
        except MazemindError as error:
            self._validated.emit(str(error))
            return self._swap_run(None, current)
        self._validated.emit("")
        return self._swap_run(sim, current)

    def _edit_run(
        self, maze: Maze, configuration: AgentConfiguration, is_stale: bool, sim: Simulation | None
    ) -> Simulation | None:
        """With `is_stale`, `configuration` may belong to a run that is no longer selected."""
        if sim and is_stale:
            configuration = AgentConfiguration.from_simulation(sim)
        edit = RunConfiguration(0, maze, configuration.settings)
        is_started = sim is not None and (has_recorded_steps(sim) or bool(sim.timeline.edits))
        if not sim or not is_started or edit.get_restart_cause(sim.timeline.initial_configuration):
            return self._create_run(maze, configuration, sim)
        try:
            if sim.is_log_only:
                sim.seek(sim.last_step)
            sim.edit(maze, **configuration.settings.to_dict())
        except BranchLimitError:
            raise
        except MazemindError as error:
            self._validated.emit(str(error))
        else:
            self._validated.emit("")
        return sim

    def retain_run(self, sim: Simulation) -> None:
        """Keep a run that is being replaced or removed, for `restore_previous_run`."""
        if has_recorded_steps(sim):
            self._previous_run = sim

    def _swap_run(self, new: Simulation | None, current: Simulation | None) -> Simulation | None:
        if current is not None:
            self.retain_run(current)
        return new

    def _get_previous_run(self) -> Simulation:
        if self._previous_run is None:
            raise MazemindError("There is no previous run to restore.")
        return self._previous_run

"""Opens the window from the command line, and shuts it down on a signal."""

import gc
import sys
from argparse import Namespace
from pathlib import Path

lazy from PySide6.QtCore import QTimer

from mazemind.app.cli.maze_arguments import has_import_options, load_maze_argument
from mazemind.app.cli.qt_startup import start_qt
from mazemind.app.cli.run_arguments import is_run_file, load_run_argument, resolve_agent_options
from mazemind.app.cli.signals import defer_termination
from mazemind.engine.atomic_write import expand_path
from mazemind.engine.formats import read_draft
lazy from mazemind.app.runtime.session import AgentConfiguration
lazy from mazemind.app.toolkit.preferences import get_preferences_path
lazy from mazemind.app.toolkit.theme import apply_theme
lazy from mazemind.app.workbench import Workbench
lazy from mazemind.engine.environment.problem import require_maze


def launch_window(arguments: Namespace) -> None:
    """Show the window until it is closed. `arguments` are validated before it opens."""
    gc.disable()  # objects allocated during start-up are long-lived
    source, sim, maze = "world1" if arguments.maze is None else arguments.maze, None, None
    has_changes = bool(arguments.set or arguments.rule or has_import_options(arguments))
    has_options = has_changes or arguments.agent is not None or arguments.seed is not None
    if is_run_file(source):
        sim = load_run_argument(arguments)
        require_maze(sim.problem)
        agent, settings = type(sim.agent), sim.settings
    else:
        if arguments.rule or has_import_options(arguments):
            maze = load_maze_argument(source, arguments)
        else:
            read_draft(source)
        agent, settings = resolve_agent_options(arguments)
    app = start_qt()
    apply_theme(app)
    is_first_launch = not get_preferences_path().exists()
    workbench = Workbench(maze, AgentConfiguration(agent, settings, arguments.seed or 0))
    sys.excepthook = lambda error_type, error, traceback: workbench.window.report_exception(error)
    workbench.window.show()
    run_files = workbench.playback.run_files
    if sim is not None:
        run_files.open_simulation(sim, expand_path(source), has_changes)
    elif maze is None and source != "world1":
        QTimer.singleShot(0, lambda: workbench.window.file_dispatcher.open_file(Path(source)))
    if arguments.maze is None and not has_options:
        if is_first_launch:
            workbench.tour.offer_tour()
        QTimer.singleShot(0, lambda: run_files.reopen_last_session(workbench.editor.offer_recovery))
    else:
        QTimer.singleShot(0, workbench.editor.offer_recovery)

    signal_timer = QTimer(interval=200)  # signal handlers run only when Python code does
    signal_timer.timeout.connect(lambda: None)
    signal_timer.start()
    tune_interpreter_for_gui()
    # A signal exits without confirmation. The run is saved, and so are unsaved edits, for recovery.
    with defer_termination(lambda: QTimer.singleShot(0, app.exit)):
        app.exec()
        workbench.window.shut_down()


def tune_interpreter_for_gui() -> None:
    """Limit GIL and garbage collection pauses. Call this after the window is built."""
    sys.setswitchinterval(0.0002)  # the GUI thread reacquires the GIL about 100 times per frame
    gc.freeze()  # later collections skip the start-up objects
    gc.enable()

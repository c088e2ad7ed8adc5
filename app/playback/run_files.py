"""The menu entries and the questions that save, open and restore runs."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime
from functools import partial
from importlib.resources import files
from pathlib import Path

import platformdirs
from PySide6.QtCore import QEventLoop, QObject
from PySide6.QtWidgets import QApplication, QMenu

from mazemind.app.playback.autosave import RunAutosaver, RunPaths
from mazemind.app.playback.last_session import LastSession
from mazemind.app.playback.recent_runs import RecentRunStore
from mazemind.app.runtime.context import RunHandle
from mazemind.app.runtime.snapshot import RunSnapshot
from mazemind.app.shell.identifiers import MenuId
from mazemind.app.shell.main_window import MainWindow
from mazemind.app.toolkit.widgets import escape_mnemonics
from mazemind.engine.errors import MazemindError
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.storage.run_archive import write_archive
from mazemind.engine.storage.run_file import RUN_FILE_SUFFIX, load_run

EXAMPLE_RUN_PATH = Path(str(files("mazemind.resources").joinpath("example.mazerun")))


def _process_paint_events() -> None:
    QApplication.processEvents(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)


class RunFileMenu(QObject):
    def __init__(self, window: MainWindow, run: RunHandle) -> None:
        super().__init__(window)
        self._window, self._controller, self._session = window, run.controller, run.session
        self._document = run.view.document
        directory = platformdirs.user_state_path("mazemind")
        self.store = RecentRunStore(directory)
        self.autosaver = RunAutosaver(run.controller, self.store, self)
        self._last_session = LastSession(directory / "session.json", self._document, self.autosaver)
        self._is_failure_reported = False  # until the next successful autosave
        self.autosaver.failed.connect(self._on_autosave_failed)
        self.autosaver.saved.connect(self._on_autosaved)
        window.add_close_guard(self._confirm_close)
        window.add_shutdown_hook(self._shut_down)

        add = window.add_action
        window.file_dispatcher.add_handler("Saved runs", [RUN_FILE_SUFFIX], self.open_run_file)
        tip = "Write the whole run to a file, to rewind or resume it later."
        self._save_action = add(
            "save_run", MenuId.FILE, "Save r&un…", self._prompt_save, shortcut="Ctrl+Alt+S", tip=tip
        )
        window.add_separator(MenuId.RUN)
        tip = "Restore the run that the last reset, or change of maze or agent, replaced."
        text = "Restore previous run"
        add("restore_previous_run", MenuId.RUN, text, run.session.restore_previous_run, tip=tip)
        self.recent_menu = QMenu("Recent runs", window)
        self.recent_menu.aboutToShow.connect(self._populate_recent_menu)
        self.recent_menu.triggered.connect(lambda action: self.open_run_file(Path(action.data())))
        window.add_to_menu(MenuId.RUN, self.recent_menu.menuAction())
        window.add_separator(MenuId.RUN)
        tip = "The default agent on World 1 (a reconstruction), paused at its first split."
        slot = partial(self.open_run_file, EXAMPLE_RUN_PATH)
        add("open_example_run", MenuId.HELP, "Open the &example run", slot, tip=tip)
        run.controller.snapshot_changed.connect(self._update_actions)
        run.controller.run_cleared.connect(self._update_actions)
        self._update_actions()

    def open_run_file(self, path: Path) -> None:
        """Open a saved run. A custom agent's run resumes only if that agent is the current one."""
        load = partial(load_run, loaded_agents=[self._session.configuration.agent_class])
        self._session.load_run_async(partial(self.autosaver.load_run, path, load))

    def open_simulation(self, sim: Simulation, path: Path, is_modified: bool) -> None:
        """Open `sim`, which was loaded from `path`."""
        self.autosaver.record_file(sim, path, is_modified)
        self._session.open_simulation(sim)

    def reopen_last_session(self, offer_recovery: Callable[[], object]) -> None:
        """Open the maze and the run that were last open. `offer_recovery` is called in between."""
        if (path := self._last_session.reopen_maze(offer_recovery)) is None:
            return
        initial = self._document.maze, self._session.configuration

        def reopen_run() -> None:
            snapshot = self._controller.snapshot
            is_unchanged = initial == (self._document.maze, self._session.configuration)
            if is_unchanged and not (snapshot and snapshot.last_step):
                self.open_run_file(path)
                self._window.show_status("Reopening the last run. Ctrl+R starts a new one.")

        if self._session.fallback.is_enabled:
            self._window.show_status("The last run reopens after compilation, unless you play.")
        self._session.fallback.call_when_disabled(reopen_run)

    def save_run(self, path: Path) -> None:
        def save_on_worker(sim: Simulation) -> None:
            sim.save(path)
            self.autosaver.record_file(sim, path)

        on_no_run = partial(self._window.show_error, "There is no run to save.")
        self._controller.submit(save_on_worker, lambda _: self._report_saved(path), on_no_run)

    def _report_saved(self, path: Path) -> None:
        self._window.file_dispatcher.add_recent_file(path)
        self._window.show_status(f"Saved {path.name}")

    def _prompt_save(self) -> None:
        self._controller.pause()
        if path := self._ask_run_path("Save run", self.autosaver.current_paths):
            self.save_run(path)

    def _ask_run_path(self, title: str, paths: RunPaths | None) -> Path | None:
        file_path = paths and paths.file_path
        name = f"run{RUN_FILE_SUFFIX}" if file_path in (None, EXAMPLE_RUN_PATH) else str(file_path)
        return self._window.file_dispatcher.ask_save_path(
            title, name, {RUN_FILE_SUFFIX: "Saved run"}
        )

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for run in self.store.list_runs():
            name = f" ({run.file_path.name})" if run.file_path else ""
            timestamp = datetime.fromtimestamp(run.modified_time_ns / 1e9).strftime(
                "%Y-%m-%d %H:%M"
            )
            text = escape_mnemonics(f"{run.description}{name}\t{timestamp}")
            self.recent_menu.addAction(text).setData(str(run.path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No recent runs").setEnabled(False)

    def _on_autosaved(self) -> None:
        if not self.autosaver.unsaved_runs:
            self._is_failure_reported = False

    def _on_autosave_failed(self) -> None:
        if self._is_failure_reported or not self.autosaver.unsaved_runs:
            return
        if QApplication.activeModalWidget() is None:  # otherwise the next attempt reports it
            self._is_failure_reported = True
            if self._ask_about_failure("Not now") == "Save as…":
                self._save_unsaved_runs()

    def _confirm_close(self) -> bool:
        self._is_failure_reported = True
        self._controller.pause()
        while not self.autosaver.flush_runs(_process_paint_events):
            match self._ask_about_failure("Discard", "Cancel"):
                case "Save as…":
                    self._save_unsaved_runs()
                case "Discard":
                    return True
                case _:
                    return False
        return True

    def _ask_about_failure(self, *answers: str) -> str:
        runs = "".join(f"\n{run.description}" for run in list(self.autosaver.unsaved_runs.values()))
        question = f"Autosave failed. {self.autosaver.error}\n\nNot saved:{runs}"
        return self._window.ask_question(question, "Save as…", *answers)

    def _save_unsaved_runs(self) -> None:
        """Ask for a path for each run that could not be autosaved, and write it there."""
        self._controller.pause()
        self.autosaver.flush_runs(_process_paint_events)
        for paths, run_copy in list(self.autosaver.unsaved_runs.items()):
            while path := self._ask_run_path(f"Save {run_copy.description}", paths):
                with ThreadPoolExecutor(1) as executor:
                    future = executor.submit(write_archive, path, *run_copy.archive)
                    while wait([future], 0.01).not_done:
                        _process_paint_events()
                try:
                    future.result()
                except MazemindError as error:
                    if self._window.ask_question(str(error), "Save as…", "Cancel") == "Cancel":
                        return
                else:
                    self.autosaver.release_run(paths, path)
                    self._report_saved(path)
                    break

    def _shut_down(self) -> None:
        self.autosaver.failed.disconnect(self._on_autosave_failed)
        self.autosaver.shut_down()
        self._last_session.shut_down()
        if self.autosaver.unsaved_runs and not self._window.is_close_confirmed:
            print(f"mazemind: The run was not saved. {self.autosaver.error}", file=sys.stderr)

    def _update_actions(self, snapshot: RunSnapshot | None = None) -> None:
        self._save_action.setEnabled(snapshot is not None)

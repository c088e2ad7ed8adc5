"""Saves each run periodically, and when it is replaced or its window closes.

The worker thread copies the run between two steps, and a writer thread compresses and writes it.
"""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from mazemind.app.playback.recent_runs import RecentRun, RecentRunStore
from mazemind.app.runtime.controller import Controller
from mazemind.app.toolkit.thread_priority import lower_thread_priority
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.storage.run_archive import Manifest, Members
from mazemind.engine.storage.run_packing import pack_run
from mazemind.engine.text import format_count

MIN_INTERVAL_SECONDS = 5.0
MAX_TIME_FRACTION = 0.05  # spent saving; a long run is therefore saved less often
WORKER_TIMEOUT_SECONDS = 30.0


@dataclass(eq=False)
class RunPaths:
    """Where one simulation is stored."""

    autosave_path: Path
    file_path: Path | None = None  # the user's file that it was opened from or saved to
    latest_path: Path | None = None  # the file that holds its latest saved version
    version: object = None  # when it was last copied, opened or saved
    step: int = 0  # likewise
    source: RecentRun | None = None  # the autosave that it continues, as it was when opened


class RunCopy(NamedTuple):
    archive: tuple[Manifest, Members]
    description: str


def _get_version(sim: Simulation) -> object:
    """Return a value that changes with the contents of `sim`, but not with its current step."""
    return id(sim.timeline), sim.last_step, len(sim.timeline.edits), len(sim.list_branches())


def _copy_run(sim: Simulation) -> RunCopy:
    manifest, members = pack_run(sim)
    copies = {name: m.copy() if isinstance(m, np.ndarray) else m for name, m in members.items()}
    name, length = sim.maze.name or "Untitled", format_count(sim.last_step, "step")
    return RunCopy((manifest, copies), f"{name:.40}: {sim.agent.name}, seed {sim.seed}, {length}")


class RunAutosaver(QObject):
    failed = Signal()  # a write failed; see `error` and `unsaved_runs`
    saved = Signal()

    def __init__(self, controller: Controller, store: RecentRunStore, parent: QObject) -> None:
        super().__init__(parent)
        self.error: Exception | None = None  # of the latest failure
        self.unsaved_runs: dict[RunPaths, RunCopy] = {}  # queued, or their write failed
        self.current_paths: RunPaths | None = None
        self._controller, self._store = controller, store
        self._writer = ThreadPoolExecutor(1, "autosave", lower_thread_priority)
        self._lock = threading.Lock()  # guards `unsaved_runs`
        self._is_writing = False
        self._next_save_time = 0.0
        # Accessed only on the worker thread.
        self._sim: Simulation | None = None
        self._paths: WeakKeyDictionary[Simulation, RunPaths] = WeakKeyDictionary()
        subscription = controller.subscribe(self._save_if_due, lambda _: None, interval=0.5)
        self._timer = QTimer(self, interval=1000)  # a paused run becomes due without changing
        self._timer.timeout.connect(subscription.refresh)
        self._timer.start()
        controller.run_cleared.connect(self._on_run_cleared)

    def flush_runs(self, poll: Callable[[], object] = lambda: None) -> bool:
        """Save the current run and retry failed writes. Return whether everything is saved.

        `poll` is called repeatedly until then.
        """
        is_copied, is_written = threading.Event(), threading.Event()

        def copy_on_worker(sim: Simulation | None) -> Simulation | None:
            try:
                self._track_run(sim)
                self._save_current_run(include_step=True)
            finally:
                is_copied.set()
            return sim

        self._controller.replace_simulation(copy_on_worker)
        deadline = time.monotonic() + WORKER_TIMEOUT_SECONDS
        while not is_copied.wait(0.01) and time.monotonic() < deadline:
            poll()
        self._writer.submit(self._write_unsaved_runs)
        self._writer.submit(is_written.set)
        while not is_written.wait(0.01):
            poll()
        return not self.unsaved_runs

    def release_run(self, paths: RunPaths, file_path: Path | None = None) -> None:
        """Stop retrying an unsaved run, which was discarded or was written to `file_path`."""
        with self._lock:
            self.unsaved_runs.pop(paths, None)
        if file_path is not None:
            paths.file_path = file_path
        paths.latest_path = file_path

    def shut_down(self) -> None:
        self._timer.stop()
        self.flush_runs()
        self._writer.shutdown()

    def _on_run_cleared(self) -> None:
        def track_on_worker(sim: Simulation | None) -> Simulation | None:
            self._track_run(sim)
            return sim

        if self.current_paths is not None:  # a subscription is not evaluated without a run
            self._controller.replace_simulation(track_on_worker)

    # The methods below run on the worker thread.

    def load_run(self, path: Path, load: Callable[[Path], Simulation]) -> Simulation:
        """Return `load(path)`, and note where it came from. `path` may be a recent run."""
        source = self._store.find_run(path)
        self.record_file(sim := load(path), path)
        if source is not None:
            paths = self._get_paths(sim)
            paths.source, paths.file_path = source, source.file_path
        return sim

    def record_file(self, sim: Simulation, path: Path, is_modified: bool = False) -> None:
        """Note that `sim` was opened from or saved to `path`. Its owning thread must call this."""
        paths = self._get_paths(sim)
        paths.file_path = path = path.absolute()
        if not is_modified:
            self.release_run(paths)
            paths.latest_path, paths.version, paths.step = path, _get_version(sim), sim.steps

    def _get_paths(self, sim: Simulation) -> RunPaths:
        if sim not in self._paths:
            self._paths[sim] = RunPaths(self._store.create_path())
        return self._paths[sim]

    def _save_if_due(self, sim: Simulation) -> None:
        self._track_run(sim)
        if not self._is_writing and time.monotonic() >= self._next_save_time:
            self._save_current_run()

    def _track_run(self, sim: Simulation | None) -> None:
        if sim is not self._sim:
            self._save_current_run()
            self._sim, self.current_paths = sim, None if sim is None else self._get_paths(sim)
            self._next_save_time = time.monotonic() + MIN_INTERVAL_SECONDS

    def _save_current_run(self, include_step: bool = False) -> None:
        """With `include_step`, an autosaved run is also saved if only its current step changed."""
        if (sim := self._sim) is None or not (sim.last_step or len(sim.list_branches()) > 1):
            return
        paths, version = self._get_paths(sim), _get_version(sim)
        has_moved = (
            include_step and paths.step != sim.steps and paths.latest_path != paths.file_path
        )
        was_deleted = paths.latest_path is not None and not os.path.isfile(paths.latest_path)  # noqa: PTH113
        if version != paths.version or has_moved or was_deleted:
            paths.version, paths.step = version, sim.steps
            run_copy = _copy_run(sim)
            with self._lock:
                self.unsaved_runs[paths] = run_copy
        if self.unsaved_runs:
            self._is_writing = True
            self._writer.submit(self._write_unsaved_runs)

    # The method below runs on the writer thread.

    def _write_unsaved_runs(self) -> None:
        start_time = time.monotonic()
        with self._lock:
            pending = list(self.unsaved_runs.items())
        for paths, run_copy in pending:
            try:
                self._store.write_run(paths.autosave_path, *run_copy, paths.file_path)
            except Exception as error:
                self.error = error
                self.failed.emit()
                continue
            source, paths.source, paths.latest_path = paths.source, None, paths.autosave_path
            # The source is superseded, unless its own window has since saved later steps to it.
            if source is not None and source == self._store.find_run(source.path):
                self._store.delete_run(source.path)
            with self._lock:
                if self.unsaved_runs.get(paths) is run_copy:
                    del self.unsaved_runs[paths]
            self.saved.emit()
        interval = (time.monotonic() - start_time) / MAX_TIME_FRACTION
        self._next_save_time = time.monotonic() + max(interval, MIN_INTERVAL_SECONDS)
        self._is_writing = False

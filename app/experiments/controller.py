"""Runs, opens and saves the window's experiment on a background thread."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import platformdirs
from PySide6.QtCore import QObject, Signal

from mazemind.app.toolkit.background_task import BackgroundTask, TaskCancelledError
from mazemind.app.toolkit.preferences import Preference, set_preferences
from mazemind.engine.experiments import Experiment, Results, load_results, run_experiment
from mazemind.engine.experiments.statistics import AXES
from mazemind.engine.experiments.storage import REPORT_NAME, save_results, translate_write_errors
from mazemind.engine.experiments.summary import format_summary_row
from mazemind.engine.parallel.executor import WorkerPool

MIN_REFRESH_SECONDS = 0.5
MAX_REFRESH_FRACTION = 0.05  # of wall-clock time, for the statistics of a running experiment


class Activity(StrEnum):
    RUNNING = "Running"
    OPENING = "Opening"
    SAVING = "Saving"


def get_experiments_directory() -> Path:
    return platformdirs.user_data_path("mazemind") / "experiments"


class ExperimentController(QObject):
    """Holds one experiment, and performs one activity at a time."""

    changed = Signal()  # `results` or `activity` changed
    progressed = Signal(int)  # the number of finished runs
    saved = Signal(object)  # the output directory
    report_written = Signal(object)  # its path
    failed = Signal(object)  # an exception

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.results: Results | None = None  # never mutated; its statistics are precomputed
        self.directory: Path | None = None
        self.activity: Activity | None = None
        self._stop_event = threading.Event()
        self._task = BackgroundTask(self)
        self._task.progressed.connect(self._on_progress)
        self._task.succeeded.connect(self._on_finished)
        self._task.failed.connect(self._on_finished)

    @property
    def is_stoppable(self) -> bool:
        return self.activity in (Activity.RUNNING, Activity.SAVING)

    def start_experiment(self, experiment: Experiment, directory: Path | None = None) -> None:
        """Perform the runs that `directory` lacks. None creates a new directory."""
        self._start_activity(Activity.RUNNING, partial(self._run_experiment, experiment, directory))

    def open_experiment(self, path: Path) -> None:
        """`path` is an experiment directory or its manifest."""
        directory = path.parent if path.is_file() else path
        self._start_activity(
            Activity.OPENING, lambda: self._publish_results(load_results(path), directory)
        )

    def save_experiment(self, directory: Path) -> None:
        if (results := self.results) is not None:
            self._start_activity(Activity.SAVING, partial(self._save_results, results, directory))

    def write_report(self) -> None:
        """Write the report, the tables and the figures to the experiment's own directory."""
        if (results := self.results) is not None and (directory := self.directory) is not None:
            self._start_activity(Activity.SAVING, partial(self._write_report, results, directory))

    def stop_experiment(self) -> None:
        """Terminate the workers. Finished runs are kept."""
        self._stop_event.set()

    def shut_down(self) -> None:
        self._task.shut_down()

    def _start_activity(self, activity: Activity, function: Callable[[], object]) -> None:
        self._stop_event.clear()
        self.activity = activity
        self.changed.emit()
        self._task.submit(function)

    def _on_progress(self, update: tuple[Results, Path] | int | None) -> None:
        if isinstance(update, int):
            self.progressed.emit(update)
        elif update is not None:
            self.results, directory = update
            if directory != self.directory:
                set_preferences({Preference.EXPERIMENT: str(directory.absolute())})
            self.directory = directory
            self.changed.emit()

    def _on_finished(self, outcome: object) -> None:
        self.activity = None
        self.changed.emit()
        if isinstance(outcome, Path) and outcome.is_file():
            self.report_written.emit(outcome)
        elif isinstance(outcome, Path):
            self.saved.emit(outcome)
        elif isinstance(outcome, Exception) and not isinstance(outcome, TaskCancelledError):
            self.failed.emit(outcome)

    # The following methods run on the task's thread.

    def _run_experiment(self, experiment: Experiment, directory: Path | None) -> Path | None:
        directory = directory or _create_directory()
        latest: Results | None = None
        refresh_time, published_count = 0.0, -1

        def on_progress(results: Results) -> None:
            nonlocal latest, refresh_time, published_count
            latest, start_time = results, time.perf_counter()
            self._check_cancelled(finished_count := len(results.finished_runs))
            if start_time >= refresh_time and finished_count != published_count:
                published_count = finished_count
                self._publish_results(results, directory)
                elapsed = time.perf_counter() - start_time
                refresh_time = start_time + max(MIN_REFRESH_SECONDS, elapsed / MAX_REFRESH_FRACTION)

        try:
            results = run_experiment(
                experiment, directory, on_progress=on_progress, background=True
            )
        finally:
            if latest is not None:
                self._publish_results(latest, directory)
        is_default_location = directory.parent == get_experiments_directory()
        return None if is_default_location else self._save_results(results, directory)

    def _save_results(self, results: Results, directory: Path) -> Path:
        with WorkerPool(background=True, poll_callback=self._check_cancelled) as pool:
            pool.start_workers(len(results.experiment.mazes), can_fork=False)
            save_results(results, directory, pool=pool)
        self._task.report_progress((results, directory))
        return directory

    def _write_report(self, results: Results, directory: Path) -> Path:
        """The report is always rendered anew: a stored one could be anyone's HTML."""
        return self._save_results(results, directory) / REPORT_NAME

    def _publish_results(self, live: Results, directory: Path) -> None:
        """Send the GUI thread a copy of `live` whose cached statistics are filled."""
        runs, references = dict(live.finished_runs), dict(live.references)
        results = replace(live, finished_runs=runs, references=references)
        for group in results.groups:
            self._task.raise_if_cancelled()
            format_summary_row(group)
            for axis in AXES:
                group.get_curve(axis)
            for score in group.scores:
                group.get_curve("steps", score)
        self._task.report_progress((results, directory))

    def _check_cancelled(self, finished_count: int | None = None) -> None:
        self._task.report_progress(finished_count)
        if self._stop_event.is_set():
            raise TaskCancelledError


def _create_directory() -> Path:
    with translate_write_errors(parent := get_experiments_directory()):
        parent.mkdir(parents=True, exist_ok=True)
        return Path(mkdtemp(prefix=time.strftime("%Y-%m-%d-%H%M%S-"), dir=parent))

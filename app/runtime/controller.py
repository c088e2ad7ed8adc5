"""The GUI thread's interface to the simulation on the worker thread."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from mazemind.app.runtime.snapshot import RunSnapshot
from mazemind.app.runtime.worker import Callback, Query, Worker
from mazemind.engine.simulation.group import SimulationGroup
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.targets import Target


class Subscription(QObject):
    """Re-evaluates `query` after each simulation change. Suspended while `widget` is hidden."""

    def __init__(self, query: Query[Any], worker: Worker, widget: QWidget | None) -> None:
        super().__init__(widget)
        self._query, self._worker, self._widget = query, worker, widget
        self._is_enabled = True
        if widget is not None:
            query.is_active = widget.isVisible()
            widget.installEventFilter(self)

    def refresh(self) -> None:
        """Re-evaluate the query, because an input other than the simulation has changed."""
        self._worker.enqueue_call(self._query.invalidate_result)

    def set_enabled(self, is_enabled: bool) -> None:
        self._is_enabled = is_enabled
        self._update_activity(self._widget is None or self._widget.isVisible())

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Show, QEvent.Type.Hide):
            self._update_activity(event.type() == QEvent.Type.Show)
        return False

    def _update_activity(self, is_visible: bool) -> None:
        self._query.is_active = is_visible and self._is_enabled
        self.refresh()


class Controller(QObject):
    """Sends commands to the worker. Signals and callbacks arrive on the GUI thread."""

    snapshot_changed = Signal(object)  # a RunSnapshot
    run_cleared = Signal()  # there is no simulation
    message_posted = Signal(str)
    failed = Signal(object)  # an exception
    _posted = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.snapshot: RunSnapshot | None = None
        self.group_command_count = 0  # commands sent up to the latest `modify_group`
        self._command_count = 0
        self._latest_seek_step: int | None = None
        self._is_shut_down = False
        self._subscriptions: list[Subscription] = []
        self._posted.connect(self._invoke_callback, Qt.ConnectionType.QueuedConnection)
        self._worker = Worker(
            self._posted.emit, self._on_snapshot, self.message_posted.emit, self.failed.emit
        )

    @property
    def is_synchronized(self) -> bool:
        """Whether `snapshot` reflects every command sent so far."""
        return self.snapshot is not None and self.snapshot.command_count == self._command_count

    def shut_down(self) -> None:
        self._is_shut_down = True
        self._worker.shut_down()

    def subscribe[T](
        self,
        query: Callable[[Simulation], T],
        callback: Callable[[T], object],
        widget: QWidget | None = None,
        interval: float = 0.1,
    ) -> Subscription:
        """Evaluate `query(sim)` on the worker after each change, and pass `callback` the result.

        The result must not alias arrays that the simulation mutates. During playback, results are
        at least `interval` seconds apart, and further apart if `query` is slow.
        """
        worker_query = Query(query, callback, interval)
        self._subscriptions.append(subscription := Subscription(worker_query, self._worker, widget))
        self._worker.enqueue_call(partial(self._worker.queries.append, worker_query))
        return subscription

    def subscribe_to_group[T](
        self,
        query: Callable[[SimulationGroup], T],
        callback: Callable[[T], object],
        widget: QWidget | None = None,
        interval: float = 0.1,
    ) -> Subscription:
        """Like `subscribe`, for a query about all compared runs."""

        def query_group(sim: Simulation) -> T:
            assert self._worker.group is not None  # it contains `sim`
            return query(self._worker.group)

        return self.subscribe(query_group, callback, widget, interval)

    def modify_group(self, function: Callable[[SimulationGroup], object]) -> None:
        """Call `function` on the worker, if there is a run, to add, remove or select runs."""
        self._send_command(partial(self._worker.modify_group, function))
        self.group_command_count = self._command_count

    def submit[T](
        self,
        function: Callable[[Simulation], T],
        on_success: Callable[[T], object],
        on_no_run: Callback = lambda: None,
    ) -> None:
        """Evaluate `function(sim)` once on the worker, and pass `on_success` the result."""

        def run_command() -> None:
            sim = self._worker.sim
            self._posted.emit(on_no_run if sim is None else partial(on_success, function(sim)))

        self._send_command(run_command)

    def replace_simulation(
        self,
        function: Callable[[Simulation | None], Simulation | None],
        on_success: Callback = lambda: None,
    ) -> None:
        """Replace the simulation with `function(sim)`, evaluated on the worker."""

        def run_command() -> None:
            if (sim := function(self._worker.sim)) is not self._worker.sim:
                self._worker.replace_simulation(sim)
            self._posted.emit(on_success)

        self._send_command(run_command)

    def play(self) -> None:
        self._send_command(self._worker.start_playback)

    def pause(self) -> None:
        self._send_command(self._worker.stop_playback)

    def set_speed(self, steps_per_second: float | None) -> None:
        """None selects the maximum speed."""
        self._worker.enqueue_call(partial(self._worker.set_speed, steps_per_second))

    def step_by(self, offset: int = 1) -> None:
        """Pause, then advance by `offset` steps, or rewind if it is negative."""
        self._pause_and_call(
            lambda sim: self._worker.handle_stop_reason(
                sim.run(offset) if offset > 0 else sim.seek(max(sim.steps + offset, 0))
            )
        )

    def seek(self, step: int) -> None:
        """Pause, then seek to a recorded step. A later request supersedes a queued one."""
        self._latest_seek_step = step
        self._pause_and_call(
            lambda sim: step == self._latest_seek_step and sim.seek(min(step, sim.last_step))
        )

    def run_to_target(self, target: Target, backward: bool = False) -> None:
        if backward:
            self._pause_and_call(partial(self._worker.rewind_to_target, target))
        else:
            self._send_command(partial(self._worker.start_playback, target))

    def run_to_step(self, step: int) -> None:
        """Run at maximum speed to a later step. `pause` interrupts it."""
        self._send_command(partial(self._worker.start_playback, last_step=step))

    def _pause_and_call(self, function: Callable[[Simulation], object]) -> None:
        self.pause()
        self._send_command(lambda: self._worker.sim and function(self._worker.sim))

    def _send_command(self, command: Callback) -> None:
        self._command_count += 1
        self._worker.enqueue_call(partial(self._worker.execute_command, command))

    def _invoke_callback(self, callback: Callback) -> None:
        if not self._is_shut_down:
            callback()

    def _on_snapshot(self, snapshot: RunSnapshot | None) -> None:
        self.snapshot = snapshot
        try:
            if snapshot is None:
                self.run_cleared.emit()
            else:
                self.snapshot_changed.emit(snapshot)
        finally:
            self._worker.enqueue_call(self._worker.acknowledge_snapshot)

"""The thread that owns the simulations. This module does not use Qt."""

import math
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

from mazemind.app.runtime.snapshot import RunSnapshot, create_group_snapshot
from mazemind.app.toolkit.thread_priority import SIMULATION_NICENESS, lower_thread_priority
from mazemind.engine.interaction.loop import StopReason
from mazemind.engine.simulation.group import SimulationGroup
from mazemind.engine.simulation.simulation import Simulation, describe_stop_reason
from mazemind.engine.simulation.time_slicing import TimeSlicer
from mazemind.engine.targets import Target

SNAPSHOT_INTERVAL_SECONDS = 1 / 50
SLICE_SECONDS = 0.008
QUERY_TIME_FRACTION = 0.05  # the budget of each query during playback
MAX_QUERIES_PER_FRAME = 3  # during playback, so that the panels repaint in different frames
MIN_SEARCH_STEPS = 200_000  # a search for a target adds at most max(this, last_step) steps

type Callback = Callable[[], object]


@dataclass(eq=False)
class Query[T]:
    """`function` is evaluated after each simulation change, and `callback` gets its result."""

    function: Callable[[Simulation], T]
    callback: Callable[[T], object]
    interval: float  # minimum seconds between evaluations during playback
    is_active: bool = True
    is_stale: bool = True
    next_time: float = 0.0

    def invalidate_result(self) -> None:
        self.is_stale, self.next_time = True, 0.0


@dataclass
class PlaybackState:
    until: Target | None = None
    last_step: int | None = None  # None plays indefinitely, at the worker's speed
    step_credit: float = 1.0  # steps that the speed allows and that have not been taken
    credit_time: float = 0.0  # when `step_credit` was last updated


class Worker:
    """Executes commands in order, steps the simulation between them, and publishes snapshots.

    `post` schedules a call on the GUI thread. That thread may call only `enqueue_call` and
    `shut_down`; every other method runs on the worker thread.
    """

    def __init__(
        self,
        post: Callable[[Callback], None],
        on_snapshot: Callable[[RunSnapshot | None], object],
        on_message: Callable[[str], object],
        on_error: Callable[[Exception], object],
    ) -> None:
        self.group: SimulationGroup | None = None
        self._suspended_group: SimulationGroup | None = None  # while there is no run
        self.queries: list[Query[Any]] = []
        self._speed: float | None = None
        self._playback: PlaybackState | None = None
        self._post, self._on_snapshot = post, on_snapshot
        self._on_message, self._on_error = on_message, on_error
        self._queue: queue.SimpleQueue[Callback | None] = queue.SimpleQueue()
        self._slicer = TimeSlicer(SLICE_SECONDS)
        self._run_id = self._command_count = 0
        self._is_dirty = self._is_snapshot_pending = False
        self._next_snapshot_time = 0.0
        self._rate, self._rate_time, self._rate_step = 0.0, 0.0, 0  # measured steps per second
        self._thread = threading.Thread(target=self._process_queue, name="simulation", daemon=True)
        self._thread.start()

    @property
    def sim(self) -> Simulation | None:
        """The selected run, which commands and queries refer to."""
        return None if self.group is None else self.group.selected

    def enqueue_call(self, function: Callback) -> None:
        self._queue.put(function)

    def shut_down(self, timeout: float = 30) -> None:
        """Wait up to `timeout` seconds for the thread to finish the queued calls and exit."""
        self._queue.put(None)
        self._thread.join(timeout)

    def acknowledge_snapshot(self) -> None:
        self._is_snapshot_pending = False

    def set_speed(self, steps_per_second: float | None) -> None:
        self._speed = steps_per_second

    def execute_command(self, command: Callback) -> None:
        self._command_count += 1
        self._mark_dirty()
        try:
            command()
        finally:
            if self.group:
                self.group.follow_selected()

    def replace_simulation(self, sim: Simulation | None) -> None:
        """Replace the selected run. With None, any compared runs wait for its replacement."""
        self._playback, self._slicer = None, TimeSlicer(SLICE_SECONDS)
        self._run_id += 1
        group = self.group or self._suspended_group
        if sim is None:
            self.group, self._suspended_group = None, group
        else:
            self.group, self._suspended_group = group or SimulationGroup(sim), None
            self.group.replace_selected(sim)

    def modify_group(self, function: Callable[[SimulationGroup], object]) -> None:
        """Call `function`, which may add, remove or select runs. Only plain playback continues."""
        if (group := self.group) is not None:
            selected, run_count = group.selected, len(group.members)
            function(group)
            if len(group.members) != run_count:
                self._slicer = TimeSlicer(SLICE_SECONDS)
            if group.selected is not selected:
                self._run_id += 1
                if self._playback and self._playback.until:
                    self.stop_playback()

    @property
    def _is_catching_up(self) -> bool:
        return self.group is not None and not self.group.is_synchronized

    def start_playback(self, until: Target | None = None, last_step: int | None = None) -> None:
        """Play at the set speed, or run at maximum speed to `until` or `last_step`."""
        if (sim := self.sim) is not None and last_step != sim.steps:
            if until is not None:
                last_step = sim.last_step + max(MIN_SEARCH_STEPS, sim.last_step)
            now = time.perf_counter()
            self._playback = PlaybackState(until, last_step, credit_time=now)
            self._rate, self._rate_time, self._rate_step = 0.0, now, sim.steps

    def stop_playback(self, message: str = "") -> None:
        self._playback = None
        if message:
            self._post(partial(self._on_message, message))

    def rewind_to_target(self, until: Target, sim: Simulation) -> None:
        if not sim.back(until):
            self.stop_playback("No earlier match in this run.")

    def handle_stop_reason(self, reason: StopReason) -> None:
        if reason in (StopReason.TRAPPED, StopReason.STEP_LIMIT):
            self.stop_playback(describe_stop_reason(reason))

    def _process_queue(self) -> None:
        lower_thread_priority(SIMULATION_NICENESS)
        while True:
            try:
                function = self._queue.get(timeout=self._compute_timeout())
            except queue.Empty:
                function = self._advance_and_publish
            if function is None:
                return
            try:
                function()
            except Exception as error:
                self._playback = None
                self._post(partial(self._on_error, error))

    def _compute_timeout(self) -> float | None:
        """Return the seconds until the next step, snapshot or query is due, or None if none is."""
        timeouts, playback = [], self._playback
        if self._is_catching_up or (playback and (playback.last_step or self._speed is None)):
            return 0
        if playback and self._speed:
            timeouts.append(min((1 - playback.step_credit) / self._speed, 0.1))
        if not self._is_snapshot_pending and (self._is_dirty or self._get_due_queries()):
            timeouts.append(self._next_snapshot_time - time.perf_counter() if playback else 0)
        return max(min(timeouts), 0.002 if playback else 0) if timeouts else None

    def _advance_and_publish(self) -> None:
        if self.group and self._is_catching_up:
            self._mark_dirty()
            self.group.synchronize_slice()
        elif self.group and self._playback:
            self._advance_playback(self.group, self._playback)
        is_throttled = (
            self._playback or self._is_catching_up
        ) and time.perf_counter() < self._next_snapshot_time
        if self._is_snapshot_pending or is_throttled:
            return
        if self._is_dirty:
            self._publish_snapshot()
        queries = self._get_due_queries()
        if self._playback:
            queries = sorted(queries, key=attrgetter("next_time"))[:MAX_QUERIES_PER_FRAME]
        for query in queries:
            if self.sim and self._queue.empty():
                self._evaluate_query(query, self.sim)

    def _advance_playback(self, group: SimulationGroup, playback: PlaybackState) -> None:
        sim = group.selected
        now, first_step = time.perf_counter(), sim.steps
        if playback.last_step is not None:
            step_count = playback.last_step - first_step
        elif self._speed is None:
            step_count = 2**31
        else:
            credit = playback.step_credit + (now - playback.credit_time) * self._speed
            playback.step_credit = min(credit, 1 + self._speed / 10)  # no burst after a stall
            step_count = int(playback.step_credit)
        playback.credit_time = now
        if not step_count:
            return
        self._mark_dirty()
        reason = self._slicer.run_slice(group, step_count, until=playback.until)
        playback.step_credit = max(playback.step_credit - (sim.steps - first_step), 0)
        self.handle_stop_reason(reason)
        if reason == StopReason.TARGET:
            self.stop_playback()
        elif sim.steps == playback.last_step:
            message = f"No match by step {sim.steps:,}. Repeat the command to search further."
            self.stop_playback(message if playback.until else "")
        if (elapsed := now - self._rate_time) > 0.5:
            self._rate = (first_step - self._rate_step) / elapsed
            self._rate_time, self._rate_step = now, first_step

    def _mark_dirty(self) -> None:
        self._is_dirty = True
        for query in self.queries:
            query.is_stale = True

    def _publish_snapshot(self) -> None:
        self._is_dirty = False
        self._next_snapshot_time = time.perf_counter() + SNAPSHOT_INTERVAL_SECONDS
        status = self._run_id, self._command_count, self._playback is not None, self._rate
        snapshot = None if self.group is None else create_group_snapshot(self.group, *status)
        self._is_snapshot_pending = True
        self._post(partial(self._on_snapshot, snapshot))

    def _get_due_queries(self) -> list[Query[Any]]:
        now = time.perf_counter() if self._playback or self._is_catching_up else math.inf
        queries = self.queries if self.sim else []
        return [q for q in queries if q.is_active and q.is_stale and q.next_time <= now]

    def _evaluate_query[T](self, query: Query[T], sim: Simulation) -> None:
        query.is_stale, start_time = False, time.perf_counter()
        self._post(partial(query.callback, query.function(sim)))
        elapsed = time.perf_counter() - start_time
        query.next_time = start_time + max(query.interval, elapsed / QUERY_TIME_FRACTION)

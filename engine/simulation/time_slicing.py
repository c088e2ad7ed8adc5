"""Runs a simulation in slices of roughly equal duration, so that the caller stays responsive."""

import time
from typing import Protocol

from mazemind.engine.interaction.loop import StopReason
from mazemind.engine.targets import Target


class Runnable(Protocol):
    """A `Simulation` or a `SimulationGroup`."""

    @property
    def steps(self) -> int: ...

    def run(
        self, steps: int, episodes: int | None, until: Target | None, /, *, deadline: float
    ) -> StopReason: ...


class TimeSlicer:
    """Adapts the number of steps per slice. Slicing never changes a run's result."""

    def __init__(self, slice_seconds: float) -> None:
        self._slice_seconds = slice_seconds
        self._slice_steps = 16

    def run_slice(
        self, sim: Runnable, steps: int, episodes: int | None = None, until: Target | None = None
    ) -> StopReason:
        """Call `sim.run` for at most one slice."""
        start_step, start_time, limit = sim.steps, time.perf_counter(), self._slice_steps
        deadline = start_time + self._slice_seconds  # the cost of maintenance is not predictable
        reason = sim.run(min(steps, limit), episodes, until, deadline=deadline)
        elapsed_seconds = time.perf_counter() - start_time
        estimate = (sim.steps - start_step) * self._slice_seconds / (elapsed_seconds + 1e-6)
        if estimate > limit or elapsed_seconds > self._slice_seconds:
            self._slice_steps = int(max(1, limit / 2, min(estimate, 4 * limit)))
        return reason

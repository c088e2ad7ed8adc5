"""A deadline ends a call after maintenance, and never changes a run."""

import numpy as np
import pytest

from mazemind.engine import Simulation
from mazemind.engine.interaction.loop import StopReason
from mazemind.engine.simulation import replay
from mazemind.engine.simulation.time_slicing import TimeSlicer
from support.simulations import get_run_state, run_simulation


@pytest.mark.parametrize("agent", ["usm-plus", "mapper"])
def test_expired_deadlines_do_not_change_a_run(agent):
    sim, slicer = Simulation("cheese", agent), TimeSlicer(0)
    assert sim.run(1500, deadline=0) == StopReason.COMPLETED
    assert 0 < sim.steps < 1500
    while sim.steps < 1500:
        assert slicer.run_slice(sim, 1500 - sim.steps) == StopReason.COMPLETED
    np.testing.assert_equal(
        get_run_state(sim), get_run_state(run_simulation("cheese", agent, 1500))
    )


def test_expired_deadline_is_not_the_step_limit():
    assert Simulation("cheese", "mapper").run(2**31, deadline=0) == StopReason.COMPLETED


def test_step_back_after_a_seek_repeats_no_maintenance(monkeypatch):
    monkeypatch.setattr(replay, "CACHE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(replay, "MIN_CACHE_COST_RATIO", 0)
    sim = run_simulation("cheese", "mapper", 500)
    revision_step = sim.marks[0].step
    sim.seek(revision_step + 2)
    monkeypatch.setattr(sim.agent, "run_maintenance", lambda: pytest.fail("repeated maintenance"))
    sim.seek(revision_step + 1)
    assert sim.steps == revision_step + 1

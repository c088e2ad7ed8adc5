"""Scheduling priorities, so that the GUI thread preempts the others when cores are scarce."""

import os
import sys

SIMULATION_NICENESS, BACKGROUND_NICENESS = 5, 10


def lower_thread_priority(niceness: int = BACKGROUND_NICENESS) -> None:
    """Add `niceness` to the calling thread. Threads and processes that it starts inherit it."""
    if sys.platform == "linux":  # elsewhere, niceness applies to the whole process
        os.nice(niceness)

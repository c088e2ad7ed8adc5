import sys
import threading

import pytest

from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.thread_priority import BACKGROUND_NICENESS


@pytest.fixture
def task(qapp):
    task = BackgroundTask()
    yield task
    task.shut_down()


def test_only_latest_result_is_delivered_on_gui_thread(qtbot, task):
    release_event, calls, results = threading.Event(), [], []
    task.succeeded.connect(lambda result: results.append((result, threading.current_thread())))
    task.submit(release_event.wait)
    for number in range(3):
        task.submit(lambda n: calls.append(n) or n, number)
    release_event.set()
    qtbot.waitUntil(lambda: not task.is_busy)
    assert (calls[-1], results) == (2, [(2, threading.main_thread())])


def test_exception_is_emitted_as_failed(qtbot, task):
    with qtbot.waitSignal(task.failed) as failure:
        task.submit(int, "x")
    assert isinstance(failure.args[0], ValueError)


def test_shut_down_cancels_at_report_progress(qtbot, task):
    def report_forever():
        while not threading.Event().wait(0.001):
            task.report_progress(0.5)

    with qtbot.waitSignal(task.progressed):
        task.submit(report_forever)
    with qtbot.assertNotEmitted(task.failed, wait=10):
        task.shut_down()
    assert not task.is_busy


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a niceness for each thread")
def test_task_thread_lowers_its_priority(qtbot, task, niceness_increments):
    with qtbot.waitSignal(task.succeeded):
        task.submit(int)
    assert niceness_increments == [BACKGROUND_NICENESS]

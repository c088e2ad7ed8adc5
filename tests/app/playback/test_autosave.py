import errno
import os

import pytest

from mazemind.app.playback import autosave, recent_runs
from mazemind.app.runtime.kernel_compiler import KernelCompiler
from mazemind.engine import load_maze, load_run, save_maze, warmup
from mazemind.engine.maze.model import CellType
from support.simulations import run_simulation, with_cell

TIMEOUT_MS = 60_000


def run_to_step(workbench, qtbot, step):
    workbench.session.call_when_runnable(lambda: workbench.controller.run_to_step(step))
    wait_for_step(workbench, qtbot, step)


def wait_for_step(workbench, qtbot, step):
    controller = workbench.controller
    qtbot.waitUntil(
        lambda: controller.is_synchronized and controller.snapshot.step == step, timeout=TIMEOUT_MS
    )


def list_saved_steps(workbench):
    runs = workbench.playback.run_files.store.list_runs()
    return sorted(load_run(run.path).steps for run in runs)


def relaunch(workbench_factory):
    workbench = workbench_factory()
    workbench.playback.run_files.reopen_last_session(workbench.editor.offer_recovery)
    return workbench


@pytest.fixture
def full_disk(monkeypatch, tmp_path):
    """Every write fails, except to `tmp_path`."""
    replace = os.replace

    def replace_unless_full(source, target):
        if not target.is_relative_to(tmp_path):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_unless_full)


def test_paused_run_is_saved_without_closing(workbench_factory, qtbot, monkeypatch):
    monkeypatch.setattr(autosave, "MIN_INTERVAL_SECONDS", 0.1)
    run_to_step(workbench := workbench_factory(), qtbot, 321)
    qtbot.waitUntil(lambda: list_saved_steps(workbench) == [321], timeout=TIMEOUT_MS)


def test_reset_and_quit_keeps_run(workbench, driver, workbench_factory, qtbot):
    run_to_step(workbench, qtbot, 321)
    cell = workbench.controller.snapshot.cell
    driver.press_keys("Ctrl+R")
    assert workbench.window.close()
    relaunched = workbench_factory()
    menu = relaunched.playback.run_files.recent_menu
    menu.aboutToShow.emit()
    (action,) = menu.actions()
    assert "usm-plus, seed 0, 321 steps" in action.text()
    action.trigger()
    wait_for_step(relaunched, qtbot, 321)
    assert relaunched.controller.snapshot.cell == cell
    run_to_step(relaunched, qtbot, 400)
    assert relaunched.window.close()
    assert list_saved_steps(relaunched) == [400]


def test_run_replaced_by_invalid_maze_is_saved(workbench, driver, qtbot):
    run_to_step(workbench, qtbot, 50)
    driver.open_maze("... ...")
    qtbot.waitUntil(lambda: list_saved_steps(workbench) == [50], timeout=TIMEOUT_MS)


def test_each_window_keeps_its_run(workbench_factory, qtbot):
    first, second = workbench_factory(), workbench_factory()
    run_to_step(first, qtbot, 100)
    run_to_step(second, qtbot, 7)
    assert first.window.close()
    second.window.shut_down()  # as on SIGTERM
    assert list_saved_steps(first) == [7, 100]


def test_continuing_older_version_keeps_later_steps(workbench_factory, qtbot, monkeypatch):
    monkeypatch.setattr(autosave, "MIN_INTERVAL_SECONDS", 3600)
    workbench = workbench_factory()
    run_files = workbench.playback.run_files
    run_to_step(workbench, qtbot, 100)
    assert run_files.autosaver.flush_runs()
    run_to_step(workbench, qtbot, 500)
    run_files.open_run_file(run_files.store.list_runs()[0].path)
    wait_for_step(workbench, qtbot, 100)
    run_to_step(workbench, qtbot, 110)
    assert workbench.window.close()
    assert list_saved_steps(workbench) == [110, 500]


def test_oldest_run_is_deleted(workbench, driver, qtbot, monkeypatch):
    monkeypatch.setattr(recent_runs, "MAX_RECENT_RUNS", 2)
    for step in (10, 20, 30):
        run_to_step(workbench, qtbot, step)
        assert workbench.playback.run_files.autosaver.flush_runs()
        driver.press_keys("Ctrl+R")
    assert list_saved_steps(workbench) == [20, 30]


def test_close_with_full_disk_asks(workbench, driver, qtbot, full_disk, tmp_path, monkeypatch):
    window, path = workbench.window, tmp_path / "rescued.mazerun"
    questions, answers = [], iter(["Cancel", "Save as…"])

    def answer_question(question, *choices):
        questions.append(question)
        return next(answers) if "Discard" in choices else "Not now"

    monkeypatch.setattr(window, "ask_question", answer_question)
    monkeypatch.setattr(window.file_dispatcher, "ask_save_path", lambda *_: path)
    run_to_step(workbench, qtbot, 321)
    assert not window.close()
    assert "No space left on device" in questions[-1] and "321 steps" in questions[-1]
    assert window.close()
    assert load_run(path).steps == 321


def test_failed_autosave_of_replaced_run_asks(
    workbench, driver, qtbot, full_disk, tmp_path, monkeypatch
):
    window, path = workbench.window, tmp_path / "rescued.mazerun"
    monkeypatch.setattr(window, "ask_question", lambda *_: "Save as…")
    monkeypatch.setattr(window.file_dispatcher, "ask_save_path", lambda *_: path)
    run_to_step(workbench, qtbot, 321)
    driver.press_keys("Ctrl+R")
    qtbot.waitUntil(path.exists, timeout=TIMEOUT_MS)
    assert load_run(path).steps == 321


def test_launch_reopens_maze_and_run_with_file_names(workbench, workbench_factory, qtbot, tmp_path):
    maze_path, run_path = tmp_path / "mine.maze", tmp_path / "alpha0.5.mazerun"
    save_maze(load_maze("cheese"), maze_path)
    run_simulation("cheese", steps=100).save(run_path)
    for path in maze_path, run_path:
        workbench.window.file_dispatcher.open_file(path)
    wait_for_step(workbench, qtbot, 100)
    run_to_step(workbench, qtbot, 150)
    assert workbench.window.close()
    wait_for_step(relaunched := relaunch(workbench_factory), qtbot, 150)
    autosaver = relaunched.playback.run_files.autosaver
    qtbot.waitUntil(lambda: autosaver.current_paths.file_path == run_path)
    assert (relaunched.document.path, load_run(run_path).steps) == (maze_path, 100)


@pytest.mark.parametrize(("played_steps", "expected_step"), [(0, 150), (20, 20)])
def test_launch_without_kernels_reopens_run_later_unless_played(
    workbench, workbench_factory, qtbot, monkeypatch, played_steps, expected_step
):
    run_to_step(workbench, qtbot, 150)
    assert workbench.window.close()
    relaunched, callbacks = workbench_factory(), []
    monkeypatch.setattr(warmup, "is_compiled", lambda job: False)
    monkeypatch.setattr(KernelCompiler, "call_when_compiled", lambda _, job, f: callbacks.append(f))
    relaunched.playback.run_files.reopen_last_session(relaunched.editor.offer_recovery)
    run_to_step(relaunched, qtbot, played_steps)
    assert relaunched.session.fallback.is_enabled
    for callback in callbacks:
        callback()
    qtbot.wait(100)
    wait_for_step(relaunched, qtbot, expected_step)


def test_launch_omits_discarded_edits(workbench, driver, workbench_factory, qtbot):
    workbench.document.open_maze(maze := load_maze("cheese"))
    run_to_step(workbench, qtbot, 50)
    workbench.document.commit_edit(with_cell(maze, (1, 1), CellType.GOAL), "goal")
    driver.queue_dialog_replies("Discard")
    assert workbench.window.close()
    wait_for_step(relaunched := relaunch(workbench_factory), qtbot, 0)
    assert (relaunched.document.maze, list_saved_steps(relaunched)) == (maze, [50])

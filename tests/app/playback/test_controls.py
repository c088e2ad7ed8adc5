import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from mazemind.app.runtime.session import AgentConfiguration
from mazemind.app.shell.identifiers import DockId
from mazemind.engine import Simulation, generate, load_maze
from support.simulations import get_run_state


@pytest.fixture(scope="module")
def reference_run():
    sim = Simulation(load_maze("world1"))
    sim.run(20_000)
    return sim


def test_window_run_matches_api_run(workbench, driver, wait_until_idle, qtbot):
    driver.press_keys(". . . G " + "] " * 8)
    wait_until_idle()
    driver.press_keys("Space")
    qtbot.waitUntil(lambda: workbench.controller.snapshot.step > 12_000, timeout=60_000)
    assert workbench.playback.controls.play_action.text() == "Pause"
    driver.press_keys("Space , , .")
    sim = Simulation(load_maze("world1"))
    sim.run(wait_until_idle().step)
    assert workbench.playback.controls.play_action.text() == "Play"
    with qtbot.waitCallback() as callback:
        workbench.controller.submit(get_run_state, callback)
    np.testing.assert_equal(callback.args[0], get_run_state(sim))
    assert f"Step {sim.steps:,}" in workbench.playback.status_bar.metrics_label.text()


def test_shortcuts_run_to_targets_in_both_directions(
    workbench, driver, wait_until_idle, reference_run
):
    def get_step_after(keys):
        driver.press_keys(keys)
        return wait_until_idle().step

    ends, split = np.cumsum(reference_run.episodes), reference_run.marks[0].step
    assert [get_step_after(key) for key in ("N", "G", "G", "Shift+G")] == [split, *ends[[0, 1, 0]]]
    assert [get_step_after(key) for key in ("Home", "End", "Home", "N")] == [0, ends[1], 0, split]
    assert [get_step_after(key) for key in (",", ".")] == [split - 1, split]
    cell = int(reference_run.trail.cell[50])
    visits = np.flatnonzero(reference_run.trail.cell[:20_000] == cell)
    workbench.view.select_cell(cell)
    assert get_step_after("Shift+V") == visits[visits < split][-1]
    assert get_step_after("Home") == 0 and get_step_after("V") == visits[visits > 0][0]


def test_failed_search_shows_status_message(workbench, driver, wait_until_idle):
    workbench.playback.agent_panel.agent_box.setCurrentText("random")
    driver.press_keys("G")
    assert wait_until_idle().step == 200_000
    assert "No match by step 200,000" in workbench.window.statusBar().currentMessage()
    assert "No goal yet after 200,000 steps" in workbench.playback.learning_curve.headline.text()


def test_minimum_speed_steps_once_immediately(workbench, driver, wait_until_idle, qtbot):
    driver.press_keys("[ " * 14 + "Space")
    qtbot.waitUntil(lambda: workbench.controller.snapshot.step > 0)
    driver.press_keys("Space")
    assert wait_until_idle().step < 10


def test_timeline_drag_seeks_and_snaps_to_markers(workbench, wait_until_idle, qtbot, reference_run):
    workbench.controller.run_to_step(20_000)
    wait_until_idle()
    slider, split = workbench.playback.timeline_bar.slider, reference_run.marks[0].step
    QTest.mousePress(slider, Qt.LeftButton, pos=QPoint(slider.width() - 20, 22))
    QTest.mouseMove(slider, QPoint(round(slider.get_x(0) + slider.get_x(20_000)) // 2, 22))
    QTest.mouseRelease(slider, Qt.LeftButton)
    snapshot = wait_until_idle()
    assert snapshot.step == pytest.approx(10_000, abs=20) and snapshot.last_step == 20_000
    assert snapshot.cell == reference_run.trail.cell[snapshot.step]

    def assert_click_snaps():
        QTest.mouseClick(slider, Qt.LeftButton, pos=QPoint(int(slider.get_x(split)) + 3, 9))
        assert wait_until_idle().step == split

    qtbot.waitUntil(assert_click_snaps)
    workbench.playback.timeline_bar.step_box.selectAll()
    QTest.keyClicks(workbench.playback.timeline_bar.step_box, "123\r")
    assert wait_until_idle().step == 123


def test_step_box_runs_past_last_step(workbench, wait_until_idle):
    workbench.playback.timeline_bar.step_box.selectAll()
    QTest.keyClicks(workbench.playback.timeline_bar.step_box, "700\r")
    assert wait_until_idle().step == 700


def test_next_split_is_disabled_for_agent_without_events(workbench, driver, wait_until_idle):
    workbench.window.get_dock(DockId.SPLIT_EXPLANATION).bring_to_front()
    workbench.playback.agent_panel.agent_box.setCurrentText("random")
    wait_until_idle()
    driver.press_keys("N")
    assert wait_until_idle().step == 0 and workbench.action_explanation.isVisible()


def test_hover_text_follows_agent(workbench, wait_until_idle, qtbot):
    view, hint = workbench.view, workbench.editor.hint_label
    view.set_hovered_cell(wait_until_idle().cell)
    assert "the agent is here" in hint.text()
    workbench.controller.run_to_step(100)
    assert wait_until_idle().cell != view.hovered_cell
    qtbot.waitUntil(lambda: "the agent is here" not in hint.text())


def test_space_plays_after_setting_is_entered(workbench, wait_until_idle, qtbot):
    workbench.window.get_dock(DockId.AGENT).bring_to_front()
    qtbot.waitUntil(
        (field := workbench.playback.agent_panel.settings_form.fields["window"]).isVisible
    )
    field.setFocus()
    QTest.keyClicks(field, "0\r")
    QTest.keyClick(workbench.window.windowHandle(), Qt.Key_Space)
    qtbot.waitUntil(lambda: workbench.controller.snapshot.step > 0)
    assert workbench.controller.snapshot.settings.window == 0


def test_hidden_button_returns_focus_to_view(workbench, wait_until_idle, qtbot):
    panel = workbench.playback.agent_panel
    workbench.window.get_dock(DockId.AGENT).bring_to_front()
    panel.agent_box.setCurrentText("q-learning")
    qtbot.waitUntil(panel.sensor_button.isVisible, timeout=60_000)
    position = panel.sensor_button.mapTo(workbench.window, QPoint(9, 9))
    QTest.mouseClick(workbench.window.windowHandle(), Qt.LeftButton, pos=position)
    qtbot.waitUntil(panel.sensor_button.isHidden)
    assert workbench.view.hasFocus()


def test_close_during_playback_stops_worker(workbench, driver, qtbot):
    driver.press_keys("] " * 14 + "Space")
    qtbot.waitUntil(lambda: workbench.controller.snapshot.step > 1000)
    assert workbench.window.close()  # leak_check fails if the thread is still running


def test_failed_episodes_count_and_trail_stays_in_its_layout(workbench, wait_until_idle):
    maze = generate("t-maze", length=2)
    (sim := Simulation(maze, "random")).run(episodes=20)
    assert sim.episode_count < 20
    workbench.session.replay_run(maze, AgentConfiguration.from_name("random"), sim.steps)
    assert not len(wait_until_idle().recent_transitions)
    assert "Episode 21 " in workbench.playback.status_bar.metrics_label.text()

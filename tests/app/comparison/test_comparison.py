from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from mazemind.app.shell.identifiers import DockId, Workspace
from mazemind.engine import Simulation, load_maze


@pytest.fixture
def wait_for_runs(workbench, wait_until_idle, qtbot):
    def get_runs():
        qtbot.waitUntil(lambda: all(r.progress == 1 for r in wait_until_idle().compared_runs))
        runs = workbench.controller.snapshot.compared_runs
        assert not any(run.error_message for run in runs)
        return runs

    return get_runs


@pytest.fixture
def page(workbench, wait_for_runs):
    """The Compare page with the default agent and Q-learning."""
    workbench.window.get_action("workspace_compare").trigger()
    QTest.mouseClick(workbench.comparison.suggestion_button, Qt.LeftButton)
    wait_for_runs()
    return workbench.comparison


def choose_menu_entry(page, text):
    page.add_menu.aboutToShow.emit()
    next(action for action in page.add_menu.actions() if text in action.text()).trigger()


def test_runs_step_and_seek_together_and_match_runs_alone(workbench, page, wait_for_runs, driver):
    workbench.controller.run_to_step(2000)
    wait_for_runs()
    choose_menu_entry(page, "random")
    workbench.controller.seek(1234)
    driver.trigger_action("step")
    runs = wait_for_runs()
    assert [tile.name for tile in page.tiles if tile.isVisible()] == [
        "usm-plus",
        "q-learning",
        "random",
    ]
    for run in runs:
        (alone := Simulation("world1", run.name)).run(1235)
        assert (run.snapshot.step, run.snapshot.last_step) == (1235, 2000)
        assert (run.snapshot.cell, run.snapshot.action) == (alone.cell, alone.action)


def test_click_selects_run_for_inspector_and_agent_panel(workbench, page, wait_for_runs):
    assert workbench.inspector.windowTitle() == "Suffix tree"
    QTest.mouseClick(page.tiles[1].view, Qt.LeftButton)
    wait_for_runs()
    assert workbench.playback.agent_selector.currentText() == "q-learning"
    assert workbench.inspector.windowTitle() != "Suffix tree"
    workbench.playback.agent_selector.setCurrentText("random")
    assert [run.name for run in wait_for_runs()] == ["usm-plus", "random"]
    QTest.mouseClick(page.tiles[1].remove_button, Qt.LeftButton)
    assert [run.name for run in wait_for_runs()] == ["usm-plus"]
    assert workbench.inspector.windowTitle() == "Suffix tree"


def test_maze_edits_and_new_mazes_apply_to_every_run(workbench, page, wait_for_runs, driver):
    workbench.controller.run_to_step(100)
    wait_for_runs()
    driver.document.commit_edit(maze := driver.document.maze.with_rules(slip=0.2), "slip")
    assert [(r.snapshot.maze, r.snapshot.step) for r in wait_for_runs()] == [(maze, 100)] * 2
    driver.open_maze("...")  # no goal, so there is no run
    driver.document.open_maze(maze := load_maze("cheese"))
    assert [(r.snapshot.maze, r.snapshot.last_step) for r in wait_for_runs()] == [(maze, 0)] * 2
    assert page.tiles[1].view.maze == maze


def test_edit_right_after_a_selection_copies_no_settings(workbench, page, wait_for_runs, driver):
    session = workbench.session
    page.controller.duplicate_selected()
    wait_for_runs()
    settings = session.configuration.settings.with_changes({"gamma": 0.5})
    session.set_configuration(replace(session.configuration, settings=settings))
    expected = [run.snapshot.settings for run in wait_for_runs()]
    assert expected[0] != expected[2] == settings
    page.controller.select_run(0)
    driver.document.commit_edit(driver.document.maze.with_rules(slip=0.2), "slip")
    assert [run.snapshot.settings for run in wait_for_runs()] == expected


def test_names_show_differing_settings_and_branches(workbench, page, wait_for_runs, qtbot):
    session, window = workbench.session, workbench.window
    choose_menu_entry(page, "other settings")
    wait_for_runs()
    assert window.workspaces.current is Workspace.COMPARE
    assert window.get_dock(DockId.AGENT).widget().isVisible()
    workbench.playback.agent_panel.settings_form.changed.emit(
        session.configuration.settings.with_changes({"gamma": 0.5})
    )
    assert wait_for_runs()[2].name == "usm-plus, gamma 0.5"
    workbench.controller.run_to_step(200)
    wait_for_runs()
    workbench.controller.seek(50)
    session.force_action((wait_for_runs()[2].snapshot.action + 1) % 4)
    qtbot.waitUntil(lambda: bool(page.add_menu._branches))
    choose_menu_entry(page, "Branch 1")
    names = [run.name for run in wait_for_runs()]
    assert names[2:] == ["usm-plus, gamma 0.5, branch 2", "usm-plus, gamma 0.5, branch 1"]
    assert not page.add_button.isEnabled()


def test_plot_and_overlays_show_every_run(workbench, page, wait_for_runs, driver, qtbot):
    driver.trigger_action("show_visits")
    workbench.controller.run_to_step(500)
    wait_for_runs()

    def assert_runs_are_shown():
        legend = [text.text for _, text in workbench.playback.learning_curve.plot.legend.items]
        for index, name in enumerate(("usm-plus", "q-learning")):
            assert any(text.startswith(f"{index + 1} {name}") for text in legend)
            (alone := Simulation("world1", name)).run(500)
            heatmap = workbench.overlays.compared[index].layers["visits"].data
            assert heatmap is not None
            assert set(heatmap.levels.nonzero()[0]) == set(alone.trail.cell[:500])

    qtbot.waitUntil(assert_runs_are_shown)

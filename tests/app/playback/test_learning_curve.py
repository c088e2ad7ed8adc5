import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from mazemind.app.playback.curve_data import MAX_POINT_COUNT, compute_curves, read_curves
from mazemind.engine import Simulation, load_maze
from mazemind.engine.environment.scores import Score


@pytest.fixture(scope="module")
def reference_run():
    sim = Simulation(load_maze("world1"))
    sim.run(20_000)
    return sim


def test_long_run_is_downsampled_with_both_endpoints(reference_run):
    curves, lengths = read_curves(reference_run), reference_run.episodes
    assert len(curves.episodes[0]) <= MAX_POINT_COUNT < len(lengths)
    means = curves.mean_line[1]
    assert (means[0], means[-1]) == (lengths[0], reference_run.steps_to_goal_curve[-1])


def test_downsampling_keeps_longest_episodes():
    lengths = np.array([425, 461, 16, 1100, 14, *[14] * 5000, 300, *[14] * 4000])
    curves = compute_curves(lengths.cumsum(), lengths, lengths.sum())
    assert [length for length in curves.episodes[1] if length > 16] == [425, 461, 1100, 300]
    assert np.nanmax(curves.mean_line[1]) == 1100


def test_unfinished_episode_is_separate_from_mean():
    sim = Simulation(load_maze("world1"), "random")
    sim.run(5000)
    curves = read_curves(sim)
    assert not curves.mean_line[0].size and curves.unfinished[1][-1] == 5000


def test_optimum_of_steps_says_that_it_avoids_pits(workbench, qtbot):
    service = workbench.analysis_service
    workbench.document.open_maze(load_maze("4x3"))
    qtbot.waitUntil(lambda: bool(service.analysis and not service.pending_scores), timeout=120_000)
    assert (
        service.get_optimum_line(Score.STEPS_TO_GOAL).label == "optimum 7.68 (never risking a pit)"
    )
    assert service.get_optimum_line(Score.RETURN).label == "optimum 0.745"


@pytest.mark.parametrize("is_log_scale", [True, False])
def test_optimum_is_plotted_and_click_seeks_to_episode(
    workbench, wait_until_idle, qtbot, reference_run, is_log_scale
):
    plot, ends = workbench.playback.learning_curve.plot, np.cumsum(reference_run.episodes)
    workbench.playback.learning_curve.log_axis.setChecked(is_log_scale)
    workbench.controller.run_to_step(6000)
    wait_until_idle()
    qtbot.waitUntil(lambda: plot.bound.yData is not None, timeout=60_000)
    qtbot.waitUntil(lambda: plot.viewRange()[0][1] > 6000)
    optimum = workbench.analysis_service.analysis.optimum
    assert plot.bound.getData()[1][0] == pytest.approx(
        np.log10(optimum) if is_log_scale else optimum
    )
    position = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(5000, 1)))
    QTest.mouseClick(plot.viewport(), Qt.LeftButton, pos=position)
    qtbot.waitUntil(lambda: wait_until_idle().step < 6000)
    assert wait_until_idle().step in ends and wait_until_idle().step == pytest.approx(5000, abs=60)


def test_task_with_pits_plots_return_against_optimal_value(workbench, wait_until_idle, qtbot):
    panel = workbench.playback.learning_curve
    workbench.document.open_maze(load_maze("4x3"))
    qtbot.waitUntil(lambda: panel.score_choice.currentText() == "Return", timeout=60_000)
    wait_until_idle()
    workbench.controller.run_to_step(3000)
    wait_until_idle()
    expected = Simulation("4x3")
    expected.run(3000)
    qtbot.waitUntil(
        lambda: f"Episodes: {expected.finished_episode_count}." in panel.headline.text()
    )
    assert panel.plot.mean_line.yData[-1] == pytest.approx(expected.scores.mean_return)
    qtbot.waitUntil(lambda: panel.plot.bound.yData is not None, timeout=120_000)
    qtbot.waitUntil(lambda: not workbench.analysis_service.pending_scores)
    assert panel.plot.bound.yData[0] == pytest.approx(0.7453, abs=1e-4)
    QTest.keyClick(panel.score_choice, Qt.Key_Down)
    qtbot.waitUntil(lambda: panel.plot.mean_line.yData is not None)
    assert panel.plot.mean_line.yData[-1] == pytest.approx(expected.scores.success_rate)


def test_comparison_line_persists_until_maze_changes(workbench, driver, wait_until_idle, qtbot):
    plot = workbench.playback.learning_curve.plot

    def run_agent(agent, steps):
        workbench.playback.agent_panel.agent_box.setCurrentText(agent)
        workbench.controller.run_to_step(steps)
        wait_until_idle()
        qtbot.waitUntil(lambda: plot.viewRange()[0][1] == pytest.approx(steps, rel=0.02))
        return [text.text for _, text in plot.legend.items]

    assert "random, no goal" not in run_agent("random", 500)
    qtbot.waitUntil(lambda: plot.bound.yData is not None, timeout=60_000)
    assert "random, no goal" in run_agent("usm", 2000)
    ramp = plot.comparison_ramps[1]
    assert plot.comparison_lines[1].xData is None
    assert ramp.opts["pen"].style() == Qt.PenStyle.DotLine
    assert (ramp.xData[-1], ramp.yData[-1]) == (500, 500)
    assert np.nanmin(ramp.yData) >= workbench.analysis_service.analysis.optimum
    driver.document.open_maze(load_maze("cheese"))
    assert "random, no goal" not in run_agent("usm", 1000)


def test_mean_line_breaks_across_outlier_episode():
    lengths = np.array([10, 10, 9000, 10])
    curves = compute_curves(lengths.cumsum(), lengths, 9030)
    np.testing.assert_array_equal(curves.mean_line[1], [10, 10, np.nan, 9000, 10])
    assert np.interp([120, 5020], *curves.unfinished) == pytest.approx([100, 5000])


def test_timeline_and_plot_share_step_axis(workbench, wait_until_idle, qtbot, reference_run):
    plot, slider = workbench.playback.learning_curve.plot, workbench.playback.timeline_bar.slider

    def assert_aligned():
        assert plot.viewRange()[0][1] == pytest.approx(20_000, rel=0.02)
        for step in (0, 7000, 20_000):
            point = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(step, 1)))
            plot_x = slider.mapFromGlobal(plot.mapToGlobal(point)).x()
            assert slider.get_x(step) == pytest.approx(plot_x, abs=1.5)

    workbench.controller.run_to_step(20_000)
    wait_until_idle()
    qtbot.waitUntil(assert_aligned)
    workbench.window.resize(1500, 800)
    qtbot.waitUntil(assert_aligned)
    assert plot.events.xData[0] == reference_run.marks[0].step
    assert set(plot.events.xData) <= {mark.step for mark in reference_run.marks}
    assert "Split" in [text.text for _, text in plot.legend.items]

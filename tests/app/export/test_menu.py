import json
import re
from functools import partial

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QSize

from mazemind.app.maze_view.rendering import paint_figure
from mazemind.app.shell.figure_export import Figure, render_figure
from mazemind.app.shell.identifiers import ActionId
from mazemind.app.toolkit import theme
from mazemind.engine import generate
from mazemind.engine.errors import MazemindError


def compute_color_fraction(image, color):
    return (np.asarray(image.convert("RGB")) == color.getRgb()[:3]).all(2).mean()


def test_actions_are_disabled_until_run_has_data(workbench, wait_until_idle, exporter):
    get_action = workbench.window.get_action
    actions = [get_action(f"export_{key}") for key in ("animation", "episodes_csv", "steps_csv")]
    assert exporter.open_menu().actions()[0] is get_action("export_grid_image")
    assert not any(action.isEnabled() for action in actions)
    workbench.controller.run_to_step(5000)
    wait_until_idle()
    exporter.open_menu()
    assert all(action.isEnabled() for action in actions)


def test_png_uses_light_theme_and_high_resolution(qtbot, workbench, trained_run, exporter):
    theme.set_theme_mode(theme.ThemeMode.DARK)
    plot = workbench.playback.learning_curve.plot
    qtbot.waitUntil(lambda: plot.mean_line.xData is not None)
    screen_state = plot.getPlotItem().geometry(), plot.mean_line.opts["pen"]

    path = exporter.trigger_export("export_grid_image", "grid.png")
    exporter.wait_for_status("Saved grid.png")
    with Image.open(path) as image:
        assert image.width >= 1920 and compute_color_fraction(image, theme.LIGHT.wall) > 0.3

    path = exporter.trigger_export(ActionId.EXPORT_LEARNING_CURVE, "curve.png")
    exporter.wait_for_status("Saved curve.png")
    with Image.open(path) as image:
        assert image.size == (2400, 1350)
        assert compute_color_fraction(image, theme.LIGHT.base) > 0.8
        assert (
            compute_color_fraction(image, theme.LIGHT.accent) > 0.002
        )  # a hairline would cover less
    assert (plot.getPlotItem().geometry(), plot.mean_line.opts["pen"]) == screen_state


@pytest.mark.parametrize("action_id", ["export_grid_image", ActionId.EXPORT_LEARNING_CURVE])
def test_pdf_is_vector_without_bitmaps(trained_run, exporter, action_id):
    path = exporter.trigger_export(action_id, "figure.PDF")
    exporter.wait_for_status("Saved figure.PDF")
    data = path.read_bytes()
    assert data.startswith(b"%PDF") and b"/FontFile" in data and b"/Subtype /Image" not in data


def test_data_export_ends_at_current_step(workbench, wait_until_idle, trained_run, exporter):
    workbench.controller.seek(4200)
    snapshot = wait_until_idle()
    for table, row_count in (("steps", 4200), ("episodes", snapshot.episode_count)):
        path = exporter.trigger_export(f"export_{table}_csv", f"{table}.csv")
        exporter.wait_for_status(f"Saved {row_count:,} {table}")
        assert len(path.read_text("utf-8").splitlines()) == row_count + 1
    path = exporter.trigger_export("export_tree_dot", "tree.dot")
    exporter.wait_for_status("tree.dot")
    assert path.read_text("utf-8").startswith("digraph")
    path = exporter.trigger_export("export_tree_json", "tree.json")
    exporter.wait_for_status("tree.json")
    assert json.loads(path.read_bytes())


@pytest.mark.parametrize(
    ("action_id", "name", "expected_message"),
    [
        ("export_grid_image", "grid.jpg", "must end in .png or .pdf"),
        ("export_grid_image", "missing/grid.png", "Cannot write"),
        ("export_steps_csv", "missing/steps.csv", "Cannot write"),
    ],
)
def test_invalid_file_name_shows_error(
    workbench, trained_run, exporter, tmp_path, action_id, name, expected_message
):
    exporter.trigger_export(action_id, name)
    assert expected_message in exporter.read_error_message()
    assert not list(tmp_path.iterdir()) and not workbench.exports.progress_dialog.isVisible()


def test_pdf_of_large_maze_embeds_lossless_images(qapp, tmp_path):
    maze = generate("scattered", width=300, height=300)
    figure = Figure(QSize(600, 600), partial(paint_figure, maze=maze))
    data = render_figure(figure, tmp_path / "large.pdf")
    assert sum(map(int, re.findall(rb"/Width 300\s+/Height (\d+)", data))) == 300
    assert b"/DCTDecode" not in data


def test_figure_too_large_for_png_renders_as_pdf(qapp, tmp_path):
    figure = Figure(QSize(400, 300_000), lambda painter, rect: painter.drawRect(rect))
    with pytest.raises(MazemindError, match="Save it as PDF"):
        render_figure(figure, tmp_path / "tall.png")
    assert render_figure(figure, tmp_path / "tall.pdf").startswith(b"%PDF")

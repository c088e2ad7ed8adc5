"""Latency of overlays and exports, with the longest event loop stall during each."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

from common import format_milliseconds, print_table
from harness import is_idle, open_workbench, run_event_loop, wait_until

from mazemind.app.runtime.session import AgentConfiguration
from mazemind.app.shell.identifiers import MenuId
from mazemind.app.workbench import Workbench
from mazemind.engine import Maze, generate, load_maze

EXPORTS = (  # label, action identifier, file suffix
    ("Grid as PNG", "export_grid_image", ".png"),
    ("Grid as PDF", "export_grid_image", ".pdf"),
    ("Slide as PNG", "export_slide", ".png"),
    ("Steps to goal as PNG", "export_learning_curve", ".png"),
    ("Steps to goal as PDF", "export_learning_curve", ".pdf"),
    ("Episodes as CSV", "export_episodes_csv", ".csv"),
    ("Steps as CSV", "export_steps_csv", ".csv"),
)
FRAME_COUNT = 25


def time_command(command: Callable[[], object], is_done: Callable[[], object]) -> str:
    """Format the time from `command` until `is_done`, with the longest stall in parentheses."""
    start_time = time.perf_counter()
    command()
    stall = max(time.perf_counter() - start_time, wait_until(is_done))
    elapsed = time.perf_counter() - start_time
    stall = max(stall, run_event_loop(0.05))
    return f"{format_milliseconds(elapsed)} ({format_milliseconds(stall)})"


def time_overlays(workbench: Workbench) -> Iterator[tuple[str, str]]:
    for overlay_id, action in workbench.overlays.actions.items():
        layer = workbench.overlays.layers[overlay_id]
        yield layer.title, time_command(action.trigger, lambda layer=layer: layer.has_result)
        action.trigger()
        run_event_loop(0.1)


def time_exports(workbench: Workbench, path: Path) -> Iterator[tuple[str, str]]:
    window = workbench.window
    window.get_menu(MenuId.EXPORT).aboutToShow.emit()  # updates which exports are enabled
    for label, action_id, suffix in EXPORTS:
        if not window.get_action(action_id).isEnabled():
            yield label, "–"
            continue
        output_path = path.with_suffix(suffix)
        with patch.object(window.file_dispatcher, "ask_save_path", return_value=output_path):
            timing = time_command(window.get_action(action_id).trigger, output_path.exists)
        output_path.unlink()
        yield label, timing
    last_step, output_path = workbench.controller.snapshot.step, path.with_suffix(".gif")
    record_gif = partial(
        workbench.exports.recorder.record_steps,
        list(range(last_step - FRAME_COUNT, last_step)),
        8,
        output_path,
    )
    yield f"GIF of {FRAME_COUNT} frames", time_command(record_gif, output_path.exists)
    output_path.unlink()


def run_benchmarks(workbench: Workbench, maze: Maze, agent: str, steps: int) -> dict[str, str]:
    workbench.session.replay_run(maze, AgentConfiguration.from_name(agent), steps)
    wait_until(lambda: is_idle(workbench) and workbench.controller.snapshot.step == steps)
    wait_until(lambda: workbench.analysis_service.analysis)
    run_event_loop(0.5)
    timings = dict(time_overlays(workbench))
    actions = [workbench.overlays.actions[overlay_id] for overlay_id in ("policy", "values")]
    for action in actions:
        action.trigger()
    wait_until(lambda: workbench.overlays.layers["values"].has_result)
    with tempfile.TemporaryDirectory() as directory:
        timings |= time_exports(workbench, Path(directory) / "export")
    workbench.controller.play()
    timings["Running at maximum speed"] = f"({format_milliseconds(run_event_loop(1.5))})"
    workbench.controller.pause()
    for action in actions:
        action.trigger()
    return timings


def main() -> None:
    def generate_scattered_maze(side: int) -> Maze:
        return generate("scattered", width=side, height=side).with_rules(sensor="position")

    cases = {
        "`world2`, `usm`, 100,000 steps": (load_maze("world2"), "usm", 10**5),
        "1,000,000 steps": (load_maze("world2"), "usm", 10**6),
        "40×40, `dyna-q`, 100,000 steps": (generate_scattered_maze(40), "dyna-q", 10**5),
        "128×128, 1,000,000 steps": (generate_scattered_maze(128), "dyna-q", 10**6),
        "1,024×1,024, 1,000,000 steps": (generate_scattered_maze(1024), "dyna-q", 10**6),
    }
    with open_workbench() as workbench:
        workbench.playback.controls.speed_slider.setValue(
            workbench.playback.controls.speed_slider.maximum()
        )
        columns = [run_benchmarks(workbench, *case) for case in cases.values()]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    print_table(("Time (longest stall)", *cases), rows)


if __name__ == "__main__":
    main()

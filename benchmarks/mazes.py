"""Times the analysis, the generators and the parsers."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from common import measure_seconds, print_table
from PIL import Image

from mazemind.engine import Maze, MazemindError, load_maze
from mazemind.engine.analysis import analyse
from mazemind.engine.formats.parsers.native import format_grid
from mazemind.engine.generators import generate
from mazemind.engine.limits import MAX_SIDE

type Row = tuple[str, str]


def generate_mazes(side: int) -> list[Maze]:
    """Return corridors, rooms, scattered walls and an open room, each with and without slip."""
    size = {"width": side, "height": side}
    mazes = [generate(name, 1, **size) for name in ("corridors", "rooms", "scattered")]
    mazes.append(generate("scattered", 1, walls=0, **size))
    return mazes + [maze.with_rules(slip=0.1) for maze in mazes]


def compute_exact_metrics(maze: Maze) -> object:
    """Compute everything except the solver's bounds, which `solver.py` times."""
    analysis = analyse(maze)
    steps = analysis.shortest_path, analysis.random_walk, analysis.exact_optimum
    return steps, analysis.needs_memory, analysis.traps, analysis.route()


def measure_max_stall(maze: Maze) -> float:
    """Return this thread's longest scheduling delay while another thread analyses `maze`."""
    worker = threading.Thread(target=compute_exact_metrics, args=(maze,))
    timestamps = [time.perf_counter()]
    worker.start()
    while worker.is_alive():
        time.sleep(0.001)
        timestamps.append(time.perf_counter())
    return float(np.diff(timestamps).max(initial=0))


def measure_analysis() -> Iterator[Row]:
    slowest = max(
        measure_seconds(partial(compute_exact_metrics, maze)) for maze in generate_mazes(30)
    )
    yield "Exact metrics, slowest of eight 30×30 mazes", f"{slowest * 1e3:.0f} ms"
    stall = max(map(measure_max_stall, generate_mazes(200)))
    yield "Longest stall of another thread, 200×200", f"{stall * 1e3:.0f} ms"


def measure_generators() -> Iterator[Row]:
    for name in ("world1-like", "world2-like"):
        times = []
        for seed in range(10):
            start_time = time.perf_counter()
            generate(name, seed)
            times.append(time.perf_counter() - start_time)
        measured = f"{median(times):.1f} s, {max(times):.1f} s"
        yield f"Generate `{name}`: median and slowest of ten seeds", measured


def write_samples(directory: Path, side: int) -> list[Path]:
    """Write one square maze in each format."""
    walls = (np.random.default_rng(0).random((side, side)) < 0.3).astype(np.uint8)
    text, squares = format_grid(walls), side // 2 - (side == MAX_SIDE)
    posts = "+---" * squares + "+\n"
    texts = {
        "own.maze": text,
        "xcs.map": text.replace("#", "T"),
        "movingai.map": f"type octile\nheight {side}\nwidth {side}\nmap\n{text.replace('#', '@')}",
        "list.txt": str(walls.tolist()),
        "micromouse.txt": posts + ("|   " * squares + "|\n" + posts) * squares,
    }
    for name, content in texts.items():
        (directory / name).write_text(content, encoding="utf-8")
    np.savetxt(directory / "integers.csv", walls, "%d", ",")
    np.savetxt(directory / "floats.txt", walls)
    Image.fromarray(walls == 0).save(directory / "picture.png")
    return sorted(directory.iterdir())


def assert_rejected(path: Path) -> None:
    with suppress(MazemindError):
        load_maze(path)
        raise AssertionError(f"{path.name} was not rejected")


def measure_parsers() -> Iterator[Row]:
    for verb, function, side in (("Open", load_maze, 1024), ("Reject", assert_rejected, 1025)):
        with tempfile.TemporaryDirectory() as directory:
            paths = write_samples(Path(directory), side)
            slowest = max(measure_seconds(partial(function, path), repeats=1) for path in paths)
        yield f"{verb} {side}×{side} cells, slowest of eight formats", f"{slowest:.2f} s"


def main() -> None:
    sections = measure_analysis(), measure_generators(), measure_parsers()
    print_table(("Check", "Measured"), (row for rows in sections for row in rows))


if __name__ == "__main__":
    main()

"""The `.maze` files that the user has opened or saved, which the library lists."""

from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from mazemind.app.editor.panels.library_item import MazeEntry
from mazemind.app.editor.persistence import is_save_target
from mazemind.app.maze_view.document import MazeDocument
from mazemind.app.toolkit.background_task import BackgroundTask
from mazemind.app.toolkit.preferences import Preference, get_preference, set_preferences
from mazemind.engine.errors import MazemindError
from mazemind.engine.formats import load_maze
from mazemind.engine.maze.model import Maze

MAX_USER_MAZES = 50


class UserMazes(QObject):
    """`entries` is ordered from the most recently added. It omits files that cannot be read."""

    changed = Signal()

    def __init__(self, document: MazeDocument, recent_files: list[Path]) -> None:
        super().__init__(document)
        self._document = document
        self._initial_names = [str(path) for path in recent_files if is_save_target(path)]
        self._entries: dict[Path, MazeEntry] = {}
        self.task = BackgroundTask(self)
        self.task.succeeded.connect(self._on_entries_loaded)
        document.status_changed.connect(self._add_document)

    @property
    def entries(self) -> list[MazeEntry]:
        return [self._entries[path] for path in self._read_paths() if path in self._entries]

    def load_entries(self) -> None:
        """Read the files on a background thread, and emit `changed`."""
        self.task.submit(self._read_entries, self._read_paths())

    def remove_path(self, path: Path) -> None:
        """Remove `path` from the list. The file is not changed."""
        self._write_paths([other for other in self._read_paths() if other != path])

    def _read_paths(self) -> list[Path]:
        names = get_preference(Preference.USER_MAZES, self._initial_names)
        paths = dict.fromkeys(Path(name) for name in names if isinstance(name, str))
        return list(paths)[:MAX_USER_MAZES]

    def _write_paths(self, paths: list[Path]) -> None:
        set_preferences({Preference.USER_MAZES: list(map(str, paths))})
        self.changed.emit()

    def _read_entries(self, paths: list[Path]) -> dict[Path, MazeEntry]:
        entries = {}
        for path in paths:
            self.task.raise_if_cancelled()
            with suppress(MazemindError):
                entries[path] = _create_entry(path, load_maze(path))
        return entries

    def _on_entries_loaded(self, entries: dict[Path, MazeEntry]) -> None:
        self._entries = entries | self._entries
        self.changed.emit()

    def _add_document(self) -> None:
        path, maze = self._document.path, self._document.maze
        if path is None or self._document.is_modified:
            return
        paths, entry = self._read_paths(), self._entries.get(path)
        if entry is None or entry.maze is not maze:
            self._entries[path] = _create_entry(path, maze)
            self._write_paths(paths if path in paths else [path, *paths])


def _create_entry(path: Path, maze: Maze) -> MazeEntry:
    return MazeEntry(path.name, maze, "", path)

"""An experiment's table and curves, above a diagnosis of the selected or worst run."""

from typing import cast

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QHBoxLayout, QListView, QPushButton, QSplitter, QVBoxLayout, QWidget

from mazemind.app.experiments.plot import ExperimentPlot, PlotSpec
from mazemind.app.experiments.table import MAX_ROW_COUNT, SummaryTable
from mazemind.app.toolkit.settings_form import ComboBox
from mazemind.app.toolkit.widgets import (
    create_label,
    fill_layout,
    set_accessible_text,
    wrap_in_scroll_area,
)
from mazemind.engine.environment.scores import Score
from mazemind.engine.experiments import Group, Results, Run
from mazemind.engine.experiments.diagnosis import diagnose_run

MAX_MAZE_NAME_LENGTH = 28  # in characters of average width
VIEWS = (  # label, x axis (None hides the plot), use_median
    ("Median by step", "steps", True),
    ("Mean by step", "steps", False),
    ("Median by episode", "episodes", True),
    ("Mean by episode", "episodes", False),
    ("Full table", None, False),
)


class ResultsView(QWidget):
    """Shows one maze at a time. The parent lays out the three `*_choice` boxes."""

    run_activated = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._results: Results | None = None
        self._groups: list[Group] = []
        self._diagnosed_run: Run | None = None
        self.maze_choice = set_accessible_text(ComboBox(), "Maze", "The maze to show results for.")
        tip = "The score to plot. The first suits the task, and ranks the runs."
        self.score_choice = set_accessible_text(ComboBox(), "Score", tip)
        self.score_choice.setMinimumContentsLength(11)
        self._scores: tuple[Score, ...] = ()
        tip = "The curves to draw. Unlike the mean, the median is robust to one outlying run."
        self.view_choice = set_accessible_text(ComboBox(), "View", tip)
        self.view_choice.addItems([label for label, *_ in VIEWS])
        self.view_choice.setMinimumContentsLength(14)
        self.table, self.plot = SummaryTable(), ExperimentPlot()
        self.diagnosis_label = label = create_label(wrap=True)
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        scroll_area = wrap_in_scroll_area(label)
        scroll_area.setFixedHeight(4 * label.fontMetrics().lineSpacing())
        tip = "Replay the run in the maze view, to rewind it and inspect what the agent learned."
        self.open_button = set_accessible_text(QPushButton(), "Open the run", tip)

        splitter = QSplitter(childrenCollapsible=False)
        splitter.addWidget(self.table)
        splitter.addWidget(self.plot)
        splitter.setSizes([5500, 4500])
        items = (scroll_area, 1), self.open_button
        bottom_row = fill_layout(QHBoxLayout(), *items, margins=(8, 2, 8, 2), spacing=12)
        fill_layout(QVBoxLayout(self), (splitter, 1), bottom_row, margins=(0, 0, 0, 0), spacing=0)

        self.maze_choice.currentIndexChanged.connect(self._show_maze)
        self.view_choice.currentIndexChanged.connect(self._show_selection)
        self.score_choice.currentIndexChanged.connect(self._show_selection)
        self.table.itemSelectionChanged.connect(self._show_selection)
        self.table.run_activated.connect(self.run_activated)
        self.open_button.clicked.connect(self._open_diagnosed_run)

    def show_results(self, results: Results) -> None:
        old, self._results = self._results, results
        if old is None or old.experiment != results.experiment:
            self.maze_choice.blockSignals(True)
            self.maze_choice.clear()
            self.maze_choice.addItems(list(results.experiment.mazes))
            self.maze_choice.blockSignals(False)
            name_length = max(map(len, results.experiment.mazes))
            self.maze_choice.setMinimumContentsLength(min(name_length, MAX_MAZE_NAME_LENGTH))
        self.maze_choice.setVisible(self.maze_choice.count() > 1)
        if results is not old:
            self._show_maze()

    def _show_maze(self) -> None:
        if (results := self._results) is not None:
            maze = self.maze_choice.currentText()
            self._groups = results.groups_by_maze[maze][:MAX_ROW_COUNT]
            self.table.show_results(results, self._groups)
            if (scores := self._groups[0].scores) != self._scores:
                self._scores = scores
                with QSignalBlocker(self.score_choice):
                    self.score_choice.clear()
                    self.score_choice.addItems([score.label for score in scores])
            self._show_selection()

    def _select_view(self, score: Score) -> tuple[str | None, bool]:
        """Return the x axis and `use_median`. Only steps to goal can be plotted by episode."""
        rows = {row for row, view in enumerate(VIEWS) if view[1] == "episodes"}
        hidden_rows = set() if score is Score.STEPS_TO_GOAL else rows
        for row in rows:
            cast(QListView, self.view_choice.view()).setRowHidden(row, row in hidden_rows)
            cast(QStandardItemModel, self.view_choice.model()).item(row).setEnabled(not hidden_rows)
        _, axis, use_median = VIEWS[self.view_choice.currentIndex()]
        if self.view_choice.currentIndex() in hidden_rows:
            axis = "steps"
            with QSignalBlocker(self.view_choice):
                self.view_choice.setCurrentIndex([v[1:] for v in VIEWS].index((axis, use_median)))
        return axis, use_median

    def _show_selection(self) -> None:
        if (results := self._results) is None:
            return
        selection = self.table.selected_value
        selected_run = selection if isinstance(selection, Run) else None
        group = results.find_group(selection) if isinstance(selection, Run) else selection
        score = self._scores[self.score_choice.currentIndex()]
        axis, use_median = self._select_view(score)
        self.score_choice.setVisible(axis is not None and len(self._scores) > 1)
        self.plot.setVisible(axis is not None)
        self.table.set_compact(axis is not None)
        if axis is not None:
            self.plot.set_spec(PlotSpec(self._groups, axis, use_median, group, selected_run, score))

        runs = group.runs if group else [run for other in self._groups for run in other.runs]
        self._diagnosed_run = run = selected_run or max(
            runs, key=results.get_rank_key, default=None
        )
        self.open_button.setText("Open this run" if selected_run else "Open the worst run")
        self.open_button.setEnabled(run is not None)
        text = "No run has finished yet."
        if run is not None:
            name = f"Seed {run.seed}" if group else f"{run.agent}, seed {run.seed}"
            text = f"{name}{'' if selected_run else ' ranks worst'}. {diagnose_run(results, run)}"
        set_accessible_text(self.diagnosis_label, "Diagnosis of the run", text).setText(text)

    def _open_diagnosed_run(self) -> None:
        if (run := self._diagnosed_run) is not None:
            self.table.select_run(run)
            self.run_activated.emit(run)

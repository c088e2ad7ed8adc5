"""The Experiments panel: status, action buttons and results."""

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QAction, QPaintEvent
from PySide6.QtWidgets import (
    QHBoxLayout,
    QProgressBar,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from mazemind.app.experiments.controller import Activity, ExperimentController
from mazemind.app.toolkit.widgets import create_label, fill_layout, set_accessible_text
from mazemind.engine import warmup
from mazemind.engine.agents.registry import AGENTS
from mazemind.engine.experiments import Experiment, Results
from mazemind.engine.text import format_count
lazy from mazemind.app.experiments.results_view import ResultsView

EMPTY_MESSAGE = (
    "Compare agents and settings over many seeds, on the open maze or on library mazes.\n"
    "The runs use every core in the background, and each can be replayed in the maze view."
)


class ExperimentsPanel(QWidget):
    """Has a button for each action in `button_labels`, visible while that action is enabled."""

    run_activated = Signal(object)
    first_painted = Signal()

    def __init__(self, controller: ExperimentController, button_labels: dict[QAction, str]) -> None:
        super().__init__()
        self._controller, self._was_painted = controller, False
        self.view: ResultsView | None = None  # created for the first experiment
        self.buttons = {action: QPushButton(text) for action, text in button_labels.items()}
        for action, button in self.buttons.items():
            button.setAccessibleName(action.iconText().removesuffix("…"))
            button.setToolTip(action.toolTip())
            button.clicked.connect(action.trigger)
            action.enabledChanged.connect(button.setVisible)
        self.progress_bar = set_accessible_text(QProgressBar(), "Progress", "Finished runs.")
        self.progress_bar.setFormat("%v of %m")
        self.progress_bar.setFixedWidth(130)
        self.status_label = create_label()
        self.status_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.empty_label = create_label(EMPTY_MESSAGE, "muted", wrap=True)
        self.empty_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        widgets = *self.buttons.values(), self.progress_bar
        self._top_row = fill_layout(QHBoxLayout(), *widgets, margins=(8, 3, 8, 3), spacing=6)
        self._top_row.addWidget(self.status_label, 1)
        self._layout = fill_layout(
            QVBoxLayout(self), self._top_row, (self.empty_label, 1), margins=(0, 0, 0, 0), spacing=0
        )
        controller.changed.connect(self._update_widgets)
        controller.progressed.connect(self.progress_bar.setValue)
        self._update_widgets()

    def paintEvent(self, event: QPaintEvent) -> None:
        """A dock in a background tab gets a show event, but no paint event."""
        if not self._was_painted:
            self._was_painted = True
            QTimer.singleShot(0, self, self.first_painted.emit)

    def _update_widgets(self) -> None:
        results, activity = self._controller.results, self._controller.activity
        self.progress_bar.setVisible(activity is Activity.RUNNING)
        self.empty_label.setVisible(results is None)
        text = f"{activity}…" if activity else ""
        if self.view is None and activity:  # before the workers occupy the cores
            self.view = self._create_view()
        if self.view is not None:
            self.view.setVisible(results is not None)
            self.view.view_choice.setVisible(results is not None)
        if results is not None and self.view is not None:
            self.progress_bar.setMaximum(len(results.experiment))
            self.progress_bar.setValue(len(results.finished_runs))
            self.view.show_results(results)
            text = _format_status(results, activity)
        notes = (
            [*results.get_warnings(), f"Stored in {self._controller.directory}"] if results else []
        )
        set_accessible_text(self.status_label, "Experiment", "\n".join([text, *notes])).setText(
            text
        )

    def _create_view(self) -> ResultsView:
        view = ResultsView()
        self._top_row.addWidget(view.maze_choice)
        view.maze_choice.hide()
        self._top_row.addWidget(view.score_choice)
        view.score_choice.hide()
        self._top_row.addWidget(view.view_choice)
        self._layout.addWidget(view, 1)
        view.run_activated.connect(self.run_activated)
        return view


def _format_status(results: Results, activity: Activity | None) -> str:
    title = _format_title(results.experiment)
    if activity is Activity.RUNNING:
        if results.finished_runs:
            return title
        agents = {variant.agent for variant in results.experiment.variants} & AGENTS.keys()
        is_compiled = all(map(warmup.is_compiled, agents))
        return "Starting the workers…" if is_compiled else "Compiling kernels once…"
    if activity:
        return f"{activity}…"
    if not results.is_complete:
        return f"Stopped at {len(results.finished_runs):,} of {len(results.experiment):,}. {title}"
    failed_count = sum(bool(run.error) for run in results.runs)
    return f"{format_count(failed_count, 'run')} failed. {title}" if failed_count else title


def _format_title(experiment: Experiment) -> str:
    """Name what the table omits: the agent and the maze, if all rows share them, and the budget."""
    agents = {variant.agent for variant in experiment.variants}
    shared = [name for names in (agents, experiment.mazes) if len(names) == 1 for name in names]
    return ", ".join(filter(None, (" on ".join(shared), experiment.budget_description)))

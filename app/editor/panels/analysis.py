"""The Analysis panel: the maze's metrics, and toggles for the analysis layers."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QVBoxLayout, QWidget

from mazemind.app.maze_view.analysis_service import AnalysisService
from mazemind.app.toolkit.number_format import format_step_count
from mazemind.app.toolkit.settings_form import create_form_layout
from mazemind.app.toolkit.widgets import create_label, format_tooltip, set_accessible_text
from mazemind.engine.environment.scores import Score, format_bounds, is_tight
lazy from mazemind.engine.analysis.maze_analysis import Analysis

# Analysis attribute -> label and tooltip
STEP_ROWS = {
    "shortest_path": ("Shortest path", "Mean steps of the optimal policy with full observability."),
    "optimum": (
        "Optimum",
        "Mean steps of the optimal POMDP policy, which knows the maze and its whole history but "
        "observes only percepts. In a range, no policy beats the first value, and the best "
        "policy found attains the second.",
    ),
    "random_walk": ("Random walk", "Mean steps of the uniform random policy."),
}
RETURN_ROWS = {
    "value_lower": (
        "Optimum",
        "Mean discounted return of the optimal POMDP policy. In a range, the best policy found "
        "attains the first value, and no policy beats the second.",
    )
}
SOLVED_SCORES = {"optimum": Score.STEPS_TO_GOAL, "value_lower": Score.RETURN}
CELL_ROWS = {
    "start_cells": ("Start cells", "Cells in which an episode may start."),
    "percepts": ("Percepts", "Number of distinct percepts."),
    "aliased_cells": ("Aliased", "Cells that have the same percept as another cell."),
    "needs_memory": ("Need memory", "Aliased cells whose group has no common optimal action."),
    "stranded_cells": ("Dead ends", "Cells with no path to a goal."),
    "traps": ("One-way traps", "Dead ends that an agent can enter from a start cell."),
}


def summarize_analysis(analysis: Analysis) -> str:
    if not analysis.maze.has_goal:
        return "The maze has no goal."
    if not analysis.start_cells:
        return "No start cell can reach a goal. Remove a wall, or move the start."
    if analysis.states.traps.any():
        return "An agent can enter a trap, which stops its run."
    if analysis.model.noise:
        return "Percepts are noisy, so memory can help in any cell."
    if analysis.states.needs_memory.any():
        return "This maze needs memory: aliased cells have different optimal actions."
    if analysis.aliased_cells:
        return "Each group of aliased cells has a common optimal action: no memory is needed."
    return "No cells are aliased, so no memory is needed."


class AnalysisPanel(QWidget):
    def __init__(self, service: AnalysisService, layer_actions: Sequence[QAction]) -> None:
        super().__init__()
        self._service = service
        self.summary_label = create_label(role="notice", wrap=True)
        self.value_labels = {}
        form = create_form_layout()
        form.setVerticalSpacing(3)
        for heading, rows in (
            ("Steps to goal", STEP_ROWS),
            ("Return", RETURN_ROWS),
            ("Cells", CELL_ROWS),
        ):
            form.addRow(_create_heading(heading))
            for name, (title, tip) in rows.items():
                self.value_labels[name] = value = set_accessible_text(create_label(), title, tip)
                value.setAlignment(Qt.AlignmentFlag.AlignRight)
                value.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
                form.addRow(set_accessible_text(create_label(title, "muted"), title, tip), value)
        form.addRow(_create_heading("Show on the grid"))
        for action in layer_actions:
            box = set_accessible_text(QCheckBox(action.text()), action.text(), action.whatsThis())
            box.setChecked(action.isChecked())
            box.toggled.connect(action.setChecked)
            action.toggled.connect(box.setChecked)
            form.addRow(box)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 8, 8, 8)
        layout.setSpacing(0)
        layout.addWidget(self.summary_label)
        layout.addLayout(form)
        layout.addStretch()
        for signal in (service.analysis_changed, service.cell_analysis_changed, service.started):
            signal.connect(self._update_labels)
        service.optima_changed.connect(self._update_labels)
        self._update_labels()

    def _update_labels(self) -> None:
        service = self._service
        cell_analysis, analysis = service.cell_analysis, service.analysis
        placeholder = "Analysing the maze…" if service.is_running else "Preparing the analysis…"
        summary = summarize_analysis(cell_analysis) if cell_analysis else placeholder
        self.summary_label.setText(service.error_message or summary)
        for name in CELL_ROWS:
            value = getattr(cell_analysis, name, None)
            count = value if isinstance(value, int | None) else value.sum()
            self.value_labels[name].setText("…" if count is None else f"{count:,}")
        for name, (_, tip) in (STEP_ROWS | RETURN_ROWS).items():
            text = self._format_metric(analysis, name) if analysis else "…"
            if analysis and not text:
                reason = analysis.explain_missing_metric(name)
                text, tip = reason.partition(":")[0], reason.capitalize()
            self.value_labels[name].setText(text)
            self.value_labels[name].setToolTip(format_tooltip(tip))

    def _format_metric(self, analysis: Analysis, name: str) -> str:
        """Return "" if the metric has no value. An ellipsis marks bounds that are tightening."""
        if (score := SOLVED_SCORES.get(name)) is None:
            return "" if (steps := getattr(analysis, name)) is None else format_step_count(steps)
        lower, upper = self._service.optima.get(score, (None, None))
        text = "" if lower is upper is None else format_bounds(score, lower, upper)
        if score is Score.STEPS_TO_GOAL and is_tight(lower, upper):
            text = format_step_count(upper)
        return f"{text} …".lstrip() if score in self._service.pending_scores else text


def _create_heading(text: str) -> QWidget:
    heading = create_label(text, "heading")
    heading.setContentsMargins(0, 7, 0, 0)
    heading.setIndent(0)
    return heading

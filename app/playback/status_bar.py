"""The run's metrics and the compilation progress, in the status bar."""

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QProgressBar

from mazemind.app.runtime.context import FeatureContext
from mazemind.app.runtime.snapshot import RunSnapshot
from mazemind.app.toolkit.widgets import create_label, set_accessible_text


class RunStatusBar(QObject):
    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.window)
        self._job_progress: dict[str, float] = {}
        self.compilation_label = create_label("Compiling kernels once, for full speed.")
        tip = "Kernels are compiled on first use, and cached for later launches."
        self.progress_bar = set_accessible_text(QProgressBar(), "Compilation", tip)
        self.progress_bar.setFixedSize(140, 12)
        self.progress_bar.setTextVisible(False)
        self.metrics_label = create_label(role="muted")
        self.metrics_label.setContentsMargins(8, 0, 8, 0)
        for widget in (self.compilation_label, self.progress_bar, self.metrics_label):
            context.window.statusBar().addPermanentWidget(widget)
        self._show_progress("", 1)
        context.run.controller.snapshot_changed.connect(self._show_metrics)
        context.run.controller.run_cleared.connect(self.metrics_label.clear)
        context.compiler.progressed.connect(self._show_progress)

    def _show_progress(self, job: str, fraction: float) -> None:
        self._job_progress[job] = fraction
        min_fraction = min(self._job_progress.values())
        self.progress_bar.setValue(round(100 * min_fraction))
        for widget in (self.compilation_label, self.progress_bar):
            widget.setVisible(min_fraction < 1)

    def _show_metrics(self, snapshot: RunSnapshot) -> None:
        parts = [f"Step {snapshot.step:,}", f"Episode {snapshot.finished_episode_count + 1:,}"]
        if not snapshot.is_log_only:
            parts.append(f"{snapshot.agent_class.state_noun.capitalize()} {snapshot.state_count:,}")
        if snapshot.is_trapped:
            parts.append("Trapped")
        elif not snapshot.is_running:
            parts.append("Paused")
        else:
            rate = float(f"{snapshot.steps_per_second:.2g}")
            parts.append(f"{rate:,.0f} steps/s" if rate else "Playing")
        self.metrics_label.setText("   ·   ".join([*parts, f"Seed {snapshot.seed}"]))

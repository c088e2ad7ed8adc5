"""The scores by which a run can be judged, and which of them suit a task."""

import math
from enum import StrEnum
from typing import NamedTuple

from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.text import format_number, format_significant

EXACT_GAP = 1e-3  # bounds within this relative gap are shown as one value


class Score(StrEnum):
    """The values are written to CSV and JSON."""

    STEPS_TO_GOAL = "steps_to_goal"
    RETURN = "mean_return"
    SUCCESS_RATE = "success_rate"
    REWARD_PER_STEP = "reward_per_step"

    @property
    def label(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def is_lower_better(self) -> bool:
        return self is Score.STEPS_TO_GOAL

    def format_value(self, value: float | None, is_lower_bound: bool = False) -> str:
        if value is None or self is Score.STEPS_TO_GOAL:
            return format_number(value, is_lower_bound)
        if self is Score.SUCCESS_RATE:
            return f"{format_significant(round(100 * value, 1))}%"
        return format_significant(round(value, 9))  # a long episode's return underflows slowly


class OptimumLine(NamedTuple):
    """The reference level of a plot."""

    label: str
    value: float  # what the best policy found attains, or the bound if there is no such policy
    bound: float | None = None  # what no policy beats, if that differs from `value`


def is_tight(lower: float | None, upper: float | None) -> bool:
    if lower is None or upper is None:
        return False
    return math.isclose(lower, upper, rel_tol=EXACT_GAP, abs_tol=1e-9)


def format_bounds(score: Score, lower: float | None, upper: float | None) -> str:
    """Return text such as `4.30`, `4.88 to 5.02` or `≥ 4.88`. One end must be known."""
    low, high = score.format_value(lower), score.format_value(upper)
    if lower is None or upper is None:
        return f"≤ {high}" if lower is None else f"≥ {low}"
    if low == high or is_tight(lower, upper):
        return high if score.is_lower_better else low
    return f"{low} to {high}"


def create_optimum_line(
    score: Score, lower: float | None, upper: float | None, has_time_limit: bool = False
) -> OptimumLine | None:
    """Return the line for bounds on the optimum of `score`, or None if both are unknown."""
    ends = [end for end in (lower, upper) if end is not None]
    if not ends:
        return None
    label = f"optimum {format_bounds(score, lower, upper)}" + " (no time limit)" * has_time_limit
    value, *bounds = reversed(ends) if score.is_lower_better else ends
    return OptimumLine(label, value, bounds[0] if bounds and not is_tight(lower, upper) else None)


def list_scores(model: TabularPOMDP) -> tuple[Score, ...]:
    """Return the scores that are defined for `model`. The first is its default."""
    if model.is_continuing:
        return (Score.REWARD_PER_STEP,)
    if not model.is_success.any():
        return (Score.RETURN,)
    if _is_shortest_path_task(model):
        return Score.STEPS_TO_GOAL, Score.RETURN, Score.SUCCESS_RATE
    return Score.RETURN, Score.SUCCESS_RATE, Score.STEPS_TO_GOAL


def _is_shortest_path_task(model: TabularPOMDP) -> bool:
    """Return whether an episode's return depends only on its length, and falls with it."""
    rules = model.reward_rules
    can_fail = (model.is_terminal & ~model.is_success).any()
    return not (len(model.rewards) or can_fail or rules.bump or rules.step > 0 or rules.success < 0)

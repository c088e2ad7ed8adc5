"""The sentences of a diagnosis, for the window, the command line and experiment reports."""

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.diagnosis.decisions import has_readable_model
from mazemind.engine.diagnosis.results import Diagnosis, Finding, Reason
from mazemind.engine.diagnosis.separation import Separation
from mazemind.engine.simulation.simulation import Simulation
from mazemind.engine.text import format_count
from mazemind.engine.unique import find_unique

MAIN_CELL_FRACTION = 0.8  # of a finding's excess
MAX_NAMED_CELLS = 3

_EXPLANATIONS = {
    Reason.UNTRIED_ACTION: "The shortest path needs an action that the agent has never tried, or "
    "no longer tries.",
    Reason.EXPLORATION: "The agent took random actions, or ones that it selected to explore.",
    Reason.WRONG_VALUES: "The agent's values rank a wrong action first. They have not converged, "
    "or the rewards favour a longer path.",
    Reason.SENSOR_NOISE: "The agent acted on a percept that noise had replaced.",
    Reason.SLIP_ON_DETOUR: "Correct actions slipped, in addition to the slips expected of an "
    "optimal policy. Every avoidable step is another chance to slip.",
    Reason.TIME_LIMIT: "The time limit ended episodes on their way to a goal, which forfeits "
    "their progress.",
    Reason.INTERVENTION: "You forced an action or moved the agent.",
    Reason.TRAP: "The agent was in cells from which no goal can be reached.",
    Reason.GOAL_OUT_OF_RANGE: "These episodes started farther from a goal than the time limit.",
    Reason.SLIP: "An optimal policy also loses these steps to slips, or to keeping clear of pits.",
    Reason.PARTIAL_OBSERVABILITY: "An optimal policy also takes this many steps to find out where "
    "it is.",
}


def explain_reason(
    sim: Simulation,
    reason: Reason,
    root_reason: Reason,
    separation: Separation | None,
    is_risk_averse: bool,
    loop_transitions: NDArray[np.intp],
) -> str:
    """`root_reason` is the reason for a loop's actions; otherwise it equals `reason`."""
    explanation = _EXPLANATIONS.get(root_reason) or _explain_aliasing(sim, root_reason, separation)
    if is_risk_averse:
        explanation += (
            " The action that is right in one enters a pit in another, so the agent stays away."
        )
    if reason != Reason.LOOP:
        return explanation
    cell_count = len(find_unique(loop_transitions))
    behaviour = "stays in one cell" if cell_count == 1 else f"cycles among {cell_count:,} cells"
    return f"The agent {behaviour}. {explanation}"


def _explain_aliasing(sim: Simulation, reason: Reason, separation: Separation | None) -> str:
    if not has_readable_model(sim):
        return "Cells that need different actions have one percept, and get the same action."
    if sim.agent.has_percept_states:
        return "Cells that need different actions have one percept, and this agent has no memory."
    if not sim.agent.has_suffix_tree:
        return "Cells that need different actions share one state of the agent's model."
    conflict = "Cells that need different actions share one leaf."
    if separation is None:
        return f"{conflict} No recent history separates them."
    layers = format_count(separation.layer_count, "layer")
    if reason == Reason.FRINGE_TOO_SHALLOW:
        return f"{conflict} Their histories first differ {layers} below it, beyond the fringe."
    return f"{conflict} Their histories differ {layers} below it, but it has not been split."


def get_title(reason: Reason) -> str:
    title = reason.key.replace("-", " ").capitalize()
    return title if reason.is_avoidable else f"{title} (unavoidable)"


def compute_percentages(diagnosis: Diagnosis) -> list[int]:
    """Return the findings' shares as integers that sum to 100, by the largest remainder method."""
    weights = np.array([100 * finding.excess_steps for finding in diagnosis.findings], np.int64)
    percentages, remainders = np.divmod(weights, diagnosis.excess_steps)
    percentages[np.argsort(-remainders, kind="stable")[: 100 - percentages.sum()]] += 1
    return [int(percentage) for percentage in percentages]


def format_shares(diagnosis: Diagnosis) -> list[str]:
    return [f"{percentage or '<1'}%" for percentage in compute_percentages(diagnosis)]


def describe_totals(diagnosis: Diagnosis) -> str:
    step_count, excess_steps = diagnosis.stop_step - diagnosis.start_step, diagnosis.excess_steps
    if not step_count:
        return "There are no steps to diagnose yet."
    goals = format_count(diagnosis.goal_count, "goal") if diagnosis.goal_count else "no goal"
    scope = f"The last {format_count(step_count, 'step')} reached {goals}"
    if not excess_steps:
        return f"{scope}, with no excess: every step was on a shortest path."
    scope += f", with {format_count(excess_steps, 'excess step')}"
    if excess_steps > step_count:
        scope += " (a step away from a goal counts as 2)"
    if not (avoidable_steps := diagnosis.avoidable_steps):
        return f"{scope}. An optimal policy has as many."
    if not diagnosis.is_optimum_known:
        return f"{scope}. Up to {avoidable_steps:,} were avoidable; the optimum is unknown."
    if avoidable_steps == excess_steps:
        return f"{scope}, all avoidable."
    return f"{scope}, {avoidable_steps:,} of them avoidable."


def describe_cells(finding: Finding, width: int) -> str:
    """Name the cells that have most of the excess of `finding`, as (row, column)."""
    fractions = np.cumsum(finding.cell_excess) / finding.excess_steps
    main_count = int(np.searchsorted(fractions, MAIN_CELL_FRACTION)) + 1
    named_count = min(main_count, MAX_NAMED_CELLS)
    names = ", ".join(str(divmod(int(cell), width)) for cell in finding.cells[:named_count])
    if named_count == len(finding.cells):
        return f"All in {names}."
    other_cells = format_count(len(finding.cells) - named_count, "other cell")
    return f"{min(fractions[named_count - 1], 0.99):.0%} in {names}; the rest in {other_cells}."


def summarize_diagnosis(diagnosis: Diagnosis) -> str:
    """Return the largest avoidable finding with its remedy, or the totals if there is none."""
    if not diagnosis.avoidable_findings:
        return describe_totals(diagnosis)
    finding = diagnosis.avoidable_findings[0]
    share = format_shares(diagnosis)[diagnosis.findings.index(finding)]
    cells = describe_cells(finding, diagnosis.maze.width)
    remedy = f" Remedy: {finding.remedy.description}." if finding.remedy else ""
    return (
        f"Main cause: {get_title(finding.reason).lower()}, {share} of the recent excess steps. "
        f"{finding.explanation} {cells}{remedy}"
    )

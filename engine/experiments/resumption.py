"""Decides which stored runs an experiment can reuse. Runs of different code are never merged."""

from collections import Counter
from dataclasses import replace

from mazemind.engine.agents.registry import AGENTS
from mazemind.engine.experiments.design import Experiment
from mazemind.engine.experiments.statistics import ResultSet
lazy from mazemind.engine.agents.custom.fingerprint import UNKNOWN_FINGERPRINT


def describe_mismatch(stored: Experiment, requested: Experiment, allows_revisions: bool) -> str:
    """Return why `requested` cannot resume `stored`, or "".

    It may have extra seeds and, with `allows_revisions`, other revisions of built-in agents.
    """
    variants = {variant.label: variant for variant in requested.variants}
    if stored.mazes != requested.mazes:
        return "its mazes or their rules differ"
    if {variant.label for variant in stored.variants} != variants.keys():
        return "its agents or their settings differ"
    for variant in stored.variants:
        current = variants[variant.label]
        if variant.revision == UNKNOWN_FINGERPRINT:
            return f"{variant.agent} has no source file, so it may have changed"
        if allows_revisions and variant.agent in AGENTS and variant.revision != current.revision:
            continue
        # A built-in agent keeps its stored settings, even if the defaults have changed.
        is_compatible = (
            variant.agent in AGENTS or variant.settings.items() <= current.settings.items()
        )
        if not is_compatible or replace(variant, settings=current.settings) != current:
            return f"{variant.agent} has changed"
    if (stored.steps, stored.episodes) != (requested.steps, requested.episodes):
        return f"its step or episode limit differs ({stored})"
    if stored.seeds[0] not in requested.seeds or stored.seeds[-1] not in requested.seeds:
        return f"it has the seeds {stored.seeds[0]} to {stored.seeds[-1]}"
    return ""


def select_reusable_runs(stored: ResultSet, requested: Experiment) -> ResultSet:
    """Return the stored runs that did not fail, as runs of `requested`.

    A variant of another revision keeps that revision if it needs no more runs. Otherwise none of
    its runs is reused.
    """
    runs = {key: run for key, run in stored.finished_runs.items() if not run.error}
    run_counts = Counter(run.agent for run in runs.values())
    stored_variants = {variant.label: variant for variant in stored.experiment.variants}
    variants, revised = [], {}
    for variant in requested.variants:
        old = stored_variants[variant.label]
        is_revised = old.revision != variant.revision
        is_complete = run_counts[variant.label] == len(requested.mazes) * len(requested.seeds)
        if not is_revised:
            variant = replace(variant, settings=variant.settings | old.settings)
        variants.append(old if is_revised and is_complete else variant)
        if is_revised and not is_complete and run_counts[variant.label]:
            revised[variant.label] = variant.agent
    experiment = replace(requested, variants=tuple(variants))
    reusable = {
        trial.key: replace(runs[trial.key], trial=trial)
        for trial in experiment.iter_trials()
        if trial.key in runs and trial.variant.label not in revised
    }
    revised_agents = tuple(dict.fromkeys(revised.values()))
    return ResultSet(experiment, reusable, stored.references, len(reusable), revised_agents)

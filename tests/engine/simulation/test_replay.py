"""Any mix of edits, interventions, branches, seeks and saves equals a fresh, forward-only run."""

import random
from operator import methodcaller

import numpy as np
import pytest

from mazemind.engine import MazemindError, Simulation, load_maze, load_run, suffix_tree
from mazemind.engine.agents.registry import AGENTS
from mazemind.engine.maze.model import CellType
from support.simulations import get_run_state, with_cell

CELL_TYPES = [CellType.WALL, CellType.EMPTY, CellType.GOAL, CellType.ARROW]
USM_SETTINGS = [{"exploration": "thrun"}, {"gamma": 0.5}, {"fringe": 2}, {"test_every": 30}]


def sample_command(sim, rng):
    """Return a function that applies one random edit to a run at the current step of `sim`."""
    cell = rng.choice(np.flatnonzero(sim.maze.occupiable_mask).tolist())
    maze = with_cell(sim.maze, rng.choice([cell, sim.cell]), rng.choice(CELL_TYPES))
    action, settings = rng.randrange(sim.agent.action_count), rng.choice(USM_SETTINGS)
    commands = [
        lambda run: run.edit(maze),
        lambda run: run.force_action(action),
        lambda run: run.move_agent(cell),
    ]
    if sim.agent.has_suffix_tree:
        tree = suffix_tree(sim, fringe=True)
        history = tree.recall(rng.randrange(len(tree.depth)))
        commands += [lambda run: run.edit(**settings), lambda run: run.force_split(history)]
    return rng.choice(commands)


class BranchModel:
    """Tracks the expected branches of a run, each as its list of (step, command)."""

    def __init__(self, maze, agent, seed):
        self.arguments = maze, agent, seed
        self.commands, self.last_steps, self.index = [[]], [0], 0

    def add_command(self, step, command):
        if step < self.last_steps[self.index]:
            self.commands.append([c for c in self.commands[self.index] if c[0] <= step])
            self.last_steps.append(step)
            self.index = len(self.commands) - 1
        self.commands[self.index].append((step, command))

    def delete_branch(self, index):
        del self.commands[index], self.last_steps[index]
        self.index -= index < self.index

    def assert_matches(self, sim):
        self.last_steps[self.index] = max(self.last_steps[self.index], sim.steps)
        assert [branch.last_step for branch in sim.list_branches()] == self.last_steps
        fresh = Simulation(*self.arguments)
        for step, command in self.commands[self.index]:
            if step <= sim.steps:
                fresh.run(step - fresh.steps)
                command(fresh)
        fresh.run(sim.steps - fresh.steps)
        np.testing.assert_equal(get_run_state(sim), get_run_state(fresh))


def apply_random_edit(sim, model, rng):
    version = sim.timeline.version
    try:
        if sim.agent.has_suffix_tree and sim.marks and rng.random() < 0.25:
            sim.veto_split(rng.choice(sim.marks))
            command = methodcaller("apply_edit", sim.timeline.edits[-1])
        else:
            (command := sample_command(sim, rng))(sim)
    except MazemindError:
        assert sim.timeline.version is version
    if sim.timeline.version is not version:
        model.add_command(sim.steps, command)


@pytest.mark.parametrize(
    ("agent", "seed"), [(agent, 0) for agent in AGENTS] + [("usm", seed) for seed in range(1, 16)]
)
def test_random_operations_match_fresh_run(agent, seed, tmp_path):
    rng, path = random.Random(f"{agent} {seed}"), tmp_path / "run.mazerun"
    model = BranchModel(load_maze("cheese").with_rules(slip=seed % 2 * 0.2), agent, seed)
    sim = Simulation(*model.arguments)
    for _ in range(40):
        sim.checkpoints.interval, index = 100, rng.randrange(len(model.commands))
        match rng.choice(["seek"] * 4 + ["edit"] * 4 + ["switch", "switch", "save", "delete"]):
            case "seek":  # often to a checkpoint, or to an edit
                sim.seek(rng.choice([rng.randrange(700), 50 * rng.randrange(14)]))
            case "edit":
                apply_random_edit(sim, model, rng)
            case "switch":
                sim.switch_branch(index)
                model.index = index
            case "save":
                sim.save(path)
                sim = load_run(path)
            case "delete" if index != model.index:
                sim.delete_branch(index)
                model.delete_branch(index)
        model.assert_matches(sim)
    sim.save(path)
    sim = load_run(path)
    for index in range(len(model.commands)):
        sim.switch_branch(index)
        model.index = index
        model.assert_matches(sim)
        sim.seek(rng.randrange(sim.last_step + 1))
        model.assert_matches(sim)


def test_restoring_a_branch_does_not_adapt_the_replaced_state(monkeypatch):
    """The state belongs to another history, so a kernel would index out of bounds."""
    (sim := Simulation("cheese", "usm")).run(500)
    expected = get_run_state(sim)
    sim.seek(100)
    sim.edit(gamma=0.5)
    sim.run(2000)
    monkeypatch.setattr(sim.agent, "apply_settings", lambda _: pytest.fail("adapted a stale state"))
    sim.switch_branch(0)
    sim.seek(500)
    np.testing.assert_equal(get_run_state(sim), expected)

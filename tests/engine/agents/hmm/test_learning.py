"""What the `hmm` agent learns and attains."""

import random

import numpy as np
import pytest

from mazemind.engine import load_maze, make_agent, parse_maze
from mazemind.engine.agents.hmm.acting import MAX_DEFICIT
from support.simulations import run_simulation

NOISY_CHEESE = load_maze("cheese").with_rules(slip=0.1, noise=0.1)
CHEESE_OPTIMUM = 4.98


def test_agent_learns_noise_level_and_near_optimal_policy():
    sim = run_simulation(NOISY_CHEESE, "hmm", 7000)
    assert sim.episodes[-500:].mean() < 1.1 * CHEESE_OPTIMUM
    assert 8 <= sim.agent.states <= 12
    assert sim.agent.state.model.reliability.mean() == pytest.approx(0.9, abs=0.03)
    assert all(event.details["gain"] > 0 for event in sim.marks)
    assert sim.marks[-1].details["to"] == sim.agent.states


def test_agent_listens_before_opening_in_continuing_tiger_task():
    agent, rng = make_agent("hmm", actions=3), random.Random(0)
    tiger, action, rewards = 0, agent.begin(0), []
    for _ in range(7000):
        if action == 2:
            reward, percept = -1, tiger if rng.random() < 0.85 else 1 - tiger
        else:
            reward = -100 if action == tiger else 10
            tiger, percept = rng.randrange(2), rng.randrange(2)
        rewards.append(reward)
        action = agent.step(reward, percept)
    assert np.mean(rewards[-3000:]) > 0  # only listening pays -1, and opening at once -45


def test_agent_resets_model_after_goal_moves():
    rules = "moves: 4\nslip: 0.1\nnoise: 0.1\n\n"
    sim = run_simulation(parse_maze(f"{rules}.....\n.#.#.\n.#F#."), "hmm", 4000)
    sim.edit(parse_maze(f"{rules}.....\n.#.#.\n.#.#F"))
    sim.run(5000)
    (reset,) = (event for event in sim.marks if event.kind == "model-reset")
    assert 4000 < reset.step < 5000
    assert sim.episodes[-100:].mean() < 6.5  # the optimum is 5.5


def test_only_a_repeated_alarm_resets_the_model():
    sim, reset_counts = run_simulation(NOISY_CHEESE, "hmm", 2100), []
    for _ in range(2):
        sim.agent.state.scalars["prediction_deficit"] = 2 * MAX_DEFICIT
        sim.run(100)
        reset_counts.append(sum(event.kind == "model-reset" for event in sim.marks))
    assert reset_counts == [0, 1]


def test_agent_separates_two_identical_rooms():
    rooms = parse_maze("...#.F.\n...#...\n...#...\n...#...\n.......").with_rules(
        slip=0.1, noise=0.1
    )
    sim = run_simulation(rooms, "hmm", 6000, seed=3)
    assert sim.episodes[-100:].mean() < 1.2 * 5.9  # the solver's policy takes 5.9 steps


def test_state_count_stays_within_max_states():
    sim = run_simulation(NOISY_CHEESE, "hmm", 600, max_states=3)
    assert sim.agent.states == 3
    assert "limit of 3 states" in sim.agent.remark()


def test_agent_carries_cue_along_corridor():
    agent, rng = make_agent("hmm", actions=2), random.Random(0)
    rewards = []
    for _ in range(1000):
        cue = rng.randrange(2)
        agent.begin(cue)
        for percept in ("first", "second", "junction"):
            action = agent.step(0, percept)
        rewards.append(float(action == cue))
        agent.end(rewards[-1])
    assert np.mean(rewards[-100:]) > 0.9

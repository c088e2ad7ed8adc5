"""Any maze or `.POMDP` file as a Gymnasium environment. Importing this module registers it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.atomic_write import PathLike
from mazemind.engine.environment.problem import Problem, get_environment_model, require_maze
from mazemind.engine.environment.stepper import EnvironmentStepper
from mazemind.engine.errors import MazemindError, make_unknown_name_error, require_int, require_type
from mazemind.engine.formats import Legend
from mazemind.engine.formats.parsers.native import format_grid
from mazemind.engine.formats.problems import resolve_problem
from mazemind.engine.limits import MAX_SEED
from mazemind.engine.maze.model import Maze
from mazemind.engine.maze.projection import GridProjection
from mazemind.engine.maze.raster import render_grid
from mazemind.engine.unique import find_unique

try:
    import gymnasium
except ModuleNotFoundError as error:
    error.msg = f"{error.msg}. Install mazemind with its gym extra, or: pip install gymnasium"
    raise

ENVIRONMENT_ID = "mazemind/Maze-v0"
RESET_OPTIONS = ("cell", "layout", "state")
MIN_TRAP_STEPS = 1000  # paid in a trap before truncation, plus one for each state


class MazeEnv(gymnasium.Env[Any, Any]):
    """The observation is the percept's index, and actions are numbered clockwise from north.

    An episode terminates in a goal or a pit. It is truncated at the time limit, or in a trap.
    """

    metadata = {"render_modes": ["rgb_array", "ansi"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        maze: Problem | PathLike = "cheese",
        render_mode: str | None = None,
        legend: Legend | None = None,
        **rules: object,
    ) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise make_unknown_name_error("render mode", render_mode, self.metadata["render_modes"])
        self.render_mode = render_mode
        problem = resolve_problem(maze, legend)
        if rules or render_mode:
            problem = require_maze(problem).with_rules(**rules)
        self.problem, self._model = problem, (model := get_environment_model(problem))
        self._projection = GridProjection(problem) if isinstance(problem, Maze) else None
        self.percept_codes = model.percept_codes  # [observation]
        if self._projection:
            observable = find_unique(model.percept_index[self._projection.is_possible])
            self.percept_codes = model.percept_codes[observable]
        self._observations = np.searchsorted(self.percept_codes, model.percept_codes)  # [percept]
        self.observation_space = gymnasium.spaces.Discrete(len(self.percept_codes))
        self.action_space = gymnasium.spaces.Discrete(model.action_count)
        # Truncating at once would make a trap a cheap way to stop paying step costs.
        has_step_rewards = model.reward_rules.step or model.reward_rules.bump or model.rewards.any()
        self._max_trap_steps = MIN_TRAP_STEPS + model.state_count if has_step_rewards else 1
        self._trap_steps = 0
        self._stepper = EnvironmentStepper(model, 0)
        self._seed_source: np.random.Generator | None = None  # the `np_random` that seeded it

    @property
    def maze(self) -> Maze:
        return require_maze(self.problem)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode. `seed` gives the same starts, slips and noise as in a `Simulation`.

        `options` may fix the start: `cell` and, with it, `layout`; or else `state`.
        """
        start_state = self._parse_options(options)
        super().reset(seed=seed)
        self._update_seed(seed)
        self._stepper.reset_episode(start_state)
        self._trap_steps = 0
        return self._observe_state()

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        stepper = self._get_stepper()
        if stepper.is_terminal or stepper.is_timed_out:
            raise gymnasium.error.ResetNeeded("Call reset() to start an episode.")
        if not self.action_space.contains(action):
            expected = f"an integer in [0, {self._model.action_count - 1}]"
            raise MazemindError(f"`action` must be {expected}; got {action!r}.")
        self._update_seed(None)
        reward = stepper.apply_action(int(action))
        self._trap_steps += stepper.is_dead_end
        is_truncated = stepper.is_timed_out or self._trap_steps >= self._max_trap_steps
        observation, info = self._observe_state()
        return observation, reward, stepper.is_terminal, is_truncated, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return whether each action is not blocked, as sb3-contrib's maskable agents expect."""
        state, count = self._get_stepper().state, self._model.action_count
        if not len(self._model.action_mask):
            return np.ones(count, np.bool_)
        bits = self._model.action_mask[state : state + 1]
        return np.unpackbits(bits, count=count, bitorder="little").view(np.bool_)

    def render(self) -> Any:
        """Return the current layout and the agent as RGB pixels, or as text with `@`."""
        if self.render_mode is None or self._projection is None:
            return None
        location = self._projection.locate_state(self._get_stepper().state)
        grid = self._projection.get_grid(location.layout, location.has_key)
        if self.render_mode == "rgb_array":
            return render_grid(grid, location.cell)
        text, offset = format_grid(grid), location.cell + location.cell // grid.shape[1]
        return f"{text[:offset]}@{text[offset + 1 :]}"

    def _get_stepper(self) -> EnvironmentStepper:
        if self._seed_source is None:
            raise gymnasium.error.ResetNeeded("Call reset() to start an episode.")
        return self._stepper

    def _update_seed(self, seed: int | None) -> None:
        """Reseed from `seed`, or from `np_random` if it has been replaced."""
        if seed is not None or self._seed_source is not self.np_random:
            self._seed_source = self.np_random
            seed = int(self.np_random.integers(MAX_SEED)) if seed is None else seed & MAX_SEED
            self._stepper.set_seed(seed)

    def _parse_options(self, options: Mapping[str, Any] | None) -> int | None:
        """Return the start state that `options` selects, or None for a random one."""
        require_type("options", options, Mapping | None, "a dict")
        if not options:
            return None
        for key in options.keys() - RESET_OPTIONS:
            raise make_unknown_name_error("reset option", key, RESET_OPTIONS)
        if ("state" in options) == ("cell" in options) or {"state", "layout"} <= options.keys():
            expected = "`state`, or `cell` with an optional `layout`"
            raise MazemindError(f"`options` must have {expected}; got {options!r}.")
        if "state" in options:
            state = require_int("state", options["state"], 0, self._model.state_count - 1)
        else:
            state = GridProjection(self.maze).find_state(options["cell"], options.get("layout", 0))
        if self._model.is_terminal[state] or (
            self._projection and not self._projection.is_open[state]
        ):
            raise MazemindError(
                f"`options` must select a state in which the agent can act; got {options!r}."
            )
        return state

    def _observe_state(self) -> tuple[int, dict[str, Any]]:
        stepper = self._stepper
        info = self._projection.locate_state(stepper.state)._asdict() if self._projection else {}
        info |= {"state": stepper.state, "is_success": stepper.is_success}
        info["action_mask"] = self.action_masks().view(np.int8)
        return int(self._observations[stepper.percept_index]), info


gymnasium.register(ENVIRONMENT_ID, f"{__name__}:MazeEnv")

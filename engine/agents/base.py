"""The interface that all agents implement."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence, Sized
from copy import copy
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.environment.model import TabularPOMDP
from mazemind.engine.errors import MazemindError, require_int, require_type
from mazemind.engine.interaction.history import (
    ALL_ACTIONS_MASK,
    FAILURE,
    TERMINAL,
    History,
    copy_history,
    create_history,
    record_action,
)
from mazemind.engine.interaction.loop import NO_ACTION
from mazemind.engine.interaction.specialization import AgentLoop
from mazemind.engine.kernels.arrays import StateDict, flatten_state, grow_columns, unflatten_state
from mazemind.engine.kernels.rng import RngState, RngStreamId, create_rng
from mazemind.engine.settings import Settings

MAX_ACTIONS = 4096
MAX_MASKED_ACTIONS = 62  # an action mask is a non-negative int64
_FLAG_TYPES = bool, np.bool_, np.int8, np.uint8  # Gymnasium's masks are int8

type AnyAgent = Agent[Any, Any]
type AgentClass = type[Agent[Any, Any]]


class Agent[S: Settings, T](ABC):
    """A learner with settings of type `S` and state of type `T`.

    `state` holds everything learned, as nested NamedTuples of arrays and records that the kernels
    update in place. Its field `params` holds plain numbers derived from the settings. Run files
    store the arrays and records by field name, so a rename needs an entry in `storage.migrations`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]  # one line for lists and tooltips
    settings_type: ClassVar[type[Any]]
    loop: ClassVar[AgentLoop]
    revision: ClassVar[int] = 1  # incremented by any change that alters a run's trajectory
    state_noun: ClassVar[str] = "states"  # the display name of its internal states
    checkpoint_interval: ClassVar[int] = 1600  # steps; about 5 ms of simulation
    replay_rows = range(0)  # the upcoming rows whose actions are already recorded

    # Capabilities. Generic code reads these, and never tests an agent's type.
    needs_position: ClassVar[bool] = False  # it assumes that each percept identifies one cell
    uses_action_mask: ClassVar[bool] = False  # it receives action masks and inverse actions
    emits_events: ClassVar[bool] = False  # `run_maintenance` can return events
    has_percept_states: ClassVar[bool] = True  # its internal states are the percepts
    has_suffix_tree: ClassVar[bool] = False
    has_learned_model: ClassVar[bool] = False  # a Moore machine or a hidden Markov model
    has_activations: ClassVar[bool] = False  # it has SLAP's short-term memory
    has_belief: ClassVar[bool] = False  # it defines `get_belief`
    is_given_model: ClassVar[bool] = False  # a reference, whose states are the environment's
    is_external: ClassVar[bool] = False  # a custom agent, whether or not its code is loaded
    is_reloadable: ClassVar[bool] = False  # it wraps a loaded user class
    is_placeholder: ClassVar[bool] = False  # it stands in for an agent whose code is not loaded
    supports_rewind: bool = True  # `load_state_dict` restores a `get_state_dict` result

    def __init__(
        self, action_count: int, seed: int, settings: S, opposite: Sequence[int] | None = None
    ) -> None:
        self.action_count = require_int("actions", action_count, 1, MAX_ACTIONS)
        self.settings = settings
        self.inverse_actions = self._validate_inverse_actions(opposite)  # [action]; -1 for none
        self.history: History = create_history()
        self.state: T = self.create_state(create_rng(seed, RngStreamId.AGENT))
        self._percept_ids: dict[Hashable, int] = {}
        self._is_in_episode = False
        self._spare_rows = 0

    # What a subclass defines, besides its kernels.

    @abstractmethod
    def build_kernel_params(self) -> tuple[Any, ...]:
        """Return the NamedTuple for `state.params`."""

    @abstractmethod
    def create_state(self, rng: RngState) -> T:
        """Return the initial state. It stores `rng`, the agent's only source of randomness."""

    @abstractmethod
    def run_maintenance(self) -> Sequence[AgentEvent]:
        """Do the Python-side work that `needs_maintenance` requested, such as resizing arrays."""

    @abstractmethod
    def explain(self) -> Explanation:
        """Return the scores from which the next action was selected."""

    @abstractmethod
    def table(self) -> StateTable:
        """Return the learned values, one row per internal state."""

    @property
    def states(self) -> int:
        """The number of internal states."""
        return int(self.history.cursor["percept_count"])

    def assign_states(self, rows: NDArray[np.intp]) -> NDArray[np.int32]:
        """Return the state of each history row under the current model, or -1 for none."""
        return self.history.percept[rows]

    def get_belief(self) -> NDArray[np.float64]:
        """Return the probability of each internal state at the current step."""
        raise MazemindError(f"{self.name} has no belief.")

    def remark(self) -> str:
        """Return a status message about learning, or "" if there is none."""
        return ""

    def set_environment(  # noqa: B027
        self, environment: TabularPOMDP, percept_codes: NDArray[np.int64]
    ) -> None:
        """Receive the model, and the code of each percept id. Called only if `is_given_model`."""

    def freeze_policy(self) -> None:  # noqa: B027
        """Prepare to act greedily. Called on a clone whose `history.cursor.is_frozen` is set."""

    # Reconfiguring, copying and rewinding.

    def apply_settings(self, settings: S) -> None:
        """Change the settings in mid-run. An override adapts the learned state to them."""
        self.replace_settings(settings)

    def replace_settings(self, settings: S) -> None:
        """Set the settings without reading the state or the history, which may be stale."""
        self.settings = settings
        self.state = cast(Any, self.state)._replace(params=self.build_kernel_params())

    def get_state_dict(self) -> StateDict:
        """Return a copy of the learned state."""
        return flatten_state(self.state)

    def load_state_dict(self, state_dict: StateDict) -> None:
        """Restore a `get_state_dict` result. An override must invalidate caches outside `state`."""
        self.state = unflatten_state(self.state, state_dict)

    def clone_agent(self, frozen: bool) -> Self:
        """Return an independent copy. A `frozen` clone starts with an empty history."""
        clone = copy(self)
        if frozen:
            clone.history = create_history()
            clone.history.cursor.percept_count = self.history.cursor.percept_count
            clone.history.cursor.is_frozen = True
        else:
            clone.history = copy_history(self.history)
        clone._percept_ids, clone._spare_rows = dict(self._percept_ids), 0
        clone.load_state_dict(self.get_state_dict())
        if frozen:
            clone.freeze_policy()
        return clone

    @property
    def _step(self) -> int:
        return int(self.history.cursor["step"])

    @property
    def action(self) -> int:
        """The action that the agent takes next."""
        return int(self.history.action[self._step])

    # The interface for external environments.

    def begin(self, percept: Hashable, open: Sequence[int] | None = None) -> int:
        """Start an episode, truncating the current one, and return the first action.

        `open` lists the actions that are not blocked, as indices or as one flag per action.
        """
        return self._observe_percept(0.0, percept, True, open)

    def step(self, reward: float, percept: Hashable, open: Sequence[int] | None = None) -> int:
        """Learn from the outcome of the last action and return the next action."""
        return self._observe_percept(self._validate_reward(reward), percept, False, open)

    def end(self, reward: float, success: bool = True) -> None:
        """Learn from the action that entered a terminal state, which is a goal if `success`."""
        reward = self._validate_reward(reward)
        if not np.isscalar(success) or success not in (False, True):
            raise MazemindError(f"`success` must be True or False; got {success!r:.60}.")
        outcome = TERMINAL if success else FAILURE
        self.loop.step_agent(self.state, self.history, reward, outcome, False, ALL_ACTIONS_MASK)
        self._is_in_episode = False

    def _observe_percept(
        self, reward: float, percept: Hashable, is_start: bool, open: Sequence[int] | None
    ) -> int:
        mask = ALL_ACTIONS_MASK if open is None else self._encode_action_mask(open)
        try:
            percept_id = self._percept_ids.setdefault(percept, len(self._percept_ids))
        except TypeError as error:
            hint = "Convert an array with tuple(x) or x.tobytes()."
            raise MazemindError(f"`percept` must be hashable ({error}). {hint}") from None
        if self._spare_rows <= 0:
            self.history = grow_columns(self.history, self.history.cursor.step + 1024)
            self._spare_rows = 500  # each call adds a row, and `end` may add another
        self._spare_rows -= 1
        self._is_in_episode = True
        action = self.loop.step_agent(self.state, self.history, reward, percept_id, is_start, mask)
        if action == NO_ACTION:
            while self.loop.needs_maintenance(self.state, self.history):
                self.run_maintenance()
            action = self.loop.select_action(self.state, self.history)
            record_action(self.history, action)
        return int(action)

    def _validate_reward(self, reward: float) -> float:
        if not self._is_in_episode:
            raise MazemindError("No episode is in progress. Call begin() first.")
        try:
            if math.isfinite(reward):
                return float(reward)
        except TypeError, OverflowError:
            pass
        raise MazemindError(f"`reward` must be a finite number; got {reward!r:.60}.")

    def _encode_action_mask(self, open: Sequence[int]) -> int:
        if not self.uses_action_mask:
            raise MazemindError(f"{self.name} does not use an action mask; omit `open`.")
        require_type("open", open, Iterable, "a list of actions")
        actions, count = list(open), self.action_count
        could_be_flags = len(actions) == count and set(actions) <= {0, 1}
        # Only [0] and [0, 1] are also ascending lists of indices; their element type decides.
        if could_be_flags and (actions != [*range(count)] or isinstance(actions[0], _FLAG_TYPES)):
            actions = [action for action, is_open in enumerate(actions) if is_open]
        if not set(actions) <= set(range(count)):
            raise MazemindError(f"`open` must list actions in [0, {count - 1}]; got {open!r}.")
        return sum(1 << int(action) for action in set(actions))

    def _validate_inverse_actions(self, opposite: Sequence[int] | None) -> NDArray[np.int64]:
        count = self.action_count
        if self.uses_action_mask and count > MAX_MASKED_ACTIONS:
            limit = f"at most {MAX_MASKED_ACTIONS} for {self.name}"
            raise MazemindError(f"`actions` must be {limit}; got {count}.")
        if opposite is None:
            return np.full(count, -1, np.int64)
        if not self.uses_action_mask:
            raise MazemindError(f"{self.name} does not use inverse actions; omit `opposite`.")
        require_type("opposite", opposite, Sized, "a list of actions")
        inverse_actions = [opposite[action] for action in range(len(opposite))]
        if len(inverse_actions) != count or not set(inverse_actions) <= set(range(-1, count)):
            raise MazemindError(
                f"`opposite` must have length {count} (`actions`), with values in "
                f"[-1, {count - 1}]; got {opposite!r:.60}."
            )
        return np.array(inverse_actions, np.int64)

"""Runs a user's plain Python class in the same loop as the built-in agents."""

import inspect
import operator
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from copy import copy, deepcopy
from typing import Any, ClassVar, Self

import numpy as np

from mazemind.engine.agents.custom.placeholder import ExternalAgent
from mazemind.engine.agents.custom.serialization import deserialize_state, serialize_state
from mazemind.engine.agents.reports import Explanation
from mazemind.engine.errors import MazemindError
from mazemind.engine.interaction.history import (
    TERMINAL,
    History,
    create_history,
    is_terminal_percept,
)
from mazemind.engine.interaction.loop import StopConditions
from mazemind.engine.interaction.specialization import specialize_loop
from mazemind.engine.kernels.arrays import StateDict
from mazemind.engine.kernels.rng import RngState
from mazemind.engine.settings import Settings


@contextmanager
def translate_user_errors(file: str, operation: str, function: object = None) -> Iterator[None]:
    """Re-raise any exception as a `MazemindError` that names the innermost line in `file`.

    If the traceback has no frame in `file`, the message names the definition of `function`.
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == file]
        if not lines and (code := getattr(function, "__code__", None)):
            file, lines = code.co_filename, [code.co_firstlineno]
        location = f"{file}, line {lines[-1]}" if lines else file
        message = f"{location}: {operation} failed. {type(error).__name__}: {error}"
        raise MazemindError(message) from error


def _accepts_keyword(function: Callable[..., object], name: str) -> bool:
    """`**kwargs` does not count: a decorator may forward it to a function without `name`."""
    try:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    except ValueError:  # an extension type's method may have no signature
        return False
    parameter = signature.parameters.get(name)
    return parameter is not None and parameter.kind != parameter.POSITIONAL_ONLY


def update_agent(agent: CustomAgentAdapter, history: History) -> None:
    """Call `end` on termination. An error is deferred, so that the episode is recorded."""
    step = history.cursor.step - 1
    next_percept = int(history.next_percept[step])
    if is_terminal_percept(next_percept) and not agent.error:
        keywords = {"success": next_percept == TERMINAL} if agent.end_accepts_success else {}
        try:
            agent.call_method("end", float(history.reward[step]), **keywords)
        except MazemindError as error:
            agent.error = error


def select_action(agent: CustomAgentAdapter, history: History) -> int:
    step = int(history.cursor.step)
    try:
        action = agent.request_action(step)
    except MazemindError as error:
        agent.error, action = error, None
    if step in agent.replay_rows and action != history.action[step]:
        agent.error = agent.error or MazemindError(
            f"{agent.name} selected a different action in the replay of step {step:,}: state() or "
            "restore() is incomplete (for example, it omits the random number generator). The "
            "recorded steps are shown, but the run can continue only from its last step."
        )
        return int(history.action[step])
    if action is None:
        history.cursor.has_action = True  # a later seek to this step must not call the agent again
        raise agent.error  # type: ignore[misc]
    return action


_LOOP = specialize_loop(update_agent, lambda agent, history: False, select_action, compiled=False)


def run_loop(
    environment: Any, state: Any, agent: CustomAgentAdapter, history: History, stop: StopConditions
) -> int:
    """Run the shared loop, unless `agent` has failed and the next step is not a replay."""
    step = int(history.cursor.step)
    if agent.error and stop.step > step and step + 1 not in agent.replay_rows:
        raise agent.error
    return _LOOP.run_loop(environment, state, agent, history, stop)


class CustomAgentAdapter(ExternalAgent[Settings]):
    """`loader.wrap_user_class` creates one subclass for each user class."""

    user_class: ClassVar[type]
    source_file: ClassVar[str]
    loop = _LOOP._replace(run_loop=run_loop)
    is_reloadable = True
    checkpoint_interval = 400
    error: MazemindError | None = None  # once set, the agent takes no new step

    def __init__(self, action_count: int, seed: int, *arguments: Any) -> None:
        self._seed = seed
        super().__init__(action_count, seed, *arguments)

    def create_state(self, rng: RngState) -> Self:
        self.instance = self._create_instance()
        self.end_accepts_success = _accepts_keyword(self.instance.end, "success")
        self.supports_rewind = all(hasattr(self.user_class, name) for name in ("state", "restore"))
        return self

    def _create_instance(self) -> Any:
        keywords = {
            "actions": self.action_count,
            "seed": int(self._seed),
            "settings": self.settings,
        }
        operation = f"{self.user_class.__name__}(), which may take actions, seed and settings,"
        constructor = inspect.getattr_static(self.user_class, "__init__")
        with translate_user_errors(self.source_file, operation, constructor):
            signature = inspect.signature(self.user_class, annotation_format=Format.FORWARDREF)
            accepted = {name: keywords[name] for name in keywords if name in signature.parameters}
            instance = self.user_class(**accepted)
            if self.settings.get_specs():
                instance.settings = self.settings
        return instance

    def _translate_errors(self, method: str) -> AbstractContextManager[None]:
        function, step = getattr(self.user_class, method), self.history.cursor.step
        code = getattr(inspect.unwrap(function), "__code__", None)
        file = getattr(code, "co_filename", self.source_file)
        return translate_user_errors(file, f"{method}() at step {step:,}", function)

    def call_method(self, method: str, *arguments: object, **keywords: object) -> Any:
        try:
            return getattr(self.instance, method)(*arguments, **keywords)
        except Exception, SystemExit:
            with self._translate_errors(method):
                raise

    def request_action(self, step: int) -> int:
        """Call the user's `begin` or `step`, and validate the returned action."""
        if self.error:
            raise self.error
        history, percept = self.history, int(self.history.percept[step])
        if history.is_episode_start[step]:
            method, action = "begin", self.call_method("begin", percept)
        else:
            reward = float(history.reward[step - 1])
            method, action = "step", self.call_method("step", reward, percept)
        try:
            return range(self.action_count).index(operator.index(action))
        except TypeError, ValueError:
            with self._translate_errors(method):
                expected = f"an integer in [0, {self.action_count - 1}]"
                raise ValueError(f"returned {action!r}; expected {expected}") from None

    def end(self, reward: float, success: bool = True) -> None:
        super().end(reward, success)
        if self.error:
            raise self.error

    def replace_settings(self, settings: Settings) -> None:
        self.settings = self.instance.settings = settings

    def get_state_dict(self) -> StateDict:
        """Return the serialized `state()`, or under `failure` the reason why it is unavailable."""
        if self.supports_rewind and not self.error:
            try:
                with self._translate_errors("state"):
                    return serialize_state(self.instance.state())
            except MazemindError as error:
                self.error = error
        reason = self.error or f"{self.name} has no state() and restore(), so it cannot resume."
        return {"failure": np.frombuffer(str(reason).encode(errors="replace"), np.uint8)}

    def load_state_dict(self, state_dict: StateDict) -> None:
        self.error = None
        try:
            if "failure" in state_dict:
                raise MazemindError(state_dict["failure"].tobytes().decode(errors="replace"))
            if not self.supports_rewind:
                raise MazemindError(f"{self.name} has no restore(), so it cannot resume.")
            self.instance = self._create_instance()
            self.call_method("restore", deserialize_state(state_dict))
        except MazemindError as error:
            self.error = error

    def clone_agent(self, frozen: bool) -> Self:
        """The clone starts with an empty history, which the user's class never reads."""
        state_dict = self.get_state_dict()
        if self.error:
            raise self.error
        clone = copy(self)
        clone.state, clone.replay_rows, clone.history = clone, range(0), create_history()
        clone.history.cursor.percept_count, clone.history.cursor.is_frozen = self.states, frozen
        clone._percept_ids, clone._spare_rows = dict(self._percept_ids), 0
        if self.supports_rewind:
            clone.load_state_dict(state_dict)
        else:
            operation = "Copying the agent, which has no state() and restore(),"
            with translate_user_errors(self.source_file, operation):
                clone.instance = deepcopy(self.instance)
        if frozen and hasattr(self.user_class, "freeze"):
            clone.call_method("freeze")
        return clone

    def explain(self) -> Explanation:
        if self.error or not hasattr(self.user_class, "explain"):
            note = self.remark() or "Define explain() in the agent to show its action scores here."
            return Explanation(self.action, {}, note)
        try:
            with self._translate_errors("explain"):
                return Explanation(self.action, self._parse_terms(self.instance.explain()))
        except MazemindError as error:
            return Explanation(self.action, {}, str(error))

    def _parse_terms(self, result: Any) -> dict[str, Any]:
        labelled = result if isinstance(result, Mapping) else {"Score": result}
        terms = {str(label): np.array(values, float) for label, values in labelled.items()}
        if {values.shape for values in terms.values()} != {(self.action_count,)}:
            raise ValueError(f"expected {self.action_count} numbers, or a dict of such lists")
        return terms

    def remark(self) -> str:
        return str(self.error or "")

"""The base of custom agents, and the placeholder for one whose code is not loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.reports import AgentEvent, Explanation, StateTable
from mazemind.engine.errors import MazemindError
from mazemind.engine.interaction.history import History
from mazemind.engine.interaction.loop import StopConditions, StopReason
from mazemind.engine.interaction.specialization import AgentLoop
from mazemind.engine.kernels.arrays import StateDict
from mazemind.engine.kernels.rng import RngState
from mazemind.engine.settings import Settings


class ExternalAgent[S: Settings](Agent[S, "ExternalAgent[S]"]):
    """An agent whose internals are unknown. The loop receives the agent itself as `state`."""

    state_noun = "percepts"
    is_external = True

    def build_kernel_params(self) -> tuple[()]:
        return ()

    def create_state(self, rng: RngState) -> ExternalAgent[S]:
        return self

    def run_maintenance(self) -> Sequence[AgentEvent]:
        return ()

    def replace_settings(self, settings: S) -> None:
        self.settings = settings

    def table(self) -> StateTable:
        history, step, action_count = self.history, self.history.cursor["step"], self.action_count
        pairs = history.percept[:step].astype(np.int64) * action_count + history.action[:step]
        counts = np.bincount(pairs, minlength=self.states * action_count)
        return StateTable(counts.reshape(-1, action_count).astype(float), "Times chosen")


@dataclass(frozen=True)
class UnloadedSettings(Settings):
    """Setting values without declarations, kept so that the run can be saved again."""

    values: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def get_specs(cls) -> dict[str, Any]:
        return {}

    def with_changes(self, changes: Mapping[str, object]) -> UnloadedSettings:
        return UnloadedSettings({**self.values, **changes})

    def to_dict(self) -> dict[str, Any]:
        return dict(self.values)


def _raise_not_loaded(agent: UnloadedAgent, *arguments: object) -> NoReturn:
    raise MazemindError(agent.remark())


def _run_loop(_: object, __: object, agent: Any, history: History, stop: StopConditions) -> int:
    if stop.step > history.cursor.step:
        _raise_not_loaded(agent)
    return StopReason.COMPLETED


class UnloadedAgent(ExternalAgent[UnloadedSettings]):
    """Supports browsing and saving a run, but cannot select actions."""

    summary = "A custom agent whose code is not loaded"
    settings_type = UnloadedSettings
    loop = AgentLoop(_run_loop, _raise_not_loaded, _raise_not_loaded, _raise_not_loaded)
    is_placeholder = True
    supports_rewind = False
    _state_dict: StateDict | None = None

    def get_state_dict(self) -> StateDict:
        return dict(self._state_dict or {})

    def load_state_dict(self, state_dict: StateDict) -> None:
        self._state_dict = state_dict

    def explain(self) -> Explanation:
        return Explanation(self.action, {}, self.remark())

    def remark(self) -> str:
        return (
            f"This run uses the custom agent {self.name}, and a run file never loads code. The run "
            "can be browsed. To continue it, specify that agent when opening the file."
        )


def create_unloaded_agent_class(name: str) -> type[UnloadedAgent]:
    return type("UnloadedAgent", (UnloadedAgent,), {"name": str(name)})

"""The state, base class and kernels that all tabular agents share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from mazemind.engine.agents.base import Agent
from mazemind.engine.agents.reports import AgentEvent
from mazemind.engine.interaction.history import History
from mazemind.engine.interaction.loop import NO_ACTION
from mazemind.engine.kernels.arrays import create_record, grow_columns
from mazemind.engine.kernels.jit import kernel
from mazemind.engine.kernels.rng import RngState
from mazemind.engine.settings import Settings

INITIAL_CAPACITY = 64  # states


class Tables(Protocol):
    """A NamedTuple of arrays whose first index is the state."""

    def __getitem__(self, index: int, /) -> NDArray[Any]: ...


@dataclass
class EpisodeScalars:
    episode: int = 0


# Declared explicitly, because mypy infers the type parameters of a NamedTuple as invariant.
P_co = TypeVar("P_co", covariant=True)
T_co = TypeVar("T_co", covariant=True)
R_co = TypeVar("R_co", covariant=True, default=EpisodeScalars)


class TabularState(NamedTuple, Generic[P_co, T_co, R_co]):
    params: P_co
    tables: T_co
    scores: NDArray[np.float64]  # [action], at the last action selection
    inverse_action: NDArray[np.int64]  # [action], or NO_ACTION
    rng: RngState
    scalars: R_co  # at run time, a numpy record with the fields of this dataclass


type AnyTabularState = TabularState[object, Tables, object]


class TabularAgent[S: Settings, P: tuple[Any, ...], T: Tables, R = EpisodeScalars](
    Agent[S, TabularState[P, T, R]]
):
    """An agent with one table row for each percept."""

    needs_position = True
    scalars_type: ClassVar[type] = EpisodeScalars  # the dataclass R

    @abstractmethod
    def build_kernel_params(self) -> P: ...

    @abstractmethod
    def create_tables(self) -> T: ...

    def create_state_array[D: np.generic](self, dtype: type[D]) -> NDArray[D]:
        return np.zeros(INITIAL_CAPACITY, dtype)

    def create_action_table[D: np.generic](self, dtype: type[D]) -> NDArray[D]:
        return np.zeros((INITIAL_CAPACITY, self.action_count), dtype)

    def create_state(self, rng: RngState) -> TabularState[P, T, R]:
        params, tables = self.build_kernel_params(), self.create_tables()
        scores, scalars = np.zeros(self.action_count), create_record(**asdict(self.scalars_type()))
        return TabularState(params, tables, scores, self.inverse_actions, rng, scalars)

    def run_maintenance(self) -> Sequence[AgentEvent]:
        tables: Any = self.state.tables  # a Protocol cannot require a tuple
        self.state = self.state._replace(tables=grow_columns(tables, self.states + 1))
        return ()

    def copy_used_rows(self, table: NDArray[Any]) -> NDArray[np.float64]:
        return table[: self.states].astype(np.float64)

    @property
    def current_state(self) -> int:
        return int(self.history.percept[self._step])


@kernel
def needs_maintenance(agent: AnyTabularState, history: History) -> bool:
    """Return whether the tables have no row for a new percept."""
    return history.cursor.percept_count >= len(agent.tables[0])


@kernel
def find_episode_start(history: History, step: int) -> int:
    while not history.is_episode_start[step]:
        step -= 1
    return step


@kernel
def is_available(history: History, action: int) -> bool:
    """Return whether the action mask allows `action`. An empty mask allows every action."""
    mask = history.cursor.action_mask
    return mask == 0 or (mask >> action) & 1 == 1


@kernel
def get_inverse_action(agent: AnyTabularState, history: History) -> int:
    """Return the inverse of the previous action if it is available, else NO_ACTION."""
    step = history.cursor.step
    if history.is_episode_start[step]:
        return NO_ACTION
    inverse = agent.inverse_action[history.action[step - 1]]
    return inverse if inverse != NO_ACTION and is_available(history, inverse) else NO_ACTION

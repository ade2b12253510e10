"""The reactive agent, whose moves an `@agent` block selects."""

from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from blocks.agents.kind import AgentKind, Requirement
from blocks.domains.base import Floats
from blocks.jit.decorators import inline, jit_methods
from blocks.jit.memory import Pointer
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import RunState
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.grid import GridRecord, GridStateSpace
from blocks.primitives.state_table import DEPARTED, SENSED


class ReactiveRunState(RunState):
    agent_state: Annotated[Floats, (np.float64, (32,))]  # the block's variables


class ReactiveRecord(GridRecord):
    run: ReactiveRunState


@jit_methods
class CellMemory(NamedTuple):
    """The `memory` argument of an `@agent` block: one number for each cell, initially 0."""

    values: Pointer[float]
    cell: int
    stride: int

    def load(self, dx: int, dy: int) -> float:
        """Return the number of the cell at offset (`dx`, `dy`). Raise IndexError unless each is -1, 0 or 1."""
        if not (-1 <= dx <= 1 and -1 <= dy <= 1):
            raise IndexError("dx and dy of memory.load must be -1, 0 or 1")
        return self.values[self.cell + dy * self.stride + dx]

    def store(self, value: float) -> None:
        """Set the number of the agent's cell to `value`."""
        self.values[self.cell] = value


@inline
def _start_reactive_run(state_space: GridStateSpace[ReactiveRecord]) -> None:
    state_space.agent.run.agent_state[0] = state_space.agent.domain.is_cardinal


@inline
def _step_reactive_agent(state_space: GridStateSpace[ReactiveRecord], stop: Address) -> None:
    agent = state_space.agent
    state_space.state_table.set_flags(agent.state, DEPARTED | SENSED)
    agent.outcome.expansions += 1
    agent.outcome.episodes += 1
    legal = int(state_space.legal_move_masks[agent.state])
    memory = CellMemory(state_space.state_table.h, agent.state, state_space.stride)
    direction = state_space.functions.agent(
        agent.run.agent_state, legal, int(agent.x), int(agent.y), memory, agent.settings.agent
    )
    if 0 <= direction < 8 and state_space.is_move_legal(direction):
        state_space.apply_move(direction)
    else:
        agent.outcome.end = TerminationReason.DEAD_END.value


REACTIVE_AGENT = AgentKind(
    _step_reactive_agent,
    ReactiveRecord,
    requirements=(Requirement("is_planar_grid", "a static, planar grid"),),
    start_run=_start_reactive_run,
    learns=False,
)
# `boundary` labels cells with a counter that restarts in each run, so the labels of earlier runs are invalid.
BUILT_IN_REACTIVE_AGENT = replace(REACTIVE_AGENT, keeps_tables=False)

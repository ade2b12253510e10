"""Combines the declarations of an agent kind and a state space."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from blocks.agents.kind import AgentKind
from blocks.agents.pursuit import PursuitRecord, add_pursuit
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer
from blocks.jit.tiled_table import TILED_TABLE
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.record_types import Lifetime, PerStateTable, build_dtype, get_tables
from blocks.primitives.state_spaces.protocol import StateSpaceKind

type ResetFunction = Callable[[AgentRecord, bool], None]


class AgentLayout(NamedTuple):
    """Determines an agent's record and tables. Kernels with equal layouts can use the same workspace."""

    kind: AgentKind
    state_space: StateSpaceKind
    has_moving_goal: bool = False
    """The kind is extended by `agents.pursuit`, which needs a grid."""
    is_tiled: bool = False
    """The persistent per-state tables of numbers, and `touched_slots`, are sparse. See `jit.tiled_table`."""

    @property
    def record(self) -> type:
        return _merge_records(self)

    @property
    def dtype(self) -> np.dtype[np.void]:
        return _build_agent_dtype(self)

    def build_hooks(self) -> tuple[Callable[..., None], Callable[..., None]]:
        """Return the kernel's `step` and `start_run`."""
        hooks = self.kind.step, self.kind.start_run
        return add_pursuit(*hooks) if self.has_moving_goal else hooks

    def get_field_dtype(self, name: str) -> np.dtype[np.void]:
        return build_dtype(self.record)[name]

    def get_cold_range(self) -> tuple[int, int]:
        """Return the offsets between which an agent's record has few bytes that a step reads."""
        start = _get_offset(self.dtype, "settings", "choice", "parameters")
        return start, _get_offset(self.dtype, "run", "progress")

    def get_reset_tables(self) -> dict[str, PerStateTable]:
        """Return the per-state tables that are reset between runs or jobs, except those that `StateTable` resets."""
        return {
            name: table
            for name, table in get_tables(self.record).items()
            if isinstance(table, PerStateTable) and table.is_persistent and name not in get_tables(AgentRecord)
        }

    def build_reset_function(self) -> ResetFunction:
        """Return an inline function that zeroes `agent.run` and resets the touched entries of `get_reset_tables`."""
        zeroed_run = np.zeros(1, self.get_field_dtype("run"))

        @inline
        def reset_run_state(agent: AgentRecord, keep_learned_values: bool) -> None:
            agent.run = zeroed_run[0]

        reset: ResetFunction = reset_run_state
        for name, table in self.get_reset_tables().items():
            reset = _append_table_reset(reset, name, table)
        return reset


def _get_offset(dtype: np.dtype[np.void], *path: str) -> int:
    """Return the byte offset of the nested field `path`."""
    if not path:
        return 0
    assert dtype.fields
    return dtype.fields[path[0]][1] + _get_offset(dtype[path[0]], *path[1:])


@cache
def _merge_records(layout: AgentLayout) -> type:
    records = dict.fromkeys([layout.kind.record, *[PursuitRecord] * layout.has_moving_goal, layout.state_space.record])
    bases = [record for record in records if not any(record in other.__mro__[1:] for other in records)]
    return type("MergedRecord", tuple(bases), {})


@cache
def _build_agent_dtype(layout: AgentLayout) -> np.dtype[np.void]:
    dtype = build_dtype(layout.record)
    if not layout.is_tiled:
        return dtype
    tiled_names = {"touched_slots"} | {
        name
        for name, table in get_tables(layout.record).items()
        if isinstance(table, PerStateTable) and table.is_persistent and np.dtype(table.dtype).kind in "iuf"
    }
    return np.dtype(
        [(name, TILED_TABLE if name in tiled_names else dtype[name]) for name in dtype.names or ()], align=True
    )


def _append_table_reset(reset_others: ResetFunction, name: str, table: PerStateTable) -> ResetFunction:
    dtype, is_job_scoped = np.dtype(table.dtype), table.lifetime is Lifetime.JOB
    initial = np.empty(1, dtype)
    initial[0] = table.initial

    @inline
    def reset_table(agent: AgentRecord, keep_learned_values: bool) -> None:
        reset_others(agent, keep_learned_values)
        if not (is_job_scoped and keep_learned_values):
            entries = as_pointer(agent[name], dtype)  # type: ignore[index]
            touched_slots = as_pointer(agent.touched_slots, np.int32)
            for i in range(agent.touched_count):
                entries[touched_slots[i]] = initial[0]

    return reset_table

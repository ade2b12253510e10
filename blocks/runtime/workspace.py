"""Allocates, grows and rehashes the tables that an agent record declares, so that kernels never allocate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from blocks.errors import InputError
from blocks.jit.hash_table import exceeds_load_factor, insert_keys
from blocks.jit.simd import LANE_COUNT
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import MAX_STATES
from blocks.primitives.record_types import Buffer, PerStateTable, TableSizes, build_dtype, get_tables
from blocks.primitives.state_table import SENSED, TOUCHED
from blocks.runtime.agent_layout import AgentLayout
from blocks.runtime.scheduler import IDLE

_CACHE_LINE_BYTES = 64
_INITIAL_EDGE_CAPACITY = 2048
_INITIAL_SLOT_COUNT = 1 << 14
_MAX_EDGE_CAPACITY = MAX_STATES // 4
_MAX_PREFAULT_BYTES = 1 << 24


class Snapshot(NamedTuple):
    """A copy of one agent's record and persistent tables."""

    record: NDArray[np.void]
    tables: dict[str, np.ndarray]


class Workspace:
    """The records and tables of `agent_count` agents. A hashed state space ignores the initial `slot_count`."""

    def __init__(self, layout: AgentLayout, agent_count: int, slot_count: int, degree: int, padding: int) -> None:
        self.layout, self.degree, self.padding = layout, degree, padding
        self._is_hashed, self._declarations = layout.state_space.is_hashed, get_tables(layout.record)
        self.agents = np.zeros(agent_count, build_dtype(layout.record))
        self.agents["outcome"]["end"] = IDLE
        self.tables: list[dict[str, np.ndarray]] = [{} for _ in range(agent_count)]
        edge_capacity = get_initial_edge_capacity(layout, degree)
        for index in range(agent_count):
            self._resize_tables(index, _INITIAL_SLOT_COUNT if self._is_hashed else slot_count, edge_capacity)

    @property
    def slot_count(self) -> int:
        return int(self.agents["slot_count"][0])

    def grow_tables(self) -> bool:
        """Enlarge the tables of the agents that paused with NEEDS_RESIZE. Return whether there were any."""
        termination_reasons = self.agents["outcome"]["end"]
        resize_indices = np.flatnonzero(termination_reasons == TerminationReason.NEEDS_RESIZE)
        for index in resize_indices.tolist():
            agent = self.agents[index]
            slot_count, edge_capacity = int(agent["slot_count"]), int(agent["edge_capacity"])
            termination_reasons[index] = TerminationReason.RUNNING
            is_overloaded = exceeds_load_factor(agent["touched_count"] + edge_capacity, slot_count)
            if not self._is_hashed:
                self._resize_tables(index, slot_count, 4 * edge_capacity)
            elif is_overloaded and slot_count < 2 * MAX_STATES:
                self._rehash_tables(index, min(4 * slot_count, 2 * MAX_STATES))
            elif not is_overloaded and edge_capacity < _MAX_EDGE_CAPACITY:
                self._resize_tables(index, slot_count, min(4 * edge_capacity, _MAX_EDGE_CAPACITY))
            else:
                termination_reasons[index] = TerminationReason.MEMORY
        return resize_indices.size > 0

    def reserve_edges(self, edge_capacity: int) -> None:
        """Let an episode of agent 0 generate `edge_capacity` edges without a resize."""
        if edge_capacity > self.agents["edge_capacity"][0]:
            self._resize_tables(0, self.slot_count, edge_capacity)

    def export_agent(self) -> Snapshot:
        """Return a copy of everything that agent 0 keeps between steps."""
        tables = {
            name: table.copy() for name, table in self.tables[0].items() if self._declarations[name].is_persistent
        }
        return Snapshot(self.agents[:1].copy(), tables)

    def import_agent(self, snapshot: Snapshot) -> None:
        """Restore agent 0 from `snapshot`, which `export_agent` made for a domain of the same size."""
        record, tables = snapshot
        if record.dtype != self.agents.dtype:
            raise InputError("the Agent was pickled by an incompatible version of blocks")
        self._resize_tables(0, int(record["slot_count"][0]), int(record["edge_capacity"][0]))
        for name, table in tables.items():
            self.tables[0][name][:] = table
        for name in set(record.dtype.names or ()) - {
            "domain",
            "settings",
            *self._declarations,
        }:  # these fields hold addresses
            self.agents[name] = record[name]

    def get_learned_values(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Return the states that agent 0 has touched, and their entries in the table `h`."""
        tables, slots = self.tables[0], self._get_touched_slots(0).astype(np.int64)
        return ~tables["keys"][slots] if self._is_hashed else slots, tables["h"][slots]

    def list_sensed_slots(self) -> NDArray[np.int32]:
        """Return the slots whose neighbours agent 0 has sensed since the last `clear_sensed_flags`."""
        slots = self._get_touched_slots(0)
        return slots[self.tables[0]["flags"][slots] & SENSED != 0]

    def clear_sensed_flags(self) -> None:
        """Make agent 0 sense the neighbours of each state again on its next visit."""
        flags, slots = self.tables[0]["flags"], self._get_touched_slots(0)
        flags[slots] = flags[slots] & ~np.uint8(SENSED) | TOUCHED

    def _get_touched_slots(self, index: int) -> NDArray[np.int32]:
        return self.tables[index]["touched_slots"][: self.agents["touched_count"][index]]

    def _resize_tables(self, index: int, slot_count: int, edge_capacity: int) -> None:
        """Reallocate the tables of agent `index` whose length changes. Only persistent buffers keep their content."""
        agent, tables, expands_states = self.agents[index], self.tables[index], self.layout.kind.expands_states
        agent["slot_count"], agent["edge_capacity"] = slot_count, edge_capacity
        sizes = TableSizes.create(slot_count, edge_capacity, self.degree, expands_states)
        for name, declaration in self._declarations.items():
            length = declaration.compute_length(sizes)
            if name in tables and len(tables[name]) == length:
                continue
            table, agent[name] = allocate_aligned(length, declaration.dtype, self.padding)
            # Writing a table takes its page faults now, and not during an episode that may have a time limit.
            if table.nbytes < _MAX_PREFAULT_BYTES or (expands_states and isinstance(declaration, PerStateTable)):
                table.view(np.uint8).fill(0)
            if isinstance(declaration, PerStateTable) and declaration.initial:
                table[:] = declaration.initial
            if isinstance(declaration, Buffer) and declaration.is_persistent and name in tables:
                table[: len(tables[name])] = tables[name]
            tables[name] = table

    def _rehash_tables(self, index: int, slot_count: int) -> None:
        tables, old_slots = self.tables[index], self._get_touched_slots(index)
        entries = {
            name: tables[name][old_slots]
            for name, declaration in self._declarations.items()
            if isinstance(declaration, PerStateTable) and declaration.is_persistent
        }
        self._resize_tables(index, slot_count, int(self.agents["edge_capacity"][index]))
        new_slots = self._get_touched_slots(index)
        insert_keys(tables["keys"], entries.pop("keys"), new_slots)
        for name, values in entries.items():
            tables[name][new_slots] = values


def get_initial_edge_capacity(layout: AgentLayout, degree: int) -> int:
    return degree + (_INITIAL_EDGE_CAPACITY if layout.kind.expands_states else LANE_COUNT)


def allocate_aligned(length: int, dtype: DTypeLike, padding: int) -> tuple[np.ndarray, int]:
    """Return a zeroed array that starts at a cache line and has `padding` bytes at each end, and its address."""
    padding += _CACHE_LINE_BYTES  # a vector load reads slightly beyond the last entry
    byte_count = length * np.dtype(dtype).itemsize
    memory = np.zeros(byte_count + 2 * padding + _CACHE_LINE_BYTES, np.uint8)
    offset = padding + -(memory.ctypes.data + padding) % _CACHE_LINE_BYTES
    return memory[offset : offset + byte_count].view(dtype), memory.ctypes.data + offset

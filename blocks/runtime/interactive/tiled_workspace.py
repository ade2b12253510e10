"""The records and tables of a variable number of grid agents, whose memory grows with the cells that they touch."""

import mmap
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from blocks.domains.grid.domain import Grid
from blocks.jit.tiled_table import ARENA, BLOCK_BYTES, MARGIN_ROWS, NODE_LENGTH, TILED_TABLE, TILING, clear_tables
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.record_types import PerStateTable, TableSizes, get_tables
from blocks.runtime.agent_layout import AgentLayout
from blocks.runtime.scheduler import IDLE
from blocks.runtime.workspace import allocate_aligned, get_initial_edge_capacity

_PREFAULT_BYTES_PER_AGENT = 1 << 15  # page faults in a step would cost more than the step


@dataclass(eq=False)
class _Directory:
    blocks: NDArray[np.int64]
    address: int
    user_count: int = 1


@dataclass
class _AgentTables:
    directories: dict[str, _Directory] = field(default_factory=dict)
    buffers: dict[str, np.ndarray] = field(default_factory=dict)


class _Tiling:
    """The `TILING` of the tables of `length` items, in rows of `stride`, that are allocated in the arena at `arena`."""

    def __init__(self, arena: int, dtype: np.dtype, initial: object, length: int, stride: int) -> None:
        row_count = length // stride + 1 + 2 * MARGIN_ROWS
        blocks_per_row, shift = stride // NODE_LENGTH + 1, 62 - row_count.bit_length()
        self.block_count = blocks_per_row * (row_count // NODE_LENGTH + 1)
        self._empty_tile = np.full(NODE_LENGTH, initial, dtype)
        self._empty_block = np.full(NODE_LENGTH, self._empty_tile.ctypes.data, np.int64)
        self._empty_directory = np.full(self.block_count, self._empty_block.ctypes.data, np.int64)
        self.max_bytes = self.block_count * (BLOCK_BYTES + NODE_LENGTH * self._empty_tile.nbytes)
        nodes = self._empty_block.ctypes.data, self._empty_tile.ctypes.data, self._empty_tile.nbytes
        geometry = stride, (1 << shift) // stride + 1, shift, blocks_per_row, self.block_count
        self._record = np.array((arena, *nodes, *geometry), TILING)
        self.address = self._record.ctypes.data

    def create_directory(self) -> _Directory:
        blocks = self._empty_directory.copy()
        return _Directory(blocks, blocks.ctypes.data)


class TiledWorkspace:
    """Agents step in turn, so they share their scratch tables. Their other tables are tiled or demand-paged."""

    def __init__(self, layout: AgentLayout, grid: Grid) -> None:
        self.layout, self.slot_count = layout, grid.padded_cells.size
        self._degree, self._padding = grid.degree, layout.state_space.get_padding(grid)
        self._edge_capacity = get_initial_edge_capacity(layout, grid.degree)
        self.agents = np.zeros(0, layout.dtype)
        self.arena = np.zeros((), ARENA)
        self._chunks: list[np.ndarray] = []
        self._tables: list[_AgentTables] = []
        self._scratch_tables: dict[str, np.ndarray] = {}
        self._shared_directories: WeakValueDictionary[Hashable, _Directory] = WeakValueDictionary()
        self._declarations, self._tilings = get_tables(layout.record), {}
        for name, table in self._declarations.items():
            if self.agents.dtype[name] == TILED_TABLE:
                initial, stride = (table.initial, grid.stride) if isinstance(table, PerStateTable) else (0, NODE_LENGTH)
                self._tilings[name] = _Tiling(
                    self.arena.ctypes.data, np.dtype(table.dtype), initial, self.slot_count + 1, stride
                )
        self._add_chunk(0)

    def add_agents(self, agent_count: int) -> None:
        """Append `agent_count` idle agents with empty tables. This moves `agents`."""
        first_index = len(self.agents)
        self.agents = np.append(self.agents, np.zeros(agent_count, self.agents.dtype))
        self._tables += [_AgentTables() for _ in range(agent_count)]
        new_agents, indices = self.agents[first_index:], range(first_index, len(self.agents))
        new_agents["outcome"]["end"], new_agents["slot_count"] = IDLE, self.slot_count
        for name, tiling in self._tilings.items():
            directories = [tiling.create_directory() for _ in indices]
            for index, directory in zip(indices, directories, strict=True):
                self._tables[index].directories[name] = directory
            new_agents[name]["directory"] = [directory.address for directory in directories]
            new_agents[name]["tiling"] = tiling.address
        self._resize_buffers(indices)
        if not first_index and self._chunks[-1].ctypes.data == self.arena["next"]:
            self._chunks.clear()
            self._add_chunk(_PREFAULT_BYTES_PER_AGENT * agent_count)

    def remove_agents(self, indices: NDArray[np.intp]) -> None:
        """Remove the agents at the distinct `indices`, and free their tiles. This moves `agents`."""
        self.clear_agents(indices)
        self.agents = np.delete(self.agents, indices)
        for index in sorted(indices.tolist(), reverse=True):
            del self._tables[index]

    def clear_agents(self, indices: NDArray[np.intp]) -> None:
        """Empty the tiled tables of the agents at the distinct `indices`, except those that other agents share."""
        for index in indices.tolist() if self._shared_directories else ():
            if (directory := self._tables[index].directories["h"]).user_count > 1:
                directory.user_count -= 1
                self._set_h_directory(index, self._tilings["h"].create_directory())
        clear_tables(np.concatenate([self.agents[name][indices] for name in self._tilings]))
        self.agents["touched_count"][indices] = 0

    def share_h_tables(self, indices: NDArray[np.intp], keys: Iterable[Hashable]) -> None:
        """Give the agents at `indices`, which `clear_agents` has cleared, the table `h` of their key."""
        for index in indices.tolist():
            self._set_h_directory(index, self._tilings["h"].create_directory())  # unregisters the previous one
        for index, key in zip(indices.tolist(), keys, strict=True):
            private_directory = self._tables[index].directories["h"]
            directory = self._shared_directories.setdefault(key, private_directory)
            directory.user_count += directory is not private_directory
            self._set_h_directory(index, directory)

    def grow_tables(self) -> None:
        """Enlarge the arena if it is full, and every agent's buffers if one has paused with NEEDS_RESIZE."""
        if self.arena["next"] > self.arena["end"]:
            self._add_chunk(0)
        termination_reasons = self.agents["outcome"]["end"]
        if (needs_resize := termination_reasons == TerminationReason.NEEDS_RESIZE).any():
            termination_reasons[needs_resize] = TerminationReason.RUNNING
            self._edge_capacity *= 4
            self._resize_buffers(range(len(self.agents)))

    def _set_h_directory(self, index: int, directory: _Directory) -> None:
        self._tables[index].directories["h"], self.agents["h"]["directory"][index] = directory, directory.address

    def _add_chunk(self, prefault_bytes: int) -> None:
        """Continue the arena in a new chunk, whose reserve beyond `end` holds all tiles of one agent."""
        reserve_bytes = sum(tiling.max_bytes for tiling in self._tilings.values())
        byte_count = max(4 * prefault_bytes, reserve_bytes, sum(chunk.nbytes for chunk in self._chunks))
        chunk, address = allocate_aligned(byte_count + reserve_bytes, np.uint8, 0)
        chunk[: prefault_bytes : mmap.PAGESIZE] = 0
        self._chunks.append(chunk)
        self.arena["next"], self.arena["end"] = address, address + byte_count

    def _resize_buffers(self, indices: range) -> None:
        """Allocate the tables that are not tiled, for the current edge capacity. Persistent ones keep their content."""
        sizes = TableSizes.create(self.slot_count, self._edge_capacity, self._degree, self.layout.kind.expands_states)
        self.agents["edge_capacity"] = self._edge_capacity
        for name, declaration in self._declarations.items():
            if name in self._tilings:
                continue
            length = declaration.compute_length(sizes)
            if not (declaration.is_persistent and length):
                if name not in self._scratch_tables or len(self._scratch_tables[name]) != length:
                    self._scratch_tables[name] = self._allocate_table(name, length)
                self.agents[name] = self._scratch_tables[name].ctypes.data
                continue
            for index in indices:
                buffers = self._tables[index].buffers
                if name not in buffers or len(buffers[name]) != length:
                    table = self._allocate_table(name, length)
                    if name in buffers:
                        table[: len(buffers[name])] = buffers[name]
                    buffers[name], self.agents[name][index] = table, table.ctypes.data

    def _allocate_table(self, name: str, length: int) -> np.ndarray:
        """Map private memory, which the operating system allocates a page at a time, on the first write."""
        declaration, padding = self._declarations[name], -(-self._padding // NODE_LENGTH) * BLOCK_BYTES
        dtype = np.dtype(declaration.dtype)
        memory = mmap.mmap(-1, length * dtype.itemsize + 2 * padding, access=mmap.ACCESS_COPY)
        table = np.frombuffer(memory, dtype, length, padding)
        if isinstance(declaration, PerStateTable) and declaration.initial:
            table[:] = declaration.initial
        return table

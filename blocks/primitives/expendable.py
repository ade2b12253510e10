"""The test of block E: a state is expendable if its neighbours stay connected when it is removed."""

from typing import Protocol

import numpy as np

from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer, count_bits
from blocks.jit.memory import Pointer
from blocks.primitives.directions import rotate_mask
from blocks.primitives.record_types import Address

CARDINAL_MASK = 0b10101010
MAX_NEIGHBOURS = 16
"""In a graph, a state with more neighbours is never expendable, and longer adjacency lists are truncated."""
_ROW_LENGTH = MAX_NEIGHBOURS + 2
NEIGHBOURHOOD_BUFFER_LENGTH = _ROW_LENGTH**2


class NeighbourSource(Protocol):
    def list_active_neighbours(self, state: int, excluded: int, output: Pointer[int], max_count: int) -> int: ...


@inline
def is_contiguous(mask: int) -> bool:
    """Return whether the set bits of an 8-bit neighbour mask are cyclically contiguous."""
    run_starts = mask & ~(mask << 1 | mask >> 7)
    return run_starts & (run_starts - 1) == 0


@inline
def get_enclosed_diagonals(mask: int) -> int:
    """Return the diagonal directions for which both adjacent cardinal directions are set in `mask`."""
    return rotate_mask(mask, 1) & rotate_mask(mask, 7) & ~CARDINAL_MASK


@inline
def are_neighbours_connected(graph: NeighbourSource, state: int, buffer: Address) -> bool:
    """Return whether the active neighbours of `state` are connected by edges or by common neighbours."""
    neighbours = as_pointer(buffer, np.int64)
    count = graph.list_active_neighbours(state, state, neighbours, MAX_NEIGHBOURS + 1)
    if count > MAX_NEIGHBOURS:
        return False
    for i in range(count):  # a row holds its length, a neighbour, and the neighbours of that neighbour
        address = buffer + 8 * (i + 1) * _ROW_LENGTH
        row = as_pointer(address, np.int64)
        row[0] = 1 + graph.list_active_neighbours(
            neighbours[i], state, as_pointer(address + 16, np.int64), MAX_NEIGHBOURS
        )
        row[1] = neighbours[i]
    rows = as_pointer(buffer + 8 * _ROW_LENGTH, np.int64)
    reached_mask, processed_mask = 1, 0
    for _ in range(count):
        for i in range(count):
            if (reached_mask & ~processed_mask) >> i & 1:
                processed_mask |= 1 << i
                for j in range(count):
                    if not reached_mask >> j & 1 and _do_rows_intersect(rows, i * _ROW_LENGTH, j * _ROW_LENGTH):
                        reached_mask |= 1 << j
    return count_bits(reached_mask) >= count


@inline
def _do_rows_intersect(rows: Pointer[int], first_offset: int, second_offset: int) -> bool:
    intersects = False
    for i in range(rows[first_offset]):
        for j in range(rows[second_offset]):
            intersects |= rows[first_offset + 1 + i] == rows[second_offset + 1 + j]
    return intersects

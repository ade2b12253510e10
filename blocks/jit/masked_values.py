"""Masked arrays of floats: in SIMD lanes for up to eight items, and in memory for more.

Both implement `Values`, so that each rule is written once.
"""

import math
from typing import NamedTuple, Protocol, Self

import numpy as np

from blocks.jit import simd
from blocks.jit.decorators import inline, jit_methods, out_of_line
from blocks.jit.intrinsics import as_pointer, count_bits, select
from blocks.jit.memory import Pointer
from blocks.jit.simd import LANE_COUNT, Lanes, extract_lane, maximum, minimum, select_lanes

MAX_COLUMNS = 24
"""The maximum number of columns that one step allocates."""


class Values(Protocol):
    """An array of floats with a mask. Every method but `get_value` ignores the items outside the mask."""

    def size(self) -> int:
        """Return the number of values."""

    def is_nonempty(self) -> bool:
        """Return whether there is any value."""

    def least(self) -> float:
        """Return the minimum."""

    def greatest(self) -> float:
        """Return the maximum."""

    def total(self) -> float:
        """Return the sum, accumulated in index order so that all implementations round identically."""

    def kth(self, k: int) -> float:
        """Return the value of rank `k` in ascending order. `k` is clamped to the range from 0 to `size() - 1`."""

    def argmin(self) -> int:
        """Return the lowest index of the minimum."""

    def get_value(self, index: int) -> float:
        """Return the item at `index`."""

    def has_nan(self) -> bool:
        """Return whether any value is NaN."""

    def with_mask_of(self, other: Self) -> Self:
        """Return the same items with the mask of `other`."""

    def select_k_smallest(self, count: float) -> Self:
        """Restrict the mask to the first `count` values of a stable sort. The values must be positive."""

    def filter_below_or_keep(self, limit: float) -> Self:
        """Restrict the mask to the values below `limit`, unless there are none."""


@jit_methods
class LaneValues(NamedTuple):
    """`Values` in SIMD lanes, with a bit mask."""

    items: Lanes
    mask: int

    def size(self) -> int:
        return count_bits(self.mask)

    def is_nonempty(self) -> bool:
        return simd.is_nonempty(self.mask)

    def least(self) -> float:
        return extract_lane(simd.reduce_minimum(select_lanes(self.mask, self.items, math.inf)), 0)

    def greatest(self) -> float:
        return extract_lane(simd.reduce_maximum(select_lanes(self.mask, self.items, -math.inf)), 0)

    def total(self) -> float:
        items = select_lanes(self.mask, self.items, 0.0)
        total = extract_lane(items, 0)
        for index in range(1, LANE_COUNT):
            total += extract_lane(items, index)
        return total

    def kth(self, k: int) -> float:
        return extract_lane(simd.sort_lanes(select_lanes(self.mask, self.items, math.inf)), _clamp_rank(k, self.size()))

    def argmin(self) -> int:
        return simd.find_first_minimum(self.items, self.mask)

    def get_value(self, index: int) -> float:
        return extract_lane(self.items, index)

    def has_nan(self) -> bool:
        return simd.is_nonempty(self.mask & ~simd.compare_equal(self.items, self.items))

    def with_mask_of(self, other: LaneValues) -> LaneValues:
        return LaneValues(self.items, other.mask)

    def select_k_smallest(self, count: float) -> LaneValues:
        return LaneValues(self.items, simd.mask_k_smallest(self.items, self.mask, count))

    def filter_below_or_keep(self, limit: float) -> LaneValues:
        selected = self.mask & simd.compare_less(self.items, limit)
        return LaneValues(self.items, select(simd.is_nonempty(selected), selected, self.mask))


@jit_methods
class ColumnValues(NamedTuple):
    """`Values` in memory, with a list of indices as the mask."""

    items: Pointer[float]
    indices: Pointer[int]
    """The `length` indices in the mask, in ascending order."""
    length: int
    scratch: ScratchAllocator

    def size(self) -> int:
        return self.length

    def is_nonempty(self) -> bool:
        return self.length > 0

    def least(self) -> float:
        return self.items[self.argmin()]

    def greatest(self) -> float:
        largest = -math.inf
        for i in range(self.length):
            largest = maximum(self.items[self.indices[i]], largest)
        return largest

    def total(self) -> float:
        total = 0.0
        for i in range(self.length):
            total += self.items[self.indices[i]]
        return total

    def kth(self, k: int) -> float:
        copy = as_pointer(self.scratch.get_free_address(), np.float64)
        for i in range(self.length):
            copy[i] = self.items[self.indices[i]]
        return _quickselect(copy, self.length, _clamp_rank(k, self.length))

    def argmin(self) -> int:
        best = self.indices[0]
        smallest = self.items[best]
        for i in range(1, self.length):
            value = self.items[self.indices[i]]
            best, smallest = select(value < smallest, self.indices[i], best), minimum(value, smallest)
        return best

    def get_value(self, index: int) -> float:
        return self.items[index]

    def has_nan(self) -> bool:
        found = False
        for i in range(self.length):
            found |= math.isnan(self.items[self.indices[i]])
        return found

    def with_mask_of(self, other: ColumnValues) -> ColumnValues:
        return ColumnValues(self.items, other.indices, other.length, self.scratch)

    def select_k_smallest(self, count: float) -> ColumnValues:
        threshold, ties = self.kth(int(count) - 1), int(count)
        for i in range(self.length):
            ties -= self.items[self.indices[i]] < threshold
        selected, length = as_pointer(self.scratch.allocate_column(), np.int64), 0
        for i in range(self.length):
            value, selected[length] = self.items[self.indices[i]], self.indices[i]
            length += (value < threshold) | ((value == threshold) & (ties > 0))
            ties -= value == threshold
        return ColumnValues(self.items, selected, length, self.scratch)

    def filter_below_or_keep(self, limit: float) -> ColumnValues:
        selected, length = as_pointer(self.scratch.allocate_column(), np.int64), 0
        for i in range(self.length):
            selected[length] = self.indices[i]
            length += self.items[self.indices[i]] < limit
        return ColumnValues(self.items, selected, length, self.scratch) if length else self


@jit_methods
class ScratchAllocator(NamedTuple):
    """A bump allocator for up to `MAX_COLUMNS` columns. `cursor[0]` is the address of the next free column."""

    cursor: Pointer[int]
    column_bytes: int

    def get_free_address(self) -> int:
        return self.cursor[0]

    def allocate_column(self) -> int:
        self.cursor[0] += self.column_bytes
        return self.cursor[0] - self.column_bytes


@inline
def as_columns(items: Pointer[float], length: int, address: int) -> ColumnValues:
    """Wrap the first `length` of `items`. This frees all columns in the scratch memory at `address`."""
    scratch = ScratchAllocator(as_pointer(address, np.int64), 8 * (length + 1))
    scratch.cursor[0] = address + 8
    indices = as_pointer(scratch.allocate_column(), np.int64)
    for index in range(length):
        indices[index] = index
    return ColumnValues(items, indices, length, scratch)


@inline
def as_lanes(items: Pointer[float], length: int, address: int) -> LaneValues:
    """Load the first `length` of `items`. `address` is unused; the signature is that of `as_columns`."""
    return LaneValues(simd.load_lanes(items), (1 << length) - 1)


@inline
def _clamp_rank(k: int, size: int) -> int:
    return select(k < size, select(k < 0, 0, k), size - 1)


@out_of_line
def _quickselect(items: Pointer[float], length: int, k: int) -> float:
    """Return the item of rank `k`, reordering `items`. The partition loops are branchless."""
    low, high = 0, length
    while high - low > 1:
        pivot, smaller = items[(low + high) // 2], low
        for i in range(low, high):
            value = items[i]
            items[i], items[smaller] = items[smaller], value
            smaller += value < pivot
        if k < smaller:
            high = smaller
            continue
        low = smaller
        for i in range(smaller, high):
            value = items[i]
            items[i], items[low] = items[low], value
            low += not value > pivot
        if k < low:
            return pivot
    return items[low]

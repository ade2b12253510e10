"""A priority queue of (key, tie) pairs of integers, optimised for short searches.

New entries go into a sorted buffer in vector registers. Entries evicted from it are appended to an overflow array,
which becomes a 4-ary heap only when it holds the minimum entry.
"""

from typing import NamedTuple

import numpy as np

from blocks.jit.decorators import inline, jit_methods
from blocks.jit.intrinsics import select
from blocks.jit.memory import Pointer, Record
from blocks.jit.sorted_buffer import EMPTY, SORTED_BUFFER_SIZE, clear_sorted_buffer, insert_sorted, remove_first_entry

OVERFLOW_HEAP = np.dtype(
    [("size", np.int64), ("heapified_count", np.int64), ("min_key", np.int64), ("min_tie", np.int64)]
)
QUEUE_ENTRY = np.dtype([("key", np.int64), ("tie", np.int64)])
SENTINEL_COUNT = 2


@jit_methods
class PriorityQueue(NamedTuple):
    sorted_buffer: Pointer[int]
    """The result of `allocate_sorted_buffer`."""
    entries: Pointer[Record]
    """The overflow array, of `QUEUE_ENTRY` records. It needs `SENTINEL_COUNT` more than it ever holds."""
    overflow_heap: Record

    def clear(self) -> None:
        clear_sorted_buffer(self.sorted_buffer)
        self.overflow_heap.size = self.overflow_heap.heapified_count = 0
        self.overflow_heap.min_key = self.overflow_heap.min_tie = EMPTY

    def push(self, key: int, tie: int) -> None:
        key, tie = insert_sorted(self.sorted_buffer, key, tie)
        overflow_heap = self.overflow_heap
        if key != EMPTY:
            self.entries[overflow_heap.size].key, self.entries[overflow_heap.size].tie = key, tie
            overflow_heap.size += 1
            is_minimum = _is_less(key, tie, overflow_heap.min_key, overflow_heap.min_tie)
            overflow_heap.min_key, overflow_heap.min_tie = (
                select(is_minimum, key, overflow_heap.min_key),
                select(is_minimum, tie, overflow_heap.min_tie),
            )

    def is_minimum_in_heap(self) -> bool:
        heap, buffer = self.overflow_heap, self.sorted_buffer
        return _is_less(heap.min_key, heap.min_tie, buffer[0], buffer[SORTED_BUFFER_SIZE])

    def pop(self) -> int:
        """Remove the minimum entry and return its tie, or `EMPTY` if the queue is empty."""
        if self.is_minimum_in_heap():
            return _pop_overflow_heap(self.entries, self.overflow_heap)
        tie = self.sorted_buffer[SORTED_BUFFER_SIZE]
        remove_first_entry(self.sorted_buffer)
        return tie

    def get_min_key(self) -> int:
        """Return the key of the minimum entry, or `EMPTY` if the queue is empty."""
        return min(self.sorted_buffer[0], self.overflow_heap.min_key)

    def may_tie_with(self, tie: int, ignored_bits: int) -> bool:
        """Return whether the minimum entry's tie equals `tie` above its low `ignored_bits`."""
        min_tie = self.overflow_heap.min_tie if self.is_minimum_in_heap() else self.sorted_buffer[SORTED_BUFFER_SIZE]
        return (min_tie ^ tie) >> ignored_bits == 0


@inline
def _is_less(key: int, tie: int, other_key: int, other_tie: int) -> bool:
    return key < other_key + (tie < other_tie)


@inline
def _move_entry(entries: Pointer[Record], source: int, target: int) -> None:
    """Assigning a whole record would compile to a copy of each byte."""
    entries[target].key, entries[target].tie = entries[source].key, entries[source].tie


@inline
def _select_smaller(entries: Pointer[Record], index: int) -> tuple[int, int, int]:
    """Return the index, key and tie of the smaller of the entries at `index` and `index + 1`."""
    left, right = entries[index], entries[index + 1]
    is_right = _is_less(right.key, right.tie, left.key, left.tie)
    return index + is_right, select(is_right, right.key, left.key), select(is_right, right.tie, left.tie)


@inline
def _sift_up(entries: Pointer[Record], index: int, key: int, tie: int) -> None:
    while index and _is_less(key, tie, entries[(index - 1) >> 2].key, entries[(index - 1) >> 2].tie):
        _move_entry(entries, (index - 1) >> 2, index)
        index = (index - 1) >> 2
    entries[index].key, entries[index].tie = key, tie


@inline
def _pop_overflow_heap(entries: Pointer[Record], overflow_heap: Record) -> int:
    for index in range(overflow_heap.heapified_count, overflow_heap.size):
        _sift_up(entries, index, entries[index].key, entries[index].tie)
    tie, size = entries[0].tie, overflow_heap.size - 1
    overflow_heap.size = overflow_heap.heapified_count = size
    last_key, last_tie = entries[size].key, entries[size].tie
    entries[size].key = entries[size + 1].key = entries[size + 2].key = EMPTY  # sentinels for missing children
    hole = 0
    while 4 * hole + 1 < size:  # bottom-up deletion: move the hole to a leaf, then sift the last entry up
        left, left_key, left_tie = _select_smaller(entries, 4 * hole + 1)
        right, right_key, right_tie = _select_smaller(entries, 4 * hole + 3)
        child = select(_is_less(right_key, right_tie, left_key, left_tie), right, left)
        _move_entry(entries, child, hole)
        hole = child
    _sift_up(entries, hole, last_key, last_tie)
    overflow_heap.min_key, overflow_heap.min_tie = (entries[0].key, entries[0].tie) if size else (EMPTY, EMPTY)
    return tie

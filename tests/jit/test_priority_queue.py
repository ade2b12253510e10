"""`PriorityQueue`, compiled and interpreted, against `heapq`."""

import heapq

import numba
import numpy as np
import pytest

from blocks.jit.intrinsics import as_pointer
from blocks.jit.priority_queue import OVERFLOW_HEAP, QUEUE_ENTRY, SENTINEL_COUNT, PriorityQueue
from blocks.jit.sorted_buffer import EMPTY, allocate_sorted_buffer


def apply_operations(keys, ties, is_push, entries, overflow_heap):
    queue = PriorityQueue(
        allocate_sorted_buffer(),
        as_pointer(entries.ctypes.data, QUEUE_ENTRY),
        as_pointer(overflow_heap.ctypes.data, OVERFLOW_HEAP)[0],
    )
    queue.clear()
    popped_ties = []
    for i in range(len(keys)):
        if is_push[i]:
            queue.push(keys[i], ties[i])
        else:
            popped_ties.append(queue.pop())
    return popped_ties


@pytest.mark.parametrize(("function", "count"), [(numba.njit(apply_operations), 6000), (apply_operations, 600)])
@pytest.mark.parametrize("key_limit", [2, 50, 2**62])
def test_pop_order_matches_heapq(key_limit, function, count):
    rng = np.random.default_rng(2)
    keys, ties = rng.integers(-1, key_limit, count), rng.integers(-(2**62), 2**62, count)
    is_push = rng.random(count) < np.repeat([0.5, 0.9, 0.4, 0.1, 0.7, 0.2], count // 6)
    heap, expected = [], []
    for key, tie, pushes in zip(keys, ties, is_push, strict=True):
        if pushes:
            heapq.heappush(heap, (key, tie))
        else:
            expected.append(heapq.heappop(heap)[1] if heap else EMPTY)
    assert (
        function(keys, ties, is_push, np.zeros(count + SENTINEL_COUNT, QUEUE_ENTRY), np.zeros(1, OVERFLOW_HEAP))
        == expected
    )

"""An open-addressing hash table of states. A key is `~state`, so that a zero-filled table is empty."""

import numpy as np
from numpy.typing import NDArray

from blocks.jit.decorators import inline, jit_kernel
from blocks.jit.intrinsics import as_unsigned
from blocks.jit.memory import Pointer

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@inline
def hash_integer(number: int | np.integer) -> np.uint64:
    product = as_unsigned(number) * _GOLDEN_RATIO
    return (product ^ product >> np.uint64(32)) * _GOLDEN_RATIO


@inline
def exceeds_load_factor(key_count: int, slot_count: int) -> bool:
    return 3 * key_count > 2 * slot_count


@inline
def find_slot(keys: Pointer[int] | NDArray[np.int64], slot_count: int, state: int) -> int:
    """Return the slot of `state`, or the empty slot for inserting it. `slot_count` must be a power of two."""
    slot = int(np.int64(hash_integer(state) >> np.uint64(32))) & (slot_count - 1)
    while keys[slot] != ~state and keys[slot] != 0:
        slot = (slot + 1) & (slot_count - 1)
    return slot


@jit_kernel
def insert_keys(keys: NDArray[np.int64], new_keys: NDArray[np.int64], slots: NDArray[np.int32]) -> None:
    """Insert `new_keys` into the table `keys`, and write the slot of each to `slots`."""
    for i, key in enumerate(new_keys):
        slots[i] = find_slot(keys, len(keys), ~key)
        keys[slots[i]] = key

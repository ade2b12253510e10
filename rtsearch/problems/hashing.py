"""Hash-based problem keys and pseudorandom orders, which are independent of library versions."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import States

type Keys = NDArray[np.uint64]
type Seed = int | Sequence[int]
_MIX_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def mix_bits(values: Keys) -> Keys:
    """Apply the SplitMix64 finaliser, a bijection that maps 0 to 0."""
    values = values.copy()
    for shift, factor in _MIX_ROUNDS:
        values ^= values >> np.uint64(shift)
        values *= np.uint64(factor)
    return values


def derive_seed(salt: str, seed: Seed = ()) -> int:
    """Return a 64-bit hash of `salt` and `seed`."""
    numbers = [int(number) for number in np.ravel(np.array(seed, object))]
    return int.from_bytes(hashlib.sha256(f"{salt} {numbers}".encode()).digest()[:8], "little")


def compute_problem_keys(map_keys: Keys, starts: States, goals: States) -> Keys:
    """Return a 64-bit key for each problem.

    Keys are unique within a map of fewer than 2³² states. Any other pair collides with probability 2⁻⁶⁴.
    """
    start, goal, half_width = starts.view(np.uint64), goals.view(np.uint64), np.uint64(32)
    low, high = (
        start << half_width | goal << half_width >> half_width,
        start >> half_width << half_width | goal >> half_width,
    )
    return mix_bits(low ^ map_keys ^ mix_bits(high))


def decode_problem_keys(keys: Keys, map_keys: Keys) -> tuple[Keys, Keys]:
    """Return the starts and goals. This inverts `compute_problem_keys` on a map of fewer than 2³² states."""
    for shift, factor in reversed(_MIX_ROUNDS):
        keys = keys * np.uint64(pow(factor, -1, 2**64))
        keys ^= keys >> np.uint64(shift) ^ keys >> np.uint64(2 * shift)
    return np.divmod(keys ^ map_keys, np.uint64(2**32))


def compute_random_keys(keys: Keys, salt: str, seed: Seed) -> Keys:
    """Return a pseudorandom value for each key, as a function of the key, `salt` and `seed`."""
    return mix_bits(mix_bits(keys) + derive_seed(salt, seed))

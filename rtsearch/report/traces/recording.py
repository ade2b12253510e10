"""The moves of one run. They are kept in a temporary file, so that memory use depends only on the visited states."""

from collections.abc import Iterator
from functools import cached_property
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import States
from blocks.primitives.kernel_records import TRACE_ENTRY

CHUNK_LENGTH = 1 << 18

type Entries = NDArray[np.void]


class Visits(NamedTuple):
    states: States
    """The distinct states, in ascending order."""
    departure_counts: NDArray[np.int64]
    last_indices: NDArray[np.int64]
    """The index of each state's last entry."""


class Paths(NamedTuple):
    edges: States
    """The two endpoints of each distinct move, with the shape (2, edge)."""
    route: States
    """The path from the start to the last state that remains when all loops are erased."""


class Recording:
    """A sequence of `TRACE_ENTRY`: the start, and then the state and total cost after each move or restart."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._length = file, 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> np.void:
        index %= len(self)
        return self._read_entries(index, index + 1)[0]

    def append(self, entries: Entries) -> None:
        """Add `entries`. All calls must precede the first read."""
        self._file.write(entries.tobytes())
        self._length += len(entries)

    def iter_chunks(self, start: int = 0, stop: int | None = None, overlap: int = 0) -> Iterator[tuple[int, Entries]]:
        """Yield the index and the entries of each chunk of a range, each with the next `overlap` entries."""
        stop = len(self) if stop is None else stop
        for index in range(start, stop, CHUNK_LENGTH):
            yield index, self._read_entries(index, min(index + CHUNK_LENGTH, stop) + overlap)

    @cached_property
    def visits(self) -> Visits:
        states = counts = last_indices = np.empty(0, np.int64)
        for index, entries in self.iter_chunks():
            added, from_end, added_counts = np.unique(entries["state"][::-1], return_index=True, return_counts=True)
            positions = np.searchsorted(states, added)
            is_new = ~np.isin(added, states, assume_unique=True)
            states = np.insert(states, positions[is_new], added[is_new])
            counts, last_indices = (np.insert(column, positions[is_new], 0) for column in (counts, last_indices))
            positions = np.searchsorted(states, added)
            counts[positions] += added_counts
            last_indices[positions] = index + len(entries) - 1 - from_end
        return Visits(states, counts - (last_indices == len(self) - 1), last_indices)

    def find_paths(self) -> Paths:
        states, _, last_indices = self.visits
        edge_keys, final_successors = np.empty(0, np.int64), np.full(len(states), -1)
        for index, entries in self.iter_chunks(stop=len(self) - 1, overlap=1):
            positions = np.searchsorted(states, entries["state"])
            tails, heads = positions[:-1], positions[1:]
            is_move = np.diff(entries["cost"]) > 0  # a restart has zero cost
            edge_keys = np.union1d(
                edge_keys, (np.minimum(tails, heads) * len(states) + np.maximum(tails, heads))[is_move]
            )
            is_final = last_indices[tails] == index + np.arange(len(tails))
            final_successors[tails[is_final]] = heads[is_final]
        route = [int(np.searchsorted(states, self[0]["state"]))]
        while (successor := int(final_successors[route[-1]])) >= 0:
            route.append(successor)
        return Paths(states[np.array(np.divmod(edge_keys, len(states)))], states[route])

    def _read_entries(self, start: int, stop: int) -> Entries:
        self._file.seek(start * TRACE_ENTRY.itemsize)
        return np.frombuffer(self._file.read((stop - start) * TRACE_ENTRY.itemsize), TRACE_ENTRY)

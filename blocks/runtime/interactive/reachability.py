"""Tests whether an `Agent`'s goal is reachable, on a grid that changes."""

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Integers
from blocks.domains.grid.connected_components import label_connected_components
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.moves import compute_state_offsets


class Reachability:
    """The connected components of `grid`, and the blocked cells that an agent in unknown terrain has sensed."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._labels: NDArray[np.int32] | None = None
        self.sensed_obstacles: set[int] = set()

    def is_reachable(self, start: Integers, goal: Integers) -> NDArray[np.bool_]:
        if self._labels is None:
            self._labels = label_connected_components(self._grid)
        return self._labels[start] == self._labels[goal]

    def is_assumed_reachable(self, start: int, goal: int) -> bool:
        """Like `is_reachable`, with every cell but `sensed_obstacles` assumed free."""
        assumed_grid = Grid(np.ones_like(self._grid.free), self._grid.moves)
        assumed_grid.padded_cells.ravel()[list(self.sensed_obstacles)] = False
        return bool(Reachability(assumed_grid).is_reachable(start, goal))

    def record_obstacles(self, visited: NDArray[np.int32]) -> None:
        """Add the blocked neighbours of the `visited` states to `sensed_obstacles`."""
        offsets = compute_state_offsets(self._grid.stride)
        neighbours = visited[:, None] + (offsets[1::2] if self._grid.moves == "cardinal" else offsets)
        self.sensed_obstacles.update(neighbours[~self._grid.contains(neighbours)].tolist())

    def update_components(self, changed: NDArray[np.int64]) -> None:
        """Update the labels for the toggled states `changed`, or discard them if connectivity may differ."""
        if self._labels is None:
            return
        grid = self._grid
        x, y = grid.coordinates(changed)
        window = np.s_[max(y.min() - 1, 0) : y.max() + 2, max(x.min() - 1, 0) : x.max() + 2]
        labels, free = self._labels.reshape(grid.padded_cells.shape)[1:-1, 1:-1][window], grid.free[window]
        was_free = labels > 0
        before, after = _label_cells(was_free, grid.moves), _label_cells(free, grid.moves)
        unchanged = was_free & free
        inherited, successor = np.zeros(after.max() + 1, np.int32), np.zeros(before.max() + 1, np.int32)
        inherited[after[unchanged]], successor[before[unchanged]] = labels[unchanged], after[unchanged]
        merged = (inherited[after] != labels)[unchanged].any()
        split = (successor[before] != after)[unchanged].any()
        if merged or split or not inherited[1:].all():
            self._labels = None
        else:
            labels[:] = inherited[after]


def _label_cells(free: NDArray[np.bool_], moves: str) -> NDArray[np.int32]:
    grid = Grid(free, moves)
    return label_connected_components(grid).reshape(grid.padded_cells.shape)[1:-1, 1:-1]

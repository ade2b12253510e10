"""The connected components of a grid, and random problems within them."""

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import States
from blocks.domains.grid.domain import Grid
from blocks.jit.decorators import inline, jit_kernel


def label_connected_components(grid: Grid) -> NDArray[np.int32]:
    """Return a label for each state: 0 if it is blocked, and equal for two states exactly if a path connects them."""
    labels = np.zeros(grid.padded_cells.size, np.int32)
    # A diagonal move that cuts no corner connects only cells that two cardinal moves also connect.
    _label_cells(grid.padded_cells.ravel(), grid.stride, int(grid.moves == "octile-cut"), labels)
    return labels


def sample_problems(grid: Grid, count: int, rng: np.random.Generator) -> tuple[States, States]:
    """Sample the starts and goals of `count` distinct solvable problems uniformly, or all if there are fewer."""
    labels = label_connected_components(grid)
    cells = np.flatnonzero(labels)
    labels = labels[cells]
    cells = cells[np.argsort(labels, kind="stable")]
    sizes = np.bincount(labels, minlength=1)
    pair_counts = sizes * (sizes - 1)
    pair_indices = rng.choice(pair_counts.sum(), min(count, pair_counts.sum()), replace=False)
    component = np.searchsorted(pair_counts.cumsum(), pair_indices, side="right")
    start, goal = np.divmod(pair_indices - (pair_counts.cumsum() - pair_counts)[component], sizes[component] - 1)
    component_offsets = (sizes.cumsum() - sizes)[component]
    return cells[component_offsets + start], cells[component_offsets + goal + (goal >= start)]


@inline
def _find_root(parents: NDArray[np.int32], cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@jit_kernel
def _label_cells(free: NDArray[np.bool_], stride: int, diagonal_reach: int, labels: NDArray[np.int32]) -> None:
    """Merge each horizontal run of free cells with the runs above it by union-find, then number the roots from 1."""
    for cell in range(len(free)):
        if free[cell]:
            labels[cell] = labels[cell - 1] if free[cell - 1] else cell
            # A cell above matters only where its run, or this one, begins.
            for above in range(
                cell - stride + (diagonal_reach if free[cell - 1] else -diagonal_reach),
                cell - stride + diagonal_reach + 1,
            ):
                if free[above] and not (free[cell - 1] and free[above - 1]):
                    first_root, second_root = _find_root(labels, above), _find_root(labels, cell)
                    labels[max(first_root, second_root)] = min(first_root, second_root)
    count = 0
    for cell in range(len(free)):
        if labels[cell] == cell and free[cell]:
            count += 1
            labels[cell] = count
        else:
            labels[cell] = labels[labels[cell]]

"""Seeded generation of mazes and cell costs."""

import numpy as np
from numpy.typing import NDArray
lazy from scipy.ndimage import uniform_filter

from blocks.domains.base import Floats
from blocks.jit.decorators import jit_kernel


def generate_maze(size: int, rng: np.random.Generator) -> NDArray[np.bool_]:
    """Return `free[y, x]` for a depth-first maze whose side, `size`, is odd."""
    free, room_count = np.zeros((size, size), bool), (size // 2) ** 2
    _fill_maze(free, rng.random(room_count), np.empty((room_count, 2), np.int64), np.empty((4, 2), np.int64))
    return free


def generate_cell_costs(size: int, patch_size: int, levels: Floats, rng: np.random.Generator) -> Floats:
    """Return `costs[y, x]` from noise smoothed over `patch_size` cells. Each of `levels` covers an equal area."""
    noise = uniform_filter(uniform_filter(rng.random((size, size)), patch_size), patch_size)
    return levels[np.searchsorted(np.quantile(noise, np.arange(1, len(levels)) / len(levels)), noise)]


@jit_kernel
def _fill_maze(
    free: NDArray[np.bool_], random_values: Floats, stack: NDArray[np.int64], choices: NDArray[np.int64]
) -> None:
    """Open passages by depth-first search over the rooms (cells with odd coordinates), using one random value per
    room.
    """
    size = len(free)
    first_room = int(random_values[0] * len(random_values))
    stack[0, 0], stack[0, 1] = first_room % (size // 2) * 2 + 1, first_room // (size // 2) * 2 + 1
    free[stack[0, 1], stack[0, 0]] = True
    depth, room_count = 0, 1
    while room_count < len(random_values):
        x, y, count = stack[depth, 0], stack[depth, 1], 0
        for next_x, next_y in ((x, y - 2), (x + 2, y), (x, y + 2), (x - 2, y)):
            if 0 < next_x < size and 0 < next_y < size:
                choices[count, 0], choices[count, 1] = next_x, next_y
                count += not free[next_y, next_x]
        if count:
            choice = int(random_values[room_count] * count)
            next_x, next_y = choices[choice, 0], choices[choice, 1]
            free[next_y, next_x] = free[(y + next_y) // 2, (x + next_x) // 2] = True
            depth, room_count = depth + 1, room_count + 1
            stack[depth, 0], stack[depth, 1] = next_x, next_y
        else:
            depth -= 1

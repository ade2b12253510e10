"""Grid move rules: directions, costs and legality."""

import math

import numpy as np
from numpy.typing import NDArray

MOVE_RULES = ("octile", "octile-cut", "cardinal")
SQRT2 = math.sqrt(2)
# Indexed by direction, clockwise: NW, N, NE, E, SE, S, SW, W. Even directions are diagonal.
DX: tuple[int, ...] = (-1, 0, 1, 1, 1, 0, -1, -1)
DY: tuple[int, ...] = (-1, -1, -1, 0, 1, 1, 1, 0)
MOVE_COSTS: tuple[float, ...] = tuple(SQRT2 if dx and dy else 1.0 for dx, dy in zip(DX, DY, strict=True))


def compute_state_offsets(stride: int) -> NDArray[np.int64]:
    """Return the change of state for a move in each direction, on a grid whose padded rows have `stride` cells."""
    return np.array(DY) * stride + DX


def compute_legal_moves(padded_cells: NDArray[np.bool_], moves: str) -> NDArray[np.uint8]:
    """Return a bit mask for each state: bit d is set if the rule `moves` allows the move in direction d."""
    stride = padded_cells.shape[1]
    cells = padded_cells.ravel().view(np.uint8)
    masks = np.zeros_like(cells)
    inner = slice(stride + 1, cells.size - stride - 1)

    def shift_cells(dx: int, dy: int) -> NDArray[np.uint8]:
        return cells[inner.start + dy * stride + dx : inner.stop + dy * stride + dx]

    for direction, (dx, dy) in enumerate(zip(DX, DY, strict=True)):
        if not (dx and dy) or moves == "octile-cut":
            masks[inner] |= shift_cells(dx, dy) * np.uint8(1 << direction)
        elif moves == "octile":
            masks[inner] |= (shift_cells(dx, dy) & shift_cells(dx, 0) & shift_cells(0, dy)) * np.uint8(1 << direction)
    return masks * cells

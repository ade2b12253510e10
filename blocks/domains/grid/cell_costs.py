"""The cell costs of a weighted grid, and the rules that derive a move's cost from them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Floats
from blocks.errors import InputError
from blocks.jit.decorators import inline
from blocks.jit.simd import Lanes

TARGET_WEIGHTS = {"mean": 0.5, "target": 1.0}
"""For each value of `edge_cost`, the weight of a move's target cell. Its origin has the remaining weight."""
MIN_CELL_COST, MAX_CELL_COST = 1e-6, 1e9


@inline
def compute_move_cost[Cost: (float, Lanes, Floats)](
    length: Cost | float, origin_cost: Cost | float, target_cost: Cost | float, target_weight: float
) -> Cost:
    """Return the cost of a move of `length` between two cells."""
    return length * ((1.0 - target_weight) * origin_cost + target_weight * target_cost)  # type: ignore[return-value]


def convert_costs(costs: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Return `costs` as floats, with NaN for masked entries. Raises InputError unless it is numeric and has `shape`."""
    try:
        values = np.ma.asarray(costs)
    except ValueError as error:
        raise InputError(f"costs must be an array of numbers of shape {shape}: {error}") from None
    if values.shape != shape or values.dtype.kind not in "iuf":
        raise InputError(
            f"costs must be an array of numbers of shape {shape}, got {values.dtype} of shape {values.shape}"
        )
    return np.ma.filled(values.astype(np.float64), np.nan)


def is_valid_cost(costs: Floats) -> NDArray[np.bool_]:
    return (costs >= MIN_CELL_COST) & (costs <= MAX_CELL_COST)


def build_cost_error(x: int, y: int, cost: float) -> InputError:
    return InputError(
        f"the cost of a free cell must be from {MIN_CELL_COST:g} to {MAX_CELL_COST:g}, got {cost:g} at ({x}, {y})"
    )


def build_padded_costs(costs: ArrayLike, free: NDArray[np.bool_]) -> Floats:
    """Validate `costs` and return the cost of each state. A blocked cell without a valid cost gets the minimum.

    The result has an extra row, since a vector load reads beyond the last state.
    """
    values = convert_costs(costs, free.shape)
    is_valid = is_valid_cost(values)
    if (is_rejected := free & ~is_valid).any():
        y, x = divmod(int(is_rejected.argmax()), free.shape[1])
        raise build_cost_error(x, y, values[y, x])
    padded_costs = np.full((free.shape[0] + 3, free.shape[1] + 2), compute_min_cost(values, free))
    np.copyto(padded_costs[1:-2, 1:-1], values, where=is_valid)
    return padded_costs


def compute_min_cost(costs: Floats, free: NDArray[np.bool_]) -> float:
    """Return the minimum cost of the `free` cells, or 1 if there are none."""
    return float(costs.min(where=free, initial=np.inf)) if free.any() else 1.0

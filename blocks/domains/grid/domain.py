"""The grid domain. A state is the row-major index of a cell in the map padded with a blocked border."""

import hashlib
from functools import cached_property
from typing import Any, TypeIs

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Domain, Floats, Integers, States
from blocks.domains.grid.cell_costs import TARGET_WEIGHTS, build_padded_costs, compute_min_cost, compute_move_cost
from blocks.domains.grid.moves import MOVE_COSTS, MOVE_RULES, compute_legal_moves, compute_state_offsets
from blocks.errors import InputError, check_choice
lazy from blocks.domains.grid.connected_components import sample_problems
lazy from blocks.domains.grid.jump_point_search import compute_optimal_costs
lazy from blocks.domains.grid.weighted_search import compute_weighted_costs

MAX_SIDE = 16384


class Grid(Domain):
    """A 2-D map with a move rule, and optionally a cost for each cell.

    Args:
        free: A boolean array, `free[y, x]`. The masked cells of a masked array are blocked.
        moves: `octile`, `octile-cut` or `cardinal`.
        costs: The cell costs, `costs[y, x]`, from 1e-6 to 1e9. A blocked cell may have any value. By default all are 1.
        edge_cost: A move costs its length times the `mean` cost of its two cells, or times the cost of its `target`.

    Raises:
        InputError: `free` is not a non-empty 2-D boolean array, a side exceeds `MAX_SIDE`, `moves` or
            `edge_cost` is unknown, `costs` has another shape, or a free cell's cost is out of range.
    """

    degree = 8
    is_planar_grid = True

    def __init__(
        self, free: ArrayLike, moves: str = "octile", costs: ArrayLike | None = None, edge_cost: str = "mean"
    ) -> None:
        cells = np.asarray(free)
        if cells.ndim != 2 or cells.dtype != bool or not cells.size:
            raise InputError(f"free[y, x] must be a 2-D array of booleans, got {cells.dtype} of shape {cells.shape}")
        if max(cells.shape) > MAX_SIDE:
            raise InputError(f"the grid is {cells.shape[1]}×{cells.shape[0]}; the limit is {MAX_SIDE} per side")
        check_choice("move rule", moves, MOVE_RULES)
        check_choice("edge_cost", edge_cost, TARGET_WEIGHTS)
        self.moves, self.edge_cost, self.is_weighted = moves, edge_cost, costs is not None
        self.height, self.width = cells.shape
        self.stride = self.width + 2
        self.padded_cells = np.zeros((self.height + 2, self.stride), bool)
        # Kernels read the bytes, and a true byte need not be 1: Pillow stores 255.
        self.padded_cells[1:-1, 1:-1] = (cells.view(np.uint8) != 0) & ~np.ma.getmask(free)
        self.size = self.padded_cells.size
        if costs is not None:
            self._cost_rows = build_padded_costs(costs, self.free)

    def with_moves(self, moves: str) -> Grid:
        """Return a copy of the cells and their costs, under the move rule `moves`."""
        return Grid(self.free, moves, self.costs, self.edge_cost)

    @property
    def free(self) -> NDArray[np.bool_]:
        """A read-only view of the cells."""
        return _get_interior(self.padded_cells)

    @property
    def padded_costs(self) -> Floats:
        """The cell costs of a weighted grid, in the layout of `padded_cells`."""
        return self._cost_rows[:-1]

    @property
    def costs(self) -> Floats | None:
        """A read-only view of the cell costs, or None unless the grid `is_weighted`."""
        return _get_interior(self.padded_costs) if self.is_weighted else None

    @cached_property
    def min_cost(self) -> float:
        """The minimum cost of a free cell. h0 is this times the length of a path without obstacles."""
        return compute_min_cost(self.padded_costs, self.padded_cells) if self.is_weighted else 1.0

    @property
    def has_equal_costs(self) -> bool:
        """Whether every free cell costs `min_cost`."""
        return not self.is_weighted or bool(np.all(self.padded_costs == self.min_cost, where=self.padded_cells))

    @property
    def has_unit_costs(self) -> bool:
        """Whether every free cell costs 1."""
        return self.min_cost == 1 and self.has_equal_costs

    @cached_property
    def legal_move_masks(self) -> NDArray[np.uint8]:
        """A byte for each state: bit d is set where the move in direction d is legal."""
        return compute_legal_moves(self.padded_cells, self.moves)

    def compute_move_costs(self, states: States, directions: States) -> Floats:
        """Return the cost of the legal move from each of `states` in the corresponding direction."""
        lengths = np.take(MOVE_COSTS, directions)
        if not self.is_weighted:
            return lengths
        costs, targets = self.padded_costs.ravel(), states + compute_state_offsets(self.stride)[directions]
        return compute_move_cost(lengths, costs[states], costs[targets], TARGET_WEIGHTS[self.edge_cost])

    def state(self, x: Integers, y: Integers) -> Any:
        """Return the state of the cell (`x`, `y`). Accepts integers or arrays."""
        return (y + 1) * self.stride + x + 1

    def coordinates(self, states: Integers) -> tuple[Any, Any]:
        return states % self.stride - 1, states // self.stride - 1

    def contains(self, states: States) -> NDArray[np.bool_]:
        return self.padded_cells.take(states, mode="clip")  # the first and last states are in the border

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        if self.has_equal_costs:
            return self.min_cost * compute_optimal_costs(self, starts, goals)
        return compute_weighted_costs(self, starts, goals)

    def random_problems(self, count: int, rng: np.random.Generator) -> tuple[States, States]:
        return sample_problems(self, count, rng)

    @cached_property
    def fingerprint(self) -> str:
        shape = f"{self.width}x{self.height} {self.moves}"
        digest = hashlib.sha256(shape.encode() + np.packbits(self.free).tobytes())
        if not self.has_unit_costs:
            digest.update(self.edge_cost.encode() + self.padded_costs[self.padded_cells].astype("<f8").tobytes())
        return digest.hexdigest()


def _get_interior[Item: np.generic](padded_array: NDArray[Item]) -> NDArray[Item]:
    view = padded_array[1:-1, 1:-1]
    view.flags.writeable = False
    return view


def is_planar_grid(domain: Domain) -> TypeIs[Grid]:
    """Return the capability `domain.is_planar_grid`, and narrow the type of `domain` for type checkers."""
    return domain.is_planar_grid

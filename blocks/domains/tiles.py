"""Sliding tiles. A state has four bits per cell, 0 for the blank. The tile in the sixteenth cell is implicit."""

import hashlib
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Domain, Floats, Integers, States
from blocks.errors import InputError, check_choice
from blocks.jit.decorators import inline

SIDES = (3, 4)
COSTS = ("unit", "tile")
BLANKS = ("first", "last")
_STORED_CELLS_MASK = (1 << 60) - 1
_NIBBLE_LOW_BITS = np.int64(0x1111111111111111)

# The adjacency table, tile weights, pair distances, cell distances, default goal and cell count.
type _TilesData = tuple[NDArray[np.uint8], Floats, NDArray[np.uint8], Floats, int, int]


class Tiles(Domain):
    """The 8-puzzle or the 15-puzzle. h0 is the Manhattan distance, weighted by the move costs.

    Args:
        side: 3 or 4.
        costs: `unit`, or `tile` for moves that cost the number on the tile.
        blank: `first` or `last`: the position of the blank in the state `goal`, whose tiles are in order.

    Raises:
        InputError: An argument is not one of these values.
    """

    degree = 4

    def __init__(self, side: int = 3, costs: str = "unit", blank: str = "first") -> None:
        if side not in SIDES:
            raise InputError(f"the size of a sliding-tile puzzle must be 3 or 4, got {side}")
        for option, value, choices in (("costs", costs, COSTS), ("blank", blank, BLANKS)):
            check_choice(option, value, choices)
        self.side, self.cells = side, side * side
        self._supplied_costs: dict[tuple[int, int], float] = {}
        goal_board = np.roll(np.arange(self.cells), -(blank == "last"))
        self.goal = int(self.state(goal_board))
        weights = np.arange(16.0) if costs == "tile" else np.minimum(np.arange(16.0), 1)
        y, x = np.divmod(np.arange(self.cells), side)
        distance = np.zeros((16, 16))
        distance[: self.cells, : self.cells] = abs(x[:, None] - x) + abs(y[:, None] - y)
        tile_distances = distance[:, np.pad(np.argsort(goal_board), (0, 16 - self.cells))] * weights  # [cell, tile]
        # The contribution to h0 of two adjacent cells, indexed by the byte that holds their tiles.
        pair_distances = (tile_distances[1::2, :, None] + tile_distances[::2, None, :]).astype(np.uint8).ravel()
        # For each position of the blank: the number of adjacent cells, then their bit shifts.
        adjacency = np.zeros((16, 8), np.uint8)
        for cell in range(self.cells):
            shifts = 4 * np.flatnonzero(distance[cell] == 1)
            adjacency[cell, : len(shifts) + 1] = [len(shifts), *shifts]
        self.data = (adjacency.ravel(), weights, pair_distances, distance, self.goal, self.cells)

    @staticmethod
    def successors(data: _TilesData, state: int, states: States, costs: Floats) -> int:
        adjacency, weights = data[0], data[1]
        board = _restore_last_tile(state)
        blank = _find_tile(board, 0)
        for move in range(4):  # a fixed count avoids a branch misprediction; the return value excludes the extra ones
            shift = np.int64(adjacency[8 * blank + 1 + move])
            tile = board >> shift & 15
            states[move] = (board ^ tile << shift ^ tile << 4 * blank) & _STORED_CELLS_MASK
            costs[move] = weights[tile]
        return np.int64(adjacency[8 * blank])  # type: ignore[return-value]

    @staticmethod
    def heuristic(data: _TilesData, state: int, goal: int) -> float:
        _, weights, pair_distances, distance, default_goal, cells = data
        board = _restore_last_tile(state)
        if goal == default_goal:
            total = 0
            for pair in range(8):
                total += np.int64(pair_distances[256 * pair + (board >> 8 * pair & 255)])  # type: ignore[assignment]
            return float(total)
        estimate = 0.0
        for tile in range(1, cells):
            estimate += weights[tile] * distance[_find_tile(board, tile), _find_tile(_restore_last_tile(goal), tile)]
        return estimate

    def state(self, boards: ArrayLike) -> Any:
        """Return the state of a board (its tiles in row-major order), or of each row of an array of boards.

        Raises:
            InputError: A board is not a permutation of the tiles.
        """
        tiles = np.asarray(boards)
        if tiles.shape[-1:] != (self.cells,) or (np.sort(tiles) != np.arange(self.cells)).any():
            raise InputError(f"a board has each of the numbers from 0 (the blank) to {self.cells - 1} once")
        return (tiles[..., :15].astype(np.int64) << 4 * np.arange(min(self.cells, 15))).sum(axis=-1)

    def decode_boards(self, states: States) -> States:
        """Return a row of tiles for each of `states`."""
        return _restore_last_tile(np.asarray(states))[..., None] >> 4 * np.arange(self.cells) & 15

    def describe(self, state: int) -> str:
        return " ".join(map(str, self.decode_boards(np.array(state))))

    def contains(self, states: States) -> NDArray[np.bool_]:
        is_permutation = (np.sort(self.decode_boards(states)) == np.arange(self.cells)).all(axis=-1)
        return is_permutation & (states >> min(4 * self.cells, 60) == 0)

    def solvable(self, starts: States, goals: States) -> NDArray[np.bool_]:
        return self._compute_parity(starts) == self._compute_parity(goals)

    def _compute_parity(self, states: States) -> States:
        """Return permutation parity plus the blank's position parity, modulo 2. Each move flips both, so it is
        invariant.
        """
        boards = self.decode_boards(states)
        inversions = sum((boards[:, :cell] > boards[:, [cell]]).sum(axis=1) for cell in range(self.cells))
        y, x = np.divmod(boards.argmin(axis=1), self.side)
        return (inversions + x + y) % 2

    def random_problems(self, count: int, rng: np.random.Generator) -> tuple[States, States]:
        starts = np.empty(0, np.int64)
        while len(starts) < count:
            candidates = self.state(rng.permuted(np.tile(np.arange(self.cells), (count, 1)), axis=1))
            starts = np.append(
                starts, candidates[self.solvable(candidates, np.array([self.goal])) & (candidates != self.goal)]
            )
        return starts[:count], np.full(count, self.goal)

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        solvable = self.solvable(starts, goals)
        costs = np.where(solvable, math.nan, math.inf)
        if self.side == 3:
            costs[solvable] = super().optimal_costs(starts[solvable], goals[solvable])
        elif self._supplied_costs:
            problems = zip(starts.tolist(), goals.tolist(), costs.tolist(), strict=True)
            costs[:] = [self._supplied_costs.get((start, goal), cost) for start, goal, cost in problems]
        return costs

    def set_optimal_costs(self, starts: States, goals: States, costs: Floats) -> None:
        """Supply known optimal costs of 15-puzzle problems, for `optimal_costs` to return. They are not verified."""
        self._supplied_costs = dict(zip(zip(starts.tolist(), goals.tolist(), strict=True), costs.tolist(), strict=True))

    @property
    def fingerprint(self) -> str:
        if not self._supplied_costs:
            return super().fingerprint
        return hashlib.sha256(f"{super().fingerprint} {sorted(self._supplied_costs.items())}".encode()).hexdigest()


@inline
def _restore_last_tile(state: Integers) -> Any:
    """Return `state` with its sixteenth tile, which is the XOR of the others."""
    folded = state ^ np.int64(state) << 32  # unlike a Python int, it drops the high bits when the JIT is disabled
    folded ^= folded << 16
    folded ^= folded << 8
    folded ^= folded << 4
    return state | folded & ~_STORED_CELLS_MASK


@inline
def _find_tile(board: np.int64, tile: int) -> Any:
    """Return the index of the first cell of `board` that holds `tile`."""
    differences = board ^ tile * _NIBBLE_LOW_BITS
    matches = ~(differences | differences >> 1 | differences >> 2 | differences >> 3) & _NIBBLE_LOW_BITS
    # The first match is a power of 16, so the top nibble of the product is its index.
    return (matches & -matches) * 0x0123456789ABCDEF >> 60 & 15

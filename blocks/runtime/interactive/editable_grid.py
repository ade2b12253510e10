"""A private copy of a grid that a program changes between steps, and the validation of its cells."""

from collections.abc import Callable, Iterable
from enum import Enum, auto

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Floats, States
from blocks.domains.grid.cell_costs import build_cost_error, convert_costs, is_valid_cost
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.moves import compute_legal_moves
from blocks.errors import InputError
from blocks.runtime.interactive.reachability import Reachability

type Cell = tuple[int, int]


class GridChange(Enum):
    NONE = auto()
    KEEPS_LEARNED_VALUES = auto()  # no path has become shorter, and h0 is the same
    INVALIDATES_LEARNED_VALUES = auto()


def copy_grid(grid: ArrayLike | Grid, moves: str | None, costs: ArrayLike | None, edge_cost: str | None) -> Grid:
    """Return a copy of `grid`, in which the arguments that are not None replace its own."""
    source = grid if isinstance(grid, Grid) else Grid(grid)
    costs = source.costs if costs is None else costs
    return Grid(source.free, moves or source.moves, costs, edge_cost or source.edge_cost)


class EditableGrid:
    """Changes `grid` in place, so that the addresses in a kernel's records stay valid."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.reachability = grid, Reachability(grid)

    def get_states(self, cells: ArrayLike, role: str) -> States:
        """Return the states of `cells`, a sequence of (x, y). Raises InputError if one is outside the grid."""
        grid = self.grid
        try:
            points = np.asarray(cells)
        except ValueError:  # the rows have different lengths
            points = np.array(None)
        if points.shape == (0,):
            points = np.zeros((0, 2), int)
        if points.shape[1:] != (2,) or points.dtype.kind not in "iu":
            raise InputError(f"each {role} must be two integers, (x, y), got {cells!r:.200}")
        for x, y in points[((points < 0) | (points >= (grid.width, grid.height))).any(axis=1)].tolist():
            raise InputError(f"the {role} ({x}, {y}) is outside the {grid.width}×{grid.height} grid")
        return grid.state(*points.astype(np.int64).T)

    def get_free_states(self, cells: ArrayLike, role: str) -> States:
        """Like `get_states`, and also raises InputError if a cell is blocked."""
        states = self.get_states(cells, role)
        for state in states[~self.grid.contains(states)].tolist():
            raise InputError(f"the {role} {self.grid.coordinates(state)} is blocked")
        return states

    def update(
        self,
        cells: Iterable[Cell],
        free: bool | Iterable[bool] | None,
        costs: float | Iterable[float] | None,
        occupied_states: States,
        before_change: Callable[[], None] = lambda: None,
    ) -> GridChange:
        """Apply the arguments of `Agent.update`, or raise InputError and change nothing."""
        states = self.get_states(list(cells), "cell")
        if free is None and costs is None:
            raise InputError("update needs free, costs or both, got neither")
        new_costs = None if costs is None else self._validate_costs(costs, states)
        grid, cells_free = self.grid, self.grid.padded_cells.ravel()
        is_free = cells_free[states] if free is None else _validate_free_flags(free, len(states))
        for state in np.intersect1d(occupied_states, states[~is_free]).tolist():
            raise InputError(f"the agent is at {grid.coordinates(state)}, so that cell cannot be blocked")
        changed, cost_changes = cells_free[states] != is_free, np.zeros(len(states))
        if new_costs is not None:
            cost_changes = (new_costs - grid.padded_costs.flat[states]) * is_free
            grid.padded_costs.flat[states] = new_costs
        if not (changed.any() or cost_changes.any()):
            return GridChange.NONE
        before_change()
        previous_min_cost, cells_free[states] = grid.min_cost, is_free
        vars(grid).pop("fingerprint", None)
        del grid.min_cost
        if changed.any():
            self._update_legal_moves(states[changed] // grid.stride)
            self.reachability.update_components(states[changed])
        if grid.min_cost != previous_min_cost or is_free[changed].any() or (cost_changes < 0).any():
            return GridChange.INVALIDATES_LEARNED_VALUES
        return GridChange.KEEPS_LEARNED_VALUES

    def _validate_costs(self, costs: float | Iterable[float], states: States) -> Floats:
        if not self.grid.is_weighted:
            raise InputError("update(costs=...) needs an agent that was created with costs, such as an array of ones")
        values = convert_costs(_list_per_cell(costs, len(states)), states.shape)
        for index in np.flatnonzero(~is_valid_cost(values)):
            raise build_cost_error(*self.grid.coordinates(states[index]), values[index])
        return values

    def _update_legal_moves(self, rows: NDArray[np.int64]) -> None:
        padded_cells, legal = self.grid.padded_cells, self.grid.legal_move_masks.reshape(self.grid.padded_cells.shape)
        top, bottom = max(int(rows.min()) - 2, 0), min(int(rows.max()) + 3, len(padded_cells))
        masks = compute_legal_moves(padded_cells[top:bottom], self.grid.moves)
        legal[top + 1 : bottom - 1] = masks.reshape(-1, self.grid.stride)[1:-1]


def _list_per_cell[Value](values: Value | Iterable[Value], cell_count: int) -> list[Value]:
    return list(values) if isinstance(values, Iterable) else [values] * cell_count


def _validate_free_flags(free: bool | Iterable[bool], cell_count: int) -> NDArray[np.bool_]:
    flags = np.array(_list_per_cell(free, cell_count))
    if flags.shape != (cell_count,) or (flags.size and flags.dtype != bool):
        raise InputError(f"free must be True, False, or one of them for each of the {cell_count} cells, got {flags}")
    return flags.astype(bool)

"""A racetrack whose goal is any cell of a finish line."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Domain, DomainData, Floats, States
from blocks.domains.racetrack import Racetrack, pack_state, unpack_state
from blocks.errors import InputError
from blocks.jit.decorators import inline

_generate_successors, _compute_heuristic, _is_same_cell = Racetrack.successors, Racetrack.heuristic, Racetrack.is_goal


class FinishLineRacetrack(Racetrack):
    """A `Racetrack` on which a goal in a finish cell is satisfied by ending a move in any finish cell.

    Args:
        free: A 2-D boolean array, `free[y, x]`.
        finish: A mask of the finish cells, with the shape of `free`.
        speed: The maximum speed on each axis.

    Raises:
        InputError: `free` or `speed` is invalid, or `finish` is not a non-empty subset of `free`.
    """

    def __init__(self, free: ArrayLike, finish: ArrayLike, speed: int = 3) -> None:
        super().__init__(free, speed)
        self.finish = np.array(finish, bool, order="C")
        if self.finish.shape != self.free.shape or not self.finish.any() or (self.finish & ~self.free).any():
            raise InputError(f"finish must be a mask of shape {self.free.shape} with at least 1 cell, all of them free")
        y, x = np.nonzero(self.finish)
        self.goal = int(self.state(x[0], y[0]))
        self.data = (*self.data, self.finish, np.array([x.min(), x.max(), y.min(), y.max()]))

    @staticmethod
    def successors(data: DomainData, state: int, states: States, costs: Floats) -> int:
        return _generate_successors(data[:5], state, states, costs)

    @staticmethod
    def heuristic(data: DomainData, state: int, goal: int) -> float:
        """Return the estimate for the nearest cell of the finish line's bounding box."""
        bounds = data[6]
        x, y, _, _ = unpack_state(state)
        nearest = pack_state(min(max(x, bounds[0]), bounds[1]), min(max(y, bounds[2]), bounds[3]), 0, 0)
        return _compute_heuristic(data[:5], state, nearest if _is_finish(data[5], goal) else goal)

    @staticmethod
    def is_goal(data: DomainData, state: int, goal: int) -> bool:
        return _is_finish(data[5], state) if _is_finish(data[5], goal) else _is_same_cell(data[:5], state, goal)

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        return Domain.optimal_costs(self, starts, goals)

    def solvable(self, starts: States, goals: States) -> NDArray[np.bool_]:
        # Replace a finish cell with one in the start's connected component, if there is one.
        y, x = np.nonzero(self.finish)
        goals_by_component = np.full(self.components.max() + 1, self.goal)
        goals_by_component[self.components[y, x]] = self.state(x, y)
        finish_goals = goals_by_component[self.components[self.coordinates(starts)[::-1]]]
        return super().solvable(starts, np.where(_is_finish(self.finish, goals), finish_goals, goals))

    def random_problems(self, count: int, rng: np.random.Generator) -> tuple[States, States]:
        y, x = np.nonzero(np.isin(self.components, self.components[self.finish]) & ~self.finish)
        if not len(x):
            raise InputError("no cell of the track is connected to the finish line")
        return rng.choice(self.state(x, y), count), np.full(count, self.goal)


@inline
def _is_finish(finish: NDArray[np.bool_], state: int | States) -> Any:
    x, y, _, _ = unpack_state(state)
    return finish[y, x]

"""The limits at which an unsolved run is stopped, and the other conditions of runs."""

import math
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from blocks.errors import InputError
from blocks.primitives.job_records import NO_LIMIT

# The defaults of `max_moves` where the cutoff is infinite, and where the optimal cost is unknown.
MOVES_WITHOUT_CUTOFF = 10**9
MOVES_WITHOUT_OPTIMUM = 10**7
DEFAULT_MAX_RUNS = 10_000


@dataclass(frozen=True)
class Limits:
    """A run stops at `cutoff` times the optimal cost, or after `max_moves` moves."""

    cutoff: float = 1000.0
    max_moves: int | None = None
    expansions_per_move: float | None = None
    """The planning speed, for goal achievement time."""
    runs: int = 1
    """The number of runs that make one outcome. The agent keeps its learned values between them."""
    converge: bool = False
    """Stop after a run that learns nothing. `runs` is then an upper limit, where 1 means DEFAULT_MAX_RUNS."""
    goal_period: int | None = None
    """The number of agent moves after which the goal makes a random move."""

    def __post_init__(self) -> None:
        if not self.cutoff >= 1:
            raise InputError(f"cutoff (a multiple of the optimal cost) must be at least 1, got {self.cutoff}")
        if self.max_moves is not None and not 1 <= self.max_moves <= NO_LIMIT:
            raise InputError(f"max_moves must be from 1 to {NO_LIMIT}, got {self.max_moves}")
        if self.expansions_per_move is not None and not 1 <= self.expansions_per_move < math.inf:
            raise InputError(f"expansions_per_move must be finite and at least 1, got {self.expansions_per_move}")
        if self.goal_period is not None and not (isinstance(self.goal_period, int) and 2 <= self.goal_period < 2**31):
            raise InputError(f"goal_period must be an integer from 2 to {2**31 - 1}, got {self.goal_period!r}")
        if not 1 <= self.runs < 2**31:
            raise InputError(f"runs must be from 1 to {2**31 - 1}, got {self.runs}")

    @property
    def max_runs(self) -> int:
        return DEFAULT_MAX_RUNS if self.converge and self.runs == 1 else self.runs

    def get_optional_conditions(self) -> dict[str, float]:
        """Return the fields after `max_moves` that differ from their defaults. Only these enter stored keys."""
        return {each.name: value for each in fields(self)[2:] if (value := getattr(self, each.name)) != each.default}

    def compute_cost_bounds(self, optimal: Floats) -> Floats:
        return np.where(np.isnan(optimal), np.inf, self.cutoff * optimal)

    def compute_move_bounds(self, optimal: Floats) -> NDArray[np.int64]:
        if self.max_moves is not None:
            return np.full(len(optimal), self.max_moves, np.int64)
        default_bound = MOVES_WITHOUT_CUTOFF if math.isinf(self.cutoff) else NO_LIMIT
        return np.where(np.isnan(optimal), MOVES_WITHOUT_OPTIMUM, default_bound)

"""Many agents on one shared grid."""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.agents.one_step import ONE_STEP_AGENT
from blocks.configuration.algorithm import Algorithm, parse
from blocks.domains.base import Domain, Floats, States
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from blocks.primitives.job_records import TerminationReason
from blocks.runtime.compatibility import check_compatibility
from blocks.runtime.interactive.batch import Indices, InteractiveBatch, validate_seed
from blocks.runtime.interactive.editable_grid import Cell, EditableGrid, GridChange, copy_grid
from blocks.runtime.interactive.tasks import PREFETCH_COUNT, step_grid_agents
from blocks.runtime.interactive.tiled_workspace import TiledWorkspace
from blocks.runtime.kernel_builder import KernelSpec
from blocks.runtime.scheduler import IDLE

type Cells = NDArray[np.int64]


class AgentGroup:
    """Agents that run one algorithm on a shared copy of a grid, in known terrain. They do not avoid each other.

    Each moves as an `Agent` does. An agent is identified by its index, which is its row in every array. The methods
    are thread-safe.

    Args:
        algorithm: An algorithm, or its notation.
        grid: A `Grid`, or a boolean array `free[y, x]`.
        starts: The start cells, each (x, y).
        goals: One goal cell for all agents, or one for each.
        moves: The move rule. The default is that of a `Grid`, or "octile".
        costs: The cell costs, `costs[y, x]`. The default is those of a `Grid`, or none.
        edge_cost: The rule for a move's cost, "mean" or "target". The default is that of a `Grid`, or "mean".
        seed: Every agent's seed for random tie-breaking.
        share_learning: Whether agents with the same goal use one table of learned values.

    Raises:
        InputError: An argument is invalid, a start or goal is blocked, or `share_learning` is set for an algorithm
            that is not a one-step agent without E.
    """

    def __init__(
        self,
        algorithm: str | Algorithm,
        grid: ArrayLike | Grid,
        starts: ArrayLike = (),
        goals: ArrayLike = (),
        *,
        moves: str | None = None,
        costs: ArrayLike | None = None,
        edge_cost: str | None = None,
        seed: int = 0,
        share_learning: bool = False,
    ) -> None:
        if isinstance(grid, Domain) and not isinstance(grid, Grid):
            raise InputError(f"an AgentGroup needs a grid, got a {type(grid).__name__}; use an Agent for each unit")
        self.algorithm, self.grid = parse(algorithm), copy_grid(grid, moves, costs, edge_cost)
        check_compatibility(self.algorithm, self.grid)
        spec = KernelSpec.from_algorithm(self.algorithm, self.grid)
        if share_learning and (spec.layout.kind is not ONE_STEP_AGENT or self.algorithm.parameters["expendable"]):
            raise InputError(f"share_learning needs a one-step algorithm without E, got {self.algorithm}")
        self._seed, self._shares_learning = validate_seed(seed), bool(share_learning)
        self._lock, self._editable_grid = threading.RLock(), EditableGrid(self.grid)
        spec = spec.add_moving_goal(is_tiled=True)
        self._workspace = TiledWorkspace(spec.layout, self.grid)
        self._batch = InteractiveBatch(spec, self.grid, self.algorithm, self._workspace, step_grid_agents, "known")
        self._batch.record["arena"] = self._workspace.arena.ctypes.data
        self._batch.record["cold_start"], self._batch.record["cold_end"] = spec.layout.get_cold_range()
        self._previous_costs, self._previous_moves = np.zeros(0), np.zeros(0, np.int64)
        self.add(starts, goals)

    def __len__(self) -> int:
        return len(self._workspace.agents)

    def __reduce__(self) -> str:
        raise TypeError("an AgentGroup cannot be copied or pickled; create one from its positions and goals")

    def step(self) -> Cells:
        """Make one move with each agent that is not `done` or `stuck`.

        Returns:
            A new array with a row (x, y) for each agent.

        Raises:
            InputError: A plugin raised an exception or returned NaN.
        """
        batch = self._batch
        with self._lock:
            try:
                while batch.kernel(batch.address, ()):
                    batch.grow_or_raise()
            except Exception as error:
                raise batch.record_failure(error) from None
            return self._positions.copy()

    @property
    def positions(self) -> Cells:
        """The agents' cells, with a row (x, y) for each."""
        with self._lock:
            return np.column_stack(self.grid.coordinates(self._workspace.agents["state"]))

    @property
    def goals(self) -> Cells:
        """The agents' goals, with a row (x, y) for each."""
        with self._lock:
            return np.column_stack(self.grid.coordinates(self._workspace.agents["pursuit"]["goal"]))

    @property
    def done(self) -> NDArray[np.bool_]:
        """Whether each agent is at its goal."""
        with self._lock:
            return self._workspace.agents["outcome"]["end"] == TerminationReason.SOLVED

    @property
    def stuck(self) -> NDArray[np.bool_]:
        """Whether each agent's goal is unreachable, or the agent is in a proven cycle or has no legal move."""
        with self._lock:
            return self._workspace.agents["outcome"]["end"] > TerminationReason.SOLVED

    @property
    def cost(self) -> Floats:
        """The total cost of each agent's moves."""
        with self._lock:
            return self._previous_costs + self._workspace.agents["outcome"]["cost"]

    @property
    def moves(self) -> NDArray[np.int64]:
        """The number of each agent's moves."""
        with self._lock:
            return self._previous_moves + self._workspace.agents["outcome"]["moves"]

    def add(self, starts: ArrayLike, goals: ArrayLike) -> range:
        """Append agents.

        Args:
            starts: Their start cells, each (x, y).
            goals: One goal cell for all of them, or one for each.

        Returns:
            Their indices.

        Raises:
            InputError: A cell is blocked or outside the grid, or `goals` has another length.
        """
        with self._lock:
            start_states = self._editable_grid.get_free_states(starts, "start")
            goal_states = self._get_goal_states(goals, len(start_states))
            indices = range(len(self), len(self) + len(start_states))
            self._workspace.add_agents(len(indices))
            self._workspace.agents["pursuit"]["keeps_target"] = self._shares_learning
            self._previous_costs = np.pad(self._previous_costs, (0, len(indices)))
            self._previous_moves = np.pad(self._previous_moves, (0, len(indices)))
            self._bind_agents()
            self._start_runs(np.array(indices, np.intp), start_states, goal_states, keep_learned_values=False)
            return indices

    def remove(self, indices: ArrayLike) -> None:
        """Remove agents. As in a list, the later ones move to lower indices.

        Args:
            indices: An index, a sequence of distinct indices, or a mask such as `done`.

        Raises:
            InputError: `indices` is invalid.
        """
        with self._lock:
            selected = self._select_agents(indices)
            self._workspace.remove_agents(selected)
            self._previous_costs = np.delete(self._previous_costs, selected)
            self._previous_moves = np.delete(self._previous_moves, selected)
            self._bind_agents()

    def set_goals(self, goals: ArrayLike, indices: ArrayLike | None = None, *, keep: bool = True) -> None:
        """Change goals, as `Agent.set_goal` does.

        Args:
            goals: One cell (x, y) for all the selected agents, or one for each.
            indices: The agents, as for `remove`. The default is all of them.
            keep: Whether a goal that is close to the previous one counts as having moved there.

        Raises:
            InputError: A goal is blocked or outside the grid, `goals` has another length, or `indices` is invalid.
        """
        with self._lock:
            selected = np.arange(len(self)) if indices is None else self._select_agents(indices)
            states = self._get_goal_states(goals, len(selected))
            needs_new_run = self._batch.move_goals(selected, states) if keep else np.ones(len(selected), bool)
            selected, states = selected[needs_new_run], states[needs_new_run]
            self._start_runs(selected, self._workspace.agents["state"][selected], states, keep_learned_values=False)

    def update(
        self,
        cells: Iterable[Cell],
        free: bool | Iterable[bool] | None = None,
        *,
        costs: float | Iterable[float] | None = None,
    ) -> None:
        """Change cells of the grid for all agents. The arguments, effects and errors are those of `Agent.update`."""
        with self._lock:
            agents = self._workspace.agents
            change = self._editable_grid.update(cells, free, costs, agents["state"])
            if change is GridChange.NONE:
                return
            if self.grid.is_weighted:
                self._batch.set_domain_field("min_cost", self.grid.min_cost)
            # A shared table refers to the target, and cannot be corrected for one agent's goal.
            keeps = ~(agents["pursuit"]["is_active"] & self._shares_learning)
            keeps &= change is GridChange.KEEPS_LEARNED_VALUES
            for keep in (False, True):
                selected = np.flatnonzero(keeps == keep)
                self._start_runs(selected, agents["state"][selected], agents["pursuit"]["goal"][selected], keep)

    def _bind_agents(self) -> None:
        self._positions = np.zeros((len(self), 2), np.int64)
        record = self._batch.record
        record["agents"], record["agent_count"] = self._workspace.agents.ctypes.data, len(self)
        self._prefetch_addresses = np.zeros((len(self), PREFETCH_COUNT), np.int64)
        record["positions"], record["agent_bytes"] = self._positions.ctypes.data, self._workspace.agents.itemsize
        record["prefetch_addresses"] = self._prefetch_addresses.ctypes.data

    def _start_runs(self, indices: Indices, starts: States, goals: States, keep_learned_values: bool) -> None:
        if not len(indices):
            return
        outcomes = self._workspace.agents["outcome"]
        self._previous_costs[indices] += outcomes["cost"][indices]
        self._previous_moves[indices] += outcomes["moves"][indices]
        if not keep_learned_values:
            self._workspace.clear_agents(indices)
            if self._shares_learning:
                self._workspace.share_h_tables(indices, goals.tolist())
        self._batch.start_runs(indices, starts, goals, self._seed, keep_learned_values)
        outcomes["end"][indices[~self._editable_grid.reachability.is_reachable(starts, goals)]] = IDLE

    def _get_goal_states(self, goals: ArrayLike, agent_count: int) -> States:
        is_one_cell = isinstance(goals, tuple | list | np.ndarray) and len(goals) == 2 and np.isscalar(goals[0])
        states = self._editable_grid.get_free_states([goals] if is_one_cell else goals, "goal")  # type: ignore[arg-type]
        if not is_one_cell and len(states) != agent_count:
            raise InputError(f"goals must be one cell, or one for each of the {agent_count} agents, got {len(states)}")
        return np.broadcast_to(states, agent_count)

    def _select_agents(self, indices: ArrayLike) -> Indices:
        try:
            selected = np.arange(len(self))[np.atleast_1d(indices) if np.size(indices) else []]
        except IndexError, ValueError:
            selected = None
        if selected is None or selected.ndim != 1 or len(np.unique(selected)) != len(selected):
            raise InputError(f"indices must be distinct integers below {len(self)}, or a mask, got {indices!r:.200}")
        return selected

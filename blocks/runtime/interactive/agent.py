"""An agent that a program moves one step at a time."""

import threading
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from blocks.configuration.algorithm import Algorithm, parse
from blocks.domains.base import Domain
from blocks.domains.grid.domain import Grid, is_planar_grid
from blocks.errors import InputError
from blocks.primitives.job_records import TerminationReason
from blocks.runtime.compatibility import check_compatibility
from blocks.runtime.interactive.batch import InteractiveBatch, validate_seed
from blocks.runtime.interactive.editable_grid import Cell, EditableGrid, GridChange, copy_grid
from blocks.runtime.interactive.tasks import step_agent, step_grid_agent
from blocks.runtime.kernel_builder import KernelSpec
from blocks.runtime.scheduler import IDLE
from blocks.runtime.workspace import Workspace

type Position = Any
"""A `Cell` on a grid, and a state in any other domain."""

_MIN_EXPANSION_NANOSECONDS = 15  # bounds the number of expansions within a time limit
_MAX_RESERVED_EDGES = 1 << 22
_AGENT_INDICES = np.zeros(1, np.intp)
_SOLVED = TerminationReason.SOLVED.value
_PICKLED = (
    "algorithm", "_terrain", "_seed", "_start", "_goal", "_previous_cost", "_previous_moves",
    "_next_reachability_check",
)  # fmt: skip


class Agent:
    """An agent that moves from `start` to `goal`, one `step` at a time.

    On a grid, of which the agent has its own copy, a position is a cell (x, y). In any other domain it is a state.
    The methods are thread-safe. `copy`, `deepcopy` and `pickle` each give an independent agent.

    Args:
        algorithm: An algorithm, or its notation.
        grid: A boolean array `free[y, x]`, or any `Domain`.
        start: The start position.
        goal: The goal position.
        moves: The move rule. The default is that of a `Grid`, or "octile".
        costs: The cell costs, `costs[y, x]`. The default is those of a `Grid`, or none.
        edge_cost: The rule for a move's cost, "mean" or "target". The default is that of a `Grid`, or "mean".
        terrain: "known" or "unknown".
        seed: The seed for random tie-breaking.

    Raises:
        InputError: An argument is invalid or needs a grid, or `start` or `goal` is blocked.
    """

    def __init__(
        self,
        algorithm: str | Algorithm,
        grid: ArrayLike | Domain,
        start: Position,
        goal: Position,
        *,
        moves: str | None = None,
        costs: ArrayLike | None = None,
        edge_cost: str | None = None,
        terrain: str = "known",
        seed: int = 0,
    ) -> None:
        self.algorithm = parse(algorithm)
        if isinstance(grid, Grid) or not isinstance(grid, Domain):
            domain: Domain = copy_grid(grid, moves, costs, edge_cost)
        elif moves is None and costs is None and edge_cost is None:
            domain = grid
        else:
            raise InputError(f"moves, costs and edge_cost need a grid, got a {type(grid).__name__}")
        check_compatibility(self.algorithm, domain, terrain)
        self._terrain, self._seed = terrain, validate_seed(seed)
        self._set_domain(domain)
        self._start, self._goal = self._get_state(start, "start"), self._get_state(goal, "goal")
        self._validate_problem(self._start, self._goal)
        self._previous_cost, self._previous_moves = 0.0, 0
        self._next_reachability_check = 0  # a move count; 0 unless the goal is unreachable in unknown terrain
        self._bind_kernel()
        if self.algorithm.timed:
            self._warm_up()
        self.restart(keep=False)

    def _set_domain(self, domain: Domain) -> None:
        self.domain, self._editable_grid = domain, EditableGrid(domain) if is_planar_grid(domain) else None

    def _bind_kernel(self) -> None:
        domain, self._lock = self.domain, threading.RLock()  # the kernel may release the GIL
        spec = KernelSpec.from_algorithm(self.algorithm, domain)
        spec = spec.add_moving_goal() if domain.is_planar_grid else spec
        layout = spec.layout
        self._workspace = Workspace(layout, 1, domain.size or 0, domain.degree, layout.state_space.get_padding(domain))
        task = step_grid_agent if domain.is_planar_grid else step_agent
        self._batch = batch = InteractiveBatch(spec, domain, self.algorithm, self._workspace, task, self._terrain)
        self._kernel, self._address, self._data = batch.kernel, batch.address, batch.data
        # Memory views read a number several times faster than NumPy does.
        agents = self._workspace.agents
        self._state, self._end = agents["state"].data, agents["outcome"]["end"].data
        self._cost, self._moves = agents["outcome"]["cost"].data, agents["outcome"]["moves"].data

    def _warm_up(self) -> None:
        """Allocate for the longest episode, and run one, so that no timed step includes a resize or cold code."""
        expansion_count = 1000 * self.algorithm.parameters["time"] / _MIN_EXPANSION_NANOSECONDS
        expansion_count = min(expansion_count, self.domain.size or expansion_count)
        self._workspace.reserve_edges(min(self.domain.degree * (int(expansion_count) + 2), _MAX_RESERVED_EDGES))
        self.restart(keep=False)
        self.step()

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            editable = self._editable_grid
            return {
                "attributes": {name: getattr(self, name) for name in _PICKLED},
                "domain": editable.grid.with_moves(editable.grid.moves) if editable else self.domain,
                "sensed_obstacles": editable and editable.reachability.sensed_obstacles.copy(),
                "failure": self._batch.failure,
                "snapshot": self._workspace.export_agent(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state["attributes"])
        self._set_domain(state["domain"])
        self._bind_kernel()
        self._batch.start_runs(_AGENT_INDICES, self._start, self._goal, self._seed, False)  # the snapshot continues it
        self._workspace.import_agent(state["snapshot"])
        self._batch.failure = state["failure"]
        if self._editable_grid:
            self._editable_grid.reachability.sensed_obstacles = state["sensed_obstacles"]

    def step(self) -> Position:
        """Make one move, unless the agent is `done` or `stuck`.

        Returns:
            The new position.

        Raises:
            InputError: A plugin raised an exception or returned NaN.
        """
        with self._lock:
            try:
                while (position := self._kernel(self._address, self._data)) is None:
                    self._batch.grow_or_raise()
            except Exception as error:
                raise self._batch.record_failure(error) from None
            if self._next_reachability_check:
                self._check_assumed_reachability()
            return position

    @property
    def grid(self) -> Grid:
        """The agent's copy of the grid. In any other domain this raises AttributeError; see `domain`."""
        if not self._editable_grid:
            raise AttributeError(f"an Agent in a {type(self.domain).__name__} has a domain, and no grid")
        return self._editable_grid.grid

    @property
    def position(self) -> Position:
        """The current position."""
        with self._lock:
            return self._get_position(self._state[0])

    @property
    def goal(self) -> Position:
        """The goal position."""
        return self._get_position(self._goal)

    @property
    def done(self) -> bool:
        """Whether the agent is at the goal."""
        with self._lock:
            return self._end[0] == _SOLVED

    @property
    def stuck(self) -> bool:
        """Whether the goal is unreachable, or the agent is in a proven cycle or has no legal move."""
        with self._lock:
            return self._end[0] > _SOLVED

    @property
    def cost(self) -> float:
        """The total cost of the moves since the start or the last `restart`."""
        with self._lock:
            return self._previous_cost + self._cost[0]

    @property
    def moves(self) -> int:
        """The number of moves since the start or the last `restart`."""
        with self._lock:
            return self._previous_moves + self._moves[0]

    def restart(self, start: Position | None = None, *, keep: bool = True) -> None:
        """Begin another run, and reset `cost` and `moves`.

        Args:
            start: The start position. The default is the previous start.
            keep: Whether to keep the learned values.

        Raises:
            InputError: `start` is blocked or outside the domain.
        """
        with self._lock:
            state = self._get_state(self._get_position(self._start) if start is None else start, "start")
            self._validate_problem(state, self._goal)
            self._start = state
            self._begin_run(state, keep_learned_values=keep)
            self._previous_cost, self._previous_moves = 0.0, 0

    def set_goal(self, goal: Position, *, keep: bool = True) -> None:
        """Continue from the current position to another goal.

        On a grid, a goal within 16 greedy moves of the previous one counts as having moved there: the call takes
        constant time, and the agent keeps what it has learned. Any other goal discards the learned values.

        Args:
            goal: The goal position.
            keep: If false, the learned values are always discarded.

        Raises:
            InputError: `goal` is blocked or outside the domain.
        """
        with self._lock:
            state = self._get_state(goal, "goal")
            if state == self._goal and keep:
                return
            self._validate_problem(self._state[0], state)
            self._goal = state
            if not (keep and self._editable_grid) or self._batch.move_goals(_AGENT_INDICES, state)[0]:
                self._begin_run(self._state[0], keep_learned_values=False)

    def update(
        self,
        cells: Iterable[Cell],
        free: bool | Iterable[bool] | None = None,
        *,
        costs: float | Iterable[float] | None = None,
    ) -> None:
        """Change cells of the grid.

        Removed cells are restored. The learned values are discarded if a cell becomes free or cheaper, since paths may
        shorten, or if the minimum cost changes, since h0 does.

        Args:
            cells: The cells, each (x, y).
            free: Whether they are now free: one value for all, or one for each. By default, they stay as they are.
            costs: Their new costs, in the same form. The agent must have been created with costs.

        Raises:
            InputError: The domain is not a grid, a cell is outside it, an agent's cell would be blocked, or `free` or
                `costs` is invalid.
        """
        if not self._editable_grid:
            raise InputError(f"update needs a grid, and the agent is in a {type(self.domain).__name__}")
        with self._lock:
            occupied_states = self._workspace.agents["state"]
            change = self._editable_grid.update(cells, free, costs, occupied_states, self._record_sensed_obstacles)
            if change is GridChange.NONE:
                return
            if self.grid.is_weighted:
                self._batch.set_domain_field("min_cost", self.grid.min_cost)
            self._workspace.clear_sensed_flags()
            self._begin_run(self._state[0], keep_learned_values=change is GridChange.KEEPS_LEARNED_VALUES)

    def _begin_run(self, state: int, *, keep_learned_values: bool) -> None:
        cost, moves, editable = self.cost, self.moves, self._editable_grid
        self._batch.start_runs(_AGENT_INDICES, state, self._goal, self._seed, keep_learned_values)
        self._previous_cost, self._previous_moves, self._next_reachability_check = cost, moves, 0
        if editable:
            is_reachable = editable.reachability.is_reachable(state, self._goal)
            if not keep_learned_values:
                editable.reachability.sensed_obstacles.clear()
        else:
            is_reachable = self.domain.solvable(np.array([state]), np.array([self._goal]))[0]
        if not is_reachable:
            if self._terrain == "known":
                self._end[0] = IDLE
            else:
                self._next_reachability_check = 1

    def _record_sensed_obstacles(self) -> None:
        if self._editable_grid and self._terrain == "unknown":
            self._editable_grid.reachability.record_obstacles(self._workspace.list_sensed_slots())

    def _check_assumed_reachability(self) -> None:
        if self._editable_grid and (move_count := self._moves[0]) >= self._next_reachability_check:
            # A check labels the whole grid, so the interval between checks grows geometrically.
            self._next_reachability_check = move_count + move_count // 4 + 1
            self._record_sensed_obstacles()
            if not self._editable_grid.reachability.is_assumed_reachable(self._state[0], self._goal):
                self._end[0] = IDLE

    def _get_position(self, state: int) -> Position:
        return self.domain.coordinates(state) if self._editable_grid else state  # type: ignore[arg-type]

    def _get_state(self, position: Position, role: str) -> int:
        if self._editable_grid:
            return int(self._editable_grid.get_free_states([position], role)[0])
        if not (isinstance(position, int | np.integer) and 0 <= position < 2**63):
            raise InputError(f"the {role} must be a state, which is a non-negative 64-bit integer, got {position!r}")
        return int(position)

    def _validate_problem(self, start: int, goal: int) -> None:
        if not self._editable_grid:
            self.domain.validate_problems(np.array([start]), np.array([goal]))

"""The interface of a domain, and the registry of problem sources. A state is a non-negative int64."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.errors import InputError
from blocks.jit.decorators import inline
from blocks.plugins.bytecode_hash import freeze_bytecode, hash_bytecode
from blocks.plugins.diagnostics import get_source_file
from blocks.plugins.source_hash import hash_source
lazy from blocks.domains.optimal_cost import compute_optimal_costs
lazy from blocks.domains.validation import validate_domain

type States = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Integers = int | np.integer | NDArray[np.integer]
type DomainData = tuple[Any, ...]  # each domain declares its own element types
COMPILED_METHODS = ("successors", "heuristic", "is_goal")
MAX_SAMPLING_ATTEMPTS = 50
_inline_once = cache(inline)  # domains may share a method


class Domain:
    """The base class of a map, graph or puzzle.

    The static methods are compiled into the agents, so they must be Python that Numba accepts. They may call
    `@blocks.inline` functions, and must not allocate arrays. They access the instance only through `data`.
    """

    data: DomainData = ()
    """Numbers and contiguous arrays."""
    degree: int
    """The maximum number of successors of a state."""
    size: int | None = None
    """An exclusive upper bound on states, or None if there is none."""
    reversible: bool = True
    """Every move has a reverse move of the same cost. Only on a grid with `edge_cost="target"` may the costs differ."""
    restarts: bool = False
    """At a dead end the agent returns to the start, and keeps its learned h values."""
    is_planar_grid: ClassVar[bool] = False
    """States are the cells of a 2-D map, moves join adjacent cells, and the domain has the attributes of `Grid`."""
    most_searched: int = 2_000_000
    """The maximum number of states stored by the search for an optimal cost. Beyond it, the cost is NaN."""
    notice: str = ""
    """A message that accompanies the results, such as how an input file was interpreted."""

    def __init_subclass__(cls) -> None:
        for name in COMPILED_METHODS:
            if name in vars(cls):
                setattr(cls, name, staticmethod(_inline_once(getattr(cls, name))))

    @staticmethod
    def successors(data: DomainData, state: int, states: States, costs: Floats) -> int:
        """Generate the successors of a state.

        Args:
            data: The domain's `data`.
            state: The state to expand.
            states: An output buffer of length `degree`, for the successors.
            costs: An output buffer of length `degree`, for the positive move costs.

        Returns:
            The number of successors written.
        """
        raise NotImplementedError

    @staticmethod
    @inline
    def heuristic(data: DomainData, state: int, goal: int) -> float:
        """Return h0, a consistent estimate of the cost from `state` to `goal`."""
        return 0.0

    @staticmethod
    @inline
    def is_goal(data: DomainData, state: int, goal: int) -> bool:
        """Return whether `state` satisfies `goal`."""
        return state == goal

    def contains(self, states: States) -> NDArray[np.bool_]:
        """Return a mask of the `states` that are valid as a start or goal. Kernels receive no others."""
        return (states >= 0) if self.size is None else (states >= 0) & (states < self.size)

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        """Return the optimal cost from each of `starts` to its goal: infinity if there is no path, NaN if unknown."""
        return compute_optimal_costs(self, starts, goals)

    def random_states(self, count: int, rng: np.random.Generator) -> States:
        """Sample `count` candidate starts or goals with `rng`. Raises InputError if `size` is None."""
        if self.size is None:
            raise InputError(f"{type(self).__name__} must define size or random_states to generate random problems")
        return rng.integers(self.size, size=count)

    def solvable(self, starts: States, goals: States) -> NDArray[np.bool_]:
        """Return a mask that is false where the goal is known to be unreachable from the start."""
        return ~np.isinf(self.optimal_costs(starts, goals))

    def random_problems(self, count: int, rng: np.random.Generator) -> tuple[States, States]:
        """Return the starts and goals of `count` random solvable problems. Raises InputError if too few are found."""
        pairs = np.empty((2, 0), np.int64)
        for attempt in range(MAX_SAMPLING_ATTEMPTS):
            missing_count = count - pairs.shape[1]
            if missing_count <= 0:
                return pairs[0, :count].copy(), pairs[1, :count].copy()
            sample_count = missing_count << min(attempt, 6)
            endpoints = np.array(
                [self.random_states(sample_count, rng), self.random_states(sample_count, rng)], np.int64
            )
            endpoints = endpoints[
                :, self.contains(endpoints[0]) & self.contains(endpoints[1]) & (endpoints[0] != endpoints[1])
            ]
            pairs = np.hstack([pairs, endpoints[:, self.solvable(endpoints[0], endpoints[1])]])
        raise InputError(f"found only {pairs.shape[1]} of {count} solvable problems in this {type(self).__name__}")

    def validate_problems(self, starts: States, goals: States) -> None:
        """Raise InputError if the problems, or a user-defined domain, violate the preconditions of the kernels."""
        validate_domain(self, starts, goals)

    def describe(self, state: int) -> str:
        """Return a human-readable form of `state`."""
        return str(state)

    def coordinates(self, states: States) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the x and y coordinates of `states`, for tables and images."""
        return states, np.zeros_like(states)

    @classmethod
    def compute_code_hash(cls) -> str:
        """Return the cache key of the compiled code. Raises InputError if the code changed since an earlier call."""
        return f"{hash_source(cls)} {freeze_bytecode(cls._get_compiled_methods())}"

    @classmethod
    def hash_methods(cls) -> str:
        """Return the bytecode hash of the methods that are compiled into kernels."""
        return hash_bytecode(cls._get_compiled_methods())

    @classmethod
    def _get_compiled_methods(cls) -> tuple[Callable[..., Any], ...]:
        return tuple(getattr(cls, name) for name in COMPILED_METHODS)

    @property
    def fingerprint(self) -> str:
        """A hash of the instance's current content, and of the code of a user-defined domain."""
        digest = hashlib.sha256(f"{hash_source(type(self))} {self.reversible} {self.restarts}".encode())
        for part in map(np.ascontiguousarray, self.data):
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        return digest.hexdigest()


class Instance(NamedTuple):
    """A named domain, with the start and goal states of its problems."""

    name: str
    domain: Domain
    starts: States
    goals: States


SOURCES: dict[str, Callable[..., Iterable[Instance]]] = {}


def source[Source: Callable[..., Iterable[Instance]]](function: Source) -> Source:
    """Register a function as a source of problems, under the function's name.

    Args:
        function: Yields `Instance`s. Its annotated arguments become the arguments of the source.

    Returns:
        `function`, unchanged.

    Raises:
        InputError: Another file has registered a source of that name.
    """
    existing_source = SOURCES.get(function.__name__, function)
    if get_source_file(existing_source) != get_source_file(function):
        raise InputError(f"{get_source_file(existing_source)} already has a source named {function.__name__!r}")
    SOURCES[function.__name__] = function
    return function

"""Validates problems and user-defined domains: random walks before a kernel runs, and checks of `successors`."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from blocks.domains.base import COMPILED_METHODS, Domain, DomainData, Floats, States
from blocks.errors import InputError
from blocks.jit.decorators import inline, jit_kernel
from blocks.jit.numba_internals import COMPILE_ERRORS
from blocks.plugins.diagnostics import get_source_file, wrap_compile_error, wrap_plugin_error

WALK_COUNT, WALK_LENGTH = 4, 50
_MAX_STATE = np.iinfo(np.int64).max


def is_user_domain(domain_class: type[Domain]) -> bool:
    return not domain_class.__module__.startswith("blocks.")


def get_last_state(domain: Domain) -> int:
    """Return the largest valid state."""
    return min(int(domain.size) - 1, _MAX_STATE) if domain.size else _MAX_STATE


@inline
def check_successors(count: int, states: States, costs: Floats, last_state: int) -> None:
    """Raise unless the output of `successors`, whose buffers have length `degree`, is safe for a kernel."""
    if not 0 <= count <= len(states):
        raise ValueError("successors must return a count from 0 to degree")
    for index in range(count):
        if not 0 <= states[index] <= last_state:
            raise ValueError("a successor is negative or not below size")
        if not 0 < costs[index] < math.inf:
            raise ValueError("the cost of a move must be positive and finite")


def describe_exception(error: Exception) -> str:
    """Return the type and message of an exception from compiled code, which has no traceback."""
    return f"{type(error).__name__}: {error}"


def validate_domain(domain: Domain, starts: States, goals: States) -> None:
    """Raise InputError if a start or goal is invalid, or a user-defined domain violates the contract of `Domain`."""
    domain_class: Any = type(domain)  # mypy does not treat type[Domain] as hashable
    is_built_in = not is_user_domain(domain_class)
    if not is_built_in:
        _check_declarations(domain)
    if np.ndim(starts) != 1 or np.shape(starts) != np.shape(goals):
        raise InputError(
            f"starts and goals must be 1-D and of equal length, got shapes {np.shape(starts)} and {np.shape(goals)}"
        )
    for role, states in (("start", np.asarray(starts)), ("goal", np.asarray(goals))):
        if len(states) and states.dtype.kind not in "iu":
            raise InputError(f"a {role} in {domain_class.__name__} must be an integer, got {states.dtype}")
        is_valid = domain.contains(states.astype(np.int64))
        if not is_valid.all():
            raise InputError(f"the {role} {states[is_valid.argmin()]} is not a state of this {domain_class.__name__}")
    if is_built_in or not len(starts):
        return
    try:
        with np.errstate(all="ignore"):
            for start, goal in zip(starts[:WALK_COUNT], goals[:WALK_COUNT], strict=True):
                _check_random_walk(domain, *np.array([start, goal], np.int64))
    except Exception as error:
        raise wrap_plugin_error(
            error, get_source_file(domain_class.successors), f"{domain_class.__name__} is not a valid domain"
        ) from error
    buffers = np.empty(domain.degree, np.int64), np.empty(domain.degree)
    try:
        _build_probe_kernel(domain_class, domain_class.compute_code_hash())(
            domain.data, int(starts[0]), int(goals[0]), *buffers
        )
    except COMPILE_ERRORS as error:
        raise wrap_compile_error(error, [getattr(domain_class, name) for name in COMPILED_METHODS]) from error


def _check_declarations(domain: Domain) -> None:
    name = type(domain).__name__
    if type(domain).successors is Domain.successors:
        raise InputError(f"{name} must define successors(data, state, states, costs)")
    if not _is_positive_integer(degree := getattr(domain, "degree", None)):
        raise InputError(f"{name}.degree must be a positive integer (the maximum successor count), got {degree!r}")
    if not (domain.size is None or _is_positive_integer(domain.size)):
        raise InputError(f"{name}.size must be None, or an integer above every state, got {domain.size!r}")
    numeric_types = (int, float, np.number, np.bool_, np.ndarray)
    if not isinstance(domain.data, tuple) or not all(
        isinstance(part, numeric_types) and np.asarray(part).dtype.kind in "biuf" for part in domain.data
    ):
        raise InputError(f"{name}.data must be a tuple of numbers and NumPy arrays of numbers")


def _is_positive_integer(value: object) -> bool:
    return isinstance(value, (int, np.integer)) and bool(value > 0)


def _check_random_walk(domain: Domain, state: int, goal: int) -> None:
    """Check the contract along a random walk from `state`, in plain Python, where an invalid index raises."""
    rng = np.random.default_rng(0)
    for _ in range(WALK_LENGTH):
        h = domain.heuristic(domain.data, state, goal)
        if not 0 <= h < math.inf or (h > 0 and domain.is_goal(domain.data, state, goal)):
            raise InputError(f"heuristic is {h} at state {state}; it must be finite, at least 0, and 0 at the goal")
        moves = _list_validated_moves(domain, state)
        if not moves:
            return
        for successor, cost in moves:
            if h > (cost + domain.heuristic(domain.data, successor, goal)) * (1 + 1e-9):
                raise InputError(f"heuristic is inconsistent: from {state} to {successor} it decreases by over {cost}")
        successor, cost = moves[rng.integers(len(moves))]
        if domain.reversible and not any(
            target == state and math.isclose(c, cost) for target, c in _list_validated_moves(domain, successor)
        ):
            raise InputError(
                f"the move from {state} to {successor} has no reverse of cost {cost}; set reversible = False"
            )
        state = successor


def _list_validated_moves(domain: Domain, state: int) -> list[tuple[int, float]]:
    states, costs = np.full(domain.degree, -1), np.full(domain.degree, math.nan)
    count = domain.successors(domain.data, state, states, costs)
    if not isinstance(count, (int, np.integer)) or not 0 <= count <= domain.degree:
        raise InputError(f"successors returned {count}, which is not a count from 0 to degree ({domain.degree})")
    moves = list(zip(states[:count], costs[:count], strict=True))
    for successor, cost in moves:
        if not 0 <= successor < (domain.size or math.inf):
            raise InputError(f"{successor}, a successor of {state}, is negative or not below size ({domain.size})")
        if not 0 < cost < math.inf:
            raise InputError(f"the move from {state} to {successor} costs {cost}; costs must be positive and finite")
    return moves


@cache
def _build_probe_kernel(domain_class: type[Domain], salt: str) -> Callable[..., tuple[int, float, bool]]:
    """Compile a kernel that calls each compiled method once, so that typing errors name the user's code."""
    successors, heuristic, is_goal = domain_class.successors, domain_class.heuristic, domain_class.is_goal

    def call_methods(data: DomainData, state: int, goal: int, states: States, costs: Floats) -> tuple[int, float, bool]:
        return successors(data, state, states, costs), heuristic(data, state, goal), is_goal(data, state, goal)

    return jit_kernel(call_methods, salt=salt, allocates=False)

"""Conversion of in-memory sources (arrays, sparse matrices, domains and instances) to problems."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Domain, Instance
from blocks.domains.graph import Graph
from blocks.domains.grid.domain import Grid, is_planar_grid
from blocks.errors import InputError
from rtsearch.problems.maps import Map
from rtsearch.problems.problem_set import MapProblems, Problems
from rtsearch.problems.sources.grid_problems import filter_valid_problems, find_out_of_bounds, generate_random_problems
from rtsearch.problems.sources.options import LoadOptions


def load_object(
    source: object, options: LoadOptions, endpoints: ArrayLike | None = None, name: str | None = None
) -> Problems:
    """Return the problems in `endpoints`, or else random problems, on a map called `name`.

    An `Instance` has its own name and problems.
    """
    if isinstance(source, Grid | np.ndarray):
        grid = source.with_moves(options.moves) if isinstance(source, Grid) else Grid(source, options.moves)
        return _load_grid(name or "grid", grid, options, endpoints)
    if hasattr(source, "tocsr"):  # detects a SciPy sparse matrix without the cost of importing SciPy
        source = Graph(source)
    if isinstance(source, Domain):
        if endpoints is None:
            starts, goals = source.random_problems(options.random_problem_count, np.random.default_rng(0))
        else:
            starts, goals = _convert_endpoints(endpoints, "start", "goal").T
        source = Instance(name or type(source).__name__.lower(), source, starts, goals)
    if not isinstance(source, Instance):
        raise InputError(
            f"source must be a name, a path, a boolean NumPy array or a domain, got {type(source).__name__}"
        )
    return load_instances([source], options)


def load_instances(instances: Iterable[Instance], options: LoadOptions) -> Problems:
    parts = [
        _validate_instance(instance, options.moves) for instance in instances if options.includes_map(instance.name)
    ]
    return Problems.from_parts(parts, options.moves)


def _validate_instance(instance: Instance, moves: str) -> MapProblems:
    """Validate an instance, which may come from a plugin. Kernels have no bounds checks."""
    name, domain, starts, goals = instance
    if is_planar_grid(domain) and domain.moves != moves:
        raise InputError(f"{name}: the grid has moves={domain.moves!r}, but the problem set has moves={moves!r}")
    domain.validate_problems(starts, goals)
    return Map.from_domain(name, domain), np.asarray(starts, np.int64), np.asarray(goals, np.int64)


def _load_grid(name: str, grid: Grid, options: LoadOptions, endpoints: ArrayLike | None) -> Problems:
    skipped: Counter[str] = Counter()
    if endpoints is None:
        part = generate_random_problems(name, grid, options.random_problem_count, skipped)
    else:
        rows = _convert_endpoints(endpoints, "start x", "start y", "goal x", "goal y")
        if violation := find_out_of_bounds(rows, grid.width, grid.height):
            row_index, message = violation
            raise InputError(f"problems[{row_index}]: {message}")
        starts, goals, _ = filter_valid_problems(grid, rows, skipped)
        part = Map.from_domain(name, grid), starts, goals
    return Problems.from_parts([part], options.moves, skipped)


def _convert_endpoints(endpoints: ArrayLike, *column_names: str) -> NDArray[np.int64]:
    with suppress(TypeError, ValueError):
        rows = np.asarray(endpoints).astype(np.int64, casting="same_kind")
        if rows.shape[1:] == (len(column_names),):
            return rows
    raise InputError(f"problems must be rows of integers ({', '.join(column_names)}), got {endpoints!r:.80}")

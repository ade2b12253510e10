"""The built-in problem generators of all domains."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Domain, Instance, source
from blocks.domains.graph import generate_road_graph
from blocks.domains.grid.cell_costs import MAX_CELL_COST
from blocks.domains.grid.connected_components import sample_problems
from blocks.domains.grid.domain import MAX_SIDE, Grid
from blocks.domains.grid.generators import generate_cell_costs, generate_maze
from blocks.domains.racetrack import Racetrack, generate_track
from blocks.domains.tiles import Tiles
from blocks.domains.traffic import generate_traffic
from blocks.errors import InputError
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.edge_lists import EDGE_LIST_FORMAT
from rtsearch.problems.formats.graphs import GRAPH
from rtsearch.problems.formats.movingai_reader import read_grid
from rtsearch.problems.formats.registry import detect_format, read_file
from rtsearch.problems.formats.searkt import TRACK, TRACK_FORMAT
from rtsearch.problems.formats.tiles import read_puzzles

MAX_PROBLEMS_PER_INSTANCE = 5_000_000
MAX_INSTANCES = 100_000
MAX_ROAD_NODES = 5_000_000
MAX_TOTAL_CELLS = 1 << 33  # summed over the maps of one source
MAX_TRAFFIC_CELLS = 1 << 28  # the same for Traffic, which stores 8 bytes per cell
MAX_WEIGHTED_CELLS = 1 << 30  # the same for weighted grids, which store 1 byte per cell
MAX_MAPS = 1_000_000


@source
def maze(
    size: int = 151, count: int = 100, seed: int = 0, per_map: int = 1, moves: str = "octile"
) -> Iterator[Instance]:
    """Depth-first mazes inside an outer wall, each with a random start and goal."""
    if size < 5 or size % 2 == 0:
        raise InputError(f"size must be odd and at least 5, since walls and corridors alternate, got {size}")

    return _generate_grid_instances(
        f"maze{size}", lambda rng: Grid(generate_maze(size, rng), moves), size, count, seed, per_map
    )


@source
def obstacles(
    size: int = 512, density: float = 0.3, count: int = 100, seed: int = 0, per_map: int = 1, moves: str = "octile"
) -> Iterator[Instance]:
    """Square grids whose cells are each blocked with probability `density`, each with a random start and goal."""

    def generate_grid(rng: np.random.Generator) -> Grid:
        return Grid(_generate_free_cells(size, density, rng), moves)

    return _generate_grid_instances(f"obstacles{size}-{100 * density:g}", generate_grid, size, count, seed, per_map)


@source
def weighted_terrain(
    size: int = 128,
    max_cost: float = 4.0,
    levels: int = 4,
    patch_size: int = 12,
    density: float = 0.1,
    edge_cost: str = "mean",
    count: int = 100,
    seed: int = 0,
    per_map: int = 1,
    moves: str = "octile",
) -> Iterator[Instance]:
    """Square grids with random obstacles, and patches of `levels` evenly spaced costs from 1 to `max_cost`."""
    _check_range("max_cost", max_cost, 1, MAX_CELL_COST)
    _check_range("levels", levels, 2, 256)
    _check_range("patch_size", patch_size, 1, MAX_SIDE)
    if count > 1 and count * size**2 > MAX_WEIGHTED_CELLS:
        raise InputError(f"count·size² must be at most {MAX_WEIGHTED_CELLS:,}, got count={count}, size={size}")

    def generate_grid(rng: np.random.Generator) -> Grid:
        free = _generate_free_cells(size, density, rng)
        return Grid(
            free, moves, generate_cell_costs(size, patch_size, np.linspace(1, max_cost, levels), rng), edge_cost
        )

    name = f"terrain{size}-{max_cost:g}-{levels}-{patch_size}-{100 * density:g}-{edge_cost}"
    return _generate_grid_instances(name, generate_grid, size, count, seed, per_map)


def _generate_free_cells(size: int, density: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    _check_range("density", density, 0, 0.9)
    return rng.random((size, size), np.float32) >= density


def _generate_grid_instances(
    name: str,
    generate_grid: Callable[[np.random.Generator], Grid],
    size: int,
    count: int,
    seed: int,
    per_map: int,
) -> Iterator[Instance]:
    if size < 2:
        raise InputError(f"size must be at least 2, got {size}")
    if size > MAX_SIDE:
        raise InputError(f"size is {size}; the limit is {MAX_SIDE}")
    if not 1 <= count <= (limit := min(MAX_MAPS, MAX_TOTAL_CELLS // size**2)):
        raise InputError(f"count must be from 1 to the limit for this size, {limit:,}, got {count:,}")
    if per_map < 1:
        raise InputError(f"per_map must be at least 1, got {per_map}")
    if seed < 0:
        raise InputError(f"seed must not be negative, got {seed}")
    for index in range(count):
        rng = np.random.default_rng([index, seed])  # each map is independent of `count`
        while True:  # a small or dense map may have no valid problem
            grid = generate_grid(rng)
            starts, goals = sample_problems(grid, per_map, rng)
            if len(starts):
                break
        yield Instance(f"{name}-{seed}-{index:04}.map", grid, starts, goals)


@source
def traffic(size: int = 100, density: float = 0.5, count: int = 100, seed: int = 0) -> Iterator[Instance]:
    """Square grids with moving obstacles, with the start and goal in opposite corners."""
    if count > 1 and count * size**2 > MAX_TRAFFIC_CELLS:
        raise InputError(f"count·size² must be at most {MAX_TRAFFIC_CELLS:,}, got count={count}, size={size}")
    for index, rng in enumerate(_create_rngs(count, seed)):
        domain = generate_traffic(size, density, rng)
        goal = domain.state(size - 1, size - 1)
        yield Instance(f"traffic{size}-{density:g}-{seed}-{index}", domain, np.array([0]), np.array([goal]))


@source
def tiles(
    size: int | None = None,
    count: int = 100,
    costs: str = "unit",
    blank: str = "first",
    file: Path | None = None,
    seed: int = 0,
    layout: str | None = None,
    lengths: Path | None = None,
) -> Iterator[Instance]:
    """Sliding-tile puzzles: random solvable boards, or all those in `file`."""
    if file is None:
        if layout or lengths:
            raise InputError("layout and lengths require the argument file")
        domain = Tiles(3 if size is None else size, costs, blank)
        yield _sample_instance(f"{domain.cells - 1}-puzzle{'-weighted' * (costs == 'tile')}", domain, count, seed)
        return
    instance = read_puzzles(File.from_path(file), costs, blank, layout, lengths)
    if size not in (None, side := cast(Tiles, instance.domain).side):
        raise InputError(f"{file}: size must match the boards in the file, which have size {side}, got {size}")
    yield instance


@source
def racetrack(
    size: int = 64, width: int = 6, speed: int = 3, count: int = 100, map: Path | None = None, seed: int = 0
) -> Iterator[Instance]:
    """Generated tracks, the problems of the .track file `map`, or random problems on the grid in `map`."""
    if map is not None:
        if detect_format(file := File.from_path(map)) is TRACK_FORMAT:
            yield read_file(file, TRACK).build_racetrack(speed)
        else:
            yield _sample_instance(map.name, Racetrack(read_grid(file).free, speed), count, seed)
        return
    for index, rng in enumerate(_create_rngs(count, seed)):
        domain, start, goal = generate_track(size, width, speed, rng)
        yield Instance(f"track{size}-{width}-{seed}-{index}", domain, np.array([start]), np.array([goal]))


@source
def graph(
    file: Path,
    coordinates: Path | None = None,
    metric: str = "euclidean",
    count: int = 100,
    seed: int = 0,
    directed: bool | None = None,
) -> Iterator[Instance]:
    """Random problems on the weighted graph in `file`."""
    data = read_file(File.from_path(file), GRAPH, default=EDGE_LIST_FORMAT)
    if coordinates is not None:
        data = replace(data, coordinate_file=File.from_path(coordinates))
    if directed is not None:
        data = replace(data, directed=directed)
    with wrap_parse_errors(file, GRAPH.description):
        domain = data.build_graph(metric)
    yield _sample_instance(file.name, domain, count, seed)


@source
def roads(nodes: int = 2000, keep: float = 0.2, count: int = 100, seed: int = 0) -> Iterator[Instance]:
    """Random problems on one generated planar graph."""
    _check_range("nodes", nodes, 3, MAX_ROAD_NODES)
    _check_range("keep", keep, 0, 1)
    (rng,) = _create_rngs(1, seed)
    yield _sample_instance(f"roads{nodes}-{keep:g}-{seed}", generate_road_graph(nodes, keep, rng), count, seed)


def _sample_instance(name: str, domain: Domain, count: int, seed: int) -> Instance:
    _check_range("count", count, 1, MAX_PROBLEMS_PER_INSTANCE)
    _check_range("seed", seed, 0, 2**64 - 1)
    return Instance(name, domain, *domain.random_problems(count, np.random.default_rng(seed)))


def _create_rngs(count: int, seed: int) -> Iterator[np.random.Generator]:
    """Return one random generator per instance, so that each instance is independent of `count`."""
    _check_range("count", count, 1, MAX_INSTANCES)
    _check_range("seed", seed, 0, 2**64 - 1)
    return (np.random.default_rng([seed, index + 1]) for index in range(count))


def _check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} must be from {low} to {high:,}, got {value}")

"""The sources of grids whose files need further arguments: Tiled maps, cost matrices and weighted MovingAI maps."""

import math
import re
import tomllib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats, source
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.arrays import read_cost_matrix
from rtsearch.problems.formats.movingai_reader import (
    BLOCKED_SYMBOLS,
    FREE_SYMBOLS,
    SCENARIO,
    SCENARIO_FORMAT,
    read_cells,
)
from rtsearch.problems.formats.registry import read_file
from rtsearch.problems.formats.text_rows import parse_number
from rtsearch.problems.formats.tiled import parse_tiled_map
from rtsearch.problems.limits import MAX_METADATA_BYTES
from rtsearch.problems.problem_set import Problems
from rtsearch.problems.sources.grid_problems import Endpoints
from rtsearch.problems.sources.in_memory import load_object
from rtsearch.problems.sources.map_resolver import parse_map_path
from rtsearch.problems.sources.options import DEFAULT_PER_MAP, LoadOptions

TERRAIN_SYMBOLS = "ABCDEFGHIJKLMNOP"
"""The terrain types of MovingAI's weighted maps."""


def cost_grid(file: Path, edge_cost: str = "mean", per_map: int = DEFAULT_PER_MAP, moves: str = "octile") -> Problems:
    """Random problems on the matrix of cell costs in `file`."""
    return _load_grid(file, _build_weighted_grid(read_cost_matrix(File.from_path(file)), moves, edge_cost), per_map)


def terrain_map(
    file: Path,
    costs: Path,
    edge_cost: str = "mean",
    scenario: Path | None = None,
    per_map: int = DEFAULT_PER_MAP,
    moves: str = "octile",
) -> Problems:
    """The problems of `scenario`, or random ones, on a MovingAI map whose letters have the costs in `costs`."""
    symbol_costs: dict[str, float] = {}
    for symbol, cost in _read_cost_table(costs).items():
        if not re.fullmatch(r"[!-~]", symbol) or symbol_costs.setdefault(symbol.upper(), cost) != cost:
            raise InputError(f"{costs}: a key must be one terrain symbol, unique in either case, got {symbol!r:.40}")
    default_costs = dict.fromkeys(FREE_SYMBOLS, 1.0) | dict.fromkeys(BLOCKED_SYMBOLS, 0.0)
    codes = {symbol: ord(symbol) for symbol in default_costs | symbol_costs}
    cells = read_cells(File.from_path(file), codes, f"add its cost to {costs}")
    used_symbols = set(map(chr, np.unique(cells)))
    # G, O and E are terrain types in a weighted map, so their usual meanings must not be assumed there.
    is_weighted_map = used_symbols <= set(TERRAIN_SYMBOLS) and used_symbols - default_costs.keys()
    if is_weighted_map and (missing_symbols := sorted(used_symbols - symbol_costs.keys())):
        raise InputError(f"{costs}: no cost for the terrain {' '.join(missing_symbols)} of {file}")
    cost_by_code = np.array([(default_costs | symbol_costs).get(chr(code), 0.0) for code in range(128)])
    grid = _build_weighted_grid(cost_by_code[cells], moves, edge_cost)
    return _load_grid(file, grid, per_map, _read_endpoints(scenario, file.name, grid) if scenario else None)


def tiled_map(
    file: Path,
    blocked_layer: str | None = None,
    blocked_tiles: str | None = None,
    costs: Path | None = None,
    edge_cost: str = "mean",
    per_map: int = DEFAULT_PER_MAP,
    moves: str = "octile",
) -> Problems:
    """Random problems on a Tiled map. `costs` has a cost for global tile ids, of which a cell's topmost counts."""
    if not (blocked_layer or blocked_tiles or costs):
        raise InputError("blocked_layer, blocked_tiles or costs is required, since a Tiled map has no blocked cells")
    blocked_ranges = [
        _parse_tile_range(text, "blocked_tiles") for text in re.findall(r"[^\s,;+]+", blocked_tiles or "")
    ]
    cost_table = _read_cost_table(costs) if costs else {}
    cost_ranges = [(_parse_tile_range(key, f"{costs}: a key"), cost) for key, cost in cost_table.items()]
    with wrap_parse_errors(file, "a Tiled map"):
        tiled = parse_tiled_map(File.from_path(file))
        free = np.ones((tiled.height, tiled.width), bool)
        cell_costs = np.ones(free.shape if costs else (0, 0))
        if blocked_layer:
            is_one_name = any(blocked_layer in layer.names for layer in tiled.layers)
            for name in [blocked_layer] if is_one_name else blocked_layer.split("+"):
                for region, tiles in tiled.iter_tiles(tiled.select_layers(name)):
                    free[region] &= tiles == 0
        for region, tiles in tiled.iter_tiles(tiled.layers if blocked_ranges or costs else []):
            for tile_range in blocked_ranges:
                free[region] &= ~_is_in_range(tiles, tile_range)
            for tile_range, cost in cost_ranges:
                cell_costs[region][_is_in_range(tiles, tile_range)] = cost
    grid = _build_weighted_grid(np.where(free, cell_costs, 0), moves, edge_cost) if costs else Grid(free, moves)
    return _load_grid(file, grid, per_map)


def _parse_tile_range(text: str, location: str) -> range:
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    if not match or not (tile_range := range(max(int(match[1]), 1), int(match[2] or match[1]) + 1)):
        raise InputError(f"{location} must be a global tile id from 1, or a range such as 7-9, got {text!r:.40}")
    return tile_range


def _is_in_range(tiles: NDArray[np.uint32], tile_range: range) -> NDArray[np.bool_]:
    return (tiles >= tile_range.start) & (tiles < tile_range.stop)


def _read_cost_table(path: Path) -> dict[str, float]:
    """Read a TOML file with lines such as `S = 3.0`."""
    file, costs = File.from_path(path), {}
    with wrap_parse_errors(path, "a TOML table of costs"):
        for key, value in tomllib.loads(read_text(file, MAX_METADATA_BYTES).replace("\xa0", " ")).items():
            costs[key] = math.nan if "," in str(value) else parse_number(str(value))
            if not costs[key] >= 0:
                raise InputError(f"{key:.40} must be a positive number, or 0 or inf for blocked, got {value!r:.40}")
    return costs


def _build_weighted_grid(costs: Floats, moves: str, edge_cost: str) -> Grid:
    return Grid((costs > 0) & np.isfinite(costs), moves, costs=costs, edge_cost=edge_cost)


def _read_endpoints(path: Path, map_name: str, grid: Grid) -> Endpoints:
    """Return the rows of the scenario `path` that are on the map `map_name`."""
    scenario = read_file(File.from_path(path), SCENARIO, default=SCENARIO_FORMAT)
    is_match = np.array([parse_map_path(name).name.lower() == map_name.lower() for name in scenario.map_names])
    rows = is_match[scenario.map_name_index]
    if scenario.map_sizes is not None:
        rows &= (scenario.map_sizes == (grid.width, grid.height)).all(axis=1)
    if not rows.any():
        raise InputError(f"{path}: no problem is on a {grid.width}×{grid.height} map named {map_name!r}")
    return scenario.endpoints[rows]


def _load_grid(file: Path, grid: Grid, per_map: int, endpoints: Endpoints | None = None) -> Problems:
    if per_map < 1:
        raise InputError(f"per_map must be at least 1, got {per_map}")
    return load_object(grid, LoadOptions(grid.moves, per_map=per_map), endpoints, file.name)


# Unlike `Instance`s, `Problems` can count skipped problems.
for _function in (cost_grid, terrain_map, tiled_map):
    source(_function)  # type: ignore[type-var]

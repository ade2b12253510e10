"""Export of grid problems as MovingAI files."""

import filecmp
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from blocks.domains.grid.domain import Grid, is_planar_grid
from blocks.errors import InputError
from rtsearch.problems.maps import Map
from rtsearch.problems.problem_set import Problems

BUCKET_WIDTH = 4


def export_problems(problems: Problems, folder: str | os.PathLike[str]) -> list[Path]:
    """Write NAME.map and NAME.map.scen for each map.

    Args:
        problems: Problems on grids. The length column is the optimal cost under their move rule.
        folder: The output directory, which is created if necessary.

    Returns:
        The paths of the files written.

    Raises:
        InputError: A map is not a grid or has cell costs, or an output file exists with different content. No file
            is written.
    """
    output_directory = Path(folder)
    for map_ in problems.maps:
        _get_grid(map_)
    problems.compute_optimal_costs()
    output_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".export-", dir=output_directory) as staging_directory:
        names = []
        for name, content in _iter_output_files(problems):
            staged_path, output_path = Path(staging_directory, name), output_directory / name
            staged_path.write_bytes(content)
            if output_path.exists() and not filecmp.cmp(staged_path, output_path, shallow=False):
                raise InputError(f"{output_path} exists with different content; choose another output directory")
            names.append(name)
        return [Path(staging_directory, name).replace(output_directory / name) for name in names]


def _get_grid(map_: Map) -> Grid:
    domain = map_.unpack()
    if not is_planar_grid(domain):
        raise InputError(f"{map_.name} is not a grid; the MovingAI format supports only grids")
    if not domain.has_unit_costs:
        raise InputError(f"{map_.name} has cell costs, which the MovingAI format cannot store")
    return domain


def _iter_output_files(problems: Problems) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file."""
    coordinates, used_names = problems.coordinates(), set()
    for map_, indices in problems.by_map():
        stem = re.sub(r"[\x00-\x1f/\\]|^[. ]|(?i:\.map)$", "", map_.name)
        name = f"{stem}.map" if f"{stem}.map".lower() not in used_names else f"{stem}-{map_.fingerprint[:8]}.map"
        used_names.add(name.lower())
        grid = _get_grid(map_)
        symbols = np.where(grid.free, ord("."), ord("@")).astype(np.uint8)
        rows = np.pad(symbols, ((0, 0), (0, 1)), constant_values=ord("\n"))
        yield name, f"type octile\nheight {grid.height}\nwidth {grid.width}\nmap\n".encode() + rows.tobytes()
        map_columns = f"{name}\t{grid.width}\t{grid.height}"
        lines = [
            f"{int(cost // BUCKET_WIDTH)}\t{map_columns}\t{start_x}\t{start_y}\t{goal_x}\t{goal_y}\t{cost:.8f}\n"
            for (start_x, start_y, goal_x, goal_y), cost in zip(
                coordinates[indices].tolist(), problems.optimal[indices].tolist(), strict=True
            )
        ]
        yield f"{name}.scen", "".join(["version 1\n", *lines]).encode()

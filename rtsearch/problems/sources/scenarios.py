"""Loading of scenarios with their maps, from one file, a directory or a zip archive."""

import hashlib
from collections import Counter
from pathlib import Path

import numpy as np

from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix, wrap_read_errors
from rtsearch.problems.formats import snapshot
from rtsearch.problems.formats.movingai_reader import SCENARIO, SCENARIO_FORMAT, read_grid
from rtsearch.problems.formats.registry import read_file
from rtsearch.problems.limits import check_problem_count
from rtsearch.problems.maps import Map, PackedGrid
from rtsearch.problems.problem_set import Problems, group_indices
from rtsearch.problems.sources.file_tree import MOVINGAI_SUFFIXES, is_container, list_source_paths, open_input_files
from rtsearch.problems.sources.grid_problems import filter_valid_problems, find_out_of_bounds, generate_random_problems
from rtsearch.problems.sources.map_files import load_map_files
from rtsearch.problems.sources.map_resolver import MapResolver, is_map_file, parse_map_path
from rtsearch.problems.sources.options import LoadOptions


def load_scenarios(source: Path, options: LoadOptions) -> Problems:
    """Return the problems of every scenario in `source`, followed by random problems on its unreferenced maps.

    If `source` consists only of zip archives, the result is cached under a hash of their content.
    """
    paths = list_source_paths(source)
    if not paths or any(get_suffix(path) != ".zip" for path in paths):
        return _load_files(source, paths, options)
    digest = hashlib.sha256(repr(options).encode())
    for path in paths:
        with wrap_read_errors(path), path.open("rb") as stream:
            digest.update(repr(path.parts[len(source.parts) :]).encode())
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    problems = snapshot.load_snapshot(digest.hexdigest(), options.moves)
    if problems is None:
        problems = _load_files(source, paths, options)
        if all(isinstance(map_.content, PackedGrid) for map_ in problems.maps):
            snapshot.save_snapshot(digest.hexdigest(), problems)
    return problems


def _load_files(source: Path, paths: list[Path], options: LoadOptions) -> Problems:
    skipped: Counter[str] = Counter()
    with open_input_files(paths) as files:
        if is_container(source):
            movingai_files = [file for file in files if get_suffix(file.logical_path) in MOVINGAI_SUFFIXES]
            if not movingai_files:
                return load_map_files(source, files, options)
            files = movingai_files  # benchmark directories also contain previews of their maps
        resolver, problem_sets, problem_count = MapResolver(files, options.moves), [], 0
        for file in files:
            if not is_map_file(file):
                problem_sets.append(_load_scenario(file, resolver, options))
                check_problem_count(problem_count := problem_count + len(problem_sets[-1]), source)
        map_files = [file for file in resolver.get_unreferenced_maps() if options.includes_map(file.name)]
        check_problem_count(len(map_files) * options.random_problem_count, source)
        parts = [
            generate_random_problems(file.name, read_grid(file, options.moves), options.random_problem_count, skipped)
            for file in map_files
        ]
    return Problems.concatenate([*problem_sets, Problems.from_parts(parts, options.moves, skipped)])


def _load_scenario(file: File, resolver: MapResolver, options: LoadOptions) -> Problems:
    """Return the valid problems of one scenario, in file order."""
    scenario = read_file(file, SCENARIO, options.moves, default=SCENARIO_FORMAT)
    skipped: Counter[str] = Counter()
    parts, valid_rows = [], []
    for map_name, rows in zip(scenario.map_names, group_indices(scenario.map_name_index), strict=True):
        if not options.includes_map(parse_map_path(map_name).name):
            continue
        endpoints, line_numbers = scenario.endpoints[rows], scenario.line_numbers[rows]
        sizes = None if scenario.map_sizes is None else scenario.map_sizes[rows]
        size = None if sizes is None else tuple(sizes[0].tolist())
        map_file, grid = resolver.resolve_map(file, line_numbers[0], map_name, size)
        width, height = grid.width, grid.height
        if sizes is not None and len(mismatches := np.flatnonzero((sizes != sizes[0]).any(axis=1))):
            index = mismatches[0]
            raise InputError(
                f"{file.label}, line {line_numbers[index]}: the scenario declares a map size of "
                f"{sizes[index, 0]}×{sizes[index, 1]}, but {map_file.label} is {width}×{height}"
            )
        if violation := find_out_of_bounds(endpoints, width, height):
            index, message = violation
            raise InputError(f"{file.label}, line {line_numbers[index]}: {message}")
        starts, goals, is_valid = filter_valid_problems(grid, endpoints, skipped)
        parts.append((Map.from_domain(map_file.name, grid), starts, goals))
        valid_rows.append(rows[is_valid])
    problems = Problems.from_parts(parts, options.moves, skipped)
    return problems[np.argsort(np.concatenate(valid_rows))] if len(parts) > 1 else problems

"""Resolution of a scenario's map column to a map file."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np

from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix
from rtsearch.problems.formats.movingai_reader import MAP_FORMAT, read_map, read_map_size


def parse_map_path(map_name: str) -> PurePosixPath:
    return PurePosixPath(map_name.replace("\\", "/"))


def is_map_file(file: File) -> bool:
    return get_suffix(file.logical_path) in MAP_FORMAT.suffixes


class MapResolver:
    """Finds the map files that scenarios refer to, and records which maps are referenced."""

    def __init__(self, files: list[File], moves: str) -> None:
        self._moves = moves
        self._maps = list(filter(is_map_file, files))
        self._maps_by_name: dict[str, list[File]] = defaultdict(list)
        self._referenced_maps: set[File] = set()
        for file in self._maps:
            self._maps_by_name[file.name.lower()].append(file)

    def get_unreferenced_maps(self) -> list[File]:
        """Return the maps that were not a candidate in any call of `resolve_map`."""
        return [file for file in self._maps if file not in self._referenced_maps]

    def resolve_map(
        self, scenario: File, line_number: int, map_name: str, size: tuple[int, int] | None
    ) -> tuple[File, Grid]:
        """Return the highest-priority map named `map_name` whose width and height equal `size`, if given.

        Raises:
            InputError: There is no such map, or two with equal priority have different cells.
        """
        location, map_path, size_mismatches = f"{scenario.label}, line {line_number}", parse_map_path(map_name), []
        header_errors: dict[File, InputError] = {}
        sizes: dict[File, tuple[int, int]] = {}

        def read_sizes(files: list[File]) -> None:
            for file in files:
                try:
                    sizes[file] = read_map_size(file)
                except InputError as error:
                    header_errors[file] = error

        # A file of the same name in another format must neither hide the map nor be loaded as an unreferenced one.
        if len(same_name_files := self._maps_by_name.get(map_path.name.lower(), [])) > 1:
            read_sizes(same_name_files)
            self._referenced_maps.update(header_errors)
        for candidates in self._iter_candidate_groups(scenario, map_path):
            self._referenced_maps.update(candidates)
            read_sizes(candidates)
            candidates = [file for file in candidates if file in sizes]
            size_mismatches += ["{} is {}×{}".format(file.label, *sizes[file]) for file in candidates]
            if matches := [(file, read_map(file, self._moves)) for file in candidates if size in (None, sizes[file])]:
                (file, grid), *other_matches = matches
                for other_file, other_grid in other_matches:
                    if not np.array_equal(other_grid.free, grid.free):
                        raise InputError(
                            f"{location}: {map_name!r} is ambiguous: it matches {file.label} and {other_file.label}, "
                            "which differ; rename or move one of them"
                        )
                return file, grid
        for error in header_errors.values():
            raise error
        if size and size_mismatches:
            raise InputError(
                f"{location}: the scenario declares a map size of {size[0]}×{size[1]}, but {size_mismatches[0]}"
            )
        searched = ", ".join({str(path): None for paths in _list_search_paths(scenario, map_path) for path in paths})
        raise InputError(f"{location}: cannot find the map {map_name!r}; tried {searched}")

    def _iter_candidate_groups(self, scenario: File, map_path: PurePosixPath) -> Iterator[list[File]]:
        """Yield groups of files with equal priority, highest priority first."""
        same_name_files = self._maps_by_name.get(map_path.name.lower(), [])

        def find_files(paths: list[Path]) -> list[File]:
            files = [file for file in same_name_files if file.logical_path in paths]
            if scenario.is_archived:  # the problems of an archive must depend only on its content, which is a cache key
                return files
            listed_paths = {file.logical_path for file in files}
            return files + [File.from_path(path) for path in paths if os.path.isfile(path) and path not in listed_paths]

        def compute_match_score(file: File) -> tuple[int, int]:
            parts = file.logical_path.parts
            return (
                _count_common_prefix(parts, scenario.logical_path.parts),
                _count_common_prefix(parts[::-1], map_path.parts[::-1]),
            )

        primary_paths, fallback_paths, layout_paths = _list_search_paths(scenario, map_path)
        yield find_files(primary_paths)
        for score in sorted(set(map(compute_match_score, same_name_files)), reverse=True):
            yield [file for file in same_name_files if compute_match_score(file) == score]
        yield find_files(fallback_paths)
        yield find_files(layout_paths)


def _list_search_paths(scenario: File, map_path: PurePosixPath) -> list[list[Path]]:
    """Return three groups of paths: in the scenario's directory, near it, and in the layouts of HOG2 and MAPF sets."""
    directory = scenario.logical_path.parent
    primary = [directory / map_path.name, directory / map_path]
    fallback = [
        directory / "maps" / map_path.name,
        directory.parent / map_path,
        directory.parent / map_path.name,
        directory.parent / "maps" / map_path.name,
        directory.parent / directory.name.replace("scen", "map") / map_path.name,
        directory.parent.parent / map_path,
        directory.parent.parent / "maps" / directory.name / map_path.name,
    ]
    layouts = [
        directory.parent.parent.parent / "maps" / directory.parent.name / map_path.name,  # from scenarios/SET/scen-even
        directory.parent.parent.parent / map_path,
        directory.parent / "map" / map_path.name,
        directory.parent / "mapf-map" / map_path.name,
        directory.parent.parent / "mapf-map" / map_path.name,
    ]
    groups = [primary, [], []] if scenario.is_archived else [primary, fallback, layouts]
    return [list(dict.fromkeys(Path(os.path.normpath(path)) for path in paths)) for paths in groups]


def _count_common_prefix(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))

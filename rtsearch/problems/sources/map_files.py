"""Loading of files that each contain one map, such as images and graphs."""

from pathlib import Path

from numpy.typing import ArrayLike

from blocks.errors import InputError
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.registry import GridWithProblem, ReadableFormat, detect_format
from rtsearch.problems.limits import check_problem_count
from rtsearch.problems.problem_set import Problems
from rtsearch.problems.sources.file_tree import list_scanned_formats, list_scanned_suffixes
from rtsearch.problems.sources.in_memory import load_object
from rtsearch.problems.sources.options import LoadOptions


def load_map_file(
    file: File, file_format: ReadableFormat, options: LoadOptions, endpoints: ArrayLike | None = None
) -> Problems:
    """Return the file's own problems, or else random ones. On a grid, `endpoints` replaces its own problem."""
    if not options.includes_map(file.name):
        return Problems.from_parts([], options.moves)
    content = file_format.read(file, options.moves)
    with wrap_parse_errors(file.label, file_format.content_type.description):
        if isinstance(content, GridWithProblem):
            return load_object(
                content.grid, options, [content.endpoints] if endpoints is None else endpoints, file.name
            )
        return load_object(file_format.content_type.convert(content), options, name=file.name)


def load_map_files(source: Path, files: list[File], options: LoadOptions) -> Problems:
    """Load the `files` of the directory or archive `source`, except parts of others, such as a ROS map's image."""
    map_files, part_paths = [], set[Path]()
    for file_format in list_scanned_formats():
        for file in files:
            if file.name.lower().endswith(file_format.suffixes) and (parts := file_format.list_parts(file)) is not None:
                map_files.append((file, file_format))
                part_paths.update(part.logical_path for part in parts)
    if not map_files:
        other_suffixes = " ".join(suffix for suffix in list_scanned_suffixes() if suffix not in (".map", ".scen"))
        raise InputError(f"{source}: contains no .map or .scen files, and no other maps ({other_suffixes})")
    check_problem_count(len(map_files) * options.random_problem_count, source)
    return Problems.concatenate(
        [
            load_map_file(file, detect_format(file) or file_format, options)
            for file, file_format in sorted(map_files, key=lambda entry: entry[0].logical_path.parts)
            if file.logical_path not in part_paths
        ]
    )

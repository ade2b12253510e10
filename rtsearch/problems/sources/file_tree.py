"""Listing of the maps and scenarios in a directory or zip archive. Archives are never extracted to disk."""

import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath

from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix, wrap_read_errors
from rtsearch.problems.formats.movingai_reader import MAP_FORMAT, SCENARIO_FORMAT
from rtsearch.problems.formats.registry import ReadableFormat, list_formats
from rtsearch.problems.limits import MAX_ARCHIVE_FILES, MAX_UNPACKED_BYTES

MOVINGAI_SUFFIXES = MAP_FORMAT.suffixes + SCENARIO_FORMAT.suffixes
_ARCHIVE_ROLE = re.compile(r"-(map|scen(-\w+)?)\.zip$")


def list_scanned_formats() -> list[ReadableFormat]:
    return [entry for entry in list_formats() if isinstance(entry, ReadableFormat) and entry.is_scanned]


def list_scanned_suffixes() -> tuple[str, ...]:
    """Return the suffixes of maps and scenarios. Other files in a directory or archive are ignored."""
    return tuple(suffix for file_format in list_scanned_formats() for suffix in file_format.suffixes)


def is_container(path: Path) -> bool:
    return path.is_dir() or get_suffix(path) == ".zip"


def list_source_paths(source: Path) -> list[Path]:
    """Return the maps, scenarios and archives under a directory, or one file. SET-scen.zip implies SET-map.zip."""
    if not source.is_dir():
        map_archive = source.with_name(_ARCHIVE_ROLE.sub("-map.zip", source.name))
        return [map_archive, source] if map_archive != source and map_archive.is_file() else [source]

    def raise_read_error(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read: {error.strerror}")

    paths, visited = [], set()
    for directory, subdirectories, names in os.walk(source, onerror=raise_read_error, followlinks=True):
        visited.add(os.path.realpath(directory))
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not _is_hidden(name) and os.path.realpath(Path(directory, name)) not in visited
        )
        paths += [Path(directory, name) for name in names if not _is_hidden(name)]
    suffixes = (*list_scanned_suffixes(), ".zip")
    paths = [path for path in paths if path.name.lower().endswith(suffixes)]
    return sorted(paths, key=lambda path: path.parts)


@contextmanager
def open_input_files(paths: list[Path]) -> Iterator[list[File]]:
    """Yield a `File` for each path, with each archive replaced by its maps and scenarios."""
    with ExitStack() as archives:
        files = []
        for path in paths:
            if get_suffix(path) == ".zip":
                with wrap_read_errors(path):
                    files += _list_members(path, archives.enter_context(zipfile.ZipFile(path)))
            else:
                files.append(File.from_path(path))
        yield files


def _list_members(path: Path, archive: zipfile.ZipFile) -> list[File]:
    members = archive.infolist()
    if len(members) > MAX_ARCHIVE_FILES:
        raise InputError(f"{path}: contains {len(members):,} files; the limit is {MAX_ARCHIVE_FILES:,}")
    # zipfile never returns more than a member's declared size.
    if (size := sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise InputError(f"{path}: unpacks to {size:,} bytes; the limit is {MAX_UNPACKED_BYTES >> 30} GiB")
    root = Path(os.path.abspath(path)).with_name(_ARCHIVE_ROLE.sub(".zip", path.name))
    files, suffixes = [], list_scanned_suffixes()
    members_by_path: dict[Path, File] = {}
    for member in members:
        member_path = PurePosixPath(member.filename.replace("\\", "/"))
        if member_path.is_absolute() or ".." in member_path.parts:
            raise InputError(f"{path}: the entry {member.filename!r} points outside the archive")
        is_hidden = any(map(_is_hidden, member_path.parts))
        if not member.is_dir() and not is_hidden:
            label, open_member = f"{path}/{member_path}", partial(archive.open, member)
            file = File(root / member_path, label, member.file_size, open_member, members_by_path)
            members_by_path[file.logical_path] = file
            if file.name.lower().endswith(suffixes):
                files.append(file)
    return sorted(files, key=lambda file: file.logical_path.parts)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"

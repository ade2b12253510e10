"""Readers of MovingAI maps and scenarios."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.grid.domain import MAX_SIDE, Grid
from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix, wrap_read_errors
from rtsearch.problems.formats.registry import (
    GRID,
    ContentType,
    GridWithProblem,
    ReadableFormat,
    read_file,
    register_format,
)
from rtsearch.problems.limits import MAX_PROBLEMS

FREE_SYMBOLS, BLOCKED_SYMBOLS = ".GSE", "@OTW"
INVALID_CELL = 255
MAX_LINE_LENGTH = 4 * MAX_SIDE
READ_CHUNK_SIZE = 1 << 20

# By version. Each matches a valid line once: a problem, a version line, or a blank line. In version 1, the map name may
# contain spaces and is followed by the map's size.
SCENARIO_LINES = [
    re.compile(
        rf"^[ \t]*+(?:\d++[ \t]++({name})((?:[ \t]++-?\d{{1,9}}+){{{column_count}}})[ \t]++\S++"
        rf"|(?i:version[ \t]++{version}(?:[.,]0)?)|)[ \t]*+$",
        re.ASCII | re.MULTILINE,
    )
    for version, (name, column_count) in enumerate([(r"\S++", 4), (r"\S++(?: ++\S++)*?", 6)])
]


class Scenario(NamedTuple):
    """Problems on maps that are stored in other files. Each array has one row per problem."""

    map_names: list[str]
    """The distinct values of the map column."""
    map_name_index: NDArray[np.int32]
    line_numbers: NDArray[np.int32]
    map_sizes: NDArray[np.int32] | None
    """Width and height. None in version 0."""
    endpoints: NDArray[np.int32]
    """Start x, start y, goal x and goal y."""


SCENARIO: ContentType[Scenario] = ContentType("a scenario")


def read_grid(file: File, moves: str = "octile") -> Grid:
    """Read a grid in any registered format. A file that matches no format is parsed as a MovingAI map."""
    content = read_file(file, GRID, moves, default=MAP_FORMAT)
    return content.grid if isinstance(content, GridWithProblem) else content


def read_map_size(file: File) -> tuple[int, int]:
    """Return a map's width and height. Only the header is read."""
    with file.open_text() as stream:
        return _parse_header(file, _iter_lines(file, stream))


def read_map(file: File, moves: str) -> Grid:
    hint = (
        f"free cells are {' '.join(FREE_SYMBOLS)} and blocked cells are {' '.join(BLOCKED_SYMBOLS)}. "
        "For weighted terrain, write terrain_map(file=…,costs=…)"
    )
    return Grid(read_cells(file, dict.fromkeys(FREE_SYMBOLS, 1) | dict.fromkeys(BLOCKED_SYMBOLS, 0), hint) == 1, moves)


def read_cells(file: File, codes: Mapping[str, int], hint: str) -> NDArray[np.uint8]:
    """Return the code, below 255, of each cell's upper-case symbol. `hint` ends the error for any other symbol."""
    translation = bytes(codes.get(symbol, INVALID_CELL) for symbol in bytes(range(256)).upper().decode("latin-1"))
    with file.open_text() as stream:
        lines = _iter_lines(file, stream)
        width, height = _parse_header(file, lines)
        cells = bytearray()
        for line_number, line in lines:
            location = f"{file.label}, line {line_number}"
            row = line.encode("ascii", "replace").translate(translation)
            if INVALID_CELL in row:
                column = row.index(INVALID_CELL)
                raise InputError(f"{location}, column {column + 1}: unknown terrain {line[column]!r}; {hint}")
            if len(row) != width:
                raise InputError(f"{location}: the row has {len(row)} cells, but the width is {width}")
            if len(cells) == width * height:
                raise InputError(f"{location}: more rows than the height, {height}")
            cells += row
    if len(cells) < width * height:
        raise InputError(f"{file.label}: ends after {len(cells) // width} rows, but the height is {height}")
    return np.frombuffer(cells, np.uint8).reshape(height, width)


def _iter_lines(file: File, stream: IO[str]) -> Iterator[tuple[int, str]]:
    """Yield the line number and stripped text of each non-blank line."""
    for line_number in count(1):
        line = stream.readline(MAX_LINE_LENGTH)
        if not line:
            return
        if len(line) == MAX_LINE_LENGTH:
            raise InputError(f"{file.label}, line {line_number}: line too long; the limit is {MAX_SIDE} cells per side")
        if line := line.strip():
            yield line_number, line


def _parse_header(file: File, lines: Iterator[tuple[int, str]]) -> tuple[int, int]:
    """Consume `lines` up to and including the line "map", and return the width and height."""
    header: dict[str, str] = {}
    for line_number, line in lines:
        key, *value_tokens = line.lower().split()
        value, location = " ".join(value_tokens), f"{file.label}, line {line_number}"
        if (key, value) == ("map", "") and {"width", "height"} <= header.keys():
            return int(header["width"]), int(header["height"])
        if key not in ("type", "width", "height") or key in header:
            expected = next((name for name in ("type", "height", "width") if name not in header), "map")
            raise InputError(f"{location}: not a MovingAI map: expected {expected!r}, got {line[:40]!r}")
        if key == "type" and value != "octile":
            raise InputError(f"{location}: maps of type {value[:40]!r} are not supported, only 'octile'")
        if key != "type" and not re.fullmatch(r"0*[1-9][0-9]{0,30}", value[:99]):
            raise InputError(f"{location}: the {key} must be a positive integer, got {value[:40]!r}")
        if key != "type" and int(value) > MAX_SIDE:
            raise InputError(f"{location}: the {key} is {value}; the size limit is {MAX_SIDE} cells per side")
        header[key] = value
    raise InputError(f"{file.label}: not a MovingAI map: the file ends before the line 'map'")


def _read_scenario(file: File, _moves: str) -> Scenario:
    """Read every row of a scenario. The bucket and length columns are ignored."""
    _check_line_count(file)
    name_indices: dict[str, int] = {}
    tables, version = [], None
    with file.open_text() as stream:
        first_line_number = 1
        while chunk := stream.read(READ_CHUNK_SIZE) + stream.readline(MAX_LINE_LENGTH):
            chunk = chunk.removesuffix("\n")
            if version is None and (first_line := chunk.lstrip().partition("\n")[0]):
                version = 0 if SCENARIO_LINES[0].match(first_line) else 1
            line_pattern = SCENARIO_LINES[version or 0]
            rows = line_pattern.findall(chunk)
            if len(rows) != chunk.count("\n") + 1:
                raise _build_line_error(file, chunk, first_line_number, line_pattern)
            name_index = np.array(
                [name_indices.setdefault(name, len(name_indices)) if name else -1 for name, _ in rows]
            )
            offsets = np.flatnonzero(name_index >= 0)
            if len(offsets):
                values = np.fromstring("".join([text for _, text in rows]), np.int32, sep=" ").reshape(len(offsets), -1)
                columns = [name_index[offsets], offsets + first_line_number, values]
                tables.append(np.column_stack(columns).astype(np.int32))
            first_line_number += len(rows)
    if not name_indices:  # otherwise its map would be treated as unreferenced, and get random problems
        raise InputError(f"{file.label}: the scenario contains no problems; restore or remove the file")
    table = np.concatenate(tables)
    return Scenario(list(name_indices), table[:, 0], table[:, 1], table[:, 2:4] if version else None, table[:, -4:])


def _check_line_count(file: File) -> None:
    """Enforce MAX_PROBLEMS by counting lines, which is much faster than parsing them."""
    if file.size > MAX_PROBLEMS:
        with wrap_read_errors(file.label), file.open() as stream:
            line_count = 0
            while chunk := stream.read(READ_CHUNK_SIZE):
                if (line_count := line_count + chunk.count(b"\n")) > MAX_PROBLEMS + 1:
                    raise InputError(f"{file.label}: too many lines; the limit is {MAX_PROBLEMS:,} problems")


def _build_line_error(file: File, chunk: str, first_line_number: int, line_pattern: re.Pattern[str]) -> InputError:
    """Return the error for the first invalid line of `chunk`."""
    lines = enumerate(chunk.split("\n"), first_line_number)
    line_number, line = next((number, line) for number, line in lines if not line_pattern.match(line))
    size_columns = "width, height, " * (line_pattern is SCENARIO_LINES[1])
    return InputError(
        f"{file.label}, line {line_number}: not a problem: {line[:80]!r}; expected bucket, map, {size_columns}"
        "start x, start y, goal x, goal y and length, separated by tabs or spaces"
        + ". For another kind of table, write graph(file=…), tiles(file=…) or cost_grid(file=…)"
        * (get_suffix(file.logical_path) not in SCENARIO_FORMAT.suffixes)
    )


MAP_FORMAT = register_format(
    ReadableFormat(
        name="MovingAI map", suffixes=(".map",), signature=rb"(?i)\s*type\s+octile\s", content_type=GRID, read=read_map
    )
)
SCENARIO_FORMAT = register_format(
    ReadableFormat(name="MovingAI scenario", suffixes=(".scen",), content_type=SCENARIO, read=_read_scenario)
)

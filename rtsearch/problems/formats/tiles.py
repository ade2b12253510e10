"""Readers of sliding-tile puzzles: lists of boards, position lists, and optimal lengths."""

import math
from itertools import batched, dropwhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from blocks.domains.base import Floats, Instance, States
from blocks.domains.tiles import SIDES, Tiles
from blocks.errors import InputError, format_count
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.registry import ContentType, ReadableFormat, register_format
from rtsearch.problems.formats.text_rows import TextRow, is_number, parse_number, read_rows

LAYOUTS = ("board", "positions")
MAX_OPTIMAL_LENGTH = {3: 31, 4: 80}
"""The diameter of the state space, by side."""


class _Puzzles(NamedTuple):
    """The content of a file, with one element per puzzle in each list."""

    side: int
    rows: list[TextRow]
    """The numbers of each start."""
    ids: list[float] | None = None
    lengths: list[float] | None = None
    goal: TextRow | None = None


def read_puzzles(
    file: File, costs: str = "unit", blank: str = "first", layout: str | None = None, lengths: Path | None = None
) -> Instance:
    """Read a list of boards or a position list. `lengths` is a separate file of optimal lengths."""
    if layout not in (None, *LAYOUTS):
        raise InputError(f"layout must be {' or '.join(LAYOUTS)}, got {layout!r}")
    with wrap_parse_errors(file.label, "a list of boards"):
        rows = read_rows(file, min_field_count=min(SIDES))
        is_position_list = len(rows) > 1 and rows[1].fields[0].lower() == "starting"
        puzzles = _parse_position_list(rows, layout) if is_position_list else _parse_board_list(rows)
        tiles = Tiles(puzzles.side, costs, blank)
        starts = _encode_rows(tiles, puzzles.rows, layout)
        goal = int(_encode_rows(tiles, [puzzles.goal], layout)[0]) if puzzles.goal else tiles.goal
        goals, description = np.full(len(starts), goal), f"the goal, {tiles.describe(goal)}"
        parity_message = f"is unsolvable: its parity differs from that of {description}"
        if tiles.side == 4 and not puzzles.goal:
            parity_message += f' (for another goal, set blank="{"last" if blank == "first" else "first"}")'
        for is_invalid, cause in (
            (~tiles.solvable(starts, goals), parity_message),
            (starts == goal, f"is already {description}"),
        ):
            if is_invalid.any():
                raise InputError(f"line {puzzles.rows[is_invalid.argmax()].line_number}: this board {cause}")
        optimal_lengths = _read_lengths(File.from_path(lengths), puzzles) if lengths else puzzles.lengths
        if optimal_lengths:
            _check_lengths(tiles, starts, goal, np.array(optimal_lengths), puzzles.rows)
            if tiles.side == 4 and costs == "unit":
                tiles.set_optimal_costs(starts, goals, np.array(optimal_lengths))
                tiles.notice = (
                    f"the optimal costs of {format_count(len(starts), 'board')} were given in "
                    f"{(lengths or file).name}, not computed, and checked only against the Manhattan "
                    "distance and its parity"
                )
        return Instance(file.name, tiles, starts, goals)


def _skip_titles(rows: list[TextRow]) -> list[TextRow]:
    """Drop the leading rows that start with a letter and have fewer numbers than a row of a board."""
    return list(
        dropwhile(lambda row: row.fields[0][0].isalpha() and sum(map(is_number, row.fields)) < min(SIDES), rows)
    )


def _check_size(width: int, height: int) -> None:
    if width != height or width not in SIDES:
        raise InputError(
            f"the {width * height - 1}-puzzle ({width}×{height}) is not supported; the size must be 3 or 4"
        )


def _is_permutation(fields: list[str], cell_count: int) -> bool:
    return len(fields) == cell_count and set(map(parse_number, fields)) == set(range(cell_count))


def _parse_board_list(rows: list[TextRow]) -> _Puzzles:
    """Parse one board per line, with an optional id before it and length after it, or one board row per line."""
    if not (rows := _skip_titles(rows)):
        raise InputError("the file contains no boards")
    side = len(rows[0].fields)
    if side in SIDES or _is_permutation([field for row in rows[:side] for field in row.fields], side**2):
        rows = [
            TextRow(board[0].line_number, [field for row in board for field in row.fields])
            for board in batched(rows, side, strict=False)
        ]
    field_count = len(rows[0].fields)
    if field_count - (side := math.isqrt(field_count)) ** 2 <= 2 and side > max(SIDES):
        _check_size(side, side)
    side = 3 if field_count < 13 else 4
    cell_count = side**2
    has_length = field_count == cell_count + 2 or (
        field_count == cell_count + 1
        and sum(_is_permutation(row.fields[:-1], cell_count) for row in rows)
        > sum(_is_permutation(row.fields[1:], cell_count) for row in rows)
    )
    lengths = None
    if has_length:
        for row in rows:
            if len(row.fields) != field_count:
                raise row.build_error(f"{field_count} numbers, as on line {rows[0].line_number}")
        lengths = [parse_number(row.fields.pop()) for row in rows]
    ids = [parse_number(row.fields.pop(0)) for row in rows if len(row.fields) == cell_count + 1]
    return _Puzzles(side, rows, ids if len(ids) == len(rows) else None, lengths)


def _parse_position_list(rows: list[TextRow], layout: str | None) -> _Puzzles:
    size = rows[0].fields
    if len(size) != 2 or not all(field.isdecimal() and len(field) < 5 for field in size):
        raise rows[0].build_error("the width and the height")
    _check_size(side := int(size[0]), int(size[1]))
    if layout is None:
        raise InputError(
            "files with this header have two meanings; write tiles(file=…,layout=positions) if number t is the cell "
            "of tile t, or layout=board if number i is the tile in cell i"
        )
    goal_index = next((index for index, row in enumerate(rows) if row.fields[0].lower() == "goal"), None)
    if goal_index is None:
        raise InputError("the line 'goal positions:' is missing")
    start, goal = (
        TextRow(section[0].line_number, [field for row in section[1:] for field in row.fields])
        for section in (rows[1:goal_index], rows[goal_index:])
    )
    if len(goal.fields) == side**2 - 1:  # some published files omit the last number, which the others determine
        goal.fields.extend(map(str, set(range(side**2)) - set(map(parse_number, goal.fields))))
    return _Puzzles(side, [start], goal=goal)


def _encode_rows(tiles: Tiles, rows: list[TextRow], layout: str | None) -> States:
    for row in rows:
        if not _is_permutation(row.fields, tiles.cells):
            raise InputError(
                f"line {row.line_number}: a board has each of the numbers from 0 (the blank) to {tiles.cells - 1} "
                f"once, got {' '.join(row.fields)[:60]!r}"
            )
    numbers = np.array([list(map(parse_number, row.fields)) for row in rows])
    return tiles.state(np.argsort(numbers) if layout == "positions" else numbers)


def _read_lengths(file: File, puzzles: _Puzzles) -> list[float]:
    """Read a length for each puzzle: one per line in the same order, or after the instance number."""
    with wrap_parse_errors(file.label, "a list of lengths"):
        rows = _skip_titles(read_rows(file, min_field_count=2))
        lengths_by_id: dict[float, float] = {}
        for row_number, row in enumerate(rows, 1):
            numbers = [row_number, *map(parse_number, row.fields)]
            if len(row.fields) != min(len(rows[0].fields), 2) or numbers[-2] in lengths_by_id:
                raise row.build_error("a length, after an optional unique instance number")
            lengths_by_id[numbers[-2]] = numbers[-1]
        if puzzles.ids and rows and len(rows[0].fields) == 2:
            for missing_id in (puzzle_id for puzzle_id in puzzles.ids if puzzle_id not in lengths_by_id):
                raise InputError(f"no length for instance {missing_id:g}")
            return [lengths_by_id[puzzle_id] for puzzle_id in puzzles.ids]
        if len(rows) != len(puzzles.rows):
            raise InputError(f"expected {format_count(len(puzzles.rows), 'length')}, got {len(rows):,}")
        return [length for _, length in sorted(lengths_by_id.items())]


def _check_lengths(tiles: Tiles, starts: States, goal: int, lengths: Floats, rows: list[TextRow]) -> None:
    """Raise InputError for a length that cannot be optimal. Each move changes the Manhattan distance by 1."""
    y, x = np.divmod(np.argsort(tiles.decode_boards(np.append(starts, goal)))[:, 1:], tiles.side)
    distances = (abs(x[:-1] - x[-1]) + abs(y[:-1] - y[-1])).sum(axis=1)
    max_length, known_lengths = MAX_OPTIMAL_LENGTH[tiles.side], dict[int, float]()
    for row, start, length, distance in zip(rows, starts.tolist(), lengths.tolist(), distances.tolist(), strict=True):
        if not distance <= length <= max_length or (length - distance) % 2:
            raise InputError(
                f"line {row.line_number}: the optimal length must be from the Manhattan distance, {distance}, to "
                f"{max_length}, and have the parity of that distance, got {length:g}"
            )
        if known_lengths.setdefault(start, length) != length:
            raise InputError(f"line {row.line_number}: this board is also given with length {known_lengths[start]:g}")


def _read_unlabelled_file(file: File, _moves: str) -> Instance:
    try:
        return read_puzzles(file)
    except InputError as error:
        hint = "the file was read as sliding-tile boards; for a matrix of cell costs, write cost_grid(file=…)"
        raise InputError(f"{error} ({hint})") from None


PUZZLES: ContentType[Instance] = ContentType("sliding-tile puzzles")
register_format(
    ReadableFormat(
        name="sliding-tile board list",
        signature=rb"\s*+\d++(?:[ \t,;]++\d++){8,}+[ \t]*+(?:[\r\n]|\Z)",
        is_fallback=True,
        content_type=PUZZLES,
        read=_read_unlabelled_file,
    )
)
register_format(
    ReadableFormat(
        name="sliding-tile position list",
        signature=rb"(?i)\s*\d+\s+\d+\s+starting positions",
        content_type=PUZZLES,
        read=lambda file, _moves: read_puzzles(file),
    )
)

"""Readers of Searkt's vacuum worlds (.vw) and racetracks (.track): the width, the height, then rows of symbols."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Instance
from blocks.domains.finish_line import FinishLineRacetrack
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.registry import (
    GRID,
    ContentType,
    GridWithProblem,
    ReadableFormat,
    UnsupportedFormat,
    register_format,
)
from rtsearch.problems.limits import MAX_TABLE_BYTES, check_grid_size

_TRAFFIC_REASON = "it has no headings for its moving obstacles, so it defines no problem; generate one with traffic(…)"


class MarkedCells(NamedTuple):
    """The masks of a file's free, start and goal cells."""

    name: str
    free: NDArray[np.bool_]
    starts: NDArray[np.bool_]
    goals: NDArray[np.bool_]

    def build_racetrack(self, speed: int = 3) -> Instance:
        """Return a problem from each start cell, at rest, to the finish line."""
        track = FinishLineRacetrack(self.free, self.goals, speed)
        y, x = np.nonzero(self.starts)
        starts, goals = track.state(x, y), np.full(len(x), track.goal)
        for index in np.flatnonzero(~track.solvable(starts, goals))[:1]:
            raise InputError(f"the finish line is unreachable from the start ({x[index]}, {y[index]})")
        return Instance(self.name, track, starts, goals)


TRACK: ContentType[MarkedCells] = ContentType("a racetrack", MarkedCells.build_racetrack)


def _read_marked_cells(file: File, _moves: str) -> MarkedCells:
    with wrap_parse_errors(file.label, "a grid"):
        text = read_text(file, MAX_TABLE_BYTES)
        header = re.match(r"\s*+(\d{1,18})\s++(\d{1,18})[^\S\n]*+\n", text)
        if not header:
            raise InputError(f"expected the width on line 1 and the height on line 2, got {text[:30]!r}")
        width, height = map(int, header.groups())
        check_grid_size(width, height)
        if "$" in text:
            raise InputError(f"the Searkt traffic format, with bunkers ($), is not supported: {_TRAFFIC_REASON}")
        rows: list[str] = []
        for line_number, line in enumerate(text[header.end() :].split("\n"), header[0].count("\n") + 1):
            row = line.strip()
            if len(rows) == height and re.fullmatch(r"\d+([\s_]\d+){3}", row):
                continue  # some published files repeat the start and the goal as numbers
            if symbol := re.search(r"[^#_@*]", row):
                raise InputError(
                    f"line {line_number}, column {symbol.end()}: unknown symbol {symbol[0]!r}; expected # (blocked), "
                    "_ (free), @ (start) or * (goal)"
                )
            if len(row) not in (0, width):
                raise InputError(f"line {line_number}: the row has {len(row)} cells, but the width is {width}")
            rows += [row] if row else []
        if len(rows) != height:
            raise InputError(f"the file has {len(rows)} rows, but the height is {height}")
        cells = np.frombuffer("".join(rows).encode(), "S1").reshape(height, width)
        for marker, role in ((b"@", "start"), (b"*", "goal")):
            if not (cells == marker).any():
                raise InputError(f"the file has no {role} cell ({marker.decode()})")
        return MarkedCells(file.name, cells != b"#", cells == b"@", cells == b"*")


def _read_vacuum_world(file: File, moves: str) -> GridWithProblem:
    cells = _read_marked_cells(file, moves)
    starts, goals = np.argwhere(cells.starts), np.argwhere(cells.goals)
    if len(starts) > 1 or len(goals) > 1:
        raise InputError(
            f"{file.label}: expected 1 start (@) and 1 goal (*), got {len(starts)} and {len(goals)}; a vacuum world "
            "with several dirty cells is not a pathfinding problem, and is not supported"
        )
    (start_y, start_x), (goal_y, goal_x) = starts[0].tolist(), goals[0].tolist()
    return GridWithProblem(Grid(cells.free, moves), (start_x, start_y, goal_x, goal_y))


register_format(ReadableFormat(name="vacuum world", suffixes=(".vw",), content_type=GRID, read=_read_vacuum_world))
TRACK_FORMAT = register_format(
    ReadableFormat(name="racetrack", suffixes=(".track",), content_type=TRACK, read=_read_marked_cells)
)
register_format(
    UnsupportedFormat(
        name="Searkt traffic",
        signature=rb"\s*\d+\s+\d+\s+[#_@*$]{2}",
        is_fallback=True,
        reason=f"{_TRAFFIC_REASON}. A static grid in this layout needs the suffix .vw, and a racetrack .track",
    )
)

"""Readers of matrices with a value for each cell: booleans or costs, as JSON, .npy or delimited text."""

import json
from io import BytesIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Floats
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from rtsearch.problems.compression import read_bytes, read_text
from rtsearch.problems.files import File, get_suffix, wrap_parse_errors
from rtsearch.problems.formats.registry import GRID, ReadableFormat, register_format
from rtsearch.problems.formats.text_rows import Table, read_table
from rtsearch.problems.limits import MAX_TABLE_BYTES

_ARRAY_SUFFIXES = (".json", ".npy")


def convert_to_free_cells(matrix: ArrayLike) -> NDArray[np.bool_]:
    """Return `matrix` as an array. Raise InputError if it is numeric, since 0 is free in some programs only."""
    cells = _convert_to_array(matrix)
    if cells.dtype.kind in "iuf":
        raise InputError(
            f"free[y, x] must be a 2-D array of booleans, got {cells.dtype} of shape {cells.shape}, in which 0 may "
            "be free or blocked; with matrix = numpy.array(matrix), pass matrix == 0 if 0 is free, or matrix > 0 if "
            "0 is blocked. For a file of cell costs in which 0 is blocked, write cost_grid(file=…)"
        )
    return cells


def _convert_to_array(matrix: ArrayLike) -> NDArray:
    try:
        return np.asanyarray(matrix)
    except ValueError:
        raise InputError("all rows of the matrix must have the same length") from None


def parse_npy(file: File) -> NDArray:
    return np.lib.format.read_array(BytesIO(read_bytes(file)))


def _parse_array(file: File) -> NDArray:
    if get_suffix(file.logical_path) == ".npy":
        return parse_npy(file)
    rows = json.loads(read_text(file, MAX_TABLE_BYTES))
    if not isinstance(rows, list) or any(isinstance(row, str) or str in map(type, row) for row in rows):
        raise InputError("expected a list of rows of booleans or numbers; for a Tiled map, write tiled_map(file=…)")
    return _convert_to_array(rows)


def _read_boolean_matrix(file: File, moves: str) -> Grid:
    with wrap_parse_errors(file.label, "a matrix of booleans"):
        return Grid(convert_to_free_cells(_parse_array(file)), moves)


def read_cost_matrix(file: File) -> Floats:
    """Return the cost of each cell, `costs[y, x]`."""
    with wrap_parse_errors(file.label, "a matrix of costs"):
        is_array = get_suffix(file.logical_path) in _ARRAY_SUFFIXES
        costs = _parse_array(file) if is_array else _parse_cost_table(read_table(file))
        if costs.ndim != 2 or costs.dtype.kind not in "biuf":
            raise InputError(f"expected a 2-D matrix of numbers, got {costs.dtype} of shape {costs.shape}")
        for y, x in np.argwhere(np.isnan(costs))[:1]:
            raise InputError(f"the cost of the cell ({x}, {y}) is NaN; write 0 or inf for a blocked cell")
        return costs.astype(np.float64)


def _parse_cost_table(table: Table) -> Floats:
    field_count = len(table.rows[0].fields)
    header, table = table.split_header()
    if not header and field_count > 3 and table.rows[0].fields == list(map(str, range(field_count))):
        raise InputError(
            f"line {table.rows[0].line_number} may be column labels or costs; delete it, or write its first cost as 0.0"
        )
    columns = list(range(header[:1] == [""] and all(header[1:]), field_count))  # without row labels
    return table.parse_numbers(columns, f"{len(columns)} costs")


register_format(
    ReadableFormat(
        name="boolean matrix", suffixes=_ARRAY_SUFFIXES, content_type=GRID, read=_read_boolean_matrix, is_scanned=False
    )
)

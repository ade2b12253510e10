"""Readers of node coordinates."""

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix, wrap_parse_errors
from rtsearch.problems.formats.arrays import parse_npy
from rtsearch.problems.formats.dimacs import COORDINATE_SUFFIXES, parse_dimacs_coordinates
from rtsearch.problems.formats.edge_lists import normalise_node_id
from rtsearch.problems.formats.sparse_matrices import MATRIX_MARKET_FORMAT, parse_matrix_market
from rtsearch.problems.formats.text_rows import Table, match_columns, read_table

_AXIS_NAMES = (r"(?:pos|coord|node)?x(?:pos|coord(?:inate)?)?", r"(?:pos|coord|node)?y(?:pos|coord(?:inate)?)?")
_GEOGRAPHIC_NAMES = ("lon|lng|long|longitude", "lat|latitude")
_ID_NAMES = (r"(?:node|vertex|osm)?id|(?:node|vertex)(?:no|number|index)?", "name|label", "index|unnamed0|")
"""In order of precedence. The last is a pandas index."""
_EXPECTED_ROW = "x and y, such as 3.5,12"


def read_coordinates(file: File, node_count: int, node_index: dict[str, int] | None) -> NDArray[np.number]:
    """Return the x and y of each node. `node_index` has the node of each id, if the graph is an edge list."""
    with wrap_parse_errors(file.label, "coordinates"):
        if get_suffix(file.logical_path) == ".npy":
            points = parse_npy(file)
        elif file.name.lower().endswith(MATRIX_MARKET_FORMAT.suffixes):
            points = parse_matrix_market(file, must_be_square=False)
        elif file.name.lower().endswith(COORDINATE_SUFFIXES):
            points = parse_dimacs_coordinates(file)
        else:
            table, axis_columns, id_column = _find_columns(read_table(file))
            points = table.parse_numbers(axis_columns, _EXPECTED_ROW)
            if id_column is not None:
                return _order_by_id(points, table, id_column, node_count, node_index)
        if node_index and min(node_index.values()) == 1 and points.shape == (node_count - 1, 2):
            return np.vstack([points[:1], points])  # the ids count from 1, so node 0 is unused
        return points


def _find_columns(table: Table) -> tuple[Table, list[int], int | None]:
    """Return the data rows, the columns of x and y, and the column of node ids if there is one."""
    if named := table.find_named_columns(*_AXIS_NAMES) or table.find_named_columns(*_GEOGRAPHIC_NAMES):
        header, axis_columns, table = named
        id_columns = (column for name in _ID_NAMES for column in match_columns(header, name))
        return (
            table,
            axis_columns,
            next((item for item in id_columns if any(row.fields[item] for row in table.rows)), None),
        )
    _, table = table.split_header()
    columns = [column for column, field in enumerate(table.rows[0].fields) if field]
    for row in table.rows:
        if len(columns) not in (2, 3) or sum(map(bool, row.fields)) != len(columns):
            raise row.build_error(f"{_EXPECTED_ROW}, after an optional id, or a header that names the columns x and y")
    return table, columns[-2:], columns[0] if len(columns) == 3 else None


def _order_by_id(
    points: Floats, table: Table, id_column: int, node_count: int, node_index: dict[str, int] | None
) -> Floats:
    row_index: dict[str, int] = {}
    for index, row in enumerate(table.rows):
        if row_index.setdefault(normalise_node_id(row.fields[id_column]), index) != index:
            raise row.build_error(f"a unique node id in column {id_column + 1}")
    if node_index is None:
        if len(points) != node_count:
            raise InputError(f"expected a row for each of the {node_count:,} nodes, got {len(points):,} rows")
        if not any(node_id.isdecimal() for node_id in row_index):
            return points  # a matrix has no names to match, so the rows are in node order
        first_id = 0 if "0" in row_index else 1
        node_index = {str(first_id + node): node for node in range(node_count)}
    ordered = np.zeros((node_count, 2))
    for node_id, node in node_index.items():
        if node_id not in row_index:
            raise InputError(f"no row has the node id {node_id[:40]!r} in column {id_column + 1}")
        ordered[node] = points[row_index[node_id]]
    return ordered

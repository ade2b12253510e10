"""Reader of edge lists: a table with a row of source, target and optional cost for each edge."""

import re

import numpy as np
lazy from scipy import sparse

from blocks.errors import InputError
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.graphs import GRAPH, GraphData
from rtsearch.problems.formats.registry import ReadableFormat, register_format
from rtsearch.problems.formats.text_rows import Table, is_number, match_columns, parse_table
from rtsearch.problems.limits import MAX_TABLE_BYTES

MIN_SPARSE_ID = 1_000_000
"""Integer ids are node numbers unless one exceeds both this and ten times the number of ids."""
_NODE = "(?:node|vertex)?(?:id)?"
_ENDPOINT_NAMES = (
    rf"(?:source|src|from|tail|start|origin|init){_NODE}|u|(?:node|vertex|id)[1a]",
    rf"(?:target|dst|dest|destination|to|head|end|term){_NODE}|v|(?:node|vertex|id)[2b]",
)
_COST_NAMES = ("weight|w", "cost", "length|distance|dist")
"""In order of precedence."""
_ID_NAMES = "(?:edge|link|osm)?id|key|index|unnamed0|"
_NETWORKX_ATTRIBUTES = re.compile(r"\{(?:'weight': ([^\s{},]++))?\}$", re.MULTILINE)
_EXPECTED_ROW = "an edge: source, target and an optional cost"


def normalise_node_id(field: str) -> str:
    """Return the canonical form of an id, so that 7, 07 and 7.0 are equal."""
    match = re.fullmatch(r"(\d++)(?:[.,]0*+)?", field, re.ASCII)
    return match[1].lstrip("0") or "0" if match else field


def _read_edge_list(file: File, _moves: str) -> GraphData:
    with wrap_parse_errors(file.label, "an edge list"):
        text = _NETWORKX_ATTRIBUTES.sub(r"\1", read_text(file, MAX_TABLE_BYTES))
        table, columns, header = _find_columns(parse_table(re.sub(r"(?m)^%.*", "", text)))
        if not table.rows:
            raise InputError("the file contains no edges")
        costs = table.parse_numbers(columns[2:], _EXPECTED_ROW)[:, 0] if columns[2:] else np.ones(len(table.rows))
        fields = [row.fields[column] for row in table.rows for column in columns[:2]]
        if "" in fields:
            raise table.rows[fields.index("") // 2].build_error(_EXPECTED_ROW)
        ids = {field: normalise_node_id(field) for field in dict.fromkeys(fields)}
        node_index, notices = _number_nodes(list(dict.fromkeys(ids.values())))
        tails, heads = np.array([node_index[ids[field]] for field in fields]).reshape(-1, 2).T
        if (is_invalid := ~((costs > 0) & np.isfinite(costs)) & (tails != heads)).any():
            raise table.rows[is_invalid.argmax()].build_error(
                "a positive, finite cost (for a matrix of cell costs, write cost_grid(file=…))"
            )
        node_count = max(node_index.values()) + 1
        matrix = sparse.coo_array((costs, (tails, heads)), shape=(node_count, node_count))
        return GraphData(matrix, _get_declared_direction(table, header), node_index=node_index, notices=notices)


def _find_columns(table: Table) -> tuple[Table, list[int], list[str]]:
    """Return the data rows, the columns of source, target and cost if there is one, and the header."""
    if named := table.find_named_columns(*_ENDPOINT_NAMES):
        header, columns, table = named
        ignored_columns = {*columns, *match_columns(header, _ID_NAMES)}
        numeric_columns = [
            column
            for column in range(len(header))
            if column not in ignored_columns and any(is_number(row.fields[column]) for row in table.rows)
        ]
        candidates = next(filter(None, (match_columns(header, name) for name in _COST_NAMES)), numeric_columns)
        if len(candidates) > 1:
            names = ", ".join(repr(header[column]) for column in candidates)
            raise InputError(f"the cost may be in any of the columns {names:.200}; name only one of them 'weight'")
        return table, columns + candidates, header
    if not any(map(is_number, table.rows[-1].fields)):
        raise table.rows[0].build_error("a header that names the columns source and target")
    header, table = table.split_header()
    columns = list(range(header[:1] == [""], len(table.rows[0].fields)))  # without a pandas index
    if len(columns) not in (2, 3):
        raise max(table.rows, key=lambda row: sum(map(bool, row.fields))).build_error(
            f"{_EXPECTED_ROW}, or a header that names the columns source, target and weight (for a matrix of cell "
            "costs, write cost_grid(file=…))"
        )
    return table, columns, header


def _get_declared_direction(table: Table, header: list[str]) -> bool | None:
    """Return the direction that Gephi's column `Type` gives to all edges, or None."""
    types = {row.fields[column].lower() for column in match_columns(header, "type") for row in table.rows}
    if types == {"directed", "undirected"}:
        raise InputError("the column Type mixes directed and undirected edges; list each undirected edge as two arcs")
    return {"directed": True, "undirected": False}.get(types.pop()) if len(types) == 1 else None


def _number_nodes(ids: list[str]) -> tuple[dict[str, int], tuple[str, ...]]:
    """Return the node of each id, and a notice if the nodes differ from the ids."""
    if all(node_id.isascii() and node_id.isdecimal() and len(node_id) < 20 for node_id in ids):
        node_index = {node_id: int(node_id) for node_id in ids}
        if max(node_index.values()) <= max(MIN_SPARSE_ID, 10 * len(ids)):
            return node_index, ()
    notice = "the nodes are numbered from 0, in the order in which their ids first occur"
    return {node_id: node for node, node_id in enumerate(ids)}, (notice,)


EDGE_LIST_FORMAT = register_format(
    ReadableFormat(
        name="edge list",
        suffixes=(".csv", ".csv.gz", ".tsv", ".edges", ".edgelist"),
        content_type=GRAPH,
        read=_read_edge_list,
        is_scanned=False,
    )
)

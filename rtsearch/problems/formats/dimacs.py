"""Readers of the graphs (.gr) and coordinates (.co) of the 9th DIMACS Implementation Challenge."""

import re

import numpy as np
lazy from scipy import sparse

from blocks.domains.base import Floats
from blocks.domains.graph import check_shape
from blocks.errors import InputError
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.graphs import GRAPH, GraphData
from rtsearch.problems.formats.registry import ReadableFormat, register_format
from rtsearch.problems.formats.sparse_matrices import REAL_PATTERN, find_invalid_line
from rtsearch.problems.limits import MAX_ARCS

COORDINATE_SUFFIXES = (".co", ".co.gz")


def _read_graph(file: File, _moves: str) -> GraphData:
    with wrap_parse_errors(file.label, "a DIMACS graph"):
        (node_count, arc_count), arcs = _parse_lines(file, "p sp NODES ARCS", "a TAIL HEAD COST", node_column_count=2)
        if len(arcs) != arc_count:
            raise InputError(f"the problem line declares {arc_count:,} arcs, but the file has {len(arcs):,}")
        tails, heads = arcs[:, :2].astype(np.int64).T - 1
        matrix = sparse.coo_array((arcs[:, 2], (tails, heads)), shape=(node_count, node_count))
    stem = re.sub(r"(?i)\.gr(\.gz)?$", "", file.name)
    siblings = filter(None, (file.find_relative(stem + suffix) for suffix in COORDINATE_SUFFIXES))
    return GraphData(matrix, directed=True, coordinate_file=next(siblings, None))


def parse_dimacs_coordinates(file: File) -> Floats:
    (node_count,), rows = _parse_lines(file, "p aux sp co NODES", "v NODE X Y", node_column_count=1)
    if len(rows) != node_count or len(np.unique(rows[:, 0])) != node_count:
        raise InputError(f"expected one line for each of the {node_count:,} nodes, got {len(rows):,} lines")
    return rows[np.argsort(rows[:, 0]), 1:]


def _parse_lines(file: File, problem_form: str, data_form: str, node_column_count: int) -> tuple[list[int], Floats]:
    """Return the counts of the problem line, and the three numbers of each data line.

    In `problem_form` and `data_form`, an upper-case word stands for a number. The first count is that of the nodes.
    """
    text = re.sub(r"(?im)^[ \t]*+c.*", "", read_text(file)).lower()
    problem_pattern = r"[ \t]+".join(r"(\d{1,18})" if word.isupper() else word for word in problem_form.split())
    problem_line = re.match(rf"\s*+{problem_pattern}[ \t]*$", text, re.MULTILINE | re.ASCII)
    if not problem_line:
        first_line = text.lstrip()[:60].partition("\n")[0]
        raise InputError(f"expected the DIMACS shortest-path problem line {problem_form!r}, got {first_line!r}")
    counts = list(map(int, problem_line.groups()))
    check_shape((counts[0], counts[0]))
    if counts[-1] > MAX_ARCS:
        raise InputError(f"the problem line declares {counts[-1]:,} arcs; the limit is {MAX_ARCS:,}")
    descriptor = data_form[0]
    fields = [descriptor, *[r"\d++"] * node_column_count, *[REAL_PATTERN] * (3 - node_column_count)]
    if invalid_line := find_invalid_line(text, r"[ \t]++".join(fields), problem_line.end()):
        raise InputError(f"{invalid_line} is not of the form {data_form!r}")
    rows = np.fromstring(text[problem_line.end() :].replace(descriptor, " ").strip(), sep=" ").reshape(-1, 3)
    nodes = rows[:, :node_column_count]
    if len(invalid_nodes := nodes[(nodes < 1) | (nodes > counts[0])]):
        raise InputError(f"nodes must be from 1 to {counts[0]:,}, got {invalid_nodes[0]:.0f}")
    return counts, rows


register_format(
    ReadableFormat(
        name="DIMACS graph",
        suffixes=(".gr", ".gr.gz"),
        signature=rb"(?:\s*+c\b.*+\n)*+\s*+p\s+sp\s",
        content_type=GRAPH,
        read=_read_graph,
    )
)

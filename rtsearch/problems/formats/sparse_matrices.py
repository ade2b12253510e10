"""Readers of adjacency matrices: Matrix Market, SciPy's .npz and MATLAB's .mat."""

import pickle
import re
import struct
import subprocess
import sys
import zipfile
import zlib
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
lazy from scipy import io, sparse

from blocks.domains.graph import check_shape
from blocks.errors import InputError
from rtsearch.problems.compression import check_unpacked_size, get_unpacked_limit, read_bytes, read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.graphs import GRAPH, GraphData
from rtsearch.problems.formats.registry import ReadableFormat, register_format
from rtsearch.problems.limits import MAX_ARCS

REAL_PATTERN = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_VALUE_PATTERNS = {
    "pattern": [],
    "integer": [r"[-+]?\d+"],
    "unsigned-integer": [r"\d+"],
    "real": [REAL_PATTERN],
    "double": [REAL_PATTERN],
}
_MATLAB_HEADER_BYTES = 128
_MATLAB_COMPRESSED_TYPE = 15
_MATLAB_LOADER = """
import io, pickle, sys, scipy.io
variables = scipy.io.loadmat(io.BytesIO(sys.stdin.buffer.read()), spmatrix=False, simplify_cells=True)
pickle.dump(variables, sys.stdout.buffer)
"""


def find_invalid_line(text: str, line_pattern: str, start: int = 0) -> str | None:
    """Return the number and text of the first non-blank line from offset `start` that does not match, or None."""
    invalid_line = re.compile(rf"^(?![ \t]*+(?:{line_pattern})?[ \t]*+$).*", re.MULTILINE | re.ASCII).search(
        text, start
    )
    if invalid_line is None:
        return None
    return f"line {text.count('\n', 0, invalid_line.start()) + 1}: {invalid_line[0][:60]!r}"


def _read_npz(file: File, _moves: str) -> GraphData:
    with wrap_parse_errors(file.label, "a sparse matrix"):
        content = read_bytes(file)
        with zipfile.ZipFile(BytesIO(content)) as archive:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()), len(content))
        return GraphData(sparse.load_npz(BytesIO(content)))


def _read_matlab(file: File, _moves: str) -> GraphData:
    with wrap_parse_errors(file.label, "a sparse matrix"):
        content = read_bytes(file)
        _check_matlab_size(content)
        # SciPy's parser can crash the interpreter on a corrupt file, so it runs in a child process.
        process = subprocess.run([sys.executable, "-P", "-c", _MATLAB_LOADER], input=content, capture_output=True)
        if process.returncode:
            cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "the file is corrupt"
            raise InputError(f"cannot be read as a MATLAB file: {cause}")
        variables = pickle.loads(process.stdout)
        problem = variables.get("Problem")
        if isinstance(problem, dict) and sparse.issparse(problem.get("A")):  # the SuiteSparse layout
            points = problem["aux"].get("coord") if isinstance(problem.get("aux"), dict) else None
            is_planar = isinstance(points, np.ndarray) and points.shape == (problem["A"].shape[0], 2)
            return GraphData(problem["A"], points=points if is_planar else None)
        matrices = [value for value in variables.values() if sparse.issparse(value)]
        if len(matrices) != 1:
            raise InputError(f"expected Problem.A or exactly 1 sparse matrix, got {len(matrices)} sparse matrices")
        return GraphData(matrices[0])


def _check_matlab_size(content: bytes) -> None:
    """Enforce the limit on the unpacked size of a version 5 file, whose variables SciPy inflates without one."""
    byte_order = {b"IM": "<", b"MI": ">"}.get(content[_MATLAB_HEADER_BYTES - 2 : _MATLAB_HEADER_BYTES])
    offset, unpacked_size = _MATLAB_HEADER_BYTES, 0
    while byte_order and offset + 8 <= len(content):
        element_type, size = struct.unpack_from(f"{byte_order}II", content, offset)
        if element_type == _MATLAB_COMPRESSED_TYPE:
            element = memoryview(content)[offset + 8 : offset + 8 + size]
            unpacked_size += len(zlib.decompressobj().decompress(element, get_unpacked_limit(len(content)) + 1))
            check_unpacked_size(unpacked_size, len(content))
        offset += 8 + size


def _read_matrix_market(file: File, _moves: str) -> GraphData:
    with wrap_parse_errors(file.label, "a sparse matrix"):
        return GraphData(sparse.coo_array(parse_matrix_market(file, must_be_square=True)))


def parse_matrix_market(file: File, must_be_square: bool) -> sparse.sparray | NDArray[np.number]:
    text = read_text(file).strip() + "\n"
    content = text.encode()
    row_count, column_count, entry_count, layout, field, _ = io.mminfo(BytesIO(content))
    if must_be_square:
        check_shape((row_count, column_count))
    if entry_count > min(MAX_ARCS, len(content)):
        raise InputError(
            f"the header declares {entry_count:,} entries, more than the file contains or the limit of {MAX_ARCS:,}"
        )
    if field not in _VALUE_PATTERNS:
        raise InputError(f"the entry type must be one of {', '.join(_VALUE_PATTERNS)}, got {field!r}")
    # SciPy parses the longest valid prefix of a line and ignores the rest, so it would read "2,5" as 2.
    entry_pattern = r"[ \t]+".join([r"\d+"] * 2 * (layout == "coordinate") + _VALUE_PATTERNS[field])
    size_line = re.search(r"^[ \t]*\d.*\n", text, re.MULTILINE)
    if size_line and (invalid_line := find_invalid_line(text, entry_pattern, size_line.end())):
        raise InputError(f"{invalid_line} is not an entry of a {layout} {field} matrix")
    return io.mmread(BytesIO(content), spmatrix=False)


MATRIX_MARKET_FORMAT = register_format(
    ReadableFormat(
        name="Matrix Market",
        suffixes=(".mtx", ".mtx.gz"),
        signature=rb"\s*%%MatrixMarket\s",
        content_type=GRAPH,
        read=_read_matrix_market,
    )
)
register_format(ReadableFormat(name="SciPy sparse", suffixes=(".npz",), content_type=GRAPH, read=_read_npz))
register_format(ReadableFormat(name="MATLAB", suffixes=(".mat",), content_type=GRAPH, read=_read_matlab))

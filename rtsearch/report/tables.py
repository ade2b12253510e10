"""Formatting of rows as a terminal table, CSV, JSON or LaTeX. Every format escapes user-supplied text."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from types import SimpleNamespace

from rich.cells import cell_len

from rtsearch.rows import (
    ReadOnlyRow,
    apply_labels,
    escape_control_characters,
    format_cell,
    format_text,
    is_number,
    to_builtin,
    to_json_value,
)
lazy from blocks.errors import check_choice
lazy from rtsearch.analysis.units import convert_units
lazy from rtsearch.report.latex import LatexTable

type Body = Iterable[Sequence[object]]

FORMATS = ("table", "csv", "json", "latex")
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def render(rows: Iterable[ReadOnlyRow], format: str = "table", columns: Sequence[str] | None = None) -> str:
    """Format rows as text.

    Args:
        rows: Mappings from column name to value.
        format: "table", "csv", "json" or "latex".
        columns: The columns to include, if they occur in `rows`. The default is all keys.

    Returns:
        The text, in which every line ends in a newline. A table or LaTeX shows each algorithm by its `label`
        or in abbreviated form, with the notation in a note.

    Raises:
        InputError: If `format` is unknown.
    """
    return "".join(iter_lines(list(rows), format, columns))


def iter_lines(rows: Iterable[ReadOnlyRow], format: str, columns: Sequence[str] | None = None) -> Iterator[str]:
    """Yield the output of `render` in chunks. If `rows` is an iterator, its first row defines the columns."""
    check_choice("table format", format, FORMATS)
    remaining_rows = iter(rows)
    first_rows = list(islice(remaining_rows, 1 if remaining_rows is rows else None))
    present = dict.fromkeys(key for row in first_rows for key in row)
    header = list(present) if columns is None else [name for name in columns if name in present or not first_rows]
    all_rows = chain(first_rows, remaining_rows)
    if format in ("csv", "json"):
        return (_format_csv if format == "csv" else _format_json)(header, _select_values(all_rows, header))
    labelled_rows, notes = apply_labels(all_rows)
    if columns is None and "algorithm" in header:
        header = [name for name in header if name != "label"]
    notes = notes if "algorithm" in header or "best_in_search" in header else []
    if format == "latex":
        table = LatexTable(list(map(convert_units, labelled_rows)), header)
        return chain((f"% {note}\n" for note in notes), [table.render()])
    lines = _format_table(header, _select_values(labelled_rows, header))
    return chain(lines, (f"{note}\n" for note in ["", *notes] if notes))


def _select_values(rows: Iterable[ReadOnlyRow], header: list[str]) -> Body:
    return ([to_builtin(row.get(name)) for name in header] for row in rows)


def _find_numeric_columns(header: list[str], body: list[Sequence[object]]) -> list[bool]:
    return [any(is_number(row[column]) for row in body) for column in range(len(header))]


def _format_table(header: list[str], rows: Body) -> Iterator[str]:
    body = list(rows)
    cells = [list(map(format_cell, row)) for row in [header, *body]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    numeric = _find_numeric_columns(header, body)

    def pad_cell(text: str, width: int, is_right_aligned: bool) -> str:
        padding = " " * (width - cell_len(text))
        return padding + text if is_right_aligned else text + padding

    return ("  ".join(map(pad_cell, row, widths, numeric, strict=True)).rstrip() + "\n" for row in cells if row)


def _format_csv(header: list[str], body: Body) -> Iterator[str]:
    def format_field(value: object) -> object:
        if value is None or type(value) in (int, float):
            return value
        if isinstance(value, bool):
            return str(value).lower()
        text = format_text(value)
        return escape_control_characters("'" + text if text.lstrip(" ").startswith(_FORMULA_PREFIXES) else text)

    writer = csv.writer(SimpleNamespace(write=str), lineterminator="\n")  # writerow returns the result of `write`
    return (writer.writerow(map(format_field, row)) for row in chain([header], body) if row)


def _format_json(header: list[str], body: Body) -> Iterator[str]:
    encode = json.JSONEncoder(default=str).encode
    yield "["
    for index, row in enumerate(body):
        yield (",\n" if index else "\n") + encode(dict(zip(header, map(to_json_value, row), strict=True)))
    yield "\n]\n"

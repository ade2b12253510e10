"""Table rows, keyed by column name, and the forms of their values for JSON and for display."""

import html
import math
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeGuard

lazy import pandas

lazy from blocks.errors import InputError

type Row = dict[str, Any]
type ReadOnlyRow = Mapping[str, Any]

MAX_NOTATION_LENGTH = 40
MAX_NOTEBOOK_ROWS = 30
_NOTATION_COLUMNS = ("algorithm", "best_in_search", "change")
_CONTROL_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Rows(list[Row]):
    """A list of rows that converts to a data frame, and that a notebook shows as a table of its `summary_columns`."""

    def __init__(self, rows: Iterable[Row] = (), summary_columns: Sequence[str] = ()) -> None:
        super().__init__(rows)
        self.summary_columns = summary_columns

    def to_pandas(self) -> pandas.DataFrame:
        """Return the rows with all their columns.

        Raises:
            InputError: pandas is not installed.
        """
        try:
            return pandas.DataFrame(list(self))
        except ImportError:
            raise InputError("to_pandas needs pandas: install the extra rtsearch[pandas]") from None

    def _repr_html_(self) -> str:
        def format_row(tag: str, values: Iterable[object]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(format_cell(value))}</{tag}>" for value in values) + "</tr>"

        rows, notes = apply_labels(self[:MAX_NOTEBOOK_ROWS])
        present = dict.fromkeys(name for row in rows for name in row)
        columns = [name for name in self.summary_columns or present if name in present]
        body = "".join(format_row("td", map(row.get, columns)) for row in rows)
        notes += [f"These are the first {len(rows)} of {len(self):,} rows."] * (len(rows) < len(self))
        footer = "<br>".join(map(html.escape, notes))
        return f"<table><thead>{format_row('th', columns)}</thead><tbody>{body}</tbody></table><small>{footer}</small>"


def to_json_value[T](value: T) -> T | str | None:
    """Return `value`, with "inf" or "-inf" for an infinity and None for NaN, since JSON has neither."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def escape_control_characters(text: str) -> str:
    """Replace terminal control and bidirectional formatting characters with their escape sequences."""
    return _CONTROL_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def format_cell(value: object) -> str:
    """Format `value` for display, with about four significant digits."""
    value = to_builtin(value)
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if 999.95 <= abs(value) < 1e15 else f"{value:.4g}"
    return escape_control_characters(format_text(value))


def to_builtin(value: object) -> object:
    """Convert a NumPy scalar to a Python scalar, and NaN to None."""
    if type(value) not in (float, int, str) and hasattr(value, "item"):
        value = value.item()
    return value if value == value else None


def format_text(value: object) -> str:
    if isinstance(value, Mapping):
        return " ".join(f"{key}={item}" for key, item in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and not isinstance(value, bool)


def abbreviate(text: str, max_length: int = MAX_NOTATION_LENGTH) -> str:
    """Shorten `text` if it exceeds `max_length`. A checksum keeps texts with the same start distinct."""
    return text if len(text) <= max_length else f"{text[: max_length * 2 // 3]}…{zlib.crc32(text.encode()) >> 12:05x}"


def apply_labels(rows: Iterable[ReadOnlyRow]) -> tuple[list[Row], list[str]]:
    """Replace families and notations by their labels, or abbreviate them. Also return a note on each notation."""
    labelled_rows = []
    notes: dict[tuple[str, str], None] = {}
    for row in rows:
        labelled = dict(row) | ({"family": row["family_label"]} if row.get("family") and "family_label" in row else {})
        for column in _NOTATION_COLUMNS:
            if isinstance(text := row.get(column), str):
                labelled[column] = (column == "algorithm" and row.get("label")) or abbreviate(text)
                if labelled[column] != text and column != "change":
                    notes[labelled[column], text] = None
        labelled_rows.append(labelled)
    return labelled_rows, [escape_control_characters(f"{label} = {text}") for label, text in notes]

"""A table of a report, and its cells on the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rtsearch.analysis.units import convert_units
from rtsearch.report.columns import find_intervals
from rtsearch.report.latex import LatexTable
from rtsearch.rows import ReadOnlyRow, Row, apply_labels, format_cell, is_number, to_builtin

MAX_ROWS_SHOWN = 400


class Cell(NamedTuple):
    text: str
    note: str


@dataclass
class Table:
    name: str
    caption: str
    rows: Sequence[ReadOnlyRow]
    columns: Sequence[str] | None = None
    """The columns to show on the page. CSV and JSON have all columns."""
    is_collapsed: bool = False
    """Whether the page shows the table collapsed. A long table is always collapsed."""
    latex: LatexTable | Sequence[str] | None = None
    """The table for a paper, or only its columns. The default is the page's columns."""
    objective: str | None = None
    """The metric in whose unit the float columns are, if the rows do not name it."""

    def get_header(self) -> list[str]:
        names = dict.fromkeys(self.columns or (name for row in self.rows for name in row if name != "label"))
        return [name for name in names if any(format_cell(row.get(name)) for row in self.rows)]

    def list_numeric_columns(self) -> list[str]:
        return [name for name in self.get_header() if any(is_number(to_builtin(row.get(name))) for row in self.rows)]

    def build_cell_rows(self) -> list[dict[str, Cell]]:
        """Return the page's rows. Interval columns become a note on their mean."""
        header = self.get_header()
        intervals = find_intervals(header)
        bounds = {name for pair in intervals.values() for name in pair}
        return [
            {name: _build_cell(row, name, intervals.get(name, ())) for name in header if name not in bounds}
            for row in self._build_display_rows()[:MAX_ROWS_SHOWN]
        ]

    def render_latex(self, *, has_label: bool = True) -> str:
        label = self.name if has_label else ""
        if isinstance(self.latex, LatexTable):
            return self.latex.render(label)
        columns = [name for name in self.get_header() if self.latex is None or name in self.latex]
        return LatexTable(self._build_display_rows(), columns, self.caption).render(label)

    def _build_display_rows(self) -> list[Row]:
        return [convert_units(row, self.objective) for row in apply_labels(self.rows)[0]]


def _build_cell(row: ReadOnlyRow, name: str, bounds: Sequence[str]) -> Cell:
    if row.get("verdict") == "same" and name == "difference":  # the reference row
        return Cell("", "")
    if row.get(name) == "same" and name.endswith("verdict"):
        return Cell("reference", "")
    note = " to ".join(filter(None, (format_cell(row.get(column)) for column in bounds)))
    return Cell(format_cell(row.get(name)), f"({note})" if note else "")

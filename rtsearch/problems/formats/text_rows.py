"""Parsing of text files whose rows are numbers, and of tables as spreadsheets and pandas write them."""

import csv
import math
import re
from collections.abc import Iterator
from io import StringIO
from itertools import compress
from typing import NamedTuple

import numpy as np

from blocks.domains.base import Floats
from blocks.errors import InputError
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File
from rtsearch.problems.limits import MAX_TABLE_BYTES

DELIMITERS = "\t;|,"
"""In order of precedence: a comma may be a decimal separator."""
MAX_TITLE_ROWS = 50
_DELIMITER_SAMPLE_SIZE = 50
_BRACKETED_ROW = re.compile(r"^[(\[](.*)[)\]],?$")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_TRAILING_COMMENT = re.compile(r"(?<=[\d)\]])\s*+#.*")
_QUOTED_FIELD = re.compile(r'"[^"]*"')
_GROUPED_INTEGER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NUMBER_TRANSLATION = str.maketrans({",": ".", "\N{MINUS SIGN}": "-"})


class TextRow(NamedTuple):
    line_number: int
    fields: list[str]

    def build_error(self, expected: str) -> InputError:
        return InputError(f"line {self.line_number}: expected {expected}, got {' '.join(self.fields)[:60]!r}")


class Table(NamedTuple):
    """The non-empty rows and columns of a delimited text file. All rows have the same length."""

    rows: list[TextRow]
    delimiter: str

    def split_header(self) -> tuple[list[str], Table]:
        """Return the lower-case column names, if any, and the data rows.

        A row is data if it starts with a number, or has a number and is as full as the last row. So a data row with an
        invalid field is not skipped as a title.
        """
        for index, row in enumerate(self.rows[:MAX_TITLE_ROWS]):
            fields = list(filter(None, row.fields))
            is_full = len(fields) >= sum(map(bool, self.rows[-1].fields))
            is_pandas_header = row.fields == ["", *map(str, range(len(row.fields) - 1))]
            if any(map(is_number, fields if is_full else fields[:1])) and not is_pandas_header:
                header = self.rows[index - 1].fields if index else []
                return [name.lower() for name in header], self._replace(rows=self.rows[index:])
        raise self.rows[0].build_error("rows of numbers")

    def find_named_columns(self, *patterns: str) -> tuple[list[str], list[int], Table] | None:
        """Find the first row that has a name for each regular expression in `patterns`.

        Returns:
            Its lower-case names, the column of each pattern, and the rows below it. None if there is no such row.
        """
        for index, row in enumerate(self.rows[:MAX_TITLE_ROWS]):
            header = [name.lower() for name in row.fields]
            if all(matches := [match_columns(header, pattern) for pattern in patterns]):
                for columns in matches:
                    if len(columns) > 1:
                        names = " and ".join(repr(row.fields[column]) for column in columns)
                        raise InputError(f"line {row.line_number}: the columns {names} are ambiguous; rename one")
                return header, [columns[0] for columns in matches], self._replace(rows=self.rows[index + 1 :])
        return None

    def parse_numbers(self, columns: list[int], expected: str) -> Floats:
        """Return the values of `columns`, a row for each row. `expected` describes a row in error messages."""
        fields = [row.fields[column] for row in self.rows for column in columns]
        if comma_fields := [field for field in fields if "," in field]:
            may_be_grouped = self.delimiter != ";" and all(map(_GROUPED_INTEGER.fullmatch, comma_fields))
            if may_be_grouped or (all(map(is_number, fields)) and any("." in field for field in fields)):
                row = self.rows[fields.index(comma_fields[0]) // len(columns)]
                raise InputError(
                    f"line {row.line_number}: the comma in {comma_fields[0][:30]!r} may separate decimals or "
                    "thousands; write all numbers with a decimal point and no thousands separator"
                )
        values = np.array([parse_number(field) for field in fields]).reshape(-1, len(columns))
        if (is_invalid := np.isnan(values).any(axis=1)).any():
            raise self.rows[is_invalid.argmax()].build_error(expected)
        return values


def read_table(file: File) -> Table:
    """Read a table whose delimiter is one of `DELIMITERS` or whitespace. Short rows are padded with empty fields."""
    return parse_table(read_text(file, MAX_TABLE_BYTES))


def parse_table(text: str) -> Table:
    lines = [
        (line_number, _BRACKETED_ROW.sub(r"\1", _TRAILING_COMMENT.sub("", line) if "#" in line else line))
        for line_number, line in _iter_content_lines(text, min_field_count=2)
    ]
    sample = [_QUOTED_FIELD.sub("", line) for _, line in lines[-_DELIMITER_SAMPLE_SIZE:]]
    delimiter = next(
        (item for item in DELIMITERS if 2 * sum(item in line.strip() for line in sample) > len(sample)), " "
    )
    texts = (" ".join(line.split()) if delimiter == " " else line for _, line in lines)
    reader, rows = csv.reader(texts, delimiter=delimiter, skipinitialspace=True), []
    for record in reader:
        if any(fields := [field.strip() for field in record]):
            rows.append(TextRow(lines[reader.line_num - 1][0], fields))
    if not rows:
        raise InputError("the file contains no rows")
    longest = max(rows, key=lambda row: len(row.fields))
    if len(rows) * len(longest.fields) > 4 * len(text) + 10_000:
        raise longest.build_error("as many fields as in the other rows")
    for row in rows:
        row.fields.extend([""] * (len(longest.fields) - len(row.fields)))
    is_used = [any(row.fields[column] for row in rows) for column in range(len(longest.fields))]
    if not all(is_used):
        rows = [TextRow(row.line_number, list(compress(row.fields, is_used))) for row in rows]
    return Table(rows, delimiter)


def match_columns(header: list[str], pattern: str) -> list[int]:
    """Return the columns whose name matches `pattern`, ignoring separators and a unit in brackets."""
    names = (re.sub(r"[(\[].*|[\W_]", "", name) for name in header)
    return [column for column, name in enumerate(names) if re.fullmatch(pattern, name)]


def read_rows(file: File, min_field_count: int) -> list[TextRow]:
    """Return the non-empty rows of a file of integers, split at every delimiter, without # comments."""
    lines = _iter_content_lines(read_text(file, MAX_TABLE_BYTES), min_field_count)
    return [TextRow(number, fields) for number, line in lines if (fields := _split_fields(line.partition("#")[0]))]


def parse_number(field: str) -> float:
    """Return the value of `field`, which may have a decimal comma, or NaN if it is not a number."""
    try:
        return float(field.translate(_NUMBER_TRANSLATION) if "," in field or not field.isascii() else field)
    except ValueError:
        return math.nan


def is_number(field: str) -> bool:
    return not math.isnan(parse_number(field))


def _iter_content_lines(text: str, min_field_count: int) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each line that is neither blank nor a # comment.

    Raises:
        InputError: A comment line consists of at least `min_field_count` numbers, so it may be a data row.
    """
    for line_number, line in enumerate(StringIO(text), 1):
        line = line.strip(" \n")
        content, marker, comment = line.partition("#")
        if not marker or _split_fields(content):
            if line.strip():
                yield line_number, line
        elif _is_data_row(marker + comment, min_field_count):
            raise InputError(
                f"line {line_number}: {line[:60]!r} starts with # but contains data; remove the # to use "
                "the row, or to skip it, delete the line or put a word after the #, as in '# skip 1 2 3'"
            )


def _split_fields(text: str) -> list[str]:
    return re.findall(r'[^\s,;|"]+', _BRACKETED_ROW.sub(r"\1", text.strip()))


def _is_data_row(comment: str, min_field_count: int) -> bool:
    """Return whether a line that starts with # contains only numbers, after an optional label such as `#12:`."""
    text = re.sub(r"^#(?=\w*?\d)[^\s,;]*+(?=[\s,;])", "0", _SPREADSHEET_ERROR.sub("0", comment))
    fields = _split_fields(text.lstrip("# \t").partition("#")[0])
    return len(fields) >= min_field_count and all(map(is_number, fields))

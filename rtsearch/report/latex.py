"""LaTeX tables and figure floats that fit a two-column page. They need only booktabs and graphicx."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import NamedTuple

from rtsearch.report.columns import find_intervals, format_header
from rtsearch.rows import ReadOnlyRow, format_cell, is_number, to_builtin

# In points. The widths are those of the two-column article class, which is narrower than conference styles.
COLUMN_WIDTH, PAGE_WIDTH, CHARACTER_WIDTH, CELL_PADDING = 229, 469, 4.8, 8
MIN_WRAP_WIDTH = 64
MAX_ROWS_PER_FLOAT = 40
MAX_DECIMALS = 4

_FLOAT_SWITCH = (
    "% A float with a caption or, inside another float or a box, only the tabular.",
    r"\ifinner\def\asfloat#1{}\else\def\asfloat#1{#1}\fi",
)
_GREEK_PATTERN = re.compile("[α-ξπρσ-ω]")
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # after \\, LaTeX would parse these as options
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "…": r"\ldots{}", "−": "$-$"}
    | {"∞": r"$\infty$", "µ": r"$\mu$", "×": r"$\times$", "·": r"$\cdot$", "†": r"$\dagger$", "‡": r"$^\ddagger$"}
    | {"§": r"\textsuperscript{\S}", "¶": r"\textsuperscript{\P}"}
)


class _Column(NamedTuple):
    header: list[str]
    """The lines of the header, unescaped."""
    cells: list[str]
    width: float
    is_numeric: bool


@dataclass(frozen=True)
class LatexTable:
    """A booktabs table. It is a float if it has a caption, and otherwise a bare `tabular`."""

    rows: Sequence[ReadOnlyRow]
    columns: Sequence[str]
    caption: str = ""
    score_columns: Mapping[str, str] = field(default_factory=dict)
    """The columns whose lowest value is bold, each with the column of its verdict, which adds a significance mark."""

    def render(self, name: str = "") -> str:
        """Return the LaTeX source. The float's label is `tab:NAME`."""
        columns = list(self._iter_columns())
        if not self.caption:
            return _join_lines(_iter_tabular_lines(columns, range(len(self.rows))))
        environment = "table" if _compute_width(columns) <= COLUMN_WIDTH else "table*"
        lines = list(_FLOAT_SWITCH)
        for index, row_indices in enumerate(batched(range(len(self.rows)), _count_rows(columns), strict=False)):
            caption = [r"\caption{Continued.}"] if index else _format_caption(self.caption, name and f"tab:{name}")
            lines.append(rf"\asfloat{{\begin{{{environment}}}[tbp]\centering\small\setlength{{\tabcolsep}}{{4pt}}}}%")
            lines += _iter_tabular_lines(columns, row_indices)
            lines += [r"\asfloat{%", *caption, rf"\end{{{environment}}}}}%"]
        return _join_lines(lines)

    def _iter_columns(self) -> Iterator[_Column]:
        intervals = find_intervals(self.columns)
        bounds = {name for pair in intervals.values() for name in pair}
        for name in (name for name in self.columns if name not in bounds):
            values = [to_builtin(row.get(name)) for row in self.rows]
            if not any(map(is_number, values)):
                texts = list(map(format_cell, values))
                yield _build_column(format_header(name), texts, list(map(escape_latex, texts)), is_numeric=False)
                continue
            decimals = 3 if name == "p_value" else _choose_decimals(values)
            texts = [_format_number(value, decimals) for value in values]
            if name == "p_value":
                texts = ["<0.001" if text == "0.000" else text for text in texts]
            cells = list(map(_typeset_number, texts))
            if name in self.score_columns:
                cells = self._mark_scores(name, texts, cells)
            yield _build_column(format_header(name), texts, cells, is_numeric=True)
            if name in intervals:
                yield self._build_interval_column(intervals[name], decimals)

    def _mark_scores(self, name: str, texts: list[str], cells: list[str]) -> list[str]:
        """Make the lowest eligible value bold, with those that round to it. The marks have no width."""
        eligible = [index for index, row in enumerate(self.rows) if is_eligible(row) and texts[index]]
        best = min(eligible, key=lambda index: self.rows[index][name], default=None)
        return [
            (rf"\textbf{{{cell}}}" if best is not None and index in eligible and texts[index] == texts[best] else cell)
            + r"\rlap{$^\dagger$}" * is_significant(row.get(self.score_columns[name]))
            for index, (row, cell) in enumerate(zip(self.rows, cells, strict=True))
        ]

    def _build_interval_column(self, names: tuple[str, str], decimals: int | None) -> _Column:
        pairs = [[_format_number(to_builtin(row.get(name)), decimals) for name in names] for row in self.rows]
        texts = [f"[{low}, {high}]" if low else "" for low, high in pairs]
        longest = _typeset_number(max((high for _, high in pairs), key=len, default=""))
        template = r"{{[}}{}, \hphantom{{{}}}\llap{{{}}}{{]}}"  # the upper bounds are right-aligned
        cells = [low and template.format(_typeset_number(low), longest, _typeset_number(high)) for low, high in pairs]
        return _build_column("95% interval", texts, cells, is_numeric=True)


def is_eligible(row: ReadOnlyRow) -> bool:
    return not row.get("loops") and row.get("keeps_constraints", True)


def is_significant(verdict: str | None) -> bool:
    return verdict not in (None, "same", "undecided")


def escape_latex(text: str) -> str:
    """Escape `text`, so that pdfLaTeX prints it literally."""

    def name_letter(match: re.Match[str]) -> str:
        return "$\\" + unicodedata.name(match[0]).split()[-1].lower().replace("lamda", "lambda") + "$"

    return _GREEK_PATTERN.sub(name_letter, text.translate(_ESCAPES))


def render_figure_float(name: str, caption: str, *, spans_page: bool) -> str:
    """Return a float for the file `NAME.pdf`, with the label `fig:NAME`."""
    environment = "figure*" if spans_page else "figure"
    graphic = rf"\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]{{{name}.pdf}}"
    opening = [rf"\begin{{{environment}}}[tbp]", r"\centering", graphic]
    return _join_lines([*opening, *_format_caption(caption, f"fig:{name}"), rf"\end{{{environment}}}"])


def render_document(title: str, paragraphs: Sequence[str], float_names: Sequence[str]) -> str:
    """Return a two-column document that inputs the file `NAME.tex` of each float."""
    lines = [r"\documentclass[twocolumn]{article}", r"\usepackage{booktabs,graphicx}", r"\extrafloats{500}"]
    lines += [
        rf"\title{{{escape_latex(format_cell(title))}}}\author{{}}\date{{}}",
        r"\begin{document}",
        r"\maketitle\sloppy",
    ]
    lines += [_allow_breaks(escape_latex(text)) + "\n" for text in paragraphs]
    return _join_lines([*lines, *(rf"\input{{{name}.tex}}" for name in float_names), r"\end{document}"])


def _format_caption(caption: str, label: str) -> list[str]:
    return [rf"\caption{{{_allow_breaks(escape_latex(caption))}}}", *([rf"\label{{{label}}}"] if label else [])]


def _allow_breaks(escaped: str) -> str:
    """Allow a line break after the operators of a notation, which has no spaces."""
    return re.sub(r"([+/]|,(?![\d ]))", r"\1\\allowbreak{}", escaped)


def _join_lines(lines: Iterator[str] | list[str]) -> str:
    return "".join(line + "\n" for line in lines)


def _choose_decimals(values: Sequence[object]) -> int | None:
    """Return the decimals that give the smallest value three significant digits, or None if it needs an exponent."""
    numbers = [abs(value) for value in values if isinstance(value, int | float) and 0 < abs(value) < math.inf]
    if numbers and not (max(numbers) >= 10**-MAX_DECIMALS and max(numbers) < 1e12):
        return None
    if all(number == int(number) for number in numbers):
        return 0
    return max(0, min(2 - math.floor(math.log10(min(numbers))), 4 - math.floor(math.log10(max(numbers))), MAX_DECIMALS))


def _format_number(value: object, decimals: int | None) -> str:
    return f"{value:z,.{decimals}f}" if is_number(value) and decimals is not None else format_cell(value)


def _typeset_number(text: str) -> str:
    if match := re.fullmatch(r"(-?[\d.]+)e([+-]\d+)", text):
        return rf"${match[1]}\times10^{{{int(match[2])}}}$"
    return escape_latex(text.replace("-", "−").replace("inf", "∞"))


def _build_column(header: str, texts: list[str], cells: list[str], *, is_numeric: bool) -> _Column:
    length = max(map(len, texts), default=0)
    header_lines = textwrap.wrap(header, max(length, 13), break_long_words=False, break_on_hyphens=False)
    return _Column(header_lines, cells, CHARACTER_WIDTH * max([length, *map(len, header_lines)]), is_numeric)


def _compute_width(columns: Sequence[_Column]) -> float:
    return sum(column.width + CELL_PADDING for column in columns)


def _compute_wrap_width(columns: Sequence[_Column]) -> int:
    """Return the largest width of a text column with which `columns` fit the page."""
    for width in range(PAGE_WIDTH, MIN_WRAP_WIDTH, -4):
        narrowed = [
            column if column.is_numeric else column._replace(width=min(column.width, width)) for column in columns
        ]
        if _compute_width(narrowed) <= PAGE_WIDTH:
            return width
    return MIN_WRAP_WIDTH


def _count_rows(columns: Sequence[_Column]) -> int:
    """Return the number of rows that fit one float."""
    text_width = max((column.width for column in columns if not column.is_numeric), default=1)
    return max(1, MAX_ROWS_PER_FLOAT // math.ceil(text_width / _compute_wrap_width(columns) or 1))


def _iter_tabular_lines(columns: Sequence[_Column], row_indices: Sequence[int]) -> Iterator[str]:
    wrap_width = _compute_wrap_width(columns)
    alignments, headers, bodies = [], [], []
    for column in columns:
        is_wrapped = not column.is_numeric and column.width > wrap_width
        side = "r" if column.is_numeric else "l"
        alignments.append(f"p{{{wrap_width}pt}}" if is_wrapped else side)
        header = r" \\ ".join(map(escape_latex, column.header))
        headers.append(
            rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{header}\end{{tabular}}" if column.header[1:] else header
        )
        wrapped = [rf"{{\raggedright {_allow_breaks(cell)}\par}}\vspace{{-2ex}}" for cell in column.cells]
        bodies.append(wrapped if is_wrapped else column.cells)
    yield from (rf"\begin{{tabular}}{{{''.join(alignments)}}}", r"\toprule", " & ".join(headers) + r" \\", r"\midrule")
    yield from (" & ".join(cells[index] for cells in bodies) + r" \\" for index in row_indices)
    yield from (r"\bottomrule", r"\end{tabular}")

"""The data model of a report, and its output as HTML, figures and tables."""

import base64
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from markupsafe import Markup
from matplotlib.figure import Figure

from blocks.errors import InputError, check_choice, format_suggestion
from rtsearch.report.columns import format_header
from rtsearch.report.latex import render_document, render_figure_float
from rtsearch.report.output_paths import check_suffix
from rtsearch.report.style import COLUMN_INCHES, FIGURE_FORMATS, Palette, encode_figure, use_report_style
from rtsearch.report.table import Table
from rtsearch.report.tables import render
from rtsearch.rows import ReadOnlyRow, format_cell

TABLE_SUFFIXES = {"csv": "csv", "json": "json", "latex": "tex"}
MAX_EXPANDED_ROWS = 25


@dataclass
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass
class Listing:
    text: str


type Part = str | Plot | Table | Listing


@dataclass
class Section:
    title: str
    parts: list[Part]


@dataclass
class Chapter:
    """The results for one group of problems."""

    title: str
    summary: str
    sections: list[Section]


@dataclass
class Report:
    """A study's report, as `rtsearch.load_report` returns it."""

    title: str
    summary: str
    warnings: list[str] = field(default_factory=list)
    chapters: list[Chapter] = field(default_factory=list)
    appendix: list[Section] = field(default_factory=list)
    palette: Palette = field(default_factory=Palette)

    def __post_init__(self) -> None:
        """Give each figure and table a name that is a valid file name, and unique within its type."""
        used_names: set[tuple[type, str]] = set()
        for prefix, part in self._iter_named_parts():
            stem = part.name = "-".join(re.findall("[a-z0-9]+", f"{prefix[:60]} {part.name[:80]}".lower()))
            copy_count = 1
            while (type(part), part.name) in used_names:
                copy_count += 1
                part.name = f"{stem}-{copy_count}"
            used_names.add((type(part), part.name))

    def figure(self, name: str) -> Figure:
        """Draw one figure.

        Args:
            name: The name in brackets at the end of the figure's caption.

        Returns:
            A new Matplotlib figure.

        Raises:
            InputError: If the report has no such figure.
        """
        with use_report_style(self.palette):
            return self._find_part(Plot, name).draw()

    def table(self, name: str) -> Sequence[ReadOnlyRow]:
        """Return the rows of one table.

        Args:
            name: The name in brackets at the end of the table's caption.

        Returns:
            A mapping from column name to value for each row.

        Raises:
            InputError: If the report has no such table.
        """
        return self._find_part(Table, name).rows

    def render_html(self) -> str:
        """Return the report as a self-contained HTML page."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader("rtsearch.report", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {"cell": format_cell, "image": _encode_data_uri, "breakable": _insert_word_breaks}
        environment.filters |= {"header": format_header, "kind": lambda part: type(part).__name__}
        with use_report_style(self.palette):
            return environment.get_template("page.html").render(report=self, max_expanded_rows=MAX_EXPANDED_ROWS)

    def save(self, out: str | Path) -> None:
        """Write the report as one self-contained HTML file.

        Args:
            out: The output path, ending in .html or .htm.

        Raises:
            InputError: If `out` has another suffix, or its directory does not exist.
        """
        check_suffix(Path(out), ["html", "htm"])
        Path(out).write_text(self.render_html(), encoding="utf-8")

    def save_figures(self, output_directory: str | Path, format: str = "pdf") -> list[Path]:
        """Write each figure to a file, at the width of one or both columns of a paper.

        Args:
            output_directory: Created if it does not exist.
            format: "pdf", "svg" or "png".

        Returns:
            The paths of the files.

        Raises:
            InputError: If `format` is unknown.
        """
        check_choice("figure format", format, FIGURE_FORMATS)
        with use_report_style(self.palette, is_print=True):
            files = {f"{plot.name}.{format}": encode_figure(plot.draw(), format) for plot in self._list_parts(Plot)}
        return _write_files(Path(output_directory), files)

    def save_tables(self, output_directory: str | Path, format: str = "csv") -> list[Path]:
        """Write each table to a file.

        Args:
            output_directory: Created if it does not exist.
            format: "csv", "json" or "latex".

        Returns:
            The paths of the files.

        Raises:
            InputError: If `format` is unknown.
        """
        check_choice("table format", format, TABLE_SUFFIXES)
        files = {
            f"{table.name}.{TABLE_SUFFIXES[format]}": (
                table.render_latex() if format == "latex" else render(table.rows, format)
            ).encode()
            for table in self._list_parts(Table)
        }
        return _write_files(Path(output_directory), files)

    def save_paper(self, output_directory: str | Path) -> list[Path]:
        """Write the tables and figures as LaTeX floats, and `main.tex`, a two-column document that includes them.

        Args:
            output_directory: Created if it does not exist.

        Returns:
            The paths of the files: `NAME.tex` for a table, and `NAME.pdf` and `NAME-figure.tex` for a figure.
        """
        files, sources, included = {}, {}, []
        with use_report_style(self.palette, is_print=True):
            for _, part in self._iter_named_parts():
                if isinstance(part, Table):
                    sources[part.name] = part.render_latex()
                    included += [] if part.is_collapsed else [part.name]
                    continue
                figure, name = part.draw(), f"{part.name}-figure"
                files[f"{part.name}.pdf"] = encode_figure(figure, "pdf")
                sources[name] = render_figure_float(
                    part.name, part.caption, spans_page=figure.get_figwidth() > COLUMN_INCHES
                )
                included.append(name)
        paragraphs = [": ".join(filter(None, [chapter.title, chapter.summary])) for chapter in self.chapters]
        sources["main"] = render_document(self.title, [*self.warnings, *paragraphs, self.summary], included)
        return _write_files(
            Path(output_directory), files | {f"{name}.tex": text.encode() for name, text in sources.items()}
        )

    def _iter_named_parts(self) -> Iterator[tuple[str, Plot | Table]]:
        for chapter in [*self.chapters, Chapter("", "", self.appendix)]:
            parts = (part for section in chapter.sections for part in section.parts)
            yield from ((chapter.title, part) for part in parts if isinstance(part, Plot | Table))

    def _list_parts[Named: (Plot, Table)](self, kind: type[Named]) -> list[Named]:
        return [part for _, part in self._iter_named_parts() if isinstance(part, kind)]

    def _find_part[Named: (Plot, Table)](self, kind: type[Named], name: str) -> Named:
        parts = {part.name: part for part in self._list_parts(kind)}
        if name not in parts:
            raise InputError(
                f"the report has no {kind.__name__.lower()} named {name!r}; {format_suggestion(name, parts)}"
            )
        return parts[name]


def _insert_word_breaks(text: str) -> Markup:
    """Insert optional line breaks between the blocks and arguments of a notation."""
    return Markup("<wbr>").join(re.split(r"(?<=\))(?=\+)|(?<=,)(?=[a-z])", text))


def _encode_data_uri(plot: Plot) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(encode_figure(plot.draw(), "svg")).decode()


def _write_files(output_directory: Path, files: Mapping[str, bytes]) -> list[Path]:
    output_directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (output_directory / name).write_bytes(content)
    return [output_directory / name for name in files]

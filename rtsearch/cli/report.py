"""`rtsearch report`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import StudyOptions, expand_option_groups
from rtsearch.cli.output import print_message
lazy from blocks.errors import format_count
lazy from rtsearch.definition.loader import parse_overrides


class FigureFormat(StrEnum):
    pdf = "pdf"
    svg = "svg"
    png = "png"


class FileFormat(StrEnum):
    csv = "csv"
    json = "json"
    latex = "latex"


@expand_option_groups
def write_report(
    study_options: StudyOptions,
    out: Annotated[Path, Option(metavar="FILE.html", help="The page to write.")] = Path("report.html"),
    figures: Annotated[
        Path | None, Option(metavar="DIRECTORY", help="Also save every figure in this directory.")
    ] = None,
    figure_format: Annotated[FigureFormat, Option(case_sensitive=False, help="For --figures.")] = FigureFormat.pdf,
    tables: Annotated[Path | None, Option(metavar="DIRECTORY", help="Also save every table in this directory.")] = None,
    format: Annotated[FileFormat, Option(case_sensitive=False, help="For --tables.")] = FileFormat.csv,
    paper: Annotated[
        Path | None, Option(metavar="DIRECTORY", help="Also save LaTeX floats, and a two-column main.tex, here.")
    ] = None,
    budget: Annotated[
        list[float] | None,
        Option(metavar="MICROSECONDS", help="Find the largest lookahead that fits this frame budget. Repeatable."),
    ] = None,
    as_stored: options.AsStored = False,
) -> None:
    """Write a study's results as one HTML file, and save its figures and tables."""
    report = rtsearch.load_report(
        study_options.study,
        study_options.db,
        overrides=parse_overrides(study_options.overrides or []),
        budgets=budget or (),
        as_stored=as_stored,
    )
    report.save(out)
    for warning in report.warnings:
        print_message(warning)
    print_message(f"wrote {out}")
    if paper:
        print_message(f"wrote {format_count(len(report.save_paper(paper)), 'file')} to {paper}; compile main.tex there")
    if figures:
        print_message(
            f"wrote {format_count(len(report.save_figures(figures, figure_format.value)), 'figure')} to {figures}"
        )
    if tables:
        print_message(f"wrote {format_count(len(report.save_tables(tables, format.value)), 'table')} to {tables}")

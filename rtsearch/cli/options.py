"""Arguments and options that several commands share. A command sets the default: `db: Db = DEFAULT_DB`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

lazy from blocks.plugins.loader import load_plugin
lazy from rtsearch.store.address import parse_address


class TableFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    latex = "latex"


DEFAULT_DB = "rtsearch.db"


def check_db(address: str) -> str:
    """Validate `address` during parsing, or the rest of an unquoted `--db host=… password=…` would be echoed."""
    parse_address(address)
    return address


Format = Annotated[TableFormat, Option("--format", case_sensitive=False, help="The output format.")]

PerProblem = Annotated[bool, Option("--per-problem", help="Print a row for each algorithm and problem.")]
Pairwise = Annotated[bool, Option("--pairwise", help="Print all pairwise comparisons, under one correction.")]
AsStored = Annotated[
    bool, Option("--stored", help="Show the stored study even if the file, its problems or its code have changed.")
]
Db = Annotated[str, Option("--db", metavar="PATH|URL", callback=check_db, help="A SQLite file or a SQLAlchemy URL.")]

Workers = Annotated[int | None, Option("--workers", min=1, help="Thread count. [default: all available cores]")]
Cluster = Annotated[str | None, Option("--cluster", metavar="ADDRESS", help="Compute on this Dask scheduler.")]
Plugins = Annotated[
    list[Path] | None, Option("--plugin", metavar="FILE.py", help="Run this file, and use its blocks and domains.")
]

Algorithms = Annotated[list[str], Argument(metavar="ALGORITHM...", help="Such as LRTA or 'median(7*c+h)+E'.")]
Sources = Annotated[
    list[str],
    Option(
        "--problems",
        metavar="SOURCE",
        help="An installed set, a scenario, map, directory or zip, or a generator. Repeat it to combine sources.",
    ),
]
Moves = Annotated[str, Option("--moves", metavar="RULE", help="octile, octile-cut or cardinal.")]
GoalPeriod = Annotated[
    int | None, Option(min=2, metavar="N", help="The goal moves once in every N moves of the agent.")
]


def load_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        load_plugin(path)

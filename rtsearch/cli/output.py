"""Results go to standard output. Messages and progress go to standard error."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

lazy from rich import progress
lazy from rich.console import Console

from rtsearch.progress import Progress
from rtsearch.rows import escape_control_characters
lazy from rtsearch.report.table import Table
lazy from rtsearch.report.tables import iter_lines


def print_message(text: str) -> None:
    print(*map(escape_control_characters, text.split("\n")), sep="\n", file=sys.stderr)


def print_table(rows: Iterable[Mapping[str, Any]], format: str, summary_columns: Sequence[str] | None = None) -> None:
    """Print `rows`. `summary_columns` limits a table or LaTeX; CSV and JSON always have all columns."""
    sys.stdout.writelines(iter_lines(rows, format, summary_columns if format in ("table", "latex") else None))
    sys.stdout.flush()  # keep the table before later messages on standard error


def print_problem_rows(rows: Iterator[Mapping[str, Any]], format: str, metrics: Iterable[str]) -> None:
    """Print one row per run. A table shows `metrics` in addition to the main columns."""
    columns = ["held_out", "algorithm", "run", "map", "start_x", "start_y", "goal_x", "goal_y", "cost", "optimal"]
    print_table(rows, format, list(dict.fromkeys([*columns, "moves", "expansions", "episodes", "solved", *metrics])))


def print_report_tables(tables: Sequence[Table], format: str) -> None:
    """Print each of `tables` as a LaTeX float, or all their rows as one table."""
    if format == "latex":
        print(*(table.render_latex(has_label=False) for table in tables), sep="\n", end="", flush=True)
        return
    rows = [row for table in tables for row in table.rows]
    columns = [name for name in ("group", "held_out") if any(row.get(name) for row in rows)]
    columns += [name for table in tables for name in table.get_header() if not name.endswith((" low", " high"))]
    print_table(rows, format, list(dict.fromkeys(columns)))


@contextmanager
def open_progress_bar(description: str, total: float | None = None) -> Iterator[Progress]:
    """Show a progress bar with the remaining time, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda advance=0, *, note=None, **fields: None
        return

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=120,
    ) as display:
        task = display.add_task(escape_control_characters(description), total=total, note="")

        def update_progress(advance: float = 0, *, note: str | None = None, **fields: Any) -> None:
            fields |= {} if note is None else {"note": note}
            escaped_fields: dict[str, Any] = {
                key: escape_control_characters(value) if isinstance(value, str) else value
                for key, value in fields.items()
            }
            display.update(task, advance=advance, **escaped_fields)

        yield update_progress

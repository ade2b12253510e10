"""`rtsearch run`, `results`, `studies` and `new`."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import ExecutionOptions, StudyOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_problem_rows, print_table
from rtsearch.cli.validate import print_validation
from rtsearch.rows import Row
lazy from rtsearch.definition.loader import list_bundled_studies, read_definition
lazy from rtsearch.study import Study

MAX_TERMINAL_ROWS = 20


@expand_option_groups
def run_study(
    study_options: StudyOptions,
    execution: ExecutionOptions,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Search, validate the winners and print the result. An interrupted study resumes."""
    loaded_study = study_options.load_study(execution.plugins)
    with open_progress_bar("loading") as progress:
        findings = loaded_study.run(workers=execution.workers, cluster=execution.cluster, progress=progress)
    if findings.validation.rows:
        print_validation(findings.validation, format)
    else:
        loaded_study.as_stored = True  # `run` has just checked that the stored study is current
        _print_ranking(loaded_study, None, format)


@expand_option_groups
def print_results(
    study_options: StudyOptions,
    top: Annotated[
        int | None, Option(min=1, help=f"Rows for each group. [default: {MAX_TERMINAL_ROWS} in a table, else all]")
    ] = None,
    per_problem: options.PerProblem = False,
    as_stored: options.AsStored = False,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Print a study's stored ranking. This also works while the study runs."""
    study = study_options.load_study(as_stored=as_stored)
    if per_problem:
        rows = study.per_problem_rows(top or (MAX_TERMINAL_ROWS if format == "table" else None))
        print_problem_rows(rows, format, study.definition.search.objective)
    else:
        _print_ranking(study, top, format)


def _print_ranking(study: Study, top: int | None, format: str) -> None:
    if not study.stored().finished:
        print_message(f"study {study.name!r} is unfinished")
    is_truncated = top is None and format == "table"
    ranking = study.results(MAX_TERMINAL_ROWS + 1 if is_truncated else top)
    rows: list[Row] = ranking
    if is_truncated and any(row["rank"] > MAX_TERMINAL_ROWS for row in rows):
        rows = [row for row in rows if row["rank"] <= MAX_TERMINAL_ROWS]
        print_message(f"showing the best {MAX_TERMINAL_ROWS} rows; use --top N for more")
    for row in rows:
        if row["rank"] == 1 and not row.get("feasible", True):
            prefix = f"{row['group']}: " if "group" in row else ""
            print_message(f"{prefix}there is no best algorithm: each one violates search.constraints or diverges")
    print_table(rows, format, ranking.summary_columns)


def manage_studies(
    stored: Annotated[bool, Option("--stored", help="List the studies in the database.")] = False,
    delete: Annotated[
        str | None, Option(metavar="NAME", help="Delete this study, and all its results, from the database.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    format: options.Format = options.TableFormat.table,
) -> None:
    """List the bundled studies, or those in a database."""
    rows: list[Row]
    if delete is not None:
        rtsearch.delete_study(delete, db)
        print_message(f"deleted study {delete!r}")
        return
    if stored:
        rows = rtsearch.stored_studies(db)
    else:
        definitions = [read_definition(path)[0] for path in list_bundled_studies().values()]
        rows = [
            {"name": definition.name, "title": definition.title, "method": definition.search.method}
            for definition in definitions
        ]
    print_table(rows, format)


def create_study_file(
    name: Annotated[str, Argument(metavar="NAME", help="The study is written to NAME.toml.")],
    template_name: Annotated[str | None, Option("--from", metavar="STUDY", help="Copy this bundled study.")] = None,
) -> None:
    """Write a commented study file to start from."""
    template = read_definition(template_name)[1] if template_name else files("rtsearch.definition") / "template.toml"
    path = Path(name if name.lower().endswith(".toml") else f"{name}.toml")
    if path.exists():
        raise rtsearch.InputError(f"{path} exists already")
    path.write_bytes(template.read_bytes())
    # A bundled study may read a data file of the same name.
    data_path = Path(str(template)).with_suffix(".txt")
    if data_path.is_file() and not path.with_name(data_path.name).exists():
        data_path.copy_into(path.parent)
    print_message(f"wrote {path}; edit it, then: rtsearch run {path}")

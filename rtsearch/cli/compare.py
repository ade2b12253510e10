"""`rtsearch compare`."""

from typing import Annotated

from typer import Argument, Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import StudyOptions
from rtsearch.cli.output import open_progress_bar, print_message, print_report_tables, print_table
lazy from rtsearch.analysis.comparison import describe_missing_intervals
lazy from rtsearch.report.comparison_tables import build_pairs_table, build_score_table


def _check_databases(addresses: list[str] | None) -> list[str]:
    return list(map(options.check_db, addresses or ()))


def compare_studies(
    names: Annotated[
        list[str], Argument(metavar="STUDY STUDY...", help="Study files or names; the first is the reference.")
    ],
    databases: Annotated[
        list[str] | None,
        Option(
            "--db",
            metavar="PATH|URL",
            callback=_check_databases,
            help="The database of all studies, or repeated for each study.",
        ),
    ] = None,
    sources: Annotated[
        list[str] | None,
        Option("--problems", metavar="SOURCE", help="Use these problems, with the first study's moves and terrain."),
    ] = None,
    group: Annotated[str | None, Option(metavar="NAME", help="The group, in studies that have several.")] = None,
    sample: Annotated[int, Option(min=1, help="The maximum number of problems.")] = 5000,
    seed: Annotated[int, Option(min=0, max=2**62, help="For the sample and for random ties.")] = 0,
    pairwise: options.Pairwise = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Compare the winners of several studies, on problems that none of them searched."""
    databases = databases or [options.DEFAULT_DB]
    if len(databases) not in (1, len(names)):
        raise rtsearch.InputError(
            f"--db must be given once, or once for each of {len(names)} studies, got {len(databases)}"
        )
    studies = [
        StudyOptions(name, db=databases[index % len(databases)]).load_study() for index, name in enumerate(names)
    ]
    problems = None
    if sources:
        definition = studies[0].definition
        definition.load_plugins(studies[0].base)
        table = definition.groups.get(group or "", definition.problems[0])
        problems = rtsearch.load_problems(sources, moves=table.moves, terrain=table.terrain, per_map=table.per_map)
    with open_progress_bar("comparing") as progress:
        comparison = rtsearch.compare_studies(
            studies,
            problems,
            group=group,
            sample=sample,
            seed=seed,
            workers=workers,
            cluster=cluster,
            progress=progress,
        )
    rows = comparison.rows
    if pairwise:
        print_report_tables([build_pairs_table(comparison.pairs)], format)
    elif format == "latex":
        print(build_score_table(rows, rows, rows[0]).render(), end="", flush=True)
    else:
        print_table(rows, format, rows.summary_columns)
    method = f"95% intervals resample {rows[0]['resampled']}, and tests use Holm's correction."
    print_message(f"Scored on {rows[0]['held_out_label']}. {describe_missing_intervals(rows) or method}")

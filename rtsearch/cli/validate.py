"""`rtsearch validate`."""

from typing import Annotated

from typer import Argument, Option

from rtsearch.cli import options
from rtsearch.cli.option_groups import ExecutionOptions, StudyOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_problem_rows, print_report_tables, print_table
lazy from blocks import InputError
lazy from rtsearch.analysis.validation.result import Validation
lazy from rtsearch.report.comparison_tables import build_families_table, build_pairs_table, build_validation_table


@expand_option_groups
def validate_study(
    study_options: StudyOptions,
    others: Annotated[list[str] | None, Argument(metavar="ALGORITHM...", help="More algorithms to compare.")] = None,
    *,
    families: Annotated[bool, Option("--families", help="Print the table of families by held-out sets.")] = False,
    pairwise: options.Pairwise = False,
    per_problem: options.PerProblem = False,
    execution: ExecutionOptions,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Evaluate a study's finalists, and any other named algorithms, on held-out problems."""
    if families + pairwise + per_problem > 1:
        raise InputError("--families, --pairwise and --per-problem each select a table; pass only one")
    study = study_options.load_study(execution.plugins)
    with open_progress_bar("validating") as progress:
        validation = study.validate(
            others or [], workers=execution.workers, cluster=execution.cluster, progress=progress
        )
    if not validation.rows:
        raise InputError(
            f"{study_options.study}: nothing to validate: it has no finished trial, or validation.on is empty "
            "(try --set validation.on=fresh)"
        )
    if per_problem:
        study.as_stored = True  # `validate` has just checked that the stored study is current
        print_problem_rows(study.per_problem_rows(held_out=True), format, study.definition.search.objective)
    elif families:
        groups = dict.fromkeys(held_out["group"] for held_out in validation.sets)
        print_report_tables([build_families_table(validation, group) for group in groups], format)
    elif pairwise:
        if not validation.pairs:
            raise InputError("--pairwise needs at least two families or baselines; name more algorithms")
        print_report_tables(
            [build_pairs_table(pairs) for pairs in map(validation.get_pairs, validation.sets) if pairs], format
        )
    else:
        print_validation(validation, format)


def print_validation(validation: Validation, format: str) -> None:
    if format == "latex":
        print_report_tables([build_validation_table(validation, held_out) for held_out in validation.sets], format)
    else:
        print_table(validation.rows, format, validation.get_summary_columns())
    for message in validation.format_messages():
        print_message(message)

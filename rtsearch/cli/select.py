"""`rtsearch select`."""

from typing import Annotated

from typer import Option

from rtsearch.cli import options
from rtsearch.cli.option_groups import ExecutionOptions, StudyOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_table
lazy from rtsearch.analysis.comparison import describe_missing_intervals


@expand_option_groups
def fit_selector(
    study_options: StudyOptions,
    size: Annotated[int, Option(min=2, max=32, help="The maximum number of algorithms in the portfolio.")] = 4,
    train: Annotated[int, Option(min=1, help="The number of training problems for the selector.")] = 20_000,
    *,
    execution: ExecutionOptions,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Fit a model that selects an algorithm for each problem, and test it on held-out maps."""
    study = study_options.load_study(execution.plugins)
    with open_progress_bar("selecting") as progress:
        rows = study.select(
            size=size, train=train, workers=execution.workers, cluster=execution.cluster, progress=progress
        ).rows
    summary_columns = ["group"] if any(row["group"] for row in rows) else []
    summary_columns += [
        "role",
        "algorithm",
        "chosen",
        "problems",
        "maps",
        *dict.fromkeys(row["objective"] for row in rows),
    ]
    summary_columns += ["low", "high", "median", "p95", "unsolved", "cutoff"]
    print_table(rows, format, [*summary_columns, "difference", "difference_low", "difference_high", "verdict"])
    units = " or ".join(dict.fromkeys(row["resampled"] for row in rows))
    intervals = describe_missing_intervals(rows) or f"The 95% intervals resample {units}."
    print_message(f"The test maps are in the training set of neither the search nor the selector. {intervals}")
    print_message(
        "Differences are from the best single algorithm. The oracle uses each problem's best portfolio member."
    )

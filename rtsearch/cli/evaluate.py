"""`rtsearch evaluate`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import ExecutionOptions, ProblemOptions, RunOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_problem_rows, print_table
from rtsearch.rows import Row
lazy import blocks
lazy from rtsearch.analysis.comparison import describe_missing_intervals


class SamplingUnit(StrEnum):
    problems = "problems"
    maps = "maps"


@expand_option_groups
def evaluate_algorithms(
    algorithms: options.Algorithms,
    sources: options.Sources,
    problem_options: ProblemOptions,
    run_options: RunOptions,
    *,
    against: Annotated[
        str | None, Option(metavar="ALGORITHM", help="Add paired differences from this baseline, with 95% intervals.")
    ] = None,
    resample: Annotated[
        SamplingUnit, Option(help="The sampling unit for --against. Use maps to generalise to other maps.")
    ] = SamplingUnit.problems,
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="The primary metric, which --against compares. [default: suboptimality]"),
    ] = None,
    per_problem: options.PerProblem = False,
    runs: Annotated[int, Option(min=1, help="Run each problem this many times, keeping the learned h values.")] = 1,
    converge: Annotated[
        bool, Option("--converge", help="Repeat until a run learns nothing, at most --runs or else 10,000 times.")
    ] = False,
    goal_period: options.GoalPeriod = None,
    expansions_per_move: Annotated[
        float | None, Option(metavar="R", help="The planning speed, for the metric goal_achievement_time.")
    ] = None,
    timing: Annotated[bool, Option("--timing", help="Measure planning time, with one agent per thread.")] = False,
    execution: ExecutionOptions,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Run algorithms on problems, and print their scores."""
    options.load_plugins(execution.plugins)
    parsed = [blocks.parse(text) for text in algorithms]
    baseline = None if against is None else blocks.parse(against)
    if baseline is not None and baseline not in parsed:
        parsed.append(baseline)
    problems = problem_options.load_problems(sources, run_options.terrain)

    with open_progress_bar("evaluating", len(parsed) * len(problems)) as progress:
        evaluation = rtsearch.evaluate(
            parsed,
            problems,
            cutoff=run_options.cutoff,
            max_moves=run_options.max_moves,
            seed=problem_options.seed,
            metric=metric,
            runs=runs,
            converge=converge,
            goal_period=goal_period,
            expansions_per_move=expansions_per_move,
            timing=timing,
            workers=execution.workers,
            cluster=execution.cluster,
            progress=progress,
        )
    for warning in evaluation.iter_warnings():
        print_message(warning)

    if per_problem:
        print_problem_rows(evaluation.per_problem_rows(), format, [evaluation.metric])
        return
    summary_columns = [
        "algorithm",
        "name",
        "run",
        "problems",
        "skipped",
        evaluation.metric,
        "standard_error",
        "median",
        "p95",
    ]
    summary_columns += ["unsolved", "cutoff", *evaluation.list_optional_columns()]
    if baseline is None:
        rows: list[Row] = evaluation.rows()
        summary_columns += ["cost", "moves", "expansions", "episodes", "search_seconds"]
        summary_columns += ["seconds_per_episode", "seconds_per_episode_p99"]
    else:
        rows = rtsearch.compare(evaluation, baseline, resample=resample)
        summary_columns += ["difference", "difference_low", "difference_high", "p_value", "verdict"]
        summary_columns += ["more_problems"] * any(row["more_problems"] for row in rows)
        method = f"95% intervals by resampling {resample}, p-values corrected by Holm's method"
        print_message(describe_missing_intervals(rows) or f"differences from {baseline}: {method}")
    print_table(rows, format, list(dict.fromkeys(summary_columns)))

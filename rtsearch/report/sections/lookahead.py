"""A sweep's metrics and differences against lookahead, as in Kochvi 2018."""

from collections.abc import Iterator, Sequence
from functools import partial

from blocks.errors import format_count
from rtsearch.analysis.comparison import compute_differences, compute_interval, describe_missing_intervals
from rtsearch.analysis.units import get_axis_label
from rtsearch.report.document import Part, Plot
from rtsearch.report.plots import Chart, plot_charts
from rtsearch.report.sections.series import (
    AXIS_LABELS,
    DIFFERENCE_COLUMNS,
    Series,
    build_difference_curves,
    build_mean_curve,
    group_by_axis,
    is_measured,
)
from rtsearch.report.sections.timing import compute_agreed_verdicts
from rtsearch.report.table import Table
from rtsearch.rows import ReadOnlyRow

COUNTED_METRICS = (
    "cost",
    "suboptimality",
    "expansions",
    "episodes",
    "actions_per_episode",
    "increase_per_update",
    "restarts",
    "goal_achievement_time",
    "runs",
    "total_cost",
)
TIMED_METRICS = ("planning_seconds", "seconds_per_episode", "seconds_per_episode_p99", "seconds_per_action")


def build_metrics_section(series: Sequence[Series]) -> Iterator[Part]:
    for axis, members in group_by_axis(series).items():
        all_results = [result for member in members for result in member.results.values()]
        if unsolved := sum(result.unsolved for result in all_results):
            yield f"{format_count(unsolved, 'run')} did not reach the goal. Their costs are those of partial paths."
        if missing := describe_missing_intervals([compute_interval(all_results[0], "cost", None)]):
            yield missing
        metrics = [name for name in (*COUNTED_METRICS, *TIMED_METRICS) if is_measured(all_results, name)]
        for name, plot_metrics in {"metrics": COUNTED_METRICS, "planning-time": TIMED_METRICS}.items():
            charts = [
                Chart(
                    AXIS_LABELS[axis],
                    get_axis_label(metric),
                    {member.name: build_mean_curve(member, metric) for member in members},
                )
                for metric in plot_metrics
                if metric in metrics
            ]
            if charts:
                caption = "Means per problem, with 95% intervals. A ratio is a mean of per-problem ratios."
                yield Plot(f"{name}-by-{axis}", caption, partial(plot_charts, charts))
        rows = [
            {"algorithm": member.name, axis: axis_value, "problems": len(result.optimal)}
            | {"unsolved": result.unsolved, "cutoff": result.limits.cutoff}
            | {metric: result.mean(metric) for metric in metrics}
            | {f"{metric}_standard_error": result.standard_error(metric) for metric in metrics}
            for member in members
            for axis_value, result in member.results.items()
        ]
        columns = ["algorithm", axis, "unsolved", "cutoff", *(name for name in metrics if name in COUNTED_METRICS)]
        yield Table(
            f"metrics-by-{axis}",
            "The plotted means. CSV and JSON add times and standard errors.",
            rows,
            columns,
            is_collapsed=True,
        )


def build_differences_section(series: Sequence[Series]) -> Iterator[Part]:
    for axis, (reference, *others) in group_by_axis(series).items():
        metrics = (_choose_primary_metric(series), "episodes")
        rows = [row for metric in metrics for row in _build_difference_rows(others, reference, metric)]
        if not rows:
            continue
        charts = [
            Chart(
                AXIS_LABELS[axis],
                f"{metric}: difference from {reference.name}",
                build_difference_curves(rows, axis, metric),
                zero_line=True,
            )
            for metric in metrics
        ]
        caption = "Paired differences, with 95% intervals over problems. Below zero is better."
        yield Plot(f"differences-by-{axis}", caption, partial(plot_charts, charts))
        caption = f"Differences from {reference.name}. The p-values of each metric are corrected by Holm's method."
        yield Table(
            f"differences-by-{axis}",
            caption,
            rows,
            ["algorithm", "metric", axis, *DIFFERENCE_COLUMNS, "more_problems"],
            is_collapsed=True,
        )


def format_summary(series: Sequence[Series]) -> str:
    """Return sentences that compare the trajectory costs, or "" if there is nothing to compare."""
    sentences = []
    for axis, (reference, *others) in group_by_axis(series).items():
        metric = _choose_primary_metric(series)
        rows = _build_difference_rows(others, reference, metric)
        if missing := describe_missing_intervals(rows):
            sentences.append(missing)
        rows = [row for row in rows if not row["interval_needs"]]
        for other in others:
            if not (verdicts := [row["verdict"] for row in rows if row["algorithm"] == other.name]):
                continue
            sentence = f"Against {reference.name}, the {metric} of {other.name} is "
            sentence += _format_verdict_counts(verdicts, "lookaheads" if axis == "n" else "time limits")
            if axis == "n" and (verdicts := compute_agreed_verdicts(other, reference)):
                sentence += f"; at equal planning time its cost is {_format_verdict_counts(verdicts, 'times')}"
            sentences.append(sentence + ".")
    return " ".join(dict.fromkeys(sentences))


def _format_verdict_counts(verdicts: Sequence[str], point_noun: str) -> str:
    counts = {"lower": verdicts.count("better"), "higher": verdicts.count("worse")}
    significant = " and ".join(f"significantly {word} at {count}" for word, count in counts.items() if count)
    return f"{significant or 'not significantly different at any'} of {len(verdicts)} {point_noun}"


def _choose_primary_metric(series: Sequence[Series]) -> str:
    """Return "cost", as in Kochvi 2018, or "suboptimality" if runs are unsolved, because it penalises them."""
    all_results = [result for member in series for result in member.results.values()]
    return (
        "suboptimality"
        if any(result.unsolved for result in all_results) and is_measured(all_results, "suboptimality")
        else "cost"
    )


def _build_difference_rows(others: Sequence[Series], reference: Series, metric: str) -> list[ReadOnlyRow]:
    common = [
        (member, axis_value) for member in others for axis_value in member.results if axis_value in reference.results
    ]
    differences = compute_differences(
        [(member.results[axis_value], reference.results[axis_value]) for member, axis_value in common], metric, None
    )
    return [
        {"algorithm": member.name, "against": reference.name, "metric": metric, member.axis: axis_value} | difference
        for (member, axis_value), difference in zip(common, differences, strict=True)
    ]

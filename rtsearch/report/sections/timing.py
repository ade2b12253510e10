"""The section on cost against planning time in a sweep."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from rtsearch.analysis.equal_time import Sweep, build_equal_time_rows
from rtsearch.analysis.units import MICROSECONDS_PER_SECOND, get_axis_label
from rtsearch.report.document import Part, Plot
from rtsearch.report.plots import Chart, plot_charts
from rtsearch.report.sections.series import (
    DIFFERENCE_COLUMNS,
    Series,
    build_difference_curves,
    build_mean_curve,
    group_by_axis,
    is_measured,
)
from rtsearch.report.table import Table
from rtsearch.rows import ReadOnlyRow, Row


def build_timing_section(series: Sequence[Series], budgets: Sequence[float]) -> Iterator[Part]:
    if not _is_timed(series):
        return
    charts = [
        Chart(
            get_axis_label(time),
            get_axis_label("cost"),
            {
                member.name: build_mean_curve(member, "cost")._replace(x=build_mean_curve(member, time).y)
                for member in series
            },
        )
        for time in ("seconds_per_episode", "seconds_per_action")
    ]
    caption = "Each point is one lookahead. Lower and further left is better."
    yield Plot("cost-by-planning-time", caption, partial(plot_charts, charts))
    if fixed_lookahead_series := group_by_axis(series).get("n"):
        yield from _iter_equal_time_parts(fixed_lookahead_series[1:], fixed_lookahead_series[0])
        yield _build_budget_table(fixed_lookahead_series, budgets)


def compute_agreed_verdicts(subject: Series, reference: Series) -> list[str]:
    """Return each lookahead's equal-time verdict if both interpolations agree, and otherwise "undecided"."""
    verdicts_by_lookahead = defaultdict(set)
    for row in _build_interpolated_rows([subject], reference) if _is_timed([subject, reference]) else ():
        verdicts_by_lookahead[row["n"]].add(row["verdict"])
    return [verdicts.pop() if len(verdicts) == 1 else "undecided" for verdicts in verdicts_by_lookahead.values()]


def _is_timed(series: Sequence[Series]) -> bool:
    return bool(series) and all(is_measured(list(member.results.values()), "planning_seconds") for member in series)


def _build_interpolated_rows(others: Sequence[Series], reference: Series) -> list[ReadOnlyRow]:
    return [
        {"algorithm": member.name, "against": reference.name, "metric": "cost", "interpolation": interpolation}
        | row
        | {"µs_per_episode": row["seconds_per_episode"] * MICROSECONDS_PER_SECOND}
        for interpolation in ("linear", "log-log")
        for member in others
        for row in build_equal_time_rows(
            Sweep.from_results(member.results),
            Sweep.from_results(reference.results),
            logarithmic=interpolation == "log-log",
        )
    ]


def _iter_equal_time_parts(others: Sequence[Series], reference: Series) -> Iterator[Part]:
    if not (rows := _build_interpolated_rows(others, reference)):
        return
    charts = [
        Chart(
            get_axis_label("seconds_per_episode"),
            f"cost: difference from {reference.name} ({kind} interpolation)",
            curves,
            zero_line=True,
        )
        for kind in ("linear", "log-log")
        if (
            curves := build_difference_curves(
                [row for row in rows if row["interpolation"] == kind], "µs_per_episode", "cost"
            )
        )
    ]
    caption = (
        f"At equal planning time per episode, with {reference.name} interpolated between its lookaheads, and paired "
        "95% intervals. Linear interpolation is Kochvi's, and overstates the interpolated cost where lookaheads are "
        "far apart. Trust a verdict where both panels give it. Lookaheads with unsolved runs are omitted."
    )
    yield Plot("equal-time", caption, partial(plot_charts, charts))
    columns = ["algorithm", "interpolation", "n", "µs_per_episode", "cost", "reference", *DIFFERENCE_COLUMNS]
    yield Table(
        "equal-time", f"The reference is the interpolated cost of {reference.name}.", rows, columns, is_collapsed=True
    )


def _build_budget_table(series: Sequence[Series], budgets: Sequence[float]) -> Table:
    p99_times = {member.name: np.asarray(build_mean_curve(member, "seconds_per_episode_p99").y) for member in series}
    if not budgets:
        all_times = np.concatenate(list(p99_times.values()))
        round_budgets = np.outer(10.0 ** np.arange(-1, 8), [1, 2, 5]).ravel()
        budgets = round_budgets[
            np.searchsorted(round_budgets, all_times.min()) : np.searchsorted(round_budgets, all_times.max()) + 1
        ].tolist()
    rows = []
    for budget in budgets:
        for member in series:
            row: Row = {"budget_µs": budget, "algorithm": member.name, "largest_n": "none fits"}
            for (n, result), p99_time in zip(member.results.items(), p99_times[member.name], strict=True):
                if p99_time <= budget:
                    row |= {
                        "largest_n": n,
                        "p99_µs": p99_time,
                        "cost": result.mean("cost"),
                        "unsolved": result.unsolved,
                    }
            rows.append(row)
    caption = (
        "The largest lookahead tried that fits a frame budget. It fits if the 99th percentile of an episode's "
        "planning time, averaged over problems, is within the budget. Times depend on the machine that ran the study."
    )
    return Table("frame-budget", caption, rows)

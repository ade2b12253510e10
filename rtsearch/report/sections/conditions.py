"""Sections on the optional conditions of runs: goal achievement time and repeated runs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from rtsearch.analysis.validation.result import is_main_row
from rtsearch.evaluation import Result
from rtsearch.report.document import Part, Plot
from rtsearch.report.plots import Chart, Curve, plot_charts
from rtsearch.report.sections.group import GroupView
from rtsearch.report.sections.held_out import iter_interval_plot
from rtsearch.report.table import Table
from rtsearch.rows import format_cell

_GOAL_TIME = "goal_achievement_time"
_MAX_TRAINING_CURVES = 8


def build_goal_time_section(view: GroupView) -> Iterator[Part]:
    speed = view.study.definition.groups[view.name].expansions_per_move
    if speed is None or not view.validation.sets:
        return
    rows = list(filter(is_main_row, view.validation.get_rows(view.validation.sets[0])))
    if view.objective != _GOAL_TIME:
        rows = [
            row | {"objective": _GOAL_TIME, "low": row[f"{_GOAL_TIME}_low"], "high": row[f"{_GOAL_TIME}_high"]}
            for row in rows
        ]
    labels = [row["label"] for row in rows]
    caption = f"Mean time to the goal on {rows[0]['held_out_label']}, at {format_cell(speed)} expansions per move"
    yield from iter_interval_plot("goal-achievement-time", caption, labels, rows, {label: label for label in labels})
    if incomplete := [row["label"] for row in rows if row["unsolved"]]:
        yield f"Unsolved runs count only the time until they were stopped, which understates {', '.join(incomplete)}."


def build_learning_curve_section(view: GroupView) -> Iterator[Part]:
    table = view.study.definition.groups[view.name]
    if table.runs == 1 and not table.converge:
        return
    results, set_label = _load_compared_results(view)
    rows, curves = [], {}
    metric = "cost" if any(np.isnan(result.optimal).any() for result in results.values()) else "suboptimality"
    for label, result in results.items():
        scale = result.optimal if metric == "suboptimality" else 1
        means = {
            run: float(np.average(costs / scale, weights=result.weights))
            for run, costs in result.compute_learning_curve().items()
        }
        curves[label] = Curve(list(means), list(means.values()))
        rows += [{"algorithm": str(result.algorithm), "label": label, "run": run, metric: means[run]} for run in means]
    if curves:
        caption = f"Mean {metric} by run, on {set_label}. A problem keeps the cost of its last run, solved or not."
        yield Plot("learning-curve", caption, partial(plot_charts, [Chart("run", metric, curves)], 1))
        yield Table("learning-curve", "The plotted means.", rows, ["algorithm", "run", metric], is_collapsed=True)


def _load_compared_results(view: GroupView) -> tuple[dict[str, Result], str]:
    """Return the results of the validated winners and baselines, or else of the best trials, and their set's label."""
    if not view.validation.sets:
        trials = [trial for trial in view.ranking if trial.complete][:_MAX_TRAINING_CURVES]
        results = {view.labels.get_algorithm_label(trial.algorithm): view.load_result(trial) for trial in trials}
        return results, "training problems"
    held_out = view.validation.sets[0]
    rows, sample = list(filter(is_main_row, view.validation.get_rows(held_out))), view.load_sample(held_out["sample"])
    results = {row["label"]: view.store.result(view.study, sample, row["algorithm"]) for row in rows}
    return results, rows[0]["held_out_label"]

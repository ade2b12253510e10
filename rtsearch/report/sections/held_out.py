"""Sections on held-out results: validation, ablation, results per map and the Pareto front."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

import numpy as np

from blocks.errors import format_count
from rtsearch.analysis.comparison import describe_missing_intervals
from rtsearch.analysis.units import get_axis_label, get_axis_scale
from rtsearch.analysis.validation.result import is_main_row
from rtsearch.report import plots
from rtsearch.report.comparison_tables import (
    build_ablation_latex,
    build_families_table,
    build_pairs_table,
    build_validation_table,
)
from rtsearch.report.document import Part, Plot
from rtsearch.report.sections.group import GroupView
from rtsearch.report.sections.search import build_trial_table
from rtsearch.report.table import Table
from rtsearch.rows import ReadOnlyRow, abbreviate, escape_control_characters

MAX_COMPARED_ALGORITHMS = 5
MAX_PLOTTED_FINALISTS = 12
_SET_DESCRIPTIONS = {
    "rest": "problems held out before the search",
    "maps": "problems on maps held out before the search",
    "fresh": "new random problems on the training maps",
}


def build_validation_section(view: GroupView) -> Iterator[Part]:
    validation = view.validation
    if not validation.sets:
        return
    yield build_families_table(validation, view.name)
    for held_out in validation.sets:
        rows, name = validation.get_rows(held_out), held_out["name"]
        description = _SET_DESCRIPTIONS.get(name, f"problems from {name}")
        yield f"Held out: {rows[0]['problems']:,} {description} ({format_count(rows[0]['maps'], 'map')})."
        yield build_validation_table(validation, held_out)
        yield " ".join(validation.format_diagnostics(held_out))
        main_rows = list(filter(is_main_row, rows))
        if len(plotted := main_rows if len(main_rows) > 1 else rows[:MAX_PLOTTED_FINALISTS]) > 1:
            plot_name = "validation" if held_out is validation.sets[0] else f"validation {name}"
            caption = f"Means on {rows[0]['held_out_label']} ({format_count(rows[0]['problems'], 'problem')})"
            labels, series_names = [row["label"] for row in plotted], {row["label"]: row["label"] for row in main_rows}
            yield from iter_interval_plot(plot_name, caption, labels, plotted, series_names)
        if len(pairs := validation.get_pairs(held_out)) > 1:
            yield build_pairs_table(pairs, f"pairs {name}")


def build_ablation_section(view: GroupView) -> Iterator[Part]:
    ablations = [list(rows) for _, rows in groupby(view.validation.ablation, lambda row: row.get("family"))]
    for rows in ablations:
        if len(rows) < 2:
            continue
        first, last = rows[0], rows[-1]
        name = "ablation" if rows is ablations[0] else f"ablation {first['family']}"
        opening = f"From LRTA* to {last['label']}, on {first['problems']:,} held-out problems"
        changes = [first["change"], *(f"+ {abbreviate(row['change'])}" for row in rows[1:])]
        yield from iter_interval_plot(
            name, opening, changes, rows, {changes[0]: first["label"], changes[-1]: last["label"]}
        )
        columns = ["change", "algorithm", first["objective"], "low", "high", "median", "p95", "unsolved", "cutoff"]
        columns += ["difference", "difference_low", "difference_high", "verdict", "more_problems"]
        caption = "Each row is compared with the previous one. Blocks interact, so the gains depend on the order."
        yield Table(name, caption, rows, columns, latex=build_ablation_latex(rows, changes, opening))
        if missing := describe_missing_intervals(rows):
            yield missing


def build_notation_section(parts: Iterable[Part]) -> Iterator[Part]:
    """Yield the notation of each algorithm that the tables among `parts` show by a label."""
    rows = [row for part in parts if isinstance(part, Table) for row in part.rows if "label" in row]
    notations = dict.fromkeys((row["label"], row["algorithm"]) for row in rows if row["label"] != row["algorithm"])
    if notations:
        rows = [{"label": label, "notation": notation} for label, notation in notations]
        yield Table("algorithms", "The notation of each labelled algorithm.", rows, ["label", "notation"])


def build_per_map_section(view: GroupView) -> Iterator[Part]:
    if view.validation.sets:
        held_out = view.validation.sets[0]
        rows = view.validation.get_rows(held_out)
        sample_key, metric, set_description = (
            held_out["sample"],
            rows[0]["objective"],
            f"held-out problems ({held_out['name']})",
        )
        notations = [row["algorithm"] for row in rows if is_main_row(row)]
    else:
        sample_key, metric, set_description = view.ranking[0].sample, view.objective, "the training set"
        baselines = view.get_baseline_scores()
        baseline_trials = [
            trial for trial in view.ranking if trial.algorithm in baselines and trial.sample == sample_key
        ]
        notations = [trial.algorithm for trial in [view.ranking[0], *baseline_trials] if trial.complete]
    sample = view.load_sample(sample_key)
    counts = np.bincount(sample.map_index)
    if not notations or len(counts) < 2 or counts.max() < 2:
        return
    means, unsolved = {}, {}
    for notation in list(dict.fromkeys(notations))[:MAX_COMPARED_ALGORITHMS]:
        result, name = view.store.result(view.study, sample, notation), view.labels.get_algorithm_label(notation)
        means[name] = np.bincount(sample.map_index, result.values(metric)) / counts
        unsolved[name] = np.bincount(sample.map_index[~result.solved], minlength=len(counts))
    winner, *others = means
    if others:
        comparisons = (
            f"against {name}, lower on {np.sum(means[winner] < means[name]):,} "
            f"and higher on {np.sum(means[winner] > means[name]):,}"
            for name in others
        )
        yield f"The mean of {winner} on each of {len(counts):,} maps is: {'; '.join(comparisons)}."
    names = [escape_control_characters(name) for name in sample.map_names]
    label, scaled_means = get_axis_label(metric), {name: get_axis_scale(metric) * means[name] for name in means}
    caption = f"Mean {label} on each map, on {set_description}. The maps are sorted by the mean of {winner}."
    yield Plot("maps", caption, partial(plots.plot_per_map, names, scaled_means, label))
    table = [
        {"map": sample.map_names[index], "problems": counts[index], "cutoff": sample.limits.cutoff}
        | {
            column: values[index]
            for name in means
            for column, values in {name: means[name], f"unsolved by {name}": unsolved[name]}.items()
        }
        for index in np.argsort(-means[winner], kind="stable")
    ]
    yield Table(
        "maps",
        f"Mean {label} on each map, hardest first.",
        table,
        is_collapsed=True,
        latex=["map", *means],
        objective=metric,
    )


def build_pareto_section(view: GroupView) -> Iterator[Part]:
    objectives = view.objectives
    trials = [
        trial
        for trial in view.ranking
        if trial.complete and np.isfinite([trial.metrics[name] for name in objectives]).all()
    ]
    front = view.study.get_objective(view.name).get_pareto_front(trials) if len(objectives) > 1 else []
    if not front or front[0].violation:
        return
    trial_points, front_points = (
        np.array([[trial.metrics[name] for name in objectives] for trial in subset]) for subset in (trials, front)
    )
    rows = view.validation.get_rows(view.validation.sets[0]) if view.validation.sets else []
    held_out_points = (
        np.array([[row[name] for name in objectives] for row in rows if row["on_front"]]) if rows else None
    )
    yield (
        f"On the training set, {len(front):,} of {len(trials):,} algorithms are on the Pareto front."
        + (
            f" Of the {len(rows):,} in the validation table, {len(held_out_points):,} are on the held-out front."
            if held_out_points is not None
            else ""
        )
    )
    labels, scales = list(map(get_axis_label, objectives)), np.array(list(map(get_axis_scale, objectives)))
    scaled = None if held_out_points is None else held_out_points * scales
    caption = "Each pair of objectives. Lower and further left is better."
    yield Plot(
        "pareto", caption, partial(plots.plot_fronts, labels, trial_points * scales, front_points * scales, scaled)
    )
    yield build_trial_table(view, "pareto", "The Pareto front on the training set.", front, is_collapsed=True)


def iter_interval_plot(
    name: str, caption: str, names: list[str], rows: Sequence[ReadOnlyRow], series_names: Mapping[str, str]
) -> Iterator[Plot]:
    metric = rows[0]["objective"]
    means, low, high = (
        get_axis_scale(metric) * np.array([row[column] for row in rows], float) for column in (metric, "low", "high")
    )
    caption += ", with 95% intervals." if np.isfinite(low).any() else f". {describe_missing_intervals(rows)}"
    if np.isfinite(means).any():
        yield Plot(
            name, caption, partial(plots.plot_intervals, names, means, low, high, get_axis_label(metric), series_names)
        )

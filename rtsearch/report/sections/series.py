"""Detection of a sweep: a few algorithms, each at several lookaheads."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rtsearch.analysis.comparison import compute_interval
from rtsearch.analysis.effects import format_level
from rtsearch.analysis.labels import find_preset_name
from rtsearch.analysis.units import get_axis_scale
from rtsearch.evaluation import Result
from rtsearch.report.plots import Curve
from rtsearch.report.sections.group import GroupView
from rtsearch.rows import ReadOnlyRow, abbreviate
from rtsearch.store import Trial

MAX_SERIES = 8
AXIS_LABELS = {"n": "lookahead (expansions)", "time": "time limit (µs)"}
DIFFERENCE_COLUMNS = ["difference", "difference_low", "difference_high", "p_value", "verdict"]


class Series(NamedTuple):
    """One algorithm at increasing values of the parameter `axis`, all on one sample."""

    name: str
    axis: str
    results: dict[int, Result]


def find_series(view: GroupView) -> list[Series]:
    """Return the series of a sweep, whose trials differ only in lookahead, or [] if the study is not a sweep."""
    trials_by_series: dict[tuple[Any, ...], dict[Any, Trial]] = defaultdict(dict)
    for trial in view.trials:
        if trial.complete and trial.sample == view.trials[0].sample:
            axis = "time" if trial.parameters.get("time") else "n"
            other_parameters = tuple(
                (name, value) for name, value in trial.parameters.items() if name not in AXIS_LABELS
            )
            trials_by_series[trial.family, axis, other_parameters][trial.parameters.get(axis)] = trial
    swept = {key: trials for key, trials in trials_by_series.items() if len(trials) > 1 and None not in trials}
    if len(swept) > MAX_SERIES or 2 * sum(map(len, swept.values())) < sum(map(len, trials_by_series.values())):
        return []
    return [
        Series(name, axis, {axis_value: view.load_result(trials[axis_value]) for axis_value in sorted(trials)})
        for name, ((_, axis, _), trials) in zip(_build_series_names(view, swept), swept.items(), strict=True)
    ]


def _build_series_names(view: GroupView, swept: Mapping[tuple[Any, ...], Mapping[Any, Trial]]) -> list[str]:
    """Name each series by its family's label, its preset, or else its family and distinguishing parameters."""
    settings = [set(other_parameters) for _, _, other_parameters in swept]
    names: list[str] = []
    for (family, axis, other_parameters), trials in swept.items():
        distinguishing = [
            f"{key} = {abbreviate(format_level(value))}"
            for key, value in other_parameters
            if not all((key, value) in setting for setting in settings)
        ]
        label = view.labels.get_family_label(family)
        description = ", ".join(filter(None, [label, *distinguishing]))
        preset, _, arguments = (find_preset_name(trials[max(trials)].algorithm) or "").partition("(")
        name = preset if preset and "," not in arguments else description or "the algorithm"
        if label != family:
            name = label if sum(key[:2] == (family, axis) for key in swept) == 1 else description
        name += ", time-limited" if axis == "time" else ""
        names.append(f"{name} ({description})" if name in names else name)
    return names


def group_by_axis(series: Sequence[Series]) -> dict[str, list[Series]]:
    """Group `series` by axis. The first of each group is the reference: LSS-LRTA* if present, as in Kochvi 2018."""
    ordered = sorted(series, key=lambda member: not member.name.startswith("LSS-LRTA*"))
    return {axis: members for axis in AXIS_LABELS if (members := [member for member in ordered if member.axis == axis])}


def is_measured(results: Sequence[Result], metric: str) -> bool:
    means = np.array([result.mean(metric) for result in results])
    return bool(means.any() and np.isfinite(means).all())


def build_mean_curve(series: Series, metric: str) -> Curve:
    rows = [
        {"mean": result.mean(metric)} | compute_interval(result, metric, None) for result in series.results.values()
    ]
    points = np.array([[row["mean"], row["low"], row["high"]] for row in rows])
    return Curve(list(series.results), *(get_axis_scale(metric) * points.T))


def build_difference_curves(rows: Sequence[ReadOnlyRow], x: str, metric: str) -> Mapping[str, Curve]:
    points = defaultdict(list)
    for row in rows:
        if row["metric"] == metric:
            points[row["algorithm"]].append([row[name] for name in (x, *DIFFERENCE_COLUMNS[:3])])
    return {name: Curve(*np.array(values).T) for name, values in points.items()}

"""Sections on formulas: size against score, and the ablation by terms."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np

from rtsearch.analysis.comparison import describe_missing_intervals
from rtsearch.analysis.formulas import compute_size_front
from rtsearch.report import plots
from rtsearch.report.document import Part, Plot
from rtsearch.report.sections.group import GroupView
from rtsearch.report.table import Table


def build_size_section(view: GroupView) -> Iterator[Part]:
    finalists = compute_size_front(view.ranking)
    if len(finalists) < 2:
        return
    front = [finalist for finalist in finalists if finalist.is_on_front]
    points, front_points = (
        np.array([(each.node_count, view.scale * each.trial.score) for each in subset]) for subset in (finalists, front)
    )
    caption = "The finalists' formula sizes, and their scores on one training sample. Lower and further left is better."
    if np.isfinite(points).all():
        yield Plot("sizes", caption, partial(plots.plot_fronts, ["nodes", view.label], points, front_points, None))
    rows = [
        {"nodes": node_count, view.objective: trial.score, "algorithm": trial.algorithm, "family": trial.family}
        | {"label": view.labels.get_algorithm_label(trial.algorithm, trial.family)}
        for trial, node_count, _ in front
    ]
    yield Table("sizes", "The Pareto front of formula size against training score.", rows)


def build_terms_section(view: GroupView) -> Iterator[Part]:
    for index, (family, members) in enumerate(groupby(view.validation.term_ablation, lambda row: row["family"])):
        rows = list(members)
        columns = ["change", rows[0]["objective"], "low", "high", "difference", "difference_low", "difference_high"]
        caption = f"{rows[0]['label']} without each term in turn, on {rows[0]['problems']:,} held-out problems. "
        caption += "The other weights are not retuned."
        yield Table(f"terms {family}" if index else "terms", caption, rows, [*columns, "verdict"])
        if missing := describe_missing_intervals(rows):
            yield missing

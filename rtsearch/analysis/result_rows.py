"""The ranking, and the list of studies, as rows of a table."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from rtsearch.analysis.formulas import compute_size_front
from rtsearch.analysis.labels import Labels, add_caveats
from rtsearch.analysis.validation.result import Validation, load_validation
from rtsearch.evaluation.metrics import list_metrics
from rtsearch.evaluation.problem_rows import build_problem_columns, iter_problem_rows
from rtsearch.rows import Row, Rows
from rtsearch.store.records import StoredStudy
from rtsearch.store.store import Store

_NO_SIZE = {"nodes": None, "size_front": False}


def build_result_rows(store: Store, study: StoredStudy, top: int | None = None) -> Rows:
    """Return a row for each distinct algorithm, best first. `top` limits the row count of each group."""
    rows: list[Row] = []
    search, validation = study.definition.search, load_validation(store, study) or Validation()
    for group, metadata in study.groups.items():
        is_multi_objective = len(metadata["objectives"]) > 1
        ranking = store.ranking(study, None if is_multi_objective else top, group=group)
        comparable_trials = (
            [trial for trial in ranking if trial.final == ranking[0].final] if is_multi_objective else []
        )
        front = {
            id(trial) for trial in study.get_objective(group).get_pareto_front(comparable_trials) if not trial.violation
        }
        labels = build_group_labels(store, study, validation, group)
        sizes = {
            (trial.family, trial.algorithm): {"nodes": node_count, "size_front": is_on_front}
            for trial, node_count, is_on_front in compute_size_front(store.trials(study, group=group, final=True))
        }
        has_finals = any(trial.final for trial in ranking)
        for rank, trial in enumerate(ranking[:top], 1):
            rows.append(
                {
                    **({"group": group} if group else {}),
                    "rank": rank,
                    **({"family": trial.family} if trial.family else {}),
                    "algorithm": trial.algorithm,
                    **{name: trial.metrics[name] for name in [*metadata["objectives"], "suboptimality"]},
                    **({"pareto": id(trial) in front} if is_multi_objective else {}),
                    **(sizes.get((trial.family, trial.algorithm), _NO_SIZE) if sizes else {}),
                    **({"feasible": trial.violation == 0} if search.constraints else {}),
                    **{
                        name: getattr(trial, name)
                        for name in ("unsolved", "diverged", "cutoff", "problems", "complete")
                    },
                    **({"final": trial.final} if has_finals else {}),
                    "objective": ", ".join(metadata["objectives"]),
                    **trial.metrics,
                    **trial.parameters,
                    "label": labels.get_algorithm_label(trial.algorithm, trial.family),
                }
            )
    objectives = [name for group in study.groups.values() for name in group["objectives"]]
    columns = [
        "group",
        "rank",
        "family",
        "algorithm",
        *objectives,
        *search.constraints,
        "pareto",
        *_NO_SIZE,
        "feasible",
        "unsolved",
    ]
    columns += ["diverged"] * any(row["diverged"] for row in rows) + ["cutoff", "problems", "complete", "final"]
    columns += ["caveat"] * add_caveats(rows)
    return Rows(rows, list(dict.fromkeys(columns)))


def iter_training_problem_rows(store: Store, study: StoredStudy, top: int | None = None) -> Iterator[Row]:
    """Yield a row for each stored run of the `top` best algorithms of each group, on its row's sample."""
    validation = load_validation(store, study) or Validation()
    for group in study.groups:
        labels = build_group_labels(store, study, validation, group)
        for sample_key, trials in groupby(store.ranking(study, top, group=group), lambda trial: trial.sample):
            rows = [
                {"group": group, "family": trial.family, "algorithm": trial.algorithm}
                | {"label": labels.get_algorithm_label(trial.algorithm, trial.family)}
                for trial in trials
            ]
            yield from _iter_stored_problem_rows(store, study, sample_key, rows)


def iter_held_out_problem_rows(store: Store, study: StoredStudy, validation: Validation) -> Iterator[Row]:
    """Yield a row for each row of `validation` and each problem of its held-out set."""
    columns = ("group", "family", "held_out", "algorithm", "label", "role")
    for held_out in validation.sets:
        rows = [{name: row[name] for name in columns} for row in validation.get_rows(held_out)]
        yield from _iter_stored_problem_rows(store, study, held_out["sample"], rows)


def _iter_stored_problem_rows(store: Store, study: StoredStudy, sample_key: str, rows: list[Row]) -> Iterator[Row]:
    sample = store.sample(study, sample_key)
    is_integral = np.array_equal(sample.coordinates, sample.coordinates.round())
    coordinates = sample.coordinates.astype(np.int64) if is_integral else sample.coordinates
    problem_columns = build_problem_columns(sample.map_names, sample.map_index, coordinates)
    if sample.weights is not None:
        problem_columns["weight"] = sample.weights.tolist()
    metrics = list_metrics(sample.limits, sample.timing)
    for row in rows:
        yield from iter_problem_rows(store.result(study, sample, row["algorithm"]), row, problem_columns, metrics)


def build_group_labels(store: Store, study: StoredStudy, validation: Validation, group: str) -> Labels:
    """Return the labels of `group`. Without a validation, a family's winner is its top-ranked algorithm."""
    winners = validation.list_family_winners(group) or [
        (family, trial.algorithm)
        for family in study.definition.families
        for trial in store.ranking(study, 1, group=group, family=family)
        if not trial.violation
    ]
    return Labels(study.definition, winners)


def build_study_rows(store: Store) -> list[Row]:
    rows = []
    for study in store.list_studies():
        best = store.ranking(study, 1)
        rows.append(
            {
                "name": study.name,
                "title": study.definition.title,
                "method": study.definition.search.method,
                "trials": store.count_trials(study),
                "planned": study.planned_trial_count,
                "finished": study.finished,
                "started": study.runs[0]["started"] if study.runs else None,
                "best_in_search": best[0].algorithm if len(best) == 1 and not best[0].violation else None,
            }
        )
    return rows

"""The result tables of an archive, which a reproduction must equal."""

import csv
import hashlib
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched, groupby, zip_longest

import numpy as np
from numpy.typing import NDArray

from rtsearch.analysis.result_rows import iter_held_out_problem_rows
from rtsearch.analysis.validation.result import Validation, is_main_row
from rtsearch.evaluation import METRICS
from rtsearch.report.tables import render
from rtsearch.rows import Row, abbreviate
from rtsearch.store import Store, StoredStudy

RESULTS_DIRECTORY = "results"
ALGORITHMS_PER_QUERY = 256
_TIMED_FIELDS = ("seconds", "seconds_p99", "overruns", "limit_used")
_TRIAL_COLUMNS = ("group", "family", "final", "repeat", "number", "algorithm", "sample", "problems", "complete")


def render_results(store: Store, study: StoredStudy, validation: Validation) -> dict[str, str]:
    """Return the text of each result file by member name. Measured times are omitted, unless they are objectives."""
    validation_rows = [
        row | {"outcomes_sha256": _hash_outcomes(outcomes[row["algorithm"]])}
        for held_out in validation.sets
        for outcomes in [store.load_outcomes(study, held_out["sample"])]
        for row in validation.get_rows(held_out)
    ]
    main_validation = replace(validation, rows=list(filter(is_main_row, validation.rows)))
    tables = {
        "trials": list(_iter_trial_rows(store, study)),
        "validation": validation_rows,
        "pairs": validation.pairs,
        "ablation": validation.ablation,
        "validation-problems": list(map(_drop_times, iter_held_out_problem_rows(store, study, main_validation))),
    }
    return {f"{RESULTS_DIRECTORY}/{name}.csv": render(rows, "csv") for name, rows in tables.items() if rows}


def describe_difference(expected: str, actual: str) -> str:
    """Describe the first difference between two result files. Return "" if they are equal."""
    if expected == actual:
        return ""
    rows = zip_longest(*(csv.DictReader(io.StringIO(text)) for text in (expected, actual)), fillvalue={})
    for number, (expected_row, actual_row) in enumerate(rows, 1):
        for column in expected_row | actual_row:
            if (old := expected_row.get(column)) != (new := actual_row.get(column)):
                return f"row {number}: {column} was {abbreviate(str(old))}, and is now {abbreviate(str(new))}"
    return "the same values in another layout"


def _iter_trial_rows(store: Store, study: StoredStudy) -> Iterator[Row]:
    for sample, trials in groupby(store.trials(study), lambda trial: trial.sample):
        for batch in batched(trials, ALGORITHMS_PER_QUERY, strict=False):
            outcomes = store.load_outcomes(study, sample, {trial.algorithm for trial in batch})
            for trial in batch:
                row = {name: getattr(trial, name) for name in (*_TRIAL_COLUMNS, "unsolved", "diverged")}
                # The stored runs of an incomplete trial also include those of later trials.
                digest = _hash_outcomes(outcomes[trial.algorithm]) if trial.complete else None
                yield row | _drop_times(trial.metrics) | {"outcomes_sha256": digest}


def _drop_times(row: Row) -> Row:
    return {name: value for name, value in row.items() if not (name in METRICS and METRICS[name].timed)}


def _hash_outcomes(outcomes: NDArray[np.void]) -> str:
    columns = [outcomes[name].astype("<f8") for name in outcomes.dtype.names or () if name not in _TIMED_FIELDS]
    return hashlib.sha256(np.concatenate(columns, axis=None).tobytes()).hexdigest()

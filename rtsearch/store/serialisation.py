"""Converts between the store's records and table rows.

Each `*_KEYS` table maps a field to its name in the database. The values are part of the database format: after
renaming a field, change only its key here. A field that is missing from its table raises an error.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import fields

import numpy as np
from numpy.typing import NDArray

from blocks.primitives.job_records import OUTCOME
from rtsearch.evaluation import Limits
from rtsearch.rows import ReadOnlyRow, Row, to_json_value
from rtsearch.store.record_arrays import pack_records, unpack_records
from rtsearch.store.records import Sample, StoredStudy, Trial


def _build_keys(*unchanged: str, **renamed: str) -> dict[str, str]:
    return {name: name for name in unchanged} | renamed


STUDY_KEYS = _build_keys(
    *("id", "name", "file", "identity", "groups", "runs", "budget", "finished"),
    definition_data="written",
    base_directory="base",
    initial_algorithms="starts",
    planned_trial_count="planned",
)
TRIAL_KEYS = _build_keys(
    *("family", "final", "repeat", "number", "generation", "algorithm", "parameters", "sample", "problems"),
    *("complete", "unsolved", "diverged", "cutoff", "objective", "violation", "metrics", "move_count"),
    *("started", "seconds"),
    group="group_name",  # GROUP is reserved in SQL
)
OUTCOME_KEYS = _build_keys(
    *("cost", "moves", "expansions", "episodes", "visited", "increase", "restarts"),
    *("seconds", "seconds_p99", "overruns", "limit_used", "end", "overflowed"),
    *("is_unconverged", "runs", "total_cost", "goal_time"),
    *("cost_1", "cost_2", "cost_4", "cost_10", "cost_30", "cost_100", "cost_300", "cost_1000"),
)
PROBLEM_KEYS = _build_keys("key", "optimal", "weight", map_index="map", coordinates="ends")
PROBLEM = np.dtype(
    [
        ("key", np.uint64),
        ("map_index", np.int32),
        ("optimal", np.float64),
        ("coordinates", "V32"),
        ("weight", np.float64),
    ]
)


def encode_study(study: StoredStudy) -> Row:
    """Return the row of `study`, without the id, which the database assigns."""
    record = _encode_fields(study, STUDY_KEYS)
    del record["id"]
    name = record.pop("name")
    return {"name": name, "record": json.dumps(record)}


def decode_study(row: ReadOnlyRow) -> StoredStudy:
    return StoredStudy(**_decode_fields({**row, **json.loads(row["record"])}, STUDY_KEYS))


def encode_trial(trial: Trial) -> Row:
    sortable_means = {"score": trial.score, "suboptimality": trial.metrics["suboptimality"]}
    return {
        **_encode_fields(trial, TRIAL_KEYS),
        **{column: None if math.isnan(mean) else mean for column, mean in sortable_means.items()},
        "parameters": json.dumps(trial.parameters),
        # SQL's JSON functions reject the Infinity and NaN that `json.dumps` writes.
        "metrics": json.dumps({name: to_json_value(mean) for name, mean in trial.metrics.items()}),
    }


def decode_trial(row: ReadOnlyRow) -> Trial:
    metrics = {name: math.nan if mean is None else float(mean) for name, mean in json.loads(row["metrics"]).items()}
    return Trial(**_decode_fields({**row, "parameters": json.loads(row["parameters"]), "metrics": metrics}, TRIAL_KEYS))


def encode_trial_filters(filters: ReadOnlyRow) -> Row:
    """Replace the `Trial` field names in `filters` by column names."""
    return {TRIAL_KEYS[name]: value for name, value in filters.items()}


def encode_sample(sample: Sample) -> Row:
    coordinates = sample.coordinates.view(PROBLEM["coordinates"])[:, 0]
    weights = np.zeros(len(sample)) if sample.weights is None else sample.weights
    problems = np.rec.fromarrays([sample.keys, sample.map_index, sample.optimal, coordinates, weights], dtype=PROBLEM)
    description = {
        "seed": sample.seed,
        "timing": sample.timing,
        "map_names": sample.map_names,
        "cutoff": sample.limits.cutoff,
        "max_moves": sample.limits.max_moves,
    }
    if conditions := sample.limits.get_optional_conditions():
        description["conditions"] = conditions
    return {
        "key": sample.key,
        "description": json.dumps(description),
        "problems": pack_records(np.asarray(problems), PROBLEM_KEYS),
    }


def decode_sample(row: ReadOnlyRow) -> Sample:
    description, problems = json.loads(row["description"]), unpack_records(row["problems"], PROBLEM, PROBLEM_KEYS)
    return Sample(
        key=row["key"],
        limits=Limits(description["cutoff"], description["max_moves"], **description.get("conditions", {})),
        seed=description["seed"],
        timing=description["timing"],
        map_names=description["map_names"],
        map_index=problems["map_index"],
        keys=problems["key"],
        optimal=problems["optimal"],
        coordinates=problems["coordinates"].copy().view(np.float64).reshape(-1, 4),
        weights=problems["weight"] if problems["weight"].any() else None,
    )


def encode_outcomes(outcomes: NDArray[np.void]) -> bytes:
    return pack_records(outcomes, OUTCOME_KEYS)


def decode_outcomes(packed: bytes) -> NDArray[np.void]:
    return unpack_records(packed, OUTCOME, OUTCOME_KEYS)


def _encode_fields(record: StoredStudy | Trial, keys: Mapping[str, str]) -> Row:
    return {keys[field.name]: getattr(record, field.name) for field in fields(record)}


def _decode_fields(row: ReadOnlyRow, keys: Mapping[str, str]) -> Row:
    return {name: row[key] for name, key in keys.items()}

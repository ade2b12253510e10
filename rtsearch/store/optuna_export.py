"""Exports trials to Optuna's tables, for `optuna.load_study` and optuna-dashboard.

Optuna's public calls take 5 to 20 ms per trial while holding the GIL, which can exceed the evaluation time.
Optuna therefore only creates the tables, and this module inserts the rows in bulk.
"""

import json
import time
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import optuna
import sqlalchemy as sa
from optuna.distributions import BaseDistribution, distribution_to_json
from optuna.trial import TrialState

from blocks.errors import InputError
from rtsearch.optuna_internals import METADATA, METRIC_NAMES_ATTRIBUTE, encode_trial_value
from rtsearch.store import schema
from rtsearch.store.database import Database
from rtsearch.store.optuna_constraints import write_constraints
from rtsearch.store.records import StoredStudy, Trial
from rtsearch.store.store import Store

OWNER_ATTRIBUTE = "rtsearch"
"""The system attribute with the name of an Optuna study's source, and the exported trial count of each repeat."""

_TABLES = METADATA.tables
_STUDIES, _TRIALS, _STUDY_ATTRIBUTES = _TABLES["studies"], _TABLES["trials"], _TABLES["study_system_attributes"]


def get_optuna_name(study: StoredStudy, group: str, family: str) -> str:
    """Return NAME, followed by /GROUP and /FAMILY if the study has several groups or families."""
    groups, families = study.definition.groups, study.definition.families
    return "/".join([study.name, *[group][: len(groups) > 1], *[family][: len(families) > 1]])


def create_tables(database: Database) -> None:
    with database.lock("schema"), database.wrap_database_errors():
        try:
            storage = optuna.storages.RDBStorage(database.url.render_as_string(False), database.engine_options)
        except (RuntimeError, optuna.exceptions.StorageInternalError) as error:
            raise InputError(f"database {database.name}: Optuna cannot use it: {error}") from None
        storage.remove_session()
        storage.engine.dispose()


def export_new_trials(
    store: Store, study: StoredStudy, group: str, family: str, distributions: Mapping[str, BaseDistribution]
) -> None:
    """Export the trials that the Optuna study lacks, and update the exported counts in the same transaction."""
    objectives = study.groups[group]["objectives"]
    with store.database.transaction(write=True) as connection:
        optuna_id, exported_counts = _find_or_create_study(
            connection, study, get_optuna_name(study, group, family), objectives
        )
    filters = {"group": group, "family": family, "final": False}
    trials = [
        trial
        for repeat, count in enumerate(exported_counts)
        for trial in store.trials(study, count, repeat=repeat, **filters)
    ]
    diverging = sa.select(schema.trials.c.algorithm).filter_by(study_id=study.id, group_name=group)
    diverging = diverging.where(schema.trials.c.diverged > 0)
    with store.database.transaction(write=True) as connection:
        if trials:
            _insert_trials(connection, optuna_id, sum(exported_counts), trials, distributions, objectives)
        write_constraints(connection, optuna_id, objectives, set(connection.scalars(diverging)))
        for trial in trials:
            exported_counts[trial.repeat] += 1
        owner_json = json.dumps({"study": study.name, "copied": exported_counts})
        connection.execute(
            _STUDY_ATTRIBUTES.update().filter_by(study_id=optuna_id, key=OWNER_ATTRIBUTE).values(value_json=owner_json)
        )


def delete_exported_studies(database: Database, name: str) -> None:
    """Delete the Optuna studies that were exported from the study `name`."""
    with database.transaction(write=True) as connection:
        if not sa.inspect(connection).has_table(_STUDY_ATTRIBUTES.name):
            return
        owner_rows = connection.execute(sa.select(_STUDY_ATTRIBUTES).filter_by(key=OWNER_ATTRIBUTE)).all()
        optuna_ids = [row.study_id for row in owner_rows if json.loads(row.value_json)["study"] == name]
        trial_ids = sa.select(_TRIALS.c.trial_id).where(_TRIALS.c.study_id.in_(optuna_ids))
        for table in reversed(METADATA.sorted_tables):
            if "study_id" in table.c:
                connection.execute(table.delete().where(table.c.study_id.in_(optuna_ids)))
            elif "trial_id" in table.c:
                connection.execute(table.delete().where(table.c.trial_id.in_(trial_ids)))


def _find_or_create_study(
    connection: sa.Connection, study: StoredStudy, name: str, objectives: list[str]
) -> tuple[int, list[int]]:
    optuna_id = connection.scalar(sa.select(_STUDIES.c.study_id).filter_by(study_name=name))
    if optuna_id is not None:
        owner_json = connection.scalar(
            sa.select(_STUDY_ATTRIBUTES.c.value_json).filter_by(study_id=optuna_id, key=OWNER_ATTRIBUTE)
        )
        if owner_json is None or json.loads(owner_json)["study"] != study.name:
            raise InputError(f"the database has another Optuna study named {name!r}; choose a name with --set name=…")
        return optuna_id, json.loads(owner_json)["copied"]
    optuna_id = connection.execute(_STUDIES.insert().values(study_name=name)).inserted_primary_key[0]  # type: ignore[index]
    minimize = {"study_id": optuna_id, "direction": optuna.study.StudyDirection.MINIMIZE}
    connection.execute(
        _TABLES["study_directions"].insert(), [minimize | {"objective": i} for i in range(len(objectives))]
    )
    exported_counts = [0] * study.definition.search.repeats
    attributes = {OWNER_ATTRIBUTE: {"study": study.name, "copied": exported_counts}, METRIC_NAMES_ATTRIBUTE: objectives}
    connection.execute(_STUDY_ATTRIBUTES.insert(), _build_attribute_rows({"study_id": optuna_id}, attributes))
    return optuna_id, exported_counts


def _insert_trials(
    connection: sa.Connection,
    optuna_id: int,
    first_number: int,
    trials: list[Trial],
    distributions: Mapping[str, BaseDistribution],
    objectives: list[str],
) -> None:
    states = {True: TrialState.COMPLETE, False: TrialState.PRUNED}
    connection.execute(
        _TRIALS.insert(),
        [
            {"study_id": optuna_id, "number": number, "state": states[trial.complete]} | _build_time_columns(trial)
            for number, trial in enumerate(trials, first_number)
        ],
    )
    new_trial_ids = sa.select(_TRIALS.c.trial_id).filter_by(study_id=optuna_id).where(_TRIALS.c.number >= first_number)
    distribution_json = {name: distribution_to_json(distribution) for name, distribution in distributions.items()}
    parameters, values, attributes = [], [], []
    for trial_id, trial in zip(connection.scalars(new_trial_ids.order_by(_TRIALS.c.number)).all(), trials, strict=True):
        key = {"trial_id": trial_id}
        for name, value in trial.parameters.items():
            if name not in distributions:  # a synthesised formula, which is part of the attribute `algorithm`
                continue
            number = distributions[name].to_internal_repr(value)
            parameters.append(
                key | {"param_name": name, "param_value": number, "distribution_json": distribution_json[name]}
            )
        for index, objective in enumerate(objectives if trial.complete else ()):
            mean = trial.metrics[objective]
            value, value_type = encode_trial_value(np.inf if np.isnan(mean) else mean)
            values.append(key | {"objective": index, "value": value, "value_type": value_type})
        attributes += _build_attribute_rows(
            key, {"algorithm": trial.algorithm, "unsolved": trial.unsolved, "violation": trial.violation}
        )
    for table, rows in (("trial_params", parameters), ("trial_values", values), ("trial_user_attributes", attributes)):
        if rows:
            connection.execute(_TABLES[table].insert(), rows)


def _build_time_columns(trial: Trial) -> dict[str, datetime]:
    started = datetime.fromtimestamp(trial.started or time.time(), UTC).replace(tzinfo=None)
    return {"datetime_start": started, "datetime_complete": started + timedelta(seconds=trial.seconds or 0)}


def _build_attribute_rows(owner: dict[str, int], attributes: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [{**owner, "key": key, "value_json": json.dumps(value)} for key, value in attributes.items()]

"""Count each trial's moves and diverged runs, rank by divergence, and mark defective trials in Optuna's tables.

Also add each trial's start time and duration, and the view of validations.
"""

import json
from contextlib import suppress

import numpy as np
import sqlalchemy as sa
from alembic import op

from blocks.errors import InputError
from rtsearch.store.record_arrays import unpack_records
lazy from rtsearch.store.optuna_constraints import write_constraints

revision = "2"
down_revision = "1"

RESULTS = """
CREATE VIEW rtsearch_results AS
SELECT studies.name AS study, group_name, family,
       row_number() OVER (
           PARTITION BY study_id, group_name
           ORDER BY diverged > 0, final DESC, problems DESC, complete DESC, violation,
                    CASE WHEN objective = 'suboptimality' THEN 0 ELSE unsolved END,
                    score IS NULL, score, unsolved, repeat, number, family
       ) AS rank,
       algorithm, suboptimality, problems, complete, unsolved, cutoff, objective, score, violation,
       final, repeat, number, generation, sample, parameters, metrics, diverged, move_count, started, seconds
FROM (
    SELECT *, row_number() OVER (
        PARTITION BY study_id, group_name, family, algorithm
        ORDER BY diverged > 0 DESC, final DESC, problems DESC, complete DESC, generation DESC, repeat, number
    ) AS choice
    FROM rtsearch_trials
) AS trials
JOIN rtsearch_studies AS studies ON studies.id = study_id
WHERE choice = 1
"""

VALIDATION_COLUMNS = {
    "text": "group held_out family algorithm label role objective verdict resampled",
    "bigint": "problems maps unsolved more_problems",
    "double precision": (
        "score low high median p95 cutoff search_score difference difference_low difference_high p_value"
    ),
    "boolean": "reference loops",
}

# Format 1 has no termination reason for a loop, so an unsolved run with an overflow is its only sign of divergence.
OUTCOME_FIELDS = np.dtype([("end", np.uint8), ("overflowed", np.bool_)])
OUTCOME_KEYS = {"end": "end", "overflowed": "overflowed"}
SOLVED = 1
TRIAL_KEY = ("study_id", "group_name", "family", "final", "repeat", "number")
SAME_OUTCOMES = "study_id = :study_id AND sample = :sample AND algorithm = :algorithm"


def upgrade() -> None:
    op.execute("DROP VIEW rtsearch_results")
    op.add_column("rtsearch_trials", sa.Column("diverged", sa.Integer, nullable=False, server_default="0"))
    op.add_column("rtsearch_trials", sa.Column("move_count", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column("rtsearch_trials", sa.Column("started", sa.Double))
    op.add_column("rtsearch_trials", sa.Column("seconds", sa.Double))
    op.execute(RESULTS)
    connection = op.get_bind()
    op.execute(_build_validation_view(connection.dialect.name))
    _fill_diverged(connection)
    _fill_move_counts(connection)
    if sa.inspect(connection).has_table("study_system_attributes"):
        _write_optuna_constraints(connection)


def _fill_diverged(connection: sa.Connection) -> None:
    trials = sa.text("SELECT DISTINCT study_id, sample, algorithm, problems FROM rtsearch_trials WHERE unsolved > 0")
    outcomes = sa.text(f"SELECT outcomes FROM rtsearch_outcomes WHERE {SAME_OUTCOMES}")
    updates = []
    for trial in connection.execute(trials).mappings().all():
        for packed in connection.scalars(outcomes, dict(trial)):
            with suppress(InputError):  # corrupt outcomes must not make the other studies unreadable
                records = unpack_records(packed, OUTCOME_FIELDS, OUTCOME_KEYS)[: trial["problems"]]
                if count := int(np.count_nonzero(records["overflowed"] & (records["end"] != SOLVED))):
                    updates.append({**trial, "count": count})
    if updates:
        statement = f"UPDATE rtsearch_trials SET diverged = :count WHERE {SAME_OUTCOMES} AND problems = :problems"
        connection.execute(sa.text(statement), updates)


def _build_validation_view(dialect: str) -> str:
    """Return the statement that creates a view of the current validations' rows. They are stored as JSON."""
    if dialect == "sqlite":
        entries, trial_count = "json_each(content, '$.rows')", "json_extract(content, '$.trials')"
        field = "json_extract(entries.value, '$.{name}')"
        template = f"CASE WHEN {field} = 'inf' THEN 9e999 WHEN {field} = '-inf' THEN -9e999 ELSE {field} END"
        templates = dict.fromkeys(VALIDATION_COLUMNS, field) | {"double precision": template}
    else:
        entries = "json_array_elements(CAST(content AS json) -> 'rows')"
        trial_count = (
            "CASE WHEN documents.key = 'validation view' THEN CAST(CAST(content AS json) ->> 'trials' AS bigint) END"
        )
        templates = dict.fromkeys(VALIDATION_COLUMNS, "CAST(entries.value ->> '{name}' AS {sql_type})")
    columns = [
        f"{templates[sql_type].format(name=name, sql_type=sql_type)} AS {'group_name' if name == 'group' else name}"
        for sql_type, names in VALIDATION_COLUMNS.items()
        for name in names.split()
    ]
    return f"""
        CREATE VIEW rtsearch_validation AS
        SELECT studies.name AS study, {", ".join(columns)}
        FROM rtsearch_documents AS documents
        JOIN rtsearch_studies AS studies ON studies.id = documents.study_id
        CROSS JOIN {entries} AS entries
        WHERE documents.key = 'validation view'
          AND {trial_count} = (SELECT count(*) FROM rtsearch_trials WHERE study_id = studies.id AND NOT final)
    """


def _fill_move_counts(connection: sa.Connection) -> None:
    trials = sa.text(f"SELECT {', '.join(TRIAL_KEY)}, problems, metrics FROM rtsearch_trials")
    updates = [
        {**trial, "count": round(json.loads(trial["metrics"])["moves"] * trial["problems"])}
        for trial in connection.execute(trials).mappings()
    ]
    if updates:
        same_trial = " AND ".join(f"{column} = :{column}" for column in TRIAL_KEY)
        connection.execute(sa.text(f"UPDATE rtsearch_trials SET move_count = :count WHERE {same_trial}"), updates)


def _write_optuna_constraints(connection: sa.Connection) -> None:
    exported_studies = sa.text("""
        SELECT study_id, study_name, value_json FROM studies JOIN study_system_attributes USING (study_id)
        WHERE key = 'rtsearch'
    """)
    diverging = sa.text(
        "SELECT algorithm FROM rtsearch_trials WHERE study_id = :id AND group_name = :group AND diverged > 0"
    )
    studies = {row.name: row for row in connection.execute(sa.text("SELECT id, name, record FROM rtsearch_studies"))}
    for optuna_id, optuna_name, owner_json in connection.execute(exported_studies).all():
        if study := studies.get(json.loads(owner_json)["study"]):
            groups = json.loads(study.record)["groups"]
            for group in sorted(groups, key=len, reverse=True):
                if len(groups) == 1 or f"{optuna_name}/".startswith(f"{study.name}/{group}/"):
                    algorithms = set(connection.scalars(diverging, {"id": study.id, "group": group}))
                    write_constraints(connection, optuna_id, groups[group]["objectives"], algorithms)
                    break

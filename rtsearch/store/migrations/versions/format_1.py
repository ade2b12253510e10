"""The first format."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

RESULTS = """
CREATE VIEW rtsearch_results AS
SELECT studies.name AS study, group_name, family,
       row_number() OVER (
           PARTITION BY study_id, group_name
           ORDER BY final DESC, problems DESC, complete DESC, violation,
                    CASE WHEN objective = 'suboptimality' THEN 0 ELSE unsolved END,
                    score IS NULL, score, unsolved, repeat, number, family
       ) AS rank,
       algorithm, suboptimality, problems, complete, unsolved, cutoff, objective, score, violation,
       final, repeat, number, generation, sample, parameters, metrics
FROM (
    SELECT *, row_number() OVER (
        PARTITION BY study_id, group_name, family, algorithm
        ORDER BY final DESC, problems DESC, generation DESC, repeat, number
    ) AS choice
    FROM rtsearch_trials
) AS trials
JOIN rtsearch_studies AS studies ON studies.id = study_id
WHERE choice = 1
"""


def _create_table(name: str, keys: dict[str, Any], required: dict[str, Any], *optional: sa.Column) -> None:
    op.create_table(
        name,
        sa.Column("study_id", sa.Integer, sa.ForeignKey("rtsearch_studies.id"), primary_key=True),
        *(sa.Column(column, kind, primary_key=True) for column, kind in keys.items()),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *optional,
    )


def upgrade() -> None:
    op.create_table(
        "rtsearch_studies",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("record", sa.Text, nullable=False),
    )
    _create_table("rtsearch_documents", {"key": sa.Text}, {"content": sa.Text})
    _create_table("rtsearch_samples", {"key": sa.Text}, {"description": sa.Text, "problems": sa.LargeBinary})
    _create_table(
        "rtsearch_outcomes",
        {"sample": sa.Text, "algorithm": sa.Text},
        {"fingerprint": sa.Text, "outcomes": sa.LargeBinary},
    )
    _create_table(
        "rtsearch_trials",
        {"group_name": sa.Text, "family": sa.Text, "final": sa.Boolean, "repeat": sa.Integer, "number": sa.Integer},
        {
            "generation": sa.Integer,
            "algorithm": sa.Text,
            "parameters": sa.Text,
            "sample": sa.Text,
            "problems": sa.Integer,
            "complete": sa.Boolean,
            "unsolved": sa.Integer,
            "cutoff": sa.Double,
            "objective": sa.Text,
            "violation": sa.Double,
            "metrics": sa.Text,
        },
        sa.Column("score", sa.Double),
        sa.Column("suboptimality", sa.Double),
    )
    op.execute(RESULTS)

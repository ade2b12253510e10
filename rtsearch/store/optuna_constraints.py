"""Constraint values in Optuna's tables, which keep defective trials out of `best_trial` and `best_trials`."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from optuna.trial import TrialState

from rtsearch.evaluation import Means, Objective
from rtsearch.optuna_internals import CONSTRAINT_PREFIX, METADATA

_TABLES = METADATA.tables
_TRIALS, _USER_ATTRIBUTES, _SYSTEM_ATTRIBUTES = (
    _TABLES["trials"],
    _TABLES["trial_user_attributes"],
    _TABLES["trial_system_attributes"],
)


def write_constraints(
    connection: sa.Connection, optuna_id: int, objectives: Sequence[str], diverging_algorithms: Collection[str]
) -> None:
    """Replace the constraint values of the complete trials of one Optuna study.

    A violation always makes a trial infeasible. Divergence and unsolved runs do so only if another trial does better.
    """
    trial_ids = sa.select(_TRIALS.c.trial_id).filter_by(study_id=optuna_id, state=TrialState.COMPLETE)
    trials: dict[int, dict[str, Any]] = defaultdict(dict)
    has_relevant_key = _USER_ATTRIBUTES.c.key.in_(["algorithm", "unsolved", "violation"])
    for row in connection.execute(
        sa.select(_USER_ATTRIBUTES).where(_USER_ATTRIBUTES.c.trial_id.in_(trial_ids), has_relevant_key)
    ):
        trials[row.trial_id][row.key] = json.loads(row.value_json)
    objective, defects = Objective(objectives), {}
    for trial_id, trial in trials.items():
        counts = Means({}, trial["unsolved"], diverged=trial["algorithm"] in diverging_algorithms)
        diverges, _, unsolved = objective.get_defects(counts)
        defects[trial_id] = diverges, trial["violation"], unsolved
    all_diverge, _, min_unsolved = min(defects.values(), default=(False, 0, 0))
    rows = [
        {"trial_id": trial_id, "key": CONSTRAINT_PREFIX + name, "value_json": json.dumps(float(value))}
        for trial_id, (diverges, violation, unsolved) in defects.items()
        for name, value in [
            ("diverges", diverges - all_diverge),
            ("violation", violation),
            ("unsolved", unsolved - min_unsolved),
        ]
        if value > 0
    ]
    connection.execute(
        _SYSTEM_ATTRIBUTES.delete().where(
            _SYSTEM_ATTRIBUTES.c.trial_id.in_(trial_ids), _SYSTEM_ATTRIBUTES.c.key.startswith(CONSTRAINT_PREFIX)
        )
    )
    if rows:
        connection.execute(_SYSTEM_ATTRIBUTES.insert(), rows)

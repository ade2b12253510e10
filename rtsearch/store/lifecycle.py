"""Creates, resumes and deletes stored studies."""

import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version

import rtsearch
from blocks import InputError, parse
from rtsearch.definition.plan import Plan
from rtsearch.definition.schema import BUDGET_KEYS
from rtsearch.store import Store, StoredStudy, ancestry
from rtsearch.store.identity import SAMPLER, find_changes, save_code_hashes
lazy from rtsearch.store import optuna_export

INHERITED_ALGORITHM_COUNT = 10
"""The number of top-ranked algorithms per group that `search.start_from` inherits."""


def create_or_resume_study(store: Store, plan: Plan, file: str, sampler: str | None) -> StoredStudy:
    """Return the stored study that `plan` continues, or a new one. `sampler` is a custom sampler's class name."""
    name = plan.definition.name
    stored = store.find_study(name)
    if stored and store.has_outcomes(stored):
        resume_study(store, stored, plan, sampler)
    else:
        if stored:  # the earlier run stored no outcome, so replacing it loses nothing
            delete_stored_study(store, stored)
        identity = plan.compute_identity() | {SAMPLER: sampler}
        ancestry.inherit_history(store, plan)
        groups = {name: plan.describe(group) for name, group in plan.groups.items()}
        stored = StoredStudy(
            0, name, {}, "", "", identity, groups, _load_inherited_algorithms(store, plan), runs=[], budget={}
        )
    budget = plan.search.model_dump(include=BUDGET_KEYS) | {"trials": plan.search.max_trials}
    if not stored.finished or stored.budget != budget:
        stored.planned_trial_count = plan.search.repeats * sum(map(plan.get_trial_budget, plan.spaces.values()))
        stored.finished, stored.budget = False, budget
    stored.definition_data, stored.file, stored.base_directory = (
        plan.definition.to_dict(),
        file,
        str(plan.base.resolve()),
    )
    set_labels(stored, plan.labels)
    is_new = not stored.id
    store.save_study(stored)
    save_code_hashes(store, stored, plan)
    if is_new:
        ancestry.save_history(store, stored, plan)
    return stored


def resume_study(store: Store, stored: StoredStudy, plan: Plan, sampler: str | None) -> None:
    """Raise InputError if the study's identity has changed, and restore the held-out split of its first run."""
    if changed := find_changes(store, stored, plan, sampler):
        raise InputError(
            f"study {stored.name!r} in {store.database.name} was run with another definition; what changed: "
            f"{', '.join(changed)}. Rename this study with --set name=NEW, or delete the stored one with "
            f"`rtsearch studies --delete {stored.name}`"
        )
    ancestry.restore_groups(store, stored, plan)
    validation = plan.definition.validation.model_dump(exclude_unset=True)
    stored.definition_data |= {"title": plan.definition.title, "validation": validation}
    set_labels(stored, plan.labels)
    stored.base_directory = str(plan.base.resolve())


def set_labels(stored: StoredStudy, labels: dict[str, str]) -> None:
    """Replace the labels in the definition of `stored`. They affect no result."""
    others = {key: value for key, value in stored.definition_data.items() if key != "labels"}
    stored.definition_data = others | ({"labels": labels} if labels else {})


def delete_stored_study(store: Store, stored: StoredStudy) -> None:
    ancestry.snapshot_dependents(store, stored)
    optuna_export.delete_exported_studies(store.database, stored.name)
    store.delete_study(stored)


@contextmanager
def record_run_metadata(store: Store, stored: StoredStudy) -> Iterator[None]:
    """Record the host and versions of this run, and mark the study finished if the block raises no exception."""
    libraries = {name: version(name) for name in ("numpy", "numba", "optuna", "sqlalchemy")}
    stored.runs.append(
        {
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            "seconds": None,
            "host": platform.node(),
            "processor": f"{platform.system()} {platform.machine()}",
            "versions": {"rtsearch": rtsearch.__version__, "python": platform.python_version(), **libraries},
        }
    )
    store.save_study(stored)
    started = time.monotonic()
    yield
    stored.runs[-1]["seconds"] = time.monotonic() - started
    stored.finished, stored.planned_trial_count = True, store.count_trials(stored)
    store.save_study(stored)


def _load_inherited_algorithms(store: Store, plan: Plan) -> list[str]:
    if plan.search.start_from is None:
        return []
    ranking = store.ranking(store.study(plan.search.start_from), INHERITED_ALGORITHM_COUNT, complete=True)
    best = [parse(trial.algorithm) for trial in ranking]
    in_space = [
        str(algorithm)
        for algorithm in best
        if any(space.find_point(algorithm) is not None for space in plan.spaces.values())
    ]
    if not in_space:
        raise InputError(f"search.start_from: no top-ranked algorithm of {plan.search.start_from!r} is in this space")
    return in_space

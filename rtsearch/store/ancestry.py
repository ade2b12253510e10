"""Excludes the training problems of a study's `search.start_from` ancestors from its held-out sets.

Initial algorithms come from the parent's ranking, which depends on its training samples and on none of its
validation sets. A study stores a snapshot of those samples, so the parent may be extended or deleted.
"""

import numpy as np

from rtsearch.definition.groups import split_group
from rtsearch.definition.history import SearchHistory
from rtsearch.definition.plan import Plan
from rtsearch.store import Store, StoredStudy

DOCUMENT = "search history"


def inherit_history(store: Store, plan: Plan) -> None:
    """For a new study, choose the held-out sets of `plan` among the problems that no ancestor trained on."""
    if plan.search.start_from is None:
        return
    history = _collect_history(store, store.study(plan.search.start_from)) or _assume_all_searched(plan)
    for name, group in plan.groups.items():
        plan.groups[name] = split_group(plan.definition, name, group.problems, None, history)


def save_history(store: Store, study: StoredStudy, plan: Plan) -> None:
    """Store the history that `inherit_history` collected. `study` must already have an id."""
    if plan.search.start_from is not None:
        _save_snapshot(store, study, next(iter(plan.groups.values())).history, constrains_split=True)


def restore_groups(store: Store, study: StoredStudy, plan: Plan) -> None:
    """Give `plan` the split of the study's first run, and its history."""
    history = _load_history(store, study) or _assume_all_searched(plan)
    constrains_split = (store.load_document(study, DOCUMENT) or {}).get("constrains_split", False)
    for name, group in plan.groups.items():
        fractions = study.groups[name]["shares"]
        if group.holdout_fractions != fractions or len(history.keys):
            plan.groups[name] = split_group(plan.definition, name, group.problems, fractions, history, constrains_split)


def snapshot_dependents(store: Store, deleted: StoredStudy) -> None:
    """Call before a deletion: release 0.1.0 stored no snapshot in the studies that start from `deleted`."""
    for study in store.list_studies():
        is_dependent = study.definition.search.start_from == deleted.name
        if is_dependent and not store.load_document(study, DOCUMENT) and (history := _load_history(store, study)):
            _save_snapshot(store, study, history, constrains_split=False)


def _load_history(store: Store, study: StoredStudy) -> SearchHistory | None:
    """Return the training problems of the ancestors of `study`, or None if one was deleted with no snapshot."""
    if (parent_name := study.definition.search.start_from) is None:
        return SearchHistory()
    if snapshot := store.load_document(study, DOCUMENT):
        return SearchHistory(np.array(snapshot["keys"], np.uint64), np.array(snapshot["map_probes"], np.uint64))
    parent = store.find_study(parent_name)
    # A study with a larger id only reuses the parent's name.
    return _collect_history(store, parent) if parent and parent.id < study.id else None


def _collect_history(store: Store, study: StoredStudy) -> SearchHistory | None:
    """Return the training problems of `study` and its ancestors."""
    history = _load_history(store, study)
    sample_keys = {trial.sample for trial in store.trials(study)}
    return history and history.add_samples(store.sample(study, key) for key in sample_keys)


def _assume_all_searched(plan: Plan) -> SearchHistory:
    return SearchHistory().add_samples(group.problems for group in plan.groups.values())


def _save_snapshot(store: Store, study: StoredStudy, history: SearchHistory, *, constrains_split: bool) -> None:
    snapshot = {"keys": history.keys.tolist(), "map_probes": history.map_probes.tolist()}
    store.save_document(study, DOCUMENT, snapshot | {"constrains_split": constrains_split})

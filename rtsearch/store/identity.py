"""Checks that a stored study was run with the current definition, problems and user code."""

import platform
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import blocks
from blocks import Algorithm, InputError
from blocks.configuration.registry import Block
from rtsearch.definition import loader
from rtsearch.definition.plan import Plan
from rtsearch.definition.schema import Definition
from rtsearch.problems import Problems
from rtsearch.store import Store, StoredStudy
from rtsearch.store.relocation import relocate_study

SAMPLER = "the sampler"
DOCUMENT = f"bytecode hashes {platform.python_version()}"
"""Bytecode differs between Python releases, so each has its own document."""


def find_changes(store: Store, stored: StoredStudy, plan: Plan, sampler: str | None) -> list[str]:
    """Return the names of the parts of the study's identity that differ between `stored` and `plan`."""
    identity = plan.compute_identity() | {SAMPLER: sampler}
    if changed := [key for key in stored.identity | identity if stored.identity.get(key) != identity.get(key)]:
        return changed
    hashes, stored_hashes = _hash_user_code(plan), store.load_document(stored, DOCUMENT) or {}
    changed = [key for key in hashes if key in stored_hashes and stored_hashes[key] != hashes[key]]
    unhashed_blocks = [block for block in plan.list_user_blocks() if _get_block_key(block) not in stored_hashes]
    changed += _find_edited_blocks(store, stored, unhashed_blocks)
    return changed + [
        f"the optimal costs of {f'problems.{name}'.rstrip('.')}"
        for name, group in plan.groups.items()
        if _have_optimal_costs_changed(store, stored, group.problems)
    ]


def save_code_hashes(store: Store, stored: StoredStudy, plan: Plan) -> None:
    """Store the hashes that `find_changes` compares in later runs."""
    if hashes := _hash_user_code(plan):
        store.save_document(stored, DOCUMENT, (store.load_document(stored, DOCUMENT) or {}) | hashes)


def is_stored_name(study: str | Path, overrides: Mapping[str, Any] | None) -> bool:
    """Return whether the arguments only name a study, with no user file or override to compare it with."""
    return loader.find_study_file(study) in (None, loader.list_bundled_studies().get(str(study))) and not (
        overrides or {}
    ).keys() - {"name"}


def check_results_current(store: Store, stored: StoredStudy, definition: Definition, base: Path) -> None:
    """Raise InputError unless the results of `stored` are those of `definition`. It loads plugins and problems."""
    # `--plugin` appends absolute paths to a definition's plugins, and commands that only read have no such option.
    added_plugins = relocate_study(store, stored).definition.plugins[len(definition.plugins) :]
    if all(Path(plugin).is_absolute() for plugin in added_plugins):
        definition = definition.model_copy(update={"plugins": [*definition.plugins, *added_plugins]})
    study = f"study {stored.name!r} in {store.database.name}"
    advice = "To read the stored results regardless, pass --stored, or as_stored=True to Study.load or load_report"
    try:
        changed = find_changes(store, stored, Plan(definition, base, stored.name), stored.identity[SAMPLER])
    except InputError as error:
        raise InputError(f"cannot check that {study} was run with this definition: {error}\n{advice}") from None
    if changed:
        raise InputError(f"{study} was run with another definition; what changed: {', '.join(changed)}. {advice}")


def _get_block_key(block: Block) -> str:
    return f"the code of the {block.kind} {block.name}"


def _hash_user_code(plan: Plan) -> dict[str, str]:
    hashes = {_get_block_key(block): block.bytecode_hash for block in plan.list_user_blocks()}
    user_maps = (map_ for group in plan.groups.values() for map_ in group.problems.maps if map_.is_user_defined)
    for domain_class in dict.fromkeys(type(map_.domain) for map_ in user_maps):
        key = f"the code of the domain {domain_class.__name__}"  # a factory's classes share a name
        hashes[key] = hashes.get(key, "") + domain_class.hash_methods()
    return hashes


def _find_edited_blocks(store: Store, stored: StoredStudy, candidates: Collection[Block]) -> list[str]:
    """Compare with the source hashes in the trials' outcomes, for `candidates` that have no stored bytecode hash."""
    algorithms_by_sample: dict[str, set[Algorithm]] = defaultdict(set)
    for trial in store.trials(stored) if candidates else ():
        if any(block.name in trial.algorithm for block in candidates):
            algorithms_by_sample[trial.sample].add(blocks.parse(trial.algorithm))
    for sample, algorithms in algorithms_by_sample.items():
        for algorithm in algorithms - store.load_cached_outcomes(stored, sample, algorithms).keys():
            return [_get_block_key(block) for block in algorithm.blocks.values() if not block.built_in]
    return []


def _have_optimal_costs_changed(store: Store, stored: StoredStudy, problems: Problems) -> bool:
    """Recompute the optimal costs of user domains, which depend on code that the fingerprint does not cover."""
    problems = problems[np.array([map_.is_user_defined for map_ in problems.maps])[problems.map_index]]
    if not len(problems):
        return False
    samples = store.load_samples(stored)
    if not samples:
        return False
    keys = np.concatenate([sample.keys for sample in samples])
    stored_costs = np.concatenate([sample.optimal for sample in samples])
    _, indices, stored_indices = np.intersect1d(problems.keys, keys, return_indices=True)
    return not np.allclose(problems[indices].optimal, stored_costs[stored_indices], rtol=1e-9, atol=0, equal_nan=True)

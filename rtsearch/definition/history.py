"""The training problems and maps of a study's ancestors, which `search.start_from` links to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Domain
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.moves import MOVE_RULES
from rtsearch.problems import Problems
from rtsearch.problems.hashing import Keys, compute_problem_keys, decode_problem_keys, derive_seed
from rtsearch.problems.problem_set import Mask


class KeyedProblems(Protocol):
    """A `Problems`, or the store's `Sample`."""

    @property
    def keys(self) -> Keys: ...

    @property
    def map_index(self) -> NDArray[np.integer]: ...


def _create_empty_keys() -> Keys:
    return np.empty(0, np.uint64)


@dataclass(frozen=True)
class SearchHistory:
    """A set of problem keys. A grid counts as the same map under every move rule."""

    keys: Keys = field(default_factory=_create_empty_keys)
    map_probes: Keys = field(default_factory=_create_empty_keys)
    """At least one of `keys` for each map. A stored sample has no map fingerprints, so these identify its maps."""

    def add_samples(self, samples: Iterable[KeyedProblems]) -> SearchHistory:
        keys, map_probes = [self.keys], [self.map_probes]
        for sample in samples:
            keys.append(sample.keys)
            map_probes.append(sample.keys[np.unique(sample.map_index, return_index=True)[1]])
        return SearchHistory(np.unique(np.concatenate(keys)), np.unique(np.concatenate(map_probes)))

    def match_problems(self, problems: Problems) -> Mask:
        """Return a mask of the `problems` that an ancestor was trained on."""
        if not len(self.keys):
            return np.zeros(len(problems), bool)
        variants = np.empty((len(problems), len(MOVE_RULES)), np.uint64)
        for map_, indices in problems.by_map():
            map_keys = _compute_map_keys(map_.unpack())
            variants[indices] = compute_problem_keys(
                map_keys, problems.start[indices, None], problems.goal[indices, None]
            )
        return np.isin(variants, self.keys).any(axis=1)

    def match_maps(self, problems: Problems) -> Mask:
        """Return a mask of the `problems` whose map an ancestor was trained on."""
        matched = self.match_problems(problems)
        if not len(self.keys):
            return matched
        for map_, indices in problems.by_map():
            domain = map_.unpack()
            # Decoded with another map's key, a probe gives two random 32-bit states, which are out of range.
            starts, goals = decode_problem_keys(self.map_probes[:, None], _compute_map_keys(domain))
            matched[indices] = matched[indices].any() or (np.maximum(starts, goals) < (domain.size or 0)).any()
        return matched


def _compute_map_keys(domain: Domain) -> Keys:
    variants = [domain.with_moves(moves) for moves in MOVE_RULES] if type(domain) is Grid else [domain]
    return np.array([derive_seed(variant.fingerprint) for variant in variants], np.uint64)

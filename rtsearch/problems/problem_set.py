"""`Problems`, an ordered set of problems, with sampling and held-out splits."""

import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats, States
from blocks.errors import InputError, format_count
from rtsearch.problems.hashing import Keys, Seed, compute_problem_keys, compute_random_keys, derive_seed
from rtsearch.problems.limits import check_problem_count
from rtsearch.problems.maps import Map
from rtsearch.problems.optimal_costs import compute_optimal_costs

type Mask = NDArray[np.bool_]
type MapProblems = tuple[Map, States, States]
"""A map, and the starts and goals of its problems."""
CACHED_COLUMNS = ("keys", "optimal")
"""The cached properties that a subset inherits."""
MAX_FRESH_CANDIDATES = 100_000
"""Bounds the number of optimal costs that `Problems.fresh` computes to satisfy `min_cost`."""


@dataclass(frozen=True, eq=False, repr=False)
class Problems:
    """An ordered, immutable set of problems. Every `seed` argument is an integer or a tuple of integers.

    Attributes:
        maps: The maps, each of which has at least one problem.
        map_index: For each problem, the index of its map in `maps`.
        start: The start state of each problem.
        goal: The goal state of each problem.
        moves: The move rule of the grids.
        terrain: `known` or `unknown`.
        skipped: The number of invalid problems in the sources, by cause.
    """

    maps: Sequence[Map]
    map_index: States
    start: States
    goal: States
    moves: str = "octile"
    terrain: str = "known"
    skipped: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def from_parts(cls, parts: Iterable[MapProblems], moves: str, skipped: Mapping[str, int] | None = None) -> Problems:
        """Concatenate the problems of several maps. A map with no problems is dropped."""
        parts = [part for part in parts if len(part[1])]
        maps, map_indices = _deduplicate_maps(map_ for map_, _, _ in parts)
        map_index = np.repeat(map_indices, [len(starts) for _, starts, _ in parts])
        start = _concatenate_states(starts for _, starts, _ in parts)
        goal = _concatenate_states(goals for _, _, goals in parts)
        return cls(maps, map_index, start, goal, moves, skipped=dict(skipped or {}))

    @classmethod
    def concatenate(cls, problem_sets: Sequence[Problems]) -> Problems:
        """Concatenate `problem_sets`, which must have the same move rule and terrain."""
        if len(problem_sets) == 1:
            return problem_sets[0]
        check_problem_count(sum(map(len, problem_sets)), "the combined sources")
        maps, map_indices = _deduplicate_maps(map_ for problems in problem_sets for map_ in problems.maps)
        index_tables = np.split(map_indices, np.cumsum([len(problems.maps) for problems in problem_sets[:-1]]))
        return replace(
            problem_sets[0],
            maps=maps,
            map_index=_concatenate_states(
                table[problems.map_index] for table, problems in zip(index_tables, problem_sets, strict=True)
            ),
            start=_concatenate_states(problems.start for problems in problem_sets),
            goal=_concatenate_states(problems.goal for problems in problem_sets),
            skipped=dict(sum((Counter(problems.skipped) for problems in problem_sets), Counter())),
        )

    def __len__(self) -> int:
        return len(self.start)

    def __repr__(self) -> str:
        return f"<{self.size_summary}, {self.moves}, {self.terrain} terrain>"

    @property
    def size_summary(self) -> str:
        return f"{format_count(len(self), 'problem')} on {format_count(self.map_count, 'map')}"

    @property
    def notices(self) -> list[str]:
        """Messages about how the maps were read, such as that their optimal costs were given."""
        return [f"{map_.name}: {notice}" for map_ in self.maps if (notice := getattr(map_.content, "notice", ""))]

    @property
    def map_count(self) -> int:
        """The number of maps with distinct content."""
        return len({map_.fingerprint for map_ in self.maps})

    @property
    def map_ids(self) -> States:
        """Like `map_index`, but maps with identical content all have the index of the first."""
        first_index: dict[str, int] = {}
        ids = [first_index.setdefault(map_.fingerprint, index) for index, map_ in enumerate(self.maps)]
        return np.array(ids, np.int64)[self.map_index]

    def __getitem__(self, index: int | slice | Sequence[int] | NDArray[np.integer] | Mask) -> Problems:
        """Return the subset selected by an integer, a slice, an index array or a boolean mask."""
        indices = [index] if isinstance(index, int | np.integer) else index
        map_index = self.map_index[indices]
        is_map_used = np.bincount(map_index, minlength=len(self.maps)) > 0
        subset = replace(
            self,
            maps=tuple(self.maps[used_index] for used_index in np.flatnonzero(is_map_used).tolist()),
            map_index=(is_map_used.cumsum() - 1)[map_index],
            start=np.ascontiguousarray(self.start[indices]),
            goal=np.ascontiguousarray(self.goal[indices]),
        )
        vars(subset).update({name: vars(self)[name][indices] for name in CACHED_COLUMNS if name in vars(self)})
        return subset

    def by_map(self) -> Iterator[tuple[Map, States]]:
        """Iterate over the maps.

        Returns:
            Pairs of a map and the ascending indices of its problems.
        """
        return zip(self.maps, group_indices(self.map_index), strict=True)

    def coordinates(self) -> NDArray[np.int64 | np.float64]:
        """Convert the states to coordinates.

        Returns:
            One row of start x, start y, goal x and goal y per problem. The values are integers unless a domain has
            fractional coordinates.
        """
        rows = np.empty((len(self), 4), np.int64)
        for map_, indices in self.by_map():
            domain = map_.unpack()
            columns = [*domain.coordinates(self.start[indices]), *domain.coordinates(self.goal[indices])]
            rows = rows.astype(np.result_type(rows, *columns), copy=False)
            rows[indices] = np.column_stack(columns)
        return rows

    @cached_property
    def keys(self) -> Keys:
        """For each problem, a 64-bit hash of its map content, move rule, start and goal."""
        return compute_problem_keys(self._compute_map_keys()[self.map_index], self.start, self.goal)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the problems, their order, the move rule and the terrain."""
        return hashlib.sha256(f"{self.moves} {self.terrain}".encode() + self.keys.astype("<u8").tobytes()).hexdigest()

    @cached_property
    def optimal(self) -> Floats:
        """The optimal costs, computed on first access. NaN where the search exceeds the domain's state limit."""
        return self.compute_optimal_costs()

    def compute_optimal_costs(
        self, workers: int | None = None, progress: Callable[[int], None] | None = None
    ) -> Floats:
        """Compute `optimal`, unless it has already been computed.

        Args:
            workers: The number of threads. The default is one per usable core.
            progress: Called with the number of problems completed since its previous call.

        Returns:
            The value of `optimal`.

        Raises:
            InputError: A problem has no solution, or its start is a goal.
        """
        if "optimal" not in vars(self):
            costs = compute_optimal_costs(self, workers, progress or (lambda _: None))
            # Only a user-defined domain or source can produce such a problem. No cutoff would terminate its runs.
            for index in np.flatnonzero(np.isinf(costs) | (costs == 0))[:1]:
                map_ = self.maps[self.map_index[index]]
                start, goal = (map_.domain.describe(int(states[index])) for states in (self.start, self.goal))
                cause = f"no path leads from {start} to {goal}" if costs[index] else f"the start {start} is a goal"
                raise InputError(f"{map_.name}: {cause}")
            vars(self)["optimal"] = costs
        return self.optimal

    def sample(self, count: int, seed: Seed = 0) -> Problems:
        """Sample problems uniformly, without replacement.

        Args:
            count: The sample size.
            seed: With the same seed, a sample is a subset of every larger sample.

        Returns:
            `count` problems, or all if there are fewer, in their original order.

        Raises:
            InputError: `count` is less than 1.
        """
        if count < 1:
            raise InputError(f"the sample size must be at least 1, got {count}")
        if count >= len(self):
            return self
        return self[np.sort(np.argpartition(self._compute_order_keys("sample", seed), count)[:count])]

    def sample_distinct(self, count: int | None = None, seed: Seed = 0) -> Problems:
        """Like `sample`, but drop duplicate problems and merge identical maps. If `count` is None, return all."""
        order = np.argsort(self._compute_order_keys("sample", seed))
        first_occurrences = np.sort(np.unique(self.keys[order], return_index=True)[1])
        merged = replace(self, map_index=self.map_ids)
        vars(merged).update({name: vars(self)[name] for name in CACHED_COLUMNS if name in vars(self)})
        return merged[np.sort(order[first_occurrences[:count]])]

    def shuffled(self, seed: Seed = 0) -> Problems:
        """Permute the problems.

        Args:
            seed: Determines the permutation.

        Returns:
            The same problems in random order.
        """
        return self[np.argsort(self._compute_order_keys("shuffle", seed))]

    def longest(self, count: int) -> Problems:
        """Select the problems with the largest optimal costs. Ties are broken in favour of the lower index.

        Args:
            count: The number of problems to select.

        Returns:
            The selected problems, in their original order.

        Raises:
            InputError: An optimal cost is unknown.
        """
        if unknown_count := int(np.isnan(self.optimal).sum()):
            raise InputError(
                f"longest requires optimal costs, but the search for them exceeds the state limit on {unknown_count:,} "
                f"of {format_count(len(self), 'problem')}"
            )
        return self[np.sort(np.argsort(-self.optimal, kind="stable")[:count])]

    def split(self, share: float, seed: Seed = 0, training_mask: Mask | None = None) -> tuple[Problems, Problems]:
        """Split the problems at random. Duplicates of a problem are on the same side.

        Args:
            share: The fraction of the distinct problems to hold out.
            seed: Determines the split.
            training_mask: Problems that are never held out, even if the held-out fraction is then below `share`.

        Returns:
            The training set and the held-out set.

        Raises:
            InputError: `share` is not strictly between 0 and 1, or there are fewer than 2 distinct problems.
        """
        training_keys = None if training_mask is None else self.keys[training_mask]
        is_held_out = _select_holdout(self.keys, share, seed, "problems", training_keys)
        return self[~is_held_out], self[is_held_out]

    def split_maps(self, share: float, seed: Seed = 0, training_mask: Mask | None = None) -> tuple[Problems, Problems]:
        """Split the maps at random. Maps with identical content are on the same side.

        Args:
            share: The fraction of the distinct maps to hold out.
            seed: Determines the split.
            training_mask: Problems whose maps are never held out.

        Returns:
            The training set and the held-out set.

        Raises:
            InputError: `share` is not strictly between 0 and 1, or there are fewer than 2 distinct maps.
        """
        map_keys = self._compute_map_keys()
        training_keys = None if training_mask is None else map_keys[self.map_index[training_mask]]
        is_held_out = _select_holdout(map_keys, share, seed, "maps", training_keys)[self.map_index]
        return self[~is_held_out], self[is_held_out]

    def without(self, other: Problems) -> Problems:
        """Compute a set difference.

        Args:
            other: The problems to remove, compared by `keys`.

        Returns:
            The remaining problems, in their original order.
        """
        return self[~_is_in_sorted(self.keys, np.sort(other.keys))]

    def fresh(self, count: int, seed: Seed = 0, excluded: Problems | None = None, min_cost: float = 0) -> Problems:
        """Generate random problems that are not in this set, on the same maps and in the same proportions.

        Args:
            count: The number of problems to generate.
            seed: Determines the problems.
            excluded: Further problems that must not be generated.
            min_cost: The minimum optimal cost of a generated problem.

        Returns:
            `count` problems. There are fewer only if a map has no more problems, or if too few of its part of the
            MAX_FRESH_CANDIDATES candidates satisfy `min_cost`.

        Raises:
            InputError: `count` exceeds the limit on problems, or a domain cannot generate problems.
        """
        check_problem_count(count, "fresh")
        excluded_keys = np.sort(self.keys if excluded is None else np.concatenate([self.keys, excluded.keys]))
        map_keys, first_indices, key_indices = np.unique(
            self._compute_map_keys(), return_index=True, return_inverse=True
        )
        # Systematic rounding: with a random offset, the quotas sum to `count` and each one is unbiased.
        totals = np.bincount(key_indices[self.map_index]).cumsum() * count + derive_seed("offset", seed) % len(self)
        quotas = np.diff(totals // len(self), prepend=0)
        parts = []
        for key_index in np.argsort(first_indices):
            map_, quota = self.maps[first_indices[key_index]], quotas[key_index]
            candidate_count = 2 * quota + 8
            max_candidates = MAX_FRESH_CANDIDATES * quota // count if min_cost and quota else sys.maxsize
            while quota:
                rng = np.random.default_rng(derive_seed(map_.fingerprint, seed))
                starts, goals = map_.unpack().random_problems(candidate_count, rng)
                keys, indices = np.unique(compute_problem_keys(map_keys[[key_index]], starts, goals), return_index=True)
                indices = np.sort(indices[~_is_in_sorted(keys, excluded_keys)])
                if min_cost and len(indices):
                    costs = Problems.from_parts([(map_, starts[indices], goals[indices])], self.moves).optimal
                    indices = indices[costs >= min_cost]
                if len(indices) >= quota or len(keys) < candidate_count // 2 or candidate_count >= max_candidates:
                    parts.append((map_, starts[indices[:quota]], goals[indices[:quota]]))
                    break
                candidate_count = min(4 * candidate_count, max_candidates)
        return replace(Problems.from_parts(parts, self.moves), terrain=self.terrain)

    def _compute_map_keys(self) -> Keys:
        return np.array([derive_seed(map_.fingerprint) for map_ in self.maps], np.uint64)

    def _compute_order_keys(self, salt: str, seed: Seed) -> Keys:
        """Return a pseudorandom sort key for each index."""
        return compute_random_keys(np.arange(len(self), dtype=np.uint64), salt, seed)


def group_indices(labels: NDArray[np.signedinteger]) -> list[States]:
    """Return, for each label from 0 to the maximum, the ascending indices at which it occurs in `labels`."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum())[:-1]


def _deduplicate_maps(maps: Iterable[Map]) -> tuple[tuple[Map, ...], States]:
    """Return the maps with a distinct name or content, and the index among them of each element of `maps`."""
    distinct: dict[tuple[str, str], tuple[int, Map]] = {}
    indices = [distinct.setdefault((map_.name, map_.fingerprint), (len(distinct), map_))[0] for map_ in maps]
    return tuple(map_ for _, map_ in distinct.values()), np.array(indices, np.int64)


def _concatenate_states(arrays: Iterable[States]) -> States:
    return np.concatenate([np.empty(0, np.int64), *arrays], dtype=np.int64)


def _is_in_sorted(keys: Keys, sorted_keys: Keys) -> Mask:
    if not len(sorted_keys):
        return np.zeros(len(keys), bool)
    return sorted_keys.take(np.searchsorted(sorted_keys, keys), mode="clip") == keys


def _select_holdout(keys: Keys, fraction: float, seed: Seed, unit: str, training_keys: Keys | None) -> Mask:
    """Select a random `fraction` of the distinct `keys`, at least one and not all, excluding `training_keys`.

    `unit` is "problems" or "maps". It is also the hash salt, so changing it would change every stored split.
    """
    if not 0 < fraction < 1:
        raise InputError(f"share, the fraction of {unit} to hold out, must be between 0 and 1, got {fraction}")
    random_keys = compute_random_keys(keys, unit, seed)
    sorted_keys = np.sort(random_keys)
    distinct = np.concatenate([sorted_keys[:1], sorted_keys[1:][sorted_keys[1:] != sorted_keys[:-1]]])
    if len(distinct) < 2:
        raise InputError(f"holding out {unit} requires at least 2 different {unit}, got {len(distinct)}")
    count = np.clip(round(fraction * len(distinct)), 1, len(distinct) - 1)
    if training_keys is not None:
        distinct = distinct[~np.isin(distinct, compute_random_keys(training_keys, unit, seed))]
    return _is_in_sorted(random_keys, distinct[:count])

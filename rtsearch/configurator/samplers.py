"""The Optuna samplers of the search methods, and the factories that `definition.methods` refers to."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from rtsearch.definition.dimension import Dimension
from rtsearch.definition.schema import SearchTable
from rtsearch.definition.space import MAX_SAMPLING_ATTEMPTS, Point, Space
from rtsearch.optuna_internals import get_enqueued_parameters, unwrap_sampler

TRIAL_ATTRIBUTE = "trial"
"""The user attribute of a finished in-memory Optuna trial that holds its `Trial`."""
OBJECTIVE_ATTRIBUTE = "objective"
"""The user attribute of the in-memory Optuna study that holds its `Objective`."""
EXHAUSTIVE_SAMPLERS = (samplers.GridSampler, samplers.BruteForceSampler)
_NON_ADAPTIVE_SAMPLERS = (*EXHAUSTIVE_SAMPLERS, samplers.RandomSampler, samplers.QMCSampler)


def build_tabulated_sampler(
    search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]
) -> BaseSampler:
    return TabulatedSampler(space.grid, seed, stored_points)


def build_random_sampler(search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]) -> BaseSampler:
    return samplers.RandomSampler(seed)


def build_evolutionary_sampler(
    search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]
) -> BaseSampler:
    return EvolutionarySampler(space, search.population, search.mutation, seed)


def build_tpe_sampler(search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]) -> BaseSampler:
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        # `group` handles conditional parameters, and `constant_liar` diversifies the trials of a batch.
        return samplers.TPESampler(seed=seed, multivariate=True, group=True, constant_liar=True)


def build_nsga2_sampler(search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]) -> BaseSampler:
    return samplers.NSGAIISampler(population_size=search.population, seed=seed)


def get_batch_size(search: SearchTable, custom_sampler: BaseSampler | None) -> int:
    """Return the batch size. A sampler learns only between batches, so an adaptive one gets a small default."""
    base_sampler = custom_sampler and unwrap_sampler(custom_sampler)
    if base_sampler is None or isinstance(base_sampler, _NON_ADAPTIVE_SAMPLERS):
        return search.batch_size
    population_size = base_sampler.population_size if isinstance(base_sampler, samplers.BaseGASampler) else None
    return search.batch or population_size or SearchTable(method="tpe").batch_size


class PointSampler(BaseSampler):
    """Samples all parameters of a trial jointly, so that it can exclude forbidden combinations.

    A point depends on the trial's number, not on how many random values were consumed before it.
    """

    @abstractmethod
    def sample_point(self, study: optuna.Study, trial: FrozenTrial) -> Point: ...

    def before_trial(self, study: optuna.Study, trial: FrozenTrial) -> None:
        self.point = self.sample_point(study, trial)

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return {}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> Point:
        return {}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        return self.point[param_name]


class TabulatedSampler(PointSampler):
    """Proposes every point once, in shuffled order, so that any prefix is a uniform sample of the space."""

    def __init__(self, points: Sequence[Point], seed: int, stored_points: Sequence[Point] = ()) -> None:
        stored_keys = {frozenset(point.items()) for point in stored_points}
        shuffled = (points[index] for index in np.random.default_rng(seed).permutation(len(points)))
        self._points = [*stored_points, *(point for point in shuffled if frozenset(point.items()) not in stored_keys)]

    def sample_point(self, study: optuna.Study, trial: FrozenTrial) -> Point:
        return self._points[trial.number]


class EvolutionarySampler(PointSampler):
    """Bulitko's iterative search. Each batch must be one population.

    The better half of a generation survives and is evaluated again. The other half is replaced by offspring of two
    survivors, made by uniform crossover and mutation. A numeric gene takes a Gaussian step of `mutation_rate` times
    its range, and any other gene is resampled with probability `mutation_rate`.
    """

    def __init__(self, space: Space, population_size: int, mutation_rate: float, seed: int) -> None:
        self._space, self._seed = space, seed
        self._population_size, self._mutation_rate = population_size, mutation_rate
        self._genomes: dict[int, Point] = {}  # unlike a point, a genome includes inactive parameters
        self._survivors: list[Point] = []

    def sample_point(self, study: optuna.Study, trial: FrozenTrial) -> Point:
        generation, index = divmod(trial.number, self._population_size)
        if generation and not index:
            parents = study.get_trials(deepcopy=False)[trial.number - self._population_size : trial.number]
            ranked = sorted(parents, key=lambda parent: parent.user_attrs[TRIAL_ATTRIBUTE].sort_key)
            self._survivors = [self._genomes[parent.number] for parent in ranked[: self._population_size // 2]]
            self._genomes.clear()
        if index < len(self._survivors):
            genome = self._survivors[index]
        else:
            genome = self._sample_valid_genome(np.random.default_rng([self._seed, trial.number]))
        self._genomes[trial.number] = genome | get_enqueued_parameters(trial)
        return genome

    def _sample_valid_genome(self, rng: np.random.Generator) -> Point:
        for _ in range(MAX_SAMPLING_ATTEMPTS * 100):
            genome = self._create_offspring(rng) if self._survivors else self._sample_initial_genome(rng)
            if self._space.get_rejection_reason(genome) is None:
                return genome
        raise AssertionError(f"{self._space.config_key} passed validation, but no valid genome was sampled")

    def _sample_initial_genome(self, rng: np.random.Generator) -> Point:
        return {name: dimension.from_unit_interval(rng.random()) for name, dimension in self._space.dimensions.items()}

    def _create_offspring(self, rng: np.random.Generator) -> Point:
        parent_indices = rng.choice(len(self._survivors), 2, replace=len(self._survivors) < 2)
        return {
            name: self._mutate_gene(dimension, self._survivors[rng.choice(parent_indices)][name], rng)
            for name, dimension in self._space.dimensions.items()
        }

    def _mutate_gene(self, dimension: Dimension, value: Any, rng: np.random.Generator) -> Any:
        if dimension.is_ordered:
            position = rng.normal(dimension.to_unit_interval(value), self._mutation_rate)
            return dimension.from_unit_interval(min(max(position, 0.0), 1.0))
        return dimension.from_unit_interval(rng.random()) if rng.random() < self._mutation_rate else value

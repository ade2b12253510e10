"""The proposals of iterated racing, and its finalists."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
import optuna
from optuna.trial import FrozenTrial

from rtsearch.configurator.iterated_racing.intensifier import get_elite_count
from rtsearch.configurator.iterated_racing.surrogate import Surrogate
from rtsearch.configurator.samplers import OBJECTIVE_ATTRIBUTE, TRIAL_ATTRIBUTE, PointSampler
from rtsearch.definition.dimension import Dimension
from rtsearch.definition.schema import SearchTable
from rtsearch.definition.space import MAX_SAMPLING_ATTEMPTS, Point, Space
from rtsearch.evaluation import Objective
from rtsearch.optuna_internals import get_enqueued_parameters
from rtsearch.store import Trial

PARENT_COUNT = 6
FINALIST_COUNT = 8
SHORTLIST_SIZE = 128
EXPLORATION_SPREAD = 2.0
MUTANT_COUNT = 160
RANDOM_CANDIDATE_COUNT = 96
MUTATION_SCALES = (0.05, 0.15, 0.4)
"""The standard deviations of a numeric mutation, as fractions of the range. Each mutant has one of them."""
RANDOM_NEUTRAL_PROBABILITY, MUTANT_NEUTRAL_PROBABILITY = 0.4, 0.15
"""The probability that a parameter takes its value in `Space.neutral_values`."""


class IteratedRacingSampler(PointSampler):
    """Each batch is the elites, then challengers chosen by Thompson sampling among mutants and random points."""

    def __init__(self, search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]) -> None:
        self._space, self._seed, self._batch_size = space, seed, search.batch_size
        self._surrogate: Surrogate | None = None
        self._batches: dict[int, list[Point]] = {}  # only the current generation's

    def sample_point(self, study: optuna.Study, trial: FrozenTrial) -> Point:
        if enqueued_point := get_enqueued_parameters(trial):
            return enqueued_point
        generation, index = divmod(trial.number, self._batch_size)
        if generation not in self._batches:
            earlier_trials = study.get_trials(deepcopy=False)[: trial.number - index]
            self._surrogate = self._surrogate or Surrogate(self._space, study.user_attrs[OBJECTIVE_ATTRIBUTE])
            trials = [earlier.user_attrs[TRIAL_ATTRIBUTE] for earlier in earlier_trials]
            rng = np.random.default_rng([self._seed, generation])
            self._batches = {generation: self._propose_batch(self._surrogate, trials, rng)}
        batch = self._batches[generation]
        return batch[index % len(batch)]  # a small space has fewer points than a batch

    def _propose_batch(self, surrogate: Surrogate, trials: Sequence[Trial], rng: np.random.Generator) -> list[Point]:
        if not trials or not self._space.dimensions:
            points = (self._mutate_point({}, rng) for _ in range(MAX_SAMPLING_ATTEMPTS * 100))
            valid_points = (point for point in points if self._space.get_rejection_reason(point) is None)
            return list(islice(valid_points, self._batch_size))
        ranking = surrogate.update(trials)
        leaders = [trial.parameters for trial in _select_leaders(surrogate, ranking, PARENT_COUNT, rng)]
        elites = leaders[: get_elite_count(self._batch_size)]
        candidates = [self._mutate_point(leaders[index % len(leaders)], rng) for index in range(MUTANT_COUNT)]
        candidates += [self._mutate_point({}, rng) for _ in range(RANDOM_CANDIDATE_COUNT)]
        candidates = list({frozenset(point.items()): point for point in [*leaders, *candidates]}.values())
        batch = {self._space.build_algorithm(point): point for point in elites}
        for index in surrogate.rank_additions(candidates, len(elites), EXPLORATION_SPREAD, rng):
            if len(batch) == self._batch_size:
                break
            if self._space.get_rejection_reason(candidates[index]) is None:
                batch.setdefault(self._space.build_algorithm(candidates[index]), candidates[index])
        return list(batch.values())

    def _mutate_point(self, parent: Point, rng: np.random.Generator) -> Point:
        """Perturb some values of `parent`. A parameter that it lacks is sampled uniformly."""
        scale = MUTATION_SCALES[rng.integers(len(MUTATION_SCALES))]

        def choose_value(dimension: Dimension) -> object:
            value = parent.get(dimension.name)
            neutral_probability = RANDOM_NEUTRAL_PROBABILITY if value is None else MUTANT_NEUTRAL_PROBABILITY
            if dimension.name in self._space.neutral_values and rng.random() < neutral_probability:
                return self._space.neutral_values[dimension.name]
            if value is None or (not dimension.is_ordered and rng.random() < scale):
                return dimension.from_unit_interval(rng.random())
            if not dimension.is_ordered or rng.random() < 0.3:
                return value
            position = rng.normal(dimension.to_unit_interval(value), max(scale, 0.5 / (len(dimension.values) or 100)))
            return dimension.from_unit_interval(min(max(position, 0.0), 1.0))

        return self._space.build_point(choose_value)


def select_finalists(trials: Sequence[Trial], space: Space, objective: Objective) -> list[Trial]:
    """Return the elites that would follow `trials`, which are those of one family and repeat."""
    if not space.dimensions:
        return [trials[-1]]
    surrogate = Surrogate(space, objective)
    return _select_leaders(surrogate, surrogate.update(trials), FINALIST_COUNT, np.random.default_rng(0))


def _select_leaders(surrogate: Surrogate, ranking: list[Trial], count: int, rng: np.random.Generator) -> list[Trial]:
    """Return the best algorithm of the model's `ranking`, and the alternatives that are most likely to beat it."""
    shortlist = ranking[:SHORTLIST_SIZE]
    indices = surrogate.rank_additions([trial.parameters for trial in shortlist], 1, 1.0, rng)
    return [shortlist[index] for index in [0, *islice(indices, count - 1)]]

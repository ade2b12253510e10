"""The sampler of `method = "synthesis"`. The first trial of every generation is the incumbent."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from itertools import count, groupby, islice, pairwise
from operator import itemgetter

import cmaes
import numpy as np
import optuna
from optuna.trial import FrozenTrial

from blocks import Algorithm
from blocks.errors import InputError
from rtsearch.configurator.intensifiers import FullEvaluation, Intensifier, Racing, SampleEvaluator
from rtsearch.configurator.samplers import TRIAL_ATTRIBUTE, PointSampler
from rtsearch.configurator.synthesis.growth import propose_terms
from rtsearch.configurator.synthesis.model import Coordinate, Model
from rtsearch.configurator.synthesis.schedule import Phase, get_phase, is_growth_due
from rtsearch.definition.schema import SearchTable
from rtsearch.definition.space import MAX_SAMPLING_ATTEMPTS, Point, Space
from rtsearch.evaluation import Objective, Result
from rtsearch.store import Trial

MIN_BATCH_SIZE = 8
MIN_RACING_SAMPLE_SIZE = 200
"""The stages of a race on a smaller sample save few moves, and leave SIMD lanes idle."""
TOLERANCE = 0.04
"""Relative differences in score below this are treated as noise."""
COVARIANCE_SAMPLE_SIZE = 2000
INCUMBENT_FINALIST_COUNT = 4
PRUNED_FINALIST_COUNT = 6

type Step[Value] = Generator[list[Point], list[Trial], Value]
"""Yields the points of each generation, and receives their trials."""


class SynthesisSampler(PointSampler):
    """Repeats the cycle in `schedule`. All trials of a tuning generation have one structure, and so share bytecode."""

    def __init__(self, search: SearchTable, space: Space, seed: int, stored_points: Sequence[Point]) -> None:
        if search.batch_size < MIN_BATCH_SIZE:
            raise InputError(f"search.batch must be at least {MIN_BATCH_SIZE} for synthesis, got {search.batch_size}")
        self._space, self._batch_size, self._rng = space, search.batch_size, np.random.default_rng(seed)
        self._search = self._run_search()
        self._points = next(self._search)

    def sample_point(self, study: optuna.Study, trial: FrozenTrial) -> Point:
        index = trial.number % self._batch_size
        if trial.number and not index:
            previous = study.get_trials(deepcopy=False)[trial.number - self._batch_size : trial.number]
            self._points = self._search.send([each.user_attrs[TRIAL_ATTRIBUTE] for each in previous])
        return self._points[index if index < len(self._points) else 0]

    def _run_search(self) -> Step[None]:
        def sample_uniformly() -> Point:
            return self._space.build_point(lambda dimension: dimension.from_unit_interval(self._rng.random()))

        # The points of `search.start` replace the first of these.
        trials = yield [self._sample_valid_point(sample_uniformly) for _ in range(self._batch_size)]
        # The sample is too small to discard a formula that the user asked to start from.
        names = self._space.formula_dimensions
        starts = [trial for trial in trials if any(trial.parameters.get(name, "base") != "base" for name in names)]
        model = Model.from_point(self._space, min(starts or trials, key=lambda trial: trial.sort_key).parameters)
        for phase, members in groupby(count(1), get_phase):
            generations = list(members)
            if is_growth_due(generations[0]):
                model = self._grow_formulas(model)
            match phase:
                case Phase.VARY:
                    model = yield from self._vary_parameters(model)
                case Phase.SCREEN:  # and the SELECT after it
                    model = yield from self._screen_terms(model, len(generations))
                case Phase.TUNE:
                    model = yield from self._tune_constants(model, len(generations))
                case Phase.RANK:  # and the PRUNE after it
                    model = yield from self._prune_terms(model)

    def _screen_terms(self, model: Model, generation_count: int) -> Step[Model]:
        moves = [(index, sign) for index in model.term_indices if not model.mean[index] for sign in (-1, 1)]
        remaining = (model.step_weight(*moves[index]) for index in self._rng.permutation(len(moves)))
        ratios: list[tuple[float, Model]] = []
        for _ in range(generation_count):
            models = list(islice(remaining, self._batch_size - 1))
            incumbent, *trials = yield [each.build_point() for each in [model, *models]]
            ratios += [
                (trial.score / (incumbent.score or 1), each)
                for trial, each in zip(trials, models, strict=False)
                if trial.complete
            ]
        ratios.sort(key=itemgetter(0))
        return (yield from self._select_model(model, [each for _, each in ratios[: self._batch_size // 3]]))

    def _grow_formulas(self, model: Model) -> Model:
        return model.add_terms(
            [
                Coordinate(name, term)
                for name, dimension in self._space.formula_dimensions.items()
                for term in propose_terms(dimension, model.list_terms(name), self._rng)
            ]
        )

    def _tune_constants(self, model: Model, generation_count: int) -> Step[Model]:
        seed, population_size = int(self._rng.integers(2**32)), self._batch_size - 1
        strategy = cmaes.CMA(model.mean, 1.0, seed=seed, population_size=population_size, cov=model.covariance.copy())
        for _ in range(generation_count):
            vectors = [strategy.mean, *(strategy.ask() for _ in range(population_size))]
            points = list(map(model.build_point, vectors))
            is_valid = list(map(self._is_valid, points))
            fallback = self._points[0]
            trials = yield [point if valid else fallback for point, valid in zip(points, is_valid, strict=True)]
            order = sorted(range(1, len(vectors)), key=lambda index: (not is_valid[index], trials[index].sort_key))
            strategy.tell([(vectors[index], rank) for rank, index in enumerate(order)])
        # The covariance is private, so it is estimated from samples.
        covariance = np.atleast_2d(np.cov([strategy.ask() for _ in range(COVARIANCE_SAMPLE_SIZE)], rowvar=False))
        tuned = replace(model, mean=strategy.mean, covariance=covariance)
        return tuned if self._is_valid(tuned.build_point()) else model

    def _prune_terms(self, model: Model) -> Step[Model]:
        """Test the terms whose weights are the fewest standard deviations from zero. One term always remains."""
        z_scores = np.abs(model.mean) / np.sqrt(model.covariance.diagonal())
        indices = sorted(model.term_indices, key=lambda index: z_scores[index])[:-1][: self._batch_size - 1]
        trials = yield [model.build_point(), *(model.remove_terms([index]).build_point() for index in indices)]
        ranks = np.argsort(sorted(range(len(indices)), key=lambda position: trials[position + 1].sort_key))
        # Small effects are mostly noise, so the rank by z-score counts too.
        indices = [indices[position] for position in np.argsort(2 * ranks + np.arange(len(indices)), kind="stable")]
        models = [model.remove_terms(indices[:removed_count]) for removed_count in range(len(indices) + 1)]
        trials = (yield [each.build_point() for each in models])[: len(models)]
        # The incumbent's own score is noisy too, so the reference is the third best.
        reference = sorted(trials, key=lambda trial: trial.sort_key)[:3][-1]
        return next(
            each for each, trial in zip(models[::-1], trials[::-1], strict=True) if _is_as_good(trial, reference)
        )

    def _vary_parameters(self, model: Model) -> Step[Model]:
        neighbours = [
            replace(model, fixed_values=model.fixed_values | {name: value})
            for name, current_value in model.fixed_values.items()
            for value in self._space.dimensions[name].values
            if value != current_value
        ]
        neighbours = [neighbours[index] for index in self._rng.permutation(len(neighbours))]
        return (
            yield from self._select_model(model, [each for each in neighbours if self._is_valid(each.build_point())])
        )

    def _select_model(self, incumbent: Model, challengers: list[Model]) -> Step[Model]:
        models = [incumbent, *challengers][: self._batch_size]
        trials = yield [each.build_point() for each in models]
        best_index = min(range(len(models)), key=lambda index: trials[index].sort_key)
        return incumbent if _is_as_good(trials[0], trials[best_index]) else models[best_index]

    def _sample_valid_point(self, sample_point: Callable[[], Point]) -> Point:
        return next(filter(self._is_valid, (sample_point() for _ in range(100 * MAX_SAMPLING_ATTEMPTS))))

    def _is_valid(self, point: Point) -> bool:
        return self._space.get_rejection_reason(point) is None


def _is_as_good(trial: Trial, reference: Trial) -> bool:
    """Return whether `trial` ranks no lower than `reference` after its score is reduced by `TOLERANCE`."""
    reduced = replace(trial, metrics=trial.metrics | {trial.objective: trial.score / (1 + TOLERANCE)})
    return reduced.sort_key <= reference.sort_key


class _LargeSampleRacing(Racing):
    max_stage_fraction = 1  # half of a generation survives, so more stages would save few moves

    def evaluate_challengers(self, challengers: Sequence[Algorithm], evaluator: SampleEvaluator) -> list[Result]:
        if evaluator.sample_size < MIN_RACING_SAMPLE_SIZE:
            return evaluator.run_algorithms(challengers, evaluator.sample_size)
        return super().evaluate_challengers(challengers, evaluator)


def build_intensifier(search: SearchTable, objective: Objective) -> Intensifier:
    """CMA-ES recombines the better half of a generation, so racing caps only the other half."""
    return _LargeSampleRacing(objective, search.batch_size // 2 + 1) if search.racing else FullEvaluation()


def select_finalists(trials: Sequence[Trial], space: Space, objective: Objective) -> list[Trial]:
    """Return the last incumbent, the latest pruned and retuned ones, and a range of sizes from the last pruning."""
    generations = [list(members) for _, members in groupby(trials, lambda trial: trial.generation)]
    phases = [(index, get_phase(index)) for index in range(len(generations)) if get_phase(index) != Phase.TUNE]
    incumbents = [
        generations[index][0] for (_, previous_phase), (index, _) in pairwise(phases) if previous_phase == Phase.PRUNE
    ]
    start = min(generations[0], key=lambda trial: trial.sort_key)
    pruned = next((generations[index] for index, phase in reversed(phases) if phase == Phase.PRUNE), [start])
    pruned = list({trial.algorithm: trial for trial in pruned}.values())
    stride = -(-len(pruned) // PRUNED_FINALIST_COUNT)
    return [generations[-1][0], *incumbents[-INCUMBENT_FINALIST_COUNT:], *pruned[::-stride]]

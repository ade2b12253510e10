"""The ask-and-tell interface to an Optuna sampler."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import optuna
from optuna import samplers
from optuna.study import StudyDirection
from optuna.trial import TrialState

from blocks import Algorithm
from blocks.errors import InputError
from rtsearch.configurator.encoding import Encoding
from rtsearch.configurator.samplers import EXHAUSTIVE_SAMPLERS, OBJECTIVE_ATTRIBUTE, TRIAL_ATTRIBUTE, PointSampler
from rtsearch.definition.space import MAX_SAMPLING_ATTEMPTS, Point, Space
from rtsearch.evaluation import Objective
from rtsearch.optuna_internals import unwrap_sampler
from rtsearch.store import Trial


class Proposal(NamedTuple):
    number: int
    trial: optuna.Trial | None
    """None for an exhaustive sampler, which needs no results."""
    point: Point
    algorithm: Algorithm


class _MemoryStudy(optuna.Study):
    """Records a sampler's call of `stop`, which Optuna allows only inside `optimize`."""

    def __init__(self, sampler: samplers.BaseSampler, objective_count: int) -> None:
        storage = optuna.storages.InMemoryStorage()
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        storage.create_new_study([StudyDirection.MINIMIZE] * objective_count, "search")
        optuna.logging.set_verbosity(verbosity)
        super().__init__("search", storage, sampler)
        self.is_stopped = False

    def stop(self) -> None:
        self.is_stopped = True


class OptunaOptimiser:
    """Proposes algorithms from an in-memory Optuna study, which a resumed search replays against `stored_trials`."""

    def __init__(
        self,
        space: Space,
        sampler: samplers.BaseSampler,
        objective: Objective,
        initial_algorithms: Sequence[Algorithm],
        stored_trials: Sequence[Trial],
    ) -> None:
        self._space, self._objective = space, objective
        self._sampler, self._encoding = unwrap_sampler(sampler), Encoding(space, sampler)
        self._study = _MemoryStudy(sampler, len(objective.metrics))
        self._study.set_user_attr(OBJECTIVE_ATTRIBUTE, objective)
        self._stored_points = [trial.parameters for trial in stored_trials]
        self._initial_points = [
            point
            for algorithm in dict.fromkeys(initial_algorithms)
            if (point := space.find_point(algorithm)) is not None
        ]
        self._enumeration = self._enumerate_points() if isinstance(self._sampler, EXHAUSTIVE_SAMPLERS) else None
        self.proposal_count = 0

    def ask(self) -> Proposal | None:
        """Return the next proposal, or None if the sampler is exhausted."""
        number = self.proposal_count
        trial, point = (None, next(self._enumeration, None)) if self._enumeration else self._choose_point(number)
        if point is None:
            return None
        self.proposal_count += 1
        return Proposal(number, trial, point, self._space.build_algorithm(point))

    def tell(self, proposal: Proposal, trial: Trial) -> None:
        """Report the result of `proposal` to the sampler. An incomplete `trial` is reported as pruned."""
        if proposal.trial is None:
            return
        proposal.trial.set_user_attr(TRIAL_ATTRIBUTE, trial)
        values, constraint = self._objective.get_values(trial), compute_constraint(self._objective, trial)
        if isinstance(self._sampler, samplers.CmaEsSampler):  # it has no constraints, and uses only the order of values
            values = [1 + constraint if constraint else _map_to_unit_interval(values[0])]
        else:
            proposal.trial.set_constraint("defects", constraint)
        if trial.complete:
            self._study.tell(proposal.trial, values)
        else:
            proposal.trial.report(values[0], trial.problems)
            self._study.tell(proposal.trial, state=TrialState.PRUNED)

    def _choose_point(self, number: int) -> tuple[optuna.Trial | None, Point | None]:
        if number < len(self._initial_points):
            return self._enqueue_point(self._initial_points[number])
        if number >= len(self._stored_points):
            return self._sample_valid_point()
        stored_point = self._stored_points[number]
        # Optuna's samplers also sample the stored trials, which restores the state of their random generators.
        if not isinstance(self._sampler, PointSampler):
            trial, point = self._sample_valid_point()
            if point == stored_point:
                return trial, point
            if trial:  # the sampler is unseeded or has changed; the stored point takes precedence
                self._study.tell(trial, state=TrialState.FAIL)
        return self._enqueue_point(stored_point)

    def _enqueue_point(self, point: Point) -> tuple[optuna.Trial, Point]:
        self._study.enqueue_trial(self._encoding.encode_point(point))
        trial = self._study.ask()
        if isinstance(self._sampler, samplers.BaseGASampler):  # a trial without a generation never becomes a parent
            self._sampler.get_trial_generation(self._study, self._study.get_trials(deepcopy=False)[-1])
        self._suggest_point(trial)
        return trial, point

    def _sample_valid_point(self) -> tuple[optuna.Trial | None, Point | None]:
        for _ in range(MAX_SAMPLING_ATTEMPTS):
            if self._study.is_stopped:
                return None, None
            trial = self._study.ask()
            point = self._suggest_point(trial)
            if (reason := self._space.get_rejection_reason(point)) is None:
                return trial, point
            # Pruned, not failed: a sampler treats a failed trial as unexplored.
            self._study.tell(trial, state=TrialState.PRUNED)
        raise self._build_no_valid_point_error(reason)

    def _enumerate_points(self) -> Iterator[Point]:
        """Yield the stored and initial points, then every other valid point of an exhaustive sampler once."""
        known_points = [*self._stored_points, *self._initial_points[len(self._stored_points) :]]
        yield from known_points
        visited = {frozenset(point.items()) for point in known_points}
        while not self._study.is_stopped:
            trial = self._study.ask()
            point = self._suggest_point(trial)
            self._study.tell(trial, state=TrialState.PRUNED)  # the sampler calls `stop` when told of its last point
            reason, key = self._space.get_rejection_reason(point), frozenset(point.items())
            if reason is None and key not in visited:
                visited.add(key)
                yield point
        if not visited:
            raise self._build_no_valid_point_error(reason)

    def _suggest_point(self, trial: optuna.Trial) -> Point:
        try:
            return self._encoding.suggest_point(trial)
        except (ValueError, ImportError) as error:
            raise InputError(
                f"{self._space.config_key}: {type(self._sampler).__name__} cannot sample this space: {error}"
            ) from error

    def _build_no_valid_point_error(self, reason: str | None) -> InputError:
        return InputError(f"{self._space.config_key}: the sampler proposed no valid point: {reason}")


def compute_constraint(objective: Objective, trial: Trial) -> float:
    """Return 0 for a trial without defects, and otherwise a positive number that increases with its rank.

    Optuna orders infeasible trials by this number alone. It therefore includes the objective values as a tie-break,
    which guides the sampler when, for example, every algorithm leaves the same problem unsolved.
    """
    diverges, violation, unsolved_fraction = objective.get_defects(trial)
    if violation:
        return 2 * diverges + 1 + _map_to_unit_interval(violation)
    if not (diverges or unsolved_fraction):
        return 0.0
    tie_break = fmean(map(_map_to_unit_interval, objective.get_values(trial)))
    return 2 * diverges + (unsolved_fraction * trial.problems + tie_break) / (trial.problems + 1)


def _map_to_unit_interval(value: float) -> float:
    """Map [0, inf] monotonically to [0, 1], keeping both very small and very large values distinct."""
    return 0.5 + math.atan(math.log(value)) / math.pi if value > 0 else 0.0

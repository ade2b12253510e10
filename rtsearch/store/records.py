"""The records that the store reads and writes. `serialisation` defines their stored form."""

import hashlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from blocks import Algorithm
from rtsearch.definition.schema import Definition
from rtsearch.evaluation import Limits, Objective, Result
from rtsearch.problems import Problems


@dataclass
class StoredStudy:
    """A study's definition, identity and run history. `id` is 0 until it is saved."""

    id: int
    name: str
    definition_data: dict[str, Any]
    """The definition of the latest run, with overrides applied."""
    file: str
    """The path of the study file, or "" for a study defined in Python."""
    base_directory: str
    """The directory to which the definition's paths are relative."""
    identity: dict[str, Any]
    """The settings that must not change between runs, with content hashes instead of paths."""
    groups: dict[str, dict[str, Any]]
    """By name: `problems`, `maps`, `pool`, `skipped`, `fingerprint`, `shares` and `objectives`."""
    initial_algorithms: list[str]
    """The algorithms inherited through `search.start_from`."""
    runs: list[dict[str, Any]]
    """For each run: `started`, `seconds`, `host`, `processor` and `versions`."""
    budget: dict[str, Any]
    """The keys of [search] that determine the length of the search."""
    planned_trial_count: int = 0
    """The number of trials over all groups, families and repeats."""
    finished: bool = False

    @property
    def definition(self) -> Definition:
        return Definition.model_validate(self.definition_data)

    def get_objective(self, group: str) -> Objective:
        return Objective(self.groups[group]["objectives"], self.definition.search.constraints)


@dataclass(frozen=True)
class Trial:
    """The evaluation of one algorithm on one sample."""

    group: str
    family: str
    final: bool
    """Whether this is a finalist's re-evaluation on a common sample, rather than a trial of the sampler."""
    repeat: int
    number: int
    generation: int
    """The index of the batch in which the algorithm was proposed."""
    algorithm: str
    parameters: dict[str, Any]
    """The values of the search space's active parameters."""
    sample: str
    problems: int
    """The number of problems on which a run was started."""
    complete: bool
    """False if racing eliminated the algorithm before it finished every problem of the sample."""
    unsolved: int
    diverged: int
    """The number of unsolved runs that would not reach the goal under any limit."""
    cutoff: float
    objective: str
    """The name of the primary objective."""
    violation: float
    """The result of `Objective.compute_violation`: 0 if all constraints are satisfied."""
    metrics: dict[str, float]
    """The mean of each metric over the started runs."""
    move_count: int = 0
    """The total number of moves in the started runs."""
    started: float | None = field(default=None, compare=False)
    """The POSIX time at which the trial's part of its batch began. None in the final round and in format 1."""
    seconds: float | None = field(default=None, compare=False)
    """The trial's part of its batch's duration."""

    @property
    def problem_count(self) -> int:
        return self.problems

    def mean(self, metric: str) -> float:
        return self.metrics[metric]

    @property
    def score(self) -> float:
        return self.metrics[self.objective]

    @property
    def sort_key(self) -> tuple[float, ...]:
        """A key whose ascending order is that of the results view."""
        key = Objective([self.objective]).get_rank_key(self)._replace(violation=self.violation)
        return (key.diverges, not self.final, -self.problems, not self.complete, *key[1:])


class MoveCounter:
    """Totals the moves of one search's trials. Duplicates share their runs within a batch, and always if complete."""

    def __init__(self) -> None:
        self.total = 0
        self._evaluations: set[tuple[str, str, int | None]] = set()

    def add_trial(self, trial: Trial) -> None:
        evaluation = trial.algorithm, trial.sample, None if trial.complete else trial.generation
        if evaluation not in self._evaluations:
            self._evaluations.add(evaluation)
            self.total += trial.move_count


@dataclass(frozen=True)
class Sample:
    """An ordered list of problems and the conditions of runs on them. Analysis needs no maps beyond this."""

    key: str
    limits: Limits
    seed: int
    timing: bool
    map_names: list[str]
    map_index: NDArray[np.int32]
    """For each problem, an index into `map_names`."""
    keys: NDArray[np.uint64]
    optimal: NDArray[np.float64]
    coordinates: NDArray[np.float64]
    """Rows of start x, start y, goal x, goal y."""
    weights: NDArray[np.float64] | None = None
    """The importance weight of each problem, or None for a uniform sample."""

    @classmethod
    def from_problems(
        cls, problems: Problems, limits: Limits, seed: int, timing: bool, weights: NDArray[np.float64] | None = None
    ) -> Sample:
        conditions = f"{problems.fingerprint} {float(limits.cutoff)} {limits.max_moves} {seed} {timing}"
        conditions += "".join(f" {name}={float(value)}" for name, value in limits.get_optional_conditions().items())
        if weights is not None:
            conditions += f" {weights.astype('<f8').tobytes().hex()}"
        used_map_indices, map_index = np.unique(problems.map_ids, return_inverse=True)
        return cls(
            key=hashlib.sha256(conditions.encode()).hexdigest()[:20],
            limits=limits,
            seed=seed,
            timing=timing,
            map_names=[problems.maps[index].name for index in used_map_indices],
            map_index=map_index.astype(np.int32),
            keys=problems.keys,
            optimal=problems.optimal,
            coordinates=np.ascontiguousarray(problems.coordinates(), np.float64),
            weights=weights,
        )

    def build_result(self, algorithm: Algorithm, outcomes: NDArray[np.void]) -> Result:
        """Return the result of `outcomes`, which cover a prefix of the sample."""
        weights = None if self.weights is None else self.weights[: len(outcomes)]
        return Result(algorithm, outcomes, self.optimal[: len(outcomes)], self.limits, weights=weights)

    def __len__(self) -> int:
        return len(self.keys)

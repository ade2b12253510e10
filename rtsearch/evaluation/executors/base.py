"""Tasks, and the interface of the executors that run them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

import blocks
from blocks import Algorithm, Domain
from blocks.domains.base import Floats
from blocks.primitives.job_records import OUTCOME
from rtsearch.problems import Map


class TaskResult(NamedTuple):
    outcomes: NDArray[np.void]
    """Indexed by run, problem and algorithm."""
    seconds: float


@dataclass(frozen=True, eq=False)
class Task:
    """A set of algorithms to run on a set of problems, in one call of `blocks.run_agents`."""

    algorithms: Sequence[Algorithm]
    problems: NDArray[np.void]
    """A `JOB` record for each problem, whose `domain` field is an index into the task's maps."""
    terrain: str
    timing: bool
    runs: int
    caps: Floats | None = None
    """Indexed by problem and algorithm: a further limit on each job's cost. A job whose cap is 0 is not started."""

    def run(self, domains: Sequence[Domain], stop: NDArray[np.uint8]) -> TaskResult:
        # Interleaving the algorithms per problem improves cache locality, and times them under equal conditions.
        algorithm_count = len(self.algorithms)
        jobs = np.repeat(self.problems, algorithm_count)
        jobs["algorithm"] = np.arange(len(jobs)) % algorithm_count
        if self.caps is not None:
            jobs["max_cost"] = np.minimum(jobs["max_cost"], self.caps.ravel())
        selected = jobs["max_cost"] > 0
        outcomes = np.zeros((self.runs, len(jobs)), OUTCOME)
        outcomes[:, selected], seconds = blocks.run_agents(
            domains,
            self.algorithms,
            jobs[selected],
            terrain=self.terrain,
            timing=self.timing,
            stop=stop,
            runs=self.runs,
        )
        return TaskResult(outcomes.reshape(self.runs, -1, algorithm_count), seconds)


class Executor(Protocol):
    local_threads: int | None
    """The thread count for work on this machine, such as computing optimal costs. None means all cores."""

    @property
    def workers(self) -> int:
        """The number of tasks that run concurrently."""

    def run(self, tasks: Sequence[tuple[list[Map], Task]], on_result: Callable[[int, TaskResult], None]) -> None:
        """Start `tasks` in order, each on its maps, and call `on_result(index, result)` as each completes.

        `on_result` runs on the caller's thread. Any exception, including KeyboardInterrupt, cancels the other tasks.
        """

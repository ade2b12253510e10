"""Starts runs and moves goals for the agents of an `Agent` or an `AgentGroup`."""

from collections.abc import Callable
from typing import cast

import numpy as np
from numpy.typing import NDArray

from blocks.configuration.algorithm import Algorithm
from blocks.domains.base import Domain, States
from blocks.errors import InputError
from blocks.primitives.job_records import JOB, NO_LIMIT, TerminationReason
from blocks.runtime.batch import Batch
from blocks.runtime.interactive.tasks import assign_grid_jobs, start_agent
from blocks.runtime.interactive.tiled_workspace import TiledWorkspace
from blocks.runtime.kernel_builder import KernelSpec, get_kernel
from blocks.runtime.workspace import Workspace

type Indices = NDArray[np.intp]


def validate_seed(seed: int) -> int:
    """Return `seed` modulo 2⁶⁴. Raises InputError if it is not an integer."""
    if not isinstance(seed, int | np.integer):
        raise InputError(f"seed must be an integer, not {seed!r}")
    return int(seed) % 2**64


class InteractiveBatch(Batch):
    """A batch whose `kernel` is `step_task`, and whose agents receive their jobs from the caller."""

    def __init__(
        self,
        spec: KernelSpec,
        domain: Domain,
        algorithm: Algorithm,
        workspace: Workspace | TiledWorkspace,
        step_task: Callable[..., object],
        terrain: str,
    ) -> None:
        # A `TiledWorkspace` has the `agents` and `grow_tables` of a `Workspace`, which are all that this class uses.
        super().__init__(
            spec,
            [domain],
            [algorithm],
            np.zeros(0, JOB),
            terrain=terrain,
            workspace=cast(Workspace, workspace),
            task=step_task,
        )
        self.record["max_steps"] = 1
        self.address = self.record.ctypes.data
        self.failure: InputError | None = None
        self._job_kernel = get_kernel(spec, self.data, assign_grid_jobs if domain.is_planar_grid else start_agent)

    def start_runs(
        self, indices: Indices, starts: States | int, goals: States | int, seed: int, keep_learned_values: bool
    ) -> None:
        """Start a run for each agent in `indices`."""
        jobs = np.zeros(len(indices), JOB)
        jobs["start"], jobs["goal"], jobs["seed"] = starts, goals, seed
        jobs["max_cost"], jobs["max_moves"] = np.inf, NO_LIMIT
        self.record["keep_learned_values"], self.record["moves_goals"] = keep_learned_values, False
        self._assign_jobs(indices, jobs)

    def move_goals(self, indices: Indices, goals: States | int) -> NDArray[np.bool_]:
        """Extend the trails of the grid agents in `indices` to `goals`. Return a mask of those that need a new run."""
        jobs = np.zeros(len(indices), JOB)
        jobs["goal"], self.record["moves_goals"] = goals, True
        self._assign_jobs(indices, jobs)
        return self.workspace.agents["pursuit"]["goal"][indices] != goals

    def grow_or_raise(self) -> None:
        """Resolve the pause of a kernel: enlarge the tables, or raise InputError for a NaN."""
        if (self.workspace.agents["outcome"]["end"] == TerminationReason.NOT_A_NUMBER).any():
            raise self.explain_nan(0)
        self.workspace.grow_tables()

    def record_failure(self, error: Exception) -> InputError:
        """An exception may leave the tables inconsistent, so every later kernel call pauses, and raises it again."""
        if not self.failure:
            self.failure = error if isinstance(error, InputError) else self.explain_exception(error)
            self.workspace.agents["outcome"]["end"] = TerminationReason.NOT_A_NUMBER
        return self.failure

    def _assign_jobs(self, indices: Indices, jobs: NDArray[np.void]) -> None:
        if self.failure:
            raise self.failure
        record, indices = self.record, np.ascontiguousarray(indices, np.int64)
        record["jobs"], record["agent_indices"] = jobs.ctypes.data, indices.ctypes.data
        record["job_count"], record["next_job_index"] = len(jobs), 0
        try:
            while self._job_kernel(self.address, self.data):
                self.workspace.grow_tables()
        except Exception as error:
            raise self.record_failure(error) from None
        record["next_job_index"] = 0

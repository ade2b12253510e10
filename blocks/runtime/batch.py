"""Binds jobs to a kernel and a workspace, and converts the kernel's failures to InputError."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from blocks.configuration.algorithm import Algorithm
from blocks.domains.base import Domain
from blocks.domains.validation import describe_exception, is_user_domain
from blocks.errors import InputError
from blocks.jit.agent_lanes import GROUP_SIZE
from blocks.primitives.job_records import NO_LIMIT, OUTCOME, TerminationReason
from blocks.primitives.kernel_records import BATCH
from blocks.runtime.agent_layout import AgentLayout
from blocks.runtime.kernel_builder import KernelSpec, get_kernel
from blocks.runtime.scheduler import IDLE
from blocks.runtime.settings import encode_settings
from blocks.runtime.workspace import Workspace

_MAX_CACHED_SLOTS = 1 << 22  # larger workspaces are not cached, and have one agent


type _WorkspaceKey = tuple[AgentLayout, bool, bool]


class _WorkspaceCache(threading.local):
    def __init__(self) -> None:
        self.by_key: dict[_WorkspaceKey, Workspace] = {}


_workspace_cache = _WorkspaceCache()


class Batch:
    """Jobs whose algorithms share one kernel. It has one domain if the state space `calls_domain_methods`."""

    def __init__(
        self,
        spec: KernelSpec,
        domains: Sequence[Domain],
        algorithms: Sequence[Algorithm],
        jobs: NDArray[np.void],
        *,
        terrain: str,
        timing: bool = False,
        stop: NDArray[np.uint8] | None = None,
        runs: int = 1,
        workspace: Workspace | None = None,
        task: Callable[..., object] | None = None,
    ) -> None:
        self.spec = spec
        self.data = domains[0].data
        self.kernel = get_kernel(self.spec, self.data, task)
        self.workspace = workspace or _acquire_workspace(spec, domains)
        self.workspace.agents["outcome"]["end"] = IDLE
        self.outcomes = np.zeros((runs, len(jobs)), OUTCOME)
        self.outcomes["end"] = TerminationReason.INTERRUPTED
        self.stop = np.zeros(1, np.uint8) if stop is None else stop
        self.seconds = 0.0
        self._algorithms = algorithms
        # The kernel stores only addresses, so the arrays are referenced here. Referencing a domain is not enough:
        # concurrent threads may each compute a cached property, and the domain keeps only the last result.
        self._domain_fields = [
            {"degree": domain.degree, "restarts": domain.restarts, **self.spec.layout.state_space.encode_domain(domain)}
            for domain in domains
        ]
        self._settings = [encode_settings(algorithm, self.spec) for algorithm in algorithms]
        settings = b"".join(each.record for each in self._settings)
        self._arrays: dict[str, np.ndarray] = {
            "agents": self.workspace.agents,
            "jobs": jobs,
            "outcomes": self.outcomes,
            "settings": np.frombuffer(settings, self.spec.layout.get_field_dtype("settings")),
            "domains": _encode_records(self._domain_fields, self.spec.layout.get_field_dtype("domain")),
            "stop": self.stop,
        }
        self.record = np.zeros((), BATCH)
        for name, array in self._arrays.items():
            self.record[name] = array.ctypes.data
        self.record["agent_count"] = min(len(self.workspace.agents), len(jobs))
        self.record["job_count"], self.record["run_count"], self.record["max_steps"] = len(jobs), runs, NO_LIMIT
        self.record["is_terrain_unknown"], self.record["timing"] = terrain == "unknown", timing
        self.record["measures_goal_time"] = jobs["expansions_per_move"].any()
        self.record["is_real_time"] = spec.layout.kind.is_real_time

    def run_to_completion(self) -> None:
        """Call the kernel until the jobs finish or are interrupted, growing the tables on demand."""
        start_time = time.perf_counter()
        self.call_kernel()
        while self.workspace.grow_tables():
            self.call_kernel()
        self.seconds += time.perf_counter() - start_time
        self.raise_on_nan()

    def set_domain_field(self, name: str, value: float) -> None:
        """Change a field of every domain record. An agent reads it when it is next assigned a job."""
        self._arrays["domains"][name] = value

    def call_kernel(self) -> None:
        try:
            self.kernel(self.record.ctypes.data, self.data)
        except Exception as error:
            raise self.explain_exception(error) from error

    def explain_exception(self, error: Exception) -> InputError:
        """Attribute an exception from the kernel to the user's code in it. The workspace must not be used again."""
        candidate_functions = self._list_plugins()
        if is_user_domain(self.spec.domain_class) or not candidate_functions:
            candidate_functions.append(f"the domain {self.spec.domain_class.__name__}")
        return InputError(f"{' or '.join(candidate_functions)} raised {describe_exception(error)}")

    def _list_plugins(self) -> list[str]:
        return [f"the {block.kind} {block.name}" for block in self.spec.plugins]

    def raise_on_nan(self) -> None:
        for index in np.nonzero(self.outcomes["end"] == TerminationReason.NOT_A_NUMBER)[1]:
            raise self.explain_nan(self._arrays["jobs"][index]["algorithm"])

    def explain_nan(self, algorithm_index: int) -> InputError:
        failed_function = " or ".join(self._list_plugins()) or f"the heuristic of {self.spec.domain_class.__name__}"
        return InputError(f"{self._algorithms[algorithm_index]}: {failed_function} returned NaN")

    def release_workspace(self) -> None:
        """Cache the workspace for this thread's next batch with the same layout."""
        if self.workspace.slot_count < _MAX_CACHED_SLOTS and not self.stop[0]:
            _workspace_cache.by_key[_get_workspace_key(self.spec)] = self.workspace


def _get_workspace_key(spec: KernelSpec) -> _WorkspaceKey:
    return spec.layout, spec.is_grouped, spec.omits_flags


def _acquire_workspace(spec: KernelSpec, domains: Sequence[Domain]) -> Workspace:
    state_space, degree = spec.layout.state_space, domains[0].degree
    slot_count = 0 if state_space.is_hashed else max(domain.size or 0 for domain in domains)
    padding = max(map(state_space.get_padding, domains))
    if cached := _workspace_cache.by_key.pop(_get_workspace_key(spec), None):
        if cached.slot_count >= slot_count and cached.padding >= padding and cached.degree >= degree:
            return cached
        slot_count, padding = max(slot_count, cached.slot_count), max(padding, cached.padding)
    agent_count = GROUP_SIZE if spec.is_grouped and slot_count < _MAX_CACHED_SLOTS else 1
    return Workspace(spec.layout, agent_count, slot_count, degree, padding)


def _encode_records(rows: Sequence[Mapping[str, object]], dtype: np.dtype[np.void]) -> NDArray[np.void]:
    """Return `rows` as a structured array, with each array value replaced by its address."""
    values = [[row[name] for name in dtype.names or ()] for row in rows]
    return np.array(
        [tuple(item.ctypes.data if isinstance(item, np.ndarray) else item for item in row) for row in values], dtype
    )

"""The public `evaluate` function and its result."""

import platform
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
lazy import pandas

import blocks
from blocks import Algorithm
from blocks.domains.base import Floats
from blocks.errors import format_count
from blocks.presets import describe_caveat, name_of
from blocks.primitives.job_records import NO_LIMIT, TerminationReason
from rtsearch.evaluation.batch import run_batch
from rtsearch.evaluation.executors.factory import open_executor
from rtsearch.evaluation.limits import Limits
from rtsearch.evaluation.metrics import (
    check_measured,
    get_metric,
    list_metrics,
    list_optional_metrics,
    resolve_objective,
)
from rtsearch.evaluation.problem_rows import build_problem_columns, iter_problem_rows
from rtsearch.evaluation.result import Result
from rtsearch.problems import Problems
from rtsearch.rows import Row, Rows

_CAUSES = {
    TerminationReason.CUTOFF: "reached the cutoff",
    TerminationReason.MAX_MOVES: "reached max_moves",
    TerminationReason.LOOP: "entered an infinite loop",
    TerminationReason.DEAD_END: "met a dead end",
    TerminationReason.MEMORY: "reached the memory limit",
}


def evaluate(
    algorithms: str | Algorithm | Iterable[str | Algorithm],
    problems: Problems,
    *,
    cutoff: float = 1000.0,
    max_moves: int | None = None,
    seed: int = 0,
    metric: str | None = None,
    runs: int = 1,
    converge: bool = False,
    expansions_per_move: float | None = None,
    goal_period: int | None = None,
    timing: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> Evaluation:
    """Run each algorithm on each problem.

    Args:
        algorithms: One or more algorithms, each an `Algorithm` or its notation.
        problems: The problem set, as returned by `load_problems`.
        cutoff: A run stops when its cost reaches this multiple of the optimal cost.
        max_moves: A run stops after this many moves.
        seed: The seed for tie-breaking.
        metric: The primary metric of the rows. The default is suboptimality, or cost if an optimal cost is unknown.
        runs: The number of runs per problem. The agent retains its learned values between them.
        converge: Whether to repeat each problem until a run learns nothing, for at most `runs` runs, or 10,000 if
            `runs` is 1. Each algorithm then has one result, for its last runs, with the metrics of convergence.
        expansions_per_move: The planning speed, which enables the metric `goal_achievement_time`.
        goal_period: On grids, the goal makes a random move after every this many moves of the agent.
        timing: Whether to measure planning time. A time metric or a time limit also enables it.
        workers: The number of threads. The default is one per usable core.
        cluster: The address of a Dask scheduler to use instead of local threads.
        progress: Called with the number of newly completed (algorithm, problem) pairs.

    Returns:
        A sequence with a `Result` for each algorithm and run.

    Raises:
        InputError: An argument is invalid, an algorithm is incompatible with a domain, or a block returns NaN.
        OSError: The connection to the cluster is lost, or its workers fail repeatedly.
    """
    algorithm_list = [algorithms] if isinstance(algorithms, str | Algorithm) else algorithms
    parsed = [blocks.parse(algorithm) if isinstance(algorithm, str) else algorithm for algorithm in algorithm_list]
    limits = Limits(cutoff, max_moves, expansions_per_move, runs if converge else 1, converge, goal_period)
    metric, runs = metric or "suboptimality", 1 if converge else runs
    check_measured(metric, limits)
    timing = get_metric(metric).timed or timing or any(algorithm.timed for algorithm in parsed)
    for map_ in problems.maps:
        map_.check_unmodified()
    with open_executor(workers, cluster) as executor:
        results = run_batch(
            parsed,
            problems,
            limits,
            seed=seed,
            executor=executor,
            timing=timing,
            runs=runs,
            separate_algorithms=True,
            progress=progress,
        )
    host = ((cluster and "cluster") or platform.node()) if timing else None
    return Evaluation(results, problems, limits, resolve_objective(problems.optimal, metric), runs, host)


@dataclass(frozen=True, eq=False)
class Evaluation(Sequence[Result]):
    """A `Result` for each algorithm and run, in the order given."""

    results: list[Result]
    problems: Problems
    limits: Limits
    metric: str
    runs: int
    host: str | None
    """The machine on which planning time was measured. None outside timing mode."""

    def __len__(self) -> int:
        return len(self.results)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | list[Result]:
        return self.results[index]

    def values(self, metric: str | None = None) -> Floats:
        """Return `metric` (by default `self.metric`), with a row per result and a column per problem."""
        return np.array([result.values(metric or self.metric) for result in self])

    def rows(self) -> Rows:
        """Return a row for each result, with the mean and standard error of every metric."""
        columns = ["algorithm", "name", "run", "problems", self.metric, "standard_error", "median", "p95", "unsolved"]
        return Rows(map(self._build_row, self), list(dict.fromkeys(columns + self.list_optional_columns())))

    def list_optional_columns(self) -> list[str]:
        """Return the summary columns that only some conditions or algorithms have."""
        return list_optional_metrics(self.limits) + ["caveat"] * any(describe_caveat(each.algorithm) for each in self)

    def per_problem_rows(self) -> Iterator[Row]:
        """Yield a row for each result and problem, with its endpoints, metrics and termination reason."""
        names = [map_.name for map_ in self.problems.maps]
        problem_columns = build_problem_columns(names, self.problems.map_index, self.problems.coordinates())
        for result in self:
            yield from iter_problem_rows(result, self._build_label(result), problem_columns, self._list_metrics())

    def to_pandas(self, *, per_problem: bool = False) -> pandas.DataFrame:
        """Return `rows()`, or `per_problem_rows()` if `per_problem` is true, as a data frame.

        Raises:
            InputError: pandas is not installed.
        """
        return Rows(self.per_problem_rows() if per_problem else self.rows()).to_pandas()

    def _repr_html_(self) -> str:
        return self.rows()._repr_html_()

    def iter_warnings(self) -> Iterator[str]:
        """Yield messages about skipped problems, unknown optimal costs, unsolved runs and overflows."""
        yield from self.problems.notices
        if skipped := {cause: count for cause, count in self.problems.skipped.items() if count}:
            yield "skipped problems: " + ", ".join(f"{count:,} {cause}" for cause, count in skipped.items())
        if unknown := int(np.isnan(self.problems.optimal).sum()):
            yield (
                f"the optimal cost of {format_count(unknown, 'problem')} is out of reach, so the objective "
                f"is {self.metric} "
                f"under max_moves = {self._get_max_moves():,}"
            )
        for result in self:
            counts = np.bincount(result.outcomes["end"], minlength=len(TerminationReason))
            causes = [f"{counts[reason]:,} {cause}" for reason, cause in _CAUSES.items() if counts[reason]]
            if overflowed := np.count_nonzero(result.outcomes["overflowed"]):
                causes.append(f"h overflowed to infinity in {overflowed:,}")
            if self.limits.converge and (count := np.count_nonzero(result.outcomes["is_unconverged"] & result.solved)):
                causes.append(f"{count:,} did not converge in {self.limits.max_runs:,} runs")
            if causes:
                run = f", run {result.run}" if self.runs > 1 else ""
                yield f"{result.algorithm}{run}: of {format_count(len(self.problems), 'problem')}, {', '.join(causes)}"

    def _list_metrics(self) -> list[str]:
        return list_metrics(self.limits, self.host is not None)

    def _get_max_moves(self) -> int | None:
        bound = int(self.limits.compute_move_bounds(self.problems.optimal).min())
        return None if bound == NO_LIMIT else bound

    def _build_label(self, result: Result) -> Row:
        return {"algorithm": str(result.algorithm)} | ({"run": result.run} if self.runs > 1 else {})

    def _build_row(self, result: Result) -> Row:
        row = self._build_label(result) | {"name": name_of(result.algorithm), "objective": self.metric}
        row |= {"problems": len(self.problems), "skipped": sum(self.problems.skipped.values())}
        row |= result.summarise_metric(self.metric) | {"max_moves": self._get_max_moves()}
        row |= {name: result.mean(name) for name in self._list_metrics()}
        row |= {f"{name}_standard_error": result.standard_error(name) for name in self._list_metrics()}
        row |= {
            f"{name}_ratio_of_means": result.ratio_of_means(name)
            for name in ("actions_per_episode", "increase_per_update")
        }
        row |= {"overflowed": int(result.outcomes["overflowed"].sum()), "search_seconds": result.search_seconds}
        if self.host is not None:
            row |= {"overruns": int(result.outcomes["overruns"].sum()), "host": self.host}
        return row | ({"caveat": describe_caveat(result.algorithm)} if "caveat" in self.list_optional_columns() else {})

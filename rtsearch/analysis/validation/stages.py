"""Evaluation of one stage of validation or selection: its limits and its progress."""

from dataclasses import replace

from blocks import Algorithm
from rtsearch.definition.groups import Group
from rtsearch.definition.schema import Definition
from rtsearch.evaluation import Limits, Result
from rtsearch.progress import StageProgress
from rtsearch.store.cached_evaluator import CachedEvaluator


def evaluate_stage(
    evaluator: CachedEvaluator,
    algorithms: list[Algorithm],
    stage: str,
    progress: StageProgress | None,
    ignore_cache: bool = False,
) -> list[Result]:
    """Evaluate `algorithms`, reporting job counts to `progress` under the name `stage`."""
    completed_count = 0

    def report_progress(job_count: int) -> None:
        nonlocal completed_count
        completed_count += job_count
        if progress is not None:
            progress(stage.strip(), completed_count, len(set(algorithms)) * len(evaluator.problems))

    report_progress(0)
    return evaluator.evaluate_algorithms(algorithms, ignore_cache=ignore_cache, progress=report_progress)


def get_validation_limits(definition: Definition, group: Group) -> Limits:
    """Return the limits in [validation], which default to those of `group`."""
    table = definition.validation
    return replace(
        group.limits, cutoff=table.cutoff or group.limits.cutoff, max_moves=table.max_moves or group.limits.max_moves
    )

"""Runs (algorithm, problem) jobs on threads or on a Dask cluster, and summarises their outcomes."""

from rtsearch.evaluation.api import Evaluation, evaluate
from rtsearch.evaluation.batch import build_jobs, check_supported, run_batch
from rtsearch.evaluation.executors.base import Executor
from rtsearch.evaluation.executors.factory import open_executor
from rtsearch.evaluation.limits import Limits
from rtsearch.evaluation.metrics import METRICS, Metric, get_metric, resolve_objective
from rtsearch.evaluation.objective import Means, Objective
from rtsearch.evaluation.result import Result

__all__ = [
    "METRICS",
    "Evaluation",
    "Executor",
    "Limits",
    "Means",
    "Metric",
    "Objective",
    "Result",
    "build_jobs",
    "check_supported",
    "evaluate",
    "get_metric",
    "open_executor",
    "resolve_objective",
    "run_batch",
]

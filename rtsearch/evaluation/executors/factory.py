"""Selects the executor for the `workers` and `cluster` options."""

from contextlib import AbstractContextManager
from importlib.util import find_spec

from blocks import InputError
from rtsearch.evaluation.executors.base import Executor
from rtsearch.evaluation.executors.local import open_thread_pool
lazy from rtsearch.evaluation.executors.dask_client import open_cluster


def open_executor(workers: int | None = None, cluster: str | None = None) -> AbstractContextManager[Executor]:
    """Open the Dask scheduler at the address `cluster` or, if that is None, a pool of `workers` threads."""
    if cluster is None:
        return open_thread_pool(workers)
    if find_spec("distributed") is None:
        raise InputError("cluster requires Dask: pip install distributed")
    return open_cluster(cluster)

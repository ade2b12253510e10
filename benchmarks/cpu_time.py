"""Run an rtsearch command, then print the CPU seconds spent in evaluation tasks."""

import time
from unittest import mock

from rtsearch.cli import main
from rtsearch.evaluation.executors.base import Task

task_cpu_seconds = []


def run_timed_task(task, *arguments, run_task=Task.run):
    start_time = time.thread_time()
    result = run_task(task, *arguments)
    task_cpu_seconds.append(time.thread_time() - start_time)
    return result


with mock.patch.object(Task, "run", run_timed_task):
    try:
        main()
    finally:
        print(sum(task_cpu_seconds))

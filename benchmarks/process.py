"""Measure the time and peak memory of a Python subprocess."""

import json
import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mib: float
    output: str


def measure_process(*arguments: object) -> Usage:
    """Run `python ARGUMENTS`, which must succeed."""
    # A child's peak memory starts at its parent's, so it is started from a small intermediate process.
    process = subprocess.run([sys.executable, __file__, *map(str, arguments)], capture_output=True, text=True)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed:\n{process.stderr}")
    return Usage(*json.loads(process.stdout))


if __name__ == "__main__":
    start_time = time.perf_counter()
    output = subprocess.check_output([sys.executable, *sys.argv[1:]], text=True)
    seconds, usage = time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_mib = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(json.dumps(Usage(seconds, usage.ru_utime + usage.ru_stime, peak_mib, output)))

"""Polling for a condition that another process makes true."""

import time

TIMEOUT_SECONDS = 60


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"condition is still false after {TIMEOUT_SECONDS} seconds"
        time.sleep(0.05)

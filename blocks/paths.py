"""The location of per-user data."""

import os
from pathlib import Path

import platformdirs


def get_data_directory() -> Path:
    """Return the per-user directory for installed benchmark sets and caches."""
    return Path(os.environ.get("RTSEARCH_HOME") or platformdirs.user_data_dir("rtsearch"))

"""Installed benchmark sets. Each is a directory that contains the zip archives as published."""

import re
from pathlib import Path

from blocks.paths import get_data_directory

BASE_URL = "https://movingai.com/benchmarks"
STANDARD_SETS = ("bg512", "dao", "sc1", "wc3maps512", "random")
ARCHIVE_NAMES = {"mapf": ("mapf-map.zip", "mapf-scen-even.zip", "mapf-scen-random.zip")}
"""The published sets whose archives are not SET-map.zip and SET-scen.zip."""
SET_NAME_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


def get_sets_directory() -> Path:
    return get_data_directory() / "sets"


def list_installed_sets() -> list[str]:
    return sorted(
        path.name for path in get_sets_directory().glob("*") if SET_NAME_PATTERN.fullmatch(path.name) and path.is_dir()
    )

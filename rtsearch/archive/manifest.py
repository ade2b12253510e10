"""The description of an archive's content."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

import rtsearch
from rtsearch.problems.sources.benchmark_sets import SET_NAME_PATTERN, get_sets_directory
from rtsearch.problems.sources.file_tree import list_source_paths

MANIFEST_NAME = "manifest.json"
LIBRARIES = ("numpy", "scipy", "numba", "llvmlite", "optuna")
"""The libraries that can affect a result."""


class ArchivedStudy(BaseModel):
    file: str
    holdout_fractions: dict[str, dict[str, float]]
    """By group, the fractions of the first run. They fix the training set, even if [validation] changed later."""


class Manifest(BaseModel):
    format: Literal[1] = 1
    studies: list[ArchivedStudy] = Field(min_length=1)
    """The ancestors in `search.start_from`, oldest first, and then the study."""
    named_algorithms: list[str]
    """The algorithms that were added to the validation on the command line."""
    depends_on_time: bool
    """Whether measured time affects the results, so that they vary between runs."""
    versions: dict[str, str]
    sets: dict[Annotated[str, Field(pattern=f"^{SET_NAME_PATTERN.pattern}$")], dict[str, str]]
    """For each installed set that is used, the SHA-256 hash of each of its files."""
    files: dict[str, str]
    """The SHA-256 hash of every other member of the archive."""


def hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hash_installed_set(name: str) -> dict[str, str]:
    directory = get_sets_directory() / name
    return {path.relative_to(directory).as_posix(): hash_file(path) for path in list_source_paths(directory)}


def get_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"rtsearch": rtsearch.__version__, "python": platform.python_version(), **libraries}

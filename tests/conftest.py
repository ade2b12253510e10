import os
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

import blocks
from blocks.plugins import loader
from rtsearch.problems.sources.call_parser import get_generators

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"

# The compile cache persists between test runs, separately from the user's data directory.
os.environ["RTSEARCH_HOME"] = str(Path(tempfile.gettempdir()) / "rtsearch-tests")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit SIGINT as ignored
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def restore_registries():
    """Remove the blocks, sources and plugins that a test registers."""
    registries = [get_generators(), loader._loaded_plugins, *blocks.BLOCKS.values()]
    snapshots = [dict(registry) for registry in registries]
    yield
    for registry, snapshot in zip(registries, snapshots, strict=True):
        registry.clear()
        registry.update(snapshot)


@pytest.fixture(scope="session")
def shared_directory():
    if not SHARED_DIRECTORY.is_dir():
        pytest.skip("needs the benchmark maps and the C reference in ../shared")
    return SHARED_DIRECTORY


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Return a function that runs the CLI in-process in `tmp_path` and returns Typer's `Result`."""
    from typer.testing import CliRunner

    from rtsearch.cli import app

    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

"""Importing a module does not load slow libraries that it does not need."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("module", "excluded_modules"),
    [
        ("blocks", "rtsearch optuna sqlalchemy"),
        ("rtsearch.cli", "numba optuna sqlalchemy scipy matplotlib pydantic"),
        ("rtsearch.study", "optuna distributed matplotlib"),
        ("rtsearch.analysis.selection.experiment", "sklearn"),  # optional: its absence must raise InputError
    ],
)
def test_import_does_not_load_unneeded_libraries(module, excluded_modules):
    script = f"import sys, {module}; print(*sys.modules)"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, cwd=ROOT)
    assert set(process.stdout.split()) & set(excluded_modules.split()) == set()

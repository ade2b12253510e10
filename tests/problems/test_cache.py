"""Invalidation of cached snapshots and optimal costs when the source code changes."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib import resources

from blocks import Grid
from rtsearch import load_problems
from rtsearch.problems import cache


def test_code_hash_covers_readers_and_solvers_but_not_blocks(tmp_path):
    for package in ("blocks", "rtsearch"):
        shutil.copytree(resources.files(package), tmp_path / package)
    program = """
from pathlib import Path
from rtsearch.problems import cache
for name in (
    "blocks/components/heuristics.py",
    "blocks/domains/grid/jump_point_search.py",
    "blocks/jit/priority_queue.py",
    "rtsearch/problems/formats/movingai_reader.py",
):
    previous_hash = cache._compute_code_hash()
    Path(name).write_bytes(Path(name).read_bytes() + b"# edit")
    print(cache._compute_code_hash() != previous_hash)
"""
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["False", "True", "True", "True"]


def test_entries_of_other_code_are_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("RTSEARCH_HOME", str(tmp_path))
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.map", "type octile\nheight 1\nwidth 3\nmap\n...\n")
        archive.writestr("a.scen", "0 a.map 3 1 0 0 2 0 2\n")

    def load_summary():
        problems = load_problems(path)
        return problems.maps[0].name, problems.optimal.tolist()

    assert load_summary() == ("a.map", [2])
    monkeypatch.setattr(Grid, "optimal_costs", lambda *_: [7])
    monkeypatch.setattr("rtsearch.problems.files.File.name", property(lambda file: file.logical_path.name.upper()))
    assert load_summary() == ("a.map", [2])
    monkeypatch.setattr(cache, "_CODE_HASH", "edited")
    assert load_summary() == ("A.MAP", [7])

"""`rtsearch data export`."""

import numpy as np
import pytest

from rtsearch import export_problems, load_problems

SOURCE = "maze(size=9,count=3,per_map=4)"


def test_exported_files_load_as_the_same_problems(cli, tmp_path):
    for _ in range(2):
        assert cli("data", "export", SOURCE, "--out", "out").exit_code == 0
    problems = load_problems(SOURCE)
    assert load_problems("out").fingerprint == problems.fingerprint
    scenario_path = tmp_path / "out" / f"{problems.maps[0].name}.scen"
    assert np.loadtxt(scenario_path, skiprows=1, usecols=8) == pytest.approx(problems.optimal[:4])


def test_export_disambiguates_duplicate_map_names(tmp_path):
    problems = load_problems([np.ones((2, 3), bool), np.ones((3, 2), bool)], per_map=5)
    export_problems(problems, tmp_path)
    assert sorted(load_problems(tmp_path).keys) == sorted(problems.keys)


def test_export_rejects_existing_files_and_non_grid_domains(cli, tmp_path):
    existing_file = tmp_path / "maze9-0-0002.map"
    existing_file.write_text("user content")
    assert cli("data", "export", SOURCE, "--out", ".").exit_code == 2
    assert "not a grid" in cli("data", "export", "tiles(count=2)", "--out", "out").stderr
    assert list(tmp_path.iterdir()) == [existing_file] and existing_file.read_text() == "user content"

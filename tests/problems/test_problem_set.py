"""Problem sets: identity, samples, splits and the optimal-cost cache."""

import pickle

import numpy as np
import pytest

from blocks import Grid
from rtsearch import InputError, Problems, load_problems
from rtsearch.problems import optimal_costs

SOURCE = "obstacles(size=24,density=0.25,count=10,per_map=60)"


@pytest.fixture
def problem_set():
    return load_problems(SOURCE)


def get_key_set(problems):
    return set(problems.keys.tolist())


def test_fingerprint_depends_only_on_content(problem_set):
    assert len(get_key_set(problem_set)) == len(problem_set) == 600
    first = problem_set[:60]
    assert load_problems(first.maps[0].domain.free, problems=first.coordinates()).fingerprint == first.fingerprint
    others = [problem_set[::-1], load_problems(SOURCE, terrain="unknown"), load_problems(SOURCE, moves="cardinal")]
    assert len({problems.fingerprint for problems in (problem_set, *others)}) == 4
    assert pickle.loads(pickle.dumps(problem_set)).coordinates().tolist() == problem_set.coordinates().tolist()


def test_samples_are_seeded_and_uniform(problem_set):
    assert (
        problem_set.sample(50, 1).fingerprint
        == problem_set.sample(50, 1).fingerprint
        != problem_set.sample(50, (1, 0)).fingerprint
    )
    assert (
        get_key_set(problem_set.sample(50, 1))
        < get_key_set(problem_set.sample(51, 1))
        < get_key_set(problem_set.sample(10**6))
        == get_key_set(problem_set.shuffled(3))
    )
    sampled_keys = np.concatenate([problem_set.sample(300, seed).keys for seed in range(400)])
    counts = np.unique(sampled_keys, return_counts=True)[1]
    assert counts.mean() == 200 and counts.std() == pytest.approx(10, rel=0.15)


def test_splits_are_disjoint_with_duplicate_problems(problem_set):
    doubled = Problems.concatenate([problem_set, problem_set])
    training, held_out = doubled.split(0.25, 1)
    assert (len(training), len(held_out)) == (900, 300) and not get_key_set(training) & get_key_set(held_out)
    assert doubled.without(held_out).fingerprint == training.fingerprint
    training, held_out = doubled.split_maps(0.3, 1)
    assert (len(training.maps), len(held_out.maps), len(held_out)) == (7, 3, 360) and not {*training.maps} & {
        *held_out.maps
    }
    with pytest.raises(InputError, match="at least 2"):
        problem_set[:60].split_maps(0.5)


def test_fresh_problems_are_new_and_in_proportion(problem_set):
    uneven, other = problem_set[30:180], problem_set.fresh(300, 1)
    fresh = uneven.fresh(500, 1, excluded=other)
    assert np.bincount(fresh.map_index).tolist() == [100, 200, 200]
    assert len(get_key_set(fresh)) == 500 and not get_key_set(fresh) & (get_key_set(uneven) | get_key_set(other))
    assert np.isfinite(fresh.optimal).all()
    assert len(load_problems(np.ones((1, 3), bool), per_map=4).fresh(100)) == 2


def test_longest_selects_largest_optimal_costs(problem_set):
    assert sorted(load_problems(SOURCE, longest=5).optimal) == sorted(problem_set.optimal)[-5:]


def test_optimal_costs_are_independent_of_chunking_and_cache_state(tmp_path, monkeypatch):
    expected = load_problems(SOURCE).optimal
    monkeypatch.setenv("RTSEARCH_HOME", str(tmp_path))
    monkeypatch.setattr(optimal_costs, "CHUNK_SIZE", 7)
    assert np.array_equal(load_problems(SOURCE)[::7].compute_optimal_costs(workers=1), expected[::7])
    assert np.array_equal(load_problems(SOURCE)[::-1].compute_optimal_costs(workers=3), expected[::-1])
    with monkeypatch.context() as patch:
        patch.setattr(Grid, "optimal_costs", None)
        assert np.array_equal(load_problems(SOURCE).optimal, expected)
    for index, path in enumerate(tmp_path.glob("cache/*/optimal/*")):
        content = path.read_bytes()
        path.write_bytes([b"", content[:-16], content[:-3] + b"bad"][index % 3])
    assert np.array_equal(load_problems(SOURCE).optimal, expected)
    (tmp_path / "file").touch()
    monkeypatch.setenv("RTSEARCH_HOME", str(tmp_path / "file"))
    assert np.array_equal(load_problems(SOURCE).optimal, expected)

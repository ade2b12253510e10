"""Held-out sets contain no training problem and no duplicate, and are large enough for an interval."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rtsearch
from blocks import InputError
from rtsearch.analysis.validation.held_out import build_test_sets, split_selection_set
from rtsearch.definition import loader
from rtsearch.definition.groups import load_group, split_group
from rtsearch.problems import Problems
from rtsearch.problems.hashing import compute_problem_keys, decode_problem_keys
from rtsearch.store import Store, schema

MAPS = "obstacles(size=16,density=0.2,count=30,per_map=10)"
NO_KEYS = np.empty(0, np.uint64)


def make_study(db, name, seed, start_from=None, problems=None, on=("rest", "maps"), **search):
    table = {"name": name, "seed": seed, "problems": {"from": MAPS, **(problems or {})}}
    table["space"] = {"wc": {"low": 1, "high": 10}}
    table["search"] = {"method": "random", "trials": 2, "sample": 12, "start_from": start_from, **search}
    return rtsearch.Study.from_dict(table | {"validation": {"on": list(on), "reserve": 0.3}}, db)


def list_problems(sample):
    """Identify problems by map name and coordinates, independently of their keys."""
    rows = zip(sample.map_index, sample.coordinates.tolist(), strict=True)
    return {(sample.map_names[index], *coordinates) for index, coordinates in rows}


def get_training_problems(study):
    with Store(study.db) as store:
        stored = store.study(study.name)
        return set().union(*(list_problems(store.sample(stored, trial.sample)) for trial in store.trials(stored)))


def get_held_out_problems(study):
    sets = study.validate().sets
    with Store(study.db) as store:
        return {
            held_out_set["name"]: list_problems(store.sample(store.study(study.name), held_out_set["sample"]))
            for held_out_set in sets
        }


def assert_no_leak(held_out, training_problems):
    assert all(problems and problems.isdisjoint(training_problems) for problems in held_out.values())
    assert {name for name, *_ in held_out["maps"]}.isdisjoint(name for name, *_ in training_problems)


def make_definition(problems, **validation):
    return loader.parse_definition({"name": "s", "problems": problems, "space": {}, "validation": validation}, "study")


@given(st.tuples(st.integers(0, 2**64 - 1), st.integers(0, 2**32 - 1), st.integers(0, 2**32 - 1)))
def test_problem_keys_decode(values):
    map_key, start, goal = np.array(values, np.uint64)[:, None]
    assert decode_problem_keys(compute_problem_keys(map_key, start, goal), map_key) == (start, goal)


def test_a_start_from_chain_leaks_nothing_after_extension_or_deletion(tmp_path):
    db = tmp_path / "s.db"
    first, second, third = make_study(db, "a", 1), make_study(db, "b", 2, "a"), make_study(db, "c", 3, "b")
    first.run(), second.run()
    training_problems = get_training_problems(first) | get_training_problems(second)
    rtsearch.delete_study("a", db)
    third.run()
    expected = get_held_out_problems(third)
    assert_no_leak(expected, training_problems | get_training_problems(third))
    make_study(db, "b", 2, "a", trials=4).run()
    rtsearch.delete_study("b", db)
    make_study(db, "c", 3, "b", trials=4).run()
    assert get_held_out_problems(third) == expected


@pytest.mark.parametrize("problems", [{"moves": "octile-cut"}, {"longest": 60}])
def test_an_earlier_study_with_other_problems_on_the_same_maps_leaks_nothing(tmp_path, problems):
    first = make_study(tmp_path / "s.db", "a", 1, on=[], sample=25)
    second = make_study(tmp_path / "s.db", "b", 2, "a", problems)
    first.run(), second.run()
    assert_no_leak(get_held_out_problems(second), get_training_problems(first))


def test_exhausted_holdout_raises_before_the_search(tmp_path):
    make_study(tmp_path / "s.db", "a", 1, on=[], sample="all").run()
    with pytest.raises(InputError, match="start_from = 'a' was searched on every problem"):
        make_study(tmp_path / "s.db", "b", 2, "a", on=["rest"]).run()
    assert [row["name"] for row in rtsearch.stored_studies(tmp_path / "s.db")] == ["a"]


def test_a_study_stored_without_a_history_keeps_its_split_and_leaks_nothing(tmp_path, monkeypatch):
    db = tmp_path / "s.db"
    first, second = make_study(db, "a", 1, on=[], sample=25), make_study(db, "b", 2, "a")
    first.run()
    with monkeypatch.context() as patch:  # as release 0.1.0 stored it
        patch.setattr("rtsearch.store.ancestry.inherit_history", lambda *_: None)
        patch.setattr("rtsearch.store.ancestry.save_history", lambda *_: None)
        second.run()
    training_problems, expected = get_training_problems(second), get_held_out_problems(second)
    assert_no_leak(expected, get_training_problems(first))
    rtsearch.delete_study("a", db)
    make_study(db, "b", 2, "a", trials=4).run()
    assert (get_training_problems(second), get_held_out_problems(second)) == (training_problems, expected)

    with Store(db) as store, store.database.transaction(write=True) as connection:
        connection.execute(schema.documents.delete())  # as if release 0.1.0 had deleted the earlier study
    with pytest.raises(InputError, match="start_from, has seen every problem of 'rest'; try 'fresh'"):
        second.validate()
    assert make_study(db, "b", 2, "a", on=["fresh"]).validate().rows


def test_fresh_problems_meet_the_minimum_cost_of_longest():
    definition = make_definition({"from": MAPS, "longest": 30}, on=["fresh"], sample=60)
    group = load_group(definition, "", Path())
    (fresh,) = sets = build_test_sets(definition, group, {}, group.training_problems.keys)
    selection_set, _ = split_selection_set(group, sets, group.training_problems.keys, 0)
    shortest = np.sort(rtsearch.load_problems(MAPS).optimal)[-30]
    for problems in (fresh.problems, selection_set):
        assert len(problems) == 60 and problems.optimal.min() >= shortest
    assert len(group.training_problems.fresh(10, min_cost=1000)) == 0


def test_copies_of_maps_and_problems_count_once():
    originals = rtsearch.load_problems(MAPS)
    copies = replace(
        originals, maps=tuple(replace(original, name=f"copy of {original.name}") for original in originals.maps)
    )
    doubled = Problems.concatenate([originals, copies])
    assert (len(doubled.maps), doubled.map_count, len(set(doubled.map_ids))) == (60, 30, 30)
    definition = make_definition({"from": MAPS}, on=["rest", "maps"])

    def describe_sets(problems):
        sets = build_test_sets(definition, split_group(definition, "", problems, None), {}, NO_KEYS)
        return [
            (sorted(held_out_set.problems.keys), [map_.name for map_ in held_out_set.problems.maps])
            for held_out_set in sets
        ]

    assert describe_sets(doubled) == describe_sets(originals)
    assert len(set(doubled.sample_distinct(200).keys)) == 200
    assert originals.sample_distinct(50, 3).fingerprint == originals.sample(50, 3).fingerprint


@pytest.mark.parametrize(
    ("map_count", "per_map", "expected"),
    [
        (1, 400, ["rest"]),
        (10, 60, ["rest"]),
        (39, 40, ["rest"]),
        (40, 20, ["rest", "maps"]),
        (600, 1, ["rest", "maps"]),
    ],
)
def test_default_holdouts_support_intervals(map_count, per_map, expected):
    definition = make_definition({"from": f"obstacles(size=40,count={map_count},per_map={per_map})"})
    group = load_group(definition, "", Path())
    sets = build_test_sets(definition, group, {}, group.training_problems.keys)
    _, sets = split_selection_set(group, sets, group.training_problems.keys, 0)
    assert [held_out_set.name for held_out_set in sets if held_out_set.supports_interval] == expected

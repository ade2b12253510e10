import json

import numpy as np
import pytest

import rtsearch
from rtsearch.store import Store
from support.study_builders import build_small_study

SOURCE = "obstacles(size=24,density=0.3,count=10,per_map=60)"


@pytest.fixture(scope="module")
def studies(tmp_path_factory):
    """Two studies with different splits of the same problems, in different databases."""
    directory = tmp_path_factory.mktemp("comparison")
    shared = {"problems": {"from": SOURCE}, "validation": {"on": ["rest"], "sample": 80, "reserve": 0.2}}
    studies = [
        build_small_study(directory / f"{name}.db", name=name, seed=seed, space={"wc": weights}, **shared)
        for name, seed, weights in (("low", 1, [1, 1.1]), ("high", 2, [4, 6]))
    ]
    for study in studies:
        study.run()
    return studies


def load_searched_keys(study):
    """Return the keys of the training sample and of the selection set."""
    test_sample = study.validate().sets[0]["sample"]
    with Store(study.db) as store:
        samples = [sample for sample in store.load_samples(store.study(study.name)) if sample.key != test_sample]
    assert sorted(map(len, samples)) == [30, 80]
    return np.concatenate([sample.keys for sample in samples])


def test_winners_are_scored_on_exactly_the_unsearched_problems(studies):
    comparison = rtsearch.compare_studies(studies)
    searched = np.concatenate(list(map(load_searched_keys, studies)))
    assert set(comparison.problems.keys) == set(rtsearch.load_problems(SOURCE).keys) - set(searched)
    winners = [study.validate().winner() for study in studies]
    first, second = (result.mean() for result in rtsearch.evaluate(winners, comparison.problems))
    assert [row["difference"] for row in comparison.rows] == pytest.approx([0, second - first])
    assert [pair["difference"] for pair in comparison.pairs] == pytest.approx([first - second])


def test_searched_problems_are_excluded_under_another_move_rule(studies):
    problems = rtsearch.load_problems(SOURCE)
    searched = problems[np.isin(problems.keys, load_searched_keys(studies[1])) & (problems.map_index == 0)]
    copies = rtsearch.load_problems(problems.maps[0].domain.free, moves="octile-cut", problems=searched.coordinates())
    with pytest.raises(rtsearch.InputError, match="searched every problem"):
        rtsearch.compare_studies(studies, copies)


def test_new_problems_replace_exhausted_ones(tmp_path):
    (study := build_small_study(tmp_path / "a.db", search={"sample": "all"}, space={"wc": 2})).run()
    comparison = rtsearch.compare_studies([study, study], sample=50)
    assert len(comparison.problems.without(rtsearch.load_problems(study.definition.problems[0].sources))) == 50
    assert [row["verdict"] for row in (*comparison.rows, *comparison.pairs)] == ["same"] * 3


def test_command_takes_a_database_for_each_study(studies, cli):
    arguments = ["compare", "low", "high", "--db", studies[0].db, "--db", studies[1].db]
    assert [row["study"] for row in json.loads(cli(*arguments, "--format", "json").stdout)] == ["low", "high"]
    assert r"\caption{Mean suboptimality on problems that no study" in cli(*arguments, "--format", "latex").stdout
    assert "against_label" in cli(*arguments, "--pairwise", "--problems", "maze(size=11,count=5)").stdout
    assert cli("compare", "low", "--db", studies[0].db).exit_code == 2

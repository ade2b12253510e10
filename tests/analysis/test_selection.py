import json

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.primitives.job_records import OUTCOME, TerminationReason
from rtsearch.analysis.selection.features import compute_features
from rtsearch.analysis.selection.selector import Selector, build_greedy_portfolio, build_score_matrix
from rtsearch.evaluation import Limits, Result

FIRST, SECOND = blocks.parse("LRTA*"), blocks.parse("RTA*")


def build_result(algorithm, costs, end=TerminationReason.SOLVED):
    outcomes = np.zeros(len(costs), OUTCOME)
    outcomes["cost"], outcomes["end"] = costs, end
    return Result(algorithm, outcomes, np.ones(len(costs)), Limits())


def test_portfolio_prefers_complementary_algorithm_to_second_best():
    scores = np.array([[1, 1.1, 9], [1, 1.1, 9], [9, 9.0, 1]])
    assert build_greedy_portfolio(scores, 3) == [0, 2]


def test_unsolved_run_scores_worse_than_solved_run():
    scores = build_score_matrix(
        [build_result(FIRST, [5], TerminationReason.MAX_MOVES), build_result(SECOND, [50])], "cost"
    )
    assert scores.argmin() == 1


def test_features_use_neither_optimal_cost_nor_unknown_terrain(monkeypatch):
    open_map, walled = np.ones((2, 20, 20), bool)
    walled[3:, 10] = False
    loaded = {
        terrain: [
            rtsearch.load_problems(free, terrain=terrain, problems=[(2, 9, 17, 9)]) for free in (open_map, walled)
        ]
        for terrain in ("known", "unknown")
    }
    monkeypatch.setattr(rtsearch.Problems, "optimal", property(pytest.fail))
    assert not np.array_equal(*map(compute_features, loaded["known"]))
    assert np.array_equal(*map(compute_features, loaded["unknown"]))


def test_selector_generalises_synthetic_rule_to_held_out_maps():
    training_problems, test_problems = rtsearch.load_problems("maze(size=15,count=700)").split_maps(0.2, 0)

    def is_eastward(problems):
        start_x, _, goal_x, _ = problems.coordinates().T
        return goal_x > start_x

    results = [
        build_result(FIRST, np.where(is_eastward(training_problems), 2, 8)),
        build_result(SECOND, np.full(len(training_problems), 5)),
    ]
    selected = Selector.fit(results, training_problems, "suboptimality", size=2, seed=0).choose(test_problems)
    assert np.mean(np.array([algorithm == FIRST for algorithm in selected]) == is_eastward(test_problems)) > 0.9


def test_select_command_reports_on_held_out_maps(cli, tmp_path):
    (tmp_path / "s.toml").write_text(
        '[problems]\nfrom = "maze(size=21,count=600)"\n'
        "[space]\nwc = [1, 8]\nda = [false, true]\n[search]\nsample = 40\n"
    )
    assert cli("run", "s.toml").exit_code == 0
    single, selector, oracle, *members = json.loads(cli("select", "s.toml", "--size", 3, "--format", "json").stdout)
    assert (single["role"], selector["role"], oracle["role"]) == ("best single", "selector", "oracle")
    assert (selector["maps"], selector["resampled"], len(members)) == (200, "maps", 2)
    assert sum(row["chosen"] for row in (single, *members)) == pytest.approx(1)
    assert oracle["suboptimality"] < min(row["suboptimality"] for row in (single, selector, *members))
    assert selector["difference"] == pytest.approx(selector["suboptimality"] - single["suboptimality"])
    for name, value in [("size", 1), ("train", 0)]:
        with pytest.raises(blocks.InputError, match=f"{name} must be at least {value + 1}, got {value}"):
            rtsearch.Study.from_file("s.toml").select(**{name: value})

"""Goal achievement time and repeated runs, in `evaluate` and in studies."""

import numpy as np
import pytest

import blocks
import rtsearch
from rtsearch.store.serialisation import decode_outcomes, encode_outcomes

SOURCE = "obstacles(size=8,density=0.3,count=10)"
STUDY = f"""
[[problems]]
name = "known"
from = "{SOURCE}"
expansions_per_move = 4
[[problems]]
name = "unknown"
from = "{SOURCE}"
terrain = "unknown"
expansions_per_move = 4
converge = true
exclude_families = ["tba"]
[spaces.rtaa]
n = 4
learning = "rtaa"
wc = [1, 2, 4]
[spaces.tba]
time_bounded.n = 4
time_bounded.w = [1, 3]
[search]
objective = "goal_achievement_time"
[validation]
against = ["A*"]
ablate = []
"""


def evaluate(algorithms, terrain="known", **options):
    return rtsearch.evaluate(algorithms, rtsearch.load_problems(SOURCE, terrain=terrain), workers=1, **options)


@pytest.mark.parametrize("terrain", ["known", "unknown"])
def test_offline_search_waits_for_every_expansion(terrain):
    for result in evaluate(["A*", "D*Lite"], terrain, expansions_per_move=8):
        expected = result.values("moves") + result.values("expansions") / 8
        np.testing.assert_allclose(result.values("goal_achievement_time"), expected)


@pytest.mark.parametrize(("algorithm", "delay"), [("LRTA*", 1 / 2), ("TBA*(2)", 1), ("RTAA*(2)", 1)])
@pytest.mark.parametrize("timing", [False, True])
def test_agent_within_its_budget_waits_only_for_the_first_episode(algorithm, delay, timing):
    (result,) = evaluate(algorithm, expansions_per_move=2, timing=timing)
    delays = result.values("goal_achievement_time") - result.values("moves")
    assert set(delays[result.values("moves") > 1]) == {delay}


def test_planning_that_outlasts_the_committed_moves_is_charged():
    corridor = rtsearch.load_problems(np.ones((1, 13), bool), problems=[(0, 0, 12, 0)])
    algorithms = ["min(c+h)+astar(6)+rtaa", "min(c+h)+astar(6,commit=one)+rtaa"]
    evaluation = rtsearch.evaluate(algorithms, corridor, expansions_per_move=2, metric="goal_achievement_time")
    # With commit=one, episodes expand 6 states seven times, then 5, 4, 3, 2 and 1, and each overlaps one move.
    assert evaluation.values().ravel().tolist() == [12 + 3, 12 + 3 + 6 * 2 + 1.5 + 1 + 0.5]


@pytest.mark.parametrize("metric", ["goal_achievement_time", "runs", "total_cost"])
def test_metric_without_its_condition_is_rejected_and_omitted(metric):
    with pytest.raises(blocks.InputError, match=f"{metric} needs"):
        evaluate("LRTA*", metric=metric)
    evaluation = evaluate("LRTA*")
    assert metric not in evaluation.rows()[0]
    assert np.isnan(evaluation.values(metric)).all()


@pytest.mark.parametrize("algorithm", ["LRTA*", "RTAA*(3)"])
def test_convergence_summarises_the_separate_runs(algorithm):
    separate, (result,) = evaluate(algorithm, runs=60), evaluate(algorithm, converge=True)
    run_counts = 1 + np.argmax([run.outcomes["increase"] <= 1e-4 for run in separate], axis=0)
    costs = [column[:count] for column, count in zip(separate.values("cost").T, run_counts, strict=True)]
    assert result.values("runs").tolist() == run_counts.tolist()
    assert run_counts.max() > 4
    np.testing.assert_allclose(result.values("total_cost"), list(map(sum, costs)))
    np.testing.assert_allclose(result.values("suboptimality"), 1)
    for run, values in result.compute_learning_curve().items():
        np.testing.assert_allclose(values, [column[:run][-1] for column in costs], rtol=1e-6)
    assert decode_outcomes(encode_outcomes(result.outcomes)).tolist() == result.outcomes.tolist()


def test_replanning_converges_to_optimal_paths_when_it_finds_no_more_obstacles():
    for result in evaluate(["A*", "D*Lite"], "unknown", converge=True):
        assert result.mean("runs") > 1
        np.testing.assert_allclose(result.values("suboptimality"), 1)


def test_run_limit_is_reported():
    evaluation = evaluate("LRTA*", converge=True, runs=2)
    count = int(evaluation.values("unconverged").sum())
    assert evaluation.values("runs").max() == 2
    assert f"{count} did not converge in 2 runs" in " ".join(evaluation.iter_warnings())


def test_study_optimises_goal_time_and_reports_its_conditions(tmp_path):
    path, db = tmp_path / "conditions.toml", tmp_path / "results.db"
    path.write_text(STUDY)
    study = rtsearch.Study.load(path, db)
    study.run(workers=1)
    rows = study.validate(workers=1).rows
    assert {(row["group"], row["family"], row["caveat"]) for row in rows} == {
        ("known", "tba", "not agent-centred"),
        *((group, "rtaa", "") for group in ("known", "unknown")),
        *((group, "", "not agent-centred, and unbounded per move") for group in ("known", "unknown")),
    }
    assert all((row.get("runs", 0) > 1) == (row["group"] == "unknown") for row in rows)
    known, unknown = (
        {section.title for section in chapter.sections} for chapter in rtsearch.load_report(path, db).chapters
    )
    assert "Goal achievement time" in known
    assert unknown - known >= {"Learning curve"}
    with pytest.raises(blocks.InputError, match=r"problems\.known\.expansions_per_move"):
        rtsearch.load_report(path, db, overrides={"problems.expansions_per_move": 5})

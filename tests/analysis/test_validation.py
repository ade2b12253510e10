import json

import numpy as np
import pytest

import rtsearch
from blocks import InputError
from rtsearch.analysis.validation import validator
from rtsearch.analysis.validation.result import load_validation
from rtsearch.store import Store

MAZES = "maze(size=21,count=240)"
ONE_MAP = "obstacles(size=24,density=0.3,count=90)"
SPACE = {"wc": [1, 3, 8], "expendable": [False, True]}


def make_study(tmp_path, source=MAZES, search=None, space=None, **validation):
    table = {"name": "s", "seed": 1, "problems": {"from": source}, "search": {"sample": 30, **(search or {})}}
    table |= space or {"space": SPACE}
    return rtsearch.Study.from_dict(table | {"validation": {"top": 3, **validation}}, tmp_path / "s.db")


def load_samples(study):
    """Return the training sample, and the test samples by name."""
    with Store(study.db) as store:
        stored = store.study("s")
        sets = load_validation(store, stored).sets
        test_samples = {held_out["name"]: store.sample(stored, held_out["sample"]) for held_out in sets}
        return store.sample(stored, store.ranking(stored)[0].sample), test_samples


def load_problems_by_key(source, keys):
    problems = rtsearch.load_problems(source)
    return problems[np.isin(problems.keys, keys)]


@pytest.mark.parametrize(
    ("source", "sample", "on"),
    [
        (MAZES, 30, ["rest", "maps", "fresh", "maze(size=15,count=20,seed=9)", MAZES]),
        (MAZES, "all", ["maps"]),
        (ONE_MAP, "all", ["rest"]),
        (ONE_MAP, "all", ["fresh"]),
    ],
)
def test_training_selection_and_test_sets_are_disjoint(tmp_path, monkeypatch, source, sample, on):
    stages, evaluate_stage = {}, validator.evaluate_stage

    def record_stage(evaluator, algorithms, stage, *rest):
        stages[stage.strip()] = set(evaluator.problems.keys.tolist())
        return evaluate_stage(evaluator, algorithms, stage, *rest)

    monkeypatch.setattr(validator, "evaluate_stage", record_stage)
    study = make_study(tmp_path, source, {"sample": sample}, on=on, sample=40)
    validation = study.run().validation
    training_sample, test_samples = load_samples(study)
    selection_keys = stages["selecting the winner"]
    assert list(test_samples) == on
    assert len(selection_keys) == validation.sets[0]["chosen_on"] > 0
    assert selection_keys.isdisjoint(training_sample.keys.tolist())
    for test_sample in test_samples.values():
        assert (selection_keys | set(training_sample.keys.tolist())).isdisjoint(test_sample.keys.tolist())
    if "maps" in on:
        assert set(test_samples["maps"].map_names).isdisjoint(training_sample.map_names)


def test_rows_agree_with_evaluating_the_same_problems(tmp_path):
    source = "maze(size=15,count=600)"
    study = make_study(tmp_path, source, against=["RTA*"], cutoff=5000)
    validation = study.run().validation
    training_sample, test_samples = load_samples(study)
    assert [(held_out["name"], held_out["resampled"]) for held_out in validation.sets] == [
        ("rest", "problems"),
        ("maps", "maps"),
    ]
    for held_out in validation.sets:
        rows = validation.get_rows(held_out)
        assert [row["role"] for row in rows] == ["winner", "finalist", "finalist", "baseline"]
        algorithms = [row["algorithm"] for row in rows]
        test_results = rtsearch.evaluate(
            algorithms, load_problems_by_key(source, test_samples[held_out["name"]].keys), cutoff=5000
        )
        training_results = rtsearch.evaluate(algorithms, load_problems_by_key(source, training_sample.keys))
        for row, result, training_result in zip(rows, test_results, training_results, strict=True):
            assert row["low"] < row["suboptimality"] == pytest.approx(result.mean())
            assert row["difference"] == pytest.approx(result.mean() - test_results[0].mean())
            assert row["search_score"] == pytest.approx(training_result.mean())
            assert row["cutoff"] == 5000
        assert held_out["flattery"] == pytest.approx(
            1 - training_results[0].mean() / np.minimum(test_results[0].values(), 1000).mean()
        )
        assert rows[0]["verdict"] == "same"
        assert f"resample {held_out['resampled']}" in next(validation.format_diagnostics(held_out))
    assert [validation.ablation[0]["algorithm"], validation.ablation[-1]["algorithm"]] == [
        "min(c+h)",
        validation.winner(),
    ]


def test_higher_cutoff_does_not_count_as_selection_bias(tmp_path):
    validation = make_study(tmp_path, search={"cutoff": 1.5}, cutoff=1000).run().validation
    assert validation.sets[0]["comparable_score"] <= 1.5 < validation.rows[0]["suboptimality"]


def test_winning_baseline_has_verdict_same(tmp_path):
    validation = make_study(tmp_path, space={"space": {"wc": 1}}, against=["LRTA*"], on=["rest"]).run().validation
    assert [(row["role"], row["verdict"]) for row in validation.rows] == [("winner", "same")]


def test_family_winners_and_repeat_scores_are_reported(tmp_path):
    optimal = {"lookahead": "astar", "n": {"low": 500, "high": 900}}  # the lookahead covers the whole maze
    spaces = {"spaces": {"near": {"wc": {"low": 1, "high": 10}}, "far": optimal}}
    search = {"method": "random", "trials": 4, "repeats": 3}
    validation = make_study(tmp_path, search=search, space=spaces, top=1, on=["fresh"], sample=300).run().validation
    best = {row["role"]: row for row in validation.rows}
    assert (best["winner"]["family"], best["family winner"]["family"]) == ("far", "near")
    assert best["family winner"]["verdict"] == "worse"
    assert {family: len(scores) for family, scores in validation.sets[0]["repeats"].items()} == {"near": 3, "far": 3}
    assert "better than the best alternative" in validation.format_summary(validation.sets[0])


def test_pareto_front_is_recomputed_on_held_out_problems(tmp_path):
    space = {"space": {"lookahead": "astar", "n": [1, 4, 16, 64], "learning": ["local", "dijkstra"]}}
    search = {"objective": ["suboptimality", "expansions_per_move"]}
    source = "maze(size=21,count=900)"  # enough held-out problems for an interval
    rows = make_study(tmp_path, source, search=search, space=space, on=["rest"], against=["RTA*"]).run().validation.rows
    points = [(row["suboptimality"], row["expansions_per_move"]) for row in rows]
    is_dominated = [any(a <= x and b <= y and (a, b) != (x, y) for a, b in points) for x, y in points]
    assert [not row["on_front"] for row in rows] == is_dominated
    assert len(set(points)) == len(points)
    assert sum(row["on_front"] for row in rows) >= 2
    assert all(row["expansions_per_move_low"] <= row["expansions_per_move_high"] for row in rows)


def test_winner_satisfies_the_constraints(tmp_path):
    space = {"space": {"lookahead": "astar", "n": [2, 4, 64], "learning": "rtaa"}}
    search = {"constraints": {"expansions_per_episode": 5}}
    rows = make_study(tmp_path, search=search, space=space, on=["rest"]).run().validation.rows
    assert [row["keeps_constraints"] for row in rows] == [True, True, False]
    assert rows[-1]["suboptimality"] < rows[0]["suboptimality"]


@pytest.mark.parametrize("n", [2, [2, 8]])
def test_no_winner_if_no_finalist_is_feasible(tmp_path, cli, n):
    space = {"space": {"n": n, "learning": "rtaa"}}
    findings = make_study(tmp_path, search={"constraints": {"expansions_per_episode": 0.5}}, space=space).run()
    validation = findings.validation
    assert (validation.winner(), findings.best, validation.ablation) == (None, None, [])
    assert {row["role"] for row in validation.rows} == {"finalist"}
    assert "no winner: no finalist satisfies the constraints" in cli("validate", "s", "--db", "s.db").stderr
    assert cli("report", "s", "--db", "s.db", "--out", "report.html").exit_code == 0
    assert "There is no winner" in (tmp_path / "report.html").read_text(encoding="utf-8")


LOOPING = {"w": 10, "lop": "avg", "expendable": True}  # h overflows
DENSE_OBSTACLES = "obstacles(size=64,density=0.38,count=4,per_map=100)"


def test_a_looping_finalist_does_not_win_against_a_baseline(tmp_path):
    study = make_study(tmp_path, DENSE_OBSTACLES, {"cutoff": 10_000}, {"space": LOOPING}, against=["LRTA*"])
    validation = study.run().validation
    assert [(row["role"], row["loops"]) for row in validation.rows] == [("finalist", True), ("baseline", False)]
    assert validation.winner() is None and validation.rows[1]["verdict"] != "worse"
    assert "provably loops" in validation.format_summary(validation.sets[0])


def test_loop_on_one_test_set_disqualifies_on_all(tmp_path):
    spaces = {"spaces": {"looping": LOOPING, "terminating": {"wc": 1}}}
    small_maps = "maze(size=15,count=200)"
    before = make_study(tmp_path, small_maps, {"cutoff": 10_000}, spaces).run().validation
    assert not any(row["loops"] for row in before.rows) and before.rows[0]["family"] == "looping"
    after = make_study(tmp_path, small_maps, {"cutoff": 10_000}, spaces, on=["rest", DENSE_OBSTACLES]).validate()
    expected = [("terminating", "winner", False), ("looping", "finalist", True)]
    assert [(row["family"], row["role"], row["loops"]) for row in after.rows] == expected * 2
    assert "better" not in {row["verdict"] for row in after.rows}


def test_a_validation_stored_by_an_earlier_method_is_recomputed(tmp_path):
    study = make_study(tmp_path)
    expected = study.run().validation
    with Store(study.db) as store:
        stored = store.study("s")
        document = store.load_document(stored, "validation")
        del document["version"]
        document["rows"][0]["verdict"] = "better"
        store.save_document(stored, "validation", document)
        assert load_validation(store, stored) is None
    assert json.dumps(study.validate().rows) == json.dumps(expected.rows)


def test_validation_is_cached_until_the_study_is_extended(tmp_path, monkeypatch):
    continuous_space = {"space": {"wc": {"low": 1, "high": 10}}}
    first = make_study(tmp_path, search={"method": "random", "trials": 4}, space=continuous_space).run().validation
    with monkeypatch.context() as patch:
        patch.setattr("blocks.run_agents", None)
        second = make_study(tmp_path, search={"method": "random", "trials": 4}, space=continuous_space).validate()
    assert json.dumps(second.rows) == json.dumps(first.rows)
    make_study(tmp_path, search={"method": "random", "trials": 6}, space=continuous_space, on=[]).run()
    with Store(tmp_path / "s.db") as store:
        assert load_validation(store, store.study("s")) is None


def test_holdout_added_after_search_excludes_training_problems(tmp_path):
    make_study(tmp_path, on=[]).run()
    study = make_study(tmp_path, on=["rest", "maps"])
    study.validate()
    training_sample, test_samples = load_samples(study)
    assert set(test_samples["rest"].keys).isdisjoint(training_sample.keys)
    assert set(test_samples["maps"].map_names).isdisjoint(training_sample.map_names)


def test_validation_without_unseen_problems_raises(tmp_path):
    make_study(tmp_path, search={"sample": "all"}, on=[]).run()
    for kind in ("rest", "maps"):
        with pytest.raises(InputError, match="has seen every"):
            make_study(tmp_path, search={"sample": "all"}, on=[kind]).validate()


@pytest.mark.parametrize("validation", [{"against": ["LRTB"]}, {"on": ["frehs"]}])
def test_invalid_validation_table_raises_before_the_search(tmp_path, validation):
    with pytest.raises(InputError, match=r"validation\."):
        make_study(tmp_path, **validation).run()
    assert not (tmp_path / "s.db").exists()


def test_validate_command_reports_named_algorithms(cli, tmp_path):
    make_study(tmp_path).run()
    result = cli("validate", "s", "RTA", "--db", "s.db", "--set", "validation.on=rest", "--format", "json")
    rows = json.loads(result.stdout)
    assert {"algorithm", "held_out", "problems", "maps", "suboptimality", "low", "high", "difference"} <= set(rows[0])
    assert (rows[-1]["algorithm"], rows[-1]["role"], rows[-1]["held_out"]) == ("second(c+h)", "named", "rest")
    assert "they need 200 problems" in result.stderr
    assert cli("validate", "s", "--db", "s.db", "--set", "validation.on=[]").exit_code == 2

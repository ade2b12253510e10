"""Iterated racing: its samples, its model, and whole searches."""

import math
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from scipy import optimize

import blocks
import rtsearch
from rtsearch.configurator.iterated_racing.gaussian_process import GaussianProcess, Observations
from rtsearch.configurator.iterated_racing.sampler import IteratedRacingSampler, select_finalists
from rtsearch.configurator.optimiser import OptunaOptimiser
from rtsearch.configurator.stratified_samples import draw_stratified_sample
from rtsearch.definition.schema import SearchTable
from rtsearch.definition.space import Space
from rtsearch.evaluation import Objective
from rtsearch.store import Store, Trial
from support.study_builders import MAPS, RANGES, build_small_study, load_stored_trials

METHOD = "iterated-racing"


@pytest.mark.parametrize("size", [1, 7, 119])
def test_weighted_mean_is_unbiased(size):
    pool, rng = rtsearch.load_problems(MAPS), np.random.default_rng(0)
    estimates = []
    for _ in range(300):
        problems, weights = draw_stratified_sample(pool, size, "suboptimality", rng)
        assert len(set(problems.keys)) == size
        assert weights.sum() == len(pool)
        estimates.append(np.average(problems.optimal, weights=weights))
    assert np.mean(estimates) == pytest.approx(pool.optimal.mean(), abs=4 * np.std(estimates) / math.sqrt(300))


def test_likelihood_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    sample_indices = np.arange(12) // 4
    features, dimensions = rng.random((12, 3)), np.array([0, 1, 1])
    observations = Observations(
        features, dimensions, rng.random(12), rng.uniform(1, 9, 12), sample_indices, 9.0 + sample_indices
    )
    log_parameters = rng.normal(size=7)
    expected = optimize.approx_fprime(log_parameters, lambda x: GaussianProcess(observations, x).compute_loss()[0])
    assert GaussianProcess(observations, log_parameters).compute_loss()[1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("constraints", "expected_weight"), [({}, 7), ({"moves": 4}, 4)])
def test_sampler_finds_the_optimum_of_a_noisy_conditional_function(constraints, expected_weight):
    """Each sample scales all scores by a random factor. `moves` equals `wc`, and `w` above 8 diverges."""
    table = RANGES | {"expendable": [False, True], "bridge": [False, True]}
    space, objective, rng = Space(table), Objective(["cost"], constraints), np.random.default_rng(0)
    sampler = IteratedRacingSampler(SearchTable(method=METHOD), space, 0, [])
    optimiser, trials = OptunaOptimiser(space, sampler, objective, [], []), []
    for generation in range(14):
        scale = rng.lognormal(0, 0.1)
        for proposal in [optimiser.ask() for _ in range(8)]:
            point = proposal.point
            cost = 2 + ((point["wc"] - 7) / 4) ** 2 + (point["lop"] == "min") - point.get("bridge", 0) - point["w"] / 50
            metrics = {"cost": cost * scale * rng.lognormal(0, 0.01), "moves": point["wc"]}
            violation, diverged = max(point["wc"] / constraints.get("moves", math.inf) - 1, 0), int(point["w"] > 8)
            identity = "", "", False, 0, proposal.number, generation, str(proposal.algorithm), point, str(generation)
            trials.append(Trial(*identity, 100, True, diverged, diverged, 9, "cost", violation, metrics))
            optimiser.tell(proposal, trials[-1])
    finalists = select_finalists(trials, space, objective)
    assert not any(finalist.violation or finalist.diverged for finalist in finalists)
    best = finalists[0].parameters
    assert (best["lop"], best["bridge"]) == ("max", True)
    assert best["wc"] == pytest.approx(expected_weight, abs=1)


def test_search_starts_from_presets_grows_samples_and_keeps_its_move_limit(tmp_path):
    problems, move_limit = {"from": "obstacles(size=48,density=0.35,count=4,per_map=300)"}, 600_000
    space = RANGES | {"lop": ["min", "avg"], "w": {"low": 1, "high": 1000, "log": True}}
    search, validation = {"sample": "all", "move_limit": move_limit}, {"on": ["rest"], "against": ["RTA*"], "top": 1}
    study = build_small_study(tmp_path / "a.db", METHOD, search, problems=problems, space=space, validation=validation)
    findings = study.run(workers=1)
    trials, finalists = load_stored_trials(study, final=False), load_stored_trials(study, final=True)
    assert [trial.algorithm for trial in trials[:2]] == [str(blocks.parse(name)) for name in ("LRTA*", "daLRTA*")]
    assert 0.7 * move_limit < sum(trial.move_count for trial in [*trials, *finalists]) < 1.1 * move_limit
    assert not all(trial.complete for trial in trials)
    elites = [next(batch) for _, batch in groupby(trials, lambda trial: trial.generation)]
    assert all(elite.complete for elite in elites)
    assert elites[-1].problems > 2 * elites[0].problems
    assert all(elite.algorithm in {trial.algorithm for trial in trials[: elite.number]} for elite in elites[1:])

    with Store(study.db) as store:
        stored = store.study(study.name)
        sample = store.sample(stored, finalists[0].sample)
        scores = {trial.algorithm: trial.score for trial in finalists}
        scores |= {row["algorithm"]: row["search_score"] for row in findings.validation.rows}
        for algorithm, score in scores.items():
            values = store.result(stored, sample, algorithm).values()
            assert score == pytest.approx(np.average(values, weights=sample.weights))
    assert len(set(sample.weights)) > 1


@pytest.mark.parametrize("space", [{}, {"wc": 2}, {"wc": [1, 3, 7]}])
@pytest.mark.parametrize(
    "search", [{"batch": 1, "objective": "restarts"}, {"sample": 5}, {"timing": True, "repeats": 2}]
)
def test_degenerate_searches_finish(tmp_path, space, search):
    study = build_small_study(tmp_path / "a.db", METHOD, {"trials": 18} | search, space=space)
    assert study.run(workers=1).results[0]["complete"]
    assert len(load_stored_trials(study, final=False)) == 18 * search.get("repeats", 1)


def test_family_with_one_algorithm_runs_only_in_the_first_and_final_rounds(tmp_path):
    definition = {"name": "families", "problems": {"from": MAPS}, "validation": {"on": []}}
    definition |= {"spaces": {"fixed": {"wc": 2}, "tuned": RANGES}, "search": {"method": METHOD, "trials": 24}}
    study = rtsearch.Study.from_dict(definition, tmp_path / "a.db")
    study.run(workers=1)
    assert Counter(trial.family for trial in load_stored_trials(study, final=False)) == {"fixed": 1, "tuned": 24}
    finalists = load_stored_trials(study, final=True)
    assert {trial.family for trial in finalists} == {"fixed", "tuned"}
    assert len({trial.sample for trial in finalists}) == 1

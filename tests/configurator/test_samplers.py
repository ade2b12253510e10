"""Optuna's samplers, as a caller passes them to `Study.run`."""

import inspect
from importlib.util import find_spec

import numpy as np
import optuna
import pytest
from optuna import samplers
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

import blocks
from blocks import InputError
from rtsearch.configurator.encoding import Encoding
from rtsearch.configurator.optimiser import OptunaOptimiser
from rtsearch.definition.space import Space
from rtsearch.evaluation import Objective
from rtsearch.optuna_internals import copy_sampler
from rtsearch.store import Trial
from support.study_builders import build_small_study, load_stored_trials

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

SPACE = {"w": [1, 1.5, 2], "wc": [7, 1, 2, 3, 20], "da": [False, True]}
ARGUMENTS = {
    "GridSampler": {"search_space": SPACE, "seed": 1},
    "NSGAIISampler": {"population_size": 4, "seed": 1},
    "NSGAIIISampler": {"population_size": 4, "seed": 1},
    "GPSampler": {"n_startup_trials": 4, "seed": 1},
    "TPESampler": {"n_startup_trials": 4, "seed": 1},
}
SAMPLER_NAMES = [
    name
    for name, member in inspect.getmembers(samplers, inspect.isclass)
    if issubclass(member, samplers.BaseSampler) and not inspect.isabstract(member)
]


def build_sampler(name):
    if name == "GPSampler" and not find_spec("torch"):
        pytest.skip("GPSampler needs PyTorch")
    if name == "PartialFixedSampler":
        return samplers.PartialFixedSampler({"wc": 3}, build_sampler("NSGAIISampler"))
    return getattr(samplers, name)(**ARGUMENTS.get(name, {"seed": 1}))


def run_study(database_path, sampler, space=SPACE, **search):
    study = build_small_study(database_path, "random", {"sample": 5} | search, space=space)
    study.run(sampler=sampler, workers=1)
    return load_stored_trials(study, final=False)


def run_optimiser(space, sampler, compute_cost, trial_count, batch_size=8, unsolved=0, initial_algorithms=()):
    """Return the points that `sampler` proposes when the objective is `compute_cost(point)`. No agent runs."""
    optimiser, points = OptunaOptimiser(Space(space), sampler, Objective(["cost"]), initial_algorithms, []), []
    while len(points) < trial_count:
        for proposal in [optimiser.ask() for _ in range(batch_size)]:
            metrics = {"cost": compute_cost(proposal.point)}
            optimiser.tell(
                proposal, Trial("", "", False, 0, 0, 0, "", {}, "", 500, True, unsolved, 0, 9, "cost", 0, metrics)
            )
            points.append(proposal.point)
    return points


@pytest.mark.parametrize("name", SAMPLER_NAMES)
def test_every_sampler_runs_and_resumes_with_distinct_reproducible_repeats(tmp_path, name):
    sampler, search = build_sampler(name), {"repeats": 2, "constraints": {"moves": 60}}
    trials = run_study(tmp_path / "a.database_path", sampler, trials=12, **search)
    first, second = ([trial.parameters for trial in trials if trial.repeat == repeat] for repeat in (0, 1))
    assert len(first) == len(second) == 12
    assert first[:4] != second[:4]
    assert all(value in SPACE[key] for point in first + second for key, value in point.items())
    assert name != "PartialFixedSampler" or {point["wc"] for point in first + second} == {3}
    run_study(tmp_path / "b.database_path", sampler, trials=5, **search)
    assert run_study(tmp_path / "b.database_path", sampler, trials=12, **search) == trials


@pytest.mark.parametrize("name", ["GridSampler", "BruteForceSampler"])
def test_an_exhaustive_sampler_evaluates_each_allowed_point_once(tmp_path, name):
    space = {"n": [2, 5], "commit": ["path", "one"], "lop": ["min", "max"], "learning": ["local", "rtaa"]}
    arguments = [space] if name == "GridSampler" else []
    for seed, trial_count in enumerate([4, 100, 200]):  # each resumption has another seed
        trials = run_study(
            tmp_path / "a.database_path", getattr(samplers, name)(*arguments, seed=seed), space, trials=trial_count
        )
    assert sorted(str(trial.parameters) for trial in trials) == sorted(map(str, Space(space).grid))


def test_a_grid_over_a_range_keeps_its_exact_values_and_the_starting_point(tmp_path):
    sampler = samplers.GridSampler({"wc": [1, 2.71828, 3]})
    trials = run_study(tmp_path / "a.database_path", sampler, {"wc": {"low": 1, "high": 9}}, start=["LRTA*"])
    assert sorted(trial.parameters["wc"] for trial in trials) == [1, 2.71828, 3]


def test_a_sampler_can_stop_the_search(tmp_path):
    class StoppingSampler(samplers.RandomSampler):
        def after_trial(self, study, *_):
            study.stop()

    assert len(run_study(tmp_path / "a.database_path", StoppingSampler(), batch=3)) == 3


@pytest.mark.parametrize(
    ("build_incompatible_sampler", "message"),
    [
        (lambda: samplers.BruteForceSampler(), "BruteForceSampler cannot sample this space: .*step"),
        (lambda: samplers.GridSampler({"wc": [10]}), "wc must be in .*, got 10"),
        (lambda: samplers.GridSampler({"w": [1]}), "wc, is not found"),
        (lambda: samplers.PartialFixedSampler({"wcc": 1}, samplers.RandomSampler()), "unknown parameter 'wcc'"),
    ],
)
def test_a_sampler_that_is_incompatible_with_the_space_is_rejected(tmp_path, build_incompatible_sampler, message):
    with pytest.raises(InputError, match=message):
        run_study(tmp_path / "a.database_path", build_incompatible_sampler(), {"wc": {"low": 1, "high": 9}})


@pytest.mark.parametrize(
    ("name", "search", "expected"),
    [("TPESampler", {}, 8), ("TPESampler", {"batch": 3}, 3), ("NSGAIISampler", {}, 4), ("RandomSampler", {}, 12)],
)
def test_the_default_batch_size_suits_the_sampler(tmp_path, name, search, expected):
    trials = run_study(tmp_path / "a.database_path", build_sampler(name), trials=12, **search)
    assert sum(trial.generation == 0 for trial in trials) == expected


def test_numeric_lists_reach_a_sampler_as_ordered():
    sampler = samplers.TPESampler()
    encoding, study = Encoding(Space(SPACE), sampler), optuna.create_study(sampler=sampler)
    study.enqueue_trial(encoding.encode_point(point := {"w": 1.5, "wc": 7, "da": True}))
    assert encoding.suggest_point(trial := study.ask()) == point
    assert trial.params["wc:index"] == 3
    assert trial.distributions == {
        "w": FloatDistribution(1, 2, step=0.5),
        "wc:index": IntDistribution(0, 4),
        "da": CategoricalDistribution([False, True]),
    }


@pytest.mark.parametrize("name", ["TPESampler", "NSGAIISampler", "CmaEsSampler"])
def test_a_tiny_objective_guides_the_sampler_when_every_trial_has_unsolved_runs(name):
    space = {"w": {"low": 1, "high": 10, "step": 0.1}, "wc": {"low": 1, "high": 10, "step": 0.1}}

    def compute_cost(point):
        return 1e-7 * (1 + (point["w"] - 3) ** 2 + (point["wc"] - 8) ** 2)

    with_unsolved, all_solved = (
        run_optimiser(space, build_sampler(name), compute_cost, 64, unsolved=n) for n in (7, 0)
    )
    # The mean under uniform sampling is 2.7e-6.
    assert np.median([compute_cost(point) for point in all_solved[-24:]]) < 1e-6
    assert np.median([compute_cost(point) for point in with_unsolved[-24:]]) < 1e-6


def test_nsga2_inherits_a_conditional_parameter():
    space = {"agent": ["learning", "boundary"], "boundary.slack": {"low": 1, "high": 5}}
    sampler = samplers.NSGAIISampler(population_size=8, mutation_prob=0, seed=1)
    points = run_optimiser(space, sampler, lambda point: point.get("boundary.slack", 9), 40)
    values = [point["boundary.slack"] for point in points if "boundary.slack" in point]
    assert len(set(values)) <= 8 < len(values)


def test_a_starting_point_joins_a_genetic_population():
    sampler = copy_sampler(samplers.NSGAIISampler(population_size=4, mutation_prob=0, seed=1), 0)
    space, initial_algorithms = {"wc": {"low": 1, "high": 9}}, [blocks.parse("LRTA*")]
    assert run_optimiser(space, sampler, lambda point: point["wc"], 32, 4, initial_algorithms=initial_algorithms)[
        -1
    ] == {"wc": 1}

"""`evaluate` and `run_batch` on local threads."""

import math
import signal
import sys
import threading

import numpy as np
import pytest

import blocks
import rtsearch
from blocks import InputError
from blocks.primitives.job_records import TerminationReason
from rtsearch.evaluation import Limits, open_executor, run_batch

SOURCE = "obstacles(size=24,density=0.25,count=30)"
ALGORITHMS = ["LRTA*", "median(7*c+h)+E", "RTAA*(5)"]


@pytest.fixture(scope="module")
def problems():
    return rtsearch.load_problems([SOURCE, "maze(size=21,count=30)"])


@pytest.fixture(scope="module")
def corridor():
    return rtsearch.load_problems(np.ones((1, 11), bool), problems=[(0, 0, 10, 0), (0, 0, 2, 0)])


def test_metrics_on_a_corridor(corridor):
    (row,) = rtsearch.evaluate("RTAA*(5)", corridor).rows()
    expected = {"suboptimality": 1, "cost": 6, "moves": 6, "expansions": 6, "episodes": 1.5, "scrubbing": 1}
    expected |= {"cost_standard_error": 4, "actions_per_episode": 3.5, "actions_per_episode_ratio_of_means": 4}
    assert {name: row[name] for name in expected} == pytest.approx(expected)


def test_unsolved_run_scores_the_cutoff_and_ranks_last(corridor):
    (stopped,) = rtsearch.evaluate("LRTA*", corridor, cutoff=50, max_moves=3)
    (finished,) = rtsearch.evaluate("LRTA*", corridor)
    assert stopped.values().tolist() == [50, 1]
    assert stopped.unsolved == 1
    assert stopped.mean("cost") < finished.mean("cost")
    assert stopped.get_rank_key("cost") > finished.get_rank_key("cost")


def test_infinite_cutoff_still_bounds_a_run(corridor):
    assert rtsearch.evaluate("LRTA*", corridor, cutoff=math.inf).rows()[0]["max_moves"] == 10**9
    (row,) = rtsearch.evaluate("LRTA*", corridor, cutoff=math.inf, max_moves=3).rows()
    assert (row["suboptimality"], row["unsolved"]) == (math.inf, 1)


def test_outcome_is_independent_of_worker_count_batch_and_order(problems):
    expected = rtsearch.evaluate(ALGORITHMS, problems, seed=3, workers=1)
    algorithms = [blocks.parse(text) for text in ALGORITHMS]
    for workers in (1, 2, 7):
        with open_executor(workers) as executor:
            batched = run_batch(algorithms * 2, problems[::-1], Limits(), seed=3, executor=executor)
        for single_result, batched_result in zip([*expected, *expected], batched, strict=True):
            assert single_result.outcomes.tolist() == batched_result.outcomes[::-1].tolist()
    assert rtsearch.evaluate(ALGORITHMS[2], problems, seed=4)[0].outcomes.tolist() != expected[2].outcomes.tolist()


def test_concurrent_first_use_of_a_map_is_deterministic():
    def compute_outcomes(workers):
        new_problems = rtsearch.load_problems(SOURCE)
        return [result.outcomes.tolist() for result in rtsearch.evaluate(ALGORITHMS, new_problems, workers=workers)]

    expected = compute_outcomes(1)
    assert all(compute_outcomes(4) == expected for _ in range(10))


@pytest.mark.parametrize("algorithms", [1, 7, 5000])
def test_every_job_is_run_once(corridor, algorithms):
    distinct = [blocks.Algorithm.of({"wc": 1 + number}) for number in range(algorithms)]
    counts = []
    with open_executor(3) as executor:
        results = run_batch(distinct, corridor, Limits(), seed=0, executor=executor, progress=counts.append)
    assert sum(counts) == 2 * algorithms
    assert {tuple(result.outcomes["moves"]) for result in results} == {(10, 2)}


def test_counts_are_pluralised(corridor):
    assert (corridor.size_summary, corridor[0].size_summary) == ("2 problems on 1 map", "1 problem on 1 map")
    assert "of 1 problem, 1 " in " ".join(rtsearch.evaluate("LRTA*", corridor[0], max_moves=1).iter_warnings())


def test_repeated_runs_converge(problems):
    evaluation = rtsearch.evaluate("LRTA*", problems[:5], runs=400)
    assert [row["run"] for row in evaluation.rows()[:3]] == [1, 2, 3]
    assert evaluation[0].outcomes.tolist() == rtsearch.evaluate("LRTA*", problems[:5])[0].outcomes.tolist()
    assert evaluation[0].mean() > evaluation[-1].mean() == pytest.approx(1)


def test_time_is_measured_only_in_timing_mode(problems):
    assert "seconds_per_episode" not in rtsearch.evaluate("RTAA*(5)", problems).rows()[0]
    for options in ({"timing": True}, {"metric": "seconds_per_action"}):
        (row,) = rtsearch.evaluate("RTAA*(5)", problems, **options).rows()
        assert 0 < row["seconds_per_episode"] < row["planning_seconds"]
        assert row["host"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_keyboard_interrupt_stops_a_running_kernel(corridor, monkeypatch):
    rtsearch.evaluate("LRTA*", corridor)
    long_problem = rtsearch.load_problems("maze(size=1501,count=1)")
    run, termination_reasons = blocks.run_agents, []

    def run_with_interrupt(*arguments, **options):
        threading.Timer(0.05, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        outcomes, seconds = run(*arguments, **options)
        termination_reasons.extend(outcomes["end"].ravel())
        return outcomes, seconds

    monkeypatch.setattr(blocks, "run_agents", run_with_interrupt)
    with pytest.raises(KeyboardInterrupt):
        rtsearch.evaluate("LRTA*", long_problem, cutoff=math.inf)
    assert termination_reasons == [TerminationReason.INTERRUPTED]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoff": 0.5}, "at least 1"),
        ({"cutoff": math.nan}, "at least 1"),
        ({"max_moves": 0}, "max_moves"),
        ({"runs": 10**9}, "exceeds the limit"),
        ({"workers": 0}, "workers"),
        ({"seed": -1}, "seed"),
        ({"metric": "expansion"}, "did you mean 'expansions'"),
    ],
)
def test_bad_options_are_rejected(corridor, options, message):
    with pytest.raises(InputError, match=message):
        rtsearch.evaluate("LRTA*", corridor, **options)

"""Values that stored studies depend on. A change to any of them needs a migration, not a new expected value.

data/format-1-studies/studies.db was written by rtsearch 0.1.0 from the files beside it. Never regenerate or edit them.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import blocks
import rtsearch
from blocks.primitives.job_records import TerminationReason
from rtsearch.store import Store
from rtsearch.store.serialisation import OUTCOME_KEYS, PROBLEM_KEYS
from support.study_builders import load_optuna_study, load_stored_trials

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "data" / "format-1-studies"

# source: (prefix of the first domain's fingerprint, prefix of the problem set's, indices of the held-out problems)
EXPECTED_PROBLEM_SETS = {
    "obstacles(size=16,density=0.3,count=12)": ("f436fd0f5725a31d", "7a59919f37f3147f", [0, 2, 4]),
    "maze(size=11,count=12)": ("bb47bbff41f0d373", "13774e2258a2abe3", [1, 6, 10]),
    "roads(nodes=60,count=12)": ("492321d8fdae8b95", "73e8037b9067e34c", [2, 3, 8]),
    "tiles(size=3,count=12)": ("1060d946239dd97f", "35e8b921541eb3a6", [4, 6, 11]),
    "traffic(size=8,density=0.2,count=12)": ("10cfc19ba99ad487", "fb669c12086b32a8", [2, 3, 7]),
    "racetrack(size=20,width=4,speed=1,count=12)": ("4bc138da05ba27b1", "98d7b10194e53ee1", [1, 4, 10]),
    "ring(size=40,count=12)": ("d581c3b49d16367e", "a5b27baa619f2ef0", [4, 8, 11]),
}

# study: (trial count in the fixture, overrides that extend it, trial count afterwards)
FINISHED_STUDIES = {
    "grid": (8, {"search.trials": 12}, 12),
    "graph": (8, {"search.generations": 3}, 12),
    "tiles": (12, {"search.trials": 16}, 16),
    "traffic": (8, {"search.trials": 12}, 12),
    "racetrack": (8, {"search.trials": 6}, 12),
    "plugin": (4, {"search.trials": 6}, 6),
}


@pytest.fixture
def load_study(tmp_path):
    """Loads a study by name from a copy of the fixture directory."""
    directory = shutil.copytree(FIXTURE_DIRECTORY, tmp_path / "studies")

    def load_by_name(name, overrides=None):
        return rtsearch.Study.from_file(directory / f"{name}.toml", directory / "studies.db", overrides)

    return load_by_name


def find_indices(subset, problems):
    return [index for index, key in enumerate(problems.keys) if key in subset.keys]


@pytest.mark.parametrize("source", EXPECTED_PROBLEM_SETS)
def test_fingerprints_and_held_out_split_are_stable(source):
    blocks.load_plugin(FIXTURE_DIRECTORY / "ring.py")
    problems = rtsearch.load_problems(source)
    _, held_out = problems.split(0.25, seed=1)
    actual = (problems.maps[0].domain.fingerprint[:16], problems.fingerprint[:16], find_indices(held_out, problems))
    assert actual == EXPECTED_PROBLEM_SETS[source]


def test_map_split_and_sample_are_stable():
    problems = rtsearch.load_problems("traffic(size=8,density=0.2,count=12)")
    assert find_indices(problems.split_maps(0.25, seed=1)[1], problems) == [5, 9, 10]
    assert find_indices(problems.sample(3, seed=1), problems) == [4, 7, 9]


def test_stored_field_names_are_stable():
    """`unpack_records` returns zeros for a key that it cannot find, so a changed key raises no error."""
    assert set(OUTCOME_KEYS.values()) >= {
        *("cost", "moves", "expansions", "episodes", "visited", "increase", "restarts"),
        *("seconds", "seconds_p99", "overruns", "limit_used", "end", "overflowed"),
    }
    assert set(PROBLEM_KEYS.values()) >= {"key", "map", "optimal", "ends"}


def test_stored_termination_reasons_are_stable():
    expected = ["SOLVED", "CUTOFF", "MAX_MOVES", "DEAD_END", "MEMORY", "INTERRUPTED", "NOT_A_NUMBER"]
    assert [TerminationReason(value).name for value in range(1, 8)] == expected


def test_identity_keys_are_stable(load_study, tmp_path):
    study = load_study("unfinished")
    expected = study.stored().identity
    assert set(expected) == {
        *("seed", "the agents' semantics", "the sampler", "plugins", "space", "space.wc", "space.lop"),
        *("problems", "problems.cutoff", "problems.max_moves", "search.method", "search.sample", "search.resample"),
        *("search.objective", "search.constraints", "search.racing", "search.timing", "search.repeats"),
        *("search.batch", "search.start", "search.start_from"),
    }
    study.run(db=tmp_path / "new.db")
    assert study.stored().identity.items() >= expected.items()


@pytest.mark.parametrize("name", FINISHED_STUDIES)
def test_format_1_study_opens_resumes_and_extends(name, load_study):
    trial_count, overrides, extended_trial_count = FINISHED_STUDIES[name]
    study = load_study(name)
    original_results, original_trials = study.results(), load_stored_trials(study, final=False)
    assert len(original_trials) == trial_count
    with Store(study.db) as store:
        stored = store.study(name)
        for trial in original_trials:
            result = store.result(stored, store.sample(stored, trial.sample), trial.algorithm)
            assert result.mean() == pytest.approx(trial.score, rel=1e-12)

    findings = study.run()
    assert findings.results == original_results
    assert findings.validation.rows
    assert len(study.stored().runs) == 1

    load_study(name, overrides).run()
    extended_trials = load_stored_trials(study, final=False)
    assert len(extended_trials) == extended_trial_count
    assert [trial for trial in original_trials if trial not in extended_trials] == []
    assert study.stored().finished


def test_unfinished_format_1_study_resumes_to_the_results_of_a_new_run(load_study, tmp_path):
    study = load_study("unfinished")
    assert (study.stored().finished, len(load_stored_trials(study))) == (False, 2)
    with_stored_split = load_study("unfinished", {"validation.on": ["rest", "maps"], "validation.reserve": 0.2})
    assert study.run().results == replace(with_stored_split, db=tmp_path / "new.db").run().results
    assert len(load_optuna_study(study).trials) == 6

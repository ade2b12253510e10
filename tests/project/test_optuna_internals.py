"""Checks each private API of Optuna against its public behaviour.

A failure here means that Optuna has changed, and that `rtsearch/optuna_internals.py` must be updated.
"""

import math

import optuna
import pytest
import sqlalchemy as sa
from optuna import samplers
from optuna.distributions import IntDistribution

from rtsearch import optuna_internals

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")


def sample_values(sampler):
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda trial: trial.suggest_int("x", 0, 99), n_trials=6)
    return [trial.value for trial in study.trials]


def test_optuna_storage_uses_the_expected_tables_and_attribute_keys(tmp_path):
    storage = optuna.storages.RDBStorage(f"sqlite:///{tmp_path / 'optuna.db'}")
    study = optuna.create_study(storage=storage)
    study.set_metric_names(["cost"])
    trial = study.ask()
    trial.set_constraint("limit", 2)
    study.tell(trial, math.inf)

    def select_rows(table, *columns):
        with storage.engine.connect() as connection:
            return connection.execute(sa.select(*optuna_internals.METADATA.tables[table].c[columns])).all()

    assert select_rows("trial_values", "value", "value_type") == [optuna_internals.encode_trial_value(math.inf)]
    assert select_rows("trial_system_attributes", "key", "value_json") == [
        (f"{optuna_internals.CONSTRAINT_PREFIX}limit", "2.0")
    ]
    assert select_rows("study_system_attributes", "key", "value_json") == [
        (optuna_internals.METRIC_NAMES_ATTRIBUTE, '["cost"]')
    ]
    storage.engine.dispose()


def test_optuna_suggests_from_a_distribution_and_exposes_enqueued_parameters():
    study, distribution = optuna.create_study(), IntDistribution(0, 99)
    study.enqueue_trial({"x": 7})
    assert optuna_internals.suggest_value(study.ask(), "x", distribution) == 7
    assert study.trials[0].distributions == {"x": distribution}
    assert optuna_internals.get_enqueued_parameters(study.trials[0]) == {"x": 7}


def test_optuna_samplers_expose_their_constructor_arguments():
    grid_sampler = samplers.GridSampler({"x": [1]})
    sampler = samplers.PartialFixedSampler({"y": 2}, grid_sampler)
    assert optuna_internals.unwrap_sampler(sampler) is grid_sampler
    assert optuna_internals.get_explicit_names(sampler) == {"x", "y"}


@pytest.mark.parametrize(
    "build_sampler",
    [
        lambda: samplers.RandomSampler(seed=1),
        lambda: samplers.NSGAIISampler(seed=1),
        lambda: samplers.QMCSampler(seed=1),
        lambda: samplers.GridSampler({"x": range(100)}, seed=1),
    ],
    ids=["random", "nsga2", "qmc", "grid"],
)
def test_optuna_samplers_can_be_copied_and_reseeded(build_sampler):
    first, second, second_again = (
        sample_values(optuna_internals.copy_sampler(build_sampler(), repeat)) for repeat in (0, 1, 1)
    )
    assert first == sample_values(build_sampler())
    assert first[1:] != second[1:] == second_again[1:]

"""Every use of Optuna's private APIs. `tests/project/test_optuna_internals.py` checks them after an upgrade."""

import copy
import random
import threading
from typing import Any

import numpy as np
import optuna
import sqlalchemy as sa
from optuna import samplers
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.storages._rdb import models
from optuna.trial import FrozenTrial

METADATA: sa.MetaData = models.BaseModel.metadata
"""The tables of `optuna.storages.RDBStorage`."""
CONSTRAINT_PREFIX = "constraints:"
"""The prefix of the system attributes that `optuna.Trial.set_constraint` writes."""
METRIC_NAMES_ATTRIBUTE = "study:metric_names"
"""The system attribute that `optuna.Study.set_metric_names` writes."""


def encode_trial_value(value: float) -> tuple[float | None, Any]:
    """Return the `value` and `value_type` columns of the `trial_values` table for an objective value."""
    return models.TrialValueModel.value_to_stored_repr(value)


def suggest_value(trial: optuna.Trial, name: str, distribution: BaseDistribution) -> Any:
    """Sample the parameter `name`. The public `suggest_*` methods take bounds, not a distribution."""
    return trial._suggest(name, distribution)


def get_enqueued_parameters(trial: FrozenTrial) -> dict[str, Any]:
    """Return the parameters that `optuna.Study.enqueue_trial` fixed for `trial`, if any."""
    return trial.system_attrs.get("fixed_params", {})


def unwrap_sampler(sampler: BaseSampler) -> BaseSampler:
    """Return the innermost base sampler of a `PartialFixedSampler`, or any other sampler unchanged."""
    return unwrap_sampler(sampler._base_sampler) if isinstance(sampler, samplers.PartialFixedSampler) else sampler


def get_explicit_names(sampler: BaseSampler) -> set[str]:
    """Return the names of the parameters whose values were passed to the constructor of `sampler`."""
    if isinstance(sampler, samplers.PartialFixedSampler):
        return {*sampler._fixed_params, *get_explicit_names(sampler._base_sampler)}
    return set(sampler._search_space) if isinstance(sampler, samplers.GridSampler) else set()


def copy_sampler(sampler: BaseSampler, repeat: int) -> BaseSampler:
    """Return a deep copy. Repeat 0 keeps the sampler's random state, and later repeats derive theirs from it."""
    memo: dict[int, Any] = {}
    _replace_locks(sampler, memo)
    duplicate = copy.deepcopy(sampler, memo)
    if repeat:
        for member in memo.values():
            _reseed_member(member, repeat)
    return duplicate


def _replace_locks(sampler: BaseSampler, memo: dict[int, Any]) -> None:
    """Add a new lock to `memo` for each lock of a genetic sampler, since `deepcopy` cannot copy locks."""
    for member in vars(sampler).values():
        if isinstance(member, threading.Lock):
            memo[id(member)] = threading.Lock()
        elif isinstance(member, BaseSampler):
            _replace_locks(member, memo)


def _reseed_member(member: object, repeat: int) -> None:
    """Reseed deterministically. `BaseSampler.reseed_rng` takes no seed, so it would make repeats irreproducible."""

    def derive_seed(entropy: int) -> int:
        return int(np.random.SeedSequence([entropy, repeat]).generate_state(1)[0])

    match member:
        case np.random.RandomState() | random.Random():
            member.seed(derive_seed(int(member.random() * 2**53)))
        case np.random.Generator(bit_generator=bit_generator):
            bit_generator.state = type(bit_generator)(derive_seed(int(member.random() * 2**53))).state
        case samplers.QMCSampler():  # an unscrambled sequence ignores its seed
            member._seed, member._scramble = derive_seed(member._seed if member._scramble else 0), True
        case samplers.GridSampler():
            random.Random(repeat).shuffle(member._all_grids)

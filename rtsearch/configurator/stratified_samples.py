"""Stratified, importance-weighted samples that grow from one generation to the next."""

import numpy as np

from blocks.domains.base import Floats
from rtsearch.evaluation import get_metric
from rtsearch.problems import Problems

IMPORTANCE_EXPONENT = 0.5
"""For suboptimality, a problem's probability is proportional to its optimal cost to the power of minus this."""
FIRST_SAMPLE_SIZE = 10
SAMPLE_GROWTH = 0.15
FINAL_SAMPLE_FRACTION = 0.7
"""The size of the final round's sample, as a fraction of the total size of all generations' samples."""


def compute_sample_size(generation: int) -> int:
    """The size is quadratic, so a search has tens of generations at any budget, and need not know its budget."""
    return FIRST_SAMPLE_SIZE + round(SAMPLE_GROWTH * generation**2)


def compute_final_sample_size(generation_count: int) -> int:
    return round(FINAL_SAMPLE_FRACTION * sum(map(compute_sample_size, range(generation_count))))


def draw_stratified_sample(
    pool: Problems, size: int, metric: str, rng: np.random.Generator
) -> tuple[Problems, Floats | None]:
    """Split `pool` into `size` strata by optimal cost, and draw one problem uniformly from each.

    Suboptimality varies as much on short problems as on long ones, which take far more moves, so short problems get
    smaller strata. The weighted mean of any metric is an unbiased estimate of its mean over `pool`.

    Returns:
        The problems and their weights, which are the strata's sizes. The whole pool has no weights.
    """
    if size >= len(pool):
        return pool, None
    order = np.argsort(pool.optimal, kind="stable")
    is_weighted = get_metric(metric).charges_unsolved and not np.isnan(pool.optimal).any()
    cumulative_mass = np.cumsum(pool.optimal[order] ** -IMPORTANCE_EXPONENT if is_weighted else np.ones(len(pool)))
    indices = np.arange(size)
    starts = np.searchsorted(cumulative_mass, cumulative_mass[-1] * indices / size, side="right")
    starts = np.maximum.accumulate(starts - indices) + indices  # no stratum is empty
    stratum_sizes = np.diff(starts, append=len(pool))
    return pool[order[starts + rng.integers(stratum_sizes)]], stratum_sizes.astype(np.float64)

"""The table of search methods, which are the values of `search.method`."""

from dataclasses import dataclass
from typing import Literal

type Resampling = Literal["never", "generation", "trial"]


@dataclass(frozen=True)
class Method:
    """The declaration of a search method.

    Factories are given as `module:name` and imported when a search starts, so that reading a study file imports
    neither the configurator nor Optuna.
    """

    sampler_factory: str
    """Called as `factory(search, space, seed, stored_points)`. Returns an Optuna sampler."""
    intensifier_factory: str = "rtsearch.configurator.intensifiers:build_default_intensifier"
    """Called as `factory(search, objective)`. Returns an `Intensifier`."""
    keys: tuple[str, ...] = ()
    """The method-specific keys of [search] that it reads. `population` sets the batch size, and `generations` the
    trial budget."""
    default_batch_size: int | None = None
    """None selects the default of a non-adaptive method."""
    default_trial_count: int = 200
    default_sample_size: int = 500
    default_resampling: Resampling = "never"
    grows_samples: bool = False
    """Whether `search.sample` is a pool, from which each generation draws a larger stratified, weighted sample."""
    sample_sizes: str = "rtsearch.configurator.stratified_samples"
    """With `grows_samples`, the module that has `compute_sample_size` and `compute_final_sample_size`."""
    budget_fraction: float = 1.0
    """The fraction of `time_limit` and `move_limit` after which no batch starts. The final round takes the rest."""
    synthesises_formulas: bool = False
    finalist_selector: str | None = None
    """Called as `selector(trials, space, objective)` for each family and repeat. Returns the finalists' trials."""
    starts_from_presets: bool = False
    is_exhaustive: bool = False
    """Whether it proposes every point of the space once."""
    is_adaptive: bool = True
    """Whether its proposals depend on earlier results."""
    reevaluates_survivors: bool = False
    """Whether the better half of each batch is proposed again in the next batch."""
    supports_racing: bool = True
    supports_multiple_objectives: bool = True
    accepts_custom_sampler: bool = True


METHODS = {
    "tabulated": Method(
        "rtsearch.configurator.samplers:build_tabulated_sampler",
        is_exhaustive=True,
        is_adaptive=False,
        accepts_custom_sampler=False,
    ),
    "random": Method("rtsearch.configurator.samplers:build_random_sampler", keys=("trials",), is_adaptive=False),
    "evolutionary": Method(
        "rtsearch.configurator.samplers:build_evolutionary_sampler",
        keys=("population", "generations", "mutation"),
        default_resampling="generation",
        reevaluates_survivors=True,
        supports_multiple_objectives=False,
        accepts_custom_sampler=False,
    ),
    "tpe": Method("rtsearch.configurator.samplers:build_tpe_sampler", keys=("trials",), default_batch_size=8),
    "synthesis": Method(
        "rtsearch.configurator.synthesis.sampler:SynthesisSampler",
        "rtsearch.configurator.synthesis.sampler:build_intensifier",
        keys=("trials",),
        default_batch_size=25,
        default_trial_count=6975,
        default_sample_size=10_000,
        default_resampling="generation",
        grows_samples=True,
        sample_sizes="rtsearch.configurator.synthesis.schedule",
        budget_fraction=0.85,
        synthesises_formulas=True,
        finalist_selector="rtsearch.configurator.synthesis.sampler:select_finalists",
        supports_multiple_objectives=False,
        accepts_custom_sampler=False,
    ),
    "nsga2": Method(
        "rtsearch.configurator.samplers:build_nsga2_sampler", keys=("trials", "population"), supports_racing=False
    ),
    "iterated-racing": Method(
        "rtsearch.configurator.iterated_racing.sampler:IteratedRacingSampler",
        "rtsearch.configurator.iterated_racing.intensifier:ElitistRacing",
        keys=("trials",),
        default_batch_size=8,
        default_trial_count=480,
        default_sample_size=10_000,
        default_resampling="generation",
        grows_samples=True,
        finalist_selector="rtsearch.configurator.iterated_racing.sampler:select_finalists",
        budget_fraction=0.57,
        starts_from_presets=True,
        supports_multiple_objectives=False,
    ),
}

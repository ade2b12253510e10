"""Gaussian process regression on noisy means.

The observations on one sample share an offset, and an interaction: a sample that favours an algorithm also favours
similar ones, so their agreement is not independent evidence.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from blocks.domains.base import Floats

MAX_FIT_ITERATIONS = 20
# The medians of the hyperparameters' log-normal priors, for standardised targets.
PRIOR_VARIANCES = (1.0, 2.0, 2.0, 1.0, 0.002)
"""The signal; the offset, interaction and noise of one problem; and the nugget."""
PRIOR_RELEVANCE = 0.5  # a dimension's inverse squared length scale
PRIOR_LOG_DEVIATION = 1.5
MAX_LOG_DEVIATION = 7.0  # keeps the covariance matrix well-conditioned


class Observations(NamedTuple):
    features: Floats
    """A row for each observation."""
    feature_dimensions: NDArray[np.int64]
    """For each column of `features`, the index of its dimension. A dimension's columns share a length scale."""
    targets: Floats
    problem_counts: Floats
    """The noise variance of a target is inversely proportional to this."""
    sample_indices: NDArray[np.int64]
    sample_sizes: Floats
    """The variances of a sample's offset and interaction are inversely proportional to this."""


class GaussianProcess:
    """The posterior under a Matérn 5/2 kernel, in units of the standardised targets.

    `log_parameters` are the logarithms of the variances in `PRIOR_VARIANCES`, and of each dimension's relevance.
    """

    def __init__(self, observations: Observations, log_parameters: Floats) -> None:
        self._observations = observations
        self._signal, offset, interaction, noise, nugget, *relevances = np.exp(log_parameters)
        self._scales = np.sqrt(relevances)[observations.feature_dimensions]
        self._targets = (observations.targets - observations.targets.mean()) / (observations.targets.std() or 1)
        self._kernel, self._kernel_slope = self._compute_kernel(observations.features, observations.features)
        is_same_sample = observations.sample_indices[:, np.newaxis] == observations.sample_indices
        self._offset_covariance = is_same_sample * (offset / observations.sample_sizes)
        self._interaction_factors = is_same_sample * (interaction / self._signal / observations.sample_sizes)
        self._noise_variances, self._nugget = noise / observations.problem_counts, nugget
        covariance = self._kernel * (1 + self._interaction_factors) + self._offset_covariance
        covariance += np.diag(self._noise_variances + nugget)
        self._cholesky = linalg.cholesky(covariance, lower=True)
        self._coefficients = linalg.cho_solve((self._cholesky, True), self._targets)

    def predict_observed_means(self) -> Floats:
        """Return the posterior mean at each observation, without its noise and its sample's offset."""
        return self._kernel @ self._coefficients

    def sample_posterior(self, features: Floats, count: int, spread: float, rng: np.random.Generator) -> Floats:
        """Return `count` joint samples of the function at the rows of `features`, with deviations times `spread`."""
        cross_covariance, _ = self._compute_kernel(self._observations.features, features)
        explained = linalg.solve_triangular(self._cholesky, cross_covariance, lower=True)
        covariance = self._compute_kernel(features, features)[0] - explained.T @ explained
        factor = linalg.cholesky(covariance + 1e-6 * self._signal * np.eye(len(features)), lower=True)
        return self._coefficients @ cross_covariance + spread * rng.standard_normal((count, len(features))) @ factor.T

    def compute_loss(self) -> tuple[float, Floats]:
        """Return the negative log marginal likelihood, up to a constant, and its gradient in `log_parameters`."""
        loss = self._targets @ self._coefficients / 2 + np.log(self._cholesky.diagonal()).sum()
        precision = linalg.cho_solve((self._cholesky, True), np.eye(len(self._targets)))
        by_covariance = (precision - np.outer(self._coefficients, self._coefficients)) / 2
        by_variances = [
            np.vdot(by_covariance, self._kernel),
            np.vdot(by_covariance, self._offset_covariance),
            np.vdot(by_covariance, self._kernel * self._interaction_factors),
            by_covariance.diagonal() @ self._noise_variances,
            by_covariance.trace() * self._nugget,
        ]
        by_distance = by_covariance * self._kernel_slope * (1 + self._interaction_factors)
        scaled = self._observations.features * self._scales
        by_feature = 2 * (by_distance.sum(axis=0) @ scaled**2 - (scaled * (by_distance @ scaled)).sum(axis=0))
        return float(loss), np.concatenate(
            [by_variances, np.bincount(self._observations.feature_dimensions, by_feature)]
        )

    def _compute_kernel(self, first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """Return the covariances between the rows, and their derivatives in the squared distance."""
        first, second = first * self._scales, second * self._scales
        squared_distances = (first**2).sum(axis=1)[:, np.newaxis] + (second**2).sum(axis=1) - 2 * first @ second.T
        radii = np.sqrt(5 * np.maximum(squared_distances, 0))
        decay = self._signal * np.exp(-radii)
        return (1 + radii + radii**2 / 3) * decay, -5 / 6 * (1 + radii) * decay


def fit_log_parameters(observations: Observations) -> Floats:
    """Return the maximum a posteriori `log_parameters` of a `GaussianProcess`."""
    prior_means = np.log([*PRIOR_VARIANCES, *[PRIOR_RELEVANCE] * len(set(observations.feature_dimensions.tolist()))])

    def compute_posterior_loss(deviations: Floats) -> tuple[float, Floats]:
        loss, gradient = GaussianProcess(observations, prior_means + deviations).compute_loss()
        prior_gradient = deviations / PRIOR_LOG_DEVIATION**2
        return loss + float(deviations @ prior_gradient) / 2, gradient + prior_gradient

    solution = optimize.minimize(
        compute_posterior_loss,
        np.zeros(len(prior_means)),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-MAX_LOG_DEVIATION, MAX_LOG_DEVIATION)] * len(prior_means),
        options={"maxiter": MAX_FIT_ITERATIONS, "ftol": 1e-4},
    )
    return prior_means + solution.x

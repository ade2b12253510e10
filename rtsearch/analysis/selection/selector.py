"""A portfolio of algorithms, and a model that selects one of them for each problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
lazy from sklearn.dummy import DummyRegressor
lazy from sklearn.ensemble import ExtraTreesRegressor
lazy from sklearn.model_selection import GroupKFold, KFold, cross_val_predict

from blocks import Algorithm
from blocks.domains.base import Floats
from rtsearch.analysis.selection.features import compute_features
from rtsearch.evaluation import METRICS, Result
from rtsearch.problems import Problems

if TYPE_CHECKING:  # `dataclass` evaluates annotations, which would resolve a lazy import
    from sklearn.base import BaseEstimator

FOLD_COUNT = 4
TREE_COUNT = 100
LEAF_SIZES = (200, 50)


@dataclass(frozen=True)
class Selector:
    """A fitted per-problem algorithm selector."""

    portfolio: list[Algorithm]
    """The best single algorithm comes first."""
    model: BaseEstimator | None
    """Predicts each algorithm's regret from the features. None for a portfolio of one."""

    @classmethod
    def fit(cls, results: Sequence[Result], problems: Problems, objective: str, size: int, seed: int) -> Selector:
        """Build a portfolio of at most `size` from `results` on `problems`, and fit a model to `objective`.

        The model is selected by cross-validation grouped by map. One candidate always selects the best single
        algorithm.
        """
        scores = build_score_matrix(results, objective)
        members = build_greedy_portfolio(scores, size)
        portfolio = [results[member].algorithm for member in members]
        if len(members) == 1 or len(problems) < FOLD_COUNT:
            return cls(portfolio[:1], None)

        # One forest predicts all the regrets, so that problem difficulty, a common term, cancels out.
        features, scores = compute_features(problems), scores[:, members]
        regrets = scores - scores.mean(axis=1, keepdims=True)
        folds = (
            GroupKFold(FOLD_COUNT)
            if len(problems.maps) >= FOLD_COUNT
            else KFold(FOLD_COUNT, shuffle=True, random_state=0)
        )
        splits = list(folds.split(features, groups=problems.map_index if isinstance(folds, GroupKFold) else None))

        def cross_validate_model(model: BaseEstimator) -> float:
            selected_indices = cross_val_predict(model, features, regrets, cv=splits).argmin(axis=1)
            return float(scores[np.arange(len(selected_indices)), selected_indices].mean())

        forests = [
            ExtraTreesRegressor(TREE_COUNT, min_samples_leaf=leaf_size, max_features=0.5, random_state=seed % 2**32)
            for leaf_size in LEAF_SIZES
        ]
        constant_model = DummyRegressor(strategy="constant", constant=np.arange(len(members)))
        return cls(portfolio, min([constant_model, *forests], key=cross_validate_model).fit(features, regrets))

    def predict_indices(self, problems: Problems) -> NDArray[np.int64]:
        """Return the portfolio index of the selected algorithm for each problem."""
        if self.model is None:
            return np.zeros(len(problems), np.int64)
        return self.model.predict(compute_features(problems)).argmin(axis=1)

    def choose(self, problems: Problems) -> list[Algorithm]:
        """Select an algorithm for each problem.

        Args:
            problems: Problems of the domain that the selector was fitted on.

        Returns:
            One member of `portfolio` per problem, in order.
        """
        return [self.portfolio[index] for index in self.predict_indices(problems)]


def build_score_matrix(results: Sequence[Result], objective: str) -> Floats:
    """Return scores of shape (problem, algorithm). An uncharged unsolved run gets twice the maximum score."""
    scores = np.column_stack([result.values(objective) for result in results])
    charged = np.isfinite(scores)
    if not METRICS[objective].charges_unsolved:
        charged &= np.column_stack([result.solved for result in results])
    return np.where(charged, scores, 2 * scores[np.isfinite(scores)].max(initial=1))


def build_greedy_portfolio(scores: Floats, size: int) -> list[int]:
    """Select up to `size` columns greedily, each minimising the mean of the per-problem minimum."""
    selected: list[int] = []
    best = np.full(len(scores), np.inf)
    while len(selected) < size:
        column = int(np.minimum(scores, best[:, None]).mean(axis=0).argmin())
        if not (scores[:, column] < best).any():
            break
        selected.append(column)
        best = np.minimum(best, scores[:, column])
    return selected

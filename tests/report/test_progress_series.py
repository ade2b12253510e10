"""The data of the progress plot."""

import math

import numpy as np
import pytest

from rtsearch.report.progress_series import build_progress_series
from rtsearch.store import Trial


@pytest.mark.parametrize(("is_resampled", "expected"), [(False, [6, 6, 6, 6]), (True, [6, 6, 8, 8])])
def test_series_counts_all_moves_once_and_follows_the_eligible_incumbent(is_resampled, expected):
    rows = [("a", 0, 3, 10), ("b", 0, math.inf, 500), ("a", 0, 3, 10), ("c", 1, 1, 20), ("d", 1, 4, 30)]
    trials = [
        Trial(
            "", "", False, 0, 0, generation, name, {}, "", 9, True, 0, 0, 9, "cost", 0, {"cost": cost}, move_count=moves
        )
        for name, generation, cost, moves in rows
    ]
    series = build_progress_series(trials, np.array([True, True, True, False, True]), 2, is_resampled)
    assert series.move_counts.tolist() == [10, 510, 530, 560]
    assert series.incumbent_scores.tolist() == expected

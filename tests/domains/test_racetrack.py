"""Racetrack, against exact geometry."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

from blocks.domains.racetrack import Racetrack, generate_track
from support.example_domains import list_successors


def test_track_move_requires_every_touched_cell_to_be_free():
    rng, speed = np.random.default_rng(2), 3
    free = rng.random((9, 12)) > 0.12
    track = Racetrack(free, speed)

    def iter_touched_cells(x, y, vx, vy):
        for fraction in (Fraction(step, 12) for step in range(13)):  # the line meets a border only at a twelfth
            nearest_cells = [
                {int((2 * coordinate + 1) // 2), -int((1 - 2 * coordinate) // 2)}
                for coordinate in (x + vx * fraction, y + vy * fraction)
            ]
            yield from itertools.product(*nearest_cells)

    for _ in range(150):
        y, x = rng.choice(np.argwhere(free)).tolist()
        old_velocity = rng.integers(-speed, speed + 1, 2).tolist()
        expected = [
            (track.state(x + vx, y + vy, vx, vy), 1)
            for vy, vx in itertools.product(*(range(v - 1, v + 2) for v in old_velocity[::-1]))
            if max(abs(vx), abs(vy)) <= speed
            and any([vx, vy, *old_velocity])
            and all(0 <= cx < 12 and 0 <= cy < 9 and free[cy, cx] for cx, cy in iter_touched_cells(x, y, vx, vy))
        ]
        assert list_successors(track, track.state(x, y, *old_velocity)) == expected


@pytest.mark.parametrize(("side", "width", "speed"), [(4, 1, 1), (20, 1, 2), (30, 2, 7), (64, 6, 3)])
def test_generated_tracks_are_solvable(side, width, speed):
    for seed in range(5):
        track, start, goal = generate_track(side, width, speed, np.random.default_rng(seed))
        track.validate_problems(np.array([start]), np.array([goal]))
        assert 0 < track.optimal_costs(np.array([start]), np.array([goal]))[0] < np.inf

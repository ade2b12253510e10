"""Traffic, against a simulation of its obstacles."""

import itertools

import numpy as np
import pytest

from blocks import Domain
from blocks.domains.traffic import Traffic, generate_traffic
from support.breadth_first_search import compute_depths
from support.example_domains import list_successors


@pytest.mark.parametrize(("side", "obstacles", "seed"), [(2, 1, 0), (3, 5, 1), *((6, 25, seed) for seed in range(6))])
def test_traffic_matches_obstacle_simulation(side, obstacles, seed):
    rng, period, steps = np.random.default_rng(seed), 2 * (side - 1), [(0, -1), (1, 0), (0, 1), (-1, 0)]
    y, x = np.divmod(1 + rng.choice(side * side - 2, obstacles, replace=False), side)
    headings = rng.integers(4, size=obstacles)
    traffic = Traffic(side, x, y, headings)
    positions, velocities = [np.column_stack([x, y])], np.array(steps)[headings]
    for _ in range(period):
        velocities = np.where(
            (positions[-1] + velocities < 0) | (positions[-1] + velocities >= side), -velocities, velocities
        )
        positions.append(positions[-1] + velocities)
    assert (positions[0] == positions[period]).all()
    positions = [list(map(tuple, at_tick.tolist())) for at_tick in positions]

    def iter_legal_successors(state):
        x, y, tick = state
        for dx, dy in [*steps, (0, 0)]:
            target = (x + dx, y + dy)
            swaps = (target, (x, y)) in zip(positions[tick], positions[tick + 1], strict=True)
            if min(target) >= 0 and max(target) < side and target not in positions[tick + 1] and not swaps:
                yield (*target, (tick + 1) % period)

    for state in itertools.product(range(side), range(side), range(period)):
        assert list_successors(traffic, traffic.state(*state)) == [
            (traffic.state(*target), 1) for target in iter_legal_successors(state)
        ]
        assert traffic.get_occupied_cells(traffic.state(*state))[state[1], state[0]] == (
            state[:2] in positions[state[2]]
        )
    depth = compute_depths((0, 0, 0), iter_legal_successors)
    cells = list(itertools.product(range(side), repeat=2))
    costs = traffic.optimal_costs(np.zeros(len(cells), int), traffic.state(*np.transpose(cells)))
    assert costs.tolist() == [min((d for s, d in depth.items() if s[:2] == cell), default=np.inf) for cell in cells]


def test_traffic_of_size_100_has_published_mean_optimal_cost():
    instances = [generate_traffic(100, 0.5, np.random.default_rng(seed)) for seed in range(30)]
    costs = [traffic.optimal_costs(np.array([0]), np.array([traffic.state(99, 99)]))[0] for traffic in instances]
    assert instances[0].get_occupied_cells(0).sum() == 5000
    assert np.mean(costs) == pytest.approx(229, abs=4)


@pytest.mark.parametrize("side", [64, 70])
def test_bit_parallel_search_matches_astar_across_word_boundaries(side):
    rng = np.random.default_rng(side)
    traffic = generate_traffic(side, 0.5, rng)
    x = rng.integers(side - 12, side, size=(2, 12))
    starts, goals = traffic.state(x, rng.integers(20, size=x.shape), rng.integers(traffic.period, size=x.shape))
    assert traffic.optimal_costs(starts, goals).tolist() == Domain.optimal_costs(traffic, starts, goals).tolist()

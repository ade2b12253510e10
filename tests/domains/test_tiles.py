"""Sliding tiles, against a reference implementation in plain Python."""

import numpy as np
import pytest

from blocks import Domain
from blocks.domains.tiles import Tiles
from rtsearch.definition.loader import list_bundled_studies
from support.breadth_first_search import compute_depths
from support.example_domains import list_successors


def iter_successor_boards(board, side):
    blank = board.index(0)
    for cell in (blank - side, blank - 1, blank + 1, blank + side):
        if 0 <= cell < len(board) and (cell // side == blank // side or cell % side == blank % side):
            next_board = list(board)
            next_board[blank], next_board[cell] = board[cell], 0
            yield tuple(next_board)


def test_the_8_puzzle_agrees_with_breadth_first_search():
    depth = compute_depths(tuple(range(9)), lambda board: iter_successor_boards(board, 3))
    assert (len(depth), max(depth.values())) == (181_440, 31)
    tiles, rng = Tiles(3), np.random.default_rng(0)
    boards = [tuple(rng.permutation(9).tolist()) for _ in range(400)] + list(depth)[-2:]
    costs = tiles.optimal_costs(tiles.state(boards), np.full(len(boards), tiles.goal))
    assert costs.tolist() == [depth.get(board, np.inf) for board in boards]


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize(
    ("side", "costs", "blank"), [(3, "unit", "first"), (3, "tile", "last"), (4, "unit", "last"), (4, "tile", "first")]
)
def test_tile_successors_and_heuristic_match_reference(side, costs, blank):
    tiles, rng = Tiles(side, costs, blank), np.random.default_rng(1)
    solved = [*range(side * side)] if blank == "first" else [*range(1, side * side), 0]
    get_weight = (lambda tile: tile) if costs == "tile" else (lambda tile: 1)
    for _ in range(100):
        board, other_goal = (rng.permutation(side * side).tolist() for _ in range(2))
        state = tiles.state(board)
        assert state >= 0 and tiles.decode_boards(state).tolist() == board
        expected = [
            (tiles.state(next_board), get_weight(next_board[board.index(0)]))
            for next_board in iter_successor_boards(board, side)
        ]
        assert list_successors(tiles, state) == expected
        for goal in (solved, other_goal):
            tile_distances = np.abs(
                np.subtract(np.divmod(np.argsort(board), side), np.divmod(np.argsort(goal), side))
            ).sum(0)
            manhattan = sum(get_weight(tile) * tile_distances[tile] for tile in range(1, side * side))
            assert tiles.heuristic(tiles.data, state, tiles.state(goal)) == manhattan


def test_15_puzzle_optimal_cost_is_nan_or_infinite_by_parity():
    tiles = Tiles(4, blank="last")
    starts = tiles.state([[*range(1, 12), 0, 13, 14, 15, 12], [*range(1, 14), 15, 14, 0]])
    one_move, swapped = tiles.optimal_costs(starts, np.full(2, tiles.goal))
    assert np.isnan(one_move) and np.isinf(swapped)


def test_bundled_optimal_lengths_match_astar():
    rows = np.loadtxt(list_bundled_studies()["fifteen-puzzles"].with_suffix(".txt"))[::50]
    tiles = Tiles(4)
    assert (
        Domain.optimal_costs(tiles, tiles.state(rows[:, :16]), np.full(10, tiles.goal)).tolist() == rows[:, 16].tolist()
    )

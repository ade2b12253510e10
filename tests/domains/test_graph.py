"""Graph construction, and optimal costs against SciPy."""

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

from blocks import InputError
from blocks.domains.graph import Graph, generate_road_graph
from support.example_domains import list_successors


@pytest.mark.parametrize("metric", [None, "euclidean", "octile", "manhattan"])
def test_graph_costs_match_scipy_dijkstra_for_any_coordinates(metric):
    rng = np.random.default_rng(3)
    matrix = sparse.triu(sparse.random_array((300, 300), density=0.01, rng=rng), 1).tolil()
    matrix[0, 100:250] = 5  # a hub
    graph = Graph(matrix) if metric is None else Graph(matrix, rng.random((300, 2)) * 1000, metric)
    starts, goals = rng.integers(300, size=(2, 300))
    expected = csgraph.dijkstra(matrix, directed=False)[starts, goals]
    assert graph.degree >= 150 and np.isinf(expected).any()
    np.testing.assert_allclose(graph.optimal_costs(starts, goals), expected, rtol=1e-12)
    assert (graph.solvable(starts, goals) == np.isfinite(expected)).all()


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("arc_count", [60, 150, 600])
def test_costs_and_reachability_with_parallel_arcs_match_scipy(directed, arc_count):
    rng = np.random.default_rng(arc_count)
    tails, heads = np.tile(rng.integers(80, size=(2, arc_count)), 2)
    costs, min_costs = rng.uniform(1, 9, 2 * arc_count), np.full((80, 80), np.inf)
    np.minimum.at(min_costs, (tails, heads), costs)
    expected = csgraph.dijkstra(min_costs, directed=directed)
    graph = Graph(sparse.coo_array((costs, (tails, heads)), (80, 80)), rng.random((80, 2)), directed=directed)
    starts, goals = rng.integers(80, size=(2, 300))
    assert graph.reversible != directed
    np.testing.assert_allclose(graph.optimal_costs(starts, goals), expected[starts, goals], rtol=1e-12)
    assert (graph.solvable(starts, goals) == np.isfinite(expected[starts, goals])).all()
    starts, goals = graph.random_problems(300, rng)
    assert np.isfinite(expected[starts, goals]).all() and (starts != goals).all()


def test_random_problems_cover_the_few_reachable_pairs():
    tails = np.arange(0, 30, 3)
    matrix = sparse.coo_array((np.ones(20), (np.tile(tails + 1, 2), np.r_[tails, tails + 2])), (10**5, 10**5))
    starts, goals = Graph(matrix, directed=True).random_problems(500, np.random.default_rng(0))
    assert set(zip(starts, goals, strict=True)) == set(zip(*matrix.coords, strict=True))


def test_matrix_with_a_reverse_entry_is_directed():
    graph = Graph(build_matrix((0, 1, 1), (1, 0, 2), (1, 2, 3)))
    assert [list_successors(graph, node) for node in range(3)] == [[(1, 1)], [(0, 2), (2, 3)], []]


def build_matrix(*entries):
    tails, heads, costs = zip(*entries, strict=True)
    return sparse.coo_array((costs, (tails, heads)), shape=(3, 3))


def test_symmetric_triangular_and_duplicate_entries_are_equivalent():
    symmetric = build_matrix((0, 1, 2), (1, 0, 2), (1, 2, 3), (2, 1, 3))
    for matrix in (
        symmetric,
        symmetric.toarray(),
        build_matrix((1, 0, 2), (2, 1, 3)),
        build_matrix((0, 1, 2), (0, 1, 2), (1, 2, 3), (1, 1, 9)),
    ):
        assert [sorted(list_successors(Graph(matrix), node)) for node in range(3)] == [
            [(1, 2)],
            [(0, 2), (2, 3)],
            [(1, 3)],
        ]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (build_matrix((0, 1, 1), (1, 2, -4)), "node 1 to node 2 .* cost -4, is negative"),
        (build_matrix((0, 1, 0)), "is zero-cost"),
        (build_matrix((0, 1, np.nan)), "not a number"),
        (build_matrix((0, 1, np.inf)), "not a number"),
        (build_matrix((0, 1, 2), (2, 1, 3)), "not triangular.*directed=False"),
        (build_matrix((0, 1, 1j)), "real numbers"),
        (build_matrix((1, 1, 1)), "no edges"),
        (np.ones((2, 3)), "square"),
        (sparse.coo_array((10**9, 10**9)), "the limit is"),
    ],
)
def test_invalid_graph_error_names_cause(matrix, message):
    with pytest.raises(InputError, match=message):
        Graph(matrix)


def test_generated_roads_are_connected():
    for extra_edge_fraction, max_edge_count in ((0, 499), (1, 1494)):
        roads = generate_road_graph(500, extra_edge_fraction, np.random.default_rng(0))
        assert not roads.components.any() and 0.98 * max_edge_count < len(roads.get_edges()[0]) <= max_edge_count

"""Weighted graphs of any degree, directed or undirected. A state is a node, counted from 0."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.sparse import coo_array, csgraph, csr_array, sparray
lazy from scipy.spatial import Delaunay

from blocks.domains.base import Domain, Floats, States
from blocks.domains.grid.moves import SQRT2
from blocks.errors import InputError, check_choice
from blocks.jit.decorators import inline

METRICS = ("euclidean", "octile", "manhattan")
EUCLIDEAN, OCTILE, MANHATTAN = range(3)
MAX_NODES = 50_000_000
MAX_COST = 1e100  # sums of costs must stay finite

# The CSR row offsets, heads and costs; then the flattened points, the metric and the scale of h0.
type _GraphData = tuple[States, NDArray[np.int32], Floats, Floats, int, float]


@inline
def _compute_distance(metric: int, dx: float | Floats, dy: float | Floats) -> Any:
    dx, dy = np.abs(dx), np.abs(dy)
    if metric == EUCLIDEAN:
        return np.sqrt(dx * dx + dy * dy)
    if metric == OCTILE:
        low = np.minimum(dx, dy)
        return SQRT2 * low + np.maximum(dx, dy) - low
    return dx + dy


class Graph(Domain):
    """A weighted graph. Successors are in the order in which the matrix stores them.

    Args:
        matrix: A square SciPy sparse matrix or array of positive costs. Entry (i, j) is the arc from i to j. Of
            duplicate entries, the cheapest counts.
        points: The x and y of each node. With them, h0 is the distance under `metric` times the largest factor
            that keeps it consistent. Without them, h0 is 0.
        metric: `euclidean`, `octile` or `manhattan`.
        directed: True makes every entry a one-way arc, and False a two-way edge. By default, a triangular matrix is
            undirected, and a matrix in which some entry has a reverse entry is directed.

    Raises:
        InputError: An argument violates these constraints, or `directed` is None and neither default applies.
    """

    size: int

    def __init__(
        self,
        matrix: ArrayLike | sparray,
        points: ArrayLike | None = None,
        metric: str = "euclidean",
        *,
        directed: bool | None = None,
    ) -> None:
        check_choice("metric", metric, METRICS)
        self.size, tails, heads, costs = _extract_entries(matrix)
        if not (_infer_directed(self.size, tails, heads) if directed is None else directed):
            tails, heads, costs = np.concatenate([tails, heads]), np.concatenate([heads, tails]), np.tile(costs, 2)
        tails, heads, costs = _merge_parallel_arcs(self.size, tails, heads, costs)
        arcs = csr_array((costs, (tails, heads)), shape=(self.size, self.size))
        self.reversible = (arcs != arcs.T).nnz == 0
        degrees = np.bincount(tails, minlength=self.size)
        self.degree, self.most_searched = int(degrees.max()), self.size
        self.points = None if points is None else _validate_points(points, self.size)
        scale = 0.0
        if self.points is not None:
            lengths = _compute_distance(METRICS.index(metric), *(self.points[tails] - self.points[heads]).T)
            scale = 1 / float((lengths / costs).max() or math.inf)
            scale = 1.0 if math.isclose(scale, 1, rel_tol=1e-12) else scale
        row_offsets = np.concatenate([[0], np.cumsum(degrees)])
        flat_points = np.empty(0) if self.points is None else self.points.ravel()
        self.data = (row_offsets, heads.astype(np.int32), costs, flat_points, METRICS.index(metric), scale)

    @staticmethod
    def successors(data: _GraphData, state: int, states: States, costs: Floats) -> int:
        row_offsets, heads, edge_costs = data[0], data[1], data[2]
        start = row_offsets[state]
        count = row_offsets[state + 1] - start
        for move in range(count):
            states[move] = heads[start + move]
            costs[move] = edge_costs[start + move]
        return count

    @staticmethod
    def heuristic(data: _GraphData, state: int, goal: int) -> float:
        points, metric, scale = data[3], data[4], data[5]
        if scale == 0:
            return 0.0
        dx, dy = points[2 * state] - points[2 * goal], points[2 * state + 1] - points[2 * goal + 1]
        return scale * _compute_distance(metric, dx, dy)

    def get_edges(self) -> tuple[States, States]:
        """Return the two endpoints of each edge, or of each arc if the graph is not reversible."""
        return self._list_edges()[:2]

    def get_edge_costs(self) -> Floats:
        """Return the cost of each item of `get_edges`."""
        return self._list_edges()[2]

    def _list_edges(self) -> tuple[States, States, Floats]:
        tails, heads = np.repeat(np.arange(self.size), np.diff(self.data[0])), self.data[1].astype(np.int64)
        is_listed = (tails < heads) | (not self.reversible)
        return tails[is_listed], heads[is_listed], self.data[2][is_listed]

    @cached_property
    def components(self) -> NDArray[np.int32]:
        """The strongly connected component label of each node."""
        return csgraph.connected_components(self._build_matrix(), connection="strong")[1]

    def _build_matrix(self) -> csr_array:
        row_offsets, heads, costs = self.data[:3]
        return csr_array((costs, heads, row_offsets), shape=(self.size, self.size), copy=True)

    def _iter_reachable_nodes(self, starts: States) -> Iterator[tuple[States, States]]:
        """Yield, for each component, the indices of its `starts` and the sorted nodes that are reachable from it."""
        matrix, labels = self._build_matrix(), self.components[starts]
        for label in np.unique(labels):
            indices = np.flatnonzero(labels == label)
            yield indices, np.sort(csgraph.breadth_first_order(matrix, starts[indices[0]], return_predecessors=False))

    def random_states(self, count: int, rng: np.random.Generator) -> States:
        return rng.choice(np.flatnonzero(np.diff(self.data[0])), count)

    def random_problems(self, count: int, rng: np.random.Generator) -> tuple[States, States]:
        if self.reversible:
            return super().random_problems(count, rng)
        # Rejection sampling would fail where few pairs are reachable, as in a tree.
        starts, quantiles, goals = self.random_states(count, rng), rng.random(count), np.empty(count, np.int64)
        for indices, nodes in self._iter_reachable_nodes(starts):
            ranks = (quantiles[indices] * (len(nodes) - 1)).astype(np.int64)
            goals[indices] = nodes[ranks + (nodes[ranks] >= starts[indices])]  # skips the start
        return starts, goals

    def solvable(self, starts: States, goals: States) -> NDArray[np.bool_]:
        is_solvable = self.components[starts] == self.components[goals]
        if not self.reversible:
            for indices, nodes in self._iter_reachable_nodes(starts):
                is_solvable[indices] = np.isin(goals[indices], nodes)
        return is_solvable

    def coordinates(self, states: States) -> tuple[NDArray[Any], NDArray[Any]]:
        if self.points is None:
            return super().coordinates(states)
        return self.points[states, 0], self.points[states, 1]


def check_shape(shape: tuple[int, ...]) -> None:
    """Raise InputError unless `shape` is that of a square matrix with at most `MAX_NODES` rows."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"matrix must be square, got shape {shape}")
    if shape[0] > MAX_NODES:
        raise InputError(f"the graph has {shape[0]:,} nodes; the limit is {MAX_NODES:,}")


def _extract_entries(matrix: ArrayLike | sparray) -> tuple[int, States, States, Floats]:
    """Return the node count, and the tail, head and cost of every entry off the diagonal, in storage order."""
    check_shape(np.shape(matrix))
    if hasattr(matrix, "check_format"):  # converting a compressed matrix trusts its indices
        matrix.check_format(full_check=True)
    entries = coo_array(matrix)
    if entries.dtype.kind not in "biuf":
        raise InputError(f"edge costs must be real numbers, got {entries.dtype}")
    size = entries.shape[0]
    is_not_loop = entries.row != entries.col  # a self-loop is never on a path
    tails, heads = entries.row[is_not_loop].astype(np.int64), entries.col[is_not_loop].astype(np.int64)
    costs = entries.data[is_not_loop].astype(np.float64)
    if not len(costs):
        raise InputError("the graph has no edges")

    def raise_on_invalid_edge(is_invalid: NDArray[np.bool_], cause: str) -> None:
        if is_invalid.any():
            index = is_invalid.argmax()
            edge = (
                f"the edge from node {tails[index]} to node {heads[index]} (counted from 0), of cost {costs[index]:g},"
            )
            raise InputError(f"{edge} {cause}")

    raise_on_invalid_edge(costs < 0, "is negative: costs must be positive")
    raise_on_invalid_edge(costs == 0, "is zero-cost: costs must be positive, so omit the entries that are not edges")
    raise_on_invalid_edge(~(costs < MAX_COST), f"is not a number below {MAX_COST:g}")
    return size, tails, heads, costs


def _infer_directed(size: int, tails: States, heads: States) -> bool:
    """Return whether the entries are arcs. Raise InputError if they could equally be edges that are listed once."""
    is_upper = tails < heads
    if is_upper.all() or not is_upper.any():
        return False
    if np.isin(heads * size + tails, tails * size + heads).any():
        return True
    raise InputError(
        "no entry has a reverse entry, and the matrix is not triangular, so the entries may be one-way arcs or "
        "two-way edges; write graph(file=…,directed=true) or directed=false, or in Python "
        "blocks.Graph(matrix, directed=True) or directed=False"
    )


def _merge_parallel_arcs(size: int, tails: States, heads: States, costs: Floats) -> tuple[States, States, Floats]:
    """Keep the first of each set of parallel arcs, with their minimum cost. The result is stably sorted by tail."""
    _, first_indices, arc_index = np.unique(tails * size + heads, return_index=True, return_inverse=True)
    min_costs = costs[first_indices]
    np.minimum.at(min_costs, arc_index, costs)
    order = np.lexsort((first_indices, tails[first_indices]))
    return tails[first_indices[order]], heads[first_indices[order]], min_costs[order]


def _validate_points(points: ArrayLike, node_count: int) -> Floats:
    array = np.asarray(points)
    if array.shape != (node_count, 2) or array.dtype.kind not in "iuf":
        raise InputError(
            f"coordinates must be an x and a y for each of the {node_count} nodes, got {array.dtype} {array.shape}"
        )
    array = np.array(array, np.float64, order="C")
    is_finite = (np.abs(array) < MAX_COST).all(axis=1)
    if not is_finite.all():
        raise InputError(f"the coordinates of node {is_finite.argmin()} (counted from 0) are not finite numbers")
    return array


def generate_road_graph(node_count: int, extra_edge_fraction: float, rng: np.random.Generator) -> Graph:
    """Connect random points by a random spanning tree of their triangulation, and a fraction of its other edges."""
    points = rng.random((node_count, 2)) * math.sqrt(node_count)
    row_offsets, heads = Delaunay(points).vertex_neighbor_vertices
    tails = np.repeat(np.arange(node_count), np.diff(row_offsets))
    tails, heads = np.divmod(np.sort((tails * node_count + heads)[tails < heads]), node_count)
    ranks = rng.permutation(len(tails)) + 1
    tree = csgraph.minimum_spanning_tree(coo_array((ranks, (tails, heads)), shape=(node_count, node_count)))
    selected = np.isin(ranks, tree.data) | (rng.random(len(ranks)) < extra_edge_fraction)
    tails, heads = tails[selected], heads[selected]
    lengths = _compute_distance(EUCLIDEAN, *(points[tails] - points[heads]).T)
    return Graph(coo_array((lengths, (tails, heads)), shape=(node_count, node_count)), points)

"""Drawing of many line segments: the moves of a run, and the edges of a graph with their costs."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize
from numpy.typing import NDArray

from blocks.domains.base import Domain, States
from blocks.domains.graph import Graph
from rtsearch.report.style import format_number, is_skewed

EDGE_COLOUR_MAP = LinearSegmentedColormap.from_list("edge cost", ["#e6ece8", "#5d9a74"], N=12)
DENSE_EDGE_COUNT = 3000  # more edges than this are rasterised
MAX_LABELLED_EDGES = 60
LABEL_SIZE = (0.09, 0.035)
"""The width and height of a cost label, as fractions of a panel. A label that would overlap another is omitted."""

type Positions = NDArray[np.complex128]


def compute_positions(domain: Domain, states: States) -> Positions:
    x, y = domain.coordinates(states)
    return x + 1j * y


def draw_segments(axes: Axes, first: Positions, second: Positions, **style: Any) -> None:
    line = np.column_stack([first, second, np.full(len(first), complex(np.nan, np.nan))]).ravel()
    axes.plot(line.real, line.imag, rasterized=len(first) > DENSE_EDGE_COUNT, snap=False, **style)


def build_edge_colouring(graph: Graph) -> ScalarMappable | None:
    """Return the colour scale of the edge costs, or None if they are all equal."""
    costs = graph.get_edge_costs()
    if costs.min() == costs.max():
        return None
    return ScalarMappable((LogNorm if is_skewed(costs) else Normalize)(costs.min(), costs.max()), EDGE_COLOUR_MAP)


def draw_edges(axes: Axes, graph: Graph, colouring: ScalarMappable | None) -> None:
    """Draw each edge in the colour of its cost, and print the costs of a small graph."""
    (tails, heads), costs = (compute_positions(graph, nodes) for nodes in graph.get_edges()), graph.get_edge_costs()
    fractions = np.asarray(colouring.norm(costs)) if colouring else np.full(len(costs), 0.2)
    levels = np.clip(fractions * EDGE_COLOUR_MAP.N, 0, EDGE_COLOUR_MAP.N - 1).astype(int)
    width = np.clip(60 / np.sqrt(len(costs)), 0.5, 3)
    for level in np.unique(levels):
        is_at_level = levels == level
        draw_segments(
            axes, tails[is_at_level], heads[is_at_level], color=EDGE_COLOUR_MAP(level), linewidth=width, zorder=0
        )
    if len(costs) <= MAX_LABELLED_EDGES:
        background = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
        # The cost of an arc is nearer its tail, so that opposite arcs do not overlap.
        points = tails + (heads - tails) * (0.5 if graph.reversible else 0.3)
        extent = max(np.ptp(np.append(tails, heads).real), np.ptp(np.append(tails, heads).imag))
        used_points: list[complex] = []
        for point, cost in zip(points, costs, strict=True):
            offsets = (np.array(used_points, complex) - point) / (extent or 1)
            if not np.any((abs(offsets.real) < LABEL_SIZE[0]) & (abs(offsets.imag) < LABEL_SIZE[1])):
                used_points.append(point)
                text = format_number(cost)
                axes.text(point.real, point.imag, text, size=7, ha="center", va="center", bbox=background, zorder=3.5)

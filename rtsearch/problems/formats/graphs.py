"""The content of a graph file, in any format."""

from dataclasses import dataclass

from numpy.typing import NDArray
lazy from scipy import sparse

from blocks.domains.graph import Graph
from rtsearch.problems.files import File
from rtsearch.problems.formats.registry import ContentType
lazy from rtsearch.problems.formats.coordinates import read_coordinates


@dataclass(frozen=True)
class GraphData:
    matrix: sparse.sparray
    directed: bool | None = None
    """None if the format does not specify it."""
    points: NDArray | None = None
    coordinate_file: File | None = None
    """Takes precedence over `points`."""
    node_index: dict[str, int] | None = None
    """For an edge list, the node of each id."""
    notices: tuple[str, ...] = ()

    def build_graph(self, metric: str = "euclidean") -> Graph:
        points, notices = self.points, self.notices
        if self.coordinate_file:
            points = read_coordinates(self.coordinate_file, self.matrix.shape[0], self.node_index)
        graph = Graph(self.matrix, points, metric, directed=self.directed)
        if self.node_index and self.directed is None and len(graph.data[1]) > self.matrix.nnz:
            notices += ("the edges were read as two-way; for one-way arcs, write graph(file=…,directed=true)",)
        graph.notice = "; ".join(notices)
        return graph


GRAPH: ContentType[GraphData] = ContentType("a graph", GraphData.build_graph)

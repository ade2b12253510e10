"""Computation of an optimal path to draw beside a run. Evaluations store only its cost."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import blocks
from blocks.domains.base import Domain, States
from blocks.domains.grid.domain import Grid, is_planar_grid
from blocks.domains.grid.moves import compute_state_offsets
from blocks.primitives.job_records import NO_LIMIT, TerminationReason

MAX_CELLS_FOR_SCIPY = 1_500_000  # the sparse graph takes about 200 bytes per cell
UNLIMITED_A_STAR = "RTAA*(1000000000)"


def find_optimal_path(domain: Domain, job: np.void, optimal: float) -> States | None:
    """Return the states of an optimal path for `job`, or None if `optimal` is unknown or A* does not attain it."""
    if np.isnan(optimal):
        return None
    # SciPy is faster than compiling a lookahead kernel, which an image of one-step agents does not otherwise need.
    if is_planar_grid(domain) and domain.padded_cells.size <= MAX_CELLS_FOR_SCIPY:
        return _find_grid_path(domain, int(job["start"]), int(job["goal"]))
    search_job = job.copy()
    search_job["max_cost"], search_job["max_moves"] = 2 * optimal, NO_LIMIT
    trace = blocks.trace_agent(domain, blocks.parse(UNLIMITED_A_STAR), search_job, terrain="known")
    is_optimal = trace.outcome["end"] == TerminationReason.SOLVED and np.isclose(trace.outcome["cost"], optimal)
    return trace.states if is_optimal else None


def _find_grid_path(grid: Grid, start: int, goal: int) -> States:
    cells, directions = np.nonzero(np.unpackbits(grid.legal_move_masks[:, None], axis=1, bitorder="little"))
    offsets = compute_state_offsets(grid.stride)
    reversed_graph = csr_array(
        (grid.compute_move_costs(cells, directions), (cells + offsets[directions], cells)),
        (grid.padded_cells.size,) * 2,
    )
    _, predecessors = dijkstra(reversed_graph, indices=goal, return_predecessors=True)
    path = [start]
    while path[-1] != goal:
        path.append(predecessors[path[-1]])
    return np.array(path, np.int64)

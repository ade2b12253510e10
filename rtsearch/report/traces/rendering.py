"""Rendering of runs side by side on their map, as an image or an animation."""

import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, LogNorm, Normalize, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.ndimage import uniform_filter

from blocks.domains.base import Domain, Floats, States
from blocks.domains.graph import Graph
from blocks.domains.grid.domain import is_planar_grid
from rtsearch.report.style import BLACK, BLUE, GREEN, SKY, create_panels, set_log_ticks, wrap_text
from rtsearch.report.traces.recording import Recording
from rtsearch.report.traces.segments import build_edge_colouring, compute_positions, draw_edges, draw_segments

FREE_COLOUR, WALL_COLOUR, REMOVED_COLOUR = "#ffffff", "#5c6068", "#ddd3f2"
HEAT_COLOUR_MAP = ListedColormap(colormaps["YlOrRd"](np.linspace(0.12, 1, 64)))
COST_COLOUR_MAP = LinearSegmentedColormap.from_list("cost", [FREE_COLOUR, "#7fa88c"], N=32)
REMOVED_COLOUR_MAP = LinearSegmentedColormap.from_list("removed", [REMOVED_COLOUR, "#8a4fbf"], N=32)
OPTIMAL_PATH_STYLE: dict[str, Any] = {"color": BLUE, "linestyle": (0, (3, 1.5)), "linewidth": 1.4}
START_STYLE: dict[str, Any] = {
    "marker": "o",
    "color": GREEN,
    "markersize": 8,
    "markeredgecolor": FREE_COLOUR,
    "linestyle": "",
}
GOAL_STYLE: dict[str, Any] = START_STYLE | {"marker": "*", "color": BLUE, "markersize": 14}
AGENT_STYLE: dict[str, Any] = START_STYLE | {"marker": "D", "color": SKY, "markersize": 7, "markeredgecolor": BLACK}
PANEL_INCHES = 4.4
MAX_SHARP_SIDE = 1024  # a larger map has several cells per pixel, which are averaged


class Run(NamedTuple):
    """The data of one panel."""

    name: str
    summary: str
    recording: Recording
    removed: States
    heat_states: States
    heat: Floats
    """The heat value of each state in `heat_states`."""


class Scene(NamedTuple):
    """The data that all panels have in common."""

    title: str
    domain: Domain
    goal: int
    optimal_path: States | None
    heat_label: str
    is_heat_additive: bool
    """Whether a cell shows the sum of its states' heat values, as in Traffic, instead of their maximum."""


def has_moving_obstacles(domain: Domain) -> bool:
    return hasattr(domain, "get_occupied_cells")


def get_background(domain: Any, state: int) -> NDArray[np.bool_] | None:
    """Return the free cells while the agent is in `state`, or None if the domain has no cells."""
    return ~domain.get_occupied_cells(state) if has_moving_obstacles(domain) else getattr(domain, "free", None)


def _build_cost_colouring(domain: Domain) -> ScalarMappable | None:
    """Return the colour scale of the cell costs, with the costs as its array, or that of a graph's edges.

    Return None if all costs are equal.
    """
    if isinstance(domain, Graph):
        return build_edge_colouring(domain)
    if not is_planar_grid(domain) or domain.costs is None or domain.has_equal_costs:
        return None
    colouring = ScalarMappable(Normalize(domain.min_cost, domain.costs[domain.free].max(), clip=True), COST_COLOUR_MAP)
    colouring.set_array(domain.costs)
    return colouring


def render_figure(scene: Scene, runs: Sequence[Run]) -> Figure:
    figure, panels = _create_layout(scene, runs, is_animated=False)
    for panel in panels:
        panel.draw_path()
    return figure


def render_animation(scene: Scene, runs: Sequence[Run], frames: int) -> bytes:
    """Return a GIF of at most `frames` frames, in which all agents make moves at the same rate."""
    figure, panels = _create_layout(scene, runs, is_animated=True)
    figure.set_dpi(100)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    # The final frame contains every colour, and a common palette prevents flicker.
    palette = _capture_frame(canvas).quantize(255, dither=Image.Dither.NONE)
    for panel in panels:
        for artist in panel.get_animated_artists():
            artist.set_animated(True)
    canvas.draw()
    static_background = canvas.copy_from_bbox(figure.bbox)
    max_move_count = max(len(run.recording) for run in runs) - 1
    move_indices = np.unique(np.linspace(max_move_count, 0, min(frames, max_move_count + 1)).astype(int))

    def iter_frames() -> Iterator[Image.Image]:
        for move_index in move_indices:
            canvas.restore_region(static_background)
            for panel in panels:
                panel.advance_to_move(move_index)
                for artist in panel.get_animated_artists():
                    figure.draw_artist(artist)
            yield _capture_frame(canvas).quantize(palette=palette, dither=Image.Dither.NONE)

    first, *rest = iter_frames()
    buffer = io.BytesIO()
    durations = [80] * len(rest) + [2500]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=False)
    return buffer.getvalue()


def _capture_frame(canvas: FigureCanvasAgg) -> Image.Image:
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _create_layout(scene: Scene, runs: Sequence[Run], is_animated: bool) -> tuple[Figure, list[_Panel]]:
    free = get_background(scene.domain, runs[0].recording[0]["state"])
    aspect_ratio = 1.0 if free is None else float(np.clip(free.shape[0] / free.shape[1], 0.3, 1.4))
    columns = 2 if len(runs) == 4 else min(len(runs), 3)
    inches = PANEL_INCHES * (1.4 if len(runs) == 1 else 1)
    title_lines = max(wrap_text(run.name, 50).count("\n") + 1 for run in runs)
    cost_colouring = _build_cost_colouring(scene.domain)
    has_removed_heat = free is not None and scene.is_heat_additive and any(run.removed.size for run in runs)
    width = inches * columns + 1.4 + 0.8 * (bool(cost_colouring) + has_removed_heat)
    figure, axes = create_panels(len(runs), columns, inches * aspect_ratio + 1.1 + 0.17 * title_lines, width)
    panels = [_Panel(panel_axes, scene, run, is_animated) for panel_axes, run in zip(axes, runs, strict=True)]
    heat = np.concatenate([panel.heat[panel.heat > 0] for panel in panels])
    finite = heat[np.isfinite(heat)]
    low = max(finite.min(initial=1), 0.1)
    high = max(finite.max(initial=1), 10 * low)
    norm = LogNorm(low, high, clip=True)
    for panel in panels:
        panel.draw_map(norm, cost_colouring)
    if cost_colouring:
        label = "edge cost" if free is None else "cell cost"
        cost_bar = figure.colorbar(cost_colouring, ax=axes, shrink=0.7, aspect=30, pad=0.015, label=label)
        if isinstance(cost_colouring.norm, LogNorm):
            set_log_ticks(cost_bar.ax.yaxis, *cost_colouring.get_clim())
    heat_scales: dict[str, Colormap] = {scene.heat_label: HEAT_COLOUR_MAP}
    if has_removed_heat:
        heat_scales = {f"{scene.heat_label}, removed cells": REMOVED_COLOUR_MAP} | heat_scales
    for label, colour_map in heat_scales.items() if heat.size else ():
        colour_bar = figure.colorbar(ScalarMappable(norm, colour_map), ax=axes, shrink=0.7, aspect=30, pad=0.015)
        colour_bar.set_label(f"{label} (log scale)")
        set_log_ticks(colour_bar.ax.yaxis, low, high)
    handles: dict[str, Artist] = {"start": Line2D([], [], **START_STYLE), "goal": Line2D([], [], **GOAL_STYLE)}
    handles |= (
        {"agent": Line2D([], [], **AGENT_STYLE)} if is_animated else {"path": Line2D([], [], color=BLACK, linewidth=1)}
    )
    if scene.optimal_path is not None:
        handles["an optimal path"] = Line2D([], [], **OPTIMAL_PATH_STYLE)
    if any(run.removed.size for run in runs):
        handles["removed"] = Patch(color=REMOVED_COLOUR)
    if free is not None:
        at_start = has_moving_obstacles(scene.domain) and not is_animated
        handles["obstacles at the start" if at_start else "blocked"] = Patch(color=WALL_COLOUR)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=len(handles), columnspacing=1.2)
    figure.suptitle(wrap_text(scene.title, 45 * columns + 25))
    return figure, panels


class _Panel:
    """The drawing of one run on its axes."""

    def __init__(self, axes: Axes, scene: Scene, run: Run, is_animated: bool) -> None:
        self.axes, self.scene, self.run, self.is_animated = axes, scene, run, is_animated
        self.free = get_background(scene.domain, run.recording[0]["state"])
        self.heat = run.heat
        self.rendered_move_count = 0
        if self.free is not None:
            self.heat = np.zeros(self.free.shape)
            combine = np.add if scene.is_heat_additive else np.maximum
            combine.at(self.heat, self._get_cell_indices(run.heat_states), run.heat)

    def _get_cell_indices(self, states: States) -> tuple[States, States]:
        x, y = self.scene.domain.coordinates(states)
        return y, x

    def _plot_states(self, states: ArrayLike, **style: Any) -> Line2D:
        return self.axes.plot(*self.scene.domain.coordinates(np.asarray(states)), **style)[0]

    def draw_map(self, norm: LogNorm, cost_colouring: ScalarMappable | None) -> None:
        axes, run, scene = self.axes, self.run, self.scene
        self.norm = norm
        self.cost_pixels = (
            cost_colouring.to_rgba(np.asarray(cost_colouring.get_array()), bytes=True)
            if cost_colouring and self.free is not None
            else None
        )
        if self.free is None:
            if isinstance(scene.domain, Graph):
                draw_edges(axes, scene.domain, cost_colouring)
            axes.yaxis.set_inverted(True)  # as on a grid
            x, y = scene.domain.coordinates(run.heat_states)
            axes.scatter(x, y, c=self._compute_colours(run.heat) / 255, s=22)
            self._plot_states(run.removed, marker="s", markersize=7, linestyle="", color=REMOVED_COLOUR, zorder=0.5)
        else:
            resampling = "none" if max(self.free.shape) <= MAX_SHARP_SIDE else "antialiased"
            self.image = axes.imshow(self._render_pixels(self.free, run.removed), interpolation=resampling)
        self.markers = (
            []
            if scene.optimal_path is None
            else [self._plot_states(scene.optimal_path, zorder=3, **OPTIMAL_PATH_STYLE)]
        )
        self.markers.append(self._plot_states([run.recording[0]["state"]], zorder=4, clip_on=False, **START_STYLE))
        self.markers.append(self._plot_states([scene.goal], zorder=4, clip_on=False, **GOAL_STYLE))
        if self.is_animated:
            self.markers.append(self._plot_states([run.recording[-1]["state"]], zorder=5, **AGENT_STYLE))
        axes.set(xlabel="x", ylabel="y", aspect="equal")
        axes.locator_params(integer=True, nbins=6)
        axes.tick_params(labelsize=8)
        axes.spines[:].set_visible(True)
        axes.set_title(f"{wrap_text(run.name, 50)}\n{wrap_text(run.summary, 55)}")

    def _compute_colours(self, heat: Floats) -> NDArray[np.uint8]:
        """Map `heat` to RGBA colours. An overflowed h gets the colour of the maximum."""
        return np.asarray(HEAT_COLOUR_MAP(self.norm(np.nan_to_num(heat)), bytes=True))

    def _render_pixels(self, free: NDArray[np.bool_], removed: States) -> NDArray[np.uint8]:
        wall_colour, free_colour, removed_colour = (
            to_rgba_array([WALL_COLOUR, FREE_COLOUR, REMOVED_COLOUR]) * 255
        ).astype(np.uint8)
        pixels = np.full((*free.shape, 4), free_colour if self.cost_pixels is None else self.cost_pixels)
        has_heat = self.heat > 0
        pixels[has_heat] = self._compute_colours(self.heat[has_heat])
        cells = self._get_cell_indices(removed)
        pixels[cells] = (
            REMOVED_COLOUR_MAP(self.norm(np.maximum(self.heat[cells], 1)), bytes=True)
            if self.scene.is_heat_additive and len(removed)
            else removed_colour
        )
        pixels[~free if self.is_animated else ~free & ~has_heat] = wall_colour
        return pixels

    def draw_path(self) -> None:
        """Draw each traversed edge once. In densely visited areas of small cells, draw only the loop-erased route."""
        edges, route = self.run.recording.find_paths()
        first, second = (compute_positions(self.scene.domain, states) for states in edges)
        cell_points = 6 if self.free is None else 72 * PANEL_INCHES / max(self.free.shape)
        style = {"color": BLACK, "linewidth": np.clip(cell_points / 10, 0.5, 1.2)}
        if self.free is not None and self.heat.any() and cell_points < 3:
            visited = np.zeros(self.free.shape, np.float32)
            visited[self._get_cell_indices(self.run.recording.visits.states)] = 1
            is_sparse = uniform_filter(visited, 5)[first.imag.astype(int), first.real.astype(int)] < 0.5
            first, second = first[is_sparse], second[is_sparse]
            self._plot_states(route, **style)
        draw_segments(self.axes, first, second, **style)

    def get_animated_artists(self) -> list[Artist]:
        return [self.image, *self.axes.spines.values(), *self.markers, self.axes.title]

    def advance_to_move(self, move_index: int) -> None:
        """Update the artists to the state after `move_index` moves. Calls must have increasing indices."""
        run = self.run
        moves = min(move_index, len(run.recording) - 1)
        state, cost = run.recording[moves].item()
        if not self.rendered_move_count:
            self.heat[:] = 0
            # A state is removed as the agent leaves it for the last time.
            states, _, last_indices = run.recording.visits
            self.removed, positions, _ = np.intersect1d(states, run.removed, return_indices=True)
            self.removed_at = last_indices[positions] + 1
        if run.heat_states.size:
            for _, entries in run.recording.iter_chunks(self.rendered_move_count, moves):
                np.add.at(self.heat, self._get_cell_indices(entries["state"]), 1)
        self.rendered_move_count = moves
        free = get_background(self.scene.domain, state)
        assert free is not None
        self.image.set_data(self._render_pixels(free, self.removed[self.removed_at <= moves]))
        self.markers[-1].set_data(*self.scene.domain.coordinates(np.array([state])))
        status = run.summary if moves == len(run.recording) - 1 else f"move {moves:,}, cost {cost:,.0f}"
        self.axes.title.set_text(f"{wrap_text(run.name, 50)}\n{wrap_text(status, 55)}")

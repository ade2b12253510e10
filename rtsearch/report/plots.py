"""The report's figures, as functions of plain arrays."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from blocks.domains.base import Floats
from rtsearch.analysis.effects import Effect, Levels
from rtsearch.report.progress_series import ProgressSeries
from rtsearch.report.style import (
    BLACK,
    BLUE,
    GREY,
    SLATE,
    VERMILION,
    count_characters,
    create_panels,
    fit_scale,
    format_number,
    get_panel_size,
    get_series_style,
    is_skewed,
    set_log_ticks,
    wrap_text,
)
from rtsearch.rows import abbreviate

MAX_VECTOR_POINTS = 1500
MAX_LEGEND_ENTRIES = 12
MAX_NAMED_MAPS = 24
MAX_TICK_LABEL_LENGTH = 24


class Curve(NamedTuple):
    """Points, with an optional interval on `y`."""

    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None


class Chart(NamedTuple):
    x_label: str
    y_label: str
    curves: Mapping[str, Curve]
    zero_line: bool = False


def _add_legend(figure: Figure, handles: Mapping[str, Any]) -> None:
    """`handles` are artists or error-bar containers; Matplotlib's type stubs omit the latter."""
    if len(handles) <= MAX_LEGEND_ENTRIES:
        width = count_characters(figure.get_figwidth())
        labels = [wrap_text(key, width - 8) for key in handles]
        columns = max(1, width // (max(map(len, handles)) + 7))
        legend = figure.legend(handles.values(), labels, loc="outside lower center", ncols=columns, columnspacing=1.2)
        figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def _plot_points(axes: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> Line2D:
    is_dense = np.size(x) > MAX_VECTOR_POINTS
    (points,) = axes.plot(
        x, y, "o", markersize=1.6 if is_dense else 4, markeredgewidth=0, alpha=0.55, rasterized=is_dense
    )
    points.update(style | {"linestyle": ""})
    return points


def _label_levels(axes: Axes, labels: Sequence[str]) -> None:
    labels = [abbreviate(label, MAX_TICK_LABEL_LENGTH) for label in labels]
    axes.set_xticks(range(len(labels)), labels)
    if len(labels) * (max(map(len, labels)) + 0.3) > count_characters(get_panel_size(axes)[0]):
        for text in axes.get_xticklabels():
            text.set(rotation=60, horizontalalignment="right", verticalalignment="center", rotation_mode="anchor")


def plot_progress(searches: Mapping[str, ProgressSeries], label: str) -> Figure:
    """Plot the scores of the trials and the incumbent against the moves spent, for each named search."""
    figure, (axes,) = create_panels()
    handles = {}
    for name, (move_counts, scores, is_eligible, best) in searches.items():
        style = get_series_style(name)
        is_single_search = len(searches) == 1
        if not is_eligible.all():
            handles["ineligible trial"] = _plot_points(
                axes, move_counts[~is_eligible], scores[~is_eligible], color=GREY
            )
        points = _plot_points(axes, move_counts[is_eligible], scores[is_eligible], color=style["color"], alpha=0.35)
        (line,) = axes.plot(move_counts, best, drawstyle="steps-post", linewidth=2, zorder=3, markevery=[-1], **style)
        handles |= {"trial": points, "incumbent": line} if is_single_search else {name: line}
    axes.set_xlabel("moves spent")
    fit_scale(axes, "y", np.concatenate([series.scores for series in searches.values()]), label)
    _add_legend(figure, handles)
    return figure


def plot_distribution(scores: Floats, baselines: Mapping[str, float], label: str) -> Figure:
    figure, (axes,) = create_panels()
    values = np.append(scores, list(baselines.values()))
    spacing = np.geomspace if is_skewed(values) else np.linspace
    bins = int(np.clip(2 * np.sqrt(len(scores)), 10, 70))
    edges = spacing(0.999 * scores.min(), 1.001 * scores.max() + 1e-9, bins + 1)
    axes.stairs(*np.histogram(scores, edges), fill=True, color="#c3cbd3")
    handles = {
        f"{name}: {format_number(value)}": axes.axvline(value, linewidth=1.8, markersize=0, **get_series_style(name))
        for name, value in baselines.items()
    }
    axes.set_ylabel("algorithms")
    axes.locator_params(axis="y", integer=True)
    fit_scale(axes, "x", values, label)
    if handles:
        _add_legend(figure, handles)
    return figure


def plot_importance(effects: Sequence[Effect], label: str) -> Figure:
    figure, (axes,) = create_panels(height=1.0 + 0.26 * len(effects))
    bars = axes.barh(
        [effect.parameter for effect in effects], [100 * effect.importance for effect in effects], color=SLATE
    )
    axes.bar_label(bars, fmt="%.1f%%", padding=3)
    axes.invert_yaxis()
    axes.set(
        xlabel=wrap_text(f"variance explained in log {label} (%)", count_characters(get_panel_size(axes)[0] - 0.5))
    )
    axes.set_xlim(0, max(10, 130 * max(effect.importance for effect in effects)))
    return figure


def plot_main_effects(effects: Sequence[Effect], label: str) -> Figure:
    figure, grid = create_panels(len(effects), height=2.7, share_y=True)
    plotted_values = []
    for axes, effect in zip(grid, effects, strict=True):
        best, low, median, high = np.array([np.percentile(scores, [0, 25, 50, 75]) for scores in effect.scores]).T
        edges = effect.edges
        positions = np.arange(len(best)) if edges is None else (edges[1:] + edges[:-1]) / 2
        handles = {
            "median and interquartile range": axes.errorbar(
                positions, median, [median - low, high - median], fmt="o", color=SLATE
            ),
            "best": axes.plot(positions, best, "v", color=BLACK, markerfacecolor="none")[0],
        }
        if edges is None:
            _label_levels(axes, effect.labels)
            axes.set(xlabel=effect.parameter, xlim=(-0.5, len(positions) - 0.5))
        else:
            axes.set(xlabel=effect.parameter, xlim=(edges[0], edges[-1]))
        plotted_values += [best, high]
    for index, axes in enumerate(grid):
        fit_scale(axes, "y", np.concatenate(plotted_values), label)
        axes.yaxis.label.set_visible(index % 3 == 0)
    _add_legend(figure, handles)
    return figure


def plot_heat_maps(x: tuple[str, Levels], y: tuple[str, Levels], scores: Floats, label: str) -> Figure:
    """Plot the best and the median score at each pair of levels."""
    figure, grid = create_panels(2, height=3.9)
    (x_name, columns), (y_name, rows) = x, y
    for axes, title, percentile in zip(grid, ["best", "median"], [0, 50], strict=True):
        cells = np.full((len(rows.labels), len(columns.labels)), np.nan)
        for row, column in np.ndindex(cells.shape):
            if (members := (rows.trial_levels == row) & (columns.trial_levels == column)).any():
                cells[row, column] = np.percentile(scores[members], percentile)
        low, high = np.nanmin(cells), np.nanmax(cells)
        norm = (LogNorm if is_skewed(cells) else Normalize)(low, high)
        x_edges, y_edges = (
            np.arange(len(levels.labels) + 1) - 0.5 if levels.edges is None else levels.edges
            for levels in (columns, rows)
        )
        image = axes.pcolormesh(x_edges, y_edges, cells, cmap="viridis_r", norm=norm)
        widths, heights = (np.diff(edges) / np.ptp(edges) for edges in (x_edges, y_edges))
        for row, column in np.argwhere(np.isfinite(cells)):
            text = format_number(float(cells[row, column]))
            if len(text) <= 38 * widths[column] and heights[row] > 0.07:
                colour = "white" if norm(cells[row, column]) > 0.5 else BLACK
                centre = x_edges[column : column + 2].mean(), y_edges[row : row + 2].mean()
                axes.text(*centre, text, ha="center", va="center", size=7, color=colour)
        if columns.edges is None:
            _label_levels(axes, columns.labels)
        if rows.edges is None:
            axes.set_yticks(range(len(rows.labels)), rows.labels)
        axes.set(xlabel=x_name, ylabel=y_name)
        colour_bar = figure.colorbar(image, location="top", label=f"{title} {label}")
        set_log_ticks(colour_bar.ax.xaxis, low, high)
    return figure


def plot_intervals(
    names: Sequence[str], means: Floats, low: Floats, high: Floats, label: str, series_names: Mapping[str, str]
) -> Figure:
    """Plot a mean and its interval for each of `names`, top down. `series_names` maps some to a style's name."""
    figure, (axes,) = create_panels(height=1.0)
    tick_labels = [wrap_text(name, count_characters(0.42 * figure.get_figwidth())) for name in names]
    line_count = max(2, *(text.count("\n") + 1.4 for text in tick_labels))
    figure.set_figheight(0.7 + len(names) * line_count * 1.3 * rcParams["font.size"] / 72)
    for index, name in enumerate(names):
        style = get_series_style(series_names[name]) if name in series_names else {"color": SLATE, "marker": "o"}
        axes.hlines(index, low[index], high[index], color=style["color"])
        axes.plot(means[index], index, **style)
        axes.annotate(
            format_number(means[index]),
            (means[index], index),
            (0, 4),
            textcoords="offset points",
            ha="center",
            size="small",
        )
    axes.set_yticks(range(len(names)), tick_labels)
    axes.set(ylim=(len(names) - 0.5, -0.8), xmargin=0.12)
    fit_scale(axes, "x", np.concatenate([means, low, high]), label, inches=0.52 * figure.get_figwidth())
    return figure


def plot_per_map(maps: Sequence[str], means: Mapping[str, Floats], label: str) -> Figure:
    """Plot each algorithm's mean on each map, with the maps sorted by the first algorithm's mean."""
    has_map_labels = len(maps) <= MAX_NAMED_MAPS
    figure, (axes,) = create_panels(height=4.2 if has_map_labels else 3.4, is_wide=has_map_labels)
    order = np.argsort(next(iter(means.values())))
    positions = np.arange(len(order)) + (not has_map_labels)
    handles = {
        name: _plot_points(
            axes,
            positions,
            values[order],
            **get_series_style(name),
            alpha=0.85,
            markersize=6 if has_map_labels else 3.5,
            zorder=3 - index / 100,
        )
        for index, (name, values) in enumerate(means.items())
    }
    axes.set_xlabel("map, from easiest to hardest")
    if has_map_labels:
        _label_levels(axes, [maps[index] for index in order])
    fit_scale(axes, "y", np.concatenate(list(means.values())), label)
    _add_legend(figure, handles)
    return figure


def plot_charts(charts: Sequence[Chart], columns: int = 2) -> Figure:
    """Plot line charts with a common legend."""
    figure, grid = create_panels(len(charts), columns, height=3.4 if len(charts) <= columns else 2.6)
    names = dict.fromkeys(name for chart in charts for name in chart.curves)
    styles = {name: get_series_style(name) for name in names}
    handles = {}
    for axes, chart in zip(grid, charts, strict=True):
        for name, curve in chart.curves.items():
            (handles[name],) = axes.plot(curve.x, curve.y, markersize=3.5, linewidth=1.2, **styles[name])
            if curve.low is not None and curve.high is not None:
                axes.vlines(curve.x, curve.low, curve.high, color=styles[name]["color"], linewidth=1)
        y_values = np.concatenate([curve.y for curve in chart.curves.values()])
        if chart.zero_line:
            axes.axhline(0, color=BLACK, linewidth=0.8)
            y_values = np.append(y_values, 0)
        fit_scale(axes, "x", np.concatenate([curve.x for curve in chart.curves.values()]), chart.x_label)
        fit_scale(axes, "y", y_values, chart.y_label)
    _add_legend(figure, handles)
    return figure


def plot_fronts(labels: Sequence[str], trials: Floats, front: Floats, held_out: Floats | None) -> Figure:
    """Plot each pair of objectives. The arrays have the shape (algorithm, objective)."""
    pairs = [(first, second) for second in range(len(labels)) for first in range(second)]
    figure, grid = create_panels(len(pairs), columns=2, height=3.6)
    all_points = np.vstack([trials] if held_out is None else [trials, held_out])
    for axes, (y, x) in zip(grid, pairs, strict=True):
        handles = {
            "trial": _plot_points(axes, trials[:, x], trials[:, y], color=GREY),
            "front, training set": _plot_points(axes, front[:, x], front[:, y], color=BLUE, markersize=6, alpha=1),
        }
        if held_out is not None:
            (handles["front, held out"],) = axes.plot(
                held_out[:, x], held_out[:, y], "x", color=VERMILION, markersize=6
            )
        fit_scale(axes, "x", all_points[:, x], labels[x])
        fit_scale(axes, "y", all_points[:, y], labels[y])
    _add_legend(figure, handles)
    return figure

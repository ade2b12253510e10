"""The style of all figures, and their encoding as files."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

FIGURE_FORMATS = ("pdf", "svg", "png")
# Okabe and Ito's palette, safe for the colour-blind. Markers and dashes repeat the distinction for print.
BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, BLACK = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)
GREY, SLATE = "#9a9a9a", "#55606e"  # for what is not a named series
FIGURE_WIDTH, COLUMN_INCHES, PAGE_INCHES = 8.0, 3.25, 6.75

_SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,  # a dollar sign in user-supplied text is literal
    "font.size": 9.5,
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "savefig.dpi": 150,
    "agg.path.chunksize": 20_000,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "rtsearch",
}


_PRINT_SETTINGS: dict[Any, Any] = {"font.size": 8, "axes.titlesize": 8, "lines.markersize": 3.5, "savefig.dpi": 300}


@dataclass
class Palette:
    """The style of each named series, which is the same in all figures of a report."""

    indices: dict[str, int] = field(default_factory=dict)

    def add_series(self, name: str, *aliases: str) -> int:
        """Return the style index of `name`, assigning the next one if it is new. New `aliases` share it."""
        index = self.indices.setdefault(name, len(set(self.indices.values())))
        for alias in aliases:
            self.indices.setdefault(alias, index)
        return index


class _Context(NamedTuple):
    palette: Palette
    is_print: bool


_context: ContextVar[_Context] = ContextVar("report style")


@contextmanager
def use_report_style(palette: Palette | None = None, *, is_print: bool = False) -> Iterator[None]:
    """Apply the report's settings temporarily, independently of the caller's. `is_print` selects a paper's sizes."""
    with matplotlib.rc_context(), _context.set(_Context(palette or Palette(), is_print)):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS | (_PRINT_SETTINGS if is_print else {}))
        yield


def create_panels(
    count: int = 1,
    columns: int = 3,
    height: float = 3.4,
    width: float = FIGURE_WIDTH,
    share_y: bool = False,
    is_wide: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Create a grid of axes. In print, a single panel has the width of one column, unless it `is_wide`."""
    columns = min(columns, count)
    rows = -(-count // columns)
    if _context.get().is_print:
        width, height = PAGE_INCHES if is_wide or columns > 1 else COLUMN_INCHES, 0.72 * height
    figure = Figure(figsize=(width, height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=share_y).flat)
    for unused_axes in axes[count:]:
        unused_axes.remove()
    return figure, axes[:count]


def get_series_style(name: str) -> dict[str, Any]:
    """Return the colour, marker and line style of the algorithm, family or series called `name`."""
    index = _context.get().palette.add_series(name)
    return {
        key: choices[index % len(choices)]
        for key, choices in (("color", COLOURS), ("marker", "os^Dvp"), ("linestyle", ("-", "--", "-.", ":")))
    }


def count_characters(inches: float) -> int:
    """Return the approximate number of characters that fit a length, at the current font size."""
    return max(1, int(inches * 72 / (0.6 * matplotlib.rcParams["font.size"])))


def get_panel_size(axes: Axes) -> tuple[float, float]:
    """Return the approximate width and height of `axes` in inches, before the layout is computed."""
    figure, grid = axes.figure, axes.get_gridspec()
    assert isinstance(figure, Figure) and grid
    return figure.get_figwidth() / grid.ncols - 0.6, figure.get_figheight() / grid.nrows - 0.6


def format_number(value: float) -> str:
    """Format `value` with three significant digits or as an integer, with no exponent in the usual range."""
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def wrap_text(text: str, width: int = 40) -> str:
    """Wrap `text` to `width`, at spaces or after the commas of a long notation."""
    spaced = re.sub(r",(?=[a-z])", ", ", text) if len(text) > width else text
    return textwrap.fill(spaced, width, break_on_hyphens=False)


def _filter_finite(values: ArrayLike) -> np.ndarray:
    return np.ma.masked_invalid(np.asarray(values, float)).compressed()


def is_skewed(values: ArrayLike) -> bool:
    finite = _filter_finite(values)
    return bool(finite.size and finite.min() > 0 and finite.max() > 8 * finite.min())


def fit_scale(axes: Axes, axis_name: Literal["x", "y"], values: ArrayLike, label: str, inches: float = 0) -> None:
    """Label an axis, and make it logarithmic if `values` are skewed. `inches` overrides its estimated length."""
    axis, finite = getattr(axes, f"{axis_name}axis"), _filter_finite(values)
    inches = inches or get_panel_size(axes)["xy".index(axis_name)]
    tick_length = len(format_number(np.abs(finite).max(initial=0))) + 2 if axis_name == "x" else 3
    max_tick_count = int(np.clip(count_characters(inches) // tick_length, 3, 9))
    if is_skewed(values):
        axes.set(**{f"{axis_name}scale": "log"})
        set_log_ticks(axis, finite.min(), finite.max(), max_tick_count)
        label = label[:-1] + ", log scale)" if label.endswith(")") else label + " (log scale)"
    else:
        axis.get_major_locator().set_params(nbins=max_tick_count)
        axis.set_major_formatter(FuncFormatter(_format_tick))
    axis.set_label_text(wrap_text(label, max(16, count_characters(inches))))
    axes.grid(True, axis=axis_name)


def set_log_ticks(axis: Axis, low: float, high: float, max_count: int = 6) -> None:
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(5))
    else:
        choices = [subs for subs in ((1, 2, 5), (1, 3)) if len(subs) * math.log10(high / low) <= max_count]
        axis.set_major_locator(LogLocator(subs=choices[0]) if choices else LogLocator(numticks=max_count + 2))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_format_tick))


def _format_tick(value: float, _: int) -> str:
    return f"{value:,.9g}"


def encode_figure(figure: Figure, format: str) -> bytes:
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        if format == "svg":  # the viewer renders SVG text with its own fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(buffer, format=format, metadata=metadata)
    return buffer.getvalue()

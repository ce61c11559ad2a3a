"""What the pictures have in common: axes, units, groups of points and their legend."""

import datetime
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from sgot._support.aliases import Array

# Numbers or dates with more distinct values than this are a quantity, and get a colour bar.
_MOST_CLASSES = 12
_LEGEND_ROWS, _LEGEND_COLUMNS = 16, 3
# These tell groups apart in grey too, and when the colours run out.
_MARKERS = "os^DvPX"
# Of the axes' width: the most that a legend may take from them, and the gap between the two.
_MOST_YIELDED, _LEGEND_GAP = 0.5, 0.02


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def as_text(label: object) -> str:
    """Keeps matplotlib from reading a user's label as mathematics."""
    return str(label).replace("$", r"\$")


def rate_units(dt: float | None, time_unit: str | None) -> tuple[str, str]:
    """Of a frequency and of a decay rate. A time step of 1 is taken to mean that none was given."""
    if time_unit is None:
        time_unit = "unit of time" if dt is None else "sample" if dt == 1 else "s"
    if time_unit == "s":
        return "Hz", "1/s"
    return f"cycles per {as_text(time_unit)}", f"per {as_text(time_unit)}"


def check_labels(labels: ArrayLike, count: int) -> Array:
    """One for each of `count` systems. Those that cannot be sorted together become text."""
    array = np.atleast_1d(np.asarray(labels))
    if array.shape != (count,):
        raise ValueError(f"labels has shape {np.shape(labels)} for {count} systems")
    if array.dtype == object and all(isinstance(label, datetime.date) for label in array):
        array = np.array([_local_time(label) for label in array], "datetime64[us]")
    if array.dtype == object:
        array = np.array(array.tolist())
    return array.astype(str) if array.dtype == object else array


def _local_time(date: datetime.date) -> datetime.date:
    return date.replace(tzinfo=None) if isinstance(date, datetime.datetime) else date


def spelled(labels: Array) -> list[Any]:
    """As Python's values, but dates as text without their trailing zeros."""
    if labels.dtype.kind == "M":
        return [text.replace("T", " ") for text in np.datetime_as_string(labels, unit="auto")]
    return list(labels.tolist())


def scatter_groups(
    ax: Axes, x: Array, y: Array, labels: Array | None, style: dict[str, Any]
) -> None:
    """Points, coloured by their labels if they have any. `style` may hold a size for each."""
    if labels is None:
        ax.scatter(x, y, **style)
        return
    names, groups = np.unique(labels, return_inverse=True)
    if labels.dtype.kind in "iuf" and len(names) > _MOST_CLASSES:
        ax.figure.colorbar(ax.scatter(x, y, c=labels, **style), ax=ax)
        return
    if labels.dtype.kind == "M" and len(names) > _MOST_CLASSES:
        points, ticks = ax.scatter(x, y, c=date2num(labels), **style), AutoDateLocator()
        ax.figure.colorbar(points, ax=ax, ticks=ticks, format=ConciseDateFormatter(ticks))
        return
    handles: list[Artist] = []
    for group, name in enumerate(spelled(names)):
        members = groups == group
        own: Any = {"marker": _MARKERS[group % len(_MARKERS)], "label": as_text(name)} | style
        if np.shape(own.get("s")) == x.shape:
            own["s"] = np.asarray(own["s"])[members]
        points = ax.scatter(x[members], y[members], **own)
        shades = [*points.get_facecolor(), *points.get_edgecolor(), "k"]
        handles.append(Line2D([], [], linestyle="", marker=own["marker"], color=shades[0]))
    if len(names) <= _LEGEND_ROWS * _LEGEND_COLUMNS:
        legend_beside(ax, handles, spelled(names))


def legend_beside(ax: Axes, handles: Sequence[Artist], names: Sequence[object]) -> None:
    """To the right of the axes, where it can hide no data. It keeps any earlier entries."""
    texts, earlier = list(map(as_text, names)), ax.get_legend()
    if earlier is not None:
        handles = [*filter(None, earlier.legend_handles), *handles]
        texts = [text.get_text() for text in earlier.texts] + texts
    legend = ax.legend(
        handles,
        texts,
        loc="upper left",
        bbox_to_anchor=(1 + _LEGEND_GAP, 1),
        borderaxespad=0,
        frameon=False,
        handletextpad=0.4,
        columnspacing=0.8,
        ncols=-(-len(texts) // _LEGEND_ROWS),
        fontsize="small" if len(texts) > _LEGEND_ROWS else None,
    )
    # Nothing else makes room for it in a figure without a layout engine.
    if earlier is None and ax.figure.figure.get_layout_engine() is None:
        share = legend.get_window_extent().width / ax.get_window_extent().width + _LEGEND_GAP
        left, bottom, width, height = ax.get_position(original=True).bounds
        ax.set_position((left, bottom, width * (1 - min(share, _MOST_YIELDED)), height))
        ax.set_in_layout(True)

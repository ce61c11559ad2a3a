"""The modes of a record's windows, against time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import ArrayLike

from sgot._spectrum.spectra import Spectra
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.plot._canvas import as_text, axes_or_new, rate_units

# In percent. The scale is fixed so that a colour means the same in every figure.
_DAMPING_RANGE = 0.1, 100
# In square points: the strongest mode of a window among few, among very many, and a faint one.
_LARGEST_AREA, _CROWDED_AREA, _FAINTEST_SHARE = 36, 4, 0.1
_WINDOWS_THAT_FIT = 60
# More marks than this would make a vector file slow to open.
_MOST_VECTOR_MARKS = 20_000


def modes_over_time(
    windows: Spectra,
    changes: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    length: int | None = None,
    time_unit: str | None = None,
    **style: Any,
) -> Axes:
    """Plot the frequency of each window's modes against time, with any changes marked.

    Colour shows a mode's damping ratio, and area its amplitude beside the others of its window.
    A mode that grows has the colour of the lightest damping.

    Parameters
    ----------
    windows : Spectra
        From `sgot.fit_windows`, for one record.
    changes : array of int, optional
        Sample indices, as from `sgot.change_points`.
    ax : Axes, optional
        Where to draw; by default on a new figure.
    length : int, optional
        The `length` of the windows. With it, each is drawn at its middle instead of its start.
    time_unit : str, optional
        The unit of time that `fs` refers to. By default "s", or samples if the rate is 1.
    **style
        For `Axes.scatter`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, sgot
    >>> x = np.sin(np.cumsum([0.5] * 1000 + [0.6] * 1000))
    >>> windows = sgot.fit_windows(x, length=100, fs=50)
    >>> sgot.plot.modes_over_time(windows, [1000], length=100).get_ylabel()
    'frequency (Hz)'
    """
    starts = _checked_starts(windows)
    marks = checks.numeric_array("changes", [] if changes is None else changes, real=True).ravel()
    if (is_bad := ~np.isfinite(marks) | (marks != marks.round())).any():
        raise ValueError(f"changes must be sample indices, not times, but has {marks[is_bad][0]}")
    step = windows.dt or 1.0
    times = step * (starts + (0 if length is None else checks.count("length", length) / 2))
    owners, frequencies, damping, shares = _modes(windows)

    ax = axes_or_new(ax)
    area = max(_CROWDED_AREA, _LARGEST_AREA * min(1, _WINDOWS_THAT_FIT / len(windows)))
    defaults: dict[str, Any] = {
        "s": area * np.maximum(shares, _FAINTEST_SHARE),
        "linewidths": 0,
        "rasterized": len(owners) > _MOST_VECTOR_MARKS,
    }
    shows_damping = "color" not in style and "c" not in style
    if shows_damping:
        least, most = _DAMPING_RANGE
        defaults["c"] = np.maximum(100 * damping, np.finfo(float).eps)
        defaults["norm"] = LogNorm(style.pop("vmin", least), style.pop("vmax", most))
    dots = ax.scatter(times[owners], frequencies, **(defaults | style))
    # Windows without modes leave no mark, but their time still belongs on the axis.
    ax.update_datalim(np.column_stack([times, times]), updatey=False)
    ax.autoscale_view()
    if shows_damping:
        bar = ax.figure.colorbar(dots, ax=ax, label="damping ratio (%)", extend="min", pad=0.02)
        bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    lines = [
        ax.axvline(step * mark, color="tab:red", linestyle="--", linewidth=1) for mark in marks
    ]
    if lines:
        above: Any = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(lines[:1], ["change"], frameon=False, **above)
    of_time = as_text(time_unit or ("samples" if step == 1 else "s"))
    of_frequency, _ = rate_units(step, time_unit)
    ax.set_xlabel(f"{'start of window' if length is None else 'time'} ({of_time})")
    ax.set_ylabel(f"frequency ({of_frequency})")
    return ax


def _checked_starts(windows: object) -> Array:
    if not isinstance(windows, Spectra):
        raise TypeError(f"windows must come from sgot.fit_windows, not be {type(windows).__name__}")
    if len(windows) == 0:
        raise ValueError("windows is empty")
    if windows.starts is None:
        raise ValueError("windows has no starts; fit the record with sgot.fit_windows")
    if len(np.unique(windows.starts)) < len(windows):
        raise ValueError("windows repeats a start, so it holds several records; pass those of one")
    return windows.starts


def _modes(windows: Spectra) -> tuple[Array, Array, Array, Array]:
    """Each mode's window, frequency, damping ratio, and share of its window's largest amplitude."""
    columns = [np.empty((4, 0))]
    for index, window in enumerate(windows):
        if window.report is not None and not window.report.has_dynamics:
            continue
        table = window.modes()
        amplitudes = table["amplitude"] if "amplitude" in table.columns else np.ones(len(table))
        amplitudes = np.where(amplitudes > 0, amplitudes, 1)
        facts = table["frequency"], table["damping_ratio"], amplitudes / amplitudes.max(initial=0)
        columns.append(np.stack([np.full(len(table), index), *facts]))
    owners, frequencies, damping, shares = np.hstack(columns)
    return owners.astype(int), frequencies, damping, shares

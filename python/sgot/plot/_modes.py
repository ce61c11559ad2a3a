"""Modes in the plane of frequency and decay."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sgot._distance.match import Match
from sgot._distance.sides import as_sides
from sgot._spectrum.spectra import Collection
from sgot._support.aliases import Array
from sgot.plot._canvas import (
    as_text,
    axes_or_new,
    check_labels,
    legend_beside,
    rate_units,
    scatter_groups,
)

# In points squared: the area of one system's whole mass, and the most that one mode may have.
_WHOLE_AREA, _LARGEST_AREA = 400, 120
# Areas fall with this power of the number of systems, so that a crowd still shows its density.
_CROWDING = 0.4


def _plane(ax: Axes | None, y: str, dt: float | None, time_unit: str | None) -> Axes:
    if y not in ("decay_rate", "damping_ratio"):
        raise ValueError(f"y must be 'decay_rate' or 'damping_ratio', not {y!r}")
    frequency, decay = rate_units(dt, time_unit)
    ax = axes_or_new(ax)
    ax.axhline(0, color="0.85", linewidth=0.8, zorder=0)
    ax.set_xlabel(f"frequency ({frequency})")
    ax.set_ylabel(f"decay rate ({decay})" if y == "decay_rate" else "damping ratio (%)")
    ax.margins(0.08)
    return ax


def _heights(y: str, decay_rates: Array, damping_ratios: Array) -> Array:
    return decay_rates if y == "decay_rate" else 100 * damping_ratios


def spectrum(
    spectra: Collection,
    labels: ArrayLike | None = None,
    *,
    y: str = "decay_rate",
    time_unit: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """The modes of one system or many, by frequency and decay, with area showing mass.

    If all the systems are real, each conjugate pair is one point, at its positive frequency.

    Parameters
    ----------
    spectra : Spectrum, Spectra or list of Spectrum
        Those in a list may have any dimensions.
    labels : one for each system, optional
        Classes get a colour each and a legend. Many numbers or dates get a colour bar.
    y : {"decay_rate", "damping_ratio"}
    time_unit : str, optional
        For the axes' labels. By default "s", or "sample" if the time step is 1. It converts
        nothing: time stamps give rates per second, unless the fit is given another `fs`.
    ax : Axes, optional
    **style
        For `Axes.scatter`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import sgot
    >>> data = sgot.datasets.oscillators(5)
    >>> ax = sgot.plot.spectrum(sgot.fit_many(data.series, fs=data.fs), data.labels)
    >>> ax.get_xlabel()
    'frequency (Hz)'
    """
    given: Any = list(spectra) if isinstance(spectra, Iterator) else spectra
    members, _ = as_sides("spectra", given, "spectra", given, {"eta": 1})
    systems = given if isinstance(given, list | tuple) else members  # those keep their reports
    held = members._operators
    values, masses, _ = held.atoms()
    owners = np.repeat(np.arange(len(members)), held.atom_counts())
    names = None if labels is None else check_labels(labels, len(members))

    is_shown = np.ones(len(values), bool)
    for index in np.flatnonzero(members.ranks == 1):  # a placeholder is no mode
        if (report := systems[index].report) is not None and not report.has_dynamics:
            is_shown[slice(*np.searchsorted(owners, [index, index + 1]))] = False
    if all(systems[index].is_real for index in np.flatnonzero(held.are_real() == 0)):
        is_shown &= values.imag >= 0
        masses = np.where(values.imag > 0, 2 * masses, masses)
    values, masses, owners = values[is_shown], masses[is_shown], owners[is_shown]

    ax = _plane(ax, y, members.dt, time_unit)
    ratios = -values.real / np.where(values == 0, 1, np.abs(values))
    area = min(_WHOLE_AREA, _LARGEST_AREA / masses.max() if len(masses) else np.inf)
    defaults = {
        "s": area * masses / max(1, len(members)) ** _CROWDING,
        "alpha": 0.9 if len(members) == 1 else 0.6,
    }
    x, heights = values.imag / (2 * np.pi), _heights(y, 0.0 - values.real, ratios)
    scatter_groups(ax, x, heights, None if names is None else names[owners], defaults | style)
    return ax


def matching(
    match: Match,
    labels: tuple[str, str] = ("a", "b"),
    *,
    y: str = "decay_rate",
    time_unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The modes of two systems, with a line from each to what became of it, as thick as its mass.

    It draws the rows of `Match.changes`, so a mode that only one system has gets no line.

    Parameters
    ----------
    match : Match
        From `sgot.match`.
    labels : (str, str)
        The names of the two systems.
    y, time_unit, ax
        As for `spectrum`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import sgot
    >>> a, b = sgot.fit_many(sgot.datasets.oscillators(1).series[:2])
    >>> ax = sgot.plot.matching(sgot.match(a, b), labels=("before", "after"))
    """
    if not isinstance(match, Match):
        raise TypeError(f"match must come from sgot.match, not be {type(match).__name__}")
    names = check_labels(labels, 2)
    ax = _plane(ax, y, match._systems[0].dt, time_unit)
    changes = match.changes
    frequencies, decays, ratios = (
        np.stack([changes[f"{name}_a"], changes[f"{name}_b"]])
        for name in ("frequency", "decay_rate", "damping_ratio")
    )
    heights = _heights(y, decays, ratios)
    for row in np.flatnonzero(~np.isnan(frequencies).any(axis=0)):
        width = 0.5 + 2 * changes["mass"][row] / changes["mass"].max()
        ax.plot(frequencies[:, row], heights[:, row], color="0.65", linewidth=width, zorder=1)
    # A ring stays in sight around a mode that has not moved.
    marks = [
        ax.scatter(
            frequencies[0],
            heights[0],
            90,
            facecolor="none",
            edgecolor="C0",
            linewidth=1.5,
            label=as_text(names[0]),
        ),
        ax.scatter(frequencies[1], heights[1], 30, color="C1", label=as_text(names[1])),
    ]
    ax.set_title(f"distance {match.distance:.3g}")
    legend_beside(ax, marks, names.tolist())
    return ax

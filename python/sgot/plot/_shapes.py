"""Mode shapes along the channels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sgot._distance.match import Match
from sgot._distance.mode_changes import ABSENT
from sgot._spectrum.shapes import align_shape, channel_units
from sgot._spectrum.spectrum import Spectrum, as_spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.plot._canvas import as_text, axes_or_new, check_labels, legend_beside, rate_units

_MODES_SHOWN = 8
# A shape's peak, as a share of the space between two modes.
_PEAK = 0.42
# Channels whose deviations differ by more than this factor are taken to have different units.
_MIXED_UNITS = 100
# An imaginary part below this share of the peak is not drawn.
_STANDING = 0.1
_MOST_MARKED, _MOST_NAMED = 40, 20


def mode_shapes(
    system: Spectrum | Match,
    labels: ArrayLike | None = None,
    *,
    modes: Sequence[int] | None = None,
    channels: ArrayLike | None = None,
    scale: bool | None = None,
    time_unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each mode's part in each channel, one mode above another, by frequency.

    A shape is drawn at the moment of its widest swing. If its channels are out of phase, as in a
    travelling wave, a dashed line shows it a quarter of a cycle apart.

    Parameters
    ----------
    system : Spectrum or Match
        For a `Match`, the shapes of b are laid over those of a.
    labels : str or (str, str), optional
        The name of the system, or of the two, for the legend.
    modes : list of int, optional
        Rows of ``system.modes()`` or ``system.changes``. By default the 8 least damped.
    channels : one name or position for each channel, optional
        For the horizontal axis. By default the recorded names, or the numbers.
    scale : bool, optional
        Whether to divide each channel by its deviation. By default that is done after a fit with
        ``scale=True``, or if the deviations differ over a hundredfold.
    time_unit, ax
        As for `spectrum`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np, sgot
    >>> wave = np.sin(0.3 * np.arange(200)[:, None] - np.linspace(0, 6, 12))
    >>> ax = sgot.plot.mode_shapes(sgot.fit(wave, fs=50))
    """
    if isinstance(system, Match):
        systems: Sequence[Spectrum] = system._systems
        places = np.column_stack([system.changes["mode_a"], system.changes["mode_b"]])
        ratios = np.fmin(system.changes["damping_ratio_a"], system.changes["damping_ratio_b"])
        labels = ("a", "b") if labels is None else labels
    else:
        systems = [as_spectrum("system", system)]
        places = _rows_of(system)[:, None]
        ratios = system.damping_ratios[places[:, 0]]
    if labels is not None and np.size(labels) != len(systems):
        raise ValueError(
            f"labels has {np.size(labels)} names for {len(systems)} systems; to name the "
            "channels, pass channels="
        )
    total, places = len(places), places[_chosen(modes, ratios)]
    shapes, is_scaled = _shapes_of(systems, scale)
    positions, names = _abscissae(channels, systems[0], len(shapes[0]))
    unit, _ = rate_units(systems[0].dt, time_unit)

    ax = axes_or_new(ax)
    marker = "o" if len(positions) <= _MOST_MARKED else ""
    has_dashes, ticks = False, []
    for row, ends in enumerate(places):
        ax.axhline(row, color="0.85", linewidth=0.8, zorder=0)
        sides = np.flatnonzero(ends != ABSENT)
        curves = _overlaid([shapes[side][:, ends[side]] for side in sides])
        for side, curve in zip(sides, curves, strict=True):
            style: Any = {"color": f"C{side}", "markersize": 5 - 2 * side}
            ax.plot(positions, row + _PEAK * curve.real, marker=marker, **style)
            if np.abs(curve.imag).max() > _STANDING:
                ax.plot(positions, row + _PEAK * curve.imag, "--", linewidth=0.9, **style)
                has_dashes = True
        first, mode = systems[sides[0]], ends[sides[0]]
        ticks.append(f"{first.frequencies[mode]:.3g} ({first.damping_ratios[mode]:z.1%})")
    ax.set_yticks(range(len(places)), ticks)
    ax.set_ylim(-0.6, len(places) - 0.4)
    ax.set_ylabel(f"frequency in {unit} (damping ratio)")
    _label_channels(ax, positions, names, is_scaled)
    if modes is None and total > len(places):
        ax.set_title(f"the {len(places)} least damped of {total} modes")

    entries = [] if labels is None else check_labels(labels, len(systems)).tolist()
    handles: list[Artist] = [Line2D([], [], color=f"C{side}") for side in range(len(entries))]
    if has_dashes:
        handles.append(Line2D([], [], color="0.4", linestyle="--", linewidth=0.9))
        entries.append("a quarter\ncycle apart")
    if handles:
        legend_beside(ax, handles, entries)
    return ax


def _rows_of(system: Spectrum) -> Array:
    """The places in its arrays of the modes that its table lists."""
    table = system.modes()
    points = np.column_stack([system.frequencies, system.decay_rates])
    rows: list[Any] = []
    for point in zip(table["frequency"], table["decay_rate"], strict=True):
        rows.append(next(k for k in np.flatnonzero((points == point).all(axis=1)) if k not in rows))
    return np.array(rows, int)


def _chosen(modes: Sequence[int] | None, damping_ratios: Array) -> Array:
    if (count := len(damping_ratios)) == 0:
        raise ValueError("system has no modes, so there is no shape to draw")
    if modes is None:
        return np.sort(np.argsort(damping_ratios, kind="stable")[:_MODES_SHOWN])
    rows = np.atleast_1d(checks.numeric_array("modes", modes))
    if (
        rows.dtype.kind not in "iu"
        or rows.ndim > 1
        or not ((-count <= rows) & (rows < count)).all()
    ):
        raise ValueError(f"modes must be row numbers from 0 to {count - 1}, not {modes!r}")
    return rows


def _shapes_of(systems: Sequence[Spectrum], scale: bool | None) -> tuple[list[Array], bool]:
    """Those of each system, and whether they were divided by the channels' deviations."""
    shapes, first = [system.mode_shapes for system in systems], systems[0]
    if len(shapes[0]) != len(shapes[-1]):
        raise ValueError(f"a has {len(shapes[0])} channels, but b has {len(shapes[-1])}")
    units = channel_units(first.recipe, first._findings(), len(shapes[0]))
    if scale is None:
        moving = units[shapes[0].any(axis=1)]
        is_mixed = len(moving) > 0 and moving.max() > _MIXED_UNITS * moving.min()
        scale = bool(is_mixed or (first.recipe is not None and first.recipe.scale))
    return [side / units[:, None] for side in shapes] if scale else shapes, scale


def _overlaid(shapes: list[Array]) -> list[Array]:
    """With a peak of 1, and turned so that as much of the first is real as can be."""
    first = shapes[0] * np.exp(-0.5j * np.angle(np.sum(shapes[0] ** 2)))
    first *= np.copysign(1, first.real[np.abs(first.real).argmax()])
    curves = [first, *(align_shape(shape, first) for shape in shapes[1:])]
    peak = max(np.abs(curve).max() for curve in curves) or 1
    return [curve / peak for curve in curves]


def _abscissae(
    channels: ArrayLike | None, system: Spectrum, count: int
) -> tuple[Array, Sequence[object] | None]:
    """The channels' positions, and their names if they have any."""
    if channels is None:
        return np.arange(count), system.recipe.channel_names if system.recipe else None
    given = np.asarray(channels)
    if given.shape != (count,):
        raise ValueError(f"channels has shape {given.shape}, but the shapes have {count} channels")
    return (given, None) if given.dtype.kind in "iuf" else (np.arange(count), given.tolist())


def _label_channels(
    ax: Axes, positions: Array, names: Sequence[object] | None, is_scaled: bool
) -> None:
    is_numbered = np.array_equal(positions, np.arange(len(positions)))
    label = "channel" if is_numbered else "position"
    ax.set_xlabel(f"{label} (each in units of its deviation)" if is_scaled else label)
    if names is not None:
        step = -(-len(names) // _MOST_NAMED)
        texts = list(map(as_text, names[::step]))
        ax.set_xticks(positions[::step], texts, rotation=45, ha="right", rotation_mode="anchor")
    elif is_numbered:
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1)
        )

"""`fit_windows`."""

import warnings
from typing import Any, Unpack

import numpy as np

from sgot._estimation.fitting import _fit_recordings, _read
from sgot._estimation.forcing import Forcing
from sgot._estimation.options import FitOptions, is_aligned
from sgot._estimation.segment_fits import SegmentFits
from sgot._estimation.segments import Segments
from sgot._estimation.systems import System, read_system, read_systems
from sgot._estimation.unaligned import fit_unaligned, rates_of
from sgot._recordings.recordings import SHORTEST, read_many, read_one
from sgot._spectrum.spectra import Spectra
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.progress import Progress
from sgot._support.resources import count_threads


def fit_windows(
    x: Any,
    *,
    length: int,
    hop: int | None = None,
    aligned: bool | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Spectra:
    """A spectrum for each window of one long record, to follow a system over time.

    Parameters
    ----------
    x : (time,) or (time, channels) array or data frame, or a list of such trials
        Anything that `fit` takes. No window spans two trials.
    length : int
        The number of samples in a window.
    hop : int, optional
        The number of samples from one window's start to the next; by default half of `length`.
    aligned : bool
        False to compare the windows with those of a system in other coordinates; see `fit_many`.
    threads, progress
        As for `pairwise`.
    **options
        As for `fit`; see `FitOptions`.

    Returns
    -------
    Spectra
        In order of time, with one embedding. Its `starts` are the windows' first samples. A window
        that cannot be fitted, such as one inside a gap, is left out with a warning.

    Examples
    --------
    >>> import numpy as np, sgot
    >>> time = np.arange(2000) / 100
    >>> x = np.sin(2 * np.pi * np.where(time < 10, 5, 7) * time)
    >>> windows = sgot.fit_windows(x, length=500, hop=500, fs=100)
    >>> windows.starts.tolist()
    [0, 500, 1000, 1500]
    >>> [round(float(window.frequencies.max()), 2) for window in windows]
    [5.0, 5.0, 7.0, 7.0]
    """
    sizes, workers = _checked_sizes(length, hop), count_threads(threads)
    if not is_aligned(aligned, options):
        system = read_system("x", x, options.get("inputs"), options)
        return _fit_unaligned_segments([system], None, sizes, options, workers, progress)
    recordings, forcing = _read(read_one, "x", x, options)
    return _fit_segments(Segments.of(recordings, *sizes), forcing, options, workers, progress)


def fit_windows_of_many(
    trajectories: Any,
    *,
    length: int,
    hop: int | None = None,
    aligned: bool | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Spectra:
    """The windows of each series in turn. Those of named series are named ``name@start``."""
    sizes, workers = _checked_sizes(length, hop), count_threads(threads)
    if not is_aligned(aligned, options):
        systems, names = read_systems("trajectories", trajectories, options)
        return _fit_unaligned_segments(systems, names, sizes, options, workers, progress)
    recordings, forcing = _read(read_many, "trajectories", trajectories, options)
    return _fit_segments(Segments.of(recordings, *sizes), forcing, options, workers, progress)


def _checked_sizes(length: object, hop: object) -> tuple[int, int]:
    samples = checks.count("length", length)
    if samples < SHORTEST:
        raise ValueError(f"length must be at least {SHORTEST} samples, not {length}")
    return samples, samples // 2 if hop is None else checks.count("hop", hop)


def _fit_segments(
    segments: Segments, forcing: Forcing, options: FitOptions, threads: int, progress: bool | None
) -> Spectra:
    with Progress(progress, len(segments), "windows") as bar:
        fits = SegmentFits(segments, forcing, options, threads, bar)
        operators = fits.run()
    _report_losses(int(np.count_nonzero(~fits.is_fitted)), len(segments), fits.first_cause)
    fitted = segments[fits.is_fitted]
    names = _names(segments.source.names, fitted.series(), fitted.starts())
    return Spectra._of(operators, fits.recipe, names, fitted.starts())


def _fit_unaligned_segments(
    systems: list[System],
    names: list[str] | None,
    sizes: tuple[int, int],
    options: FitOptions,
    threads: int,
    progress: bool | None,
) -> Spectra:
    """Each window has coordinates of its own, so they share no work."""
    windows: list[System] = []
    starts = []
    for (recordings, forcing), rate in zip(systems, rates_of(systems, options), strict=True):
        recordings.rates = np.array([rate])
        segments = Segments.of(recordings, *sizes)
        windows += [System(segments[k : k + 1].recordings(), forcing) for k in range(len(segments))]
        starts.append(segments.starts())
    refusals: dict[int, str] = {}
    operators, recipe = fit_unaligned(
        windows, options | {"fs": None}, _fit_recordings, threads, progress, refusals
    )
    lost = sorted(refusals)
    _report_losses(len(lost), len(windows), refusals[lost[0]] if lost else None)
    series = np.delete(np.repeat(np.arange(len(starts)), [len(each) for each in starts]), lost)
    kept = np.delete(np.concatenate(starts), lost)
    return Spectra._of(operators, recipe, _names(names, series, kept), kept)


def _report_losses(lost: int, total: int, first_cause: str | None) -> None:
    if lost == total:
        raise ValueError(f"no window can be fitted: {first_cause}")
    if lost:
        message = f"left out {lost:,} of {total:,} windows; {first_cause}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)


def _names(names: list[str] | None, series: Array, starts: Array) -> list[str] | None:
    if names is None:
        return None
    return [f"{names[k]}@{start}" for k, start in zip(series, starts, strict=True)]

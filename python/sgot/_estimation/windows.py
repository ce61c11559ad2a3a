"""`fit_windows`."""

import warnings
from typing import Any, Unpack

import numpy as np

from sgot._estimation.fitting import _read
from sgot._estimation.forcing import Forcing
from sgot._estimation.options import FitOptions
from sgot._estimation.segment_fits import SegmentFits
from sgot._estimation.segments import Segments
from sgot._recordings.recordings import SHORTEST, read_many, read_one
from sgot._spectrum.spectra import Spectra
from sgot._support import checks
from sgot._support.progress import Progress
from sgot._support.resources import count_threads


def fit_windows(
    x: Any,
    *,
    length: int,
    hop: int | None = None,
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
    recordings, forcing = _read(read_one, "x", x, options)
    segments = Segments.of(recordings, *_checked_sizes(length, hop))
    return _fit_segments(segments, forcing, options, count_threads(threads), progress)


def fit_windows_of_many(
    trajectories: Any,
    *,
    length: int,
    hop: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Spectra:
    """The windows of each series in turn. Those of named series are named ``name@start``."""
    recordings, forcing = _read(read_many, "trajectories", trajectories, options)
    segments = Segments.of(recordings, *_checked_sizes(length, hop))
    return _fit_segments(segments, forcing, options, count_threads(threads), progress)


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
    if lost := int(np.count_nonzero(~fits.is_fitted)):
        if lost == len(segments):
            raise ValueError(f"no window can be fitted: {fits.first_cause}")
        message = f"left out {lost:,} of {len(segments):,} windows; {fits.first_cause}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    fitted = segments[fits.is_fitted]
    return Spectra._of(operators, fits.recipe, _names(fitted), fitted.starts())


def _names(segments: Segments) -> list[str] | None:
    if (names := segments.source.names) is None:
        return None
    places = zip(segments.series().tolist(), segments.starts().tolist(), strict=True)
    return [f"{names[series]}@{start}" for series, start in places]

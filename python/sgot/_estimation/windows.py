"""`fit_windows`."""

import warnings
from collections.abc import Iterator
from typing import Any, Unpack

import numpy as np

from sgot._estimation.fitting import _fit_recordings, _read, plan_batches
from sgot._estimation.forcing import Forcing
from sgot._estimation.options import FitOptions, template_of
from sgot._estimation.segments import Segments
from sgot._estimation.taps import some_of
from sgot._native.core import core
from sgot._recordings.recordings import SHORTEST, read_many, read_one
from sgot._recordings.resampling import choose_rates
from sgot._spectrum.spectra import Spectra
from sgot._support import checks
from sgot._support.progress import Progress
from sgot._support.resources import count_threads

# The embedding is chosen on this many windows, spread over the record.
_WINDOWS_EXAMINED = 256
_VALUES_AT_ONCE = 1 << 21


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
    source, like = segments.source, template_of(options)
    source.rates = choose_rates(source, options.get("fs"), None if like is None else like.fs)
    options = options | {"fs": None}
    recipe = plan_batches(_examples(segments).recordings(), forcing, options, threads).recipe
    repeated: FitOptions = {"like": recipe, "errors": options.get("errors")}
    parts, is_fitted, causes = [], np.ones(len(segments), bool), []

    def fit_range(begin: int, end: int) -> None:
        try:
            cut = segments[begin:end].recordings()
            parts.append(_fit_recordings(cut, forcing, repeated, threads, False)[0])
        except ValueError as error:
            if end - begin == 1:
                is_fitted[begin] = False
                causes.append(str(error))
            else:
                fit_range(begin, (begin + end) // 2)
                fit_range((begin + end) // 2, end)

    with Progress(progress, len(segments), "windows") as bar:
        for begin, end in _ranges(segments, threads):
            fit_range(begin, end)
            bar(end)
    if not parts:
        raise ValueError(f"no window can be fitted: {causes[0]}")
    if causes:
        message = f"{len(causes):,} of {len(segments):,} windows are left out: {causes[0]}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    fitted = segments[is_fitted]
    return Spectra._of(core.join(parts), recipe, _names(fitted), fitted.starts())


def _ranges(segments: Segments, threads: int) -> Iterator[tuple[int, int]]:
    size = max(threads, _VALUES_AT_ONCE // (segments.length * segments.source.channels))
    for run in segments.by_trial():
        for begin in range(run.start, run.stop, size):
            yield begin, min(run.stop, begin + size)


def _examples(segments: Segments) -> Segments:
    """Some of the more complete windows. A gap or a dead sensor must not decide the embedding."""
    present = np.concatenate([_count_present(segments[run]) for run in segments.by_trial()])
    if present.any():
        segments = segments[present >= np.median(present[present > 0])]
    return segments[np.array(some_of(len(segments), _WINDOWS_EXAMINED))]


def _count_present(segments: Segments) -> Any:
    """The finite values in each window of one trial, or 0 if none of them is other than zero."""
    trial = segments.source.trials[segments.trials[0]]
    size = segments.length * trial.shape[1]

    def count(mask: Any) -> Any:
        places, firsts = np.flatnonzero(mask), segments.offsets * trial.shape[1]
        return np.searchsorted(places, firsts + size) - np.searchsorted(places, firsts)

    present = size - count(~np.isfinite(trial))
    return np.where(present > count(trial == 0), present, 0)


def _names(segments: Segments) -> list[str] | None:
    if (names := segments.source.names) is None:
        return None
    places = zip(segments.series().tolist(), segments.starts().tolist(), strict=True)
    return [f"{names[series]}@{start}" for series, start in places]

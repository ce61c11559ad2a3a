"""`fit` and `fit_many`."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

import numpy as np

from sgot._estimation.batches import fit_batches
from sgot._estimation.settings import FitOptions, settle_recipe, template_of
from sgot._recordings import resampling
from sgot._recordings.recordings import Recordings, read_many, read_one
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.resources import count_threads

_FINEST_RESOLUTION = 1e-12


def fit(trajectory: Any, **options: Unpack[FitOptions]) -> Spectrum:
    """The spectrum of the system behind a trajectory.

    The samples are stacked into delay vectors, and each is regressed on the one before by
    reduced-rank regression (Kostic et al. 2022). The data is neither centred nor scaled.

    Parameters
    ----------
    trajectory : (time,) or (time, channels) array or DataFrame, or a list of such trials
        Trailing rows of NaN are padding.
    **options
        `fs`, `window`, `stride`, `rank`, `ridge`, `features`, `like`, `time_axis` and `trials`;
        see `FitOptions`.
    """
    recordings = _read(read_one, "trajectory", trajectory, options)
    return Spectrum._of(*_fit_recordings(recordings, options, 1, False))


def fit_many(
    trajectories: Any,
    *,
    names: Iterable[str] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> Spectra:
    """A spectrum for each series, all with one embedding so that they can be compared.

    Parameters
    ----------
    trajectories : (n, time) or (n, time, channels) array, or a list or dict of series
        Each series is anything that `fit` takes, and their lengths may differ.
    names : optional
        A label for each series; by default the keys of a dict.
    threads, progress
        As for `pairwise`.
    **options
        As for `fit`; see `FitOptions`.
    """
    recordings = _read(read_many, "trajectories", trajectories, options)
    if names is not None:
        recordings.names = list(checks.names(names, len(recordings)))
    fitted = _fit_recordings(recordings, options, count_threads(threads), progress)
    return Spectra._of(*fitted, recordings.names)


def _read(
    reader: Callable[..., Recordings], argument: str, data: Any, options: FitOptions
) -> Recordings:
    checks.keywords(options, FitOptions)
    like = template_of(options)
    channel_names = None if like is None else like.channel_names
    return reader(argument, data, options, channel_names)


def _fit_recordings(
    recordings: Recordings, options: FitOptions, threads: int, progress: bool | None
) -> tuple[Any, Recipe]:
    """The core's collection, and its recipe. The recordings are resampled in place."""
    like = template_of(options)
    rates = resampling.choose_rates(
        recordings, options.get("fs"), None if like is None else like.fs
    )
    rate = float(rates.min()) if like is None else like.fs
    # A computed oscillation carries the rounding of its phase, which grows with its length.
    roundings = np.maximum(8 * recordings.roundings, recordings.longest() * 2.0**-52)
    filter_errors = resampling.bring_to_rate(recordings, rates, rate)
    resolutions = np.maximum(roundings, filter_errors).clip(_FINEST_RESOLUTION)
    recipe = settle_recipe(recordings, rate, options, filter_errors > 0)
    quality = np.stack([resolutions, np.minimum(rates / rate, 1)])
    return fit_batches(recordings, recipe, quality, threads, progress), recipe

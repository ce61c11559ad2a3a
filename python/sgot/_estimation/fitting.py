"""`fit` and `fit_many`."""

from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np

from sgot._estimation.batches import Batches
from sgot._estimation.forcing import Forcing, Reader, read_with_inputs
from sgot._estimation.options import FitOptions, checked_flag, is_aligned, template_of
from sgot._estimation.settings import Clock, needs_one_rate, settle_recipe
from sgot._estimation.systems import read_system, read_systems
from sgot._estimation.unaligned import fit_unaligned
from sgot._recordings import resampling
from sgot._recordings.recordings import Recordings, read_many, read_one
from sgot._spectrum.packed import DT_TOLERANCE
from sgot._spectrum.recipe import Recipe
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.resources import count_threads

_FINEST_RESOLUTION = 1e-12


def fit(trajectory: Any, *, aligned: bool | None = None, **options: Unpack[FitOptions]) -> Spectrum:
    """The spectrum of the system behind a trajectory.

    It finds the modes, and how many there are, whether the record is a free decay, a system that
    noise keeps shaking, or both. Offsets, drifts, spikes and the channels' units do not affect
    them. Read the result with `Spectrum.modes` and `Spectrum.report`.

    Parameters
    ----------
    trajectory : (time,) or (time, channels) array or data frame, or a list of such trials
        NaN marks a missing value.
    aligned : bool
        As for `fit_many`.
    **options
        `fs`, `method`, `inputs`, `band`, `scale`, `errors`, `rank`, `window`, `stride`, `ridge`,
        `features` and `like`, and those that say how to read the data; see `FitOptions`.
    """
    if not is_aligned(aligned, options):
        system = read_system("trajectory", trajectory, options.get("inputs"), options)
        return Spectrum._of(*fit_unaligned([system], options, _fit_recordings, 1, False))
    recordings, forcing = _read(read_one, "trajectory", trajectory, options)
    return Spectrum._of(*_fit_recordings(recordings, forcing, options, 1, False))


def fit_many(
    trajectories: Any,
    *,
    aligned: bool | None = None,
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
    aligned : bool
        False if the series share no coordinates, like two networks or two animals. They may then
        have any numbers of channels, and their spectra keep only what a change of basis leaves
        alone. By default as in `like`, and otherwise True.
    names : optional
        A label for each series; by default the keys of a dict.
    threads, progress
        As for `pairwise`.
    **options
        As for `fit`; see `FitOptions`.
    """
    if not is_aligned(aligned, options):
        systems, keys = read_systems("trajectories", trajectories, options)
        labels = keys if names is None else checks.names(names, len(systems))
        fitted = fit_unaligned(systems, options, _fit_recordings, count_threads(threads), progress)
        return Spectra._of(*fitted, labels)
    recordings, forcing = _read(read_many, "trajectories", trajectories, options)
    if names is not None:
        recordings.names = list(checks.names(names, len(recordings)))
    fitted = _fit_recordings(recordings, forcing, options, count_threads(threads), progress)
    return Spectra._of(*fitted, recordings.names)


def _read(
    reader: Reader, argument: str, data: Any, options: FitOptions
) -> tuple[Recordings, Forcing]:
    checks.keywords(options, FitOptions)
    inputs, like = options.get("inputs"), template_of(options)
    return read_with_inputs(reader, argument, data, inputs, options, like)


def _fit_recordings(
    recordings: Recordings,
    forcing: Forcing,
    options: FitOptions,
    threads: int,
    progress: bool | None,
) -> tuple[Any, Recipe]:
    """The core's collection, and its recipe."""
    batches = plan_batches(recordings, forcing, options, threads)
    return batches.fit(progress), batches.recipe


def plan_batches(
    recordings: Recordings, forcing: Forcing, options: FitOptions, threads: int
) -> Batches:
    """Settles the recipe. The recordings may be resampled in place."""
    like = template_of(options)
    rates = resampling.choose_rates(
        recordings, options.get("fs"), None if like is None else like.fs
    )
    rate = float(rates.min()) if like is None else like.fs
    # A computed oscillation carries the rounding of its phase, which grows with its length.
    resolutions = np.maximum(8 * recordings.roundings, recordings.longest() * 2.0**-52)
    paces, resampled = rates / rate, np.zeros(len(rates), bool)
    paces[np.abs(paces - 1) <= DT_TOLERANCE] = 1
    own_paces = paces
    if (paces != 1).any() and needs_one_rate(recordings, paces, options):
        filter_errors = resampling.bring_to_rate(recordings, rates, rate)
        resolutions, resampled = np.maximum(resolutions, filter_errors), filter_errors > 0
        own_paces = np.ones(len(rates))
    errors = checked_flag("errors", options.get("errors"))
    recipe = settle_recipe(recordings, forcing, Clock(rate, own_paces, resampled), options)
    # The regression needs to know how much of the spectrum upsampling has left without noise.
    paces = paces if recipe.method == "dmd" else own_paces
    quality = np.array([recordings.roundings, np.maximum(resolutions, _FINEST_RESOLUTION), paces])
    return Batches(recordings, recipe, quality, errors, threads)

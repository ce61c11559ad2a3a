"""Fits of series that share no coordinates.

A change of basis leaves only the eigenvalues alone, so a mode's vectors and mass are made from its
eigenvalue. The vectors are its course over a window. Their angle grows quickly with a gap between
slow modes, which a record pins down, and slowly between fast ones, which it does not.
"""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sgot._estimation.components import graded_channels, predictable_components
from sgot._estimation.forcing import Forcing
from sgot._estimation.lifted import fill_gaps
from sgot._estimation.options import (
    FitOptions,
    checked_flag,
    explicit_settings,
    recipe_of,
    require_as_in,
)
from sgot._estimation.systems import System
from sgot._native.packing import pack_modes
from sgot._recordings.recordings import Recordings
from sgot._recordings.resampling import choose_rates
from sgot._spectrum.recipe import Recipe
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.parallel import map_in_threads
from sgot._support.progress import Progress
from sgot._support.resources import serial_blas

# The next four were chosen on simulated linear systems, Lorenz regimes and recurrent networks.
_WINDOW = 32
# A mode weighs s / (1 - 0.9 s), where s is the share of its energy that outlasts a tap.
_LONGEVITY = 0.9
# A state of more components is in full view, and needs no delays. Nor could a record afford them.
_MOST_DELAYED = 16
_DEFAULT_RANK = 32
# What subspace identification affords; it would cut more components down in an arbitrary way.
_SAMPLES_PER_COMPONENT, _ALWAYS_AFFORDED = 32, 8
# The estimator finds no more modes than its states have numbers.
_STATE_SIZE = 64
# Per sample: a mode that decays faster is gone at once, and has no mass.
_FASTEST_DECAY = 18.0
# Per sample: equal eigenvalues are moved this far apart, since they have one course between them.
_SEPARATION = 1e-10
_SERIES_PER_THREAD = 16

# The fit of recordings that share their channels: (recordings, forcing, options, threads, progress)
AlignedFit = Callable[[Recordings, Forcing, FitOptions, int, bool], tuple[Any, Recipe]]


class _Modes(NamedTuple):
    eigenvalues: Array
    findings: Array


def fit_unaligned(
    systems: Sequence[System],
    options: FitOptions,
    fit_aligned: AlignedFit,
    threads: int,
    progress: bool | None,
    refusals: dict[int, str] | None = None,
) -> tuple[Any, Recipe]:
    """The core's collection, and its recipe.

    With `refusals`, a system that cannot be fitted is left out, and the cause is noted there. The
    collection is None if that leaves none.
    """
    checks.keywords(options, FitOptions)
    rates = rates_of(systems, options)
    recipe = _settle_recipe(float(rates.min()), systems[0].forcing, recipe_of(options), options)

    errors = checked_flag("errors", options.get("errors"))

    def fit_one(k: int) -> _Modes | None:
        try:
            return _find_modes(systems[k], float(rates[k]), recipe, errors, fit_aligned)
        except ValueError as error:
            if refusals is None:
                raise
            refusals[k] = str(error)
            return None

    found: list[_Modes | None] = []
    size = _SERIES_PER_THREAD * threads
    with serial_blas(), Progress(progress, len(systems), "series") as bar:
        for start in range(0, len(systems), size):
            found += map_in_threads(fit_one, range(len(systems))[start : start + size], threads)
            bar(len(found))
    fitted = [modes for modes in found if modes is not None]
    return _pack(fitted, recipe) if fitted else None, recipe


def rates_of(systems: Sequence[System], options: FitOptions) -> Array:
    like = recipe_of(options)
    return choose_rates(_together(systems), options.get("fs"), None if like is None else like.fs)


def _together(systems: Sequence[System]) -> Recordings:
    """For their rates and lengths only, since the channels differ."""
    parts = [system.recordings for system in systems]
    return Recordings(
        "trajectories",
        True,
        [trial for part in parts for trial in part.trials],
        np.cumsum([0, *(len(part.trials) for part in parts)]),
        np.concatenate([part.roundings for part in parts]),
        np.concatenate([part.rates for part in parts]),
    )


def _settle_recipe(
    rate: float, forcing: Forcing, like: Recipe | None, options: FitOptions
) -> Recipe:
    if options.get("features") is not None:
        raise ValueError("features cannot be combined with aligned=False, since no map suits all")
    settings = explicit_settings(options)
    settings.pop("scale", None)  # the units never count
    if like is None:
        settings = {"window": _WINDOW, "stride": 1, **settings}
        settings |= {"inputs": forcing.places, "input_names": forcing.names}
        return Recipe(1, fs=rate, aligned=False, **settings)
    require_as_in(like, settings)
    if len(forcing.places) != len(like.inputs):
        raise ValueError(
            f"inputs has {len(forcing.places)} channels, but like had {len(like.inputs)}; with "
            "aligned=False, inputs= must be given again"
        )
    return like


def _find_modes(
    system: System, rate: float, recipe: Recipe, errors: bool, fit_aligned: AlignedFit
) -> _Modes:
    recordings, inputs = _without_gaps(system), len(system.forcing.places)
    trials = recordings.trials
    samples = trials[0] if len(trials) == 1 else np.concatenate(trials)
    outputs, forces = np.hsplit(samples, [samples.shape[1] - inputs])
    ends = np.cumsum(recordings.lengths())
    values, step, _ = predictable_components(outputs, ends)

    most = min(_MOST_DELAYED, max(_ALWAYS_AFFORDED, len(samples) // _SAMPLES_PER_COMPONENT))
    if values.shape[1] > most and recipe.method == "auto" and not inputs:
        modes = _modes_of_step(step, rate, recipe)
        if len(modes.eigenvalues):
            return modes

    values = graded_channels(values[:, :most])
    window = math.ceil(max(_STATE_SIZE, recipe.rank or 0) / values.shape[1])
    if recipe.method == "dmd":
        window = max(1, min(window, int(recordings.lengths().min()) // 4))
    own = dataclasses.replace(
        recipe, aligned=True, channels=values.shape[1], window=window, stride=1
    )
    trials = np.split(np.hstack([values, forces]), ends[:-1])
    reduced = dataclasses.replace(recordings, trials=trials, channel_names=None)
    options: FitOptions = {"fs": rate, "errors": errors, "like": own}
    fitted, _ = fit_aligned(reduced, system.forcing, options, 1, False)
    return _Modes(fitted.eigenvalues(), fitted.findings())


def _without_gaps(system: System) -> Recordings:
    """A table of several systems has empty columns for the units that one of them lacks."""
    recordings = dataclasses.replace(system.recordings)
    if all(np.isfinite(trial).all() for trial in recordings.trials):
        return recordings
    is_used = np.any([~np.isnan(trial).all(axis=0) for trial in recordings.trials], axis=0)
    if not is_used.any():
        raise ValueError(f"{recordings.label(0)} is all NaN")
    is_used[recordings.channels - len(system.forcing.places) :] = True
    for trial in range(len(recordings.trials)):
        recordings.require_finite(trial, allow_missing=True)
    recordings.trials = [trial[:, is_used] for trial in recordings.trials]
    fill_gaps(recordings)
    return recordings


def _modes_of_step(step: Array, rate: float, recipe: Recipe) -> _Modes:
    """The slowest modes of a transition matrix at `rate`, without half of a pair."""
    multipliers = np.linalg.eigvals(step).astype(complex)
    values = rate * np.log(multipliers[np.abs(multipliers) > np.exp(-_FASTEST_DECAY)])
    low, high = recipe.band or (0, np.inf)
    if rate != recipe.fs:  # only what both rates can show counts
        high = min(high, (1 - 1e-9) * min(rate, recipe.fs) / 2)
    frequencies = np.abs(values.imag) / (2 * np.pi)
    values = values[(low <= frequencies) & (frequencies <= high)]
    values = values[np.argsort(-values.real, kind="stable")]
    order, rank = len(values), recipe.rank or _DEFAULT_RANK
    if order > rank:
        values = values[values.real > values[rank].real]
    # In the layout of docs/file-formats.md: subspace identification, with a horizon of 1.
    return _Modes(values, np.array([1, order, 1, order > rank, np.nan, 0, 0, 0, 0, 0], float))


def _pack(found: Sequence[_Modes], recipe: Recipe) -> Any:
    eigenvalues = np.concatenate([_separated(modes.eigenvalues, recipe.fs) for modes in found])
    per_tap = eigenvalues * (recipe.stride / recipe.fs)
    exponents = np.outer(per_tap, np.arange(recipe.window))
    courses = np.exp(exponents - exponents.real.max(axis=1, keepdims=True))
    surviving = np.exp(2 * per_tap.real.clip(-_FASTEST_DECAY, 0))
    masses = surviving / (1 - _LONGEVITY * surviving)
    ranks = np.array([len(modes.eigenvalues) for modes in found])
    sizes = np.array([len(modes.findings) for modes in found])
    findings = np.concatenate([modes.findings for modes in found]), sizes
    steps = np.full(len(found), 1 / recipe.fs)
    return pack_modes(eigenvalues, courses, courses, masses, ranks, steps, findings)


def _separated(eigenvalues: Array, rate: float) -> Array:
    gap = _SEPARATION * rate
    earlier_copies = np.tril(np.abs(eigenvalues[:, None] - eigenvalues) < gap / 100, -1).sum(axis=1)
    return eigenvalues - gap * earlier_copies

"""The recipe that follows from a fit's keywords and its data."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from sgot._estimation.forcing import Forcing
from sgot._estimation.lifted import are_finite, fill_gaps
from sgot._estimation.options import FitOptions, explicit_settings, require_as_in, template_of
from sgot._estimation.taps import LIFTED, LINEAR, default_taps, some_of
from sgot._recordings.options import UNALIGNED_REMEDY
from sgot._recordings.recordings import Recordings
from sgot._spectrum.features import GaussianFeatures, fix_features
from sgot._spectrum.lifting import sample_states
from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array

_DMD_FEATURE_RIDGE = 0.1
# Records of fewer samples are often one gesture or utterance, with no stationary system behind it.
_SHORT = 80
_TRIALS_SCALED = 256


class Clock(NamedTuple):
    """The common rate, and how each series stands to it."""

    rate: float
    paces: Array  # its samples for each at the common rate
    resampled: Array

    def lengths(self, recordings: Recordings) -> Array:
        """Of the trials, in samples at the common rate."""
        lengths = recordings.lengths()
        return lengths if (self.paces == 1).all() else lengths // _of_trials(recordings, self.paces)


def _of_trials(recordings: Recordings, values: Array) -> Array:
    return np.repeat(values, np.diff(recordings.bounds))


def _is_short(recordings: Recordings, lengths: Array) -> bool:
    return _median(np.add.reduceat(lengths, recordings.bounds[:-1])) < _SHORT


def needs_one_rate(recordings: Recordings, paces: Array, options: FitOptions) -> bool:
    """Whether the fit works on windows of samples. Otherwise each series keeps its own rate.

    That is better where it can be done, since a resampling filter leaves modes of its own.
    """
    if (like := template_of(options)) is not None:
        return like.method == "dmd" or like.features is not None or like.is_short
    if options.get("method") == "dmd" or options.get("features") is not None:
        return True
    return _is_short(recordings, recordings.lengths() // _of_trials(recordings, paces))


def settle_recipe(
    recordings: Recordings, forcing: Forcing, clock: Clock, options: FitOptions
) -> Recipe:
    """It also checks the recordings against the result."""
    if (like := template_of(options)) is None:
        recipe = _choose_recipe(recordings, forcing, clock, options)
    else:
        recipe = _repeat_recipe(recordings, forcing, like, options)
    features = options.get("features")
    has_features = features is not None or recipe.features is not None
    _require_compatible(recipe, has_features, bool(options.get("errors")))
    if recipe.method == "dmd":
        _require_whole_trials(recordings, recipe, clock.resampled)
    else:
        if has_features:
            fill_gaps(recordings)
        _require_length(recordings, recipe, clock, has_features, options.get("window"))
    return _with_features(recordings, recipe, features) if has_features else recipe


def _choose_recipe(
    recordings: Recordings, forcing: Forcing, clock: Clock, options: FitOptions
) -> Recipe:
    settings = explicit_settings(options)
    features, channels = options.get("features"), recordings.channels - len(forcing.places)
    regresses = settings.get("method") == "dmd"
    if settings.pop("scale", not regresses and _has_default_bandwidth(features)):
        settings["scales"] = _typical_deviations(recordings, channels)
    if regresses and features is not None:
        settings.setdefault("ridge", _DMD_FEATURE_RIDGE)
    lengths = clock.lengths(recordings)
    settings["is_short"] = not regresses and _is_short(recordings, lengths)
    if "window" not in settings:
        span = _median(lengths) // 4
        # Only the regression needs the window to fit into every trial.
        if regresses or settings["is_short"]:
            span = min(span, int(lengths.min()) - 3)
        if features is not None and not regresses:  # a past and a future window must fit
            span = min(span, (int(recordings.longest().min()) - 3) // 2)
        settings["window"], settings["stride"] = default_taps(
            recordings.trials,
            _of_trials(recordings, clock.paces),
            channels,
            span,
            settings.get("stride"),
            reach=LINEAR if regresses or features is None else LIFTED,
            fastest=settings["band"][1] / clock.rate if "band" in settings else None,
            heeds_ripples=not regresses,
            scales=settings.get("scales"),
        )
    settings.setdefault("stride", 1)
    return Recipe(
        channels,
        fs=clock.rate,
        channel_names=recordings.channel_names,
        inputs=forcing.places,
        input_names=forcing.names,
        **settings,
    )


def _median(counts: Array) -> int:
    return int(counts[0] if len(counts) == 1 else np.median(counts))


def _has_default_bandwidth(features: Any) -> bool:
    """Such a kernel would otherwise see only the channels with the largest numbers."""
    if isinstance(features, GaussianFeatures):
        return features.bandwidth is None
    return isinstance(features, str)


def _typical_deviations(recordings: Recordings, channels: int) -> tuple[float, ...]:
    """For each channel, the median over the trials in which it varies."""
    chosen = some_of(len(recordings.trials), _TRIALS_SCALED)
    deviations = np.sort([_deviations(recordings.trials[k][:, :channels]) for k in chosen], axis=0)
    # The zeros come first, so the median of the others lies between these two places.
    middle = (len(deviations) - 1 + (deviations[:-1] == 0).sum(axis=0)) / 2
    low, high = (
        deviations[way(middle).astype(int), range(channels)] for way in (np.floor, np.ceil)
    )
    return tuple(np.where(high > 0, low / 2 + high / 2, 1.0).tolist())


def _deviations(trial: Array) -> Array:
    """Of each channel's finite values, or 0 if it has none."""
    values = trial.T.astype(np.result_type(trial, float), order="C")
    peaks = np.abs(values).max(axis=1)
    if not peaks.max() < np.inf:
        known = [row[np.isfinite(row)] for row in values]
        return np.array([_deviations(row[:, None])[0] if len(row) else 0.0 for row in known])
    values /= peaks.clip(np.finfo(float).tiny)[:, None]  # so that no square overflows
    values -= values.sum(axis=1, keepdims=True) / len(trial)
    return peaks * np.sqrt(np.einsum("ct,ct->c", values, values.conj()).real / len(trial))


def _repeat_recipe(
    recordings: Recordings, forcing: Forcing, like: Recipe, options: FitOptions
) -> Recipe:
    require_as_in(like, explicit_settings(options))
    if options.get("features") is not None and like.features is None:
        raise ValueError("features is given, but like was fitted without features")
    if len(forcing.places) != len(like.inputs):
        raise ValueError(
            f"inputs has {len(forcing.places)} channels, but like had {len(like.inputs)}"
        )
    if (channels := recordings.channels - len(forcing.places)) != like.channels:
        raise ValueError(
            f"{recordings.label(0)} has {channels} channels, but like was fitted on "
            f"{like.channels}. {UNALIGNED_REMEDY}"
        )
    return like


def _require_compatible(recipe: Recipe, has_features: bool, errors: bool) -> None:
    for name, value in {"inputs": recipe.inputs, "band": recipe.band, "errors": errors}.items():
        if value and recipe.method == "dmd":
            raise ValueError(f"{name} needs the method 'auto', but the method is 'dmd'")
    if recipe.inputs and has_features:
        raise ValueError("inputs and features cannot be combined, since inputs act linearly")
    if recipe.band is not None and recipe.band[0] >= recipe.fs / 2:
        raise ValueError(
            f"band starts at {recipe.band[0]:g}, but a rate of {recipe.fs:g} shows frequencies "
            f"only up to {recipe.fs / 2:g}; is fs right?"
        )


def _too_short(
    recordings: Recordings, series: int, has: str, resampled: Array, needs: str
) -> ValueError:
    after = " after resampling" if resampled[series] else ""
    return ValueError(f"{recordings.label(series)} is too short: it has {has}{after}, and {needs}")


def _require_whole_trials(recordings: Recordings, recipe: Recipe, resampled: Array) -> None:
    """Every trial must hold a step of the state, and every series two."""
    lengths, counts = recordings.lengths(), np.diff(recordings.bounds)
    needed = recipe.span + 1 + np.repeat(counts == 1, counts)
    if (is_short := lengths < needed).any():
        trial = int(is_short.argmax())
        series = recordings.series_of(trial)
        has = f"{'' if counts[series] == 1 else 'a trial of '}{lengths[trial]} samples"
        needs = f"window={recipe.window} with stride={recipe.stride} needs {needed[trial]}"
        raise _too_short(recordings, series, has, resampled, needs)


def _require_length(
    recordings: Recordings, recipe: Recipe, clock: Clock, has_features: bool, window: object
) -> None:
    """The modes do not come from the window, so a series may be shorter than the default one."""
    needed, needs = 2, "a fit needs"
    if has_features or window is not None:
        needed = 2 * recipe.span + 2 if has_features else recipe.span + 1
        needs = f"window={recipe.window} with stride={recipe.stride} needs"
    longest = recordings.longest()
    wanted = np.maximum(2, needed * clock.paces).astype(int) + (np.diff(recordings.bounds) == 1)
    if (is_short := longest < wanted).any():
        series = int(is_short.argmax())
        has = f"{longest[series]} samples in a row"
        raise _too_short(recordings, series, has, clock.resampled, f"{needs} {wanted[series]}")


def _with_features(recordings: Recordings, recipe: Recipe, features: Any) -> Recipe:
    trials = recordings.trials
    if not are_finite(trials):
        for trial in range(len(trials)):
            recordings.require_finite(trial)
    is_stack = isinstance(trials, np.ndarray)
    has_values = np.any(trials, axis=(1, 2)) if is_stack else [trial.any() for trial in trials]
    if (is_zero := ~np.logical_or.reduceat(has_values, recordings.bounds[:-1])).any():
        raise ValueError(f"{recordings.label(int(is_zero.argmax()))} is all zeros")
    is_named = isinstance(features, str) and features == "gaussian"
    if features is None or (is_named and recipe.features and recipe.features.is_builtin):
        return recipe
    fixed = fix_features(features, sample_states(recordings.trials, recipe))
    if recipe.features not in (None, fixed):
        raise ValueError(
            "features is not the map that like was fitted with. Omit it or, if like came from a "
            "file, pass a transformer that was fitted before that collection was"
        )
    return dataclasses.replace(recipe, features=fixed)

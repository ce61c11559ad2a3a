"""The keywords of a fit, and the recipe that follows from them and the data."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sgot._estimation.taps import default_taps
from sgot._recordings.options import ReadOptions
from sgot._recordings.recordings import Recordings
from sgot._spectrum.features import fix_features
from sgot._spectrum.lifting import sample_states
from sgot._spectrum.packed import Packed
from sgot._spectrum.recipe import Recipe
from sgot._support import checks
from sgot._support.aliases import Array

_FEATURE_RIDGE = 0.1
_LARGEST_RIDGE = 1e6


class FitOptions(ReadOptions, total=False):
    """The keywords of `fit` and `fit_many`.

    Attributes
    ----------
    fs : float, or one for each series
        Samples per unit of time. By default it comes from a frame's time stamps or from `like`,
        and is otherwise 1. Series are resampled to the lowest rate among them.
    window : int
        The number of samples in a state. By default a quarter of the median length, at most 100,
        and fewer for short series or many channels.
    stride : int
        The number of samples between a state's taps. By default 1, unless the series are so
        oversampled that the default window would span about a period or less.
    rank : int
        The most modes to fit. By default those above the noise, up to 8.
    ridge : float
        As a share of the states' energy. By default it follows the noise, and is 0 for clean data.
    features : "gaussian", GaussianFeatures, scikit-learn transformer or callable
        A map from (states, dimension) delay vectors to features, for nonlinear systems. A
        transformer that is not fitted yet is fitted on a sample of the delay vectors.
    like : Spectra, Spectrum or Recipe
        Fit exactly as that was fitted, resampling to its rate, so that the results compare.
    """

    fs: ArrayLike | None
    window: int | None
    stride: int | None
    rank: int | None
    ridge: float | None
    features: Any
    like: Packed | Recipe | None


def template_of(options: FitOptions) -> Recipe | None:
    like = options.get("like")
    if like is None or isinstance(like, Recipe):
        return like
    if not isinstance(like, Packed):
        raise TypeError(f"like must be a Spectra, Spectrum or Recipe, not {type(like).__name__}")
    if like.recipe is None:
        raise ValueError("like was not fitted from trajectories, so there is no fit to repeat")
    return like.recipe


def settle_recipe(
    recordings: Recordings, rate: float, options: FitOptions, resampled: Array
) -> Recipe:
    """For recordings that are all at `rate`, and that it checks against the result."""
    if (like := template_of(options)) is None:
        recipe = _choose_recipe(recordings, rate, options)
    else:
        recipe = _repeat_recipe(recordings, like, options)
    _require_length(recordings, recipe, resampled)
    if options.get("features") is None and recipe.features is None:
        return recipe
    return _with_features(recordings, recipe, options.get("features"))


def _explicit(options: FitOptions) -> dict[str, Any]:
    given: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
    checked: dict[str, Any] = {
        key: checks.count(key, given[key]) for key in ("window", "stride", "rank") if key in given
    }
    if "ridge" in given:
        checked["ridge"] = checks.at_least("ridge", given["ridge"], 0)
        if checked["ridge"] > _LARGEST_RIDGE:
            raise ValueError(f"ridge is a share of the data's energy, at most {_LARGEST_RIDGE:g}")
    return checked


def _choose_recipe(recordings: Recordings, rate: float, options: FitOptions) -> Recipe:
    settings = _explicit(options)
    if "window" not in settings:
        settings["window"], settings["stride"] = default_taps(recordings, settings.get("stride"))
    settings.setdefault("stride", 1)
    if options.get("features") is not None:
        settings = {"ridge": _FEATURE_RIDGE} | settings
    fields: dict[str, Any] = {"fs": rate, "channel_names": recordings.channel_names, **settings}
    return Recipe(recordings.channels, **fields)


def _repeat_recipe(recordings: Recordings, like: Recipe, options: FitOptions) -> Recipe:
    for key, value in _explicit(options).items():
        if value != getattr(like, key):
            raise ValueError(f"{key} is {value}, but like was fitted with {getattr(like, key)}")
    if options.get("features") is not None and like.features is None:
        raise ValueError("features is given, but like was fitted without features")
    if recordings.channels != like.channels:
        raise ValueError(
            f"{recordings.label(0)} has {recordings.channels} channels, but like was fitted on "
            f"{like.channels}"
        )
    return like


def _require_length(recordings: Recordings, recipe: Recipe, resampled: Array) -> None:
    """Every trial must hold a step of the state, and every series two."""
    pairs = recordings.lengths() - recipe.span
    alone = np.repeat(np.diff(recordings.bounds) == 1, np.diff(recordings.bounds))
    for trial in np.flatnonzero(pairs < 1 + alone)[:1]:
        series = recordings.series_of(trial)
        raise ValueError(
            f"{recordings.label(series)} is too short: it has {'a trial of ' * (not alone[trial])}"
            f"{pairs[trial] + recipe.span} samples{' after resampling' * bool(resampled[series])}, "
            f"and window={recipe.window} with stride={recipe.stride} needs "
            f"{recipe.span + 1 + alone[trial]}"
        )


def _with_features(recordings: Recordings, recipe: Recipe, features: Any) -> Recipe:
    for trial in range(len(recordings.trials)):
        recordings.require_finite(trial)
    for series, (begin, end) in enumerate(
        zip(recordings.bounds, recordings.bounds[1:], strict=False)
    ):
        if not any(trial.any() for trial in recordings.trials[begin:end]):
            raise ValueError(f"{recordings.label(series)} is all zeros")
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

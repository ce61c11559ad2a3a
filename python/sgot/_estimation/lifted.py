"""Recordings as features, in the form that the default estimator takes them."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sgot._native.core import core
from sgot._native.packing import pack_modes
from sgot._recordings.recordings import Recordings
from sgot._spectrum.features import FourierMap
from sgot._spectrum.lifting import any_complex, lifted_whole, sample_states
from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array
from sgot._support.resources import require_memory

# A series with more values in features than this is first reduced to a few combinations of them,
# of which the core keeps at most 32.
LARGEST_LIFT = 1 << 24
_COMBINATIONS = 48
# This many features may be a whole state without noise, whose faintest part must be kept.
_FEW_FEATURES = 16


class Lifted(NamedTuple):
    trials: list[Array]  # each row holds a state's features, and then its newest sample
    basis: Array | None  # (features, combinations), orthonormal, if they were reduced


def map_for_core(recordings: Recordings, recipe: Recipe) -> FourierMap | None:
    """The Gaussian features that the core computes itself, which is several times faster."""
    function = recipe.features and recipe.features.function
    if recipe.method == "dmd" or not isinstance(function, FourierMap):
        return None
    is_real = len(function.centre) == recipe.channels * recipe.window
    if not is_real or any_complex(recordings.trials) or len(function.phases) <= _FEW_FEATURES:
        return None
    return function


def are_finite(trials: list[Array] | Array) -> bool:
    if isinstance(trials, np.ndarray):
        return bool(np.isfinite(trials).all())
    return all(np.isfinite(trial).all() for trial in trials)


def fill_gaps(recordings: Recordings) -> None:
    """In place. One missing sample would otherwise spoil the features of a whole window."""
    if are_finite(recordings.trials):
        return
    trials: list[Array] = []
    bounds = [0]
    for series, (begin, end) in enumerate(pairwise(recordings.bounds)):
        own = list(recordings.trials[begin:end])
        if not are_finite(own):
            samples, edges = np.concatenate(own), np.cumsum([0, *map(len, own)])
            mend = core.mend_complex if samples.dtype.kind == "c" else core.mend_real
            quality = np.full(3, recordings.roundings[series])
            try:
                values, edges = mend(samples, edges, [0, len(own)], quality)
            except core.BadItem as error:
                raise ValueError(f"{recordings.label(series)} {error.args[2]}") from None
            own = np.split(values.reshape(-1, recordings.channels), edges[1:-1])
        trials += own
        bounds.append(len(trials))
    recordings.trials, recordings.bounds = trials, np.array(bounds)


def lift_series(trials: list[Array], recipe: Recipe, width: int) -> Lifted:
    """Leaves out the trials that are shorter than a window. `width` is the number of features."""
    trials = [trial for trial in trials if len(trial) >= recipe.span]
    states, basis = sum(map(len, trials)), None
    if states * width > LARGEST_LIFT and width > _COMBINATIONS:
        require_memory(
            32 * states * _COMBINATIONS, f"Fitting {states:,} samples with features", "Fit a part."
        )
        basis = _leading_combinations(trials, recipe)
    lifted = []
    for trial in trials:
        features = lifted_whole(trial, recipe, None if basis is None else basis.conj())
        if not np.isfinite(features).all():
            raise ValueError("features gave NaN or inf for a finite state")
        lifted.append(np.hstack([features, trial[recipe.span - 1 :]]))
    return Lifted(lifted, basis)


def _leading_combinations(trials: list[Array], recipe: Recipe) -> Array:
    assert recipe.features is not None
    sample = recipe.features(sample_states(trials, recipe))
    principal = np.linalg.eigh(np.cov(np.nan_to_num(sample.T)))[1][:, -_COMBINATIONS:]
    # The core standardises its channels. Mixed, they have like variances, so that changes nothing.
    mixing = np.linalg.qr(np.random.default_rng(0).standard_normal((_COMBINATIONS,) * 2))[0]
    return principal @ mixing


def in_all_features(fitted: Any, basis: Array) -> Any:
    """The core's collection of one series that was fitted on combinations of its features."""
    sides = fitted.right() @ basis.T, fitted.left() @ basis.T
    findings = fitted.findings(), fitted.findings_sizes()
    return pack_modes(
        fitted.eigenvalues(), *sides, fitted.weights(), fitted.ranks(), fitted.dts(), findings
    )

"""Delay vectors and their features, a bounded piece at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sgot._spectrum.recipe import Recipe
from sgot._support.aliases import Array

_PIECE_STATES = 8192
_SAMPLE_STATES = 4000


def _windows(trial: Array, recipe: Recipe) -> Array:
    """A (states, window, channels) view."""
    return sliding_window_view(trial, recipe.span, axis=0)[:, :, :: recipe.stride].swapaxes(1, 2)


def _flatten(windows: Array, recipe: Recipe) -> Array:
    states = windows.astype(complex if windows.dtype.kind == "c" else float, order="C")
    states = states.reshape(len(windows), -1)
    if recipe.scales is not None:
        states /= np.tile(recipe.scales, recipe.window)
    return states


def any_complex(trials: Sequence[Array] | Array) -> bool:
    if isinstance(trials, np.ndarray):
        return trials.dtype.kind == "c"
    return any(trial.dtype.kind == "c" for trial in trials)


def sample_states(trials: Sequence[Array] | Array, recipe: Recipe) -> Array:
    """Delay vectors drawn evenly from all trials, or all of them if there are few."""
    is_stack = isinstance(trials, np.ndarray)
    lengths = np.full(len(trials), len(trials[0])) if is_stack else np.array([*map(len, trials)])
    counts = (lengths - recipe.span + 1).clip(0)
    ends = np.cumsum(counts)
    chosen = np.arange(min(ends[-1], _SAMPLE_STATES))
    if ends[-1] > _SAMPLE_STATES:
        # A regular grid could fall in step with the series' length or period.
        chosen = np.sort(np.random.default_rng(0).choice(ends[-1], _SAMPLE_STATES, replace=False))
    owners = np.searchsorted(ends, chosen, side="right")
    taps = (chosen - (ends - counts)[owners])[:, None] + np.arange(0, recipe.span, recipe.stride)
    if isinstance(trials, np.ndarray):
        return _flatten(trials[owners[:, None], taps], recipe)
    edges = [0, *(np.flatnonzero(np.diff(owners)) + 1).tolist(), len(owners)]
    windows = np.concatenate([trials[owners[a]][taps[a:b]] for a, b in pairwise(edges)])
    return _flatten(windows.astype(complex) if any_complex(trials) else windows, recipe)


def lifted_pieces(trial: Array, recipe: Recipe) -> Iterator[Array]:
    """The trial's states, or their features. Each piece starts with the last state before it."""
    windows = _windows(trial, recipe)
    size = max(2, min(_PIECE_STATES, (1 << 22) // windows[0].size))
    for start in range(0, max(1, len(windows) - 1), size):
        states = _flatten(windows[start : start + size + 1], recipe)
        yield states if recipe.features is None else recipe.features(states)


def lifted_whole(trial: Array, recipe: Recipe, onto: Array | None = None) -> Array:
    """All of the pieces joined, each multiplied by `onto` first so that they stay small."""
    pieces = (piece if onto is None else piece @ onto for piece in lifted_pieces(trial, recipe))
    return np.concatenate([next(pieces), *(piece[1:] for piece in pieces)])


def lift(trial: Array, recipe: Recipe) -> list[Array]:
    """Trials of features with the same second moments as this trial's.

    A long trial is replaced by the rows of a square root of its joint covariance, each of which is
    a trial of two samples. Memory then stays bounded however long it is.
    """
    pieces = lifted_pieces(trial, recipe)
    first = next(pieces)
    if len(first) == len(trial) - recipe.span + 1:
        return [first]
    if len(trial) < 8 * first.shape[1]:
        return [first, *pieces]

    def moments(features: Array) -> Array:
        joint = np.hstack([features[:-1], features[1:]], dtype=np.result_type(features, float))
        return joint.conj().T @ joint

    total = sum(map(moments, pieces), start=moments(first))
    if not np.isfinite(total).all():
        return [np.full((2, first.shape[1]), np.nan)]
    energies, directions = np.linalg.eigh(total)
    energies[energies < 1e-14 * energies[-1]] = 0
    return list((directions * np.sqrt(energies)).conj().T.reshape(len(total), 2, -1))

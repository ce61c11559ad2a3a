"""Coordinates that a record chooses for itself, whatever basis it was measured in.

They are the combinations of its channels that the sample before predicts best: the canonical
variates between consecutive samples. An invertible mixing of the channels changes only their signs.
Some records are first cut to their principal components, which only a rotation leaves alone.
"""

from typing import NamedTuple

import numpy as np

from sgot._support.aliases import Array

# With more channels than a record affords, chance correlations would drown the real ones.
_SAMPLES_PER_CHANNEL, _MOST_CHANNELS = 8, 256
# So few channels may show a mode only at longer lags, and are all kept.
_FEW_CHANNELS = 4
_LEAST_COMPONENTS = 2
# Directions with a smaller share of the largest variance hold only rounding.
_ROUNDING = 1e-12
# Without noise, a nonlinear system has ever fainter components that echo the strong ones, and all
# are predictable. A record with this many such correlations keeps only those above a faint share.
_MANY, _NEARLY_CERTAIN, _FAINT = 8, 0.99, 1e-3


class Components(NamedTuple):
    values: Array  # (samples, components), uncorrelated and the most predictable first
    step: Array  # the least-squares fit of values[t + 1] = values[t] @ step
    correlations: Array


def predictable_components(samples: Array, ends: Array) -> Components:
    """Of finite (samples, channels) trials that lie end to end, and stop at `ends`."""
    values = _about_mean(samples)
    if not (varies := np.linalg.norm(values, axis=0) > 0).any():
        return Components(np.ones((len(values), 1)), np.ones((1, 1)), np.ones(1))
    values = values if varies.all() else values[:, varies]
    afforded = min(max(_FEW_CHANNELS, len(values) // _SAMPLES_PER_CHANNEL), _MOST_CHANNELS)
    white = _whitened(values) if values.shape[1] <= afforded else None
    if white is None:
        white = _principal_components(values, afforded, _ROUNDING)
    found = _canonical_variates(white, ends)
    if (found.correlations > _NEARLY_CERTAIN).sum() > _MANY:
        return _canonical_variates(_principal_components(values, afforded, _FAINT), ends)
    return found


def graded_channels(components: Array) -> Array:
    """Channels whose principal components are these, roughly, and in this order.

    The estimator may drop the last principal components, which among equal ones would be any.
    """
    count = components.shape[1]
    peaks = components[np.abs(components).argmax(axis=0), np.arange(count)]
    signs = np.exp(1j * np.angle(peaks)) if np.iscomplexobj(peaks) else np.copysign(1, peaks)
    cosines = np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(count) + 0.5) / count)
    return components * (np.linspace(1, 0.5, count) / signs) @ cosines


def _adjoint(matrix: Array) -> Array:
    return matrix.conj().T


def _about_mean(samples: Array) -> Array:
    """At a size that cannot overflow. Taking off the first sample makes a constant exactly zero."""
    values = np.subtract(samples, samples[0], dtype=np.result_type(samples, float))
    values /= np.abs(values).max() or 1
    values -= values.mean(axis=0)
    return values


def _whitened(values: Array) -> Array | None:
    """Uncorrelated combinations of unit energy, or None if the channels are dependent."""
    products = _adjoint(values) @ values
    sizes = np.sqrt(products.diagonal().real)
    variances, directions = np.linalg.eigh(products / sizes / sizes[:, None])
    if variances[0] <= _ROUNDING * variances[-1]:
        return None
    return values @ (directions / np.sqrt(variances) / sizes[:, None])


def _principal_components(values: Array, most: int, least_share: float) -> Array:
    """Each of unit energy."""
    is_wide = values.shape[1] > len(values)
    products = values @ _adjoint(values) if is_wide else _adjoint(values) @ values
    variances, vectors = np.linalg.eigh(products)
    kept = np.flatnonzero(variances > least_share * variances[-1])[-most:]
    return vectors[:, kept] if is_wide else values @ (vectors[:, kept] / np.sqrt(variances[kept]))


def _canonical_variates(white: Array, ends: Array) -> Components:
    """Those whose correlation is above chance."""
    firsts, lasts = white[np.append(0, ends[:-1])], white[ends - 1]
    # The sum over all steps, less those that would join two trials.
    across = _adjoint(white[:-1]) @ white[1:] - _adjoint(lasts[:-1]) @ firsts[1:]
    _, correlations, directions = np.linalg.svd(across)
    count = len(correlations)
    if count > _FEW_CHANNELS:
        # The largest singular value of a square matrix of chance correlations.
        chance = 2 * np.sqrt(count / max(1, len(white) - len(ends)))
        count = max(_LEAST_COMPONENTS, int((correlations > chance).sum()))
    basis = _adjoint(directions[:count])
    before = (1 + _ROUNDING) * np.eye(count) - _adjoint(lasts @ basis) @ (lasts @ basis)
    step = np.linalg.solve(before, _adjoint(basis) @ across @ basis)
    return Components(white @ basis, step, correlations[:count])

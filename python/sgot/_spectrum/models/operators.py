"""Packs a fitted operator, allowing for the rounding of the fit."""

from typing import Any

import numpy as np

from sgot._native.packing import pack
from sgot._spectrum.decomposition import DEFECTIVE, DEFECTIVE_CONDITION
from sgot._support import checks
from sgot._support.aliases import Array

# A fit's rounding grows with the condition of its data, far past an eigensolver's. Eigenvalues
# closer than this share of the largest are one, as are those within a few epsilons of their dtype.
_FIT_ROUNDING = 1e-10
_FEW_EPSILONS = 16
_ALIASES = {"eigenvalues": "model's eigenvalues", "right": "model's modes"}


def from_regression(coefficients: Array, dt: float) -> Any:
    """From the B of ``Y = X B``, which acts on rows."""
    if not np.isfinite(coefficients).all():
        raise ValueError("model has NaN or inf")
    # `decompose` allows only for its own rounding, and would find a repeated eigenvalue defective.
    values, right = np.linalg.eig(coefficients.T)
    if np.linalg.cond(right) > DEFECTIVE_CONDITION:
        raise ValueError(f"model {DEFECTIVE}")
    return from_modes(values, right, dt, left=np.linalg.inv(right).conj().T)


def from_modes(
    values: Array, modes: Array, dt: float, *, left: Array | None = None, discrete: bool = True
) -> Any:
    """A library without left vectors predicts with the pseudo-inverse, which is the dual basis."""
    if len(values) == 0:
        raise ValueError("model has no active modes")
    if not np.isfinite(values).all():
        raise ValueError("model has NaN or inf among its eigenvalues")
    share = max(_FIT_ROUNDING, _FEW_EPSILONS * checks.rounding_of(values.dtype))
    tolerance = share * np.abs(values).max()
    values = _merge_close(values.astype(complex), tolerance)
    if discrete:
        kept = np.abs(values) > tolerance
        if not kept.any():
            raise ValueError("model has only zero multipliers, and so no atoms")
        if left is None and not kept.all():
            # The left vectors are dual to the modes that are dropped as well.
            inverse = np.linalg.pinv(np.where(np.isfinite(modes).all(axis=0), modes, 0), share)
            left = inverse.conj().T
        values = np.log(values[kept]) / dt
        modes, left = modes[:, kept], None if left is None else left[:, kept]
    return pack(values, modes, left, None, dt, batched=False, check=False, aliases=_ALIASES)


def _merge_close(values: Array, tolerance: float) -> Array:
    """Makes repeated eigenvalues exactly equal, and nearly real ones real.

    The vectors of a repeated eigenvalue are arbitrary, and only their span means anything.
    """
    from scipy.sparse.csgraph import connected_components

    links = np.abs(values[:, None] - values) <= tolerance
    labels = connected_components(links, directed=False)[1]
    sums = np.bincount(labels, values.real) + 1j * np.bincount(labels, values.imag)
    means = (sums / np.bincount(labels))[labels]
    return np.where(np.abs(means.imag) <= tolerance, means.real, means)

"""The distances that the paper compares with, on the same spectra and called like `sgot.pairwise`.

The two norms compare the transition matrices ``right diag(exp(eigenvalues dt)) left^H``, or the
generators where no spectrum has a time step.
"""

from typing import Any

import numpy as np

from sgot._distance.batches import pairwise
from sgot._spectrum.packed import DT_TOLERANCE, require_comparable
from sgot._spectrum.spectra import Collection, Spectra, as_collection
from sgot._support.aliases import Array
from sgot._support.parallel import map_in_threads
from sgot._support.resources import count_threads, require_memory, serial_blas

__all__ = ["eigenvalue_transport", "hilbert_schmidt", "operator_norm", "subspace_transport"]

# Below this share of the operators' own norms, a difference found from inner products is redone.
_CANCELLATION = 1e-4
_BLOCK_ENTRIES = 1 << 20


def eigenvalue_transport(X: Collection, Y: Collection | None = None, **keywords: Any) -> Array:
    """Transport of the eigenvalues alone: `sgot.pairwise` at ``eta=1``, with its other keywords.

    Parameters
    ----------
    X, Y : Spectra or list of Spectrum
        Their dimensions may differ, also within a list.

    Returns
    -------
    (len(X), len(Y)) array

    Examples
    --------
    >>> import sgot
    >>> small = sgot.Spectrum.from_generator([[-1.0]])
    >>> large = sgot.Spectrum.from_generator([[-2.0, 1.0], [0.0, -4.0]])
    >>> eigenvalue_transport(small, large)
    array([[2.]])
    """
    return pairwise(X, Y, eta=1.0, **keywords)


def subspace_transport(X: Collection, Y: Collection | None = None, **keywords: Any) -> Array:
    """Transport of the eigenspaces alone: `sgot.pairwise` at ``eta=0``."""
    return pairwise(X, Y, eta=0.0, **keywords)


def hilbert_schmidt(
    X: Collection, Y: Collection | None = None, *, threads: int | None = None
) -> Array:
    """The (len(X), len(Y)) Frobenius norms of the differences between the operators."""
    return _norms_of_differences(X, Y, "fro", threads)


def operator_norm(
    X: Collection, Y: Collection | None = None, *, threads: int | None = None
) -> Array:
    """The (len(X), len(Y)) largest singular values of the differences between the operators."""
    return _norms_of_differences(X, Y, 2, threads)


class _Factors:
    """Each operator as ``images^T conj(duals)``, from (n, rank, dim) arrays padded with zeros."""

    def __init__(self, spectra: Spectra) -> None:
        shape = len(spectra), spectra.ranks.max(initial=0), spectra.dim
        self.images, self.duals = np.zeros(shape, complex), np.zeros(shape, complex)
        for k, item in enumerate(spectra):
            values = item.eigenvalues if item.dt is None else np.exp(item.eigenvalues * item.dt)
            # Orthonormal duals put the operator's whole norm into its images.
            duals, change = np.linalg.qr(item.left)
            self.images[k, : duals.shape[1]] = ((item.right * values) @ change.conj().T).T
            self.duals[k, : duals.shape[1]] = duals.T


def _norms_of_differences(
    X: Collection, Y: Collection | None, order: Any, threads: int | None
) -> Array:
    x = as_collection("X", X)
    y = x if Y is None else as_collection("Y", Y)
    require_comparable("X", x, "Y", y)
    if max(x._dt_range[1], y._dt_range[1]) > min(x._dt_range[0], y._dt_range[0]) * (
        1 + DT_TOLERANCE
    ):
        raise ValueError("the spectra do not share one dt, so their matrices cannot be compared")
    require_memory(8 * len(x) * len(y), "The matrix of distances", "Work on slices of X.")
    out = np.zeros((len(x), len(y)))
    ours = _Factors(x)
    theirs = ours if Y is None else _Factors(y)
    unit = max(np.abs(side.images).max(initial=0) for side in (ours, theirs)) or 1.0
    for side in {ours, theirs}:
        side.images /= unit
    step = max(1, _BLOCK_ENTRIES // max(1, theirs.images[:1].size))

    def fill_row(i: int) -> None:
        for start in range(i + 1 if Y is None else 0, len(y), step):
            block = slice(start, start + step)
            out[i, block] = unit * _norms(
                ours.images[i], ours.duals[i], theirs.images[block], theirs.duals[block], order
            )
            if Y is None:
                out[block, i] = out[i, block]

    with serial_blas():
        map_in_threads(fill_row, range(len(x)), count_threads(threads))
    return out


def _norms(image: Array, dual: Array, images: Array, duals: Array, order: Any) -> Array:
    """The norms of one operator less each of a stack."""
    norms, pending = np.zeros(len(images)), np.ones(len(images), bool)
    if order == "fro":
        flat = (stack.reshape(-1, stack.shape[2]) for stack in (images, duals))
        products = (next(flat) @ image.conj().T) * (next(flat) @ dual.conj().T).conj()
        own = np.linalg.norm(image) ** 2 + np.linalg.norm(images, axis=(1, 2)) ** 2
        squared = own - 2 * products.real.reshape(len(images), -1).sum(axis=1)
        norms, pending = np.sqrt(squared.clip(0)), squared < _CANCELLATION * own

    def triangle(single: Array, stack: Array) -> Any:
        joined = np.hstack([np.broadcast_to(single, (len(stack), *single.shape)), stack])
        return np.linalg.qr(joined.swapaxes(1, 2), mode="r")

    if pending.any():
        small = triangle(image, -images[pending]) @ triangle(dual, duals[pending]).conj().swapaxes(
            1, 2
        )
        norms[pending] = np.linalg.norm(small, order, axis=(1, 2))
    return norms

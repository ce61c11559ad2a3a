"""From a gradient by eigenvalues and eigenvectors to one by their matrix.

A complex gradient is d/d(real part) + i d/d(imaginary part).
"""

import numpy as np

from sgot._support.aliases import Array


def by_matrix(
    eigenvalues: Array,
    right: Array,
    left: Array,
    dt: float | None,
    by_values: Array,
    by_right: Array,
    by_left: Array,
) -> Array:
    """By first-order perturbation theory, for a transition matrix or, without `dt`, a generator.

    `left` is dual to `right`. `by_values` is the gradient by the generator in their basis, so it is
    diagonal but for the blocks of repeated eigenvalues. Within such a block the vectors are only a
    basis, on which the distance does not depend, so their infinite derivatives are left out.
    """
    own_values = eigenvalues if dt is None else np.exp(eigenvalues * dt)
    if dt is not None:
        by_values = by_values / (own_values * dt).conj()
    gaps = (own_values - own_values[:, None]).conj()
    turning = right.conj().T @ by_right - by_left.conj().T @ left
    in_basis = by_values + np.divide(turning, gaps, out=np.zeros_like(gaps), where=gaps != 0)
    gradient = left @ in_basis @ right.conj().T
    if right.shape[1] < len(right):
        # Zero multipliers carry no atom, but the other modes can still turn towards them.
        outside = np.eye(len(right)) - left @ right.conj().T
        gradient += outside @ (by_right / own_values.conj()) @ right.conj().T
        gradient += (left / own_values.conj()) @ by_left.conj().T @ outside
    return gradient


def splitting(pulls: Array, size: int) -> Array:
    """A traceless block that shares out a repeated eigenvalue's gradient among its `size` copies.

    `pulls` are that gradient's parts, one for each eigenvalue that draws on it. With equal shares
    the copies would never part. Conjugate pulls become a rotation, so a real matrix stays real.
    """
    pulls = pulls[pulls != 0]
    if len(pulls) == 0:
        return np.zeros((size, size))
    pulls = pulls[np.lexsort((pulls.real, pulls.imag))]
    shares = pulls[((np.arange(size) + 0.5) * len(pulls) / size).astype(int)] * len(pulls) / size
    shares -= shares.mean()
    turns = (shares.imag - shares.imag[::-1]) / 2
    return np.diag(shares.real) + np.fliplr(np.diag(turns))

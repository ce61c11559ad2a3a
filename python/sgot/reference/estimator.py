"""Delay embedding and reduced-rank regression (Kostic et al. 2022), with sgot's defaults."""

import numpy as np
import scipy.linalg

from sgot._checks import Array


def embed(trajectory: Array, window: int, stride: int = 1) -> Array:
    """One state to a row: `window` samples, oldest first."""
    samples = trajectory.reshape(len(trajectory), -1)
    count = len(samples) - (window - 1) * stride
    return np.hstack([samples[tap * stride : tap * stride + count] for tap in range(window)])


def fit(
    trials: list[Array],
    *,
    window: int,
    stride: int = 1,
    fs: float = 1.0,
    rank: int | None = None,
    ridge: float | None = None,
) -> tuple[Array, Array, Array]:
    """The continuous eigenvalues, and the right and left eigenvectors."""
    states = [embed(trial, window, stride) for trial in trials]
    X, Y = np.vstack([z[:-1] for z in states]), np.vstack([z[1:] for z in states])
    U, s, Vh = np.linalg.svd(X, full_matrices=False)

    kept = int(np.sum(s > 1e-12 * s[0]))
    if rank is None:
        noise_floor = 3 * np.median(s[8:]) if len(s) > 8 else 0
        rank = int(np.clip(np.sum(s > noise_floor), 1, 8))
    rank = min(rank, kept)
    if ridge is None:
        ridge = min(100 * np.sum(s[rank:] ** 2) / np.sum(s**2), 0.01)
        if ridge <= 1e-7:  # clean data: what lies beyond the rank is dropped, not damped
            ridge, kept = 0, rank
    U, s, Vh, penalty = U[:, :kept], s[:kept], Vh[:kept], ridge * np.sum(s**2)

    # B = Cxx^(-1/2) [Cxx^(-1/2) Cxy]_rank in Y = X B, with Cxx = X^H X + penalty.
    whitening = Vh.conj().T / np.sqrt(s**2 + penalty)
    P, t, Qh = np.linalg.svd((X @ whitening).conj().T @ Y, full_matrices=False)
    B = whitening @ (P[:, :rank] * t[:rank]) @ Qh[:rank]
    multipliers, left, right = scipy.linalg.eig(B.T, left=True)
    modes = np.argsort(-np.abs(multipliers), kind="stable")[:rank]
    left, right = left[:, modes], right[:, modes]

    # The ridge picks the eigenvectors; each multiplier is then refitted without it.
    now, following = X @ left.conj(), Y @ left.conj()
    multipliers = np.sum(now.conj() * following, axis=0) / np.sum(np.abs(now) ** 2, axis=0)
    return np.log(multipliers.astype(complex)) * fs, right, left

"""Delay embedding and reduced-rank regression (Kostic et al. 2022), with sgot's defaults."""

import numpy as np
import scipy.linalg

from sgot._support.aliases import Array


def embed(trajectory: Array, window: int, stride: int = 1) -> Array:
    """One state to a row: `window` samples, oldest first."""
    samples = trajectory.reshape(len(trajectory), -1)
    count = len(samples) - (window - 1) * stride
    return np.hstack([samples[tap * stride : tap * stride + count] for tap in range(window)])


def default_ridge(s: Array, rank: int, noise: float, stride: int) -> float:
    """From the singular values of the states, as a share of their energy."""
    shares = s**2 / np.sum(s**2)
    residual = np.sum(shares[rank:])
    if residual <= 1e-9:
        return 0
    strong = min(100 * residual, 0.01)
    if noise == 0:
        return strong
    gentle = min(strong, 0.01 * shares[rank - 1] / stride)  # for when all that is left is noise
    margin = 3 if len(s) >= 32 else 2
    return gentle * (strong / gentle) ** np.interp(
        s[rank] / noise, [2 / 3 * margin, margin], [0, 1]
    )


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
    noise = np.median(s[8:]) if len(s) > 8 else 0
    rank = min(kept, rank or int(np.clip(np.sum(s > 3 * noise), 1, 8)))
    if ridge is None:
        ridge = default_ridge(s, rank, noise, stride)
        kept = kept if ridge else rank  # what clean data has beyond the rank is dropped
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

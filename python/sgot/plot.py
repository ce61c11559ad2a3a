"""Pictures of spectra and distances. Each function draws on `ax` or new axes, and returns them."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sgot._distance.match import Match
from sgot._spectrum.spectra import Collection, as_collection
from sgot._support import checks
from sgot._support.aliases import Array

__all__ = ["distance_matrix", "embedding", "matching", "spectrum"]

_LARGEST_LEGEND = 20


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _as_text(label: object) -> str:
    """Keeps matplotlib from reading a user's label as mathematics."""
    return str(label).replace("$", r"\$")


def _frequency_decay_plane(ax: Axes | None) -> Axes:
    ax = _axes(ax)
    ax.axhline(0, color="0.85", linewidth=0.8, zorder=0)
    ax.set(xlabel="frequency", ylabel="decay rate")
    return ax


def spectrum(spectra: Collection, *, ax: Axes | None = None, **style: Any) -> Axes:
    """The atoms of one spectrum or many in the frequency-decay plane, with area showing mass.

    `style` goes to `Axes.scatter`.
    """
    members = as_collection("spectra", spectra)
    values, masses, _ = members._operators.atoms()
    ax = _frequency_decay_plane(ax)
    area = 400 / max(1, len(members)) ** 0.4
    defaults = {"s": area * masses, "alpha": 0.9 if len(members) == 1 else 0.5}
    ax.scatter(values.imag / (2 * np.pi), -values.real, **(defaults | style))
    return ax


def matching(match: Match, *, ax: Axes | None = None, labels: tuple[str, str] = ("a", "b")) -> Axes:
    """The result of `sgot.match`: both spectra, and a line for each link, as thick as its mass."""
    if not isinstance(match, Match):
        raise TypeError(f"match must come from sgot.match, not be {type(match).__name__}")
    ax = _frequency_decay_plane(ax)
    frequencies = np.stack([match.source_frequency, match.target_frequency])
    decays = np.stack([match.source_decay, match.target_decay])
    for k, mass in enumerate(match.mass):
        width = 3 * mass / match.mass.max()
        ax.plot(frequencies[:, k], decays[:, k], color="0.6", linewidth=width, zorder=1)
    for side, marker in enumerate("os"):
        ax.scatter(frequencies[side], decays[side], 60, marker=marker, label=_as_text(labels[side]))
    ax.set_title(f"distance {match.distance:.3g}")
    ax.legend()
    return ax


def _check_matrix(distances: ArrayLike, labels: ArrayLike | None, *, square: bool) -> Array:
    matrix = checks.numeric_array("distances", distances, real=True)
    if matrix.ndim != 2 or (square and matrix.shape[0] != matrix.shape[1]):
        raise ValueError(f"distances has shape {matrix.shape}, but must be (n, n)")
    if labels is not None and np.shape(labels) != matrix.shape[:1]:
        raise ValueError(f"labels has shape {np.shape(labels)} for {len(matrix)} systems")
    return matrix


def distance_matrix(
    distances: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The result of `sgot.pairwise` as an image, with the systems grouped by `labels` if given.

    `style` goes to `Axes.imshow`.
    """
    matrix = _check_matrix(distances, labels, square=labels is not None)
    ax = _axes(ax)
    if labels is not None:
        order = np.argsort(np.asarray(labels), kind="stable")
        matrix = matrix[np.ix_(order, order)]
        names, counts = np.unique(np.asarray(labels), return_counts=True)
        centres, texts = np.cumsum(counts) - (counts + 1) / 2, list(map(_as_text, names))
        ax.set_xticks(centres, texts, rotation=30, horizontalalignment="right")
        ax.set_yticks(centres, texts)
    ax.figure.colorbar(ax.imshow(matrix, **style), ax=ax, label="distance", shrink=0.85)
    return ax


def embedding(
    distances: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The systems as points in a plane, by classical multidimensional scaling of their distances.

    `style` goes to `Axes.scatter`.
    """
    points = _classical_scaling(_check_matrix(distances, labels, square=True))
    ax = _axes(ax)
    style = {"s": 18, "alpha": 0.8} | style
    if labels is None:
        ax.scatter(*points.T, **style)
    else:
        names = np.unique(np.asarray(labels))
        marks = [ax.scatter(*points[np.asarray(labels) == name].T, **style) for name in names]
        if len(names) <= _LARGEST_LEGEND:
            ax.legend(marks, list(map(_as_text, names)))
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xlabel="first coordinate", ylabel="second coordinate")
    return ax


def _classical_scaling(distances: Array) -> Array:
    from scipy.sparse.linalg import eigsh

    if len(distances) < 3 or not np.isfinite(distances).all():
        raise ValueError("distances must be finite and between at least three systems")
    if not distances.any():
        return np.zeros((len(distances), 2))
    gram = -0.5 * distances.astype(float) ** 2
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    start = np.random.default_rng(0).standard_normal(len(gram))
    values, vectors = eigsh(gram, k=2, which="LA", v0=start)
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]

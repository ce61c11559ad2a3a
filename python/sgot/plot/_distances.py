"""A matrix of distances, as an image or as points in a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sgot._support import checks
from sgot._support.aliases import Array
from sgot.plot._canvas import as_text, axes_or_new

_LARGEST_LEGEND = 20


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
    ax = axes_or_new(ax)
    if labels is not None:
        order = np.argsort(np.asarray(labels), kind="stable")
        matrix = matrix[np.ix_(order, order)]
        names, counts = np.unique(np.asarray(labels), return_counts=True)
        centres, texts = np.cumsum(counts) - (counts + 1) / 2, list(map(as_text, names))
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
    ax = axes_or_new(ax)
    style = {"s": 18, "alpha": 0.8} | style
    if labels is None:
        ax.scatter(*points.T, **style)
    else:
        names = np.unique(np.asarray(labels))
        marks = [ax.scatter(*points[np.asarray(labels) == name].T, **style) for name in names]
        if len(names) <= _LARGEST_LEGEND:
            ax.legend(marks, list(map(as_text, names)))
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

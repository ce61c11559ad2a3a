"""A matrix of distances, as an image or as points in a plane."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from sgot._support import checks
from sgot._support.aliases import Array
from sgot.plot._canvas import as_text, axes_or_new, check_labels, scatter_groups, spelled

# Ticks are at least this share of an axis apart, so that their texts do not run together.
_LEAST_TICK_GAP = 1 / 14
# The whole variance takes every eigenvalue, in cubic time. Past this many systems it is estimated.
_MOST_DECOMPOSED = 1500
# In points squared. Past this many systems the points shrink.
_AREA, _CROWD = 18, 500


def _check_matrix(distances: ArrayLike, *, square: bool) -> Array:
    matrix = checks.numeric_array("distances", distances, real=True)
    if matrix.ndim != 2 or (square and matrix.shape[0] != matrix.shape[1]):
        raise ValueError(f"distances has shape {matrix.shape}, but must be (n, n)")
    return matrix


def distance_matrix(
    distances: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The result of `sgot.pairwise` as an image.

    Parameters
    ----------
    distances : (n, n) array, or (n, m) without labels
    labels : one for each system, optional
        The systems are sorted by these, and lines part the groups.
    ax : Axes, optional
    **style
        For `Axes.imshow`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import sgot
    >>> data = sgot.datasets.oscillators(5)
    >>> ax = sgot.plot.distance_matrix(sgot.pairwise(sgot.fit_many(data.series)), data.labels)
    """
    matrix = _check_matrix(distances, square=labels is not None)
    names = None if labels is None else check_labels(labels, len(matrix))
    ax = axes_or_new(ax)
    if names is None:
        ax.set(xlabel="system", ylabel="system")
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    else:
        order = np.argsort(names, kind="stable")
        matrix = matrix[np.ix_(order, order)]
        _mark_groups(ax, *np.unique(names, return_counts=True))
    shape: Any = {"aspect": "equal" if matrix.shape[0] == matrix.shape[1] else "auto"}
    ax.figure.colorbar(ax.imshow(matrix, **(shape | style)), ax=ax, label="distance", shrink=0.85)
    return ax


def _mark_groups(ax: Axes, names: Array, counts: Array) -> None:
    ends = np.cumsum(counts)
    centres = ends - (counts + 1) / 2
    shown = [0]
    for group, centre in enumerate(centres):
        if centre - centres[shown[-1]] >= _LEAST_TICK_GAP * ends[-1]:
            shown.append(group)
    texts = [
        f"{name:.4g}" if names.dtype.kind == "f" else as_text(name)
        for name in spelled(names[shown])
    ]
    ax.set_xticks(centres[shown], texts, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_yticks(centres[shown], texts)
    if len(shown) == len(names) < ends[-1]:
        for end in ends[:-1]:
            ax.axhline(end - 0.5, color="white", linewidth=0.8)
            ax.axvline(end - 0.5, color="white", linewidth=0.8)


def embedding(
    distances: ArrayLike, labels: ArrayLike | None = None, *, ax: Axes | None = None, **style: Any
) -> Axes:
    """The systems as points in a plane, by classical multidimensional scaling of their distances.

    Each axis says what share of the variance it explains: its eigenvalue over the sum of the
    positive ones. Past 1,500 systems that sum is estimated from 1,500 of them.

    Parameters
    ----------
    distances : (n, n) array
    labels : one for each system, optional
        Classes get a colour each and a legend. Many numbers or dates get a colour bar.
    ax : Axes, optional
    **style
        For `Axes.scatter`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> import sgot
    >>> ax = sgot.plot.embedding([[0, 1, 3], [1, 0, 2], [3, 2, 0]], ["a", "b", "c"])
    >>> ax.get_xlabel()
    'coordinate 1 (100% of the variance)'
    """
    matrix = _check_matrix(distances, square=True)
    names = None if labels is None else check_labels(labels, len(matrix))
    points, shares = _classical_scaling(matrix)
    ax = axes_or_new(ax)
    defaults = {"s": _AREA * min(1, _CROWD / len(points)) ** 0.5, "alpha": 0.8}
    scatter_groups(ax, points[:, 0], points[:, 1], names, defaults | style)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(f"coordinate 1 ({shares[0]:.0%} of the variance)")
    ax.set_ylabel(f"coordinate 2 ({shares[1]:.0%} of the variance)")
    return ax


def _classical_scaling(distances: Array) -> tuple[Array, Array]:
    """(n, 2) points, and the share of the variance along each axis."""
    from scipy.sparse.linalg import eigsh

    count = len(distances)
    if count < 3 or not np.isfinite(distances).all():
        raise ValueError("distances must be finite and between at least three systems")
    if not distances.any():
        return np.zeros((count, 2)), np.zeros(2)
    random = np.random.default_rng(0)
    values, vectors = eigsh(_gram(distances), k=2, which="LA", v0=random.standard_normal(count))
    values, vectors = values[::-1].clip(0), vectors[:, ::-1]
    sample = random.permutation(count)[:_MOST_DECOMPOSED]
    spectrum = np.linalg.eigvalsh(_gram(distances[np.ix_(sample, sample)]))
    total = max(spectrum.clip(0).sum() * count / len(sample), values.sum())
    return vectors * np.sqrt(values), values / total


def _gram(distances: Array) -> Array:
    gram = np.square(distances, dtype=float)
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    gram *= -0.5
    return gram

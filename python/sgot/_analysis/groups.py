"""`group_test`: whether groups of systems differ, by permutations of their labels."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sgot._analysis.relabelling import Design, encode
from sgot._distance.batches import pairwise
from sgot._distance.options import Options
from sgot._spectrum.spectra import Collection, Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import require_memory

_LABELS_AT_ONCE = 1 << 20
# Sums that differ by less than this share of the total are equal but for rounding.
_TIE = 1e-12
# A matrix that was stored in single precision may be this far from symmetric.
_ASYMMETRY = 1e-5


@dataclass(frozen=True)
class GroupTest:
    """The result of `group_test`.

    Attributes
    ----------
    statistic : float
        The pseudo-F ratio of the spread between groups to that within them. It is near 1 if
        independent systems do not differ by group.
    pvalue : float
        The share of labellings, the true one among them, that separate the groups at least as well.
    r_squared : float
        The share of the sum of squared distances that the groups explain, from 0 to 1. With
        `subjects`, it is a share of the spread between subjects, or within them in a paired test.
    permutations : int
        The number of shuffled labellings that were tried.
    """

    statistic: float
    pvalue: float
    r_squared: float
    permutations: int


def group_test(
    spectra: Collection | ArrayLike,
    labels: ArrayLike,
    *,
    subjects: ArrayLike | None = None,
    permutations: int = 9999,
    random_state: int | np.random.Generator | None = 0,
    threads: int | None = None,
    **options: Unpack[Options],
) -> GroupTest:
    """Test whether groups of systems differ, by permutational analysis of variance (PERMANOVA).

    Parameters
    ----------
    spectra : Spectra, list of Spectrum, or array
        The n systems, or their distances as an (n, n) matrix or in SciPy's condensed form.
    labels : (n,) array
        The group of each system, as numbers or strings.
    subjects : (n,) array, optional
        The person, machine or recording that each system comes from. Give it whenever one yields
        several, since those are not independent. A subject's systems with one label then count
        as one, at their mean. If each subject has one label, subjects are shuffled among the
        groups. Otherwise each is compared with itself, as in a paired test.
    permutations : int
        The number of shuffles. The least possible p-value is ``1 / (permutations + 1)``.
    random_state : int, Generator or None
        Seeds the shuffles.
    threads, **options
        As for `pairwise`.

    Returns
    -------
    GroupTest
        With `statistic`, `pvalue` and the effect size `r_squared`.

    Examples
    --------
    >>> import numpy as np, sgot
    >>> time, noise = np.arange(200), np.random.default_rng(0).normal(0, 0.1, (20, 200))
    >>> series = np.sin(np.outer([0.50] * 10 + [0.52] * 10, time)) + noise
    >>> result = sgot.group_test(sgot.fit_many(series), ["before"] * 10 + ["after"] * 10)
    >>> result.pvalue < 0.001, result.r_squared > 0.9
    (True, True)
    """
    permutations = checks.count("permutations", permutations)
    random = np.random.default_rng(random_state)
    data: Any = list(spectra) if isinstance(spectra, Iterator) else spectra
    is_fitted = _holds_spectra(data)
    if not is_fitted:
        data = _checked_matrix(data, options)
    size = len(data)
    groups = encode("labels", labels, size)
    design = Design.of(groups, None if subjects is None else encode("subjects", subjects, size))
    contrasts = design.contrasts()
    degrees_within = len(design.groups) - len(np.unique(design.blocks)) - len(contrasts)
    if degrees_within < 1:
        kind = "systems" if subjects is None else "subjects"
        raise ValueError(
            f"there are too few {kind} for these labels: nothing shows how much a group varies"
        )
    if np.asarray(options.get("eta")).ndim > 0:
        raise TypeError("eta must be one number here, not a sequence")
    require_memory(32 * size**2, f"Testing {size:,} systems", "Test a sample of them.")

    products = _products(pairwise(data, threads=threads, **options) if is_fitted else data, design)
    total = np.trace(products)
    if total <= _TIE:
        return GroupTest(0.0, 1.0, 0.0, permutations)
    between = _between_groups(products, contrasts, design.groups[None])[0]
    as_large = 1
    step = max(1, _LABELS_AT_ONCE // len(products))
    for done in range(0, permutations, step):
        shuffles = design.shuffled(min(step, permutations - done), random)
        sums = _between_groups(products, contrasts, shuffles)
        as_large += int((sums >= between - _TIE * total).sum())
    ratio = between / (total - between) if total - between > _TIE * total else np.inf
    return GroupTest(
        statistic=float(ratio * degrees_within / len(contrasts)),
        pvalue=as_large / (permutations + 1),
        r_squared=float(np.clip(between / total, 0, 1)),
        permutations=permutations,
    )


def _holds_spectra(value: Any) -> bool:
    if isinstance(value, Spectrum):
        raise TypeError("spectra is one Spectrum, but a test needs several; see sgot.fit_many")
    if isinstance(value, list | tuple):
        return any(isinstance(item, Spectrum) for item in value)
    return isinstance(value, Spectra)


def _checked_matrix(distances: Any, options: Options) -> Array:
    """A copy in double precision."""
    from scipy.spatial.distance import is_valid_y, squareform

    if options:
        raise TypeError(f"{next(iter(options))} is given, but spectra already holds distances")
    matrix = checks.numeric_array("spectra", distances, real=True).astype(float)
    if matrix.ndim == 1 and is_valid_y(matrix):
        matrix = squareform(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(
            f"spectra has shape {matrix.shape}, but distances must be (n, n) or condensed; fit "
            "series with sgot.fit_many first"
        )
    if (is_bad := ~np.isfinite(matrix) | (matrix < 0)).any():
        row, column = np.argwhere(is_bad)[0]
        raise ValueError(f"spectra[{row}, {column}] is {matrix[row, column]}, which is no distance")
    allowed = _ASYMMETRY * matrix.max()
    if np.diag(matrix).max() > allowed or (matrix - matrix.T).max() > allowed:
        raise ValueError("spectra must be symmetric with a zero diagonal, if it holds distances")
    return matrix


def _products(distances: Array, design: Design) -> Array:
    """The inner products of the units, were the systems points at these distances (Gower 1966).

    `distances` is overwritten, and the result has an arbitrary scale.
    """
    distances /= distances.max() or 1
    distances *= distances
    distances *= -0.5
    return design.unit_means(design.unit_means(distances).T)


def _between_groups(products: Array, contrasts: Array, labellings: Array) -> Array:
    """The sum of squares between the groups, for each row of labels of the units."""
    sums = np.zeros(len(labellings))
    for contrast in contrasts:
        scores = contrast[labellings]
        sums += np.einsum("ij,ij->i", scores @ products, scores)
    return sums

"""The distance, costs and angles between two spectra."""

from typing import Unpack

import numpy as np

from sgot._distance import transport
from sgot._distance.batches import atom_costs
from sgot._distance.options import Options, compiled, metric_between, uses_shortcuts
from sgot._distance.sides import as_pair
from sgot._native.core import core
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array


def distance(
    a: Spectrum, b: Spectrum, *, solver: str = "auto", **options: Unpack[Options]
) -> float:
    """The Spectral-Grassmann optimal transport distance between two systems.

    It is ``(min over plans P of sum P c^p)^(1/p)``, where the cost between two atoms is
    ``c = (eta |lambda - lambda'|^q + (1 - eta) dG^q)^(1/q)`` (Germain et al., arXiv:2509.24920).

    Parameters
    ----------
    a, b : Spectrum
    solver : {"auto", "pot"}
        "auto" settles small problems exactly in the core; "pot" sends every one to POT.
    **options
        `eta`, `p`, `q`, `grassmann` and `eigen_scaling`; see `Options`.
    """
    a, b = as_pair(a, b, options)
    metric = metric_between("a", a, "b", b, options)
    return core.distance(
        a._operators, b._operators, compiled(metric), transport.distances, uses_shortcuts(solver)
    )


def cost_matrix(a: Spectrum, b: Spectrum, **options: Unpack[Options]) -> Array:
    """The (atoms of a, atoms of b) costs ``c^p``. See `Options` for the keywords.

    Atoms keep the order of the eigenvalues. A repeated eigenvalue is one atom, and the second
    halves of negative multipliers come last.
    """
    a, b = as_pair(a, b, options)
    metric = metric_between("a", a, "b", b, options)
    return atom_costs(a._operators, b._operators, metric)[0, 0]


def principal_angles(a: Spectrum, b: Spectrum) -> Array:
    """The (atoms of a, atoms of b) angles in radians: ``cos(theta) = |<r, r'>| |<l, l'>|``.

    If an eigenvalue is repeated, a third axis lists in ascending order the ``max(m, m')^2`` angles
    between atoms of multiplicities m and m', padded with NaN.
    """
    geodesics = cost_matrix(a, b, eta=0.0, grassmann="geodesic")
    multiplicities = np.maximum.outer(a._atoms().multiplicities, b._atoms().multiplicities)
    if multiplicities.max() == 1:
        return geodesics
    angles = np.full((*geodesics.shape, multiplicities.max() ** 2), np.nan)
    angles[..., 0] = geodesics
    for i, j in np.argwhere(multiplicities > 1):
        found = core.atom_angles(a._operators, i, b._operators, j)
        angles[i, j, : len(found)] = sorted(found)
    return angles

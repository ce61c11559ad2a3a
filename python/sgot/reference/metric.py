"""Theorem 1 of Germain et al., arXiv:2509.24920."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import ot

from sgot._support.aliases import Array

SQUARED_SHARE: dict[str, Callable[[Array], Array]] = {
    "chordal": lambda theta: np.sin(theta) ** 2,
    "geodesic": lambda theta: theta**2,
    "procrustes": lambda theta: 4 * np.sin(theta / 2) ** 2,
    "martin": lambda theta: -np.log(np.maximum(np.cos(theta) ** 2, 1e-12)),
}


class Atom(NamedTuple):
    eigenvalue: complex
    right: Array  # orthonormal columns
    left: Array
    mass: float


def measure(
    eigenvalues: Array,
    right: Array,
    left: Array,
    weights: Array | None = None,
    dt: float | None = None,
) -> list[Atom]:
    """One atom for each distinct eigenvalue, and a second for each negative multiplier."""
    masses = np.ones(len(eigenvalues)) if weights is None else np.asarray(weights)
    atoms, second_halves = [], []
    for value in dict.fromkeys(np.asarray(eigenvalues, complex)):
        same = eigenvalues == value
        bases = (np.linalg.qr(side[:, same])[0] for side in (right, left))
        atom = Atom(value, next(bases), next(bases), masses[same].sum() / masses.sum())
        if dt is not None and np.isclose(abs(value.imag) * dt, np.pi, rtol=1e-15, atol=0):
            atom = atom._replace(eigenvalue=value.real + 1j * np.pi / dt, mass=atom.mass / 2)
            second_halves.append(atom._replace(eigenvalue=atom.eigenvalue.conjugate()))
        atoms.append(atom)
    return atoms + second_halves


def principal_angles(a: Atom, b: Atom) -> Array:
    """The right and left cosines multiply pairwise, and the missing angles are right angles."""
    right = np.linalg.svd(a.right.conj().T @ b.right, compute_uv=False)
    left = np.linalg.svd(a.left.conj().T @ b.left, compute_uv=False)
    missing = abs(a.right.shape[1] ** 2 - b.right.shape[1] ** 2)
    return np.arccos(np.append(np.outer(right, left), np.zeros(missing)).clip(0, 1))


def cost_matrix(
    a: list[Atom],
    b: list[Atom],
    *,
    eta: float = 0.5,
    p: float = 1,
    q: float = 1,
    grassmann: str = "chordal",
    eigen_scaling: tuple[float, float] = (1, 1),
) -> Array:
    def cost(x: Atom, y: Atom) -> float:
        gap = x.eigenvalue - y.eigenvalue
        eigenvalue_term = np.hypot(eigen_scaling[0] * gap.real, eigen_scaling[1] * gap.imag)
        subspace_term = np.sqrt(SQUARED_SHARE[grassmann](principal_angles(x, y)).sum())
        return (eta * eigenvalue_term**q + (1 - eta) * subspace_term**q) ** (1 / q)

    return np.array([[cost(x, y) ** p for y in b] for x in a])


def distance(a: list[Atom], b: list[Atom], *, p: float = 1, **options: Any) -> float:
    masses = (np.array([atom.mass for atom in side]) for side in (a, b))
    return float(ot.emd2(*masses, cost_matrix(a, b, p=p, **options)) ** (1 / p))

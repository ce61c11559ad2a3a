"""One round of a barycenter: moving its eigenvalues and vectors under fixed plans."""

from typing import Any

import numpy as np

from sgot._distance.options import Metric
from sgot._distance.plans import Plans, differentiate
from sgot._native.packing import pack
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array

_DESCENT_STEPS = 10


class Descent:
    """Lowers the cost of fixed plans, in coordinates where every point is a valid system.

    A point stacks the eigenvalues, the right vectors R and some vectors K, of which the left ones
    are ``K (R^H K)^-1``. For a real system it is first projected onto its conjugate-symmetric part.
    """

    def __init__(
        self,
        current: Spectrum,
        members: Spectra,
        shares: Array,
        metric: Metric,
        plans: Plans,
        level: float,
        is_real: bool,
    ) -> None:
        self.current, self.members, self.metric = current, members._operators, metric
        self.ends, self.masses = plans.ends, plans.masses * shares[plans.pairs]
        self.level = level
        self.conjugation = current._conjugation() if is_real else None
        self.nyquist = current._at_nyquist()
        self.weights = current._operators.weights()
        self.atom_count = len(current._atoms().masses)
        self.values = self._mean_eigenvalues() if metric.p == metric.q == 2 else current.eigenvalues
        # In these units, a step in any coordinate changes the cost about equally.
        self.value_unit = level / (metric.blends[0][0] or np.inf)
        self.vector_unit = min(level, 1.0) * (metric.blends[0][1] > 0)
        left = current.left
        same = current.eigenvalues[:, None] == current.eigenvalues
        self.sides = np.stack(
            [current.right, left / np.sqrt(np.sum(np.abs(left) ** 2, axis=0) @ same)]
        )

    def _mean_eigenvalues(self) -> Array:
        atoms, values = self.current._atoms().eigenvalues, self.current.eigenvalues
        counts = self.members.atom_counts()
        targets = self.members.atoms()[0][
            (np.cumsum(counts) - counts)[self.ends[:, 2]] + self.ends[:, 3]
        ]
        sources = atoms[self.ends[:, 1]]
        # Both halves of a negative multiplier pull on its one eigenvalue.
        feeds = (sources == values[:, None]) | (
            self.nyquist[:, None] & (sources.conj() == values[:, None])
        )
        totals = feeds @ self.masses
        shifts = feeds @ (self.masses * (targets - sources)) / np.where(totals, totals, 1)
        shifts = self._project_values(shifts)
        # Means that coincide would merge into one atom, to which the plans do not apply.
        means = values + shifts
        meet = np.isclose(means[:, None], means, rtol=1e-12, atol=0) & (values[:, None] != values)
        return values + shifts * (1 - 1e-9) if meet.any() else means

    def _project_values(self, shifts: Array) -> Array:
        shifts = np.where(self.nyquist, shifts.real, shifts)
        if self.conjugation is None:
            return shifts
        values = self.current.eigenvalues
        partners = np.argmax(np.abs(self.conjugation), axis=0)
        shifts = (shifts + shifts[partners].conj()) / 2
        return np.where(values.imag == 0, shifts.real, shifts)

    def _project_sides(self, sides: Array) -> Array:
        if self.conjugation is None:
            return sides
        return (sides + (sides @ self.conjugation).conj()) / 2

    def _system(self, point: Array) -> tuple[Any, Array, Array, Array]:
        """The packed system, its right and left vectors, and ``(R^H K)^-1``."""
        steps = point.view(complex)
        values = self.values + self.value_unit * self._project_values(steps[: len(self.values)])
        moves = self.vector_unit * steps[len(self.values) :].reshape(self.sides.shape)
        right, free = self._project_sides(self.sides + moves)
        inverse = np.linalg.inv(right.conj().T @ free)
        left = self._project_sides(free @ inverse)
        packed = pack(
            values, right, left, self.weights, self.current.dt, batched=False, check=False
        )
        if packed.atom_counts()[0] != self.atom_count:
            raise ValueError("eigenvalues have merged, so the plans no longer apply")
        return packed, right, left, inverse

    def _cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        try:
            packed, right, left, inverse = self._system(point)
        except ValueError:  # which LinAlgError is too
            return np.inf, np.zeros_like(point)
        scales = np.full(len(self.masses), self.level)
        found = differentiate(
            packed,
            right[None],
            left[None],
            self.members,
            self.metric,
            self.ends,
            self.masses,
            scales,
        )
        by_left = found.left[0]
        by_right = found.right[0] - left @ (by_left.conj().T @ left)
        by_free = (by_left - right @ (left.conj().T @ by_left)) @ inverse.conj().T
        parts = (
            self.value_unit * self._project_values(found.eigenvalues[0]),
            self.vector_unit * self._project_sides(np.stack([by_right, by_free])).ravel(),
        )
        cost = self.masses @ (found.costs / self.level) ** self.metric.p
        return cost, np.concatenate(parts).view(float) * (self.metric.p / self.level)

    def descend(self) -> Any:
        """The improved system as a core collection, or None if there is no valid one."""
        from scipy.optimize import minimize

        point = np.zeros(2 * (len(self.values) + self.sides.size))
        is_value = np.arange(len(point)) < 2 * len(self.values)
        # Except at p = q = 2, a kink in one term could stall the descent in the other.
        groups = [~is_value] if self.metric.p == self.metric.q == 2 else [~is_value, is_value]
        settings = {"maxiter": _DESCENT_STEPS, "ftol": 1e-12, "gtol": 1e-9}

        def restricted(trial: Array, moving: Array) -> tuple[float, Array]:
            cost, gradient = self._cost_and_gradient(trial)
            return cost, gradient * moving

        with np.errstate(over="ignore", invalid="ignore"):
            for moving in groups:
                point = minimize(restricted, point, (moving,), "L-BFGS-B", True, options=settings).x
        try:
            return self._system(point)[0]
        except ValueError:
            return None

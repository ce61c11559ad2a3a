"""One round of a barycenter: moving its eigenvalues and vectors under fixed plans."""

from typing import Any

import numpy as np

from sgot._distance.options import Metric
from sgot._distance.plans import Gradient, Plans, differentiate
from sgot._native.packing import pack
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array

_DESCENT_STEPS, _ROUGH_STEPS = 10, 2
# Unit left vectors that overlap other modes by more than this are filters, and not a dual basis.
_DUAL_OVERLAP = 1e-3
# A mode at right angles to all that it is matched with would otherwise take a boundless step.
_LEAST_AFFINITY = 1e-3


def has_dual_vectors(spectrum: Spectrum) -> bool:
    held, values = spectrum._operators, spectrum.eigenvalues
    overlaps = np.abs(held.left().conj() @ held.right().T)[values[:, None] != values]
    return bool(overlaps.max(initial=0) < _DUAL_OVERLAP)


class Descent:
    """Lowers the cost of fixed plans, in coordinates where every point is a valid system.

    A point stacks the eigenvalues, the right vectors R and some vectors K. The left vectors are
    ``K (R^H K)^-1`` if they began as a dual basis, and otherwise K itself. For a real system the
    point is first projected onto its conjugate-symmetric part.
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
        atoms, values = current._atoms().eigenvalues, current.eigenvalues
        self.atom_count = len(atoms)
        sources = atoms[self.ends[:, 1]]
        # Which links pull on each mode. Both halves of a negative multiplier pull on its one mode.
        self.feeds = (sources == values[:, None]) | (
            self.nyquist[:, None] & (sources.conj() == values[:, None])
        )
        self.is_quadratic = metric.p == metric.q == 2
        self.has_closed_form = self.is_quadratic and metric.grassmann == "chordal"
        self.values = self._mean_eigenvalues(sources) if self.is_quadratic else values
        # In these units, a step in any coordinate changes the cost about equally.
        self.value_unit = level / (metric.blends[0][0] or np.inf)
        self.vector_unit = min(level, 1.0) * (metric.blends[0][1] > 0)
        right, left = current.right, current.left
        left = left / np.sqrt(np.sum(np.abs(left) ** 2, axis=0) @ (values[:, None] == values))
        self.is_dual = has_dual_vectors(current)
        self.sides = np.stack([right, left])

    def _mean_eigenvalues(self, sources: Array) -> Array:
        values, counts = self.current.eigenvalues, self.members.atom_counts()
        targets = self.members.atoms()[0][
            (np.cumsum(counts) - counts)[self.ends[:, 2]] + self.ends[:, 3]
        ]
        totals = self.feeds @ self.masses
        shifts = self.feeds @ (self.masses * (targets - sources)) / np.where(totals, totals, 1)
        shifts = self._project_values(shifts)
        # Means that coincide would merge into one atom, to which the plans do not apply.
        means = values + shifts
        meet = np.abs(means[:, None] - means) <= 1e-12 * np.abs(means)
        if (meet & (values[:, None] != values)).any():
            return values + shifts * (1 - 1e-9)
        return means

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

    def _system(self, values: Array, sides: Array) -> tuple[Any, Array, Array, Array | None]:
        """The packed system, its right and left vectors, and ``(R^H K)^-1`` if they are dual."""
        right, left = self._project_sides(sides)
        inverse = None
        if self.is_dual:
            inverse = np.linalg.inv(right.conj().T @ left)
            left = self._project_sides(left @ inverse)
        packed = pack(
            values, right, left, self.weights, self.current.dt, batched=False, check=False
        )
        if packed.atom_counts()[0] != self.atom_count:
            raise ValueError("eigenvalues have merged, so the plans no longer apply")
        return packed, right, left, inverse

    def _system_at(self, point: Array) -> tuple[Any, Array, Array, Array | None]:
        steps = point.view(complex)
        values = self.values + self.value_unit * self._project_values(steps[: len(self.values)])
        moves = self.vector_unit * steps[len(self.values) :].reshape(self.sides.shape)
        return self._system(values, self.sides + moves)

    def _differentiate(
        self, packed: Any, right: Array, left: Array, metric: Metric, scale: float
    ) -> Gradient:
        scales = np.full(len(self.masses), scale)
        return differentiate(
            packed, right[None], left[None], self.members, metric, self.ends, self.masses, scales
        )

    def _cost_and_gradient(self, point: Array) -> tuple[float, Array]:
        try:
            packed, right, left, inverse = self._system_at(point)
        except ValueError:  # which LinAlgError is too
            return np.inf, np.zeros_like(point)
        found = self._differentiate(packed, right, left, self.metric, self.level)
        by_right, by_left = found.right[0], found.left[0]
        if inverse is not None:
            by_right = by_right - left @ (by_left.conj().T @ left)
            by_left = (by_left - right @ (left.conj().T @ by_left)) @ inverse.conj().T
        parts = (
            self.value_unit * self._project_values(found.eigenvalues[0]),
            self.vector_unit * self._project_sides(np.stack([by_right, by_left])).ravel(),
        )
        cost = self.masses @ (found.costs / self.level) ** self.metric.p
        return cost, np.concatenate(parts).view(float) * (self.metric.p / self.level)

    def leap(self, overshoot: float) -> Any:
        """A quick stand-in for `descend`, which for the default metric needs one gradient.

        Each vector then takes a step of the power method towards the mean of those matched with it.
        That ignores duality, which is restored afterwards, so the cost may rise. The eigenvalues
        go `overshoot` times as far as their means.
        """
        if not self.has_closed_form:
            return self.descend(0, _ROUGH_STEPS)
        start, sides = self.current.eigenvalues, self.sides
        if self.vector_unit > 0:
            angles_only = self.metric._replace(blends=((0.0, 1.0),))
            found = self._differentiate(
                self.current._operators, sides[0], sides[1], angles_only, 1.0
            )
            affinities = np.maximum(1 - found.costs**2, _LEAST_AFFINITY)
            curvatures = self.feeds @ (self.masses * affinities)
            gradients = np.concatenate([found.right, found.left])
            sides = sides - gradients / np.where(curvatures, curvatures, 1)
        try:
            return self._system(start + overshoot * (self.values - start), sides)[0]
        except ValueError:
            return None

    def descend(self, least_gain: float, steps: int = _DESCENT_STEPS) -> Any:
        """The improved system as a core collection, or None if there is no valid one.

        A step that lowers the cost by a smaller share than `least_gain` is the last.
        """
        from scipy.optimize import minimize

        point = np.zeros(2 * (len(self.values) + self.sides.size))
        is_value = np.arange(len(point)) < 2 * len(self.values)
        # Except at p = q = 2, a kink in one term could stall the descent in the other.
        groups = [~is_value] if self.is_quadratic else [~is_value, is_value]
        settings = {"maxiter": steps, "ftol": least_gain, "gtol": 1e-9}

        def restricted(trial: Array, moving: Array) -> tuple[float, Array]:
            cost, gradient = self._cost_and_gradient(trial)
            return cost, gradient * moving

        with np.errstate(over="ignore", invalid="ignore"):
            for moving in groups:
                point = minimize(restricted, point, (moving,), "L-BFGS-B", True, options=settings).x
        try:
            return self._system_at(point)[0]
        except ValueError:
            return None

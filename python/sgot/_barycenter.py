"""Weighted Frechet means of systems."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sgot import _checks
from sgot._checks import Array
from sgot._collections import Comparison
from sgot._options import Metric, Options, metric_between
from sgot._packing import pack
from sgot._plans import Plans, differentiate, optimal_plans
from sgot._resources import serial_blas
from sgot._spectrum import Collection, Spectra, Spectrum, as_collection, as_spectrum

_MOST_CANDIDATES = 2000
_MEDOID_BLOCK = 4096
_DESCENT_STEPS = 10


def barycenter(
    X: Collection,
    weights: ArrayLike | None = None,
    *,
    start: Spectrum | None = None,
    max_iter: int = 100,
    tol: float = 1e-4,
    threads: int | None = None,
    **options: Unpack[Options],
) -> Spectrum:
    """A system B at a local minimum of ``sum(weights[i] * distance(B, X[i])^p)``.

    Transport plans alternate with updates of the eigenvalues and vectors, and the objective never
    rises. Left and right vectors stay dual, and real systems give a real one.

    Parameters
    ----------
    X : Spectra or list of Spectrum
    weights : (n,) array, optional
        Up to a common factor; equal by default.
    start : Spectrum, optional
        It fixes the rank, the masses and the mix of real modes and pairs. By default the weighted
        medoid, sought among 2,000 members if there are more.
    max_iter, tol
        Stop after this many rounds, or once a round lowers the objective by less than this share.
    threads : int, optional
        For the search for the medoid.
    **options
        See `Options`. Here `p` and `q` are 2 by default, which makes each eigenvalue a plain
        weighted mean.
    """
    members = as_collection("X", X)
    if len(members) == 0:
        raise ValueError("X is empty")
    shares = _check_weights(weights, len(members))
    given = members if start is None else as_spectrum("start", start)
    metric = metric_between("X", members, "start", given, {"p": 2, "q": 2, **options})
    max_iter, tol = _checks.count("max_iter", max_iter), _checks.at_least("tol", tol, 0)
    members, shares = members[shares > 0], shares[shares > 0]
    if start is None:
        start = members[_medoid(members, shares, metric, threads)]
    with serial_blas():
        return _improve(start, members, shares, metric, max_iter, tol)


def interpolate(a: Spectrum, b: Spectrum, t: float, **options: Unpack[Options]) -> Spectrum:
    """The barycenter of `a` and `b` with weights ``1 - t`` and `t`, started from the nearer end.

    With the default ``p = q = 2``, each eigenvalue moves linearly to the one that `match` links it
    with, if the systems have the same numbers of real modes and of pairs. Between modes that turn
    in opposite senses, the frequency passes through zero unless `eta` is large.
    """
    metric_between("a", as_spectrum("a", a), "b", as_spectrum("b", b), options)
    t = _checks.fraction("t", t)
    return barycenter([a, b], [1 - t, t], start=a if t <= 0.5 else b, tol=1e-9, **options)


def _check_weights(weights: ArrayLike | None, count: int) -> Array:
    if weights is None:
        return np.full(count, 1 / count)
    values = _checks.numeric_array("weights", weights, real=True).astype(float)
    if values.shape != (count,):
        raise ValueError(f"weights has shape {values.shape}, but X has {count} spectra")
    for index in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1]:
        _checks.at_least(f"weights[{index}]", values[index], 0)
    if not values.any():
        raise ValueError("weights is all zero")
    values /= values.max()
    return values / values.sum()


def _power_mean(distances: Array, shares: Array, p: float) -> Array:
    """The p-th root of the objective, which cannot overflow."""
    largest = distances.max(axis=-1, keepdims=True)
    return largest[..., 0] * ((distances / np.where(largest, largest, 1)) ** p @ shares) ** (1 / p)


def _medoid(members: Spectra, shares: Array, metric: Metric, threads: int | None) -> int:
    def objectives(rows: Spectra, columns: Spectra | None, weights: Array) -> Array:
        job = Comparison(rows, columns, metric)
        return _power_mean(job.fill(np.empty(job.shape), threads, False), weights, metric.p)

    if len(members) <= _MOST_CANDIDATES:
        return int(objectives(members, None, shares).argmin())
    chosen = np.random.default_rng(0).choice(len(members), _MOST_CANDIDATES, False, shares)
    blocks = [slice(k, k + _MEDOID_BLOCK) for k in range(0, len(members), _MEDOID_BLOCK)]
    parts = np.column_stack([objectives(members[chosen], members[k], shares[k]) for k in blocks])
    return int(chosen[_power_mean(parts, np.ones(len(blocks)), metric.p).argmin()])


def _improve(
    start: Spectrum, members: Spectra, shares: Array, metric: Metric, max_iter: int, tol: float
) -> Spectrum:
    best = start
    plans = optimal_plans(best._operators, members._operators, metric)
    level = _power_mean(plans.distances, shares, metric.p)
    is_real = all(members[k].is_real for k in np.flatnonzero(~members._operators.are_real()))
    for _ in range(max_iter):
        if level == 0:
            break
        update = _Update(best, members, shares, metric, plans, float(level), is_real)
        if (operators := update.descend()) is None:
            break
        plans = optimal_plans(operators, members._operators, metric)
        previous, level = level, _power_mean(plans.distances, shares, metric.p)
        if level < previous:
            best = Spectrum._of(operators, start.recipe or members.recipe)
        if (level / previous) ** metric.p >= 1 - tol:
            break
    return best


class _Update:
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

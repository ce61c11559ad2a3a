"""Weighted Frechet means of systems."""

import functools
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from sgot._analysis.descent import Descent
from sgot._distance.batches import Comparison
from sgot._distance.options import Metric, Options, metric_between
from sgot._distance.plans import Plans, optimal_plans
from sgot._distance.sides import as_pair, as_sides
from sgot._spectrum.spectra import Collection, Spectra
from sgot._spectrum.spectrum import Spectrum, as_spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import serial_blas

_SHORTLIST = 500
_MEDOID_BLOCK = 4096
# The share of the cost that a step of descent must gain: in a lone round, and towards convergence.
_LEAST_STEP_GAIN, _LEAST_FINAL_GAIN = 1e-6, 1e-12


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
    rises. Left and right vectors stay dual if those of the start are, and real systems give a real
    one.

    Parameters
    ----------
    X : Spectra or list of Spectrum
    weights : (n,) array, optional
        Up to a common factor; equal by default.
    start : Spectrum, optional
        It fixes the rank, the masses and the mix of real modes and pairs. By default the weighted
        medoid; past 2,000 members, the best of 500 that a sample picks out.
    max_iter, tol
        Stop after this many rounds, or once a round lowers the objective by less than this share.
    threads : int, optional
        For the search for the medoid.
    **options
        See `Options`. Here `p` and `q` are 2 by default, which makes each eigenvalue a plain
        weighted mean.

    Returns
    -------
    Spectrum

    Examples
    --------
    >>> import sgot
    >>> X = [sgot.Spectrum.from_generator([[-rate]]) for rate in (1.0, 2.0, 6.0)]
    >>> sgot.barycenter(X).decay_rates.round(6)
    array([3.])
    """
    start = None if start is None else as_spectrum("start", start)
    members, given = as_sides("X", X, "start", X if start is None else start, options)
    if len(members) == 0:
        raise ValueError("X is empty")
    shares = check_weights("weights", weights, len(members))
    metric = metric_between("X", members, "start", given, {"p": 2, "q": 2, **options})
    max_iter, tol = checks.count("max_iter", max_iter), checks.at_least("tol", tol, 0)
    averaging = Averaging(members, shares, metric)
    start = averaging.medoid(_SHORTLIST, threads) if start is None else given[0]
    with serial_blas():
        return averaging.converge(start, max_iter, tol)


def interpolate(a: Spectrum, b: Spectrum, t: float, **options: Unpack[Options]) -> Spectrum:
    """The barycenter of `a` and `b` with weights ``1 - t`` and `t`, started from the nearer end.

    With the default ``p = q = 2``, each eigenvalue moves linearly to the one that `match` links it
    with, if the systems have the same numbers of real modes and of pairs. Between modes that turn
    in opposite senses, the frequency passes through zero unless `eta` is large.
    """
    a, b = as_pair(a, b, options)
    metric_between("a", a, "b", b, options)
    t = checks.fraction("t", t)
    return barycenter([a, b], [1 - t, t], start=a if t <= 0.5 else b, tol=1e-9, **options)


def check_weights(name: str, weights: ArrayLike | None, count: int) -> Array:
    """One weight for each member of X, 1 by default."""
    if weights is None:
        return np.ones(count)
    values = checks.numeric_array(name, weights, real=True).astype(float)
    if values.shape != (count,):
        raise ValueError(f"{name} has shape {values.shape}, but X has {count} members")
    if (is_bad := ~(np.isfinite(values) & (values >= 0))).any():
        checks.at_least(f"{name}[{is_bad.argmax()}]", values[is_bad.argmax()], 0)
    if not values.any():
        raise ValueError(f"{name} is all zero, but at least one weight must be above zero")
    return values


def _power_mean(distances: Array, shares: Array, p: float) -> Array:
    """The p-th root of the objective, which cannot overflow."""
    largest = distances.max(axis=-1, keepdims=True)
    return largest[..., 0] * ((distances / np.where(largest, largest, 1)) ** p @ shares) ** (1 / p)


class Averaging:
    """Weighted members, and the ways to a centre for them. Call these under `serial_blas`."""

    def __init__(self, members: Spectra, weights: Array, metric: Metric) -> None:
        shares = weights / weights.max()
        self.members = members if shares.all() else members[shares > 0]
        self.shares = shares[shares > 0] / shares.sum()
        self.metric = metric

    @functools.cached_property
    def _is_real(self) -> bool:
        doubtful = np.flatnonzero(~self.members._operators.are_real())
        return all(self.members[k].is_real for k in doubtful)

    def medoid(self, shortlist: int, threads: int | None) -> Spectrum:
        """The best member. Among many, it is sought in a shortlist made with as large a sample."""
        members = self.members

        def objectives(rows: Spectra, columns: Spectra | None, shares: Array) -> Array:
            job = Comparison(rows, columns, self.metric)
            return _power_mean(job.fill(np.empty(job.shape), threads, False), shares, self.metric.p)

        # Up to this size, all pairs cost no more than the sample and the shortlist would.
        if len(members) <= 4 * shortlist:
            return members[int(objectives(members, None, self.shares).argmin())]
        blocks = [slice(k, k + _MEDOID_BLOCK) for k in range(0, len(members), _MEDOID_BLOCK)]
        sample = members[np.random.default_rng(0).choice(len(members), shortlist, p=self.shares)]
        rough = np.concatenate([objectives(members[k], sample, np.ones(shortlist)) for k in blocks])
        chosen = members[np.argsort(rough, kind="stable")[:shortlist]]
        parts = np.column_stack([objectives(chosen, members[k], self.shares[k]) for k in blocks])
        return chosen[int(_power_mean(parts, np.ones(len(blocks)), self.metric.p).argmin())]

    def _plans(self, centre: Spectrum) -> tuple[Plans, float]:
        """With the p-th root of the objective."""
        plans = optimal_plans(centre._operators, self.members._operators, self.metric)
        return plans, float(_power_mean(plans.distances, self.shares, self.metric.p))

    def _descent(self, centre: Spectrum, plans: Plans, level: float) -> Descent:
        return Descent(centre, self.members, self.shares, self.metric, plans, level, self._is_real)

    def _successor(self, centre: Spectrum, operators: Any) -> Spectrum:
        if operators is None:
            return centre
        return Spectrum._of(operators, centre.recipe or self.members.recipe)

    def step(self, centre: Spectrum, *, is_rough: bool, overshoot: float = 1.0) -> Spectrum:
        """One round, unchecked. A rough one takes a fraction of the time, and may do harm."""
        plans, level = self._plans(centre)
        if level == 0:
            return centre
        descent = self._descent(centre, plans, level)
        # Without duality to restore, a leap gains about as much as a descent.
        if is_rough or (descent.has_closed_form and not descent.is_dual):
            return self._successor(centre, descent.leap(overshoot))
        return self._successor(centre, descent.descend(_LEAST_STEP_GAIN))

    def converge(self, start: Spectrum, max_iter: int, tol: float) -> Spectrum:
        best = start
        plans, level = self._plans(best)
        for _ in range(max_iter):
            if level == 0:
                break
            moved = self._successor(
                best, self._descent(best, plans, level).descend(_LEAST_FINAL_GAIN)
            )
            previous = level
            plans, level = self._plans(moved)
            if level < previous:
                best = moved
            if (level / previous) ** self.metric.p >= 1 - tol:
                break
        return best

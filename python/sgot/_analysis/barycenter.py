"""Weighted Frechet means of systems."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from sgot._analysis.descent import Descent
from sgot._distance.batches import Comparison
from sgot._distance.options import Metric, Options, metric_between
from sgot._distance.plans import optimal_plans
from sgot._spectrum.spectra import Collection, Spectra, as_collection
from sgot._spectrum.spectrum import Spectrum, as_spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot._support.resources import serial_blas

_MOST_CANDIDATES = 2000
_MEDOID_BLOCK = 4096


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
    max_iter, tol = checks.count("max_iter", max_iter), checks.at_least("tol", tol, 0)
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
    t = checks.fraction("t", t)
    return barycenter([a, b], [1 - t, t], start=a if t <= 0.5 else b, tol=1e-9, **options)


def _check_weights(weights: ArrayLike | None, count: int) -> Array:
    if weights is None:
        return np.full(count, 1 / count)
    values = checks.numeric_array("weights", weights, real=True).astype(float)
    if values.shape != (count,):
        raise ValueError(f"weights has shape {values.shape}, but X has {count} spectra")
    for index in np.flatnonzero(~(np.isfinite(values) & (values >= 0)))[:1]:
        checks.at_least(f"weights[{index}]", values[index], 0)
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
        update = Descent(best, members, shares, metric, plans, float(level), is_real)
        if (operators := update.descend()) is None:
            break
        plans = optimal_plans(operators, members._operators, metric)
        previous, level = level, _power_mean(plans.distances, shares, metric.p)
        if level < previous:
            best = Spectrum._of(operators, start.recipe or members.recipe)
        if (level / previous) ** metric.p >= 1 - tol:
            break
    return best

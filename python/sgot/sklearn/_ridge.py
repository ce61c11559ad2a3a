"""Kernel ridge regressions on several views, blended by their leave-one-out errors."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import log_softmax, softmax

from sgot._support.aliases import Array

# A kernel is exp(-sharpness * dissimilarity / the references' mean dissimilarity).
SHARPNESS = (0.5,)
# Trying several costs time, and gains accuracy only where all views show the same spectra.
SEVERAL_SHARPNESSES = 0.1, 0.5, 2.0
_JOINT_SHARPNESS = 0.25
# In the joint kernel a view counts as its own error to minus this power.
_FAVOURITISM = 4
# The best blend of single views is erratic on a few series, and the joint kernel steadies it.
_JOINT_SHARE = 0.5
_PENALTIES = 1e-3, 1e-2, 1e-1, 1.0
# Transport distances can give a kernel negative eigenvalues. The penalty must be this many times
# the largest in size, or the solution would be dominated by a nearly singular direction.
_CLEARANCE = 2
# Scores are about 0 to 1. These factors take their softmax from nearly even to nearly certain.
_CONFIDENCES = 0.1, 100.0


class _Ridge(NamedTuple):
    error: float
    penalty: float
    coefficients: Array
    left_out: Array  # each series' prediction from all the others


class Blend:
    """Class scores from (views, references, series) dissimilarities.

    It is built on those among the references, whose classes are numbered by `codes`. Its members
    are a regression for each view that earns a share, and one on a kernel of all views together.
    """

    def __init__(
        self, among: Array, codes: Array, weights: Array, sharpnesses: tuple[float, ...] = SHARPNESS
    ) -> None:
        weights = weights / weights.mean()
        self._prior = np.bincount(codes, weights) / len(codes)
        targets = self._targets(codes)
        means = among.mean(axis=(1, 2))
        scales = 1 / np.where(means > 0, means, np.inf)

        # Each row holds a member's factors for the views, in its kernel's exponent.
        self._factors = np.vstack([np.diag(sharpness * scales) for sharpness in sharpnesses])
        ridges = [fit_ridge(kernel, targets, weights) for kernel in self._kernels(among)]
        roots = np.sqrt(weights)[:, None]
        columns = np.column_stack([(roots * ridge.left_out).ravel() for ridge in ridges])
        alone = (1 - _JOINT_SHARE) * nnls(columns, (roots * targets).ravel())[0]

        errors = np.reshape([ridge.error for ridge in ridges], (-1, len(among))).min(axis=0)
        errors += np.finfo(float).tiny
        together = (errors.min() / errors) ** _FAVOURITISM
        together /= together.sum()
        self._factors = np.vstack([self._factors, _JOINT_SHARPNESS * scales * together])
        ridges.append(fit_ridge(_kernel(self._factors[-1], among), targets, weights))
        totals = alone.reshape(-1, len(among)).sum(axis=0) + _JOINT_SHARE * together
        self.view_weights = totals / totals.sum()

        shares = np.append(alone, _JOINT_SHARE)
        ridges = [ridges[index] for index in np.flatnonzero(shares)]
        self._factors, self._shares = self._factors[shares > 0], shares[shares > 0]
        self._penalties = [ridge.penalty for ridge in ridges]
        self._coefficients = [ridge.coefficients for ridge in ridges]
        self._calibrate([ridge.left_out for ridge in ridges], codes, weights)

    def refit(self, among: Array, parts: Iterator[Array], codes: Array, weights: Array) -> None:
        """Learns from more series than the references, whose dissimilarities come in `parts`.

        The references remain the centres of the kernels (the Nystroem method), so memory does not
        grow with the number of series. The first part calibrates the probabilities anew.
        """
        weights = weights / weights.mean()
        self._prior = np.bincount(codes, weights) / len(codes)
        normals = [
            penalty * (kernel + penalty * np.eye(len(kernel)))
            for penalty, kernel in zip(self._penalties, self._kernels(among), strict=True)
        ]
        first, moments, start = next(parts), np.zeros_like(self._coefficients), 0
        for part in itertools.chain([first], parts):
            chosen = slice(start, start + part.shape[2])
            roots = np.sqrt(weights[chosen])
            targets = roots[:, None] * self._targets(codes[chosen])
            for member, kernel in enumerate(self._kernels(part)):
                kernel *= roots
                normals[member] += kernel @ kernel.T
                moments[member] += kernel @ targets
            start = chosen.stop
        self._coefficients = list(map(np.linalg.solve, normals, moments))

        codes, weights = codes[: first.shape[2]], weights[: first.shape[2]]
        targets, left_out = self._targets(codes), []
        members = zip(self._kernels(first), normals, self._coefficients, strict=True)
        for kernel, normal, dual in members:
            leverages = weights * np.sum(kernel * np.linalg.solve(normal, kernel), axis=0)
            left_out.append(targets - (targets - kernel.T @ dual) / (1 - leverages[:, None]))
        self._calibrate(left_out, codes, weights)

    def scores(self, dissimilarities: Array) -> Array:
        """(series, classes), about 1 for a series' own class and 0 for the others."""
        members = zip(self._shares, self._kernels(dissimilarities), self._coefficients, strict=True)
        return self._prior + sum(share * kernel.T @ dual for share, kernel, dual in members)

    def probabilities(self, scores: Array) -> Array:
        return softmax(self._confidence * scores, axis=1)

    def _calibrate(self, left_out: list[Array], codes: Array, weights: Array) -> None:
        scores = self._prior + np.tensordot(self._shares, left_out, 1)
        self._confidence = _likeliest_confidence(scores, codes, weights)

    def _targets(self, codes: Array) -> Array:
        return (codes[:, None] == np.arange(len(self._prior))) - self._prior

    def _kernels(self, dissimilarities: Array) -> Iterator[Array]:
        return (_kernel(factors, dissimilarities) for factors in self._factors)


def _kernel(factors: Array, dissimilarities: Array) -> Array:
    used = np.flatnonzero(factors)
    return np.exp(-np.tensordot(factors[used], dissimilarities[used], 1))


def fit_ridge(kernel: Array, targets: Array, weights: Array) -> _Ridge:
    """Weighted kernel ridge regression, at the penalty with the least leave-one-out error."""
    roots = np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(roots * kernel * roots.T)
    projected, squared = vectors.T @ (roots * targets), vectors**2
    candidates = []
    for penalty in np.unique(np.maximum(_PENALTIES, -_CLEARANCE * values[0])):
        inverse = 1 / (values + penalty)
        solution = vectors @ (inverse[:, None] * projected)
        residuals = solution / (squared @ inverse)[:, None]
        error = float(np.mean(residuals**2))
        candidates.append(_Ridge(error, penalty, roots * solution, targets - residuals / roots))
    return min(candidates, key=lambda ridge: ridge.error)


def _likeliest_confidence(scores: Array, codes: Array, weights: Array) -> float:
    """The factor on the scores whose softmax gives the classes the greatest likelihood."""
    # A sample without mistakes does not prove certainty, so it counts as if it had one series more
    # whose class could be any.
    count, classes = scores.shape
    truth = (count * np.eye(classes)[codes] + 1 / classes) / (count + 1)

    def loss(logarithm: float) -> float:
        likelihoods = log_softmax(np.exp(logarithm) * scores, axis=1)
        return -weights @ np.sum(truth * likelihoods, axis=1)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_CONFIDENCES), method="bounded").x))

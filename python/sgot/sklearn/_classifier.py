"""A classifier of series that tunes itself."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from sgot._distance.batches import pairwise
from sgot._recordings.recordings import read_many
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot._support.resources import require_memory
from sgot.sklearn._shared import SeriesEstimator, as_series, given_spectra
from sgot.sklearn._views import plain_series, plan_views

_BALANCES = 0.05, 0.25, 1.0  # eta / (1 - eta), for eigenvalues per sample
_SHARPNESSES = 0.1, 0.5, 2.0
_PENALTIES = 1e-3, 1e-2, 1e-1, 1.0
_FAVOURITISM = 0, 2  # a view's weight is its own error to minus this power
# Transport distances can give a kernel negative eigenvalues. The penalty must be this many times
# the largest in size, or the solution would be dominated by a nearly singular direction.
_CLEARANCE = 2
_LARGEST_SEARCH = 600
_PREDICTED_AT_ONCE = 2048


class _Choice(NamedTuple):
    error: float
    penalty: float
    eta_index: int
    factors: Array  # of each view's squared distance in the kernel's exponent


class SGOTClassifier(ClassifierMixin, SeriesEstimator):
    """Kernel ridge classification on SGOT distances, with nothing to tune.

    Each series is fitted twelve ways, all with Gaussian features: at three time scales, on levels
    and on differences, with and without time as a channel. The kernel is ``exp(-sum of weighted
    squared distances)``. The weights, eta and the ridge penalty are chosen by exact leave-one-out
    cross-validation, on at most 600 of the training series. The penalty is then raised if the whole
    kernel's negative eigenvalues need it. If X holds spectra, they are the only view.

    Parameters
    ----------
    time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    threads : int, optional
    random_state : int, RandomState or None
        Draws the features.

    Attributes
    ----------
    classes_ : array
    eta_, alpha_ : float
        The chosen eta and ridge penalty.
    view_weights_ : list of (description, weight)
    """

    def __init__(
        self,
        *,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.time_axis = time_axis
        self.id_column = id_column
        self.time_column = time_column
        self.channels = channels
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y must have at least two classes, not {len(self.classes_)}")
        require_memory(
            24 * len(labels) ** 2,
            f"A kernel on {len(labels):,} series",
            "Train on a sample, or classify by sgot.nearest.",
        )
        random = np.random.default_rng(self._seed())
        self.spectra_ = self._fit_views(X, len(labels), random)
        targets = np.eye(len(self.classes_))[codes]
        self.intercept_ = targets.mean(axis=0)
        targets -= self.intercept_

        # One pass over each view's inner products serves every eta.
        searched = np.sort(random.permutation(len(labels))[:_LARGEST_SEARCH])
        ratios = np.array(_BALANCES) * (self.spectra_[0].dt or 1)
        etas = (ratios / (1 + ratios)).tolist()
        squares = np.stack(
            [
                pairwise(view[searched], eta=etas, threads=self.threads) ** 2
                for view in self.spectra_
            ],
            1,
        )
        choice = _search(squares, targets[searched])
        self.eta_, self._factors = etas[choice.eta_index], choice.factors
        names = [view.description for view in self._views] or ["given spectra"]
        self.view_weights_ = list(zip(names, choice.factors.tolist(), strict=True))

        if len(searched) == len(labels):
            kernel = np.exp(-np.tensordot(choice.factors, squares[choice.eta_index], 1))
        else:
            kernel = self._kernel([None] * len(self.spectra_))
        self.alpha_ = _clearing_penalty(kernel, choice.penalty)
        kernel[np.diag_indices_from(kernel)] += self.alpha_
        self.dual_coef_ = np.linalg.solve(kernel, targets)
        return self

    def decision_function(self, X: Any) -> Array:
        """(n, classes) scores; for two classes, (n,) scores that favour the second."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Array:
        scores = self._scores(X)
        return self.classes_[scores.argmax(axis=1)]

    def _fit_views(self, X: Any, count: int, random: np.random.Generator) -> list[Spectra]:
        spectra = given_spectra(X)
        series: list[Array] = []
        if spectra is None:
            reading = self._read_options()
            recordings = read_many("X", as_series(X, reading), reading)
            self._channel_names = recordings.channel_names
            series, self._rate = plain_series(recordings, None)
        if len(spectra or series) != count:
            raise ValueError(f"X has {len(spectra or series)} series, but y has {count} labels")
        self._views = plan_views(series) if series else []
        if spectra is not None:
            return [spectra]
        return [view.fit(series, int(random.integers(2**31)), self.threads) for view in self._views]

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        spectra = given_spectra(X)
        if (spectra is None) != bool(self._views):
            raise TypeError(
                f"X must hold {'series' if self._views else 'spectra'}, as it did in fit"
            )
        if spectra is None:
            reading = self._read_options()
            recordings = read_many("X", as_series(X, reading), reading, self._channel_names)
            series, _ = plain_series(recordings, self._rate)
            if (channels := series[0].shape[1]) != (expected := len(self._views[0].centre)):
                raise ValueError(f"X has {channels} channels, but had {expected} in fit")
        parts = []
        for start in range(0, len(series if spectra is None else spectra), _PREDICTED_AT_ONCE):
            part = slice(start, start + _PREDICTED_AT_ONCE)
            if spectra is None:
                views = [view.transform(series[part], self.threads) for view in self._views]
            else:
                views = [spectra[part]]
            parts.append(self._kernel(views).T @ self.dual_coef_)
        return np.concatenate(parts) + self.intercept_

    def _kernel(self, views: Iterable[Spectra | None]) -> Array:
        """Between the training series and these; None stands for the training series."""
        exponent: Any = 0.0
        for factor, ours, theirs in zip(self._factors, self.spectra_, views, strict=True):
            exponent -= factor * pairwise(ours, theirs, eta=self.eta_, threads=self.threads) ** 2
        return np.exp(exponent, out=exponent)


def _search(squares: Array, targets: Array) -> _Choice:
    """The best kernel from (etas, views, n, n) squared distances."""
    means = squares.mean(axis=(2, 3))
    scales = 1 / np.where(means > 0, means, 1)
    middle = len(squares) // 2
    errors = np.array(
        [
            _leave_one_out(np.exp(-0.5 * scale * view), targets, _PENALTIES)[0]
            for scale, view in zip(scales[middle], squares[middle], strict=True)
        ]
    )
    choices = []
    for power, index, sharpness in itertools.product(
        _FAVOURITISM, range(len(squares)), _SHARPNESSES
    ):
        weights = np.maximum(errors, 1e-12) ** -power
        factors = sharpness * scales[index] * weights / weights.sum()
        kernel = np.exp(-np.tensordot(factors, squares[index], 1))
        choices.append(_Choice(*_leave_one_out(kernel, targets, _PENALTIES), index, factors))
    return min(choices, key=lambda choice: choice.error)


def _clearing_penalty(kernel: Array, penalty: float) -> float:
    """The penalty, doubled until it clears the kernel's negative eigenvalues.

    They grow with the number of series, so the search's sample understates them. A Cholesky
    factorisation tells whether any is left, in a fraction of the time that finding them takes.
    """
    while True:
        shifted = kernel.copy()
        shifted[np.diag_indices_from(shifted)] += penalty / _CLEARANCE
        try:
            cho_factor(shifted.T, overwrite_a=True)
        except np.linalg.LinAlgError:
            penalty *= 2
        else:
            return penalty


def _leave_one_out(
    kernel: Array, targets: Array, penalties: Sequence[float]
) -> tuple[float, float]:
    """The least mean squared leave-one-out error of ridge regression, and its penalty."""
    values, vectors = np.linalg.eigh(kernel)
    projected, squared = vectors.T @ targets, vectors**2

    def error(penalty: float) -> float:
        if penalty < -_CLEARANCE * values[0] and penalty < max(penalties):
            return np.inf
        inverse = 1 / (values + penalty)
        residuals = vectors @ (inverse[:, None] * projected) / (squared @ inverse)[:, None]
        return float(np.mean(residuals**2))

    return min((error(penalty), penalty) for penalty in penalties)

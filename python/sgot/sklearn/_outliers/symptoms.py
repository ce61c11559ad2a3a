"""The ways in which a series can differ from the healthy ones, and how far it does in each."""

import numpy as np

from sgot._support.aliases import Array
from sgot.sklearn._outliers.measures import Gauge, Measured, Measures
from sgot.sklearn._outliers.modes import Modes
from sgot.sklearn._outliers.yardstick import Comparison, Yardstick, count_neighbours, find_peers

KINDS = "level", "size", "spikes", "dynamics", "coupling"
# The kind of change that each symptom stands for.
SYMPTOMS = {
    "mean": "level",
    "mean given the others": "level",
    "deviation": "size",
    "kurtosis": "spikes",
    "autoregression": "dynamics",
    "modes": "dynamics",
    "distance": "dynamics",
    "prediction": "coupling",
}
# Shares of a channel's variance, which keep the regressions between channels from amplifying
# rounding. Means are known less well than samples.
_LEVEL_RIDGE, _PREDICTION_RIDGE = 1e-3, 1e-6
# However steady they were in health, the features are taken to vary by so much. The mean of a
# vibration is next to 0, and neither the healthy regression nor a fitted mode is ever exact.
_LEAST_SPREADS = {
    "mean": 0.01,
    "mean given the others": 0.001,
    "deviation": 0.002,
    "kurtosis": 0.01,
    "autoregression": 0.001,
    "modes": 0.05,
    "prediction": 0.05,
}
# A fit of fewer samples than this share of the healthy series' may miss modes that are there.
_FAIR_FIT = 0.85
# Most of a spectrum's shape lies in the first coefficients. The others fade with this power.
_LAG_FADING = 0.25
# Distances between spectra that are smaller than this come from the fit's rounding.
_LEAST_DISTANCE = 1e-3


class Baseline:
    """What some healthy series are like. They count as `independent` ones that do not overlap."""

    def __init__(self, gauge: Gauge, measures: Measures, modes: Modes, independent: float) -> None:
        counts = modes.distances.counts[modes.distances.counts > 0]
        self._fair_count = _FAIR_FIT * np.quantile(counts, 0.1) if len(counts) else np.inf
        self._spectrum_neighbours = count_neighbours(len(counts), independent)
        self._is_input = gauge.is_input
        self._is_coupled = gauge.lags is not None and measures.covariances.counts.any()
        if self._is_coupled:
            self._fit_regressions(measures, gauge.channels)
        features = self._features(measures, modes)
        peers = find_peers(list(features.values()), len(modes.distances.counts), independent)
        self._yardsticks = {
            name: Yardstick.of(
                measured, peers, independent, _LEAST_SPREADS[name], alike=name != "modes"
            )
            for name, measured in features.items()
        }
        if (yardstick := self._yardsticks.get("autoregression")) is not None:
            lags = np.arange(gauge.order).repeat(gauge.channels) + 1
            self._yardsticks["autoregression"] = yardstick.weighted(lags**-_LAG_FADING)

    def _fit_regressions(self, measures: Measures, channels: int) -> None:
        """Of each channel on the others: for the means, and for the samples about them."""
        covariances, counts = measures.covariances
        # Every series counts alike, or a few strong ones would decide the regression.
        powers = np.trace(covariances, axis1=1, axis2=2)
        weights = counts / np.maximum(powers, np.median(powers))
        pooled = np.tensordot(weights / weights.sum(), covariances, 1)
        self._predictors = _residual_weights(pooled, _PREDICTION_RIDGE)[:, :channels]
        self._usual_errors = self._errors(pooled)
        between = np.cov(np.nan_to_num(measures.means.values), rowvar=False, bias=True)
        self._level_weights = _residual_weights(
            pooled[:channels, :channels] + between, _LEVEL_RIDGE
        )

    def _errors(self, covariances: Array) -> Array:
        """The variance that the healthy regression leaves of each channel."""
        return (covariances @ self._predictors * self._predictors).sum(axis=-2)

    def _features(self, measures: Measures, modes: Modes) -> dict[str, Measured]:
        features = {}
        if not self._is_input.any():  # or these would tell of the force, and not of the system
            features = {
                "mean": measures.means,
                "deviation": measures.log_deviations,
                "kurtosis": measures.log_kurtoses,
                "autoregression": measures.reflections,
            }
        if modes.followed.values.shape[1]:
            values, counts = modes.followed
            features["modes"] = Measured(values, np.where(counts >= self._fair_count, counts, 0))
        if self._is_coupled:
            means, counts = measures.means
            least = np.broadcast_to(counts.min(axis=1, keepdims=True), counts.shape)
            features["mean given the others"] = self._of_outputs(means @ self._level_weights, least)
            errors = self._errors(measures.covariances.values)
            own, counts = measures.own_errors
            features["prediction"] = self._of_outputs(np.log(errors / own), counts)
        return features

    def _of_outputs(self, values: Array, counts: Array) -> Measured:
        return Measured(values, np.where(self._is_input, 0, counts))

    def compare(self, measures: Measures, modes: Modes) -> dict[str, Comparison]:
        """For each symptom that applies. The distances must be those to this baseline's series."""
        noises = {"mean": measures.mean_noises.values}
        if self._is_coupled:
            noises["mean given the others"] = noises["mean"] @ self._level_weights**2
        if self._is_coupled and self._is_input.any():
            # Under a stronger force than in health, whose power is 1, the means wander more too.
            power = np.exp(2 * measures.log_deviations.values[:, self._is_input]).max(axis=1)
            spread = self._yardsticks["mean given the others"].spread
            noises["mean given the others"] += np.outer(np.fmax(power - 1, 0), spread**2)
        comparisons = {
            name: self._yardsticks[name].compare(measured, noises.get(name, 0.0))
            for name, measured in self._features(measures, modes).items()
        }
        if self._spectrum_neighbours:
            distances, counts = modes.distances
            nearest = np.sort(distances, axis=1)[:, : self._spectrum_neighbours].mean(axis=1)
            nearest[counts < self._fair_count] = np.nan
            nothing = np.empty((len(counts), 0))
            log_distances = np.log(nearest + _LEAST_DISTANCE)
            comparisons["distance"] = Comparison(log_distances, nothing, nothing, nothing)
        return comparisons

    def try_gain(self, measures: Measures, row: int) -> tuple[int, float, Array]:
        """The channel and gain that best explain a series' errors of prediction, and the deviations
        that are left without it. A sensor's gain shows there long before it does in its size."""
        covariance, channels = measures.covariances.values[row], len(self._usual_errors)
        owners = np.arange(len(covariance)) % channels
        terms = covariance * ((self._predictors / self._usual_errors) @ self._predictors.T)
        taps = len(terms) // channels
        terms = terms.reshape(taps, channels, taps, channels).sum(axis=(0, 2))
        # With channel k multiplied by u, the cost is own u^2 + 2 cross u - log u^2, and a constant.
        own = terms.diagonal()
        cross = terms.sum(axis=1) - own
        factors = -(np.copysign(np.sqrt(cross**2 + 4 * own), cross) + cross) / (2 * own)
        savings = own * (1 - factors**2) + 2 * cross * (1 - factors) + np.log(factors**2)
        channel = int(savings.argmax())
        undo = np.where(owners == channel, factors[channel], 1)
        errors = self._errors(covariance * np.outer(undo, undo))
        own_errors, counts = measures.own_errors.take(np.array([row]))
        if len(covariance) > channels:  # the series has a regression of its own, which scales too
            own_errors = own_errors * undo[:channels] ** 2
        left = self._yardsticks["prediction"].compare(Measured(np.log(errors / own_errors), counts))
        return channel, float(1 / factors[channel]), left.deviations[0]


def stack(comparisons: dict[str, Comparison], count: int) -> Array:
    """(series, SYMPTOMS) log distances, with NaN where a symptom does not apply."""
    absent = np.full(count, np.nan)
    return np.column_stack(
        [comparisons[name].log_distances if name in comparisons else absent for name in SYMPTOMS]
    )


def _residual_weights(covariance: Array, ridge: float) -> Array:
    """Column k gives what is left of variable k after its regression on the others."""
    precision = np.linalg.inv(covariance + ridge * np.eye(len(covariance)))
    return precision / precision.diagonal()

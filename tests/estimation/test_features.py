"""Nonlinear systems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.kernel_approximation import Nystroem, RBFSampler

import sgot
from sgot import reference


def logistic(rate, start, length=300):
    series = [start]
    for _ in range(length - 1):
        series.append(rate * series[-1] * (1 - series[-1]))
    return np.array(series)


SERIES = [logistic(rate, start) for rate in (3.7, 3.95) for start in (0.2, 0.3, 0.45)]


def test_a_callable_recovers_the_koopman_eigenvalues():
    states = [(1.0, 2.0)]
    for _ in range(40):
        x, y = states[-1]
        states.append((0.9 * x, 0.5 * y + 0.3 * x**2))
    states = np.array(states)
    fitted = sgot.fit(states, window=1, ridge=0, features=lambda z: np.c_[z, z[:, 0] ** 2])
    assert_allclose(np.exp(fitted.eigenvalues), [0.9, 0.81, 0.5])
    assert_allclose(fitted.forecast(states[:30], 11), states[30:], atol=1e-9)


@pytest.mark.parametrize(
    "features",
    [
        "gaussian",
        sgot.GaussianFeatures(100, bandwidth=0.2),
        RBFSampler(gamma=10, random_state=0),
        Nystroem(gamma=10, n_components=30, random_state=0),
    ],
)
@pytest.mark.parametrize(("method", "length", "ridge"), [("dmd", 300, 1e-6), ("auto", 1500, None)])
def test_features_predict_and_separate_chaotic_maps(features, method, length, ridge):
    series = [logistic(rate, start, length) for rate in (3.7, 3.95) for start in (0.2, 0.3, 0.45)]
    X = sgot.fit_many(series, window=1, ridge=ridge, features=features, method=method)
    linear = sgot.fit(series[5], window=1, method=method)
    assert X[5].prediction_error(series[5]) < 0.2 * linear.prediction_error(series[5])
    assert_array_equal(sgot.nearest(X)[1][:, 0] // 3, [0, 0, 0, 1, 1, 1])
    assert sgot.distance(sgot.fit(series[4], like=X), X[4]) < 1e-12
    assert not hasattr(features, "n_features_in_")


def test_gaussian_features_approximate_their_kernel():
    features = sgot.GaussianFeatures(20_000, bandwidth=0.5)
    lifted = sgot.fit(SERIES[0][:20], window=2, features=features).recipe.features(np.eye(2) / 2)
    assert 2 * np.mean(lifted[0] * lifted[1]) == pytest.approx(np.exp(-1), abs=0.03)


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_long_series_is_lifted_in_pieces(is_complex):
    def features(z):
        return np.c_[z, z**2, np.exp(1j * z) if is_complex else np.cos(5 * z)]

    series = logistic(3.9, 0.2, 20_000)
    values, right, left = reference.fit([features(reference.embed(series, 2))], window=1, ridge=0.1)
    expected = sgot.Spectrum(values, right=right, left=left, dt=1, check=False)
    assert (
        sgot.distance(sgot.fit(series, window=2, features=features, method="dmd"), expected) < 1e-6
    )


def test_maps_fitted_on_other_data_do_not_compare():
    a, b = (sgot.fit(series, window=2, features="gaussian") for series in SERIES[:2])
    with pytest.raises(ValueError, match="feature maps differ"):
        sgot.distance(a, b)
    assert sgot.distance(*(sgot.fit(SERIES[0], features=np.tanh) for _ in "ab")) == 0


@pytest.mark.parametrize("features", ["rbf", 3, np.sum, lambda z: np.full_like(z, np.nan)])
def test_bad_features(features):
    with pytest.raises((ValueError, TypeError), match="features"):
        sgot.fit(SERIES[0], features=features)

"""Gaussian features in the core, against the same map applied by NumPy as a user's function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sgot
import systems


def oscillator(length, channels=1, seed=0):
    random = np.random.default_rng(seed)
    states = [systems.driven(systems.eigenvalue(0.05, 0.03), 1, length, random)]
    signal = np.transpose(states) @ systems.shapes(1, channels, random)
    return signal / signal.std() + 0.05 * random.standard_normal((length, channels))


def by_both(x, count=400, **options):
    ours = sgot.fit(x, features=sgot.GaussianFeatures(count), **options)
    function = ours.recipe.features.function
    return ours, sgot.fit(x, features=lambda states: function(states), scale=True, **options)


@pytest.mark.parametrize(
    ("x", "count", "options"),
    [
        (oscillator(60), 400, {"window": 2}),
        (oscillator(1000), 400, {"window": 1}),
        (oscillator(1000, 3), 37, {"window": 4, "stride": 2}),
        (oscillator(12_000), 400, {"window": 2}),  # too many features to keep
        ([oscillator(300), oscillator(2), oscillator(200, seed=1)], 100, {"window": 3}),
        (1e150 * (oscillator(500, 2) + 1e3), 48, {"window": 3}),
    ],
)
def test_the_core_finds_the_components_of_the_whole_covariance(x, count, options):
    ours, exact = by_both(x, count, **options)
    assert ours.rank == exact.rank
    assert_allclose(ours.eigenvalues, exact.eigenvalues, atol=2e-3)
    assert_allclose(
        ours.amplitudes, exact.amplitudes, rtol=0.02, atol=1e-3 * exact.amplitudes.max()
    )
    cosines = np.abs(np.sum(ours.right.conj() * exact.right, axis=0))
    assert cosines.min() > 0.999


def test_a_shifted_copy_stays_near_where_many_components_are_alike():
    x = oscillator(2000, 3) + np.random.default_rng(1).standard_normal((2000, 3))
    whole, shifted, other = sgot.fit_many([x, x[1:], oscillator(2000, 3)], features="gaussian")
    assert sgot.distance(whole, shifted) < 0.05 * sgot.distance(whole, other)


def test_a_record_far_outside_the_map_is_fitted():
    like = sgot.fit(oscillator(300), features="gaussian")
    for size in 1e-200, 1e200:
        assert np.isfinite(sgot.fit(size * oscillator(300), like=like).eigenvalues).all()


def test_the_default_window_suits_the_shortest_series():
    spectra = sgot.fit_many([oscillator(length) for length in (7, 25, 29)], features="gaussian")
    assert spectra.recipe.window == 2

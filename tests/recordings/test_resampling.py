"""Series at any rate, with or without missing samples, brought to one."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sgot
from sgot._recordings.recordings import read_one
from sgot._recordings.resampling import bring_to_rate
from sgot.datasets import two_modes

RATES = [31.7, 50.01, 100, 50 * np.pi, 2000]


def tones(times):
    return np.c_[np.sin(2 * np.pi * times), np.cos(2 * np.pi * 2.3 * times)]


def at_50_hz(values, rate):
    """The resampled values, and the times that they stand for."""
    recordings = read_one("x", values, {})
    bring_to_rate(recordings, np.array([rate]), 50)
    first = np.ceil(24 * max(1, 50 / rate))
    return recordings.trials[0], (first + np.arange(len(recordings.trials[0]))) / 50


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("factor", [1, 1j])
def test_any_ratio_of_rates_is_exact(rate, factor):
    values, times = at_50_hz(factor * tones(np.arange(int(20 * rate)) / rate), rate)
    assert times[-1] > 19
    assert_allclose(values, factor * tones(times), atol=1e-5)


@pytest.mark.parametrize("rate", RATES)
def test_holes_are_neither_spread_nor_filled(rate):
    before = tones(np.arange(int(60 * rate)) / rate)
    before[np.random.default_rng(0).random(len(before)) < 0.05, 0] = np.nan
    before[int(10 * rate) : int(14 * rate), 1] = np.nan
    values, times = at_50_hz(before, rate)
    is_missing = np.isnan(values)
    assert 0.04 < is_missing[:, 0].mean() < 0.06
    assert is_missing[(times >= 10) & (times <= 14), 1].all()
    assert not is_missing[(times < 9.7) | (times > 14.3), 1].any()
    assert_allclose(values[~is_missing], tones(times)[~is_missing], atol=0.02)


def test_series_that_each_have_their_own_rate():
    rates = np.random.default_rng(0).uniform(50, 60, 30)
    spectra = sgot.fit_many([two_modes(fs=rate) for rate in rates], fs=rates)
    assert sgot.pairwise(spectra, eta=0.1).max() < 1e-3


def test_the_fit_is_right_with_holes_at_another_rate():
    holed = two_modes(fs=80, duration=20, noise=0.01, random_state=0)
    holed[np.random.default_rng(0).random(len(holed)) < 0.05] = np.nan
    fitted = sgot.fit(holed, fs=80, like=sgot.fit(two_modes(), fs=50))
    assert_allclose(np.sort(fitted.frequencies), [-2, -1, 1, 2], rtol=0.01)

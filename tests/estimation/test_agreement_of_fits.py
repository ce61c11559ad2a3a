"""The method "dmd" in the core against the reference, on each of its routes."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sgot
from sgot import reference

dmd = partial(sgot.fit, method="dmd")
many_by_dmd = partial(sgot.fit_many, method="dmd")


def signals(lengths, channels, noise, is_complex, seed):
    random = np.random.default_rng(seed)
    exponents = -random.uniform(0, 0.02, 3) + 1j * np.array([0.4, 1.1, 2.3])
    modes = random.standard_normal((3, channels, 2)) @ [1, 1j]
    trials = []
    for length in lengths:
        clean = np.exp(np.arange(length)[:, None] * exponents + 6j * random.random(3)) @ modes
        noisy = clean + noise * random.standard_normal((length, channels, 2)) @ [1, 1j]
        trials.append(noisy if is_complex else noisy.real)
    return trials


def disagreement(trials, **settings):
    values, right, left = reference.fit(trials, **settings)
    expected = sgot.Spectrum(values, right=right, left=left, dt=1, check=False)
    return sgot.distance(dmd(trials, time_axis=-2, **settings), expected, eta=0.5)


@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("noise", [0, 1e-9, 1e-3, 0.3])
@pytest.mark.parametrize(
    ("lengths", "channels", "window", "stride"),
    [
        ([300], 1, 20, 1),
        ([90, 41, 23], 3, 7, 3),
        ([2500], 2, 5, 2),
        ([40], 5, 12, 1),
        ([30], 1500, 1, 1),
        ([14, 15], 100, 3, 2),
    ],
)
def test_default_rank_and_ridge(lengths, channels, window, stride, noise, is_complex):
    trials = signals(lengths, channels, noise, is_complex, 0)
    assert disagreement(trials, window=window, stride=stride) < 1e-7


@given(
    lengths=st.lists(st.integers(26, 120), min_size=1, max_size=3),
    channels=st.integers(1, 9),
    window=st.integers(1, 8),
    stride=st.integers(1, 3),
    rank=st.integers(1, 14),
    ridge=st.sampled_from([1e-9, 1e-4, 0.1, 10]),
    is_complex=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_explicit_settings(lengths, channels, is_complex, seed, **settings):
    assert disagreement(signals(lengths, channels, 0.1, is_complex, seed), **settings) < 1e-6


def test_no_ridge_is_least_squares():
    (series,) = signals([200], 4, 0.5, False, 0)
    matrix = np.linalg.lstsq(series[:-1], series[1:], rcond=None)[0].T
    fitted = dmd(series, window=1, rank=4, ridge=0)
    assert sgot.distance(fitted, sgot.Spectrum.from_matrix(matrix, dt=1)) < 1e-12


@pytest.mark.parametrize("phase", [1, np.exp(0.7j)])
@pytest.mark.parametrize("ridge", [None, 0.01])
@pytest.mark.parametrize("period", [2, 3, 8, 9, 17, 40, 87])
def test_equal_singular_values(period, ridge, phase):
    """A cyclic shift has a multiple of the identity for its covariance."""
    steps = np.arange(5 * period + 1)
    series = np.eye(period)[steps % period] * phase ** steps[:, None]
    fitted = dmd(series, window=1, rank=period, ridge=ridge)
    shift = sgot.Spectrum.from_matrix(phase * np.roll(np.eye(period), 1, axis=0), dt=1)
    assert sgot.distance(fitted, shift) < 1e-12


@pytest.mark.parametrize("ridge", [1e-6, 1e-4, 1e-2])
@pytest.mark.parametrize("rank", [None, 8])
def test_a_ridge_adds_no_modes_to_clean_data(ridge, rank):
    series = np.sin(np.outer(np.linspace(0.1, 3, 30), np.arange(200)))
    assert set(many_by_dmd(series, ridge=ridge, rank=rank).ranks) == {2}


def test_faint_modes_under_a_ridge():
    series = 1 + 1e-6 * np.random.default_rng(0).standard_normal((5, 17))
    assert disagreement([series], window=1, rank=4, ridge=1e-6) < 1e-6


@pytest.mark.parametrize("window", [None, 1, 3, 8])
@pytest.mark.parametrize("length", [20, 50, 333])
def test_an_impulse_has_no_modes(length, window):
    for series in 0.3 * np.eye(length)[:: 1 + length // 60]:
        with pytest.raises(ValueError, match="no dynamics"):
            dmd(series, window=window)


def test_a_fit_without_a_spectrum_names_its_series():
    series = 1e-12 * np.random.default_rng(0).standard_normal((200, 10, 2))
    series[:, 6, 0] = series[:, 8, 1] = 1
    with pytest.raises(ValueError, match=r"trajectories\[\d+\] gives a defective fit"):
        many_by_dmd(series, window=2)

"""Fits recover the systems that made the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sgot
from sgot.datasets import two_modes

T = np.arange(60)


def assert_two_modes(spectrum, frequency_error=1e-5, decay_error=1e-5):
    order = np.argsort(spectrum.frequencies)
    assert_allclose(spectrum.frequencies[order], [-2, -1, 1, 2], rtol=frequency_error)
    assert_allclose(spectrum.decay_rates[order], [0.18, 0.08, 0.08, 0.18], rtol=decay_error)


def true_spectrum(frequencies, window):
    upper = 2j * np.pi * np.array(frequencies) - [0.08, 0.18]
    values = np.append(upper, upper.conj())
    return sgot.Spectrum(values, right=np.exp(np.outer(np.arange(window) / 50, values)))


def orbit(matrix, start, length=30):
    return np.array([np.linalg.matrix_power(matrix, k) @ start for k in range(length)])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"window": 4, "rank": 4},
        {"rank": 8},
        {"window": 4, "rank": 8},
        {"ridge": 0},
        {"stride": 3},
    ],
)
def test_the_two_mode_signal(settings):
    assert_two_modes(sgot.fit(two_modes(angle=0.3), fs=50, **settings))


@pytest.mark.parametrize("angle", [0.01, 0.5, 1.2, np.pi / 2])
def test_rotation_follows_its_closed_form(angle):
    a, b = sgot.fit_many([two_modes(angle=0.3), two_modes(angle=0.3 + angle)], fs=50)
    assert sgot.distance(a, b, eta=0.2) == pytest.approx(
        0.8 * np.sqrt(1 - np.cos(angle) ** 4), abs=1e-8
    )


@pytest.mark.parametrize("settings", [{}, {"window": 4, "rank": 4}])
@pytest.mark.parametrize(
    ("scale", "noise"), [(3, 0), (1e200, 0), (1e-200, 0), (1, 1e-12), (1, 1e-10)]
)
def test_scale_and_faint_noise_do_not_matter(settings, scale, noise):
    changed = scale * two_modes(angle=0.3, noise=noise, random_state=0)
    assert (
        sgot.pairwise(sgot.fit_many([two_modes(angle=0.3), changed], fs=50, **settings))[0, 1]
        < 1e-5
    )


def test_a_faint_mode_in_clean_data_is_kept():
    signal = two_modes() + 1e-8 * two_modes(frequencies=(7,), decay_rates=(0.3,))
    assert_allclose(np.sort(sgot.fit(signal, fs=50).frequencies)[3:], [1, 2, 7], rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_noisy_recordings(seed):
    series = [two_modes(noise=0.05, random_state=seed + k) for k in (0, 100)]
    X = sgot.fit_many([*series, two_modes(frequencies=(1, 2.1), noise=0.05, random_state=9)], fs=50)
    assert_two_modes(X[0], 0.01, 0.3)
    distances = sgot.pairwise(X, eta=0.1)[0]
    assert distances[1] < 0.03
    exact = [true_spectrum(frequencies, X.dim) for frequencies in [(1, 2), (1, 2.1)]]
    assert distances[2] == pytest.approx(sgot.distance(*exact, eta=0.1), abs=0.01)


def test_noise_does_not_bias_the_vectors():
    clean, *noisy = sgot.fit_many(
        [two_modes(angle=0.3, noise=0.2 * (k > 0), random_state=k) for k in range(41)], fs=50
    )
    between = sgot.paired(noisy[:20], noisy[20:]).mean()
    assert sgot.pairwise(clean, noisy).mean() == pytest.approx(between / np.sqrt(2), rel=0.2)


@pytest.mark.parametrize("background", [2, 9.81, 1013, np.arange(250) / 20])
def test_an_offset_or_drift_does_not_swamp_the_modes(background):
    fitted = sgot.fit(two_modes(noise=0.02, random_state=0) + background, fs=50)
    modes = [k for k in np.argsort(fitted.frequencies) if fitted.frequencies[k] > 0.1]
    assert_allclose(fitted.frequencies[modes], [1, 2], rtol=0.02)
    assert_allclose(fitted.decay_rates[modes], [0.08, 0.18], atol=0.05)


@pytest.mark.parametrize("rate", [150, 200, 400, 1000, 10_000])
def test_oversampled_noisy_data(rate):
    fitted = sgot.fit(two_modes(fs=rate, noise=0.01, random_state=0), fs=rate)
    assert_allclose(np.sort(fitted.frequencies), [-2, -1, 1, 2], rtol=0.01)
    assert_two_modes(fitted, 0.01, 0.1)


@pytest.mark.parametrize("method", ["auto", "dmd"])
def test_resampling_does_not_alias(method):
    def tones(*frequencies):
        return two_modes(fs=100, frequencies=frequencies, decay_rates=(0,) * len(frequencies))

    model = sgot.fit(two_modes(), fs=50, method=method)
    assert_allclose(
        np.sort(sgot.fit(tones(3, 25.5), fs=100, like=model).frequencies), [-3, 3], rtol=1e-5
    )
    if method == "auto":
        assert not sgot.fit(tones(40), fs=100, like=model).report.has_dynamics
        return
    with pytest.raises(ValueError, match="next to nothing of it is left"):
        sgot.fit(tones(40), fs=100, like=model)


@pytest.mark.parametrize("rates", [(50, 75, 100), (50, 51.2, 441), (29.97, 50, 1000)])
def test_series_at_different_rates(rates):
    X = sgot.fit_many([two_modes(fs=rate) for rate in rates], fs=rates)
    assert sgot.pairwise(X, eta=0.1).max() < 1e-3
    for spectrum in X:
        assert_two_modes(spectrum, 1e-5, 1e-3)


@pytest.mark.parametrize("rate", [20, 75])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_like_resamples_in_both_directions(rate, noise):
    model = sgot.fit(two_modes(duration=10, noise=noise, random_state=1), fs=50)
    other = sgot.fit(
        two_modes(fs=rate, duration=10, noise=noise, random_state=0), fs=rate, like=model
    )
    assert_two_modes(other, *((0.01, 0.1) if noise else (1e-5, 1e-3)))
    assert sgot.distance(model, other, eta=1) < (0.02 if noise else 1e-5)


@pytest.mark.parametrize("matrix", [[[0.9, 0.5], [0, 0.5]], [[0.9j, 0.5], [0.1, -0.5]]])
def test_exact_data_gives_the_matrix_and_not_its_transpose(matrix):
    fitted = sgot.fit(orbit(np.array(matrix), [1, 1]), window=1)
    assert sgot.distance(fitted, sgot.Spectrum.from_matrix(matrix, dt=1)) < 1e-10


@pytest.mark.parametrize("value", [0.5, -0.5])
def test_trials_reveal_a_repeated_eigenvalue(value):
    basis = np.random.default_rng(0).standard_normal((3, 3))
    matrix = basis @ np.diag([value, value, 0.9]) @ np.linalg.inv(basis)
    fitted = sgot.fit([orbit(matrix, start, 8) for start in np.eye(3)], window=1)
    assert sgot.distance(fitted, sgot.Spectrum.from_matrix(matrix, dt=1)) < 1e-9


@pytest.mark.parametrize(
    ("series", "multiplier"),
    [
        ((-0.5) ** T, -0.5),
        ([0.9**T, -(0.9**T)], 0.9),
        (np.full(60, 7), 1),
        (np.ones((60, 3), bool), 1),
        (np.exp((0.3j - 0.1) * T), np.exp(0.3j - 0.1)),
        ((0.8**T).astype("f4"), 0.8),
    ],
)
def test_single_modes(series, multiplier):
    assert_allclose(np.exp(sgot.fit(series).eigenvalues), [multiplier], rtol=1e-6)


@pytest.mark.parametrize(
    "series", [T, 3 - 0.1 * T, T.astype("f4"), T**2, np.arange(5000.0), np.c_[T, T**0]]
)
@pytest.mark.parametrize("window", [None, 3])
def test_a_trend_has_a_finite_spectrum_near_zero(series, window):
    fitted = sgot.fit(series, window=window)
    assert np.abs(fitted.eigenvalues).max() < 0.01
    assert fitted.prediction_error(series) < 1e-5


@pytest.mark.parametrize("window", [2, 3, 10])
def test_no_rounding_in_a_trend_spoils_its_prediction(window):
    for length in range(3000, 8000, 170):
        series = np.arange(length) * (1 + length % 7 / 3) + length % 3
        assert sgot.fit(series, window=window).prediction_error(series) < 1e-6


@pytest.mark.parametrize("period", [2, 3, 4, 6, 8])
@pytest.mark.parametrize(("method", "offsets"), [("auto", 0), ("dmd", 1)])
def test_an_exactly_periodic_series_has_roots_of_unity(period, method, offsets):
    fitted = sgot.fit(np.tile(np.eye(period)[0], 20), method=method)
    assert fitted.rank == period - 1 + offsets
    assert_allclose(np.exp(period * fitted.eigenvalues), 1, atol=1e-9)


def test_single_precision_and_integer_data():
    assert_two_modes(sgot.fit(two_modes().astype("f4"), fs=50, rank=8), 1e-5, 1e-4)
    assert_two_modes(sgot.fit((1e4 * two_modes()).round().astype("i2"), fs=50), 1e-4, 1e-2)


def test_a_flow_field():
    space, time = np.linspace(0, 6, 20_000), np.arange(40)[:, None]
    flow = np.exp(-0.02 * time) * np.sin(space - 0.3 * time) + 0.5 * np.sin(3 * space - 0.7 * time)
    fitted = sgot.fit(flow, time_axis=-2)
    assert fitted.dim == 20_000
    assert_allclose(np.sort(fitted.eigenvalues.imag), [-0.7, -0.3, 0.3, 0.7])
    assert_allclose(fitted.forecast(flow[:30], 10), flow[30:], atol=1e-9)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_a_million_samples(noise):
    series = two_modes(duration=20_000, decay_rates=(0, 0), noise=noise, random_state=0)
    assert_allclose(np.sort(sgot.fit(series, fs=50).frequencies), [-2, -1, 1, 2], rtol=1e-4)


@pytest.mark.parametrize("settings", [{}, {"window": 10, "stride": 4}])
@pytest.mark.parametrize("angle", [None, 0.4])
def test_forecasts_continue_the_signal(settings, angle):
    signal = two_modes(duration=7, angle=angle)
    fitted = sgot.fit(signal[:250], fs=50, **settings)
    assert_allclose(fitted.forecast(signal[:250], 100), signal[250:], atol=1e-8)
    assert fitted.prediction_error(signal) < 1e-9


def test_the_prediction_error_is_the_share_of_noise():
    noisy = two_modes(noise=0.1, random_state=0)
    fitted = sgot.fit(noisy, fs=50)
    assert fitted.prediction_error(noisy) == pytest.approx(0.1 / noisy[62:].std(), rel=0.2)
    assert fitted.prediction_error(two_modes(frequencies=(5, 9))) > 0.8
    with pytest.raises(ValueError, match="history is too short"):
        fitted.forecast(noisy[:10], 5)

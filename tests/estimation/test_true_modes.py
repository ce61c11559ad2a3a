"""The default fit finds the true modes of simulated systems, and no others."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt

import sgot
from systems import (
    driven,
    eigenvalue,
    free,
    is_right,
    respond,
    shapes,
    spread_frequencies,
    tones,
    upper,
)

SEEDS, LEAST_RIGHT = 10, 8
MODE = eigenvalue(2, 0.02)
THREE = [eigenvalue(1.3, 0.03), eigenvalue(4, 0.01), eigenvalue(9, 0.05)]
SIX = [1, 2.3, 3.7, 5.1, 7.9, 11.3]
CASES = {}


def case(truth, **settings):
    def register(make):
        CASES[make.__name__] = make, truth, settings
        return make

    return register


def undamped(*frequencies):
    return [2j * np.pi * frequency for frequency in frequencies]


def pair(length, noise, random):
    return tones([3, 7.5], 100, length, random, [1, 0.6]) + noise * random.standard_normal(length)


def spoil(series, share, random):
    return np.where(random.random(series.shape) < share, np.nan, series)


@case([MODE], fs=50)
def one_driven_mode(random):
    return driven(MODE, 50, 60_000, random)


@case(THREE, fs=40)
def three_driven_modes(random):
    signal = sum(driven(value, 40, 40_000, random) for value in THREE)
    return signal + 0.2 * random.standard_normal(40_000)


@case([np.log(0.9)])
def first_order_decay(random):
    return lfilter([1], [1, -0.9], random.standard_normal(20_000))


@case([np.log(0.3)])
def brief_memory(random):
    return lfilter([1], [1, -0.3], random.standard_normal(3000))


@case([np.log(0.8) + 1j * np.pi])
def alternating_decay(random):
    return lfilter([1], [1, 0.8], random.standard_normal(5000))


@case(undamped(*SIX), fs=50)
def six_tones(random):
    return tones(SIX, 50, 1000, random) + 0.05 * random.standard_normal(1000)


@case(undamped(*np.arange(1, 21) * 1.17), fs=50)
def twenty_tones(random):
    return tones(np.arange(1, 21) * 1.17, 50, 4000, random) + 0.1 * random.standard_normal(4000)


@case(undamped(3, 3.1), fs=100)
def close_tones(random):
    return tones([3, 3.1], 100, 3000, random) + 0.1 * random.standard_normal(3000)


@case(undamped(3, 7.5), fs=100)
def tones_under_heavy_noise(random):
    return pair(20_000, 2, random)


@case(undamped(3, 7.5), fs=100)
def one_spike(random):
    series = pair(2000, 0.05, random)
    series[random.integers(2000)] = 100
    return series


@case(undamped(3, 7.5), fs=100)
def one_spike_without_noise(random):
    series = pair(2000, 0, random)
    series[random.integers(2000)] = 100
    return series


@case([MODE], fs=50)
def spikes_of_many_sizes(random):
    series = driven(MODE, 50, 30_000, random)
    series[random.integers(30_000, size=150)] += random.choice([-1, 1], 150) * 10 ** random.uniform(
        1, 3, 150
    )
    series[5000:5003] = -9.9e37
    return series


@case(undamped(3, 7.5), fs=100)
def rounded_tones(random):
    return pair(3000, 0, random).round(random.integers(2, 7))


@case(undamped(0.1, 25), fs=100)
def slow_and_fast_tones(random):
    return tones([0.1, 25], 100, 20_000, random) + 0.1 * random.standard_normal(20_000)


@case(undamped(0.1, 25), fs=100)
def slow_and_fast_tones_without_noise(random):
    return tones([0.1, 25], 100, 20_000, random, [1, 0.2])


@case(undamped(0.02, 0.05, 31), fs=100)
def very_slow_tones_in_noise(random):
    return tones([0.02, 0.05, 31], 100, 40_000, random) + random.standard_normal(40_000)


@case([eigenvalue(0.2, 0.05), eigenvalue(20, 0.02)], fs=100)
def slow_and_fast_driven_modes(random):
    signal = sum(
        driven(eigenvalue(*mode), 100, 400_000, random) for mode in [(0.2, 0.05), (20, 0.02)]
    )
    return signal + 0.3 * random.standard_normal(400_000)


@case([eigenvalue(2, 0.03), eigenvalue(2.6, 0.03)], fs=1000)
def oversampled_driven_modes(random):
    signal = sum(driven(eigenvalue(f, 0.03), 1000, 600_000, random) for f in (2, 2.6))
    return signal + 0.2 * random.standard_normal(600_000)


@case([eigenvalue(2, 0.05)], fs=2000)
def oversampled_without_measurement_noise(random):
    return driven(eigenvalue(2, 0.05), 2000, 600_000, random)


@case([eigenvalue(1, 0.02), eigenvalue(2, 0.02)], fs=10_000)
def oversampled_free_decay(random):
    signal = free([eigenvalue(1, 0.02), eigenvalue(2, 0.02)], 10_000, 50_000, random).sum(axis=1)
    return signal + 0.2 * random.standard_normal(50_000)


@case([eigenvalue(0.02, 0.01), eigenvalue(0.3, 0.1)])
def a_mode_that_is_gone_in_twenty_samples(random):
    signal = free([eigenvalue(0.02, 0.01), eigenvalue(0.3, 0.1)], 1, 2000, random).sum(axis=1)
    return signal + 0.005 * random.standard_normal(2000)


@case(undamped(1, 3.3), fs=100)
def mixed_units(random):
    first, second = (
        tones([f], 100, 2000, random) + 0.1 * random.standard_normal(2000) for f in (1, 3.3)
    )
    return np.c_[1e5 + 300 * first, 0.001 * second]


@case([MODE], fs=50)
def isolated_holes(random):
    return spoil(driven(MODE, 50, 60_000, random), 0.05, random)


@case(THREE, fs=40)
def many_holes(random):
    return spoil(three_driven_modes(random), 0.2, random)


@case(undamped(3, 7.5), fs=100)
def holes_without_noise(random):
    return spoil(pair(2000, 0, random), 0.1, random)


@case([MODE], fs=50)
def runs_of_holes(random):
    series = driven(MODE, 50, 60_000, random)
    for start in random.integers(60_000, size=60):
        series[start : start + random.choice([4, 12, 50, 400])] = np.nan
    return series


@case(THREE, fs=40)
def holes_in_one_channel(random):
    modes = np.transpose([driven(value, 40, 40_000, random) for value in THREE])
    series = modes @ shapes(3, 3, random) + 0.1 * random.standard_normal((40_000, 3))
    series[:, 1] = spoil(series[:, 1], 0.2, random)
    series[9000:14_000, 1] = np.nan
    return series


@case(THREE, fs=40)
def dead_channels(random):
    return np.c_[np.full(40_000, 5.0), three_driven_modes(random), np.full(40_000, np.nan)]


@case([MODE], fs=50)
def driven_with_drift(random):
    return driven(MODE, 50, 30_000, random) + np.linspace(0, 10 ** random.uniform(0, 2), 30_000)


@case(undamped(3, 7.5), fs=100)
def tones_with_drift(random):
    return pair(2000, 0.1, random) + np.linspace(0, 10 ** random.uniform(-1, 2), 2000)


@case([MODE, *undamped(50)], fs=250)
def driven_with_hum(random):
    return driven(MODE, 250, 200_000, random) + tones([50], 250, 200_000, random, 0.5)


@case([MODE], fs=250, band=(0.5, 20))
def hum_outside_the_band(random):
    return driven_with_hum(random) + tones([100], 250, 200_000, random, 3)


@case([eigenvalue(1, 0.002), eigenvalue(6, 0.04)], fs=50)
def a_free_decay_beside_a_driven_mode(random):
    decay = free([eigenvalue(1, 0.002)], 50, 15_000, random, 10)[:, 0]
    return (
        decay
        + driven(eigenvalue(6, 0.04), 50, 15_000, random)
        + 0.1 * random.standard_normal(15_000)
    )


@case(THREE, fs=40)
def hundreds_of_channels(random):
    modes = np.transpose([driven(value, 40, 15_000, random) for value in THREE])
    return modes @ shapes(3, 200, random) + random.standard_normal((15_000, 200))


@case([MODE], fs=50)
def many_short_trials(random):
    return driven(MODE, 50, 90_000, random).reshape(600, 150, 1)[:, :100]


@case([MODE], fs=50)
def driven_in_bursts(random):
    strength = np.repeat(np.exp(1.2 * random.standard_normal(600)), 500)
    return respond(MODE, 50, strength * random.standard_normal(300_000))


@case([MODE], fs=50)
def an_impact_in_the_middle(random):
    return respond(MODE, 50, np.eye(1, 3000, 700)[0]) + 0.005 * random.standard_normal(3000)


@case([eigenvalue(3, 0.03)], fs=100)
def a_ringdown_after_a_few_quiet_samples(random):
    ringing = np.exp(eigenvalue(3, 0.03) * np.arange(1000) / 100).imag
    series = np.pad(ringing, (random.integers(5, 60), 0))
    return series + random.choice([0, 0.01, 0.03]) * random.standard_normal(len(series))


@case([MODE], fs=50)
def marks_for_no_reading(random):
    series = driven(MODE, 50, 30_000, random)
    series[random.random(30_000) < 0.05] = -999
    series[7000:7010] = series[9000:9300] = -999
    return series


@case(undamped(3, 7.5), fs=100)
def a_wide_glitch(random):
    series = pair(2000, 0.05, random)
    series[700:708] += 100
    return series


@case(undamped(3, 7.5), fs=100)
def a_sensor_that_dies_or_is_slower(random):
    series = pair(2000, 0, random)[:, None] + 0.05 * random.standard_normal((2000, 2))
    series[[np.s_[400:], np.s_[40:], np.s_[1::2]][random.integers(3)], 1] = np.nan
    return series


@case(undamped(3, 7.5), fs=100)
def samples_lost_at_even_steps(random):
    return np.where(np.arange(2000) % random.integers(3, 7) == 1, np.nan, pair(2000, 0.05, random))


@case(undamped(3, 7.5), fs=100)
def half_the_samples_lost(random):
    return spoil(pair(2000, 0.05, random), 0.5, random)


@case(undamped(3, 7.5), fs=100)
def tones_with_a_curved_drift(random):
    return pair(2000, 0.05, random) + np.linspace(0, 3, 2000) ** 2


@case(undamped(*1 + 1.07 * np.arange(30)), fs=100)
def a_tone_in_each_of_many_channels(random):
    waves = free(undamped(*1 + 1.07 * np.arange(30)), 100, 2000, random)
    return waves + 0.1 * random.standard_normal(waves.shape)


@case(undamped(3, 7.5), fs=100, features=lambda states: states)
def tones_through_features(random):
    return pair(2000, 0.05, random)


@case([eigenvalue(1, 0.013), eigenvalue(2, 0.014)], fs=50)
def slow_modes_of_one_shape_in_several_channels(random):
    signal = free([eigenvalue(1, 0.013), eigenvalue(2, 0.014)], 50, 600, random).sum(axis=1)
    return np.outer(signal, [1, 0.3, -0.5]) + 0.2 * random.standard_normal((600, 3))


@case([MODE], fs=50, inputs=0)
def measured_force(random):
    force = driven(eigenvalue(3, 0.05), 50, 20_000, random)
    response = respond(MODE, 50, force + 0.05 * random.standard_normal(20_000))
    return np.c_[force, response + 0.05 * response.std() * random.standard_normal(20_000)]


@case([MODE], fs=50, inputs=[1])
def measured_force_without_noise(random):
    force = sosfilt(
        butter(2, [2.5, 3.5], "band", fs=50, output="sos"), random.standard_normal(5000)
    )
    return np.c_[respond(MODE, 50, force), force]


@pytest.mark.parametrize("name", CASES)
def test_kinds_of_record(name):
    make, truth, settings = CASES[name]
    fits = [sgot.fit(make(np.random.default_rng(seed)), **settings) for seed in range(SEEDS)]
    wrong = [upper(fitted) for fitted in fits if not is_right(fitted, truth)]
    assert len(wrong) <= SEEDS - LEAST_RIGHT, wrong


def test_a_rank_limit_keeps_the_strongest_true_modes():
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        sizes = random.permutation([1, 0.9, 0.8, 0.7, 0.5, 0.4])
        series = tones(SIX, 50, 1000, random, sizes) + 0.05 * random.standard_normal(1000)
        for rank in 8, 9:
            fitted = sgot.fit(series, fs=50, rank=rank)
            assert is_right(fitted, undamped(*np.array(SIX)[sizes > 0.6]))
            assert (fitted.report.order, fitted.report.limit) == (12, "rank")


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_a_rank_limit_parts_no_pair_of_many_channels(rank):
    random = np.random.default_rng(0)
    states = np.transpose([driven(value, 40, 2000, random) for value in THREE])
    series = [
        states @ shapes(3, 11, random) + random.standard_normal((2000, 11)) for _ in range(40)
    ]
    fits = sgot.fit_many(series, rank=rank)
    assert all(fitted.is_real for fitted in fits)
    assert set(fits.ranks) == {max(2, rank // 2 * 2)}


def test_nearly_clean_decays_on_two_time_scales():
    for seed in range(100):
        random = np.random.default_rng(seed)
        truth = 1j * 10 ** random.uniform(-2, 0.4, 5) - random.uniform(0, 0.005, 5)
        series = free(truth, 1, 1000, random).sum(axis=1) + 1e-6 * random.standard_normal(1000)
        assert sgot.fit(series).prediction_error(series) < 0.01


def test_a_record_that_is_mostly_holes_is_refused():
    random = np.random.default_rng(0)
    with pytest.raises(ValueError, match="trajectory has too many missing values"):
        sgot.fit(spoil(random.standard_normal((2000, 40)), 0.9, random))


def test_a_stub_does_not_harm_the_other_series():
    series = [six_tones(np.random.default_rng(seed)) for seed in range(20)]
    with_stub = sgot.fit_many([*series, series[0][:20]], fs=50)
    assert not sgot.paired(with_stub[:20], sgot.fit_many(series, fs=50)).any()


@pytest.mark.parametrize("channels", [1, 3, 12])
@pytest.mark.parametrize("modes", [1, 3, 7])
def test_a_sweep_of_driven_systems(modes, channels):
    right = 0
    for seed in range(SEEDS):
        random = np.random.default_rng([seed, modes, channels])
        length, noise = random.choice([30_000, 60_000]), random.choice([0, 0.05, 0.3])
        truth = eigenvalue(spread_frequencies(modes, random), random.uniform(0.008, 0.03, modes))
        states = np.transpose([driven(value, 1, length, random) for value in truth])
        series = states @ shapes(modes, channels, random)
        right += is_right(sgot.fit(series + noise * random.standard_normal(series.shape)), truth)
    assert right >= LEAST_RIGHT


@pytest.mark.parametrize("channels", [1, 3, 30])
@pytest.mark.parametrize("modes", [1, 3, 7])
@pytest.mark.parametrize("length", [150, 600, 5000])
def test_a_sweep_of_free_decays(length, modes, channels):
    right = 0
    for seed in range(SEEDS):
        random = np.random.default_rng([seed, length, modes, channels])
        decays = 10 ** random.uniform(0, 1, modes) / length
        truth = 2j * np.pi * spread_frequencies(modes, random) - decays
        series = free(truth, 1, length, random) @ shapes(modes, channels, random)
        noise = random.choice([0, 1e-4, 0.01, 0.05])
        right += is_right(sgot.fit(series + noise * random.standard_normal(series.shape)), truth)
    assert right >= LEAST_RIGHT


@pytest.mark.parametrize("is_driven", [False, True])
def test_complex_series(is_driven):
    truth = np.array([-0.01 - 0.9j, -0.02 + 0.4j, -0.005 + 2j])
    for seed in range(3):
        random = np.random.default_rng(seed)
        shocks = random.standard_normal((3, 60_000 if is_driven else 400, 2)) @ [1, 1j]
        shocks[:, 1:] *= is_driven
        states = [lfilter([1], [1, -np.exp(z)], own) for z, own in zip(truth, shocks, strict=True)]
        series = np.transpose(states) @ (random.standard_normal((3, 2, 2)) @ [1, 1j])
        fitted = sgot.fit(spoil(series + 0.01 * random.standard_normal(series.shape), 0.01, random))
        found = fitted.eigenvalues[np.argsort(fitted.frequencies)]
        np.testing.assert_allclose(found.imag, truth.imag, rtol=0.01)
        np.testing.assert_allclose(found.real, truth.real, rtol=0.25)


@pytest.mark.parametrize("window", [1, 5])
def test_the_ornstein_uhlenbeck_process_has_whole_rates(window):
    right = 0
    for seed in range(5):
        series = lfilter(
            [1], [1, -np.exp(-0.1)], np.random.default_rng(seed).standard_normal(100_000)
        )
        fitted = sgot.fit(series, fs=10, window=window, features="gaussian")
        right += np.allclose(fitted.eigenvalues[:2], [-1, -2], rtol=0.15)
    assert right >= 4


@pytest.mark.parametrize("name", ["three_driven_modes", "mixed_units", "holes_in_one_channel"])
@pytest.mark.parametrize("keywords", [{}, {"features": "gaussian", "window": 3}])
def test_offsets_and_units_change_no_eigenvalue(name, keywords):
    make, _, settings = CASES[name]
    series = make(np.random.default_rng(0))[:10_000]
    series = series.reshape(len(series), -1)
    units, offsets = np.array([[1e-7, 40, 1e9], [3e-4, -1e6, 0]])[:, : series.shape[1]]
    plain, changed = (
        sgot.fit(x, **settings, **keywords) for x in (series, series * units + offsets)
    )
    np.testing.assert_allclose(upper(changed), upper(plain), rtol=1e-4)


@pytest.mark.parametrize("window", [2, 7, 300])
def test_eigenvalues_converge_whatever_the_window(window):
    def error(length, seed):
        random = np.random.default_rng(seed)
        series = driven(MODE, 50, length, random) + 0.3 * random.standard_normal(length)
        return np.abs(sgot.fit(series, fs=50, window=window).eigenvalues - MODE).min()

    short, long = (np.mean([error(n, seed) for seed in range(6)]) for n in (4000, 400_000))
    assert long < min(short / 4, 0.03 * -MODE.real)


@pytest.mark.parametrize("shape", [(200,), (5000,), (1000, 4), (500, 100)])
def test_white_noise_has_no_dynamics(shape):
    fits = sgot.fit_many(5 + np.random.default_rng(0).standard_normal((40, *shape)))
    quiet = [fitted for fitted in fits if not fitted.report.has_dynamics]
    assert len(quiet) >= 37
    assert len(quiet[0].modes()) == 0
    assert "No dynamics" in repr(quiet[0])
    assert quiet[0].report.unexplained == pytest.approx(1, abs=0.1)
    assert not sgot.pairwise(quiet).any()

"""`inputs`, `band`, `scale` and `method`, and that `like` repeats them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from sgot.sklearn import SpectrumTransformer
from systems import driven, eigenvalue, is_right, respond, tones, upper

MODE = eigenvalue(2, 0.02)


def shaken(seed, peak=3, mode=MODE):
    """Two sensors and the force, which peaks at its own frequency."""
    random = np.random.default_rng(seed)
    force = driven(eigenvalue(peak, 0.05), 50, 6000, random)
    response = respond(mode, 50, force)
    sensors = np.outer(response / response.std(), [1, 0.5]) + 0.02 * random.normal(size=(6000, 2))
    return pd.DataFrame({"top": sensors[:, 0], "Ground": force, "middle": sensors[:, 1]})


FRAMES = [shaken(0), shaken(1, peak=5), shaken(2, mode=eigenvalue(2.3, 0.02))]
OUTPUTS = [frame[["top", "middle"]] for frame in FRAMES]
FORCES = [frame["Ground"].to_numpy() for frame in FRAMES]


def test_with_inputs_the_spectrum_is_the_systems():
    X = sgot.fit_many(FRAMES, fs=50, inputs="ground")
    assert (X.recipe.channel_names, X.recipe.input_names) == (("top", "middle"), ("Ground",))
    assert is_right(X[0], [MODE])
    distances = sgot.pairwise(X)[0]
    assert distances[1] < 0.02 < 0.5 < distances[2]
    assert sgot.pairwise(sgot.fit_many(OUTPUTS, fs=50))[0, 1] > 0.3


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        (FRAMES, {"inputs": ["Ground"], "channels": ["top", "middle"]}),
        (np.array(FRAMES), {"inputs": 1}),
        (np.array(FRAMES), {"inputs": [-2]}),
        (OUTPUTS, {"inputs": FORCES}),
        (OUTPUTS, {"inputs": FORCES, "channels": ["top", "middle"]}),
        (np.array(OUTPUTS), {"inputs": np.array(FORCES)}),
        (dict(enumerate(OUTPUTS)), {"inputs": {k: FORCES[k] for k in (2, 0, 1)}}),
    ],
)
def test_ways_to_give_inputs(data, keywords):
    expected = sgot.fit_many(FRAMES, fs=50, inputs="Ground")
    assert sgot.paired(sgot.fit_many(data, fs=50, **keywords), expected).max() < 1e-9


def test_like_repeats_every_option_also_from_a_file(tmp_path):
    X = sgot.fit_many(FRAMES, fs=50, inputs="Ground", band=(1, 10), scale=True)
    X.save(tmp_path / "x.npz")
    loaded = sgot.load(tmp_path / "x.npz")
    assert loaded.recipe == X.recipe
    shuffled = [frame[["middle", "top", "Ground"]] for frame in FRAMES]
    assert_array_equal(sgot.paired(sgot.fit_many(shuffled, like=loaded), X), 0)
    assert_array_equal(sgot.paired(sgot.fit_many(OUTPUTS, inputs=FORCES, like=loaded), X), 0)
    with pytest.raises(ValueError, match="include them, or pass inputs="):
        sgot.fit_many(np.array(OUTPUTS), like=loaded)
    with pytest.raises(ValueError, match="scale is False, but like"):
        sgot.fit_many(FRAMES, like=loaded, scale=False)


def test_the_transformer_takes_the_options():
    options = {"fs": 50, "inputs": 1, "band": (1, 10), "scale": True}
    transformer = SpectrumTransformer(**options).fit(np.array(FRAMES))
    expected = sgot.fit_many(np.array(FRAMES), **options)
    assert_array_equal(sgot.paired(transformer.transform(np.array(FRAMES)), expected), 0)


def test_a_band_keeps_its_modes_unchanged():
    random = np.random.default_rng(0)
    series = tones([1, 4, 9], 50, 2000, random) + 0.1 * random.standard_normal(2000)
    assert_array_equal(
        upper(sgot.fit(series, fs=50, band=(2, 6))), upper(sgot.fit(series, fs=50))[1:2]
    )
    assert repr(sgot.fit(series, fs=50, band=(12, np.inf)).modes()) == "No mode lies in the band."


def test_a_band_finds_a_faint_mode_far_below_the_rate():
    random = np.random.default_rng(0)
    series = tones([0.3], 1000, 400_000, random, 0.05) + random.standard_normal(400_000)
    assert is_right(sgot.fit(series, fs=1000, band=(0, 1)), [0.6j * np.pi])


@pytest.mark.parametrize("method", ["auto", "dmd"])
def test_scale_makes_units_count_alike(method):
    wave = tones([3], 50, 500, np.random.default_rng(0))
    series = np.array([np.outer(wave, shape) for shape in ([1, 1], [1, -1], [1, 0.9])])
    units = np.array([1e4, 1e-3])
    assert sgot.pairwise(sgot.fit_many(series * units, method=method)).max() < 1e-6
    scaled = sgot.fit_many(series * units, method=method, scale=True)
    assert_allclose(
        sgot.pairwise(scaled), sgot.pairwise(sgot.fit_many(series, method=method)), atol=1e-9
    )
    assert_allclose(scaled[1].mode_shapes[:, 0], [1, -1e-7], rtol=1e-6)
    assert_allclose(
        scaled[1].forecast(series[1, :400] * units, 5) / units, series[1, 400:405], atol=1e-7
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"channels": ["top", "Ground"]}, {"channels": ["Ground", "middle"]}),
        ({"scale": True}, {}),
    ],
)
def test_other_channels_or_scales_do_not_compare(first, second):
    with pytest.raises(ValueError, match="different embeddings"):
        sgot.distance(
            sgot.fit(FRAMES[0], window=9, **first), sgot.fit(FRAMES[0], window=9, **second)
        )


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", ["auto", "dmd"])
def test_a_real_series_is_not_changed_by_a_complex_neighbour(method, threads):
    real = FRAMES[0]["top"].to_numpy()
    X = sgot.fit_many([real, real * 1j + 1, real], method=method, window=9, threads=threads)
    alone = sgot.fit(real, method=method, window=9)
    for index in 0, 2:
        assert_array_equal(X[index].eigenvalues, alone.eigenvalues)
        assert X[index].is_real


def test_series_at_other_rates_gain_no_modes_from_a_filter():
    rates, random = [50, 64, 173.61], np.random.default_rng(0)
    lengths = [int(1500 * rate) for rate in rates]
    series = [
        driven(MODE, r, n, random) + 0.2 * random.normal(size=n)
        for r, n in zip(rates, lengths, strict=True)
    ]
    X = sgot.fit_many(series, fs=rates)
    assert all(is_right(fitted, [MODE]) for fitted in X)
    assert X.dt == 0.02
    assert sgot.pairwise(X).max() < 0.2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "ssi"}, "method must be"),
        ({"band": (3, 1)}, "band must be"),
        ({"band": 3}, "band must be"),
        ({"band": (3, 5)}, "is fs right"),
        ({"scale": "yes"}, "scale must be True or False"),
        ({"errors": 2}, "errors must be True or False"),
        ({"inputs": "wind"}, "inputs names 'wind'"),
        ({"inputs": 3}, "none of 3 channels"),
        ({"inputs": [0, 1, 2]}, "not all"),
        ({"inputs": np.ones(100)}, "6000 samples, but its inputs have 100"),
        ({"inputs": 1, "features": "gaussian"}, "cannot be combined"),
        ({"inputs": 1, "method": "dmd"}, "inputs needs the method 'auto'"),
        ({"errors": True, "method": "dmd"}, "errors needs the method 'auto'"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sgot.fit(FRAMES[0], **keywords)

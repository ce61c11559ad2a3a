"""`fit_windows`, against separate fits of the cut windows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
import systems


def record(length=6000, channels=2, seed=0):
    random = np.random.default_rng(seed)
    modes = [systems.driven(systems.eigenvalue(f, 0.02), 1, length, random) for f in (0.07, 0.2)]
    signal = np.real(np.transpose(modes)) @ random.standard_normal((2, channels))
    return signal / signal.std() + 0.1 * random.standard_normal((length, channels))


def assert_as_separate(windows, x, length, tolerance=1e-6, **options):
    cut = [x[start : start + length] for start in windows.starts]
    separate = sgot.fit_many(cut, like=windows, **options)
    assert_array_equal(windows.ranks, separate.ranks)
    assert sgot.paired(windows, separate).max() < tolerance
    return separate


@pytest.mark.parametrize(
    "options", [{}, {"method": "dmd"}, {"inputs": 0}, {"features": "gaussian"}, {"stride": 3}]
)
def test_windows_equal_separate_fits(options):
    x = record()
    windows = sgot.fit_windows(x, length=1000, hop=230, **options)
    assert_array_equal(windows.starts, np.arange(0, 5001, 230))
    assert_as_separate(windows, x, 1000)
    assert (
        windows.recipe == sgot.fit_many([x[k : k + 1000] for k in windows.starts], **options).recipe
    )


def test_starts_stay_with_their_spectra(tmp_path):
    windows = sgot.fit_windows(record(), length=2000)
    assert_array_equal(windows.starts, [0, 1000, 2000, 3000, 4000])
    assert_array_equal(windows[::-2].starts, [4000, 2000, 0])
    assert_array_equal(sgot.Spectra([windows[3], windows[1]]).starts, [3000, 1000])
    windows[1:].save(tmp_path / "w.npz")
    for copy in sgot.load(tmp_path / "w.npz"), pickle.loads(pickle.dumps(windows[1:])):
        assert_array_equal(copy.starts, [1000, 2000, 3000, 4000])
    assert sgot.fit_many([record()]).starts is None
    with pytest.raises(ValueError, match="read-only"):
        windows.starts[0] = 1


@pytest.mark.parametrize("options", [{}, {"method": "dmd"}, {"features": "gaussian"}])
@pytest.mark.parametrize("fault", [0, np.nan])
def test_a_dead_stretch_loses_only_its_own_windows(fault, options):
    x = record()
    x[:4000] = fault
    with pytest.warns(RuntimeWarning, match="8 of 12 windows .* at sample 0 of x"):
        windows = sgot.fit_windows(x, length=500, hop=500, **options)
    assert_array_equal(windows.starts, [4000, 4500, 5000, 5500])
    assert_as_separate(windows, x, 500)


def test_starts_count_the_lost_rows_of_a_frame():
    x = record()
    frame = pd.DataFrame(x, pd.date_range("2026-01-01", periods=len(x), freq="10ms"), ["a", "b"])
    windows = sgot.fit_windows(frame.drop(frame.index[700:760]), length=2000)
    assert_array_equal(windows.starts, [0, 1000, 2000, 3000, 4000])
    assert_allclose(windows[2].eigenvalues, sgot.fit(x[2000:4000], fs=100).eigenvalues)

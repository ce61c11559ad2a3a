"""Saving and loading."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import KINDS, build, collection, raw
from sgot.datasets import two_modes

DATA = Path(__file__).parents[1] / "data"
SERIES = [two_modes(angle=angle, noise=0.01, random_state=0) for angle in (0, 0.5, 1)]


def test_a_round_trip_keeps_every_bit(tmp_path):
    names = [f"{kind} \N{SNOWMAN}\0" for kind in KINDS]
    X = sgot.Spectra([build(raw(kind, 7, 2 + k, k)) for k, kind in enumerate(KINDS)], names=names)
    X.save(tmp_path / "no suffix")
    loaded = sgot.load(tmp_path / "no suffix")
    assert (loaded.names, loaded.dt) == (X.names, 0.5)
    assert_array_equal(sgot.pairwise(loaded), sgot.pairwise(X))
    X[:0].save(tmp_path / "empty.npz")
    assert len(sgot.load(tmp_path / "empty.npz")) == 0


@pytest.mark.parametrize("features", [None, "gaussian"])
def test_a_file_holds_all_that_like_needs(tmp_path, features):
    X = sgot.fit_many(SERIES, fs=50, window=9, stride=2, rank=3, ridge=0.01, features=features)
    X.save(tmp_path / "x.npz")
    assert sgot.paired(sgot.fit_many(SERIES, like=sgot.load(tmp_path / "x.npz")), X).max() == 0


def test_a_users_feature_map_is_recognised_but_not_stored(tmp_path):
    X = sgot.fit_many(SERIES, features=np.tanh)
    X.save(tmp_path / "x.npz")
    loaded = sgot.load(tmp_path / "x.npz")
    assert sgot.distance(sgot.fit(SERIES[1], like=loaded, features=np.tanh), loaded[1]) == 0
    with pytest.raises(ValueError, match="files do not hold"):
        sgot.fit(SERIES[1], like=loaded)
    with pytest.raises(ValueError, match="not the map"):
        sgot.fit(SERIES[1], like=loaded, features=np.sin)


def test_format_version_1():
    arrays = sgot.load(DATA / "format-1-arrays.npz")
    assert arrays.names == ("weighted", "repeated", "negative")
    assert_allclose(arrays[0].weights, [0.25, 0.75])
    assert_allclose(arrays[1].to_generator(), np.diag([-1, -1, -2]), atol=1e-15)
    assert_allclose(np.exp(arrays[2].eigenvalues * arrays[2].dt), [-0.5])
    fitted = sgot.load(DATA / "format-1-fitted.npz")
    embedding = "channels=2, window=4, stride=2, fs=50, features=gaussian(16)"
    assert fitted.recipe.describe() == f"{embedding}, method=dmd"
    assert sgot.distance(sgot.fit(two_modes(angle=0.5), like=fitted), fitted[0]) < 1e-4


def test_format_version_2():
    fitted = sgot.load(DATA / "format-2.npz")
    assert (fitted.recipe.method, fitted.recipe.band, fitted.recipe.scale) == ("auto", (0, 9), True)
    table, report = fitted[0].modes(), fitted[0].report
    assert_allclose(table["frequency"], [1, 2], rtol=1e-3)
    assert_allclose(table["amplitude"], np.cos(0.5), rtol=0.02)
    assert_allclose(table["shape[1]"], np.tan(0.5), rtol=0.02)
    assert (table["frequency_error"] < 1e-3).all()
    assert (report.method, report.order) == ("free decay", 4)
    assert_allclose(fitted[0].forecast(SERIES[1][:200] + 3, 50), SERIES[1][200:] + 3, atol=0.05)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write(b"half")
        raise OSError("No space left on device")

    collection(3, 4, 2).save(tmp_path / "x.npz")
    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.raises(OSError, match="No space"):
        collection(5, 4, 2).save(tmp_path / "x.npz")
    assert len(sgot.load(tmp_path / "x.npz")) == 3
    assert [file.name for file in tmp_path.iterdir()] == ["x.npz"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sgot_format": 3}, "newer sgot"),
        ({"sgot_format": None}, "not written by"),
        ({"left": None}, "lacks 'left'"),
        ({"ranks": [2, 2, 9]}, "ranks"),
        ({"ranks": [7, -1, 0]}, "ranks"),
        ({"right": np.ones((5, 4))}, "vectors"),
        ({"right": np.ones(6)}, ""),
        ({"dt": [1, -1, 1]}, "time step"),
        ({"eigenvalues": np.full(6, np.nan)}, "item 0"),
        ({"findings": np.zeros(12), "findings_sizes": [12, 0, 0]}, "findings"),
        ({"findings": np.zeros(10)}, "lacks 'findings_sizes'"),
        ({"names": np.array([{}])}, "allow_pickle"),
    ],
)
def test_damaged_files(tmp_path, change, message):
    path = tmp_path / "x.npz"
    collection(3, 4, 2).save(path)
    arrays = dict(np.load(path)) | change
    np.savez(path, **{key: value for key, value in arrays.items() if value is not None})
    with pytest.raises(ValueError, match=f"cannot load .*x.npz.*{message}"):
        sgot.load(path)


def test_a_truncated_file(tmp_path):
    path = tmp_path / "x.npz"
    collection(3, 4, 2).save(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot load"):
        sgot.load(path)

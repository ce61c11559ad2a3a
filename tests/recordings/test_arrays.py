"""The forms that trajectories come in, and those that are refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import sgot
from helpers import run_python

STACK = np.random.default_rng(0).standard_normal((4, 100, 6)).cumsum(axis=1)


def assert_same(first, second):
    assert sgot.paired(first, second).max() < 1e-12


@pytest.mark.parametrize(
    ("data", "keywords"),
    [
        (list(STACK), {}),
        (STACK.tolist(), {}),
        (np.asfortranarray(STACK).astype(">f8"), {}),
        (STACK.swapaxes(1, 2), {"time_axis": 2}),
        (list(STACK.swapaxes(1, 2)), {"time_axis": -1}),
        (STACK[:, None], {}),
        ([list(series) for series in STACK], {}),
        ([pd.DataFrame(series) for series in STACK], {}),
        (np.pad(STACK, ((0, 0), (0, 9), (0, 0)), constant_values=np.nan), {}),
    ],
)
def test_equivalent_forms(data, keywords):
    assert_same(sgot.fit_many(data, **keywords), sgot.fit_many(STACK))


def test_unequal_lengths_and_single_channels():
    ragged = [series[: 60 + 10 * k, 0] for k, series in enumerate(STACK)]
    padded = np.array([np.pad(x, (0, 100 - len(x)), constant_values=np.nan) for x in ragged])
    X = sgot.fit_many(ragged)
    assert X.recipe.window == 18
    assert_same(X, sgot.fit_many(padded))
    assert_same(X, [sgot.fit(series, like=X) for series in ragged])


def spoiled(value, where):
    stack = STACK.copy()
    stack[2][where] = value
    return stack


@pytest.mark.parametrize("keywords", [{}, {"features": "gaussian"}, {"fs": [1, 1, 1.25, 1]}])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (spoiled(0, ...), "is all zeros"),
        (spoiled(np.inf, (99, 0)), "has (NaN or )?inf at sample 99, channel 0"),
        (spoiled(np.nan, ...), "is all NaN"),
        (spoiled(np.nan, slice(2, None)), "is too short"),
        ([*STACK[:2], STACK[2, :, :5], STACK[3]], "has 5 channels"),
    ],
)
def test_bad_series_are_named(data, cause, keywords):
    with pytest.raises(ValueError, match=rf"trajectories\[2\] {cause}"):
        sgot.fit_many(data, **keywords)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sgot.fit_many(STACK.swapaxes(1, 2)), "time_axis"),
        (lambda: sgot.fit(STACK[0].T), "time_axis"),
        (lambda: sgot.fit(np.ones((32, 2000))), "time_axis=-1"),
        (lambda: sgot.fit_many([np.ones((64, 500))] * 2), "time_axis=-1"),
        (lambda: sgot.fit(STACK[0], channels=[0]), "has no labels"),
        (lambda: sgot.fit_many(STACK, id_column="id"), "has no labels"),
        (lambda: sgot.fit_many(list(STACK), time_axis=1), "time_axis"),
        (lambda: sgot.fit([np.ones(50)] * 10), "trials=True"),
        (lambda: sgot.fit(np.eye(40)[0], method="dmd"), "no dynamics"),
        (lambda: sgot.fit(STACK[0], window=100), "too short"),
        (lambda: sgot.fit(STACK[0], window=2.5), "window"),
        (lambda: sgot.fit(STACK[0], ridge=-1), "ridge"),
        (lambda: sgot.fit(STACK[0], windows=3), "windows"),
        (lambda: sgot.fit_many(STACK, fs=[1, 2]), "fs"),
        (lambda: sgot.fit_many([]), "empty"),
        (lambda: sgot.fit(np.ones(50_000), window=20_000), "past the limit"),
        (lambda: sgot.fit(STACK[0], like=sgot.fit(STACK[1]), window=3), "like was fitted with 25"),
        (lambda: sgot.fit(STACK[0], like=sgot.Spectrum([1], right=[[1]])), "like was not fitted"),
    ],
)
def test_other_refusals(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_explicit_settings_are_honoured_and_repeated_by_like():
    X = sgot.fit_many(STACK, fs=4, window=5, stride=2, rank=11, ridge=0.5, method="dmd")
    assert (X.dim, X.dt, set(X.ranks)) == (30, 0.25, {11})
    assert_array_equal(sgot.paired(sgot.fit_many(STACK, like=X), X), 0)


@pytest.mark.parametrize("change", [{"stride": 2}, {"fs": 2}, {"features": np.tanh}])
def test_different_embeddings_refuse_to_be_compared(change):
    a, b = sgot.fit(STACK[0], window=4), sgot.fit(STACK[0], window=4, **change)
    for compare in sgot.distance, sgot.pairwise, lambda *both, eta: sgot.Spectra(both):
        with pytest.raises(ValueError, match="different embeddings"):
            compare(a, b, eta=0.5)
    unfitted = sgot.Spectrum(
        a.eigenvalues, right=a.right, left=a.left, weights=a.weights, dt=1, check=False
    )
    assert sgot.distance(a, unfitted) < 1e-14


def test_progress(capsys):
    sgot.fit_many(STACK, progress=True)
    assert "4/4" in capsys.readouterr().err


def test_a_short_series_beside_longer_ones_is_not_taken_for_transposed():
    wide = np.random.default_rng(0).standard_normal((40, 20))
    assert sgot.fit_many([wide[:8], wide], window=1).dim == 20


def test_an_array_imports_no_library_of_frames():
    code = "import sys, numpy, sgot; sgot.fit(numpy.sin(numpy.arange(50))); print(*sys.modules)"
    assert not {"pandas", "narwhals", "sgot._recordings.containers"} & set(run_python(code).split())

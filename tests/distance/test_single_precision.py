"""precision="single" against double, which other tests hold to POT and to closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import KINDS, METRICS, SOLVERS, build, collection, near_family, raw, routes_taken

PROMISED = 1e-5


def assert_single_agrees(X, Y=None, function=sgot.pairwise, **options):
    expected = function(X, Y, **options)
    with routes_taken() as taken:
        found = function(X, Y, precision="single", **options)
    assert_allclose(found, expected, rtol=PROMISED, atol=0)
    return found, taken


@given(
    kinds=st.tuples(*[st.sampled_from(KINDS)] * 2),
    ranks=st.tuples(*[st.integers(1, 22)] * 2),
    dim=st.sampled_from([22, 33, 300]),
    eta=st.sampled_from([None, 0, 0.5, 1]),
    p=st.sampled_from([1, 2, 3.5]),
    q=st.sampled_from([1, 2, 2.5]),
    grassmann=st.sampled_from(METRICS),
    solver=st.sampled_from(SOLVERS),
)
def test_any_options(kinds, ranks, dim, **options):
    X = [build(raw(kinds[0], dim, ranks[0], seed)) for seed in range(3)]
    Y = [build(raw(kinds[1], dim, ranks[1], seed)) for seed in range(3, 12)]
    assert_single_agrees(X, Y * 2, **options)
    assert_single_agrees(X * 6, Y * 2, sgot.paired, **options)


@pytest.mark.parametrize("spread", [0.3, 1e-3, 1e-6])
@pytest.mark.parametrize("eta", [0, 0.5, 1])
def test_close_systems_keep_their_digits(spread, eta):
    found, taken = assert_single_agrees(near_family(70, 9, spread=spread), eta=eta)
    assert_array_equal(found, found.T)
    assert taken["single"] == 70 * 69 // 2
    assert taken["double"] < taken["single"] / 10


@pytest.mark.parametrize("dim", [12, 128, 2000])
def test_vectors_whose_terms_all_round_one_way(dim):
    levels = np.random.default_rng(dim).uniform(0.3, 1, (300, 4))
    right = np.repeat(levels, dim // 4, axis=1)[:, :, None]
    assert_single_agrees(sgot.Spectra.from_arrays(np.zeros((300, 1)), right=right))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [1, 3])
def test_copies_are_at_zero(kind, p):
    X = [build(raw(kind, 12, 6, seed)) for seed in range(20)] * 2
    options = {"precision": "single", "p": p, "eta": [0.1, 0.9]}
    assert not sgot.pairwise(X, **options)[:, :20, 20:].diagonal(axis1=1, axis2=2).any()
    assert not sgot.paired(X, X, **options).any()


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e25, 1e200])
def test_values_outside_float32_take_the_double_path(scale):
    values, right, left = sgot.datasets.random_operators(30, 6, 4)
    X = sgot.Spectra.from_arrays(scale * values, right=right, left=left)
    assert assert_single_agrees(X, eta=1)[1]["single"] == 0


def test_tiny_distances_beside_ordinary_ones():
    values, right, left = sgot.datasets.random_operators(30, 6, 4)
    values[10:] *= 1e-50
    X = sgot.Spectra.from_arrays(values, right=right, left=left)
    assert assert_single_agrees(X, eta=1, p=2)[1]["double"] == 20 * 19 // 2


def test_high_frequencies_that_differ_a_little():
    values = 1e6j + np.arange(20.0)[:, None] * 1j / 7
    assert_single_agrees(sgot.Spectra.from_arrays(values, right=np.ones((20, 1, 1))))


def test_threads_change_nothing():
    X = near_family(400, 10)
    one, three = (sgot.pairwise(X, precision="single", threads=count) for count in (1, 3))
    assert_array_equal(one, three)


def test_an_unknown_precision():
    with pytest.raises(ValueError, match="precision must be 'double' or 'single', not 'half'"):
        sgot.pairwise(collection(2, 2, 2), precision="half")

"""The screened search gives the bits of the full matrix, also where the screen cannot decide."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import sgot
from helpers import KINDS, METRICS, build, collection, near_family, raw, routes_taken
from sgot._distance.batches import Comparison
from sgot._native.core import core


def assert_exact(queries, database, k, **options):
    D = sgot.pairwise(queries, database, **options)
    if database is None:
        np.fill_diagonal(D, np.inf)
    with routes_taken() as taken:
        found = sgot.nearest(queries, database, k=k, threads=3, **options)
    assert_array_equal(found.indices, np.argsort(D, axis=1, kind="stable")[:, :k])
    assert_array_equal(found.distances, np.sort(D, axis=1)[:, :k])
    assert found.recall == 1
    return taken


@settings(max_examples=40)
@given(
    kinds=st.tuples(*[st.sampled_from(KINDS)] * 2),
    ranks=st.tuples(*[st.integers(1, 20)] * 2),
    dim=st.sampled_from([20, 150]),
    spread=st.sampled_from([None, 1e-2, 1e-7]),
    eta=st.sampled_from([None, 0, 0.5, 1]),
    p=st.sampled_from([1, 2, 3.5]),
    q=st.sampled_from([1, 2, 2.5]),
    grassmann=st.sampled_from(METRICS[:3]),
)
def test_the_screen_never_exceeds_a_distance(kinds, ranks, dim, spread, **options):
    X = [build(raw(kinds[0], dim, ranks[0], seed)) for seed in range(3)]
    Y = [build(raw(kinds[1], dim, ranks[1], seed)) for seed in range(3, 9)]
    if spread:
        noise = np.random.default_rng(0).standard_normal((6, *X[0].right.shape))
        same = {"left": X[0].left, "weights": X[0].weights, "dt": X[0].dt, "check": False}
        values = X[0].eigenvalues
        Y = [sgot.Spectrum(values - spread, right=X[0].right + spread * e, **same) for e in noise]
    job = Comparison.of(X, Y * 3, options)
    bounds, indices = job.run(core.nearest, 1, None, 18, core.Search.rough)
    distances = np.take_along_axis(sgot.pairwise(X, Y * 3, **options), indices, 1)
    assert (bounds <= distances).all()
    assert (bounds > distances * 0.999 - 0.03).all()


@pytest.mark.parametrize("options", [{}, {"p": 2, "q": 2}, {"eta": 1}, {"grassmann": "geodesic"}])
@pytest.mark.parametrize("k", [1, 7])
def test_screened_neighbours(options, k):
    mixed = sgot.Spectra(
        [*near_family(500, 7), *collection(300, 7, 4), *collection(60, 7, 3, real=False)]
    )
    for queries, database in (mixed, None), (mixed[::9], mixed), (mixed, mixed[::2]):
        assert assert_exact(queries, database, k, **options)["screen"] > 0


def test_repeated_eigenvalues_in_any_places():
    random = np.random.default_rng(0)
    values = -random.uniform(size=(200, 4))
    values = np.array([each[random.integers(4, size=5)] for each in values])
    X = sgot.Spectra.from_arrays(values, right=random.standard_normal((200, 5, 5)))
    assert assert_exact(X[np.arange(400) % 200], None, 2)["screen"] > 0


def test_collections_wider_than_the_schedules_window():
    assert assert_exact(near_family(4500, 3), None, 2)["screen"] > 0


@pytest.mark.parametrize("copies", [30, 500])
def test_copies_tie_by_index(copies):
    X = collection(600, 8, 4)
    X = X[np.random.default_rng(0).permutation([*range(600 - copies), *[0] * copies])]
    assert_exact(X, None, 3)
    assert_exact(X[:40], X, 3)


@pytest.mark.parametrize("close", [40, 500])
def test_neighbours_closer_than_the_screen_can_see(close):
    X = sgot.Spectra([*near_family(close, 6, spread=1e-5), *collection(600 - close, 6, 6)])
    taken = assert_exact(X, None, 2, eta=0)
    assert taken["screen"] > 0
    assert taken["double"] > 0.5 * close * 600


def test_values_outside_float32_are_not_screened():
    values, right, left = sgot.datasets.random_operators(300, 6, 4)
    X = sgot.Spectra.from_arrays(1e60 * values, right=right, left=left)
    assert assert_exact(X, None, 2)["screen"] == 0

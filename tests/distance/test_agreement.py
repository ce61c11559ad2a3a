"""The core against POT and the reference. test_running.py repeats this for each instruction set."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from ot.sgot import sgot_metric

import sgot
from helpers import KINDS, METRICS, SOLVERS, build, collection, expected_distance, raw
from sgot import reference
from sgot.datasets import random_operators

SIZES = [(2, 1), (3, 2), (5, 3), (8, 4), (13, 7), (9, 9), (31, 12), (300, 5), (37, 19), (701, 2)]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize(("dim", "rank"), SIZES)
def test_awkward_sizes_agree_with_pot(dim, rank, real, solver):
    arrays = random_operators(37, dim, rank, real=real)
    items = list(zip(*arrays, strict=True))
    X = sgot.Spectra.from_arrays(arrays[0], right=arrays[1], left=arrays[2])
    assert all(item.is_real == real for item in X)
    expected = [sgot_metric(*items[5], *item) ** 4 for item in items[6:]]
    assert_allclose(sgot.pairwise(X, solver=solver)[5, 6:], expected, rtol=0, atol=1e-10)
    assert_allclose(sgot.pairwise(X[6:], X[:6], solver=solver)[:, 5], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("grassmann", METRICS)
@pytest.mark.parametrize(("p", "q"), [(1, 1), (2, 1), (2, 2), (1, 2), (1.5, 3.5), (7, 1.2)])
def test_mixed_collection_agrees_with_the_reference(grassmann, p, q):
    options = {"eta": 0.3, "p": p, "q": q, "grassmann": grassmann, "eigen_scaling": (2, 0.7)}
    cases = itertools.product(KINDS, (1, 3, 4, 6), range(3))
    items = [raw(kind, 7, rank, seed) for seed, (kind, rank, _) in enumerate(cases)]
    X = sgot.Spectra(map(build, items))
    matrices = [sgot.pairwise(X, solver=solver, **options) for solver in SOLVERS]
    assert_allclose(*matrices, rtol=0, atol=1e-10)
    for i, j in np.random.default_rng(0).permutation(len(X)).reshape(-1, 2):
        expected = expected_distance(items[i], items[j], **options)
        assert matrices[0][i, j] == pytest.approx(expected, rel=0, abs=1e-10)
        assert sgot.distance(X[i], X[j], **options) == pytest.approx(expected, rel=0, abs=1e-10)


@pytest.mark.parametrize(
    ("first", "second"), list(itertools.combinations_with_replacement(KINDS, 2))
)
def test_costs_and_angles_agree_with_the_reference(first, second):
    a, b = raw(first, 9, 5, 1), raw(second, 9, 4, 2)
    ours, theirs = reference.measure(*a), reference.measure(*b)
    expected = reference.cost_matrix(ours, theirs, eta=0.4, p=3)
    assert_allclose(sgot.cost_matrix(build(a), build(b), eta=0.4, p=3), expected, atol=1e-10)
    angles = np.atleast_3d(sgot.principal_angles(build(a), build(b)))
    for (i, x), (j, y) in itertools.product(enumerate(ours), enumerate(theirs)):
        found = angles[i, j][~np.isnan(angles[i, j])]
        assert_allclose(found, np.sort(reference.principal_angles(x, y)), atol=1e-10)


@pytest.mark.parametrize(("rank", "real"), [(40, True), (70, False), (270, False)])
def test_large_ranks_agree_between_solvers(rank, real):
    weights = np.random.default_rng(0).uniform(0.1, 1, (3, rank))
    for X in collection(3, rank + 1, rank, real=real), collection(3, rank, rank, weights=weights):
        assert_allclose(sgot.pairwise(X), sgot.pairwise(X, solver="pot"), rtol=0, atol=1e-10)

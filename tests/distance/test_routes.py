"""Each fast path runs where it should. A slower one would give the same numbers unnoticed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, expm

import sgot
from helpers import METRICS, collection, near_family, routes_taken
from sgot import reference

COUNT = 64
PAIRS = COUNT * COUNT


def complex_systems(rank, seed, weighted=False):
    weights = np.random.default_rng(seed).uniform(0.5, 1, (COUNT, rank)) if weighted else None
    return collection(COUNT, 30, rank, real=False, seed=seed, weights=weights)


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize(
    ("rank", "weighted", "route"),
    [
        (4, False, "programme"),
        (6, True, "simplex"),
        (20, True, "simplex"),
        (28, True, "shortest paths"),
    ],
)
def test_the_solver_that_runs(precision, rank, weighted, route):
    X, Y = (complex_systems(rank, seed, weighted) for seed in (0, 1))
    with routes_taken() as taken:
        sgot.pairwise(X, Y, precision=precision)
    assert taken[precision] == PAIRS
    assert taken[route] > 0.99 * PAIRS
    assert taken["pot"] == 0


def test_paired_fills_its_lanes():
    X, Y = complex_systems(4, 0), complex_systems(4, 1)
    with routes_taken() as taken:
        found = sgot.paired(X, Y)
    assert taken["lanewise"] == taken["programme"] == COUNT
    assert_allclose(found, sgot.pairwise(X, Y, solver="pot").diagonal(), rtol=1e-14)


def test_nearest_screens_and_prunes():
    X = near_family(1500, 6)
    with routes_taken() as taken:
        sgot.nearest(X, k=3)
    assert taken["screen"] == 1500 * 1499 // 2
    assert taken["pruned"] > 0.7 * taken["screen"]
    assert taken["double"] < 1500 * 4


def test_large_systems_whose_multiplicities_differ_only_at_the_end():
    random = np.random.default_rng(0)
    values = [np.repeat(-random.uniform(size=35), [1] * 33 + end) for end in ([2, 4], [3, 3]) * 4]
    X = sgot.Spectra.from_arrays(values, right=random.standard_normal((8, 39, 39)))
    expected = [sgot.distance(X[0], other) for other in X]
    assert_allclose(sgot.pairwise(X[:1], X)[0], expected, atol=1e-14)


def symmetric_generators(multiplicity, turn):
    """Each has a real eigenvalue and a pair, both repeated, in bases `turn` apart."""
    random = np.random.default_rng(multiplicity)
    dim = 3 * multiplicity
    for _ in range(8):
        decay, pair_decay, speed = random.uniform(0.1, 1, 3)
        block = block_diag(-decay, [[-pair_decay, speed], [-speed, -pair_decay]])
        basis = expm(turn * random.standard_normal((dim, dim)))
        yield basis @ block_diag(*[block] * multiplicity) @ np.linalg.inv(basis)


@pytest.mark.parametrize("grassmann", METRICS)
@pytest.mark.parametrize("multiplicity", [2, 3])
@pytest.mark.parametrize("turn", [0, 1e-3, 0.05, 0.5])
def test_symmetric_systems(grassmann, multiplicity, turn):
    X = sgot.Spectra(map(sgot.Spectrum.from_generator, symmetric_generators(multiplicity, turn)))
    assert X._operators.are_real().all()  # and so folded, at a quarter of the products
    with routes_taken() as taken:
        found = sgot.pairwise(X, grassmann=grassmann)
    assert (taken["svd"] == 0) == (grassmann == "chordal" or multiplicity == 2)
    if turn == 0:  # like modes share their eigenspaces, so only their eigenvalues cost anything
        values = np.array([each.eigenvalues[np.argsort(each.eigenvalues.imag)] for each in X])
        assert_allclose(found[0], np.abs(values - values[0]).mean(axis=1) / 2, rtol=0, atol=1e-13)
        return
    measures = [reference.measure(each.eigenvalues, each.right, each.left) for each in X]
    expected = [
        reference.distance(measures[0], other, eta=0.5, grassmann=grassmann)
        for other in measures[1:]
    ]
    # The reference takes arc cosines, whose error grows as the angles shrink.
    assert_allclose(found[0, 1:], expected, rtol=1e-12, atol=1e-15 / turn)

"""The core's transport solvers against POT, on problems that are degenerate or badly scaled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sgot
from helpers import collection
from sgot.datasets import random_operators

COUNT = 43  # several whole vectors of lanes, and a part of one


def assert_solvers_agree(X, Y=None, **options):
    expected = sgot.pairwise(X, Y, solver="pot", **options)
    assert_allclose(sgot.pairwise(X, Y, **options), expected, rtol=0, atol=1e-12)


def draw_weights(kind, rank, random):
    shape = COUNT, rank
    return {
        "equal": np.ones(shape),
        "independent": random.uniform(0.1, 1, shape),
        "whole with zeros": random.integers(0, 3, shape) + np.eye(rank)[0],
        "nearly equal": 1 + 1e-13 * random.standard_normal(shape),
        "of all sizes": 10 ** random.uniform(-18, 0, shape),
    }[kind]


WEIGHTS = "equal", "independent", "whole with zeros", "nearly equal", "of all sizes"


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize(("rank", "other_rank"), [(1, 5), (2, 2), (7, 8), (11, 11), (23, 25)])
def test_any_masses(kind, real, rank, other_rank):
    random = np.random.default_rng(rank)
    X = collection(COUNT, 25, rank, real=real, weights=draw_weights(kind, rank, random))
    Y = collection(COUNT, 25, other_rank, seed=1, weights=draw_weights(kind, other_rank, random))
    for options in {}, {"eta": 0}, {"eta": 1, "p": 2}:
        assert_solvers_agree(X[:9], Y, **options)
    assert_solvers_agree(X)


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("rank", [6, 12])
def test_tied_costs(kind, rank):
    random = np.random.default_rng(rank)
    values = [random.choice(2 * rank, rank, replace=False) for _ in range(COUNT)]
    right = np.tile(np.eye(rank), (COUNT, 1, 1))
    X = sgot.Spectra.from_arrays(values, right=right, weights=draw_weights(kind, rank, random))
    for eta in 0, 0.5, 1:
        assert_solvers_agree(X, eta=eta)


@pytest.mark.parametrize("p", [1, 2, 9])
@pytest.mark.parametrize("shift", [0, 1e-12, 1e-6, 1e-3])
@pytest.mark.parametrize("rank", [5, 14])
def test_a_small_optimum_keeps_its_digits_among_large_costs(rank, shift, p):
    """Shifting every eigenvalue alike costs the shift, whatever the weights."""
    _, right, left = (
        np.repeat(part, COUNT, axis=0) for part in random_operators(1, 14, rank, real=False)
    )
    offsets = shift * np.arange(COUNT)
    values = 1j * np.arange(rank) + offsets[:, None]
    weights = np.random.default_rng(0).integers(1, 9, rank)
    X = sgot.Spectra.from_arrays(values, right=right, left=left, weights=weights)
    assert_allclose(sgot.pairwise(X, p=p), np.abs(offsets - offsets[:, None]) / 2, rtol=1e-12)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_pruning_changes_no_neighbour(kind):
    weights = draw_weights(kind, 12, np.random.default_rng(0))
    X = collection(COUNT, 12, 12, real=False, weights=weights)
    Y = collection(300, 12, 11, real=False, seed=1)
    assert_array_equal(sgot.nearest(X, Y, k=3)[0], np.sort(sgot.pairwise(X, Y))[:, :3])

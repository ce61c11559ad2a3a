"""Inputs on which the plain formulas go wrong, through every entry point."""

import itertools

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import squareform

import sgot
from helpers import KINDS, METRICS, SOLVERS, build, by_every_route, collection, raw, spectrum

EPSILON = np.finfo(float).eps


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("grassmann", METRICS)
def test_a_copy_is_at_exactly_zero(kind, grassmann):
    a, b = (build(raw(kind, 67, 6, 0)) for _ in "ab")
    assert not by_every_route(a, b, grassmann=grassmann, p=3).any()


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_matrix_is_exactly_symmetric_with_a_zero_diagonal(solver):
    X = collection(61, 9, 5)
    condensed = squareform(sgot.pairwise(X, solver=solver), checks=True)
    assert np.array_equal(condensed, sgot.pairwise(X, solver=solver, condensed=True))


@pytest.mark.parametrize("grassmann", METRICS)
@pytest.mark.parametrize("angle", [1e-5, 1e-10, 1e-14])
def test_a_tiny_turn(grassmann, angle):
    a, b = (spectrum([0], [[np.cos(x)], [np.sin(x)]], [[1], [0]]) for x in (0, angle))
    assert_allclose(by_every_route(a, b, eta=0, grassmann=grassmann), angle, rtol=1e-9)


def exact_angle(a, b):
    def cosine(x, y):
        x, y = mpmath.matrix(x.tolist()), mpmath.matrix(y.tolist())
        return abs((x.H * y)[0]) / mpmath.norm(x) / mpmath.norm(y)

    return mpmath.acos(cosine(a[0], b[0]) * cosine(a[1], b[1]))


@pytest.mark.parametrize("dim", [3, 64, 1000])
@pytest.mark.parametrize("is_complex", [False, True])
@pytest.mark.parametrize("size", [1e-15, 1e-12, 1e-8, 1e-4, 0.05, 0.08, 0.15])
def test_small_angles_are_right_to_a_few_epsilons(dim, is_complex, size):
    first, change = np.random.default_rng(dim).standard_normal((2, 2, dim, 2)) @ [
        1,
        1j * is_complex,
    ]
    second = (first + size * change) * np.exp(0.7j * is_complex)
    a, b = (spectrum([0], sides[0][:, None], sides[1][:, None]) for sides in (first, second))
    with mpmath.workdps(60):
        angle = exact_angle(first, second)
        exact = [mpmath.sin(angle), angle, 2 * mpmath.sin(angle / 2)]
        exact.append(mpmath.sqrt(-2 * mpmath.log(mpmath.cos(angle))))
    for grassmann, value in zip(METRICS, exact, strict=True):
        assert abs(sgot.distance(a, b, eta=0, grassmann=grassmann) - value) < 4 * EPSILON


@pytest.mark.parametrize("size", [0.2, 0.3, 1, 100])
def test_large_angles_are_right_to_the_rounding_of_an_inner_product(size):
    first, change = np.random.default_rng(0).standard_normal((2, 2, 1000))
    second = first + size * change
    a, b = (spectrum([0], sides[0][:, None], sides[1][:, None]) for sides in (first, second))
    with mpmath.workdps(60):
        angle = exact_angle(first, second)
    assert abs(sgot.principal_angles(a, b)[0, 0] - angle) < np.sqrt(1000) * EPSILON


@pytest.mark.parametrize("value", [1e200, 1e-200, 1e299j, 3e-300 + 4e-300j])
@pytest.mark.parametrize(("p", "q"), [(1, 1), (2, 2), (3.5, 1), (1, 40), (300, 2)])
def test_extreme_eigenvalues(value, p, q):
    found = by_every_route(spectrum([0]), spectrum([value]), eta=1, p=p, q=q)
    assert_allclose(found, abs(value), rtol=1e-12)


@pytest.mark.parametrize("outlier", [1e9, 1e100, 1e250])
@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_costs_that_span_many_orders(outlier, order):
    a = spectrum(np.array([0, 1, 2, outlier])[list(order)])
    b = spectrum([0.5, 1.5, 2.5, outlier])
    assert_allclose(by_every_route(a, b, eta=1, p=2), np.sqrt(3) / 4, rtol=1e-12)


def test_rounded_weights_leave_no_mass_on_a_huge_cost():
    a = spectrum([0, 1, 1e12], np.eye(4)[:, :3], weights=[0.1, 0.2, 0.7])
    b = spectrum([0.5, 1e12, 1e12 + 1, 1.5], weights=[0.1, 0.3, 0.4, 0.2])
    assert_allclose(by_every_route(a, b, eta=1, p=2), np.sqrt(0.3 * 0.25 + 0.4), rtol=1e-12)


@pytest.mark.parametrize("p", [1, 2, 30, 500])
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_real_eigenvalues_match_in_sorted_order(p, scale):
    x, y = np.random.default_rng(p).standard_normal((2, 7))
    gaps = np.abs(np.sort(x) - np.sort(y))
    expected = scale * gaps.max() * np.mean((gaps / gaps.max()) ** p) ** (1 / p)
    found = by_every_route(spectrum(scale * x), spectrum(scale * y), eta=1, p=p)
    assert_allclose(found, expected, rtol=1e-10)


def test_unequal_ranks():
    a, b = spectrum([0, 1], np.eye(3)[:, :2]), spectrum([0, 0.5, 1])
    assert_allclose(by_every_route(a, b, eta=1), 1 / 6, rtol=1e-14)


def test_inner_products_conjugate():
    assert_allclose(
        by_every_route(spectrum([0], [[1], [1j]]), spectrum([0], [[1], [-1j]]), eta=0), 1
    )


@pytest.mark.parametrize("basis", [[[1, -1], [1, 1]], [[1, 1j], [2, 5]]])
def test_a_repeated_eigenvalue_has_no_preferred_basis(basis):
    assert not by_every_route(spectrum([-1, -1]), spectrum([-1, -1], basis)).any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_repeated_means_within_the_rounding_of_the_dtype(dtype):
    next_value = np.nextafter(dtype(1), dtype(2))
    assert sgot.cost_matrix(*[spectrum(np.array([1, next_value], dtype))] * 2).shape == (1, 1)
    assert sgot.cost_matrix(*[spectrum(np.array([1e-30, 2e-30], dtype))] * 2).shape == (2, 2)


def test_a_small_angle_between_subspaces():
    e = np.eye(4)
    a, b = (
        spectrum([1, 1], e[:, :2]),
        spectrum([1, 1], np.column_stack([e[0] + 1e-10 * e[2], e[3]])),
    )
    assert_allclose(
        sgot.principal_angles(a, b)[0, 0], [2**0.5 * 1e-10, *[np.pi / 2] * 3], rtol=1e-9
    )


def test_unequal_multiplicities_count_the_missing_angles():
    a, b = spectrum([1, 1, 1]), spectrum([1, 1], np.eye(3)[:, :2])
    assert_allclose(by_every_route(a, b, eta=0), np.sqrt(9 - 4))


def test_a_negative_multiplier_has_no_branch():
    values = np.log([[complex(-0.5, 0.0)], [complex(-0.5, -0.0)]]) / 0.1
    a, b = (spectrum(value, dt=0.1) for value in values)
    assert not by_every_route(a, b).any()
    assert a.is_real
    assert a.rank == 1
    assert_allclose(sgot.match(a, b).source_frequency, [5, -5])
    assert_allclose(sgot.match(a, b).mass, [0.5, 0.5])

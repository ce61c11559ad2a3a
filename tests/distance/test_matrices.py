"""Spectra from transition matrices and generators."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, expm

import sgot
from helpers import by_every_route
from sgot import Spectra, Spectrum


def in_basis(matrix, seed, is_complex=False):
    basis = np.random.default_rng(seed).standard_normal((*np.shape(matrix), 2)) @ [1, 1j]
    basis = basis if is_complex else basis.real
    return basis @ matrix @ np.linalg.inv(basis)


def rotation(radius, angle):
    return radius * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def atoms(spectrum):
    return len(sgot.cost_matrix(spectrum, spectrum))


@pytest.mark.parametrize("is_complex", [False, True])
def test_a_generator_and_its_flow_are_one_system(is_complex):
    G = in_basis(block_diag(rotation(2, 2), -1, -3), 0, is_complex)
    from_flow = Spectrum.from_matrix(expm(0.1 * G), dt=0.1)
    assert sgot.distance(from_flow, Spectrum.from_generator(G), eta=0.5) < 1e-12
    assert_allclose(from_flow.to_generator(), G, atol=1e-11)
    assert from_flow.is_real != is_complex


@pytest.mark.parametrize(
    ("core", "count"),
    [
        (np.diag([0.5, 0.5, 0.9]), 2),
        (np.diag([0.5, 0.5, 0.5, 0.9, 0.9, 0, 0]), 2),
        (np.diag([-0.5, -0.5, 0.9]), 3),
        (block_diag(rotation(0.9, 1), rotation(0.9, 1), 0.3), 3),
    ],
)
@pytest.mark.parametrize("seed", range(25))
def test_repeated_eigenvalues_survive_rounding(core, count, seed):
    A = in_basis(core, seed)
    nudged = A.copy()
    nudged[0, 1] = np.nextafter(A[0, 1], np.inf)
    exact, moved, single = (Spectrum.from_matrix(M, dt=1) for M in (A, nudged, A.astype("f4")))
    assert atoms(exact) == atoms(moved) == atoms(single) == count
    assert exact.is_real
    assert sgot.distance(exact, moved) < 1e-10
    assert sgot.distance(exact, single) < 1e-3


def test_close_but_distinct_eigenvalues_stay_apart():
    assert (
        atoms(Spectrum.from_matrix(in_basis(np.diag([0.5, 0.5 + 1e-10, 1e-9, 0, 0]), 1), dt=1)) == 3
    )


@pytest.mark.parametrize(
    "jordan",
    [
        [[0.5, 1], [0, 0.5]],
        block_diag([[0.5, 1e-3], [0, 0.5]], 0.9),
        0.5 * np.eye(4) + np.eye(4, k=1),
    ],
)
def test_a_defective_matrix_is_refused_in_any_basis(jordan):
    others = [in_basis(jordan, seed, seed % 2) for seed in range(200)]
    for A in [jordan, *others, *(other.astype("c8") for other in others if len(other) != 3)]:
        with pytest.raises(ValueError, match="A is defective"):
            Spectrum.from_matrix(A, dt=1)


@pytest.mark.parametrize("dim", [2, 3, 4, 7, 12, 60])
def test_the_kernel_carries_no_atom(dim):
    for A in np.diag([0.5] + [0] * (dim - 1)), np.full((dim, dim), 0.5 / dim):
        for M in A, in_basis(A, dim):
            assert_allclose(Spectrum.from_matrix(M, dt=1).eigenvalues, [np.log(0.5)])
    assert Spectrum.from_generator(np.zeros((dim, dim))).rank == dim


def test_negative_multipliers():
    a, b = (Spectrum.from_matrix([[complex(-0.5, zero)]], dt=1) for zero in (0.0, -0.0))
    assert not by_every_route(a, b).any()
    for seed in range(10):
        assert atoms(Spectrum.from_matrix(in_basis(np.diag([-0.5, 0.7]), seed, True), dt=1)) == 3


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_scales(scale):
    found = Spectrum.from_generator(scale * in_basis(np.diag([1, 1, 2]), 0))
    assert_allclose(np.sort(found.eigenvalues.real), scale * np.array([1, 1, 2]), rtol=1e-12)


@pytest.mark.parametrize(
    ("limit", "kept"), [(1, 2), (2, 2), (3, 3), (4, 3), (5, 5), (6, 5), (7, 7), (9, 7)]
)
def test_a_rank_limit_splits_no_pair_or_repeated_eigenvalue(limit, kept):
    A = in_basis(block_diag(0.5, 0.5, rotation(0.6, 2), 0.8, rotation(0.9, 1), 0), 0)
    found = Spectrum.from_matrix(A, dt=1, rank=limit)
    assert found.is_real
    assert_allclose(
        np.sort(np.exp(-found.decay_rates))[::-1], [0.9, 0.9, 0.8, 0.6, 0.6, 0.5, 0.5][:kept]
    )


def test_a_stack_equals_its_members():
    stack = np.random.default_rng(0).standard_normal((1500, 4, 4))
    stack[700], stack[701] = np.eye(4), np.diag([1, 2, 0, 0])
    steps = np.linspace(1, 2, 1500)
    X = Spectra.from_matrices(stack, dt=steps, threads=3)
    for k in 0, 700, 701, 1499:
        assert sgot.distance(X[k], Spectrum.from_matrix(stack[k], dt=steps[k])) < 1e-13
    for bad, cause in (
        (np.nan, "has NaN"),
        (0, "has only zero"),
        (np.triu(np.ones(4)), "is defective"),
    ):
        stack[1234] = bad
        with pytest.raises(ValueError, match=rf"A\[1234\] {cause}"):
            Spectra.from_matrices(stack, dt=1)


def test_single_precision_keeps_close_and_badly_scaled_modes():
    laplacian = np.eye(100, k=1) + np.eye(100, k=-1) - 2 * np.eye(100)
    flow = expm(1e-3 * laplacian).astype("f4")
    assert atoms(Spectrum.from_matrix(flow, dt=1e-3)) == 100
    assert Spectrum.from_matrix(np.float32([[0.9, 1e3], [0, 0.2]]), dt=1).rank == 2
    assert Spectrum.from_generator(np.float32([[0, 1], [-9e6, -300]])).rank == 2


@pytest.mark.parametrize("seed", range(8))
def test_a_rank_limit_keeps_the_slowest_of_undamped_modes(seed):
    A = in_basis(block_diag(*(rotation(1, angle) for angle in (0.3, 0.1, 0.4, 0.2))), seed)
    assert_allclose(np.abs(Spectrum.from_matrix(A, dt=1, rank=2).eigenvalues), 0.1)


def test_a_generator_with_a_large_kernel():
    a, b = (Spectrum.from_generator(in_basis(np.diag([-1] + [0] * 79), seed)) for seed in (0, 1))
    measures = (sgot.reference.measure(x.eigenvalues, x.right, x.left) for x in (a, b))
    assert sgot.distance(a, b) == pytest.approx(sgot.reference.distance(*measures), abs=1e-10)

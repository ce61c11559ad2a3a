"""The differentiable distance."""

import doctest

import numpy as np
import ot.sgot
import pytest
import torch
from numpy.testing import assert_allclose

import sgot
from helpers import METRICS, collection
from sgot.datasets import random_operators
from sgot.torch import distance


def tensors(n, dim, rank, seed, real=False):
    arrays = random_operators(n or 1, dim, rank, real=real, random_state=seed)
    return [torch.tensor(part if n else part[0], requires_grad=True) for part in arrays]


@pytest.mark.parametrize("grassmann", METRICS)
@pytest.mark.parametrize(("p", "q", "real"), [(1, 1, False), (2, 2, True), (3, 1.5, False)])
def test_gradcheck(grassmann, p, q, real):
    def loss(*parts):
        return distance(
            parts[:3], parts[3:], eta=0.3, p=p, q=q, grassmann=grassmann, eigen_scaling=(2, 0.5)
        )

    assert torch.autograd.gradcheck(loss, (*tensors(0, 4, 3, 0, real), *tensors(0, 4, 2, 1)))


def test_batches_broadcast():
    a, b = tensors(3, 3, 2, 0), tensors(2, 3, 2, 1)

    def loss(*parts):
        return distance([part[:, None] for part in parts[:3]], parts[3:], dt=0.5)

    X, Y = (collection(n, 3, 2, real=False, seed=seed, dt=0.5) for n, seed in [(3, 0), (2, 1)])
    assert_allclose(loss(*a, *b).detach(), sgot.pairwise(X, Y))
    assert torch.autograd.gradcheck(loss, (*a, *b))


@pytest.mark.parametrize("grassmann", METRICS)
def test_gradcheck_with_repeated_eigenvalues(grassmann):
    (x, *a), (y, *b) = tensors(0, 5, 3, 0), tensors(0, 5, 4, 1)

    def loss(x, y, *sides):
        return distance(
            (x[[0, 0, 1]], *sides[:2]), (y[[0, 0, 0, 1]], *sides[2:]), grassmann=grassmann
        )

    assert torch.autograd.gradcheck(loss, (x, y, *a, *b))


@pytest.mark.parametrize("grassmann", METRICS)
def test_gradients_are_finite_at_zero_and_at_right_angles(grassmann):
    a = tensors(0, 5, 3, 0, real=True)
    loss = distance(a, a, grassmann=grassmann)
    assert loss == 0
    assert not any(gradient.any() for gradient in torch.autograd.grad(loss, a))
    basis = torch.eye(2, requires_grad=True)
    sides = [(torch.zeros(1), basis[:, [k]], basis[:, [k]]) for k in (0, 1)]
    assert torch.autograd.grad(distance(*sides, grassmann=grassmann), basis)[0].isfinite().all()


def test_gradients_equal_pots():
    both = *tensors(0, 6, 3, 0), *tensors(0, 6, 3, 1)
    theirs = torch.autograd.grad(ot.sgot.sgot_metric(*both) ** 4, both)
    for found, expected in zip(
        torch.autograd.grad(distance(both[:3], both[3:]), both), theirs, strict=True
    ):
        assert_allclose(found, expected.resolve_conj(), atol=1e-12)


def test_descent_through_an_eigendecomposition():
    def parts(matrix):
        values, right = torch.linalg.eig(matrix)
        return values, right, torch.linalg.inv(right).mH

    target = torch.tensor([[-0.1, -2.0], [1.0, -0.3]])
    matrix = torch.tensor([[-0.5, -1.0], [1.5, 0.0]], requires_grad=True)
    optimiser = torch.optim.Adam([matrix], lr=0.05)
    for _ in range(250):
        optimiser.zero_grad()
        (distance(parts(matrix), parts(target), p=2, q=2) ** 2).backward()
        optimiser.step()
    assert_allclose(matrix.detach(), target, atol=0.02)


def test_bad_arguments():
    a = tensors(2, 4, 2, 0)
    with pytest.raises(TypeError, match="b must be a tuple"):
        distance(a, a[:2])
    with pytest.raises(ValueError, match=r"b's eigenvalues\[1\] has NaN"):
        distance(a, (a[0] * torch.tensor([[1], [np.nan]]), *a[1:]))


def test_compat_takes_tensors_as_pot_does():
    both = *tensors(0, 6, 3, 0), *tensors(0, 6, 3, 1)
    plain = [part.detach() for part in both]
    for name in "sgot_metric", "sgot_cost_matrix":
        torch.testing.assert_close(
            getattr(sgot.compat, name)(*plain), getattr(ot.sgot, name)(*plain)
        )
    with pytest.raises(TypeError, match=r"sgot\.torch"):
        sgot.compat.sgot_metric(*both)


def matrices(*shape, seed=0, dtype=torch.float64):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randn(shape, dtype=dtype, generator=generator) / 2).requires_grad_()


TURNING = sgot.Spectrum.from_matrix([[0.7, -0.6, 0.1], [0.4, 0.7, 0], [0, 0, 0.5]], dt=1)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("options", [{}, {"generator": True}, {"eta": 1}, {"dt": 0.3, "p": 2}])
def test_gradcheck_of_matrices(options, dtype):
    both = matrices(2, 3, 3, dtype=dtype), matrices(3, 3, seed=1)
    assert torch.autograd.gradcheck(lambda a, b: distance(a, b, **options), both)


def test_gradcheck_of_a_matrix_of_low_rank():
    factors = matrices(3, 2), matrices(2, 3, seed=1)
    assert torch.autograd.gradcheck(lambda u, v: distance(u @ v, TURNING), factors)


def test_gradcheck_where_an_eigenvalue_stays_repeated():
    def loss(basis, values):
        return distance(basis @ torch.diag(values[[0, 0, 1]]) @ basis.inverse(), TURNING, eta=0.5)

    values = torch.tensor([0.9, 0.4], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(loss, (matrices(3, 3), values))


def test_gradcheck_across_dimensions():
    both = matrices(5, 5), *tensors(2, 3, 2, 0)
    assert torch.autograd.gradcheck(lambda a, *b: distance(a, b, eta=1), both)
    with pytest.raises(ValueError, match=r"dimension 5.*eta=1"):
        distance(both[0], TURNING)


def test_every_form_gives_the_same_value():
    A, X = matrices(4, 4), collection(3, 4, 2, dt=0.1)
    plain = A.detach().numpy()
    expected = sgot.pairwise(sgot.Spectrum.from_matrix(plain, dt=0.1), X)[0]
    for found in distance(A, X), distance(X, plain), distance(A, tensors(3, 4, 2, 0, True), dt=0.1):
        assert_allclose(found.detach(), expected)
    assert distance(X[0], X[1]) == pytest.approx(sgot.distance(X[0], X[1]))
    assert distance(A.float(), X).dtype == torch.float32
    flow = sgot.Spectrum.from_generator(plain)
    assert distance(A, flow, generator=True) == 0
    with pytest.raises(ValueError, match="generator=True"):
        distance(A, flow)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("diagonal", [[0.9] * 3, [0.9, 0.9, 0.3], [-0.5] * 3, [0.9, 0.9, 0]])
@pytest.mark.parametrize("options", [{}, {"eta": 1}, {"p": 2, "q": 2}])
def test_a_step_from_repeated_eigenvalues_lowers_the_distance(options, diagonal, dtype):
    A = torch.diag(torch.tensor(diagonal, dtype=dtype)).requires_grad_()
    loss = distance(A, TURNING, **options)
    (gradient,) = torch.autograd.grad(loss, A)
    assert 0 < gradient.norm() < 10
    if all(diagonal):
        assert distance(A - 1e-3 * gradient / gradient.norm(), TURNING, **options) < loss


def test_descent_from_a_multiple_of_the_identity_finds_a_pair():
    A = (0.9 * torch.eye(3)).requires_grad_()
    optimiser = torch.optim.SGD([A], lr=0.3)
    for _ in range(100):
        optimiser.zero_grad()
        (distance(A, TURNING, eta=1, p=2) ** 2).backward()
        optimiser.step()
    found = np.sort_complex(np.linalg.eigvals(A.detach()))
    assert_allclose(found, np.sort_complex(np.exp(TURNING.eigenvalues)), atol=1e-4)


def test_the_docstring_trains_a_matrix_to_its_target():
    (example,) = doctest.DocTestFinder().find(distance)
    assert doctest.DocTestRunner().run(example).failed == 0

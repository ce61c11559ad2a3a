"""sgot.compat against ot.sgot."""

import inspect

import numpy as np
import ot.sgot
import pytest
from numpy.testing import assert_allclose

from helpers import METRICS
from sgot import compat


def arrays(dim, rank, seed):
    """Neither normalised nor dual, with a repeated eigenvalue, which POT does not group."""
    values, *sides = np.random.default_rng(seed).standard_normal((3, dim, rank, 2)) @ [1, 1j]
    values[0, -1] = values[0, 0]
    return values[0], *sides


@pytest.mark.parametrize("name", compat.__all__)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(module, name)) for module in (compat, ot.sgot))
    assert [(p.name, p.default, p.kind) for p in ours.parameters.values()] == [
        (p.name, p.default, p.kind) for p in theirs.parameters.values()
    ]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("p", "q", "r"), [(2, 1, 2), (1, 1, 1), (0.5, 0.5, 3), (3, 2, 0.5), (2, 4.5, 2)]
)
@pytest.mark.parametrize(("dim", "first", "second"), [(8, 4, 4), (3, 7, 2)])
def test_values(metric, p, q, r, dim, first, second):
    both = *arrays(dim, first, 0), *arrays(dim, second, 1)
    shared = {"q": q, "eigen_scaling": [2, -0.5]}
    costs = shared | {"eta": 0.3, "p": p, "grassmann_metric": metric, "eps": 1e-2}
    weights = {"r": r, "Ws": np.arange(first, dtype=float), "Wt": np.ones(second)}
    for name, arguments, keywords in [
        ("eigenvalue_cost_matrix", both[::3], shared),
        ("sgot_cost_matrix", both, costs),
        ("sgot_metric", both, costs | weights),
        ("sgot_metric", both, {}),
    ]:
        ours, theirs = (getattr(m, name)(*arguments, **keywords) for m in (compat, ot.sgot))
        assert_allclose(ours, theirs, rtol=1e-10)


@pytest.mark.parametrize(
    ("position", "name"), list(enumerate(["Ds", "Rs", "Ls", "Dt", "Rt", "Lt"]))
)
def test_nan_is_refused_by_name(position, name):
    both = [*arrays(4, 3, 0), *arrays(4, 3, 1)]
    both[position][0] = np.nan
    with pytest.raises(ValueError, match=f"{name} has NaN"):
        compat.sgot_metric(*both)


def test_what_pot_gets_wrong():
    a = arrays(8, 4, 0)
    assert compat.sgot_metric(*a, *a) == 0
    for keywords in {"eta": 2}, {"p": 0}, {"Ws": [1, -1, 1, 1]}, {"grassmann_metric": "other"}:
        with pytest.raises(ValueError, match=next(iter(keywords))):
            compat.sgot_metric(*a, *a, **keywords)
    with pytest.raises(ValueError, match="dimension 8, but Rt has dimension 6"):
        compat.sgot_metric(*a, *arrays(6, 4, 0))


@pytest.mark.parametrize("metric", METRICS)
def test_eps_may_be_zero(metric):
    both = *arrays(4, 3, 0), *arrays(4, 3, 1)
    for name in "sgot_cost_matrix", "sgot_metric":
        ours, theirs = (
            getattr(m, name)(*both, grassmann_metric=metric, eps=0) for m in (compat, ot.sgot)
        )
        assert_allclose(ours, theirs, rtol=1e-10)


def test_without_a_floor_orthogonal_modes_cost_infinity():
    values, basis, keywords = (
        np.array([1.0, 2]),
        np.eye(2),
        {"grassmann_metric": "martin", "eps": 0},
    )
    both = values, basis, basis, values + 1, basis, basis
    assert compat.sgot_cost_matrix(*both, **keywords).tolist() == [[0.5, np.inf], [np.inf, 0.5]]
    assert compat.sgot_metric(*both, **keywords) == pytest.approx(0.5**0.25)
    assert compat.sgot_metric(*both, Ws=[1, 2], **keywords) == np.inf


@pytest.mark.parametrize(
    ("values", "vectors"),
    [("c8", "c8"), ("c8", "c16"), ("c16", "c8"), ("f4", "f4"), ("f2", "f4"), ("i2", "f4")],
)
def test_results_have_pots_dtype(values, vectors):
    both = [
        (10 * (array if dtype[0] == "c" else array.real)).astype(dtype)
        for seed in (0, 1)
        for array, dtype in zip(arrays(4, 3, seed), [values, vectors, vectors], strict=True)
    ]
    for name in compat.__all__:
        arguments = both[::3] if name == "eigenvalue_cost_matrix" else both
        ours, theirs = (getattr(m, name)(*arguments) for m in (compat, ot.sgot))
        assert (type(ours), np.result_type(ours)) == (type(theirs), np.result_type(theirs))
        assert_allclose(ours, theirs, rtol=1e-5)


@pytest.mark.parametrize(("values", "vectors"), [("c8", "c8"), ("c8", "c16"), ("c16", "c8")])
@pytest.mark.parametrize("weights", [None, "f4", "f8"])
def test_tensors_have_pots_dtype(values, vectors, weights):
    torch = pytest.importorskip("torch")
    both = [
        torch.as_tensor(array.astype(dtype))
        for seed in (0, 1)
        for array, dtype in zip(arrays(4, 3, seed), [values, vectors, vectors], strict=True)
    ]
    masses = {key: torch.as_tensor(np.ones(3, weights)) for key in ("Ws", "Wt") if weights}
    for name, keywords in ("sgot_cost_matrix", {}), ("sgot_metric", masses):
        ours, theirs = (getattr(m, name)(*both, **keywords) for m in (compat, ot.sgot))
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        assert_allclose(ours, theirs, rtol=1e-5)

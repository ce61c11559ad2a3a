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

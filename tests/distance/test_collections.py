"""Outputs of the batch functions, neighbours, and matches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

import sgot
from helpers import KINDS, SOLVERS, build, collection, raw, spectrum


@pytest.fixture(scope="module")
def mixed():
    items = [
        build(raw(KINDS[k % 6] if k % 3 == 0 else "real", 9, 1 + k % 8, k)) for k in range(150)
    ]
    return sgot.Spectra(items + items[:10])


def test_output_forms(mixed, tmp_path):
    D = sgot.pairwise(mixed)
    assert_array_equal(sgot.pairwise(mixed, dtype="float32"), D.astype("f4"))
    assert_array_equal(sgot.pairwise(mixed, condensed=True), squareform(D))
    mapped = np.lib.format.open_memmap(tmp_path / "d.npy", "w+", float, D.shape)
    for out in mapped, np.ones(D.shape, order="F"), np.ones((320, 160))[::-2]:
        assert sgot.pairwise(mixed, out=out) is out
        assert_array_equal(out, D)


@pytest.mark.parametrize("solver", SOLVERS)
def test_several_etas(mixed, solver):
    etas, X, Y = [0, 0.2, 1], mixed[:40], mixed[40:80]
    for call in (
        lambda eta: sgot.pairwise(X, eta=eta, solver=solver),
        lambda eta: sgot.pairwise(X, eta=eta, solver=solver, condensed=True),
        lambda eta: sgot.pairwise(X, Y[:7], eta=eta, solver=solver),
        lambda eta: sgot.paired(X, Y, eta=eta, solver=solver),
    ):
        assert_allclose(call(etas), [call(eta) for eta in etas], atol=1e-13)


def test_jobs_wider_than_the_schedules_window():
    X = collection(4500, 3, 2)
    D = sgot.pairwise(X)
    i, j = np.random.default_rng(0).integers(4500, size=(2, 20000))
    assert_allclose(D[i, j], sgot.paired(X[i], X[j]), atol=1e-14)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"out": np.empty((3, 2))}, "out has shape"),
        ({"out": np.empty((2, 2), int)}, "out must be float"),
        ({"out": np.empty((2, 2), ">f8")}, "native"),
        ({"out": np.broadcast_to(0.0, (2, 2))}, "writable"),
        ({"out": np.empty((2, 2)), "dtype": "f4"}, "dtype"),
        ({"dtype": "f4"}, "too large for float32"),
        ({"threads": 0}, "threads"),
        ({"solver": "fast"}, "solver"),
    ],
)
def test_bad_outputs(keywords, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sgot.pairwise([spectrum([0]), spectrum([1e100])], **keywords)


def test_empty_and_single_collections(mixed):
    assert sgot.pairwise([]).shape == (0, 0)
    assert sgot.pairwise(mixed, []).shape == (160, 0)
    assert sgot.pairwise(mixed[:1]).tolist() == [[0]]
    assert sgot.paired([], []).shape == (0,)
    assert sgot.nearest([], mixed, k=2)[1].shape == (0, 2)
    with pytest.raises(ValueError, match="X has 2 spectra and Y has 1"):
        sgot.paired(mixed[:2], mixed[:1])


def test_jobs_too_large_for_memory_are_refused():
    X = collection(1, 2, 2)[np.zeros(2_000_000, int)]
    with pytest.raises(MemoryError, match=r"32,000\.0 GB.*nearest.*pairwise_to_zarr"):
        sgot.pairwise(X)
    with pytest.raises(MemoryError, match="slices"):
        sgot.cost_matrices(X)
    with pytest.raises(MemoryError, match="Lower k"):
        sgot.nearest(X, k=1_000_000)


def test_cost_matrices_pad_with_nan(mixed):
    X, Y = mixed[:20], mixed[20:27]
    costs = sgot.cost_matrices(X, Y, p=2)
    for i, j in np.ndindex(20, 7):
        expected = np.full(costs.shape[2:], np.nan)
        own = sgot.cost_matrix(X[i], Y[j], p=2)
        expected[: len(own), : own.shape[1]] = own
        assert_array_equal(costs[i, j], expected)
    assert sgot.cost_matrices(collection(3, 5, 2)).shape == (3, 3, 2, 2)


@pytest.mark.parametrize(
    "options", [{}, {"p": 2, "eta": 0.9}, {"p": 3.3, "eta": 0}, {"solver": "pot"}]
)
@pytest.mark.parametrize("k", [1, 5, 50])
def test_nearest_equals_brute_force(mixed, options, k):
    for queries, database in (mixed, None), (mixed[:50], mixed), (mixed, mixed[:50]):
        D = sgot.pairwise(queries, database, **options)
        if database is None:
            np.fill_diagonal(D, np.inf)
        distances, indices = sgot.nearest(queries, database, k=k, threads=3, **options)
        assert_array_equal(indices, np.argsort(D, axis=1, kind="stable")[:, :k])
        assert_array_equal(distances, np.sort(D, axis=1)[:, :k])


def test_too_many_neighbours(mixed):
    with pytest.raises(ValueError, match="k is 160, but each query has only 159"):
        sgot.nearest(mixed, k=160)


@pytest.mark.parametrize("kind", KINDS)
def test_a_match_adds_up(kind):
    a, b = build(raw(kind, 8, 5, 0)), build(raw("weighted", 8, 3, 1))
    options = {"eta": 0.3, "p": 2, "q": 3}
    found = sgot.match(a, b, **options)
    assert found.distance == pytest.approx(sgot.distance(a, b, **options))
    assert np.sum(found.plan * sgot.cost_matrix(a, b, **options)) == pytest.approx(
        found.distance**2
    )
    assert_allclose(found.plan.sum(axis=0), b.weights)
    assert_allclose(found.target_decay, b.decay_rates[found.target])
    gaps = np.hypot(
        2 * np.pi * (found.source_frequency - found.target_frequency),
        found.source_decay - found.target_decay,
    )
    assert_allclose(found.eigenvalue_share, 0.3 * gaps**3 / found.cost**3)
    assert_allclose(found.eigenvalue_share + found.subspace_share, 1)
    assert len(repr(found).splitlines()) == len(found.changes) + 2


def test_progress_shows_only_when_asked_or_long(mixed, capsys):
    sgot.pairwise(mixed)
    assert capsys.readouterr().err == ""
    sgot.pairwise(mixed, progress=True)
    assert "100%" in capsys.readouterr().err


def test_a_failure_of_pot_is_an_error(monkeypatch):
    monkeypatch.setattr("ot.emd", lambda *_, **__: (None, {"warning": "Problem infeasible"}))
    with pytest.raises(RuntimeError, match="infeasible"):
        sgot.pairwise(collection(300, 4, 3), solver="pot", threads=2)

"""Barycenters and interpolation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sgot
from helpers import KINDS, METRICS, build, collection, raw, spectrum
from sgot._analysis import barycenter as _barycenter
from sgot.datasets import two_modes


def objective(centre, X, weights=None, p=2, q=2, **options):
    return np.average(sgot.pairwise(centre, X, p=p, q=q, **options)[0] ** p, weights=weights)


def family(core, count=12, spread=0.15):
    """One matrix in slightly different bases."""
    bases = np.eye(len(core)) + spread * np.random.default_rng(0).standard_normal(
        (count, *np.shape(core))
    )
    return sgot.Spectra.from_matrices(bases @ core @ np.linalg.inv(bases), dt=1)


def test_eigenvalues_are_weighted_means():
    X = [spectrum([-1, -5]), spectrum([-8, -2], np.eye(2)[::-1]), spectrum([-4, -6])]
    assert_allclose(np.sort(sgot.barycenter(X, [1, 2, 1]).eigenvalues), [-6.75, -2.25])


def test_the_midpoint_of_two_directions():
    a, b = (spectrum([0], [[np.cos(x)], [np.sin(x)]]) for x in (0, 0.6))
    assert_allclose(
        np.abs(sgot.interpolate(a, b, 0.5).right[:, 0]), [np.cos(0.3), np.sin(0.3)], atol=1e-5
    )


@pytest.mark.parametrize(
    "options", [*({"grassmann": name} for name in METRICS), {"q": 1}, {"p": 1, "q": 1}]
)
@pytest.mark.parametrize(
    "core",
    [
        [[0.8, -0.4, 0], [0.4, 0.8, 0], [0, 0, -0.5]],
        np.diag([0.5, 0.5, 0.9]),
        np.diag([0.5j, 0.7, 0.9, 0]),
    ],
)
def test_it_beats_the_best_member_and_stays_dual_and_real(core, options):
    X = family(np.array(core))
    centre = sgot.barycenter(X, **options)
    assert objective(centre, X, **options) < 0.95 * min(objective(x, X, **options) for x in X)
    assert centre.is_real == np.isrealobj(core)
    assert_allclose(centre.left.conj().T @ centre.right, np.eye(centre.rank), atol=1e-10)


@pytest.mark.parametrize("options", [{}, {"q": 1}, {"p": 3, "eta": 0.9}, {"eta": 0}, {"eta": 1}])
def test_the_objective_never_rises(options):
    X = [build(raw(kind, 6, 2 + k % 4, k)) for k, kind in enumerate(KINDS * 2)]
    weights = np.arange(12)
    centres = [sgot.barycenter(X, weights, max_iter=rounds, **options) for rounds in (1, 2, 3, 8)]
    levels = [objective(centre, X, weights, **options) for centre in centres]
    assert levels[0] < min(objective(x, X, weights, **options) for x in X[1:])
    assert (np.diff(levels) <= 1e-14).all()


@pytest.mark.parametrize("t", [0.1, 0.35, 0.5, 0.8])
@pytest.mark.parametrize(
    ("start", "end"),
    [(((1.0,), (0.1,)), ((2.5,), (0.4,))), (((1.0, 3.0), (0.08, 0.18)), ((1.4, 3.9), (0.2, 0.5)))],
)
def test_frequency_and_decay_move_linearly(t, start, end):
    series = [two_modes(frequencies=f, decay_rates=d) for f, d in (start, end)]
    between = sgot.interpolate(*sgot.fit_many(series, fs=50), t)
    upper = np.argsort(between.frequencies)[between.rank // 2 :]
    expected = (1 - t) * np.array(start) + t * np.array(end)
    assert_allclose([between.frequencies[upper], between.decay_rates[upper]], expected, rtol=1e-6)
    assert between.forecast(series[0], 5).dtype == float


def test_the_ends_are_returned():
    a, b = collection(2, 6, 4)
    assert (
        sgot.distance(sgot.interpolate(a, b, 0), a)
        == sgot.distance(sgot.interpolate(a, b, 1), b)
        == 0
    )
    assert sgot.distance(sgot.barycenter([a, a, b], [1, 1, 0]), a) == 0


def test_the_medoid_of_a_large_collection(monkeypatch):
    monkeypatch.setattr(_barycenter, "_SHORTLIST", 5)
    monkeypatch.setattr(_barycenter, "_MEDOID_BLOCK", 7)
    X = [spectrum([k], np.eye(2)[:, :1]) for k in range(20)] + [spectrum([0, 1])] * 3
    assert sgot.barycenter(X).rank == 1


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weights"):
        sgot.barycenter(collection(2, 3, 2), weights)


def test_left_vectors_that_are_not_dual_are_plain_means():
    def tilted(angle):
        left = [[np.cos(angle), 0], [np.sin(angle), 1]]
        return spectrum([-1, -9], np.eye(2), left, check=False)

    centre = sgot.barycenter([tilted(0.2), tilted(0.6)], tol=1e-12)
    assert sgot.distance(centre, tilted(0.4)) < 1e-5


def test_means_that_coincide():
    assert_allclose(
        sgot.interpolate(spectrum([-1, -2]), spectrum([-2, -1]), 0.5, eta=0.01).eigenvalues, -1.5
    )

"""Systems with no shared coordinates."""

import pickle
from collections import UserDict, deque

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import block_diag
from scipy.stats import ortho_group, wasserstein_distance
from sklearn.metrics import adjusted_rand_score

import sgot
from helpers import KINDS, build, by_every_route, raw, spectrum
from sgot.cli import main
from sgot.datasets import two_modes
from sgot.sklearn import SGOTClassifier, SGOTKMeans


def rotation(angle, radius=0.95):
    return radius * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def driven(transition, seed, samples=800, force=0):
    states = np.random.default_rng(seed).standard_normal((samples, len(transition))) + force
    for t in range(1, samples):
        states[t] += transition @ states[t - 1]
    return states


def seen(states, channels, seed=0, noise=1.0):
    random = np.random.default_rng([seed, channels])
    mixed = states @ random.standard_normal((states.shape[1], channels))
    return mixed + noise * random.standard_normal(mixed.shape)


def unaligned(series, **options):
    return sgot.fit_many(series, aligned=False, **options)


def upper(item):
    return item.eigenvalues[item.eigenvalues.imag.argmax()]


LABELS = np.arange(12) % 3
SERIES = [
    seen(driven(block_diag(rotation(0.2 + 0.3 * label), 0.8), k), 3 + 8 * k)
    for k, label in enumerate(LABELS)
]
SPECTRA = unaligned(SERIES)
WIDE = block_diag(*(rotation(0.1 * k, 0.99 - 0.01 * k) for k in range(1, 21)))


def test_the_modes_are_the_true_ones():
    for item, label in zip(SPECTRA, LABELS, strict=True):
        assert upper(item) == pytest.approx(np.log(0.95) + 1j * (0.2 + 0.3 * label), abs=0.03)
        assert item.is_real


def test_free_decays_are_exact_at_any_rate():
    series = [two_modes(fs=fs, angle=0.3) @ np.ones((2, n)) for fs, n in [(50, 1), (80, 30)]]
    spectra = unaligned(series, fs=[50, 80])
    assert spectra.dt == 1 / 50
    assert_allclose(spectra.modes()["frequency"], [1, 2, 1, 2], rtol=1e-7)
    assert sgot.distance(*spectra) < 1e-6


def test_a_wide_state_keeps_its_slowest_modes():
    states = driven(WIDE, 0, 4000)
    item = sgot.fit(states, aligned=False)
    assert (item.rank, item.report.order, item.report.limit) == (32, 40, "rank")
    assert_allclose(sgot.fit(states, aligned=False, rank=40).modes()["frequency"] * 2 * np.pi,
                    0.1 * np.arange(1, 21), atol=0.03)  # fmt: skip
    assert len(sgot.fit(states, aligned=False, band=(0.04, 0.07)).modes()) == 2
    assert sgot.fit(states, aligned=False, rank=3).rank == 2


@pytest.mark.parametrize("series", [SERIES[4], driven(WIDE, 0), driven(WIDE[:12, :12], 0)])
def test_a_change_of_basis_changes_nothing(series):
    random, channels = np.random.default_rng(0), series.shape[1]
    copies = [
        series,
        series @ random.standard_normal((channels, channels)) + 100,
        series * 10 ** random.uniform(-8, 8, channels),
        np.hstack([series, series[:, :2], np.full((len(series), 1), 0.1)]),
    ]
    assert sgot.pairwise(unaligned(copies)).max() < 1e-6


def test_a_rotation_changes_nothing_with_more_channels_than_samples():
    series = seen(driven(rotation(0.5), 0, 150), 400)
    spectra = unaligned([series, series @ ortho_group.rvs(400, random_state=0)], time_axis=-2)
    assert sgot.distance(*spectra) < 1e-6
    assert upper(spectra[0]).imag == pytest.approx(0.5, abs=0.05)


def test_the_time_axis_follows_from_the_other_series():
    series = [seen(driven(rotation(0.5), 0, 60), channels) for channels in (20, 200)]
    assert_allclose([upper(item).imag for item in unaligned(series)], 0.5, atol=0.1)
    with pytest.raises(ValueError, match="time_axis"):
        unaligned([each.T for each in series])


@pytest.mark.parametrize(
    "container", [deque, iter, pd.Series, lambda items: UserDict(enumerate(items))]
)
def test_any_container_of_series(container):
    assert not sgot.paired(unaligned(container(SERIES[:2])), SPECTRA[:2]).any()


def test_repeated_eigenvalues_and_no_dynamics():
    course = np.linalg.matrix_power
    trials = [np.array([course(0.9 * np.eye(2), t)[k] for t in range(40)]) for k in range(2)]
    noise = np.random.default_rng(0).standard_normal((500, 30))
    spectra = unaligned([trials, noise, np.ones((50, 3))])
    assert_allclose(spectra[0].eigenvalues, np.log(0.9), atol=1e-6)
    assert [item.report.has_dynamics for item in spectra] == [True, False, False]
    assert np.isfinite(sgot.pairwise(spectra)).all()


def test_inputs_and_errors():
    force = np.sin(1.3 * np.arange(800))[:, None] + np.random.default_rng(1).normal(size=(800, 1))
    series = [seen(driven(rotation(0.5), n, force=force), n) for n in (6, 25)]
    apart = unaligned(series, inputs=[force, force], errors=True)
    within = unaligned([np.hstack([each, force]) for each in series], inputs=-1)
    assert sgot.paired(apart, within).max() < 1e-9
    assert_allclose(apart.modes()["frequency"], 0.5 / (2 * np.pi), atol=0.003)
    assert (apart.modes()["frequency_error"] < 0.003).all()


def test_frames_with_their_own_columns_and_missing_values():
    frames = {
        name: pd.DataFrame(SERIES[k].copy()).add_prefix(name) for k, name in enumerate("abc", 1)
    }
    table = pd.concat([frame.assign(id=name) for name, frame in frames.items()], ignore_index=True)
    for spectra in unaligned(frames), unaligned(table, id_column="id"):
        assert spectra.names == ("a", "b", "c")
        assert sgot.paired(spectra, SPECTRA[1:4]).max() < 1e-9
    frames["a"].iloc[5::40, ::3] = np.nan
    assert sgot.distance(unaligned(frames)[0], SPECTRA[1]) < 0.05


def test_they_work_in_every_function(tmp_path):
    assert_array_equal(LABELS[sgot.nearest(SPECTRA)[1][:, 0]], LABELS)
    assert np.ptp(by_every_route(SPECTRA[0], SPECTRA[1])) < 1e-12
    assert upper(sgot.interpolate(SPECTRA[0], SPECTRA[2], 0.5)).imag == pytest.approx(0.5, abs=0.03)
    assert not sgot.barycenter(SPECTRA).recipe.aligned
    model = SGOTKMeans(3, aligned=False).fit(SERIES)
    assert adjusted_rand_score(model.predict(SERIES), LABELS) == 1
    assert SGOTClassifier().fit(SPECTRA[:9], LABELS[:9]).score(SPECTRA[9:], LABELS[9:]) == 1
    stored = sgot.pairwise_to_zarr(SPECTRA, path=tmp_path / "d.zarr")
    assert_allclose(stored[:], sgot.pairwise(SPECTRA))
    assert "aligned=False" in repr(SPECTRA)
    assert "amplitude" not in SPECTRA.modes().columns
    sgot.plot.spectrum(SPECTRA)


def test_they_are_saved_and_repeated(tmp_path):
    spectra = unaligned(SERIES[:3], window=12, rank=2, fs=10, threads=2)
    spectra.save(tmp_path / "s.npz")
    for like in sgot.load(tmp_path / "s.npz"), pickle.loads(pickle.dumps(spectra)):
        assert like.recipe == spectra.recipe
        assert not sgot.paired(like, sgot.fit_many(SERIES[:3], like=like, threads=1)).any()
        assert sgot.distance(sgot.fit(SERIES[1], like=like), spectra[1]) == 0
    with pytest.raises(ValueError, match="window is 5, but like"):
        sgot.fit_many(SERIES, like=spectra, window=5)


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for k in range(3):
        pd.DataFrame(SERIES[k]).add_prefix(f"unit{k}_").to_csv(f"{k}.csv", index=False)
    main(["fit", "0.csv", "1.csv", "--unaligned", "-o", "first.npz"])
    main(["fit", "2.csv", "--like", "first.npz", "-o", "second.npz"])
    assert (
        sgot.paired([*sgot.load("first.npz"), *sgot.load("second.npz")], SPECTRA[:3]).max() < 1e-6
    )


@pytest.mark.parametrize(
    "other", [sgot.fit(SERIES[0][:, 0], window=32), spectrum([-1], np.eye(32, 1), dt=1)]
)
def test_they_are_refused_beside_aligned_spectra(other):
    for call in (
        lambda: sgot.distance(other, SPECTRA[0]),
        lambda: sgot.pairwise(SPECTRA, [other]),
        lambda: sgot.Spectra([SPECTRA[0], other]),
        lambda: sgot.Spectra([other, SPECTRA[0]]),
    ):
        with pytest.raises(ValueError, match="was fitted with aligned=False, but"):
            call()
    assert sgot.distance(other, SPECTRA[0], eta=1) > 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sgot.fit_many(SERIES), "aligned=False"),
        (lambda: sgot.fit(SERIES[1], like=sgot.fit(SERIES[0])), "aligned=False"),
        (lambda: sgot.distance(*map(sgot.fit, SERIES[:2])), "aligned=False.*eta=1"),
        (lambda: sgot.distance(spectrum([1]), spectrum([1, 2])), "eta=1"),
        (lambda: unaligned([SERIES[:2]]), "Trials of one system"),
        (lambda: sgot.fit_many(SERIES, aligned=True, like=SPECTRA), "aligned is True, but like"),
        (lambda: unaligned(SERIES, like=sgot.fit(SERIES[0])), "aligned is False, but like"),
        (lambda: unaligned(SERIES, features="gaussian"), "features cannot"),
        (lambda: unaligned([]), "trajectories is empty"),
        (lambda: unaligned([SERIES[0], [1.0, 2.0]]), r"trajectories\[1\] is too short"),
        (lambda: unaligned({"x": SERIES[0] * np.inf}), r"trajectories\['x'\] has inf"),
        (lambda: SPECTRA[0].forecast(SERIES[0], 3), r"sgot\.fit\(series\)"),
        (lambda: SPECTRA[0].mode_shapes, "own channels"),
    ],
)
def test_refusals_name_the_remedy(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_eigenvalues_alone_compare_across_dimensions():
    values = [[-1.0], [-2.0, -2.0, -5.0], [-3.0, -0.5]]
    X = [sgot.Spectrum.from_generator(np.diag(each)) for each in values]
    expected = np.array([[wasserstein_distance(u, v) for v in values] for u in values])
    assert_allclose(sgot.baselines.eigenvalue_transport(X), expected)
    assert_allclose(sgot.pairwise(iter(X), sgot.Spectra(X[:1]), eta=[1])[0], expected[:, :1])
    assert_allclose(by_every_route(X[1], X[2], eta=1), expected[1, 2])
    assert_allclose(sgot.neighbor_graph(X, k=2, eta=1).toarray(), expected)
    assert_allclose(sgot.barycenter(X, start=X[0], eta=1).eigenvalues, [(-1 - 3 - 1.75) / 3])
    assert len(set(SGOTKMeans(3, eta=1).fit(X).predict(X))) == 3


@pytest.mark.parametrize("kind", KINDS)
def test_dropping_the_vectors_keeps_the_atoms(kind):
    a, (values, right, left, weights, dt) = build(raw("real", 6, 3, 0)), raw(kind, 6, 5, 1)
    same = build((values, right, left, weights, dt))
    padded = build(
        (values, *(np.pad(side, [(0, 2), (0, 0)]) for side in (right, left)), weights, dt)
    )
    assert_allclose(sgot.cost_matrix(a, padded, eta=1), sgot.cost_matrix(a, same, eta=1))
    assert sgot.distance(a, padded, eta=1) == pytest.approx(sgot.distance(a, same, eta=1))

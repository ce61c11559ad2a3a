"""k-means with barycenters as centres."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import sgot
from helpers import KINDS, METRICS, build, collection, raw, spectrum
from sgot.sklearn import SGOTKMeans, _kmeans, _shared
from sklearn_checks import assert_passes_checks

ANY_LENGTH = "series may have any length, so there is no number of features"
SPARSE = "a sparse matrix is refused as no series, without the word that the check looks for"
FAILURES = {
    "check_n_features_in": ANY_LENGTH,
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_sample_weight_equivalence_on_dense_data": (
        "repeating members changes the random seeds, as for scikit-learn's own KMeans"
    ),
    "check_complex_data": "complex series are valid",
    "check_dtype_object": "an array of objects is read as a list of series",
    "check_estimators_empty_data_messages": "the refusal speaks of series, and not of features",
    "check_fit2d_predict1d": "the refusal gives the shapes of series, and not 'Reshape your data'",
    "check_estimator_sparse_tag": SPARSE,
    "check_estimator_sparse_array": SPARSE,
    "check_estimator_sparse_matrix": SPARSE,
}


def as_spectra(points):
    """At eta=1, their distance is that of the points."""
    return [spectrum([complex(*point)]) for point in points]


@pytest.mark.parametrize("size", [30, 400])
def test_points_in_a_plane_cluster_as_by_scikit_learn(size):
    random = np.random.default_rng(0)
    points = random.normal(0, 1, (size, 2)) + 9 * np.eye(3, 2)[np.arange(size) % 3]
    weights = random.integers(0, 5, size)
    model = SGOTKMeans(3, eta=1).fit(as_spectra(points), sample_weight=weights)
    expected = KMeans(3, n_init=10, random_state=0).fit(points, sample_weight=weights)
    assert adjusted_rand_score(model.labels_, expected.labels_) == 1
    assert model.inertia_ == pytest.approx(expected.inertia_)
    assert model.score(as_spectra(points), sample_weight=weights) == pytest.approx(-model.inertia_)


def test_members_without_weight_draw_no_centre():
    X = as_spectra([(0, 0), (1, 0), (1000, 0)])
    model = SGOTKMeans(2, eta=1).fit(X, sample_weight=[1, 1, 0])
    assert model.inertia_ == 0
    assert model.labels_[0] != model.labels_[1] == model.labels_[2]


@pytest.mark.parametrize(
    "options", [*({"grassmann": name} for name in METRICS), {"p": 1, "q": 1}, {"eta": 0}]
)
def test_centres_beat_the_medoids_of_their_clusters(options):
    X = sgot.Spectra([build(raw(kind, 6, 2 + k % 4, k)) for k, kind in enumerate(KINDS * 5)])
    model = SGOTKMeans(3, **options).fit(X)
    costs = sgot.pairwise(X, **({"p": 2, "q": 2} | options)) ** model.p
    clusters = (np.flatnonzero(model.labels_ == k) for k in range(3))
    medoids = sum(costs[np.ix_(k, k)].sum(axis=0).min() for k in clusters)
    # At p = 1, a member of a scattered group is often its median.
    assert model.inertia_ < (0.99 if model.p == 2 else 1) * medoids
    assert_array_equal(model.predict(X), model.labels_)


def test_centres_are_barycenters():
    X = collection(60, 8, 4)
    model = SGOTKMeans(3).fit(X)
    centres = [
        sgot.barycenter(X[model.labels_ == k], start=centre)
        for k, centre in enumerate(model.cluster_centers_)
    ]
    best = np.sum(sgot.pairwise(X, centres, p=2, q=2).min(axis=1) ** 2)
    assert model.inertia_ == pytest.approx(best, rel=2e-3)
    for centre in model.cluster_centers_:
        assert centre.is_real
        assert_allclose(centre.left.conj().T @ centre.right, np.eye(4), atol=1e-9)


@pytest.mark.parametrize("max_iter", [1, 2, 3])
def test_max_iter_bounds_the_rounds(max_iter):
    assert 1 <= SGOTKMeans(4, max_iter=max_iter).fit(collection(80, 5, 3)).n_iter_ <= max_iter


def test_more_clusters_than_distinct_members():
    model = SGOTKMeans(3).fit([collection(1, 4, 2)[0]] * 5)
    assert (model.inertia_, len(model.cluster_centers_)) == (0, 3)


def test_frames_as_output():
    X = collection(12, 4, 2)
    model = SGOTKMeans(2).set_output(transform="pandas").fit(X)
    assert list(model.get_feature_names_out()) == ["sgotkmeans0", "sgotkmeans1"]
    assert list(model.transform(X).columns) == ["sgotkmeans0", "sgotkmeans1"]
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("weights", [[1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1]])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        SGOTKMeans(2).fit(collection(3, 3, 2), sample_weight=weights)


def test_estimator_checks(monkeypatch):
    def as_series(X, options):
        """Most checks pass rows of two or three numbers. Each becomes a decay at its rates."""
        X = _shared.as_series(X, options)
        rows = np.asarray(X)
        if rows.ndim != 2 or rows.dtype.kind not in "fiu" or not 0 < rows.shape[1] <= 5:
            return X
        rates = 0.5 + 0.4 * np.tanh(rows / 4.0)
        return list(rates[:, None] ** np.arange(12)[:, None])

    monkeypatch.setattr(_kmeans, "as_series", as_series)
    assert_passes_checks(SGOTKMeans(2, n_init=1, threads=1), FAILURES)


def test_pandas_output_has_a_row_for_each_id_of_a_long_table():
    time = np.arange(100)
    waves = np.sin(np.outer([0.3, 0.31, 0.9, 0.91], time))
    table = pd.DataFrame(
        {"id": np.repeat(list("dcba"), 100), "time": np.tile(time, 4), "x": waves.ravel()}
    )
    found = SGOTKMeans(2).set_output(transform="pandas").fit_transform(table)
    assert found.index.tolist() == list("dcba")
    assert_allclose(found, SGOTKMeans(2).fit_transform(table))

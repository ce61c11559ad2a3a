"""The estimators, and neighbour graphs in other libraries."""

import pickle

import numpy as np
import pandas as pd
import pytest
from aeon.datasets import load_basic_motions, load_japanese_vowels
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import sgot
from sgot.datasets import oscillators
from sgot.sklearn import SGOTClassifier, SGOTKMeans, SpectrumTransformer

DATA = oscillators(12)
RAGGED = [series[: 120 + 2 * k] for k, series in enumerate(DATA.series)]
SPECTRA = sgot.fit_many(DATA.series, fs=DATA.fs)


def test_real_recordings():
    (train, labels), (test, truth) = (load_basic_motions(split=s) for s in ("train", "test"))
    for method in "auto", "dmd":
        database = sgot.fit_many(train, time_axis=-1, method=method)
        indices = sgot.nearest(sgot.fit_many(test, like=database, time_axis=-1), database)[1]
        assert np.mean(labels[indices[:, 0]] == truth) >= 0.95
    classifier = SGOTClassifier(time_axis=-1).fit(*load_japanese_vowels(split="train"))
    assert classifier.score(*load_japanese_vowels(split="test")) >= 0.95


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (SpectrumTransformer(output="distances", features="gaussian", window=4), "transform"),
        (SGOTClassifier(), "decision_function"),
        (SGOTKMeans(4, n_init=1), "transform"),
    ],
)
def test_clone_pickle_and_random_state(estimator, method):
    with pytest.raises(NotFittedError):
        getattr(estimator, method)(RAGGED)
    first, second = (clone(estimator).fit(RAGGED[::2], DATA.labels[::2]) for _ in "ab")
    expected = getattr(first, method)(RAGGED[1::8])
    assert_allclose(
        getattr(pickle.loads(pickle.dumps(second)), method)(RAGGED[1::8]), expected, atol=1e-9
    )


def test_grid_search_over_a_pipeline_on_ragged_series():
    pipeline = make_pipeline(
        SpectrumTransformer(output="distances"), KNeighborsClassifier(1, metric="precomputed")
    )
    grid = {"spectrumtransformer__window": [1, 30], "spectrumtransformer__eta": [0.05, 0.5]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(RAGGED, DATA.labels)
    assert search.best_score_ == 1
    assert search.best_params_["spectrumtransformer__window"] == 30


def test_the_classifier_takes_spectra():
    assert cross_val_score(SGOTClassifier(), SPECTRA, DATA.labels, cv=3).min() == 1
    pipeline = make_pipeline(SpectrumTransformer(), SGOTClassifier())
    assert cross_val_score(pipeline, RAGGED, DATA.labels, cv=2).min() == 1


def test_the_classifier_takes_flat_and_short_series():
    series = [np.zeros(50)] * 4 + [np.sin(np.arange(50) + k) for k in range(4)]
    classifier = SGOTClassifier().fit(series, [0] * 4 + [1] * 4)
    assert classifier.predict([np.zeros(5), np.sin(np.arange(30))]).tolist() == [0, 1]
    with pytest.raises(ValueError, match="X has 2 channels"):
        classifier.predict(RAGGED)
    with pytest.raises(ValueError, match="8 series, but y has 2"):
        classifier.fit(series, [0, 1])


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_recovers_the_families(seed):
    model = SGOTKMeans(4, fs=DATA.fs, random_state=seed).fit(DATA.series)
    assert adjusted_rand_score(model.labels_, DATA.labels) == 1
    assert_array_equal(model.predict(SPECTRA), model.labels_)
    assert model.score(DATA.series) == pytest.approx(-model.inertia_)


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_the_graph_suits_scikit_learn():
    train, test = SPECTRA[::2], SPECTRA[1::2]
    sparse, dense = (KNeighborsClassifier(3, metric="precomputed") for _ in "ab")
    sparse.fit(sgot.neighbor_graph(train, k=3), DATA.labels[::2])
    dense.fit(sgot.pairwise(train), DATA.labels[::2])
    assert_array_equal(sparse.kneighbors(), dense.kneighbors())
    assert_array_equal(
        sparse.kneighbors(sgot.neighbor_graph(test, train, k=3)),
        dense.kneighbors(sgot.pairwise(test, train)),
    )
    graph = sgot.neighbor_graph(SPECTRA, k=30)
    for model in (
        TSNE(perplexity=5, metric="precomputed", init="random"),
        Isomap(n_neighbors=30, metric="precomputed"),
    ):
        assert np.isfinite(model.fit_transform(graph)).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::ImportWarning")
def test_the_graph_suits_umap():
    from umap import UMAP

    points = UMAP(n_neighbors=8, metric="precomputed", random_state=0).fit_transform(
        sgot.neighbor_graph(SPECTRA, k=8)
    )
    assert cross_val_score(KNeighborsClassifier(1), points, DATA.labels, cv=3).min() == 1


def test_the_classifier_follows_time_stamps_and_ignores_units():
    random = np.random.default_rng(0)

    def recordings(rate):
        times = np.arange(8 * rate) / rate
        return [
            pd.DataFrame(
                {"time": times, "x": np.sin(2 * np.pi * f * times + 6 * random.random())}
            ).assign(noise=1000 * random.standard_normal(len(times)))
            for f in [1, 2] * 8
        ]

    assert SGOTClassifier().fit(recordings(25), [0, 1] * 8).score(recordings(50), [0, 1] * 8) == 1


def test_a_pipeline_classifies_series_with_any_numbers_of_channels():
    random = np.random.default_rng(0)

    def waves(counts):
        time = np.arange(300)[:, None]
        return [
            np.sin(pace * time + random.uniform(0, 6, count)) + random.normal(0, 0.2, (300, count))
            for count in counts
            for pace in (0.3, 0.5)
        ]

    pipeline = make_pipeline(SpectrumTransformer(aligned=False), SGOTClassifier())
    pipeline.fit(waves([3, 5, 8]), [0, 1] * 3)
    assert pipeline.predict(waves([4, 20])).tolist() == [0, 1, 0, 1]

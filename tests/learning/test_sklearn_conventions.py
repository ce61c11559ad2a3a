"""The classifier and the transformer against scikit-learn's conventions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import sgot
from sgot._recordings.recordings import SHORTEST
from sgot.datasets import oscillators
from sgot.sklearn import SGOTClassifier, SpectrumTransformer, _classifier, _shared, _transformer
from sklearn_checks import assert_passes_checks

ANY_LENGTH = "series may have any length, so there is no fixed number of features"
OWN_WORDS = "it is refused, but in words about series, not in scikit-learn's"
SPARSE = "it is refused by the name of its type, without the word 'sparse'"
FAILURES = {
    "check_n_features_in": ANY_LENGTH,
    "check_n_features_in_after_fitting": ANY_LENGTH,
    "check_estimators_empty_data_messages": OWN_WORDS,
    "check_fit2d_predict1d": OWN_WORDS,
    "check_estimator_sparse_tag": SPARSE,
    "check_estimator_sparse_array": SPARSE,
    "check_estimator_sparse_matrix": SPARSE,
    "check_dtype_object": "an array of objects is read as a list of series",
}
SERIES = oscillators(1).series


@pytest.fixture
def _longer_rows(monkeypatch):
    """Most checks pass rows of two or three numbers, which are too short to be series."""

    def as_series(X, options):
        X = _shared.as_series(X, options)
        rows = np.asarray(X)
        if rows.ndim == 2 and rows.shape[1] < SHORTEST:
            return np.repeat(rows, SHORTEST, axis=1)
        return X

    for module in _classifier, _transformer:
        monkeypatch.setattr(module, "as_series", as_series)


@pytest.mark.usefixtures("_longer_rows")
def test_the_classifier_passes_the_estimator_checks():
    own = {
        "check_classifiers_train": f"only its step with fewer columns fails: {ANY_LENGTH}",
        "check_sample_weight_equivalence_on_dense_data": (
            "leave-one-out leaves out a weighted series whole, but only one of its repeats"
        ),
    }
    assert_passes_checks(SGOTClassifier(threads=1), FAILURES | own)


@pytest.mark.usefixtures("_longer_rows")
def test_the_transformer_passes_the_estimator_checks():
    own = {
        "check_transformer_general": f"only its step with fewer columns fails: {ANY_LENGTH}",
        "check_complex_data": "complex series are valid",
        "check_estimators_dtypes": "one of its integer rows is a lone impulse, which a fit refuses",
    }
    assert_passes_checks(SpectrumTransformer(output="distances", threads=1), FAILURES | own)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_the_checks_of_named_output(check):
    check("SpectrumTransformer", SpectrumTransformer(output="distances", threads=1))


@pytest.mark.parametrize("library", [pd, pl])
def test_distances_from_a_long_table_are_named_by_its_ids(library):
    ids = ["w", "x", "y", "z"]
    values = np.concatenate(SERIES)
    table = library.DataFrame(
        {"id": np.repeat(ids, len(SERIES[0])), "u": values[:, 0], "v": values[:, 1]}
    )
    transformer = SpectrumTransformer(output="distances", id_column="id")
    transformer.set_output(transform=library.__name__)
    for frame in transformer.fit_transform(table), transformer.transform(table):
        assert list(frame.columns) == ids
        assert library is pl or list(frame.index) == ids
        assert_allclose(frame.to_numpy(), sgot.pairwise(sgot.fit_many(SERIES)), atol=1e-6)


def test_spectra_pass_through_a_pipeline_that_asks_for_frames():
    assert not hasattr(SpectrumTransformer(), "get_feature_names_out")
    with config_context(transform_output="pandas"):
        pipeline = make_pipeline(SpectrumTransformer(), SGOTClassifier()).fit(SERIES, range(4))
        assert pipeline.predict(SERIES).tolist() == [0, 1, 2, 3]

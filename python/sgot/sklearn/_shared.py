"""What the estimators have in common."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from sgot._distance.options import Options
from sgot._recordings.containers import is_long_table
from sgot._recordings.options import ReadOptions
from sgot._spectrum.spectra import Spectra, as_collection
from sgot._spectrum.spectrum import Spectrum
from sgot._support.aliases import Array


class SeriesEstimator(BaseEstimator):
    random_state: Any

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _metric_options(self) -> Any:
        return {key: getattr(self, key) for key in Options.__annotations__}

    def _read_options(self) -> Any:
        """Those of the estimator's parameters that say how to read X."""
        return {
            key: value for key, value in vars(self).items() if key in ReadOptions.__annotations__
        }

    def _with_row_names(self, table: Array, rows: Spectra) -> Any:
        """For pandas output. scikit-learn would copy X's index, which may have a row per sample."""
        configured = getattr(self, "_sklearn_output_config", {})
        container = configured.get("transform", get_config()["transform_output"])
        if container != "pandas" or rows.names is None:
            return table
        import pandas as pd

        return pd.DataFrame(table, index=list(rows.names))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def given_spectra(X: Any) -> Spectra | None:
    """X as a collection if it holds spectra, which cross-validation hands over as a list."""
    is_sequence = isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.dtype == object)
    if isinstance(X, Spectra) or (is_sequence and len(X) and isinstance(X[0], Spectrum)):
        return as_collection("X", X)
    return None


def as_series(X: Any, options: ReadOptions | None = None) -> Any:
    """In scikit-learn each row of a data frame is a sample, unless ids group the rows."""
    if not hasattr(type(X), "columns") or is_long_table("X", X, options or {}):
        return X
    return np.asarray(X)

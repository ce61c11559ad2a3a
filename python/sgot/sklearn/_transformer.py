"""Series to spectra, or to distances, as a step of a pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sgot._distance.batches import pairwise
from sgot._estimation.fitting import fit_many
from sgot._spectrum.features import GaussianFeatures
from sgot._spectrum.spectra import Spectra
from sgot._support.aliases import Array
from sgot.sklearn._shared import SeriesEstimator, as_series


def _gives_distances(transformer: Any) -> bool:
    if transformer.output != "distances":
        raise AttributeError("spectra are not a table with columns; pass output='distances'")
    return True


class SpectrumTransformer(TransformerMixin, SeriesEstimator):
    """Fits a spectrum to each series, always with the embedding chosen on the training set.

    Parameters
    ----------
    output : {"spectra", "distances"}
        `transform` gives a `Spectra`, for `SGOTKMeans` and `SGOTClassifier`; or the distances to
        the training series, for any estimator with ``metric="precomputed"``. Only distances are
        a table, so only they have `get_feature_names_out` and `set_output`.
    aligned : bool
        False for series that share no coordinates; see `sgot.fit_many`.
    fs, method, band, scale, window, stride, rank, ridge, features
        See `sgot.FitOptions`.
    inputs : channel names or numbers, optional
        The channels of X that are measured forcing.
    time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    eta, p, q, grassmann, eigen_scaling
        For ``output="distances"``; see `sgot.Options`.
    threads : int, optional
    random_state : int, RandomState or None
        Draws the features of ``features="gaussian"``.

    Attributes
    ----------
    spectra_ : Spectra
        Of the training series.

    Examples
    --------
    >>> from sgot.datasets import oscillators
    >>> transformer = SpectrumTransformer(output="distances").fit(oscillators(2).series)
    >>> transformer.transform(oscillators(1, random_state=1).series).shape
    (4, 8)
    """

    def __init__(
        self,
        *,
        output: str = "spectra",
        aligned: bool = True,
        fs: float | None = None,
        method: str = "auto",
        inputs: Any = None,
        band: tuple[float, float] | None = None,
        scale: bool | None = None,
        window: int | None = None,
        stride: int | None = None,
        rank: int | None = None,
        ridge: float | None = None,
        features: Any = None,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        eta: float | None = None,
        p: float = 1,
        q: float = 1,
        grassmann: str = "chordal",
        eigen_scaling: tuple[float, float] | None = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.output = output
        self.aligned = aligned
        self.fs = fs
        self.method = method
        self.inputs = inputs
        self.band = band
        self.scale = scale
        self.window = window
        self.stride = stride
        self.rank = rank
        self.ridge = ridge
        self.features = features
        self.time_axis = time_axis
        self.id_column = id_column
        self.time_column = time_column
        self.channels = channels
        self.eta = eta
        self.p = p
        self.q = q
        self.grassmann = grassmann
        self.eigen_scaling = eigen_scaling
        self.threads = threads
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        if self.output not in ("spectra", "distances"):
            raise ValueError(f"output must be 'spectra' or 'distances', not {self.output!r}")
        features = self.features
        if isinstance(features, str) and features == "gaussian":
            features = GaussianFeatures(random_state=self._seed())
        keys = "aligned", "method", "band", "scale", "window", "stride", "rank", "ridge"
        settings = {key: getattr(self, key) for key in keys}
        self.spectra_ = self._fit_series(X, features=features, **settings)
        return self

    def transform(self, X: Any) -> Spectra | Array:
        check_is_fitted(self)
        spectra = self._fit_series(X, like=self.spectra_)
        return spectra if self.output == "spectra" else self._distances(spectra, self.spectra_)

    def fit_transform(self, X: Any, y: object = None) -> Spectra | Array:
        spectra = self.fit(X).spectra_
        return spectra if self.output == "spectra" else self._distances(spectra, None)

    @available_if(_gives_distances)  # type: ignore[untyped-decorator]
    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns of distances.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        (training series,) array of str
            The training series' own names or ids, or else "spectrumtransformer0" and so on.
        """
        check_is_fitted(self)
        numbered = [f"{type(self).__name__.lower()}{k}" for k in range(len(self.spectra_))]
        return np.array(self.spectra_.names or numbered, dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.method != "dmd"
        return tags

    def _fit_series(self, X: Any, **settings: Any) -> Spectra:
        reading = self._read_options()
        series = as_series(X, reading)
        return fit_many(series, inputs=self.inputs, threads=self.threads, **reading, **settings)

    def _distances(self, rows: Spectra, columns: Spectra | None) -> Any:
        distances = pairwise(rows, columns, threads=self.threads, **self._metric_options())
        return self._with_row_names(distances, rows)

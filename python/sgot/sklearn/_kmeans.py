"""k-means with barycenters as centres."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sgot._analysis.barycenter import check_weights
from sgot._analysis.kmeans import KMeans
from sgot._distance.batches import pairwise
from sgot._distance.options import metric_between
from sgot._distance.sides import as_sides
from sgot._estimation.fitting import fit_many
from sgot._spectrum.spectra import Spectra
from sgot._spectrum.spectrum import Spectrum
from sgot._support import checks
from sgot._support.aliases import Array
from sgot.sklearn._shared import SeriesEstimator, as_series, given_spectra


class SGOTKMeans(ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, SeriesEstimator):
    """Clusters series or spectra around barycenters, lowering the sum of ``distance^p``.

    Series are fitted with the defaults of `sgot.fit_many`; for others, put a `SpectrumTransformer`
    in front.

    Parameters
    ----------
    n_clusters : int
    n_init : int
        The number of k-means++ starts, of which the best is kept and refined.
    max_iter : int
    aligned : bool
        False for series that share no coordinates; see `sgot.fit_many`.
    fs, time_axis, id_column, time_column, channels
        See `sgot.FitOptions`.
    eta, p, q, grassmann, eigen_scaling
        See `sgot.Options`; `p` and `q` are 2 by default, as for `sgot.barycenter`.
    threads : int, optional
    random_state : int, RandomState or None

    Attributes
    ----------
    cluster_centers_ : Spectra
    labels_ : (n,) array
    inertia_ : float
        The weighted sum of ``distance^p`` from the members to their centres.
    n_iter_ : int

    Examples
    --------
    >>> from sgot.datasets import oscillators
    >>> data = oscillators(5)
    >>> model = SGOTKMeans(4, fs=data.fs).fit(data.series)
    >>> np.bincount(model.labels_)
    array([5, 5, 5, 5])
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 3,
        max_iter: int = 30,
        aligned: bool = True,
        fs: float | None = None,
        time_axis: int | None = None,
        id_column: Any = None,
        time_column: Any = None,
        channels: Any = None,
        eta: float | None = None,
        p: float = 2,
        q: float = 2,
        grassmann: str = "chordal",
        eigen_scaling: tuple[float, float] | None = None,
        threads: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.aligned = aligned
        self.fs = fs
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

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Finds the clusters. `sample_weight` says how much each member of X counts."""
        spectra = self._spectra(X, None)
        weights = check_weights("sample_weight", sample_weight, len(spectra))
        if checks.count("n_clusters", self.n_clusters) > len(spectra):
            raise ValueError(f"n_clusters is {self.n_clusters}, but X has n_samples={len(spectra)}")
        metric = metric_between("X", spectra, "X", spectra, self._metric_options())
        best = KMeans(spectra, weights, metric, self.threads).run(
            self.n_clusters,
            checks.count("n_init", self.n_init),
            checks.count("max_iter", self.max_iter),
            np.random.default_rng(self._seed()),
        )
        self.labels_, self.inertia_, self.n_iter_ = best.labels, best.inertia, best.rounds
        self.cluster_centers_ = Spectra(best.centres, names=map(str, range(self.n_clusters)))
        return self

    def transform(self, X: Any) -> Array:
        """The (n, n_clusters) distances to the centres."""
        distances, spectra = self._distances(X)
        return self._with_row_names(distances, spectra)

    def predict(self, X: Any) -> Array:
        """The (n,) numbers of the nearest centres."""
        distances, _ = self._distances(X)
        return distances.argmin(axis=1)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of X."""
        distances, _ = self._distances(X)
        costs = distances.min(axis=1) ** self.p
        return -float(check_weights("sample_weight", sample_weight, len(costs)) @ costs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _spectra(self, X: Any, like: Spectra | None) -> Spectra:
        if isinstance(X, list | tuple) and X and isinstance(X[0], Spectrum):
            return as_sides("X", X, "X", X, self._metric_options())[0]
        if (spectra := given_spectra(X)) is not None:
            return spectra
        reading = self._read_options()
        aligned = self.aligned if like is None else None
        series = as_series(X, reading)
        return fit_many(series, aligned=aligned, threads=self.threads, like=like, **reading)

    def _distances(self, X: Any) -> tuple[Array, Spectra]:
        """To the centres, and the spectra of X."""
        check_is_fitted(self)
        centres = self.cluster_centers_
        spectra = self._spectra(X, centres)
        return pairwise(spectra, centres, threads=self.threads, **self._metric_options()), spectra
